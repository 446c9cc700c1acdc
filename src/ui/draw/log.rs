//! The tail of a task's log.

use ratatui::{
    layout::{Constraint::*, Layout, Rect},
    text::Line,
};

use super::Canvas;
use crate::{
    model::*,
    output::wrap,
    ui::{filter::Filter, log::LogReader, look::Ink},
    words::count,
};

const TIME_WIDTH: usize = "00:00:00 ".len();

fn wrapped(canvas: &Canvas, line: &TailLine, width: u16) -> Vec<Line<'static>> {
    let ink = if line.is_error { Ink::Bad } else { Ink::Text };
    let mut lead = canvas.app.format(line.at, "%H:%M:%S");
    let mut lines = Vec::new();
    for part in wrap(&line.text, usize::from(width).saturating_sub(TIME_WIDTH)) {
        let lead = canvas.span(
            format!("{:TIME_WIDTH$}", std::mem::take(&mut lead)),
            Ink::Dim,
        );
        lines.push(Line::from(vec![lead, canvas.span(part, ink)]));
    }
    lines
}

pub fn draw(canvas: &mut Canvas, area: Rect, log: &LogReader) {
    let search = Filter::new(canvas.app.search.value());
    let matching = log.matching(&search);
    let container = log.tail.as_ref().map_or("", |tail| &tail.container);
    let of = if container.is_empty() {
        String::new()
    } else {
        format!("{container} in ")
    };
    let title = format!("Log of {of}{}, masked", log.request.task.short());
    let all = count(log.tail.as_ref().map_or(0, |tail| tail.lines.len()), "line");
    let found = if search.is_empty() {
        all
    } else {
        format!("{} of {all}", matching.len())
    };
    let state = if log.end.is_some() {
        "paused"
    } else {
        "following"
    };
    let inner = canvas.panel(area, &title, &format!("{found} · {state}"));

    let (notice, ink) = match &log.tail {
        None => ("Reading.", Ink::Dim),
        Some(Tail {
            trouble: Some(trouble),
            ..
        }) => (trouble.as_str(), Ink::Warning),
        Some(tail) if tail.lines.is_empty() => {
            ("CloudWatch Logs has no lines for it yet.", Ink::Dim)
        }
        Some(_) if matching.is_empty() => ("No line matches.", Ink::Dim),
        Some(_) => ("", Ink::Dim),
    };
    let mut notice = wrap(notice, inner.width.into());
    notice.retain(|line| !line.is_empty());
    let [top, body] = Layout::vertical([Length(notice.len() as u16), Fill(1)]).areas(inner);
    canvas.lines(
        top,
        notice
            .iter()
            .map(|line| canvas.cell(line, ink))
            .collect::<Vec<_>>(),
    );

    let mut lines = Vec::new();
    for (_, line) in matching[..log.position(&matching)].iter().rev() {
        let parts = wrapped(canvas, line, body.width);
        if !lines.is_empty() && lines.len() + parts.len() > body.height.into() {
            break;
        }
        lines.splice(0..0, parts);
        canvas.hits.log_lines += 1;
    }
    canvas.hits.page = body;
    canvas.lines(body, lines);
}
