//! Deployments that stand in their own way.

use crate::{
    explain::{
        Batch, Case, Code, Finding, Rank, Scene, Site, Step,
        words::{and, count},
    },
    fit::{Reason, Request},
    model::*,
};

fn is_old(case: &Case, task: &Task) -> bool {
    let owner = case
        .batch
        .service
        .and_then(|service| service.deployment_of(task));
    task.workload == case.batch.workload
        && owner
            .zip(case.batch.deployment)
            .is_some_and(|(own, new)| own.id != new.id)
}

/// Whether ECS may stop an old task before a new one runs.
pub(super) fn may_stop_first(service: &Service) -> bool {
    service.rollout == Rollout::Rolling && service.running() > service.floor()
}

/// How to give a rolling deployment room: a higher ceiling if `start_first`, and a lower floor.
pub fn deployment_steps(scene: &Scene, service: &Service, start_first: bool) -> Vec<Step> {
    let update = |minimum: u32, maximum: u32| {
        let template = "ecs update-service --cluster {cluster} --service {} --deployment-configuration minimumHealthyPercent={},maximumPercent={}";
        scene.aws(template, &[&service.name, &minimum, &maximum])
    };
    let desired = service.desired.max(1);
    let (maximum, minimum) = (
        100 + 100u32.div_ceil(desired),
        100 - 100u32.div_ceil(desired),
    );
    let raise = Step::change(
        format!("Raise maximumPercent to {maximum}, so that a new task starts first."),
        "needs room for one more task",
    )
    .run(update(service.min_healthy_percent, maximum));
    let risk = match desired {
        1 => format!(
            "AN OUTAGE: {} has one task, and nothing serves until the new one is ready",
            service.name
        ),
        _ => format!(
            "only {} of {desired} tasks serve during each swap",
            desired - 1
        ),
    };
    let lower = Step::change(
        format!("Or lower minimumHealthyPercent to {minimum}, so that an old task stops first."),
        risk,
    )
    .run(update(minimum, service.max_percent));
    let caution = if service.guarded {
        "; add its circuit breaker, alarms and hooks to the command, or they may be reset"
    } else {
        ""
    };
    start_first
        .then_some(raise)
        .into_iter()
        .chain([lower])
        .map(|step| Step {
            risk: step.risk + caution,
            ..step
        })
        .collect()
}

pub fn deployment_limits(scene: &Scene, batch: &Batch) -> Option<Finding> {
    let service = batch
        .service
        .filter(|service| service.rollout == Rollout::Rolling && !service.daemon)?;
    let has_old = service
        .deployments
        .iter()
        .any(|deployment| !deployment.primary && deployment.running > 0);
    if !batch.tasks.is_empty()
        || !has_old
        || service.running() < service.ceiling()
        || may_stop_first(service)
    {
        return None;
    }
    let summary = format!(
        "The deployment can neither start nor stop a task: maximumPercent {} allows {}, and minimumHealthyPercent {} keeps {}.",
        service.max_percent,
        count(service.ceiling(), "task"),
        service.min_healthy_percent,
        service.floor()
    );
    Some(
        Finding::new(Code::DeployLimits, Rank::NoTask, summary)
            .inferred(
                Kind::Services,
                format!(
                    "Desired {}, running {}. The maximum rounds down and the minimum up.",
                    service.desired,
                    service.running()
                ),
            )
            .steps(deployment_steps(scene, service, true)),
    )
}

/// The hosts that would take a new task if the old ones left, with those tasks and the room that they would leave.
pub(super) fn held_by_old<'a>(case: &Case<'a>) -> Vec<(&'a Site<'a>, Vec<&'a Task>, u32)> {
    if case
        .batch
        .service
        .is_none_or(|service| service.deployments.len() < 2)
    {
        return Vec::new();
    }
    let held = |(site, fit): &(&'a Site<'a>, crate::fit::Fit)| {
        let old: Vec<_> = site.holders().filter(|task| is_old(case, task)).collect();
        if old.is_empty() || fit.is_possible() || !site.host.takes_tasks() {
            return None;
        }
        let mut room = site.room.clone();
        for task in &old {
            let own: Option<Request> = case.scene.request_of(task);
            room.release(task, own.as_ref().or(Some(&case.request)));
        }
        let new_here = site
            .holders()
            .any(|task| task.workload == case.batch.workload && !is_old(case, task));
        let slots = room.slots(&case.request);
        (slots > 0 && !(fit.fails(Reason::DistinctInstance) && new_here))
            .then_some((*site, old, slots))
    };
    case.allowed().filter_map(held).collect()
}

pub fn deadlock(case: &Case) -> Option<Finding> {
    let service = case
        .batch
        .service
        .filter(|service| !service.daemon && !may_stop_first(service))?;
    let stuck = match case.pool {
        None => "no provider adds hosts".to_owned(),
        Some(pool) if !pool.scales() => format!("{} does not scale", pool.provider.name),
        Some(pool) if pool.at_max() && case.hosts_coming() == 0 => {
            format!("{} is at its maximum", pool.name())
        }
        Some(_) => return None,
    };
    let held = held_by_old(case);
    // Once one new task is up, ECS stops an old one and the rollout moves on.
    let moving = case.room_for > 0 && service.rollout == Rollout::Rolling;
    let (site, ..) = held.first().filter(|_| !moving)?;
    let rank = if case.covers_most(held.iter().map(|(.., slots)| slots).sum()) {
        Rank::Mend
    } else {
        Rank::Aside
    };
    let old = and(held
        .iter()
        .flat_map(|(_, old, _)| old)
        .map(|task| task.id.short()));
    let summary =
        format!("The old tasks hold what the new ones need and may not stop first, and {stuck}.");
    let rolling = service.rollout == Rollout::Rolling;
    let rule = if rolling {
        format!(
            "minimumHealthyPercent {} keeps {} running.",
            service.min_healthy_percent,
            count(service.floor(), "task")
        )
    } else {
        "A blue/green deployment keeps every old task until the new ones serve.".to_owned()
    };
    let hosts = if rolling { 1 } else { case.hosts_needed() };
    let add = match case.group() {
        Some((pool, group)) if pool.scales() => {
            super::raise_maximum(case.scene, group, group.max.saturating_add(hosts))
        }
        _ => Step::change(
            format!(
                "Add {} like {} for the rollout.",
                count(hosts, "host"),
                site.host.instance
            ),
            "costs more",
        ),
    };
    Some(
        Finding::new(Code::DeployDeadlock, rank, summary)
            .inferred(
                Kind::Tasks,
                format!(
                    "Old task {old} on {} holds the place.",
                    and(held.iter().map(|(site, ..)| &site.host.instance))
                ),
            )
            .reported(Kind::Services, rule)
            .step(add)
            .steps(if rolling {
                deployment_steps(case.scene, service, false)
            } else {
                Vec::new()
            }),
    )
}

pub fn rollout_failed(scene: &Scene, batch: &Batch) -> Option<Finding> {
    let (service, reason) = (batch.service?, batch.deployment?.failure.as_ref()?);
    let previous = service
        .deployments
        .iter()
        .find(|deployment| !deployment.primary);
    let back = previous.map(|previous| {
        let template = "ecs update-service --cluster {cluster} --service {} --task-definition {}";
        Step::change(
            format!("Roll back to {}.", previous.definition),
            "starts a deployment",
        )
        .run(scene.aws(template, &[&service.name, &previous.definition]))
    });
    let again = scene.aws(
        "ecs update-service --cluster {cluster} --service {} --force-new-deployment",
        &[&service.name],
    );
    Some(
        Finding::new(
            Code::RolloutFailed,
            Rank::Aside,
            "The rollout has failed: ECS starts no more of its tasks until you deploy again.",
        )
        .reported(Kind::Services, reason.to_string())
        .step(back)
        .step(
            Step::change(
                "Once the cause is mended, deploy again.",
                "replaces every task",
            )
            .run(again),
        ),
    )
}
