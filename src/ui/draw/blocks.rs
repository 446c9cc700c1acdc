//! The Blocks view.

use ratatui::{
    layout::{Constraint::*, Layout, Rect},
    text::Line,
};

use super::canvas::Canvas;
use crate::{
    model::*,
    survey::BlockRow,
    ui::{items::Subject, look::Ink},
};

/// Its life from start to end: spent, still usable, and being reclaimed.
fn window(canvas: &Canvas, block: &BlockRow, width: i64) -> Line<'static> {
    let (start, now) = (block.reservation.starts_at, canvas.app.now());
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

pub fn draw(canvas: &mut Canvas, area: Rect) {
    let [list, page] = Layout::vertical([
        Length(canvas.fitted(canvas.app.items.len() + 1, area.height * 2 / 5)),
        Fill(1),
    ])
    .areas(area);
    let (now, width) = (
        canvas.app.now(),
        i64::from((area.width.saturating_sub(66) + 4).min(area.width / 4)),
    );
    let read = canvas
        .app
        .views
        .iter()
        .all(|view| view.snapshot.is_whole(Kind::Reservations));
    let empty = if read {
        "There is no Capacity Block or dated reservation."
    } else {
        "The reservations have not been read."
    };
    let heading = [
        "RESERVATION",
        "HOSTS",
        "WINDOW",
        "NEXT",
        "ZONE",
        "STATE",
        "KIND",
    ];
    canvas.list(
        list,
        "Blocks: ░ spent █ usable ▒ reclaim",
        &heading,
        empty,
        |canvas, _, subject| {
            let Subject::Block(block) = subject else {
                return Vec::new();
            };
            let own = &block.reservation;
            let next = [
                ("starts", Some(own.starts_at)),
                ("reclaim", block.reclaim_at),
                ("ends", own.ends_at),
            ]
            .into_iter()
            .find_map(|(what, at)| Some((what, at.filter(|at| *at > now)?)));
            let pressing =
                next.is_some_and(|(what, at)| what != "starts" && at - now < Secs::hours(24));
            vec![
                canvas.cell(&own.id, if block.used { Ink::Text } else { Ink::Dim }),
                canvas.cell(format!("{} {}", own.count, own.type_name), Ink::Text),
                window(canvas, block, width),
                canvas
                    .strong(
                        next.map_or("-".to_owned(), |(what, at)| {
                            format!("{what} in {}", (at - now).countdown())
                        }),
                        if pressing { Ink::Warning } else { Ink::Text },
                    )
                    .into(),
                canvas.cell(&own.zone, Ink::Dim),
                canvas.cell(&own.state, Ink::Dim),
                canvas.cell(block.noun, Ink::Dim),
            ]
        },
    );
    canvas.selected_page(page);
}
