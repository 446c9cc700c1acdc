//! A rough managed scaling, Auto Scaling, EC2 and CloudWatch, for the simulation.

use std::collections::BTreeMap;

use super::{
    simulation::{BOOT, DECISION, Simulation},
    world::group_name,
};
use crate::{
    fit::{Request, Room},
    model::*,
};

const SCALE_IN: Secs = Secs::minutes(15);
/// Between Auto Scaling's tries at a launch.
const RETRY: Secs = Secs(20);

impl Simulation {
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

    fn register_booted_hosts(&mut self, pool: &str, group: &Group) {
        let hosts = self.hosts_of(pool);
        for member in &group.members {
            let is_registered = hosts.iter().any(|host| host.instance == member.instance);
            let instance = self.world.snapshot.instance(&member.instance);
            let has_booted =
                instance.is_some_and(|instance| self.world.now - instance.launched_at >= BOOT);
            if has_booted && !is_registered {
                self.world.register(pool, &member.instance, Secs::ZERO);
            }
        }
    }

    /// Managed scaling. Returns its cause, if it changes the desired capacity.
    fn resize(&mut self, provider: &Provider, group: &Group, hosts: &[Host]) -> Option<Text> {
        let now = self.world.now;
        let wanted = (self.hosts_needed(provider, group) * 100)
            .div_ceil(provider.scaling.as_ref()?.target.max(1))
            .clamp(group.min, group.max.max(group.min));
        if wanted == group.desired {
            self.wrong_since.insert(provider.name.clone(), now);
            return None;
        }
        let since = *self.wrong_since.entry(provider.name.clone()).or_insert(now);
        let delay = if wanted > group.desired {
            DECISION
        } else {
            SCALE_IN
        };
        if now - since < delay {
            return None;
        }

        self.world
            .group(&provider.name, |group| group.desired = wanted);
        let surplus = group.size().saturating_sub(wanted) as usize;
        for host in hosts
            .iter()
            .filter(|host| host.task_count == 0)
            .take(surplus)
        {
            self.terminate(host, "a difference between desired and actual capacity.");
        }
        let cause = format!(
            "At {now} a monitor alarm triggered the policy changing the desired capacity from \
             {} to {wanted}.",
            group.desired
        );
        Some(cause.into())
    }

    /// Auto Scaling asks EC2 for the hosts that the group lacks.
    fn launch(&mut self, pool: &str, group: &Group, cause: Text) {
        let resized = self.world.snapshot.groups.get(&group.name);
        let unfilled = resized.map_or(0, |group| group.desired.saturating_sub(group.size()));
        let before = self.world.snapshot.activities.clone();
        match self.refusal(pool, group) {
            Some((zone, message)) if unfilled > 0 => {
                self.world.refuse_launch(pool, Secs::ZERO, &zone, &message);
            }
            _ => {
                for _ in 0..unfilled {
                    self.world.launch(pool, Secs::ZERO);
                }
            }
        }

        let activities = &mut self.world.snapshot.activities;
        let first_new = activities
            .values()
            .find(|activity| before.get(&activity.id).is_none());
        if let Some(id) = first_new.map(|activity| activity.id.clone()) {
            activities.edit(&id, |activity| activity.cause = cause);
        }
    }

    pub(super) fn grow(&mut self, provider: &Provider, elapsed: Secs) {
        let pool = &*provider.name;
        let group = self.world.snapshot.group_of(provider).cloned();
        let Some(group) = group.filter(|_| provider.scaling.is_some()) else {
            return;
        };

        // A host that registers in this step is not yet a candidate for scale-in.
        let hosts = self.hosts_of(pool);
        self.register_booted_hosts(pool, &group);
        let cause = self.resize(provider, &group, &hosts);
        if cause.is_some() || elapsed.0 % RETRY.0 == 0 {
            self.launch(pool, &group, cause.unwrap_or_default());
        }
    }

    fn refusal(&mut self, pool: &str, group: &Group) -> Option<(Zone, String)> {
        let snapshot = &self.world.snapshot;
        let zone = self.world.random.choice(&group.zones)?.clone();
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
            return Some((
                zone,
                "The requested reservation does not have sufficient compatible and available \
                 capacity for this request."
                    .to_owned(),
            ));
        }

        let type_name = snapshot.launch_types(group).first()?;
        let message = format!(
            "We currently do not have sufficient {type_name} capacity in the Availability Zone \
             you requested ({zone})."
        );
        self.out_of_stock.contains(&pool).then_some((zone, message))
    }

    pub(super) fn publish_metrics(&mut self) {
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
            for class in class.iter() {
                *used.entry(class.code).or_insert(0) += host.registered.cpu.0 / 1024
            }
        }
        for (code, vcpus) in used {
            snapshot.quota_use.insert(code.into(), vcpus);
        }
    }
}
