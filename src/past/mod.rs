//! Rewinds a snapshot to what a live read would have seen earlier. Pure. It diagnoses nothing: the
//! rules that explain the present are run on what it gives.

mod hosts;
mod load;
mod moments;
mod reach;
#[cfg(test)]
mod tests;
mod work;

use std::collections::BTreeSet;

pub use reach::Reach;

use crate::model::*;

/// ECS lists a stopped task for about this long.
const LISTED_FOR: Secs = Secs::hours(1);

/// They say how things stand now, and AWS keeps no earlier state of them.
const OF_THE_PRESENT: &[SourceKind] = &[
    SourceKind::Protections,
    SourceKind::StatusChecks,
    SourceKind::Strays,
    SourceKind::ReservationMetric,
    SourceKind::Utilisation,
    SourceKind::QuotaUse,
    SourceKind::BootLogs,
    SourceKind::Targets,
    SourceKind::LatticeTargets,
    SourceKind::TargetCounts,
    SourceKind::RecentErrors,
    SourceKind::Loads,
    SourceKind::RestartCounts,
    SourceKind::Repositories,
    SourceKind::RefusedRuns,
    SourceKind::ServiceDeployments,
    SourceKind::ServiceRevisions,
    SourceKind::Archived,
];

/// Whether what a rule asks for now still tells of then.
pub fn still_holds(need: &Need) -> bool {
    matches!(
        need,
        Need::Definition(_)
            | Need::Log(..)
            | Need::Pool(_)
            | Need::EveryHost
            | Need::Type(_)
            | Need::Image(_)
            | Need::Subnet(_)
            | Need::Network(_)
            | Need::SecurityGroup(_)
            | Need::TargetGroup(_)
            | Need::MountTargetsOf(_)
            | Need::WhoDid(_)
    )
}

/// All that AWS keeps of one cluster over a span.
pub struct Record {
    /// With every task and job that any source names.
    pub today: Snapshot,
    pub span: Span,
    /// `None` for the whole cluster.
    pub workloads: Option<BTreeSet<WorkloadId>>,
    reach: Reach,
}

impl Record {
    pub fn new(read: &Snapshot, span: Span, about: Option<Name>) -> Self {
        let mut today = read.clone();
        today.loading = false;
        today.add_archived();
        for task in read
            .tasks
            .values()
            .filter(|task| task.is_running() && task.started_at.is_none())
        {
            today
                .tasks
                .edit(&task.id, |task| task.started_at = Some(task.created_at));
        }
        today.add_tasks_in_events();
        for job in read.past_jobs.values().flatten() {
            if today.jobs.get(&job.id).is_none() {
                today.jobs.insert(job.id.clone(), job.clone());
            }
        }

        let workloads = about.map(|name| name.workloads_in(&today));
        Self {
            reach: Reach::of(read, span, workloads.as_ref()),
            today,
            span,
            workloads,
        }
    }

    pub fn reach(&self) -> &Reach {
        &self.reach
    }

    pub fn is_about(&self, workload: &WorkloadId) -> bool {
        let asked = self.workloads.as_ref();
        asked.is_none_or(|asked| asked.contains(workload))
    }

    fn services(&self) -> impl Iterator<Item = &Service> {
        let services = self.today.services.values();
        services.filter(|service| self.is_about(&service.workload()))
    }

    pub fn at(&self, at: Time) -> Snapshot {
        let mut then = Snapshot {
            taken_at: at,
            past: None,
            ..self.today.clone()
        };
        for kind in OF_THE_PRESENT {
            then.source_mut(*kind).forget();
        }

        work::rewind(self, &mut then);
        hosts::rewind(&self.today, &mut then);
        load::rewind(self, &mut then);

        then.spot_notices.retain(|_, told_at| *told_at <= at);
        for (event, entries) in self.today.changes.iter() {
            let earlier = entries.iter().filter(|entry| entry.at <= at);
            then.changes
                .insert(event.clone(), earlier.cloned().collect());
        }
        then
    }
}

/// The maximum that a group or a scalable target had, when its size was `size`. CloudTrail has only
/// what a maximum was set to, but one that grew as soon as it was changed had been at it.
fn maximum_at(
    at: Time,
    today: u32,
    size: u32,
    calls: &[&TrailEntry],
    grew_at: impl Iterator<Item = Time>,
) -> u32 {
    const GROWS_WITHIN: Secs = Secs::minutes(5);

    let with_maximum = || calls.iter().filter(|call| call.maximum.is_some());
    let before = with_maximum()
        .filter(|call| call.at <= at)
        .max_by_key(|call| call.at);
    let after = with_maximum()
        .filter(|call| call.at > at)
        .map(|call| call.at)
        .min();
    let first_growth = grew_at.filter(|time| *time > at).min();

    match (before.and_then(|call| call.maximum), after, first_growth) {
        (Some(maximum), ..) => maximum,
        (None, None, _) if today >= size => today,
        (None, Some(changed), Some(grew)) if (changed..=changed + GROWS_WITHIN).contains(&grew) => {
            size
        }
        _ => today.max(size.saturating_mul(2)).max(1),
    }
}

fn calls_about<'a>(today: &'a Snapshot, event: TrailEvent, subject: &str) -> Vec<&'a TrailEntry> {
    let name: &str = event.into();
    let calls = today.changes.get(name).into_iter().flatten();
    calls.filter(|call| call.subject == subject).collect()
}
