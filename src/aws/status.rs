//! Derives each source's status from its jobs.

use std::collections::BTreeMap;

use super::{
    job::{Job, Part, Priority, Want},
    progress::Progress,
    sources::declaration,
};
use crate::model::*;

fn status_of(
    kind: SourceKind,
    snapshot: &Snapshot,
    wanted: &[Want],
    jobs: &BTreeMap<Job, Progress>,
) -> Status {
    let is_narrow = snapshot.scope.is_some();
    let before = snapshot.source(kind).status();
    let mut has_deciding_job = false;
    let mut has_read_all = true;
    let mut read_at = None::<Time>;
    let mut error = None;

    for want in wanted.iter().filter(|want| want.job.kind == kind) {
        let progress = jobs.get(&want.job);
        // A focused read adds nothing to completeness, unless it is all that the question needs.
        if is_narrow || !matches!(want.job.part, Part::Focus | Part::Settled) {
            has_deciding_job = true;
            has_read_all &= progress.is_some_and(|progress| progress.has_read(want));
        }

        let Some(progress) = progress else { continue };
        let current_until = match want.priority {
            Priority::Backstop => progress
                .succeeded_at
                .map(|_| progress.failing_since.unwrap_or(snapshot.taken_at)),
            Priority::Usual | Priority::Ahead | Priority::Screen => progress.succeeded_at,
        };
        read_at = read_at.into_iter().chain(current_until).min();
        error = error.or_else(|| progress.error.clone());
    }

    // A read that takes the place of a failed one leaves its error standing until it has an answer.
    if has_deciding_job && read_at.is_none() {
        let standing = before.error.clone();
        error = error.or(standing.filter(|error| error.fault != Fault::CutOff));
    }

    let follows = declaration(kind)
        .follows
        .or((is_narrow && kind == SourceKind::Hosts).then_some(SourceKind::Groups));
    // With nothing to read, a source is complete only if another one says so.
    let knows_its_rows = match follows {
        None => has_deciding_job,
        Some(SourceKind::Cluster) if has_deciding_job => true,
        Some(other) => snapshot.source(other).status().complete,
    };
    let stays_complete = before.complete && (!snapshot.loading || follows.is_none());
    Status {
        read_at: read_at.or(before.read_at),
        complete: (knows_its_rows && has_read_all) || stays_complete,
        error,
    }
}

/// Says whether a source has become complete or been answered.
pub fn update(snapshot: &mut Snapshot, wanted: &[Want], jobs: &BTreeMap<Job, Progress>) -> bool {
    let answered = |status: &Status| {
        (
            status.complete,
            status.read_at.is_some(),
            status.error.is_some(),
        )
    };
    let mut has_changed = false;
    for kind in SourceKind::ALL {
        let status = status_of(*kind, snapshot, wanted, jobs);
        has_changed |= answered(&status) > answered(snapshot.source(*kind).status());
        *snapshot.source_mut(*kind).status_mut() = status;
    }
    has_changed
}
