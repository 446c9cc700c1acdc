//! A rough ECS, stepped through time.

use std::collections::BTreeMap;

use super::world::World;
use crate::{
    fit::{Request, Room},
    model::*,
};

const STEP: Secs = Secs(5);
pub const DECISION: Secs = Secs(120);
pub const BOOT: Secs = Secs(95);
const PULL: Secs = Secs(70);

/// Called at each step, with the time since the start.
pub type Script = Box<dyn FnMut(&mut Simulation, Secs) + Send>;

pub struct Simulation {
    pub world: World,
    /// The pools whose type EC2 has none of.
    pub out_of_stock: Vec<&'static str>,
    /// How long each standalone task runs.
    pub job_length: Secs,
    began: Time,
    script: Option<Script>,
    /// Since when each pool has needed another size.
    pub(super) wrong_since: BTreeMap<ProviderName, Time>,
}

impl Simulation {
    pub fn new(world: World, script: Script) -> Self {
        Self {
            began: world.now,
            world,
            out_of_stock: Vec::new(),
            job_length: Secs::days(9),
            script: Some(script),
            wrong_since: BTreeMap::new(),
        }
    }

    pub fn advance(&mut self, time: Secs) {
        for _ in 0..time.0 {
            self.world.now = self.world.now + Secs(1);
            let elapsed = self.world.now - self.began;
            if elapsed.0 % STEP.0 == 0 {
                self.step(elapsed);
            }
        }
    }

    pub fn scale(&mut self, service: &str, desired: u32) {
        let now = self.world.now;
        self.world
            .snapshot
            .services
            .edit(&service.into(), |service| {
                service.desired = desired;
                for deployment in service.deployments.iter_mut() {
                    deployment.desired = desired;
                    deployment.updated_at = now;
                }
            });
    }

    pub fn hosts_of(&self, pool: &str) -> Vec<Host> {
        self.world
            .snapshot
            .hosts
            .values()
            .filter(|host| host.provider.as_deref() == Some(pool))
            .cloned()
            .collect()
    }

    pub fn live(&self, keep: impl Fn(&Task) -> bool) -> Vec<Task> {
        let mut tasks: Vec<_> = self
            .world
            .snapshot
            .tasks
            .values()
            .filter(|task| task.stop.is_none() && keep(task))
            .cloned()
            .collect();
        tasks.sort_by_key(|task| task.created_at);
        tasks
    }

    pub fn drain(&mut self, host: &Host) {
        self.world
            .snapshot
            .hosts
            .edit(&host.id, |host| host.status = HostStatus::Draining);
        for task in self.live(|task| task.host.as_ref() == Some(&host.id)) {
            self.world.stop(
                &task.id,
                Secs::ZERO,
                "ServiceSchedulerInitiated",
                "Container instance is draining",
            );
        }
    }

    pub fn terminate(&mut self, host: &Host, cause: &str) {
        for task in self.live(|task| task.host.as_ref() == Some(&host.id)) {
            let reason = format!("Host EC2 (instance {}) terminated.", host.instance);
            self.world
                .stop(&task.id, Secs::ZERO, "TerminationNotice", &reason);
        }
        let pool = host.provider.clone().unwrap_or_default();
        self.world.snapshot.hosts.remove(&host.id);
        self.world.snapshot.instances.remove(&host.instance);
        self.world
            .snapshot
            .utilisation
            .remove(&(*host.instance).into());
        self.world.group(&pool, |group| {
            group
                .members
                .retain(|member| member.instance != host.instance)
        });

        let cause = format!(
            "At {} an instance was taken out of service in response to {cause}",
            self.world.now
        );
        self.world.activity(
            &pool,
            Secs::ZERO,
            format!("Terminating EC2 instance: {}", host.instance),
            |activity| activity.cause = cause.into(),
        );
    }

    fn step(&mut self, elapsed: Secs) {
        if let Some(mut script) = self.script.take() {
            script(self, elapsed);
            self.script = Some(script);
        }
        let now = self.world.now;
        for provider in self.world.snapshot.providers.clone().values() {
            self.grow(provider, elapsed);
        }

        self.schedule();
        self.run_jobs();
        let snapshot = &mut self.world.snapshot;
        snapshot.tasks.retain(|_, task| {
            task.stop
                .as_ref()
                .is_none_or(|stop| now - stop.at < Secs::hours(1))
        });

        let tasks = &snapshot.tasks;
        self.world.written.retain(|id, _| tasks.get(id).is_some());
        snapshot.logs.retain(|key, _| {
            tasks
                .get(key.split('/').next().unwrap_or_default())
                .is_some()
        });

        snapshot
            .activities
            .retain(|_, activity| now - activity.at < Secs::hours(6));
        snapshot
            .spot_notices
            .retain(|_, at| now - *at < Secs::hours(1));
        if elapsed.0 % 60 == 0 {
            self.publish_metrics();
        }
    }

    fn room_for(&self, task: &Task) -> Option<HostId> {
        let snapshot = &self.world.snapshot;
        let request = Request::new(
            task.workload.clone(),
            snapshot.definitions.get(&task.definition)?,
            None,
        );
        let open = snapshot
            .hosts
            .values()
            .filter(|host| host.takes_tasks() && host.provider == task.provider);
        let fits = |host: &&Host| {
            Room::left_on(host, snapshot.types.get(host.type_name()), Some(0))
                .fit(&request)
                .is_possible()
        };

        let service = task
            .workload
            .service()
            .and_then(|name| snapshot.services.get(name));
        let is_distinct = service.is_some_and(|service| service.distinct_instance);
        let runs_it = |host: &Host| {
            let mut tasks = snapshot.tasks.values();
            tasks.any(|other| {
                other.is_live()
                    && other.workload == task.workload
                    && other.host.as_ref() == Some(&host.id)
            })
        };

        open.filter(fits)
            .filter(|host| !(is_distinct && runs_it(host)))
            .min_by_key(|host| (host.remaining.gpus.len(), host.registered_at))
            .map(|host| host.id.clone())
    }

    fn schedule(&mut self) {
        for service in self.world.snapshot.services.clone().values() {
            self.keep_up(service);
        }
        let now = self.world.now;
        let length = self.job_length;
        let finished = |task: &Task| {
            task.workload.service().is_none()
                && task.started_at.is_some_and(|at| now - at >= length)
        };

        for task in self.live(finished).iter() {
            self.world.stop(
                &task.id,
                Secs::ZERO,
                "EssentialContainerExited",
                "Essential container in task exited",
            )
        }

        for task in self.live(Task::is_starting) {
            match (
                task.connected_at,
                task.host.is_none().then(|| self.room_for(&task)).flatten(),
            ) {
                (Some(placed), _) if now - placed >= PULL => self.world.start(&task.id, Secs::ZERO),
                (None, Some(host)) => self.world.place(&task.id, &host, Secs::ZERO),
                (None, None) if now - task.created_at > Secs::minutes(30) => {
                    self.world.stop(
                        &task.id,
                        Secs::ZERO,
                        "TaskFailedToStart",
                        "TaskFailedToStart: RESOURCE:GPU",
                    );
                }
                _ => {}
            }
        }
    }
}
