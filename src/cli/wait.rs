//! `ecswhy wait`.

use std::{cell::RefCell, collections::BTreeMap, io::IsTerminal, time::Duration};

use anyhow::{anyhow, ensure};
use futures::{StreamExt, stream::FuturesUnordered};
use indicatif::{ProgressBar, ProgressFinish};
use tokio::time::{Instant, sleep, timeout};

use super::{
    CannotTell, Context, Exit, Outcome,
    args::{Format, Wait},
    print, print_page, warn,
};
use crate::{
    aws::{self, Shared},
    config::suggestion,
    engine::{self, Sight, Standing, TargetError, View, Waiting},
    explain::WarningCode,
    model::*,
    output::{answer, gate::Line, json},
};

/// A service that has just been made may take a moment to show.
const MAY_BE_UNLISTED_FOR: Duration = Duration::from_secs(6);
/// A role that has been refused from the start for this long is not going to be let in.
const MAY_BE_DENIED_FOR: Duration = Duration::from_secs(60);
const REOPEN_EVERY: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(200);

/// The latest of one service in one cluster.
struct Seen {
    line: Line,
    view: View,
    was_ever_read: bool,
}

struct Log<'a> {
    arguments: &'a Wait,
    /// By the follower's place.
    seen: RefCell<BTreeMap<usize, Seen>>,
    /// It draws only on a terminal.
    spinner: ProgressBar,
    names_clusters: bool,
}

impl Log<'_> {
    fn print(&self, line: &Line, answer: Option<&View>) {
        let text = if self.arguments.json {
            let views = answer.map(std::slice::from_ref);
            let answer =
                views.map(|views| json::why(super::why::exit(views, &[]).into(), views, &[]));
            serde_json::json!(json::WaitLine { line, answer }).to_string()
        } else {
            let cluster = if self.names_clusters {
                format!(" in {}", line.place.cluster)
            } else {
                String::new()
            };
            format!(
                "{} {}{cluster}: {}",
                line.at.format("%H:%M:%S"),
                line.service,
                line.summary
            )
        };

        // A log that cannot be written must not change the verdict.
        if let Err(error) = self.spinner.suspend(|| print(text + "\n")) {
            warn(&error.to_string());
        }
    }

    fn note(&self, place: usize, service: &ServiceName, sight: &Sight, mut view: View) {
        let workload = WorkloadId::of_service(service);
        view.report.waits.retain(|wait| wait.workload == workload);
        view.report.warnings.retain(|warning| {
            warning.code == WarningCode::RolledBack && *warning.subject == *workload
        });

        let line = Line::new(service, sight, &view);
        let mut seen = self.seen.borrow_mut();
        let last = seen.get(&place);
        if let Some(old) = &sight.replaced {
            self.print(&line.replacing(old), None);
        }
        let is_news = last.is_none_or(|last| line.is_news_after(&last.line));
        if is_news && line.state != Standing::NoSuchService && !line.state.is_failure() {
            self.print(&line, None);
        }
        let was_ever_read =
            line.state != Standing::Unread || last.is_some_and(|last| last.was_ever_read);
        seen.insert(
            place,
            Seen {
                line,
                view,
                was_ever_read,
            },
        );
    }

    /// Prints the line, and the whole answer.
    fn conclude(&self, seen: &Seen, line: &Line) -> anyhow::Result<()> {
        self.spinner.finish_and_clear();
        self.print(line, Some(&seen.view));
        let report = &seen.view.report;
        if !(self.arguments.json || report.waits.is_empty() && report.warnings.is_empty()) {
            let page = answer::why(std::slice::from_ref(&seen.view), Some(&line.service));
            print("\n")?;
            print_page(&page, Format::default())?;
        }
        Ok(())
    }
}

/// Each name must be told in each cluster before any is done with.
fn verdict(log: &Log, followers: &[Waiting], elapsed: Duration) -> Option<Outcome> {
    let seen = log.seen.borrow();
    if let Some(failed) = seen.values().find(|seen| seen.line.state.is_failure()) {
        return Some(
            log.conclude(failed, &failed.line)
                .map(|()| Exit::NeedsPerson),
        );
    }

    for seen in seen.values() {
        let cluster = seen.view.snapshot.clusters.status.error.as_ref();
        if let Some(error) =
            cluster.filter(|error| error.fault == Fault::NotFound && !log.names_clusters)
        {
            return Some(Err(TargetError::Unknown(error.message.to_string()).into()));
        }
        let refusal =
            seen.view.report.gaps.iter().find(|gap| {
                gap.hides_waits && matches!(gap.fault, Fault::Denied | Fault::Credentials)
            });
        if let Some(gap) = refusal.filter(|_| !seen.was_ever_read && elapsed > MAY_BE_DENIED_FOR) {
            return Some(Err(CannotTell(answer::gap(gap)).into()));
        }
    }
    if seen.len() < followers.len() {
        return None;
    }

    let is_in = |name: &ServiceName, states: &[Standing]| {
        seen.values()
            .filter(|seen| seen.line.service == *name)
            .all(|seen| states.contains(&seen.line.state))
    };
    let mut names = followers.iter().map(|follower| &follower.service);
    if let Some(missing) = names
        .clone()
        .find(|name| is_in(name, &[Standing::NoSuchService]))
    {
        return (elapsed > MAY_BE_UNLISTED_FOR).then(|| Err(NoSuchService(missing.clone()).into()));
    }
    names
        .all(|name| is_in(name, &[Standing::NoSuchService, Standing::Serving]))
        .then_some(Ok(Exit::Clear))
}

#[derive(Debug, thiserror::Error)]
#[error("there is no service named {0}")]
struct NoSuchService(ServiceName);

async fn followers(context: &Context<'_>, arguments: &Wait) -> anyhow::Result<Vec<Waiting>> {
    let shared = Shared::for_polling(context.config.cloudwatch_budget());
    let mut names: Vec<_> = arguments
        .services
        .iter()
        .map(|name| arn_tail(name))
        .collect();
    names.sort_unstable();
    names.dedup();

    let mut followers = Vec::new();
    for selection in &context.selections {
        let (api, clusters) = loop {
            match selection.open(&shared).await {
                Err(TargetError::Unlisted(error))
                    if !matches!(error.fault, Fault::Denied | Fault::Credentials) =>
                {
                    warn(&format!(
                        "{} failed: {}; trying again",
                        error.call, error.message
                    ));
                    sleep(REOPEN_EVERY).await;
                }
                opened => break opened?,
            }
        };
        for cluster in clusters {
            followers.extend(names.iter().map(|name| Waiting {
                api: api.clone(),
                cluster: cluster.clone(),
                service: (*name).into(),
                expected: arguments.task_definition.clone(),
                interval: context.config.interval(),
                reads_logs: !context.common.no_logs,
                view_options: context.view_options(),
            }));
        }
    }
    Ok(followers)
}

async fn with_suggestion(error: anyhow::Error, followers: &[Waiting]) -> anyhow::Error {
    let Some((NoSuchService(name), first)) = error.downcast_ref().zip(followers.first()) else {
        return error;
    };
    let known = aws::service_names(&first.api, &first.cluster)
        .await
        .unwrap_or_default();
    anyhow!(
        "{error}{}",
        suggestion(name, known.iter().map(|name| &**name))
    )
}

fn time_out(log: &Log, limit: Secs) -> Outcome {
    let seen = log.seen.borrow();
    let unfinished = seen
        .values()
        .filter(|seen| !matches!(seen.line.state, Standing::Serving | Standing::NoSuchService));
    let mut is_told = false;
    for seen in unfinished {
        let line = Line {
            at: engine::now(),
            event: "timed-out",
            summary: format!("Not done after {limit}. {}", seen.line.summary),
            ..seen.line.clone()
        };
        log.conclude(seen, &line)?;
        is_told = true;
    }
    ensure!(
        is_told,
        CannotTell(format!("AWS gave no whole answer within {limit}"))
    );
    Ok(Exit::CannotTell)
}

async fn wait(context: &Context<'_>, arguments: &Wait) -> Outcome {
    let began = Instant::now();
    let limit = arguments.timeout;
    let followers = timeout(limit.to_std(), followers(context, arguments)).await;
    let followers = followers
        .map_err(|_| CannotTell(format!("the clusters could not be listed within {limit}")))??;

    let shows_progress = std::io::stdout().is_terminal() && !arguments.json;
    let spinner = if shows_progress {
        ProgressBar::new_spinner()
    } else {
        ProgressBar::hidden()
    };
    spinner.set_style(spinner.style().tick_chars("-\\|/ "));
    let log = Log {
        arguments,
        seen: RefCell::default(),
        spinner: spinner.with_finish(ProgressFinish::AndClear),
        names_clusters: followers
            .windows(2)
            .any(|pair| pair[0].cluster != pair[1].cluster)
            || context.selections.len() > 1,
    };

    let log = &log;
    let mut following: FuturesUnordered<_> = followers
        .iter()
        .enumerate()
        .map(|(place, follower)| {
            follower.follow(move |sight, view| log.note(place, &follower.service, &sight, view))
        })
        .collect();

    loop {
        tokio::select! {
            Some(()) = following.next() => {}
            () = sleep(TICK) => {}
        }
        match verdict(log, &followers, began.elapsed()) {
            Some(Err(error)) => return Err(with_suggestion(error, &followers).await),
            Some(exit) => return exit,
            None if began.elapsed() >= limit.to_std() => return time_out(log, limit),
            None => {}
        }
        let waited = Secs(began.elapsed().as_secs() as i64);
        log.spinner
            .set_message(format!("Waited {} of {limit}", waited.countdown()));
        log.spinner.tick();
    }
}

pub fn run(context: &Context, arguments: &Wait) -> Outcome {
    context.start_log()?;
    engine::block_on(wait(context, arguments))?
}
