//! The Blocks view.

use ratatui::{
    layout::{Constraint::*, Layout, Rect},
    text::Line,
};

use super::Tab;
use crate::{
    engine::{Interest, View},
    model::*,
    output::{Page, Role},
    survey::{BlockRow, Deadline, Words},
    ui::{
        App,
        draw::{Canvas, Cells},
        look::Ink,
        row::{Row, shared},
    },
};

pub const TAB: Tab = Tab {
    name: "blocks",
    label: "Blocks",
    noun: Some("block"),
    orders: &["end", "name"],
    interest: Interest {
        blocks: true,
        ..Interest::NONE
    },
    applies: |view| !view.survey.blocks.is_empty(),
    rows: |view| shared(&view.survey.blocks),
    draw,
};

const SOON: Secs = Secs::hours(24);
const IMMINENT: Secs = Secs::hours(1);

/// The words that go before the time left.
pub fn lead_of(deadline: Deadline) -> &'static str {
    match deadline {
        Deadline::Start => "starts in",
        Deadline::Extend => "extend within",
        Deadline::Checkpoint => "checkpoint in",
        Deadline::Reclaim => "reclaim in",
        Deadline::End => "ends in",
    }
}

/// What to do before it, for a reader who is told the time left apart.
pub fn call_of(deadline: Deadline) -> &'static str {
    match deadline {
        Deadline::Start => "not started",
        Deadline::Extend => "left to extend",
        Deadline::Checkpoint => "left to checkpoint",
        Deadline::Reclaim => "checkpoint now",
        Deadline::End => "being reclaimed",
    }
}

pub fn ink_of(deadline: Deadline, left: Secs) -> Ink {
    match deadline {
        Deadline::Start => Ink::Text,
        _ if left < IMMINENT => Ink::Bad,
        _ if left < SOON => Ink::Warning,
        _ => Ink::Text,
    }
}

pub fn next_step(block: &BlockRow, now: Time) -> Option<(String, Ink)> {
    let (at, deadline) = block.next_deadline(now)?;
    let words = match deadline {
        Deadline::Reclaim => format!("checkpoint now; {} left", at - now),
        Deadline::End if block.reclaim_at.is_some() => "being reclaimed".to_owned(),
        _ => format!("{} {}", lead_of(deadline), (at - now).countdown()),
    };
    Some((words, ink_of(deadline, at - now)))
}

/// Its life from start to end: spent, still usable, and being reclaimed.
fn window(canvas: &Canvas, block: &BlockRow, width: i64) -> Line<'static> {
    let start = block.reservation.starts_at;
    let now = canvas.app.now();
    let Some(end) = block.reservation.ends_at else {
        return canvas.cell("no end date", Ink::Dim);
    };
    let usable = width - i64::from(block.reclaim_at.is_some());
    let length = (block.reclaim_at.unwrap_or(end) - start).0.max(1);
    let spent = ((now - start).0.clamp(0, length).saturating_mul(usable) / length).min(usable);
    let part = |glyph: &str, count: i64, ink| canvas.span(glyph.repeat(count.max(0) as usize), ink);
    Line::from(vec![
        part("░", spent, Ink::Dim),
        part(
            "█",
            usable - spent,
            if start > now { Ink::Accent } else { Ink::Good },
        ),
        part("▒", width - usable, Ink::Bad),
    ])
}

impl Row for BlockRow {
    fn name(&self) -> &str {
        &self.reservation.id
    }

    fn words(&self, _: &View) -> Words {
        let reservation = &self.reservation;
        Words::new(&[
            &reservation.id,
            &reservation.type_name,
            &reservation.zone,
            self.noun,
            &self.care.details.join(" "),
        ])
    }

    fn cells(&self, _: &View, canvas: &Canvas) -> Cells {
        let reservation = &self.reservation;
        let screen = canvas.buffer.area.width;
        let width = (screen.saturating_sub(72) + 4).min(screen / 4);
        let (next, ink) = next_step(self, canvas.app.now()).unwrap_or(("-".to_owned(), Ink::Dim));
        vec![
            canvas.cell(
                &reservation.id,
                if self.used { Ink::Text } else { Ink::Dim },
            ),
            canvas.cell(
                format!("{} {}", reservation.count, reservation.type_name),
                Ink::Text,
            ),
            canvas.strong(next, ink).into(),
            window(canvas, self, width.into()),
            canvas.cell(&reservation.zone, Ink::Dim),
            canvas.cell(&reservation.state, Ink::Dim),
            canvas.cell(self.noun, Ink::Dim),
        ]
    }

    fn title(&self, _: &View, name: &str) -> String {
        format!("{} {name}", self.noun)
    }

    fn page(&self, _: &View, app: &App) -> Page {
        let now = app.now();
        let told = &app.options.view_options.clock;
        let local = if *told == Clock::default() {
            &app.options.local
        } else {
            told
        };

        let mut table = vec![["", "IN", "UTC", "LOCAL"].map(String::from).into()];
        for (at, deadline) in self.deadlines() {
            let what = match deadline {
                Deadline::Start if at <= now => continue,
                Deadline::Start => "Starts",
                Deadline::Extend => "Extend by",
                Deadline::Checkpoint => "Checkpoint by",
                Deadline::Reclaim => "Reclaim starts",
                Deadline::End => "Ends",
            };
            let left = if at > now {
                (at - now).countdown()
            } else {
                "passed".to_owned()
            };
            table.push(vec![
                what.to_owned(),
                left,
                at.format("%b %-d %H:%M"),
                local.format(at, "%a %H:%M %Z"),
            ]);
        }

        let mut page = Page::default();
        page.table(&table)
            .gap()
            .add_all(Role::Plain, &self.care.details);
        if !self.used {
            page.add(Role::Aside, "This cluster does not launch into it.");
        }
        page.gap().steps(&self.care.steps);
        page
    }

    fn link(&self) -> Link<'_> {
        Link::Reservation(&self.reservation.id)
    }
}

fn draw(canvas: &mut Canvas, area: Rect) {
    let list = canvas.fitted(canvas.app.items.len() + 1, area.height * 2 / 5);
    let [list, page] = Layout::vertical([Length(list), Fill(1)]).areas(area);
    let empty = if canvas
        .app
        .views
        .iter()
        .all(|view| view.snapshot.is_whole(SourceKind::Reservations))
    {
        "There is no Capacity Block or dated reservation."
    } else {
        "The reservations have not been read."
    };

    let heading = [
        "RESERVATION",
        "INSTANCES",
        "NEXT",
        "WINDOW",
        "AZ",
        "STATE",
        "KIND",
    ];
    canvas.list(list, "Blocks: ░ spent █ usable ▒ reclaim", &heading, empty);
    canvas.selected_page(page);
}
