//! The lines of `ecswhy watch`, a contract.

use std::sync::Arc;

use serde::Serialize;

use super::summary::summary;
use crate::{
    explain::{Code, Gap, Outlook, Place, Wait, Warning},
    model::*,
};

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub schema: u32,
    pub at: Time,
    #[serde(flatten)]
    pub place: Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Text>,
    pub summary: String,
    /// A sample from `--test-alert`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Change {
    WaitOpened {
        wait: Arc<Wait>,
    },
    CauseChanged {
        previous: Code,
        wait: Arc<Wait>,
    },
    OutlookChanged {
        previous: Outlook,
        wait: Arc<Wait>,
    },
    WaitGrew {
        previous: u32,
        wait: Arc<Wait>,
    },
    WaitResolved {
        waited_s: Secs,
        wait: Arc<Wait>,
    },
    IncidentOpened(Incident),
    IncidentChanged {
        reason: Turn,
        #[serde(flatten)]
        incident: Incident,
    },
    IncidentResolved {
        reason: Outcome,
        lasted_s: Secs,
        #[serde(flatten)]
        incident: Incident,
    },
    Warning {
        threshold: &'static str,
        warning: Warning,
    },
    Stale {
        age_s: Secs,
        /// Tasks and services are still read, and something else that matters is not.
        partial: bool,
        gaps: Vec<Gap>,
    },
    Recovered,
}

/// The waits that share a cause, and need a person.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Incident {
    #[serde(rename = "incident")]
    pub key: String,
    pub severity: Severity,
    pub since: Time,
    /// By impact, and never empty.
    pub waits: Vec<Wait>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    Warning,
    /// A service has fewer than half of its tasks serving.
    Critical,
}

/// Why an open incident is told again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Turn {
    Cause,
    Worse,
    Reminder,
}

/// How an incident ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Its workloads no longer wait.
    Cleared,
    /// What still waits has long been under way.
    Progressing,
    /// What still waits belongs to another incident.
    Merged,
    ClusterDeleted,
}

impl Event {
    pub fn new(target: &Target, at: Time, change: Change) -> Self {
        Self {
            schema: 1,
            at,
            place: target.into(),
            profile: target.profile.clone(),
            summary: summary(target, &change),
            test: false,
            change,
        }
    }
}

impl Change {
    pub fn wait(&self) -> Option<&Wait> {
        match self {
            Self::WaitOpened { wait }
            | Self::CauseChanged { wait, .. }
            | Self::OutlookChanged { wait, .. }
            | Self::WaitGrew { wait, .. }
            | Self::WaitResolved { wait, .. } => Some(wait),
            _ => None,
        }
    }

    pub fn incident(&self) -> Option<&Incident> {
        match self {
            Self::IncidentOpened(incident)
            | Self::IncidentChanged { incident, .. }
            | Self::IncidentResolved { incident, .. } => Some(incident),
            _ => None,
        }
    }

    /// The same for the changes of one target whose order matters.
    pub fn topic(&self) -> &str {
        match (self, self.incident(), self.wait()) {
            (Self::Warning { warning, .. }, ..) => &warning.subject,
            (_, Some(incident), _) => &incident.key,
            (.., Some(wait)) => &wait.workload,
            _ => "",
        }
    }

    /// Whether it rings the console's bell.
    pub fn is_alarming(&self) -> bool {
        matches!(
            self,
            Self::WaitOpened { .. }
                | Self::IncidentOpened(_)
                | Self::Warning { .. }
                | Self::Stale { .. }
        )
    }
}
