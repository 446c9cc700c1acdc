//! A row for each service and job family.

use std::collections::{BTreeMap, BTreeSet};

use super::Words;
use crate::{
    capacity::{ClusterIndex, Revisions},
    explain::stops::{restarts, stop_reason},
    model::*,
};

#[derive(Clone, Debug, Default)]
pub struct WorkloadRow {
    pub id: WorkloadId,
    pub serving: u32,
    /// For a family, its tasks that have not stopped.
    pub wanted: u32,
    /// The one being deployed, or that of the newest task.
    pub revision: DefinitionId,
    pub rollout: Option<Revisions>,
    pub providers: BTreeSet<ProviderName>,
    pub gpus: usize,
    /// Placed tasks that nobody asked to stop, in the last hour.
    pub restarts: usize,
    pub last_event: Option<(Time, String)>,
    /// Oldest first, stopped ones too.
    pub tasks: Vec<TaskId>,
    pub words: Words,
}

fn last_event(service: Option<&Service>, tasks: &[&Task]) -> Option<(Time, String)> {
    let mut events = Vec::new();
    if let Some(task) = tasks.iter().max_by_key(|task| task.started_at) {
        events.extend(task.started_at.map(|at| (at, "a task started".to_owned())));
    }
    let stops = tasks
        .iter()
        .filter_map(|task| Some((task, task.stop.as_ref()?)));
    if let Some((task, stop)) = stops.max_by_key(|(_, stop)| stop.at) {
        let text = match task.ending() {
            Some(Ending::Finished) => "a task finished".to_owned(),
            _ => format!("a task stopped: {}", stop_reason(task, stop)),
        };
        events.push((stop.at, text));
    }
    if let Some((service, event)) =
        service.and_then(|service| Some((service, service.events.first()?)))
    {
        let subject = format!("(service {}) ", service.name);
        events.push((event.at, event.message.replacen(&subject, "", 1)));
    }
    events.into_iter().max_by_key(|(at, _)| *at)
}

fn row(cluster: &ClusterIndex, id: WorkloadId) -> WorkloadRow {
    let tasks = cluster.tasks_of(&id);
    let service = cluster.service_of(&id);
    let mut row = WorkloadRow {
        id,
        last_event: last_event(service, tasks),
        restarts: restarts(tasks, cluster.now).len(),
        ..WorkloadRow::default()
    };

    for task in tasks {
        row.tasks.push(task.id.clone());
        row.serving += u32::from(cluster.is_ready(task));
        row.wanted += u32::from(task.is_live());
        if task.status != TaskStatus::Stopped {
            row.gpus += task.gpus().count();
        }
        if let Some(provider) = task
            .provider
            .as_ref()
            .filter(|name| !row.providers.contains(*name))
        {
            row.providers.insert(provider.clone());
        }
    }

    if let Some(newest) = tasks.last() {
        row.revision = newest.definition.clone();
    }

    if let Some(service) = service {
        row.serving = cluster.serving_count(service);
        row.wanted = service.desired;
        row.rollout = Revisions::of(cluster, service);
        if let Some(deployment) = service.primary() {
            row.revision = deployment.definition.clone();
        }
    }
    row
}

pub fn rows(cluster: &ClusterIndex) -> Vec<WorkloadRow> {
    let mut ids: BTreeSet<_> = cluster.workloads.keys().map(|id| (*id).clone()).collect();
    ids.extend(cluster.snapshot.services.values().map(Service::workload));

    let mut queued: BTreeMap<&DefinitionId, u32> = BTreeMap::new();
    for job in cluster.snapshot.jobs.values() {
        let waiting = job.waiting();
        if let Some(spec) = job.spec.as_ref().filter(|_| waiting > 0) {
            let count = queued.entry(&spec.definition).or_default();
            *count = count.saturating_add(waiting);
        }
    }
    ids.extend(
        queued
            .keys()
            .map(|definition| WorkloadId::of_job(definition.family())),
    );

    let mut rows: Vec<_> = ids.into_iter().map(|id| row(cluster, id)).collect();
    for (definition, waiting) in queued {
        if let Ok(position) =
            rows.binary_search_by(|row| row.id.cmp(&WorkloadId::of_job(definition.family())))
        {
            rows[position].wanted = rows[position].wanted.saturating_add(waiting);
            rows[position].revision = definition.clone();
        }
    }

    for row in &mut rows {
        let mut parts = vec![&*row.id, &*row.revision];
        parts.extend(row.providers.iter().map(|name| &**name));
        row.words = Words::new(&parts);
    }
    Words::pack(rows.iter_mut().map(|row| &mut row.words));
    rows
}
