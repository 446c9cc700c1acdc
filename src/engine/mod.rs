//! The one loop: a task for each target, publishing a `View` whenever its snapshot changes.

mod changes;
mod episodes;
mod reading;
mod targets;
#[cfg(test)]
mod tests;
mod view;

use std::{
    fs::File,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

pub use changes::{Change, Tracker};
use futures::future::join_all;
pub use reading::Reading;
pub use targets::{Selection, TargetError, block_on, read_once};
use tokio::sync::watch;
pub use view::{View, ViewOptions};

pub use crate::aws::{Interest, now};
use crate::{
    aws::{Api, Plan, Shared},
    demo::Drill,
    history::Recorder,
    model::*,
};

pub enum Feed {
    Live {
        selections: Vec<Selection>,
        interval: Secs,
        log: Option<File>,
        recorder: Option<Recorder>,
    },
    Demo {
        drill: Drill,
        from: Time,
    },
    Fixed(Vec<Snapshot>),
}

/// What the screen asks of the feed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    pub interest: Interest,
    /// Counts the requests for a refresh.
    pub refreshes: u32,
    /// Simulated seconds to a second.
    pub speed: u32,
}

/// A target's place in the stable order: its selection, then its cluster.
pub type Slot = (usize, usize);

pub enum Update {
    View(Slot, Arc<View>),
    Failed(TargetError),
    /// Something went wrong that costs no answer.
    Notice(String),
}

struct Engine<F> {
    controls: watch::Receiver<Controls>,
    view_options: ViewOptions,
    publish: F,
}

/// Runs a feed on its own thread, until the sender that it returns is dropped.
pub fn start(
    feed: Feed,
    view_options: ViewOptions,
    controls: Controls,
    publish: impl Fn(Update) + Send + 'static,
) -> watch::Sender<Controls> {
    let (sender, controls) = watch::channel(controls);
    let engine = Engine {
        controls,
        view_options,
        publish,
    };
    std::thread::spawn(move || {
        block_on(async {
            let mut closed = engine.controls.clone();
            tokio::select! {
                () = engine.run(feed) => {}
                _ = closed.wait_for(|_| false) => {}
            }
        })
    });
    sender
}

impl<F: Fn(Update)> Engine<F> {
    fn show(
        &self,
        slot: Slot,
        snapshot: Snapshot,
        remembered: Option<crate::explain::Remembered>,
    ) -> Arc<View> {
        let view_options = ViewOptions {
            checks: self.controls.borrow().interest.checks,
            remembered: remembered.unwrap_or_default(),
            ..self.view_options.clone()
        };
        let view = Arc::new(View::new(snapshot, &view_options));
        (self.publish)(Update::View(slot, view.clone()));
        view
    }

    async fn run(&self, feed: Feed) {
        let mut controls = self.controls.clone();
        match feed {
            Feed::Live {
                selections,
                interval,
                log,
                recorder,
            } => {
                let (shared, alone) = (Shared::new(log), selections.len() == 1);
                let follow = |(index, selection)| {
                    self.follow_selection(
                        index,
                        selection,
                        &shared,
                        interval,
                        recorder.as_ref(),
                        alone,
                    )
                };
                join_all(selections.iter().enumerate().map(follow)).await;
            }
            Feed::Demo { drill, from } => {
                let mut simulation = drill.start(from);
                loop {
                    self.show((0, 0), simulation.world.observe(), None);
                    let speed = i64::from(controls.borrow_and_update().speed);
                    let stride = (speed / 5).max(1);
                    let pause = Duration::from_millis(
                        (1000 * stride)
                            .checked_div(speed)
                            .map_or(u64::MAX, i64::unsigned_abs),
                    );
                    if tokio::time::timeout(pause, controls.changed())
                        .await
                        .is_err()
                    {
                        simulation.advance(Secs(stride));
                    }
                }
            }
            Feed::Fixed(snapshots) => loop {
                snapshots.iter().enumerate().for_each(|(index, snapshot)| {
                    drop(self.show((index, 0), snapshot.clone(), None))
                });
                if controls.changed().await.is_err() {
                    return;
                }
            },
        }
    }

    async fn follow_selection(
        &self,
        index: usize,
        selection: &Selection,
        shared: &Rc<Shared>,
        interval: Secs,
        recorder: Option<&Recorder>,
        alone: bool,
    ) {
        let (api, clusters) = loop {
            match selection.open(shared).await {
                Ok(opened) => break opened,
                Err(TargetError::Unlisted(error)) if error.fault != Fault::Denied => self.show(
                    (index, 0),
                    selection.unreachable(&TargetError::Unlisted(error)),
                    None,
                ),
                Err(error) if alone => return (self.publish)(Update::Failed(error)),
                Err(error) => self.show((index, 0), selection.unreachable(&error), None),
            };
            tokio::time::sleep(Duration::from_secs(10)).await;
        };
        let follow = |(place, cluster)| {
            self.follow((index, place), selection, &api, cluster, interval, recorder)
        };
        join_all(clusters.into_iter().enumerate().map(follow)).await;
    }

    async fn follow(
        &self,
        slot: Slot,
        selection: &Selection,
        api: &Api,
        cluster: ClusterName,
        interval: Secs,
        recorder: Option<&Recorder>,
    ) {
        let mut controls = self.controls.clone();
        let mut asked = *controls.borrow_and_update();
        let mut reader = Reading::new(
            api.clone(),
            cluster,
            Plan {
                interval: Some(interval),
                about: None,
                interest: asked.interest,
            },
        );
        let mut episodes = episodes::Episodes::default();
        let (mut next_view, mut starting, mut pending) = (Instant::now(), true, false);
        loop {
            tokio::select! {
                () = reader.advance() => pending = true,
                () = tokio::time::sleep_until(next_view.into()), if pending => {}
                Ok(()) = controls.changed() => {
                    let before = std::mem::replace(&mut asked, *controls.borrow_and_update());
                    reader.set_interest(asked.interest);
                    if asked.refreshes != before.refreshes {
                        reader.refresh();
                    }
                    (next_view, pending) = (Instant::now(), true);
                }
            }
            if !pending || Instant::now() < next_view {
                continue;
            }
            let (snapshot, began) = (reader.snapshot(), Instant::now());
            pending = false;
            // The screen opens only once the cluster is known to exist, so that a typo gets a plain message.
            if snapshot.clusters.status == Status::default()
                && now() - snapshot.taken_at < Secs(2)
                && snapshot.tasks.is_empty()
            {
                continue;
            }
            if let Some(error) = selection.verify(&snapshot).err().filter(|_| starting) {
                return (self.publish)(Update::Failed(error));
            }
            let pause = Duration::from_millis(if snapshot.loading { 60 } else { 1000 });
            let remembered = recorder.map(|recorder| recorder.remembered(&snapshot.target));
            let view = self.show(slot, snapshot, remembered);
            if !view.snapshot.loading {
                reader.set_needs(&view.report.needs);
            }
            // However large the cluster, deriving views takes a small share of the thread.
            next_view = Instant::now()
                + pause
                    .max(began.elapsed() * if view.snapshot.loading { 5 } else { 200 })
                    .min(Duration::from_secs(4));
            if let Some(recorder) = recorder
                .filter(|_| !view.snapshot.loading && !view.snapshot.target.account.is_empty())
            {
                recorder.record(
                    &view.snapshot,
                    episodes.update(&view, self.view_options.thresholds),
                );
                recorder
                    .take_notice()
                    .into_iter()
                    .for_each(|notice| (self.publish)(Update::Notice(notice)));
            }
            starting = view.snapshot.loading;
        }
    }
}
