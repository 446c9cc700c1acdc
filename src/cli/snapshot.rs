//! `ecswhy snapshot`.

use std::path::Path;

use anyhow::Context as _;

use super::{CannotTell, Context, Exit, Outcome, warn};
use crate::{
    aws::{Interest, Plan},
    explain::gaps,
    files,
    history::{redact, snapshot_file},
    model::{Snapshot, SourceKind},
    output::answer,
    words::count,
};

pub fn run(context: &Context, output: &Path, redacted: bool) -> Outcome {
    let interest = Interest {
        checks: true,
        settings: true,
        ..Interest::default()
    };
    let mut snapshots = context.read_as(
        None,
        &Plan {
            reads_load: true,
            ..context.plan(None, interest)
        },
    )?;
    let unread: Vec<_> = snapshots.iter().flat_map(gaps).collect();
    if !snapshots.iter().any(|snapshot| {
        SourceKind::ALL
            .iter()
            .any(|kind| snapshot.source(*kind).status().read_at.is_some())
    }) {
        return Err(CannotTell(format!(
            "nothing could be read, so nothing was saved. {}",
            unread.first().map(answer::gap).unwrap_or_default()
        ))
        .into());
    }

    if redacted {
        let causes = |snapshots: &[Snapshot]| {
            let views = context.views(snapshots.to_vec(), &context.view_options(), false);
            let mut codes: Vec<_> = views
                .iter()
                .flat_map(|view| &view.report.waits)
                .map(|wait| wait.cause.code)
                .collect();
            codes.sort();
            codes
        };
        let before = causes(&snapshots);
        snapshots = redact(&snapshots)?;
        if causes(&snapshots) != before {
            warn(
                "a name is also a word in AWS's messages, so the redacted snapshot gives a \
                 different answer",
            );
        }
    }

    let bytes = snapshot_file::encode(&snapshots)?;
    files::write_private(output, &bytes)
        .with_context(|| format!("cannot write {}", output.display()))?;
    for gap in unread.iter() {
        warn(&answer::gap(gap));
    }
    warn(&format!(
        "saved {} to {} ({} kB)",
        count(snapshots.len(), "cluster"),
        output.display(),
        bytes.len().div_ceil(1000)
    ));
    Ok(Exit::Clear)
}
