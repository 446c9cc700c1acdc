//! What changed between reports: once each, and without flapping.

use std::collections::BTreeMap;

use serde::Serialize;

use super::View;
use crate::{
    explain::{Code, Place, Wait, Warning, WarningCode},
    model::*,
};

const BLOCK_MARKS: [(&str, Secs); 4] = [
    ("7d", Secs::days(7)),
    ("72h", Secs::hours(72)),
    ("24h", Secs::hours(24)),
    ("2h", Secs::hours(2)),
];
const RESOLVED_KEPT: Secs = Secs::minutes(10);

/// A line of `ecswhy watch`, a contract.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Change {
    WaitOpened {
        wait: Wait,
    },
    CauseChanged {
        previous: Code,
        wait: Wait,
    },
    WaitResolved {
        waited_s: Secs,
        wait: Wait,
    },
    Warning {
        threshold: &'static str,
        warning: Warning,
    },
    Stale {
        age_s: Secs,
        gaps: Vec<crate::explain::Gap>,
    },
    Recovered,
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub schema: u32,
    pub at: Time,
    #[serde(flatten)]
    pub place: Place,
    pub summary: String,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Debug)]
struct Tracked {
    /// The wait under the cause last announced.
    told: Option<Wait>,
    began: Time,
    /// What is seen now (`None` is nothing waiting), and since when.
    seen: (Option<Code>, Time),
}

/// Follows one target. A workload is followed by its most serious wait.
#[derive(Debug, Default)]
pub struct Tracker {
    waits: BTreeMap<WorkloadId, Tracked>,
    /// The tightest threshold told for each warning, and when the warning was last seen.
    warnings: BTreeMap<(WarningCode, String, Option<Time>), (usize, Time)>,
    stale: bool,
    /// Newest first, with when each ended.
    pub resolved: Vec<(Time, Wait)>,
}

impl Tracker {
    /// The waits as last announced, which do not flicker.
    pub fn steady(&self) -> impl Iterator<Item = &Wait> {
        self.waits
            .values()
            .filter_map(|tracked| tracked.told.as_ref())
    }

    pub fn update(
        &mut self,
        view: &View,
        now: Time,
        thresholds: crate::explain::Thresholds,
    ) -> Vec<Event> {
        let mut changes = Vec::new();
        let blind = !view.snapshot.loading
            && !view.sees_every_wait()
            && view
                .snapshot
                .tasks
                .status
                .read_at
                .min(view.snapshot.services.status.read_at)
                .is_none();
        let age = view
            .staleness(now, thresholds.stale_after)
            .or(blind.then_some(Secs::ZERO));
        match (std::mem::replace(&mut self.stale, age.is_some()), age) {
            (false, Some(age_s)) => changes.push(Change::Stale {
                age_s,
                gaps: view.report.gaps.clone(),
            }),
            (true, None) => changes.push(Change::Recovered),
            _ => {}
        }
        if !view.snapshot.loading {
            self.follow_waits(view, thresholds.settle, &mut changes);
            self.follow_warnings(view, now, thresholds.checkpoint_margin, &mut changes);
        }
        self.resolved.retain(|(at, wait)| {
            now - *at <= RESOLVED_KEPT
                && self
                    .waits
                    .get(&wait.workload)
                    .is_none_or(|own| own.told.is_none())
        });
        let event = |change| Event {
            schema: 1,
            at: now,
            place: (&view.snapshot.target).into(),
            summary: summary(&change),
            change,
        };
        changes.into_iter().map(event).collect()
    }

    fn follow_waits(&mut self, view: &View, settle: Secs, changes: &mut Vec<Change>) {
        let now = view.snapshot.taken_at;
        let current: BTreeMap<_, _> = view
            .report
            .waits
            .iter()
            .rev()
            .map(|wait| (&wait.workload, wait))
            .collect();
        for (workload, wait) in &current {
            // A wait that is already old has settled.
            let seen = (
                Some(wait.cause.code),
                if wait.oldest_age_s > settle * 4 && wait.cause.code != Code::Unknown {
                    now - settle
                } else {
                    now
                },
            );
            self.waits.entry((*workload).clone()).or_insert(Tracked {
                told: None,
                began: wait.since,
                seen,
            });
        }
        self.waits.retain(|workload, tracked| {
            let wait = current.get(workload).copied();
            let code = wait.map(|wait| wait.cause.code);
            if code != tracked.seen.0 || (code.is_none() && !view.sees_every_wait()) {
                tracked.seen = (code, now);
            }
            let settled =
                now - tracked.seen.1 >= settle && (code.is_some() || view.sees_every_wait());
            // Causes that alternate for ever must still open the wait.
            let overdue = now - tracked.began >= settle * 4 && code != Some(Code::Unknown);
            match (&tracked.told, wait) {
                (None, None) => return false,
                (Some(told), Some(wait)) if told.cause.code == wait.cause.code => {}
                (None, Some(wait)) if settled || overdue => {
                    changes.push(Change::WaitOpened { wait: wait.clone() })
                }
                (Some(told), Some(wait)) if settled => changes.push(Change::CauseChanged {
                    previous: told.cause.code,
                    wait: wait.clone(),
                }),
                (Some(told), None) if settled => {
                    changes.push(Change::WaitResolved {
                        waited_s: tracked.seen.1 - tracked.began,
                        wait: told.clone(),
                    });
                    self.resolved.insert(
                        0,
                        (
                            tracked.seen.1,
                            Wait {
                                since: tracked.began,
                                ..told.clone()
                            },
                        ),
                    );
                    return false;
                }
                _ => return true,
            }
            tracked.told = wait.cloned();
            true
        });
    }

    fn follow_warnings(&mut self, view: &View, now: Time, margin: Secs, changes: &mut Vec<Change>) {
        for warning in &view.report.warnings {
            let left = warning
                .deadline
                .map_or(Secs::ZERO, |deadline| deadline - now);
            let mut marks = BLOCK_MARKS.to_vec();
            match warning.code {
                WarningCode::BlockEnding => marks.push(("checkpoint", margin)),
                WarningCode::BlockExtensionClosing => {}
                WarningCode::SpotNotice | WarningCode::GaveUp | WarningCode::RolledBack => {
                    marks = vec![("now", Secs::days(1))]
                }
            }
            marks.sort_by_key(|(_, within)| std::cmp::Reverse(*within));
            marks.retain(|(_, within)| left <= *within);
            // The deadline is part of the key, so a block that is extended warns afresh.
            let (told, seen) = self
                .warnings
                .entry((warning.code, warning.subject.clone(), warning.deadline))
                .or_default();
            if let Some((threshold, _)) = marks.last().filter(|_| marks.len() > *told) {
                *told = marks.len();
                changes.push(Change::Warning {
                    threshold,
                    warning: warning.clone(),
                });
            }
            *seen = now;
        }
        self.warnings
            .retain(|_, (_, seen)| now - *seen < Secs::minutes(10));
    }
}

fn summary(change: &Change) -> String {
    match change {
        Change::WaitOpened { wait } | Change::CauseChanged { wait, .. } => {
            format!("{} waits: {}", wait.workload.name(), wait.cause.summary)
        }
        Change::WaitResolved { waited_s, wait } => {
            format!(
                "{} no longer waits, after {waited_s}.",
                wait.workload.name()
            )
        }
        Change::Warning { warning, .. } => warning.summary.clone(),
        Change::Stale { gaps, .. } => format!(
            "AWS cannot be read. {}",
            gaps.first().map_or("", |gap| &gap.error)
        )
        .trim_end()
        .to_owned(),
        Change::Recovered => "AWS can be read again.".to_owned(),
    }
}
