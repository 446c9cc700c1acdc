//! The history file. Several processes may share it.
//!
//! `frames` holds chains: a whole snapshot, then the deltas that one writer saw after it. `records` holds the rest.

use std::{
    fs::OpenOptions,
    io::{Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use flate2::{Compression, bufread::ZlibDecoder, write::ZlibEncoder};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, params};
use serde::{Serialize, de::DeserializeOwned};

use super::{Episode, Record, Registration, Run};
use crate::{
    explain::{Remembered, Usual},
    model::*,
};

const VERSION: i32 = 1;
/// "ecsw".
const APPLICATION_ID: i32 = 0x6563_7377;
/// A frame stands for this long, if no other follows it.
pub const FRAME_LIFE: Secs = Secs(90);

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS frames (id INTEGER PRIMARY KEY AUTOINCREMENT, target TEXT NOT NULL, at INTEGER NOT NULL, chain INTEGER, data BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS frames_by_time ON frames (target, at);
    CREATE INDEX IF NOT EXISTS frames_by_chain ON frames (chain);
    CREATE TABLE IF NOT EXISTS records (kind TEXT NOT NULL, target TEXT NOT NULL, id TEXT NOT NULL, at INTEGER NOT NULL, data TEXT NOT NULL, PRIMARY KEY (kind, target, id)) WITHOUT ROWID;
";

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(
        "it was written by a newer ecswhy (format {0}), and is left untouched; upgrade to use it"
    )]
    Newer(i32),
    #[error("it belongs to another program, and is left untouched")]
    Foreign,
    #[error("a frame in it cannot be read: {0}")]
    Frame(#[from] serde_json::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl HistoryError {
    pub fn is_corruption(&self) -> bool {
        matches!(self, Self::Sqlite(error) if matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)))
    }
}

type Outcome<T> = Result<T, HistoryError>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retention {
    pub frames: Secs,
    pub records: Secs,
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

/// Where to land when nothing was recorded at the very time asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seek {
    AtOrBefore(Time),
    AtOrAfter(Time),
}

pub struct Database(pub(super) Connection);

fn pack(value: &impl Serialize) -> Outcome<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&serde_json::to_vec(value)?)?;
    Ok(encoder.finish()?)
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Outcome<T> {
    let mut json = String::with_capacity(bytes.len() * 12);
    ZlibDecoder::new(bytes)
        .take(1 << 30)
        .read_to_string(&mut json)?;
    Ok(serde_json::from_str(&json)?)
}

impl Database {
    pub fn default_path() -> Option<PathBuf> {
        Some(crate::files::data_dir()?.join("history.sqlite"))
    }

    fn connect(path: &Path, flags: OpenFlags, patience: Duration) -> Outcome<(Self, i32)> {
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(patience)?;
        let identity = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        match connection.query_row(identity, [], |row| {
            Ok((row.get(0)?, row.get(1)?, row.get::<_, i32>(2)?))
        })? {
            (APPLICATION_ID, version, _) if version > VERSION => Err(HistoryError::Newer(version)),
            (APPLICATION_ID, version, _) | (0, version, 0) => Ok((Self(connection), version)),
            _ => Err(HistoryError::Foreign),
        }
    }

    /// `None` when nothing has been recorded yet.
    pub fn read(path: &Path) -> Outcome<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let (database, version) = Self::connect(
            path,
            OpenFlags::SQLITE_OPEN_READ_ONLY,
            Duration::from_millis(500),
        )?;
        Ok((version > 0).then_some(database))
    }

    pub fn write(path: &Path) -> Outcome<Self> {
        path.parent()
            .map(crate::files::create_private_dir)
            .transpose()?;
        // Closing any handle on the file would drop this process's locks on it, so an existing one is not opened here.
        match OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)
        {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                return Err(error.into());
            }
            _ => {}
        }
        let (database, version) = Self::connect(
            path,
            OpenFlags::SQLITE_OPEN_READ_WRITE,
            Duration::from_secs(10),
        )?;
        if version == 0 {
            let identity = format!(
                "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
            );
            database.0.execute_batch(&format!(
                "PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE; {SCHEMA} {identity} COMMIT;"
            ))?;
        }
        // Another process may hold the lock that a change of mode needs; the file is sound in either mode.
        let _ = database
            .0
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;");
        Ok(database)
    }

    /// Moves a corrupt file out of the way, and says where to.
    pub fn set_aside(path: &Path, now: Time) -> std::io::Result<PathBuf> {
        let with = |path: &Path, suffix: &str| PathBuf::from(format!("{}{suffix}", path.display()));
        let names = (0..).map(|serial| {
            with(
                path,
                &format!(".corrupt-{}-{serial}", now.format("%Y%m%dT%H%M%S")),
            )
        });
        let aside = names
            .take(1000)
            .find(|name| !name.exists())
            .ok_or(std::io::ErrorKind::AlreadyExists)?;
        std::fs::rename(path, &aside)?;
        for suffix in ["-wal", "-shm"]
            .into_iter()
            .filter(|suffix| with(path, suffix).exists())
        {
            std::fs::rename(with(path, suffix), with(&aside, suffix))?;
        }
        Ok(aside)
    }

    pub fn atomically<T>(&self, work: impl FnOnce(&Self) -> Outcome<T>) -> Outcome<T> {
        let transaction = rusqlite::Transaction::new_unchecked(
            &self.0,
            rusqlite::TransactionBehavior::Immediate,
        )?;
        let output = work(self)?;
        transaction.commit()?;
        Ok(output)
    }

    /// Adds a delta to a chain if that chain is still there, or else starts a new one. Returns the chain.
    pub fn add_frame(&self, snapshot: &Snapshot, after: Option<(i64, &Snapshot)>) -> Outcome<i64> {
        let insert = "INSERT INTO frames (target, at, chain, data) VALUES (?, ?, ?, ?)";
        let (target, at) = (snapshot.target.key(), snapshot.taken_at.0);
        if let Some((chain, before)) = after
            && self
                .0
                .prepare_cached("SELECT 1 FROM frames WHERE id = ?")?
                .exists([chain])?
        {
            self.0.execute(
                insert,
                params![target, at, chain, pack(&snapshot.delta_since(before))?],
            )?;
            return Ok(chain);
        }
        self.0
            .execute(insert, params![target, at, None::<i64>, pack(snapshot)?])?;
        let chain = self.0.last_insert_rowid();
        self.0
            .execute("UPDATE frames SET chain = id WHERE id = ?", [chain])?;
        Ok(chain)
    }

    pub fn seek(&self, target: &str, seek: Seek) -> Outcome<Option<Snapshot>> {
        let (query, at) = match seek {
            Seek::AtOrBefore(at) => (
                "SELECT id, chain FROM frames WHERE target = ? AND at <= ? ORDER BY at DESC LIMIT 1",
                at,
            ),
            Seek::AtOrAfter(at) => (
                "SELECT id, chain FROM frames WHERE target = ? AND at >= ? ORDER BY at LIMIT 1",
                at,
            ),
        };
        let found = self
            .0
            .query_row(query, params![target, at.0], |row| {
                Ok([row.get::<_, i64>(0)?, row.get(1)?])
            })
            .optional()?;
        let Some(found) = found else { return Ok(None) };
        let mut statement = self
            .0
            .prepare_cached("SELECT data FROM frames WHERE id <= ? AND chain = ? ORDER BY id")?;
        let mut frames = statement.query_map(found, |row| row.get::<_, Vec<u8>>(0))?;
        let Some(first) = frames.next() else {
            return Ok(None);
        };
        let mut snapshot: Snapshot = unpack(&first?)?;
        for frame in frames {
            snapshot.apply(unpack(&frame?)?);
        }
        Ok(Some(snapshot))
    }

    /// The targets that have been recorded.
    pub fn targets(&self) -> Outcome<Vec<Target>> {
        let mut statement = self
            .0
            .prepare("SELECT DISTINCT target FROM records WHERE kind = 'span' ORDER BY target")?;
        let keys = statement
            .query_map([], |row| row.get::<_, String>(0))?
            .collect::<Result<Vec<_>, _>>()?;
        let parse = |key: &String| {
            let mut parts = key.splitn(3, '/');
            Some(Target {
                account: parts.next()?.into(),
                region: parts.next()?.into(),
                cluster: parts.next()?.into(),
                profile: None,
            })
        };
        Ok(keys.iter().filter_map(parse).collect())
    }

    pub fn put<R: Record>(&self, target: &str, record: &R) -> Outcome<()> {
        let mut statement = self
            .0
            .prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)")?;
        statement.execute(params![
            R::KIND,
            target,
            record.id(),
            record.at().0,
            serde_json::to_string(record)?
        ])?;
        Ok(())
    }

    /// The newest `limit` records, oldest first.
    pub fn latest<R: Record>(&self, target: &str, limit: u32) -> Outcome<Vec<R>> {
        let mut statement = self.0.prepare_cached(
            "SELECT data FROM records WHERE kind = ? AND target = ? ORDER BY at DESC, id DESC LIMIT ?",
        )?;
        let rows = statement.query_map(params![R::KIND, target, limit], |row| {
            row.get::<_, String>(0)
        })?;
        let mut records = rows
            .map(|json| Ok(serde_json::from_str(&json?)?))
            .collect::<Outcome<Vec<R>>>()?;
        records.reverse();
        Ok(records)
    }

    pub fn all<R: Record>(&self, target: &str) -> Outcome<Vec<R>> {
        self.latest(target, u32::MAX)
    }

    pub fn remembered(&self, target: &str) -> Outcome<Remembered> {
        fn usual<K: Ord>(
            samples: impl Iterator<Item = (K, Secs)>,
            percent: usize,
        ) -> std::collections::BTreeMap<K, Secs> {
            let mut by_key = std::collections::BTreeMap::<K, Vec<Secs>>::new();
            samples.for_each(|(key, time)| by_key.entry(key).or_default().push(time));
            let measured = by_key
                .into_iter()
                .map(|(key, times)| (key, Usual::BOOT.or_quantile(times, percent)));
            measured
                .filter(|(_, usual)| usual.measured)
                .map(|(key, usual)| (key, usual.time))
                .collect()
        }
        let phases = self
            .latest::<Episode>(target, 100)?
            .into_iter()
            .flat_map(|episode| episode.phases);
        let decisions = phases.filter(|spent| {
            spent.done
                && spent.phase == "scaling decision"
                && (Secs(1)..Secs::minutes(6)).contains(&spent.took)
        });
        Ok(Remembered {
            decision: usual(decisions.map(|spent| ((), spent.took)), 50).remove(&()),
            boot: usual(
                self.latest::<Registration>(target, 500)?
                    .into_iter()
                    .map(|own| (own.group, own.registered_at - own.launched_at)),
                50,
            ),
            pull: usual(
                self.latest::<Run>(target, 1000)?
                    .into_iter()
                    .filter_map(|own| Some((own.family.to_string(), own.pull?))),
                80,
            ),
        })
    }

    pub fn bytes(&self) -> Outcome<i64> {
        let size = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.0.query_row(size, [], |row| row.get(0))?)
    }

    /// Drops whole chains, oldest first; and records only when no old chain is left to drop.
    pub fn trim(&self, now: Time, retention: Retention) -> Outcome<()> {
        let old_chains = "DELETE FROM frames WHERE chain IN (SELECT id FROM frames head WHERE id = chain AND at < ?1 AND (SELECT max(at) FROM frames WHERE chain = head.id) < ?1)";
        self.0.execute(old_chains, [(now - retention.frames).0])?;
        self.0.execute(
            "DELETE FROM records WHERE at < ?",
            [(now - retention.records).0],
        )?;
        let oldest_chain = "DELETE FROM frames WHERE chain = (SELECT min(chain) FROM frames) AND chain < (SELECT max(chain) FROM frames)";
        let oldest_records = "DELETE FROM records WHERE (kind, target, id) IN (SELECT kind, target, id FROM records WHERE kind != 'span' ORDER BY at LIMIT 500)";
        while self.bytes()? > retention.max_bytes
            && (self.0.execute(oldest_chain, [])? > 0 || self.0.execute(oldest_records, [])? > 0)
        {
        }
        Ok(())
    }
}
