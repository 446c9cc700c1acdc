//! The Capacity view.

use ratatui::{
    layout::{Constraint::*, Layout, Rect},
    text::Line,
};

use super::Tab;
use crate::{
    engine::{Interest, View},
    model::{Link, Secs, Time},
    output::{Page, Role, launches},
    survey::{PoolRow, Words},
    ui::{
        App,
        draw::{Canvas, Cells, sparkline},
        look::Ink,
        row::{Row, shared},
    },
    words::count,
};

pub const TAB: Tab = Tab {
    name: "capacity",
    label: "Capacity",
    noun: Some("provider"),
    orders: &["trouble", "name"],
    interest: Interest {
        quotas: true,
        ..Interest::NONE
    },
    applies: |view| !view.survey.pools.is_empty(),
    rows: |view| shared(&view.survey.pools),
    draw,
};

const CHARTED: Secs = Secs::hours(1);
/// CloudWatch is some minutes behind.
const POINT_STANDS_FOR: Secs = Secs::minutes(4);

fn pressure(pool: &PoolRow) -> Ink {
    let over = pool
        .reservation_metric
        .last()
        .zip(pool.target)
        .is_some_and(|((_, value), target)| *value > f64::from(target));
    if over { Ink::Warning } else { Ink::Good }
}

/// The whole hundred that the metric stays under, and at least 200.
fn top(pool: &PoolRow) -> f64 {
    let values = pool.reservation_metric.iter().map(|(_, value)| *value);
    (values.fold(200.0, f64::max) / 100.0).ceil() * 100.0
}

/// The metric's recent past, its value against the target, and the group's sizes.
pub fn summary(canvas: &Canvas, pool: &PoolRow, width: usize) -> Cells {
    let value = pool
        .reservation_metric
        .last()
        .map_or("-".to_owned(), |(_, value)| format!("{value:.0}%"));
    let against = match (pool.target, &pool.group) {
        (Some(target), _) => Line::from(vec![
            canvas.strong(value, pressure(pool)),
            canvas.span(format!("/{target}"), Ink::Dim),
        ]),
        (None, _) if pool.is_of_batch => canvas.cell("Batch", Ink::Dim),
        (None, Some(_)) => canvas.cell("off", Ink::Dim),
        (None, None) => canvas.cell("managed", Ink::Dim),
    };

    let sizes = pool.group.as_ref().map(|group| {
        let short = group.in_service < group.desired as usize || group.healthy < group.in_service;
        canvas.cell(
            format!(
                "{}/{}/{}/{}",
                group.desired, group.in_service, group.healthy, group.max
            ),
            if short { Ink::Warning } else { Ink::Text },
        )
    });

    let errors = if pool.errors_in_10m > 0 {
        format!("✖ {}", pool.errors_in_10m)
    } else {
        String::new()
    };
    let spark = sparkline(
        pool.reservation_metric.iter().map(|(_, value)| *value),
        top(pool),
        width,
    );
    vec![
        canvas.cell(spark, pressure(pool)),
        against.right_aligned(),
        sizes.unwrap_or_default(),
        canvas.cell(errors, Ink::Bad),
    ]
}

/// The newest point of the metric stands until the next is overdue.
fn reservation_at(pool: &PoolRow, moment: Time) -> f64 {
    let point = pool
        .reservation_metric
        .iter()
        .rfind(|(at, _)| *at <= moment);
    match point {
        Some((at, value)) if moment - *at <= POINT_STANDS_FOR => *value,
        _ => 0.0,
    }
}

/// Draws the metric's last hour, and returns the percentage at the top of the area.
fn bars(canvas: &mut Canvas, area: Rect, pool: &PoolRow) -> f64 {
    const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

    // The target is on the edge of a row, so that what exceeds it can have another colour.
    let height = f64::from(area.height);
    let target = f64::from(pool.target.unwrap_or(100).max(1));
    let target_row = (target / top(pool) * (height - 0.5)).floor().max(1.0);

    let width = i64::from(area.width);
    for (column, cells) in (0..).zip(area.columns()) {
        let ago = Secs(CHARTED.0 * (width - 1 - column) / width);
        let rows_filled = reservation_at(pool, canvas.app.now() - ago) / target * target_row;
        let has_dash = pool.target.is_some() && column % 2 == 0;

        for (floor, cell) in (0..area.height).map(f64::from).zip(cells.rows().rev()) {
            let eighths = ((rows_filled - floor) * 8.0).round().clamp(0.0, 8.0) as usize;
            let span = if has_dash && floor == target_row && eighths == 0 {
                canvas.span("▁", Ink::Good)
            } else if floor >= target_row {
                canvas.span(EIGHTHS[eighths], Ink::Warning)
            } else {
                canvas.span(EIGHTHS[eighths], Ink::Border)
            };
            canvas.line(cell, 0, span);
        }
    }
    (target * height / target_row).round()
}

/// Draws the waiting tasks of the last hour, and under them the axis.
fn waiting_tasks(canvas: &mut Canvas, area: Rect, pool: &PoolRow) {
    let most = pool.waiting.iter().max().copied().unwrap_or(0);
    let width = usize::from(area.width);
    let counts = (0..width).map(|column| {
        let tasks = pool.waiting.get(column * pool.waiting.len() / width);
        tasks.map_or(0.0, |tasks| f64::from(*tasks))
    });
    let spark = sparkline(counts, most.max(1).into(), width);
    let ink = if most > 0 { Ink::Accent } else { Ink::Border };
    canvas.line(area, 0, canvas.span(spark, ink));

    let latest = pool.waiting.last().unwrap_or(&0);
    let tally = canvas.cell(format!("{latest} waiting now, {most} at most"), Ink::Dim);
    canvas.line(area, 1, canvas.span("1h ago", Ink::Dim));
    canvas.line(area, 1, tally.right_aligned());
}

pub fn chart(canvas: &mut Canvas, area: Rect, pool: &PoolRow) {
    let name = canvas.app.short_name(&pool.provider);
    let title = format!("CapacityProviderReservation of {name}");
    let note = match (pool.target, &pool.group) {
        (Some(target), _) => format!("dashes: the target, {target}"),
        (None, _) if pool.is_of_batch => "none: Batch scales it".to_owned(),
        (None, Some(_)) => "managed scaling is off".to_owned(),
        (None, None) => "none: ECS manages its instances".to_owned(),
    };
    let inner = canvas.panel(area, &title, &note);
    // A waiting job has no task yet, so a count of tasks would say that nothing waits.
    if pool.is_of_batch {
        let pointer = canvas.span("Jobs that wait are listed under Workloads.", Ink::Dim);
        canvas.line(inner, 0, pointer);
        return;
    }

    let [labels, plot] = Layout::horizontal([Length(8), Fill(1)]).areas(inner);
    let [graph, foot] = Layout::vertical([Fill(1), Length(2)]).areas(plot);

    let top = bars(canvas, graph, pool);
    waiting_tasks(canvas, foot, pool);

    let rows = usize::from(graph.height);
    for (row, text) in [
        (rows.saturating_sub(1), "0%".to_owned()),
        (0, format!("{top}%")),
        (rows, "waiting".to_owned()),
    ] {
        canvas.line(labels, row, canvas.span(format!("{text:>7}"), Ink::Dim));
    }
}

impl Row for PoolRow {
    fn name(&self) -> &str {
        &self.provider
    }

    fn words(&self, _: &View) -> Words {
        let group = self.group.as_ref().map_or("", |group| &group.name);
        let mut parts = vec![&self.provider, &*self.types, group];
        parts.extend(self.workloads.iter().map(|workload| workload.name()));
        Words::new(&parts)
    }

    fn cells(&self, _: &View, canvas: &Canvas) -> Cells {
        let width = usize::from(canvas.buffer.area.width / 6).min(60);
        let mut cells = vec![
            canvas
                .strong(canvas.app.short_name(&self.provider), Ink::Text)
                .into(),
        ];
        cells.extend(summary(canvas, self, width));
        cells.push(canvas.cell(&self.types, Ink::Dim));
        cells
    }

    fn page(&self, _: &View, app: &App) -> Page {
        let mut page = Page::default();
        let sizes = match &self.group {
            Some(group) => format!(
                "{} ({}): desired {}, in service {}, healthy {}, MaxSize {}",
                group.name, self.types, group.desired, group.in_service, group.healthy, group.max
            ),
            None => "none: ECS manages its instances".to_owned(),
        };
        page.section(Role::Plain, "ASG", [sizes]);

        let errors = self.errors.iter().map(|error| {
            format!(
                "{} in 10m: {}, {} {}, from {} to {}",
                error.in_10m,
                error.code.label(),
                error.type_name,
                error.zone,
                app.format(error.first, "%H:%M"),
                app.format(error.last, "%H:%M %Z")
            )
        });
        page.section(Role::Plain, "Errors", errors);

        let quotas = self.quotas.iter().map(|(class, used, limit)| {
            let used = used.map_or("?".to_owned(), |used| used.to_string());
            format!(
                "{used} of {limit} vCPUs, {} ({})",
                class.usage_class, class.code
            )
        });
        page.section(Role::Plain, "Quota", quotas);

        let launches = self.launches.as_ref().map(|curve| {
            let median = curve
                .p50_s
                .map_or(String::new(), |time| format!(", median {time}"));
            format!(
                "{} of {} requested lately launched within 2m{median}",
                launches::share(curve),
                count(curve.requests, "instance")
            )
        });
        page.section(Role::Plain, "Launches", launches);
        page
    }

    fn link(&self) -> Link<'_> {
        self.group
            .as_ref()
            .map_or(Link::Services, |group| Link::Group(&group.name))
    }
}

fn draw(canvas: &mut Canvas, area: Rect) {
    let list = canvas.fitted(canvas.app.items.len() + 1, area.height / 3);
    let page = (area.height / 4 + 1).min(12);
    let [list, graph, page] = Layout::vertical([Length(list), Fill(1), Length(page)]).areas(area);
    let heading = [
        "PROVIDER",
        "CP RESERVATION",
        "/TARGET",
        "DES/IN/OK/MAX",
        "ERRORS",
        "TYPES",
    ];
    canvas.list(
        list,
        "Capacity providers",
        &heading,
        "No capacity provider is known.",
    );
    if let Some(pool) = canvas.app.item().and_then(|item| item.get()) {
        chart(canvas, graph, pool);
        canvas.selected_page(page);
    }
}
