//! What keys and the mouse do.

use std::sync::Arc;

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;
use strum::IntoEnumIterator;
use tui_input::backend::crossterm::EventHandler;

use super::{
    Action,
    app::{App, Effect, Held, Layer, Mode},
    items::{Subject, Tab},
    pages,
};
use crate::{
    engine::{View, ViewOptions},
    history::{Database, FRAME_LIFE, Seek},
    model::*,
    output::{Page, Role},
};

impl App {
    pub fn handle(&mut self, event: &Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(*key),
            Event::Mouse(mouse) => self.point(*mouse),
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.message = None;
        match (key.code, key.modifiers) {
            (KeyCode::Char('c'), KeyModifiers::CONTROL) => self.effects.push(Effect::Quit),
            (KeyCode::Char('z'), KeyModifiers::CONTROL) => self.effects.push(Effect::Suspend),
            (KeyCode::Enter, _) if self.typing => self.typing = false,
            (code, _) if self.typing && !matches!(code, KeyCode::Up | KeyCode::Down) => {
                self.typing = code != KeyCode::Esc;
                self.filter.handle_event(&Event::Key(key));
                if !self.typing {
                    self.filter.reset();
                }
                self.relist();
            }
            _ => self
                .options
                .keymap
                .action(key)
                .into_iter()
                .for_each(|action| self.act(action)),
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let in_page = self.hits.page.contains(at);
        match mouse.kind {
            MouseEventKind::ScrollUp if in_page => self.scroll = self.scroll.saturating_sub(2),
            MouseEventKind::ScrollDown if in_page => self.scroll += 2,
            MouseEventKind::ScrollUp => self.act(Action::Up),
            MouseEventKind::ScrollDown => self.act(Action::Down),
            MouseEventKind::Down(MouseButton::Left) | MouseEventKind::Drag(MouseButton::Left) => {
                if let Some((_, tab)) = self.hits.tabs.iter().find(|(area, _)| area.contains(at)) {
                    self.show(*tab);
                } else if let Some((area, from, until)) =
                    self.hits.axis.filter(|(area, ..)| area.contains(at))
                {
                    self.travel(
                        from + Secs(
                            (until - from).0 * i64::from(at.x - area.x + 1) / i64::from(area.width),
                        ),
                        false,
                    );
                } else if self.hits.list.contains(at) {
                    self.select(self.first_row + usize::from(at.y - self.hits.list.y));
                }
            }
            _ => {}
        }
    }

    fn select(&mut self, row: usize) {
        (self.selected, self.scroll, self.commands_copied) =
            (row.min(self.items.len().saturating_sub(1)), 0, 0);
        if let Some(item) = self.item() {
            self.chosen.insert(self.tab, item.key());
        }
    }

    fn show(&mut self, tab: Tab) {
        (
            self.tab,
            self.layer,
            self.order,
            self.scroll,
            self.selected,
            self.options.wall,
        ) = (tab, None, 0, 0, 0, false);
        self.filter.reset();
        self.relist();
    }

    fn toggle(&mut self, layer: Layer) {
        self.plain_is_of_stock = layer == Layer::Plain && self.layer == Some(Layer::Stock);
        self.layer = Some(layer).filter(|_| self.layer != Some(layer));
        self.select(self.selected);
    }

    /// The page that the copy keys and the borderless view work on.
    pub fn page_to_copy(&self) -> Option<Page> {
        if self.shows_stock() {
            return Some(self.details.clone());
        }
        Some(pages::titled(self.item()?, self.now(), &self.options.zone))
    }

    fn copy(&mut self, text: Option<String>, what: &str) {
        let plain = self.options.keymap.name(Action::Plain);
        self.message = Some(text.as_ref().map_or(
            "There is nothing of that kind to copy here.".to_owned(),
            |_| format!("Copied {what}. If it does not paste, press {plain} and select it."),
        ));
        self.effects.extend(text.map(Effect::Copy));
    }

    fn act(&mut self, action: Action) {
        let beside = |steps: usize| {
            Tab::iter()
                .cycle()
                .skip_while(|tab| *tab != self.tab)
                .nth(steps)
                .unwrap_or_default()
        };
        let (page, now) = (
            usize::from(self.hits.page.height.saturating_sub(2).max(1)),
            self.now(),
        );
        match action {
            Action::Up if self.layer.is_some() => self.scroll = self.scroll.saturating_sub(1),
            Action::Down if self.layer.is_some() => self.scroll += 1,
            Action::Up => self.select(self.selected.saturating_sub(1)),
            Action::Down => self.select(self.selected + 1),
            Action::First => self.select(0),
            Action::Last => self.select(usize::MAX),
            Action::ScrollUp if self.hits.page.is_empty() => {
                self.select(self.selected.saturating_sub(self.hits.list.height.into()))
            }
            Action::ScrollDown if self.hits.page.is_empty() => {
                self.select(self.selected + usize::from(self.hits.list.height))
            }
            Action::ScrollUp => self.scroll = self.scroll.saturating_sub(page),
            Action::ScrollDown => self.scroll += page,
            Action::NextView => self.show(beside(1)),
            Action::PreviousView => self.show(beside(Tab::iter().len() - 1)),
            Action::Why => self.show(Tab::Why),
            Action::Hosts => self.show(Tab::Hosts),
            Action::Capacity => self.show(Tab::Capacity),
            Action::Blocks => self.show(Tab::Blocks),
            Action::Timeline => self.show(Tab::Timeline),
            Action::Checks => self.show(Tab::Checks),
            Action::Open => match self.subject() {
                Some(Subject::Moment(moment)) => self.travel(moment.last + Secs(10), false),
                Some(_) => self.toggle(Layer::Details),
                None => {}
            },
            Action::Back if self.layer.is_some() => (self.layer, self.scroll) = (None, 0),
            Action::Back if self.options.wall => self.options.wall = false,
            Action::Back if !self.filter.value().is_empty() => self.filter.reset(),
            Action::Back | Action::Live => self.held = None,
            Action::Filter => (self.typing, self.layer, self.options.wall) = (true, None, false),
            Action::Sort => self.order = (self.order + 1) % self.tab.orders().len(),
            Action::Target => {
                let keys: Vec<_> = self
                    .all_views()
                    .iter()
                    .map(|view| view.snapshot.target.key())
                    .collect();
                let next = self
                    .focus
                    .as_ref()
                    .and_then(|own| keys.iter().position(|key| key == own))
                    .map_or(0, |at| at + 1);
                self.focus = keys.get(next).filter(|_| keys.len() > 1).cloned();
            }
            Action::Wall => (self.options.wall, self.layer) = (!self.options.wall, None),
            Action::Copy => self.copy(self.page_to_copy().map(|page| page.text(100)), "the answer"),
            Action::CopyCommand => {
                let rows = self.page_to_copy().unwrap_or_default().0;
                let commands: Vec<_> = rows
                    .into_iter()
                    .filter(|row| row.role == Role::Command)
                    .map(|row| row.text)
                    .collect();
                let next = self.commands_copied % commands.len().max(1);
                self.commands_copied += 1;
                self.copy(
                    commands.get(next).cloned(),
                    &format!("command {} of {}", next + 1, commands.len()),
                );
            }
            Action::Link => self.copy(
                self.item().and_then(pages::link),
                "a link to the AWS console",
            ),
            Action::Stock => self.toggle(Layer::Stock),
            Action::Plain => self.toggle(Layer::Plain),
            Action::Help => self.toggle(Layer::Help),
            Action::Refresh => self.refreshes = self.refreshes.wrapping_add(1),
            Action::Pause => {
                self.held = self.held.is_none().then(|| Held::Paused(self.all_views()))
            }
            Action::Theme => {
                self.message = Some(format!("Theme: {}", self.options.look.next_theme()))
            }
            Action::Earlier => self.travel(now - Secs::minutes(1), false),
            Action::Later => self.travel(now + Secs::minutes(1), true),
            Action::MuchEarlier => self.travel(now - Secs::minutes(15), false),
            Action::MuchLater => self.travel(now + Secs::minutes(15), true),
            Action::Faster => {
                self.speed = [2, 5, 10, 30]
                    .into_iter()
                    .find(|speed| *speed > self.speed)
                    .unwrap_or(60)
            }
            Action::Slower => {
                self.speed = [30, 10, 5, 2]
                    .into_iter()
                    .find(|speed| *speed < self.speed)
                    .unwrap_or(1)
            }
            Action::Quit => self.effects.push(Effect::Quit),
        }
        self.relist();
    }

    pub fn show_past(&mut self, snapshots: Vec<Snapshot>) {
        let view_options = ViewOptions {
            checks: true,
            ..self.options.view_options.clone()
        };
        self.held = Some(Held::Past(
            snapshots
                .into_iter()
                .map(|snapshot| Arc::new(View::new(snapshot, &view_options)))
                .collect(),
        ));
        self.relist();
    }

    /// Shows a recorded moment. Where there is none, it goes on to the nearest in the direction of travel.
    fn travel(&mut self, to: Time, forwards: bool) {
        let Some(path) = &self.options.history else {
            let why = if self.options.mode == Mode::Live {
                "History is turned off."
            } else {
                "Only a live console records history."
            };
            return self.message = Some(why.to_owned());
        };
        if to >= self.clock {
            self.held = None;
            return self.relist();
        }
        let keys: Vec<_> = self
            .all_views()
            .iter()
            .chain(self.followed.values().map(|own| &own.view))
            .map(|view| view.snapshot.target.key())
            .collect();
        let keys: std::collections::BTreeSet<_> = keys.into_iter().collect();
        let recall = |database: Database| {
            let seek = |seek| {
                keys.iter()
                    .filter_map(|key| database.seek(key, seek).transpose())
                    .collect::<Result<Vec<_>, _>>()
            };
            let mut found = seek(Seek::AtOrBefore(to))?;
            let recorded = found.iter().any(|own| {
                to - own.taken_at <= FRAME_LIFE && (!forwards || own.taken_at > self.now())
            });
            if !recorded && (forwards || found.is_empty()) {
                let next = seek(Seek::AtOrAfter(to))?
                    .iter()
                    .map(|own| own.taken_at)
                    .min();
                found = next.map_or(Ok(Vec::new()), |next| seek(Seek::AtOrBefore(next)))?;
            }
            let landed = found.iter().map(|own| own.taken_at).max().unwrap_or(to);
            found.retain(|own| landed - own.taken_at <= FRAME_LIFE);
            Ok((found, recorded))
        };
        match Database::read(path).and_then(|database| database.map(recall).transpose()) {
            Ok(Some((found, recorded))) if !found.is_empty() => {
                self.message = (!recorded).then(|| {
                    format!(
                        "Nothing was recorded at {}; this is the nearest moment.",
                        to.clock(self.clock)
                    )
                });
                self.show_past(found);
            }
            Ok(_) if forwards => self.held = None,
            Ok(_) => self.message = Some("Nothing has been recorded yet.".to_owned()),
            Err(error) => self.message = Some(format!("History cannot be read: {error}.")),
        }
    }
}
