//! What covers a view: help, details and the borderless page.

use ratatui::layout::{Constraint::*, Layout, Rect};

use super::{Canvas, footer};
use crate::{
    output::{Role, shell},
    ui::{Action, app::Layer, filter::Filter, keys::ACTIONS, look::Ink, views::TABS},
};

const LEGEND: &str = "✖ action required   ↻ AWS retrying   ◐ in progress   ? unknown   ▲ warning";

pub fn help(canvas: &mut Canvas, area: Rect) {
    let inner = canvas.panel(area, "Keys", "");
    let keymap = &canvas.app.options.keymap;
    let views: Vec<_> = (0..TABS.len())
        .map(|tab| keymap.name(Action::Show(tab)))
        .collect();

    // The footer names the keys for this screen and to quit, which leaves just enough rows at 80×24.
    let mut listed = vec![(views.concat(), "go to that view")];
    for (action, _, help) in ACTIONS
        .iter()
        .filter(|(action, ..)| !matches!(action, Action::Help | Action::Quit))
    {
        listed.push((keymap.names(*action).collect::<Vec<_>>().join(" "), help));
    }

    let [keys, legend] = Layout::vertical([Fill(1), Length(1)]).areas(Rect {
        width: inner.width.min(100),
        ..inner
    });
    let columns = Layout::horizontal([Fill(1); 2]).spacing(2).split(keys);
    for (column, lines) in columns.iter().zip(listed.chunks(listed.len().div_ceil(2))) {
        let row = |(keys, help): &(String, &str)| {
            vec![canvas.cell(keys, Ink::Accent), canvas.cell(help, Ink::Text)]
        };
        canvas.table(*column, &[], lines.iter().map(row).collect());
    }
    canvas.line(legend, 0, canvas.span(LEGEND, Ink::Dim));
}

pub fn details(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    let item = app.item();
    let is_listed = item
        .zip(app.items.get(app.selected))
        .is_some_and(|(item, listed)| listed.has_key(&item.key()));
    let (title, note) = match (app.layer, item) {
        (Some(Layer::Stock), Some(item)) if item.wait().is_some() => {
            let name = item
                .wait()
                .map_or("", |wait| app.short_name(wait.workload.name()));
            (format!("Where else can {name} run?"), "stock")
        }
        (_, Some(item)) => (canvas.title_of(item, area.width), "details"),
        (_, None) => ("Nothing is selected".to_owned(), ""),
    };

    let inner = canvas.panel(
        area,
        &title,
        if is_listed || item.is_none() {
            note
        } else {
            "gone; last known state"
        },
    );

    let search = Filter::new(app.search.value());
    let mut page = app.details.clone();
    page.0.retain(|row| {
        row.role == Role::Columns || search.admits(&format!("{} {}", row.label, row.text))
    });
    canvas.page(inner, &page);
}

pub fn plain(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    let mut page = app.page_to_copy().unwrap_or_default();
    page.gap().add_all(Role::Plain, app.link());
    for row in std::mem::take(&mut page.0) {
        if row.role == Role::Undo {
            page.add(Role::Aside, "# To undo:");
        }
        if matches!(row.role, Role::Command { .. } | Role::Undo) {
            page.add_all(Role::Fixed, shell::continued(&row.text, area.width.into()));
        } else {
            page.0.push(row);
        }
    }

    let [body, foot] = Layout::vertical([Fill(1), Length(1)]).areas(area);
    canvas.page(body, &page);
    footer::draw(canvas, foot);
}
