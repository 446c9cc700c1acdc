//! Finds the tasks that wait, and sorts them into batches that wait for the same thing.

use super::{Scene, crash};
use crate::model::*;

/// Tasks of one workload in one situation.
#[derive(Clone)]
pub struct Batch<'a> {
    pub workload: WorkloadId,
    pub service: Option<&'a Service>,
    pub deployment: Option<&'a Deployment>,
    pub definition: &'a DefinitionId,
    pub situation: Situation<'a>,
    /// Oldest first.
    pub tasks: Vec<&'a Task>,
    /// Tasks that should exist and do not.
    pub missing: u32,
    pub since: Time,
}

#[derive(Clone, PartialEq)]
pub enum Situation<'a> {
    /// No host yet, on this provider or under a launch type.
    Unplaced(Option<&'a ProviderName>),
    /// One placed task.
    Starting,
    /// These tasks failed, oldest first.
    Failing(Vec<&'a Task>),
}

impl<'a> Batch<'a> {
    pub fn count(&self) -> u32 {
        (self.tasks.len() as u32).saturating_add(self.missing)
    }

    pub fn on_fargate(&self) -> bool {
        matches!(self.situation, Situation::Unplaced(Some(provider)) if provider.is_fargate())
            || self
                .deployment
                .is_some_and(|deployment| deployment.launch_type == Some(LaunchType::Fargate))
            || self.tasks.first().is_some_and(|task| task.on_fargate())
    }

    /// The service's events since it was last steady and since this deployment began, newest first.
    pub fn events(&self) -> impl Iterator<Item = &'a ServiceEvent> + use<'a> {
        current_events(self.service, self.deployment)
    }

    /// The newest current event that holds `words`.
    pub fn event(&self, words: &str) -> Option<&'a ServiceEvent> {
        self.events().find(|event| event.message.contains(words))
    }
}

fn current_events<'a>(
    service: Option<&'a Service>,
    deployment: Option<&'a Deployment>,
) -> impl Iterator<Item = &'a ServiceEvent> {
    let began = deployment
        .map(|deployment| deployment.created_at)
        .unwrap_or_default();
    let events = service.into_iter().flat_map(|service| &service.events);
    events.take_while(move |event| {
        event.at >= began && !event.message.contains("has reached a steady state")
    })
}

/// Running, and past its health check if it has one.
pub fn is_ready(scene: &Scene, task: &Task) -> bool {
    let has_check = || {
        scene
            .snapshot
            .definitions
            .get(&task.definition)
            .is_some_and(|d| d.health_check().is_some())
    };
    let unready =
        task.may_be_unready(scene.now) && (task.health == Health::Unhealthy || has_check());
    task.stop.is_none() && task.status == TaskStatus::Running && !unready
}

fn is_waiting(scene: &Scene, task: &Task) -> bool {
    task.is_starting() || (task.may_be_unready(scene.now) && !is_ready(scene, task))
}

pub fn batches<'a>(scene: &'a Scene<'a>, workload: &WorkloadId) -> Vec<Batch<'a>> {
    let (all, service) = (scene.tasks_of(workload), scene.service_of(workload));
    let mut batches = Vec::new();
    if let Some(service) = service {
        for deployment in &service.deployments {
            let own = |task: &&Task| {
                service
                    .deployment_of(task)
                    .is_some_and(|own| own.id == deployment.id)
            };
            let tasks: Vec<_> = all.iter().copied().filter(own).collect();
            let desired = service
                .wanted()
                .find(|(own, _)| own.id == deployment.id)
                .map(|(_, desired)| desired);
            let blank = blank(
                scene,
                workload,
                &deployment.definition,
                Some((service, deployment)),
            );
            sort(scene, blank, &tasks, desired, &mut batches);
        }
    }
    // Standalone tasks, and those of a deployment that began after the service was read.
    let loose: Vec<_> = all
        .iter()
        .copied()
        .filter(|t| service.and_then(|s| s.deployment_of(t)).is_none())
        .collect();
    let mut definitions: Vec<_> = loose.iter().map(|task| &task.definition).collect();
    definitions.sort();
    definitions.dedup();
    for definition in definitions {
        let tasks: Vec<_> = loose
            .iter()
            .copied()
            .filter(|task| task.definition == *definition)
            .collect();
        let is_current = workload.service().is_none()
            && loose
                .last()
                .is_some_and(|task| task.definition == *definition);
        let blank = Batch {
            service,
            ..blank(scene, workload, definition, None)
        };
        sort(scene, blank, &tasks, is_current.then_some(0), &mut batches);
    }
    batches
}

fn blank<'a>(
    scene: &Scene,
    workload: &WorkloadId,
    definition: &'a DefinitionId,
    owner: Option<(&'a Service, &'a Deployment)>,
) -> Batch<'a> {
    let (service, deployment) = owner.unzip();
    let (workload, situation) = (workload.clone(), Situation::Starting);
    Batch {
        workload,
        service,
        deployment,
        definition,
        situation,
        tasks: Vec::new(),
        missing: 0,
        since: scene.now,
    }
}

/// Sorts the tasks of one revision. `desired` is `None` for a revision that is on its way out.
fn sort<'a>(
    scene: &'a Scene<'a>,
    blank: Batch<'a>,
    tasks: &[&'a Task],
    desired: Option<u32>,
    out: &mut Vec<Batch<'a>>,
) {
    let live: Vec<_> = tasks
        .iter()
        .copied()
        .filter(|task| task.stop.is_none())
        .collect();
    let (mut placed, unplaced): (Vec<_>, Vec<_>) = live
        .iter()
        .copied()
        .filter(|task| is_waiting(scene, task))
        .partition(|task| task.is_placed());
    // Services and tasks are read at different moments, so a task is missing only when both say so.
    let counted = blank
        .deployment
        .map_or(0, |deployment| deployment.running)
        .max(live.len() as u32);
    let mut missing = desired.unwrap_or(0).saturating_sub(counted);

    if let Some(found) = desired.and_then(|_| crash::crash_loop(scene, &blank, tasks, missing)) {
        let since = found
            .failures
            .first()
            .map_or(scene.now, |task| task.created_at);
        placed.retain(|task| !found.attempts.iter().any(|attempt| attempt.id == task.id));
        let missing = std::mem::take(&mut missing).max(found.attempts.is_empty().into());
        out.push(Batch {
            situation: Situation::Failing(found.failures),
            tasks: found.attempts,
            missing,
            since,
            ..blank.clone()
        });
    }
    let first = out.len();
    for task in unplaced {
        let situation = Situation::Unplaced(task.provider.as_ref());
        let alike = |batch: &&mut Batch| {
            batch.situation == situation
                && batch
                    .tasks
                    .first()
                    .is_some_and(|first| first.overrides == task.overrides)
        };
        match out[first..].iter_mut().find(alike) {
            Some(batch) => batch.tasks.push(task),
            None => out.push(Batch {
                situation,
                tasks: vec![task],
                since: task.created_at,
                ..blank.clone()
            }),
        }
    }
    let in_turns = blank.service.is_some_and(|service| {
        let live = scene
            .tasks_of(&blank.workload)
            .iter()
            .filter(|task| task.stop.is_none())
            .count() as u32;
        service.rollout == Rollout::Rolling
            && service.deployments.len() > 1
            && live >= service.ceiling()
    });
    for task in placed {
        // At its ceiling, a rolling deployment makes the next tasks only when these are up.
        let missing = if in_turns && out.len() == first {
            std::mem::take(&mut missing)
        } else {
            0
        };
        out.push(Batch {
            tasks: vec![task],
            missing,
            since: task.created_at,
            ..blank.clone()
        });
    }
    let Some(deployment) = blank.deployment.filter(|_| missing > 0) else {
        return;
    };
    for (provider, missing) in split(scene.snapshot.strategy_of(deployment), &live, missing) {
        let situation = Situation::Unplaced(provider);
        match out[first..]
            .iter_mut()
            .find(|batch| batch.situation == situation)
        {
            Some(batch) => batch.missing = batch.missing.saturating_add(missing),
            None => out.push(Batch {
                situation,
                missing,
                since: short_since(scene, &blank, tasks),
                ..blank.clone()
            }),
        }
    }
}

/// Which providers the missing tasks belong on: bases first, then by weight.
fn split<'a>(
    strategy: &'a [Share],
    live: &[&Task],
    missing: u32,
) -> Vec<(Option<&'a ProviderName>, u32)> {
    let [_, _, ..] = strategy else {
        return vec![(strategy.first().map(|share| &share.provider), missing)];
    };
    let on = |share: &Share| {
        live.iter()
            .filter(|task| task.provider.as_ref() == Some(&share.provider))
            .count() as u32
    };
    let mut shares: Vec<_> = strategy.iter().map(|share| (share, on(share), 0)).collect();
    for _ in 0..missing.min(10_000) {
        let load = |(share, have, added): &&mut (&Share, u32, u32)| match (have + added)
            .checked_sub(share.base)
        {
            None => 0,
            Some(above) => (u64::from(above + 1) * 1_000_000)
                .checked_div(share.weight.into())
                .unwrap_or(u64::MAX),
        };
        if let Some((_, _, added)) = shares.iter_mut().min_by_key(load) {
            *added += 1;
        }
    }
    shares
        .into_iter()
        .filter(|(.., added)| *added > 0)
        .map(|(share, _, added)| (Some(&share.provider), added))
        .collect()
}

/// With no task to date the wait by, the first complaint or else the last change dates it.
fn short_since(scene: &Scene, batch: &Batch, tasks: &[&Task]) -> Time {
    let complaint = batch
        .events()
        .filter(|event| event.message.contains("unable to"))
        .last()
        .map(|event| event.at);
    let last_stop = tasks
        .iter()
        .filter_map(|task| Some(task.stop.as_ref()?.at))
        .max();
    let changed = batch
        .deployment
        .map(|deployment| deployment.updated_at.max(deployment.created_at));
    complaint
        .or(last_stop.max(changed))
        .unwrap_or(scene.now)
        .min(scene.now)
}
