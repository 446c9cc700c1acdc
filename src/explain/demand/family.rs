//! Standalone tasks, which nothing replaces: only those that exist can wait.

use std::{collections::BTreeMap, rc::Rc};

use super::{ClusterIndex, CrashLoop, Demand, State, of_tasks};
use crate::model::*;

/// `tasks` are oldest first.
pub fn demands<'a>(
    cluster: &ClusterIndex,
    workload: &WorkloadId,
    tasks: &[&'a Task],
) -> Vec<Demand<'a>> {
    let mut by_definition: BTreeMap<&DefinitionId, Vec<&Task>> = BTreeMap::new();
    for task in tasks {
        by_definition
            .entry(&task.definition)
            .or_default()
            .push(task);
    }
    // The tasks of a service that was not read may be of any deployment.
    let current = tasks
        .last()
        .filter(|_| workload.service().is_none())
        .map(|task| &task.definition);

    let mut demands = Vec::new();
    for (definition, tasks) in by_definition {
        let mut revision = Demand::new(
            workload.clone(),
            definition.clone(),
            State::Starting,
            cluster.now,
        );
        if current == Some(definition) {
            revision.crash_loop = CrashLoop::of_jobs(cluster, &tasks).map(Rc::new);
        }
        demands.extend(of_tasks(cluster, &revision, &tasks));
    }

    // Between two tries, it is the next job that will not run.
    for demand in demands.iter_mut().filter(|demand| demand.count() == 0) {
        demand.missing = 1;
    }
    demands
}
