//! Turns a target's changes into the waits that history keeps.

use std::collections::BTreeMap;

use super::{Change, Event, View};
use crate::{
    explain::{Wait, words::count},
    history::{Episode, Spent},
    model::*,
};

#[derive(Default)]
pub struct Episodes {
    /// Each with the snapshot in which it opened.
    open: BTreeMap<WorkloadId, (Episode, Snapshot)>,
}

impl Episodes {
    /// The episodes that are open, and those that have just ended.
    pub fn update(&mut self, view: &View, events: &[Event]) -> Vec<Episode> {
        let (now, mut ended) = (view.snapshot.taken_at, Vec::new());
        for event in events {
            if let Change::WaitResolved { wait, waited_s } = &event.change {
                ended.extend(self.open.remove(&wait.workload).map(|(episode, before)| {
                    let ending = Some(ending(&before, &view.snapshot, wait).into());
                    Episode {
                        until: episode.began + *waited_s,
                        ending,
                        ..episode
                    }
                }));
            }
        }
        for wait in &view.tracked.steady {
            let new = || {
                (
                    Episode {
                        workload: wait.workload.clone(),
                        began: wait.since,
                        ..Episode::default()
                    },
                    view.snapshot.clone(),
                )
            };
            let (episode, _) = self.open.entry(wait.workload.clone()).or_insert_with(new);
            if episode
                .causes
                .last()
                .is_none_or(|(_, code, _)| code != wait.cause.code.as_str())
            {
                episode.causes.push((
                    now,
                    wait.cause.code.as_str().into(),
                    wait.cause.summary.as_str().into(),
                ));
            }
            for change in wait.changed.iter().map(|text| Text::from(text.as_str())) {
                if !episode.changed.contains(&change) {
                    episode.changed.push(change);
                }
            }
            if wait.phases.len() >= episode.phases.len() {
                episode.phases = wait
                    .phases
                    .iter()
                    .map(|own| Spent {
                        phase: own.name.into(),
                        took: own.took_s,
                        done: own.done,
                    })
                    .collect();
            }
            (episode.until, episode.most_tasks) = (now, episode.most_tasks.max(wait.count));
        }
        ended
            .into_iter()
            .chain(self.open.values().map(|(episode, _)| episode.clone()))
            .collect()
    }

    pub fn close(self, now: Time) -> Vec<Episode> {
        let end = |(episode, _)| Episode {
            until: now,
            ending: Some("the cluster was deleted".into()),
            ..episode
        };
        self.open.into_values().map(end).collect()
    }
}

/// What differs between the start of a wait and its end.
fn ending(before: &Snapshot, after: &Snapshot, wait: &Wait) -> String {
    let mut reasons = Vec::new();
    if let Some(old) = wait
        .workload
        .service()
        .and_then(|name| before.services.get(name))
    {
        match after.services.get(&old.name) {
            None => reasons.push("the service was deleted".to_owned()),
            Some(new) => {
                reasons.extend((new.desired < old.desired).then(|| {
                    format!(
                        "its desired count fell from {} to {}",
                        old.desired, new.desired
                    )
                }));
                let deployed = new
                    .primary()
                    .filter(|own| old.primary().is_some_and(|was| was.id != own.id));
                reasons.extend(deployed.map(|own| format!("{} was deployed", own.definition)));
            }
        }
    }
    let group = |snapshot: &Snapshot| {
        snapshot
            .group_of(snapshot.providers.get(wait.provider.as_ref()?)?)
            .map(|own| (own.name.clone(), own.max))
    };
    if let Some(((name, old), (_, new))) = group(before)
        .zip(group(after))
        .filter(|(old, new)| new.1 > old.1)
    {
        reasons.push(format!("the maximum of {name} rose from {old} to {new}"));
    }
    let joined = after
        .hosts
        .values()
        .filter(|host| host.provider == wait.provider && before.hosts.get(&host.id).is_none())
        .count();
    reasons.extend((joined > 0).then(|| format!("{} registered", count(joined, "new host"))));
    let tasks = || {
        wait.tasks
            .iter()
            .filter_map(|arn| after.tasks.get(arn_tail(arn)))
    };
    let (started, dropped) = (
        tasks().filter(|task| task.started_at.is_some()).count(),
        tasks()
            .filter(|task| task.started_at.is_none() && task.stop.is_some())
            .count(),
    );
    reasons.extend((started > 0).then(|| format!("{} started", count(started, "task"))));
    reasons.extend(
        (dropped > 0).then(|| format!("{} stopped without running", count(dropped, "task"))),
    );
    if reasons.is_empty() {
        "nothing that was recorded says what".to_owned()
    } else {
        reasons.join("; ")
    }
}
