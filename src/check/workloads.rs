//! Services and task families.

use super::{Latent, Notebook, Severity::*};
use crate::{
    explain::{Batch, Case, Code, Pool, Scene, Situation, Step, Usual, case, rules, words::count},
    model::*,
};

/// A batch of tasks that do not exist yet.
pub fn imagined<'a>(
    scene: &Scene,
    workload: WorkloadId,
    definition: &'a DefinitionId,
    provider: Option<&'a ProviderName>,
    missing: u32,
) -> Batch<'a> {
    let situation = Situation::Unplaced(provider);
    Batch {
        workload,
        service: None,
        deployment: None,
        definition,
        situation,
        tasks: Vec::new(),
        missing,
        since: scene.now,
    }
}

pub fn check(notebook: &mut Notebook, pools: &[Pool]) {
    let scene = notebook.scene;
    for service in scene
        .snapshot
        .services
        .values()
        .filter(|service| service.desired > 0)
    {
        let Some(deployment) = service.primary() else {
            continue;
        };
        notebook.subject = service.workload().to_string();
        percentages(notebook, service);
        if deployment.launch_type == Some(LaunchType::Fargate) {
            continue;
        }
        let strategy = scene.snapshot.strategy_of(deployment);
        let used = strategy
            .iter()
            .filter(|share| share.weight.max(share.base) > 0 || strategy.len() == 1)
            .map(|share| Some(&share.provider));
        let routes: Vec<_> = if strategy.is_empty() {
            vec![None]
        } else {
            used.filter(|name| !name.is_some_and(ProviderName::is_fargate))
                .collect()
        };
        for route in &routes {
            let batch = Batch {
                service: Some(service),
                deployment: Some(deployment),
                ..imagined(scene, service.workload(), &deployment.definition, *route, 1)
            };
            let known = |name: &&ProviderName| {
                scene
                    .snapshot
                    .cluster()
                    .is_some_and(|cluster| !cluster.providers.contains(name))
            };
            if let Some(name) = route.filter(known) {
                let step = Step::change(
                    "Add it with `aws ecs put-cluster-capacity-providers`, naming every provider to keep.",
                    "providers left out are detached",
                );
                notebook.add(
                    Error,
                    Latent::ProviderNotAssociated,
                    format!("Its provider {name} is not associated with the cluster."),
                    [step],
                );
            }
            if let Ok(case) = case(scene, pools, &batch, *route) {
                request(notebook, &case);
                headroom(notebook, &case, service, routes.len() == 1);
            }
        }
        if let Some(definition) = scene.snapshot.definitions.get(&deployment.definition) {
            let pools = routes
                .iter()
                .flatten()
                .filter_map(|name| pools.iter().find(|pool| pool.provider.name == **name));
            declared(notebook, definition);
            resilience(
                notebook,
                service,
                definition,
                &pools.filter_map(|pool| pool.group).collect::<Vec<_>>(),
                strategy.len(),
            );
        }
    }
    for (workload, tasks) in scene
        .workloads
        .iter()
        .filter(|(workload, _)| workload.service().is_none())
    {
        let Some(task) = tasks
            .iter()
            .rfind(|task| task.stop.is_none() && !task.on_fargate())
        else {
            continue;
        };
        notebook.subject = workload.to_string();
        let batch = Batch {
            tasks: vec![task],
            ..imagined(
                scene,
                (*workload).clone(),
                &task.definition,
                task.provider.as_ref(),
                0,
            )
        };
        case(scene, pools, &batch, task.provider.as_ref())
            .iter()
            .for_each(|case| request(notebook, case));
        scene
            .snapshot
            .definitions
            .get(&task.definition)
            .into_iter()
            .for_each(|definition| declared(notebook, definition));
    }
}

fn percentages(notebook: &mut Notebook, service: &Service) {
    if service.rollout == Rollout::Rolling
        && !service.daemon
        && service.ceiling() <= service.desired
        && service.floor() >= service.desired
    {
        let summary = format!(
            "Its next deployment can neither start nor stop a task: of {}, maximumPercent {} allows {} and minimumHealthyPercent {} keeps {}.",
            count(service.desired, "task"),
            service.max_percent,
            service.ceiling(),
            service.min_healthy_percent,
            service.floor()
        );
        notebook.add(
            Error,
            Code::DeployLimits,
            summary,
            rules::deployment_steps(notebook.scene, service, true),
        );
    }
}

fn request(notebook: &mut Notebook, case: &Case) {
    for finding in rules::request_faults(case)
        .into_iter()
        .filter(|finding| finding.code != Code::Unknown)
    {
        notebook.add(Error, finding.code, finding.summary, finding.steps);
    }
    if let (None, Ok(Some(pool))) = (case.pool, case.suitable_pool()) {
        let summary = format!(
            "It has a launch type, so when its hosts are full the provider {} will not add one.",
            pool.provider.name
        );
        notebook.add(
            Warning,
            Code::ProviderBypassed,
            summary,
            [rules::use_provider(
                case.scene,
                &case.batch.workload,
                &pool.provider.name,
            )],
        );
    }
}

/// Whether there is room for one more task, for a deployment or to replace one.
fn headroom(notebook: &mut Notebook, case: &Case, service: &Service, sole_route: bool) {
    let scene = case.scene;
    if service.daemon || service.is_short() || !scene.snapshot.is_whole(Kind::Hosts) {
        return;
    }
    let room: u32 = case
        .funnel
        .iter()
        .filter(|(_, fit)| fit.is_possible())
        .map(|(site, _)| site.room.slots(&case.request))
        .sum();
    let growth = case.pool.filter(|pool| pool.scales()).map_or(0, |pool| {
        pool.group.map_or(u32::MAX, |group| {
            group
                .max
                .saturating_sub(group.size())
                .saturating_mul(case.per_host())
        })
    });
    let needed = match service.rollout {
        Rollout::Rolling
            if service.floor() < service.desired || service.ceiling() <= service.desired =>
        {
            0
        }
        Rollout::Rolling => 1,
        _ => service.desired,
    };
    if room.saturating_add(growth) < needed {
        let add = match case.group().filter(|(pool, _)| pool.scales()) {
            Some((_, group)) => rules::raise_maximum(
                scene,
                group,
                group
                    .size()
                    .saturating_add((needed - room).div_ceil(case.per_host())),
            ),
            None => Step::change("Add a host for the rollout.", "costs more"),
        };
        let lower = if service.rollout == Rollout::Rolling {
            rules::deployment_steps(scene, service, false)
        } else {
            Vec::new()
        };
        let summary = "Its next deployment will deadlock: no host has room for a new task, none can be added, and no old task may stop first.";
        notebook.add(
            if sole_route { Error } else { Warning },
            Code::DeployDeadlock,
            summary.to_owned(),
            [add].into_iter().chain(lower),
        );
    }
    if let Some(pool) = case
        .pool
        .filter(|pool| room == 0 && case.request.gpu.is_some() && pool.scales())
    {
        let wait = Usual::LAUNCH.time
            + pool.boot.time
            + Usual::DECISION.time
            + scene
                .usual_pull(&case.batch.workload, case.batch.definition)
                .time;
        let summary = format!(
            "No GPU stands spare: lose one host and {} waits about {wait}, if EC2 has another.",
            service.name
        );
        notebook.add(
            Note,
            Latent::NoSpareGpu,
            summary,
            [Step::look(format!(
                "Weigh spare hosts against their cost: ecswhy headroom --provider {}",
                pool.provider.name
            ))],
        );
    }
}

pub fn declared(notebook: &mut Notebook, definition: &Definition) {
    let requests: Vec<_> = definition
        .containers
        .iter()
        .filter_map(|own| own.size.gpu)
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
        notebook.add(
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
    let monitors =
        |own: &ContainerDefinition| own.image.contains("exporter") || own.image.contains("dcgm");
    let suspect = definition.containers.iter().find(|own| {
        !monitors(own)
            && (own.names_gpu_variable || HINTS.iter().any(|hint| own.image.contains(hint)))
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
        notebook.add(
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

fn resilience(
    notebook: &mut Notebook,
    service: &Service,
    definition: &Definition,
    groups: &[&Group],
    providers: usize,
) {
    let (scene, revise) = (notebook.scene, |text: &str| {
        [Step::change(text, "starts a deployment")]
    });
    let on_spot = |group: &&Group| scene.snapshot.market_of(group) == Market::Spot;
    if !groups.is_empty()
        && groups.len() == providers
        && groups
            .iter()
            .all(|group| on_spot(group) && group.on_demand_base == 0)
    {
        let summary = "It runs on Spot alone, so one shortage can stop all of it.".to_owned();
        notebook.add(
            Warning,
            Latent::SpotOnly,
            summary,
            revise("Add an On-Demand provider with a base to its strategy."),
        );
    }
    let timeout = definition
        .containers
        .iter()
        .filter_map(|own| own.stop_timeout)
        .max()
        .filter(|timeout| *timeout > Secs(120));
    if let Some(timeout) = timeout.filter(|_| groups.iter().any(on_spot)) {
        let summary =
            format!("Its stopTimeout of {timeout} outlasts the two minutes of a Spot notice.");
        notebook.add(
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
            .any(|own| own.size.gpu.is_some_and(GpuRequest::is_some))
            && !service.load_balanced
        {
            let summary =
                "It has no health check, so a deployment stops the old tasks while the new ones are still loading."
                    .to_owned();
            notebook.add(
                Note,
                Latent::NoHealthCheck,
                summary,
                revise("Add a health check that passes once the model serves."),
            );
        }
        return;
    };
    // AWS gives no time for turning healthy, so a start is measured only while it is being watched, or when it fails.
    let tasks = scene
        .tasks_of(&service.workload())
        .iter()
        .filter(|task| task.definition == definition.id);
    let starts = tasks.filter_map(|task| match (&task.stop, task.started_at?) {
        (Some(stop), began) if stop.reason.contains("container health checks") => {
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
        notebook.add(
            Warning,
            Latent::StartPeriodShort,
            summary,
            revise("Raise startPeriod (at most 300 seconds), and then retries."),
        );
    }
}
