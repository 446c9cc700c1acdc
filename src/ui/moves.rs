//! Going from place to place: views, a row's tasks, layers, logs, other targets and the past.

use super::{
    app::{App, Held, Inside, Layer, Mode},
    background::{BackgroundWork, Done},
    log::LogReader,
    row::{Key, Opening, Owner},
};
use crate::{
    engine::{Arrival, Journey, Selection},
    model::*,
    output::{Page, Role},
};

/// After this long, what happened at a moment shows in a frame.
const SHOWS_AFTER: Secs = Secs(10);

impl App {
    fn start_at_top(&mut self) {
        self.scroll = 0;
        self.is_unfolded = false;
        self.shows_whole_commands = false;
        self.commands_copied = 0;
    }

    pub(super) fn choose(&mut self, key: Key) {
        match &mut self.inside {
            Some(inside) => inside.chosen = Some(key),
            None => _ = self.chosen.insert(self.tab, key),
        }
    }

    pub(super) fn select(&mut self, row: usize) {
        self.selected = row.min(self.items.len().saturating_sub(1));
        self.start_at_top();
        if let Some(item) = self.items.get(self.selected) {
            self.choose(item.key());
        }
    }

    pub(super) fn close_layers(&mut self) {
        self.layer = None;
        self.log = None;
        self.opened = None;
        self.search.reset();
        self.start_at_top();
    }

    pub(super) fn show(&mut self, tab: usize) {
        self.leave();
        self.close_layers();
        self.tab = tab;
        self.order = 0;
        self.selected = 0;
        self.options.wall = false;
        self.relist();
    }

    pub(super) fn enter(&mut self, target: Target, owner: Owner) {
        self.inside = Some(Inside {
            target,
            owner,
            chosen: None,
            filter: std::mem::take(&mut self.filter),
            order: std::mem::take(&mut self.order),
        });
    }

    fn leave(&mut self) {
        if let Some(inside) = self.inside.take() {
            self.filter = inside.filter;
            self.order = inside.order;
        }
    }

    pub(super) fn toggle(&mut self, layer: Layer) {
        let was_open = self.layer == Some(layer);
        self.plain_is_of_stock = layer == Layer::Plain && self.layer == Some(Layer::Stock);
        self.close_layers();
        self.select(self.selected);
        self.layer = (!was_open).then_some(layer);

        if self.layer == Some(Layer::Stock) {
            self.details = Page::default();
            self.details.add(
                Role::Plain,
                match self.item().and_then(|item| item.wait()) {
                    Some(_) => "Looking.",
                    None => "Select a waiting workload, to find capacity for it elsewhere.",
                },
            );
        }
    }

    pub(super) fn open(&mut self) {
        let Some(item) = self.item().cloned() else {
            return;
        };
        self.options.wall = false;
        match item.row.opening() {
            Opening::Details => self.toggle(Layer::Details),
            Opening::Past(at) => self.travel(at + SHOWS_AFTER),
            Opening::Tasks(owner) => {
                self.close_layers();
                self.select(self.selected);
                self.enter(item.view.snapshot.target.clone(), owner);
            }
        }
        self.relist();
    }

    pub(super) fn go_back(&mut self) {
        if !self.search.value().is_empty() {
            self.search.reset();
        } else if self.log.is_some() {
            self.log = None;
        } else if self.layer.is_some() {
            self.close_layers();
        } else if self.options.wall {
            self.options.wall = false;
        } else if !self.filter.value().is_empty() {
            self.filter.reset();
        } else if self.inside.is_some() {
            self.leave();
            self.start_at_top();
        } else {
            self.go_live();
        }
    }

    /// Opens the selected row's log, or goes on to the task's next container.
    pub(super) fn open_log(&mut self) {
        let request = match (&self.log, self.item()) {
            (Some(log), _) => Some(TailRequest {
                turn: log.request.turn + 1,
                ..log.request.clone()
            }),
            (None, Some(item)) => item.row.task(&item.view).map(|task| TailRequest {
                target: item.view.snapshot.target.clone(),
                task: task.id.clone(),
                created_at: task.created_at,
                definition: task.definition.clone(),
                turn: 0,
            }),
            (None, None) => None,
        };

        if request.is_none() {
            let message = if self.item().is_some_and(|item| item.view.snapshot.loading) {
                "Tasks are still being read. Try again in a moment."
            } else {
                "Select a task, or a workload that has started one, to read its log."
            };
            self.message = Some(message.to_owned());
            return;
        }
        if self.layer.is_none() {
            self.select(self.selected);
        }
        self.log = request.map(LogReader::new);
        self.search.reset();
        self.options.wall = false;
    }

    pub fn receive_tail(&mut self, tail: Tail) {
        if let Some(log) = self.log.as_mut().filter(|log| log.request == tail.request) {
            log.tail = Some(tail);
        }
    }

    pub(super) fn next_target(&mut self) {
        let keys: Vec<_> = self
            .all_views()
            .iter()
            .map(|view| view.snapshot.target.key())
            .collect();
        let present = keys.iter().position(|key| Some(key) == self.focus.as_ref());
        let next = present.map_or(0, |at| at + 1);
        self.focus = keys.get(next).filter(|_| keys.len() > 1).cloned();
        self.leave();
    }

    pub(super) fn switch(&mut self, selections: Vec<Selection>) {
        self.selections = Some(selections);
        self.focus = None;
        self.go_live();
        self.show(self.tab);
    }

    pub(super) fn go_live(&mut self) {
        self.held = None;
        self.journey = None;
    }

    /// Keys that are pressed while a moment is being looked for add up.
    pub(super) fn travel_by(&mut self, step: Secs) {
        let from = self
            .journey
            .as_ref()
            .map_or(self.now(), |journey| journey.to);
        self.travel(from + step);
    }

    pub(super) fn travel(&mut self, to: Time) {
        let Some(history) = self.options.history.clone() else {
            let reason = match self.options.mode {
                Mode::Live => "History is turned off.",
                Mode::Demo | Mode::File => "Only a live console records history.",
            };
            self.message = Some(reason.to_owned());
            return;
        };
        if to >= self.clock {
            return self.go_live();
        }

        let mut views = self.all_views();
        views.extend(self.followed.values().map(|followed| followed.view.clone()));
        let journey = Journey {
            history,
            targets: views
                .iter()
                .map(|view| view.snapshot.target.key())
                .collect(),
            from: self.now(),
            to,
        };
        self.journey = Some(journey.clone());
        self.background.push(BackgroundWork::Travel(journey));
    }

    fn arrive(&mut self, journey: &Journey, arrival: Result<Arrival, String>) {
        self.journey = None;
        match arrival {
            Ok(Arrival { views, is_exact }) if !views.is_empty() => {
                let missed = self.options.view_options.clock.tell(journey.to, self.clock);
                self.message = (!is_exact).then(|| {
                    format!("Nothing was recorded at {missed}; this is the nearest moment.")
                });
                self.held = Some(Held::Past(views));
            }
            Ok(_) if journey.is_forwards() => self.held = None,
            Ok(_) => self.message = Some("Nothing has been recorded yet.".to_owned()),
            Err(error) => self.message = Some(format!("History cannot be read: {error}.")),
        }
        self.relist();
    }

    /// What is no longer wanted is dropped.
    pub fn finish(&mut self, done: Done) {
        match done {
            Done::Travelled(journey, arrival) => {
                if self.journey.as_ref() == Some(&journey) {
                    self.arrive(&journey, arrival);
                }
            }
            Done::Stock(workload, page) => {
                let shown = self.item().and_then(|item| item.wait());
                if self.shows_stock() && shown.is_some_and(|wait| wait.workload == workload) {
                    self.details = page;
                }
            }
        }
    }
}
