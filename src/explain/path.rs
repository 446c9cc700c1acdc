//! The path from request to start, with a line for each stage.

use strum::IntoEnumIterator;

use super::{
    Arrival, Case, Code, Finding, Outlook, Passage, PathStep, Stage, rules::live_failures,
    words::count,
};
use crate::model::*;

/// What is known of a stage, whatever the cause.
fn facts(case: &Case, stage: Stage) -> Option<String> {
    let now = case.scene.now;
    match stage {
        Stage::Request => {
            let only = if case
                .prospects
                .iter()
                .flatten()
                .all(|prospect| prospect.fit().is_possible())
            {
                ""
            } else {
                "only "
            };
            let fitting = case
                .closest_type()
                .filter(|prospect| prospect.fit().is_possible());
            Some(format!(
                "{}{}",
                case.request,
                fitting.map_or(String::new(), |p| format!(" fits {only}{}", p.kind.name))
            ))
        }
        Stage::Deployment => {
            let (service, new) = (
                case.batch.service.filter(|s| s.deployments.len() > 1)?,
                case.batch.deployment?,
            );
            let old = service.running().saturating_sub(new.running);
            Some(format!(
                "{} runs {}, older revisions {old}",
                new.definition, new.running
            ))
        }
        Stage::Placement => Some(case.funnel_text()),
        Stage::Scaling => {
            let (pool, group) = case.group()?;
            let metric = case
                .scene
                .snapshot
                .reservation_metric
                .get(&pool.provider.name)
                .and_then(|series| series.last());
            let metric = metric.map_or(String::new(), |(_, value)| {
                format!("reservation {value:.0}%; ")
            });
            let change = pool
                .activities
                .iter()
                .flat_map(|a| a.desired_changes())
                .find(|(at, _, to)| *to == group.desired && *at >= case.batch.since);
            let desired = change.map_or(group.desired.to_string(), |(at, from, to)| {
                format!("{from} -> {to} at {}", at.format("%H:%M"))
            });
            Some(format!("{metric}desired {desired}, maximum {}", group.max))
        }
        Stage::Launch => {
            let failures = live_failures(case.pool?, now, case.batch.since);
            let failed = failures.last().map(|first| {
                format!(
                    "{} failed since {}",
                    count(failures.len(), "launch"),
                    first.at.clock(now)
                )
            });
            failed.or(Some(format!(
                "{} launched",
                count(case.pool?.newcomers.len(), "host")
            ))
            .filter(|_| case.pool.is_some_and(|p| !p.newcomers.is_empty())))
        }
        Stage::Registration => {
            let pool = case.pool?;
            let parts = [
                (Arrival::Booting, "booting"),
                (Arrival::Overdue, "overdue"),
                (Arrival::Vanished, "vanished"),
            ];
            let parts = parts.map(|(state, word)| (pool.arriving(state).count(), word));
            let parts: Vec<_> = parts
                .iter()
                .filter(|(hosts, _)| *hosts > 0)
                .map(|(hosts, word)| format!("{hosts} {word}"))
                .collect();
            (!parts.is_empty()).then(|| format!("{} ({})", parts.join(", "), pool.boot))
        }
        Stage::Start => None,
    }
}

/// Where the task stands.
fn reached(case: Option<&Case>, headline: &Finding) -> Stage {
    let pool = case.and_then(|case| case.pool);
    match (headline.code, headline.lacking) {
        (Code::ScalingOut, _) if case.is_some_and(|case| case.hosts_booting() > 0) => {
            Stage::Registration
        }
        (Code::ScalingOut | Code::Unknown, None | Some(Kind::Activities))
            if pool.is_some_and(|pool| pool.unfilled() > 0) =>
        {
            Stage::Launch
        }
        (Code::Unknown, _)
            if case.is_some_and(|case| case.shortfall() > 0)
                && pool.is_some()
                && headline.rank > super::Rank::Mend =>
        {
            Stage::Scaling
        }
        (code, _) => code.stage().unwrap_or(Stage::Placement),
    }
}

/// `placed` describes the host of a task that has one.
pub fn path(case: Option<&Case>, placed: Option<String>, headline: &Finding) -> Vec<PathStep> {
    let here = reached(case, headline);
    let step = |stage: Stage| {
        let text = case
            .and_then(|case| facts(case, stage))
            .or_else(|| placed.clone().filter(|_| stage == Stage::Placement));
        let state = match (stage.cmp(&here), headline.outlook) {
            (std::cmp::Ordering::Equal, Outlook::Progressing) => Passage::UnderWay,
            (std::cmp::Ordering::Equal, Outlook::Unknown) => Passage::NotKnown,
            (std::cmp::Ordering::Equal, _) => Passage::Stuck,
            (std::cmp::Ordering::Less, _) if stage == Stage::Placement && case.is_some() => {
                Passage::Noted
            }
            (std::cmp::Ordering::Less, _) => text.as_ref().map(|_| Passage::Passed)?,
            (std::cmp::Ordering::Greater, _) if text.is_some() => Passage::Noted,
            (std::cmp::Ordering::Greater, _)
                if stage == Stage::Start
                    || case.is_some_and(|c| c.pool.is_some()) && stage != Stage::Deployment =>
            {
                Passage::NotReached
            }
            (std::cmp::Ordering::Greater, _) => return None,
        };
        let fallback = if stage == here {
            headline.code.label()
        } else {
            "not reached"
        };
        Some(PathStep {
            stage,
            state,
            text: text.unwrap_or_else(|| fallback.to_owned()),
        })
    };
    Stage::iter().filter_map(step).collect()
}
