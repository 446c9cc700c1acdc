//! Reads the logs of a cron probe: a CSV of timings, and JSON replies among other text.

use std::{collections::HashMap, sync::LazyLock};

use regex_lite::Regex;
use serde_json::Value;

use super::{Fate, Trial};
use crate::model::*;

const CLOUD: &str = "alibaba";
/// The names of each column, the first four in the order of a log with no header.
const COLUMNS: [&[&str]; 8] = [
    &["region", "regionid"],
    &["tsstart", "start", "starttime"],
    &["tsend", "end", "endtime"],
    &["seconds", "latency", "duration"],
    &["provider", "cloud"],
    &["type", "instancetype"],
    &["zone", "zoneid"],
    &["outcome", "result", "status"],
];

#[derive(Debug, Default)]
pub struct Imported {
    pub trials: Vec<Trial>,
    /// The line and the fault of each row that was left out.
    pub rejected: Vec<(u64, String)>,
}

pub fn import(text: &str, now: Time) -> Imported {
    let mut imported = if text.contains('{') {
        replies(text)
    } else {
        Imported::default()
    };
    if imported.trials.is_empty() && imported.rejected.is_empty() {
        imported = timings(text);
    }
    // Two like entries in one file are two requests; the same file again adds none.
    let mut occurrences = HashMap::new();
    for trial in &mut imported.trials {
        let serial = occurrences
            .entry(trial.id.clone())
            .and_modify(|serial| *serial += 1)
            .or_insert(1);
        (trial.id, trial.recorded_at) = (format!("{}#{serial}", trial.id).into(), now);
    }
    imported
}

fn replies(text: &str) -> Imported {
    let (mut imported, mut rest, mut line, mut seen) = (
        Imported::default(),
        text,
        1,
        std::collections::HashSet::new(),
    );
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let (value, end) = match values.next() {
            Some(Ok(value)) => (Some(value), start + values.byte_offset()),
            _ => (None, start + 1),
        };
        let lines = |part: &str| part.matches('\n').count() as u64;
        let opening: String = rest[start + 1..]
            .chars()
            .take(300)
            .take_while(|c| *c != '{')
            .collect();
        match value.as_ref().and_then(reply) {
            Some((trial, unique)) if !unique || seen.insert(trial.id.clone()) => {
                imported.trials.push(trial)
            }
            None if value.is_none()
                && ["\"Code\"", "\"RequestId\"", "\"InstanceIdSets\""]
                    .iter()
                    .any(|key| opening.contains(key)) =>
            {
                imported.rejected.push((
                    line + lines(&rest[..start]),
                    "a reply is cut short, or is not JSON".to_owned(),
                ));
            }
            _ => {}
        }
        (line, rest) = (line + lines(&rest[..end]), &rest[end..]);
    }
    imported
}

/// The trial, and whether its id is unique to one request.
fn reply(value: &Value) -> Option<(Trial, bool)> {
    static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\b((?:cn|ap|us|eu|me|na|sa|af|ca)-[a-z]+(?:-\d+)?)(-?[a-z])?\b").ok()
    });
    let (field, pattern) = (|name: &str| value.get(name)?.as_str(), PLACE.as_ref()?);
    let code = field("Code").filter(|code| !matches!(*code, "200" | "Success" | "OK"));
    if code.is_none() && value.get("InstanceIdSets").is_none() && value.get("InstanceId").is_none()
    {
        return None;
    }
    let words = ["RegionId", "ZoneId", "InstanceType", "Message", "HostId"]
        .map(|name| field(name).unwrap_or_default())
        .join(" ");
    let places: Vec<_> = pattern.captures_iter(&words).collect();
    let type_name = words
        .split(|c: char| !(c.is_ascii_alphanumeric() || "-._".contains(c)))
        .find(|word| word.starts_with("ecs.") && !word.contains("aliyuncs"));
    let trial = Trial {
        id: field("RequestId")
            .map_or_else(|| value.to_string(), str::to_owned)
            .into(),
        cloud: CLOUD.into(),
        region: places.first().map_or("", |place| &place[1]).into(),
        zone: places
            .iter()
            .find(|place| place.get(2).is_some())
            .map_or("", |place| &place[0])
            .into(),
        type_name: type_name.unwrap_or_default().trim_end_matches('.').into(),
        result: if code.is_some() {
            Fate::ErrorLogged
        } else {
            Fate::SuccessLogged
        },
        failures: code.map(cause).into_iter().collect(),
        ..Trial::default()
    };
    Some((trial, field("RequestId").is_some()))
}

fn cause(code: &str) -> Text {
    if code.to_lowercase().contains("nostock") {
        "stock-out"
    } else {
        code
    }
    .into()
}

/// A number as spreadsheets in any language write it. `1.234` is read as a fraction, and the row's own times check it.
fn number(cell: &str) -> Option<f64> {
    let digits: String = cell
        .chars()
        .filter(|c| !c.is_whitespace() && !"'\u{2019}_".contains(*c))
        .collect();
    let decimal = digits
        .rfind(['.', ','])
        .filter(|at| digits.matches(&digits[*at..=*at]).count() == 1);
    let plain = digits.char_indices().filter_map(|(at, c)| {
        if Some(at) == decimal {
            Some('.')
        } else {
            Some(c).filter(|c| !".,".contains(*c))
        }
    });
    plain
        .collect::<String>()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}

fn moment(cell: &str) -> Option<f64> {
    let written = || {
        cell.parse::<jiff::Timestamp>()
            .ok()
            .map(|stamp| stamp.as_second() as f64)
    };
    number(cell)
        .or_else(written)
        .filter(|seconds| (1e9..1e10).contains(seconds))
}

fn row<'a>(cell: &dyn Fn(usize) -> &'a str) -> Result<Trial, String> {
    let time = |column: usize| {
        moment(cell(column)).ok_or_else(|| {
            format!(
                "{} is {:?}, not epoch seconds",
                ["", "ts_start", "ts_end"][column],
                cell(column)
            )
        })
    };
    let (start, end) = (time(1)?, time(2)?);
    let stated = if cell(3).is_empty() {
        Some(end - start)
    } else {
        number(cell(3))
    };
    let stated = stated.ok_or_else(|| format!("seconds is {:?}, not a number", cell(3)))?;
    let agrees = |seconds: &f64| (seconds - (end - start)).abs() <= 2.0;
    let took = [stated, stated * 1000.0]
        .into_iter()
        .find(agrees)
        .filter(|_| end >= start);
    let took = took.ok_or_else(|| {
        format!(
            "seconds is {}, but ts_end - ts_start is {}",
            cell(3),
            end - start
        )
    })?;
    if cell(0).is_empty() {
        return Err("the region is empty".to_owned());
    }
    let (result, failures) = match cell(7).to_lowercase().trim_end_matches('.') {
        "" | "na" | "n/a" | "null" | "none" | "-" | "unknown" => (Fate::Unlabelled, Vec::new()),
        "ok" | "success" | "succeeded" | "filled" | "true" | "yes" | "1" => {
            (Fate::Filled, Vec::new())
        }
        other => (Fate::NeverFilled, vec![cause(other)]),
    };
    let lower = |column| Text::from(cell(column).to_lowercase());
    let cloud = if cell(4).is_empty() {
        CLOUD.into()
    } else {
        lower(4)
    };
    Ok(Trial {
        id: format!(
            "{cloud},{},{start},{end},{},{}",
            lower(0),
            lower(5),
            lower(6)
        )
        .into(),
        cloud,
        region: lower(0),
        type_name: lower(5),
        zone: lower(6),
        asked_at: Time(start as i64),
        took: Secs(took.ceil() as i64),
        result,
        failures,
        ..Trial::default()
    })
}

fn timings(text: &str) -> Imported {
    // Input methods for Chinese and Japanese type ASCII in full width.
    let narrow = |c: char| {
        if ('\u{ff01}'..='\u{ff5e}').contains(&c) {
            char::from((u32::from(c) - 0xfee0) as u8)
        } else {
            c
        }
    };
    let text = &text.chars().map(narrow).collect::<String>();
    let tried = [b',', b';', b'\t', b'|'].map(|delimiter| delimited(text, delimiter));
    tried
        .into_iter()
        .rev()
        .max_by_key(|imported| imported.trials.len())
        .unwrap_or_default()
}

fn delimited(text: &str, delimiter: u8) -> Imported {
    let (mut imported, mut layout) = (Imported::default(), None::<[Option<usize>; 8]>);
    // Each line is read by itself, so that one stray quote costs one row.
    for (line, content) in (1..)
        .zip(text.lines())
        .filter(|(_, content)| !content.trim_start().starts_with('#'))
    {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .delimiter(delimiter)
            .buffer_capacity(256)
            .from_reader(content.as_bytes());
        let Some(Ok(record)) = reader.records().next() else {
            continue;
        };
        let cells: Vec<_> = record
            .iter()
            .map(|cell| {
                cell.trim()
                    .trim_start_matches(['\u{feff}', '=', '\''])
                    .trim_matches('"')
                    .trim()
            })
            .collect();
        let plain = |cell: &str| {
            cell.split('(')
                .next()
                .unwrap_or_default()
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .collect::<String>()
                .to_lowercase()
        };
        let named = COLUMNS.map(|names| {
            cells
                .iter()
                .position(|cell| names.contains(&plain(cell).as_str()))
        });
        if named.iter().flatten().count() >= 3 {
            let lacking = ["region", "ts_start", "ts_end"]
                .into_iter()
                .zip(named)
                .find(|(_, at)| at.is_none());
            if let Some((name, _)) = lacking {
                return Imported {
                    trials: Vec::new(),
                    rejected: vec![(line, format!("the header has no {name} column"))],
                };
            }
            layout = Some(named);
            continue;
        }
        // With no header, empty columns among the first four are a spreadsheet's padding.
        let filled: Vec<_> = (0..cells.len())
            .filter(|at| !cells[*at].is_empty())
            .collect();
        let by_position = |column: usize| {
            if filled.len() == 4 {
                filled.get(column).copied()
            } else {
                Some(column)
            }
        };
        let cell = |column: usize| {
            layout
                .map_or(by_position(column), |layout| layout[column])
                .and_then(|at| cells.get(at))
                .copied()
                .unwrap_or_default()
        };
        let is_title = imported.trials.is_empty()
            && layout.is_none()
            && cells.iter().all(|cell| moment(cell).is_none());
        match row(&cell) {
            Ok(trial)
                if ["total", "grand total", "sum", "average"]
                    .contains(&trial.region.trim_end_matches(':')) => {}
            Ok(trial) => imported.trials.push(trial),
            Err(_) if is_title || cells.iter().all(|cell| cell.is_empty()) => {}
            Err(fault) => imported.rejected.push((line, clean(&fault).into_owned())),
        }
    }
    imported
}
