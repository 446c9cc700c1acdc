//! An incident report, from the waits that history kept.

use serde::Serialize;

use super::{Page, Role, answer::place};
use crate::{
    explain::words::count,
    history::{Episode, Span},
    model::*,
};

#[derive(Serialize)]
pub struct Incident {
    #[serde(flatten)]
    pub target: Target,
    pub since: Time,
    pub until: Time,
    pub waits: Vec<Episode>,
    pub not_recorded: Vec<Span>,
}

impl Incident {
    /// Shorter breaks are the time between two frames.
    const BREAK: Secs = Secs(30);

    pub fn new(
        target: Target,
        (since, until): (Time, Time),
        mut episodes: Vec<Episode>,
        mut spans: Vec<Span>,
    ) -> Self {
        episodes.retain(|own| own.began <= until && own.until >= since);
        episodes.sort_by_key(|own| own.began);
        // Two recorders, or one that restarted, each keep a part of the same wait.
        let mut waits: Vec<Episode> = Vec::new();
        for episode in episodes {
            match waits
                .iter_mut()
                .find(|own| own.workload == episode.workload && episode.began <= own.until)
            {
                None => waits.push(episode),
                Some(own) => {
                    own.causes.extend(episode.causes);
                    own.causes.sort();
                    own.causes.dedup_by(|later, earlier| later.1 == earlier.1);
                    own.most_tasks = own.most_tasks.max(episode.most_tasks);
                    if episode.until > own.until {
                        (own.until, own.ending, own.phases) =
                            (episode.until, episode.ending, episode.phases);
                    }
                }
            }
        }
        spans.sort_by_key(|span| span.from);
        let (mut not_recorded, mut covered) = (Vec::new(), since);
        for span in spans.iter().chain([&Span { from: until, until }]) {
            let gap = Span {
                from: covered,
                until: span.from.min(until),
            };
            not_recorded.extend(Some(gap).filter(|gap| gap.until - gap.from > Self::BREAK));
            covered = covered.max(span.until);
        }
        Self {
            target,
            since,
            until,
            waits,
            not_recorded,
        }
    }

    pub fn page(&self) -> Page {
        let (mut page, clock) = (Page::default(), |at: Time| at.clock(self.until));
        let dates = [self.since, self.until].map(|at| at.format("%Y-%m-%d %H:%M"));
        page.add(
            Role::Title(None),
            format!(
                "Waits in {} from {} to {} UTC",
                place(&self.target),
                dates[0],
                dates[1]
            ),
        );
        let partial = if self.not_recorded.is_empty() {
            ""
        } else {
            " in the time that was recorded"
        };
        page.add(
            Role::Headline,
            format!("{}{partial}.", count(self.waits.len(), "wait")),
        );
        let gaps = self.not_recorded.iter().map(|gap| {
            format!(
                "No recording from {} to {} ({}).",
                clock(gap.from),
                clock(gap.until),
                gap.until - gap.from
            )
        });
        page.section(Role::Plain, "Unknown", gaps);
        for wait in &self.waits {
            let at_least = if wait.ending.is_some() {
                ""
            } else {
                "at least "
            };
            let title = format!(
                "{} waited {at_least}{} from {}, with up to {}",
                wait.workload.name(),
                wait.until - wait.began,
                clock(wait.began),
                count(wait.most_tasks, "task")
            );
            let ends = wait
                .causes
                .iter()
                .skip(1)
                .map(|(at, ..)| *at)
                .chain([wait.until]);
            let causes = wait
                .causes
                .iter()
                .zip(ends)
                .map(|((at, code, summary), end)| {
                    format!("{}, for {}: {summary} ({code})", clock(*at), end - *at)
                });
            let phases: Vec<_> = wait
                .phases
                .iter()
                .map(|own| {
                    format!(
                        "{} {}{}",
                        own.phase,
                        if own.done { "" } else { "at least " },
                        own.took
                    )
                })
                .collect();
            let ending = wait.ending.as_ref().map_or_else(
                || format!("Still waiting when last seen, at {}.", clock(wait.until)),
                |why| format!("At {}: {why}.", clock(wait.until)),
            );
            page.gap()
                .add(Role::Title(None), title)
                .section(Role::Plain, "Causes", causes);
            page.section(
                Role::Plain,
                "Time",
                (!phases.is_empty()).then(|| phases.join(", ")),
            );
            page.section(
                Role::Plain,
                "Changed",
                wait.changed.iter().map(Text::to_string),
            )
            .section(Role::Plain, "Ended", [ending]);
        }
        page
    }
}
