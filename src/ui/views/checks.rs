//! The Checks view.

use std::sync::Arc;

use ratatui::layout::{Constraint::*, Layout, Rect};

use super::Tab;
use crate::{
    check::{Issue, Severity},
    engine::{Interest, View},
    output::{Page, answer},
    survey::Words,
    ui::{
        App,
        draw::{Canvas, Cells},
        look::Ink,
        row::{Row, Rows},
    },
};

pub const TAB: Tab = Tab {
    name: "checks",
    label: "Checks",
    noun: None,
    orders: &["severity", "name"],
    interest: Interest {
        checks: true,
        ..Interest::NONE
    },
    applies: |_| true,
    rows,
    draw,
};

fn rows(view: &View) -> Rows {
    view.issues
        .iter()
        .map(|issue| Arc::new(issue.clone()) as _)
        .collect()
}

impl Row for Issue {
    fn name(&self) -> &str {
        &self.subject
    }

    fn id(&self) -> String {
        format!("{} {} {}", self.subject, self.code, self.summary)
    }

    fn words(&self, _: &View) -> Words {
        Words::new(&[
            &self.subject,
            self.code,
            &self.severity.to_string(),
            &self.summary,
        ])
    }

    fn position(&self, _: &View, _: &str) -> i64 {
        self.severity as i64
    }

    fn cells(&self, _: &View, canvas: &Canvas) -> Cells {
        let (mark, ink) = match self.severity {
            Severity::Error => ("✖", Ink::Bad),
            Severity::Warning => ("▲", Ink::Warning),
            Severity::Note => ("·", Ink::Dim),
        };
        let name = self.subject.rsplit(':').next().unwrap_or_default();
        vec![
            canvas.cell(format!("{mark} {}", self.severity), ink),
            canvas.cell(canvas.app.short_name(name), Ink::Text),
            canvas.cell(self.code, Ink::Text),
            canvas.cell(&self.summary, Ink::Dim),
        ]
    }

    fn title(&self, _: &View, name: &str) -> String {
        format!("{name}: {}", self.code)
    }

    fn page(&self, _: &View, _: &App) -> Page {
        answer::issue(self)
    }
}

fn draw(canvas: &mut Canvas, area: Rect) {
    let list = canvas.fitted(canvas.app.items.len(), area.height / 2);
    let [list, page] = Layout::vertical([Length(list), Fill(1)]).areas(area);
    let title = if canvas.app.views.iter().all(|view| view.is_fully_checked) {
        "Checks"
    } else {
        "Checks, on what has been read so far"
    };
    canvas.list(list, title, &[], "No findings.");
    canvas.selected_page(page);
}
