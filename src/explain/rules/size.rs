//! Requests that are too big.

use crate::{
    explain::{
        Case, Code, Finding, Pool, Prospect, Rank, Site, Step,
        words::{and, or},
    },
    fit::{Reason, Room},
    model::*,
};

/// A host with nothing on it but daemons, and with the GPUs that its type should have.
fn at_its_best(case: &Case, site: &Site) -> Room {
    let mut room = site
        .emptied()
        .less(case.pool.map(|pool| pool.overhead).unwrap_or_default());
    if let Some(kind) = site.kind.filter(|_| site.lacks_gpus()) {
        let whole = Room::of_type(kind, None);
        (room.free_gpus, room.total_gpus, room.shareable) =
            (whole.free_gpus, whole.total_gpus, whole.shareable);
    }
    room
}

pub fn never_fits(case: &Case) -> Option<Finding> {
    let request = &case.request;
    let holds = |site: &Site| at_its_best(case, site).fit(request).is_possible();
    let host_could = || case.allowed().any(|(site, _)| holds(site));
    let (name, room, rank) = match (case.pool, &case.prospects) {
        (Some(_), Some(prospects)) => {
            let mut allowed = prospects
                .iter()
                .filter(|prospect| prospect.eligibility.is_possible())
                .peekable();
            allowed.peek()?;
            if allowed.any(|prospect| prospect.resources.is_possible()) {
                return None;
            }
            let closest = case.closest_type()?;
            (
                &*closest.kind.name,
                closest.room.clone(),
                if host_could() {
                    Rank::OldHostsOnly
                } else {
                    Rank::Request
                },
            )
        }
        (Some(pool), None) => return beyond_requirements(case, pool).filter(|_| !host_could()),
        (None, _) => {
            // With its type unread, a host with no GPU may be a GPU host with a broken driver.
            let types_known =
                !request.gpu.is_some() || case.allowed().all(|(site, _)| site.kind.is_some());
            let sure = case.scene.snapshot.is_whole(Kind::Hosts) && types_known;
            if !sure
                || host_could()
                || case.large_enough().next().is_some()
                || !matches!(case.suitable_pool(), Ok(None))
            {
                return None;
            }
            let rooms = case
                .allowed()
                .map(|(site, _)| (site.host.type_name(), at_its_best(case, site)));
            let (name, room) = rooms.min_by_key(|(_, room)| {
                (
                    room.fit(request).short().count(),
                    std::cmp::Reverse(room.memory.sure),
                )
            })?;
            (name, room, Rank::Request)
        }
    };
    let fit = room.fit(request);
    let numbers: Vec<_> = fit
        .short()
        .map(|resource| room.against(request, resource))
        .collect();
    let owner = case.pool.map_or("in the cluster".to_owned(), |pool| {
        format!("that {} launches", pool.name())
    });
    let summary = format!(
        "No host {owner} can ever hold it. An empty {name} has {}.",
        numbers.join("; ")
    );
    let mut finding = Finding::new(Code::NeverFits, rank, summary).reported(
        Kind::Definitions,
        format!("{} asks for {request}.", case.batch.definition),
    );
    if fit.fails(Reason::Memory) {
        if let Some(kind) = case
            .scene
            .snapshot
            .types
            .get(name)
            .filter(|kind| kind.memory >= request.memory)
        {
            finding = finding.inferred(
                Kind::Types,
                format!(
                    "{name} is sold as {}, but the system keeps part of that.",
                    kind.memory
                ),
            );
        }
        let daemons = case
            .pool
            .map(|pool| pool.overhead.1)
            .filter(|memory| memory.0 > 0);
        finding = finding.inferred(
            Kind::Tasks,
            daemons.map_or(String::new(), |m| format!("Daemons take {m} of each host.")),
        );
    }
    if rank == Rank::OldHostsOnly {
        let older = and(case
            .allowed()
            .filter(|(site, _)| holds(site))
            .map(|(site, _)| site.host.type_name()));
        finding = finding.inferred(
            Kind::Templates,
            format!("Its older {older} hosts hold it, but it no longer launches those."),
        );
    }
    let larger = format!("Or run it on a larger type, whose hosts register {request}.");
    let steps = fit
        .short()
        .filter_map(|resource| shrink(case, &room, resource));
    Some(
        finding
            .steps(steps)
            .step(Step::change(larger, "costs more")),
    )
}

fn shrink(case: &Case, room: &Room, resource: Reason) -> Option<Step> {
    const SMALLER: &str =
        "that is less GPU memory, and ECS cannot know whether the model fits in it";
    let revise = |what: String, risk: &str| {
        Step::change(format!("Register a revision that asks for {what}."), risk)
    };
    Some(match (resource, room.slice) {
        (Reason::Memory, _) => revise(
            format!("at most {}", room.memory.sure),
            "the task is killed if it uses more",
        ),
        (Reason::Cpu, _) => revise(
            format!("at most {} CPU units", room.cpu.0),
            "it may run more slowly",
        ),
        (Reason::Gpu, Some(slice)) => revise(format!("{slice} of a GPU, a smaller GPU"), SMALLER),
        (Reason::Gpu, None) if room.total_gpus > 0 => match case.request.gpu {
            GpuRequest::Whole(_) => revise(
                format!("only {}", GpuRequest::Whole(room.total_gpus)),
                SMALLER,
            ),
            _ => revise("1 whole GPU".to_owned(), "each task takes a whole GPU"),
        },
        (Reason::GpuMemory, _) => revise(
            format!("at most {} of GPU memory", room.shareable.iter().max()?),
            SMALLER,
        ),
        (Reason::Ports, _) => revise(
            "a host port that the system does not reserve".to_owned(),
            "clients must follow",
        ),
        _ => return None,
    })
}

/// Attribute-based selection names no types, but its upper bounds can still rule the task out.
fn beyond_requirements(case: &Case, pool: &Pool) -> Option<Finding> {
    let (limits, request) = (pool.requirements(case.scene.snapshot)?, &case.request);
    let gpus = match request.gpu {
        GpuRequest::Whole(count) => count,
        other => other.is_some().into(),
    };
    let limit = (limits
        .max_gpus
        .filter(|max| *max < gpus)
        .map(|max| GpuRequest::Whole(max).to_string()))
    .or(limits
        .max_vcpus
        .map(Cpu::vcpus)
        .filter(|max| *max < request.cpu)
        .map(|max| max.to_string()))
    .or(limits
        .max_memory
        .filter(|max| *max <= request.memory)
        .map(|max| max.to_string()))?;
    let summary = format!(
        "No host can ever hold it: {} picks types with at most {limit}, and it needs {request}.",
        pool.name()
    );
    let widen = Step::change(
        format!("Widen the instance requirements of {}.", pool.name()),
        "costs more",
    );
    Some(Finding::new(Code::NeverFits, Rank::Request, summary).step(widen))
}

pub fn smallest_type(case: &Case) -> Option<Finding> {
    let (pool, group) = case
        .group()
        .filter(|(pool, _)| pool.provider.scaling.is_some())?;
    let (prospects, request) = (case.prospects.as_ref()?, &case.request);
    let (large, small): (Vec<&Prospect>, Vec<_>) = prospects
        .iter()
        .partition(|prospect| prospect.resources.is_possible());
    if !large
        .iter()
        .any(|prospect| prospect.eligibility.is_possible())
    {
        return None;
    }
    // AWS lets fractional and whole-GPU types share a provider, and does not say how the rule treats them.
    let fractional = matches!(request.gpu, GpuRequest::Fraction(_));
    let small: Vec<_> = small
        .into_iter()
        .filter(|p| !request.gpu.is_some() || p.kind.slice.is_some() == fractional)
        .collect();
    // Nor does it say which memory it compares, so a near miss counts only when the group is plainly not growing.
    let growing = case.hosts_coming() > 0;
    let plainly = |prospect: &&&Prospect| {
        !Room::of_type(prospect.kind, Some(prospect.kind.memory))
            .fit(request)
            .is_possible()
            || (!growing && !pool.at_max() && case.age() > Secs::minutes(5))
    };
    let smallest = small
        .iter()
        .filter(plainly)
        .min_by_key(|prospect| (prospect.kind.gpus, prospect.kind.memory))?;
    let numbers: Vec<_> = smallest
        .resources
        .short()
        .map(|resource| smallest.room.against(request, resource))
        .collect();
    let summary = format!(
        "ECS will not scale {} for it: it goes by the group's smallest type, and {} has {}.",
        group.name,
        smallest.kind.name,
        numbers.join("; ")
    );
    let (large, small) = (
        or(large.iter().map(|p| &p.kind.name)),
        and(small.iter().map(|p| &p.kind.name)),
    );
    let rank = if case
        .allowed()
        .any(|(site, _)| at_its_best(case, site).fit(request).is_possible())
    {
        Rank::OldHostsOnly
    } else {
        Rank::Request
    };
    Some(
        Finding::new(Code::SmallestType, rank, summary)
            .about(&group.name)
            .inferred(
                Kind::Groups,
                format!("{large} would hold it, but ECS leaves out any task that the smallest type cannot."),
            )
            .inferred(Kind::ReservationMetric, "CapacityProviderReservation does not count such a task, so it can look healthy.")
            .step(Step::change(format!("Run it on a provider whose group has only {large}."), "starts a deployment"))
            .step(Step::change(
                format!("Or remove {small} from {}.", group.name),
                "its other tasks get larger, dearer hosts",
            )),
    )
}
