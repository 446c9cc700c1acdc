//! Faults that will make a task wait later. Pure, like `explain`, whose fit and codes it reuses.

mod definition_file;
mod hosts;
mod pools;
mod preview;
#[cfg(test)]
mod tests;
mod workloads;

pub use definition_file::parse_definition;
pub use preview::{Outcome, Preview, preview};
use serde::Serialize;
use strum::IntoEnumIterator;

use crate::explain::{Code, Place, Pool, Scene, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// It will certainly strand a task.
    Error,
    Warning,
    Note,
}

/// The codes of faults that are never a cause. A contract: never rename one.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Latent {
    ProviderNotAssociated,
    GpuUndeclared,
    GpuRequestsMixed,
    ScalingContested,
    ManagedDrainingOff,
    InstanceWeights,
    WarmupMismatch,
    NoSpareGpu,
    HostImpaired,
    AmiNotGpu,
    AmiUnpinned,
    HostDrift,
    SpotOnly,
    NoHealthCheck,
    StartPeriodShort,
    StopTimeoutLong,
}

impl From<Code> for &'static str {
    fn from(code: Code) -> Self {
        code.as_str()
    }
}

/// Every code that may be ignored.
pub fn codes() -> impl Iterator<Item = &'static str> {
    Latent::iter()
        .map(Into::into)
        .chain(Code::iter().map(Into::into))
}

/// A finding of `check`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Issue {
    pub code: &'static str,
    pub severity: Severity,
    #[serde(flatten)]
    pub place: Place,
    pub subject: String,
    pub summary: String,
    pub next_steps: Vec<Step>,
}

/// Collects the findings about one subject after another.
struct Notebook<'a> {
    scene: &'a Scene<'a>,
    subject: String,
    issues: Vec<Issue>,
}

impl Notebook<'_> {
    fn add(
        &mut self,
        severity: Severity,
        code: impl Into<&'static str>,
        summary: String,
        steps: impl IntoIterator<Item = Step>,
    ) {
        let (code, place, subject) = (
            code.into(),
            (&self.scene.snapshot.target).into(),
            self.subject.clone(),
        );
        if !self
            .issues
            .iter()
            .rev()
            .take_while(|own| own.subject == subject)
            .any(|own| own.code == code && own.summary == summary)
        {
            self.issues.push(Issue {
                code,
                severity,
                place,
                subject,
                summary,
                next_steps: steps.into_iter().collect(),
            });
        }
    }
}

/// The most severe first.
pub fn check(scene: &Scene, pools: &[Pool]) -> Vec<Issue> {
    let mut notebook = Notebook {
        scene,
        subject: String::new(),
        issues: Vec::new(),
    };
    workloads::check(&mut notebook, pools);
    pools
        .iter()
        .for_each(|pool| pools::check(&mut notebook, pool));
    hosts::check(&mut notebook, pools);
    notebook.issues.sort_by_key(|issue| issue.severity);
    notebook.issues
}
