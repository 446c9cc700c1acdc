//! Hosts that exist and should take the task, and fleets that are simply full.

use crate::{
    explain::{
        Case, Code, Finding, Rank, Scene, Site, Step, changes,
        words::{and, count},
    },
    fit::{Reason, Room, Verdict},
    model::*,
};

/// Agents drop for seconds and reads race, so a host is blamed only for a wait or a fault at least this old.
const SECOND_LOOK: Secs = Secs(150);

fn mend_rank(case: &Case, slots: u32) -> Rank {
    if case.covers_most(slots) {
        Rank::Mend
    } else {
        Rank::Aside
    }
}

fn replace(scene: &Scene, site: &Site) -> Option<Step> {
    let instance = &site.host.instance;
    scene.snapshot.groups.values().find(|group| {
        group
            .members
            .iter()
            .any(|member| member.instance == *instance)
    })?;
    let template = "autoscaling terminate-instance-in-auto-scaling-group --instance-id {} --no-should-decrement-desired-capacity";
    let risk = match site.host.task_count {
        0 => "EC2 may have no replacement".to_owned(),
        tasks => format!(
            "stops its {}, and EC2 may have no replacement",
            count(tasks, "running task")
        ),
    };
    Some(
        Step::change(format!("Or replace {instance}."), risk).run(scene.aws(template, &[instance])),
    )
}

pub fn agent_steps(scene: &Scene, site: &Site) -> Vec<Step> {
    let template = "ssm send-command --instance-ids {} --document-name AWS-RunShellScript --parameters commands={}";
    let restart = Step::change(
        format!("Restart the agent on {}.", site.host.instance),
        "low: containers keep running",
    );
    [
        Some(restart.run(scene.aws(template, &[&site.host.instance, &"systemctl restart ecs"]))),
        replace(scene, site),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub fn no_gpu_steps(scene: &Scene, site: &Site) -> Vec<Step> {
    let look = Step::look(format!(
        "Run nvidia-smi on {}, to see whether the driver works.",
        site.host.instance
    ));
    let ami =
        "Launch from the ECS GPU-optimized AMI, with ECS_ENABLE_GPU_SUPPORT=true in ecs.config.";
    let steps = [
        look.run(scene.aws("ssm start-session --target {}", &[&site.host.instance])),
        Step::change(ami, "affects new hosts only"),
    ];
    steps.into_iter().chain(replace(scene, site)).collect()
}

pub fn host_has_no_gpu(case: &Case) -> Option<Finding> {
    if !case.request.gpu.is_some() {
        return None;
    }
    let mended_slots = |site: &Site| {
        let whole = Room::of_type(site.kind?, None);
        let free_gpus = site.room.free_gpus + whole.total_gpus.saturating_sub(site.room.total_gpus);
        let room = Room {
            free_gpus,
            total_gpus: whole.total_gpus,
            shareable: whole.shareable,
            ..site.room.clone()
        };
        Some(room.slots(&case.request)).filter(|slots| *slots > 0)
    };
    let suspects = case.allowed().filter(|(site, fit)| {
        site.lacks_gpus() && fit.fails(Reason::Gpu) && site.host.takes_tasks()
    });
    let broken: Vec<_> = suspects
        .filter_map(|(site, _)| Some((*site, mended_slots(site)?)))
        .collect();
    let (first, _) = broken.first()?;
    let every_new =
        !case.models.is_empty() && case.models.iter().all(|site| site.room.total_gpus == 0);
    let rank = if every_new {
        Rank::EveryNewHost
    } else {
        mend_rank(case, broken.iter().map(|(_, slots)| slots).sum())
    };
    let (hosts, type_name) = (
        and(broken.iter().map(|(site, _)| &site.host.instance)),
        first.host.type_name(),
    );
    let summary = match first.room.total_gpus {
        0 => format!(
            "{hosts} ({type_name}) registered with no GPU: the AMI lacks a working driver, or GPU support is off."
        ),
        gpus => format!(
            "{hosts} ({type_name}) registered only {gpus} of its {} GPUs.",
            first.kind?.gpus
        ),
    };
    let good = case
        .funnel
        .iter()
        .map(|(site, _)| *site)
        .filter(|site| !site.lacks_gpus() && site.room.total_gpus > 0);
    Some(
        Finding::new(Code::HostHasNoGpu, rank, summary)
            .about(&hosts)
            .reported(
                Kind::Hosts,
                format!(
                    "Its AMI is {}.",
                    case.scene.image(first.host.image().unwrap_or("not known"))
                ),
            )
            .inferred(
                Kind::Hosts,
                changes::between_hosts(case.scene, first.host, good),
            )
            .steps(no_gpu_steps(case.scene, first)),
    )
}

pub fn agent_disconnected(case: &Case) -> Option<Finding> {
    let only_fault = |fit: crate::fit::Fit| {
        fit.fails(Reason::Disconnected) && fit.without(Reason::Disconnected).is_possible()
    };
    let alive = |site: &Site| !case.scene.snapshot.is_gone(&site.host.instance);
    let deaf: Vec<_> = case
        .funnel
        .iter()
        .filter(|(site, fit)| only_fault(*fit) && alive(site))
        .map(|(site, _)| *site)
        .collect();
    let first = deaf.first()?;
    let rank = mend_rank(
        case,
        deaf.iter().map(|site| site.room.slots(&case.request)).sum(),
    );
    let hosts = and(deaf.iter().map(|site| &site.host.instance));
    let seen_twice = deaf.iter().any(|site| {
        site.host
            .disconnected_since
            .is_some_and(|at| case.scene.now - at >= Secs(45))
    });
    if case.age() < SECOND_LOOK && !seen_twice {
        let summary = format!(
            "{hosts} has room, but its agent is disconnected. Agents often come back within a minute."
        );
        let can_grow = case
            .pool
            .is_some_and(|pool| pool.scales() && !pool.at_max());
        return (rank == Rank::Mend && !can_grow).then(|| {
            Finding::new(Code::Unknown, rank, summary).step(Step::look("Look again in a minute."))
        });
    }
    Some(
        Finding::new(
            Code::AgentDisconnected,
            rank,
            format!("{hosts} has room for it, but the ECS agent there is disconnected."),
        )
        .about(&hosts)
        .reported(
            Kind::Hosts,
            format!(
                "agentConnected is false; the agent is version {}.",
                first.host.agent
            ),
        )
        .steps(agent_steps(case.scene, first)),
    )
}

pub fn gpu_leaked(case: &Case) -> Option<Finding> {
    if case.age() < SECOND_LOOK {
        return None;
    }
    let freed_slots = |site: &Site| {
        let leaked = Some(site.leaked_gpus()).filter(|leaked| *leaked > 0)?;
        // A task that AWS lists without its GPU ids may still hold them.
        let hides = |task: &Task| {
            task.gpus().next().is_none()
                && case.scene.request_of(task).is_some_and(|r| r.gpu.is_some())
        };
        let room = Room {
            free_gpus: site.room.free_gpus + leaked,
            ..site.room.clone()
        };
        Some(room.slots(&case.request)).filter(|slots| *slots > 0 && !site.holders().any(hides))
    };
    let suspects = case
        .allowed()
        .filter(|(site, fit)| fit.fails(Reason::Gpu) && site.host.takes_tasks());
    let leaking: Vec<_> = suspects
        .filter_map(|(site, _)| Some((*site, freed_slots(site)?)))
        .collect();
    let (first, _) = leaking.first()?;
    let hosts = and(leaking.iter().map(|(site, _)| &site.host.instance));
    let gpus = count(
        leaking
            .iter()
            .map(|(site, _)| site.leaked_gpus())
            .sum::<u32>(),
        "GPU",
    );
    let rank = mend_rank(case, leaking.iter().map(|(_, slots)| slots).sum());
    Some(
        Finding::new(Code::GpuLeaked, rank, format!("ECS counts {gpus} on {hosts} as taken, but no task holds it."))
            .about(&hosts)
            .inferred(
                Kind::Hosts,
                "The GPU is missing from remainingResources, and from the gpuIds of every task on the host.",
            )
            .steps(agent_steps(case.scene, first)),
    )
}

/// A host may have room, or be broken, for all that we could read.
pub fn undecided(case: &Case) -> Option<Finding> {
    let snapshot = case.scene.snapshot;
    if !snapshot.is_whole(Kind::Hosts) {
        return Some(Finding::undecided(
            Rank::Request,
            Kind::Hosts,
            "whether a host has room for it",
        ));
    }
    let wants_gpu = case.request.gpu.is_some();
    if wants_gpu
        && case
            .allowed()
            .any(|(site, _)| site.kind.is_none() && site.room.total_gpus == 0)
        && !snapshot.is_whole(Kind::Types)
    {
        return Some(Finding::undecided(
            Rank::EveryNewHost,
            Kind::Types,
            "whether a host with no GPU should have one",
        ));
    }
    let unaccounted = |site: &Site| {
        let held = || site.holders().flat_map(Task::gpus).count() as u32;
        !site.tasks_known
            && held() + site.room.free_gpus < site.room.total_gpus
            && site.host.task_count as usize <= site.holders().count()
    };
    if wants_gpu && case.age() >= SECOND_LOOK && case.allowed().any(|(site, _)| unaccounted(site)) {
        return Some(Finding::undecided(
            Rank::Mend,
            Kind::Tasks,
            "whether a task holds each reserved GPU",
        ));
    }
    let (site, fit) = case
        .funnel
        .iter()
        .find(|(_, fit)| fit.verdict() == Verdict::Unknown)?;
    let doubts = and(fit.doubts().map(Reason::phrase));
    let summary = format!(
        "Cannot tell whether {} can take it: it has room, but may be {doubts}.",
        site.host.instance
    );
    let filter = case.request.member_of.first().map(|query| {
        let command = case.scene.aws(
            "ecs list-container-instances --cluster {cluster} --filter {}",
            &[&query.text],
        );
        Step::look("Ask ECS which hosts match the constraint.").run(command)
    });
    Some(Finding::new(Code::Unknown, Rank::Mend, summary).step(filter))
}

pub fn fleet_full(case: &Case) -> Option<Finding> {
    if case.pool.is_some()
        || !matches!(case.suitable_pool(), Ok(None))
        || super::request::one_per_host(case).is_some()
    {
        return None;
    }
    let (lacks, daemon) = (
        case.short(),
        case.batch.service.is_some_and(|service| service.daemon),
    );
    let state = lacks.first().map_or("unavailable", |_| "full");
    let summary = match (case.funnel.is_empty(), daemon) {
        (true, _) => "The cluster has no host, and no capacity provider will add one.".to_owned(),
        (_, true) => format!(
            "The hosts that lack this daemon are {state}, and ECS never scales out for a daemon."
        ),
        (_, false) => {
            format!("Every host that it may use is {state}, and no capacity provider will add one.")
        }
    };
    let trunk = lacks.contains(&Reason::Eni).then(|| {
        Step::change(
            "Turn on ENI trunking, then replace the hosts.",
            "changes a default for the whole account",
        )
        .run(case.scene.aws(
            "ecs put-account-setting-default --name awsvpcTrunking --value enabled",
            &[],
        ))
    });
    let first = if daemon {
        Step::change(
            "Lower the daemon's reservation to what the hosts have left.",
            "starts a deployment",
        )
    } else {
        Step::change(
            format!(
                "Add {} to the cluster, or a capacity provider.",
                count(case.hosts_needed(), "host")
            ),
            "costs more",
        )
    };
    Some(
        Finding::new(Code::FleetFull, Rank::Full, summary)
            .step(first)
            .step(trunk)
            .step(lacks.first().map(|_| {
                Step::change(
                    "Or move a task that holds the room.",
                    "interrupts that task",
                )
            })),
    )
}
