//! Target groups, and what their health checks say.

use serde::{Deserialize, Serialize};

use super::{Message, Secs, SecurityGroupId, SubnetId, Table, Text, Zone};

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

/// A target that is neither healthy, new nor on its way out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FailingTarget {
    pub port: u16,
    pub description: Text,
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
