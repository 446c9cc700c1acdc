//! The first screen.
//!
//! ```text
//! narrow:  waiting        wide:  waiting      | answer | recent (widest only)
//!          answer                reservation  |        |
//!          reservation           GPUs         |        |
//! ```

use ratatui::{
    layout::{Constraint::*, Layout, Rect},
    text::{Line, Span},
};

use super::{
    canvas::{Canvas, Cells, outlook_mark, trend_mark},
    capacity, timeline,
};
use crate::{
    engine::View,
    explain::{Outlook, Wait, WarningCode},
    output::{Page, Role, answer},
    survey::{Cell, HostRow, PoolRow},
    ui::{
        App,
        items::{Item, Subject},
        look::Ink,
        pages,
    },
};

const WAITING: &str = "Waiting: up/wanted, +lacking, age";
pub const SIZES: &str = "desired/in service/healthy/max";

fn cells(canvas: &Canvas, _: &Item, subject: Subject) -> Cells {
    let now = canvas.app.now();
    match subject {
        Subject::Wait(wait) => {
            let (mark, ink) = outlook_mark(wait.outlook);
            let estimate = wait
                .estimate_s
                .filter(|_| wait.outlook == Outlook::Progressing)
                .map_or(String::new(), |left| format!(", ~{left}"));
            vec![
                canvas.strong(wait.workload.name(), Ink::Text).into(),
                canvas
                    .cell(format!("{}/{}", wait.running, wait.desired), Ink::Text)
                    .right_aligned(),
                canvas.cell(
                    format!(
                        "+{}{}",
                        wait.count,
                        trend_mark(canvas.app.trend(Some(&wait.id)))
                    ),
                    Ink::Dim,
                ),
                canvas
                    .cell(
                        if wait.age_known {
                            (now - wait.since).to_string()
                        } else {
                            "?".to_owned()
                        },
                        Ink::Text,
                    )
                    .right_aligned(),
                canvas.cell(format!("{mark} {}{estimate}", wait.cause.code.label()), ink),
            ]
        }
        Subject::Warning(warning) => {
            let left = warning
                .deadline
                .map(|at| at - now)
                .filter(|left| left.0 > 0)
                .map_or("now".to_owned(), |left| format!("in {}", left.countdown()));
            let (name, what) = match warning.code {
                WarningCode::RolledBack => (
                    warning.subject.rsplit(':').next().unwrap_or_default(),
                    "deployment rolled back".to_owned(),
                ),
                WarningCode::GaveUp => (
                    warning.subject.rsplit(':').next().unwrap_or_default(),
                    "ECS gave up on tasks".to_owned(),
                ),
                WarningCode::RunTaskRefused => (
                    warning.subject.rsplit(':').next().unwrap_or_default(),
                    "RunTask refused".to_owned(),
                ),
                WarningCode::SpotNotice => (
                    warning.subject.get(..7).unwrap_or_default(),
                    format!("Spot taken {left}"),
                ),
                _ => (
                    warning.subject.get(..7).unwrap_or_default(),
                    format!("reclaim {left}"),
                ),
            };
            vec![
                canvas.cell(name, Ink::Text),
                Line::default(),
                Line::default(),
                Line::default(),
                canvas.cell(format!("▲ {what}"), Ink::Warning),
            ]
        }
        _ => Vec::new(),
    }
}

fn answer(canvas: &mut Canvas, area: Rect) {
    if canvas.app.item().is_some() {
        return canvas.selected_page(area);
    }
    let (inner, app, mut page) = (canvas.panel(area, "Why", ""), canvas.app, Page::default());
    for view in app.views.iter().filter(|view| view.report.waits.is_empty()) {
        let verdict = if app.staleness(view).is_some() {
            "Nothing was waiting when it was last read.".to_owned()
        } else {
            answer::all_clear(view)
        };
        page.add(
            Role::Headline,
            if app.views.len() > 1 {
                format!("{}: {verdict}", app.label(&view.snapshot.target))
            } else {
                verdict
            },
        );
        page.add_all(
            Role::Aside,
            view.report.gaps.iter().take(4).map(answer::gap),
        );
    }
    canvas.page(inner, &page);
}

fn gpu_hosts<'a>(canvas: &Canvas<'a>) -> impl Iterator<Item = &'a HostRow> + use<'a> {
    canvas
        .app
        .views
        .iter()
        .flat_map(|view| &view.survey.hosts)
        .filter(|host| !host.cells.is_empty())
}

/// Each host's GPUs as a word, wrapped over the area. Returns the rows that it took.
pub fn gpu_map(canvas: &mut Canvas, area: Rect) -> u16 {
    let (mut lines, mut hosts) = (Vec::new(), gpu_hosts(canvas).peekable());
    while hosts.peek().is_some() && lines.len() < area.height.into() {
        let mut spans: Vec<Span> = Vec::new();
        while let Some(host) = hosts.next_if(|host| {
            spans.is_empty() || spans.len() + host.cells.len() + 1 < area.width.into()
        }) {
            spans.extend(
                host.cells
                    .iter()
                    .map(|(cell, _)| canvas.gpu(*cell))
                    .chain([Span::raw(" ")]),
            );
        }
        spans.extend(
            (hosts.peek().is_some() && lines.len() + 1 == usize::from(area.height))
                .then(|| canvas.span("…", Ink::Dim)),
        );
        lines.push(Line::from(spans));
    }
    let rows = lines.len() as u16;
    canvas.lines(area, lines);
    rows
}

fn gpus(canvas: &mut Canvas, area: Rect) {
    let inner = canvas.panel(area, "GPUs by host", "■ held  □ free  ◌ booting");
    // When there are more hosts than rows, a map of them all comes first.
    let crowded = gpu_hosts(canvas).nth(inner.height.into()).is_some();
    let used = if crowded { gpu_map(canvas, inner) } else { 0 };
    let [_, inner] = Layout::vertical([Length(used), Fill(1)]).areas(inner);
    let row = |host: &HostRow| {
        vec![
            canvas.cell(host.instance.get(..8).unwrap_or(&host.instance), Ink::Dim),
            canvas.cell(&host.type_name, Ink::Text),
            canvas.gpus(host, inner.width >= 58),
            canvas.cell(
                format!(
                    "{}/{}",
                    host.gpus(&[Cell::Held, Cell::Shared]),
                    host.cells.len()
                ),
                Ink::Text,
            ),
            super::hosts::use_or_state(canvas, host),
        ]
    };
    canvas.table(
        inner,
        &[],
        gpu_hosts(canvas)
            .take(inner.height.into())
            .map(row)
            .collect(),
    );
}

pub fn reservation(canvas: &mut Canvas, area: Rect, pools: &[&PoolRow]) {
    let width = (usize::from(area.width).saturating_sub(36))
        .min(usize::from(area.width) / 3)
        .clamp(6, 24);
    let row = |pool: &&PoolRow| {
        [canvas.cell(&pool.provider, Ink::Text)]
            .into_iter()
            .chain(capacity::summary(canvas, pool, width))
            .collect()
    };
    canvas.table(
        area,
        &[],
        pools.iter().take(area.height.into()).map(row).collect(),
    );
}

/// Every provider, with the wait's own first.
pub fn pools_for<'a>(app: &'a App, wait: Option<&Wait>) -> Vec<&'a PoolRow> {
    let own = |view: &View, pool: &PoolRow| {
        wait.is_some_and(|wait| {
            wait.place == (&view.snapshot.target).into()
                && wait.provider.as_ref() == Some(&pool.provider)
        })
    };
    let mut pools: Vec<_> = app
        .views
        .iter()
        .flat_map(|view| {
            view.survey
                .pools
                .iter()
                .map(move |pool| (!own(view, pool), pool))
        })
        .collect();
    pools.sort_by_key(|(other, _)| *other);
    pools.into_iter().map(|(_, pool)| pool).collect()
}

/// The answers for the rows that are not selected, and what happened lately.
fn others(canvas: &mut Canvas, mut area: Rect) {
    let app = canvas.app;
    if area.is_empty() {
        return;
    }
    let unselected = app
        .items
        .iter()
        .enumerate()
        .filter(|(row, _)| *row != app.selected);
    for (_, item) in unselected.take(usize::from(area.height / 18)) {
        let (page, [own, rest]) = (
            pages::page(item, app.now(), &app.options.zone, true),
            Layout::vertical([Length(12), Fill(1)]).areas(area),
        );
        let inner = canvas.panel(
            own,
            &item.subject().map(pages::title).unwrap_or_default(),
            "",
        );
        canvas.brief(inner, page);
        area = rest;
    }
    timeline::recent(canvas, area);
}

pub fn draw(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    let pools = pools_for(
        app,
        if let Some(Subject::Wait(wait)) = app.subject() {
            Some(wait)
        } else {
            None
        },
    );
    let empty = if app.views.iter().all(|view| view.sees_every_wait()) {
        "Nothing."
    } else {
        "Not known yet."
    };
    if area.width < 120 {
        let (rows, frame) = (if area.height >= 26 { 4 } else { 2 }, canvas.frame_height());
        let foot = if area.height >= 15 {
            pools.len().min(rows) as u16 + 1 + frame
        } else {
            0
        };
        let [list, page, foot] = Layout::vertical([
            Length(canvas.fitted(app.items.len(), area.height / 4 + frame - 1)),
            Fill(1),
            Length(foot),
        ])
        .areas(area);
        canvas.list(list, WAITING, &[], empty, cells);
        answer(canvas, page);
        let [table, strip] = Layout::vertical([Fill(1), Length(1)]).areas(canvas.panel(
            foot,
            "Reservation / target",
            SIZES,
        ));
        reservation(canvas, table, &pools);
        let [name, strip] = Layout::horizontal([Length(6), Fill(1)]).areas(strip);
        canvas.line(name, 0, canvas.span("GPUs", Ink::Dim));
        gpu_map(canvas, strip);
        return;
    }
    let [left, page, recent] = Layout::horizontal([
        Length((area.width * 2 / 5).clamp(54, 70)),
        Fill(1),
        Length(if area.width >= 200 {
            area.width * 3 / 10
        } else {
            0
        }),
    ])
    .areas(area);
    let heights = [
        Length(canvas.fitted(app.items.len().max(3), area.height * 2 / 5)),
        Length(canvas.fitted(pools.len(), area.height / 3)),
        Fill(1),
    ];
    let [list, providers, hosts] = Layout::vertical(heights).areas(left);
    canvas.list(list, WAITING, &[], empty, cells);
    let inner = canvas.panel(providers, "Reservation", SIZES);
    reservation(canvas, inner, &pools);
    gpus(canvas, hosts);
    let [page, chart] = Layout::vertical([
        Fill(1),
        Length(if area.height >= 46 {
            area.height * 2 / 5
        } else {
            0
        }),
    ])
    .areas(page);
    answer(canvas, page);
    pools
        .first()
        .filter(|_| !chart.is_empty())
        .into_iter()
        .for_each(|pool| capacity::chart(canvas, chart, pool));
    others(canvas, recent);
}
