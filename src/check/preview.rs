//! Would a task definition fit now, after a scale-out, or never?

use serde::Serialize;

use super::{Issue, Issues, Severity, definitions};
use crate::{
    explain::{
        self, Case, ClusterIndex, Code, Demand, Outlook, Pool, Route, Stage, State, Step, Supply,
        rules, verdict, with_cases, wording::explanation, words::count,
    },
    model::*,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Now,
    AfterScaleOut,
    Unknown,
    /// A new host would hold it, but none can come as things stand.
    Blocked,
    Never,
}

#[derive(Clone, Debug, Serialize)]
pub struct Preview {
    pub cluster: ClusterName,
    /// `None` is the EC2 launch type.
    pub provider: Option<ProviderName>,
    pub fits: Outcome,
    pub summary: String,
}

struct Judgement {
    fits: Outcome,
    summary: String,
    fault: Option<(Severity, Code, Vec<Step>)>,
}

fn judge(case: &Case) -> Judgement {
    let mut verdict = verdict(case);
    let faultless = |fits, summary| Judgement {
        fits,
        summary,
        fault: None,
    };
    if let Some(unplaced) = &case.unplaced {
        let asked = format!(
            "{} of {}",
            count(case.demand.count(), "task"),
            unplaced.request
        );
        if unplaced.grant.supply == Supply::Room {
            return faultless(Outcome::Now, format!("There is room now for {asked}."));
        }
        if let Some(fault) = rules::request_faults(unplaced).into_iter().next() {
            (verdict.headline, verdict.outlook) = (fault, Outlook::Blocked);
        } else if let Some(time) = verdict.estimate {
            let hosts = count(unplaced.hosts_needed(), "new host");
            let room = unplaced.grant.room;
            let summary = format!(
                "{asked}: room for {room} now, and for the rest after {hosts}, in about {time}, if EC2 has them."
            );
            return faultless(Outcome::AfterScaleOut, summary);
        }
    }

    let (explanation, steps) = explanation(case, &verdict.headline);
    let fits = match explanation.code.stage() {
        None => return faultless(Outcome::Unknown, explanation.summary),
        Some(Stage::Request) => Outcome::Never,
        Some(_) => Outcome::Blocked,
    };
    let severity = if verdict.outlook == Outlook::Blocked {
        Severity::Error
    } else {
        Severity::Warning
    };
    Judgement {
        fits,
        summary: explanation.summary,
        fault: Some((severity, explanation.code, steps)),
    }
}

/// Tries `tasks` tasks beside those that already wait, on `provider` or else on each of the
/// cluster's. The best comes first. The definition must be in the cluster's snapshot.
pub fn preview(
    cluster: &ClusterIndex,
    pools: &[Pool],
    definition: &Definition,
    provider: Option<&ProviderName>,
    tasks: u32,
) -> (Vec<Preview>, Vec<Issue>) {
    let workload = WorkloadId::from(format!("family:{}", definition.id.family()));
    let mut providers: Vec<_> = pools.iter().map(|pool| Some(&pool.provider.name)).collect();
    if providers.is_empty() || provider.is_some() {
        providers = vec![provider];
    }

    let mut tried = Vec::new();
    for provider in providers {
        let state = State::Unplaced(Route::through(provider, None));
        let mut demands = explain::demands(cluster);
        demands.push(Demand {
            missing: tasks,
            ..Demand::new(workload.clone(), definition.id.clone(), state, cluster.now)
        });
        let judgement = with_cases(cluster, pools, &demands, |cases| cases.last().map(judge));
        tried.extend(judgement.map(|judgement| (provider, judgement)));
    }
    tried.sort_by_key(|(_, judgement)| judgement.fits);

    let mut issues = Issues::new(cluster, workload.to_string());
    definitions::declared(&mut issues, definition);
    if let Some((_, best)) = tried.first()
        && let Some((severity, code, steps)) = &best.fault
    {
        issues.add(*severity, *code, best.summary.clone(), steps.clone());
    }

    let previews = tried.into_iter().map(|(provider, judgement)| Preview {
        cluster: cluster.snapshot.target.cluster.clone(),
        provider: provider.cloned(),
        fits: judgement.fits,
        summary: judgement.summary,
    });
    (previews.collect(), issues.found)
}
