//! How often a quiet cluster is read when many share one account's rate limits.

use crate::{aws::CLUSTERS_READ_IN_FULL, model::Secs};

/// Most of the polling share of ListTasks.
const SWEPT_A_SECOND: i64 = 4;
const SECONDS_FOR_THE_REST_OF_EACH: i64 = 6;
const LONGEST: Secs = Secs::minutes(5);

/// The clusters that a quiet one takes turns with. One in trouble or on screen is alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crowd(i64);

impl Crowd {
    pub const ALONE: Self = Self(0);

    pub fn of(clusters: usize) -> Self {
        if clusters <= CLUSTERS_READ_IN_FULL {
            return Self::ALONE;
        }
        Self(clusters as i64)
    }

    /// One cluster's share of what all of them may read.
    pub fn share_of(self, all: usize) -> usize {
        all / self.0.max(1) as usize
    }

    pub fn sweep(self, usual: Secs) -> Secs {
        usual.max(Secs(self.0 / SWEPT_A_SECOND))
    }

    /// For a read that matters only once something waits, or that a change of counts will hurry.
    pub fn seldom(self, usual: Secs) -> Secs {
        usual.max(Secs(self.0 * SECONDS_FOR_THE_REST_OF_EACH).min(LONGEST))
    }

    /// For a read of what ECS itself would act on, and so show in another.
    pub fn rarely(self, usual: Secs) -> Secs {
        usual.max(self.seldom(Secs::ZERO) * 2)
    }
}
