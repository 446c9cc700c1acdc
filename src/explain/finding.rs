//! What a rule returns, and the one table that ranks it.

use super::{Basis, Cause, Code, Evidence, Outlook, Step};
use crate::model::{Kind, Secs};

/// The first finding in this order is the headline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// No new host would help.
    Request,
    /// ECS will not even create the task.
    NoTask,
    Reservation,
    LaunchSuspended,
    /// The hosts that the group launches now are all useless.
    EveryNewHost,
    LaunchError,
    /// There is room, or hosts that are booting will make it.
    Covered,
    /// Mending a host or moving an old task would cover most of the shortfall.
    Mend,
    /// No new host would help, but a host that could be mended would.
    OldHostsOnly,
    /// The group has asked EC2 for enough.
    Asked,
    ScalingOff,
    AtMax,
    Policy,
    Full,
    UnderWay,
    /// Never the headline.
    Aside,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub rank: Rank,
    /// What is at fault. Waits with the same code and subject are one incident.
    pub subject: Option<String>,
    pub summary: String,
    pub outlook: Outlook,
    pub estimate: Option<Secs>,
    pub evidence: Vec<Evidence>,
    pub steps: Vec<Step>,
    /// The source whose absence stopped the rule.
    pub lacking: Option<Kind>,
}

impl Finding {
    pub fn new(code: Code, rank: Rank, summary: impl Into<String>) -> Self {
        let outlook = if code == Code::Unknown {
            Outlook::Unknown
        } else {
            Outlook::Blocked
        };
        let (evidence, steps) = (Vec::new(), Vec::new());
        Self {
            code,
            rank,
            subject: None,
            summary: summary.into(),
            outlook,
            estimate: None,
            evidence,
            steps,
            lacking: None,
        }
    }

    /// The rule of this rank might have fired, had `kind` been read. `question` follows "Cannot tell".
    pub fn undecided(rank: Rank, kind: Kind, question: impl std::fmt::Display) -> Self {
        Self {
            lacking: Some(kind),
            ..Self::new(Code::Unknown, rank, format!("Cannot tell {question}"))
        }
    }

    pub fn about(self, subject: &str) -> Self {
        Self {
            subject: Some(subject.to_owned()),
            ..self
        }
    }

    pub fn outlook(self, outlook: Outlook) -> Self {
        Self { outlook, ..self }
    }

    pub fn progressing(self, estimate: Secs) -> Self {
        Self {
            outlook: Outlook::Progressing,
            estimate: Some(estimate.max(Secs(15))),
            ..self
        }
    }

    pub fn reported(self, kind: Kind, text: impl Into<String>) -> Self {
        self.witness(Basis::Reported, kind, text.into())
    }

    pub fn inferred(self, kind: Kind, text: impl Into<String>) -> Self {
        self.witness(Basis::Inferred, kind, text.into())
    }

    fn witness(mut self, basis: Basis, kind: Kind, text: String) -> Self {
        if !text.is_empty() && !self.evidence.iter().any(|known| known.text == text) {
            self.evidence.push(Evidence {
                text,
                basis,
                call: kind.call(),
            });
        }
        self
    }

    /// Takes one step, or an optional one.
    pub fn step(mut self, step: impl Into<Option<Step>>) -> Self {
        self.steps.extend(step.into());
        self
    }

    pub fn steps(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.steps.extend(steps);
        self
    }

    pub fn into_cause(self) -> Cause {
        Cause {
            code: self.code,
            summary: self.summary,
            evidence: self.evidence,
        }
    }
}

/// Puts the headline first, if there is one.
pub fn rank(findings: &mut Vec<Finding>) {
    let known = |rank: Rank| {
        findings
            .iter()
            .any(|finding| finding.rank == rank && finding.code != Code::Unknown)
    };
    let (launch_error, mendable) = (
        known(Rank::LaunchError) || known(Rank::Reservation),
        known(Rank::Mend),
    );
    // A launch error shows that ECS got that far, whatever we could not read before it.
    findings.retain(|finding| {
        !(launch_error && finding.code == Code::Unknown && finding.rank != Rank::Reservation)
    });
    if findings
        .iter()
        .any(|finding| finding.rank == Rank::Reservation && finding.code != Code::Unknown)
    {
        findings.retain(|finding| finding.code != Code::ReservationFull);
    }
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.rank == Rank::OldHostsOnly && !mendable)
    {
        finding.rank = Rank::Request;
    }
    findings.sort_by_key(|finding| (finding.rank, finding.code == Code::Unknown));
}
