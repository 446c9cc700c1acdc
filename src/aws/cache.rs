//! Replies that hold for long, kept on disk. They only save calls, so a file that cannot be read or
//! written is no fault.

use std::{fs, path::PathBuf, sync::Once};

use serde::{Serialize, de::DeserializeOwned};

use super::now;
use crate::{
    files,
    model::{Secs, Time},
};

pub struct Cache {
    folder: &'static str,
    kept: Secs,
    tidied: Once,
}

impl Cache {
    pub const fn new(folder: &'static str, kept: Secs) -> Self {
        Self {
            folder,
            kept,
            tidied: Once::new(),
        }
    }

    fn file(&self, key: &str) -> Option<PathBuf> {
        let is_plain = key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let cache = files::cache_dir().filter(|_| is_plain)?;
        Some(cache.join(self.folder).join(key))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let bytes = files::read_limited(&self.file(key)?, 1).ok()?;
        let (read_at, value): (Time, T) = serde_json::from_slice(&bytes).ok()?;
        (read_at > now() - self.kept).then_some(value)
    }

    pub fn put(&self, key: &str, value: &impl Serialize) -> Option<()> {
        let file = self.file(key)?;
        let folder = file.parent()?;
        files::create_private_dir(folder).ok()?;

        self.tidied.call_once(|| {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let written = entry.metadata().and_then(|found| found.modified());
                if written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > self.kept.to_std())) {
                    let _ = fs::remove_file(entry.path());
                }
            }
        });
        files::write_private(&file, &serde_json::to_vec(&(now(), value)).ok()?).ok()
    }
}
