//! `--log-file`.

use std::{fmt, fs::OpenOptions, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::Context;
use tracing::Level;
use tracing_subscriber::{
    filter::Targets,
    fmt::{format::Writer, layer},
    prelude::*,
};

pub fn start(path: &Path) -> anyhow::Result<()> {
    let file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
        .with_context(|| format!("cannot write the log to {}", path.display()))?;
    let aws_time: fn(&mut Writer) -> fmt::Result = |line| write!(line, "{}", crate::aws::now());

    let lines = layer()
        .with_writer(file)
        .with_timer(aws_time)
        .with_level(false)
        .with_target(false)
        // A full disk must not spoil the screen.
        .log_internal_errors(false);
    // The SDK's own events may hold credentials.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    // It fails only if the log has been started already.
    let _ = tracing_subscriber::registry()
        .with(lines.with_filter(only_ours))
        .try_init();
    Ok(())
}
