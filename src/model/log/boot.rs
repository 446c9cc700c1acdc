//! Sifts a host's console output.

use super::LogLine;
use crate::model::{Message, Sign, Time, xid_in};

/// The NVIDIA driver wraps its messages over this many lines at most.
const DRIVER_LINES: usize = 2;
/// How far back from cloud-init's verdict the script's own complaint may be.
const SCRIPT_LINES: usize = 10;
const COMPLAINTS: &[&str] = &[
    "error",
    "failed",
    "fatal",
    "e:",
    "not found",
    "no such",
    "denied",
    "unable",
    "cannot",
    "could not",
    "timed out",
    "unbound variable",
];

/// Without the uptime, and the name of cloud-init's process.
fn bare(line: &str) -> &str {
    let line = line.trim();
    let line = line
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
        .map_or(line, |(_, text)| text);
    line.strip_prefix("cloud-init[")
        .and_then(|rest| rest.split_once("]: "))
        .map_or(line, |(_, text)| text)
}

/// A line that starts with `+` is the shell's echo of a command, and may hold anything.
fn is_echo(line: &str) -> bool {
    line.starts_with('+')
}

fn last_complaint<'a>(before: &[&'a str]) -> Option<&'a str> {
    let mut recent = before.iter().rev().take(SCRIPT_LINES).copied();
    recent.find(|line| {
        !is_echo(line) && !line.contains(".py[") && Message::new(line).says_any(COMPLAINTS)
    })
}

/// The last line of the present boot for each sign.
pub fn sift_boot_log(output: &str, at: Time) -> Vec<LogLine> {
    let this_boot = output
        .rfind("Linux version ")
        .map_or(output, |start| &output[start..]);
    let lines: Vec<_> = this_boot.lines().map(bare).collect();

    let mut kept: Vec<LogLine> = Vec::new();
    for (index, line) in lines.iter().enumerate().rev() {
        let sign = Sign::of_boot_line(line).filter(|_| !is_echo(line));
        let is_known = kept.iter().any(|known| known.sign == sign);
        let says_more =
            xid_in(line).is_some() && kept.iter().all(|known| xid_in(&known.text).is_none());
        if sign.is_none() || (is_known && !says_more) {
            continue;
        }

        let text = match sign {
            Some(Sign::UserDataFailed) => {
                last_complaint(&lines[..index]).unwrap_or(line).to_owned()
            }
            Some(Sign::DriverMismatch | Sign::DriverTooOld) => {
                let wrapped = lines[index..].iter().take(DRIVER_LINES).skip(1);
                let rest: String = wrapped
                    .map_while(|line| line.strip_prefix("NVRM:"))
                    .collect();
                format!("{line}{rest}")
            }
            _ => (*line).to_owned(),
        };
        kept.retain(|known| known.sign != sign);
        kept.push(LogLine::masked(at, &text, sign));
    }
    kept
}
