//! Tasks that get a host and then fail, again and again.

use super::{
    Batch, Code, Finding, Rank, Scene, Step, changes,
    words::{self, and, count},
};
use crate::model::*;

/// ECS spaces its retries by up to 27 minutes.
const WINDOW: Secs = Secs::minutes(35);
const FRESH: Secs = Secs::minutes(10);

pub struct CrashLoop<'a> {
    /// Oldest first.
    pub failures: Vec<&'a Task>,
    /// The tries that are under way and have proved nothing yet.
    pub attempts: Vec<&'a Task>,
}

fn reasons(task: &Task) -> impl Iterator<Item = &Text> {
    task.containers
        .iter()
        .filter_map(|container| container.reason.as_ref())
        .chain(task.stop.iter().map(|stop| &stop.reason))
}

/// How a placed task failed, or `None` if it was stopped for another reason.
pub fn failure(task: &Task) -> Option<Code> {
    task.failure().map(Code::from)
}

fn stopped_at(task: &Task) -> Time {
    task.stop.as_ref().map_or(task.created_at, |stop| stop.at)
}

fn lifetime(task: &Task) -> Secs {
    task.started_at
        .map_or(Secs::ZERO, |at| stopped_at(task) - at)
}

/// `tasks` are those of the current revision, oldest first.
pub fn crash_loop<'a>(
    scene: &Scene,
    batch: &Batch,
    tasks: &[&'a Task],
    missing: u32,
) -> Option<CrashLoop<'a>> {
    let halted = batch
        .deployment
        .is_some_and(|deployment| deployment.failure.is_some());
    let recent = |task: &&Task| {
        (halted || scene.now - stopped_at(task) <= WINDOW) && lifetime(task) <= WINDOW
    };
    let mut failures: Vec<_> = tasks
        .iter()
        .copied()
        .filter(|task| failure(task).is_some())
        .filter(recent)
        .collect();
    failures.sort_by_key(|task| stopped_at(task));
    let (first, last) = (*failures.first()?, *failures.last()?);
    let quiet = scene.now - stopped_at(last);
    let longest = failures.iter().map(|task| lifetime(task)).max()?;
    let proven = |task: &Task| {
        let until = task.stop.as_ref().map_or(scene.now, |stop| stop.at);
        let finished_well = task.workload.service().is_none()
            && task
                .stop
                .as_ref()
                .is_some_and(|s| s.code == "EssentialContainerExited");
        let enough = if longest == Secs::ZERO {
            Secs::ZERO
        } else {
            longest + Secs(longest.0 / 2) + Secs(30)
        };
        let passed =
            task.health == Health::Healthy && failure(last) == Some(Code::HealthCheckFailing);
        failure(task).is_none()
            && task
                .started_at
                .is_some_and(|at| finished_well || passed || until - at >= enough)
    };
    let live = || tasks.iter().copied().filter(|task| task.stop.is_none());
    let attempts: Vec<_> = live()
        .filter(|task| task.is_placed() && task.created_at >= first.created_at && !proven(task))
        .collect();
    let recovered = tasks
        .iter()
        .any(|task| task.created_at > last.created_at && proven(task))
        && (batch.service.is_none() || quiet > Secs::minutes(3));
    let now_unplaced = live().any(|task| !task.is_placed()) && attempts.is_empty();
    let refused_since = batch
        .event("unable to place")
        .is_some_and(|event| event.at > stopped_at(last))
        && attempts.is_empty();
    let never_ran = longest == Secs::ZERO;
    let looping = match batch.service {
        Some(_) if halted => missing > 0,
        Some(_) => failures.len() >= 2 && (missing > 0 || !attempts.is_empty()),
        // Jobs fail for reasons of their own, so it takes more to call that a wait.
        None if never_ran => failures.len() >= 2 && (quiet <= FRESH || !attempts.is_empty()),
        None => {
            failures.len() + attempts.len().min(1) >= 4
                && quiet <= FRESH
                && longest <= Secs::minutes(5)
        }
    };
    let over = recovered || refused_since || (now_unplaced && quiet > FRESH);
    (looping && !over).then_some(CrashLoop { failures, attempts })
}

/// A failure too lonely to be the cause may still be the clue.
pub fn last_failure(scene: &Scene, batch: &Batch) -> Option<String> {
    let own = scene
        .tasks_of(&batch.workload)
        .iter()
        .filter(|task| task.definition == *batch.definition);
    let last = own
        .filter(|task| failure(task).is_some() && scene.now - stopped_at(task) <= FRESH)
        .max_by_key(|task| stopped_at(task))?;
    Some(format!(
        "Task {} failed {} ago: {}",
        last.id.short(),
        scene.now - stopped_at(last),
        reasons(last).next()?
    ))
}

/// The command that shows a task's log.
pub fn logs(scene: &Scene, task: &Task) -> Step {
    let definition = scene.snapshot.definitions.get(&task.definition);
    let name = task.container_at_fault().map(|container| &container.name);
    let container = definition.and_then(|d| {
        d.containers
            .iter()
            .find(|c| Some(&c.name) == name)
            .or(d.containers.first())
    });
    let Some((container, logs)) =
        container.and_then(|container| Some((container, container.logs.as_ref()?)))
    else {
        let describe = scene.aws(
            "ecs describe-tasks --cluster {cluster} --tasks {}",
            &[&task.id],
        );
        return Step::look(format!(
            "Read the log of task {}, wherever its log driver sends it.",
            task.id.short()
        ))
        .run(describe);
    };
    let own = &scene.snapshot.target;
    let target = Target {
        region: logs
            .region
            .as_deref()
            .map_or_else(|| own.region.clone(), Region::from),
        ..own.clone()
    };
    let command = match &logs.stream_prefix {
        Some(prefix) => {
            let template = "logs tail {} --log-stream-names {}/{}/{} --since 2h";
            words::aws(
                &target,
                template,
                &[&logs.group, prefix, &container.name, &task.id],
            )
        }
        None => words::aws(&target, "logs tail {} --since 30m", &[&logs.group]),
    };
    Step::look(format!("Read the log of task {}.", task.id.short())).run(command)
}

pub fn failing(scene: &Scene, batch: &Batch, failures: &[&Task]) -> Option<Finding> {
    let last = *failures.last()?;
    let code = failure(last)?;
    let reason = reasons(last).next().map_or("", |reason| reason);
    let site = scene.site_of(last);
    let lived = lifetime(last);
    let exit = last
        .container_at_fault()
        .and_then(|c| Some(format!("{} exits with code {}", c.name, c.exit_code?)));
    let revise = |text: &str| Step::change(text, "starts a deployment");
    let (summary, steps) = match code {
        Code::PullFailed => (
            format!("Its image cannot be pulled: {}.", tail(reason)),
            vec![pull_advice(reason)],
        ),
        Code::GpuRuntimeFailed => {
            let driver = site
                .and_then(|site| site.host.driver())
                .unwrap_or("of an unknown version");
            let wanted = reason
                .split_once("cuda>=")
                .and_then(|(_, rest)| rest.split([',', ' ']).next());
            let newer = Step::change(
                "Or move the hosts to an AMI with a newer driver.",
                "replacing hosts restarts their tasks",
            );
            match wanted {
                Some(cuda) => (
                    format!(
                        "The image needs CUDA {cuda}, which the host's driver {driver} is too old for."
                    ),
                    vec![revise("Use an image built for an older CUDA."), newer],
                ),
                None => (
                    format!(
                        "The NVIDIA runtime cannot start it (driver {driver}): {}.",
                        tail(reason)
                    ),
                    site.map(|site| super::rules::no_gpu_steps(scene, site))
                        .unwrap_or_else(|| vec![logs(scene, last)]),
                ),
            }
        }
        Code::OutOfMemory => (
            format!(
                "It is killed for using more than its {} of memory, after {lived}.",
                last.memory
            ),
            vec![
                logs(scene, last),
                revise("Raise its memory, within what a host registers."),
            ],
        ),
        Code::HealthCheckFailing => {
            let balancer = reason.contains("ELB");
            let setting = if balancer {
                "the service's health check grace period"
            } else {
                "the health check's startPeriod and retries"
            };
            let summary = format!(
                "It fails its {} health check, and is replaced after {lived}.",
                if balancer {
                    "load balancer's"
                } else {
                    "container"
                }
            );
            (
                summary,
                vec![
                    logs(scene, last),
                    revise(&format!("If it is only slow to load, raise {setting}.")),
                ],
            )
        }
        Code::AppCrashing => (
            format!(
                "It starts and dies: {} after {lived}.",
                exit.as_deref().unwrap_or("it exits")
            ),
            vec![logs(scene, last)],
        ),
        _ => {
            let describe = scene.aws(
                "ecs describe-tasks --cluster {cluster} --tasks {}",
                &[&last.id],
            );
            (
                format!("It never starts: {}", reason),
                vec![
                    Step::look("Mend what the reason names; the whole task is here.").run(describe),
                ],
            )
        }
    };
    let hosts = and(failures
        .iter()
        .filter_map(|task| Some(&scene.site_of(task)?.host.instance)));
    let on = if hosts.is_empty() {
        hosts
    } else {
        format!(" on {hosts}")
    };
    let tally = format!(
        "{} of {} failed{on}, the last {} ago.",
        count(failures.len(), "task"),
        batch.definition,
        scene.now - stopped_at(last)
    );
    let working = scene
        .tasks_of(&batch.workload)
        .iter()
        .filter(|task| task.stop.is_none() && task.status == TaskStatus::Running);
    let differs = site.map(|site| {
        changes::between_hosts(
            scene,
            site.host,
            working.filter_map(|task| scene.site_of(task)),
        )
    });
    let previous = batch.service.and_then(|service| {
        Some((
            service,
            service
                .deployments
                .iter()
                .find(|d| !d.primary && d.running > 0)?,
        ))
    });
    let back = previous
        .filter(|(s, old)| s.rollout != Rollout::TaskSets && old.definition != *batch.definition)
        .map(|(service, old)| {
            Step::change(
                format!("Or roll back to {}.", old.definition),
                "starts a deployment",
            )
            .run(scene.aws(
                "ecs update-service --cluster {cluster} --service {} --task-definition {}",
                &[&service.name, &old.definition],
            ))
        });
    let finding = Finding::new(
        code,
        Rank::Request,
        format!("{summary} This is not a capacity problem."),
    );
    let finding = reasons(last).fold(finding, |finding, reason| {
        finding.reported(Kind::Tasks, reason.to_string())
    });
    Some(
        finding
            .reported(
                Kind::Tasks,
                exit.map_or(String::new(), |exit| format!("Container {exit}.")),
            )
            .inferred(Kind::Tasks, tally)
            .inferred(Kind::Hosts, differs.unwrap_or_default())
            .steps(steps)
            .step(back),
    )
}

/// Nested errors put the root cause last.
fn tail(reason: &str) -> String {
    let mut parts: Vec<_> = reason
        .trim_end_matches(": unknown")
        .rsplit(": ")
        .take(2)
        .collect();
    parts.retain(|part| !part.starts_with("Cannot"));
    parts.reverse();
    parts.join(": ").trim_end_matches('.').to_owned()
}

fn pull_advice(reason: &str) -> Step {
    let said = |phrases: &[&str]| {
        phrases
            .iter()
            .any(|phrase| reason.to_lowercase().contains(phrase))
    };
    match () {
        () if said(&["no space left"]) => Step::change(
            "Give the launch template a larger root volume, and replace the host.",
            "restarts its tasks",
        ),
        () if said(&["toomanyrequests", "rate limit"]) => Step::change(
            "Authenticate to the registry, or mirror the image in ECR.",
            "starts a deployment",
        ),
        () if said(&["denied", "unauthorized", "not authorized", "403"]) => {
            Step::look("Check the image's name, and that the execution role may pull it.")
        }
        () if said(&["not found", "manifest", "does not exist"]) => {
            Step::look("Check that the image and tag exist, for this architecture.")
        }
        () => Step::look(
            "Check the route to the registry: a NAT gateway or VPC endpoints, and security groups.",
        ),
    }
}
