//! Keeps what polling spends on CloudWatch within a budget, by screening quiet services less often.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use crate::model::Overspend;

const DOLLARS_A_METRIC: f64 = 0.01 / 1000.0;
/// However much is in trouble, the screens keep this share, so that more trouble is still found.
const LEAST_FOR_SCREENS: f64 = 0.5;

/// The metrics that one cluster's reads take in a day, if none is slowed.
#[derive(Clone, Copy, Debug, Default)]
pub struct MetricsADay {
    pub screens: f64,
    pub others: f64,
}

/// For every cluster of the process.
#[derive(Debug)]
pub struct Budget {
    dollars_a_day: f64,
    spenders: RefCell<BTreeMap<u64, MetricsADay>>,
    next_id: Cell<u64>,
}

/// One cluster's part in the budget, which ends when it is dropped.
pub struct Spender {
    budget: Rc<Budget>,
    id: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self::of(f64::INFINITY)
    }
}

impl Budget {
    pub fn of(dollars_a_day: f64) -> Self {
        Self {
            dollars_a_day,
            spenders: RefCell::default(),
            next_id: Cell::new(0),
        }
    }

    pub fn spender(self: &Rc<Self>) -> Spender {
        Spender {
            budget: self.clone(),
            id: self.next_id.replace(self.next_id.get() + 1),
        }
    }

    fn overspend(&self) -> Option<Overspend> {
        let (mut screens, mut others) = (0.0, 0.0);
        for metrics in self.spenders.borrow().values() {
            screens += metrics.screens * DOLLARS_A_METRIC;
            others += metrics.others * DOLLARS_A_METRIC;
        }

        let budget = self.dollars_a_day;
        let for_screens = (budget - others).max(budget * LEAST_FOR_SCREENS);
        (screens + others > budget).then(|| Overspend {
            budget,
            unslowed: screens + others,
            slowed: screens.min(for_screens) + others,
            slowdown: (screens / for_screens).max(1.0),
        })
    }
}

impl Spender {
    pub fn declare(&self, metrics: MetricsADay) {
        self.budget.spenders.borrow_mut().insert(self.id, metrics);
    }

    /// How many times longer than usual the screens' periods are to be.
    pub fn slowdown(&self) -> f64 {
        self.budget.overspend().map_or(1.0, |over| over.slowdown)
    }

    /// Only the first cluster has it, so that it is told once.
    pub fn overspend(&self) -> Option<Overspend> {
        let first = self.budget.spenders.borrow().keys().next().copied();
        self.budget.overspend().filter(|_| first == Some(self.id))
    }
}

impl Drop for Spender {
    fn drop(&mut self) {
        self.budget.spenders.borrow_mut().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spending(budget: &Rc<Budget>, screens: f64, others: f64) -> Spender {
        let spender = budget.spender();
        spender.declare(MetricsADay {
            screens: screens / DOLLARS_A_METRIC,
            others: others / DOLLARS_A_METRIC,
        });
        spender
    }

    #[test]
    fn the_screens_of_all_clusters_share_what_trouble_leaves_and_one_cluster_says_so() {
        let budget = Rc::new(Budget::of(10.0));
        let first = spending(&budget, 6.0, 2.0);
        assert_eq!((first.slowdown(), first.overspend()), (1.0, None));

        let second = spending(&budget, 10.0, 0.0);
        assert_eq!(second.slowdown().round(), 2.0);
        assert_eq!(
            first.overspend().map(|over| over.slowed.round()),
            Some(10.0)
        );
        assert_eq!(second.overspend(), None);

        drop(second);
        assert_eq!(first.overspend(), None);
    }

    #[test]
    fn trouble_that_takes_the_whole_budget_does_not_stop_the_screens() {
        let over = spending(&Rc::new(Budget::of(2.0)), 4.0, 3.0)
            .overspend()
            .unwrap();
        assert_eq!((over.slowdown.round(), over.slowed.round()), (4.0, 4.0));
    }
}
