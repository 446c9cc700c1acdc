//! Says when failed reads blind us, and when they stop.

use super::{Change, View, held::Held};
use crate::{
    explain::{Gap, Thresholds},
    model::*,
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Blindness {
    #[default]
    None,
    /// Waits are still seen, but one may be missed, or a warning.
    Partial,
    Total,
}

#[derive(Debug, Default)]
pub struct Sight {
    told: Blindness,
    has_blinding_gap: Held<bool>,
}

impl Sight {
    pub fn follow(&mut self, view: &View, now: Time, thresholds: Thresholds) -> Option<Change> {
        let gaps = &view.report.gaps;
        let has_gap = gaps.iter().any(Gap::blinds);
        let gap_for = self.has_blinding_gap.see(has_gap, now);
        let has_never_seen = [&view.snapshot.tasks.status, &view.snapshot.services.status]
            .iter()
            .any(|status| status.error.is_some() && status.read_at.is_none());

        let (blindness, age_s) = match view.staleness(now, thresholds.stale_after) {
            Some(age) => (Blindness::Total, age),
            None if has_never_seen => (Blindness::Total, Secs::ZERO),
            None if has_gap && gap_for > thresholds.stale_after => (Blindness::Partial, gap_for),
            None if has_gap => return None,
            None => (Blindness::None, Secs::ZERO),
        };
        if std::mem::replace(&mut self.told, blindness) == blindness {
            return None;
        }

        Some(match blindness {
            Blindness::None => Change::Recovered,
            _ => Change::Stale {
                age_s,
                partial: blindness == Blindness::Partial,
                gaps: gaps.clone(),
            },
        })
    }

    pub fn close(&self) -> Option<Change> {
        (self.told != Blindness::None).then_some(Change::Recovered)
    }
}
