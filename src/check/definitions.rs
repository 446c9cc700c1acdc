//! What a task definition asks for, and how its tasks start and stop.

use super::{Issues, Latent, Severity::*};
use crate::{explain::Step, model::*};

pub fn declared(issues: &mut Issues, definition: &Definition) {
    let requests: Vec<_> = definition
        .containers
        .iter()
        .filter_map(|container| container.size.gpu)
        .filter(|gpu| gpu.is_some())
        .collect();
    let alone = |gpu: &GpuRequest| matches!(gpu, GpuRequest::Fraction(_));
    let shared = requests
        .iter()
        .filter(|gpu| matches!(gpu, GpuRequest::Shared(_)))
        .count();
    if requests.len() > 1 && (requests.iter().any(alone) || (1..requests.len()).contains(&shared)) {
        let summary = format!(
            "{} mixes GPU requests: a fraction must be a task's only one, and shared and whole ones cannot be combined.",
            definition.id
        );
        issues.add(
            Error,
            Latent::GpuRequestsMixed,
            summary,
            [Step::change(
                "Give the task one kind of GPU request.",
                "starts a deployment",
            )],
        );
    }
    const HINTS: [&str; 7] = [
        "cuda",
        "nvidia",
        "nvcr.io",
        "vllm",
        "tritonserver",
        "tensorrt",
        "-gpu",
    ];
    let monitors = |container: &ContainerDefinition| {
        container.image.contains("exporter") || container.image.contains("dcgm")
    };
    let suspect = definition.containers.iter().find(|container| {
        !monitors(container)
            && (container.names_gpu_variable
                || HINTS.iter().any(|hint| container.image.contains(hint)))
    });
    if let Some(container) = suspect.filter(|_| requests.is_empty()) {
        let clue = if container.names_gpu_variable {
            "it sets an NVIDIA or CUDA variable".to_owned()
        } else {
            format!("its image is {}", container.image)
        };
        let summary = format!(
            "The container {} seems to need a GPU ({clue}) and declares none, so ECS may give it a host with none, or a GPU that is in use.",
            container.name
        );
        issues.add(
            Warning,
            Latent::GpuUndeclared,
            summary,
            [Step::change(
                "Add a GPU to its resourceRequirements.",
                "starts a deployment",
            )],
        );
    }
}

pub fn resilience(
    issues: &mut Issues,
    service: &Service,
    definition: &Definition,
    groups: &[&Group],
    providers: usize,
) {
    let (cluster, revise) = (issues.cluster, |text: &str| {
        [Step::change(text, "starts a deployment")]
    });
    let on_spot = |group: &&Group| cluster.snapshot.market_of(group) == Market::Spot;
    if !groups.is_empty()
        && groups.len() == providers
        && groups
            .iter()
            .all(|group| on_spot(group) && group.on_demand_base == 0)
    {
        let summary = "It runs on Spot alone, so one shortage can stop all of it.".to_owned();
        issues.add(
            Warning,
            Latent::SpotOnly,
            summary,
            revise("Add an On-Demand provider with a base to its strategy."),
        );
    }
    let timeout = definition
        .containers
        .iter()
        .filter_map(|container| container.stop_timeout)
        .max()
        .filter(|timeout| *timeout > Secs(120));
    if let Some(timeout) = timeout.filter(|_| groups.iter().any(on_spot)) {
        let summary =
            format!("Its stopTimeout of {timeout} outlasts the two minutes of a Spot notice.");
        issues.add(
            Warning,
            Latent::StopTimeoutLong,
            summary,
            revise("Make it stop within 120 seconds."),
        );
    }
    let Some(check) = definition.health_check() else {
        if definition
            .containers
            .iter()
            .any(|container| container.size.gpu.is_some_and(GpuRequest::is_some))
            && !service.load_balanced
        {
            let summary =
                "It has no health check, so a deployment stops the old tasks while the new ones are still loading."
                    .to_owned();
            issues.add(
                Note,
                Latent::NoHealthCheck,
                summary,
                revise("Add a health check that passes once the model serves."),
            );
        }
        return;
    };
    // AWS gives no time for turning healthy, so a start is measured only while it is being watched, or when it fails.
    let tasks = cluster
        .tasks_of(&service.workload())
        .iter()
        .filter(|task| task.definition == definition.id);
    let starts = tasks.filter_map(|task| match (&task.stop, task.started_at?) {
        (Some(stop), began) if task.failure() == Some(Failure::ContainerHealthCheck) => {
            Some(stop.at - began).filter(|lived| *lived <= check.allowance() + Secs(120))
        }
        (_, began) => task.healthy_at.map(|at| at - began),
    });
    if let Some(start) = starts
        .max()
        .filter(|start| *start > check.start_period + check.interval)
    {
        let summary = format!(
            "Its health check's startPeriod is {}, but a task was still not healthy {start} after it started.",
            check.start_period
        );
        issues.add(
            Warning,
            Latent::StartPeriodShort,
            summary,
            revise("Raise startPeriod (at most 300 seconds), and then retries."),
        );
    }
}
