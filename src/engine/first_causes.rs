//! Picks the causes that are worth telling while a long first read goes on.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::{View, ViewOptions};
use crate::{
    explain::{Code, Outlook, Wait},
    model::*,
};

/// More would scroll away before the answer comes.
const MOST_TOLD: usize = 3;
/// With more tasks than this to list, the answer is seconds away.
const MANY_UNREAD: usize = 3000;
/// A read that has taken this long may take much longer.
const SLOW: Duration = Duration::from_secs(3);
const BETWEEN_LOOKS: Duration = Duration::from_millis(150);
/// So that looking takes little from reading.
const PAUSE_TIMES_THE_WORK: u32 = 10;

struct Look {
    next_at: Instant,
    causes: BTreeSet<(WorkloadId, Code)>,
}

pub struct FirstCauses {
    began: Instant,
    /// The latest, by target.
    looks: BTreeMap<String, Look>,
    told: BTreeSet<(String, WorkloadId)>,
}

impl Default for FirstCauses {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            looks: BTreeMap::new(),
            told: BTreeSet::new(),
        }
    }
}

/// A part of the reads can show that a person is needed, and never that none is.
fn needs_person(wait: &Wait) -> bool {
    matches!(wait.outlook, Outlook::Blocked | Outlook::Retrying) && wait.cause.code != Code::Unknown
}

impl FirstCauses {
    /// The waits to tell now. A cause must hold for two looks, since the next reply may change it.
    pub fn see(&mut self, snapshot: &Snapshot) -> Vec<Wait> {
        self.see_at(snapshot, Instant::now())
    }

    fn see_at(&mut self, snapshot: &Snapshot, now: Instant) -> Vec<Wait> {
        let tasks = snapshot.cluster().map_or(0, |cluster| cluster.task_count);
        let unread = (tasks as usize).saturating_sub(snapshot.tasks.len());
        let target = snapshot.target.key();
        let before = self.looks.get(&target);
        let is_due = before.is_none_or(|look| now >= look.next_at);
        let is_long = unread > MANY_UNREAD || now - self.began > SLOW;
        if !is_long || !is_due || self.told.len() >= MOST_TOLD {
            return Vec::new();
        }

        let work = Instant::now();
        let mut waits = View::new(snapshot.clone(), &ViewOptions::default())
            .report
            .waits;
        waits.retain(needs_person);
        let cause_of = |wait: &Wait| (wait.workload.clone(), wait.cause.code);
        let look = Look {
            next_at: now + BETWEEN_LOOKS.max(work.elapsed() * PAUSE_TIMES_THE_WORK),
            causes: waits.iter().map(cause_of).collect(),
        };

        waits.retain(|wait| {
            let has_held = before.is_some_and(|look| look.causes.contains(&cause_of(wait)));
            (has_held || !snapshot.loading)
                && self.told.len() < MOST_TOLD
                && self.told.insert((target.clone(), wait.workload.clone()))
        });
        self.looks.insert(target, look);
        waits
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::demo::World;

    /// One service whose task is placed at once, or fits no host.
    fn loading(gpus: u32) -> Snapshot {
        let mut world = World::new(Time(1_798_191_127));
        world.pool("gpu", &["g5.2xlarge"], 4);
        world.host("gpu");
        world.service("llm", "gpu", 1, GpuRequest::Whole(gpus), 4096);
        world.submit("llm", "gpu", Secs(5));
        Snapshot {
            loading: true,
            ..world.observe()
        }
    }

    fn told_at_each(seconds: [u64; 4], snapshot: &Snapshot) -> [usize; 4] {
        let mut causes = FirstCauses::default();
        let began = causes.began;
        seconds.map(|at| {
            causes
                .see_at(snapshot, began + Duration::from_secs(at))
                .len()
        })
    }

    #[test]
    fn a_cause_is_told_once_at_its_second_look_and_only_in_a_long_read() {
        assert_eq!(told_at_each([1, 60, 120, 180], &loading(8)), [0, 0, 1, 0]);
    }

    #[test]
    fn nobody_is_told_early_that_no_action_is_needed() {
        let snapshot = loading(1);
        assert_eq!(
            View::new(snapshot.clone(), &ViewOptions::default())
                .report
                .waits
                .len(),
            1
        );
        assert_eq!(told_at_each([60, 120, 180, 240], &snapshot), [0; 4]);
    }
}
