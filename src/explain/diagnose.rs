//! Turns one batch into one wait.

use super::{
    Batch, Case, Code, Finding, Outlook, Pool, Rank, Scene, Situation, Step, Wait, changes, crash,
    finding, path::path, phases, rules, start,
};
use crate::{fit::Request, model::*};

/// The case of a batch with no host, or the reason that there can be none.
pub fn case<'a>(
    scene: &'a Scene,
    pools: &'a [Pool],
    batch: &'a Batch,
    provider: Option<&ProviderName>,
) -> Result<Case<'a>, Box<Finding>> {
    let snapshot = scene.snapshot;
    let undecided =
        |kind, question: &str| Box::new(Finding::undecided(Rank::Request, kind, question));
    let definition = snapshot
        .definitions
        .get(batch.definition)
        .ok_or_else(|| undecided(Kind::Definitions, "what the task asks for"))?;
    let mut request = Request::new(
        batch.workload.clone(),
        definition,
        batch
            .tasks
            .first()
            .and_then(|task| task.overrides.as_deref()),
    );
    if let Some((service, deployment)) = batch.service.zip(batch.deployment) {
        request = request.in_service(service, deployment, snapshot);
    }
    let pool = provider.and_then(|name| pools.iter().find(|pool| pool.provider.name == *name));
    match (provider, pool) {
        (Some(name), None) => Err(undecided(
            Kind::Providers,
            &format!("what the provider {name} can launch"),
        )),
        (_, Some(pool))
            if pool.provider.group.is_some()
                && (pool.group.is_none() || snapshot.groups.status.is_outdated(scene.now)) =>
        {
            Err(undecided(
                Kind::Groups,
                &format!("what the group of {} is doing", pool.provider.name),
            ))
        }
        (None, _)
            if batch.deployment.is_some_and(|d| d.launch_type.is_none())
                && !snapshot.is_whole(Kind::Cluster) =>
        {
            Err(undecided(
                Kind::Cluster,
                "which provider it uses by default",
            ))
        }
        _ => Ok(Case::new(scene, batch, request, pool, pools)),
    }
}

/// Reads without which nothing can be said of a task with no host.
fn unread_basics(scene: &Scene, batch: &Batch) -> Option<Finding> {
    let snapshot = scene.snapshot;
    if batch.missing > 0 && !snapshot.knows_tasks_of(&batch.workload) {
        return Some(Finding::undecided(
            Rank::Request,
            Kind::Tasks,
            "whether its tasks are waiting, starting or failing",
        ));
    }
    let unread = batch.workload.service().is_some()
        && batch.service.is_none()
        && !snapshot.is_whole(Kind::Services);
    unread.then(|| {
        Finding::undecided(
            Rank::Request,
            Kind::Services,
            "what its service's deployment and constraints allow",
        )
    })
}

fn on_fargate(scene: &Scene, batch: &Batch) -> Finding {
    rules::from_service_event(scene, batch, None, None).unwrap_or_else(|| {
        match scene.now - batch.since < Secs::minutes(2) {
            true => Finding::new(
                Code::Placing,
                Rank::UnderWay,
                "ECS is about to start it on Fargate.",
            )
            .progressing(Secs(90)),
            false => Finding::new(
                Code::Unknown,
                Rank::UnderWay,
                "ECS has created no Fargate task for it, and has not said why.",
            ),
        }
    })
}

/// Says which read stopped a rule, and how to get it.
fn name_the_gap(scene: &Scene, finding: Finding) -> Finding {
    let Some(kind) = finding.lacking else {
        return finding;
    };
    let error = scene.snapshot.source(kind).status().error.as_ref();
    let (why, step) = match error {
        Some(error) if error.fault == Fault::Denied => (
            format!(": {} was denied", error.call),
            format!(
                "Ask for {}, or have someone who has it run ecswhy.",
                error.call
            ),
        ),
        Some(error) => (format!(": {} failed", error.call), "Try again.".to_owned()),
        None if scene.snapshot.loading => (
            " yet: still reading".to_owned(),
            "Wait a moment.".to_owned(),
        ),
        None => (
            format!(": {} gave nothing on it", kind.call()),
            "Check that it still exists.".to_owned(),
        ),
    };
    let summary = format!("{}{why}.", finding.summary);
    Finding { summary, ..finding }
        .reported(
            kind,
            error
                .map(|error| error.message.to_string())
                .unwrap_or_default(),
        )
        .step(Step::look(step))
}

pub fn diagnose(scene: &Scene, pools: &[Pool], batch: &Batch) -> Wait {
    let (mut findings, mut found_case) = (Vec::new(), None);
    let mut provider = batch.tasks.first().and_then(|task| task.provider.as_ref());
    let mut sample = batch.tasks.first().copied();
    match &batch.situation {
        Situation::Starting => findings.extend(sample.map(|task| start::starting(scene, task))),
        Situation::Failing(failures) => {
            sample = failures.last().copied();
            findings.extend(crash::failing(scene, batch, failures));
        }
        Situation::Unplaced(route) => {
            (provider, sample) = (*route, None);
            findings.extend(unread_basics(scene, batch));
            if batch.on_fargate() {
                findings.extend(rules::deployment_limits(scene, batch));
                findings.push(on_fargate(scene, batch));
            } else {
                match case(scene, pools, batch, *route) {
                    Ok(case) => findings.extend(rules::findings(found_case.insert(case))),
                    Err(undecided) => findings.push(*undecided),
                }
            }
        }
    }
    finding::rank(&mut findings);
    if let Some(failed) = rules::rollout_failed(scene, batch) {
        // A failed rollout starts nothing, so nothing is under way for it.
        findings.retain(|finding| finding.outlook != Outlook::Progressing);
        let nothing_else = findings.first().is_none_or(|first| {
            first.rank == Rank::Aside || first.code == Code::Unknown && first.lacking.is_none()
        });
        findings.insert(
            if nothing_else { 0 } else { findings.len() },
            Finding {
                rank: Rank::UnderWay,
                ..failed
            },
        );
    }
    let case = found_case.as_ref();
    let mut headline = match findings.first() {
        Some(first) if first.rank != Rank::Aside => name_the_gap(scene, findings.remove(0)),
        _ => Finding::new(
            Code::Unknown,
            Rank::UnderWay,
            "No host can take it, and nothing that was read says why none is added.",
        ),
    };
    findings.retain(|finding| {
        finding.code != Code::Unknown
            && finding.code != headline.code
            && finding.outlook != Outlook::Progressing
    });
    if let Some(case) = case {
        let event = batch
            .event("unable to")
            .map(|event| event.message.to_string());
        headline = headline
            .inferred(Kind::Hosts, case.closest_text().unwrap_or_default())
            .reported(Kind::Services, event.unwrap_or_default());
    }
    if !matches!(batch.situation, Situation::Failing(_)) {
        headline = headline.reported(
            Kind::Tasks,
            crash::last_failure(scene, batch).unwrap_or_default(),
        );
    }
    let mut next_steps = std::mem::take(&mut headline.steps);
    if headline.outlook != Outlook::Progressing {
        // While no new host would help or can come, a higher maximum is no next step.
        let helps = |finding: &&Finding| {
            headline.rank > Rank::LaunchError || finding.code != Code::GroupAtMax
        };
        for step in findings
            .iter()
            .filter(helps)
            .filter_map(|finding| finding.steps.first())
        {
            let subject = |step: &Step| step.text.split(" from ").next().map(str::to_owned);
            if !next_steps
                .iter()
                .any(|known| subject(known) == subject(step))
            {
                next_steps.push(Step {
                    text: format!("Also: {}", step.text),
                    ..step.clone()
                });
            }
        }
        if next_steps.is_empty() {
            next_steps.push(Step::look(
                "Read the service's events, and report this case with `ecswhy snapshot`.",
            ));
        }
    }
    let target = &scene.snapshot.target;
    let pool = case.and_then(|case| case.pool);
    let placed = sample.map(|task| match scene.site_of(task) {
        Some(site) => format!("on {} ({})", site.host.instance, site.host.type_name()),
        None => if task.on_fargate() {
            "on Fargate"
        } else {
            "on a host"
        }
        .to_owned(),
    });
    let oldest_unplaced = batch.tasks.first().filter(|task| !task.is_placed());
    Wait {
        id: format!("{}/{}", target.key(), batch.workload),
        place: target.into(),
        workload: batch.workload.clone(),
        provider: provider.cloned(),
        running: 0,
        desired: 0,
        count: batch.count(),
        tasks: batch
            .tasks
            .iter()
            .map(|task| target.task_arn(&task.id))
            .collect(),
        since: batch.since,
        oldest_age_s: (scene.now - batch.since).max(Secs::ZERO),
        outlook: headline.outlook,
        estimate_s: headline.estimate,
        gives_up: oldest_unplaced.map(|task| {
            (
                task.created_at + Secs::minutes(10),
                task.created_at + Secs::minutes(30),
            )
        }),
        short: case.map(Case::short).unwrap_or_default(),
        incident: format!(
            "{}/{}/{}",
            target.key(),
            headline.code,
            headline.subject.as_deref().unwrap_or(&batch.workload)
        ),
        path: path(case, placed, &headline),
        phases: match (&batch.situation, sample) {
            (Situation::Starting, Some(task)) => phases::of_placed(scene, task, pools),
            (Situation::Unplaced(_), _) => phases::of_unplaced(scene, batch, pool, headline.code),
            _ => Vec::new(),
        },
        changed: [
            changes::deployment(scene, batch),
            pool.and_then(|pool| changes::template(scene, pool)),
        ]
        .into_iter()
        .flatten()
        .collect(),
        funnel: case
            .iter()
            .flat_map(|case| &case.funnel)
            .map(|(site, fit)| (site.host.id.clone(), *fit))
            .collect(),
        cause: headline.into_cause(),
        also: findings.into_iter().map(Finding::into_cause).collect(),
        next_steps,
    }
}
