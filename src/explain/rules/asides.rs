//! What began or worsens a wait, without being its cause.

use crate::{
    explain::{
        Case, Code, Finding, Rank, Site, Step,
        words::{and, count},
    },
    fit::{Reason, Verdict},
    model::*,
};

pub fn spot_interrupted(case: &Case) -> Option<Finding> {
    let (scene, from) = (case.scene, case.batch.since - Secs::minutes(10));
    let activities = case.pool.map_or(&[][..], |pool| pool.activities).iter();
    let reclaimed = activities
        .filter(|a| a.at >= from && a.cause.contains("Spot Instance interruption"))
        .filter_map(|a| a.instance());
    let lost = scene
        .tasks_of(&case.batch.workload)
        .iter()
        .filter_map(|task| {
            let stop = task.stop.as_ref().filter(|stop| stop.at >= from)?;
            let named = id_in(&stop.reason, "i-");
            let instance = named.or_else(|| Some(&scene.site_of(task)?.host.instance));
            let spot = instance
                .and_then(|id| scene.snapshot.instance(id))
                .is_some_and(|known| known.market == Market::Spot);
            (stop.code == "SpotInterruption" || (spot && stop.code == "TerminationNotice"))
                .then_some(instance.unwrap_or("a host"))
        });
    let leaving = case
        .funnel
        .iter()
        .filter(|(site, _)| !site.host.takes_tasks())
        .map(|(site, _)| &*site.host.instance);
    let hosts = and(reclaimed
        .chain(lost)
        .chain(leaving.filter(|id| scene.snapshot.spot_notices.get(*id).is_some())));
    (!hosts.is_empty()).then(|| {
        Finding::new(
            Code::SpotInterrupted,
            Rank::Aside,
            format!("EC2 took back the Spot capacity of {hosts}."),
        )
    })
}

pub fn host_draining(case: &Case) -> Option<Finding> {
    let would_hold = |site: &&Site| site.emptied().fit(&case.request).is_possible();
    let draining: Vec<_> = case
        .allowed()
        .filter(|(_, fit)| fit.fails(Reason::Draining))
        .map(|(site, _)| *site)
        .filter(would_hold)
        .collect();
    let first = draining.first()?.host;
    let staying = case
        .scene
        .snapshot
        .spot_notices
        .get(&first.instance)
        .is_none()
        && case.group().is_none_or(|(_, group)| {
            group
                .counted()
                .any(|member| member.instance == first.instance)
        });
    let template = "ecs update-container-instances-state --cluster {cluster} --container-instances {} --status ACTIVE";
    let back = Step::change(
        format!(
            "If its drain is no longer wanted, put {} back in service.",
            first.instance
        ),
        "it may be draining for a fault",
    )
    .run(case.scene.aws(template, &[&first.id]));
    let summary = format!(
        "Draining, so taking no task: {}.",
        and(draining.iter().map(|site| &site.host.instance))
    );
    Some(Finding::new(Code::HostDraining, Rank::Aside, summary).step(staying.then_some(back)))
}

pub fn host_outside_provider(case: &Case) -> Option<Finding> {
    let provider = &case.pool?.provider.name;
    let outside = case.scene.sites.iter().filter(|site| {
        (!case.request.gpu.is_some() || site.room.free_gpus > 0)
            && site.host.provider.as_ref() != Some(provider)
            && site.fit(&case.request).verdict() == Verdict::Yes
    });
    // ECS does not know how much GPU memory the model needs.
    let usual = case
        .prospects
        .iter()
        .flatten()
        .map(|prospect| prospect.kind.gpu_memory)
        .min()
        .filter(|_| case.request.gpu.is_some());
    let name = |site: &Site| match site.kind.filter(|kind| Some(kind.gpu_memory) < usual) {
        Some(kind) => {
            format!(
                "{} (a smaller GPU: {}, {:.0} GiB)",
                site.host.instance,
                kind.gpu_model,
                kind.gpu_memory.gib()
            )
        }
        None => site.host.instance.to_string(),
    };
    let hosts = and(outside.take(50).map(name));
    let summary = format!("{hosts} has room, but only hosts of the provider {provider} count.");
    (!hosts.is_empty()).then(|| Finding::new(Code::HostOutsideProvider, Rank::Aside, summary))
}

pub fn gpus_fragmented(case: &Case) -> Option<Finding> {
    let usable = || {
        case.allowed()
            .map(|(site, _)| *site)
            .filter(|site| site.host.takes_tasks() && site.room.slice.is_none())
    };
    let wanted = match case.request.gpu {
        GpuRequest::Whole(count @ 2..) => count,
        GpuRequest::All => usable()
            .map(|site| site.room.total_gpus)
            .filter(|gpus| *gpus > 1)
            .min()?,
        _ => return None,
    };
    let free: u32 = usable().map(|site| site.room.free_gpus).sum();
    let hosts = and(usable()
        .filter(|site| site.room.free_gpus > 0)
        .map(|site| &site.host.instance));
    if free < wanted || usable().any(|site| site.room.free_gpus >= wanted) {
        return None;
    }
    let holders = usable()
        .filter(|site| site.room.free_gpus > 0)
        .flat_map(|site| site.holders())
        .filter(|task| task.gpus().next().is_some());
    let spreaders = and(holders.filter_map(|task| {
        let service = case.scene.service_of(&task.workload)?;
        let strategy = service
            .placement_strategy
            .first()
            .map_or("spread by zone, the default", |strategy| strategy);
        (!strategy.starts_with("binpack")).then(|| format!("{} ({strategy})", service.name))
    }));
    let blame = if spreaders.is_empty() {
        String::new()
    } else {
        format!(" Scattered by {spreaders}.")
    };
    let summary = format!(
        "{} are free on {hosts}, but no host has {wanted}.{blame}",
        count(free, "GPU")
    );
    let pack = Step::change(
        "Place small GPU tasks with the binpack strategy, so that whole hosts stay free.",
        "more tasks share each host's fate",
    );
    Some(Finding::new(Code::GpusFragmented, Rank::Aside, summary).step(pack))
}
