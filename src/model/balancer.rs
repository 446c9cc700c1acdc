//! Target groups, and what their health checks say.

use serde::{Deserialize, Serialize};

use super::{Message, Secs, SecurityGroupId, Service, Snapshot, SubnetId, Table, Text, Time, Zone};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetGroup {
    pub name: Text,
    pub path: Option<Text>,
    /// When the check does not use the port that takes the traffic.
    pub check_port: Option<u16>,
    pub interval: Secs,
    pub passes_needed: u32,
    /// The HTTP codes that pass, such as `200-299`.
    pub expected: Option<Text>,
    pub balancer: Option<Balancer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Balancer {
    pub name: Text,
    pub zones: Vec<Zone>,
    pub subnets: Vec<SubnetId>,
    pub groups: Vec<SecurityGroupId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TargetState {
    Healthy,
    Initial,
    /// The default, since the first files kept no other targets.
    #[default]
    Unhealthy,
    Draining,
    /// Its health check is off, or its target group takes no traffic.
    Unchecked,
}

/// One target of a target group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetHealth {
    /// An IP address, or an instance's id.
    pub id: Text,
    pub traffic_port: u16,
    #[serde(rename = "port")]
    pub check_port: u16,
    pub state: TargetState,
    pub description: Text,
    /// When it was seen to turn from healthy. AWS does not say, so only a poller knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_since: Option<Time>,
}

impl TargetState {
    /// From DescribeTargetHealth's `State` and `Description`.
    pub fn of(state: &str, description: &str) -> Self {
        match state {
            "healthy" => Self::Healthy,
            "initial" => Self::Initial,
            "unhealthy" => Self::Unhealthy,
            "draining" | "unhealthy.draining" => Self::Draining,
            // The standby group of a blue/green deployment is unused too, and nothing is wrong.
            "unused" if !description.contains("not configured to receive") => Self::Unhealthy,
            _ => Self::Unchecked,
        }
    }
}

/// CloudWatch's latest HealthyHostCount and UnHealthyHostCount of a target group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetCounts {
    pub healthy: u32,
    pub unhealthy: u32,
}

impl TargetGroup {
    /// How long a target that answers well takes to be called healthy.
    pub fn time_to_pass(group: Option<&Self>) -> Secs {
        /// An Application Load Balancer's default: five checks, 30 seconds apart.
        const USUAL: Secs = Secs(150);

        group.map_or(USUAL, |group| {
            group.interval * i64::from(group.passes_needed)
        })
    }
}

impl Snapshot {
    pub fn target_counts_of<'a>(
        &'a self,
        service: &'a Service,
    ) -> impl Iterator<Item = &'a TargetCounts> {
        let arns = service.target_groups.iter();
        arns.filter_map(|arn| self.target_counts.get(arn))
    }

    /// CloudWatch has an unhealthy target of the service, or fewer healthy ones than it runs tasks.
    pub fn targets_look_amiss(&self, service: &Service) -> bool {
        let counts = || self.target_counts_of(service);
        // The other group of a blue/green pair is empty, so the fullest one speaks for the service.
        let healthy = counts().map(|counts| counts.healthy).max();
        service.has_targets()
            && (counts().any(|counts| counts.unhealthy > 0)
                || healthy.is_some_and(|healthy| healthy < service.running()))
    }

    /// The longest of its target groups', if each was read.
    pub fn deregistration_delay(&self, service: &Service) -> Option<Secs> {
        let arns = service.target_groups.iter();
        let delays: Option<Vec<_>> = arns
            .map(|arn| self.deregistration_delays.get(arn))
            .collect();
        delays?.into_iter().max().copied()
    }

    /// Those of a target group, of a load balancer or of VPC Lattice.
    pub fn targets_in(&self, arn: &str) -> Option<&[TargetHealth]> {
        self.targets
            .get(arn)
            .or(self.lattice_targets.get(arn))
            .map(Vec::as_slice)
    }

    pub fn knows_targets_of(&self, service: &Service) -> bool {
        service
            .all_target_groups()
            .all(|arn| self.targets_in(arn).is_some())
    }
}

pub fn is_of_lattice(text: &str) -> bool {
    text.contains(":vpc-lattice:")
}

/// As CloudWatch names it: `targetgroup/api/73e2d6bc24d8a067`.
pub fn target_group_dimension(arn: &str) -> &str {
    arn.rsplit(':').next().unwrap_or_default()
}

/// `api` of `arn:…:targetgroup/api/73e2d6bc24d8a067`.
pub fn target_group_name(arn: &str) -> &str {
    arn.split('/').nth(1).unwrap_or(arn)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckFailure {
    ZoneNotEnabled,
    Answered(u16),
    TimedOut,
    Other,
}

const CHECK_FAILURES: Table<CheckFailure> = &[
    (
        CheckFailure::ZoneNotEnabled,
        &["not enabled for the load balancer"],
    ),
    (CheckFailure::TimedOut, &["request timed out"]),
];

/// The number that follows `lead`.
pub fn number_after(text: &str, lead: &str) -> Option<u16> {
    let (_, after) = text.split_once(lead)?;
    after
        .split(|digit: char| !digit.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

impl CheckFailure {
    /// Of a target's description, or an event that quotes one.
    pub fn named_in(text: &str) -> Self {
        let answered = number_after(text, "with these codes: [").map(Self::Answered);
        answered
            .or_else(|| Message::new(text).look_up(CHECK_FAILURES))
            .unwrap_or(Self::Other)
    }
}
