//! What is dropped from history, and when.

use rusqlite::OptionalExtension;

use super::{Database, database::Outcome};
use crate::model::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retention {
    pub frames: Secs,
    pub records: Secs,
    /// For what is recorded. Imports and probes come on top.
    pub max_bytes: i64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            frames: Secs::days(7),
            records: Secs::days(180),
            max_bytes: 500_000_000,
        }
    }
}

const OLD_CHAINS: &str = "DELETE FROM frames WHERE chain IN (SELECT id FROM frames head WHERE \
                          id = chain AND at < ?1 AND (SELECT max(at) FROM frames WHERE chain = \
                          head.id) < ?1)";
const OLD_RECORDS: &str = "DELETE FROM records WHERE at < ? AND kind != 'forgotten'";
const OLDEST_CHAIN: &str = "DELETE FROM frames WHERE chain = (SELECT min(chain) FROM frames) \
                            AND chain < (SELECT max(chain) FROM frames)";
const OLDEST_DETAILS: &str = "DELETE FROM records WHERE (kind, target, id) IN (SELECT kind, \
                              target, id FROM records WHERE kind IN ('activity', 'registration', \
                              'run') ORDER BY at LIMIT 500)";
const END_OF_OLDEST_WAITS: &str =
    "SELECT max(at) FROM (SELECT at FROM records WHERE kind = 'episode' ORDER BY at LIMIT 20)";
const MARK_FORGOTTEN: &str = "INSERT OR REPLACE INTO records SELECT 'forgotten', target, '', \
                              max(at), '{}' FROM records WHERE kind = 'forgotten' OR (kind = \
                              'episode' AND at <= ?) GROUP BY target";

impl Database {
    pub fn bytes(&self) -> Outcome<i64> {
        let size = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, \
                    pragma_freelist_count, pragma_page_size";
        Ok(self.connection.query_row(size, [], |row| row.get(0))?)
    }

    /// The share of the file that imports and probes take.
    fn trial_bytes(&self) -> Outcome<i64> {
        let sum = |query| {
            self.connection
                .query_row(query, [], |row| row.get::<_, f64>(0))
        };
        let trials =
            sum("SELECT total(length(id) + length(data)) FROM records WHERE kind = 'trial'")?;
        let records = sum("SELECT total(length(id) + length(data)) FROM records")?;
        let frames = sum("SELECT total(length(data)) FROM frames")?;
        Ok((self.bytes()? as f64 * trials / (records + frames).max(1.0)) as i64)
    }

    /// Drops the waits that ended by `until`, and notes it, so that their time does not pass for
    /// calm.
    fn forget_waits(&self, until: Time) -> Outcome<usize> {
        self.connection.execute(MARK_FORGOTTEN, [until.0])?;
        Ok(self.connection.execute(
            "DELETE FROM records WHERE kind = 'episode' AND at <= ?",
            [until.0],
        )?)
    }

    /// Up to when a target's waits may have been dropped.
    pub(super) fn forgotten_until(&self, target: &str) -> Outcome<Option<Time>> {
        let query = "SELECT at FROM records WHERE kind = 'forgotten' AND target = ?";
        Ok(self
            .connection
            .query_row(query, [target], |row| row.get(0).map(Time))
            .optional()?)
    }

    /// Says whether there was anything left to drop. Waits are the last to go.
    fn drop_oldest(&self) -> Outcome<bool> {
        if self.connection.execute(OLDEST_CHAIN, [])? > 0
            || self.connection.execute(OLDEST_DETAILS, [])? > 0
        {
            return Ok(true);
        }
        match self
            .connection
            .query_row(END_OF_OLDEST_WAITS, [], |row| row.get(0))?
        {
            Some(until) => Ok(self.forget_waits(Time(until))? > 0),
            None => Ok(false),
        }
    }

    pub fn trim(&self, now: Time, retention: Retention) -> Outcome<()> {
        self.connection
            .execute(OLD_CHAINS, [(now - retention.frames).0])?;
        self.forget_waits(now - retention.records)?;
        self.connection
            .execute(OLD_RECORDS, [(now - retention.records).0])?;

        if self.bytes()? > retention.max_bytes {
            let limit = retention.max_bytes.saturating_add(self.trial_bytes()?);
            while self.bytes()? > limit && self.drop_oldest()? {}
        }
        Ok(())
    }
}
