//! The optional config file.

pub mod routes;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, anyhow, ensure};
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

use crate::{
    capacity::Thresholds,
    files,
    history::Retention,
    model::{Clock, Secs, Text},
};

/// The console knows its own actions, so it gives the type of `[keys]`.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile<Keys> {
    pub interval: Option<Length>,
    cloudwatch_budget: Option<Price>,
    pub theme: Option<String>,
    pub ascii: bool,
    pub bell: bool,
    pub time_zone: Option<ZoneName>,
    pub targets: BTreeMap<String, NamedTarget>,
    thresholds: ThresholdsTable,
    pub history: HistoryTable,
    pub check: CheckTable,
    pub routes: Vec<routes::Route>,
    pub mutes: Vec<routes::Mute>,
    pub prices: BTreeMap<String, Price>,
    /// By the profile that a cluster is read with, or by its account.
    pub change_profiles: BTreeMap<String, String>,
    pub keys: Keys,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NamedTarget {
    pub profile: Option<String>,
    pub region: Option<String>,
    pub clusters: Vec<String>,
    pub queues: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ThresholdsTable {
    checkpoint_margin: Option<Length>,
    stale_after: Option<Length>,
    settle: Option<Length>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryTable {
    pub enabled: Option<bool>,
    keep: Option<Length>,
    keep_records: Option<Length>,
    max_mb: Option<std::num::NonZeroU32>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckTable {
    pub ignore: Vec<CheckCode>,
}

/// `"5s"`, or a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Length(pub Secs);

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
            .parse()
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Price(pub f64);

impl TryFrom<f64> for Price {
    type Error = String;
    fn try_from(dollars: f64) -> Result<Self, String> {
        Some(Self(dollars))
            .filter(|_| dollars.is_finite() && dollars > 0.0)
            .ok_or_else(|| "a price is a number of dollars above 0".to_owned())
    }
}

impl std::str::FromStr for Price {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        text.trim_start_matches('$')
            .parse()
            .unwrap_or(f64::NAN)
            .try_into()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct CheckCode(pub String);

impl TryFrom<String> for CheckCode {
    type Error = String;
    fn try_from(code: String) -> Result<Self, String> {
        if crate::check::codes().any(|known| known == code) {
            Ok(Self(code))
        } else {
            Err(format!(
                "there is no code `{code}`{}",
                suggestion(&code, crate::check::codes())
            ))
        }
    }
}

/// `UTC`, `local`, or a name such as `Europe/Berlin`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct ZoneName(pub Clock);

impl std::str::FromStr for ZoneName {
    type Err = String;
    fn from_str(name: &str) -> Result<Self, String> {
        let zone = match name.trim().to_lowercase().as_str() {
            "local" => TimeZone::system(),
            "utc" => TimeZone::UTC,
            name => TimeZone::get(name).map_err(|_| {
                "that is no time zone; write local, UTC, or a name such as Europe/Berlin".to_owned()
            })?,
        };
        Ok(Self(Clock(zone)))
    }
}

impl TryFrom<String> for ZoneName {
    type Error = String;
    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl<Keys: Default + DeserializeOwned> ConfigFile<Keys> {
    pub fn default_path() -> Option<std::path::PathBuf> {
        Some(files::config_dir()?.join("config.toml"))
    }

    /// A file that was named must exist; the usual one need not.
    pub fn load(named: Option<&Path>) -> anyhow::Result<Self> {
        let usual = Self::default_path().filter(|path| path.exists());
        let Some(path) = named.or(usual.as_deref()) else {
            return Ok(Self::default());
        };
        let config: Self = load_toml(path)?;
        let often_enough = config
            .interval
            .is_none_or(|interval| (Secs(1)..=Secs::hours(1)).contains(&interval.0));
        ensure!(
            often_enough,
            "{}: interval must be between 1s and 1h",
            path.display()
        );

        for (index, route) in config.routes.iter().enumerate() {
            if let Some(mistake) = route.mistake() {
                anyhow::bail!("{}: route {}: {mistake}", path.display(), index + 1);
            }
        }
        Ok(config)
    }

    pub fn interval(&self) -> Secs {
        self.interval.map_or(Secs(5), |length| length.0)
    }

    /// In dollars a day. The default covers 400 services that each have a load balancer.
    pub fn cloudwatch_budget(&self) -> f64 {
        self.cloudwatch_budget.map_or(15.0, |dollars| dollars.0)
    }

    pub fn thresholds(&self) -> Thresholds {
        let set = &self.thresholds;
        let usual = Thresholds::default();
        let or = |length: Option<Length>, usual| length.map_or(usual, |length| length.0);
        Thresholds {
            checkpoint_margin: or(set.checkpoint_margin, usual.checkpoint_margin),
            // Data that is not yet due to be read again is not stale.
            stale_after: or(set.stale_after, usual.stale_after).max(self.interval() * 2),
            settle: or(set.settle, usual.settle),
            remind: None,
        }
    }

    pub fn retention(&self) -> Retention {
        let set = &self.history;
        let usual = Retention::default();
        Retention {
            frames: set.keep.map_or(usual.frames, |length| length.0),
            records: set.keep_records.map_or(usual.records, |length| length.0),
            max_bytes: set.max_mb.map_or(usual.max_bytes, |megabytes| {
                i64::from(megabytes.get()) * 1_000_000
            }),
        }
    }
}

/// "; did you mean `x`?", if one is a slip of the hand away or holds the word.
pub fn suggestion<'a>(word: &str, valid: impl Iterator<Item = &'a str>) -> String {
    /// A third of the letters may be wrong, and never more than this many.
    const MOST_EDITS: usize = 3;
    /// A shorter word is part of too many names.
    const SHORTEST_PART: usize = 3;

    let word = word.to_lowercase();
    let edits = |known: &&str| strsim::damerau_levenshtein(&word, &known.to_lowercase());
    let is_close = |known: &&str| {
        let is_part = word.len() >= SHORTEST_PART && known.to_lowercase().contains(&word);
        is_part || edits(known) <= (word.len() / 3).clamp(1, MOST_EDITS)
    };
    let nearest = valid.filter(is_close).min_by_key(edits);
    nearest.map_or(String::new(), |known| format!("; did you mean `{known}`?"))
}

pub fn load_toml<T: DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    parse_toml(&files::read_text(path, 1)?).with_context(|| path.display().to_string())
}

/// A mistake names its line, and for a wrong key the nearest valid one.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let number = error.span().map_or(1, |span| {
            text.get(..span.start)
                .unwrap_or_default()
                .matches('\n')
                .count()
                + 1
        });
        let line = text.lines().nth(number - 1).unwrap_or_default().trim();
        let mut quoted = error.message().split('`').skip(1).step_by(2);
        let message = match quoted
            .next()
            .filter(|_| error.message().starts_with("unknown "))
        {
            Some(key) => format!("there is no key `{key}`{}", suggestion(key, quoted)),
            None if line.contains(['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) => {
                "curly quotes are not TOML; use straight ones (\")".to_owned()
            }
            None if line.contains('\u{a0}') => {
                "it has a no-break space; type a plain one".to_owned()
            }
            None => format!(
                "{}, in `{}`",
                error.message().trim_end(),
                line.chars().take(60).collect::<String>()
            ),
        };
        anyhow!("line {number}: {}", Text::from(message))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_suggested() {
        let suggested = |word| suggestion(word, ["llm", "payments-api", "Checkout"].into_iter());
        assert_eq!(suggested("paymnets-api"), "; did you mean `payments-api`?");
        assert_eq!(suggested("payments"), "; did you mean `payments-api`?");
        assert_eq!(suggested("checkout"), "; did you mean `Checkout`?");
        assert_eq!([suggested("db"), suggested("orders-worker")], ["", ""]);
    }

    type Config = ConfigFile<toml::Table>;

    #[test]
    fn a_mistake_names_its_line_and_the_nearest_key() {
        let fault = |text| parse_toml::<Config>(text).unwrap_err().to_string();
        assert_eq!(
            fault("bell = true\n\n[thresholds]\nstale_afer = 9"),
            "line 4: there is no key `stale_afer`; did you mean `stale_after`?"
        );
        assert!(fault("time_zone = 'Pacific'").contains("such as Europe/Berlin"));
        assert!(fault("[check]\nignore = [\"spot-onyl\"]").contains("did you mean `spot-only`?"));
        assert!(
            fault("interval = \"soon\"").starts_with("line 1: \"soon\" is not a length of time")
        );
    }

    #[test]
    fn data_is_never_stale_between_two_polls() {
        let stale_after = |text| parse_toml::<Config>(text).unwrap().thresholds().stale_after;
        assert_eq!(stale_after("interval = '5m'"), Secs::minutes(10));
        assert_eq!(
            stale_after("interval = 30\n[thresholds]\nstale_after = 9"),
            Secs(60)
        );
        assert_eq!(stale_after("[thresholds]\nstale_after = 20"), Secs(20));
    }

    #[test]
    fn the_manual_shows_the_defaults() {
        let manual = std::fs::read_to_string("docs/setup.md").unwrap();
        let sample: Config = parse_toml(
            manual
                .split("```toml")
                .nth(1)
                .unwrap()
                .split("```")
                .next()
                .unwrap(),
        )
        .unwrap();
        let usual = Config::default();
        assert_eq!(
            (sample.interval(), sample.thresholds(), sample.retention()),
            (usual.interval(), usual.thresholds(), usual.retention())
        );
        assert_eq!(
            sample.cloudwatch_budget,
            Some(Price(usual.cloudwatch_budget()))
        );
    }

    #[test]
    fn a_file_from_windows_reads_like_a_clean_one() {
        let utf16: Vec<u8> = "\u{feff}theme = \"nord\"\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for bytes in [
            &utf16[..],
            b"\xef\xbb\xbftheme = \"nord\"\r",
            b"# caf\xe9\r\ntheme = \"nord\"",
        ] {
            assert_eq!(
                parse_toml::<Config>(&files::decode(bytes).unwrap())
                    .unwrap()
                    .theme
                    .as_deref(),
                Some("nord")
            );
        }
    }
}
