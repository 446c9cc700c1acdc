//! What is happening now that needs no waiting task.

pub mod blocks;

use super::{Place, Warning, WarningCode};
use crate::{
    capacity::{ClusterIndex, Window},
    model::{
        Denial, Ending, EventKind, InstanceId, Overspend, RefusedRuns, Secs, Service, ServiceEvent,
        Task, Text, Time, Trigger, WorkloadId,
    },
    remedy::{Look, Remedy, Risk, Step, step},
    words::{and, count, sentence},
};
use blocks::{Care, care, extension_steps};

const NOTICE: Secs = Secs::days(7);
const URGENT: Secs = Secs::hours(24);
/// How long something that is over is still told.
const RECENT: Secs = Secs::hours(1);

pub fn warning(
    cluster: &ClusterIndex,
    code: WarningCode,
    subject: &str,
    deadline: Option<Time>,
    summary: String,
) -> Warning {
    let place = Place::from(&cluster.snapshot.target);
    let subject = subject.to_owned();
    Warning {
        code,
        place,
        subject,
        deadline,
        summary,
        urgent: false,
        details: Vec::new(),
        next_steps: Vec::new(),
        happened_at: None,
        since: None,
        figure: String::new(),
        is_outage: false,
    }
}

fn over_budget(cluster: &ClusterIndex, over: Overspend) -> Warning {
    let mut summary = format!(
        "ecswhy's CloudWatch reads would cost ${:.2} a day, over its budget of ${:.2}.",
        over.unslowed, over.budget
    );
    if over.slowdown > 1.0 {
        summary += &format!(
            " Unhealthy targets and 5xx errors of quiet services now take up to {:.1} times as long to be noticed.",
            over.slowdown
        );
    }
    let advice = "Raise cloudwatch_budget in the config file, or watch fewer clusters.";
    Warning {
        details: vec![format!(
            "It now spends ${:.2} a day. Services that are in trouble, are selected or have a firing alarm are read as often as before.",
            over.slowed
        )],
        next_steps: vec![Step::look(advice)],
        ..warning(
            cluster,
            WarningCode::OverBudget,
            "CloudWatch",
            None,
            summary,
        )
    }
}

pub fn warnings(cluster: &ClusterIndex) -> Vec<Warning> {
    let snapshot = cluster.snapshot;
    let blocks = snapshot
        .reservations_used()
        .into_iter()
        .filter_map(|id| snapshot.reservations.get(id));
    let mut warnings: Vec<_> = blocks
        .flat_map(|block| block_warnings(cluster, Window::of(snapshot, block)))
        .flatten()
        .collect();
    warnings.extend(snapshot.overspend.map(|over| over_budget(cluster, over)));
    warnings.extend(
        snapshot
            .spot_notices
            .iter()
            .filter_map(|(instance, at)| spot_notice(cluster, instance, *at)),
    );
    warnings.extend(
        cluster
            .workloads
            .iter()
            .filter_map(|(workload, tasks)| gave_up(cluster, workload, tasks)),
    );
    warnings.extend(
        snapshot
            .services
            .values()
            .filter_map(|service| rolled_back(cluster, service)),
    );
    warnings.extend(
        snapshot
            .refused_runs
            .iter()
            .map(|(workload, runs)| runs_refused(cluster, workload, runs)),
    );
    warnings.sort_by_key(|warning| warning.deadline);
    warnings
}

fn block_warnings(cluster: &ClusterIndex, window: Window) -> [Option<Warning>; 2] {
    let block = window.reservation;
    let now = cluster.now;
    let live = matches!(&*block.state, "active" | "scheduled")
        && block.ends_at.is_some_and(|end| end > now);
    let near = |deadline: &Time| live && *deadline - now <= NOTICE;
    let ending = window.reclaim_at().filter(near).map(|at| {
        let hosts = match window.instances(cluster.snapshot).count() {
            0 => format!("{} instances", block.type_name),
            hosts => count(hosts, &format!("{} instance", block.type_name)),
        };
        let summary = if at > now {
            format!(
                "AWS starts to terminate the {hosts} of block {} at {}, in {}.",
                block.id,
                cluster.clock.tell(at, cluster.now),
                at - now
            )
        } else {
            format!(
                "AWS has been terminating the instances of block {} since {}.",
                block.id,
                cluster.clock.tell(at, cluster.now)
            )
        };
        let Care {
            details,
            steps: next_steps,
        } = care(cluster, window);
        Warning {
            urgent: at - now <= URGENT,
            details,
            next_steps,
            ..warning(
                cluster,
                WarningCode::BlockEnding,
                &block.id,
                Some(at),
                summary,
            )
        }
    });

    let closing = window
        .extend_by()
        .filter(near)
        .filter(|at| *at > now)
        .map(|at| {
            let summary = format!(
                "Block {} can be extended only until {}, in {}.",
                block.id,
                cluster.clock.tell(at, cluster.now),
                at - now
            );
            let next_steps = extension_steps(cluster, window);
            Warning {
                urgent: at - now <= URGENT,
                next_steps,
                ..warning(
                    cluster,
                    WarningCode::BlockExtensionClosing,
                    &block.id,
                    Some(at),
                    summary,
                )
            }
        });
    [ending, closing]
}

fn spot_notice(cluster: &ClusterIndex, instance: &InstanceId, noticed: Time) -> Option<Warning> {
    let host = cluster.host(instance)?;
    let deadline = noticed + Secs::minutes(2);
    if cluster
        .snapshot
        .instance(instance)
        .is_some_and(|known| known.gone)
        || cluster.now > deadline + Secs::minutes(1)
    {
        return None;
    }

    let tasks = and(host.holders().map(|task| task.workload.name()));
    let runs = if tasks.is_empty() {
        tasks
    } else {
        format!(" It runs {tasks}.")
    };
    let summary = format!(
        "Spot interruption: {instance} is terminated in {}.{runs}",
        deadline - cluster.now
    );
    Some(warning(
        cluster,
        WarningCode::SpotNotice,
        instance,
        Some(deadline),
        summary,
    ))
}

fn gave_up(cluster: &ClusterIndex, workload: &WorkloadId, tasks: &[&Task]) -> Option<Warning> {
    if workload.service().is_some() {
        return None;
    }
    let timed_out = tasks
        .iter()
        .filter(|task| !task.is_placed() && task.ending() == Some(Ending::NeverPlaced));
    let stops: Vec<_> = timed_out
        .filter_map(|task| task.stop.as_ref())
        .filter(|stop| cluster.now - stop.at <= RECENT)
        .collect();
    let last = stops.iter().max_by_key(|stop| stop.at)?;
    let summary = format!(
        "{} of {} timed out in PROVISIONING, the last {} ago ({}).",
        count(stops.len(), "task"),
        workload.name(),
        cluster.now - last.at,
        last.reason
    );
    let next_steps = vec![Step::look(
        "Submit them again once there is room: ECS does not retry standalone tasks.",
    )];
    Some(Warning {
        urgent: true,
        happened_at: Some(last.at),
        next_steps,
        ..warning(cluster, WarningCode::GaveUp, workload, None, summary)
    })
}

fn runs_refused(cluster: &ClusterIndex, workload: &WorkloadId, runs: &RefusedRuns) -> Warning {
    let family = if runs.family.is_empty() {
        "a family that CloudTrail does not name"
    } else {
        &runs.family
    };
    let summary = format!(
        "{} for {family} started no task. The last was by {}, {} ago: {}",
        count(runs.count, "RunTask call"),
        runs.by,
        cluster.now - runs.last_at,
        sentence(&runs.reason)
    );
    let advice = match Denial::named_in(&runs.reason) {
        Some(Denial { role, action, .. }) => Step::by_hand(
            format!("Allow {role} to perform {action}, and run it again."),
            Risk::WidensAccess,
        ),
        None if runs.reason.starts_with("RESOURCE:") => Step::look(
            "Run the task with a capacity provider, so that it waits for an instance. With a \
             launch type, RunTask fails at once.",
        ),
        None => Step::look("Fix that error, and run the task again: ECS does not retry."),
    };

    let mut details = vec!["CloudTrail is about five minutes behind.".to_owned()];
    if runs.is_cluster_unknown {
        details.push(
            "CloudTrail does not record the cluster of a denied call, so it may have been another."
                .to_owned(),
        );
    }

    Warning {
        urgent: true,
        happened_at: Some(runs.last_at),
        details,
        next_steps: vec![advice],
        ..warning(
            cluster,
            WarningCode::RunTaskRefused,
            workload,
            None,
            summary,
        )
    }
}

/// When ECS lately began to undo a deployment, and what had failed it.
pub fn failure_rolled_back(service: &Service, now: Time) -> Option<(Time, Trigger, &ServiceEvent)> {
    let mut recent = service
        .events
        .iter()
        .take_while(|event| now - event.at <= RECENT);
    let rollback = recent.find(|event| event.is_rollback())?;

    // The two events come within a second of each other, in either order.
    let mut nearby = service
        .events
        .iter()
        .filter(|event| (event.at - rollback.at).0.abs() <= 60);
    let failure = nearby.find_map(|event| match event.kind() {
        EventKind::DeploymentFailed(trigger) => Some((rollback.at, trigger, event)),
        _ => None,
    });
    failure.or(Some((rollback.at, Trigger::Other, rollback)))
}

fn rolled_back(cluster: &ClusterIndex, service: &Service) -> Option<Warning> {
    let (at, trigger, event) = failure_rolled_back(service, cluster.now)?;
    let rollout = cluster
        .snapshot
        .service_deployment(service)
        .filter(|rollout| rollout.rolled_back_at.is_some());
    let alarms = and(rollout
        .into_iter()
        .flat_map(|rollout| &rollout.triggered_alarms));
    let by = match trigger {
        _ if !alarms.is_empty() => format!(" by the alarm {alarms}"),
        Trigger::Alarm => " by an alarm".to_owned(),
        Trigger::CircuitBreaker => " by the circuit breaker".to_owned(),
        Trigger::Other => String::new(),
    };

    let back_to = service.primary().map_or(String::new(), |deployment| {
        format!(" The service is on {} now.", deployment.definition)
    });
    let (name, ago) = (&service.name, cluster.now - at);
    let status = rollout.map(|rollout| &*rollout.status);
    let has_failed = status == Some("ROLLBACK_FAILED");
    let summary = match status {
        _ if has_failed => format!(
            "A rollback of {name} was started{by} {ago} ago, and FAILED. The service may be on either revision."
        ),
        Some("ROLLBACK_IN_PROGRESS") => {
            format!("A rollback of {name} was started{by} {ago} ago, and is still in progress.")
        }
        _ => format!("A deployment of {name} was rolled back{by} {ago} ago.{back_to}"),
    };
    let failure = rollout
        .filter(|_| has_failed)
        .and_then(|rollout| rollout.status_reason.as_ref());
    let reason = rollout.and_then(|rollout| rollout.rollback_reason.as_ref());
    Some(Warning {
        urgent: has_failed,
        happened_at: Some(at),
        details: failure
            .into_iter()
            .chain(reason)
            .chain([&event.message])
            .map(Text::to_string)
            .collect(),
        next_steps: step(cluster, &Remedy::Look(Look::ReadEvents(service)))
            .into_iter()
            .collect(),
        ..warning(
            cluster,
            WarningCode::RolledBack,
            &service.workload(),
            None,
            summary,
        )
    })
}
