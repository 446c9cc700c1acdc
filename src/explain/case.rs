//! A batch of tasks with no host, set against every host and type that it could get.

use std::{cell::OnceCell, collections::BTreeMap};

use super::{
    Arrival, Batch, Pool, Prospect, Scene, Site,
    words::{and, count},
};
use crate::{
    fit::{Fit, Reason, Request, Verdict},
    model::*,
};

pub struct Case<'a> {
    pub scene: &'a Scene<'a>,
    pub batch: &'a Batch<'a>,
    pub request: Request,
    /// `None` under a launch type.
    pub pool: Option<&'a Pool<'a>>,
    pub pools: &'a [Pool<'a>],
    /// Every host that it may use.
    pub funnel: Vec<(&'a Site<'a>, Fit)>,
    /// The hosts that show what a new one's attributes would be.
    pub models: &'a [&'a Site<'a>],
    pub prospects: Option<Vec<Prospect<'a>>>,
    /// How many of its tasks the hosts surely have room for now.
    pub room_for: u32,
    closest: OnceCell<Option<usize>>,
}

/// Whether attributes and constraints leave a host in the running.
fn is_allowed(fit: Fit) -> bool {
    const RULES: [Reason; 4] = [
        Reason::Architecture,
        Reason::Attribute,
        Reason::Zone,
        Reason::MemberOf,
    ];
    !RULES.iter().any(|rule| fit.fails(*rule))
}

impl<'a> Case<'a> {
    pub fn new(
        scene: &'a Scene,
        batch: &'a Batch,
        request: Request,
        pool: Option<&'a Pool>,
        pools: &'a [Pool],
    ) -> Self {
        let eni_event = batch
            .event("unable to place")
            .is_some_and(|event| event.message.contains("RESOURCE:ENI"));
        let judge = |site: &'a Site<'a>| {
            let mut fit = site.fit(&request);
            // AWS does not publish how many interfaces a trunked host has left, but ECS may have said.
            if eni_event && fit.doubts().any(|reason| reason == Reason::Eni) {
                fit.require(Reason::Eni, false);
            }
            (site, fit)
        };
        let external = batch
            .deployment
            .is_some_and(|deployment| deployment.launch_type == Some(LaunchType::External));
        let same_side =
            |site: &&Site| site.host.attributes.contains_key("ecs.capability.external") == external;
        let funnel: Vec<_> = match pool {
            Some(pool) => pool.sites.iter().copied().map(judge).collect(),
            None => scene.sites.iter().filter(same_side).map(judge).collect(),
        };
        let sure = funnel
            .iter()
            .filter(|(_, fit)| fit.verdict() == Verdict::Yes);
        let room_for = total(sure.map(|(site, _)| site.room.slots(&request)));
        // Hosts from an older template stand in only once it is plain that no new host is coming.
        let stalled = |pool: &Pool| {
            scene.now - batch.since > Secs::minutes(10)
                && pool.unfilled() == 0
                && pool.newcomers.is_empty()
                && !pool.at_max()
        };
        let models = pool.map_or(&[][..], |p| {
            if p.current.is_empty() && stalled(p) {
                &p.sites
            } else {
                &p.current
            }
        });
        let prospects = pool.and_then(|pool| pool.prospects(scene, &request, models));
        Self {
            scene,
            batch,
            request,
            pool,
            pools,
            funnel,
            models,
            prospects,
            room_for,
            closest: OnceCell::new(),
        }
    }

    pub fn age(&self) -> Secs {
        self.scene.now - self.batch.since
    }

    pub fn group(&self) -> Option<(&'a Pool<'a>, &'a Group)> {
        Some((self.pool?, self.pool?.group?))
    }

    /// The tasks that need more room than there is.
    pub fn shortfall(&self) -> u32 {
        self.batch.count().saturating_sub(self.room_for)
    }

    pub fn covers_most(&self, tasks: u32) -> bool {
        tasks.saturating_mul(2) > self.shortfall()
    }

    /// How many of its tasks one new host takes, judged by the smallest type that takes any.
    pub fn per_host(&self) -> u32 {
        let of_types = self
            .prospects
            .iter()
            .flatten()
            .map(|prospect| prospect.room.slots(&self.request));
        let of_hosts = || {
            self.funnel
                .iter()
                .map(|(site, _)| site.emptied().slots(&self.request))
                .find(|slots| *slots > 0)
        };
        of_types
            .filter(|slots| *slots > 0)
            .min()
            .or_else(of_hosts)
            .unwrap_or(1)
    }

    pub fn hosts_needed(&self) -> u32 {
        self.shortfall().div_ceil(self.per_host())
    }

    /// Booting hosts, and those that have registered but are not active yet.
    pub fn hosts_booting(&self) -> u32 {
        let registering = self
            .funnel
            .iter()
            .filter(|(site, _)| site.host.status == HostStatus::Registering)
            .count();
        self.pool.map_or(0, |pool| {
            pool.arriving(Arrival::Booting).count() + registering
        }) as u32
    }

    /// Those that are booting, and those that the group has yet to launch.
    pub fn hosts_coming(&self) -> u32 {
        self.hosts_booting()
            .saturating_add(self.pool.map_or(0, Pool::unfilled))
    }

    /// The hosts that its attributes and constraints allow.
    pub fn allowed(&self) -> impl Iterator<Item = &(&'a Site<'a>, Fit)> {
        self.funnel.iter().filter(|(_, fit)| is_allowed(*fit))
    }

    /// The hosts whose resources would hold it, were they empty.
    pub fn large_enough(&self) -> impl Iterator<Item = &(&'a Site<'a>, Fit)> {
        self.funnel
            .iter()
            .filter(|(site, _)| site.emptied().fit(&self.request).is_possible())
    }

    pub fn closest(&self) -> Option<&(&'a Site<'a>, Fit)> {
        self.funnel
            .get((*self.closest.get_or_init(|| self.find_closest()))?)
    }

    fn find_closest(&self) -> Option<usize> {
        let allowed = self
            .funnel
            .iter()
            .enumerate()
            .filter(|(_, (_, fit))| is_allowed(*fit));
        let closest = allowed.min_by_key(|(_, (site, fit))| {
            let hopeless = self.request.gpu.is_some() && site.room.total_gpus == 0;
            let roomiest = std::cmp::Reverse((site.room.free_gpus, site.room.memory.sure));
            (
                hopeless,
                !site.host.takes_tasks(),
                fit.fails(Reason::DistinctInstance),
                fit.short().count(),
                roomiest,
            )
        });
        closest.map(|(index, _)| index)
    }

    pub fn closest_type(&self) -> Option<&Prospect<'a>> {
        let distance = |prospect: &&Prospect| {
            let largest = std::cmp::Reverse((prospect.kind.gpus, prospect.kind.memory));
            (
                !prospect.eligibility.is_possible(),
                prospect.resources.short().count(),
                largest,
            )
        };
        self.prospects.iter().flatten().min_by_key(distance)
    }

    pub fn short(&self) -> Vec<Reason> {
        let fit = self
            .closest()
            .map(|(_, fit)| *fit)
            .or_else(|| Some(self.closest_type()?.resources));
        fit.into_iter().flat_map(Fit::short).collect()
    }

    /// "0 of 14 hosts: 11 short of GPUs, 2 draining".
    pub fn funnel_text(&self) -> String {
        if !self.scene.snapshot.is_whole(Kind::Hosts) {
            return "the hosts were not all read".to_owned();
        }
        if self.funnel.is_empty() {
            return self
                .pool
                .map_or("the cluster has no host".to_owned(), |pool| {
                    format!("the provider {} has no host", pool.provider.name)
                });
        }
        let mut tally = BTreeMap::new();
        self.funnel
            .iter()
            .filter_map(|(_, fit)| fit.reasons().next())
            .for_each(|r| *tally.entry(r).or_insert(0) += 1);
        let mut tally: Vec<_> = tally.into_iter().collect();
        tally.sort_by_key(|(_, hosts)| std::cmp::Reverse(*hosts));
        let mut parts: Vec<_> = tally
            .iter()
            .map(|(reason, hosts)| format!("{hosts} {}", reason.phrase()))
            .collect();
        let with = |verdict| {
            self.funnel
                .iter()
                .filter(|(_, fit)| fit.verdict() == verdict)
                .count()
        };
        parts.extend(
            (with(Verdict::Unknown) > 0).then(|| format!("{} not known", with(Verdict::Unknown))),
        );
        let colon = if parts.is_empty() { "" } else { ": " };
        format!(
            "{} of {} can take it{colon}{}",
            with(Verdict::Yes),
            count(self.funnel.len(), "host"),
            parts.join(", ")
        )
    }

    /// The closest host's numbers, and the tasks that hold what it lacks.
    pub fn closest_text(&self) -> Option<String> {
        let (site, fit) = self
            .closest()
            .filter(|(_, fit)| fit.short().next().is_some())?;
        let numbers: Vec<_> = fit
            .short()
            .map(|resource| site.room.against(&self.request, resource))
            .collect();
        let holds = |task: &&Task| {
            fit.short().any(|resource| match resource {
                Reason::Gpu | Reason::GpuMemory => task.gpus().next().is_some(),
                Reason::Eni => task.has_eni,
                Reason::Ports => self
                    .scene
                    .request_of(task)
                    .is_some_and(|own| own.ports.iter().any(|p| self.request.ports.contains(p))),
                _ => true,
            })
        };
        let holders = and(site
            .holders()
            .filter(holds)
            .map(|task| format!("{} ({})", task.workload.name(), task.id.short())));
        let held = if holders.is_empty() {
            holders
        } else {
            format!(" Held by {holders}.")
        };
        Some(format!(
            "Closest host {} ({}): {}.{held}",
            site.host.instance,
            site.host.type_name(),
            numbers.join("; ")
        ))
    }

    /// A provider of the cluster that would launch a host for it. `Err` when that cannot be told.
    pub fn suitable_pool(&self) -> Result<Option<&'a Pool<'a>>, Kind> {
        let snapshot = self.scene.snapshot;
        let external = self
            .batch
            .deployment
            .is_some_and(|d| d.launch_type == Some(LaunchType::External));
        if external || self.batch.service.is_some_and(|service| service.daemon) {
            return Ok(None);
        }
        let mut doubt = [Kind::Cluster, Kind::Providers]
            .into_iter()
            .find(|kind| !snapshot.is_whole(*kind));
        let associated = |pool: &&Pool| {
            snapshot
                .cluster()
                .is_some_and(|c| c.providers.contains(&pool.provider.name))
        };
        for pool in self
            .pools
            .iter()
            .filter(|pool| pool.scales())
            .filter(associated)
        {
            match pool.prospects(self.scene, &self.request, &pool.current) {
                Some(prospects)
                    if prospects
                        .iter()
                        .any(|prospect| prospect.fit().is_possible()) =>
                {
                    return Ok(Some(pool));
                }
                Some(_) => {}
                None if pool.has_held(&self.request) => return Ok(Some(pool)),
                None => doubt = doubt.or(self.unread(pool)),
            }
        }
        doubt.map_or(Ok(None), Err)
    }

    /// The failed read that hides a pool's types, if one does.
    pub fn unread(&self, pool: &Pool) -> Option<Kind> {
        let snapshot = self.scene.snapshot;
        match pool.group {
            None if pool.provider.group.is_some() => Some(Kind::Groups),
            Some(group)
                if pool.types.is_empty()
                    && pool.template.is_none()
                    && group.requirements.is_none() =>
            {
                Some(Kind::Templates)
            }
            _ => pool
                .types
                .iter()
                .any(|name| snapshot.types.get(name).is_none())
                .then_some(Kind::Types),
        }
    }
}
