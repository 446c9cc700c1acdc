//! The tasks that only a service's events still name. ECS writes an event when it starts a task and
//! when it stops one, and none when a task ends by itself: that shows only as a replacement.

use std::collections::BTreeMap;

use crate::model::*;

/// Stands for the stopped reason of a task that was replaced with no word of why.
pub const REASON_NOT_KEPT: &str = "ECS has not kept why it stopped";

/// ECS acts on a failed health check, a new count or a stopped task within this long.
const ACTS_WITHIN: Secs = Secs::minutes(5);
/// How long an instance that has gone is taken to have needed, from its launch to its first task.
pub const PAST_BOOT: Secs = Secs::minutes(2);

/// Stands for GPUs whose ids are in no record.
pub fn unnamed_gpus(count: u32) -> Vec<GpuId> {
    const MOST: u32 = 64;
    (0..count.min(MOST))
        .map(|number| format!("GPU-{number}").into())
        .collect()
}

fn tasks_named(event: &ServiceEvent) -> impl Iterator<Item = TaskId> {
    let mentions = event.message.split("(task ").skip(1);
    mentions.filter_map(|rest| Some(arn_tail(rest.split_once(')')?.0).into()))
}

fn stop(task: &mut Task, at: Time, code: &str, reason: &str) {
    task.status = TaskStatus::Stopped;
    task.started_at = task
        .started_at
        .filter(|start| *start <= at && code != "TaskFailedToStart");
    task.stop = Some(Box::new(Stop {
        code: code.into(),
        reason: reason.into(),
        at,
    }));
}

fn failed_check(event: &ServiceEvent) -> &'static str {
    if event.message.contains("container health") {
        "Task failed container health checks"
    } else {
        "Task failed ELB health checks"
    }
}

struct Inference<'a> {
    snapshot: &'a Snapshot,
    service: &'a Service,
    /// Oldest first.
    events: Vec<&'a ServiceEvent>,
    /// Those that ECS lists, or that the capture holds.
    known: BTreeMap<&'a TaskId, &'a Task>,
    inferred: BTreeMap<TaskId, Task>,
}

impl Inference<'_> {
    /// Its count rose, and then ECS long said nothing: neither that it was steady, nor that a task failed.
    fn stalled_after(&self, at: Time) -> bool {
        let counts = self.snapshot.counts_set(self.service);
        let has_risen = counts
            .iter()
            .any(|(time, _)| (*time..=*time + ACTS_WITHIN).contains(&at));
        let next = self.events.iter().find(|event| event.at - at > Secs(10));
        has_risen && next.map_or(self.snapshot.taken_at, |event| event.at) - at > ACTS_WITHIN * 2
    }

    /// A task of a capacity provider waits for the instance that is launched for it.
    fn placed_at(&self, provider: Option<&ProviderName>, created_at: Time) -> Option<Time> {
        let group = provider.and_then(|name| self.snapshot.providers.get(name)?.group.as_ref());
        let mut launches = group.map_or_else(Vec::new, |name| self.snapshot.all_activities(name));
        launches.retain(|each| each.is_launch() && each.at >= created_at);
        let is_launched_for = launches
            .first()
            .is_some_and(|first| first.at - created_at <= ACTS_WITHIN);
        let has_waited = is_launched_for || (group.is_some() && self.stalled_after(created_at));
        if !has_waited {
            return Some(created_at);
        }
        Some(launches.iter().find(|each| each.is_delivered_launch())?.at + PAST_BOOT)
    }

    fn new_task(&self, id: &TaskId, created_at: Time, deployment: Option<&Deployment>) -> Task {
        let unknown = Deployment::default();
        let deployment = deployment.or(self.service.primary()).unwrap_or(&unknown);
        let strategy = self.snapshot.strategy_of(deployment);
        let provider = strategy.first().map(|share| share.provider.clone());
        let placed_at = self.placed_at(provider.as_ref(), created_at);
        let definition = self.snapshot.definitions.get(&deployment.definition);
        let containers = definition.into_iter().flat_map(|each| &each.containers);
        let main = containers.filter(|each| each.essential).take(1);

        let sizes = || {
            definition
                .into_iter()
                .flat_map(|each| &each.containers)
                .map(|each| &each.size)
        };
        let gpus = sizes().map(|size| match size.gpu {
            Some(GpuRequest::Whole(count)) => count,
            _ => 0,
        });
        let gpus = unnamed_gpus(total(gpus));
        let memory = sizes().filter_map(|size| size.memory_reservation.or(size.memory));

        let mut task = Task {
            id: id.clone(),
            cpu: definition
                .and_then(|each| each.cpu)
                .unwrap_or(Cpu(total(sizes().filter_map(|size| Some(size.cpu?.0))))),
            memory: definition
                .and_then(|each| each.memory)
                .unwrap_or(MiB(total(memory.map(|each| each.0)))),
            workload: self.service.workload(),
            definition: deployment.definition.clone(),
            started_by: deployment.id.clone(),
            status: TaskStatus::Running,
            provider,
            launch_type: deployment.launch_type,
            containers: Vec::from_iter(main.map(|each| Container {
                name: each.name.clone(),
                gpus: gpus.clone(),
                ..Container::default()
            })),
            is_inferred: true,
            created_at,
            connected_at: placed_at,
            started_at: placed_at,
            ..Task::default()
        };
        // Its instance is not known. One of its own keeps any from being blamed.
        if !task.on_fargate() && placed_at.is_some() {
            task.host = Some((**id).into());
        }
        task
    }

    /// One that was there before the oldest event.
    fn old_task(&self, id: &TaskId, seen_at: Time) -> Task {
        let deployments = self.snapshot.deployments_at(self.service, seen_at);
        let oldest = self.events.first().map_or(seen_at, |event| event.at);
        self.new_task(id, oldest - Secs::days(1), deployments.last())
    }

    fn add_starts(&mut self) {
        for event in self.events.clone() {
            if !event.tells_of_starts() {
                continue;
            }
            let deployments = self.snapshot.deployments_at(self.service, event.at);
            for id in tasks_named(event).filter(|id| !self.known.contains_key(id)) {
                let task = self.new_task(&id, event.at, deployments.first());
                self.inferred.insert(id, task);
            }
        }
    }

    fn add_stop(&mut self, id: TaskId, at: Time, code: &str, reason: &str) {
        if self.known.contains_key(&id) {
            return;
        }
        let known = self.inferred.remove(&id);
        let mut task = known.unwrap_or_else(|| self.old_task(&id, at));
        if task.is_live() {
            stop(&mut task, at, code, reason);
        }
        self.inferred.insert(id, task);
    }

    fn add_stops(&mut self) {
        const BY_ECS: &str = "ServiceSchedulerInitiated";

        for notice in self.snapshot.notices() {
            if let Some(id) = &notice.task
                && notice.subject == *self.service.name
                && notice.name == "TASK_FAILED_TO_START"
            {
                self.add_stop(id.clone(), notice.at, "TaskFailedToStart", &notice.reason);
            }
        }

        // With no interface of its own, an unhealthy task is named only by the stop that follows.
        let mut unhealthy: Option<&ServiceEvent> = None;
        for event in self.events.clone() {
            let (code, reason) = match event.kind() {
                EventKind::Unhealthy if event.tells_of_starts() => continue,
                EventKind::Unhealthy if tasks_named(event).next().is_none() => {
                    unhealthy = Some(event);
                    continue;
                }
                EventKind::Unhealthy => (BY_ECS, failed_check(event)),
                EventKind::StartFailed(_) => ("TaskFailedToStart", event.gist()),
                _ if event.tells_of_stops() => {
                    let check = unhealthy
                        .take()
                        .filter(|check| event.at - check.at <= ACTS_WITHIN);
                    (BY_ECS, check.map_or("Stopped by ECS", failed_check))
                }
                _ => continue,
            };
            for id in tasks_named(event) {
                self.add_stop(id, event.at, code, reason);
            }
        }

        for (id, call) in self.snapshot.task_stops.iter() {
            if self.inferred.contains_key(id) {
                let reason = format!("Stopped by {}", call.by);
                self.add_stop(id.clone(), call.at, "UserInitiated", &reason);
            }
        }
    }

    /// Whether nothing but a lost task can have made ECS start one.
    fn is_unexplained(&self, start: &ServiceEvent) -> bool {
        let mut earlier = self.events.iter().filter(|event| event.at < start.at);
        let was_steady = earlier
            .next_back()
            .is_some_and(|last| last.kind() == EventKind::Steady);
        let is_near = |at: Time| (start.at - at).0.saturating_abs() <= ACTS_WITHIN.0;
        let changes = self.snapshot.past_changes.get(&self.service.name);
        let deployments = self.snapshot.deployments_at(self.service, start.at);
        let mut stops = self.known.values().copied().chain(self.inferred.values());

        was_steady
            && !self.service.daemon
            && start.sentence().ends_with(").")
            && self.snapshot.past.is_some_and(|span| start.at >= span.from)
            && self.snapshot.past_changes.status.error.is_none()
            && changes.is_some_and(|calls| !calls.iter().any(|call| is_near(call.at)))
            && !self
                .snapshot
                .counts_set(self.service)
                .iter()
                .any(|(at, _)| is_near(*at))
            && !deployments
                .iter()
                .any(|each| each.in_progress || is_near(each.created_at))
            && !stops.any(|task| task.stopped_at().is_some_and(is_near))
    }

    /// Its last line dates the end better than its replacement does.
    fn end_of(&self, task: &Task, replaced_at: Time) -> Time {
        let log =
            |container: &Container| self.snapshot.logs.get(&log_key(&task.id, &container.name));
        let last = task
            .containers
            .first()
            .and_then(log)
            .and_then(|log| log.last_lines.last());
        let is_near = |at: &Time| (Secs::ZERO..=ACTS_WITHIN).contains(&(replaced_at - *at));
        last.map(|line| line.at)
            .filter(is_near)
            .unwrap_or(replaced_at)
    }

    fn lose(&mut self, mut task: Task, replaced_at: Time) {
        // ECS reports a failed start without naming the task.
        let is_its_failure = |event: &&&ServiceEvent| {
            (task.created_at..=replaced_at.min(task.created_at + ACTS_WITHIN)).contains(&event.at)
                && matches!(event.kind(), EventKind::StartFailed(_))
        };
        if let Some(event) = self.events.iter().find(is_its_failure) {
            stop(&mut task, event.at, "TaskFailedToStart", event.gist());
        } else if task.started_at.is_some_and(|start| start <= replaced_at) {
            let at = self.end_of(&task, replaced_at).max(task.created_at);
            stop(&mut task, at, "EssentialContainerExited", REASON_NOT_KEPT);
        } else {
            task.host = None;
            stop(&mut task, replaced_at, "TaskFailedToStart", REASON_NOT_KEPT);
        }
        self.inferred.insert(task.id.clone(), task);
    }

    /// A start that takes a deployment over its count replaced a task, and the oldest is taken.
    fn add_losses(&mut self) {
        for event in self.events.clone() {
            if !event.tells_of_starts() {
                continue;
            }
            let started: Vec<_> = tasks_named(event).collect();
            let deployments = self.snapshot.deployments_at(self.service, event.at);
            let Some(primary) = deployments.first().or(self.service.primary()) else {
                continue;
            };
            let was_there = |task: &&Task| {
                task.definition == primary.definition
                    && task.created_at <= event.at
                    && !started.contains(&task.id)
                    && task.stopped_at().is_none_or(|at| at > event.at)
            };

            let all = self.known.values().copied().chain(self.inferred.values());
            let count = all.filter(was_there).count() + started.len();
            let desired = self.snapshot.desired_at(self.service, event.at);
            let surplus = desired.map_or(started.len(), |desired| {
                count.saturating_sub(desired as usize)
            });
            let is_unexplained = self.is_unexplained(event);

            let unaccounted = self
                .inferred
                .values()
                .filter(was_there)
                .filter(|task| task.is_live());
            let mut lost: Vec<_> = unaccounted.cloned().collect();
            lost.sort_by_key(|task| task.created_at);
            lost.truncate(if is_unexplained {
                started.len()
            } else {
                surplus.min(started.len())
            });
            if lost.is_empty() && is_unexplained {
                lost.push(self.old_task(&format!("before-{}", event.at.0).into(), event.at));
            }
            for task in lost {
                self.lose(task, event.at);
            }
        }
    }

    /// ECS lists them no more, so they went; nothing says when.
    fn end_the_rest(&mut self) {
        for task in self.inferred.values_mut().filter(|task| task.is_live()) {
            let deployed = self.snapshot.past_deployments.get(&self.service.name);
            let replacing = deployed
                .into_iter()
                .flatten()
                .filter(|each| each.id != task.started_by);
            let ends = replacing.filter_map(|each| each.finished_at);
            let at = ends.filter(|at| *at > task.created_at).min();
            stop(task, at.unwrap_or(self.snapshot.taken_at), "", "");
        }
    }
}

impl Snapshot {
    /// None of them is among `tasks`, or in the capture.
    pub(super) fn tasks_in_events(&self, service: &Service) -> Vec<Task> {
        let workload = service.workload();
        let is_stirred = |event: &ServiceEvent| event.message.contains("(task ");
        if !self.knows_tasks_of(&workload) || !service.events.iter().any(is_stirred) {
            return Vec::new();
        }

        let known = self.captured_tasks().chain(self.tasks.values());
        let known = known.filter(|task| task.workload == workload);
        let mut inference = Inference {
            snapshot: self,
            service,
            events: service.events.iter().rev().collect(),
            known: known.map(|task| (&task.id, task)).collect(),
            inferred: BTreeMap::new(),
        };
        inference.add_starts();
        inference.add_stops();
        inference.add_losses();
        inference.end_the_rest();
        inference.inferred.into_values().collect()
    }
}
