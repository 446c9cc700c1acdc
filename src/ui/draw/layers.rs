//! What covers a view: help, details and the borderless page; and the footer.

use ratatui::{
    layout::{Constraint::*, Layout, Margin, Rect},
    text::Line,
};

use super::canvas::Canvas;
use crate::{
    explain::Code,
    output::{Role, shell, wrap},
    ui::{
        Action,
        app::{Layer, Mode},
        items::{Subject, Tab},
        keys::ACTIONS,
        look::Ink,
        pages,
    },
};

pub fn help(canvas: &mut Canvas, area: Rect) {
    let inner = canvas.panel(area, "Keys", "");
    let keymap = &canvas.app.options.keymap;
    let [keys, legend] = Layout::vertical([Fill(1), Length(1)]).areas(Rect {
        width: inner.width.min(100),
        ..inner
    });
    // The footer names the key of this screen, which leaves just enough rows at 80×24.
    let listed: Vec<_> = ACTIONS
        .iter()
        .copied()
        .filter(|(action, ..)| *action != Action::Help)
        .collect();
    for (column, actions) in Layout::horizontal([Fill(1); 2])
        .spacing(2)
        .split(keys)
        .iter()
        .zip(listed.chunks(listed.len().div_ceil(2)))
    {
        let row = |(action, _, help): &(Action, _, &str)| {
            vec![
                canvas.cell(
                    keymap.names(*action).collect::<Vec<_>>().join(" "),
                    Ink::Accent,
                ),
                canvas.cell(help, Ink::Text),
            ]
        };
        canvas.table(*column, &[], actions.iter().map(row).collect());
    }
    canvas.line(
        legend,
        0,
        canvas.span(
            "✖ needs a person   ↻ AWS retries   ◐ under way   ? not known   ▲ warning",
            Ink::Dim,
        ),
    );
}

pub fn details(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    let (title, label) = match (app.layer, app.subject()) {
        (Some(Layer::Stock), Some(Subject::Wait(wait))) => (
            format!("Where else can {} run?", wait.workload.name()),
            "stock",
        ),
        (_, Some(subject)) => (pages::title(subject), "details"),
        (_, None) => ("It is gone".to_owned(), "details"),
    };
    let inner = canvas.panel(area, &title, label);
    canvas.page(inner, &app.details);
}

pub fn plain(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    let mut page = app.page_to_copy().unwrap_or_default();
    page.gap()
        .add_all(Role::Plain, app.item().and_then(pages::link));
    for row in std::mem::take(&mut page.0) {
        if row.role == Role::Undo {
            page.add(Role::Aside, "# To undo:");
        }
        if matches!(row.role, Role::Command | Role::Undo) {
            page.add_all(Role::Fixed, shell::continued(&row.text, area.width.into()));
        } else {
            page.0.push(row);
        }
    }

    let [body, foot] = Layout::vertical([Fill(1), Length(1)]).areas(area);
    canvas.page(body, &page);
    footer(canvas, foot);
}

pub fn footer(canvas: &mut Canvas, area: Rect) {
    let (app, area) = (canvas.app, area.inner(Margin::new(1, 0)));
    if let Some(message) = &app.message {
        // A long message grows upwards, over the view.
        let lines: Vec<_> = wrap(message, area.width.into())
            .iter()
            .take(3)
            .map(|line| {
                Line::from(canvas.strong(format!("{line:0$}", area.width.into()), Ink::Warning))
            })
            .collect();
        let height = (lines.len() as u16).min(area.bottom());
        return canvas.lines(
            Rect {
                y: area.bottom() - height,
                height,
                ..area
            },
            lines,
        );
    }
    let filter = crate::model::clean(app.filter.value());
    let mut spans = Vec::from_iter((app.typing || !filter.is_empty()).then(|| {
        canvas.strong(
            format!("/{filter}{}  ", if app.typing { "█" } else { "" }),
            Ink::Warning,
        )
    }));
    let is_stock_out = matches!(app.subject(), Some(Subject::Wait(wait)) if matches!(wait.cause.code, Code::NoEc2Capacity | Code::NoSpotCapacity));
    let hints = [
        (Action::ScrollDown, "▼ more", canvas.more),
        (
            Action::Stock,
            "find GPUs",
            is_stock_out && app.layer.is_none(),
        ),
        (
            Action::Back,
            "back",
            app.layer.is_some() || app.typing || !filter.is_empty(),
        ),
        (
            Action::Down,
            "select",
            app.layer.is_none() && app.items.len() > 1,
        ),
        (
            Action::Open,
            if app.tab == Tab::Timeline {
                "go there"
            } else {
                "details"
            },
            app.layer.is_none() && !app.items.is_empty(),
        ),
        (
            Action::Earlier,
            "earlier",
            app.tab == Tab::Timeline && app.options.history.is_some(),
        ),
        (Action::Target, "cluster", app.followed.len() > 1),
        (Action::Copy, "copy", app.layer != Some(Layer::Help)),
        (Action::Filter, "filter", app.layer.is_none()),
        (Action::Wall, "wall", app.layer.is_none()),
        (Action::Faster, "faster", app.options.mode == Mode::Demo),
        (Action::Pause, "pause", app.options.mode != Mode::File),
        (Action::Sort, "sort", app.layer.is_none()),
        (Action::Theme, "theme", true),
    ];
    let hint = |action, text: &str| {
        [
            canvas.strong(canvas.key(action), Ink::Accent),
            canvas.span(format!(" {text}  "), Ink::Dim),
        ]
    };
    let last = [hint(Action::Help, "help"), hint(Action::Quit, "quit")].concat();
    for pair in hints
        .into_iter()
        .filter(|(.., shown)| *shown)
        .map(|(action, text, _)| hint(action, text))
    {
        if spans
            .iter()
            .chain(&pair)
            .chain(&last)
            .map(|span| span.width())
            .sum::<usize>()
            <= area.width.into()
        {
            spans.extend(pair);
        }
    }
    canvas.line(area, 0, [spans, last].concat());
}
