//! Keeps our calls to a share of AWS's rate limits, which the deploy tools need too.

use std::{cell::RefCell, collections::HashMap, time::Duration};

use tokio::time::{Instant, sleep};

use super::queue::{Allowance, Queue, Ticket};
use crate::model::Bucket;

/// Calls of different paces take turns, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// One of the few reads that find trouble before a long first read does.
    Ahead,
    /// Someone is waiting for a first answer.
    Prompt,
    /// Polling of what is in trouble, on screen, or has just changed.
    Next,
    /// Any other polling.
    Steady,
}

/// Shares of a bucket's burst and of its refill.
#[derive(Clone, Copy, Debug)]
struct Share {
    burst: f64,
    refill: f64,
}

const FOR_EVERY_CALL: Share = Share {
    burst: 0.8,
    refill: 0.68,
};
const FOR_POLLING: Share = Share {
    burst: 0.1,
    refill: 0.23,
};
/// What a throttle leaves of a share. Eight consoles that poll at half their share still fit.
const LEFT_BY_A_THROTTLE: f64 = 0.45;
const LEAST_REFILL: f64 = 0.05;
/// A war room outlasts this, and each try at a higher rate may throttle someone's deployment.
const HELD_FOR: Duration = Duration::from_mins(20);
const DOUBLES_IN: Duration = Duration::from_hours(1);
/// Calls that were in flight together count as one throttle.
const IN_FLIGHT: Duration = Duration::from_secs(1);
/// At a low share, further throttles are mostly the doing of those who have yet to slow down.
const FOR_OTHERS_TO_SLOW: Duration = Duration::from_secs(45);
/// One process alone does not empty a bucket that refills this fast, so a throttle there shows
/// that the account is busy.
const ROOMY_REFILL: f64 = 10.0;

/// A share, which a throttle lowers for long.
#[derive(Clone, Copy, Debug)]
struct Limit {
    usual: Share,
    /// When, and to what share of the refill.
    lowered: Option<(Instant, f64)>,
}

impl Limit {
    fn new(usual: Share) -> Self {
        Self {
            usual,
            lowered: None,
        }
    }

    fn refill(self, now: Instant) -> f64 {
        let Some((at, refill)) = self.lowered else {
            return self.usual.refill;
        };
        let rising_for = (now - at).saturating_sub(HELD_FOR);
        let risen = refill * rising_for.div_duration_f64(DOUBLES_IN).exp2();
        risen.min(self.usual.refill)
    }

    /// `in_use` is the share at which the throttled call was made.
    fn lower(&mut self, in_use: f64, now: Instant) {
        let pause = if self.refill(now) < FOR_POLLING.refill {
            FOR_OTHERS_TO_SLOW
        } else {
            IN_FLIGHT
        };
        if self.lowered.is_none_or(|(at, _)| now - at > pause) {
            let refill = self.refill(now).min(in_use) * LEFT_BY_A_THROTTLE;
            self.lowered = Some((now, refill.max(LEAST_REFILL)));
        }
    }

    fn allowance(self, bucket: Bucket, now: Instant) -> Allowance {
        let refill = self.refill(now);
        Allowance {
            burst: (bucket.burst * self.usual.burst * refill / self.usual.refill).max(1.0),
            calls_a_second: bucket.refill_per_second * refill,
        }
    }
}

/// A call that polls passes both, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Gate {
    Polling,
    EveryCall,
}

impl Pace {
    fn gates(self) -> &'static [Gate] {
        match self {
            Self::Ahead | Self::Prompt => &[Gate::EveryCall],
            Self::Next | Self::Steady => &[Gate::Polling, Gate::EveryCall],
        }
    }
}

/// The limits of one account in one region.
#[derive(Debug)]
struct Limits {
    polling: Limit,
    /// By bucket.
    every_call: HashMap<&'static str, Limit>,
    queues: HashMap<(&'static str, Gate), Queue>,
}

impl Limits {
    fn new() -> Self {
        Self {
            polling: Limit::new(FOR_POLLING),
            every_call: HashMap::new(),
            queues: HashMap::new(),
        }
    }

    fn of_bucket(&mut self, bucket: Bucket) -> &mut Limit {
        let limit = self.every_call.entry(bucket.name);
        limit.or_insert(Limit::new(FOR_EVERY_CALL))
    }

    fn queue(&mut self, bucket: Bucket, gate: Gate, now: Instant) -> (&mut Queue, Allowance) {
        let allowance = match gate {
            Gate::Polling => self.polling.allowance(bucket, now),
            Gate::EveryCall => self.of_bucket(bucket).allowance(bucket, now),
        };
        let queue = self.queues.entry((bucket.name, gate));
        (
            queue.or_insert_with(|| Queue::new(allowance, now)),
            allowance,
        )
    }

    fn throttled(&mut self, bucket: Bucket, pace: Pace, now: Instant) {
        let polling = self.polling.refill(now);
        if bucket.refill_per_second >= ROOMY_REFILL {
            self.polling.lower(polling, now);
        }

        let is_polling = pace.gates().contains(&Gate::Polling);
        let in_use = if is_polling {
            FOR_POLLING
        } else {
            FOR_EVERY_CALL
        };
        self.of_bucket(bucket).lower(in_use.refill, now);
        self.queue(bucket, Gate::EveryCall, now).0.drop_tokens(now);
    }
}

/// By account and region.
#[derive(Debug, Default)]
pub struct Pacer(RefCell<HashMap<String, Limits>>);

/// A call at a gate. One that is cancelled gives up its place.
struct Place<'a> {
    pacer: &'a Pacer,
    scope: &'a str,
    bucket: Bucket,
    gate: Gate,
    ticket: Ticket,
}

impl Place<'_> {
    fn pass(&self, now: Instant) -> Result<(), Duration> {
        self.pacer.with(self.scope, |limits| {
            let (queue, allowance) = limits.queue(self.bucket, self.gate, now);
            queue.pass(self.ticket, allowance, now)
        })
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.pacer.with(self.scope, |limits| {
            if let Some(queue) = limits.queues.get_mut(&(self.bucket.name, self.gate)) {
                queue.leave(self.ticket);
            }
        });
    }
}

impl Pacer {
    fn with<T>(&self, scope: &str, act: impl FnOnce(&mut Limits) -> T) -> T {
        let mut by_scope = self.0.borrow_mut();
        act(by_scope.entry(scope.to_owned()).or_insert_with(Limits::new))
    }

    pub async fn take_turn(&self, scope: &str, bucket: Bucket, pace: Pace) {
        for &gate in pace.gates() {
            let ticket = self.with(scope, |limits| {
                let now = Instant::now();
                let (queue, allowance) = limits.queue(bucket, gate, now);
                queue.join(pace, allowance, now)
            });
            let place = Place {
                pacer: self,
                scope,
                bucket,
                gate,
                ticket,
            };
            while let Err(wait) = place.pass(Instant::now()) {
                sleep(wait).await;
            }
        }
    }

    pub fn throttled(&self, scope: &str, bucket: Bucket, pace: Pace) {
        self.with(scope, |limits| {
            limits.throttled(bucket, pace, Instant::now())
        });
    }

    /// The rate of polling, as a share of the usual one.
    pub fn polling_rate(&self, scope: &str) -> f64 {
        self.with(scope, |limits| limits.polling.refill(Instant::now())) / FOR_POLLING.refill
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Call;

    const STEP: Duration = Duration::from_millis(10);

    /// A process that always has a call to make.
    struct Eager {
        limits: Limits,
        /// How many gates its call has passed, and its place at the next.
        passed: usize,
        ticket: Option<(Pace, Ticket)>,
    }

    impl Eager {
        fn new() -> Self {
            Self {
                limits: Limits::new(),
                passed: 0,
                ticket: None,
            }
        }

        fn calls(&mut self, bucket: Bucket, pace: Pace, now: Instant) -> bool {
            let pace = self.ticket.map_or(pace, |(pace, _)| pace);
            for &gate in &pace.gates()[self.passed..] {
                let (queue, allowance) = self.limits.queue(bucket, gate, now);
                let join = || (pace, queue.join(pace, allowance, now));
                let (_, ticket) = *self.ticket.get_or_insert_with(join);
                if queue.pass(ticket, allowance, now).is_err() {
                    return false;
                }
                self.ticket = None;
                self.passed += 1;
            }
            self.passed = 0;
            true
        }

        fn calls_in_100_seconds(&mut self, call: Call, pace: Pace, start: Instant) -> usize {
            let moments = (0..10_000).map(|step| start + STEP * step);
            moments
                .filter(|now| self.calls(call.bucket(), pace, *now))
                .count()
        }
    }

    #[test]
    fn polling_takes_under_a_quarter_of_the_refill_and_a_first_read_about_two_thirds() {
        let made = |pace| Eager::new().calls_in_100_seconds(Call::ListTasks, pace, Instant::now());
        assert!((460..=470).contains(&made(Pace::Steady)));
        assert!((460..=470).contains(&made(Pace::Next)));
        assert!((1430..=1440).contains(&made(Pace::Prompt)));
    }

    #[test]
    fn a_throttle_slows_all_polling_for_long_and_the_rate_comes_back_slowly() {
        let made_after = |minutes| {
            let (mut eager, start) = (Eager::new(), Instant::now());
            eager
                .limits
                .throttled(Call::ListTasks.bucket(), Pace::Steady, start);
            let later = start + Duration::from_mins(minutes);
            eager.calls_in_100_seconds(Call::DescribeServices, Pace::Steady, later) / 20
        };
        assert_eq!(
            [0, 18, 50, 80, 100_000].map(made_after),
            [10, 10, 15, 21, 23]
        );
    }

    #[test]
    fn a_throttle_of_a_small_bucket_or_of_another_account_slows_nothing_else() {
        let pacer = Pacer::default();
        pacer.throttled("ours", Call::LookupEvents.bucket(), Pace::Prompt);
        pacer.throttled("other", Call::ListTasks.bucket(), Pace::Prompt);
        assert_eq!(pacer.polling_rate("ours"), 1.0);
        assert!(pacer.polling_rate("other") < 0.5);
    }

    #[test]
    fn a_cancelled_call_gives_up_its_place() {
        use futures::FutureExt;

        let (pacer, bucket) = (Pacer::default(), Call::LookupEvents.bucket());
        let ask = || pacer.take_turn("ours", bucket, Pace::Prompt).now_or_never();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .unwrap();
        let passed = runtime.block_on(async { (0..100).filter_map(|_| ask()).count() });
        assert!(passed < 100);

        let later = Instant::now() + Duration::from_secs(1);
        let mut eager = Eager::new();
        eager.limits = pacer.0.borrow_mut().remove("ours").unwrap();
        assert!(eager.calls(bucket, Pace::Prompt, later));
    }

    #[test]
    fn six_consoles_are_not_throttled_from_their_first_minute_to_their_fiftieth() {
        const FIRST_READ: usize = 300;

        let bucket = Call::ListTasks.bucket();
        for seed in 0..4 {
            let mut random = fastrand::Rng::with_seed(seed);
            let start = Instant::now();
            let mut consoles: Vec<_> = (0..6)
                .map(|_| (Eager::new(), start + STEP * random.u32(..1000), 0))
                .collect();

            let mut tokens = bucket.burst;
            let mut last_throttle = start;
            for now in (0..30_000).map(|step| start + STEP * 10 * step) {
                tokens = (tokens + bucket.refill_per_second / 10.0).min(bucket.burst);
                random.shuffle(&mut consoles);
                for (console, opened, answered) in &mut consoles {
                    let pace = if *answered < FIRST_READ {
                        Pace::Prompt
                    } else {
                        Pace::Steady
                    };
                    while now >= *opened && console.calls(bucket, pace, now) {
                        if tokens < 1.0 {
                            console.limits.throttled(bucket, pace, now);
                            last_throttle = now;
                        } else {
                            tokens -= 1.0;
                            *answered += 1;
                        }
                    }
                }
            }
            assert!(last_throttle > start);
            assert!(
                last_throttle - start < Duration::from_mins(1),
                "seed {seed}: {:?}",
                last_throttle - start
            );
        }
    }
}
