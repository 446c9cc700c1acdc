//! A task that has its place and is coming up.

use super::{
    Code, Finding, Outlook, Rank, Scene, Site, Step, Usual, crash, rules::agent_steps, words::and,
};
use crate::model::*;

/// When the task got its host, as nearly as AWS says.
pub fn placed_at(scene: &Scene, task: &Task) -> Time {
    let registered = scene.site_of(task).map(|site| site.host.registered_at);
    let placed = [task.connected_at, registered]
        .into_iter()
        .flatten()
        .fold(task.created_at, Time::max);
    task.pull_started_at
        .or(task.started_at)
        .map_or(placed, |began| placed.min(began))
        .min(scene.now)
}

pub fn starting(scene: &Scene, task: &Task) -> Finding {
    let site = scene.site_of(task);
    let place = site.map_or(
        if task.on_fargate() {
            "Fargate"
        } else {
            "its host"
        },
        |site| &site.host.instance,
    );
    let elapsed = scene.now - placed_at(scene, task);
    if task.status == TaskStatus::Running {
        return not_ready(scene, task, place);
    }
    if task.host.is_some() && site.is_none() && !scene.snapshot.is_whole(Kind::Hosts) {
        return Finding::undecided(
            Rank::UnderWay,
            Kind::Hosts,
            "whether the task's host is at work on it",
        );
    }
    let deaf = |site: &&Site| {
        site.host
            .disconnected_since
            .is_some_and(|at| elapsed > Secs(150) || scene.now - at >= Secs(45))
    };
    if let Some(site) = site.filter(deaf) {
        return Finding::new(
            Code::AgentDisconnected,
            Rank::Mend,
            format!("It is placed on {place}, but the ECS agent there is disconnected."),
        )
        .about(place)
        .reported(Kind::Hosts, "agentConnected is false.")
        .steps(agent_steps(scene, site));
    }
    let describe = scene.aws(
        "ecs describe-tasks --cluster {cluster} --tasks {}",
        &[&task.id],
    );
    let timed = |finding: Finding, usual: Usual, at_least: Secs, then: Secs, advice: &str| {
        if elapsed <= usual.limit(at_least) {
            // Past the usual time, all that is known is that it should end before the limit.
            let left = if elapsed < usual.time {
                usual.time - elapsed
            } else {
                Secs((usual.limit(at_least) - elapsed).0 / 2)
            };
            return finding.progressing(left + then);
        }
        let summary = format!("{} That is far longer than usual.", finding.summary);
        Finding { summary, ..finding }
            .outlook(Outlook::Unknown)
            .step(Step::look(advice).run(describe.clone()))
    };
    let pull = scene.usual_pull(&task.workload, &task.definition);
    if task.status == TaskStatus::Provisioning {
        let summary = format!(
            "It is placed on {place}, and has waited {elapsed} for its network interface ({}).",
            Usual::NETWORK
        );
        let advice = "Check the attachment's status, and that its subnet has free addresses.";
        return timed(
            Finding::new(Code::AttachingNetwork, Rank::UnderWay, summary),
            Usual::NETWORK,
            Secs::minutes(4),
            pull.time,
            advice,
        );
    }
    let ahead = site
        .map(|site| stopping_ahead(scene, site, task))
        .unwrap_or_default();
    if let Some(first) = ahead.first() {
        let names = and(ahead
            .iter()
            .map(|old| format!("{} ({})", old.workload.name(), old.id.short())));
        let stopping = first
            .stop
            .as_ref()
            .map_or(Secs::ZERO, |stop| scene.now - stop.at);
        let timeout = scene
            .snapshot
            .definitions
            .get(&first.definition)
            .and_then(|d| d.containers.iter().filter_map(|c| c.stop_timeout).max());
        let timeout = timeout.unwrap_or(Secs(30));
        let summary = format!(
            "It is placed on {place}, behind {names}, which has been stopping for {stopping}."
        );
        let finding = Finding::new(Code::WaitingForStop, Rank::UnderWay, summary).inferred(
            Kind::Tasks,
            "ECS hands out a task's resources when it asks it to stop; the agent waits until it has.",
        );
        if stopping <= timeout + Secs::minutes(5) {
            return finding.progressing((timeout - stopping).max(Secs::ZERO) + pull.time);
        }
        let look = Step::look(format!(
            "See why {} does not stop: its stop timeout is {timeout}.",
            first.id.short()
        ));
        return finding.outlook(Outlook::Unknown).step(look.run(scene.aws(
            "ecs describe-tasks --cluster {cluster} --tasks {}",
            &[&first.id],
        )));
    }
    if task.status == TaskStatus::Activating && task.pull_stopped_at.is_some() {
        let summary = format!(
            "Its containers are up on {place}, and ECS is registering it with its load balancer or discovery service."
        );
        return timed(
            Finding::new(Code::NotReady, Rank::UnderWay, summary),
            pull,
            Secs::minutes(15),
            Secs(30),
            "Check the target's health.",
        );
    }
    let summary =
        format!("It is placed on {place}, and has been pulling its image for {elapsed} ({pull}).");
    let finding = Finding::new(Code::PullingImage, Rank::UnderWay, summary).inferred(
        Kind::Tasks,
        format!(
            "It is {}. The agent reports pull times only afterwards.",
            task.status
        ),
    );
    timed(
        finding,
        pull,
        Secs::minutes(10),
        Usual::START.time,
        "Check the host's disk and its route to the registry, and any container that it depends on.",
    )
}

/// The stopping tasks whose resources this one was given.
fn stopping_ahead<'a>(scene: &Scene, site: &Site<'a>, task: &Task) -> Vec<&'a Task> {
    let stopping = || {
        site.tasks
            .iter()
            .copied()
            .filter(|other| other.stop.is_some())
    };
    let overbooked = stopping().map(|t| t.cpu).sum::<Cpu>() > site.host.remaining.cpu
        || stopping().map(|t| t.memory).sum::<MiB>() > site.host.remaining.memory;
    let ports = |task: &Task| {
        scene
            .request_of(task)
            .map(|request| request.ports)
            .unwrap_or_default()
    };
    let clashes = |other: &&Task| {
        overbooked
            || other.gpus().any(|gpu| {
                task.gpus().any(|own| own == gpu)
                    && site
                        .host
                        .devices
                        .iter()
                        .all(|d| d.id != *gpu || d.mode != GpuMode::Shared)
            })
            || ports(other).iter().any(|port| ports(task).contains(port))
    };
    if task.pull_started_at.is_some() {
        Vec::new()
    } else {
        stopping().filter(clashes).collect()
    }
}

fn not_ready(scene: &Scene, task: &Task, place: &str) -> Finding {
    let running = scene.now - task.started_at.unwrap_or(task.created_at);
    let logs = crash::logs(scene, task);
    if task.health == Health::Unhealthy {
        return Finding::new(
            Code::HealthCheckFailing,
            Rank::Mend,
            format!(
                "It runs on {place}, and fails its health check. This is not a capacity problem."
            ),
        )
        .reported(Kind::Tasks, "healthStatus is UNHEALTHY.")
        .step(logs);
    }
    let check = scene
        .snapshot
        .definitions
        .get(&task.definition)
        .and_then(Definition::health_check);
    let allowance = check.map_or(Secs::ZERO, HealthCheck::allowance);
    let summary = format!(
        "It has run on {place} for {running}, and has not passed its health check yet (allowed {allowance})."
    );
    let finding = Finding::new(Code::NotReady, Rank::UnderWay, summary)
        .reported(Kind::Tasks, "healthStatus is UNKNOWN.");
    if running <= allowance + Secs::minutes(2) {
        finding.progressing(
            check.map_or(Secs::ZERO, |check| check.start_period.max(check.interval)) - running,
        )
    } else {
        finding.outlook(Outlook::Unknown).step(logs)
    }
}
