//! What the curves call for.

use std::collections::{BTreeMap, BTreeSet};

use super::Curve;
use crate::model::*;

/// A reservation is advised once the share filled in time is surely below this.
const GOOD_SHARE: f64 = 0.9;

/// A quota or a broken template is no argument for a reservation.
fn is_for_want_of_stock(row: &Curve) -> bool {
    row.failures.is_empty()
        || row
            .failures
            .keys()
            .any(|cause| cause.contains("capacity") || cause.contains("stock"))
}

pub fn reservations(rows: &[Curve], within: Secs) -> Vec<String> {
    let with_types: BTreeSet<_> = rows
        .iter()
        .filter(|row| row.by == "type")
        .map(|row| &row.cloud)
        .collect();
    let mut advice = Vec::new();
    for row in rows {
        let finest = if with_types.contains(&row.cloud) {
            "type"
        } else {
            "region"
        };
        if row.by == finest
            && !row.is_thin()
            && row.interval.1 < GOOD_SHARE
            && is_for_want_of_stock(row)
        {
            advice.push(format!(
                "{} {}: at most {:.0}% of {} in {within}. Reserve what must be there.",
                row.cloud,
                row.value,
                row.filled_high * 100.0,
                row.requests
            ));
        }
    }
    advice
}

/// Each of `pairs` is a `TYPE in ZONE`.
pub fn better_zones(pairs: &[Curve]) -> Vec<String> {
    let mut by_type = BTreeMap::<_, Vec<_>>::new();
    for pair in pairs.iter().filter(|pair| !pair.is_thin()) {
        by_type
            .entry((&pair.cloud, pair.value.split(" in ").next()))
            .or_default()
            .push(pair);
    }

    let mut advice = Vec::new();
    for zones in by_type.values() {
        let Some(best) = zones
            .iter()
            .max_by(|a, b| a.interval.0.total_cmp(&b.interval.0))
        else {
            continue;
        };
        for worse in zones
            .iter()
            .filter(|zone| zone.interval.1 < best.interval.0)
        {
            advice.push(format!(
                "Prefer {} ({:.0}% in time) to {} ({:.0}%).",
                best.value,
                best.filled_low * 100.0,
                worse.value,
                worse.filled_high * 100.0
            ));
        }
    }
    advice
}
