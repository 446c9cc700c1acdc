//! Which reads a snapshot calls for, and how often: a baseline that follows from the snapshot, and
//! whatever the diagnosis says that it needs. It is asked again whenever either changes, so each
//! answer from AWS starts the reads that depend on it.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Deref,
};

use super::{
    Plan,
    job::{Job, Part, Want},
    sources::declaration,
};
use crate::model::*;

/// Above this many tasks or hosts, it pays to read a troubled service ahead of the rest, or in
/// place of it.
const LARGE: u32 = 400;
/// Focused reads cost calls of their own, so only this many run.
const FOCUSED_SERVICES: usize = 6;
const FOCUSED_HOSTS: usize = 100;
/// A list is read once an interval for each of this many rows, to leave the shared bucket to others.
const ROWS_AN_INTERVAL: usize = 80;
/// AWS refills one call for block offerings in seven seconds, and caps new questions for scores.
const DEAR_ORDERS: usize = 4;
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
    /// The source that is being planned.
    kind: Kind,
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

pub fn wants(snapshot: &Snapshot, plan: &Plan, needs: &Needs) -> Vec<Want> {
    let scope = scope(snapshot, plan);
    let kinds = match scope {
        Scope::Unsettled => &[Kind::Cluster, Kind::Services],
        Scope::Region => &[
            Kind::Offerings,
            Kind::Quotas,
            Kind::QuotaUse,
            Kind::Prices,
            Kind::SpotScores,
        ][..],
        Scope::Service(_) | Scope::Cluster => Kind::ALL,
    };
    let often = plan.interval.unwrap_or(ONCE);
    let mut planner = Planner {
        snapshot,
        plan,
        needs,
        scope,
        often,
        kind: Kind::Cluster,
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
    fn want(&mut self, part: Part, every: Secs) {
        self.wants.push(Want {
            job: Job {
                kind: self.kind,
                part,
            },
            keys: Vec::new(),
            every,
        });
    }

    fn want_keys<'k>(&mut self, part: Part, keys: impl IntoIterator<Item = &'k str>, every: Secs) {
        let mut distinct = BTreeSet::new();
        distinct.extend(keys.into_iter().filter(|key| !key.is_empty()));
        if !distinct.is_empty() {
            let keys = distinct.into_iter().map(Text::from).collect();
            self.wants.push(Want {
                job: Job {
                    kind: self.kind,
                    part,
                },
                keys,
                every,
            });
        }
    }

    /// A job of its own, so that neither its pace nor its failure is another's.
    fn want_one(&mut self, key: &str, every: Secs) {
        self.want_keys(Part::Of(key.into()), [key], every);
    }

    fn every_for(&self, rows: usize, least_intervals: i64) -> Secs {
        self.often * least_intervals.max((rows / ROWS_AN_INTERVAL) as i64)
    }

    fn is_polling_large_cluster(&self) -> bool {
        self.plan.interval.is_some() && is_large(self.snapshot)
    }

    /// Each group, its provider, and whether it is followed closely.
    fn pools(&self) -> Vec<(&'a Group, &'a Provider, bool)> {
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
                pools.push((group, provider, is_busy));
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
        if !self.snapshot.is_whole(Kind::Hosts) {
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

pub fn cluster(planner: &mut Planner) {
    planner.want(Part::Whole, planner.often * 6);
}

pub fn services(planner: &mut Planner) {
    match planner.scope {
        Scope::Cluster => planner.want(Part::Whole, planner.often),
        _ => planner.want_keys(Part::Focus, name_asked_about(planner.plan), ONCE),
    }
}

pub fn tasks(planner: &mut Planner) {
    if planner.scope == Scope::Cluster || planner.needs.contains(&Need::EveryTask) {
        let stopped = planner
            .snapshot
            .tasks
            .values()
            .filter(|task| !task.is_live())
            .count();
        planner.want(Part::Whole, planner.often);
        planner.want(Part::Stopped, planner.every_for(stopped / 3, 2));
    }
}

pub fn listings(planner: &mut Planner) {
    if let Scope::Service(name) = &planner.scope {
        planner.want_one(&WorkloadId::of_service(name), ONCE);
        for host in needed!(planner, TasksOnHost) {
            planner.want_one(host, ONCE);
        }
    } else if planner.is_polling_large_cluster() {
        for name in needed!(planner, TasksOfService).take(FOCUSED_SERVICES) {
            planner.want_one(&WorkloadId::of_service(name), planner.often * 2);
        }
    }
}

pub fn service_deployments(planner: &mut Planner) {
    planner.want_keys(
        Part::Whole,
        needed!(planner, ServiceDeployment).map(text),
        planner.often * 2,
    );
}

pub fn protections(planner: &mut Planner) {
    planner.want_keys(
        Part::Whole,
        needed!(planner, Protection).map(text),
        planner.often * 6,
    );
}

pub fn definitions(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let mut ids: BTreeSet<_> = needed!(planner, Definition).collect();
    if planner.plan.interest.checks {
        let live = snapshot
            .tasks
            .values()
            .filter(|task| task.is_live() && !task.workload.is_managed_daemon());
        let deployments = snapshot
            .services
            .values()
            .flat_map(|service| &service.deployments);
        ids.extend(live.map(|task| &task.definition));
        ids.extend(deployments.map(|deployment| &deployment.definition));
    }
    for id in needed!(planner, Revision) {
        ids.remove(id);
        planner.want_one(id, MINUTE);
    }
    for id in ids
        .into_iter()
        .filter(|id| snapshot.definitions.get(*id).is_none())
    {
        planner.want_one(id, ONCE);
    }
}

pub fn hosts(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let every_host = planner.needs.contains(&Need::EveryHost);
    let pools: HashSet<_> = needed!(planner, Pool).collect();
    if planner.scope == Scope::Cluster || every_host {
        planner.want(Part::Whole, planner.every_for(snapshot.hosts.len(), 1));
    } else if !pools.is_empty() {
        planner.want_keys(
            Part::OfInstances,
            planner.members().map(|member| text(&member.instance)),
            ONCE,
        );
    }

    if planner.is_polling_large_cluster() && snapshot.is_whole(Kind::Hosts) {
        let is_needed = |host: &&Host| {
            host.provider
                .as_ref()
                .map_or(every_host, |name| pools.contains(name))
        };
        let needed = snapshot
            .hosts
            .values()
            .filter(is_needed)
            .take(FOCUSED_HOSTS);
        planner.want_keys(
            Part::Focus,
            needed.map(|host| text(&host.id)),
            planner.often,
        );
    }
}

pub fn providers(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let mut names: Vec<_> = needed!(planner, Pool).collect();
    for deployment in snapshot
        .services
        .values()
        .flat_map(|service| &service.deployments)
    {
        names.extend(
            snapshot
                .strategy_of(deployment)
                .iter()
                .map(|share| &share.provider),
        );
    }
    if planner.scope == Scope::Cluster || planner.needs.contains(&Need::EveryHost) {
        names.extend(
            snapshot
                .cluster()
                .into_iter()
                .flat_map(|cluster| &cluster.providers),
        );
    }
    planner.want_keys(
        Part::Whole,
        names
            .into_iter()
            .filter(|name| !name.is_fargate())
            .map(text),
        planner.often * 6,
    );
}

pub fn groups(planner: &mut Planner) {
    let names = planner
        .snapshot
        .providers
        .values()
        .filter_map(|provider| provider.group.as_deref());
    let thousands_of_hosts = planner.snapshot.hosts.len() as i64 / 1000;
    planner.want_keys(Part::Whole, names, planner.often * (1 + thousands_of_hosts));
}

pub fn policies(planner: &mut Planner) {
    for (group, provider, is_busy) in planner.pools() {
        if provider.scaling.is_some() {
            planner.want_one(
                &group.name,
                if is_busy { planner.often * 4 } else { RARELY },
            );
        }
    }
}

pub fn schedules(planner: &mut Planner) {
    if planner.plan.interest.checks {
        for (group, ..) in planner.pools() {
            planner.want_one(&group.name, RARELY);
        }
    }
}

pub fn activities(planner: &mut Planner) {
    for (group, _, is_busy) in planner.pools() {
        planner.want_one(&group.name, if is_busy { planner.often } else { MINUTE });
    }
}

pub fn templates(planner: &mut Planner) {
    for (group, _, is_busy) in planner.pools() {
        planner.want_one(
            &group.name,
            if is_busy { planner.often * 4 } else { RARELY },
        );
    }
}

pub fn instances(planner: &mut Planner) {
    let is_of_ec2 = |id: &&str| id.starts_with("i-");
    let hosts = planner.snapshot.hosts.values();
    let every = planner
        .members()
        .map(|member| &member.instance)
        .chain(hosts.map(|host| &host.instance));
    planner.want_keys(Part::Whole, every.map(text).filter(is_of_ec2), RARELY);

    if planner.plan.interval.is_some() {
        let deaf = planner
            .snapshot
            .hosts
            .values()
            .filter(|host| !host.takes_tasks())
            .map(|host| text(&host.instance));
        let may_have_gone = planner.unregistered().into_iter().chain(deaf);
        planner.want_keys(
            Part::Focus,
            may_have_gone.filter(is_of_ec2),
            planner.often * 2,
        );
    }
}

pub fn types(planner: &mut Planner) {
    planner.want_keys(
        Part::Whole,
        planner
            .types_in_use()
            .chain(needed!(planner, Type).map(text)),
        ONCE,
    );
}

pub fn offerings(planner: &mut Planner) {
    let checks = planner.plan.interest.checks;
    let for_checks = planner.launch_types().filter(|_| checks);
    planner.want_keys(
        Part::Whole,
        for_checks.chain(needed!(planner, Offerings).map(text)),
        ONCE,
    );
}

pub fn images(planner: &mut Planner) {
    let interest = planner.plan.interest;
    let mut ids: BTreeSet<_> = needed!(planner, Image).collect();
    if interest.checks || interest.utilisation {
        ids.extend(planner.snapshot.images_in_use());
    }
    planner.want_keys(Part::Whole, ids.into_iter().map(text), ONCE);
}

pub fn subnets(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let mut ids: Vec<_> = needed!(planner, Subnet).collect();
    if planner.plan.interest.checks {
        let deployments = snapshot
            .services
            .values()
            .flat_map(Service::wanted)
            .map(|(deployment, _)| deployment);
        let on_hosts =
            deployments.filter(|deployment| deployment.launch_type != Some(LaunchType::Fargate));
        ids.extend(on_hosts.flat_map(|deployment| &deployment.subnets));
        ids.extend(snapshot.groups.values().flat_map(|group| &group.subnets));
    }
    planner.want_keys(Part::Whole, ids.into_iter().map(text), RARELY);
    for vpc in needed!(planner, SubnetsOf) {
        planner.want_one(vpc, RARELY);
    }
}

pub fn reservations(planner: &mut Planner) {
    let interest = planner.plan.interest;
    if interest.blocks || interest.stock || !planner.snapshot.reservations_used().is_empty() {
        planner.want(Part::Whole, MINUTE);
    }
}

pub fn ultraservers(planner: &mut Planner) {
    if planner.live_blocks().next().is_some() {
        planner.want(Part::Whole, RARELY);
    }
}

pub fn extensions(planner: &mut Planner) {
    if !planner.plan.interest.blocks {
        return;
    }
    let used = planner.snapshot.reservations_used();
    let may_be_extended = Secs::hours(1)..Secs::days(57);
    for block in planner
        .live_blocks()
        .filter(|block| used.contains(&block.id))
    {
        if block
            .ends_at
            .is_some_and(|end| may_be_extended.contains(&(end - planner.snapshot.taken_at)))
        {
            planner.want_one(&block.id, RARELY * 2);
        }
    }
}

pub fn spot_notices(planner: &mut Planner) {
    if planner
        .snapshot
        .instances
        .values()
        .flatten()
        .any(|instance| instance.market == Market::Spot)
    {
        planner.want(Part::Whole, planner.often * 2);
    }
}

pub fn strays(planner: &mut Planner) {
    let mut ids: Vec<_> = needed!(planner, OtherClusterOf).map(text).collect();
    if planner.plan.interest.checks {
        let is_running = |id: &&str| {
            planner
                .snapshot
                .instance(id)
                .is_some_and(|instance| !instance.gone)
        };
        ids.extend(planner.unregistered().into_iter().filter(is_running));
    }
    planner.want_keys(Part::Whole, ids, RARELY);
}

pub fn reservation_metric(planner: &mut Planner) {
    let scaled = planner
        .snapshot
        .providers
        .values()
        .filter(|provider| provider.scaling.is_some());
    planner.want_keys(
        Part::Whole,
        scaled.map(|provider| text(&provider.name)),
        MINUTE,
    );
}

pub fn utilisation(planner: &mut Planner) {
    if planner.plan.interest.utilisation && planner.snapshot.is_whole(Kind::Instances) {
        planner.want(Part::Whole, RARELY);
    }
}

pub fn quotas(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let mut classes: Vec<_> = needed!(planner, Quota).copied().collect();
    if planner.plan.interest.checks || planner.plan.interest.quotas {
        classes.extend(
            snapshot
                .groups
                .values()
                .flat_map(|group| snapshot.quotas_of(group)),
        );
    }
    planner.want_keys(
        Part::Whole,
        classes.into_iter().map(|class| class.code),
        RARELY,
    );
}

pub fn prices(planner: &mut Planner) {
    let wants_all = planner.plan.interest.prices;
    let in_use = planner.types_in_use().filter(|_| wants_all);
    planner.want_keys(
        Part::Whole,
        in_use.chain(needed!(planner, Price).map(text)),
        ONCE,
    );
}

pub fn spot_prices(planner: &mut Planner) {
    planner.want_keys(Part::Whole, needed!(planner, SpotPrice).map(text), RARELY);
}

pub fn spot_scores(planner: &mut Planner) {
    for order in needed!(planner, SpotScore).take(DEAR_ORDERS) {
        planner.want_one(&order.key(), RARELY * 3);
    }
}

pub fn block_offers(planner: &mut Planner) {
    for order in needed!(planner, BlockOffers).take(DEAR_ORDERS) {
        planner.want_one(&order.key(), RARELY * 2);
    }
}

pub fn selected_types(planner: &mut Planner) {
    for group in needed!(planner, TypesOf) {
        planner.want_one(group, RARELY * 3);
    }
}
