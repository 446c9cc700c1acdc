//! What happened, on one axis.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    explain::{ClusterIndex, Code},
    model::*,
};

const SPAN: Secs = Secs::hours(6);
/// Like events closer together than this are one row.
const FOLD: Secs = Secs::minutes(5);

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumIter,
)]
#[strum(serialize_all = "lowercase")]
pub enum Lane {
    Deploy,
    Scale,
    Launch,
    Register,
    Drain,
    Spot,
    Stop,
}

#[derive(Clone, Debug)]
pub struct Moment {
    pub lane: Lane,
    pub first: Time,
    pub last: Time,
    pub count: usize,
    pub subject: String,
    pub text: String,
    pub bad: bool,
}

pub fn moments(cluster: &ClusterIndex) -> Vec<Moment> {
    let (snapshot, mut events) = (cluster.snapshot, Vec::new());
    let mut add = |lane, at: Time, subject: &str, text: &dyn Fn() -> String, bad| {
        if cluster.now - at <= SPAN {
            events.push(Moment {
                lane,
                first: at,
                last: at,
                count: 1,
                subject: subject.to_owned(),
                text: text(),
                bad,
            });
        }
    };
    for (service, deployment) in snapshot.services.values().flat_map(|service| {
        service
            .deployments
            .iter()
            .map(move |deployment| (service, deployment))
    }) {
        add(
            Lane::Deploy,
            deployment.created_at,
            &service.name,
            &|| format!("deployed {}", deployment.definition),
            false,
        );
        deployment.failure.iter().for_each(|why| {
            add(
                Lane::Deploy,
                deployment.updated_at,
                &service.name,
                &|| format!("rollout failed: {why}"),
                true,
            )
        });
    }
    let mut decisions = BTreeSet::new();
    for activity in snapshot.activities.values() {
        let (at, group) = (activity.at, &*activity.group);
        decisions.extend(activity.desired_changes().map(|change| (group, change)));
        match () {
            () if activity.is_failed_launch() => {
                add(Lane::Launch, at, group, &|| refusal(activity), true)
            }
            () if activity.is_launch() => add(
                Lane::Launch,
                at,
                group,
                &|| "launched a host".to_owned(),
                false,
            ),
            () if activity.is_spot_reclaim() => add(
                Lane::Spot,
                at,
                group,
                &|| "lost a Spot host".to_owned(),
                true,
            ),
            () if activity.description.starts_with("Terminating") => add(
                Lane::Drain,
                at,
                group,
                &|| "terminated a host".to_owned(),
                false,
            ),
            () => add(
                Lane::Scale,
                at,
                group,
                &|| activity.description.to_string(),
                false,
            ),
        }
    }
    decisions.into_iter().for_each(|(group, (at, from, to))| {
        add(
            Lane::Scale,
            at,
            group,
            &|| format!("desired capacity {from} -> {to}"),
            false,
        )
    });
    for host in snapshot.hosts.values() {
        let provider = host.provider.as_deref().unwrap_or("cluster");
        add(
            Lane::Register,
            host.registered_at,
            provider,
            &|| format!("a {} registered", host.type_name()),
            false,
        );
        if host.status == HostStatus::Draining {
            // ECS gives no time for the start of a drain; the first task that it stopped dates it.
            let stops = snapshot
                .tasks
                .values()
                .filter(|task| task.host.as_ref() == Some(&host.id))
                .filter_map(|task| Some(task.stop.as_ref()?.at));
            add(
                Lane::Drain,
                stops.max().unwrap_or(cluster.now),
                provider,
                &|| format!("{} is draining", host.instance),
                false,
            );
        }
    }
    snapshot
        .spot_notices
        .iter()
        .filter(|(id, _)| snapshot.instances.get(*id).is_some())
        .for_each(|(id, at)| {
            add(
                Lane::Spot,
                *at,
                id,
                &|| "two minutes' notice".to_owned(),
                true,
            )
        });
    for (task, stop) in snapshot
        .tasks
        .values()
        .filter_map(|task| Some((task, task.stop.as_ref()?)))
    {
        add(
            Lane::Stop,
            stop.at,
            task.workload.name(),
            &|| stop_reason(task, stop),
            is_unplanned(task),
        );
    }
    events.sort_by_key(|event| (std::cmp::Reverse(event.last), std::cmp::Reverse(event.lane)));
    let (mut folded, mut open) = (Vec::<Moment>::new(), HashMap::new());
    for event in events {
        let key = (event.lane, event.subject.clone(), event.text.clone());
        match open
            .get(&key)
            .and_then(|index: &usize| folded.get_mut(*index))
            .filter(|run| run.first - event.last <= FOLD)
        {
            Some(run) => (run.first, run.count) = (event.first, run.count + 1),
            None => {
                open.insert(key, folded.len());
                folded.push(event);
            }
        }
    }
    folded
}

fn refusal(activity: &Activity) -> String {
    match Code::from(LaunchError::of(&activity.message, Market::OnDemand)) {
        Code::LaunchFailed => format!("failed: {}", launch_error::gist(&activity.message)),
        code => [
            Some(code.label()),
            launch_error::type_name(&activity.message),
            launch_error::zone(activity),
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", "),
    }
}

/// Whether nobody asked for the stop.
pub fn is_unplanned(task: &Task) -> bool {
    !matches!(task.ending(), None | Some(Ending::Asked | Ending::Finished))
}

/// Without the ids that would keep like reasons apart.
pub fn stop_reason(task: &Task, stop: &Stop) -> String {
    match task.ending() {
        Some(Ending::Failed(failure)) => Code::from(failure).label().to_owned(),
        Some(Ending::HostTerminated) => "its host was terminated".to_owned(),
        _ => stop
            .reason
            .split(" (")
            .next()
            .unwrap_or_default()
            .trim_end_matches(" by")
            .to_owned(),
    }
}

/// A workload's stops in the last hour.
#[derive(Clone, Debug)]
pub struct StopRow {
    pub workload: WorkloadId,
    pub stops: usize,
    /// Those that nobody asked for.
    pub failed: usize,
    pub reasons: String,
}

pub fn stops(cluster: &ClusterIndex) -> Vec<StopRow> {
    let row = |(workload, tasks): (&&WorkloadId, &Vec<&Task>)| {
        let stopped = || {
            tasks
                .iter()
                .filter_map(|task| Some((*task, task.stop.as_deref()?)))
                .filter(|(_, stop)| cluster.now - stop.at <= Secs::hours(1))
        };
        let mut tally = BTreeMap::new();
        stopped()
            .for_each(|(task, stop)| *tally.entry(stop_reason(task, stop)).or_insert(0usize) += 1);
        let mut reasons: Vec<_> = tally.into_iter().collect();
        reasons.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
        let reasons = reasons
            .iter()
            .map(|(reason, times)| format!("{reason} ({times})"))
            .collect::<Vec<_>>()
            .join("; ");
        let failed = stopped().filter(|(task, _)| is_unplanned(task)).count();
        Some(StopRow {
            workload: (*workload).clone(),
            stops: stopped().count(),
            failed,
            reasons,
        })
        .filter(|row| row.stops > 0)
    };
    let mut rows: Vec<_> = cluster.workloads.iter().filter_map(row).collect();
    rows.sort_by_key(|row| std::cmp::Reverse((row.failed, row.stops)));
    rows
}
