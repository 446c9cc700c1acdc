//! Capacity providers and their groups.

use strum::IntoEnumIterator;

use super::{Issues, Latent, Severity::*};
use crate::{
    explain::{
        Code, Pool, Remedy, Step,
        rules::scaling::PolicyFault,
        wording::{policy_fault, steps},
        words::{and, count},
    },
    model::*,
};

pub fn check(issues: &mut Issues, pool: &Pool) {
    let Some(group) = pool.group else { return };
    issues.subject = pool.provider.name.to_string();
    scaling(issues, pool, group);
    reach(issues, pool, group);
    image(issues, pool);
}

fn scaling(issues: &mut Issues, pool: &Pool, group: &Group) {
    let (cluster, name) = (issues.cluster, &group.name);
    let suspended: Vec<_> = Process::iter()
        .filter(|process| group.suspends(*process))
        .collect();
    if !suspended.is_empty() {
        let severity = if group.suspends(Process::Launch) {
            Error
        } else {
            Warning
        };
        issues.add(
            severity,
            Code::GroupSuspended,
            format!("{name} has {} suspended.", and(&suspended)),
            steps(cluster, &[Remedy::Resume(group, suspended.clone())]),
        );
    }
    if !pool.provider.managed_draining {
        let summary =
            "Managed draining is off, so a host that leaves kills its tasks before others start."
                .to_owned();
        issues.add(
            Warning,
            Latent::ManagedDrainingOff,
            summary,
            steps(cluster, &[Remedy::EnableDraining(pool.provider)]),
        );
    }
    let Some(scaling) = &pool.provider.scaling else {
        let summary = format!("Managed scaling is off, so {name} never grows for a waiting task.");
        return issues.add(
            Warning,
            Code::ScalingDisabled,
            summary,
            steps(cluster, &[Remedy::EnableScaling(pool.provider)]),
        );
    };
    if let Some(fault) = PolicyFault::of(cluster.snapshot, pool) {
        issues.add(
            if fault.stops_scaling() {
                Error
            } else {
                Warning
            },
            Code::ScalingPolicyBroken,
            format!("{name} {}.", policy_fault(fault)),
            steps(cluster, &[fault.remedy(pool.provider, group)]),
        );
    }
    let policies = cluster
        .snapshot
        .policies
        .get(name)
        .into_iter()
        .flatten()
        .filter(|policy| policy.enabled && !policy.is_managed())
        .map(|policy| &policy.name);
    let rivals = and(policies.chain(cluster.snapshot.schedules.get(name).into_iter().flatten()));
    if !rivals.is_empty() {
        let step = Step::change(
            "Remove it, or have a schedule set the minimum size alone.",
            "it may be there for a reason",
        );
        issues.add(
            Warning,
            Latent::ScalingContested,
            format!("{rivals} sets the size of {name} too, against ECS's policy."),
            [step],
        );
    }
    if group.weighted {
        let step = Step::change("Remove the weights.", "the group's sizes then count hosts");
        issues.add(
            Warning,
            Latent::InstanceWeights,
            format!("{name} has instance weights, which managed scaling does not support."),
            [step],
        );
    }
    let (boot, warmup) = (pool.boot.time, scaling.warmup);
    if pool.boot.measured && (warmup < boot || warmup > (boot * 4).max(Secs::minutes(10))) {
        let effect = if warmup < boot {
            "ECS may launch twice for one task"
        } else {
            "a second burst waits that long"
        };
        let summary =
            format!("instanceWarmupPeriod is {warmup}, but hosts register in {boot}: {effect}.");
        issues.add(
            Note,
            Latent::WarmupMismatch,
            summary,
            steps(cluster, &[Remedy::FitWarmup(pool)]),
        );
    }
}

/// Whether the group can grow to its maximum.
fn reach(issues: &mut Issues, pool: &Pool, group: &Group) {
    let (cluster, snapshot) = (issues.cluster, issues.cluster.snapshot);
    let growth = group.max.saturating_sub(group.size());
    let cannot = |limit: String| {
        format!(
            "{} cannot reach its maximum of {}: {limit}.",
            group.name, group.max
        )
    };
    let vcpus = pool
        .types
        .iter()
        .filter_map(|name| snapshot.types.get(name))
        .map(|kind| kind.vcpus.max(1))
        .min();
    for (class, vcpus) in snapshot
        .quotas_of(group)
        .into_iter()
        .zip(std::iter::repeat(vcpus))
    {
        let (Some(limit), Some(vcpus)) = (snapshot.quotas.get(class.code), vcpus) else {
            continue;
        };
        let used = snapshot.quota_use.get(class.code).copied().unwrap_or(0);
        let wanted = used.saturating_add(growth.saturating_mul(vcpus));
        if wanted > *limit && growth > 0 {
            let room = count(limit.saturating_sub(used) / vcpus, "more host");
            let summary = cannot(format!(
                "the {} quota {} ({used} of {limit} vCPUs used) allows {room}",
                class.usage_class, class.code
            ));
            issues.add(
                Warning,
                Code::QuotaExceeded,
                summary,
                steps(
                    cluster,
                    &[Remedy::RequestQuota {
                        class,
                        vcpus: wanted,
                    }],
                ),
            );
        }
    }
    let addresses = group
        .subnets
        .iter()
        .map(|id| Some(snapshot.subnets.get(id)?.free_addresses))
        .collect::<Option<Vec<_>>>()
        .map(total);
    if let Some(free) = addresses.filter(|free| !group.subnets.is_empty() && *free < growth) {
        let step = Step::change(
            "Add a subnet with free addresses.",
            "the group may rebalance its hosts",
        );
        issues.add(
            Warning,
            Code::SubnetFull,
            cannot(format!("its subnets have {}", count(free, "free address"))),
            [step],
        );
    }
    let reserved: Vec<_> = snapshot
        .reservations_confining(group)
        .filter_map(|id| snapshot.reservations.get(id))
        .collect();
    let places = total(reserved.iter().map(|reservation| reservation.count));
    if !reserved.is_empty() && places < group.max {
        let step = Step::change(
            "Reserve more, or lower the maximum to match.",
            "reserving costs more",
        );
        issues.add(
            Warning,
            Code::ReservationFull,
            cannot(format!(
                "{} holds {}",
                and(reserved.iter().map(|reservation| &reservation.id)),
                count(places, "host")
            )),
            [step],
        );
    }
    let unsold = |name: &TypeName| {
        snapshot.offerings.get(name).map(|sold| {
            group
                .zones
                .iter()
                .filter(|zone| !sold.contains(zone))
                .collect::<Vec<_>>()
        })
    };
    let nowhere = pool
        .types
        .iter()
        .all(|name| unsold(name).is_some_and(|zones| zones.len() == group.zones.len()));
    for (name, zones) in pool
        .types
        .iter()
        .filter_map(|name| Some((name, unsold(name).filter(|zones| !zones.is_empty())?)))
    {
        let sold = and(snapshot.offerings.get(name).into_iter().flatten());
        let step = Step::change(
            format!(
                "Use subnets where it is sold: {}.",
                if sold.is_empty() {
                    "nowhere in this region"
                } else {
                    &sold
                }
            ),
            "the group may rebalance its hosts",
        );
        issues.add(
            if nowhere { Error } else { Warning },
            Code::TypeNotOffered,
            format!(
                "EC2 does not sell {name} in {}, which {} uses.",
                and(zones),
                group.name
            ),
            [step],
        );
    }
}

fn image(issues: &mut Issues, pool: &Pool) {
    let snapshot = issues.cluster.snapshot;
    let has_gpus = pool
        .types
        .iter()
        .any(|name| snapshot.types.get(name).is_some_and(|kind| kind.gpus > 0));
    let Some(image) = pool
        .template
        .and_then(|template| template.image.as_ref())
        .filter(|_| has_gpus)
    else {
        return;
    };
    let name = snapshot
        .images
        .get(image)
        .map_or(&**image, |name| name)
        .to_lowercase();
    if pool.image_has_no_driver(snapshot)
        && !pool.current.iter().any(|host| host.room.total_gpus > 0)
    {
        let step = Step::change(
            "Launch from the ECS GPU-optimized AMI.",
            "affects new hosts only",
        );
        issues.add(
            Error,
            Latent::AmiNotGpu,
            format!(
                "It launches GPU types from {}, which has no NVIDIA driver.",
                issues.cluster.image(image)
            ),
            [step],
        );
    }
    if image.starts_with("resolve:ssm") && (name.contains("recommended") || name.contains("latest"))
    {
        let step = Step::change(
            "Pin an AMI id, and move it on purpose.",
            "updates become your job",
        );
        issues.add(
            Note,
            Latent::AmiUnpinned,
            format!("Its AMI is {image}, so a new host may bring a new driver at any time."),
            [step],
        );
    }
}
