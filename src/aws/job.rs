//! The units of reading.

use crate::model::*;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    pub kind: SourceKind,
    pub part: Part,
}

/// Which of a source's rows a job reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// All, or those that the job's keys name.
    Whole,
    /// Rows that are read more often than the rest, or in place of it.
    Focus,
    Stopped,
    /// Running tasks, or their targets, of which only the health can still change.
    Settled,
    /// The hosts that the instances among the job's keys have become.
    OfInstances,
    /// Those of one group, service, host, definition or block, which is the job's only key.
    Of(Text),
    /// The same, where an earlier run's read will do.
    Cached(Text),
    /// Rows that an answer shows if it has them. It hardly waits for them, and a failure is no gap.
    Optional,
    /// The keys past a limit. They are not read, and the job is a gap that says so.
    LeftOut,
}

/// A job that is called for.
pub struct Want {
    pub job: Job,
    /// In order.
    pub keys: Vec<Text>,
    pub every: Secs,
    pub priority: Priority,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    Usual,
    /// One of the few reads that go ahead of a large cluster's first lists.
    Ahead,
    /// Catches what a more frequent job misses, so its age is not the age of the source.
    Backstop,
    /// Looks for trouble among quiet services, with metrics that are charged for. The budget may
    /// slow it.
    Screen,
}
