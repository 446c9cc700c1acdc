//! How reliably and how fast capacity arrives.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Fate, Trial};
use crate::{explain::words::count, model::*};

/// Fewer requests than this support no advice.
const ENOUGH: usize = 10;
const CONTENTION: Secs = Secs::hours(1);

/// One row of a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Curve {
    pub by: &'static str,
    pub cloud: Text,
    pub value: String,
    pub requests: usize,
    /// The share filled in time. The two differ when some rows have no outcome.
    pub filled_low: f64,
    pub filled_high: f64,
    /// Wilson's 95% interval around those.
    pub interval: (f64, f64),
    pub never_filled: usize,
    /// Each is `None` with too few requests, or when that share was never filled.
    pub p50_s: Option<Secs>,
    pub p90_s: Option<Secs>,
    pub p99_s: Option<Secs>,
    pub registration_p50_s: Option<Secs>,
    /// The requests that met each cause.
    pub failures: BTreeMap<Text, usize>,
}

#[derive(Debug, Default, Serialize)]
pub struct Launches {
    pub schema: u32,
    pub within_s: Secs,
    pub rows: Vec<Curve>,
    /// Refusals from error logs: cloud, cause, type, zone, count.
    pub logged_refusals: Vec<(Text, Text, Text, Text, usize)>,
    pub notes: Vec<String>,
    pub advice: Vec<String>,
}

/// How many of a region's unlabelled rows were refusals.
#[derive(Clone, Copy, Default)]
struct Refusals {
    rows: usize,
    least: usize,
    most: usize,
}

type ByRegion<'a> = BTreeMap<(&'a Text, &'a Text), Refusals>;

fn reconcile<'a>(trials: &'a [Trial], notes: &mut Vec<String>) -> ByRegion<'a> {
    let mut regions = ByRegion::new();
    trials
        .iter()
        .filter(|own| own.result == Fate::Unlabelled)
        .for_each(|own| regions.entry((&own.cloud, &own.region)).or_default().rows += 1);
    let known = regions.clone();
    for ((cloud, region), refusals) in &mut regions {
        let logged = |fate, here: bool| {
            let placed = |own: &&Trial| {
                if here {
                    own.region == **region
                } else {
                    own.region.is_empty()
                }
            };
            trials
                .iter()
                .filter(|own| own.result == fate && own.cloud == **cloud)
                .filter(placed)
                .count()
        };
        let (rows, errors, successes) = (
            refusals.rows,
            logged(Fate::ErrorLogged, true),
            logged(Fate::SuccessLogged, true),
        );
        // Successes that name no region fill the other regions' rows first, in the worst case.
        let elsewhere = known
            .iter()
            .filter(|((own, other), _)| own == cloud && other != region)
            .map(|((_, other), own)| {
                let explained = trials.iter().filter(|t| {
                    matches!(t.result, Fate::ErrorLogged | Fate::SuccessLogged)
                        && t.cloud == **cloud
                        && t.region == **other
                });
                own.rows.saturating_sub(explained.count())
            });
        let surely_filled =
            successes + logged(Fate::SuccessLogged, false).saturating_sub(elsewhere.sum());
        let any = |fate| {
            trials
                .iter()
                .any(|own| own.result == fate && own.cloud == **cloud)
        };
        let most = if any(Fate::ErrorLogged) && !any(Fate::SuccessLogged) {
            errors + logged(Fate::ErrorLogged, false)
        } else {
            rows.saturating_sub(surely_filled)
        };
        *refusals = Refusals {
            rows,
            least: errors.min(rows),
            most: most.max(errors).min(rows),
        };
        let range = if refusals.least == refusals.most {
            refusals.least.to_string()
        } else {
            format!("{} to {}", refusals.least, refusals.most)
        };
        notes.push(match () {
            () if errors > rows => format!("{region}: the error log has {errors} refusals but the timing log only {}, so the logs cover different times.", count(rows, "row")),
            () if any(Fate::ErrorLogged) || any(Fate::SuccessLogged) => format!("{region}: of {} with no outcome, {range} were refusals.", count(rows, "timed row")),
            () => format!("{region}: {} have no outcome, and any may be a refusal. Import the error and result logs too.", count(rows, "timed row")),
        });
    }
    if !regions.is_empty() {
        notes.push("Errors have no time, so a quick row may be a quick refusal: shares are ranges, and the percentiles of such rows include refusals.".to_owned());
    }
    regions
}

fn wilson(share: f64, sample: f64, sign: f64) -> f64 {
    const Z: f64 = 1.96;
    let spread = Z * (share * (1.0 - share) / sample + Z * Z / (4.0 * sample * sample)).sqrt();
    ((share + Z * Z / (2.0 * sample) + sign * spread) / (1.0 + Z * Z / sample)).clamp(0.0, 1.0)
}

/// By nearest rank. `None` in `sorted` is a request that was not filled.
fn percentile(sorted: &[Option<Secs>], percent: usize) -> Option<Secs> {
    let enough = percent == 50 || sorted.len() * (100 - percent) >= 100;
    *sorted
        .get((sorted.len() * percent).div_ceil(100).saturating_sub(1))
        .filter(|_| enough)?
}

fn curve(
    by: &'static str,
    (cloud, value): (Text, String),
    trials: &[&Trial],
    within: Secs,
    regions: &ByRegion,
) -> Curve {
    let quick = |fate| {
        trials
            .iter()
            .filter(move |own| own.result == fate && own.took <= within)
    };
    let (mut low, mut high) = (quick(Fate::Filled).count(), quick(Fate::Filled).count());
    for ((_, region), refusals) in regions.iter().filter(|((own, _), _)| **own == cloud) {
        let rows = quick(Fate::Unlabelled)
            .filter(|own| own.region == **region)
            .count();
        low += rows.saturating_sub(refusals.most);
        high += rows.min(refusals.rows - refusals.least);
    }
    let mut times: Vec<_> = trials
        .iter()
        .map(|own| matches!(own.result, Fate::Filled | Fate::Unlabelled).then_some(own.took))
        .collect();
    times.sort_by_key(|time| (time.is_none(), *time));
    let mut boots: Vec<_> = trials
        .iter()
        .map(|own| own.boot)
        .filter(Option::is_some)
        .collect();
    boots.sort();
    let mut failures = BTreeMap::new();
    trials
        .iter()
        .flat_map(|own| &own.failures)
        .for_each(|cause| *failures.entry(cause.clone()).or_insert(0) += 1);
    let sample = trials.len() as f64;
    let (filled_low, filled_high) = (low as f64 / sample, high as f64 / sample);
    Curve {
        by,
        cloud,
        value,
        requests: trials.len(),
        filled_low,
        filled_high,
        interval: (
            wilson(filled_low, sample, -1.0),
            wilson(filled_high, sample, 1.0),
        ),
        never_filled: trials
            .iter()
            .filter(|own| own.result == Fate::NeverFilled)
            .count(),
        p50_s: percentile(&times, 50),
        p90_s: percentile(&times, 90),
        p99_s: percentile(&times, 99),
        registration_p50_s: percentile(&boots, 50),
        failures,
    }
}

pub fn launches(trials: &[Trial], within: Secs) -> Launches {
    let mut notes = Vec::new();
    let regions = reconcile(trials, &mut notes);
    // A request that has waited less than the objective may yet meet it.
    let decided = |own: &&Trial| {
        !matches!(own.result, Fate::ErrorLogged | Fate::SuccessLogged)
            && (own.result != Fate::StillWaiting || own.took > within)
    };
    let timed: Vec<_> = trials.iter().filter(decided).collect();
    // A period is judged by the requests before each one, never by its own outcome.
    let mut trouble: BTreeMap<_, Vec<Time>> = BTreeMap::new();
    for own in timed.iter().filter(|own| {
        own.took > within || own.result == Fate::NeverFilled || !own.failures.is_empty()
    }) {
        trouble
            .entry((&own.cloud, &own.region, &own.type_name))
            .or_default()
            .push(own.asked_at);
    }
    trouble.values_mut().for_each(|times| times.sort());
    let period = |own: &Trial| {
        let times = trouble
            .get(&(&own.cloud, &own.region, &own.type_name))
            .map_or(&[][..], Vec::as_slice);
        let contended = times[..times.partition_point(|at| *at < own.asked_at)]
            .last()
            .is_some_and(|at| own.asked_at - *at <= CONTENTION);
        if contended { "contended" } else { "calm" }.to_owned()
    };
    let hours = |own: &Trial| {
        let start = own.asked_at.0.rem_euclid(86_400) / 14_400 * 4;
        format!("{start:02}-{:02} UTC", start + 4)
    };
    type Dimension<'a> = (&'static str, &'a dyn Fn(&Trial) -> String);
    let dimensions: [Dimension; 8] = [
        ("all", &|_| "all".to_owned()),
        ("period", &period),
        ("type", &|own| own.type_name.to_string()),
        ("region", &|own| own.region.to_string()),
        ("zone", &|own| own.zone.to_string()),
        ("market", &|own| own.market.to_string()),
        ("time of day", &hours),
        ("day of week", &|own| own.asked_at.format("%u %a")),
    ];
    let table = |by, value: &dyn Fn(&Trial) -> String| {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        timed.iter().for_each(|own| {
            groups
                .entry((own.cloud.clone(), value(own)))
                .or_default()
                .push(*own)
        });
        groups
            .into_iter()
            .filter(|((_, value), _)| !value.is_empty())
            .map(|(key, own)| curve(by, key, &own, within, &regions))
            .collect::<Vec<_>>()
    };
    let rows: Vec<_> = dimensions
        .iter()
        .flat_map(|(by, value)| table(by, value))
        .collect();
    let pairs = table("", &|own| {
        if own.zone.is_empty() || own.type_name.is_empty() {
            String::new()
        } else {
            format!("{} in {}", own.type_name, own.zone)
        }
    });
    let mut refusals = BTreeMap::new();
    for (own, cause) in trials
        .iter()
        .filter(|own| own.result == Fate::ErrorLogged)
        .filter_map(|own| Some((own, own.failures.first()?)))
    {
        *refusals
            .entry((
                own.cloud.clone(),
                cause.clone(),
                own.type_name.clone(),
                own.zone.clone(),
            ))
            .or_insert(0) += 1;
    }
    let logged_refusals = refusals
        .into_iter()
        .map(|((cloud, cause, type_name, zone), times)| (cloud, cause, type_name, zone, times))
        .collect();
    Launches {
        schema: 1,
        within_s: within,
        advice: advice(&rows, &pairs, within),
        rows,
        logged_refusals,
        notes,
    }
}

fn advice(rows: &[Curve], pairs: &[Curve], within: Secs) -> Vec<String> {
    let has_types = |cloud: &Text| {
        rows.iter()
            .any(|row| row.by == "type" && row.cloud == *cloud)
    };
    // A quota or a broken template is no argument for a reservation.
    let for_stock = |row: &&Curve| {
        row.failures.is_empty()
            || row
                .failures
                .keys()
                .any(|cause| cause.contains("capacity") || cause.contains("stock"))
    };
    let poor = rows.iter().filter(|row| {
        row.by
            == if has_types(&row.cloud) {
                "type"
            } else {
                "region"
            }
            && row.requests >= ENOUGH
            && row.interval.1 < 0.9
    });
    let reserve = poor.filter(for_stock).map(|row| {
        format!(
            "{}: at most {:.0}% of {} requests were filled within {within}. Reserve what must be there.",
            row.value,
            row.filled_high * 100.0,
            row.requests
        )
    });
    let sized = || pairs.iter().filter(|row| row.requests >= ENOUGH);
    let moves = sized().filter_map(|worse| {
        let same_type = |other: &&Curve| {
            other.cloud == worse.cloud
                && other.value.split(" in ").next() == worse.value.split(" in ").next()
        };
        let better = sized()
            .filter(same_type)
            .find(|other| other.interval.0 > worse.interval.1)?;
        Some(format!(
            "Prefer {} ({:.0}% in time) to {} ({:.0}%).",
            better.value,
            better.filled_low * 100.0,
            worse.value,
            worse.filled_high * 100.0
        ))
    });
    reserve.chain(moves).collect()
}
