//! Joins a reader to the diagnosis: what has been read says what else is needed.

use super::story;
use crate::{
    aws::{Api, Counts, Interest, Plan, Reader},
    explain::{self, Cards},
    model::*,
    stock,
};

/// How many times a first read may come to rest and then be sent for more. Each need is a step or
/// two from the baseline, so this only keeps a mistake from reading for ever.
const MOST_ROUNDS: u32 = 12;

pub struct Reading {
    reader: Reader,
    plan: Plan,
    /// During the first read they only grow, so that nothing read is dropped before it is used.
    needs: Needs,
    rounds: u32,
}

impl Reading {
    pub fn new(api: Api, cluster: ClusterName, plan: Plan) -> Self {
        Self {
            reader: Reader::new(api, cluster, plan.clone()),
            needs: plan.needs.clone(),
            plan,
            rounds: 0,
        }
    }

    /// Of what a region sells, with no cluster.
    pub fn of_region(api: Api, needs: Needs) -> Self {
        let mut reading = Self::new(api, ClusterName::default(), Plan::once());
        reading.set_needs(&needs);
        reading
    }

    fn stock_needs(&self, snapshot: &Snapshot) -> Needs {
        if !self.plan.interest.stock {
            return Needs::new();
        }
        stock::needs(snapshot, self.plan.about.as_deref(), &self.needs)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.reader.snapshot()
    }

    pub fn set_interest(&mut self, interest: Interest) {
        if self.plan.interest != interest {
            self.plan.interest = interest;
            self.reader.set_interest(interest);
        }
    }

    pub fn expect_jobs(&mut self) {
        self.reader.expect_jobs();
    }

    pub fn set_crowd(&mut self, clusters: usize, is_urgent: bool) {
        self.reader.set_crowd(clusters, is_urgent);
    }

    pub fn recount(&mut self, counts: Counts) {
        self.reader.recount(counts);
    }

    pub fn is_at_rest(&self) -> bool {
        self.reader.is_at_rest()
    }

    pub fn awaits_evidence(&self) -> bool {
        self.reader.awaits_evidence()
    }

    pub fn refresh(&mut self) {
        self.reader.refresh();
    }

    /// After the first read, each view's report says what is needed.
    pub fn set_needs(&mut self, needs: &Needs) {
        self.needs = needs | &self.stock_needs(&self.snapshot());
        self.reader.set_needs(&self.needs);
    }

    /// Works until the snapshot may have changed. It can be cancelled at any point.
    pub async fn advance(&mut self) {
        self.reader.advance().await;
        let mut snapshot = self.snapshot();
        if !snapshot.loading {
            return;
        }

        let known = self.needs.len();
        if let Some(span) = self.plan.past {
            // Playing the past takes too long to do for each reply.
            if self.reader.is_at_rest() {
                self.needs.extend(story::needs(
                    &snapshot,
                    span,
                    self.plan.about.as_deref().map(Name),
                ));
            }
        } else {
            let cards = self.plan.about.clone().map_or(Cards::None, Cards::Named);
            snapshot.add_archived();
            self.needs.extend(explain::needs_of(
                &snapshot,
                self.plan.reads_load.then_some(&cards),
            ));
        }
        // Offers are sized by the waits, so they are not looked for while those may yet change.
        if self.reader.is_at_rest() {
            self.needs.extend(self.stock_needs(&snapshot));
        }
        drop(snapshot);
        let is_at_rest = self.reader.is_at_rest();
        self.rounds += u32::from(is_at_rest);
        if is_at_rest && (self.needs.len() == known || self.rounds > MOST_ROUNDS) {
            self.reader.finish_loading();
        } else {
            self.reader.set_needs(&self.needs);
        }
    }

    /// Reads everything once.
    pub async fn finish(self) -> Snapshot {
        self.finish_watched(&|_| {}).await
    }

    /// The same, and shows `watcher` each step.
    pub async fn finish_watched(mut self, watcher: &impl Fn(&Snapshot)) -> Snapshot {
        while self.snapshot().loading {
            self.advance().await;
            watcher(&self.snapshot());
        }
        self.snapshot()
    }
}
