//! Runs the reads that one target's snapshot calls for, each at its own pace, so that none holds up
//! another.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use futures::{StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};

use super::{
    Api, Counts, Interest, Plan,
    api::Read,
    budget::{MetricsADay, Spender},
    job::{Job, Part, Priority, Want},
    now,
    progress::{Progress, is_costly},
    sources::declaration,
    status,
    store::Store,
    wants::{Crowd, Scope, scope, wants},
};
use crate::model::*;

const GATHER: Duration = Duration::from_millis(500);
/// Planning looks at every row. With a pause that grows with the rows, a first read of any size is
/// planned about as many times.
const GATHER_FOR_EACH_ROW: Duration = Duration::from_micros(100);

/// How long an answer waits for what it can do without.
const FOR_OPTIONAL: Duration = Duration::from_millis(400);

/// However small the budget.
const LONGEST_PERIOD: Secs = Secs::days(1);

pub struct Reader {
    api: Api,
    plan: Plan,
    store: Rc<Store>,
    jobs: BTreeMap<Job, Progress>,
    running: FuturesUnordered<LocalBoxFuture<'static, (Job, Read<()>)>>,
    needs: Needs,
    crowd: Crowd,
    /// It is in a crowd, and is in trouble or on screen.
    is_urgent: bool,
    counts: Option<Counts>,
    spender: Spender,
    /// How long until the next read is due. `None` when the reads must be planned again.
    next_due: Option<Duration>,
}

fn left_out(kind: SourceKind, keys: usize) -> ReadError {
    ReadError {
        call: kind.call().into(),
        fault: Fault::CutOff,
        message: format!("there are too many to read them all, and {keys} more were left out. Name one service to read its own").into(),
    }
}

fn past_of(plan: &Plan) -> Option<Span> {
    let last_day = Span {
        from: now() - Secs::days(1),
        until: Time(i64::MAX),
    };
    plan.past.or(plan.interest.last_day.then_some(last_day))
}

impl Reader {
    pub fn new(api: Api, cluster: ClusterName, plan: Plan) -> Self {
        let profile = api.profile();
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
            past: past_of(&plan),
            ..Snapshot::default()
        }));
        Self {
            spender: api.spender(),
            api,
            needs: plan.needs.clone(),
            plan,
            store,
            jobs: BTreeMap::new(),
            running: FuturesUnordered::new(),
            crowd: Crowd::ALONE,
            is_urgent: false,
            counts: None,
            next_due: None,
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.store.get().clone()
    }

    pub fn set_interest(&mut self, interest: Interest) {
        let looked_back = std::mem::replace(&mut self.plan.interest, interest).last_day;
        if looked_back != interest.last_day {
            self.store
                .amend(|snapshot| snapshot.past = past_of(&self.plan));
            // Their older events come with the next read.
            let of_services = self
                .jobs
                .iter_mut()
                .filter(|(job, _)| job.kind == SourceKind::Services);
            for (_, progress) in of_services {
                progress.hurried = true;
            }
        }
        self.next_due = None;
    }

    pub fn set_needs(&mut self, needs: &Needs) {
        if self.needs != *needs {
            self.needs.clone_from(needs);
            self.next_due = None;
        }
    }

    /// A queue led to this cluster, so a failed read of Batch hides waits.
    pub fn expect_jobs(&mut self) {
        self.store.amend(|snapshot| snapshot.is_of_queue = true);
    }

    /// How many clusters this one takes turns with. An urgent one is read as if it were alone, and
    /// its calls do not queue behind theirs.
    pub fn set_crowd(&mut self, clusters: usize, is_urgent: bool) {
        self.is_urgent = is_urgent && Crowd::of(clusters) != Crowd::ALONE;
        let crowd = if is_urgent {
            Crowd::ALONE
        } else {
            Crowd::of(clusters)
        };
        if crowd == self.crowd {
            return;
        }
        if std::mem::replace(&mut self.crowd, crowd) == Crowd::ALONE {
            self.stagger();
        }
        self.next_due = None;
    }

    fn stagger(&mut self) {
        for (job, progress) in &mut self.jobs {
            if matches!(
                job.kind,
                SourceKind::Tasks | SourceKind::Services | SourceKind::Hosts
            ) {
                progress.stagger();
            }
        }
    }

    /// Hurries the lists whose counts have changed, if they are waiting their turn in a crowd.
    pub fn recount(&mut self, counts: Counts) {
        self.store.amend(|snapshot| snapshot.taken_at = now());
        let Some(before) = self.counts.replace(counts) else {
            return;
        };
        if before == counts || self.crowd == Crowd::ALONE {
            return;
        }

        for (job, progress) in &mut self.jobs {
            progress.hurried |= match (job.kind, &job.part) {
                (SourceKind::Tasks, Part::Whole) | (SourceKind::Services, Part::Focus) => true,
                (SourceKind::Services, _) => before.services != counts.services,
                (SourceKind::Hosts, _) => before.hosts != counts.hosts,
                _ => false,
            };
        }
        self.next_due = None;
    }

    pub fn refresh(&mut self) {
        for progress in self.jobs.values_mut() {
            progress.hurried = true;
        }
        self.next_due = None;
    }

    /// Whether every read that is called for has had its first answer.
    pub fn is_at_rest(&self) -> bool {
        self.jobs
            .iter()
            .all(|(job, progress)| match self.plan.interval {
                _ if job.part == Part::Optional => {
                    !progress.running || progress.has_taken(FOR_OPTIONAL)
                }
                None => !progress.running,
                // On a screen, a root fills in later.
                Some(_) if job.kind.hides() == Hides::Roots => true,
                Some(_) => progress.succeeded_at.is_some() || progress.error.is_some(),
            })
    }

    /// Whether a read of a cause or a root is called for, and has had no answer.
    pub fn awaits_evidence(&self) -> bool {
        let is_evidence = |want: &&Want| {
            matches!(
                want.job.kind.hides(),
                Hides::Causes | Hides::Roots | Hides::UnreadyTasks | Hides::ServiceWarnings
            )
        };
        let is_answered = |want: &Want| {
            let progress = self.jobs.get(&want.job);
            progress.is_some_and(|progress| progress.error.is_some() || progress.has_read(want))
        };
        !self.wanted().iter().filter(is_evidence).all(is_answered)
    }

    pub fn finish_loading(&mut self) {
        self.store.amend(|snapshot| snapshot.loading = false);
        if self.crowd != Crowd::ALONE {
            self.stagger();
        }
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
        let mut leads_on = false;
        let awaits_optional = is_loading
            && self
                .jobs
                .iter()
                .any(|(job, progress)| job.part == Part::Optional && progress.running);
        let longest = if awaits_optional {
            FOR_OPTIONAL / 4
        } else {
            Duration::from_secs(5)
        };
        tokio::select! {
            Some((job, outcome)) = self.running.next() => leads_on = self.settle(&job, outcome),
            () = store.edited.notified() => {}
            () = tokio::time::sleep(next_due.min(longest)) => {}
        }

        let rows = store.get().tasks.len() + store.get().hosts.len();
        let pause = if is_loading {
            GATHER_FOR_EACH_ROW.saturating_mul(rows.try_into().unwrap_or(u32::MAX))
        } else {
            GATHER
        };
        let mut gathered = std::pin::pin!(tokio::time::sleep(pause));
        while !(is_loading && (leads_on || self.running.is_empty())) {
            tokio::select! {
                biased;
                Some((job, outcome)) = self.running.next() => leads_on = self.settle(&job, outcome),
                () = &mut gathered => return,
            }
        }
    }

    /// Says whether other reads are likely to be waiting for this one.
    fn settle(&mut self, job: &Job, outcome: Read<()>) -> bool {
        let Some(progress) = self.jobs.get_mut(job) else {
            return false;
        };
        let is_first_answer = progress.succeeded_at.is_none() && progress.error.is_none();
        progress.finish(if job.part == Part::Optional {
            Ok(())
        } else {
            outcome
        });
        if progress.error.is_none() && job.part != Part::Optional {
            self.store.amend(|snapshot| snapshot.taken_at = now());
        }
        progress.is_ahead || (is_first_answer && !matches!(job.part, Part::Of(_) | Part::Cached(_)))
    }

    fn wanted(&self) -> Vec<Want> {
        loop {
            let wanted = wants(&self.store.get(), &self.plan, &self.needs, self.crowd);
            let mut has_changed = false;
            self.store
                .amend(|snapshot| has_changed = status::update(snapshot, &wanted, &self.jobs));
            // A source that has just become whole may call for more.
            if !has_changed {
                return wanted;
            }
        }
    }

    fn keep_to_budget(&self, wanted: &mut [Want]) {
        let mut metrics = MetricsADay::default();
        for want in wanted.iter() {
            let Some(progress) = self.jobs.get(&want.job) else {
                continue;
            };
            match want.priority {
                Priority::Screen => metrics.screens += progress.metrics_a_day(want),
                _ => metrics.others += progress.metrics_a_day(want),
            }
        }
        self.spender.declare(metrics);

        let slowdown = self.spender.slowdown();
        for want in wanted
            .iter_mut()
            .filter(|want| want.priority == Priority::Screen)
        {
            want.every = Secs((want.every.0 as f64 * slowdown) as i64).min(LONGEST_PERIOD);
        }
        self.store
            .amend(|snapshot| snapshot.overspend = self.spender.overspend());
    }

    /// Starts what is due, and says how long it is until the next is.
    fn plan_reads(&mut self) -> Duration {
        let mut wanted = self.wanted();
        if !self.store.get().loading {
            self.keep_to_budget(&mut wanted);
        }
        let idle = wanted
            .iter()
            .map(|want| self.start_if_due(want))
            .min()
            .unwrap_or(Duration::MAX);
        let jobs: BTreeSet<_> = wanted.iter().map(|want| &want.job).collect();
        // A dear read is remembered, so that leaving a view and coming back does not repeat it.
        self.jobs
            .retain(|job, progress| progress.running || jobs.contains(job) || is_costly(job));
        self.store.amend(|snapshot| {
            snapshot.scope = match scope(snapshot, &self.plan) {
                Scope::Service(name) => Some(name),
                Scope::Unsettled | Scope::Cluster | Scope::Region => None,
            };
            snapshot.target.account = self.api.account().cloned().unwrap_or_default();
            if !snapshot.loading {
                for kind in SourceKind::ALL {
                    (declaration(*kind).prune)(snapshot, &wanted);
                }
            }
        });
        idle
    }

    fn start_if_due(&mut self, want: &Want) -> Duration {
        let progress = self
            .jobs
            .entry(want.job.clone())
            .or_insert_with(|| Progress::new(&want.job));
        let run = match progress.start(want, self.plan.interval.is_some()) {
            Ok(run) => run,
            Err(due_in) => return due_in,
        };

        let pace = run.pace(
            want.priority,
            self.store.get().loading,
            self.plan.interest.checks,
            self.is_urgent,
        );
        let api = self.api.at(pace).metered_by(run.meter.clone());
        let job = want.job.clone();
        let store = self.store.clone();
        self.running.push(Box::pin(async move {
            let outcome = match job.part {
                Part::LeftOut => Err(left_out(job.kind, run.keys.len())),
                _ => (declaration(job.kind).read)(&api, &store, &job.part, &run.keys).await,
            };
            (job, outcome)
        }));
        Duration::MAX
    }
}
