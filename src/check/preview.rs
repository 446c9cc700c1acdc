//! Would a task definition fit now, after a scale-out, or never?

use serde::Serialize;

use super::{Issue, Notebook, Severity, workloads};
use crate::{
    explain::{self, Case, Code, Outlook, Pool, Scene, rules, words::count},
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

fn judge(case: &Case) -> (Outcome, String, Option<explain::Finding>) {
    let asked = format!("{} of {}", count(case.batch.count(), "task"), case.request);
    if case.shortfall() == 0 {
        return (
            Outcome::Now,
            format!("There is room now for {asked}."),
            None,
        );
    }
    let mut findings = rules::findings(case);
    explain::rank(&mut findings);
    let too_big = rules::request_faults(case)
        .into_iter()
        .find(|finding| finding.code != Code::Unknown);
    let Some(first) = too_big.or(findings
        .into_iter()
        .find(|finding| finding.rank != explain::Rank::Aside))
    else {
        return (Outcome::Unknown, format!("{}.", case.funnel_text()), None);
    };
    let ceiling = rules::at_max(case).filter(|_| first.outlook == Outlook::Progressing);
    match (ceiling.unwrap_or(first), case.hosts_needed()) {
        (first, hosts) if first.outlook == Outlook::Progressing => {
            let takes = first
                .estimate
                .map_or(String::new(), |time| format!(", in about {time}"));
            let summary = format!(
                "{asked}: room for {} now, and for the rest after {}{takes}, if EC2 has them.",
                case.room_for,
                count(hosts, "new host")
            );
            (Outcome::AfterScaleOut, summary, None)
        }
        (first, _) if first.code == Code::Unknown => (Outcome::Unknown, first.summary, None),
        (first, _) if first.code.stage() == Some(explain::Stage::Request) => {
            (Outcome::Never, first.summary.clone(), Some(first))
        }
        (first, _) => (Outcome::Blocked, first.summary.clone(), Some(first)),
    }
}

/// The definition must be in the scene's snapshot. With no `provider`, each of the cluster's is tried. Best first.
pub fn preview(
    scene: &Scene,
    pools: &[Pool],
    definition: &Definition,
    provider: Option<&ProviderName>,
    tasks: u32,
) -> (Vec<Preview>, Vec<Issue>) {
    let workload = WorkloadId::from(format!("family:{}", definition.id.family()));
    let mut routes: Vec<_> = pools
        .iter()
        .map(|pool| &pool.provider.name)
        .filter(|name| provider.is_none_or(|own| own == *name))
        .map(Some)
        .collect();
    if routes.is_empty() {
        routes.push(provider);
    }
    let try_on = |route| {
        let batch = workloads::imagined(scene, workload.clone(), &definition.id, route, tasks);
        let judged = explain::case(scene, pools, &batch, route).map(|case| judge(&case));
        let (fits, summary, finding) = judged.unwrap_or_else(|undecided| {
            (Outcome::Unknown, format!("{}.", undecided.summary), None)
        });
        (
            Preview {
                cluster: scene.snapshot.target.cluster.clone(),
                provider: route.cloned(),
                fits,
                summary,
            },
            finding,
        )
    };
    let mut tried: Vec<_> = routes.into_iter().map(try_on).collect();
    tried.sort_by_key(|(preview, _)| preview.fits);
    let mut notebook = Notebook {
        scene,
        subject: workload.to_string(),
        issues: Vec::new(),
    };
    workloads::declared(&mut notebook, definition);
    if let Some((_, Some(finding))) = tried.first() {
        let severity = if finding.outlook == Outlook::Blocked {
            Severity::Error
        } else {
            Severity::Warning
        };
        notebook.add(
            severity,
            finding.code,
            finding.summary.clone(),
            finding.steps.clone(),
        );
    }
    (
        tried.into_iter().map(|(preview, _)| preview).collect(),
        notebook.issues,
    )
}
