//! Adds Batch's environments, queues and jobs to a `World`, and a scheduler that takes them in
//! order.

use super::{Simulation, World, world::group_name};
use crate::{
    fit::{Request, Room},
    model::*,
};

impl World {
    /// An environment with one group. The first gets the world's cluster.
    pub fn environment(&mut self, name: &str, types: &[&str], max_vcpus: u32) {
        self.pool(name, types, 0);
        let snapshot = &mut self.snapshot;
        snapshot.providers.remove(&name.into());
        snapshot.clusters.edit(&"ml".into(), |cluster| {
            cluster.providers.retain(|provider| provider != name)
        });

        let cluster = ClusterName::from(if snapshot.environments.is_empty() {
            "ml"
        } else {
            name
        });
        if cluster != snapshot.target.cluster {
            snapshot.siblings.insert(cluster.clone(), ());
        }

        let environment = Environment {
            name: name.into(),
            cluster: Some(cluster),
            kind: "EC2".into(),
            has_linked_role: true,
            max_vcpus,
            types: types.iter().map(|name| (*name).into()).collect(),
            subnets: snapshot
                .groups
                .get(&group_name(name))
                .map(|group| group.subnets.clone())
                .unwrap_or_default(),
            ..Environment::default()
        };

        snapshot.environments.insert(name.into(), environment);
        snapshot
            .environment_groups
            .insert(name.into(), vec![group_name(name)]);
    }

    pub fn queue(&mut self, name: &str, environments: &[&str]) {
        let queue = Queue {
            name: name.into(),
            environments: environments.iter().map(|name| (*name).into()).collect(),
            ..Queue::default()
        };
        self.snapshot.queues.insert(name.into(), queue);
    }

    /// A RUNNABLE job of four vCPUs.
    pub fn enqueue(&mut self, family: &str, queue: &str, gpus: u32, ago: Secs) -> JobId {
        let id = JobId::from(self.hex(12));
        let spec = JobSpec {
            definition: format!("{family}:1").into(),
            cpu: Cpu::vcpus(4),
            memory: MiB(12_000),
            gpus,
            vcpus: 4,
            ..JobSpec::default()
        };

        if self.snapshot.definitions.get(&spec.definition).is_none() {
            self.define(family, Request::of_job(&spec).gpu, spec.memory.0);
            self.snapshot
                .definitions
                .edit(&spec.definition, |definition| {
                    definition.cpu = Some(spec.cpu)
                });
            self.snapshot
                .job_definitions
                .insert(spec.workload(), spec.clone());
        }

        let job = Job {
            id: id.clone(),
            name: format!("{family}-{}", &id[..4]).into(),
            queue: queue.into(),
            state: JobState::Runnable,
            created_at: self.now - ago,
            spec: Some(spec),
            ..Job::default()
        };
        self.snapshot.jobs.insert(id.clone(), job);
        id
    }

    /// Gives a job a task on a host. The task has the job's id.
    pub fn dispatch(&mut self, id: &JobId, host: &HostId, ago: Secs) -> Option<TaskId> {
        let spec = self.snapshot.jobs.get(id)?.spec.clone()?;
        let submitted = self.submit(spec.definition.family(), "", ago);
        let task = Task {
            id: (**id).into(),
            workload: spec.workload(),
            ..self.snapshot.tasks.get(&submitted)?.clone()
        };
        let task_id = task.id.clone();
        self.snapshot.tasks.remove(&submitted);
        self.snapshot.tasks.insert(task_id.clone(), task);
        self.place(&task_id, host, ago);
        self.snapshot
            .jobs
            .edit(id, |job| job.state = JobState::Starting);
        Some(task_id)
    }
}

impl Simulation {
    /// Jobs follow their tasks, and none starts past a first one that has no room.
    pub(super) fn run_jobs(&mut self) {
        let snapshot = &mut self.world.snapshot;
        for job in snapshot.jobs.clone().values() {
            match snapshot.tasks.get(&*job.id) {
                Some(task) if !task.is_live() => snapshot.jobs.remove(&job.id),
                Some(task) if task.is_running() => {
                    let started_at = task.started_at;
                    snapshot.jobs.edit(&job.id, |job| {
                        job.state = JobState::Running;
                        job.started_at = started_at;
                    });
                }
                _ => {}
            }
        }

        let mut runnable: Vec<_> = snapshot
            .jobs
            .values()
            .filter(|job| job.state == JobState::Runnable)
            .cloned()
            .collect();
        runnable.sort_by_key(|job| job.created_at);
        for job in runnable {
            let snapshot = &self.world.snapshot;
            let request = Request::of_job(&job.spec.unwrap_or_default());
            let has_room = |host: &&Host| {
                Room::left_on(host, snapshot.types.get(host.type_name()), Some(0))
                    .fit(&request)
                    .is_possible()
            };
            let Some(host) = snapshot
                .hosts
                .values()
                .find(has_room)
                .map(|host| host.id.clone())
            else {
                return;
            };
            self.world.dispatch(&job.id, &host, Secs::ZERO);
        }
    }
}
