//! Hosts that exist and should take the task, and fleets that are simply full.

use super::{Doubt, request::hosts_running_it_already};
use crate::{
    explain::{ClusterIndex, Code, Finding, IndexedHost, Rank, Remedy, Unplaced},
    fit::{Fit, Reason, can_trunk},
    model::*,
};

/// Agents drop for seconds and reads race, so a host is blamed only for a wait at least this old…
pub const SECOND_LOOK: Secs = Secs(150);
/// …or once a poller has seen its agent away for this long.
const AGENT_AWAY: Secs = Secs(45);

/// Each names hosts that would take the task, were they mended.
pub enum HostFault<'a> {
    NoGpu(Vec<&'a IndexedHost<'a>>),
    /// No host of this AMI has registered yet.
    ImageHasNoDriver(&'a ImageId),
    AgentDisconnected(Vec<&'a IndexedHost<'a>>),
    GpuLeaked(Vec<&'a IndexedHost<'a>>),
    FleetFull,
}

pub fn agent_is_away(host: &Host, waited: Secs, now: Time) -> bool {
    host.disconnected_since
        .is_some_and(|at| waited >= SECOND_LOOK || now - at >= AGENT_AWAY)
}

/// Only a member of a group comes back once it is terminated.
fn replace<'a>(cluster: &ClusterIndex, host: &'a IndexedHost<'a>) -> Option<Remedy<'a>> {
    let group = cluster
        .snapshot
        .group_of(cluster.snapshot.providers.get(host.provider.as_ref()?)?)?;
    group
        .members
        .iter()
        .any(|member| member.instance == host.instance)
        .then_some(Remedy::ReplaceHost(host))
}

pub fn agent_remedies<'a>(cluster: &ClusterIndex, host: &'a IndexedHost<'a>) -> Vec<Remedy<'a>> {
    [Remedy::RestartAgent(host)]
        .into_iter()
        .chain(replace(cluster, host))
        .collect()
}

pub fn driver_remedies<'a>(cluster: &ClusterIndex, host: &'a IndexedHost<'a>) -> Vec<Remedy<'a>> {
    [Remedy::CheckDriver(host)]
        .into_iter()
        .chain(replace(cluster, host))
        .collect()
}

/// The hosts that would take some of its tasks once mended, and the rank of mending them.
fn mendable<'a>(
    case: &Unplaced<'a>,
    slots_once_mended: impl Fn(&IndexedHost, Fit) -> u32,
) -> Option<(Vec<&'a IndexedHost<'a>>, Rank)> {
    let mut hosts = Vec::new();
    let mut slots = 0u32;
    for (host, fit) in case.allowed() {
        let gained = slots_once_mended(host, fit);
        if gained > 0 {
            hosts.push(host);
            slots = slots.saturating_add(gained);
        }
    }
    let rank = if case.is_mostly_served_by(slots) {
        Rank::Mend
    } else {
        Rank::Aside
    };
    (!hosts.is_empty()).then_some((hosts, rank))
}

pub fn host_has_no_gpu<'a>(case: &'a Unplaced<'a>) -> Option<Finding<'a>> {
    let every_new_host = case.request.gpu.is_some()
        && case
            .pool
            .is_some_and(|pool| pool.new_hosts_lack_gpus(case.cluster.snapshot));
    if let Some(pool) = case
        .pool
        .filter(|pool| every_new_host && pool.current.is_empty())
    {
        let fault = HostFault::ImageHasNoDriver(pool.template?.image.as_ref()?);
        return Some(
            Finding::new(Code::HostHasNoGpu, Rank::EveryNewHost, fault).about(pool.name()),
        );
    }

    let (hosts, rank) = match case.pool.filter(|_| every_new_host) {
        Some(pool) => (
            pool.current
                .iter()
                .copied()
                .filter(|host| host.lacks_gpus())
                .collect(),
            Rank::EveryNewHost,
        ),
        None => mendable(case, |host, fit| {
            let is_suspect = fit.fails(Reason::Gpu) && host.lacks_gpus() && host.takes_tasks();
            if is_suspect {
                host.with_its_gpus(host.room.clone()).slots(&case.request)
            } else {
                0
            }
        })?,
    };

    let first = *hosts.first()?;
    let subject = case
        .pool
        .filter(|_| every_new_host)
        .map_or(&*first.instance, |pool| pool.name());
    let finding = Finding::new(Code::HostHasNoGpu, rank, HostFault::NoGpu(hosts));
    // Another host from the same template would be no better.
    let remedies = if every_new_host {
        vec![Remedy::CheckDriver(first)]
    } else {
        driver_remedies(case.cluster, first)
    };
    Some(finding.about(subject).remedies(remedies))
}

pub fn agent_disconnected<'a>(case: &'a Unplaced<'a>) -> Option<Finding<'a>> {
    let (hosts, rank) = mendable(case, |host, fit| {
        let is_only_fault =
            fit.fails(Reason::Disconnected) && fit.without(Reason::Disconnected).is_possible();
        if is_only_fault {
            host.room.slots(&case.request)
        } else {
            0
        }
    })?;

    if !hosts
        .iter()
        .any(|host| agent_is_away(host, case.waited(), case.cluster.now))
    {
        let can_grow =
            case.pool.is_some_and(|pool| pool.scales()) && !case.account.passes_maximum();
        return (rank == Rank::Mend && !can_grow)
            .then(|| Finding::new(Code::Unknown, rank, Doubt::AgentsJustDropped(hosts)));
    }
    let first = *hosts.first()?;
    let finding = Finding::new(
        Code::AgentDisconnected,
        rank,
        HostFault::AgentDisconnected(hosts),
    );
    Some(
        finding
            .about(&first.instance)
            .remedies(agent_remedies(case.cluster, first)),
    )
}

pub fn gpu_leaked<'a>(case: &'a Unplaced<'a>) -> Option<Finding<'a>> {
    if case.waited() < SECOND_LOOK {
        return None;
    }
    // A task that AWS lists without its GPU ids may still hold them.
    let hides_gpus = |task: &Task| {
        task.gpus().next().is_none()
            && case
                .cluster
                .request_of(task)
                .is_some_and(|request| request.gpu.is_some())
    };
    let (hosts, rank) = mendable(case, |host, fit| {
        if !fit.fails(Reason::Gpu)
            || !host.takes_tasks()
            || host.leaked_gpus() == 0
            || host.holders().any(hides_gpus)
        {
            return 0;
        }
        let mut room = host.room.clone();
        room.free_gpus += host.leaked_gpus();
        room.slots(&case.request)
    })?;

    let first = *hosts.first()?;
    let finding = Finding::new(Code::GpuLeaked, rank, HostFault::GpuLeaked(hosts));
    Some(
        finding
            .about(&first.instance)
            .remedies(agent_remedies(case.cluster, first)),
    )
}

pub fn fleet_full<'a>(case: &'a Unplaced<'a>) -> Option<Finding<'a>> {
    if !case.has_no_provider() || hosts_running_it_already(case).is_some() {
        return None;
    }
    let trunking_would_help = case.closest_host().is_some_and(|(host, fit)| {
        fit.fails(Reason::Eni) && !host.is_trunked() && can_trunk(host.type_name())
    });
    let trunking = trunking_would_help.then_some(Remedy::EnableTrunking);
    Some(Finding::new(Code::FleetFull, Rank::Full, HostFault::FleetFull).remedies(trunking))
}
