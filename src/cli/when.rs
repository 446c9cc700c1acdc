//! Moments as people type them.

use anyhow::anyhow;

use crate::model::{Secs, Time};

/// A time with no zone is UTC, like every time that ecswhy prints. A time of day is the latest one that has passed.
pub fn parse(text: &str, now: Time) -> anyhow::Result<Time> {
    let text = text.trim().trim_end_matches(" UTC");
    let ago = || Some(now - text.strip_suffix("ago")?.parse::<Secs>().ok()?);
    let stamp = |text: &str| Some(Time(text.parse::<jiff::Timestamp>().ok()?.as_second()));
    let of_day = || {
        let padded = if text.find(':') == Some(1) {
            format!("0{text}")
        } else {
            text.to_owned()
        };
        let today = stamp(&format!("{}T{padded}Z", now.format("%Y-%m-%d")))
            .filter(|_| text.contains(':'))?;
        Some(if today > now {
            today - Secs::days(1)
        } else {
            today
        })
    };
    let found = (text == "now")
        .then_some(now)
        .or_else(ago)
        .or_else(|| stamp(text))
        .or_else(|| stamp(&format!("{text}Z")));
    (found
        .or_else(|| stamp(&format!("{text}T00:00Z")))
        .or_else(of_day))
    .ok_or_else(|| {
        anyhow!("{text:?} is not a time; write it like 14:05, '2h ago' or 2026-12-25T14:05:00Z")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        let now = parse("2026-12-25T09:30:00Z", Time(0)).unwrap();
        let read = |text| parse(text, now).unwrap().format("%d %H:%M");
        let texts = [
            "3:05",
            "14:05",
            "2h ago",
            "1d 30m ago",
            "2026-12-20T10:00:00+01:00",
            "2026-12-20 10:00",
            "2026-12-20",
            "now",
        ];
        assert_eq!(
            texts.map(read),
            [
                "25 03:05", "24 14:05", "25 07:30", "24 09:00", "20 09:00", "20 10:00", "20 00:00",
                "25 09:30"
            ]
        );
        assert!(parse("14", now).is_err() && parse("25:00", now).is_err());
    }
}
