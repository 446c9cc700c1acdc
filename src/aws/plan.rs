//! What a reader is asked to do.

use crate::model::{Needs, Secs, Span};

/// Up to this many clusters of one account and region can all be read at each interval.
pub const CLUSTERS_READ_IN_FULL: usize = 6;

/// Costly reads that no rule needs, made only while someone is looking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interest {
    pub checks: bool,
    /// Every field of each task definition that the checks read.
    pub settings: bool,
    pub utilisation: bool,
    /// The names of AMIs.
    pub images: bool,
    pub prices: bool,
    pub quotas: bool,
    /// Those of services and groups.
    pub subnets: bool,
    pub blocks: bool,
    /// Where else the GPUs of `about`, or of all that lack a host, can be had.
    pub stock: bool,
    /// RunTask calls that made no task, in any family.
    pub refused_runs: bool,
    /// What AWS keeps of the last day.
    pub last_day: bool,
}

impl Interest {
    pub const NONE: Self = Self {
        checks: false,
        settings: false,
        utilisation: false,
        images: false,
        prices: false,
        quotas: false,
        subnets: false,
        blocks: false,
        stock: false,
        refused_runs: false,
        last_day: false,
    };
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// `None` reads everything once.
    pub interval: Option<Secs>,
    /// The name that the question is about.
    pub about: Option<String>,
    pub interest: Interest,
    /// Whether logs, boot logs and CloudTrail may be read.
    pub reads_logs: bool,
    /// Whether services' load, errors and auto scaling are read.
    pub reads_load: bool,
    /// What the question needs besides the diagnosis.
    pub needs: Needs,
    /// The span of the past that the question is about.
    pub past: Option<Span>,
    /// Someone sees what is found while the rest is read.
    pub is_watched: bool,
}

impl Plan {
    /// Of everything, with no logs.
    pub fn once() -> Self {
        Self {
            interval: None,
            about: None,
            interest: Interest::default(),
            reads_logs: false,
            reads_load: false,
            needs: Needs::new(),
            past: None,
            is_watched: false,
        }
    }
}

/// What ECS says that a cluster holds. Only changes in it are of use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    pub running: i32,
    pub pending: i32,
    pub services: i32,
    pub hosts: i32,
}
