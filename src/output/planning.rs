//! The tables of `launches` and `headroom`.

use super::{Page, Role};
use crate::{
    model::Secs,
    plan::{Candidate, Curve, Launches},
};

pub fn share(curve: &Curve) -> String {
    let [low, high] = [curve.filled_low, curve.filled_high].map(|share| (share * 100.0).round());
    if low == high {
        format!("{low}%")
    } else {
        format!("{low}-{high}%")
    }
}

fn time(time: Option<Secs>) -> String {
    time.map_or("-".to_owned(), |time| time.to_string())
}

fn bar(curve: &Curve) -> String {
    let [low, high] =
        [curve.filled_low, curve.filled_high].map(|share| (share * 10.0).round() as usize);
    format!(
        "{:.<10}",
        "#".repeat(low) + &"?".repeat(high.saturating_sub(low))
    )
}

pub fn launches(launches: &Launches) -> Page {
    let mut page = Page::default();
    if launches.rows.is_empty() {
        page.add(Role::Headline, "No launch is on record.");
    }
    for table in launches.rows.chunk_by(|a, b| a.by == b.by) {
        let several = launches.rows.iter().any(|row| row.cloud != table[0].cloud);
        let heading = [
            table[0].by,
            "n",
            &format!("within {}", launches.within_s),
            "",
            "95% CI",
            "p50",
            "p90",
            "p99",
            "boot",
        ]
        .map(String::from);
        let row = |curve: &Curve| {
            let value = if curve.by == "day of week" {
                curve.value.get(2..).unwrap_or_default()
            } else {
                &curve.value
            };
            let name = if several || curve.by == "all" {
                format!("{} {value}", curve.cloud)
            } else {
                value.to_owned()
            };
            let interval = format!(
                "{:.0}-{:.0}%",
                curve.interval.0 * 100.0,
                curve.interval.1 * 100.0
            );
            let times = [
                curve.p50_s,
                curve.p90_s,
                curve.p99_s,
                curve.registration_p50_s,
            ]
            .map(time);
            [
                name,
                curve.requests.to_string(),
                bar(curve),
                share(curve),
                interval,
            ]
            .into_iter()
            .chain(times)
            .collect()
        };
        page.gap().table(
            &[heading.into()]
                .into_iter()
                .chain(table.iter().map(row))
                .collect::<Vec<_>>(),
        );
    }
    let failed = launches
        .rows
        .iter()
        .filter(|row| matches!(row.by, "all" | "type") && !row.failures.is_empty())
        .map(|row| {
            let causes: Vec<_> = row
                .failures
                .iter()
                .map(|(cause, requests)| format!("{requests} met {cause}"))
                .collect();
            format!(
                "{} {}: {}; {} never filled.",
                row.cloud,
                row.value,
                causes.join(", "),
                row.never_filled
            )
        });
    let logged = launches
        .logged_refusals
        .iter()
        .map(|(cloud, cause, type_name, zone, times)| {
            format!("{cloud}: {times} {cause} {type_name} {zone}")
                .trim_end()
                .to_owned()
        });
    page.gap()
        .section(Role::Plain, "Failures", failed.chain(logged));
    page.section(Role::Plain, "Advice", launches.advice.iter().cloned());
    let key = "Contended: within an hour after a slow or refused request of the same type and region. A dash: too few requests, or that share was never filled. Boot: the median from delivery to a registered host.";
    page.section(
        Role::Aside,
        "Notes",
        launches
            .notes
            .iter()
            .cloned()
            .chain(launches.rows.first().map(|_| key.to_owned())),
    );
    page
}

/// A leading quote keeps a spreadsheet from running text as a formula.
fn inert(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

pub fn launches_csv(launches: &Launches) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let heading = "by,cloud,value,requests,within_s,filled_low,filled_high,interval_low,interval_high,never_filled,p50_s,p90_s,p99_s,registration_p50_s,failures";
    writer.write_record(heading.split(','))?;
    for row in &launches.rows {
        let shares = [
            row.filled_low,
            row.filled_high,
            row.interval.0,
            row.interval.1,
        ]
        .map(|share| format!("{share:.4}"));
        let times = [row.p50_s, row.p90_s, row.p99_s, row.registration_p50_s]
            .map(|time| time.map_or(String::new(), |time| time.0.to_string()));
        let failures: Vec<_> = row
            .failures
            .iter()
            .map(|(cause, requests)| format!("{cause}:{requests}"))
            .collect();
        let names = [
            row.by.to_owned(),
            inert(&row.cloud),
            inert(&row.value),
            row.requests.to_string(),
            launches.within_s.0.to_string(),
        ];
        writer.write_record(
            names
                .into_iter()
                .chain(shares)
                .chain([row.never_filled.to_string()])
                .chain(times)
                .chain([inert(&failures.join(" "))]),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn candidates(page: &mut Page, candidates: &[Candidate], chosen: Option<u32>) {
    let heading = [
        "target",
        "spare hosts",
        "spare GPUs",
        "would wait",
        "p95 wait",
        "idle GPU-h/mo",
        "$/mo",
    ]
    .map(String::from);
    let row = |own: &Candidate| {
        vec![
            format!(
                "{}{}",
                own.target_capacity,
                if chosen == Some(own.target_capacity) {
                    " <"
                } else {
                    ""
                }
            ),
            format!("{:.1}", own.spare_hosts),
            format!("{:.1}", own.spare_gpus),
            format!("{:.0}%", own.share_waiting * 100.0),
            own.p95_wait_s.to_string(),
            format!("{:.0}", own.idle_gpu_hours_a_month),
            own.dollars_a_month
                .map_or("-".to_owned(), |dollars| format!("{dollars:.0}")),
        ]
    };
    page.table(
        &[heading.into()]
            .into_iter()
            .chain(candidates.iter().map(row))
            .collect::<Vec<_>>(),
    );
}
