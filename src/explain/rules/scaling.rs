//! Why nobody asks EC2 for a host.

use std::collections::BTreeMap;

use crate::{
    explain::{
        Case, Code, Finding, Pool, Rank, Scene, Step,
        words::{and, count},
    },
    model::*,
};

const PROVISIONING_LIMIT: usize = 500;

pub fn raise_maximum(scene: &Scene, group: &Group, to: u32) -> Step {
    let template =
        "autoscaling update-auto-scaling-group --auto-scaling-group-name {} --max-size {}";
    let risk = format!(
        "you pay for up to {}",
        count(to.saturating_sub(group.max), "more host")
    );
    Step::change(
        format!(
            "Raise the maximum of {} from {} to {to}.",
            group.name, group.max
        ),
        risk,
    )
    .run(scene.aws(template, &[&group.name, &to]))
}

pub fn resume(scene: &Scene, group: &Group, processes: &[Process]) -> Step {
    let template = format!(
        "autoscaling resume-processes --auto-scaling-group-name {{}} --scaling-processes{}",
        " {}".repeat(processes.len())
    );
    let values: Vec<&dyn std::fmt::Display> = [&group.name as _]
        .into_iter()
        .chain(processes.iter().map(|p| p as _))
        .collect();
    Step::change(
        format!("Resume {}.", and(processes)),
        "someone may have suspended it on purpose",
    )
    .run(scene.aws(&template, &values))
}

pub fn restore_scaling(scene: &Scene, provider: &Provider, text: &str) -> Step {
    let template = "ecs update-capacity-provider --name {} --auto-scaling-group-provider managedScaling={status=ENABLED,targetCapacity={}}";
    let target = provider
        .scaling
        .as_ref()
        .map_or(100, |scaling| scaling.target);
    Step::change(text, "ECS will also remove idle hosts")
        .run(scene.aws(template, &[&provider.name, &target]))
}

pub fn use_provider(scene: &Scene, workload: &WorkloadId, provider: &ProviderName) -> Step {
    let step = Step::change(
        format!("Run it with the capacity provider {provider} in place of a launch type."),
        "replaces every task",
    );
    let template = "ecs update-service --cluster {cluster} --service {} --capacity-provider-strategy capacityProvider={},weight=1 --force-new-deployment";
    Step {
        command: workload
            .service()
            .map(|service| scene.aws(template, &[&service, provider])),
        ..step
    }
}

fn by_hand(case: &Case, group: &Group) -> Option<Step> {
    let desired = group
        .desired
        .saturating_add(case.hosts_needed())
        .min(group.max);
    let template =
        "autoscaling set-desired-capacity --auto-scaling-group-name {} --desired-capacity {}";
    let step = Step::change(
        format!(
            "For now, raise the desired capacity from {} to {desired}.",
            group.desired
        ),
        "costs more",
    );
    (desired > group.desired).then(|| step.run(case.scene.aws(template, &[&group.name, &desired])))
}

pub fn bypassed(case: &Case) -> Option<Finding> {
    let pool = match case.pool.is_none().then(|| case.suitable_pool())? {
        Ok(pool) => pool?,
        Err(kind) => {
            return Some(Finding::undecided(
                Rank::ScalingOff,
                kind,
                "whether a capacity provider could run it",
            ));
        }
    };
    let provider = &pool.provider.name;
    let summary = format!(
        "It runs with a launch type, so ECS never scales for it, though the provider {provider} could run it."
    );
    Some(
        Finding::new(Code::ProviderBypassed, Rank::ScalingOff, summary)
            .reported(
                Kind::Services,
                "launchType is EC2, with no capacityProviderStrategy.",
            )
            .step(use_provider(case.scene, &case.batch.workload, provider)),
    )
}

pub fn disabled(case: &Case) -> Option<Finding> {
    let (pool, group) = case.group().filter(|(pool, _)| !pool.scales())?;
    let summary = format!(
        "Managed scaling is off for {}, so ECS will not add a host to {}.",
        pool.provider.name, group.name
    );
    Some(
        Finding::new(Code::ScalingDisabled, Rank::ScalingOff, summary)
            .about(&group.name)
            .reported(Kind::Providers, "managedScaling.status is DISABLED.")
            .step(by_hand(case, group))
            .step(restore_scaling(
                case.scene,
                pool.provider,
                "Turn managed scaling on.",
            )),
    )
}

pub fn suspended(case: &Case) -> Option<Finding> {
    let (pool, group) = case.group()?;
    let arriving = case.hosts_booting() >= case.hosts_needed();
    let (process, rank, effect) = if group.suspends(Process::Launch) && !arriving {
        (
            Process::Launch,
            Rank::LaunchSuspended,
            "it starts no instance",
        )
    } else if group.suspends(Process::AlarmNotification) && pool.scales() {
        (
            Process::AlarmNotification,
            Rank::ScalingOff,
            "it ignores ECS's requests to grow",
        )
    } else {
        return None;
    };
    let reason = group.suspension(process).map(Text::to_string);
    Some(
        Finding::new(
            Code::GroupSuspended,
            rank,
            format!(
                "{} has its {process} process suspended, so {effect}.",
                group.name
            ),
        )
        .about(&group.name)
        .reported(Kind::Groups, reason.unwrap_or_default())
        .step(resume(case.scene, group, &[process])),
    )
}

pub fn at_max(case: &Case) -> Option<Finding> {
    let (pool, group) = case.group()?;
    let coming = case.hosts_coming();
    let beyond = case.hosts_needed().saturating_sub(coming);
    let sufficient = group.desired.saturating_add(beyond);
    if beyond == 0 || sufficient <= group.max {
        return None;
    }
    let need = format!("the waiting tasks need {}", count(beyond, "more host"));
    let (rank, summary) = if pool.at_max() {
        (
            Rank::AtMax,
            format!(
                "{} is at its maximum of {}, and {need}.",
                group.name,
                count(group.max, "host")
            ),
        )
    } else {
        (
            Rank::Aside,
            format!(
                "{} will stop at its maximum of {}, and these tasks need {sufficient}.",
                group.name, group.max
            ),
        )
    };
    let reserved = case
        .scene
        .snapshot
        .reservations_of(group)
        .filter_map(|id| case.scene.snapshot.reservations.get(id));
    let used_up = reserved
        .filter(|reservation| reservation.is_block && reservation.available == 0)
        .map(|r| &r.id)
        .next();
    Some(
        Finding::new(Code::GroupAtMax, rank, summary)
            .about(&group.name)
            .reported(
                Kind::Groups,
                format!(
                    "Desired {}, maximum {}. ECS never raises a maximum.",
                    group.desired, group.max
                ),
            )
            .reported(
                Kind::Reservations,
                used_up.map_or(String::new(), |id| {
                    format!("Its block {id} is full too: a higher maximum alone will not help.")
                }),
            )
            .step(raise_maximum(case.scene, group, sufficient)),
    )
}

/// What is wrong with the managed policy or tag, and whether that stops scaling outright.
pub fn policy_fault(snapshot: &Snapshot, pool: &Pool) -> Option<(String, bool)> {
    let (group, scaling) = (pool.group?, pool.provider.scaling.as_ref()?);
    if !group.managed_tag {
        return Some(("has lost its AmazonECSManaged tag".to_owned(), true));
    }
    match snapshot
        .policies
        .get(&group.name)?
        .iter()
        .find(|policy| policy.is_managed())
    {
        None => Some((
            "has lost the scaling policy that ECS made for it".to_owned(),
            true,
        )),
        Some(policy) if !policy.enabled => {
            Some(("has its ECS scaling policy disabled".to_owned(), true))
        }
        Some(policy) if !policy.tracks_reservation => Some((
            "has an ECS scaling policy that tracks another metric".to_owned(),
            true,
        )),
        Some(policy) => policy
            .target
            .filter(|target| *target != f64::from(scaling.target))
            .map(|target| {
                (
                    format!(
                        "has its ECS scaling policy edited to a target of {target}, not {}",
                        scaling.target
                    ),
                    target > 100.0,
                )
            }),
    }
}

pub fn mend_policy(scene: &Scene, pool: &Pool, group: &Group) -> Step {
    if group.managed_tag {
        return restore_scaling(
            scene,
            pool.provider,
            "Have ECS write its policy again; if it does not, recreate the provider.",
        );
    }
    let tag = "autoscaling create-or-update-tags --tags ResourceId={},ResourceType=auto-scaling-group,Key=AmazonECSManaged,Value=,PropagateAtLaunch=true";
    Step::change(
        "Put the tag back, in your infrastructure code too.",
        "ECS will also remove idle hosts",
    )
    .run(scene.aws(tag, &[&group.name]))
}

pub fn set_warmup(scene: &Scene, pool: &Pool, scaling: &ManagedScaling) -> Step {
    let template = "ecs update-capacity-provider --name {} --auto-scaling-group-provider managedScaling={status=ENABLED,targetCapacity={},instanceWarmupPeriod={}}";
    let seconds = (pool.boot.time.0 / 60 + 2) * 60;
    Step::change(
        format!(
            "Set instanceWarmupPeriod to {seconds}: registration takes less ({}).",
            pool.boot
        ),
        "too short a period overshoots",
    )
    .run(scene.aws(template, &[&pool.provider.name, &scaling.target, &seconds]))
}

pub fn policy_broken(case: &Case) -> Option<Finding> {
    let (pool, group) = case
        .group()
        .filter(|(pool, _)| pool.provider.scaling.is_some())?;
    let Some((fault, fatal)) = policy_fault(case.scene.snapshot, pool) else {
        let unread = case.scene.snapshot.policies.get(&group.name).is_none();
        return unread.then(|| {
            Finding::undecided(
                Rank::Policy,
                Kind::Policies,
                format!("whether {} will scale", group.name),
            )
        });
    };
    let stalled = case.age() > Secs::minutes(5) && case.hosts_coming() == 0;
    let rank = if fatal || stalled {
        Rank::Policy
    } else {
        Rank::Aside
    };
    let effect = if rank == Rank::Policy {
        ", so it does not grow when tasks wait"
    } else {
        ""
    };
    Some(
        Finding::new(
            Code::ScalingPolicyBroken,
            rank,
            format!("{} {fault}{effect}.", group.name),
        )
        .about(&group.name)
        .inferred(
            if group.managed_tag {
                Kind::Policies
            } else {
                Kind::Groups
            },
            "Managed scaling is on, and works through that policy and tag.",
        )
        .step(by_hand(case, group))
        .step(mend_policy(case.scene, pool, group)),
    )
}

pub fn provisioning_limit(case: &Case) -> Option<Finding> {
    let snapshot = case.scene.snapshot;
    if case.batch.missing == 0 || case.pool.is_none() {
        return None;
    }
    let mut owners = BTreeMap::new();
    let provisioning = snapshot
        .tasks
        .values()
        .filter(|task| task.stop.is_none() && task.status == TaskStatus::Provisioning);
    provisioning.for_each(|task| *owners.entry(task.workload.name()).or_insert(0) += 1);
    let total: usize = owners.values().sum();
    // Tasks come and go at the limit, so ECS's word stands while the count is near it.
    let said = case.batch.event("provisioning capacity limit").is_some();
    if total < PROVISIONING_LIMIT
        && !(said && (total >= PROVISIONING_LIMIT * 9 / 10 || !snapshot.is_whole(Kind::Tasks)))
    {
        return None;
    }
    if !said && case.shortfall() == 0 {
        return None;
    }
    let largest = owners
        .iter()
        .max_by_key(|(_, tasks)| **tasks)
        .map_or("the other workloads", |(name, _)| name);
    let whose = and(owners
        .iter()
        .map(|(name, tasks)| format!("{tasks} of {name}")));
    let summary = format!(
        "The cluster is at ECS's limit of {PROVISIONING_LIMIT} PROVISIONING tasks ({whose}), so it creates no more."
    );
    Some(
        Finding::new(
            Code::ProvisioningLimit,
            if case.batch.tasks.is_empty() {
                Rank::NoTask
            } else {
                Rank::Aside
            },
            summary,
        )
        .about("cluster")
        .step(Step::look(format!("Mend what {largest} is waiting for.")))
        .step(Step::change(
            format!("Or stop some waiting tasks of {largest}, and submit fewer at once."),
            "that work must be submitted again",
        )),
    )
}
