//! Where our files live, and how they are read and written.

use std::{
    fmt::Display,
    fs::{DirBuilder, File},
    io::{self, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use etcetera::BaseStrategy;

use crate::model::clean;

fn our_dir(base: fn(&etcetera::base_strategy::Xdg) -> PathBuf) -> Option<PathBuf> {
    Some(base(&etcetera::base_strategy::Xdg::new().ok()?).join("ecswhy"))
}

pub fn config_dir() -> Option<PathBuf> {
    our_dir(BaseStrategy::config_dir)
}

pub fn data_dir() -> Option<PathBuf> {
    our_dir(BaseStrategy::data_dir)
}

pub fn cache_dir() -> Option<PathBuf> {
    our_dir(BaseStrategy::cache_dir)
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

fn too_large(name: &dyn Display, limit_mib: u64) -> anyhow::Error {
    anyhow!("{name} is larger than the limit of {limit_mib} MiB; check that it is the right file")
}

fn read_to_limit(source: impl Read, name: &dyn Display, limit_mib: u64) -> anyhow::Result<Vec<u8>> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
    let size = source
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    if size as u64 > limit {
        return Err(too_large(name, limit_mib));
    }
    Ok(bytes)
}

pub fn read_limited(path: &Path, limit_mib: u64) -> anyhow::Result<Vec<u8>> {
    let name = path.display();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    if file
        .metadata()
        .is_ok_and(|found| found.len() > limit_mib << 20)
    {
        return Err(too_large(&name, limit_mib));
    }
    read_to_limit(file, &name, limit_mib)
}

/// UTF-8, or UTF-16 with its byte-order mark, with any line ending. A byte that is neither becomes
/// U+FFFD.
pub fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = text.trim_end_matches(['\u{1a}', '\0']);
    ensure!(
        !text.contains('\0'),
        "it has NUL bytes, so it is not text, or is UTF-16 with no byte-order mark; save it as \
         UTF-8"
    );
    Ok(text
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}

/// Says on standard error where any bytes could not be decoded.
fn text_of(bytes: &[u8], name: &dyn Display) -> anyhow::Result<String> {
    let text = decode(bytes).with_context(|| format!("cannot read {name}"))?;
    if let Some(line) = text
        .lines()
        .position(|line| line.contains(char::REPLACEMENT_CHARACTER))
    {
        let notice = format!(
            "{name}:{}: some bytes from here on are not UTF-8, and were read as {}; save the \
             file as UTF-8",
            line + 1,
            char::REPLACEMENT_CHARACTER
        );
        let _ = writeln!(io::stderr(), "ecswhy: {}", clean(&notice));
    }
    Ok(text)
}

pub fn read_text(path: &Path, limit_mib: u64) -> anyhow::Result<String> {
    text_of(&read_limited(path, limit_mib)?, &path.display())
}

pub fn read_standard_input(limit_mib: u64) -> anyhow::Result<String> {
    const NAME: &str = "standard input";
    text_of(&read_to_limit(io::stdin(), &NAME, limit_mib)?, &NAME)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_byte_costs_only_itself() {
        let bytes = ["模型 ".as_bytes(), b"caf\xe9\r\n"].concat();
        assert_eq!(decode(&bytes).unwrap(), "模型 caf\u{fffd}\n");
    }

    #[test]
    fn utf_16_needs_its_mark_and_says_so() {
        let marked: Vec<u8> = "\u{feff}a = 1"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert_eq!(decode(&marked).unwrap(), "a = 1");
        assert!(
            decode(&marked[2..])
                .unwrap_err()
                .to_string()
                .contains("byte-order mark")
        );
    }
}
