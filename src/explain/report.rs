//! The answer. Its serialised form is `why --json`, a contract.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Code, RootCode, Stage};
use crate::{
    capacity::Revisions,
    fit::{Fit, Reason},
    model::{
        AccountId, ClusterName, Fault, HostId, InstanceId, JobId, Needs, ProviderName, QueueName,
        Region, Secs, SourceKind, Target, Text, Time, Unseen, WorkloadId,
    },
    remedy::Step,
};

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// By impact.
    pub waits: Vec<Wait>,
    pub warnings: Vec<Warning>,
    /// Of the workloads that were asked about, in the order of their ids.
    pub cards: Vec<Card>,
    pub gaps: Vec<Gap>,
    /// The further reads that the waits and warnings call for.
    pub needs: Needs,
}

impl Report {
    pub fn card(&self, workload: &WorkloadId) -> Option<&Card> {
        let found = self
            .cards
            .binary_search_by(|card| card.workload.cmp(workload));
        self.cards.get(found.ok()?)
    }
}

/// How one workload stands, whether or not anything of it waits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Card {
    #[serde(flatten)]
    pub place: Place,
    pub workload: WorkloadId,
    pub running: u32,
    pub desired: u32,
    pub summary: String,
    /// Only of standalone tasks.
    pub last_run_failed: bool,
    pub facts: Vec<Fact>,
    pub not_checked: Vec<&'static str>,
    /// Besides those of its waits and warnings.
    pub next_steps: Vec<Step>,
    /// The reads that would fill it in.
    #[serde(skip)]
    pub needs: Needs,
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Fact {
    pub topic: Topic,
    pub text: String,
}

/// In the order from the load that asks for a task to the response that it serves.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Load,
    Scaling,
    Rollout,
    Tasks,
    Restarts,
    Targets,
    Requests,
    Events,
    Log,
    Evidence,
    // Of an instance.
    Instance,
    Software,
    #[strum(to_string = "GPUs")]
    Gpus,
    Trouble,
}

impl Card {
    pub fn add(&mut self, topic: Topic, texts: impl IntoIterator<Item = String>) {
        self.facts
            .extend(texts.into_iter().map(|text| Fact { topic, text }));
    }
}

/// The target, as every item of a report names it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Place {
    pub account: AccountId,
    pub region: Region,
    pub cluster: ClusterName,
}

impl From<&Target> for Place {
    fn from(target: &Target) -> Self {
        Self {
            account: target.account.clone(),
            region: target.region.clone(),
            cluster: target.cluster.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Wait {
    pub id: String,
    #[serde(flatten)]
    pub place: Place,
    pub workload: WorkloadId,
    pub provider: Option<ProviderName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueName>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "first_jobs")]
    pub jobs: Vec<JobId>,
    pub running: u32,
    pub desired: u32,
    pub count: u32,
    /// ARNs.
    pub tasks: Vec<String>,
    pub since: Time,
    pub oldest_age_s: Secs,
    /// When false, nothing dates the wait, and its age is only the least that it can be.
    pub age_known: bool,
    pub outlook: Outlook,
    pub estimate_s: Option<Secs>,
    /// The range in which ECS may give up on the oldest task, or Batch cancel the first job.
    pub gives_up: Option<(Time, Time)>,
    pub short: Vec<Reason>,
    /// Equal for waits that have one cause between them.
    pub incident: String,
    pub cause: Explanation,
    pub also: Vec<Explanation>,
    pub next_steps: Vec<Step>,
    pub path: Vec<PathStep>,
    pub phases: Vec<Phase>,
    pub changed: Vec<String>,
    /// The most telling first.
    pub differences: Vec<Difference>,
    #[serde(skip)]
    pub revisions: Option<Revisions>,
    /// Its tasks that are PROVISIONING or PENDING, or its jobs that are queued.
    #[serde(skip)]
    pub pending: u32,
    /// Its tasks get a place and then fail.
    #[serde(skip)]
    pub is_failing: bool,
    #[serde(skip)]
    pub funnel: Vec<(HostId, Fit)>,
    /// Those that its tasks are on or failed on, and the one that its cause is about.
    #[serde(skip)]
    pub instances: BTreeSet<InstanceId>,
}

/// One way in which the tasks that fail are unlike those that live.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Difference {
    pub what: What,
    /// Such as a variable's, or a field's in the API.
    pub name: String,
    pub failing: String,
    pub healthy: String,
    pub summary: String,
}

/// An image comes last, since each release has another.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum What {
    Host,
    Zone,
    InstanceType,
    Ami,
    Agent,
    Provider,
    Container,
    Environment,
    Secret,
    Command,
    Role,
    Network,
    Size,
    HealthCheck,
    Setting,
    Digest,
    Image,
}

impl What {
    /// It is of where the tasks ran, and not of what they ran.
    pub fn is_place(self) -> bool {
        self <= Self::Provider
    }
}

/// A queue may hold thousands, and an alert carries its waits.
fn first_jobs<S: serde::Serializer>(jobs: &[JobId], serializer: S) -> Result<S::Ok, S::Error> {
    const SHOWN: usize = 100;
    serializer.collect_seq(jobs.iter().take(SHOWN))
}

impl Wait {
    /// The line of a log or a boot log that its cause quotes.
    pub fn log_line(&self) -> Option<&str> {
        let logs = [SourceKind::Logs.call(), SourceKind::BootLogs.call()];
        let line = self
            .cause
            .evidence
            .iter()
            .find(|evidence| logs.contains(&evidence.call))?;
        Some(&line.text)
    }

    /// Sorts the worst first: what needs a person, then services before jobs, then the smallest
    /// share serving, then the most lacking.
    pub fn impact(&self) -> impl Ord + use<> {
        let serving = u64::from(self.running) * 1000 / u64::from(self.desired.max(1));
        (
            self.outlook == Outlook::Progressing,
            self.workload.service().is_none(),
            serving,
            std::cmp::Reverse(self.count),
            self.since,
            self.id.clone(),
        )
    }
}

/// Most serious first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outlook {
    Blocked,
    Retrying,
    Unknown,
    Progressing,
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Explanation {
    pub code: Code,
    pub summary: String,
    /// The summary leads with it.
    pub root: Option<RootCause>,
    pub evidence: Vec<Evidence>,
    /// The last lines of the container that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct RootCause {
    pub code: RootCode,
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Evidence {
    pub text: String,
    pub basis: Basis,
    pub call: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Basis {
    Reported,
    Inferred,
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct PathStep {
    pub stage: Stage,
    pub state: Passage,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Passage {
    Passed,
    /// True, but not the cause.
    Noted,
    UnderWay,
    Stuck,
    NotKnown,
    NotReached,
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Phase {
    pub name: &'static str,
    pub took_s: Secs,
    pub usual_s: Secs,
    /// `usual_s` was measured on this cluster, and is not a default.
    pub usual_measured: bool,
    pub done: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WarningCode {
    BlockEnding,
    BlockExtensionClosing,
    SpotNotice,
    GaveUp,
    RolledBack,
    RunTaskRefused,
    ScalingCapped,
    ScalingHeld,
    ServingErrors,
    Restarting,
    OverBudget,
}

impl WarningCode {
    /// For one that lasts as long as a service's trouble does: the sources that show it.
    pub fn lasts_by(self) -> Option<&'static [SourceKind]> {
        use SourceKind::*;

        match self {
            Self::ScalingCapped | Self::ScalingHeld => Some(&[
                ScalableTargets,
                FiringAlarms,
                ScalingPolicies,
                Alarms,
                ScalingActivities,
            ]),
            Self::ServingErrors => Some(&[BalancersOfGroups, RecentErrors, Loads]),
            Self::Restarting => Some(&[Tasks, RestartCounts]),
            Self::BlockEnding
            | Self::BlockExtensionClosing
            | Self::SpotNotice
            | Self::GaveUp
            | Self::RolledBack
            | Self::RunTaskRefused
            | Self::OverBudget => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Warning {
    pub code: WarningCode,
    #[serde(flatten)]
    pub place: Place,
    pub subject: String,
    pub deadline: Option<Time>,
    pub summary: String,
    /// It needs a person now.
    pub urgent: bool,
    pub details: Vec<String>,
    pub next_steps: Vec<Step>,
    /// For what can recur: when it last did.
    #[serde(skip)]
    pub happened_at: Option<Time>,
    /// For what lasts: when it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// The one number that says most, such as `35%`.
    #[serde(skip)]
    pub figure: String,
    /// Most of its requests fail.
    #[serde(skip)]
    pub is_outage: bool,
}

impl Warning {
    /// It opens and resolves as an incident does.
    pub fn is_incident(&self) -> bool {
        self.urgent && self.code.lasts_by().is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Gap {
    #[serde(flatten)]
    pub place: Place,
    pub call: Text,
    pub error: Text,
    pub fault: Fault,
    /// A wait could have gone unseen.
    pub hides_waits: bool,
    /// So could a warning.
    pub hides_warnings: bool,
    /// That warning could be that hosts will be taken back.
    #[serde(skip)]
    pub hides_reclaim: bool,
    /// It costs only what lies behind a cause.
    pub hides_roots: bool,
    /// Whose waits it hides.
    #[serde(skip)]
    pub unseen: Unseen,
}

impl Gap {
    /// For a question about these workloads alone.
    pub fn narrow_to(&mut self, workloads: &BTreeSet<WorkloadId>) {
        if let Unseen::Only(unseen) = &mut self.unseen {
            unseen.retain(|workload| workloads.contains(workload));
            self.hides_waits = !unseen.is_empty();
        }
    }

    pub fn blinds(&self) -> bool {
        self.hides_waits || self.hides_warnings
    }
}
