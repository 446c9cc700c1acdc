//! Why tasks wait. Pure: a snapshot goes in, and a report comes out.
//!
//! `waits` sorts a workload's waiting tasks into batches; `diagnose` runs the rules on each; `finding` ranks what
//! they return.

pub mod blocks;
mod case;
mod changes;
mod code;
pub mod crash;
mod diagnose;
mod finding;

mod path;
mod phases;
mod pool;
mod report;
pub mod rules;
mod scene;
mod start;
#[cfg(test)]
pub mod tests;
mod usual;
mod waits;
mod warnings;
pub mod words;

use std::collections::BTreeSet;

pub use case::Case;
pub use code::{Code, Stage};
pub use diagnose::case;
pub use finding::{Finding, Rank, rank};
pub use pool::{Arrival, Pool, Prospect};
pub use report::*;
pub use scene::{Scene, Site};
pub use usual::{Remembered, Thresholds, Usual};
pub use waits::{Batch, Situation};

use crate::model::*;

pub fn pools<'a>(scene: &'a Scene<'a>) -> Vec<Pool<'a>> {
    let with_hosts = scene
        .snapshot
        .providers
        .values()
        .filter(|provider| !provider.name.is_fargate());
    with_hosts
        .map(|provider| Pool::new(scene, provider))
        .collect()
}

pub fn explain(scene: &Scene, pools: &[Pool]) -> Report {
    let snapshot = scene.snapshot;
    let short = snapshot
        .services
        .values()
        .filter(|service| service.is_short())
        .map(Service::workload);
    let mut workloads: BTreeSet<_> = scene
        .unsettled
        .iter()
        .map(|workload| (*workload).clone())
        .chain(short)
        .collect();
    workloads.retain(|workload| {
        snapshot
            .scope
            .as_deref()
            .is_none_or(|only| workload.service() == Some(only))
    });
    let mut by_workload: Vec<_> = workloads
        .iter()
        .map(|workload| waits_of(scene, pools, workload))
        .collect();
    by_workload.sort_by_cached_key(|waits| waits.first().map(Wait::impact));
    Report {
        waits: by_workload.concat(),
        warnings: warnings::warnings(scene),
        gaps: gaps(snapshot),
    }
}

/// One wait for each reason, the most serious first.
fn waits_of(scene: &Scene, pools: &[Pool], workload: &WorkloadId) -> Vec<Wait> {
    let mut batches = waits::batches(scene, workload);
    batches.sort_by_key(|batch| batch.since);
    let mut waits: Vec<Wait> = Vec::new();
    for wait in batches
        .iter()
        .map(|batch| diagnose::diagnose(scene, pools, batch))
    {
        let same = |known: &&mut Wait| {
            (&known.incident, known.outlook, &known.short)
                == (&wait.incident, wait.outlook, &wait.short)
        };
        match waits.iter_mut().find(same) {
            Some(known) => {
                known.count = known.count.saturating_add(wait.count);
                known.tasks.extend(wait.tasks);
                known.estimate_s = known.estimate_s.max(wait.estimate_s);
            }
            None => waits.push(wait),
        }
    }
    if waits.is_empty() {
        return waits;
    }
    let failing = |wait: &Wait| {
        wait.cause.code.stage() == Some(Stage::Start) && wait.outlook == Outlook::Blocked
    };
    waits.sort_by_key(|wait| (wait.outlook, !failing(wait), std::cmp::Reverse(wait.count)));
    let service = scene.service_of(workload);
    let running = match service.filter(|_| !scene.snapshot.knows_tasks_of(workload)) {
        Some(service) => service.running(),
        None => {
            let waiting = |task: &Task| {
                waits
                    .iter()
                    .filter(|w| failing(w))
                    .flat_map(|w| &w.tasks)
                    .any(|arn| arn.ends_with(&*task.id))
            };
            scene
                .tasks_of(workload)
                .iter()
                .filter(|task| waits::is_ready(scene, task) && !waiting(task))
                .count() as u32
        }
    };
    let desired = service.map_or_else(
        || {
            waits
                .iter()
                .fold(running, |sum, wait| sum.saturating_add(wait.count))
        },
        |s| s.desired,
    );
    for (index, wait) in waits.iter_mut().enumerate() {
        (wait.running, wait.desired) = (running, desired);
        if index > 0 {
            wait.id = format!("{}#{}", wait.id, index + 1);
        }
    }
    waits
}

pub fn gaps(snapshot: &Snapshot) -> Vec<Gap> {
    let mut gaps: Vec<Gap> = Vec::new();
    for kind in Kind::ALL {
        let Some(error) = &snapshot.source(*kind).status().error else {
            continue;
        };
        let hides_waits = snapshot.gap_hides_waits(*kind, error.fault);
        match gaps.iter_mut().find(|gap| gap.call == error.call) {
            Some(gap) => gap.hides_waits |= hides_waits,
            None => {
                let (place, call) = ((&snapshot.target).into(), error.call.clone());
                gaps.push(Gap {
                    place,
                    call,
                    error: error.message.clone(),
                    fault: error.fault,
                    hides_waits,
                });
            }
        }
    }
    gaps
}
