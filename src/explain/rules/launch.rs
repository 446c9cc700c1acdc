//! Launches that EC2 refuses.

use super::launch_steps::{Refusal, explain};
use crate::{
    explain::{Batch, Case, Code, Finding, Pool, Rank, Scene, words::count},
    model::*,
};

/// Auto Scaling backs off between tries, but not for longer than this.
const RECENT: Secs = Secs::minutes(30);
const BURST: Secs = Secs::minutes(5);

/// The failed launches that are still the group's latest word, newest first.
pub fn live_failures<'a>(pool: &Pool<'a>, now: Time, since: Time) -> Vec<&'a Activity> {
    let failures = || {
        pool.activities
            .iter()
            .copied()
            .filter(|activity| activity.is_failed_launch())
    };
    let Some(latest) = failures()
        .next()
        .filter(|latest| now - latest.at <= RECENT && latest.at >= since - BURST)
    else {
        return Vec::new();
    };
    let delivered_since = pool
        .activities
        .iter()
        .any(|activity| activity.is_delivered_launch() && activity.at > latest.at);
    // An instance that will be cancelled counts as a member for a moment.
    let retrying =
        latest.status == ActivityStatus::Cancelled && !delivered_since && now - latest.at <= BURST;
    if pool.unfilled() == 0 && !retrying {
        return Vec::new();
    }
    // A run of failures ends at the first long pause.
    let mut next = latest.at;
    failures()
        .take_while(|activity| std::mem::replace(&mut next, activity.at) - activity.at <= RECENT)
        .collect()
}

pub fn errors(case: &Case) -> Vec<Finding> {
    let Some(pool) = case.pool else {
        return Vec::new();
    };
    let Some(group) = pool.group else {
        let newest_host = pool.newest_host.map(|host| host.registered_at);
        return from_service_event(case.scene, case.batch, Some(case), newest_host)
            .into_iter()
            .collect();
    };
    let (snapshot, now) = (case.scene.snapshot, case.scene.now);
    let failures = live_failures(pool, now, case.batch.since);
    let retrying = failures
        .first()
        .is_some_and(|latest| latest.status == ActivityStatus::Cancelled)
        && pool.unfilled() == 0;
    if case.hosts_booting() >= case.hosts_needed() && !retrying {
        return Vec::new();
    }
    let Some(latest) = failures.first() else {
        let unread = pool.unfilled() > 0 && !snapshot.is_whole(Kind::Activities);
        let question = format!(
            "why {} has {} of the {} that it wants",
            group.name,
            group.size(),
            count(group.desired, "host")
        );
        return unread
            .then(|| Finding::undecided(Rank::LaunchError, Kind::Activities, question))
            .into_iter()
            .collect();
    };
    let market = snapshot.market_of(group);
    let code_of = |activity: &Activity| Code::from(LaunchError::of(&activity.message, market));
    let mut codes = Vec::new();
    for code in failures
        .iter()
        .filter(|activity| latest.at - activity.at <= BURST)
        .map(|activity| code_of(activity))
    {
        if !codes.contains(&code) {
            codes.push(code);
        }
    }
    let finding = |(index, code): (usize, Code)| {
        let own: Vec<_> = failures
            .iter()
            .filter(|activity| code_of(activity) == code)
            .collect();
        let (newest, oldest) = (own.first()?, own.last()?);
        let zones = own
            .iter()
            .filter_map(|activity| launch_error::zone(activity))
            .collect();
        let types = own
            .iter()
            .filter_map(|activity| launch_error::type_name(&activity.message))
            .collect();
        let refusal = Refusal {
            code,
            message: &newest.message,
            owner: &group.name,
            zones,
            types,
        };
        let mut finding = explain(case.scene, Some(case), &refusal)
            .reported(Kind::Activities, newest.message.to_string())
            .inferred(
                Kind::Activities,
                format!(
                    "{} failed since {}, the last {} ago.",
                    count(own.len(), "launch"),
                    oldest.at.clock(now),
                    now - newest.at
                ),
            );
        if index > 0 {
            finding.rank = Rank::Aside;
        }
        Some(finding)
    };
    codes.into_iter().enumerate().filter_map(finding).collect()
}

/// Managed Instances and Fargate have no group: their launch errors come as service events and stop reasons.
pub fn from_service_event(
    scene: &Scene,
    batch: &Batch,
    case: Option<&Case>,
    newest_host: Option<Time>,
) -> Option<Finding> {
    const MARKS: [&str; 3] = [
        "Unable to launch instance",
        "Capacity is unavailable",
        "limit on the number of vCPUs",
    ];
    let events = batch
        .events()
        .map(|event| (event.at, &event.message, Kind::Services));
    let stops = scene
        .tasks_of(&batch.workload)
        .iter()
        .filter_map(|task| task.stop.as_ref());
    let said = events.chain(stops.map(|stop| (stop.at, &stop.reason, Kind::Tasks)));
    let (at, message, kind) = said
        .filter(|(_, text, _)| MARKS.iter().any(|mark| text.contains(mark)))
        .max_by_key(|said| said.0)?;
    // ECS repeats an event only after hours, so an event stands until a host arrives; a stop reason ages.
    if newest_host.is_some_and(|registered| registered > at) || at < batch.since - BURST {
        return None;
    }
    let provider = match batch.situation {
        crate::explain::Situation::Unplaced(provider) => provider.map_or("Fargate", |name| name),
        _ => "Fargate",
    };
    let market = if provider == "FARGATE_SPOT" {
        Market::Spot
    } else {
        Market::OnDemand
    };
    let (zones, types) = (
        launch_error::zone_in(message).into_iter().collect(),
        launch_error::type_name(message).into_iter().collect(),
    );
    let refusal = Refusal {
        code: Code::from(LaunchError::of(message, market)),
        message,
        owner: provider,
        zones,
        types,
    };
    Some(explain(scene, case, &refusal).reported(kind, message.to_string()))
}
