//! Writes history on its own thread, so that a slow or broken disk never costs an answer.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{SyncSender, sync_channel},
    },
};

use super::{
    Database, Episode, HistoryError, Registration, Retention, Run, Span, database::FRAME_LIFE,
};
use crate::{explain::Remembered, model::*};

const FRAME_EVERY: Secs = Secs(10);
/// A seek replays at most this much.
const CHAIN_LENGTH: Secs = Secs::minutes(30);

struct Chain {
    id: i64,
    began: Time,
    span: Span,
    last: Snapshot,
}

pub struct Writer {
    path: PathBuf,
    retention: Retention,
    database: Option<Database>,
    chains: HashMap<String, Chain>,
    /// What went wrong last, so that it is said once.
    trouble: Option<String>,
}

impl Writer {
    pub fn new(path: PathBuf, retention: Retention) -> Self {
        Self {
            path,
            retention,
            database: None,
            chains: HashMap::new(),
            trouble: None,
        }
    }

    /// Returns a notice for the user if something new has gone wrong.
    pub fn record(&mut self, snapshot: &Snapshot, episodes: &[Episode]) -> Option<String> {
        let Err(error) = self.try_record(snapshot, episodes) else {
            self.trouble = None;
            return None;
        };
        self.database = None;
        self.chains.clear();
        let path = self.path.display();
        let notice = match error
            .is_corruption()
            .then(|| Database::set_aside(&self.path, snapshot.taken_at))
        {
            Some(Ok(aside)) => format!(
                "History was corrupt, and is kept as {}. A new one begins.",
                aside.display()
            ),
            _ => format!("History is not being recorded in {path}: {error}."),
        };
        Some(notice.clone()).filter(|_| self.trouble.replace(notice.clone()) != Some(notice))
    }

    fn try_record(
        &mut self,
        snapshot: &Snapshot,
        episodes: &[Episode],
    ) -> Result<(), HistoryError> {
        let (key, now) = (snapshot.target.key(), snapshot.taken_at);
        let previous = self
            .chains
            .get(&key)
            .filter(|chain| now >= chain.last.taken_at);
        if previous.is_some_and(|chain| now - chain.last.taken_at < FRAME_EVERY)
            && episodes.iter().all(|own| own.ending.is_none())
        {
            return Ok(());
        }
        let database = match &mut self.database {
            Some(open) => open,
            closed => closed.insert(Database::write(&self.path)?),
        };
        let continued = previous.filter(|chain| now - chain.began < CHAIN_LENGTH);
        let unbroken = previous.filter(|chain| now - chain.span.until <= FRAME_LIFE);
        let span = Span {
            from: unbroken.map_or(now, |chain| chain.span.from),
            until: now,
        };
        let id = database.atomically(|database| {
            if continued.is_none() {
                database.trim(now, self.retention)?;
            }
            store_records(database, &key, snapshot, previous.map(|chain| &chain.last))?;
            episodes
                .iter()
                .try_for_each(|episode| database.put(&key, episode))?;
            // While the tasks cannot be read, nothing is known of who waits.
            if snapshot.is_whole(Kind::Tasks) && snapshot.is_whole(Kind::Services) {
                database.put(&key, &span)?;
            }
            database.add_frame(snapshot, continued.map(|chain| (chain.id, &chain.last)))
        })?;
        let began = continued
            .filter(|chain| chain.id == id)
            .map_or(now, |chain| chain.began);
        let span = if snapshot.is_whole(Kind::Tasks) && snapshot.is_whole(Kind::Services) {
            span
        } else {
            Span::default()
        };
        self.chains.insert(
            key,
            Chain {
                id,
                began,
                span,
                last: snapshot.clone(),
            },
        );
        Ok(())
    }

    #[cfg(test)]
    pub fn database(&self) -> Option<&Database> {
        self.database.as_ref()
    }
}

fn store_records(
    database: &Database,
    key: &str,
    snapshot: &Snapshot,
    before: Option<&Snapshot>,
) -> Result<(), HistoryError> {
    for activity in snapshot
        .activities
        .values()
        .filter(|own| before.and_then(|old| old.activities.get(&own.id)) != Some(own))
    {
        database.put(key, activity)?;
    }
    let is_new = |host: &&Host| {
        before.is_none_or(|old| {
            old.hosts.get(&host.id).is_none() || old.instance(&host.instance).is_none()
        })
    };
    for registration in snapshot
        .hosts
        .values()
        .filter(is_new)
        .filter_map(|host| Registration::of(snapshot, host))
    {
        database.put(key, &registration)?;
    }
    let changed = snapshot.tasks.values().filter(|own| {
        before
            .and_then(|old| old.tasks.get(&own.id))
            .is_none_or(|old| old.status != own.status)
    });
    changed
        .filter_map(Run::of)
        .try_for_each(|run| database.put(key, &run))
}

#[derive(Default)]
struct Learned {
    remembered: HashMap<String, Remembered>,
    notice: Option<String>,
}

pub struct Recorder {
    sender: SyncSender<(Snapshot, Vec<Episode>)>,
    learned: Arc<Mutex<Learned>>,
}

impl Recorder {
    pub fn start(path: PathBuf, retention: Retention) -> Self {
        let (sender, receiver) = sync_channel::<(Snapshot, Vec<Episode>)>(32);
        let learned = Arc::new(Mutex::new(Learned::default()));
        let shared = learned.clone();
        std::thread::spawn(move || {
            let (mut writer, mut recalled_at) = (Writer::new(path, retention), HashMap::new());
            for (snapshot, episodes) in receiver {
                let (notice, key) = (writer.record(&snapshot, &episodes), snapshot.target.key());
                let due = recalled_at
                    .get(&key)
                    .is_none_or(|at| snapshot.taken_at - *at > Secs::minutes(10));
                let remembered = writer
                    .database
                    .as_ref()
                    .filter(|_| due)
                    .and_then(|database| database.remembered(&key).ok());
                let mut learned = shared.lock().unwrap_or_else(PoisonError::into_inner);
                learned.notice = notice.or(learned.notice.take());
                if let Some(remembered) = remembered {
                    recalled_at.insert(key.clone(), snapshot.taken_at);
                    learned.remembered.insert(key, remembered);
                }
            }
        });
        Self { sender, learned }
    }

    /// Never waits: if the disk is that far behind, the moment is skipped.
    pub fn record(&self, snapshot: &Snapshot, episodes: Vec<Episode>) {
        let _ = self.sender.try_send((snapshot.clone(), episodes));
    }

    fn learned(&self) -> std::sync::MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn remembered(&self, target: &Target) -> Remembered {
        self.learned()
            .remembered
            .get(&target.key())
            .cloned()
            .unwrap_or_default()
    }

    pub fn take_notice(&self) -> Option<String> {
        self.learned().notice.take()
    }
}
