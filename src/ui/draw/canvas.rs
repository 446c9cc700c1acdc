//! The pieces that every panel is drawn from.

use ratatui::{
    buffer::Buffer,
    layout::{Margin, Rect},
    text::{Line, Span},
    widgets::{Block, BorderType, Borders, Widget},
};

use crate::{
    explain::{Outlook, Passage},
    output::{Page, Role, Row, wrap},
    survey::{Cell, HostRow},
    ui::{
        Action, Look,
        app::{App, Hits},
        items::{Item, Subject},
        look::Ink,
        pages,
    },
};

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub app: &'a App,
    pub look: &'a Look,
    /// There is room for whole borders.
    pub roomy: bool,
    pub hits: Hits,
    pub first_row: usize,
    pub scroll: usize,
    /// The page goes on below what is shown.
    pub more: bool,
}

pub type Cells = Vec<Line<'static>>;

/// Colour is never the only signal.
pub fn outlook_mark(outlook: Outlook) -> (&'static str, Ink) {
    match outlook {
        Outlook::Blocked => ("✖", Ink::Bad),
        Outlook::Retrying => ("↻", Ink::Bad),
        Outlook::Unknown => ("?", Ink::Warning),
        Outlook::Progressing => ("◐", Ink::Accent),
    }
}

pub fn trend_mark(trend: std::cmp::Ordering) -> &'static str {
    ["↓", "", "↑"][(trend as i8 + 1) as usize]
}

/// The last `width` values, against `top`. It stops short of a full cell, so that rows do not run together.
pub fn sparkline(values: impl DoubleEndedIterator<Item = f64>, top: f64, width: usize) -> String {
    let bar =
        |value: f64| ['▁', '▂', '▃', '▄', '▅', '▆'][((value / top * 5.0).round() as usize).min(5)];
    let mut bars: Vec<_> = values.rev().take(width).map(bar).collect();
    bars.resize(width, ' ');
    bars.into_iter().rev().collect()
}

impl Canvas<'_> {
    pub fn span(&self, text: impl ToString, ink: Ink) -> Span<'static> {
        Span::styled(text.to_string(), self.look.ink(ink))
    }

    pub fn strong(&self, text: impl ToString, ink: Ink) -> Span<'static> {
        Span::styled(text.to_string(), self.look.bold(ink))
    }

    pub fn cell(&self, text: impl ToString, ink: Ink) -> Line<'static> {
        self.span(text, ink).into()
    }

    pub fn gpu(&self, cell: Cell) -> Span<'static> {
        match cell {
            Cell::Held => self.span("■", Ink::Accent),
            Cell::Shared => self.span("◧", Ink::Command),
            Cell::Free => self.span("□", Ink::Good),
            Cell::Missing => self.span("✖", Ink::Bad),
            Cell::Coming => self.span("◌", Ink::Warning),
        }
    }

    /// A host's GPUs, spaced where there is room to count them.
    pub fn gpus(&self, host: &HostRow, spaced: bool) -> Line<'static> {
        let spans = host
            .cells
            .iter()
            .flat_map(|(cell, _)| [Span::raw(if spaced { " " } else { "" }), self.gpu(*cell)]);
        spans.skip(1).collect()
    }

    /// One line, with an ellipsis if it does not fit.
    pub fn line(&mut self, area: Rect, row: usize, line: impl Into<Line<'static>>) {
        let (line, area) = (line.into(), area.intersection(self.buffer.area));
        let Some(area) = area.rows().nth(row).filter(|area| area.width > 0) else {
            return;
        };
        let cut = line.width() > usize::from(area.width);
        if cut { line.left_aligned() } else { line }.render(
            Rect {
                width: area.width - u16::from(cut),
                ..area
            },
            self.buffer,
        );
        if cut {
            self.buffer
                .set_string(area.right() - 1, area.y, "…", self.look.ink(Ink::Dim));
        }
    }

    pub fn lines(&mut self, area: Rect, lines: impl IntoIterator<Item = Line<'static>>) {
        lines
            .into_iter()
            .take(area.height.into())
            .enumerate()
            .for_each(|(row, line)| self.line(area, row, line));
    }

    /// The rows that a panel's frame takes.
    pub fn frame_height(&self) -> u16 {
        1 + u16::from(self.roomy)
    }

    /// Draws a frame, and returns what is inside it.
    pub fn panel(&mut self, area: Rect, title: &str, note: &str) -> Rect {
        let mut block = Block::new().borders(if self.roomy {
            Borders::ALL
        } else {
            Borders::TOP
        });
        block = block
            .border_type(BorderType::Rounded)
            .border_style(self.look.ink(Ink::Border));
        if !note.is_empty() && title.len() + note.chars().count() + 8 <= area.width.into() {
            block = block.title(self.cell(format!(" {note} "), Ink::Dim).right_aligned());
        }
        let inner = block.inner(area).inner(Margin::new(1, 0));
        block
            .title(Line::from(vec![
                self.span("─", Ink::Border),
                self.strong(format!(" {title} "), Ink::Accent),
            ]))
            .render(area, self.buffer);
        inner
    }

    /// Columns as wide as their widest cell. Those that do not fit are left out, from the right.
    pub fn table(&mut self, area: Rect, heading: &[&str], rows: Vec<Cells>) {
        let heading: Cells = heading
            .iter()
            .map(|text| self.cell(text, Ink::Dim))
            .collect();
        let widest = |column: usize| {
            rows.iter()
                .chain([&heading])
                .filter_map(|row| row.get(column))
                .map(Line::width)
                .max()
        };
        let mut widths: Vec<_> = (0..).map_while(widest).collect();
        let last = widths.len().saturating_sub(1);
        widths
            .iter_mut()
            .take(last)
            .for_each(|width| *width = (*width).min(usize::from(area.width) / 3 + 2));
        for (row, cells) in (!heading.is_empty())
            .then_some(heading)
            .into_iter()
            .chain(rows)
            .enumerate()
        {
            let mut x = area.x;
            for (column, (cell, width)) in cells
                .into_iter()
                .zip(&widths)
                .enumerate()
                .filter(|(_, (_, width))| **width > 0)
            {
                let (left, width) = (area.right().saturating_sub(x), (*width).min(1000) as u16);
                if width > left && (column < last || left < 6) {
                    break;
                }
                self.line(
                    Rect {
                        x,
                        width: width.min(left),
                        ..area
                    },
                    row,
                    cell,
                );
                x = x.saturating_add(width + 2);
            }
        }
    }

    /// The tab's rows in a panel, scrolled to the selection. Only the rows in sight are built.
    pub fn list(
        &mut self,
        area: Rect,
        title: &str,
        heading: &[&str],
        empty: &str,
        cells: impl Fn(&Self, &Item, Subject) -> Cells,
    ) {
        let app = self.app;
        let head = u16::from(!heading.is_empty());
        let height = usize::from(area.height.saturating_sub(self.frame_height() + head));
        let position = if app.items.len() > height {
            format!("{} of {} · ", app.selected + 1, app.items.len())
        } else {
            String::new()
        };
        let inner = self.panel(area, title, &format!("{position}by {}", app.order_name()));
        if app.items.is_empty() {
            let text = if app.filter.value().is_empty() {
                empty
            } else {
                "Nothing matches the filter."
            };
            return self.lines(
                inner,
                wrap(text, inner.width.into())
                    .iter()
                    .map(|line| self.cell(line, Ink::Dim))
                    .collect::<Vec<_>>(),
            );
        }
        let lowest = (app.selected + 1).saturating_sub(height.max(1));
        self.first_row = self
            .first_row
            .min(app.items.len().saturating_sub(height))
            .clamp(lowest, app.selected);
        let several = app.views.len() > 1;
        let row = |item: &Item| {
            let cluster =
                several.then(|| self.cell(app.label(&item.view.snapshot.target), Ink::Dim));
            Some(
                cluster
                    .into_iter()
                    .chain(cells(self, item, item.subject()?))
                    .collect(),
            )
        };
        let rows = app
            .items
            .iter()
            .skip(self.first_row)
            .take(height)
            .filter_map(row)
            .collect();
        let heading: Vec<_> = (several && head > 0)
            .then_some("CLUSTER")
            .into_iter()
            .chain(heading.iter().copied())
            .collect();
        self.table(
            Rect {
                x: inner.x + 1,
                width: inner.width.saturating_sub(1),
                ..inner
            },
            &heading,
            rows,
        );
        self.hits.list = Rect {
            x: inner.x.saturating_sub(1),
            y: inner.y + head,
            width: inner.width + 2,
            height: height as u16,
        }
        .intersection(area);
        if let Some(selected) = self.hits.list.rows().nth(app.selected - self.first_row) {
            self.line(selected, 0, self.span("▶", Ink::Accent));
            self.buffer.set_style(selected, self.look.selected());
        }
    }

    fn row_lines(&self, row: &Row, width: usize) -> Vec<Line<'static>> {
        let (mark, mark_ink) = match row.role {
            Role::Path(Passage::Passed) => ("✔ ", Ink::Good),
            Role::Path(Passage::Noted) => ("· ", Ink::Dim),
            Role::Path(Passage::UnderWay) => ("◐ ", Ink::Accent),
            Role::Path(Passage::Stuck) => ("✖ ", Ink::Bad),
            Role::Path(Passage::NotKnown) => ("? ", Ink::Warning),
            Role::Path(Passage::NotReached) => ("  ", Ink::Dim),
            _ => ("", Ink::Dim),
        };
        let style = match row.role {
            Role::Title(_) | Role::Headline => self.look.bold(Ink::Text),
            Role::Path(Passage::Stuck | Passage::UnderWay | Passage::NotKnown) => {
                self.look.bold(mark_ink)
            }
            Role::Aside | Role::Undo | Role::Columns | Role::Path(Passage::NotReached) => {
                self.look.ink(Ink::Dim)
            }
            Role::Risk => self.look.ink(if row.text.contains("OUTAGE") {
                Ink::Bad
            } else {
                Ink::Warning
            }),
            Role::Command => self.look.ink(Ink::Command),
            _ => self.look.ink(Ink::Text),
        };
        let indent = mark.chars().count() + row.label.len();
        let lines = if matches!(row.role, Role::Fixed | Role::Columns) {
            vec![(&row.text).into()]
        } else {
            wrap(&row.text, width.saturating_sub(indent))
        };
        let line = |(index, text): (usize, &std::borrow::Cow<str>)| {
            let label = if row.role == Role::Step {
                self.strong(&row.label, Ink::Good)
            } else {
                self.span(&row.label, Ink::Dim)
            };
            let lead = if index == 0 {
                vec![self.span(mark, mark_ink), label]
            } else {
                vec![Span::raw(" ".repeat(indent))]
            };
            Line::from_iter(
                lead.into_iter()
                    .chain([Span::styled(text.to_string(), style)]),
            )
        };
        lines.iter().enumerate().map(line).collect()
    }

    /// A page that does not scroll, without its evidence and commands.
    pub fn brief(&mut self, area: Rect, mut page: Page) {
        page.0
            .retain(|row| !matches!(row.role, Role::Aside | Role::Command | Role::Undo));
        let lines: Vec<_> = page
            .0
            .iter()
            .take(area.height.into())
            .flat_map(|row| self.row_lines(row, area.width.into()))
            .collect();
        self.lines(area, lines);
    }

    /// The page that the scroll keys move. A tight one drops its empty rows.
    pub fn page(&mut self, area: Rect, page: &Page) {
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let rows = || {
            page.0
                .iter()
                .filter(|row| height >= 14 || row.role != Role::Blank)
        };
        let heights: Vec<_> = rows()
            .map(|row| {
                if row.role == Role::Fixed {
                    1
                } else {
                    self.row_lines(row, width).len()
                }
            })
            .collect();
        let total: usize = heights.iter().sum();
        self.scroll = self.scroll.min(total.saturating_sub(height));
        let (mut above, mut lines) = (0, Vec::new());
        for (row, own) in rows().zip(heights) {
            if above + own > self.scroll && lines.len() < height {
                lines.extend(
                    self.row_lines(row, width)
                        .into_iter()
                        .skip(self.scroll.saturating_sub(above)),
                );
            }
            above += own;
        }
        self.lines(area, lines);
        self.hits.page = area;
        self.more = total > self.scroll + height;
    }

    /// The page about the selected row.
    pub fn selected_page(&mut self, area: Rect) {
        let app = self.app;
        let Some((item, subject)) = app.item().zip(app.subject()) else {
            return;
        };
        let note = if let Subject::Wait(wait) = subject {
            wait.cause.code.as_str()
        } else {
            ""
        };
        let inner = self.panel(area, &pages::title(subject), note);
        self.page(
            inner,
            &pages::page(item, app.now(), &app.options.zone, inner.height < 18),
        );
    }

    pub fn key(&self, action: Action) -> &str {
        self.app.options.keymap.name(action)
    }

    /// The height of a panel for `rows` rows, at most `most`.
    pub fn fitted(&self, rows: usize, most: u16) -> u16 {
        (rows.clamp(1, 1000) as u16 + self.frame_height()).min(most)
    }
}
