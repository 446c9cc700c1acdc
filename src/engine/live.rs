//! Follows the selected clusters in AWS, as they come and go.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use futures::{
    FutureExt, StreamExt,
    future::{join_all, join3},
    stream::FuturesUnordered,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use super::{
    Controls, Engine, Live, Reading, Resolution, Selection, Slot, TargetError, Tracker, Update,
    View, check_turns::CheckTurn, episodes::Episodes, leftovers::Leftovers, now,
};
use crate::{
    aws::{self, Api, Counts, Interest, Plan, Shared},
    explain::Warning,
    history::{Episode, Recorder},
    model::*,
};

const REOPEN_EVERY: Duration = Duration::from_secs(10);
const CARD_READ_AFTER: Duration = Duration::from_millis(400);
/// In intervals.
const RELIST_EVERY: i64 = 3;
/// The place of what stands in for a selection's clusters while they cannot be listed.
pub const STAND_IN: usize = usize::MAX;
/// The screen opens this late if nothing says sooner that the cluster exists. A typo gets a plain
/// message.
const FIRST_VIEW_BY: Secs = Secs(2);

/// The clusters of one selection, which share its rate limits.
#[derive(Default)]
struct Census {
    clusters: usize,
    counts: BTreeMap<ClusterName, Counts>,
}

struct Following<'a, F> {
    engine: &'a Engine<F>,
    shared: Rc<Shared>,
    interval: Secs,
    reads_logs: bool,
    recorder: Option<&'a Recorder>,
    leftovers: &'a Leftovers,
    /// A selection that cannot be opened ends the program, and is not shown as a gap.
    gives_up: bool,
    /// By target key. Two profiles may reach one cluster, which must not alert twice.
    followers: RefCell<HashMap<String, (Slot, Api)>>,
    /// How many clusters are having their turn at the checks.
    checking: Cell<usize>,
}

pub async fn run<F: Fn(Update)>(engine: &Engine<F>, feed: Live) {
    let shared = Shared::for_polling(feed.cloudwatch_budget);
    let mut controls = engine.controls.clone();
    let leftovers = Leftovers::new(feed.leftovers);
    let mut switched_to = None;
    loop {
        let selections: &Vec<_> = switched_to.as_ref().unwrap_or(&feed.selections);
        let following = Following {
            engine,
            shared: shared.clone(),
            interval: feed.interval,
            reads_logs: feed.reads_logs,
            recorder: feed.recorder.as_ref(),
            leftovers: &leftovers,
            gives_up: selections.len() == 1 && switched_to.is_none(),
            followers: RefCell::default(),
            checking: Cell::default(),
        };
        let each = selections.iter().enumerate();
        let all = join_all(each.map(|(index, selection)| following.selection(index, selection)));
        let work = join3(
            all,
            following.tails(),
            wake_helpers_at_each_refresh(engine.controls.clone()),
        );

        switched_to = tokio::select! {
            Ok(asked) = controls.wait_for(|asked| asked.selections != switched_to) => asked.selections.clone(),
            _ = work => return,
        };
        (engine.publish)(Update::Switched);
    }
}

async fn wake_helpers_at_each_refresh(mut controls: watch::Receiver<Controls>) {
    let mut heard = controls.borrow().refreshes;
    while let Ok(asked) = controls.wait_for(|asked| asked.refreshes != heard).await {
        heard = asked.refreshes;
        aws::allow_helpers_to_run();
    }
}

fn needs_of(view: &View, asked: &Controls) -> Needs {
    let mut needs = view.report.needs.clone();
    if let Some((target, definition)) = &asked.definition
        && *target == view.snapshot.target
    {
        needs.insert(Need::Definition(definition.clone()));
    }
    if let Some((target, workload)) = &asked.card
        && *target == view.snapshot.target
    {
        needs.extend(
            view.report
                .card(workload)
                .into_iter()
                .flat_map(|card| card.needs.iter().cloned()),
        );
    }
    needs
}

fn is_calm(view: &View) -> bool {
    view.report.waits.is_empty() && !view.report.warnings.iter().any(Warning::is_incident)
}

/// Tells the reader what this view calls for.
fn steer(reading: &mut Reading, view: &View, asked: &Controls, clusters: usize) {
    reading.set_interest(Interest {
        checks: view.is_checked,
        ..asked.interest
    });
    reading.set_needs(&needs_of(view, asked));

    let is_on_screen = asked
        .card
        .as_ref()
        .is_some_and(|(target, _)| *target == view.snapshot.target);
    reading.set_crowd(clusters, is_on_screen || !is_calm(view));
}

/// However large the cluster, deriving views takes a small share of the thread.
fn pause_after(view: &View, took: Duration) -> Duration {
    const LONGEST: Duration = Duration::from_secs(4);
    let (least, times_the_work) = if view.snapshot.loading {
        (Duration::from_millis(60), 5)
    } else {
        (Duration::from_secs(1), 200)
    };
    (took * times_the_work).clamp(least, LONGEST)
}

impl<F: Fn(Update)> Following<'_, F> {
    fn publish(&self, update: Update) {
        (self.engine.publish)(update);
    }

    /// Shows clusters that cannot be reached as a gap, so that they do not pass for calm ones.
    fn show_stand_in(&self, index: usize, tracker: &mut Option<Tracker>, snapshot: Snapshot) {
        let tracker = tracker.get_or_insert_with(|| self.engine.tracker());
        self.engine.show((index, STAND_IN), tracker, snapshot);
    }

    fn remove_stand_in(&self, index: usize, tracker: &mut Option<Tracker>) {
        if let Some(tracker) = tracker.take() {
            self.forget((index, STAND_IN), tracker, Resolution::Cleared);
        }
    }

    async fn open(
        &self,
        index: usize,
        selection: &Selection,
    ) -> Result<(Api, Vec<ClusterName>), TargetError> {
        let saved = self.leftovers.take_stand_in(index);
        let mut stand_in = saved.map(|saved| self.engine.resumed(saved));
        let may_be_empty = !self.leftovers.clusters(index).is_empty();
        loop {
            let error = match selection.open_maybe_empty(&self.shared, may_be_empty).await {
                Ok(opened) => {
                    self.remove_stand_in(index, &mut stand_in);
                    return Ok(opened);
                }
                Err(error) => error,
            };
            let may_pass =
                matches!(&error, TargetError::Unlisted(error) if error.fault != Fault::Denied);
            if self.gives_up && !may_pass {
                return Err(error);
            }
            self.show_stand_in(index, &mut stand_in, selection.unreachable(&error));
            sleep(REOPEN_EVERY).await;
        }
    }

    async fn selection(&self, index: usize, selection: &Selection) {
        let unlisted = Selection::of_every_cluster(selection.access.clone());
        let (api, mut listed) = match self.open(index, selection).await {
            Ok(opened) => opened,
            Err(error) => return self.publish(Update::Failed(error)),
        };

        let mut followed = BTreeSet::new();
        let mut next_place = 0;
        let mut clusters = FuturesUnordered::new();
        let mut stand_in = None;
        let mut relisting = std::pin::pin!(self.relist(selection, &api));
        let mut listed_at = now();
        let mut is_slowed = false;
        let census = watch::Sender::new(Census::default());
        let mut counting = std::pin::pin!(self.count(&api, listed.clone()));
        // A cluster that has left the list since the last run is read too, which ends its incidents.
        let mut left_open = self.leftovers.clusters(index);

        loop {
            let of_list = listed.drain(..).map(|name| (name, selection));
            for (name, selection) in
                of_list.chain(left_open.drain(..).map(|name| (name, &unlisted)))
            {
                if followed.insert(name.clone()) {
                    let slot = (index, next_place);
                    clusters.push(self.cluster(slot, selection, &api, name, census.subscribe()));
                    next_place += 1;
                }
            }
            census.send_if_modified(|census| {
                census.clusters = followed.len();
                false
            });

            let stale_after = self.engine.view_options.thresholds.stale_after;
            tokio::select! {
                Some(deleted) = clusters.next() => {
                    if let Some(name) = deleted {
                        followed.remove(&name);
                    }
                }
                counts = &mut counting => {
                    counting.set(self.count(&api, followed.iter().cloned().collect()));
                    self.tell_of_throttle(&api, &mut is_slowed);
                    if !counts.is_empty() {
                        census.send_modify(|census| census.counts = counts);
                    }
                }
                names = &mut relisting => {
                    relisting.set(self.relist(selection, &api));
                    match names {
                        Ok(names) => {
                            listed = names;
                            listed_at = now();
                            self.remove_stand_in(index, &mut stand_in);
                        }
                        Err(error) if now() - listed_at > stale_after => {
                            let snapshot = selection.unreachable(&error);
                            self.show_stand_in(index, &mut stand_in, snapshot);
                        }
                        Err(_) => {}
                    }
                }
            }
        }
    }

    fn tell_of_throttle(&self, api: &Api, is_slowed: &mut bool) {
        let was_slowed = std::mem::replace(is_slowed, api.polling_rate() < 1.0);
        if *is_slowed && !was_slowed {
            self.publish(Update::Notice(format!(
                "AWS throttled a call in {}. Polling is slower for an hour or more; trouble goes first.",
                api.region()
            )));
        }
    }

    /// Waits, and counts what the clusters hold, if they are too many to read at each interval.
    async fn count(&self, api: &Api, clusters: Vec<ClusterName>) -> BTreeMap<ClusterName, Counts> {
        sleep(self.interval.to_std()).await;
        if clusters.len() <= aws::CLUSTERS_READ_IN_FULL {
            return BTreeMap::new();
        }
        aws::census(api, &clusters).await
    }

    /// Waits, and lists the region's clusters. It never ends for a selection that names its own.
    async fn relist(
        &self,
        selection: &Selection,
        api: &Api,
    ) -> Result<Vec<ClusterName>, TargetError> {
        if !selection.is_whole_region() {
            std::future::pending::<()>().await;
        }
        sleep((self.interval * RELIST_EVERY).to_std()).await;
        selection.list(api).await
    }

    fn is_followed_elsewhere(&self, slot: Slot, snapshot: &Snapshot, api: &Api) -> bool {
        let mut followers = self.followers.borrow_mut();
        let target = &snapshot.target;
        // Of the clusters that queues join, the first takes in the others.
        if snapshot
            .sibling_keys()
            .any(|key| followers.get(&key).is_some_and(|(other, _)| *other < slot))
        {
            return true;
        }

        let first = || (slot, api.clone());
        !target.account.is_empty() && followers.entry(target.key()).or_insert_with(first).0 != slot
    }

    /// Follows whichever log the screen asks for.
    async fn tails(&self) {
        let mut controls = self.engine.controls.clone();
        loop {
            let request = controls.borrow().tail.clone();
            let follow = async {
                if let Some(request) = request.clone() {
                    self.tail(request).await;
                }
                std::future::pending::<()>().await;
            };
            tokio::select! {
                () = follow => {}
                is_open = controls.wait_for(|asked| asked.tail != request).map(|asked| asked.is_ok()) => {
                    if !is_open {
                        return;
                    }
                }
            }
        }
    }

    async fn tail(&self, request: TailRequest) {
        let follower = self.followers.borrow().get(&request.target.key()).cloned();
        match follower {
            _ if !self.reads_logs => self
                .engine
                .refuse_tail(request, "--no-logs is set, so no log is read."),
            Some((_, api)) => {
                aws::follow_log(&api, request, |tail| self.publish(Update::Tail(tail))).await
            }
            None => self
                .engine
                .refuse_tail(request, "Its cluster is not being read."),
        }
    }

    fn forget(&self, slot: Slot, tracker: Tracker, outcome: Resolution) {
        self.followers
            .borrow_mut()
            .retain(|_, (follower, _)| *follower != slot);
        self.publish(Update::Gone(
            slot,
            tracker.id(),
            tracker.close(outcome, now()),
        ));
    }

    /// Takes up what an earlier run told of a cluster, unless another profile is following it.
    fn resume(&self, slot: Slot, target: &Target, tracker: &mut Tracker) {
        let followers = self.followers.borrow();
        if followers
            .get(&target.key())
            .is_none_or(|(follower, _)| *follower == slot)
            && let Some(saved) = self.leftovers.take_cluster(slot.0, target)
        {
            *tracker = self.engine.resumed(saved);
        }
    }

    /// `clusters` is how many share its rate limits.
    fn view_of(&self, snapshot: Snapshot, clusters: usize, turn: &mut CheckTurn) -> View {
        let mut options = self.engine.view_options();
        if options.checks_when_quiet && clusters > aws::CLUSTERS_READ_IN_FULL {
            options.checks_when_quiet = !snapshot.loading && turn.take();
        }
        if let Some(recorder) = self.recorder {
            options.remembered = recorder.remembered(&snapshot.target);
        }
        View::new(snapshot, &options)
    }

    /// Returns the cluster's name if it ends because the cluster was deleted.
    async fn cluster(
        &self,
        slot: Slot,
        selection: &Selection,
        api: &Api,
        name: ClusterName,
        mut census: watch::Receiver<Census>,
    ) -> Option<ClusterName> {
        let mut controls = self.engine.controls.clone();
        let mut asked = controls.borrow_and_update().clone();
        let plan = Plan {
            interval: Some(self.interval),
            interest: asked.interest,
            reads_logs: self.reads_logs,
            reads_load: true,
            ..Plan::once()
        };
        let mut reading = selection.reading(api, name.clone(), plan);
        reading.set_crowd(census.borrow().clusters, false);
        let mut tracker = self.engine.tracker();
        let mut episodes = Episodes::default();
        let mut turn = CheckTurn::new(&self.checking);

        let mut next_view = Instant::now();
        let mut is_starting = true;
        let mut has_news = false;
        let mut card_chosen_at = Instant::now();
        loop {
            tokio::select! {
                () = reading.advance() => has_news = true,
                () = sleep_until(next_view), if has_news => {}
                Ok(()) = census.changed() => {
                    if let Some(counts) = census.borrow().counts.get(&name) {
                        reading.recount(*counts);
                        has_news = true;
                    }
                }
                Ok(()) = controls.changed() => {
                    let before = std::mem::replace(&mut asked, controls.borrow_and_update().clone());
                    if asked.interest != before.interest {
                        reading.set_interest(asked.interest);
                    }
                    if asked.card != before.card {
                        card_chosen_at = Instant::now();
                    }
                    if asked.refreshes != before.refreshes {
                        reading.refresh();
                    }
                    // A new selection changes no view, and making one takes long in a large cluster.
                    if asked != (Controls { card: asked.card.clone(), ..before }) {
                        next_view = Instant::now();
                    }
                    has_news = true;
                }
            }
            if !has_news || Instant::now() < next_view {
                continue;
            }
            has_news = false;

            let snapshot = reading.snapshot();
            let began = Instant::now();
            let is_unconfirmed =
                snapshot.clusters.status == Status::default() && snapshot.tasks.is_empty();
            if is_unconfirmed && now() - snapshot.taken_at < FIRST_VIEW_BY {
                continue;
            }
            let is_elsewhere = self.is_followed_elsewhere(slot, &snapshot, api);
            let is_deleted = snapshot.is_of_no_cluster();
            // By each of these the account is known, if it can be.
            if is_starting && (!snapshot.loading || is_deleted || is_elsewhere) {
                self.resume(slot, &snapshot.target, &mut tracker);
            }

            if selection.has_lost(&snapshot) {
                self.record(&snapshot, episodes.close(now()));
                self.forget(slot, tracker, Resolution::ClusterDeleted);
                return Some(name);
            }
            if is_elsewhere {
                self.forget(slot, tracker, Resolution::Merged);
                return None;
            }
            if is_starting && let Err(error) = selection.verify(&snapshot) {
                if is_deleted {
                    self.forget(slot, tracker, Resolution::ClusterDeleted);
                }
                self.publish(Update::Failed(error));
                return None;
            }

            let clusters = census.borrow().clusters;
            let mut view = self.view_of(snapshot, clusters, &mut turn);
            is_starting = view.snapshot.loading;
            if !is_starting {
                // Nothing is read for the rows that a held key passes over.
                let has_lingered = card_chosen_at.elapsed() >= CARD_READ_AFTER;
                let card = asked.card.clone().filter(|_| has_lingered);
                has_news |= !has_lingered;
                steer(
                    &mut reading,
                    &view,
                    &Controls {
                        card,
                        ..asked.clone()
                    },
                    clusters,
                );
                view.awaits_evidence = !is_calm(&view) && reading.awaits_evidence();
            }
            let events = tracker.follow(&mut view, now());
            if !is_starting {
                turn.follow(&mut view, reading.is_at_rest());
                self.record(&view.snapshot, episodes.update(&view, &events));
            }
            next_view = Instant::now() + pause_after(&view, began.elapsed());
            self.publish(Update::View(slot, Arc::new(view), events));
        }
    }

    fn record(&self, snapshot: &Snapshot, episodes: Vec<Episode>) {
        let Some(recorder) = self
            .recorder
            .filter(|_| !snapshot.target.account.is_empty())
        else {
            return;
        };
        if snapshot.shows_every_wait() {
            recorder.record(snapshot, episodes);
        } else {
            // Its own time stands still while reads fail, and history must hear when they did.
            let taken_at = now();
            recorder.record(
                &Snapshot {
                    taken_at,
                    ..snapshot.clone()
                },
                episodes,
            );
        }

        for notice in recorder.take_notices() {
            tracing::info!("{notice}");
            self.publish(Update::Notice(notice));
        }
    }
}
