//! `ecswhy why`.

use anyhow::{bail, ensure};

use super::{
    CannotTell, Context, Exit, Outcome,
    args::{Format, Why},
    print_json, print_page, when,
};
use crate::{
    aws::Interest,
    config::suggestion,
    engine::{self, View},
    explain::{Outlook, WarningCode},
    model::*,
    output::{Page, answer, incident::Incident, json},
};

pub fn run(context: &Context, why: Why) -> Outcome {
    if let Some(since) = &why.since {
        return report(context, &why, since);
    }
    let snapshots = match &why.at {
        Some(at) => context.recall(at)?,
        None => context.read(
            why.from.as_deref(),
            why.about.as_deref(),
            Interest::default(),
        )?,
    };
    let mut views = context.views(snapshots, &context.view_options(), why.from.is_none());
    if let Some(name) = &why.about {
        views = narrow(views, name)?;
    }
    show(&views, why.about.as_deref(), why.format)
}

pub fn show(views: &[View], about: Option<&str>, format: Format) -> Outcome {
    if format.json {
        print_json(&json::why(views))?
    } else {
        print_page(&answer::why(views, about), format)?
    };
    let outlooks = || {
        views
            .iter()
            .flat_map(|view| &view.report.waits)
            .map(|wait| (wait.outlook, wait.cause.code))
    };
    // A step that has overrun has a known cause and needs a look; an unknown cause is "could not tell".
    let needs_person = outlooks().any(|(outlook, code)| {
        outlook != Outlook::Progressing && code != crate::explain::Code::Unknown
    }) || views
        .iter()
        .flat_map(|view| &view.report.warnings)
        .any(|warning| warning.urgent);
    let unsure = outlooks().any(|(outlook, _)| outlook == Outlook::Unknown)
        || !views.iter().all(View::sees_every_wait)
        || views.iter().any(|view| view.snapshot.gaps_hide_reclaim());
    Ok(match (needs_person, unsure) {
        (true, _) => Exit::NeedsPerson,
        (false, true) => Exit::CannotTell,
        (false, false) => Exit::Clear,
    })
}

/// Keeps what concerns one service, family or task.
fn narrow(mut views: Vec<View>, name: &str) -> anyhow::Result<Vec<View>> {
    let tail = arn_tail(name);
    let mut known = Vec::new();
    views.retain_mut(|view| {
        let snapshot = &view.snapshot;
        let is_task = |task: &&Task| tail.len() >= 8 && task.id.starts_with(tail);
        let named = |workload: &WorkloadId| workload == name || workload.name() == tail;
        let in_family = |task: &&Task| task.definition.family() == tail || task.definition == tail;
        let of_tasks = snapshot
            .tasks
            .values()
            .filter(|task| named(&task.workload) || in_family(task) || is_task(task))
            .map(|task| task.workload.clone());
        let mut workloads: Vec<_> = snapshot
            .services
            .values()
            .map(Service::workload)
            .filter(named)
            .chain(of_tasks)
            .collect();
        workloads.dedup();
        let task = snapshot
            .tasks
            .values()
            .find(is_task)
            .map(|task| snapshot.target.task_arn(&task.id));
        known.extend(
            snapshot
                .services
                .values()
                .map(|own| own.name.to_string())
                .chain(
                    snapshot
                        .tasks
                        .values()
                        .map(|own| own.workload.name().to_owned()),
                ),
        );
        view.report.waits.retain(|wait| {
            workloads.contains(&wait.workload)
                && task.as_ref().is_none_or(|arn| wait.tasks.contains(arn))
        });
        let ours = |task: &&Task| task.stop.is_none() && workloads.contains(&task.workload);
        let hosts: Vec<_> = snapshot
            .tasks
            .values()
            .filter(ours)
            .filter_map(|task| Some(&snapshot.hosts.get(task.host.as_ref()?)?.instance))
            .collect();
        view.report.warnings.retain(|warning| match warning.code {
            WarningCode::GaveUp | WarningCode::RolledBack => {
                workloads.iter().any(|own| **own == warning.subject)
            }
            WarningCode::SpotNotice => hosts.iter().any(|own| ***own == warning.subject),
            _ => {
                snapshot.scope.is_some()
                    || hosts.iter().any(|own| {
                        snapshot
                            .instance(own)
                            .and_then(|i| i.reservation.as_deref())
                            == Some(&warning.subject)
                    })
            }
        });
        !workloads.is_empty() || !view.sees_every_wait()
    });
    if views.is_empty() {
        bail!(
            "there is no service, task family or task named {name}{}",
            suggestion(name, known.iter().map(String::as_str))
        );
    }
    Ok(views)
}

fn report(context: &Context, why: &Why, since: &str) -> Outcome {
    let now = engine::now();
    let (since, until) = (
        when::parse(since, now)?,
        when::parse(why.until.as_deref().unwrap_or("now"), now)?.min(now),
    );
    ensure!(
        since < until,
        "--since ({since}) must be before --until ({until})"
    );
    let (database, targets) = context.recorded()?;
    let mut incidents = Vec::new();
    for target in targets {
        let unreadable = |error| CannotTell(format!("cannot read the history: {error}"));
        let (episodes, spans) = (
            database.all(&target.key()).map_err(unreadable)?,
            database.all(&target.key()).map_err(unreadable)?,
        );
        let mut incident = Incident::new(target, (since, until), episodes, spans);
        incident.waits.retain(|wait| {
            why.about
                .as_deref()
                .is_none_or(|name| wait.workload == name || wait.workload.name() == name)
        });
        incidents.push(incident);
    }
    if why.format.json {
        print_json(&serde_json::json!({"schema": 1, "incidents": incidents}))?;
    } else {
        print_page(
            &Page(
                incidents
                    .iter()
                    .flat_map(|incident| std::mem::take(&mut incident.page().gap().0))
                    .collect(),
            ),
            why.format,
        )?;
    }
    Ok(match () {
        () if incidents.iter().any(|own| !own.waits.is_empty()) => Exit::NeedsPerson,
        () if incidents.iter().any(|own| !own.not_recorded.is_empty()) => Exit::CannotTell,
        () => Exit::Clear,
    })
}
