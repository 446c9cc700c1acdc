//! Finds a recorded moment, and derives its views.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use super::{View, ViewOptions};
use crate::{
    history::{Database, FRAME_LIFE, HistoryError, Seek},
    model::*,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Journey {
    pub history: PathBuf,
    /// The keys of the targets.
    pub targets: BTreeSet<String>,
    pub from: Time,
    pub to: Time,
}

/// Where nothing was recorded, a journey goes on to the nearest moment in its direction.
#[derive(Default)]
pub struct Arrival {
    /// Empty if there is no such moment.
    pub views: Vec<Arc<View>>,
    pub is_exact: bool,
}

impl Journey {
    pub fn is_forwards(&self) -> bool {
        self.to > self.from
    }

    fn seek(&self, database: &Database, seek: Seek) -> Result<Vec<Snapshot>, HistoryError> {
        let mut found = Vec::new();
        for key in &self.targets {
            found.extend(database.seek(key, seek)?);
        }
        Ok(found)
    }

    pub fn make(&self, view_options: &ViewOptions) -> Result<Arrival, HistoryError> {
        let Some(database) = Database::read(&self.history)? else {
            return Ok(Arrival::default());
        };
        let mut found = self.seek(&database, Seek::AtOrBefore(self.to))?;
        let is_exact = found.iter().any(|snapshot| {
            let has_moved = !self.is_forwards() || snapshot.taken_at > self.from;
            self.to - snapshot.taken_at <= FRAME_LIFE && has_moved
        });

        if !is_exact && (self.is_forwards() || found.is_empty()) {
            let later = self.seek(&database, Seek::AtOrAfter(self.to))?;
            found = match later.iter().map(|snapshot| snapshot.taken_at).min() {
                Some(next) => self.seek(&database, Seek::AtOrBefore(next))?,
                None => Vec::new(),
            };
        }
        let landed = found.iter().map(|snapshot| snapshot.taken_at).max();
        found.retain(|snapshot| landed.unwrap_or(self.to) - snapshot.taken_at <= FRAME_LIFE);
        Ok(Arrival {
            views: View::of_past(found, view_options),
            is_exact,
        })
    }
}

impl View {
    /// No engine derives these again when the Checks view opens, so they are checked at once.
    pub fn of_past(snapshots: Vec<Snapshot>, view_options: &ViewOptions) -> Vec<Arc<Self>> {
        let view_options = ViewOptions {
            checks: true,
            ..view_options.clone()
        };
        let derive = |snapshot| Arc::new(Self::new(snapshot, &view_options));
        snapshots.into_iter().map(derive).collect()
    }
}
