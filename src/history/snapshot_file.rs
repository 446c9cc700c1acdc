//! One moment as a file: gzipped JSON.

use std::{
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, anyhow, bail, ensure};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};

use crate::{files, model::Snapshot};

const FORMAT: &str = "ecswhy-snapshot";
const VERSION: u32 = 1;
const LIMIT_MIB: u64 = 256;

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: String,
    version: u32,
    snapshots: T,
}

pub fn encode(snapshots: &[Snapshot]) -> anyhow::Result<Vec<u8>> {
    let json = serde_json::to_vec(&Envelope {
        format: FORMAT.to_owned(),
        version: VERSION,
        snapshots,
    })?;
    ensure!(
        json.len() as u64 <= LIMIT_MIB << 20,
        "the snapshot would be over its limit of {LIMIT_MIB} MiB; save fewer clusters in each file"
    );
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&json)?;
    Ok(encoder.finish()?)
}

/// Also takes the bare JSON, which is what is left when a browser or a person has unpacked the file.
pub fn decode(bytes: &[u8]) -> anyhow::Result<Vec<Snapshot>> {
    const FOREIGN: &str =
        "it is not an ecswhy snapshot; make one with `ecswhy snapshot --output FILE`";
    const DAMAGED: &str = "it is cut short or damaged; copy it again";
    let mut json = Vec::new();
    if bytes.starts_with(&[0x1f, 0x8b]) {
        // A first pass that keeps nothing refuses a file that is too large without holding it in memory.
        let unpacked = || MultiGzDecoder::new(bytes).take((LIMIT_MIB << 20) + 1);
        let size =
            std::io::copy(&mut unpacked(), &mut std::io::sink()).map_err(|_| anyhow!(DAMAGED))?;
        ensure!(
            size <= LIMIT_MIB << 20,
            "it unpacks to more than the limit of {LIMIT_MIB} MiB"
        );
        unpacked().read_to_end(&mut json)?;
    }
    let json = files::decode(if json.is_empty() { bytes } else { &json });
    match serde_json::from_str::<Envelope<serde::de::IgnoredAny>>(&json) {
        Ok(header) if header.format != FORMAT => bail!(FOREIGN),
        Ok(header) if header.version > VERSION => {
            bail!(
                "it was written by a newer ecswhy (format {}); upgrade to read it",
                header.version
            )
        }
        Ok(_) => {}
        Err(_) => bail!(if json.contains(FORMAT) {
            DAMAGED
        } else {
            FOREIGN
        }),
    }
    let snapshots = serde_json::from_str::<Envelope<Vec<Snapshot>>>(&json)
        .context(DAMAGED)?
        .snapshots;
    ensure!(!snapshots.is_empty(), "it holds no cluster");
    Ok(snapshots)
}

pub fn load(path: &Path) -> anyhow::Result<Vec<Snapshot>> {
    decode(&files::read_limited(path, LIMIT_MIB)?)
        .with_context(|| format!("cannot use {}", path.display()))
}
