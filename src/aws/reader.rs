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
    job::{Job, prerequisite},
    now,
    pace::Pace,
    store::Store,
    wants::{Want, scope, wants},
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
        let dear = want.job.is_dear();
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

const GATHER: Duration = Duration::from_millis(500);
const RETRY: Secs = Secs(10);
const RETRY_DENIED: Secs = Secs(60);

pub struct Reader {
    api: Api,
    plan: Plan,
    store: Rc<Store>,
    jobs: BTreeMap<Job, Progress>,
    running: FuturesUnordered<LocalBoxFuture<'static, (Job, Read<()>)>>,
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
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.store.get().clone()
    }

    pub fn set_interest(&mut self, interest: Interest) {
        self.plan.interest = interest;
    }

    pub fn refresh(&mut self) {
        self.jobs
            .values_mut()
            .for_each(|progress| progress.hurried = true);
    }

    /// Reads everything once.
    pub async fn finish(mut self) -> Snapshot {
        while self.store.get().loading {
            self.advance().await;
        }
        self.snapshot()
    }

    /// Works until the snapshot may have changed. It can be cancelled at any point.
    pub async fn advance(&mut self) {
        let was_loading = self.store.get().loading;
        let idle = self.plan_reads();
        if was_loading && !self.store.get().loading {
            return;
        }
        let store = self.store.clone();
        tokio::select! {
            Some((job, outcome)) = self.running.next() => self.settle(&job, outcome),
            () = store.edited.notified() => {}
            () = tokio::time::sleep(idle.min(Duration::from_secs(5))) => {}
        }
        // Planning looks at every row, so a large or settled snapshot gathers changes before it is planned again.
        let pause = if was_loading {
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
        let mut wanted = wants(&self.store.get(), &self.plan);
        // A source that has just become whole may call for more.
        while self.update_statuses(&wanted) {
            wanted = wants(&self.store.get(), &self.plan);
        }
        let idle = wanted
            .iter()
            .map(|want| self.start_if_due(want))
            .min()
            .unwrap_or(Duration::MAX);
        let jobs: BTreeSet<_> = wanted.iter().map(|want| &want.job).collect();
        // A dear read is remembered, so that leaving a view and coming back does not repeat it.
        self.jobs
            .retain(|job, progress| progress.running || jobs.contains(job) || job.is_dear());
        let first_reads_done = self.jobs.values().all(|own| match self.plan.interval {
            None => !own.running,
            Some(_) => own.succeeded_at.is_some() || own.error.is_some(),
        });
        self.store.amend(|snapshot| {
            snapshot.loading &= !first_reads_done;
            snapshot.scope = scope(snapshot, &self.plan).flatten();
            snapshot.target.account = self.api.account().cloned().unwrap_or_default();
            if !snapshot.loading {
                prune(snapshot, &wanted);
            }
        });
        idle
    }

    fn start_if_due(&mut self, want: &Want) -> Duration {
        let progress = self.jobs.entry(want.job.clone()).or_default();
        if progress.running {
            return Duration::MAX;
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
            let outcome = job.run(&api, &store, &keys).await;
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
                let jobs = || wanted.iter().filter(|want| want.job.kind() == *kind);
                let progress = || jobs().map(|want| self.jobs.get(&want.job));
                // A focused read adds nothing to completeness, unless it is all that the question needs.
                let own = || jobs().filter(|want| narrow || !matches!(want.job, Job::Focus(_)));
                let before = snapshot.source(*kind).status().clone();
                let needs = prerequisite(*kind)
                    .or((narrow && *kind == Kind::Hosts).then_some(Kind::Groups));
                let ready = needs.is_none_or(|needs| {
                    snapshot.source(needs).status().complete
                        || (needs == Kind::Cluster && own().next().is_some())
                });
                let read = |want: &Want| {
                    self.jobs
                        .get(&want.job)
                        .is_some_and(|own| own.has_read(want))
                };
                // With nothing to read, a source is complete only if another one says so.
                let complete =
                    ready && own().all(read) && (needs.is_some() || own().next().is_some());
                let status = Status {
                    read_at: progress()
                        .filter_map(|own| own?.succeeded_at)
                        .min()
                        .or(before.read_at),
                    complete: complete
                        || (before.complete && !snapshot.loading)
                        || (before.complete && needs.is_none()),
                    error: progress().find_map(|own| own?.error.clone()),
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

/// Forgets the rows that nothing refers to any longer, so that memory stays flat.
fn prune(snapshot: &mut Snapshot, wanted: &[Want]) {
    let keys = |kind: Kind| {
        wanted
            .iter()
            .filter(move |want| want.job.kind() == kind)
            .flat_map(|want| &want.keys)
    };
    let set = |kind: Kind| keys(kind).map(|key| &**key).collect::<HashSet<&str>>();
    let (providers, groups, instances) = (
        set(Kind::Providers),
        set(Kind::Groups),
        set(Kind::Instances),
    );
    snapshot
        .providers
        .retain(|name, _| providers.contains(&**name));
    snapshot
        .reservation_metric
        .retain(|name, _| providers.contains(&**name));
    snapshot.groups.retain(|name, _| groups.contains(&**name));
    snapshot.policies.retain(|name, _| groups.contains(&**name));
    snapshot
        .schedules
        .retain(|name, _| groups.contains(&**name));
    snapshot
        .templates
        .retain(|name, _| groups.contains(&**name));
    snapshot
        .activities
        .retain(|_, activity| groups.contains(&*activity.group));
    snapshot.instances.retain(|id, _| instances.contains(&**id));
    snapshot.strays.retain(|id, _| instances.contains(&**id));
    let listed = |key: &Text| {
        wanted.iter().any(|want| match &want.job {
            Job::TasksOfService(name) => key.strip_prefix("service:") == Some(name),
            Job::TasksOnHost(id) => **key == **id,
            _ => false,
        })
    };
    snapshot.listings.retain(|key, _| listed(key));
    let (tasks, services) = (snapshot.tasks.clone(), snapshot.services.clone());
    let of_services = services
        .values()
        .flat_map(|service| &service.deployments)
        .map(|deployment| &deployment.definition);
    let used: HashSet<_> = tasks
        .values()
        .map(|task| &task.definition)
        .chain(of_services)
        .collect();
    snapshot.definitions.retain(|id, _| used.contains(id));
}
