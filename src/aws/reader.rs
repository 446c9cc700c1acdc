//! Runs the reads that one target's snapshot calls for, each at its own pace, so that none holds up another.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    rc::Rc,
    time::{Duration, SystemTime},
};

use futures::{StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};

use super::{
    Api, Interest, Plan,
    api::Read,
    job::{Job, Part, Want},
    now,
    pace::Pace,
    sources::{Cost, declaration},
    store::Store,
    wants::{Scope, scope, wants},
};
use crate::model::*;

#[derive(Default)]
struct Progress {
    running: bool,
    /// By the wall clock, which goes on while a laptop sleeps.
    began: Option<SystemTime>,
    jitter: f64,
    asked: HashSet<Text>,
    succeeded_at: Option<Time>,
    error: Option<ReadError>,
    /// Someone has asked for a refresh.
    hurried: bool,
}

impl Progress {
    fn has_read(&self, want: &Want) -> bool {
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
        let dear = is_dear(&want.job);
        let every = match self.error.as_ref().map(|error| error.fault) {
            _ if !polling => return Duration::MAX,
            Some(Fault::Denied | Fault::NotFound) => want.every.min(RETRY_DENIED),
            Some(_) => want.every.min(if dear { RETRY_DENIED } else { RETRY }),
            None => want.every,
        };
        if self.hurried && !dear && (every <= Secs::minutes(5) || self.error.is_some()) {
            return Duration::ZERO;
        }
        began.elapsed().map_or(Duration::ZERO, |elapsed| {
            every
                .to_std()
                .mul_f64(1.0 + self.jitter)
                .saturating_sub(elapsed)
        })
    }
}

fn is_dear(job: &Job) -> bool {
    declaration(job.kind).cost == Cost::Dear
}

const GATHER: Duration = Duration::from_millis(500);
const RETRY: Secs = Secs(10);
const RETRY_DENIED: Secs = Secs(60);

pub struct Reader {
    api: Api,
    plan: Plan,
    store: Rc<Store>,
    jobs: BTreeMap<Job, Progress>,
    running: FuturesUnordered<LocalBoxFuture<'static, (Job, Read<()>)>>,
    needs: Needs,
    /// How long until the next read is due. `None` when the reads must be planned again.
    next_due: Option<Duration>,
}

impl Reader {
    pub fn new(api: Api, cluster: ClusterName, plan: Plan) -> Self {
        let profile = api.access().named_profile().map(Text::from);
        let target = Target {
            account: api.account().cloned().unwrap_or_default(),
            region: api.region(),
            cluster,
            profile,
        };
        let store = Rc::new(Store::new(Snapshot {
            target,
            taken_at: now(),
            loading: true,
            ..Snapshot::default()
        }));
        Self {
            api,
            plan,
            store,
            jobs: BTreeMap::new(),
            running: FuturesUnordered::new(),
            needs: Needs::new(),
            next_due: None,
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.store.get().clone()
    }

    pub fn set_interest(&mut self, interest: Interest) {
        self.plan.interest = interest;
        self.next_due = None;
    }

    pub fn set_needs(&mut self, needs: &Needs) {
        if self.needs != *needs {
            self.needs.clone_from(needs);
            self.next_due = None;
        }
    }

    pub fn refresh(&mut self) {
        for progress in self.jobs.values_mut() {
            progress.hurried = true;
        }
        self.next_due = None;
    }

    /// Whether every read that is called for has had its first answer.
    pub fn is_at_rest(&self) -> bool {
        self.jobs.values().all(|progress| match self.plan.interval {
            None => !progress.running,
            Some(_) => progress.succeeded_at.is_some() || progress.error.is_some(),
        })
    }

    pub fn finish_loading(&mut self) {
        self.store.amend(|snapshot| snapshot.loading = false);
    }

    /// Works until the snapshot may have changed. It can be cancelled at any point.
    pub async fn advance(&mut self) {
        let next_due = match self.next_due.take() {
            Some(duration) => duration,
            None => self.plan_reads(),
        };
        let is_loading = self.store.get().loading;
        if !(is_loading && self.is_at_rest()) {
            self.gather_replies(next_due, is_loading).await;
            self.next_due = Some(self.plan_reads());
        }
    }

    async fn gather_replies(&mut self, next_due: Duration, is_loading: bool) {
        let store = self.store.clone();
        tokio::select! {
            Some((job, outcome)) = self.running.next() => self.settle(&job, outcome),
            () = store.edited.notified() => {}
            () = tokio::time::sleep(next_due.min(Duration::from_secs(5))) => {}
        }
        // Planning looks at every row, so a large or settled snapshot gathers changes before it is planned again.
        let pause = if is_loading {
            Duration::from_micros(store.get().tasks.len() as u64 * 2)
        } else {
            GATHER
        };
        let mut gathered = std::pin::pin!(tokio::time::sleep(pause));
        loop {
            tokio::select! {
                biased;
                Some((job, outcome)) = self.running.next() => self.settle(&job, outcome),
                () = &mut gathered => return,
            }
        }
    }

    fn settle(&mut self, job: &Job, outcome: Read<()>) {
        let Some(progress) = self.jobs.get_mut(job) else {
            return;
        };
        progress.running = false;
        progress.error = outcome.err();
        if progress.error.is_none() {
            progress.succeeded_at = Some(now());
            self.store.amend(|snapshot| snapshot.taken_at = now());
        }
    }

    /// Starts what is due, and says how long it is until the next is.
    fn plan_reads(&mut self) -> Duration {
        let mut wanted = wants(&self.store.get(), &self.plan, &self.needs);
        // A source that has just become whole may call for more.
        while self.update_statuses(&wanted) {
            wanted = wants(&self.store.get(), &self.plan, &self.needs);
        }
        let idle = wanted
            .iter()
            .map(|want| self.start_if_due(want))
            .min()
            .unwrap_or(Duration::MAX);
        let jobs: BTreeSet<_> = wanted.iter().map(|want| &want.job).collect();
        // A dear read is remembered, so that leaving a view and coming back does not repeat it.
        self.jobs
            .retain(|job, progress| progress.running || jobs.contains(job) || is_dear(job));
        self.store.amend(|snapshot| {
            snapshot.scope = match scope(snapshot, &self.plan) {
                Scope::Service(name) => Some(name),
                Scope::Unsettled | Scope::Cluster | Scope::Region => None,
            };
            snapshot.target.account = self.api.account().cloned().unwrap_or_default();
            if !snapshot.loading {
                for kind in Kind::ALL {
                    (declaration(*kind).prune)(snapshot, &wanted);
                }
            }
        });
        idle
    }

    fn start_if_due(&mut self, want: &Want) -> Duration {
        let progress = self.jobs.entry(want.job.clone()).or_default();
        if progress.running {
            return Duration::MAX;
        }
        // The row of a key that is no longer wanted is pruned, so it must be read again if it returns.
        if !is_dear(&want.job) {
            progress
                .asked
                .retain(|key| want.keys.binary_search(key).is_ok());
        }
        let due_in = progress.due_in(want, self.plan.interval.is_some());
        let first = progress.began.is_none();
        let keys = if due_in.is_zero() {
            (progress.began, progress.jitter, progress.hurried) =
                (Some(SystemTime::now()), fastrand::f64() * 0.15, false);
            progress.asked.clear();
            want.keys.clone()
        } else {
            let new: Vec<_> = want
                .keys
                .iter()
                .filter(|key| !progress.asked.contains(*key))
                .cloned()
                .collect();
            if new.is_empty() || progress.error.is_some() {
                return due_in;
            }
            new
        };
        progress.running = true;
        progress.asked.extend(keys.iter().cloned());
        // Only what nobody has seen yet is worth more than the polling share.
        let unseen = first || !due_in.is_zero();
        let urgent = unseen && (self.store.get().loading || (first && !self.plan.interest.checks));
        let api = self
            .api
            .at(if urgent { Pace::Prompt } else { Pace::Steady });
        let (job, store) = (want.job.clone(), self.store.clone());
        self.running.push(Box::pin(async move {
            let outcome = (declaration(job.kind).read)(&api, &store, &job.part, &keys).await;
            (job, outcome)
        }));
        Duration::MAX
    }

    /// Derives each source's status from its jobs, and says whether one has become complete or been answered.
    fn update_statuses(&self, wanted: &[Want]) -> bool {
        let mut changed = false;
        let narrow = self.store.get().scope.is_some();
        self.store.amend(|snapshot| {
            for kind in Kind::ALL {
                let jobs = || wanted.iter().filter(|want| want.job.kind == *kind);
                let progress = || jobs().map(|want| self.jobs.get(&want.job));
                // A focused read adds nothing to completeness, unless it is all that the question needs.
                let deciding = || jobs().filter(|want| narrow || want.job.part != Part::Focus);
                let before = snapshot.source(*kind).status().clone();
                let follows = declaration(*kind)
                    .follows
                    .or((narrow && *kind == Kind::Hosts).then_some(Kind::Groups));
                let ready = follows.is_none_or(|follows| {
                    snapshot.source(follows).status().complete
                        || (follows == Kind::Cluster && deciding().next().is_some())
                });
                let read = |want: &Want| {
                    self.jobs
                        .get(&want.job)
                        .is_some_and(|progress| progress.has_read(want))
                };
                // With nothing to read, a source is complete only if another one says so.
                let complete = ready
                    && deciding().all(read)
                    && (follows.is_some() || deciding().next().is_some());
                let status = Status {
                    read_at: progress()
                        .filter_map(|progress| progress?.succeeded_at)
                        .min()
                        .or(before.read_at),
                    complete: complete
                        || (before.complete && !snapshot.loading)
                        || (before.complete && follows.is_none()),
                    error: progress().find_map(|progress| progress?.error.clone()),
                };
                let answered = |status: &Status| {
                    (
                        status.complete,
                        status.read_at.is_some(),
                        status.error.is_some(),
                    )
                };
                changed |= answered(&status) > answered(&before);
                *snapshot.source_mut(*kind).status_mut() = status;
            }
        });
        changed
    }
}
