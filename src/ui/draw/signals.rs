//! The line of figures: the tasks that are missing, GPUs in use, launch errors, and the next deadline.

use ratatui::text::{Line, Span};

use super::Canvas;
use crate::{
    explain::Outlook,
    model::*,
    survey::Deadline,
    ui::{App, look::Ink, trend::arrow, views::blocks},
};

/// From this width the signals are spelled out.
const WIDE: u16 = 125;

struct Signal {
    name: String,
    value: (String, Ink),
    rest: String,
}

fn signal(name: &str, value: (String, Ink), rest: &str) -> Signal {
    Signal {
        name: name.to_owned(),
        value,
        rest: rest.to_owned(),
    }
}

fn not_known() -> (String, Ink) {
    ("?".to_owned(), Ink::Warning)
}

fn is_read(app: &App, kind: SourceKind) -> bool {
    app.views
        .iter()
        .any(|view| view.snapshot.source(kind).status().complete)
}

fn missing_tasks(app: &App, is_short: bool) -> Signal {
    let waits = || {
        app.views
            .iter()
            .flat_map(|view| &view.report.waits)
            .filter(|wait| wait.missing() > 0)
    };
    let is_sure = !app.views.is_empty() && app.views.iter().all(|view| view.sees_every_wait());
    let value = match total(waits().map(|wait| wait.count)) {
        0 if is_sure => ("0".to_owned(), Ink::Good),
        0 => not_known(),
        tasks if waits().all(|wait| wait.outlook == Outlook::Progressing) => {
            (tasks.to_string(), Ink::Accent)
        }
        tasks => (tasks.to_string(), Ink::Bad),
    };

    let change = app
        .views
        .iter()
        .filter_map(|view| app.trend(view, |_| true))
        .map(|trend| trend.change)
        .sum();
    let oldest = waits()
        .filter(|wait| wait.age_known)
        .map(|wait| wait.since)
        .min();
    let oldest = oldest.map_or(String::new(), |since| {
        format!(" oldest {}", app.now() - since)
    });
    let name = if is_short { "MISSING" } else { "TASKS MISSING" };
    signal(name, value, &format!("{}{oldest}", arrow(change)))
}

/// Beside a green zero of missing tasks, which alone would say that all is well.
fn unwell(app: &App) -> Option<Signal> {
    let warnings = app.views.iter().flat_map(|view| &view.report.warnings);
    let urgent = warnings.filter(|warning| warning.is_incident()).count();
    (urgent > 0).then(|| signal("URGENT", (urgent.to_string(), Ink::Bad), ""))
}

fn gpus(app: &App) -> Signal {
    let held: usize = app.views.iter().map(|view| view.survey.gpus.held).sum();
    let idle: usize = app.views.iter().map(|view| view.survey.gpus.idle).sum();
    let value =
        is_read(app, SourceKind::Hosts).then(|| (format!("{held}/{}", held + idle), Ink::Text));
    signal("GPUs", value.unwrap_or_else(not_known), "")
}

fn launch_errors(app: &App, is_wide: bool, is_short: bool) -> Signal {
    let pools = app.views.iter().flat_map(|view| &view.survey.pools);
    let value = match pools.map(|pool| pool.errors_in_10m).sum() {
        _ if !is_read(app, SourceKind::Activities) => not_known(),
        0_usize => ("0".to_owned(), Ink::Good),
        errors => (errors.to_string(), Ink::Bad),
    };
    signal(
        if is_short { "ERRORS" } else { "LAUNCH ERRORS" },
        value,
        if is_wide { " in 10m" } else { "/10m" },
    )
}

fn deadline(app: &App, is_wide: bool) -> Option<Signal> {
    let now = app.now();
    let blocks = app.views.iter().flat_map(|view| &view.survey.blocks);
    let in_use = blocks.filter(|block| block.used && block.reclaim_at.is_some());
    let ((at, deadline), id) = in_use
        .filter_map(|block| Some((block.next_deadline(now)?, &block.reservation.id)))
        .min()?;

    let lead = blocks::lead_of(deadline);
    let name = match deadline {
        Deadline::Start | Deadline::End if !is_wide => format!("BLOCK {}", lead.to_uppercase()),
        _ if !is_wide => lead.to_uppercase(),
        Deadline::Reclaim => format!("BLOCK {} checkpoint now; {lead}", id.get(..8).unwrap_or(id)),
        _ => format!("BLOCK {} {lead}", id.get(..8).unwrap_or(id)),
    };
    Some(signal(
        &name,
        ((at - now).countdown(), blocks::ink_of(deadline, at - now)),
        "",
    ))
}

pub fn line(canvas: &Canvas, width: u16) -> Line<'static> {
    let app = canvas.app;
    let is_wide = width >= WIDE;
    let spell = |signals: &[Signal]| {
        let mut spans = Vec::new();
        for Signal {
            name,
            value: (value, ink),
            rest,
        } in signals
        {
            spans.extend([
                canvas.span(format!("{name} "), Ink::Dim),
                canvas.strong(value, *ink),
                canvas.span(rest, Ink::Text),
                Span::raw(if is_wide { "    " } else { "  " }),
            ]);
        }
        spans.pop();
        Line::from(spans)
    };

    let surveys = || app.views.iter().map(|view| &view.survey);
    let has_gpus = surveys().any(|survey| survey.has_gpus);
    let has_pools = surveys().any(|survey| !survey.pools.is_empty());
    let signals = |is_short: bool, with_gpus: bool| {
        let mut signals = vec![missing_tasks(app, is_short)];
        signals.extend(unwell(app));
        signals.extend(with_gpus.then(|| gpus(app)));
        signals.extend(has_pools.then(|| launch_errors(app, is_wide, is_short)));
        signals.extend(deadline(app, is_wide));
        spell(&signals)
    };

    // The deadline comes last, and must not be the part that is cut.
    let fitting = [signals(false, has_gpus), signals(true, has_gpus)]
        .into_iter()
        .find(|line| line.width() <= width.into());
    fitting.unwrap_or_else(|| signals(true, false))
}
