//! `ecswhy watch`. Its loop waits on nothing: output and alerts each have a bounded queue.

mod alert;
mod delivery;
mod outlet;
mod sample;
mod server;

use std::time::Duration;

use alert::Alert;
use outlet::Outlet;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};

use super::{Context, Exit, Outcome, args::Watch, print, warn};
use crate::engine::{self, Controls, Event, Update};

/// At the end, for each queue to empty.
const LAST_CHANCE: Duration = Duration::from_secs(2);

pub fn run(context: &Context, arguments: &Watch) -> Outcome {
    if arguments.test_alert {
        return engine::block_on(sample::send(context, arguments))?;
    }
    engine::block_on(watch(context, arguments))?
}

fn is_wanted(event: &Event, arguments: &Watch) -> bool {
    if arguments.incidents {
        event.change.wait().is_none()
    } else {
        event.change.incident().is_none()
    }
}

async fn watch(context: &Context<'_>, arguments: &Watch) -> Outcome {
    let mut terminated = signal(SignalKind::terminate())?;
    let mut interrupted = signal(SignalKind::interrupt())?;
    let mut view_options = context.view_options();
    view_options.thresholds.remind = arguments.remind;
    view_options.survey = arguments.metrics.is_some();

    let mut lines = Outlet::start(print);
    let notices = Outlet::start(|notice| {
        warn(&notice);
        Ok(true)
    });
    let courier = arguments
        .on_alert
        .clone()
        .map(|command| delivery::Courier::start(command, notices.sender()));

    let latest = server::Latest::default();
    if let Some(address) = arguments.metrics {
        let address = server::start(address, latest.clone()).await?;
        notices.send(format!("metrics are at http://{address}/metrics"));
    }

    let (sender, mut updates) = mpsc::unbounded_channel();
    let publish = move |update| drop(sender.send(update));
    let running = engine::start(
        context.live_feed()?,
        view_options,
        Controls::default(),
        publish,
    );

    let mut is_dropping_lines = false;
    let outcome = loop {
        let update = tokio::select! {
            update = updates.recv() => update,
            ended = lines.ended() => break ended.map(|()| Exit::Clear),
            _ = terminated.recv() => break Ok(Exit::Clear),
            _ = interrupted.recv() => break Ok(Exit::Clear),
        };
        let events = match update {
            Some(Update::View(slot, view, events)) => {
                latest.views().insert(slot, view);
                events
            }
            Some(Update::Gone(slot, events)) => {
                latest.views().remove(&slot);
                events
            }
            Some(Update::Notice(notice)) => {
                notices.send(notice);
                continue;
            }
            Some(Update::Tail(_) | Update::Switched) => continue,
            Some(Update::Failed(error)) => break Err(error.into()),
            None => break Ok(Exit::CannotTell),
        };

        for event in events.iter().filter(|event| is_wanted(event, arguments)) {
            let alert = Alert::of(event)?;
            let is_dropped = !lines.send(alert.line.clone());
            if is_dropped && !is_dropping_lines {
                notices.send("nothing reads the output, so events are left out of it".to_owned());
            }
            is_dropping_lines = is_dropped;
            if let Some(courier) = &courier {
                courier.send(alert);
            }
        }
    };

    drop(running);
    if let Some(courier) = courier {
        courier.finish(LAST_CHANCE).await;
    }
    tokio::join!(lines.finish(LAST_CHANCE), notices.finish(LAST_CHANCE));
    outcome
}
