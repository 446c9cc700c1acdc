//! One moment as a file: gzipped JSON.

use std::{
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, anyhow, bail, ensure};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{files, model::Snapshot};

const FORMAT: &str = "ecswhy-snapshot";
const VERSION: u32 = 1;
const DAMAGED: &str = "it is cut short or damaged; copy it again";
const LIMIT_MIB: u64 = 256;
// An entry takes far more room in memory than in the file, and an empty one most of all.
const MOST_CLUSTERS: usize = 10_000;
const MOST_ENTRIES: usize = 4_000_000;
const MOST_EMPTY_ENTRIES: usize = 500_000;

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: String,
    version: u32,
    snapshots: T,
}

pub fn encode(snapshots: &[Snapshot]) -> anyhow::Result<Vec<u8>> {
    let json = serde_json::to_string(&Envelope {
        format: FORMAT.to_owned(),
        version: VERSION,
        snapshots,
    })?;
    ensure!(
        json.len() as u64 <= LIMIT_MIB << 20,
        "the snapshot would be over its limit of {LIMIT_MIB} MiB; save fewer clusters in each file"
    );
    check_size(&json).context("the snapshot could not be opened again")?;

    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(json.as_bytes())?;
    Ok(encoder.finish()?)
}

fn check_size(json: &str) -> anyhow::Result<()> {
    const REMEDY: &str = "save fewer clusters in each file";
    let clusters = serde_json::from_str::<Envelope<Vec<IgnoredAny>>>(json)
        .context(DAMAGED)?
        .snapshots;
    ensure!(
        clusters.len() <= MOST_CLUSTERS,
        "it holds over {MOST_CLUSTERS} clusters; {REMEDY}"
    );

    let mut empty = 0;
    for (index, (at, _)) in json.match_indices('{').enumerate() {
        empty += usize::from(json[at + 1..].trim_ascii_start().starts_with('}'));
        ensure!(
            index < MOST_ENTRIES,
            "it holds over {MOST_ENTRIES} entries; {REMEDY}"
        );
        ensure!(
            empty <= MOST_EMPTY_ENTRIES,
            "over {MOST_EMPTY_ENTRIES} of its entries are empty, so ecswhy did not write it"
        );
    }
    Ok(())
}

/// Also takes the bare JSON, which is what is left when a browser or a person has unpacked the
/// file.
pub fn decode(bytes: &[u8]) -> anyhow::Result<Vec<Snapshot>> {
    const FOREIGN: &str =
        "it is not an ecswhy snapshot; make one with `ecswhy snapshot --output FILE`";
    let mut json = Vec::new();
    if bytes.starts_with(&[0x1f, 0x8b]) {
        // A first pass that keeps nothing refuses a file that is too large without holding it in
        // memory.
        let unpacked = || MultiGzDecoder::new(bytes).take((LIMIT_MIB << 20) + 1);
        let size =
            std::io::copy(&mut unpacked(), &mut std::io::sink()).map_err(|_| anyhow!(DAMAGED))?;
        ensure!(
            size <= LIMIT_MIB << 20,
            "it unpacks to more than the limit of {LIMIT_MIB} MiB"
        );
        unpacked().read_to_end(&mut json)?;
    }

    let json = files::decode(if json.is_empty() { bytes } else { &json }).context(FOREIGN)?;
    match serde_json::from_str::<Envelope<IgnoredAny>>(&json) {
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
    check_size(&json)?;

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
