//! The Timeline view.

use ratatui::{
    layout::{Constraint::*, Layout, Rect},
    text::Line,
};
use strum::IntoEnumIterator;

use super::Tab;
use crate::{
    engine::{Interest, View},
    model::*,
    output::{Page, Role},
    survey::{Lane, Moment, StopRow, Words},
    ui::{
        App,
        draw::{Canvas, Cells},
        filter::Filter,
        look::Ink,
        row::{Opening, Row, shared},
    },
};

pub const TAB: Tab = Tab {
    name: "timeline",
    label: "Timeline",
    noun: None,
    orders: &["time", "name"],
    interest: Interest {
        last_day: true,
        ..Interest::NONE
    },
    applies: |_| true,
    rows: |view| shared(&view.survey.timeline),
    draw,
};

/// More than this many rows are too dense to tell apart on the axis.
const PLOTTED: usize = 2000;

/// A brief row has no lane and no seconds.
pub fn cells(canvas: &Canvas, moment: &Moment, is_brief: bool) -> Cells {
    let repeats = if moment.count > 1 {
        format!("{}× ", moment.count)
    } else {
        String::new()
    };
    let since = if moment.last - moment.first >= Secs(60) {
        format!(", since {}", canvas.app.format(moment.first, "%H:%M"))
    } else {
        String::new()
    };

    let ink = if moment.bad { Ink::Bad } else { Ink::Accent };
    let [time, lane] = if is_brief {
        [
            canvas.cell(canvas.app.format(moment.last, "%H:%M"), ink),
            Line::default(),
        ]
    } else {
        [
            canvas.cell(canvas.app.format(moment.last, "%H:%M:%S"), Ink::Dim),
            canvas.cell(moment.lane, ink),
        ]
    };

    vec![
        time,
        lane,
        canvas.cell(canvas.app.short_name(&moment.subject), Ink::Text),
        Line::from(vec![
            canvas.strong(repeats, Ink::Warning),
            canvas.span(&moment.text, Ink::Text),
            canvas.span(since, Ink::Dim),
        ]),
    ]
}

impl Row for Moment {
    fn name(&self) -> &str {
        &self.subject
    }

    fn id(&self) -> String {
        format!("{} {} {}", self.subject, self.first, self.text)
    }

    fn words(&self, _: &View) -> Words {
        Words::new(&[&self.subject, &self.lane.to_string(), &self.text])
    }

    fn position(&self, _: &View, _: &str) -> i64 {
        self.last.0.saturating_neg()
    }

    fn cells(&self, _: &View, canvas: &Canvas) -> Cells {
        cells(canvas, self, false)
    }

    fn page(&self, _: &View, _: &App) -> Page {
        let mut page = Page::default();
        page.add(Role::Plain, format!("{} {}", self.last, self.text))
            .add(Role::Aside, format!("Source: {}", self.source));
        page
    }

    fn opening(&self) -> Opening {
        Opening::Past(self.last)
    }
}

/// Times, laid across so many columns.
struct Scale {
    from: Time,
    span: Secs,
    width: usize,
}

impl Scale {
    fn column(&self, at: Time) -> usize {
        let offset = (at - self.from).0.clamp(0, self.span.0) as usize;
        (offset * self.width / self.span.0 as usize).min(self.width.saturating_sub(1))
    }
}

/// The shortest that holds every moment.
fn span_of(moments: &[&Moment], now: Time) -> Secs {
    let oldest = moments.iter().map(|moment| now - moment.first).max();
    let spans = [15, 30, 60, 120, 180, 360, 720].map(Secs::minutes);
    let enough = spans.into_iter().find(|span| Some(*span) >= oldest);
    enough.unwrap_or(Secs::days(1))
}

/// A glyph for each column of one lane. A failure is never drawn over.
fn marks(
    scale: &Scale,
    moments: &[&Moment],
    lane: Lane,
    selected: Option<Time>,
) -> Vec<(&'static str, Ink)> {
    let mut marks = vec![("·", Ink::Border); scale.width];
    if let Some(mark) = selected.and_then(|at| marks.get_mut(scale.column(at))) {
        *mark = ("┃", Ink::Dim);
    }

    for moment in moments.iter().filter(|moment| moment.lane == lane) {
        let (end, ink) = if moment.bad {
            ("✖", Ink::Bad)
        } else {
            ("●", Ink::Accent)
        };
        let first = scale.column(moment.first);
        let last = scale.column(moment.last);
        for column in first..=last {
            if let Some(mark) = marks.get_mut(column).filter(|(_, ink)| *ink != Ink::Bad) {
                let is_end = column == first || column == last;
                *mark = (if is_end { end } else { "━" }, ink);
            }
        }
    }
    marks
}

fn axis(canvas: &mut Canvas, area: Rect, lanes: &[Lane], moments: &[&Moment]) {
    let now = canvas.app.now();
    let span = span_of(moments, now);
    let inner = canvas.panel(
        area,
        &format!("The last {span}"),
        "● happened  ✖ failed  ┃ selected",
    );
    let [names, plot] = Layout::horizontal([Length(10), Fill(1)]).areas(inner);
    let scale = Scale {
        from: now - span,
        span,
        width: usize::from(plot.width),
    };

    let selected = canvas
        .app
        .item()
        .and_then(|item| Some(item.get::<Moment>()?.last));
    for (row, lane) in lanes.iter().enumerate() {
        let marks = marks(&scale, moments, *lane, selected).into_iter();
        let line: Line = marks.map(|(glyph, ink)| canvas.span(glyph, ink)).collect();
        canvas.line(names, row, canvas.span(lane, Ink::Dim));
        canvas.line(plot, row, line);
    }

    let label = |at: Time| canvas.cell(canvas.app.format(at, "%H:%M"), Ink::Dim);
    let labels = [
        label(scale.from),
        label(now - Secs(span.0 / 2)).centered(),
        label(now).right_aligned(),
    ];
    for label in labels {
        canvas.line(plot, lanes.len(), label);
    }
    canvas.hits.axis = Some((plot, scale.from, now));
}

fn draw(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    let moments: Vec<_> = app
        .items
        .iter()
        .take(PLOTTED)
        .filter_map(|item| item.get::<Moment>())
        .collect();
    let lanes: Vec<_> = Lane::iter()
        .filter(|lane| canvas.roomy || moments.iter().any(|moment| moment.lane == *lane))
        .collect();
    let filter = Filter::new(app.filter.value());
    let stops: Vec<_> = app
        .views
        .iter()
        .flat_map(|view| &view.survey.stops)
        .filter(|stops| filter.admits(&format!("{} {}", stops.workload, stops.reasons)))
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
    let title = app.format(app.now(), "Events, in %Z");
    canvas.list(list, &title, &[], "No recent events.");
    let row = |stops: &&StopRow| {
        let failed = canvas.cell(
            format!("{} unplanned", stops.failed),
            if stops.failed > 0 { Ink::Bad } else { Ink::Dim },
        );
        vec![
            canvas.cell(app.short_name(stops.workload.name()), Ink::Text),
            canvas.cell(format!("{}/h", stops.stops), Ink::Text),
            failed,
            canvas.cell(&stops.reasons, Ink::Dim),
        ]
    };
    let rows = stops.iter().map(row).collect();
    let inner = canvas.panel(foot, "Tasks replaced or stopped in the last hour", "");
    canvas.table(inner, &[], rows);
}
