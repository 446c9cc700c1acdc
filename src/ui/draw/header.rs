//! The top of the screen: where, how fresh, the five signals, and the tabs.

use ratatui::{
    layout::{Margin, Rect},
    text::{Line, Span},
};
use strum::IntoEnumIterator;

use super::canvas::{Canvas, trend_mark};
use crate::{
    engine::View,
    explain::{Outlook, words::and},
    model::*,
    output::{answer, wrap},
    ui::{
        Action,
        app::{App, Held, Mode},
        items::Tab,
        look::Ink,
    },
};

/// The figures of some targets together.
#[derive(Default)]
pub struct Signals {
    pub waiting: u32,
    pub oldest: Option<Time>,
    pub stuck: bool,
    /// Every wait would have been seen.
    pub sure: bool,
    pub gpus: Option<(usize, usize)>,
    pub launch_errors: Option<usize>,
    pub reclaim: Option<(ReservationId, Time)>,
}

impl Signals {
    pub fn of(views: &[std::sync::Arc<View>], now: Time) -> Self {
        let waits = || views.iter().flat_map(|view| &view.report.waits);
        let read = |kind| {
            views
                .iter()
                .any(|view| view.snapshot.source(kind).status().complete)
        };
        let (held, idle) = views.iter().fold((0, 0), |(held, idle), view| {
            (held + view.survey.gpus.held, idle + view.survey.gpus.idle)
        });
        let blocks = views
            .iter()
            .flat_map(|view| &view.survey.blocks)
            .filter(|block| block.used && block.reservation.ends_at > Some(now));
        Self {
            waiting: waits().fold(0, |sum, wait| sum.saturating_add(wait.count)),
            oldest: waits().map(|wait| wait.since).min(),
            stuck: waits().any(|wait| wait.outlook != Outlook::Progressing),
            sure: views.iter().all(|view| view.sees_every_wait()),
            gpus: read(Kind::Hosts).then_some((held, held + idle)),
            launch_errors: read(Kind::Activities).then(|| {
                views
                    .iter()
                    .flat_map(|view| &view.survey.pools)
                    .map(|pool| pool.errors_in_10m)
                    .sum()
            }),
            reclaim: blocks
                .filter_map(|block| Some((block.reservation.id.clone(), block.reclaim_at?)))
                .min_by_key(|(_, at)| *at),
        }
    }

    pub fn waiting(&self) -> (String, Ink) {
        match (self.waiting, self.sure) {
            (0, true) => ("0".to_owned(), Ink::Good),
            (0, false) => ("?".to_owned(), Ink::Warning),
            (count, _) => (
                count.to_string(),
                if self.stuck { Ink::Bad } else { Ink::Accent },
            ),
        }
    }

    pub fn gpus(&self) -> (String, Ink) {
        (
            self.gpus
                .map_or("?".to_owned(), |(held, all)| format!("{held}/{all}")),
            Ink::Text,
        )
    }

    pub fn launch_errors(&self) -> (String, Ink) {
        self.launch_errors
            .map_or(("?".to_owned(), Ink::Warning), |errors| {
                (
                    errors.to_string(),
                    if errors > 0 { Ink::Bad } else { Ink::Good },
                )
            })
    }

    pub fn reclaim(&self, now: Time) -> Option<(String, Ink)> {
        let left = self.reclaim.as_ref()?.1 - now;
        Some((
            left.countdown(),
            if left < Secs::hours(2) {
                Ink::Bad
            } else if left < Secs::hours(24) {
                Ink::Warning
            } else {
                Ink::Text
            },
        ))
    }
}

/// What nobody may miss: that this is not now, or not everything.
pub fn banners(app: &App) -> Vec<(String, Ink)> {
    let (mut banners, keymap) = (Vec::new(), &app.options.keymap);
    if let Some(Held::Past(_)) = app.held {
        let keys = [Action::Earlier, Action::Later, Action::Live].map(|action| keymap.name(action));
        let (at, ago) = (
            app.now().format("%b %-d %H:%M:%S UTC"),
            app.clock - app.now(),
        );
        banners.push((
            format!(
                "HISTORY  {at}, {ago} ago.  {} {} step,  {} back to live",
                keys[0], keys[1], keys[2]
            ),
            Ink::Command,
        ));
    }
    if app.views.is_empty() {
        banners.push(("No cluster is being read.".to_owned(), Ink::Warning));
    }
    let stale: Vec<_> = app
        .views
        .iter()
        .filter_map(|view| Some((app.label(&view.snapshot.target), app.staleness(view)?)))
        .collect();
    if let Some(age) = stale.iter().map(|(_, age)| *age).max() {
        banners.push((
            format!(
                "STALE  {} could not be read for {age}. This is the last good data.",
                and(stale.iter().map(|(name, _)| name))
            ),
            Ink::Bad,
        ));
    }
    let gaps = || app.views.iter().flat_map(|view| &view.report.gaps);
    let calls = and(gaps().map(|gap| &gap.call));
    match (
        gaps().find(|gap| gap.fault == Fault::Credentials),
        gaps().next(),
    ) {
        (Some(gap), _) => banners.push((answer::gap(gap), Ink::Bad)),
        (None, Some(gap)) if *gap.call == calls => {
            let statuses = app.views.iter().flat_map(|view| {
                Kind::ALL
                    .iter()
                    .map(|kind| view.snapshot.source(*kind).status())
            });
            let read_at = statuses
                .filter(|status| status.error.is_some())
                .filter_map(|status| status.read_at)
                .min();
            banners.push((
                format!(
                    "{}{}",
                    answer::gap(gap),
                    read_at.map_or(String::new(), |at| format!(
                        " (last read {} ago)",
                        app.now() - at
                    ))
                ),
                Ink::Warning,
            ));
        }
        (None, Some(_)) => banners.push((
            format!(
                "{}: {calls}",
                if gaps().all(|gap| gap.fault == Fault::Denied) {
                    "Denied"
                } else {
                    "Not read"
                }
            ),
            Ink::Warning,
        )),
        (None, None) => {}
    }
    banners
}

pub fn banner_lines(banners: &[(String, Ink)], width: u16) -> Vec<(String, Ink)> {
    let width = usize::from(width).saturating_sub(2);
    let lines = |(text, ink): &(String, Ink)| {
        wrap(text, width)
            .iter()
            .take(3)
            .map(|line| (format!(" {line}"), *ink))
            .collect::<Vec<_>>()
    };
    banners.iter().flat_map(lines).collect()
}

pub fn draw_banners(canvas: &mut Canvas, area: Rect, banners: &[(String, Ink)]) {
    for (row, (text, ink)) in area.rows().zip(banner_lines(banners, area.width)) {
        canvas.line(row, 0, Span::raw(text));
        canvas.buffer.set_style(row, canvas.look.banner(ink));
    }
}

pub fn feed(canvas: &Canvas) -> Line<'static> {
    let (app, now) = (canvas.app, canvas.app.now());
    let oldest = app
        .views
        .iter()
        .map(|view| view.snapshot.taken_at)
        .min()
        .unwrap_or(now);
    let loading: Vec<_> = app
        .views
        .iter()
        .map(|view| &view.snapshot)
        .filter(|snapshot| snapshot.loading)
        .collect();
    let (state, ink) = match (&app.held, app.options.mode) {
        (Some(Held::Past(_)), _) => ("○ history".to_owned(), Ink::Command),
        (Some(Held::Paused(_)), _) => (
            format!("○ PAUSED ({} resumes)", canvas.key(Action::Pause)),
            Ink::Warning,
        ),
        (None, Mode::Demo) => (format!("● demo {}×", app.speed), Ink::Command),
        (None, Mode::File) => (
            format!("○ snapshot of {}", now.format("%b %-d")),
            Ink::Command,
        ),
        (None, Mode::Live) if app.views.is_empty() => ("○ no cluster".to_owned(), Ink::Warning),
        (None, Mode::Live) if !loading.is_empty() => {
            let (read, all) = loading.iter().fold((0, 0), |(read, all), own| {
                (
                    read + own.tasks.len(),
                    all + own.cluster().map_or(0, |c| c.task_count as usize),
                )
            });
            (
                format!("◐ reading, {read}/{} tasks", all.max(read)),
                Ink::Accent,
            )
        }
        (None, Mode::Live) if app.views.iter().any(|view| app.staleness(view).is_some()) => {
            ("✖ STALE".to_owned(), Ink::Bad)
        }
        (None, Mode::Live) => (
            format!("● live, {} ago", now - oldest),
            if app.views.iter().all(|view| view.sees_every_wait()) {
                Ink::Good
            } else {
                Ink::Warning
            },
        ),
    };
    Line::from(vec![
        canvas.span(format!(" {state}"), ink),
        canvas.span(now.format("  %H:%M:%S UTC"), Ink::Dim),
    ])
    .right_aligned()
}

pub fn title(canvas: &mut Canvas, area: Rect) {
    let place = match &canvas.app.views[..] {
        [only] => {
            let Target {
                account,
                region,
                cluster,
                profile,
            } = &only.snapshot.target;
            format!(
                "{cluster} · {region} · {}",
                profile.as_deref().unwrap_or(account)
            )
        }
        views => format!("{} clusters", views.len()),
    };
    let feed = feed(canvas);
    let left = Rect {
        width: area.width.saturating_sub(feed.width() as u16),
        ..area
    };
    canvas.line(
        left,
        0,
        vec![
            canvas.strong("ecswhy  ", Ink::Accent),
            canvas.span(place, Ink::Text),
        ],
    );
    canvas.line(area, 0, feed);
}

pub fn draw(canvas: &mut Canvas, area: Rect, banners: &[(String, Ink)]) {
    let (app, now, inner) = (canvas.app, canvas.app.now(), area.inner(Margin::new(1, 0)));
    title(canvas, inner);
    let (signals, wide) = (Signals::of(&app.views, now), area.width >= 110);
    let mut spans = Vec::new();
    let mut signal = |name: &str, (value, ink): (String, Ink), rest: String| {
        spans.extend([
            canvas.span(format!("{name} "), Ink::Dim),
            canvas.strong(value, ink),
            canvas.span(rest, Ink::Text),
            Span::raw(if wide { "    " } else { "  " }),
        ]);
    };
    let oldest = signals
        .oldest
        .map_or(String::new(), |since| format!(" oldest {}", now - since));
    signal(
        "WAITING",
        signals.waiting(),
        format!("{}{oldest}", trend_mark(app.trend(None))),
    );
    signal("GPUs", signals.gpus(), String::new());
    signal(
        "LAUNCH ERRORS",
        signals.launch_errors(),
        if wide { " in 10m" } else { "/10m" }.to_owned(),
    );
    if let Some((countdown, (id, _))) = signals.reclaim(now).zip(signals.reclaim.as_ref()) {
        signal(
            &if wide {
                format!("BLOCK {} reclaim in", id.get(..8).unwrap_or(id))
            } else {
                "RECLAIM".to_owned()
            },
            countdown,
            String::new(),
        );
    }
    spans.pop();
    canvas.line(inner, 1, spans);
    let mut x = area.x;
    let actions = [
        Action::Why,
        Action::Hosts,
        Action::Capacity,
        Action::Blocks,
        Action::Timeline,
        Action::Checks,
    ];
    for (tab, action) in Tab::iter().zip(actions) {
        let text = format!(" {} {tab} ", canvas.key(action));
        let place = Rect {
            x,
            y: area.y + 2,
            width: text.len() as u16,
            height: 1,
        }
        .intersection(area);
        x += text.len() as u16 + 1;
        canvas.line(
            place,
            0,
            Span::styled(
                text,
                if tab == app.tab {
                    canvas.look.banner(Ink::Accent)
                } else {
                    canvas.look.ink(Ink::Dim)
                },
            ),
        );
        canvas.hits.tabs.push((place, tab));
    }
    draw_banners(
        canvas,
        Rect {
            y: area.y + 3,
            height: area.height.saturating_sub(3),
            ..area
        },
        banners,
    );
}
