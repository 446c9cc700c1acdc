//! A snapshot with the indexes that rules share.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use super::{Remembered, Thresholds, Usual, words};
use crate::{
    fit::{Candidate, Fit, Reason, Request, Room, eligibility},
    model::*,
};

/// Indexing hashes every task twice, so the hasher shows in the time of an answer.
type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// A host with what is known about it.
pub struct Site<'a> {
    pub host: &'a Host,
    pub instance: Option<&'a Instance>,
    pub kind: Option<&'a InstanceType>,
    /// Those that hold resources or are still stopping.
    pub tasks: Vec<&'a Task>,
    pub tasks_known: bool,
    pub room: Room,
    leaked: OnceCell<u32>,
}

impl<'a> Site<'a> {
    pub fn candidate(&self) -> Candidate<'_> {
        Candidate::Existing {
            host: self.host,
            tasks: self.tasks_known.then_some(&self.tasks),
        }
    }

    pub fn emptied(&self) -> Room {
        Room::emptied(self.host, self.kind)
    }

    /// Whether it takes the task now.
    pub fn fit(&self, request: &Request) -> Fit {
        let mut fit = self
            .room
            .fit(request)
            .and(eligibility(request, self.candidate()));
        fit.require(Reason::Draining, self.host.status != HostStatus::Draining);
        fit.require(
            Reason::Inactive,
            matches!(self.host.status, HostStatus::Active | HostStatus::Draining),
        );
        fit.require(Reason::Disconnected, self.host.disconnected_since.is_none());
        fit
    }

    pub fn holders(&self) -> impl Iterator<Item = &'a Task> + '_ {
        self.tasks
            .iter()
            .copied()
            .filter(|task| task.stop.is_none())
    }

    /// Of a GPU type, and registered with fewer GPUs than the type has.
    pub fn lacks_gpus(&self) -> bool {
        self.kind
            .is_some_and(|kind| (self.host.registered.gpus.len() as u32) < kind.gpus)
    }

    /// GPUs that are reserved though no task holds them.
    pub fn leaked_gpus(&self) -> u32 {
        *self.leaked.get_or_init(|| self.count_leaks())
    }

    fn count_leaks(&self) -> u32 {
        let reserved = self
            .host
            .registered
            .gpus
            .len()
            .saturating_sub(self.host.remaining.gpus.len());
        if reserved == 0
            || !self.tasks_known
            || self.holders().count() < self.host.task_count as usize
        {
            return 0;
        }
        // A task that has only just been placed may not list its GPUs yet.
        if self
            .holders()
            .any(|task| task.is_starting() && task.gpus().next().is_none())
        {
            return 0;
        }
        let held = |id: &GpuId| {
            self.tasks
                .iter()
                .any(|task| task.gpus().any(|own| own == id))
        };
        let shared = |id: &GpuId| {
            self.host
                .devices
                .iter()
                .any(|d| d.id == *id && d.mode == GpuMode::Shared)
        };
        let leaked =
            |id: &&GpuId| !self.host.remaining.gpus.contains(id) && !held(id) && !shared(id);
        self.host.registered.gpus.iter().filter(leaked).count() as u32
    }
}

pub struct Scene<'a> {
    pub snapshot: &'a Snapshot,
    pub remembered: &'a Remembered,
    pub thresholds: Thresholds,
    pub now: Time,
    /// In the order of their instance ids.
    pub sites: Vec<Site<'a>>,
    /// Oldest first, stopped ones too.
    pub workloads: BTreeMap<&'a WorkloadId, Vec<&'a Task>>,
    /// The workloads with a task that is not simply running.
    pub unsettled: BTreeSet<&'a WorkloadId>,
    by_host: HashMap<&'a str, usize>,
    activities: HashMap<&'a str, Vec<&'a Activity>>,
}

impl<'a> Scene<'a> {
    pub fn new(snapshot: &'a Snapshot, remembered: &'a Remembered) -> Self {
        // At 20,000 tasks the cost is in cache misses, so each host and task is visited as few times as may be.
        let mut hosts: Vec<_> = snapshot
            .hosts
            .values()
            .map(|host| (&*host.instance, host))
            .collect();
        hosts.sort_by_key(|(instance, _)| *instance);
        let ids = |(index, (instance, host)): (usize, &(&'a str, &'a Host))| {
            [(&*host.id, index), (*instance, index)]
        };
        let mut by_host = HashMap::with_capacity_and_hasher(hosts.len() * 2, Default::default());
        by_host.extend(hosts.iter().enumerate().flat_map(ids));
        let mut workloads: HashMap<_, Vec<_>> = HashMap::default();
        let (mut on_host, mut unsettled) = (vec![(Vec::new(), 0); hosts.len()], BTreeSet::new());
        for task in snapshot.tasks.values() {
            workloads
                .entry(&task.workload)
                .or_default()
                .push((task.created_at, task));
            if task.stop.is_some() || task.is_starting() || task.may_be_unready(snapshot.taken_at) {
                unsettled.insert(&task.workload);
            }
            let index = task
                .host
                .as_deref()
                .filter(|_| task.status != TaskStatus::Stopped)
                .and_then(|id| by_host.get(id));
            if let Some((tasks, enis)) = index.and_then(|index| on_host.get_mut(*index)) {
                tasks.push(task);
                *enis += u32::from(task.has_eni && task.stop.is_none());
            }
        }
        let mut instances = snapshot.instances.iter().peekable();
        let site = |((id, host), (tasks, enis)): ((&str, &'a Host), _)| {
            // Both are in the order of their ids.
            while instances.next_if(|(own, _)| ***own < *id).is_some() {}
            let instance = instances
                .peek()
                .filter(|(own, _)| *own == id)
                .and_then(|(_, known)| known.as_ref());
            let (kind, tasks_known) = (
                snapshot.types.get(host.type_name()),
                snapshot.knows_tasks_of(&host.id),
            );
            let room = Room::left_on(host, kind, tasks_known.then_some(enis));
            Site {
                host,
                instance,
                kind,
                tasks,
                tasks_known,
                room,
                leaked: OnceCell::new(),
            }
        };
        let sites = hosts.into_iter().zip(on_host).map(site).collect();
        let mut activities: HashMap<_, Vec<_>> = HashMap::default();
        snapshot.activities.values().for_each(|activity| {
            activities
                .entry(&*activity.group)
                .or_default()
                .push(activity)
        });
        activities
            .values_mut()
            .for_each(|list| list.sort_by_key(|activity| std::cmp::Reverse(activity.at)));
        let oldest_first = |(workload, mut tasks): (_, Vec<(Time, &'a Task)>)| {
            tasks.sort_by_key(|(created_at, _)| *created_at);
            (workload, tasks.into_iter().map(|(_, task)| task).collect())
        };
        let workloads = workloads.into_iter().map(oldest_first).collect();
        Self {
            snapshot,
            remembered,
            thresholds: Thresholds::default(),
            now: snapshot.taken_at,
            sites,
            workloads,
            unsettled,
            by_host,
            activities,
        }
    }

    pub fn with(self, thresholds: Thresholds) -> Self {
        Self { thresholds, ..self }
    }

    /// By container instance id or EC2 instance id.
    pub fn site(&self, id: &str) -> Option<&Site<'a>> {
        self.sites.get(*self.by_host.get(id)?)
    }

    pub fn site_of(&self, task: &Task) -> Option<&Site<'a>> {
        self.site(task.host.as_ref()?)
    }

    pub fn tasks_of(&self, workload: &WorkloadId) -> &[&'a Task] {
        self.workloads.get(workload).map_or(&[], Vec::as_slice)
    }

    /// Newest first.
    pub fn activities_of(&self, group: &Group) -> &[&'a Activity] {
        self.activities.get(&*group.name).map_or(&[], Vec::as_slice)
    }

    pub fn service_of(&self, workload: &WorkloadId) -> Option<&'a Service> {
        self.snapshot.services.get(workload.service()?)
    }

    /// What a task asks for, if its definition was read.
    pub fn request_of(&self, task: &Task) -> Option<Request> {
        let definition = self.snapshot.definitions.get(&task.definition)?;
        Some(Request::new(
            task.workload.clone(),
            definition,
            task.overrides.as_deref(),
        ))
    }

    /// The AMI's id, and its name if that is known.
    pub fn image(&self, id: &str) -> String {
        self.snapshot
            .images
            .get(id)
            .map_or_else(|| id.to_owned(), |name| format!("{id} ({name})"))
    }

    /// Cached layers make many pulls instant, so the usual pull is a slow one.
    pub fn usual_pull(&self, workload: &WorkloadId, definition: &DefinitionId) -> Usual {
        let pulls = self
            .tasks_of(workload)
            .iter()
            .filter(|task| task.started_at.is_some());
        let pulls = pulls.filter_map(|task| Some(task.pull_stopped_at? - task.pull_started_at?));
        Usual::PULL
            .or_median(self.remembered.pull.get(definition.family()).copied())
            .or_quantile(pulls, 80)
    }

    pub fn aws(&self, template: &str, values: &[&dyn Display]) -> String {
        words::aws(&self.snapshot.target, template, values)
    }
}
