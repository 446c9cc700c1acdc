//! Numbers, times and outcomes, as scripts and spreadsheets write them.

use std::ops::Range;

use crate::plan::Fate;

/// From 2001 to 2286.
const EPOCH_SECONDS: Range<f64> = 1e9..1e10;

const NO_OUTCOME: &[&str] = &["", "na", "null", "none", "unknown"];
const SUCCESSES: &[&str] = &[
    "ok",
    "success",
    "successful",
    "succeeded",
    "filled",
    "fulfilled",
    "created",
    "launched",
    "started",
    "running",
    "ready",
    "done",
    "complete",
    "completed",
    "available",
    "instock",
    "withstock",
    "pass",
    "passed",
    "true",
    "yes",
    "1",
    "200",
    "201",
];
const FAILURES: &[&str] = &["no", "false"];
/// Each may stand anywhere in a cell, as in `OperationDenied.NoStock`.
const PARTS_OF_FAILURES: &[&str] = &[
    "nostock",
    "outofstock",
    "withoutstock",
    "stockout",
    "soldout",
    "notonsale",
    "nocapacity",
    "insufficient",
    "unavailable",
    "unfulfill",
    "quota",
    "limitexceed",
    "throttl",
    "denied",
    "forbidden",
    "refused",
    "rejected",
    "invalid",
    "fail",
    "error",
    "timeout",
    "timedout",
];

/// Its letters and digits, in lower case.
pub fn plain(cell: &str) -> String {
    let kept = cell.chars().filter(|letter| letter.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}

/// `None` for a word that is not known. `0` is one: it is false, and also the exit status of a
/// success.
pub fn outcome(cell: &str) -> Option<Fate> {
    let word = plain(cell);
    let is_http_error = word
        .parse()
        .is_ok_and(|status: u16| (400..600).contains(&status));
    if NO_OUTCOME.contains(&&*word) {
        Some(Fate::Unlabelled)
    } else if SUCCESSES.contains(&&*word) && !cell.starts_with('-') {
        Some(Fate::Filled)
    } else if word.starts_with("noerror") {
        None
    } else {
        let is_failure =
            FAILURES.contains(&&*word) || PARTS_OF_FAILURES.iter().any(|part| word.contains(part));
        (is_failure || is_http_error).then_some(Fate::NeverFilled)
    }
}

/// In any language. `1.234` is read as a fraction, and the row's own times check it.
pub fn number(cell: &str) -> Option<f64> {
    let parse = |digits: &str| {
        digits
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    };
    if let Some(number) = parse(cell) {
        return Some(number);
    }

    let digits: String = cell
        .chars()
        .filter(|letter| !letter.is_whitespace() && !"'\u{2019}_".contains(*letter))
        .collect();
    let decimal = digits
        .rfind(['.', ','])
        .filter(|at| digits.matches(&digits[*at..=*at]).count() == 1);
    let mut bare = String::new();
    for (at, letter) in digits.char_indices() {
        if Some(at) == decimal {
            bare.push('.');
        } else if !".,".contains(letter) {
            bare.push(letter);
        }
    }
    parse(&bare)
}

pub struct Moment {
    pub seconds: f64,
    /// When false it was taken to be in UTC.
    pub has_zone: bool,
}

/// Epoch seconds or milliseconds, or a date with its year first: any other order is ambiguous.
pub fn moment(cell: &str) -> Option<Moment> {
    let of_stamp = |stamp: jiff::Timestamp| stamp.as_second() as f64;
    let (seconds, has_zone) = if let Some(number) = number(cell) {
        (
            if number < EPOCH_SECONDS.end {
                number
            } else {
                number / 1000.0
            },
            true,
        )
    } else {
        let written = cell
            .replace('/', "-")
            .replace(" UTC", "Z")
            .replace(" +", "+");
        match written.parse() {
            Ok(stamp) => (of_stamp(stamp), true),
            Err(_) => (
                of_stamp(
                    jiff::tz::Offset::UTC
                        .to_timestamp(written.parse().ok()?)
                        .ok()?,
                ),
                false,
            ),
        }
    };
    EPOCH_SECONDS
        .contains(&seconds)
        .then_some(Moment { seconds, has_zone })
}
