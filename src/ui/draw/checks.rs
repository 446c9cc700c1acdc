//! The Checks view.

use ratatui::layout::{Constraint::*, Layout, Rect};

use super::canvas::Canvas;
use crate::{
    check::Severity,
    ui::{items::Subject, look::Ink},
};

pub fn draw(canvas: &mut Canvas, area: Rect) {
    let [list, page] = Layout::vertical([
        Length(canvas.fitted(canvas.app.items.len(), area.height / 2)),
        Fill(1),
    ])
    .areas(area);
    let unread = |view: &std::sync::Arc<crate::engine::View>| {
        let mut definitions = view
            .snapshot
            .services
            .values()
            .filter_map(|service| service.primary())
            .map(|own| &own.definition);
        view.snapshot.loading
            || !view.report.gaps.is_empty()
            || definitions.any(|id| view.snapshot.definitions.get(id).is_none())
    };
    let title = if canvas.app.views.iter().any(unread) {
        "Checks, on what has been read so far"
    } else {
        "Checks"
    };
    canvas.list(
        list,
        title,
        &[],
        "Nothing was found that will make a task wait.",
        |canvas, _, subject| {
            let Subject::Issue(issue) = subject else {
                return Vec::new();
            };
            let (mark, ink) = match issue.severity {
                Severity::Error => ("✖", Ink::Bad),
                Severity::Warning => ("▲", Ink::Warning),
                Severity::Note => ("·", Ink::Dim),
            };
            vec![
                canvas.cell(format!("{mark} {}", issue.severity), ink),
                canvas.cell(&issue.subject, Ink::Text),
                canvas.cell(issue.code, Ink::Text),
                canvas.cell(&issue.summary, Ink::Dim),
            ]
        },
    );
    canvas.selected_page(page);
}
