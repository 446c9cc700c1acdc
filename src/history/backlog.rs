//! What has been seen and is not yet on disk. It stays here until a write succeeds.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::{Episode, FRAME_LIFE, Record};
use crate::model::*;

const FRAME_EVERY: Secs = Secs(10);
/// Past these the oldest go. Frames are large, and only time travel needs them.
const MOST_FRAMES: usize = 200;
const MOST_RECORDS: usize = 10_000;

#[derive(Default)]
pub struct Batch {
    pub frames: VecDeque<Snapshot>,
    /// By when each began to be seen, its target and its id.
    pub episodes: BTreeMap<(Option<Time>, String, String), Episode>,
    /// By start and target.
    pub spans: BTreeMap<(Time, String), Span>,
}

#[derive(Default)]
struct Watched {
    last_frame: Option<Time>,
    /// `None` while a wait could go unseen.
    span: Option<Span>,
}

#[derive(Default)]
pub struct Backlog {
    batch: Batch,
    targets: HashMap<String, Watched>,
    /// Up to when waits were dropped unwritten.
    lost_until: Time,
}

impl Backlog {
    pub fn add(&mut self, snapshot: &Snapshot, episodes: Vec<Episode>) {
        let key = snapshot.target.key();
        let now = snapshot.taken_at;
        let watched = self.targets.entry(key.clone()).or_default();
        let was_seeing = watched.span.is_some();
        let unbroken = watched
            .span
            .filter(|span| (Secs::ZERO..=FRAME_LIFE).contains(&(now - span.until)));
        watched.span = snapshot.shows_every_wait().then_some(Span {
            from: unbroken.map_or(now, |span| span.from),
            until: now,
        });
        if let Some(span) = watched.span {
            self.batch.spans.insert((span.from, key.clone()), span);
        }

        let is_recent = |last: Time| (Secs::ZERO..FRAME_EVERY).contains(&(now - last));
        if !watched.last_frame.is_some_and(is_recent)
            || was_seeing != watched.span.is_some()
            || episodes.iter().any(|episode| episode.ending.is_some())
        {
            watched.last_frame = Some(now);
            self.batch.frames.push_back(snapshot.clone());
        }

        for episode in episodes {
            self.batch
                .episodes
                .insert((episode.seen_from, key.clone(), episode.id()), episode);
        }
        self.keep_within_bounds();
    }

    fn keep_within_bounds(&mut self) {
        let Batch {
            frames,
            episodes,
            spans,
        } = &mut self.batch;
        frames.drain(..frames.len().saturating_sub(MOST_FRAMES));
        while spans.len() > MOST_RECORDS {
            spans.pop_first();
        }
        while episodes.len() > MOST_RECORDS
            && let Some((_, dropped)) = episodes.pop_first()
        {
            self.lost_until = self.lost_until.max(dropped.until);
        }
    }

    pub fn has_frames(&self) -> bool {
        !self.batch.frames.is_empty()
    }

    pub fn take(&mut self) -> Batch {
        let mut batch = std::mem::take(&mut self.batch);
        for span in batch.spans.values_mut() {
            span.from = span.from.max(self.lost_until);
        }
        batch
    }

    /// Takes back a batch that could not be written. What has come since is newer.
    pub fn put_back(&mut self, older: Batch) {
        let newer = std::mem::replace(&mut self.batch, older);
        self.batch.frames.extend(newer.frames);
        self.batch.episodes.extend(newer.episodes);
        self.batch.spans.extend(newer.spans);
        self.keep_within_bounds();
    }
}
