//! Where the reader is in a task's log.

use std::sync::Arc;

use super::filter::Filter;
use crate::model::*;

pub struct LogReader {
    pub request: TailRequest,
    /// `None` until the first answer.
    pub tail: Option<Tail>,
    /// The number of the first line below the screen. `None` follows the end.
    pub end: Option<usize>,
}

impl LogReader {
    pub fn new(request: TailRequest) -> Self {
        Self {
            request,
            tail: None,
            end: None,
        }
    }

    /// Each with its number since the log was opened.
    pub fn matching(&self, search: &Filter) -> Vec<(usize, &Arc<TailLine>)> {
        let Some(tail) = &self.tail else {
            return Vec::new();
        };
        let lines = (tail.dropped..).zip(&tail.lines);
        lines
            .filter(|(_, line)| search.admits(&line.text))
            .collect()
    }

    /// How many of the matching lines are above the bottom of the screen.
    pub fn position(&self, matching: &[(usize, &Arc<TailLine>)]) -> usize {
        match self.end {
            Some(end) => matching
                .partition_point(|(number, _)| *number < end)
                .max(1)
                .min(matching.len()),
            None => matching.len(),
        }
    }

    /// `in_sight` lines were on the screen, so there is no need to go above those.
    pub fn scroll(&mut self, by: isize, in_sight: usize, search: &Filter) {
        let matching = self.matching(search);
        let position = self
            .position(&matching)
            .saturating_add_signed(by)
            .max(in_sight);
        self.end = matching.get(position).map(|(number, _)| *number);
    }
}
