//! `ecswhy why`.

use std::collections::BTreeSet;

use super::{
    Context, Exit, Outcome,
    args::{Format, Why},
    name::{unknown, workload_names},
    progress::Progress,
    report,
};
use crate::{
    aws::{Interest, Plan},
    engine::{View, ViewOptions},
    explain::{Cards, Code, Outlook, Wait, WarningCode},
    model::Name,
    output::{answer, host::HostCard, json},
};

pub fn run(context: &Context, why: Why) -> Outcome {
    anyhow::ensure!(
        !(why.refused_runs && context.common.no_logs),
        "--refused-runs reads CloudTrail, which --no-logs forbids; leave one of them out"
    );
    if let Some(since) = &why.since {
        return report::run(context, &why, since);
    }

    let snapshots = match &why.at {
        Some(at) => context.recall(at)?,
        None => {
            let interest = Interest {
                refused_runs: why.refused_runs,
                ..Interest::default()
            };
            let plan = Plan {
                reads_load: true,
                is_watched: why.about.is_none() && context.agent.is_none() && Progress::is_seen(),
                ..context.plan(why.about.as_deref(), interest)
            };
            context.read_as(why.from.as_deref(), &plan)?
        }
    };

    let is_instance = |name: &String| {
        snapshots
            .iter()
            .any(|each| Name(name).instance_in(each).is_some())
    };
    let options = ViewOptions {
        cards: why.about.clone().map_or(Cards::None, Cards::Named),
        survey: why.about.as_ref().is_some_and(is_instance),
        ..context.view_options()
    };
    let mut views = context.views(snapshots, &options, why.from.is_none());
    if let Some(name) = &why.about {
        views = narrow(views, Name(name))?;
    }
    show(context, &views, why.about.as_deref(), why.format)
}

pub fn show(context: &Context, views: &[View], about: Option<&str>, format: Format) -> Outcome {
    let hosts: Vec<_> = views
        .iter()
        .map(|view| HostCard::named(view, Name(about?)))
        .collect();
    let exit = exit(views, &hosts);
    context.answer(format, &json::why(exit.into(), views, &hosts), || {
        answer::why(views, about)
    })?;
    Ok(exit)
}

pub fn exit(views: &[View], hosts: &[Option<HostCard>]) -> Exit {
    let reports = || views.iter().map(|view| &view.report);
    let waits = || reports().flat_map(|report| &report.waits);
    // A step that has overrun has a known cause and needs a look; an unknown cause is "could not
    // tell".
    let needs_person = waits()
        .any(|wait| wait.outlook != Outlook::Progressing && wait.cause.code != Code::Unknown)
        || reports()
            .flat_map(|report| &report.warnings)
            .any(|warning| warning.urgent)
        || reports()
            .flat_map(|report| &report.cards)
            .any(|card| card.last_run_failed)
        || hosts
            .iter()
            .flatten()
            .any(|host| host.is_broken == Some(true));
    let unsure = waits().any(|wait| wait.outlook == Outlook::Unknown)
        || hosts.iter().flatten().any(|host| host.is_broken.is_none())
        || !views.iter().all(View::sees_every_wait)
        || views.iter().any(|view| {
            view.snapshot.gaps_hide_reclaim() || view.snapshot.gaps_hide_service_warnings()
        });
    match (needs_person, unsure) {
        (true, _) => Exit::NeedsPerson,
        (false, true) => Exit::CannotTell,
        (false, false) => Exit::Clear,
    }
}

/// Keeps what concerns one service, family, task or instance.
fn narrow(mut views: Vec<View>, name: Name) -> anyhow::Result<Vec<View>> {
    let mut known = BTreeSet::new();
    views.retain_mut(|view| {
        let snapshot = &view.snapshot;
        known.extend(workload_names(snapshot));
        let mut workloads = name.workloads_in(snapshot);
        let instance = name.instance_in(snapshot);
        let row = view
            .survey
            .hosts
            .iter()
            .find(|row| Some(&row.instance) == instance);
        workloads.extend(
            row.into_iter()
                .flat_map(|row| row.workloads.iter().cloned()),
        );
        let blames_it = |wait: &&Wait| instance.is_some_and(|id| wait.instances.contains(id));
        workloads.extend(
            view.report
                .waits
                .iter()
                .filter(blames_it)
                .map(|wait| wait.workload.clone()),
        );

        // A denied call that names no family may be for the one that was asked about.
        if workloads.is_empty() && instance.is_none() {
            let unnamed = snapshot
                .refused_runs
                .iter()
                .filter(|(_, runs)| runs.family.is_empty());
            workloads.extend(unnamed.map(|(caller, _)| caller.clone()));
        }
        // Jobs are often named after their definition, which then stands for them all.
        let is_workload = workloads.iter().any(|workload| name.is_workload(workload));
        let named = snapshot
            .jobs
            .values()
            .filter(|job| !is_workload && name.is_job(job));
        let jobs: BTreeSet<_> = named.map(|job| &job.id).collect();
        let has_job = |wait: &Wait| wait.jobs.iter().any(|id| jobs.contains(id));
        workloads.extend(
            view.report
                .waits
                .iter()
                .filter(|wait| has_job(wait))
                .map(|wait| wait.workload.clone()),
        );

        let task = snapshot.tasks.values().find(|task| name.is_task(&task.id));
        let task = task.map(|task| snapshot.task_arn(task));
        view.report.waits.retain(|wait| {
            workloads.contains(&wait.workload)
                && task.as_ref().is_none_or(|arn| wait.tasks.contains(arn))
                && (jobs.is_empty() || has_job(wait))
                && instance.is_none_or(|id| wait.instances.contains(id))
        });

        let mut instances: Vec<_> = snapshot
            .tasks
            .values()
            .filter(|task| task.is_live() && workloads.contains(&task.workload))
            .filter_map(|task| Some(&*snapshot.hosts.get(task.host.as_ref()?)?.instance))
            .collect();
        if let Some(id) = instance {
            instances = vec![id];
        }
        let reservation_of = |id: &&str| snapshot.instance(id)?.reservation.as_deref();
        view.report.warnings.retain(|warning| match warning.code {
            WarningCode::SpotNotice => instances.contains(&&*warning.subject),
            WarningCode::BlockEnding | WarningCode::BlockExtensionClosing => {
                snapshot.scope.is_some()
                    || instances
                        .iter()
                        .filter_map(reservation_of)
                        .any(|id| id == warning.subject)
            }
            _ => instance.is_none() && workloads.contains(&*warning.subject),
        });
        for gap in &mut view.report.gaps {
            gap.narrow_to(&workloads);
        }
        !workloads.is_empty() || instance.is_some() || !view.sees_every_wait()
    });

    if views.is_empty() {
        return Err(unknown(name, &known));
    }
    Ok(views)
}
