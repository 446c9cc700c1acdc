//! Where our files live, and how they are read and written.

use std::{
    fs::{DirBuilder, File},
    io::{self, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use etcetera::BaseStrategy;

fn own_dir(base: fn(&etcetera::base_strategy::Xdg) -> PathBuf) -> Option<PathBuf> {
    Some(base(&etcetera::base_strategy::Xdg::new().ok()?).join("ecswhy"))
}

pub fn config_dir() -> Option<PathBuf> {
    own_dir(BaseStrategy::config_dir)
}

pub fn data_dir() -> Option<PathBuf> {
    own_dir(BaseStrategy::data_dir)
}

pub fn cache_dir() -> Option<PathBuf> {
    own_dir(BaseStrategy::cache_dir)
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Replaces a file whole or not at all, readable by its owner alone.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device or a pipe is written to, never replaced.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return std::fs::write(path, bytes);
    }
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

pub fn read_limited(path: &Path, limit_mib: u64) -> anyhow::Result<Vec<u8>> {
    let (limit, mut bytes) = (limit_mib << 20, Vec::new());
    let read = File::open(path).and_then(|file| {
        let size = file.metadata()?.len();
        if size > limit {
            Ok(size)
        } else {
            file.take(limit + 1)
                .read_to_end(&mut bytes)
                .map(|size| size as u64)
        }
    });
    if read.with_context(|| format!("cannot read {}", path.display()))? > limit {
        bail!(
            "{} is larger than the limit of {limit_mib} MiB; check that it is the right file",
            path.display()
        );
    }
    Ok(bytes)
}

/// Text as editors and shells save it: UTF-8, UTF-16 or Windows-1252, with any line ending.
pub fn decode(bytes: &[u8]) -> String {
    let guessed = match bytes {
        [1..=255, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=255, ..] => encoding_rs::UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    // A byte-order mark overrides the guess.
    let (text, ..) = guessed.decode(bytes);
    text.replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .trim_end_matches(['\u{1a}', '\0'])
        .to_owned()
}

pub fn read_text(path: &Path, limit_mib: u64) -> anyhow::Result<String> {
    Ok(decode(&read_limited(path, limit_mib)?))
}
