//! Everything that is said of one task definition in one cluster.

use super::{
    Changes, Forecast, Issue, Issues, Outcome, Preview, Proposal, Severity, definitions,
    preview::preview, rollout::forecast,
};
use crate::{
    explain::{self, ClusterIndex, Remembered},
    model::*,
};

#[derive(Default)]
pub struct Judged {
    /// The best first.
    pub previews: Vec<Preview>,
    pub forecasts: Vec<Forecast>,
    pub issues: Vec<Issue>,
    /// Of the rollout that was asked about, or else of the best provider.
    pub outcome: Option<Outcome>,
}

fn services_of_family<'a>(snapshot: &'a Snapshot, family: &str) -> Vec<&'a Service> {
    let runs_it = |service: &&Service| {
        service
            .primary()
            .is_some_and(|deployment| deployment.definition.family() == family)
    };
    snapshot.services.values().filter(runs_it).collect()
}

/// With a service, its rollout alone is judged. With none, each provider is, and a rollout that would fail is a warning.
pub fn judge(
    snapshot: &Snapshot,
    remembered: &Remembered,
    proposal: &Proposal,
    service: Option<&Service>,
    changes: Changes,
) -> Judged {
    let mut proposal = proposal.clone();
    let has_subnets = service
        .and_then(Service::primary)
        .is_some_and(|deployment| !deployment.subnets.is_empty());
    if proposal.is_bare && has_subnets {
        proposal.definition.awsvpc = true;
        for container in &mut proposal.definition.containers {
            container.ports.clear();
        }
    }
    // A file that was edited from a registered revision still bears its number.
    if snapshot
        .definitions
        .get(&proposal.definition.id)
        .is_some_and(|known| *known != proposal.definition)
    {
        proposal.definition.id = format!("{}:new", proposal.definition.id.family()).into();
    }
    let mut snapshot = snapshot.clone();
    snapshot
        .definitions
        .insert(proposal.definition.id.clone(), proposal.definition.clone());
    let cluster = ClusterIndex::new(&snapshot, remembered);
    let pools = explain::pools(&cluster);

    let mut judged = Judged::default();
    let mut issues = Issues::new(&cluster, String::new());
    let (services, severity, changes) = match service {
        Some(service) => (vec![service], Severity::Error, changes),
        None => {
            (judged.previews, judged.issues) = preview(
                &cluster,
                &pools,
                &proposal,
                changes.provider,
                changes.tasks.unwrap_or(1),
            );
            judged.outcome = judged.previews.first().map(|best| best.fits);
            let may_be_named = !proposal.is_bare && judged.outcome < Some(Outcome::Blocked);
            let services = services_of_family(&snapshot, proposal.definition.id.family());
            (
                if may_be_named { services } else { Vec::new() },
                Severity::Warning,
                Changes::default(),
            )
        }
    };

    for present in services {
        let forecast = forecast(&cluster, &pools, present, &proposal, changes);
        issues.subject = present.workload().to_string();
        if let Some((code, steps)) = &forecast.fault {
            let summary = format!("As a deployment of {}: {}", present.name, forecast.summary);
            issues.add(
                severity,
                *code,
                if service.is_some() {
                    forecast.summary.clone()
                } else {
                    summary
                },
                steps.clone(),
            );
        }
        if service.is_some() {
            judged.outcome = Some(forecast.fits);
            if proposal.not_known.is_empty() {
                definitions::declared(&mut issues, &proposal.definition);
            }
        }
        judged.forecasts.push(forecast);
    }
    judged.issues.extend(issues.found);
    judged
}
