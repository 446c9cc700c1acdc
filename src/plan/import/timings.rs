//! Rows of `region,ts_start,ts_end,seconds`, with or without a header.

use std::collections::BTreeMap;

use super::{
    CLOUD, Imported, cause_of,
    cells::{moment, number, outcome, plain},
};
use crate::{
    model::*,
    plan::{Fate, Trial},
};

/// In the order of a log with no header.
#[derive(Clone, Copy)]
enum Column {
    Region,
    Start,
    End,
    Seconds,
    Cloud,
    Type,
    Zone,
    Outcome,
}

const NAMES: [&[&str]; 8] = [
    &["region", "regionid"],
    &["tsstart", "start", "starttime"],
    &["tsend", "end", "endtime"],
    &["seconds", "latency", "duration"],
    &["provider", "cloud"],
    &["type", "instancetype"],
    &["zone", "zoneid"],
    &["outcome", "result", "status"],
];
/// A row with this many of those names is a header.
const NAMES_IN_A_HEADER: usize = 3;
const CLOUDS: [&str; 12] = [
    "alibaba",
    "alibabacloud",
    "alicloud",
    "aliyun",
    "aws",
    "azure",
    "gcp",
    "google",
    "huawei",
    "oci",
    "oracle",
    "tencent",
];
const TOTALS: [&str; 4] = ["total", "grandtotal", "sum", "average"];
/// The delimiter is the one that reads the most rows among this many lines.
const LINES_SAMPLED: usize = 200;
/// In seconds, between a row's own count and its times.
const ROUNDING: f64 = 2.0;

/// Where each column stands.
type Layout = [Option<usize>; 8];

fn header(cells: &[&str]) -> Option<Layout> {
    if cells
        .iter()
        .any(|cell| cell.starts_with(|letter: char| letter.is_ascii_digit()))
    {
        return None;
    }
    let names: Vec<_> = cells
        .iter()
        .map(|cell| plain(cell.split('(').next().unwrap_or_default()))
        .collect();
    let layout = NAMES.map(|known| names.iter().position(|name| known.contains(&name.as_str())));
    (layout.iter().flatten().count() >= NAMES_IN_A_HEADER).then_some(layout)
}

fn by_position(cells: &[&str]) -> Layout {
    const BASIC: usize = Column::Cloud as usize;
    let filled: Vec<_> = (0..cells.len())
        .filter(|at| !cells[*at].is_empty())
        .collect();
    // Empty columns among the first four are a spreadsheet's padding.
    if filled.len() == BASIC
        && (filled[BASIC - 1] < BASIC || number(cells[filled[BASIC - 1]]).is_some())
    {
        return std::array::from_fn(|column| filled.get(column).copied());
    }

    let mut layout = std::array::from_fn(Some);
    if let Some(last) = filled
        .last()
        .copied()
        .filter(|last| (BASIC..Column::Outcome as usize).contains(last))
    {
        let is_no_cloud = last == BASIC && !CLOUDS.contains(&&*plain(cells[last]));
        if is_no_cloud || outcome(cells[last]).is_some() {
            layout[last] = None;
            layout[Column::Outcome as usize] = Some(last);
        }
    }
    layout
}

struct Row<'a> {
    cells: &'a [&'a str],
    layout: Layout,
    assumed: Vec<String>,
}

impl<'a> Row<'a> {
    fn cell(&self, column: Column) -> &'a str {
        self.layout[column as usize]
            .and_then(|at| self.cells.get(at))
            .copied()
            .unwrap_or_default()
    }

    fn is_total_or_empty(&self) -> bool {
        TOTALS.contains(&&*plain(self.cell(Column::Region)))
            || self.cells.iter().all(|cell| cell.is_empty())
    }

    fn has_a_time(&self) -> bool {
        moment(self.cell(Column::Start)).is_some() || moment(self.cell(Column::End)).is_some()
    }

    fn time(&mut self, column: Column, name: &str) -> Result<f64, String> {
        let cell = self.cell(column);
        let found = moment(cell).ok_or_else(|| {
            format!("{name} is {cell:?}, not epoch seconds or a time such as 2026-12-01 14:05:00")
        })?;
        if !found.has_zone {
            self.assumed
                .push("times that name no zone are taken to be in UTC".to_owned());
        }
        Ok(found.seconds)
    }

    fn took(&self, between: f64) -> Result<Secs, String> {
        let cell = self.cell(Column::Seconds);
        let stated = if cell.is_empty() {
            Some(between)
        } else {
            number(cell)
        };
        let stated = stated.ok_or_else(|| format!("seconds is {cell:?}, not a number"))?;

        // The mark in `1,200` may part the thousands.
        let agrees = |seconds: &f64| between >= 0.0 && (seconds - between).abs() <= ROUNDING;
        let took = [stated, stated * 1000.0].into_iter().find(agrees);
        let took =
            took.ok_or_else(|| format!("seconds is {cell}, but ts_end - ts_start is {between}"))?;
        Ok(Secs(took.max(0.0).ceil() as i64))
    }

    fn trial(&mut self) -> Result<Trial, String> {
        let start = self.time(Column::Start, "ts_start")?;
        let end = self.time(Column::End, "ts_end")?;
        let took = self.took(end - start)?;
        let [region, cloud, type_name, zone, word] = [
            Column::Region,
            Column::Cloud,
            Column::Type,
            Column::Zone,
            Column::Outcome,
        ]
        .map(|column| self.cell(column).to_lowercase());
        if region.is_empty() {
            return Err("the region is empty".to_owned());
        }

        let result = outcome(&word).unwrap_or_else(|| {
            self.assumed.push(format!(
                "the outcome {word:?} is not known, so such rows count as having none; write ok \
                 or failed"
            ));
            Fate::Unlabelled
        });
        let cloud = if cloud.is_empty() { CLOUD } else { &cloud };
        Ok(Trial {
            id: format!("{cloud},{region},{start},{end},{type_name},{zone}").into(),
            cloud: cloud.into(),
            region: region.into(),
            type_name: type_name.into(),
            zone: zone.into(),
            asked_at: Time(start as i64),
            took,
            result,
            failures: Vec::from_iter(
                (result == Fate::NeverFilled).then(|| cause_of(word.trim_end_matches('.'))),
            ),
            ..Trial::default()
        })
    }
}

/// A title, or a header in words that are not known: it has too few digits to hold a time.
fn is_title(cells: &[&str]) -> bool {
    const DIGITS_OF_A_TIME: usize = 10;
    cells
        .concat()
        .matches(|letter: char| letter.is_ascii_digit())
        .count()
        < DIGITS_OF_A_TIME
}

fn bare(cell: &str) -> &str {
    cell.trim()
        .trim_start_matches(['\u{feff}', '=', '\''])
        .trim_matches('"')
        .trim()
}

/// What else the file holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Company {
    OnlyRows,
    /// A line with no time in it is then taken for part of a reply, and not for a bad row.
    Replies,
}

/// A stray quote then costs its own row at most.
fn with_quotes_closed(lines: &[(u64, &str)]) -> String {
    let mut text = String::new();
    for (_, content) in lines {
        text += content;
        if content.matches('"').count() % 2 == 1 {
            text.push('"');
        }
        text.push('\n');
    }
    text
}

fn missing_column(layout: Layout) -> Option<&'static str> {
    let needed = [
        (Column::Region, "region"),
        (Column::Start, "ts_start"),
        (Column::End, "ts_end"),
    ];
    let (_, name) = needed
        .into_iter()
        .find(|(column, _)| layout[*column as usize].is_none())?;
    Some(name)
}

/// `lines` are numbered, and none is blank.
fn delimited(lines: &[(u64, &str)], delimiter: u8, company: Company) -> Imported {
    let text = with_quotes_closed(lines);
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());

    let mut imported = Imported::default();
    let mut layout = None;
    let mut assumed = BTreeMap::new();
    let mut numbers = lines.iter().map(|(number, _)| *number);
    for record in reader.records().flatten() {
        let Some(line) = numbers.next() else { break };
        let further_lines = record.as_slice().matches('\n').count();
        for swallowed in numbers.by_ref().take(further_lines) {
            let fault = format!("a quote on line {line} is not closed");
            imported.rejected.push((swallowed, fault));
        }
        let cells: Vec<_> = record.iter().map(bare).collect();

        if let Some(named) = header(&cells) {
            if let Some(name) = missing_column(named) {
                let fault = format!("the header has no {name} column, so nothing below it is read");
                imported.rejected.push((line, fault));
                break;
            }
            layout = Some(named);
            continue;
        }
        let mut row = Row {
            cells: &cells,
            layout: layout.unwrap_or_else(|| by_position(&cells)),
            assumed: Vec::new(),
        };
        if row.is_total_or_empty() {
            continue;
        }

        match row.trial() {
            Ok(trial) => imported.trials.push(trial),
            Err(_) if imported.trials.is_empty() && layout.is_none() && is_title(&cells) => {}
            Err(_) if company == Company::Replies && !row.has_a_time() => {}
            Err(fault) => imported.rejected.push((line, clean(&fault).into_owned())),
        }
        for assumption in row.assumed {
            assumed.entry(assumption).or_insert(line);
        }
    }

    for (text, line) in assumed {
        imported.assumed.push((line, text));
    }
    imported.assumed.sort();
    imported
}

pub fn read(text: &str, company: Company) -> Imported {
    let has_row = |(_, content): &(u64, &str)| {
        !content.trim().is_empty() && !content.trim_start().starts_with('#')
    };
    let lines: Vec<_> = (1..)
        .zip(text.split(['\n', '\r']))
        .filter(has_row)
        .collect();

    let sample = &lines[..lines.len().min(LINES_SAMPLED)];
    let merit = |delimiter: &u8| {
        let with_it = sample
            .iter()
            .filter(|(_, content)| content.as_bytes().contains(delimiter));
        let rows = delimited(sample, *delimiter, company).trials.len();
        (rows, with_it.count())
    };
    let delimiter = [b'|', b'\t', b';', b','].into_iter().max_by_key(merit);
    delimited(&lines, delimiter.unwrap_or(b','), company)
}
