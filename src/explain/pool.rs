//! A capacity provider or compute environment with its group, its hosts, and the hosts that it could launch.

use std::cmp::Reverse;

use super::{ClusterIndex, IndexedEnvironment, IndexedHost, Usual};
use crate::{
    fit::{Candidate, Fit, Reason, Request, Room, Verdict, eligibility},
    model::*,
};

/// Hosts of one template are alike, so this many stand for all.
const SAMPLE_HOSTS: usize = 20;
/// EC2 is eventually consistent: it may not know a member that is newer than this.
const EC2_LAG: Secs = Secs::minutes(3);
/// One bad host may be chance. This many in a row, or the only one, show a bad template.
const BAD_HOSTS_IN_A_ROW: usize = 2;

/// A member of the group that has not joined this cluster.
pub struct Newcomer<'a> {
    pub member: &'a Member,
    pub launched_at: Option<Time>,
    pub state: Arrival,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    Booting,
    /// Late, in another cluster, or refused by ECS.
    Overdue,
    /// EC2 no longer has it.
    Vanished,
    NotKnown,
}

/// How a request would fare on a new host of one type.
pub struct Prospect<'a> {
    pub kind: &'a InstanceType,
    pub room: Room,
    pub resources: Fit,
    pub eligibility: Fit,
}

impl Prospect<'_> {
    pub fn fit(&self) -> Fit {
        self.resources.and(self.eligibility)
    }
}

pub struct Pool<'a> {
    pub provider: &'a Provider,
    /// Present where Batch scales it. Its provider and group are then made from this.
    pub environment: Option<&'a IndexedEnvironment<'a>>,
    pub group: Option<&'a Group>,
    pub template: Option<&'a Template>,
    pub hosts: Vec<&'a IndexedHost<'a>>,
    /// The hosts launched from the group's present template, newest first.
    pub current: Vec<&'a IndexedHost<'a>>,
    pub newcomers: Vec<Newcomer<'a>>,
    /// Newest first.
    pub activities: &'a [&'a Activity],
    pub types: &'a [TypeName],
    pub boot: Usual,
    /// When its newest host or member was launched.
    pub newest_launch: Option<Time>,
    /// The last to join.
    pub newest_host: Option<&'a IndexedHost<'a>>,
    /// What daemons take on each host.
    pub overhead: (Cpu, MiB),
    /// The members that count towards the desired capacity.
    pub size: u32,
    trunked: bool,
}

impl<'a> Pool<'a> {
    pub fn new(cluster: &'a ClusterIndex<'a>, provider: &'a Provider) -> Self {
        let snapshot = cluster.snapshot;
        let environment = cluster
            .environments
            .iter()
            .find(|environment| std::ptr::eq(&environment.provider, provider));
        let group = environment.map_or_else(
            || snapshot.group_of(provider),
            |environment| Some(&environment.group),
        );
        let is_ours = |host: &&IndexedHost| match environment {
            Some(environment) => {
                environment.cluster.as_ref()
                    == Some(snapshot.cluster_or_ours(host.cluster.as_ref()))
            }
            None => host.provider.as_ref() == Some(&provider.name),
        };
        let hosts: Vec<_> = cluster.hosts.iter().filter(is_ours).collect();
        let joined = || hosts.iter().copied().filter(|host| host.has_joined());

        let remembered_boot = group.and_then(|group| cluster.remembered.boot.get(&group.name));
        let boots = joined().filter_map(|host| Some(host.registered_at - host.ec2?.launched_at));
        let types = match (group, &provider.managed_instances) {
            (Some(group), _) => snapshot.launch_types(group),
            (None, Some(requirements)) => requirements.named_types(),
            (None, None) => &[],
        };
        let mut pool = Self {
            provider,
            environment,
            group,
            template: group.and_then(|group| snapshot.templates.get(&group.name)),
            current: Vec::new(),
            newcomers: Vec::new(),
            activities: group.map_or(&[], |group| cluster.activities_of(group)),
            types,
            boot: Usual::BOOT
                .or_median(remembered_boot.copied())
                .or_median(boots),
            newest_launch: joined()
                .filter_map(|host| Some(host.ec2?.launched_at))
                .max(),
            newest_host: joined().max_by_key(|host| host.registered_at),
            overhead: Default::default(),
            size: group.map_or(0, Group::size),
            trunked: false,
            hosts,
        };

        if let Some(environment) = environment {
            pool.activities = &environment.activities;
            if types.is_empty() {
                pool.types = &environment.types;
            }
        }
        pool.sort_members(cluster);
        pool.overhead = daemon_overhead(cluster, &pool.current);
        // Trunking is a setting of the account, so any host stands in for an empty pool.
        pool.trunked = match pool.newest_host {
            _ if provider.managed_instances.is_some() => true,
            Some(host) => host.is_trunked(),
            None => cluster.hosts.iter().any(|host| host.is_trunked()),
        };
        pool
    }

    /// Finds the members that are current hosts, and those that are not hosts at all.
    fn sort_members(&mut self, cluster: &'a ClusterIndex<'a>) {
        for member in self.group.into_iter().flat_map(Group::counted) {
            match cluster.host(&member.instance) {
                Some(host) if host.has_joined() => {
                    if self.is_from_template(member, host.image()) {
                        self.current.push(host);
                    }
                }
                host => {
                    let newcomer = self.newcomer(cluster, member, host);
                    self.newest_launch = self.newest_launch.max(newcomer.launched_at);
                    self.newcomers.push(newcomer);
                }
            }
        }
        self.newcomers
            .sort_by_key(|newcomer| &newcomer.member.instance);
        self.current.sort_by_key(|host| Reverse(host.registered_at));

        // A template that names its AMI through a parameter launches what its newest host has.
        if self.image().is_none()
            && let Some(&newest) = self.current.first()
        {
            self.current.retain(|host| host.image() == newest.image());
        }
    }

    /// The AMI that its template names by id.
    pub fn image(&self) -> Option<&'a str> {
        self.template?
            .image
            .as_deref()
            .filter(|id| id.starts_with("ami-"))
    }

    fn is_from_template(&self, member: &Member, image: Option<&str>) -> bool {
        let version = self.template.and_then(|template| template.version.as_ref());
        let same_version = version
            .zip(member.template_version.as_ref())
            .is_none_or(|(a, b)| a == b);
        same_version && self.image().zip(image).is_none_or(|(a, b)| a == b)
    }

    /// When a member came into the group. One from a warm pool was launched long before that.
    pub fn launched_at(&self, cluster: &ClusterIndex, instance: &str) -> Option<Time> {
        let is_its_launch =
            |activity: &&&Activity| activity.is_launch() && activity.instance() == Some(instance);
        let by_activity = self
            .activities
            .iter()
            .find(is_its_launch)
            .map(|activity| activity.at);
        cluster
            .snapshot
            .instance(instance)
            .map(|known| known.launched_at)
            .max(by_activity)
    }

    /// How long a host may take to join. An assumed time gets more slack than a measured one.
    pub fn boot_limit(&self) -> Secs {
        self.boot
            .limit(Secs::minutes(if self.boot.measured { 6 } else { 10 }))
    }

    fn newcomer(
        &self,
        cluster: &ClusterIndex,
        member: &'a Member,
        host: Option<&IndexedHost>,
    ) -> Newcomer<'a> {
        let snapshot = cluster.snapshot;
        let launched_at = self.launched_at(cluster, &member.instance);
        let age = launched_at.map(|at| cluster.now - at);
        let may_be_unlisted = !member.in_service() || age.is_some_and(|age| age < EC2_LAG);
        let has_vanished = match snapshot.instances.get(&member.instance) {
            Some(Some(instance)) => instance.gone && member.in_service(),
            Some(None) => !may_be_unlisted,
            None => false,
        };
        let will_never_join = snapshot.strays.get(&member.instance).is_some()
            || host.is_some_and(|host| host.registration_failed);

        let state = match age {
            _ if has_vanished => Arrival::Vanished,
            _ if will_never_join => Arrival::Overdue,
            Some(age) if age > self.boot_limit() => Arrival::Overdue,
            None if member.in_service() => Arrival::NotKnown,
            _ => Arrival::Booting,
        };
        Newcomer {
            member,
            launched_at,
            state,
        }
    }

    pub fn arriving(&self, state: Arrival) -> impl Iterator<Item = &Newcomer<'a>> {
        self.newcomers
            .iter()
            .filter(move |newcomer| newcomer.state == state)
    }

    /// The last launch from its present template never joined, so the next may not either.
    pub fn new_hosts_do_not_join(&self, cluster: &ClusterIndex) -> bool {
        let last_good_launch = self
            .newest_host
            .map(|host| host.ec2.map_or(host.registered_at, |ec2| ec2.launched_at));
        self.arriving(Arrival::Overdue).any(|newcomer| {
            let image = cluster
                .snapshot
                .instance(&newcomer.member.instance)
                .map(|instance| &*instance.image);
            newcomer.launched_at > last_good_launch && self.is_from_template(newcomer.member, image)
        })
    }

    /// Its present template gives hosts that register with no GPU.
    pub fn new_hosts_lack_gpus(&self, snapshot: &Snapshot) -> bool {
        if self.current.is_empty() {
            // User data may install a driver, so only a move away from a working AMI is proof.
            let worked = self
                .newest_host
                .is_some_and(|host| host.room.total_gpus > 0 && host.image() != self.image());
            return worked && self.image_has_no_driver(snapshot);
        }
        let has_none = |host: &&IndexedHost| host.lacks_gpus() && host.room.total_gpus == 0;
        self.current.iter().take(BAD_HOSTS_IN_A_ROW).all(has_none)
    }

    /// Only the names of AWS's own images say what is in them.
    pub fn image_has_no_driver(&self, snapshot: &Snapshot) -> bool {
        let Some(image) = self.template.and_then(|template| template.image.as_ref()) else {
            return false;
        };
        names_image_without_driver(snapshot.images.get(image).map_or(&**image, |name| name))
    }

    pub fn name(&self) -> &'a str {
        let group = self.group.filter(|_| self.environment.is_none());
        group.map_or(&self.provider.name, |group| &group.name)
    }

    /// The cluster that its hosts should join.
    pub fn cluster_name(&self, snapshot: &'a Snapshot) -> &'a ClusterName {
        snapshot.cluster_or_ours(
            self.environment
                .and_then(|environment| environment.record.cluster.as_ref()),
        )
    }

    /// Batch chooses from more types than its present group lists.
    pub fn allowed_types(&self) -> &'a [TypeName] {
        self.environment
            .map_or(self.types, |environment| &environment.types)
    }

    /// Whether ECS or Batch adds hosts to it for a waiting task.
    pub fn scales(&self) -> bool {
        self.provider.scaling.is_some()
            || self.provider.managed_instances.is_some()
            || self.environment.is_some()
    }

    /// Hosts that the group wants and does not have.
    pub fn unfilled(&self) -> u32 {
        self.group
            .map_or(0, |group| group.desired.saturating_sub(self.size))
    }

    pub fn at_max(&self) -> bool {
        self.group.is_some_and(|group| group.desired >= group.max)
    }

    /// No host is booting or asked for.
    pub fn is_at_rest(&self) -> bool {
        self.unfilled() == 0 && self.arriving(Arrival::Booting).next().is_none()
    }

    pub fn requirements(&self, snapshot: &'a Snapshot) -> Option<&'a Requirements> {
        self.provider
            .managed_instances
            .as_ref()
            .or_else(|| snapshot.requirements_of(self.group?))
    }

    /// The failed read that hides its types, if one does.
    pub fn unread_source(&self, snapshot: &Snapshot) -> Option<Kind> {
        if let Some(environment) = self.environment {
            return environment.unread_types;
        }
        match self.group {
            None if self.provider.group.is_some() => Some(Kind::Groups),
            Some(group)
                if self.types.is_empty()
                    && self.template.is_none()
                    && group.requirements.is_none() =>
            {
                Some(Kind::Templates)
            }
            _ => self
                .types
                .iter()
                .any(|name| snapshot.types.get(name).is_none())
                .then_some(Kind::Types),
        }
    }

    /// What a new host of a type would offer.
    pub fn new_room(&self, kind: &InstanceType) -> Room {
        let seen = self
            .current
            .iter()
            .chain(&self.hosts)
            .find(|host| host.type_name() == &*kind.name);
        let room = Room::of_type(kind, seen.map(|host| host.registered.memory)).less(self.overhead);
        if self.trunked {
            room.trunked(kind)
        } else {
            room
        }
    }

    /// `models` are the hosts whose attributes a new one will share.
    pub fn prospect(
        &self,
        kind: &'a InstanceType,
        request: &Request,
        models: &[&IndexedHost],
    ) -> Prospect<'a> {
        let room = self.new_room(kind);
        let eligibility = self.eligibility(request, &kind.name, Some(&kind.architecture), models);
        Prospect {
            kind,
            resources: room.fit(request),
            room,
            eligibility,
        }
    }

    /// One for each type that it would launch, or `None` unless all are known.
    pub fn prospects(
        &self,
        snapshot: &'a Snapshot,
        request: &Request,
        models: &[&IndexedHost],
    ) -> Option<Vec<Prospect<'a>>> {
        if self
            .environment
            .is_some_and(|environment| environment.unread_types.is_some())
        {
            return None;
        }
        let mut prospects = Vec::new();
        for name in self.allowed_types() {
            prospects.push(self.prospect(snapshot.types.get(name)?, request, models));
        }
        (!prospects.is_empty()).then_some(prospects)
    }

    /// Whether a host from its present template would take the request. It stands in for types
    /// that are not known.
    pub fn has_held(&self, request: &Request) -> bool {
        self.current.iter().take(SAMPLE_HOSTS).any(|host| {
            let architecture = host.attribute("ecs.cpu-architecture");
            let eligibility = self.eligibility(request, host.type_name(), architecture, &[host]);
            host.emptied().fit(request).and(eligibility).is_possible()
        })
    }

    /// The best that a new host of a type could do, in any zone and like any of `models`.
    pub fn eligibility(
        &self,
        request: &Request,
        type_name: &str,
        architecture: Option<&str>,
        models: &[&IndexedHost],
    ) -> Fit {
        let zones = self
            .group
            .iter()
            .flat_map(|group| &group.zones)
            .map(|zone| &**zone);
        let zones = each_or_none(zones);
        let models = each_or_none(models.iter().take(SAMPLE_HOSTS).map(|host| host.record));
        let subnets = self.group.map_or(&[][..], |group| &group.subnets);
        let shares_a_subnet = subnets.iter().any(|id| request.subnets.contains(id));

        let mut best: Option<Fit> = None;
        for like in models {
            for zone in zones.iter().copied() {
                let mut fit = eligibility(
                    request,
                    Candidate::New {
                        type_name,
                        architecture,
                        zone,
                        like,
                    },
                );
                if shares_a_subnet && request.zones.is_none() {
                    fit = fit.without(Reason::Zone);
                }
                if fit.verdict() == Verdict::Yes {
                    return fit;
                }
                if best.is_none_or(|best| fit.reasons().count() < best.reasons().count()) {
                    best = Some(fit);
                }
            }
        }
        best.unwrap_or_default()
    }
}

/// Each item, or a single "not known" if there is none.
fn each_or_none<T>(items: impl Iterator<Item = T>) -> Vec<Option<T>> {
    let mut items: Vec<_> = items.map(Some).collect();
    if items.is_empty() {
        items.push(None);
    }
    items
}

fn daemon_overhead(cluster: &ClusterIndex, hosts: &[&IndexedHost]) -> (Cpu, MiB) {
    let is_daemon = |task: &&Task| {
        cluster
            .service_of(&task.workload)
            .is_some_and(|service| service.daemon)
    };
    let on_host = |host: &&IndexedHost| {
        let daemons = || host.holders().filter(is_daemon);
        (
            daemons().map(|task| task.cpu).sum(),
            daemons().map(|task| task.memory).sum(),
        )
    };
    hosts
        .iter()
        .take(SAMPLE_HOSTS)
        .map(on_host)
        .min()
        .unwrap_or_default()
}
