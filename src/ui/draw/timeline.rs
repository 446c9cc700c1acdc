//! The Timeline view.

use ratatui::{
    layout::{Constraint::*, Layout, Rect},
    text::Line,
};
use strum::IntoEnumIterator;

use super::canvas::{Canvas, Cells};
use crate::{
    model::*,
    survey::{Lane, Moment, StopRow},
    ui::{items::Subject, look::Ink},
};

/// More than this many rows are too dense to tell apart on the axis.
const PLOTTED: usize = 2000;

fn cells(canvas: &Canvas, moment: &Moment) -> Cells {
    let repeats = if moment.count > 1 {
        format!("{}× ", moment.count)
    } else {
        String::new()
    };
    let since = if moment.last - moment.first >= Secs(60) {
        format!("since {}, ", moment.first.format("%H:%M"))
    } else {
        String::new()
    };
    vec![
        canvas.cell(moment.last.format("%H:%M:%S"), Ink::Dim),
        canvas.cell(moment.lane, if moment.bad { Ink::Bad } else { Ink::Accent }),
        canvas.cell(&moment.subject, Ink::Text),
        Line::from(vec![
            canvas.strong(repeats, Ink::Warning),
            canvas.span(since, Ink::Dim),
            canvas.span(&moment.text, Ink::Text),
        ]),
    ]
}

pub fn recent(canvas: &mut Canvas, area: Rect) {
    let inner = canvas.panel(area, "Recent", "UTC");
    let mut moments: Vec<_> = canvas
        .app
        .views
        .iter()
        .flat_map(|view| view.survey.timeline.iter().take(inner.height.into()))
        .collect();
    moments.sort_by_key(|moment| std::cmp::Reverse(moment.last));
    canvas.table(
        inner,
        &[],
        moments
            .into_iter()
            .map(|moment| cells(canvas, moment))
            .collect(),
    );
}

fn axis(canvas: &mut Canvas, area: Rect, lanes: &[Lane], moments: &[&Moment]) {
    let now = canvas.app.now();
    let oldest = moments
        .iter()
        .map(|moment| now - moment.first)
        .max()
        .unwrap_or_default();
    let span = [15, 30, 60, 120, 180]
        .map(Secs::minutes)
        .into_iter()
        .find(|span| *span >= oldest)
        .unwrap_or(Secs::hours(6));
    let inner = canvas.panel(
        area,
        &format!("The last {span}"),
        "● happened  ✖ failed  ┃ selected",
    );
    let [names, plot] = Layout::horizontal([Length(10), Fill(1)]).areas(inner);
    let width = usize::from(plot.width);
    let column = |at: Time| {
        (((at - (now - span)).0.clamp(0, span.0) as usize) * width / span.0 as usize)
            .min(width.saturating_sub(1))
    };
    let selected = if let Some(Subject::Moment(moment)) = canvas.app.subject() {
        Some(column(moment.last))
    } else {
        None
    };
    for (row, lane) in lanes.iter().enumerate() {
        let mut marks: Vec<_> = (0..width)
            .map(|at| {
                if Some(at) == selected {
                    ("┃", Ink::Dim)
                } else {
                    ("·", Ink::Border)
                }
            })
            .collect();
        for moment in moments.iter().filter(|moment| moment.lane == *lane) {
            let run = marks
                .iter_mut()
                .take(column(moment.last) + 1)
                .skip(column(moment.first))
                .filter(|mark| mark.1 != Ink::Bad);
            let (last, ink) = (
                column(moment.last) - column(moment.first).min(column(moment.last)),
                if moment.bad { Ink::Bad } else { Ink::Accent },
            );
            run.enumerate().for_each(|(at, mark)| {
                *mark = (
                    if at != 0 && at != last {
                        "━"
                    } else if moment.bad {
                        "✖"
                    } else {
                        "●"
                    },
                    ink,
                )
            });
        }
        canvas.line(names, row, canvas.span(lane, Ink::Dim));
        canvas.line(
            plot,
            row,
            marks
                .into_iter()
                .map(|(glyph, ink)| canvas.span(glyph, ink))
                .collect::<Line>(),
        );
    }
    let label = |at: Time| canvas.cell(at.format("%H:%M"), Ink::Dim);
    [
        label(now - span),
        label(now - Secs(span.0 / 2)).centered(),
        label(now).right_aligned(),
    ]
    .into_iter()
    .for_each(|line| canvas.line(plot, lanes.len(), line));
    canvas.hits.axis = Some((plot, now - span, now));
}

pub fn draw(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    let moments: Vec<_> = app
        .items
        .iter()
        .take(PLOTTED)
        .filter_map(|item| {
            if let Subject::Moment(own) = item.subject()? {
                Some(own)
            } else {
                None
            }
        })
        .collect();
    let lanes: Vec<_> = Lane::iter()
        .filter(|lane| canvas.roomy || moments.iter().any(|moment| moment.lane == *lane))
        .collect();
    let stops: Vec<_> = app
        .views
        .iter()
        .flat_map(|view| &view.survey.stops)
        .take(usize::from(area.height / 6))
        .collect();
    let heights = [
        Length(canvas.fitted(lanes.len() + 1, area.height / 2)),
        Fill(1),
        Length(if stops.is_empty() {
            0
        } else {
            canvas.fitted(stops.len(), area.height)
        }),
    ];
    let [top, list, foot] = Layout::vertical(heights).areas(area);
    axis(canvas, top, &lanes, &moments);
    canvas.list(
        list,
        "Events, in UTC",
        &[],
        "Nothing has happened lately.",
        |canvas, _, subject| {
            if let Subject::Moment(own) = subject {
                cells(canvas, own)
            } else {
                Vec::new()
            }
        },
    );
    let row = |own: &&StopRow| {
        let failed = canvas.cell(
            format!("{} unplanned", own.failed),
            if own.failed > 0 { Ink::Bad } else { Ink::Dim },
        );
        vec![
            canvas.cell(own.workload.name(), Ink::Text),
            canvas.cell(format!("{}/h", own.stops), Ink::Text),
            failed,
            canvas.cell(&own.reasons, Ink::Dim),
        ]
    };
    let rows = stops.iter().map(row).collect();
    let inner = canvas.panel(foot, "Tasks replaced or stopped in the last hour", "");
    canvas.table(inner, &[], rows);
}
