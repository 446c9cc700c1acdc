//! What a question may be about: a service, a task family, a revision, a task or a job, by name or
//! by ARN.

use std::collections::BTreeSet;

use anyhow::anyhow;

use crate::{config::suggestion, history::Episode, model::*};

/// A shorter start of a task's id could be a word.
const SHORTEST_TASK_ID: usize = 8;

#[derive(Clone, Copy)]
pub struct Name<'a>(pub &'a str);

impl Name<'_> {
    fn tail(&self) -> &str {
        arn_tail(self.0)
    }

    pub fn is_workload(self, workload: &WorkloadId) -> bool {
        workload == self.0 || workload.name() == self.tail()
    }

    pub fn is_definition(self, definition: &DefinitionId) -> bool {
        definition.family() == self.tail() || definition == self.tail()
    }

    pub fn is_task(self, task: &TaskId) -> bool {
        self.tail().len() >= SHORTEST_TASK_ID && task.starts_with(self.tail())
    }

    pub fn is_job(self, job: &Job) -> bool {
        job.name == self.tail()
            || (self.tail().len() >= SHORTEST_TASK_ID
                && job.id.starts_with(&*JobId::from(self.tail()).parent()))
    }

    pub fn workloads_in(self, snapshot: &Snapshot) -> BTreeSet<WorkloadId> {
        let mut workloads: BTreeSet<_> =
            snapshot.services.values().map(Service::workload).collect();
        workloads.extend(
            snapshot
                .refused_runs
                .iter()
                .map(|(workload, _)| workload.clone()),
        );
        workloads.retain(|workload| self.is_workload(workload));
        for task in snapshot.tasks.values() {
            if self.is_workload(&task.workload)
                || self.is_definition(&task.definition)
                || self.is_task(&task.id)
            {
                workloads.insert(task.workload.clone());
            }
        }

        for job in snapshot.jobs.values() {
            let is_named = |spec: &&JobSpec| {
                self.is_job(job)
                    || self.is_definition(&spec.definition)
                    || self.is_workload(&spec.workload())
            };
            workloads.extend(job.spec.as_ref().filter(is_named).map(JobSpec::workload));
        }
        workloads
    }

    pub fn is_in(self, episode: &Episode) -> bool {
        self.is_workload(&episode.workload)
            || episode.definitions.iter().any(|id| self.is_definition(id))
            || episode.tasks.iter().any(|id| self.is_task(id))
    }

    pub fn unknown(self, known: &BTreeSet<String>) -> anyhow::Error {
        let hint = suggestion(self.0, known.iter().map(String::as_str));
        anyhow!(
            "there is no service, task family, task or live job named {}{hint}",
            self.0
        )
    }
}

pub fn workload_names(snapshot: &Snapshot) -> impl Iterator<Item = String> {
    let services = snapshot.services.values().map(|service| &*service.name);
    let of_tasks = snapshot.tasks.values().map(|task| task.workload.name());
    let of_jobs = snapshot
        .jobs
        .values()
        .filter_map(|job| Some(job.spec.as_ref()?.definition.family()));
    services.chain(of_tasks).chain(of_jobs).map(str::to_owned)
}
