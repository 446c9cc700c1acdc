//! What the console is showing.

use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
    sync::Arc,
};

use ratatui::layout::Rect;

use super::{
    Keymap, Look,
    items::{self, Item, Subject, Tab},
    pages,
};
use crate::{
    engine::{Controls, Interest, Slot, View, ViewOptions},
    model::*,
    output::Page,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Live,
    Demo,
    File,
}

pub struct Options {
    pub mode: Mode,
    pub wall: bool,
    pub bell: bool,
    pub look: Look,
    pub keymap: Keymap,
    pub view_options: ViewOptions,
    pub history: Option<PathBuf>,
    pub zone: jiff::tz::TimeZone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    Help,
    Details,
    /// Where else the selected wait's GPUs can be had.
    Stock,
    /// No borders and no mouse capture, so that the terminal's own selection works.
    Plain,
}

/// What is shown in place of the latest views.
pub enum Held {
    Paused(Vec<Arc<View>>),
    Past(Vec<Arc<View>>),
}

/// What only the terminal can do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Copy(String),
    Bell,
    Suspend,
    Quit,
}

#[derive(Default)]
pub struct Followed {
    pub view: Arc<View>,
    /// How many tasks each wait lacked, over the last minutes.
    counts: VecDeque<(Time, BTreeMap<String, u32>)>,
}

/// Where the last frame put what can be clicked.
#[derive(Default)]
pub struct Hits {
    pub tabs: Vec<(Rect, Tab)>,
    pub list: Rect,
    pub page: Rect,
    pub axis: Option<(Rect, Time, Time)>,
}

pub struct App {
    pub options: Options,
    pub followed: BTreeMap<Slot, Followed>,
    pub held: Option<Held>,
    /// The key of the one target shown. `None` shows all.
    pub focus: Option<String>,
    pub tab: Tab,
    pub layer: Option<Layer>,
    /// The borderless view was opened from the stock page.
    pub plain_is_of_stock: bool,
    pub filter: tui_input::Input,
    pub typing: bool,
    pub order: usize,
    pub views: Vec<Arc<View>>,
    pub items: Vec<Item>,
    pub selected: usize,
    /// What was chosen in each tab. With no choice, the top row is shown.
    pub chosen: BTreeMap<Tab, (String, String)>,
    pub first_row: usize,
    pub scroll: usize,
    pub details: Page,
    pub commands_copied: usize,
    pub message: Option<String>,
    pub speed: u32,
    pub refreshes: u32,
    /// The time by AWS's clock.
    pub clock: Time,
    pub hits: Hits,
    pub effects: Vec<Effect>,
}

impl App {
    const TREND: Secs = Secs::minutes(2);

    pub fn new(options: Options) -> Self {
        Self {
            options,
            followed: BTreeMap::new(),
            held: None,
            focus: None,
            tab: Tab::Why,
            layer: None,
            plain_is_of_stock: false,
            filter: tui_input::Input::default(),
            typing: false,
            order: 0,
            views: Vec::new(),
            items: Vec::new(),
            selected: 0,
            chosen: BTreeMap::new(),
            first_row: 0,
            scroll: 0,
            details: Page::default(),
            commands_copied: 0,
            message: None,
            speed: 10,
            refreshes: 0,
            clock: Time::default(),
            hits: Hits::default(),
            effects: Vec::new(),
        }
    }

    pub fn receive(&mut self, slot: Slot, view: Arc<View>) {
        let (at, followed) = (
            view.snapshot.taken_at,
            self.followed.entry(slot).or_default(),
        );
        if !view.snapshot.loading
            && followed
                .counts
                .back()
                .is_none_or(|(last, _)| at - *last >= Secs(10))
        {
            followed.counts.push_back((
                at,
                view.report
                    .waits
                    .iter()
                    .map(|wait| (wait.id.clone(), wait.count))
                    .collect(),
            ));
            followed
                .counts
                .retain(|(then, _)| at - *then <= Self::TREND);
        }
        followed.view = view;
        if self.held.is_none() {
            self.relist();
        }
    }

    pub fn forget(&mut self, slot: Slot) {
        self.followed.remove(&slot);
        if self.held.is_none() {
            self.relist();
        }
    }

    pub fn alarm(&mut self) {
        if self.options.bell {
            self.effects.push(Effect::Bell);
        }
    }

    pub fn all_views(&self) -> Vec<Arc<View>> {
        match &self.held {
            Some(Held::Paused(views) | Held::Past(views)) => views.clone(),
            None => self
                .followed
                .values()
                .map(|followed| followed.view.clone())
                .collect(),
        }
    }

    pub fn order_name(&self) -> &'static str {
        self.tab
            .orders()
            .iter()
            .cycle()
            .nth(self.order)
            .unwrap_or(&"")
    }

    pub fn relist(&mut self) {
        self.views = self.all_views();
        if self
            .views
            .iter()
            .any(|view| Some(view.snapshot.target.key()) == self.focus)
        {
            self.views
                .retain(|view| Some(view.snapshot.target.key()) == self.focus);
        }
        self.items = items::list(
            &self.views,
            self.tab,
            self.filter.value(),
            self.order_name(),
        );
        self.selected = match self.chosen.get(&self.tab) {
            Some(key) => self
                .items
                .iter()
                .position(|item| item.has_key(key))
                .unwrap_or(self.selected),
            None => 0,
        };
        self.selected = self.selected.min(self.items.len().saturating_sub(1));
        if self.shows_stock() {
            self.details = self.item().map(pages::stock).unwrap_or_default();
        }
        if self.layer == Some(Layer::Details) {
            self.details = self
                .item()
                .map(|item| pages::details(item, &self.options.zone))
                .unwrap_or_default();
        }
    }

    pub fn item(&self) -> Option<&Item> {
        self.items.get(self.selected)
    }

    pub fn subject(&self) -> Option<Subject<'_>> {
        self.item()?.subject()
    }

    /// The time that ages and countdowns run to.
    pub fn now(&self) -> Time {
        let ticking = self.options.mode == Mode::Live && !matches!(self.held, Some(Held::Past(_)));
        if ticking {
            self.clock
        } else {
            self.views
                .iter()
                .map(|view| view.snapshot.taken_at)
                .max()
                .unwrap_or(self.clock)
        }
    }

    pub fn staleness(&self, view: &View) -> Option<Secs> {
        view.staleness(self.now(), self.options.view_options.thresholds.stale_after)
            .filter(|_| self.held.is_none() && self.options.mode == Mode::Live)
    }

    /// How the tasks lacking in one wait, or in all, compare with two minutes ago.
    pub fn trend(&self, id: Option<&str>) -> std::cmp::Ordering {
        let wanted = |own: &str| id.is_none_or(|id| id == own);
        let shown = self
            .followed
            .values()
            .filter(|own| self.views.iter().any(|view| Arc::ptr_eq(view, &own.view)));
        let change = |own: &Followed| {
            let then = total(
                own.counts
                    .front()?
                    .1
                    .iter()
                    .filter(|(own, _)| wanted(own))
                    .map(|(_, count)| *count),
            );
            Some(
                i64::from(total(
                    own.view
                        .report
                        .waits
                        .iter()
                        .filter(|wait| wanted(&wait.id))
                        .map(|wait| wait.count),
                )) - i64::from(then),
            )
        };
        shown.filter_map(change).sum::<i64>().cmp(&0)
    }

    /// The cluster's name, with whatever tells it from another of that name.
    pub fn label(&self, target: &Target) -> String {
        let twins = || {
            self.followed
                .values()
                .map(|own| &own.view.snapshot.target)
                .filter(|own| own.cluster == target.cluster)
        };
        let region = twins()
            .any(|own| own.region != target.region)
            .then_some(&*target.region);
        let owner = twins()
            .any(|own| own.account != target.account)
            .then(|| target.profile.as_deref().unwrap_or(&target.account));
        [owner, region, Some(&target.cluster)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("/")
    }

    pub fn shows_stock(&self) -> bool {
        self.layer == Some(Layer::Stock)
            || (self.layer == Some(Layer::Plain) && self.plain_is_of_stock)
    }

    pub fn controls(&self) -> Controls {
        let on = |tab| self.tab == tab && !self.options.wall;
        let interest = Interest {
            checks: on(Tab::Checks),
            utilisation: on(Tab::Hosts),
            prices: on(Tab::Hosts),
            quotas: on(Tab::Capacity),
            blocks: on(Tab::Blocks),
            stock: self.shows_stock(),
            refused_runs: false,
        };
        Controls {
            interest,
            refreshes: self.refreshes,
            speed: if self.held.is_some() { 0 } else { self.speed },
        }
    }
}
