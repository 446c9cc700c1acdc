//! Whether waits are getting better or worse.

use std::collections::{BTreeMap, VecDeque};

use crate::{engine::View, model::*};

const SPAN: Secs = Secs::minutes(2);
const SAMPLE_EVERY: Secs = Secs(10);

/// How many tasks each workload of one target lacked, oldest first.
#[derive(Default)]
pub struct Samples(VecDeque<(Time, BTreeMap<WorkloadId, u32>)>);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trend {
    /// In the tasks lacking.
    pub change: i64,
    pub over: Secs,
}

fn lacking(view: &View) -> BTreeMap<WorkloadId, u32> {
    let mut lacking = BTreeMap::<_, u32>::new();
    for wait in &view.report.waits {
        let count = lacking.entry(wait.workload.clone()).or_default();
        *count = count.saturating_add(wait.count);
    }
    lacking
}

impl Samples {
    pub fn add(&mut self, view: &View) {
        let at = view.snapshot.taken_at;
        let is_due = self
            .0
            .back()
            .is_none_or(|(last, _)| at - *last >= SAMPLE_EVERY);
        if is_due && view.sees_every_wait() {
            self.0.push_back((at, lacking(view)));
            self.0.retain(|(then, _)| at - *then <= SPAN);
        }
    }

    /// Of the workloads that `counts` picks. `None` until there is an earlier moment to compare
    /// with.
    pub fn trend(&self, view: &View, counts: impl Fn(&WorkloadId) -> bool) -> Option<Trend> {
        let (then, before) = self.0.front()?;
        let over = view.snapshot.taken_at - *then;
        let waits = view
            .report
            .waits
            .iter()
            .filter(|wait| counts(&wait.workload));
        let before = before.iter().filter(|(workload, _)| counts(workload));

        let change = i64::from(total(waits.map(|wait| wait.count)))
            - i64::from(total(before.map(|(_, count)| *count)));
        (over >= SAMPLE_EVERY && view.sees_every_wait()).then_some(Trend { change, over })
    }
}

pub fn arrow(change: i64) -> &'static str {
    match change {
        ..0 => "↓",
        0 => "",
        1.. => "↑",
    }
}
