//! Where the time of a wait went.

use super::{Arrival, Batch, Code, Phase, Pool, Scene, Usual, start::placed_at};
use crate::model::*;

/// Each phase with the moment that it ended. The first with no end is the one under way.
fn timed(
    since: Time,
    now: Time,
    marks: impl IntoIterator<Item = (&'static str, Usual, Option<Time>)>,
) -> Vec<Phase> {
    let (mut phases, mut began) = (Vec::new(), since);
    for (name, usual, end) in marks {
        let ended = end.unwrap_or(now).min(now).max(began);
        phases.push(Phase {
            name,
            took_s: ended - began,
            usual_s: usual.time,
            usual_measured: usual.measured,
            done: end.is_some(),
        });
        if end.is_none() {
            break;
        }
        began = ended;
    }
    phases
}

/// The phases up to a registered host. `instance` is the one that the batch got, if it got one.
fn scaling_marks(
    scene: &Scene,
    pool: &Pool,
    since: Time,
    instance: Option<&str>,
) -> [(&'static str, Usual, Option<Time>); 3] {
    let launches = pool
        .activities
        .iter()
        .filter(|activity| activity.is_launch());
    let waiting = pool
        .newcomers
        .iter()
        .filter(|newcomer| newcomer.state != Arrival::Vanished)
        .filter_map(|n| n.launched_at)
        .min();
    let launched = instance.map_or(waiting, |id| pool.launched_at(scene, id));
    let asked = launches
        .map(|activity| activity.at)
        .filter(|at| *at >= since)
        .min()
        .filter(|_| launched.is_some() || pool.unfilled() > 0);
    let launch = pool
        .activities
        .iter()
        .filter(|a| a.is_delivered_launch())
        .filter_map(|a| Some(a.ended_at? - a.at))
        .filter(|s| *s < Secs(120));
    [
        (
            "scaling decision",
            Usual::DECISION.or_median(scene.remembered.decision),
            asked.or(launched),
        ),
        ("launch", Usual::LAUNCH.or_median(launch), launched),
        (
            "boot and registration",
            pool.boot,
            instance.and_then(|id| Some(scene.site(id)?.host.registered_at)),
        ),
    ]
}

pub fn of_unplaced(scene: &Scene, batch: &Batch, pool: Option<&Pool>, code: Code) -> Vec<Phase> {
    match pool.filter(|pool| {
        pool.group.is_some()
            && code
                .stage()
                .is_none_or(|stage| stage >= super::Stage::Scaling)
    }) {
        // Only the activities date the decision.
        Some(_) if !scene.snapshot.is_whole(Kind::Activities) => Vec::new(),
        Some(pool) => timed(
            batch.since,
            scene.now,
            scaling_marks(scene, pool, batch.since, None),
        ),
        None => timed(
            batch.since,
            scene.now,
            [("placement", Usual::PLACEMENT, None)],
        ),
    }
}

pub fn of_placed(scene: &Scene, task: &Task, pools: &[Pool]) -> Vec<Phase> {
    let new_host = scene
        .site_of(task)
        .map(|site| site.host)
        .filter(|host| host.registered_at > task.created_at);
    let pool = new_host.and_then(|host| {
        pools
            .iter()
            .find(|pool| host.provider.as_ref() == Some(&pool.provider.name))
    });
    let scaling = pool
        .zip(new_host)
        .map(|(pool, host)| scaling_marks(scene, pool, task.created_at, Some(&host.instance)));
    let starts = scene
        .tasks_of(&task.workload)
        .iter()
        .filter_map(|task| Some(task.started_at? - task.pull_stopped_at?));
    let own = [
        (
            "placement",
            Usual::PLACEMENT,
            Some(placed_at(scene, task)).filter(|_| task.status != TaskStatus::Provisioning),
        ),
        // A sidecar's pull may be reported while the main image's goes on.
        (
            "pull",
            scene.usual_pull(&task.workload, &task.definition),
            task.started_at.map(|at| task.pull_stopped_at.unwrap_or(at)),
        ),
        ("start", Usual::START.or_median(starts), None),
    ];
    timed(
        task.created_at,
        scene.now,
        scaling
            .into_iter()
            .flatten()
            .filter(|(.., end)| end.is_some())
            .chain(own),
    )
}
