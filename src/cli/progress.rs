//! Shows that a slow one-shot command is at work.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use tokio::time::sleep;

use crate::aws::Shared;

const QUIET_FOR: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(200);

/// Runs until it is dropped, and then clears its line. It draws only if stderr is a terminal.
pub async fn show<T>(shared: &Shared) -> T {
    sleep(QUIET_FOR).await;
    // Before the first call, a credential process may be asking for something on that line.
    while shared.calls_made() == 0 {
        sleep(TICK).await;
    }

    let spinner = ProgressBar::new_spinner()
        .with_elapsed(QUIET_FOR)
        .with_finish(ProgressFinish::AndClear);
    spinner.set_style(spinner.style().tick_chars("-\\|/ "));
    loop {
        let calls = shared.calls_made();
        let seconds = spinner.elapsed().as_secs();
        spinner.set_message(format!("Reading AWS: call {calls}, {seconds}s so far"));
        spinner.tick();
        sleep(TICK).await;
    }
}
