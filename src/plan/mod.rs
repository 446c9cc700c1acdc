//! Will capacity be there, and how much should stand spare? Pure.

mod advice;
mod curves;
mod headroom;
mod import;
mod reconcile;
mod requests;
mod spare;
#[cfg(test)]
mod tests;

pub use curves::{By, Curve, Launches, launches};
pub use headroom::{Arrival, Assumptions, Candidate, LONGEST_WAIT, candidates, recommend};
#[cfg(feature = "aws")]
pub use import::cause_of;
pub use import::import;
pub use requests::requests;
use serde::{Deserialize, Serialize};
pub use spare::{Question, Spare, spare};

use crate::model::*;

/// One request for one machine, from any cloud; or a log entry that tells how some request ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    /// The same whenever the same evidence is read.
    pub id: Text,
    pub cloud: Text,
    pub region: Text,
    pub zone: Text,
    pub type_name: Text,
    pub market: Text,
    pub asked_at: Time,
    pub recorded_at: Time,
    pub result: Fate,
    /// From first demand to delivery, or to giving up.
    pub took: Secs,
    /// The distinct causes that it met.
    pub failures: Vec<Text>,
    /// From delivery to a registered host.
    pub boot: Option<Secs>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    #[default]
    Filled,
    NeverFilled,
    StillWaiting,
    /// A timed row that does not say whether it was filled or refused.
    Unlabelled,
    /// A logged refusal, with no time. It explains one unlabelled row.
    ErrorLogged,
    /// A logged success, likewise.
    SuccessLogged,
}
