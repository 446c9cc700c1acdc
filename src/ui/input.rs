//! What keys and the mouse do.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;
use tui_input::backend::crossterm::EventHandler;

use super::{
    Action,
    app::{App, Effect, Held, Layer, Mode},
    filter::Filter,
    jump::Jump,
};
use crate::{
    model::*,
    output::{Page, Role, answer},
    remedy::shell_in,
};

const SPEEDS: [u32; 6] = [1, 2, 5, 10, 30, 60];
const STEP: Secs = Secs::minutes(1);
const LONG_STEP: Secs = Secs::minutes(15);

impl App {
    pub fn handle(&mut self, event: &Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(*key),
            Event::Mouse(mouse) if self.jump.is_none() => self.point(*mouse),
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.message = None;
        match (key.code, key.modifiers) {
            (KeyCode::Char('c'), KeyModifiers::CONTROL) => return self.effects.push(Effect::Quit),
            (KeyCode::Char('z'), KeyModifiers::CONTROL) => {
                return self.effects.push(Effect::Suspend);
            }
            _ => {}
        }

        if let Some(jump) = self.jump.take() {
            self.type_name(jump, key);
        } else if self.typing && !matches!(key.code, KeyCode::Up | KeyCode::Down) {
            self.type_filter(key);
        } else if let Some(action) = self.options.keymap.action(key) {
            self.act(action);
        }
    }

    /// Whether `/` picks lines, and not rows.
    pub fn searches_lines(&self) -> bool {
        self.log.is_some() || matches!(self.layer, Some(Layer::Details | Layer::Stock))
    }

    fn type_filter(&mut self, key: KeyEvent) {
        let searches_lines = self.searches_lines();
        let input = if searches_lines {
            &mut self.search
        } else {
            &mut self.filter
        };
        match key.code {
            KeyCode::Enter => {}
            KeyCode::Esc => input.reset(),
            _ => _ = input.handle_event(&Event::Key(key)),
        }
        self.typing = !matches!(key.code, KeyCode::Enter | KeyCode::Esc);

        if !searches_lines {
            self.relist();
        }
    }

    fn type_name(&mut self, mut jump: Jump, key: KeyEvent) {
        let last = jump.matches.len().saturating_sub(1);
        match key.code {
            KeyCode::Esc => return,
            KeyCode::Enter => {
                if let Some(found) = jump.matches.get(jump.selected) {
                    return self.go_to(found.goal.clone());
                }
            }
            KeyCode::Up | KeyCode::BackTab => jump.selected = jump.selected.saturating_sub(1),
            KeyCode::Down | KeyCode::Tab => jump.selected = (jump.selected + 1).min(last),
            _ => {
                jump.input.handle_event(&Event::Key(key));
                return self.look_for(jump.input);
            }
        }
        self.jump = Some(jump);
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let is_in_page = self.hits.page.contains(at);
        match mouse.kind {
            MouseEventKind::ScrollUp if is_in_page => self.scroll_by(-2),
            MouseEventKind::ScrollDown if is_in_page => self.scroll_by(2),
            MouseEventKind::ScrollUp => self.step(-1),
            MouseEventKind::ScrollDown => self.step(1),
            MouseEventKind::Down(MouseButton::Left) | MouseEventKind::Drag(MouseButton::Left) => {
                self.click(at)
            }
            _ => {}
        }
    }

    fn click(&mut self, at: Position) {
        if let Some((_, tab)) = self.hits.tabs.iter().find(|(area, _)| area.contains(at)) {
            self.show(*tab);
        } else if let Some((area, from, until)) =
            self.hits.axis.filter(|(area, ..)| area.contains(at))
        {
            let column = i64::from(at.x - area.x + 1);
            self.travel(from + Secs((until - from).0 * column / i64::from(area.width)));
            self.relist();
        } else if self.hits.list.contains(at) {
            self.select(self.first_row + usize::from(at.y - self.hits.list.y));
        }
    }

    fn scroll_by(&mut self, lines: isize) {
        if let Some(log) = &mut self.log {
            log.scroll(
                lines,
                self.hits.log_lines,
                &Filter::new(self.search.value()),
            );
        } else if self.hits.is_squeezed && lines > 0 {
            self.is_unfolded = true;
        } else {
            self.is_unfolded &= lines > 0 || self.scroll > 0;
            self.scroll = self.scroll.saturating_add_signed(lines);
        }
    }

    /// Moves the selection, or else what covers the list.
    fn step(&mut self, rows: isize) {
        if self.log.is_some() || self.layer.is_some() {
            self.scroll_by(rows);
        } else {
            self.select(self.selected.saturating_add_signed(rows));
        }
    }

    fn turn_page(&mut self, pages: isize) {
        if self.log.is_some() {
            self.scroll_by(pages * self.hits.log_lines.saturating_sub(1).max(1) as isize);
        } else if self.hits.page.is_empty() {
            self.step(pages * self.hits.list.height as isize);
        } else {
            self.scroll_by(pages * self.hits.page.height.saturating_sub(2).max(1) as isize);
        }
    }

    /// The page that the copy keys and the borderless view work on.
    pub fn page_to_copy(&self) -> Option<Page> {
        let mut page = Page::default();
        if let Some(log) = &self.log {
            let lines = log.matching(&Filter::new(self.search.value()));
            let end = log.position(&lines);
            let in_sight = &lines[end.saturating_sub(self.hits.log_lines)..end];
            page.add_all(Role::Fixed, in_sight.iter().map(|(_, line)| &*line.text));
            return Some(page);
        }
        if self.shows_stock() {
            return Some(self.details.clone());
        }

        let item = self.item()?;
        let title = item.row.title(&item.view, item.row.name());
        let place = answer::place(&item.view.snapshot.target);
        page.add(
            Role::Title(None),
            format!("{title} {place}, {}", self.now()),
        );
        page.0.extend(item.page(self).0);
        Some(page)
    }

    pub fn link(&self) -> Option<String> {
        let item = self.item()?;
        item.row.link().url(&item.view.snapshot.target)
    }

    fn copy(&mut self, text: Option<String>, what: &str) {
        let plain = self.options.keymap.name(Action::Plain);
        self.message = Some(match text {
            Some(_) => format!("Copied {what}. If it does not paste, press {plain} and select it."),
            None => "Nothing to copy here.".to_owned(),
        });
        self.effects.extend(text.map(Effect::Copy));
    }

    /// The first that changes something. Pressed again at once, it goes on to the others.
    fn copy_command(&mut self) {
        let mut commands = Vec::new();
        let mut step = 0;
        for row in self.page_to_copy().unwrap_or_default().0 {
            if let Role::Step { number } = row.role {
                step = number;
            }
            if let Role::Command { changes_something } = row.role {
                commands.push((changes_something, step, row.text));
            }
        }
        commands.sort_by_key(|(changes_something, ..)| !changes_something);

        let next = self.commands_copied % commands.len().max(1);
        self.commands_copied += 1;
        let found = commands.into_iter().nth(next);
        let what = found.as_ref().map_or(String::new(), |(_, step, _)| {
            format!("the command of step {step}")
        });
        self.copy(found.map(|(.., command)| command), &what);
    }

    fn copy_shell(&mut self) {
        let line = self.item().and_then(|item| {
            Some(shell_in(
                item.row.task_to_enter(&item.view)?,
                &item.view.snapshot,
            ))
        });
        match line {
            Some(Err(reason)) => self.message = Some(reason.to_owned()),
            line => self.copy(line.and_then(Result::ok), "the execute-command line"),
        }
    }

    fn offer_to_switch(&mut self, noun: &str) {
        if self.options.mode == Mode::Live {
            self.look_for(format!("{noun} ").into());
        } else {
            self.message = Some(format!("Only a live console has a {noun} to switch."));
        }
    }

    fn act(&mut self, action: Action) {
        if action != Action::CopyCommand {
            self.commands_copied = 0;
        }

        // These change no list, and come quickly when a key is held down.
        match action {
            Action::Up => self.step(-1),
            Action::Down => self.step(1),
            Action::First => self.step(isize::MIN / 2),
            Action::Last => self.step(isize::MAX / 2),
            Action::ScrollUp => self.turn_page(-1),
            Action::ScrollDown => self.turn_page(1),
            _ => {
                self.change(action);
                self.relist();
            }
        }
    }

    fn change(&mut self, action: Action) {
        match action {
            Action::Up
            | Action::Down
            | Action::First
            | Action::Last
            | Action::ScrollUp
            | Action::ScrollDown => {}
            Action::NextView => {
                let mut later = self.tabs_in_bar().into_iter().filter(|tab| *tab > self.tab);
                self.show(later.next().unwrap_or(0));
            }
            Action::PreviousView => {
                let tabs = self.tabs_in_bar();
                let earlier = tabs.iter().rfind(|tab| **tab < self.tab).or(tabs.last());
                self.show(earlier.copied().unwrap_or(0));
            }
            Action::Show(tab) => self.show(tab),
            Action::Open if self.log.is_some() => {}
            Action::Open => self.open(),
            Action::Back => self.go_back(),
            Action::Live => self.go_live(),
            Action::Filter => {
                self.typing = true;
                self.options.wall = false;
                if !self.searches_lines() {
                    self.close_layers();
                }
            }
            Action::Jump => self.look_for(Default::default()),
            Action::Profile => self.offer_to_switch("profile"),
            Action::Region => self.offer_to_switch("region"),
            Action::Log => self.open_log(),
            Action::Sort => self.order = (self.order + 1) % self.open_tab().orders.len().max(1),
            Action::Target => self.next_target(),
            Action::Wall => {
                self.close_layers();
                self.options.wall = !self.options.wall;
                self.wall_opened_at = self.clock;
            }
            Action::Copy => {
                let what = if self.log.is_some() {
                    "these lines"
                } else {
                    "the answer"
                };
                self.copy(self.page_to_copy().map(|page| page.text(100)), what);
            }
            Action::CopyCommand => self.copy_command(),
            Action::Exec => self.copy_shell(),
            Action::Expand => self.shows_whole_commands = !self.shows_whole_commands,
            Action::Link => self.copy(self.link(), "a link to the AWS console"),
            Action::Stock => self.toggle(Layer::Stock),
            Action::Plain => self.toggle(Layer::Plain),
            Action::Help => self.toggle(Layer::Help),
            Action::Refresh => self.refreshes = self.refreshes.wrapping_add(1),
            Action::Pause if self.held.is_some() => self.go_live(),
            Action::Pause => self.held = Some(Held::Paused(self.all_views())),
            Action::Theme => {
                self.message = Some(format!("Theme: {}", self.options.look.next_theme()))
            }
            Action::Earlier => self.travel_by(STEP * -1),
            Action::Later => self.travel_by(STEP),
            Action::MuchEarlier => self.travel_by(LONG_STEP * -1),
            Action::MuchLater => self.travel_by(LONG_STEP),
            Action::Faster => {
                self.speed = SPEEDS
                    .into_iter()
                    .find(|speed| *speed > self.speed)
                    .unwrap_or(self.speed)
            }
            Action::Slower => {
                self.speed = SPEEDS
                    .into_iter()
                    .rfind(|speed| *speed < self.speed)
                    .unwrap_or(self.speed)
            }
            Action::Quit => self.effects.push(Effect::Quit),
        }
    }
}
