//! A capacity provider with its group, its hosts, and the hosts that it could launch.

use super::{Scene, Site, Usual};
use crate::{
    fit::{Candidate, Fit, Reason, Request, Room, Verdict, eligibility},
    model::*,
};

/// A member of the group that is not a host of this cluster.
pub struct Newcomer<'a> {
    pub member: &'a Member,
    pub launched_at: Option<Time>,
    pub state: Arrival,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    Booting,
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
    pub group: Option<&'a Group>,
    pub template: Option<&'a Template>,
    pub sites: Vec<&'a Site<'a>>,
    /// The hosts launched from the group's present template, newest first.
    pub current: Vec<&'a Site<'a>>,
    pub newcomers: Vec<Newcomer<'a>>,
    pub activities: &'a [&'a Activity],
    pub types: &'a [TypeName],
    pub boot: Usual,
    /// When its newest host or member was launched.
    pub newest_launch: Option<Time>,
    /// The last to register.
    pub newest_host: Option<&'a Host>,
    size: u32,
    /// What daemons take on each host.
    pub overhead: (Cpu, MiB),
}

impl<'a> Pool<'a> {
    pub fn new(scene: &'a Scene<'a>, provider: &'a Provider) -> Self {
        let snapshot = scene.snapshot;
        let group = snapshot.group_of(provider);
        let template = group.and_then(|group| snapshot.templates.get(&group.name));
        let sites: Vec<_> = scene
            .sites
            .iter()
            .filter(|site| site.host.provider.as_ref() == Some(&provider.name))
            .collect();
        let members = group.map_or(&[][..], |group| &group.members);
        let image = template
            .and_then(|template| template.image.as_deref())
            .filter(|id| id.starts_with("ami-"));
        let version = template.and_then(|template| template.version.as_ref());
        let is_current = |(member, site): &(&Member, &Site)| {
            image
                .zip(site.host.image())
                .is_none_or(|(wanted, own)| wanted == own)
                && version
                    .zip(member.template_version.as_ref())
                    .is_none_or(|(wanted, own)| wanted == own)
        };
        let joined = members
            .iter()
            .filter_map(|member| Some((member, scene.site(&member.instance)?)));
        let mut current: Vec<_> = joined.filter(is_current).map(|(_, site)| site).collect();
        current.sort_by_key(|site| std::cmp::Reverse(site.host.registered_at));
        let launch = |site: &&Site| Some((site.host.registered_at, site.instance?.launched_at));
        let launches: Vec<_> = sites.iter().filter_map(launch).collect();
        let remembered = group
            .and_then(|group| scene.remembered.boot.get(&group.name))
            .copied();
        let boot = Usual::BOOT.or_median(remembered).or_median(
            launches
                .iter()
                .map(|(registered, launched)| *registered - *launched),
        );
        let types = match (group, &provider.managed_instances) {
            (Some(group), _) => snapshot.launch_types(group),
            (None, requirements) => requirements
                .as_ref()
                .map_or(&[][..], Requirements::named_types),
        };
        let activities = group.map_or(&[][..], |group| scene.activities_of(group));
        let newest_host = sites
            .iter()
            .map(|site| site.host)
            .max_by_key(|host| host.registered_at);
        let overhead = daemon_overhead(scene, &current);
        let mut pool = Self {
            provider,
            group,
            template,
            sites,
            current,
            newcomers: Vec::new(),
            activities,
            types,
            boot,
            overhead,
            newest_launch: launches.iter().map(|(_, at)| *at).max(),
            newest_host,
            size: group.map_or(0, Group::size),
        };
        let absent = group
            .into_iter()
            .flat_map(Group::counted)
            .filter(|member| scene.site(&member.instance).is_none());
        pool.newcomers = absent.map(|member| pool.newcomer(scene, member)).collect();
        pool.newest_launch = pool
            .newcomers
            .iter()
            .map(|newcomer| newcomer.launched_at)
            .fold(pool.newest_launch, Option::max);
        pool.newcomers
            .sort_by_key(|newcomer| &newcomer.member.instance);
        pool
    }

    /// When a member came into the group. One from a warm pool was launched long before that.
    pub fn launched_at(&self, scene: &Scene, instance: &str) -> Option<Time> {
        let activity = self
            .activities
            .iter()
            .find(|a| a.is_launch() && a.instance() == Some(instance));
        scene
            .snapshot
            .instance(instance)
            .map(|known| known.launched_at)
            .max(activity.map(|activity| activity.at))
    }

    fn newcomer(&self, scene: &Scene, member: &'a Member) -> Newcomer<'a> {
        let launched_at = self.launched_at(scene, &member.instance);
        let age = launched_at.map(|at| scene.now - at);
        let limit = self
            .boot
            .limit(Secs::minutes(if self.boot.measured { 6 } else { 10 }));
        // EC2 is eventually consistent: it may not know a member that is seconds old.
        let new = !member.in_service() || age.is_some_and(|age| age < Secs::minutes(3));
        let state = match scene.snapshot.instances.get(&member.instance) {
            Some(Some(instance))
                if instance.gone && !member.held_by_hook() && member.in_service() =>
            {
                Arrival::Vanished
            }
            Some(None) if !new => Arrival::Vanished,
            _ if scene.snapshot.strays.get(&member.instance).is_some() => Arrival::Overdue,
            _ if new || age.is_some_and(|age| age <= limit) => Arrival::Booting,
            Some(_) => Arrival::Overdue,
            None => Arrival::NotKnown,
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

    pub fn name(&self) -> &'a str {
        self.group.map_or(&self.provider.name, |group| &group.name)
    }

    /// Whether ECS adds hosts to it for a waiting task.
    pub fn scales(&self) -> bool {
        self.provider.scaling.is_some() || self.provider.managed_instances.is_some()
    }

    /// Hosts that the group wants and does not have.
    pub fn unfilled(&self) -> u32 {
        self.group
            .map_or(0, |group| group.desired.saturating_sub(self.size))
    }

    pub fn at_max(&self) -> bool {
        self.group.is_some_and(|group| group.desired >= group.max)
    }

    pub fn requirements(&self, snapshot: &'a Snapshot) -> Option<&'a Requirements> {
        self.provider
            .managed_instances
            .as_ref()
            .or_else(|| snapshot.requirements_of(self.group?))
    }

    /// One for each type that it would launch, or `None` unless all are known.
    /// `models` are the hosts whose attributes new ones will share.
    pub fn prospects(
        &self,
        scene: &'a Scene<'a>,
        request: &Request,
        models: &[&Site],
    ) -> Option<Vec<Prospect<'a>>> {
        let prospect = |name: &TypeName| {
            let kind = scene.snapshot.types.get(name)?;
            let of_type = |site: &&&Site| site.host.type_name() == &**name;
            let seen = self
                .current
                .iter()
                .find(of_type)
                .or_else(|| self.sites.iter().find(of_type));
            let room = Room::of_type(kind, seen.map(|site| site.host.registered.memory))
                .less(self.overhead);
            let eligibility = self.eligibility(request, name, Some(&kind.architecture), models);
            Some(Prospect {
                kind,
                resources: room.fit(request),
                room,
                eligibility,
            })
        };
        self.types
            .iter()
            .map(prospect)
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
    }

    /// Whether a host from its present template would take the request, which stands in for types that are not known.
    pub fn has_held(&self, request: &Request) -> bool {
        self.current.iter().take(20).any(|site| {
            let eligibility = self.eligibility(
                request,
                site.host.type_name(),
                site.host.attribute("ecs.cpu-architecture"),
                &[site],
            );
            site.emptied().fit(request).and(eligibility).is_possible()
        })
    }

    /// The best that a new host of a type could do, in any zone and like any of `models`.
    pub fn eligibility(
        &self,
        request: &Request,
        type_name: &str,
        architecture: Option<&str>,
        models: &[&Site],
    ) -> Fit {
        let zones: Vec<_> = self
            .group
            .iter()
            .flat_map(|group| &group.zones)
            .map(|zone| Some(&**zone))
            .collect();
        let models: Vec<_> = models.iter().take(20).map(|site| Some(site.host)).collect();
        let shares_subnet = self
            .group
            .is_some_and(|group| group.subnets.iter().any(|id| request.subnets.contains(id)));
        let mut best = None::<Fit>;
        for like in if models.is_empty() {
            &[None][..]
        } else {
            &models
        } {
            for zone in if zones.is_empty() {
                &[None][..]
            } else {
                &zones
            } {
                let mut fit = eligibility(
                    request,
                    Candidate::New {
                        type_name,
                        architecture,
                        zone: *zone,
                        like: *like,
                    },
                );
                if shares_subnet && request.zones.is_none() {
                    fit = fit.without(Reason::Zone);
                }
                if fit.verdict() == Verdict::Yes {
                    return fit;
                }
                best = best
                    .filter(|best| best.reasons().count() <= fit.reasons().count())
                    .or(Some(fit));
            }
        }
        best.unwrap_or_default()
    }
}

fn daemon_overhead(scene: &Scene, sites: &[&Site]) -> (Cpu, MiB) {
    let of_site = |site: &&Site| {
        let daemons = || {
            site.holders()
                .filter(|task| scene.service_of(&task.workload).is_some_and(|s| s.daemon))
        };
        (
            daemons().map(|task| task.cpu).sum(),
            daemons().map(|task| task.memory).sum(),
        )
    };
    sites.iter().take(20).map(of_site).min().unwrap_or_default()
}
