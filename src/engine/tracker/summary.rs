//! An event in one line. An incident's is read on a phone with nothing around it, so it names its
//! cluster.

use std::collections::BTreeSet;

use super::event::{Change, Incident, Outcome, Turn};
use crate::{
    explain::{
        Gap, Outlook,
        words::{agreeing, and, count},
    },
    model::*,
};

pub fn summary(target: &Target, change: &Change) -> String {
    match change {
        Change::WaitOpened { wait } | Change::CauseChanged { wait, .. } => {
            format!("{} waits: {}", wait.workload.name(), wait.cause.summary)
        }
        Change::OutlookChanged { wait, .. } => {
            let state = match wait.outlook {
                Outlook::Blocked => "is now blocked",
                Outlook::Retrying => "is now stuck while AWS retries",
                Outlook::Unknown => "is no longer known to be under way",
                Outlook::Progressing => "is now under way",
            };
            format!("{} {state}: {}", wait.workload.name(), wait.cause.summary)
        }
        Change::WaitGrew { previous, wait } => format!(
            "{} now lacks {}, up from {previous}: {}",
            wait.workload.name(),
            count(wait.count, "task"),
            wait.cause.summary
        ),
        Change::WaitResolved { waited_s, wait } => {
            format!(
                "{} no longer waits, after {waited_s}.",
                wait.workload.name()
            )
        }
        Change::IncidentOpened(incident) => trouble(target, incident),
        Change::IncidentChanged { reason, incident } => {
            let lead = match reason {
                Turn::Cause => "New cause",
                Turn::Worse => "Worse",
                Turn::Reminder => "Still open",
            };
            format!("{lead}: {}", trouble(target, incident))
        }
        Change::IncidentResolved {
            reason,
            lasted_s,
            incident,
        } => resolution(target, incident, *reason, *lasted_s),
        Change::Warning { warning, .. } => warning.summary.clone(),
        Change::Stale { partial, gaps, .. } => blindness(*partial, gaps),
        Change::Recovered => "AWS can be read again.".to_owned(),
    }
}

/// The workloads and their cluster, and how many workloads that is.
fn who(target: &Target, incident: &Incident) -> (String, usize) {
    let names: BTreeSet<_> = incident
        .waits
        .iter()
        .map(|wait| wait.workload.name())
        .collect();
    let text = format!("{} in {} ({})", and(&names), target.cluster, target.region);
    (text, names.len())
}

fn trouble(target: &Target, incident: &Incident) -> String {
    let (who, workloads) = who(target, incident);
    let lacking = count(total(incident.waits.iter().map(|wait| wait.count)), "task");
    let mut text = format!("{who} {} {lacking}", agreeing(workloads, "lacks", "lack"));

    if let Some(worst) = incident.waits.first() {
        if let Some(service) = worst.workload.service() {
            let serving = if workloads == 1 { "it" } else { service };
            let running = worst.running;
            let desired = worst.desired;
            text += &if running < desired {
                format!("; {serving} has {running} of {desired} running")
            } else {
                format!("; {serving} still has {running} running")
            };
        }
        text += &format!(". {}", worst.cause.summary);
        if let Some(step) = worst.next_steps.first() {
            text += &format!(" Next: {}", step.text);
        }
    }
    text
}

fn resolution(target: &Target, incident: &Incident, outcome: Outcome, lasted: Secs) -> String {
    let (who, workloads) = who(target, incident);
    let waits = agreeing(workloads, "waits", "wait");
    let cause = incident
        .waits
        .first()
        .map_or("", |wait| wait.cause.code.label());
    let state = match outcome {
        Outcome::Cleared => format!("{who} no longer {waits}"),
        Outcome::Progressing => format!("{who} now {waits} only for what is under way"),
        Outcome::Merged => format!("{who} still {waits}, for the cause of another open incident"),
        Outcome::ClusterDeleted => format!("{who} went with the cluster, which was deleted"),
    };
    let lead = if outcome == Outcome::Merged {
        "Merged"
    } else {
        "Resolved"
    };
    format!("{lead} after {lasted} ({cause}): {state}.")
}

fn blindness(is_partial: bool, gaps: &[Gap]) -> String {
    match gaps.iter().find(|gap| gap.blinds()).or(gaps.first()) {
        Some(gap) if is_partial => {
            let hidden = if gap.hides_waits {
                "a wait may go unseen, and none will resolve"
            } else {
                "a warning that hosts will be taken back may be missed"
            };
            format!("{} keeps failing, so {hidden}. {}", gap.call, gap.error)
        }
        Some(gap) => format!("AWS cannot be read. {}", gap.error),
        None => "AWS cannot be read.".to_owned(),
    }
}
