//! How far one job has got, and when it is due.

use std::{
    cell::Cell,
    collections::HashSet,
    rc::Rc,
    time::{Duration, SystemTime},
};

use super::{
    api::Read,
    job::{Job, Part, Priority, Want},
    now,
    pace::Pace,
    sources::{Cost, declaration},
};
use crate::model::*;

const RETRY: Secs = Secs(10);
const RETRY_DENIED: Secs = Secs(60);
/// Keeps jobs that began together from staying in step.
const MOST_JITTER: f64 = 0.15;

#[derive(Default)]
pub struct Progress {
    pub running: bool,
    /// By the wall clock, which goes on while a laptop sleeps.
    began: Option<SystemTime>,
    /// The share by which this period is longer than the job's usual one.
    jitter: f64,
    asked: HashSet<Text>,
    pub succeeded_at: Option<Time>,
    pub error: Option<ReadError>,
    pub failing_since: Option<Time>,
    /// There is a reason to read it before it is due.
    pub hurried: bool,
    pub is_ahead: bool,
    /// The metrics of a run of all the job's keys, and how many those are.
    meter: Option<(Rc<Cell<usize>>, usize)>,
    metrics_a_key: f64,
}

/// A job's next run.
pub struct Attempt {
    pub keys: Vec<Text>,
    pub is_first: bool,
    /// It reads rows that nobody has seen yet.
    pub is_news: bool,
    pub is_hurried: bool,
    pub meter: Rc<Cell<usize>>,
}

impl Attempt {
    /// Only what nobody has seen yet is worth more than the polling share.
    pub fn pace(
        &self,
        priority: Priority,
        is_loading: bool,
        is_checking: bool,
        is_urgent: bool,
    ) -> Pace {
        match priority {
            Priority::Ahead if self.is_news => Pace::Ahead,
            _ if self.is_news && is_loading => Pace::Prompt,
            Priority::Usual if self.is_first && !is_checking => Pace::Prompt,
            Priority::Usual if self.is_hurried || is_urgent => Pace::Next,
            _ => Pace::Steady,
        }
    }
}

pub fn is_costly(job: &Job) -> bool {
    declaration(job.kind).cost == Cost::Costly
}

impl Progress {
    pub fn new(job: &Job) -> Self {
        if job.part != Part::Settled {
            return Self::default();
        }
        // The first read has just described these tasks.
        Self {
            began: Some(SystemTime::now()),
            succeeded_at: Some(now()),
            ..Self::default()
        }
    }

    /// Ends this period at a random moment, so that many clusters do not all call at once.
    pub fn stagger(&mut self) {
        self.jitter = -fastrand::f64();
    }

    pub fn metrics_a_day(&self, want: &Want) -> f64 {
        let period = want.every.0.max(1) as f64 * (1.0 + MOST_JITTER / 2.0);
        let metrics = self.metrics_a_key * want.keys.len().max(1) as f64;
        metrics * Secs::days(1).0 as f64 / period
    }

    pub fn has_taken(&self, time: Duration) -> bool {
        self.began
            .is_some_and(|began| began.elapsed().is_ok_and(|elapsed| elapsed > time))
    }

    pub fn has_read(&self, want: &Want) -> bool {
        self.succeeded_at.is_some()
            && !self.running
            && self.error.is_none()
            && want.keys.iter().all(|key| self.asked.contains(key))
    }

    /// How long until all of the job's keys are to be read again.
    fn due_in(&self, want: &Want, polling: bool) -> Duration {
        let Some(began) = self.began else {
            return Duration::ZERO;
        };
        let costly = is_costly(&want.job) || self.metrics_a_key > 0.0;
        let every = match self.error.as_ref().map(|error| error.fault) {
            _ if !polling => return Duration::MAX,
            Some(Fault::CutOff) => want.every,
            Some(Fault::Denied | Fault::NotFound) => want.every.min(RETRY_DENIED),
            Some(_) => want.every.min(if costly { RETRY_DENIED } else { RETRY }),
            None => want.every,
        };
        if self.hurried && !costly && (every <= Secs::minutes(5) || self.error.is_some()) {
            return Duration::ZERO;
        }
        began.elapsed().map_or(Duration::ZERO, |elapsed| {
            every
                .to_std()
                .mul_f64(1.0 + self.jitter)
                .saturating_sub(elapsed)
        })
    }

    /// Starts a run if all of the job is due or it has new keys. If not, says how long until it is
    /// due.
    pub fn start(&mut self, want: &Want, polling: bool) -> Result<Attempt, Duration> {
        if self.running {
            return Err(Duration::MAX);
        }
        // The row of a key that is no longer wanted is pruned, so it must be read again if it
        // returns.
        if !is_costly(&want.job) {
            self.asked
                .retain(|key| want.keys.binary_search(key).is_ok());
        }

        let due_in = self.due_in(want, polling);
        let is_first = self.began.is_none();
        let is_hurried = self.hurried;
        if due_in.is_zero() {
            self.began = Some(SystemTime::now());
            self.jitter = fastrand::f64() * MOST_JITTER;
            self.hurried = false;
            self.asked.clear();
        }
        let unasked = want.keys.iter().filter(|key| !self.asked.contains(*key));
        let keys: Vec<_> = unasked.cloned().collect();
        if !due_in.is_zero() && (keys.is_empty() || self.error.is_some()) {
            return Err(due_in);
        }

        self.running = true;
        self.is_ahead = want.priority == Priority::Ahead;
        self.asked.extend(keys.iter().cloned());

        let attempt = Attempt {
            keys,
            is_first,
            is_hurried,
            is_news: is_first || !due_in.is_zero(),
            meter: Rc::default(),
        };
        self.meter = due_in
            .is_zero()
            .then(|| (attempt.meter.clone(), attempt.keys.len()));
        Ok(attempt)
    }

    pub fn finish(&mut self, outcome: Read<()>) {
        self.running = false;
        if let Some((meter, keys)) = self.meter.take() {
            self.metrics_a_key = meter.get() as f64 / keys.max(1) as f64;
        }
        self.error = outcome.err();
        if self.error.is_none() {
            self.succeeded_at = Some(now());
            self.failing_since = None;
        } else {
            self.failing_since.get_or_insert(now());
        }
    }
}
