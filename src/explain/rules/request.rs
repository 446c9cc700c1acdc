//! Requests that attributes and constraints keep off every host.

use crate::{
    explain::{
        Case, Code, Finding, Rank, Step,
        words::{and, count, or},
    },
    fit::{Candidate, Fit, Reason, Value, Verdict, missing_attributes, subject_value},
    model::*,
};

/// Without the group's types, nothing says that a new host would hold the task.
pub fn unread_types(case: &Case) -> Option<Finding> {
    let pool = case.pool.filter(|_| case.prospects.is_none())?;
    let kind = case.unread(pool)?;
    let proven = pool.has_held(&case.request) && pool.types.len() <= 1;
    (!proven).then(|| {
        Finding::undecided(
            Rank::Request,
            kind,
            format!("whether a new host of {} would hold it", pool.name()),
        )
    })
}

/// The rank of a fault, if `reason` rules out every host that the batch has or could get.
fn rules_out(case: &Case, reason: Reason) -> Option<Rank> {
    let hosts_known = case.scene.snapshot.is_whole(Kind::Hosts);
    let every_host = case.funnel.iter().all(|(_, fit)| fit.fails(reason));
    let Some(pool) = case.pool else {
        let no_provider = matches!(case.suitable_pool(), Ok(None));
        let every_host = every_host
            || (case.large_enough().next().is_some()
                && case.large_enough().all(|(_, fit)| fit.fails(reason)));
        return (hosts_known && every_host && !case.funnel.is_empty() && no_provider)
            .then_some(Rank::Request);
    };
    let new: Vec<Fit> = match &case.prospects {
        Some(prospects) => prospects
            .iter()
            .map(|prospect| prospect.eligibility)
            .collect(),
        None => vec![pool.eligibility(&case.request, "", None, case.models)],
    };
    new.iter()
        .all(|fit| fit.fails(reason))
        .then_some(if every_host {
            Rank::Request
        } else {
            Rank::OldHostsOnly
        })
}

/// "No host of gpu-asg", or "No new host of gpu-asg" where older ones differ.
fn no_host(case: &Case, rank: Rank) -> String {
    let new = if rank == Rank::Request { "" } else { "new " };
    format!(
        "No {new}host {}",
        case.pool
            .map_or("large enough for it".to_owned(), |pool| format!(
                "of {}",
                pool.name()
            ))
    )
}

fn new_revision(text: String) -> Step {
    Step::change(text, "starts a deployment")
}

pub fn attribute_missing(case: &Case) -> Option<Finding> {
    let request = &case.request;
    if let (Some(rank), Some(wanted)) =
        (rules_out(case, Reason::Architecture), &request.architecture)
    {
        let of_types = case
            .prospects
            .iter()
            .flatten()
            .map(|prospect| &*prospect.kind.architecture);
        let found = and(of_types.chain(
            case.funnel
                .iter()
                .filter_map(|(site, _)| site.host.attribute("ecs.cpu-architecture")),
        ));
        let summary = format!(
            "{} is {wanted}, as {} requires: they are {found}.",
            no_host(case, rank),
            case.batch.definition
        );
        return Some(
            Finding::new(Code::AttributeMissing, rank, summary)
                .reported(
                    Kind::Definitions,
                    format!(
                        "runtimePlatform.cpuArchitecture is {}.",
                        wanted.to_uppercase()
                    ),
                )
                .step(new_revision(format!(
                    "Build the image for {found} and set that architecture in the task definition."
                )))
                .step(new_revision(format!(
                    "Or run it on a provider whose hosts are {wanted}."
                ))),
        );
    }
    let rank = rules_out(case, Reason::Attribute)?;
    let site = case.models.first().or(case
        .large_enough()
        .chain(&case.funnel)
        .next()
        .map(|(site, _)| site))?;
    let (instance, missing) = (
        &site.host.instance,
        and(missing_attributes(request, site.host)),
    );
    if missing.is_empty() {
        let summary = format!(
            "{} can share a GPU (NVIDIA MPS), which needs agent 1.107 or later.",
            no_host(case, rank)
        );
        return Some(
            Finding::new(Code::AttributeMissing, rank, summary)
                .reported(
                    Kind::Hosts,
                    format!(
                        "{instance} lists no gpuDevices; its agent is {}.",
                        site.host.agent
                    ),
                )
                .step(Step::change(
                    "Move the launch template to a current GPU AMI and replace the hosts.",
                    "restarts their tasks",
                ))
                .step(new_revision("Or ask for a whole GPU.".to_owned())),
        );
    }
    let summary = format!(
        "{} has the attribute {missing}, which {} requires.",
        no_host(case, rank),
        case.batch.definition
    );
    let show = "ecs describe-container-instances --cluster {cluster} --container-instances {} --query containerInstances[].attributes";
    Some(
        Finding::new(Code::AttributeMissing, rank, summary)
            .inferred(Kind::Hosts, format!("{instance} (agent {}) lacks {missing}.", site.host.agent))
            .step(
                Step::look("Compare with the attributes that a host has.").run(case.scene.aws(show, &[&site.host.id])),
            )
            .step(new_revision("Drop the feature that needs it from the task definition.".to_owned()))
            .step(Step::change(
                "Or add the plugin, agent setting or agent version to the launch template, and replace the hosts.",
                "restarts their tasks",
            )),
    )
}

/// The values that hosts have, or would have, for a subject.
fn real_values(case: &Case, subject: &str) -> String {
    let new = case.prospects.iter().flatten().flat_map(|prospect| {
        let zones = case.group().into_iter().flat_map(|(_, group)| &group.zones);
        let (type_name, architecture) = (&*prospect.kind.name, Some(&*prospect.kind.architecture));
        zones.map(move |zone| Candidate::New {
            type_name,
            architecture,
            zone: Some(zone),
            like: None,
        })
    });
    let new = new.filter(|_| subject.starts_with("attribute:"));
    let candidates = case
        .funnel
        .iter()
        .map(|(site, _)| site.candidate())
        .chain(new);
    let values = candidates.flat_map(|candidate| match subject_value(candidate, subject) {
        Value::Is(values) => values,
        Value::Missing | Value::NotKnown => Vec::new(),
    });
    let (values, subject) = (and(values), subject.trim_start_matches("attribute:"));
    if values.is_empty() {
        format!("No host has {subject}.")
    } else {
        format!("Hosts have {subject} {values}.")
    }
}

pub fn constraint_unmatched(case: &Case) -> Option<Finding> {
    // ECS's own word settles an expression that we cannot judge, unless a host has come since.
    let event = case
        .batch
        .event("unable to place")
        .filter(|event| event.message.contains("MemberOf"));
    let doubted = |(site, fit): &(&crate::explain::Site, Fit)| {
        fit.fails(Reason::MemberOf)
            || (fit.doubts().any(|r| r == Reason::MemberOf)
                && event.is_some_and(|e| e.at > site.host.registered_at))
    };
    let nothing_new = case
        .pool
        .is_none_or(|pool| !pool.current.is_empty() && case.hosts_coming() == 0);
    let settled = !case.funnel.is_empty() && nothing_new && case.funnel.iter().all(doubted);
    let unjudged = case
        .funnel
        .iter()
        .any(|(_, fit)| !fit.fails(Reason::MemberOf));
    let rank =
        rules_out(case, Reason::MemberOf).or((settled && unjudged).then_some(Rank::Request))?;
    let queries = &case.request.member_of;
    let excludes_all = |query: &&crate::fit::Query| {
        case.funnel
            .iter()
            .all(|(site, _)| query.judge(&|s| subject_value(site.candidate(), s)) == Verdict::No)
    };
    let guilty = queries
        .iter()
        .find(excludes_all)
        .filter(|_| !case.funnel.is_empty());
    let guilty = guilty.map_or_else(|| queries.iter().collect(), |query| vec![query]);
    let values: Vec<_> = guilty
        .iter()
        .flat_map(|query| query.subjects())
        .map(|s| real_values(case, s))
        .collect();
    let expression = and(guilty.iter().map(|query| &query.text));
    let summary = format!(
        "{} matches the constraint \"{expression}\". {}",
        no_host(case, rank),
        values.join(" ")
    );
    let try_it = case.scene.aws(
        "ecs list-container-instances --cluster {cluster} --filter {}",
        &[&guilty.first()?.text],
    );
    Some(
        Finding::new(Code::ConstraintUnmatched, rank, summary.trim_end())
            .step(
                Step::look("Try the expression, then a corrected one, against the hosts.")
                    .run(try_it),
            )
            .step(new_revision(
                "Correct or remove the constraint in the service or task definition.".to_owned(),
            )),
    )
}

pub fn one_per_host(case: &Case) -> Option<Finding> {
    let service = case
        .batch
        .service
        .filter(|service| service.distinct_instance && !service.daemon)?;
    let could_hold = || {
        case.allowed()
            .filter(|(site, _)| site.emptied().fit(&case.request).is_possible())
    };
    let blocked = || could_hold().filter(|(site, _)| site.host.takes_tasks());
    let only_this = blocked().any(|(_, fit)| fit.without(Reason::DistinctInstance).is_possible());
    if case.pool.is_some()
        || !only_this
        || !blocked().all(|(_, fit)| fit.fails(Reason::DistinctInstance))
    {
        return None;
    }
    let hosts = count(blocked().count(), "suitable host");
    let summary = format!(
        "distinctInstance allows one task a host; {} wants {} and has {hosts}.",
        service.name, service.desired
    );
    let lift = "ecs update-service --cluster {cluster} --service {} --placement-constraints []";
    let lift = Step::change(
        "Or remove the constraint.",
        "tasks may share a host, and fail together",
    )
    .run(case.scene.aws(lift, &[&service.name]));
    Some(
        Finding::new(Code::ConstraintUnmatched, Rank::Full, summary)
            .step(Step::change(
                format!("Add {} to the cluster.", count(case.shortfall(), "host")),
                "costs more",
            ))
            .step(if service.member_of.is_empty() {
                lift
            } else {
                Step {
                    command: None,
                    ..lift
                }
            }),
    )
}

pub fn subnet_mismatch(case: &Case) -> Option<Finding> {
    let request = &case.request;
    let Some(zones) = &request.zones else {
        let doubted = |fit: Fit| fit.doubts().any(|reason| reason == Reason::Zone);
        let unsure = case.funnel.iter().all(|(_, fit)| doubted(*fit))
            && case
                .prospects
                .iter()
                .flatten()
                .all(|prospect| doubted(prospect.eligibility))
            && case.group().is_some();
        return (unsure && !request.subnets.is_empty()).then(|| {
            Finding::undecided(
                Rank::Request,
                Kind::Subnets,
                "whether its subnets are in the hosts' zones",
            )
        });
    };
    let rank = rules_out(case, Reason::Zone)?;
    let host_zones = match case.group() {
        Some((_, group)) => and(&group.zones),
        None => and(case.funnel.iter().filter_map(|(site, _)| site.host.zone())),
    };
    let summary = format!(
        "Its subnets are in {}, but its hosts run in {host_zones}.",
        and(zones)
    );
    Some(
        Finding::new(Code::SubnetMismatch, rank, summary)
            .reported(
                Kind::Services,
                format!(
                    "The service's awsvpc subnets are {}.",
                    and(&request.subnets)
                ),
            )
            .step(new_revision(format!(
                "Add a subnet in {host_zones} to the service's network configuration."
            )))
            .step(case.group().map(|(_, group)| {
                Step::change(
                    format!("Or add a subnet in {} to {}.", or(zones), group.name),
                    "the group may rebalance its hosts",
                )
            })),
    )
}
