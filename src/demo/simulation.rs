//! A rough ECS, Auto Scaling and EC2, stepped through time.

use std::collections::BTreeMap;

use super::world::{World, group_name};
use crate::{
    fit::{Request, Room},
    model::*,
};

const STEP: Secs = Secs(5);
pub const DECISION: Secs = Secs(120);
pub const BOOT: Secs = Secs(95);
const PULL: Secs = Secs(70);
const SCALE_IN: Secs = Secs::minutes(15);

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
    wrong_since: BTreeMap<ProviderName, Time>,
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
                service.deployments.iter_mut().for_each(|deployment| {
                    (deployment.desired, deployment.updated_at) = (desired, now)
                });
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
        let (now, length) = (self.world.now, self.job_length);
        let finished = |task: &Task| {
            task.workload.service().is_none()
                && task.started_at.is_some_and(|at| now - at >= length)
        };
        self.live(finished).iter().for_each(|task| {
            self.world.stop(
                &task.id,
                Secs::ZERO,
                "EssentialContainerExited",
                "Essential container in task exited",
            )
        });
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

    /// The hosts that a pool's tasks need, leaving out those that its smallest type cannot hold.
    fn hosts_needed(&self, provider: &Provider, group: &Group) -> u32 {
        let snapshot = &self.world.snapshot;
        let smallest = snapshot
            .launch_types(group)
            .iter()
            .filter_map(|name| snapshot.types.get(name))
            .min_by_key(|kind| kind.memory);
        let share = |task: &Task| {
            let request = Request::new(
                task.workload.clone(),
                snapshot.definitions.get(&task.definition)?,
                None,
            );
            let service = task
                .workload
                .service()
                .and_then(|name| snapshot.services.get(name));
            let request = Request {
                one_per_host: service.is_some_and(|service| service.distinct_instance),
                ..request
            };
            1000u32.checked_div(Room::of_type(smallest?, None).slots(&request))
        };
        let waiting =
            self.live(|task| task.host.is_none() && task.provider.as_ref() == Some(&provider.name));
        let busy = self
            .hosts_of(&provider.name)
            .iter()
            .filter(|host| host.task_count > 0 || !host.takes_tasks())
            .count();
        busy as u32 + waiting.iter().filter_map(share).sum::<u32>().div_ceil(1000)
    }

    fn grow(&mut self, provider: &Provider, elapsed: Secs) {
        let (pool, now) = (&*provider.name, self.world.now);
        let Some((group, scaling)) = self
            .world
            .snapshot
            .group_of(provider)
            .cloned()
            .zip(provider.scaling.as_ref())
        else {
            return;
        };
        let hosts = self.hosts_of(pool);
        let booted = |id: &&InstanceId| {
            self.world
                .snapshot
                .instance(id)
                .is_some_and(|instance| now - instance.launched_at >= BOOT)
        };
        let unregistered = group
            .members
            .iter()
            .map(|member| &member.instance)
            .filter(|id| hosts.iter().all(|host| host.instance != **id));
        unregistered
            .filter(booted)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| drop(self.world.register(pool, id, Secs::ZERO)));

        let wanted = (self.hosts_needed(provider, &group) * 100)
            .div_ceil(scaling.target.max(1))
            .clamp(group.min, group.max.max(group.min));
        let since = if wanted == group.desired {
            now
        } else {
            *self.wrong_since.get(pool).unwrap_or(&now)
        };
        self.wrong_since.insert(provider.name.clone(), since);
        let mut cause = Text::default();
        if wanted != group.desired
            && now - since
                >= if wanted > group.desired {
                    DECISION
                } else {
                    SCALE_IN
                }
        {
            cause = format!(
                "At {now} a monitor alarm triggered the policy changing the desired capacity from {} to {wanted}.",
                group.desired
            )
            .into();
            self.world.group(pool, |group| group.desired = wanted);
            let idle = hosts
                .iter()
                .filter(|host| host.task_count == 0)
                .take((group.size().saturating_sub(wanted)) as usize);
            idle.for_each(|host| {
                self.terminate(host, "a difference between desired and actual capacity.")
            });
        } else if elapsed.0 % 20 != 0 {
            return;
        }
        let unfilled = self
            .world
            .snapshot
            .groups
            .get(&group.name)
            .map_or(0, |group| group.desired.saturating_sub(group.size()));
        let before = self.world.snapshot.activities.clone();
        match self.refusal(pool, &group) {
            Some((zone, message)) if unfilled > 0 => {
                self.world.refuse_launch(pool, Secs::ZERO, &zone, &message)
            }
            _ => (0..unfilled).for_each(|_| drop(self.world.launch(pool, Secs::ZERO))),
        }
        let new = self
            .world
            .snapshot
            .activities
            .values()
            .find(|activity| before.get(&activity.id).is_none())
            .map(|activity| activity.id.clone());
        new.iter().for_each(|id| {
            self.world
                .snapshot
                .activities
                .edit(id, |activity| activity.cause = cause.clone())
        });
    }

    fn refusal(&mut self, pool: &str, group: &Group) -> Option<(Zone, String)> {
        let (snapshot, zone) = (
            &self.world.snapshot,
            self.world.random.choice(&group.zones)?.clone(),
        );
        let block = snapshot
            .templates
            .get(&group_name(pool))?
            .reservation
            .as_ref()
            .and_then(|id| snapshot.reservations.get(id));
        if block
            .and_then(|block| block.ends_at)
            .is_some_and(|end| end - self.world.now <= Secs::minutes(30))
        {
            return Some((zone, "The requested reservation does not have sufficient compatible and available capacity for this request.".to_owned()));
        }
        let type_name = snapshot.launch_types(group).first()?;
        let message = format!(
            "We currently do not have sufficient {type_name} capacity in the Availability Zone you requested ({zone})."
        );
        self.out_of_stock.contains(&pool).then_some((zone, message))
    }

    fn publish_metrics(&mut self) {
        let now = self.world.now;
        for provider in self.world.snapshot.providers.clone().values() {
            let Some(group) = self.world.snapshot.group_of(provider) else {
                continue;
            };
            let value = match (self.hosts_needed(provider, group), group.size()) {
                (0, 0) => 100.0,
                (_, 0) => 200.0,
                (needed, running) => f64::from(needed) * 100.0 / f64::from(running),
            };
            let mut series = self
                .world
                .snapshot
                .reservation_metric
                .get(&provider.name)
                .cloned()
                .unwrap_or_else(|| {
                    (1..60)
                        .rev()
                        .map(|ago| (now - Secs::minutes(ago), value))
                        .collect()
                });
            series.push((now, value));
            self.world.snapshot.reservation_metric.insert(
                provider.name.clone(),
                series.split_off(series.len().saturating_sub(60)),
            );
        }
        let snapshot = &mut self.world.snapshot;
        let mut used = BTreeMap::new();
        for host in snapshot
            .hosts
            .clone()
            .values()
            .filter(|host| !host.registered.gpus.is_empty())
        {
            let held = 1.0 - host.remaining.gpus.len() as f64 / host.registered.gpus.len() as f64;
            snapshot.utilisation.insert(
                (*host.instance).into(),
                (held * f64::from(self.world.random.u8(55..99))).round(),
            );
            let class = snapshot
                .instance(&host.instance)
                .and_then(|instance| QuotaClass::of(&instance.type_name, instance.market));
            class.iter().for_each(|class| {
                *used.entry(class.code).or_insert(0) += host.registered.cpu.0 / 1024
            });
        }
        used.into_iter()
            .for_each(|(code, vcpus)| snapshot.quota_use.insert(code.into(), vcpus));
    }
}
