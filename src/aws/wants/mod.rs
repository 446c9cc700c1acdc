//! Which reads a snapshot calls for, and how often: a baseline that follows from the snapshot, and
//! whatever the diagnosis says that it needs. It is asked again whenever either changes, so each
//! answer from AWS starts the reads that depend on it.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Deref,
};

use super::{
    Plan,
    job::{Job, Part, Priority, Want},
    sources::declaration,
};
use crate::model::*;

/// Above this many tasks or hosts, it pays to read a troubled service ahead of the rest, or in
/// place of it.
const LARGE: u32 = 400;
/// A list is read once an interval for each of this many rows, to leave the shared bucket to
/// others.
const ROWS_AN_INTERVAL: usize = 80;
const MINUTE: Secs = Secs::minutes(1);
const RARELY: Secs = Secs::minutes(5);
/// For what cannot change.
const ONCE: Secs = Secs::days(7);

/// The values of one kind of need.
macro_rules! needed {
    ($planner:expr, $variant:ident) => {
        $planner.needs.iter().filter_map(|need| match need {
            Need::$variant(value) => Some(value),
            _ => None,
        })
    };
}

mod batch;
mod crowd;
mod ecs;
mod load;
mod market;
mod past;
mod pools;
mod roots;
mod scout;
mod serving;

pub use batch::*;
pub use crowd::Crowd;
pub use ecs::*;
pub use load::*;
pub use market::*;
pub use past::*;
pub use pools::*;
pub use roots::*;
pub use serving::*;

#[derive(Clone, PartialEq)]
pub enum Scope {
    /// The question names something, and it is not yet known what.
    Unsettled,
    Service(ServiceName),
    Cluster,
    /// No cluster: only what the region sells.
    Region,
}

pub struct Planner<'a> {
    snapshot: &'a Snapshot,
    plan: &'a Plan,
    needs: &'a Needs,
    scope: Scope,
    often: Secs,
    crowd: Crowd,
    /// The source that is being planned.
    kind: SourceKind,
    wants: Vec<Want>,
}

fn name_asked_about(plan: &Plan) -> Option<&str> {
    plan.about
        .as_deref()
        .map(|name| name.strip_prefix("service:").unwrap_or(name))
}

fn is_large(snapshot: &Snapshot) -> bool {
    snapshot
        .cluster()
        .is_some_and(|cluster| cluster.task_count.max(cluster.host_count) > LARGE)
}

pub fn scope(snapshot: &Snapshot, plan: &Plan) -> Scope {
    if snapshot.target.cluster.is_empty() {
        return Scope::Region;
    }
    // Idle hosts may be of any provider.
    let Some(name) = name_asked_about(plan).filter(|_| !plan.interest.stock) else {
        return Scope::Cluster;
    };
    // Only one service is ever polled by its name.
    if plan.interval.is_some() {
        return Scope::Service(name.into());
    }
    let is_answered = |status: &Status| status.read_at.is_some() || status.error.is_some();
    if !is_answered(&snapshot.clusters.status)
        || (!is_answered(&snapshot.services.status) && snapshot.services.is_empty())
    {
        return Scope::Unsettled;
    }
    match snapshot.services.get(name) {
        Some(service) if is_large(snapshot) => Scope::Service(service.name.clone()),
        _ => Scope::Cluster,
    }
}

pub fn wants(snapshot: &Snapshot, plan: &Plan, needs: &Needs, crowd: Crowd) -> Vec<Want> {
    let scope = scope(snapshot, plan);
    let kinds = match scope {
        Scope::Unsettled => &[SourceKind::Cluster, SourceKind::Services],
        Scope::Region => &[
            SourceKind::Offerings,
            SourceKind::Quotas,
            SourceKind::QuotaUse,
            SourceKind::Prices,
            SourceKind::SpotScores,
        ][..],
        Scope::Service(_) | Scope::Cluster => SourceKind::ALL,
    };

    let often = plan.interval.unwrap_or(ONCE);
    let mut planner = Planner {
        snapshot,
        plan,
        needs,
        scope,
        often,
        crowd,
        kind: SourceKind::Cluster,
        wants: Vec::new(),
    };

    for kind in kinds {
        planner.kind = *kind;
        (declaration(*kind).plan)(&mut planner);
    }
    planner.wants
}

fn text<Id: Deref<Target = str> + ?Sized>(id: &Id) -> &str {
    id
}

impl<'a> Planner<'a> {
    fn push(&mut self, part: Part, keys: Vec<Text>, every: Secs, priority: Priority) {
        let job = Job {
            kind: self.kind,
            part,
        };
        self.wants.push(Want {
            job,
            keys,
            every,
            priority,
        });
    }

    fn want(&mut self, part: Part, every: Secs) {
        self.push(part, Vec::new(), every, Priority::Usual);
    }

    fn want_backstop(&mut self, part: Part, every: Secs) {
        self.push(part, Vec::new(), every, Priority::Backstop);
    }

    fn want_keys<'k>(&mut self, part: Part, keys: impl IntoIterator<Item = &'k str>, every: Secs) {
        self.want_keys_as(Priority::Usual, part, keys, every);
    }

    fn want_keys_as<'k>(
        &mut self,
        priority: Priority,
        part: Part,
        keys: impl IntoIterator<Item = &'k str>,
        every: Secs,
    ) {
        let mut distinct = BTreeSet::new();
        distinct.extend(keys.into_iter().filter(|key| !key.is_empty()));
        if !distinct.is_empty() {
            let keys = distinct.into_iter().map(Text::from).collect();
            self.push(part, keys, every, priority);
        }
    }

    /// A job of its own, so that neither its pace nor its failure is another's.
    fn want_one(&mut self, key: &str, every: Secs) {
        self.want_keys(Part::Of(key.into()), [key], every);
    }

    /// The first `most` keys. The rest become a gap.
    fn at_most<'k>(
        &mut self,
        most: usize,
        keys: impl IntoIterator<Item = &'k str>,
    ) -> Vec<&'k str> {
        let mut keys: Vec<_> = keys.into_iter().collect();
        let rest = keys.split_off(most.min(keys.len()));
        self.want_keys(Part::LeftOut, rest, MINUTE);
        keys
    }

    /// For a read that would show a new wait.
    fn sweep(&self) -> Secs {
        self.crowd.sweep(self.often)
    }

    fn every_for(&self, rows: usize, least_intervals: i64) -> Secs {
        self.often * least_intervals.max((rows / ROWS_AN_INTERVAL) as i64)
    }

    fn is_past_first_read(&self) -> bool {
        self.plan.interval.is_some() && !self.snapshot.loading
    }

    fn is_polling_large_cluster(&self) -> bool {
        self.plan.interval.is_some() && is_large(self.snapshot)
    }

    /// Each group, its provider if it has one of ours, and whether it is followed closely.
    fn pools(&self) -> Vec<(&'a Group, Option<&'a Provider>, bool)> {
        let mut seen = HashSet::new();
        let mut pools = Vec::new();
        for provider in self.snapshot.providers.values() {
            if let Some(group) = self
                .snapshot
                .group_of(provider)
                .filter(|group| seen.insert(&group.name))
            {
                let is_busy = self.needs.contains(&Need::Pool(provider.name.clone()))
                    || group.size() != group.desired;
                pools.push((group, Some(provider), is_busy));
            }
        }
        let lone = self.snapshot.lone_groups.iter().map(|(name, ())| name);
        for name in self
            .snapshot
            .environment_groups
            .values()
            .flatten()
            .chain(lone)
        {
            if let Some(group) = self.snapshot.groups.get(name) {
                pools.push((group, None, group.size() != group.desired));
            }
        }
        pools
    }

    fn members(&self) -> impl Iterator<Item = &'a Member> + use<'a> {
        self.snapshot
            .groups
            .values()
            .flat_map(|group| &group.members)
    }

    /// The members that are not hosts of the cluster. Empty until the hosts are all read.
    fn unregistered(&self) -> Vec<&'a str> {
        if !self.snapshot.is_whole(SourceKind::Hosts) {
            return Vec::new();
        }
        let registered: HashSet<_> = self
            .snapshot
            .hosts
            .values()
            .map(|host| &host.instance)
            .collect();
        self.members()
            .map(|member| &member.instance)
            .filter(|id| !registered.contains(id))
            .map(text)
            .collect()
    }

    fn launch_types(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let snapshot = self.snapshot;
        snapshot
            .groups
            .values()
            .flat_map(|group| snapshot.launch_types(group))
            .map(text)
    }

    fn types_in_use(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let managed = self
            .snapshot
            .providers
            .values()
            .filter_map(|provider| provider.managed_instances.as_ref());
        self.launch_types()
            .chain(managed.flat_map(Requirements::named_types).map(text))
            .chain(self.snapshot.hosts.values().map(Host::type_name))
            .chain(self.members().map(|member| text(&member.type_name)))
    }

    fn live_blocks(&self) -> impl Iterator<Item = &'a Reservation> + use<'a> {
        let reservations = self.snapshot.reservations.values();
        reservations.filter(|reservation| {
            reservation.is_block && matches!(&*reservation.state, "active" | "scheduled")
        })
    }
}
