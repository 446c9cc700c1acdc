//! Gets alerts to the alert command: in order for each topic, retried, and within bounds.

use std::{
    collections::{HashMap, VecDeque},
    sync::mpsc::SyncSender,
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::{Semaphore, mpsc},
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};

use super::alert::{Alert, Failure};

const AT_ONCE: usize = 8;
const MOST_QUEUED: usize = 1000;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const TRIED_FOR: Duration = Duration::from_secs(15 * 60);
/// When newer word of the same thing waits behind it.
const TRIED_FOR_WHEN_OVERTAKEN: Duration = Duration::from_secs(60);

pub struct Courier {
    sender: mpsc::UnboundedSender<Alert>,
    task: JoinHandle<()>,
    notices: SyncSender<String>,
}

/// The alerts of one topic. The first is being tried.
struct Lane {
    alerts: VecDeque<Alert>,
    first_tried: Instant,
    failures: u32,
}

impl Courier {
    pub fn start(command: String, notices: SyncSender<String>) -> Self {
        let (sender, alerts) = mpsc::unbounded_channel();
        Self {
            sender,
            task: tokio::spawn(deliver(command, alerts, notices.clone())),
            notices,
        }
    }

    pub fn send(&self, alert: Alert) {
        let _ = self.sender.send(alert);
    }

    pub async fn finish(mut self, patience: Duration) {
        drop(self.sender);
        if timeout(patience, &mut self.task).await.is_err() {
            self.task.abort();
            let _ = self.task.await;
            let _ = self
                .notices
                .try_send("stopped with alerts undelivered".to_owned());
        }
    }
}

/// The pause before the next try, or `None` to give up.
fn next_pause(failures: u32, tried_for: Duration, is_overtaken: bool) -> Option<Duration> {
    let limit = if is_overtaken {
        TRIED_FOR_WHEN_OVERTAKEN
    } else {
        TRIED_FOR
    };
    let doubled = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
    (tried_for < limit).then_some(doubled.min(LONGEST_PAUSE))
}

impl Lane {
    /// Takes in how a try ended, and says how long to wait before the lane's next.
    fn after(&mut self, outcome: Result<(), Failure>, notify: impl Fn(String)) -> Duration {
        if let (Err(failure), Some(alert)) = (outcome, self.alerts.front()) {
            tracing::info!("{failure}");
            self.failures += 1;
            let pause = next_pause(
                self.failures,
                self.first_tried.elapsed(),
                self.alerts.len() > 1,
            );
            if let Some(pause) = pause {
                if self.failures == 1 {
                    notify(format!("{failure}, and will be tried again"));
                }
                return pause;
            }
            notify(format!(
                "{failure}; this was never delivered: {}",
                alert.summary
            ));
        }

        self.alerts.pop_front();
        self.first_tried = Instant::now();
        self.failures = 0;
        Duration::ZERO
    }
}

async fn deliver(
    command: String,
    mut alerts: mpsc::UnboundedReceiver<Alert>,
    notices: SyncSender<String>,
) {
    let notify = |notice| drop(notices.try_send(notice));
    let command = &command;
    let places = &Semaphore::new(AT_ONCE);
    let attempt = |alert: Alert, pause| async move {
        sleep(pause).await;
        let _place = places.acquire().await;
        let outcome = alert.run(command).await;
        (alert.topic, outcome)
    };

    let mut lanes = HashMap::<String, Lane>::new();
    let mut tries = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(alert) = alerts.recv() => {
                if lanes.values().map(|lane| lane.alerts.len()).sum::<usize>() >= MOST_QUEUED {
                    notify(format!("{MOST_QUEUED} alerts are queued, so this was never \
                                    delivered: {}", alert.summary));
                } else if let Some(lane) = lanes.get_mut(&alert.topic) {
                    lane.alerts.push_back(alert);
                } else {
                    tries.push(attempt(alert.clone(), Duration::ZERO));
                    let topic = alert.topic.clone();
                    lanes.insert(topic, Lane { alerts: [alert].into(), first_tried: Instant::now(), failures: 0 });
                }
            }
            Some((topic, outcome)) = tries.next() => {
                let Some(mut lane) = lanes.remove(&topic) else { continue };
                let pause = lane.after(outcome, notify);
                if let Some(next) = lane.alerts.front() {
                    tries.push(attempt(next.clone(), pause));
                    lanes.insert(topic, lane);
                }
            }
            else => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        engine::{self, Change, Event},
        model::{Target, Time},
    };

    #[test]
    fn tries_slow_down_and_come_to_an_end() {
        let pauses = |is_overtaken| {
            let mut pauses = Vec::new();
            let mut spent = Duration::ZERO;
            while let Some(pause) = next_pause(pauses.len() as u32 + 1, spent, is_overtaken) {
                spent += pause;
                pauses.push(pause.as_secs());
            }
            pauses
        };
        assert_eq!(pauses(true), [1, 2, 4, 8, 16, 32]);
        assert_eq!(pauses(false)[6..], [60; 14]);
    }

    #[test]
    fn a_full_queue_names_what_it_drops() {
        let (sender, notices) = std::sync::mpsc::sync_channel(10);
        let alert = Alert::of(&Event::new(&Target::default(), Time(0), Change::Recovered)).unwrap();
        engine::block_on(async {
            let courier = Courier::start("sleep 100".to_owned(), sender);
            for _ in 0..=MOST_QUEUED {
                courier.send(alert.clone());
            }
            let first = tokio::task::spawn_blocking(move || notices.recv()).await;
            assert!(
                first
                    .unwrap()
                    .unwrap()
                    .ends_with("never delivered: AWS can be read again.")
            );
            courier.finish(Duration::ZERO).await;
        })
        .unwrap();
    }
}
