//! What ECS would refuse to register, and what only some kinds of host can run.

use super::{Outcome, Proposal};
use crate::{
    explain::{ClusterIndex, Code, Pool, Route},
    model::*,
};

pub struct Misfit {
    pub fits: Outcome,
    pub code: Code,
    pub summary: String,
    pub advice: &'static str,
}

fn never(code: Code, summary: String, advice: &'static str) -> Option<Misfit> {
    Some(Misfit {
        fits: Outcome::Never,
        code,
        summary,
        advice,
    })
}

pub fn wants_gpu(definition: &Definition) -> bool {
    let mut requests = definition
        .containers
        .iter()
        .filter_map(|container| container.size.gpu);
    requests.any(GpuRequest::is_some)
}

fn refused(definition: &Definition, reason: &str, advice: &'static str) -> Option<Misfit> {
    never(
        Code::TaskRefused,
        format!("ECS would refuse {}: {reason}.", definition.id.family()),
        advice,
    )
}

fn of_fargate(proposal: &Proposal) -> Option<Misfit> {
    let definition = &proposal.definition;
    if wants_gpu(definition) || definition.needs_neuron {
        let device = if definition.needs_neuron {
            "Neuron devices"
        } else {
            "GPUs"
        };
        let summary = format!(
            "{} is for Fargate, which has no {device}.",
            definition.id.family()
        );
        return never(
            Code::NeverFits,
            summary,
            "Require EC2 or MANAGED_INSTANCES in place of FARGATE, and run it on a provider \
             that has them.",
        );
    }

    let is_whole = !proposal.is_bare && proposal.not_known.is_empty();
    let has_its_size = definition.cpu.is_some() && definition.memory.is_some();
    if is_whole && !(has_its_size && definition.awsvpc) {
        return refused(
            definition,
            "Fargate needs the task's own cpu and memory, and the awsvpc network mode",
            "Set all three.",
        );
    }
    None
}

/// Why it could run nowhere.
pub fn refusal(proposal: &Proposal) -> Option<Misfit> {
    let definition = &proposal.definition;
    if let Some(misfit) = of_fargate(proposal).filter(|_| definition.requires_fargate) {
        return Some(misfit);
    }

    for ContainerDefinition { name, size, .. } in definition
        .containers
        .iter()
        .filter(|_| proposal.knows_memory)
    {
        let most = size.memory.max(size.memory_reservation);
        if most.is_none() && definition.memory.is_none() {
            let reason = format!("neither the task nor its container {name} has any memory");
            return refused(
                definition,
                &reason,
                "Set the task's memory, or each container's memory or memoryReservation.",
            );
        }
        if size.memory.is_some() && size.memory_reservation > size.memory {
            let reason = format!("the memoryReservation of {name} is above its memory");
            return refused(
                definition,
                &reason,
                "Lower the reservation, or raise the memory.",
            );
        }
        if definition.memory.is_some() && most > definition.memory {
            let reason = format!("its container {name} has more memory than the task");
            return refused(
                definition,
                &reason,
                "Raise the task's memory, or lower the container's.",
            );
        }
    }
    None
}

/// A service's subnets and a definition's network mode must go together.
pub fn of_network(proposal: &Proposal, deployment: &Deployment) -> Option<Misfit> {
    let definition = &proposal.definition;
    let reason = match (definition.awsvpc, deployment.subnets.is_empty()) {
        _ if !proposal.not_known.is_empty() => return None,
        (true, true) => "it is in the awsvpc network mode, and the service has no subnets",
        (false, false) => "the service has subnets, which only the awsvpc network mode takes",
        _ => return None,
    };
    refused(
        definition,
        reason,
        "Keep the network mode that the service has now.",
    )
}

fn of_neuron(pool: Option<&Pool>) -> Option<Misfit> {
    const ADVICE: &str =
        "Run it on a Managed Instances provider with Inferentia or Trainium types.";
    let has_neuron = |name: &TypeName| name.starts_with("inf") || name.starts_with("trn");

    match pool.filter(|pool| pool.provider.managed_instances.is_some()) {
        None => never(
            Code::NeverFits,
            "It asks for a NeuronDevice, which only Managed Instances gives.".to_owned(),
            ADVICE,
        ),
        Some(pool) if !pool.types.is_empty() && !pool.types.iter().any(has_neuron) => never(
            Code::NeverFits,
            format!(
                "It asks for a NeuronDevice, and no type of {} has one.",
                pool.name()
            ),
            ADVICE,
        ),
        Some(_) => Some(Misfit {
            fits: Outcome::Unknown,
            code: Code::Unknown,
            summary: "It asks for a NeuronDevice, and ecswhy cannot count those.".to_owned(),
            advice: ADVICE,
        }),
    }
}

/// For each host, or else for the AMI, whether it is Windows.
fn systems(cluster: &ClusterIndex, pool: Option<&Pool>) -> Vec<bool> {
    let Some(pool) = pool else {
        return cluster.hosts.iter().map(|host| host.is_windows()).collect();
    };
    if pool.provider.managed_instances.is_some() {
        return vec![false];
    }
    let mut systems: Vec<_> = pool.hosts.iter().map(|host| host.is_windows()).collect();
    if let Some(image) = pool
        .template
        .and_then(|template| template.image.as_ref())
        .filter(|_| systems.is_empty())
    {
        let name = cluster
            .snapshot
            .images
            .get(image)
            .map_or(&**image, |name| name)
            .to_lowercase();
        let is_linux = ["amzn", "al2023", "amazon-linux", "bottlerocket"]
            .iter()
            .any(|mark| name.contains(mark));
        systems.extend((is_linux || name.contains("windows")).then_some(!is_linux));
    }
    systems
}

/// Why it cannot run by this route, whatever room there is.
pub fn misfit(
    cluster: &ClusterIndex,
    pools: &[Pool],
    proposal: &Proposal,
    route: Route,
) -> Option<Misfit> {
    let pool = match route {
        Route::Fargate(_) => return refusal(proposal).or_else(|| of_fargate(proposal)),
        Route::Provider(name) => Some(pools.iter().find(|pool| pool.provider.name == *name)?),
        Route::LaunchType => None,
    };
    if let Some(misfit) = refusal(proposal) {
        return Some(misfit);
    }
    if proposal.definition.needs_neuron {
        return of_neuron(pool);
    }

    let is_for_windows = proposal.definition.is_for_windows?;
    let [wanted, other] = if is_for_windows {
        ["Windows", "Linux"]
    } else {
        ["Linux", "Windows"]
    };
    let systems = systems(cluster, pool);
    let hosts = pool.map_or("the cluster", Pool::name);
    let advice =
        "Run it on hosts of that system, or correct runtimePlatform.operatingSystemFamily.";
    match systems[..] {
        [] if is_for_windows => Some(Misfit {
            fits: Outcome::Unknown,
            code: Code::Unknown,
            summary: format!("It is for Windows, and no host shows what {hosts} runs."),
            advice,
        }),
        [_, ..] if !systems.contains(&is_for_windows) => never(
            Code::AttributeMissing,
            format!("It is for {wanted}, and the hosts of {hosts} run {other}."),
            advice,
        ),
        _ => None,
    }
}
