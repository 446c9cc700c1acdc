//! Writes lines from a thread of its own, so that a reader that has stalled holds up nothing else.

use std::{sync::mpsc, time::Duration};

use tokio::sync::oneshot;

const LINES_QUEUED: usize = 1000;

pub struct Outlet {
    sender: mpsc::SyncSender<String>,
    /// `None` once it has been heard.
    end: Option<oneshot::Receiver<anyhow::Result<()>>>,
}

impl Outlet {
    /// `write` says whether anyone is still reading.
    pub fn start(write: fn(String) -> anyhow::Result<bool>) -> Self {
        let (sender, lines) = mpsc::sync_channel(LINES_QUEUED);
        let (tell_end, end) = oneshot::channel();
        std::thread::spawn(move || {
            let last = lines
                .into_iter()
                .map(write)
                .find(|written| !matches!(written, Ok(true)));
            tell_end.send(last.transpose().map(drop))
        });
        Self {
            sender,
            end: Some(end),
        }
    }

    pub fn sender(&self) -> mpsc::SyncSender<String> {
        self.sender.clone()
    }

    /// Says whether there was room for it.
    pub fn send(&self, line: String) -> bool {
        self.sender.try_send(line).is_ok()
    }

    /// Returns when the reader has gone, or a write has failed. It can be cancelled.
    pub async fn ended(&mut self) -> anyhow::Result<()> {
        let Some(end) = &mut self.end else {
            return Ok(());
        };
        let outcome = end.await;
        self.end = None;
        outcome?
    }

    pub async fn finish(self, patience: Duration) {
        drop(self.sender);
        if let Some(end) = self.end {
            let _ = tokio::time::timeout(patience, end).await;
        }
    }
}
