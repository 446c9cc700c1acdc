//! Shows that a slow one-shot command is at work, and what it has found so far. It all goes to
//! standard error, and only on a terminal.

use std::{
    cell::{OnceCell, RefCell},
    io::{self, IsTerminal, Write},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish};
use tokio::time::sleep;

use crate::{
    aws::Shared,
    engine::{FirstCauses, View},
    model::{Snapshot, clean},
    output::wrap,
};

const QUIET_FOR: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(200);

/// Its line is cleared when it is dropped.
#[derive(Default)]
pub struct Progress {
    spinner: OnceCell<ProgressBar>,
    first_causes: RefCell<FirstCauses>,
}

impl Progress {
    pub fn is_seen() -> bool {
        io::stderr().is_terminal()
    }

    /// Runs until it is dropped.
    pub async fn show<T>(&self, shared: &Shared) -> T {
        sleep(QUIET_FOR).await;
        // Before the first call, a credential process may be asking for something on that line.
        while shared.calls_made() == 0 {
            sleep(TICK).await;
        }

        let spinner = self.spinner.get_or_init(|| {
            ProgressBar::new_spinner()
                .with_elapsed(QUIET_FOR)
                .with_finish(ProgressFinish::AndClear)
        });
        spinner.set_style(spinner.style().tick_chars("-\\|/ "));
        loop {
            let calls = shared.calls_made();
            let seconds = spinner.elapsed().as_secs();
            spinner.set_message(format!("Reading AWS: call {calls}, {seconds}s so far"));
            spinner.tick();
            sleep(TICK).await;
        }
    }

    /// Takes in a snapshot that is still being read.
    pub fn tell_first_causes(&self, snapshot: &Snapshot, diagnose: impl Fn(Snapshot) -> View) {
        for (target, wait) in self.first_causes.borrow_mut().see(snapshot, diagnose) {
            let text = format!(
                "So far, for {} in {}: {} Still reading; the next steps follow.",
                wait.workload.name(),
                target.cluster,
                wait.cause.summary
            );
            let lines = wrap(&clean(&text), super::width_of(io::stderr())).join("\n");
            let print = || _ = writeln!(io::stderr(), "{lines}\n");
            match self.spinner.get() {
                Some(spinner) => spinner.suspend(print),
                None => print(),
            }
        }
    }
}
