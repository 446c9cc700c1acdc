//! Waits that nobody need act on, until a step overruns.

use super::deployment::{held_by_old, may_stop_first};
use crate::{
    explain::{
        Arrival, Case, Code, Finding, Pool, Rank, Step, Usual,
        words::{and, count},
    },
    fit::Verdict,
    model::*,
};

/// ECS publishes its metric each minute, and the alarm needs a few points.
const DECISION_LIMIT: Secs = Secs::minutes(5);
const PLACEMENT_LIMIT: Secs = Secs::minutes(2);

fn until_running(case: &Case, until_host: Secs) -> Secs {
    until_host.max(Secs::ZERO)
        + Usual::PLACEMENT.time
        + case
            .scene
            .usual_pull(&case.batch.workload, case.batch.definition)
            .time
}

fn service_events(case: &Case) -> Option<Step> {
    let template =
        "ecs describe-services --cluster {cluster} --services {} --query services[0].events[:10]";
    Some(
        Step::look("Read the service's events.")
            .run(case.scene.aws(template, &[&case.batch.service?.name])),
    )
}

pub fn has_room(case: &Case) -> Finding {
    let fitting = || {
        case.funnel
            .iter()
            .filter(|(_, fit)| fit.verdict() == Verdict::Yes)
            .map(|(site, _)| site.host)
    };
    let (hosts, now) = (and(fitting().map(|host| &host.instance)), case.scene.now);
    let estimate = until_running(case, Secs::ZERO);
    if case.pool.is_some() && fitting().any(|host| now - host.registered_at < PLACEMENT_LIMIT) {
        let summary = format!("{hosts} has just registered, and ECS is about to place the task.");
        return Finding::new(Code::ScalingOut, Rank::Covered, summary).progressing(estimate);
    }
    // The room may be new: a task has just left it.
    let on_fitting = |task: &&Task| {
        task.host
            .as_ref()
            .is_some_and(|id| fitting().any(|host| host.id == *id))
    };
    let just_stopped = |task: &&Task| {
        task.stop
            .as_ref()
            .is_some_and(|stop| now - stop.at < Secs(60))
    };
    if case.age() < PLACEMENT_LIMIT
        || case
            .scene
            .snapshot
            .tasks
            .values()
            .filter(just_stopped)
            .any(|task| on_fitting(&task))
    {
        let summary = format!("{hosts} has room, and ECS is about to place the task.");
        return Finding::new(Code::Placing, Rank::Covered, summary).progressing(estimate);
    }
    let hidden = "Constraints and subnets given to RunTask are not shown by any AWS call.";
    let summary = format!(
        "{hosts} seems to have room, yet ECS has not placed the task in {}.",
        case.age()
    );
    Finding::new(Code::Unknown, Rank::Covered, summary)
        .inferred(
            Kind::Tasks,
            if case.batch.service.is_none() {
                hidden
            } else {
                ""
            },
        )
        .step(service_events(case).unwrap_or_else(|| {
            Step::look("Check the constraints and subnets that its RunTask call passes.")
        }))
}

pub fn under_way(case: &Case) -> Option<Finding> {
    let swapping = case.batch.service.is_some_and(may_stop_first) && !held_by_old(case).is_empty();
    let rolling_on = case.room_for > 0
        && case
            .batch
            .service
            .is_some_and(|s| s.rollout == Rollout::Rolling)
        && !held_by_old(case).is_empty();
    if (swapping || rolling_on)
        && case.age() < DECISION_LIMIT
        && case.pool.is_none_or(|pool| pool.at_max() || !pool.scales())
    {
        let summary =
            "The rollout replaces old tasks in turn, and the next place is about to be freed.";
        return Some(
            Finding::new(Code::Placing, Rank::Covered, summary)
                .progressing(until_running(case, Secs(60))),
        );
    }
    let pool = case.pool?;
    if pool.provider.managed_instances.is_some() {
        return Some(managed_instances(case, pool));
    }
    let (group, now) = (pool.group?, case.scene.now);
    let (booting, unfilled, needed) = (case.hosts_booting(), pool.unfilled(), case.hosts_needed());
    if booting >= needed {
        return Some(hosts_booting(case, pool, Rank::Covered));
    }
    let last_activity = pool
        .activities
        .iter()
        .find(|activity| !activity.is_failed_launch())
        .map(|activity| activity.at);
    let metric_moved = case
        .scene
        .snapshot
        .reservation_metric
        .get(&pool.provider.name)
        .and_then(|series| {
            series
                .windows(2)
                .rev()
                .find(|pair| pair[1].1 > pair[0].1)
                .map(|pair| pair[1].0)
        });
    let quiet_since = [
        last_activity,
        metric_moved,
        group.changed_at,
        warm_until(case, pool).filter(|at| *at <= now),
    ]
    .into_iter()
    .flatten()
    .fold(case.batch.since, Time::max);
    let overran = now - quiet_since > DECISION_LIMIT;
    let activities =
        "autoscaling describe-scaling-activities --auto-scaling-group-name {} --max-items 10";
    let look =
        Step::look("Read the group's activities.").run(case.scene.aws(activities, &[&group.name]));
    if unfilled > 0 {
        let rank = if booting.saturating_add(unfilled) >= needed {
            Rank::Asked
        } else {
            Rank::UnderWay
        };
        let wants = format!(
            "{} wants {} and has {}",
            group.name,
            count(group.desired, "host"),
            group.size()
        );
        return Some(if overran {
            Finding::new(
                Code::Unknown,
                rank,
                format!(
                    "{wants}, but has neither launched one nor failed to in {}.",
                    now - quiet_since
                ),
            )
            .step(look)
        } else {
            Finding::new(
                Code::ScalingOut,
                rank,
                format!("{wants}; EC2 is being asked for the rest."),
            )
            .about(&group.name)
            .progressing(until_running(case, Usual::LAUNCH.time + pool.boot.time))
        });
    }
    if booting > 0 {
        return Some(hosts_booting(case, pool, Rank::UnderWay));
    }
    let scaling = pool.provider.scaling.as_ref().filter(|_| !pool.at_max())?;
    let launch = Usual::LAUNCH.time + pool.boot.time;
    if let Some(until) = warm_until(case, pool).filter(|until| *until > now) {
        let summary = format!(
            "{} adds no more hosts until its newest has warmed up ({}), in {}.",
            group.name,
            scaling.warmup,
            until - now
        );
        let finding = Finding::new(Code::WarmingUp, Rank::UnderWay, summary).about(&group.name);
        let too_long = scaling.warmup > Secs::minutes(10) && pool.boot.time < Secs::minutes(5);
        return Some(
            finding
                .progressing(until_running(case, until - now + launch))
                .step(too_long.then(|| super::set_warmup(case.scene, pool, scaling))),
        );
    }
    Some(if overran {
        let summary = format!(
            "{} could grow, yet ECS has not asked it to in {}.",
            group.name,
            now - quiet_since
        );
        let patience = Step::look("If a setting was changed just now, give ECS three minutes.");
        Finding::new(Code::Unknown, Rank::UnderWay, summary)
            .step(patience)
            .step(look)
            .step(service_events(case))
    } else {
        let decision = Usual::DECISION.or_median(case.scene.remembered.decision);
        let summary = format!(
            "ECS is about to ask {} for {} ({decision}).",
            group.name,
            count(needed, "more host")
        );
        let left = (decision.time - (now - quiet_since)).max(Secs::ZERO);
        Finding::new(Code::ScalingOut, Rank::UnderWay, summary)
            .about(&group.name)
            .progressing(until_running(case, left + launch))
    })
}

/// When the warm-up of the newest member ends.
fn warm_until(case: &Case, pool: &Pool) -> Option<Time> {
    let delivered = pool
        .activities
        .iter()
        .find(|activity| activity.is_delivered_launch());
    let newest = pool
        .newest_launch
        .max(delivered.map(|activity| activity.at))?;
    let still_warming =
        delivered.is_some_and(|activity| activity.status == ActivityStatus::WarmingUp);
    let until = newest + pool.provider.scaling.as_ref()?.warmup;
    Some(
        if still_warming && case.scene.now - until < DECISION_LIMIT {
            until.max(case.scene.now + Secs(30))
        } else {
            until
        },
    )
}

fn hosts_booting(case: &Case, pool: &Pool, rank: Rank) -> Finding {
    let newest = pool
        .arriving(Arrival::Booting)
        .filter_map(|newcomer| newcomer.launched_at)
        .max();
    let age = newest.map_or(Secs::ZERO, |at| case.scene.now - at);
    let hooked = and(pool
        .arriving(Arrival::Booting)
        .filter(|n| n.member.held_by_hook())
        .map(|n| &n.member.instance));
    let summary = format!(
        "{} has {} booting, for {age} so far ({}).",
        pool.name(),
        count(case.hosts_booting(), "host"),
        pool.boot
    );
    let booting = and(pool
        .arriving(Arrival::Booting)
        .map(|newcomer| &newcomer.member.instance));
    Finding::new(Code::ScalingOut, rank, summary)
        .about(pool.name())
        .inferred(
            Kind::Groups,
            if booting.is_empty() {
                booting
            } else {
                format!("In the group, and not yet in the cluster: {booting}.")
            },
        )
        .reported(
            Kind::Groups,
            if hooked.is_empty() {
                hooked
            } else {
                format!("A lifecycle hook holds {hooked}.")
            },
        )
        .progressing(until_running(case, pool.boot.time - age))
}

fn managed_instances(case: &Case, pool: &Pool) -> Finding {
    let provider = &pool.provider.name;
    if case.age() <= pool.boot.limit(Secs::minutes(10)) {
        let summary = format!(
            "ECS Managed Instances launches a host of {provider} for it ({}).",
            pool.boot
        );
        return Finding::new(Code::ScalingOut, Rank::UnderWay, summary)
            .progressing(until_running(case, pool.boot.time - case.age()));
    }
    let summary = format!(
        "ECS Managed Instances has given {provider} no host in {}, and reported no error.",
        case.age()
    );
    let describe = case.scene.aws(
        "ecs describe-capacity-providers --capacity-providers {}",
        &[provider],
    );
    Finding::new(Code::Unknown, Rank::UnderWay, summary)
        .step(service_events(case))
        .step(Step::look("Check the provider's status.").run(describe))
}
