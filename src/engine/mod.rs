//! The one loop: a task for each target, publishing each `View` with the events that it brings.

mod check_turns;
mod episodes;
mod first_causes;
mod gate;
mod leftovers;
mod live;
mod reading;
pub mod story;
mod targets;
#[cfg(test)]
mod tests;
mod tracker;
mod travel;
mod view;
mod waiting;

use std::{sync::Arc, thread::JoinHandle, time::Duration};

pub use first_causes::FirstCauses;
#[cfg(test)]
pub use gate::Gate;
pub use gate::{Sight, Standing, Unproven};
pub use leftovers::Leftover;
pub use reading::Reading;
pub use targets::{Selection, TargetError, block_on, read_once};
use tokio::sync::watch;
pub use tracker::{Change, Event, Resolution, Saved, Severity, Tracker, TrackerId, key_of_wait};
pub use travel::{Arrival, Journey};
pub use view::{View, ViewOptions};
pub use waiting::Waiting;

pub use crate::aws::{Access, Interest, now};
use crate::{demo::Drill, history::Recorder, model::*};

pub struct Live {
    pub selections: Vec<Selection>,
    pub interval: Secs,
    /// In dollars a day.
    pub cloudwatch_budget: f64,
    pub reads_logs: bool,
    pub recorder: Option<Recorder>,
    pub leftovers: Vec<Leftover>,
}

pub enum Feed {
    Live(Live),
    Demo { drill: Drill, from: Time },
    Fixed(Vec<Snapshot>),
}

/// What the screen asks of the feed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Controls {
    pub interest: Interest,
    /// Check each cluster in which nothing is waiting. Many take turns.
    pub checks_when_quiet: bool,
    /// That of the task on screen.
    pub definition: Option<(Target, DefinitionId)>,
    /// The workload whose card is on screen.
    pub card: Option<(Target, WorkloadId)>,
    pub tail: Option<TailRequest>,
    /// To follow in place of the feed's own.
    pub selections: Option<Vec<Selection>>,
    /// Counts the requests for a refresh.
    pub refreshes: u32,
    /// Simulated seconds to a second.
    pub speed: u32,
}

/// A target's place in the stable order: its selection, then its cluster.
pub type Slot = (usize, usize);

pub enum Update {
    View(Slot, Arc<View>, Vec<Event>),
    /// The target is followed no longer. The events close what it had open.
    Gone(Slot, TrackerId, Vec<Event>),
    Failed(TargetError),
    /// Something went wrong that costs no answer.
    Notice(String),
    Tail(Tail),
    /// Other selections are followed from now on, and every earlier view is void.
    Switched,
}

struct Engine<F> {
    controls: watch::Receiver<Controls>,
    view_options: ViewOptions,
    publish: F,
}

/// A feed that is running. Dropping it stops the feed, and waits for history to be written.
pub struct Running {
    controls: Option<watch::Sender<Controls>>,
    thread: Option<JoinHandle<std::io::Result<()>>>,
}

impl Running {
    pub fn ask(&self, asked: Controls) {
        if let Some(controls) = &self.controls {
            controls.send_if_modified(|before| std::mem::replace(before, asked) != *before);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.controls = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// Runs a feed on its own thread. `publish` must not block.
pub fn start(
    feed: Feed,
    view_options: ViewOptions,
    controls: Controls,
    publish: impl Fn(Update) + Send + 'static,
) -> Running {
    let (sender, controls) = watch::channel(controls);
    let engine = Engine {
        controls,
        view_options,
        publish,
    };
    let thread = std::thread::spawn(move || {
        block_on(async {
            let mut closed = engine.controls.clone();
            tokio::select! {
                () = engine.run(feed) => {}
                _ = closed.wait_for(|_| false) => {}
            }
        })
    });
    Running {
        controls: Some(sender),
        thread: Some(thread),
    }
}

impl<F: Fn(Update)> Engine<F> {
    fn tracker(&self) -> Tracker {
        Tracker::new(self.view_options.thresholds)
    }

    fn resumed(&self, saved: Saved) -> Tracker {
        Tracker::resumed(self.view_options.thresholds, saved, now())
    }

    /// As the screen asks for them now.
    fn view_options(&self) -> ViewOptions {
        let asked = self.controls.borrow();
        ViewOptions {
            checks: asked.interest.checks,
            checks_when_quiet: asked.checks_when_quiet,
            ..self.view_options.clone()
        }
    }

    /// Publishes a snapshot that history has no part in, at its own time.
    fn show(&self, slot: Slot, tracker: &mut Tracker, snapshot: Snapshot) {
        let now = snapshot.taken_at;
        let mut view = View::new(snapshot, &self.view_options());
        let events = tracker.follow(&mut view, now);
        (self.publish)(Update::View(slot, Arc::new(view), events));
    }

    fn refuse_tail(&self, request: TailRequest, reason: &str) {
        (self.publish)(Update::Tail(Tail {
            trouble: Some(reason.to_owned()),
            ..Tail::new(request)
        }));
    }

    async fn run(&self, feed: Feed) {
        match feed {
            Feed::Live(feed) => live::run(self, feed).await,
            Feed::Demo { drill, from } => self.play(drill, from).await,
            Feed::Fixed(snapshots) => self.hold(&snapshots).await,
        }
    }

    async fn play(&self, drill: Drill, from: Time) {
        let mut controls = self.controls.clone();
        let mut simulation = drill.start(from);
        let mut tracker = self.tracker();
        loop {
            self.show((0, 0), &mut tracker, simulation.world.observe());
            let request = controls.borrow().tail.clone();
            if let Some(request) = request {
                (self.publish)(Update::Tail(simulation.world.tail(request)));
            }

            let speed = i64::from(controls.borrow_and_update().speed);
            let stride = (speed / 5).max(1);
            let pause = (1000 * stride)
                .checked_div(speed)
                .map_or(u64::MAX, i64::unsigned_abs);
            let pause = Duration::from_millis(pause);
            if tokio::time::timeout(pause, controls.changed())
                .await
                .is_err()
            {
                simulation.advance(Secs(stride));
            }
        }
    }

    async fn hold(&self, snapshots: &[Snapshot]) {
        let mut controls = self.controls.clone();
        let mut trackers: Vec<_> = snapshots.iter().map(|_| self.tracker()).collect();
        loop {
            for (index, (snapshot, tracker)) in snapshots.iter().zip(&mut trackers).enumerate() {
                self.show((index, 0), tracker, snapshot.clone());
            }
            let request = controls.borrow().tail.clone();
            if let Some(request) = request {
                self.refuse_tail(
                    request,
                    "A snapshot holds no log, only the lines that an answer quotes.",
                );
            }
            if controls.changed().await.is_err() {
                return;
            }
        }
    }
}
