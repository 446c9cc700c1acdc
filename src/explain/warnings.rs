//! What is happening now that needs no waiting task.

use super::{
    Place, Scene, Step, Warning, WarningCode,
    blocks::{Care, Window, care, extension_steps},
    words::{and, count},
};
use crate::model::*;

const NOTICE: Secs = Secs::days(7);
const URGENT: Secs = Secs::hours(24);

fn warning(
    scene: &Scene,
    code: WarningCode,
    subject: &str,
    deadline: Option<Time>,
    summary: String,
) -> Warning {
    let (place, subject) = (Place::from(&scene.snapshot.target), subject.to_owned());
    Warning {
        code,
        place,
        subject,
        deadline,
        summary,
        urgent: false,
        details: Vec::new(),
        next_steps: Vec::new(),
    }
}

pub fn warnings(scene: &Scene) -> Vec<Warning> {
    let snapshot = scene.snapshot;
    let blocks = snapshot
        .reservations_used()
        .into_iter()
        .filter_map(|id| snapshot.reservations.get(id));
    let mut warnings: Vec<_> = blocks
        .flat_map(|block| block_warnings(scene, Window::of(snapshot, block)))
        .flatten()
        .collect();
    warnings.extend(
        snapshot
            .spot_notices
            .iter()
            .filter_map(|(instance, at)| spot_notice(scene, instance, *at)),
    );
    warnings.extend(
        scene
            .workloads
            .iter()
            .filter_map(|(workload, tasks)| gave_up(scene, workload, tasks)),
    );
    warnings.sort_by_key(|warning| warning.deadline);
    warnings
}

fn block_warnings(scene: &Scene, window: Window) -> [Option<Warning>; 2] {
    let (block, now) = (window.reservation, scene.now);
    let live = matches!(&*block.state, "active" | "scheduled")
        && block.ends_at.is_some_and(|end| end > now);
    let near = |deadline: &Time| live && *deadline - now <= NOTICE;
    let ending = window.reclaim_at().filter(near).map(|at| {
        let hosts = match window.instances(scene.snapshot).count() {
            0 => format!("{} hosts", block.type_name),
            hosts => count(hosts, &format!("{} host", block.type_name)),
        };
        let summary = match at > now {
            true => format!(
                "AWS starts to terminate the {hosts} of block {} at {}, in {}.",
                block.id,
                at.clock(now),
                at - now
            ),
            false => format!(
                "AWS has been terminating the hosts of block {} since {}.",
                block.id,
                at.clock(now)
            ),
        };
        let Care {
            details,
            steps: next_steps,
        } = care(scene, window);
        Warning {
            urgent: at - now <= URGENT,
            details,
            next_steps,
            ..warning(
                scene,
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
                at.clock(now),
                at - now
            );
            let next_steps = extension_steps(scene, window);
            Warning {
                urgent: at - now <= URGENT,
                next_steps,
                ..warning(
                    scene,
                    WarningCode::BlockExtensionClosing,
                    &block.id,
                    Some(at),
                    summary,
                )
            }
        });
    [ending, closing]
}

fn spot_notice(scene: &Scene, instance: &InstanceId, noticed: Time) -> Option<Warning> {
    let (site, deadline) = (scene.site(instance)?, noticed + Secs::minutes(2));
    if scene
        .snapshot
        .instance(instance)
        .is_some_and(|known| known.gone)
        || scene.now > deadline + Secs::minutes(1)
    {
        return None;
    }
    let tasks = and(site.holders().map(|task| task.workload.name()));
    let runs = if tasks.is_empty() {
        tasks
    } else {
        format!(" It runs {tasks}.")
    };
    let summary = format!(
        "EC2 takes back the Spot host {instance} in {}.{runs}",
        deadline - scene.now
    );
    Some(warning(
        scene,
        WarningCode::SpotNotice,
        instance,
        Some(deadline),
        summary,
    ))
}

fn gave_up(scene: &Scene, workload: &WorkloadId, tasks: &[&Task]) -> Option<Warning> {
    if workload.service().is_some() {
        return None;
    }
    let unplaced = tasks
        .iter()
        .filter(|task| !task.is_placed())
        .filter_map(|task| task.stop.as_ref());
    let stops: Vec<_> = unplaced
        .filter(|stop| stop.code == "TaskFailedToStart" && scene.now - stop.at <= Secs::hours(1))
        .collect();
    let last = stops.iter().max_by_key(|stop| stop.at)?;
    let summary = format!(
        "ECS gave up on {} of {} that never got a host, the last {} ago ({}).",
        count(stops.len(), "task"),
        workload.name(),
        scene.now - last.at,
        last.reason
    );
    let next_steps = vec![Step::look(
        "Submit them again once there is room: ECS does not retry standalone tasks.",
    )];
    Some(Warning {
        urgent: true,
        next_steps,
        ..warning(scene, WarningCode::GaveUp, workload, None, summary)
    })
}
