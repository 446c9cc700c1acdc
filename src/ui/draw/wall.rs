//! The war-room screen: large figures, a row for each cluster, and the worst wait's answer.

use std::sync::Arc;

use ratatui::{
    layout::{Constraint::*, Layout, Margin, Rect},
    text::Line,
};

use super::{
    canvas::{Canvas, Cells, outlook_mark},
    header::{self, Signals},
    why,
};
use crate::{
    engine::View,
    explain::Wait,
    output::{Page, answer},
    ui::look::Ink,
};

/// Five rows of dots for each character.
fn dots(character: char) -> &'static str {
    match character {
        '0' => "### #.# #.# #.# ###",
        '1' => "##. .#. .#. .#. ###",
        '2' => "### ..# ### #.. ###",
        '3' => "### ..# ### ..# ###",
        '4' => "#.# #.# ### ..# ..#",
        '5' | 'S' => "### #.. ### ..# ###",
        '6' => "### #.. ### #.# ###",
        '7' => "### ..# ..# ..# ..#",
        '8' => "### #.# ### #.# ###",
        '9' => "### #.# ### ..# ###",
        ':' => ". # . # .",
        '/' => "..# ..# .#. #.. #..",
        '-' => "... ... ### ... ...",
        ' ' => ". . . . .",
        'd' => "..# ..# ### #.# ###",
        'T' => "### .#. .#. .#. .#.",
        'A' => "### #.# ### #.# #.#",
        'L' => "#.. #.. #.. #.. ###",
        'E' => "### #.. ### #.. ###",
        _ => "### ..# .## ... .#.",
    }
}

/// At scale 1 a dot is half a cell, and so about square.
fn large(text: &str, scale: usize) -> Vec<String> {
    let row = |y: usize| -> Vec<bool> {
        let glyphs: Vec<_> = text
            .chars()
            .map(|character| {
                dots(character)
                    .split(' ')
                    .nth(y / scale)
                    .unwrap_or_default()
            })
            .collect();
        glyphs
            .join(".")
            .chars()
            .flat_map(|dot| std::iter::repeat_n(dot == '#', scale))
            .collect()
    };
    let line = |y: usize| {
        let lower = row(2 * y + 1);
        let cell = |(x, upper): (usize, bool)| {
            [' ', '▄', '▀', '█'][2 * usize::from(upper) + usize::from(lower.get(x) == Some(&true))]
        };
        row(2 * y).into_iter().enumerate().map(cell).collect()
    };
    (0..(5 * scale).div_ceil(2)).map(line).collect()
}

type Figure = (String, (String, Ink));

fn width_at(figure: &Figure, scale: usize) -> u16 {
    large(&figure.1.0, scale)
        .first()
        .map_or(0, |line| line.chars().count())
        .max(figure.0.len()) as u16
}

fn figures(canvas: &Canvas) -> Vec<Figure> {
    let (app, now) = (canvas.app, canvas.app.now());
    let ages: Option<Vec<_>> = app.views.iter().map(|view| app.staleness(view)).collect();
    if let Some(age) = ages.and_then(|ages| ages.into_iter().min()) {
        return vec![
            (String::new(), ("STALE".to_owned(), Ink::Bad)),
            (
                "SINCE THE LAST READ".to_owned(),
                (age.countdown(), Ink::Bad),
            ),
        ];
    }
    let signals = Signals::of(&app.views, now);
    let oldest = signals
        .oldest
        .map_or(String::new(), |since| format!(", OLDEST {}", now - since));
    let all = [
        (format!("WAITING{oldest}"), Some(signals.waiting())),
        ("GPUS HELD".to_owned(), Some(signals.gpus())),
        ("LAUNCH ERRORS".to_owned(), Some(signals.launch_errors())),
        ("BLOCK RECLAIM".to_owned(), signals.reclaim(now)),
    ];
    all.into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

/// A target's waits under the causes last announced, so that they do not flicker. Worst first.
fn steady(view: &View) -> Vec<&Wait> {
    let mut waits: Vec<_> = view.tracked.steady.iter().map(Arc::as_ref).collect();
    let new = view
        .report
        .waits
        .iter()
        .filter(|wait| !waits.iter().any(|told| told.workload == wait.workload));
    waits.extend(new.collect::<Vec<_>>());
    waits.sort_by_cached_key(|wait| wait.impact());
    waits
}

fn cluster_row(canvas: &Canvas, view: &Arc<View>) -> Cells {
    let (app, signals) = (
        canvas.app,
        Signals::of(std::slice::from_ref(view), canvas.app.now()),
    );
    let waits = steady(view).into_iter().take(6).flat_map(|wait| {
        let (mark, ink) = outlook_mark(wait.outlook);
        [
            canvas.strong(
                format!(
                    "{mark} {} {}/{} ",
                    wait.workload.name(),
                    wait.running,
                    wait.desired
                ),
                ink,
            ),
            canvas.span(format!("{}   ", wait.cause.code.label()), ink),
        ]
    });
    let state = match (app.staleness(view), Line::from_iter(waits)) {
        (Some(age), _) => {
            ratatui::text::Span::styled(format!(" STALE for {age} "), canvas.look.banner(Ink::Bad))
                .into()
        }
        (None, line) if line.width() > 0 => line,
        (None, _) if signals.sure => canvas.strong("✔ nothing is waiting", Ink::Good).into(),
        (None, _) => canvas
            .strong(format!("? {}", answer::all_clear(view)), Ink::Warning)
            .into(),
    };
    vec![
        canvas
            .strong(app.label(&view.snapshot.target), Ink::Text)
            .into(),
        canvas.cell(format!("GPUs {}", signals.gpus().0), Ink::Dim),
        state,
    ]
}

pub fn draw(canvas: &mut Canvas, area: Rect) {
    let (app, now, figures, banners) = (
        canvas.app,
        canvas.app.now(),
        figures(canvas),
        header::banners(canvas.app),
    );
    let fits = |scale: &usize| {
        figures
            .iter()
            .map(|own| width_at(own, *scale) + 2 * *scale as u16)
            .sum::<u16>()
            <= area.width
            && *scale as u16 * 12 <= area.height
    };
    let scale = (1..=4).rev().find(fits).unwrap_or(1);
    let resolved: Vec<_> = app
        .followed
        .values()
        .filter(|_| app.held.is_none())
        .flat_map(|followed| {
            followed
                .view
                .tracked
                .resolved
                .iter()
                .map(move |done| (followed, done))
        })
        .take(4)
        .collect();
    let [title, notices, numerals, clusters, page, done, map] = Layout::vertical([
        Length(1),
        Length(header::banner_lines(&banners, area.width).len() as u16),
        Length((5 * scale as u16).div_ceil(2) + if canvas.roomy { 4 } else { 2 }),
        Length(canvas.fitted(app.views.len(), area.height / 2)),
        Fill(1),
        Length(if resolved.is_empty() {
            0
        } else {
            canvas.fitted(resolved.len(), area.height)
        }),
        Length(if canvas.roomy {
            (area.height / 10).max(3)
        } else {
            0
        }),
    ])
    .areas(area);
    header::title(canvas, title.inner(Margin::new(1, 0)));
    header::draw_banners(canvas, notices, &banners);
    let places = Layout::horizontal(figures.iter().map(|own| Length(width_at(own, scale))))
        .flex(ratatui::layout::Flex::SpaceEvenly);
    for (place, (name, (value, ink))) in places
        .split(numerals.inner(Margin::new(0, u16::from(canvas.roomy))))
        .iter()
        .zip(&figures)
    {
        let lines = large(value, scale)
            .into_iter()
            .map(|line| canvas.cell(line, *ink).centered());
        canvas.lines(
            *place,
            [Line::default()]
                .into_iter()
                .chain(lines)
                .chain([Line::from(canvas.strong(name, Ink::Dim)).centered()])
                .collect::<Vec<_>>(),
        );
    }
    let inner = canvas.panel(clusters, "Clusters", "");
    canvas.table(
        inner,
        &[],
        app.views
            .iter()
            .map(|view| cluster_row(canvas, view))
            .collect(),
    );
    let worst = app
        .views
        .iter()
        .filter_map(|view| Some((view, *steady(view).first()?)))
        .min_by_key(|(_, wait)| wait.impact());
    let warning = app
        .views
        .iter()
        .flat_map(|view| &view.report.warnings)
        .next();
    let (name, words) = match (worst, warning) {
        (Some((view, wait)), _) => (
            format!(
                "Why is {} waiting in {}?",
                wait.workload.name(),
                app.label(&view.snapshot.target)
            ),
            answer::wait(wait, &[], now, true),
        ),
        (None, Some(warning)) => ("Warning".to_owned(), answer::warning(warning)),
        (None, None) => ("Why".to_owned(), Page::default()),
    };
    let [page, side] = Layout::horizontal([
        Fill(1),
        Length(if area.width >= 150 {
            area.width * 2 / 5
        } else {
            0
        }),
    ])
    .areas(page);
    let pools = why::pools_for(app, worst.map(|(_, wait)| wait));
    let [table, chart] =
        Layout::vertical([Length(canvas.fitted(pools.len(), side.height / 2)), Fill(1)])
            .areas(side);
    let inner = canvas.panel(table, "Reservation", why::SIZES);
    why::reservation(canvas, inner, &pools);
    pools
        .first()
        .filter(|_| !chart.is_empty())
        .into_iter()
        .for_each(|pool| super::capacity::chart(canvas, chart, pool));
    let inner = canvas.panel(page, &name, "");
    canvas.brief(inner, words);
    let inner = canvas.panel(done, "Resolved", "kept for ten minutes");
    let line =
        |(followed, (at, wait)): &(&crate::ui::app::Followed, &(crate::model::Time, Arc<Wait>))| {
            canvas.cell(
                format!(
                    "✔ {} in {} waited {}, until {} ago",
                    wait.workload.name(),
                    app.label(&followed.view.snapshot.target),
                    *at - wait.since,
                    now - *at
                ),
                Ink::Good,
            )
        };
    canvas.lines(inner, resolved.iter().map(line).collect::<Vec<_>>());
    let inner = canvas.panel(map, "GPUs by host", "■ held  □ free  ◌ booting  ✖ missing");
    why::gpu_map(canvas, inner);
}
