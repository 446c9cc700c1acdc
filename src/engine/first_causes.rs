//! Picks the causes that are worth telling while a long first read goes on.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::View;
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
    chosen: BTreeSet<(String, WorkloadId)>,
    /// Those read to the end, and not yet looked at.
    finished: Vec<Snapshot>,
}

impl Default for FirstCauses {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            looks: BTreeMap::new(),
            chosen: BTreeSet::new(),
            finished: Vec::new(),
        }
    }
}

/// A part of the reads can show that a person is needed, and never that none is.
fn needs_person(wait: &Wait) -> bool {
    matches!(wait.outlook, Outlook::Blocked | Outlook::Retrying) && wait.cause.code != Code::Unknown
}

impl FirstCauses {
    /// The waits to tell now. `diagnose` must be the answer's own, so that the two agree.
    pub fn see(
        &mut self,
        snapshot: &Snapshot,
        diagnose: impl Fn(Snapshot) -> View,
    ) -> Vec<(Target, Wait)> {
        self.see_at(snapshot, diagnose, Instant::now())
    }

    fn see_at(
        &mut self,
        snapshot: &Snapshot,
        diagnose: impl Fn(Snapshot) -> View,
        now: Instant,
    ) -> Vec<(Target, Wait)> {
        let is_time_to_look = self.is_time_to_look(snapshot, now);

        // After the last cluster comes the answer itself, so a finished one waits for one that is not.
        if !snapshot.loading {
            if is_time_to_look {
                self.finished.push(snapshot.clone());
            }
            return Vec::new();
        }

        let mut snapshots = std::mem::take(&mut self.finished);
        if is_time_to_look {
            snapshots.push(snapshot.clone());
        }
        let mut to_tell = Vec::new();
        for snapshot in snapshots {
            if self.chosen.len() < MOST_TOLD {
                to_tell.extend(self.look(snapshot, &diagnose, now));
            }
        }
        to_tell
    }

    fn is_time_to_look(&self, snapshot: &Snapshot, now: Instant) -> bool {
        let tasks = snapshot.cluster().map_or(0, |cluster| cluster.task_count);
        let unread = (tasks as usize).saturating_sub(snapshot.tasks.len());
        let is_long = unread > MANY_UNREAD || now - self.began > SLOW;

        let before = self.looks.get(&snapshot.target.key());
        let is_due = !snapshot.loading || before.is_none_or(|look| now >= look.next_at);
        is_long && is_due && self.chosen.len() < MOST_TOLD
    }

    fn look(
        &mut self,
        snapshot: Snapshot,
        diagnose: impl Fn(Snapshot) -> View,
        now: Instant,
    ) -> Vec<(Target, Wait)> {
        let work = Instant::now();
        let View {
            snapshot, report, ..
        } = diagnose(snapshot);
        let mut waits = report.waits;
        waits.retain(needs_person);

        let target = snapshot.target.key();
        let cause_of = |wait: &Wait| (wait.workload.clone(), wait.cause.code);
        let look = Look {
            next_at: now + BETWEEN_LOOKS.max(work.elapsed() * PAUSE_TIMES_THE_WORK),
            causes: waits.iter().map(cause_of).collect(),
        };
        let before = self.looks.insert(target.clone(), look);

        let mut to_tell = Vec::new();
        for wait in waits {
            // The next reply may change a cause, so it must hold for two looks.
            let has_held = before
                .as_ref()
                .is_some_and(|look| look.causes.contains(&cause_of(&wait)));
            if (has_held || !snapshot.loading)
                && self.chosen.len() < MOST_TOLD
                && self.chosen.insert((target.clone(), wait.workload.clone()))
            {
                to_tell.push((snapshot.target.clone(), wait));
            }
        }
        to_tell
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{demo::World, engine::ViewOptions};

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

    fn diagnose(snapshot: Snapshot) -> View {
        View::new(snapshot, &ViewOptions::default())
    }

    fn told_at_each(seconds: [u64; 4], snapshot: &Snapshot) -> [usize; 4] {
        let mut causes = FirstCauses::default();
        let began = causes.began;
        seconds.map(|at| {
            causes
                .see_at(snapshot, diagnose, began + Duration::from_secs(at))
                .len()
        })
    }

    #[test]
    fn a_finished_cluster_is_told_of_only_while_another_is_being_read() {
        let mut causes = FirstCauses::default();
        let late = causes.began + Duration::from_secs(60);
        let finished = Snapshot {
            loading: false,
            ..loading(8)
        };
        let too_soon = |_| panic!("the last cluster is diagnosed for the answer alone");
        assert_eq!(causes.see_at(&finished, too_soon, late).len(), 0);

        let mut other = loading(1);
        other.target.cluster = "other".into();
        let told = causes.see_at(&other, diagnose, late);
        assert_eq!(told.len(), 1);
        assert_eq!(told[0].0, finished.target);
    }

    #[test]
    fn a_cause_is_told_once_at_its_second_look_and_only_in_a_long_read() {
        assert_eq!(told_at_each([1, 60, 120, 180], &loading(8)), [0, 0, 1, 0]);
    }

    #[test]
    fn nobody_is_told_early_that_no_action_is_needed() {
        let snapshot = loading(1);
        assert_eq!(diagnose(snapshot.clone()).report.waits.len(), 1);
        assert_eq!(told_at_each([60, 120, 180, 240], &snapshot), [0; 4]);
    }
}
