//! Replies that hold for long, kept on disk. They only save calls, so a file that cannot be read or
//! written is no fault.

use std::{fs, path::PathBuf, sync::Once};

use serde::{Serialize, de::DeserializeOwned};

use super::{Api, now};
use crate::{
    files,
    model::{Secs, Time},
};

pub struct Cache {
    /// The SDK's id for the service that replies.
    service: &'static str,
    folder: &'static str,
    kept: Secs,
    tidied: Once,
}

impl Cache {
    pub const fn new(service: &'static str, folder: &'static str, kept: Secs) -> Self {
        Self {
            service,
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

    /// An emulator's reply must not pass for AWS's, so one from another endpoint is left out.
    pub fn get<T: DeserializeOwned>(&self, api: &Api, key: &str) -> Option<T> {
        let bytes = files::read_limited(&self.file(key)?, 1).ok()?;
        let (read_at, endpoint, value): (Time, Option<String>, T) =
            serde_json::from_slice(&bytes).ok()?;
        (read_at > now() - self.kept && endpoint == api.custom_endpoint(self.service))
            .then_some(value)
    }

    pub fn put(&self, api: &Api, key: &str, value: &impl Serialize) -> Option<()> {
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

        let entry = (now(), api.custom_endpoint(self.service), value);
        files::write_private(&file, &serde_json::to_vec(&entry).ok()?).ok()
    }
}
