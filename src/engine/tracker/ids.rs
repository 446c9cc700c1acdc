//! Keeps each wait's id for as long as the wait lasts, whatever becomes of its workload's other
//! waits.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::{explain::Wait, model::*};

#[derive(Debug)]
struct Known {
    id: String,
    cause: String,
    tasks: HashSet<String>,
}

#[derive(Debug, Default)]
pub struct Ids(BTreeMap<WorkloadId, Vec<Known>>);

/// The signs that a wait is one from the view before, the surest first.
const LIKENESSES: [fn(&Known, &Wait) -> bool; 4] = [
    |known, wait| has_same_cause(known, wait) && shares_a_task(known, wait),
    has_same_cause,
    shares_a_task,
    |_, _| true,
];

fn has_same_cause(known: &Known, wait: &Wait) -> bool {
    known.cause == wait.incident
}

fn shares_a_task(known: &Known, wait: &Wait) -> bool {
    wait.tasks.iter().any(|task| known.tasks.contains(task))
}

impl Ids {
    pub fn carry_over(&mut self, waits: &mut [Wait]) {
        let mut before = std::mem::take(&mut self.0);
        for waits in waits.chunk_by_mut(|a, b| a.workload == b.workload) {
            let workload = waits[0].workload.clone();
            inherit(waits, before.remove(&workload).unwrap_or_default());

            let known = waits.iter().map(|wait| Known {
                id: wait.id.clone(),
                cause: wait.incident.clone(),
                tasks: wait.tasks.iter().cloned().collect(),
            });
            self.0.insert(workload, known.collect());
        }
    }
}

fn inherit(waits: &mut [Wait], mut before: Vec<Known>) {
    let mut taken: BTreeSet<_> = before.iter().map(|known| known.id.clone()).collect();
    let mut new: Vec<_> = waits.iter_mut().collect();
    for is_like in LIKENESSES {
        new.retain_mut(|wait| {
            let found = before.iter().position(|known| is_like(known, wait));
            if let Some(position) = found {
                wait.id = before.remove(position).id;
            }
            found.is_none()
        });
    }

    for wait in new {
        if taken.contains(&wait.id) {
            let by_cause = format!("{}#{}", wait.id, wait.cause.code);
            wait.id = unused_name(&by_cause, |id| taken.contains(id));
        }
        taken.insert(wait.id.clone());
    }
}
