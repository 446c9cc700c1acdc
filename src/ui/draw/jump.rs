//! The prompt of `:`, with what it matches.

use ratatui::{
    layout::{Constraint::*, Layout, Rect},
    widgets::{Clear, Widget},
};

use super::Canvas;
use crate::{
    model::clean,
    ui::{
        jump::{Goal, Jump, Match},
        look::Ink,
    },
};

const MOST_ROWS: u16 = 12;

/// Where it is, or what going there does.
fn note(canvas: &Canvas, found: &Match) -> String {
    let app = canvas.app;
    match &found.goal {
        Goal::Row(_, item) if app.followed.len() > 1 => app.label(&item.view.snapshot.target),
        Goal::Task(_, workload, _) => app.short_name(workload.name()).to_owned(),
        Goal::Switch(_) if found.noun == "target" => "read it instead".to_owned(),
        Goal::Switch(_) => "read all its clusters instead".to_owned(),
        _ => String::new(),
    }
}

pub fn draw(canvas: &mut Canvas, area: Rect, jump: &Jump) {
    let height = canvas.fitted(usize::from(MOST_ROWS), area.height / 2);
    let [_, panel, prompt] = Layout::vertical([Fill(1), Length(height), Length(1)]).areas(area);
    Clear.render(panel.union(prompt), canvas.buffer);
    canvas
        .buffer
        .set_style(panel.union(prompt), canvas.look.ground());

    let inner = canvas.panel(panel, "Jump", "↑ ↓ choose · enter go · esc close");
    let typed = clean(jump.input.value());
    canvas.line(
        prompt,
        0,
        canvas.strong(format!(" :{typed}█"), Ink::Warning),
    );
    if jump.matches.is_empty() {
        return canvas.line(inner, 0, canvas.span("Nothing has that name.", Ink::Dim));
    }

    let first = (jump.selected + 1).saturating_sub(inner.height.max(1).into());
    for (row, found) in jump
        .matches
        .iter()
        .skip(first)
        .take(inner.height.into())
        .enumerate()
    {
        let line = vec![
            canvas.span(format!(" {:9}", found.noun), Ink::Dim),
            canvas.span(&found.name, Ink::Text),
            canvas.span(format!("  {}", note(canvas, found)), Ink::Dim),
        ];
        canvas.line(inner, row, line);
    }
    let rows = Rect {
        x: inner.x.saturating_sub(1),
        width: inner.width + 2,
        ..inner
    };
    canvas.mark_selected(rows.intersection(panel), jump.selected - first);
}
