//! History's small records, for commands that do without it if they must.

use super::{Context, warn};
use crate::history::{Database, Record};

/// Imports and probes belong to no cluster.
pub const NO_TARGET: &str = "";

pub fn keep<R: Record>(context: &Context, target: &str, records: &[R]) {
    let Some(path) = context.history_path().filter(|_| !records.is_empty()) else {
        return;
    };
    let store = |database: &Database| {
        records
            .iter()
            .try_for_each(|record| database.put(target, record))
    };
    if let Err(error) = Database::write(&path).and_then(|database| database.atomically(store)) {
        warn(&format!("this was not kept in {}: {error}", path.display()));
    }
}

pub fn kept<R: Record>(context: &Context, target: &str) -> Vec<R> {
    let Some(history) = context.history() else {
        return Vec::new();
    };
    let records = history.all(target).unwrap_or_else(|error| {
        warn(&format!("history is left out: {error}"));
        Vec::new()
    });
    if let Some(notice) = history.notice() {
        warn(&notice);
    }
    records
}
