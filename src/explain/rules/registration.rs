//! Members of the group that are not hosts of the cluster.

use super::resume;
use crate::{
    explain::{Arrival, Case, Code, Finding, Rank, Step, words::and},
    model::*,
};

pub fn not_registered(case: &Case) -> Option<Finding> {
    let (pool, group) = case
        .group()
        .filter(|_| case.scene.snapshot.is_whole(Kind::Hosts))?;
    let (scene, snapshot) = (case.scene, case.scene.snapshot);
    if let Some(unread) = pool.arriving(Arrival::NotKnown).next() {
        let question = format!(
            "what became of {}, which is in {} but not in the cluster",
            unread.member.instance, group.name
        );
        return Some(Finding::undecided(
            Rank::EveryNewHost,
            Kind::Instances,
            question,
        ));
    }
    let overdue: Vec<_> = pool.arriving(Arrival::Overdue).collect();
    let newest = overdue.iter().max_by_key(|newcomer| newcomer.launched_at)?;
    let (id, launched_at) = (&newest.member.instance, newest.launched_at?);
    let last_good = pool.newest_host;
    // Launched for this wait, with no good host since: more hosts would fare no better.
    let for_this_wait = launched_at >= case.batch.since - Secs::minutes(5) || pool.sites.is_empty();
    let every_new = for_this_wait && last_good.is_none_or(|host| host.registered_at < launched_at);
    let rank = match case.covers_most((overdue.len() as u32).saturating_mul(case.per_host())) {
        _ if every_new => Rank::EveryNewHost,
        true if pool.at_max() || case.age() > Secs::minutes(5) => Rank::Mend,
        _ => Rank::Aside,
    };
    let (hosts, age) = (
        and(overdue.iter().map(|newcomer| &newcomer.member.instance)),
        scene.now - launched_at,
    );
    let joined = overdue
        .iter()
        .find_map(|newcomer| snapshot.strays.get(&newcomer.member.instance));
    let summary = match joined {
        Some(other) => format!(
            "{hosts} joined the cluster {other}, not {}.",
            snapshot.target.cluster
        ),
        None => {
            let usual = if pool.boot.measured {
                "usually takes"
            } else {
                "should take about"
            };
            format!(
                "{hosts} started {age} ago and never joined the cluster, which {usual} {}.",
                pool.boot.time
            )
        }
    };
    let instance = snapshot.instance(id);
    let image = match (
        instance.map(|instance| &*instance.image),
        last_good.and_then(Host::image),
    ) {
        (Some(own), Some(good)) if own != good => {
            format!(
                "Its AMI is {}; the last good host has {}.",
                scene.image(own),
                scene.image(good)
            )
        }
        (Some(own), Some(_)) => format!("Its AMI, {own}, is the same as the last good host's."),
        (Some(own), None) => format!("Its AMI is {}.", scene.image(own)),
        (None, _) => String::new(),
    };
    let wrong_cluster = pool
        .template
        .and_then(|template| template.joins.as_ref())
        .filter(|name| **name != snapshot.target.cluster);
    let no_profile = instance.is_some_and(|instance| !instance.has_profile);
    let mend = match (joined.or(wrong_cluster), no_profile) {
        (Some(_), _) => format!(
            "Set ECS_CLUSTER={} in the launch template's user data, then replace the hosts.",
            snapshot.target.cluster
        ),
        (None, true) => {
            "Give the launch template an instance profile with the ECS role, then replace the hosts.".to_owned()
        }
        (None, false) => {
            "Check the AMI's ECS agent, the instance profile and the route to ECS; then replace the hosts.".to_owned()
        }
    };
    let console = Step::look("Read its boot log.").run(scene.aws(
        "ec2 get-console-output --instance-id {} --latest --output text",
        &[id],
    ));
    Some(
        Finding::new(Code::HostNotRegistered, rank, summary)
            .about(&group.name)
            .reported(
                Kind::Templates,
                wrong_cluster.map_or(String::new(), |name| {
                    format!("The user data sets ECS_CLUSTER={name}.")
                }),
            )
            .reported(
                Kind::Instances,
                if no_profile {
                    "It has no instance profile."
                } else {
                    ""
                },
            )
            .reported(Kind::Instances, image)
            .step(joined.is_none().then_some(console))
            .step(Step::change(mend, "affects new hosts only")),
    )
}

pub fn vanished_member(case: &Case) -> Option<Finding> {
    let (pool, group) = case.group()?;
    // ECS may still list a host that EC2 has lost.
    let deaf = pool
        .sites
        .iter()
        .filter(|site| !site.host.takes_tasks())
        .map(|site| &site.host.instance);
    let counted = |id: &&InstanceId| {
        group
            .members
            .iter()
            .any(|member| member.instance == **id && member.in_service())
    };
    let listed = deaf
        .filter(|id| case.scene.snapshot.is_gone(id))
        .filter(counted);
    let gone: Vec<_> = pool
        .arriving(Arrival::Vanished)
        .map(|newcomer| &newcomer.member.instance)
        .chain(listed)
        .collect();
    let first = gone.iter().min()?;
    let stuck: Vec<_> = [
        Process::HealthCheck,
        Process::ReplaceUnhealthy,
        Process::Terminate,
    ]
    .into_iter()
    .filter(|p| group.suspends(*p))
    .collect();
    let covers = case.covers_most((gone.len() as u32).saturating_mul(case.per_host()));
    if stuck.is_empty() && case.age() < Secs::minutes(5) {
        let summary = format!(
            "{} is gone, and {} is about to replace it.",
            and(&gone),
            group.name
        );
        return covers.then(|| {
            Finding::new(Code::ScalingOut, Rank::Asked, summary)
                .progressing(Secs::minutes(2) + pool.boot.time)
        });
    }
    let rank = if covers && (pool.at_max() || case.age() > Secs::minutes(5)) {
        Rank::Mend
    } else {
        Rank::Aside
    };
    let because = if stuck.is_empty() {
        String::new()
    } else {
        format!(": {} suspended", and(&stuck))
    };
    let summary = format!(
        "{} still counts {}, which EC2 no longer runs, and does not replace it{because}.",
        group.name,
        and(&gone)
    );
    let remove = "autoscaling terminate-instance-in-auto-scaling-group --instance-id {} --no-should-decrement-desired-capacity";
    Some(
        Finding::new(Code::GroupSuspended, rank, summary)
            .about(&group.name)
            .reported(
                Kind::Groups,
                format!(
                    "Desired {}, maximum {}; {first} is InService.",
                    group.desired, group.max
                ),
            )
            .step(
                Step::change(
                    "Remove the vanished member, so that a new one launches.",
                    "low: the instance is gone",
                )
                .run(case.scene.aws(remove, &[first])),
            )
            .step((!stuck.is_empty()).then(|| resume(case.scene, group, &stuck))),
    )
}
