//! A snapshot with everything that is derived from it.

use super::tracker::Tracked;
use crate::{
    check::{self, Issue},
    explain::{self, ClusterIndex, Remembered, Report},
    model::*,
    survey::Survey,
};

#[derive(Debug, Default)]
pub struct View {
    pub snapshot: Snapshot,
    pub report: Report,
    /// Empty unless asked for.
    pub issues: Vec<Issue>,
    pub survey: Survey,
    /// Empty unless a tracker has followed it.
    pub tracked: Tracked,
}

/// What a view is derived with, besides the snapshot.
#[derive(Clone, Debug, Default)]
pub struct ViewOptions {
    pub remembered: Remembered,
    pub thresholds: explain::Thresholds,
    /// Dollars an hour by type, in place of the Price List's.
    pub prices: std::collections::BTreeMap<String, f64>,
    pub checks: bool,
    pub ignored_checks: Vec<String>,
    /// The tables that only the console shows.
    pub survey: bool,
}

impl View {
    pub fn new(mut snapshot: Snapshot, view_options: &ViewOptions) -> Self {
        view_options
            .prices
            .iter()
            .for_each(|(name, price)| snapshot.prices.insert(name.as_str().into(), *price));
        let cluster =
            ClusterIndex::new(&snapshot, &view_options.remembered).with(view_options.thresholds);
        let pools = explain::pools(&cluster);
        let report = explain::explain(&cluster, &pools);
        let mut issues = if view_options.checks {
            check::check(&cluster, &pools)
        } else {
            Vec::new()
        };
        issues.retain(|issue| {
            !view_options
                .ignored_checks
                .iter()
                .any(|code| code == issue.code)
        });
        let survey = if view_options.survey {
            Survey::new(&cluster, &pools)
        } else {
            Survey::default()
        };
        Self {
            snapshot,
            report,
            issues,
            survey,
            tracked: Tracked::default(),
        }
    }

    /// How old the data that says whether anything waits is, if it is too old to trust.
    pub fn staleness(&self, now: Time, limit: Secs) -> Option<Secs> {
        let snapshot = &self.snapshot;
        let failing = [&snapshot.services.status, &snapshot.tasks.status]
            .into_iter()
            .filter(|status| status.error.is_some());
        let read_at = failing
            .filter_map(|status| status.read_at)
            .fold(snapshot.taken_at, Time::min);
        Some(now - read_at).filter(|age| *age > limit)
    }

    /// Whether "nothing is waiting" would be true if the report were empty.
    pub fn sees_every_wait(&self) -> bool {
        !self.snapshot.loading && !self.report.gaps.iter().any(|gap| gap.hides_waits)
    }
}
