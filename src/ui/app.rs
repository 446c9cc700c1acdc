//! What the console is showing.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use ratatui::layout::Rect;
use tui_input::Input;

use super::{
    Keymap, Look,
    background::BackgroundWork,
    filter::Filter,
    jump::{Destinations, Jump},
    lists::{Listed, Lists},
    log::LogReader,
    names::ShortNames,
    row::{self, Item, Key, Owner},
    trend::{Samples, Trend},
    views::{self, TABS, Tab},
};
use crate::{
    engine::{Controls, Interest, Journey, Selection, Slot, View, ViewOptions},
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
    /// This machine's, whatever zone times are told in.
    pub local: Clock,
    /// What a drill is about.
    pub lesson: Option<&'static str>,
    pub destinations: Destinations,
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
    samples: Samples,
}

/// The tasks of a row, listed in place of its view.
pub struct Inside {
    pub target: Target,
    pub owner: Owner,
    pub chosen: Option<Key>,
    /// The view's own, to go back to.
    pub filter: Input,
    pub order: usize,
}

/// The rows of the side panels, which the filter narrows too.
#[derive(Default)]
pub struct Beside {
    pub hosts: Vec<Item>,
    pub pools: Vec<Item>,
    /// Newest first.
    pub moments: Vec<Item>,
}

/// What the last frame showed, and where it put what can be clicked.
#[derive(Default)]
pub struct Hits {
    pub tabs: Vec<(Rect, usize)>,
    pub list: Rect,
    pub page: Rect,
    /// Some of the page's words were cut, to keep its first command in sight.
    pub is_squeezed: bool,
    pub log_lines: usize,
    pub axis: Option<(Rect, Time, Time)>,
}

pub struct App {
    pub options: Options,
    pub followed: BTreeMap<Slot, Followed>,
    pub held: Option<Held>,
    /// The moment in history that is being looked for.
    pub journey: Option<Journey>,
    /// What it has been switched to.
    pub selections: Option<Vec<Selection>>,
    /// The key of the one target shown. `None` shows all.
    pub focus: Option<String>,

    /// A place in `TABS`.
    pub tab: usize,
    pub inside: Option<Inside>,
    pub layer: Option<Layer>,
    /// The borderless view was opened from the stock page.
    pub plain_is_of_stock: bool,
    pub log: Option<LogReader>,
    pub jump: Option<Jump>,
    pub wall_opened_at: Time,

    /// Of rows. It stays from one view to the next.
    pub filter: Input,
    /// Of the lines of a log or a whole-screen page.
    pub search: Input,
    pub typing: bool,
    pub order: usize,

    pub views: Vec<Arc<View>>,
    pub lists: Lists,
    pub items: Vec<Item>,
    pub beside: Beside,
    pub selected: usize,
    /// What was chosen in each tab. With no choice, the top row is shown.
    pub chosen: BTreeMap<usize, Key>,
    /// The row that a layer is about. It stays when the row has gone.
    pub opened: Option<Item>,
    pub first_row: usize,
    pub scroll: usize,
    /// The page is shown whole, though that puts its first command out of sight.
    pub is_unfolded: bool,
    pub shows_whole_commands: bool,
    pub details: Page,
    /// With the width that they were cut to.
    pub short_names: (usize, ShortNames),
    /// The same for the list of workloads, which has more room.
    listed_names: (usize, ShortNames),
    long_names: Vec<String>,

    pub commands_copied: usize,
    pub message: Option<String>,
    pub speed: u32,
    pub refreshes: u32,
    /// The time by AWS's clock.
    pub clock: Time,
    pub hits: Hits,
    pub effects: Vec<Effect>,
    pub background: Vec<BackgroundWork>,
}

impl App {
    pub fn new(options: Options, clock: Time) -> Self {
        Self {
            options,
            followed: BTreeMap::new(),
            held: None,
            journey: None,
            selections: None,
            focus: None,
            tab: 0,
            inside: None,
            layer: None,
            plain_is_of_stock: false,
            log: None,
            jump: None,
            wall_opened_at: clock,
            filter: Input::default(),
            search: Input::default(),
            typing: false,
            order: 0,
            views: Vec::new(),
            lists: Lists::default(),
            items: Vec::new(),
            beside: Beside::default(),
            selected: 0,
            chosen: BTreeMap::new(),
            opened: None,
            first_row: 0,
            scroll: 0,
            is_unfolded: false,
            shows_whole_commands: false,
            details: Page::default(),
            short_names: Default::default(),
            listed_names: Default::default(),
            long_names: Vec::new(),
            commands_copied: 0,
            message: None,
            speed: 10,
            refreshes: 0,
            clock,
            hits: Hits::default(),
            effects: Vec::new(),
            background: Vec::new(),
        }
    }

    /// `None` is a target that has gone.
    pub fn receive(&mut self, views: impl IntoIterator<Item = (Slot, Option<Arc<View>>)>) {
        for (slot, view) in views {
            let Some(view) = view else {
                self.followed.remove(&slot);
                continue;
            };
            let followed = self.followed.entry(slot).or_default();
            followed.samples.add(&view);
            followed.view = view;
        }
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

    /// The view, or the list of tasks that stands in its place.
    pub fn open_tab(&self) -> &'static Tab {
        match self.inside {
            Some(_) => &views::tasks::TAB,
            None => &TABS[self.tab % TABS.len()],
        }
    }

    /// The places in `TABS` of the views that have something to show, and of the open one.
    pub fn tabs_in_bar(&self) -> Vec<usize> {
        let is_shown = |tab: &usize| {
            *tab == self.tab || self.views.iter().any(|view| (TABS[*tab].applies)(view))
        };
        (0..TABS.len()).filter(is_shown).collect()
    }

    pub fn order_name(&self) -> &'static str {
        let mut orders = self.open_tab().orders.iter().cycle();
        orders.nth(self.order).unwrap_or(&"")
    }

    fn list(&mut self, filter: &Filter) -> Vec<Item> {
        let mut views = self.views.clone();
        let listed = match &self.inside {
            Some(inside) => {
                views.retain(|view| view.snapshot.target.key() == inside.target.key());
                Listed::TasksOf(inside.owner.clone())
            }
            None => Listed::Tab(self.open_tab()),
        };

        let mut items = self.lists.items(&views, &listed, filter);
        row::sort(&mut items, self.order_name());
        items
    }

    fn list_beside(&mut self, filter: &Filter) -> Beside {
        let mut items_of = |tab| self.lists.items(&self.views, &Listed::Tab(tab), filter);
        let mut moments = items_of(&views::timeline::TAB);
        row::sort(&mut moments, "time");
        Beside {
            hosts: items_of(&views::hosts::TAB),
            pools: items_of(&views::capacity::TAB),
            moments,
        }
    }

    fn renew_views(&mut self) {
        let mut views = self.all_views();
        self.lists.keep_only_of(&views);

        let is_focus = |view: &Arc<View>| Some(view.snapshot.target.key()) == self.focus;
        if let Some(view) = views.iter().find(|view| is_focus(view)) {
            views = vec![view.clone()];
        }

        let before = self.views.iter().map(Arc::as_ptr);
        if !before.eq(views.iter().map(Arc::as_ptr)) {
            self.views = views;
            self.note_long_names();
        }
    }

    /// Call it when the views, or what is asked of them, have changed.
    pub fn relist(&mut self) {
        self.renew_views();

        let filter = Filter::new(self.filter.value());
        self.items = self.list(&filter);
        self.beside = match self.inside {
            // The wall hides nothing.
            _ if self.options.wall => self.list_beside(&Filter::default()),
            None if self.tab == 0 => self.list_beside(&filter),
            _ => Beside::default(),
        };

        let chosen = match &self.inside {
            Some(inside) => inside.chosen.as_ref(),
            None => self.chosen.get(&self.tab),
        };
        let found = chosen.and_then(|key| self.items.iter().position(|item| item.has_key(key)));
        let nearby = if chosen.is_some() { self.selected } else { 0 };
        self.selected = found
            .unwrap_or(nearby)
            .min(self.items.len().saturating_sub(1));

        if self.layer.is_none() {
            self.opened = None;
        } else if found.is_some() {
            self.opened = self.items.get(self.selected).cloned();
        }
        self.renew_layer();
    }

    fn renew_layer(&mut self) {
        let Some(item) = self.opened.clone() else {
            return;
        };
        if self.layer == Some(Layer::Details) {
            self.details = item.row.details(&item.view, self);
        } else if let Some(wait) = item.wait().filter(|_| self.shows_stock()) {
            self.background.push(BackgroundWork::Stock(
                item.view.clone(),
                wait.workload.clone(),
            ));
        }
    }

    fn note_long_names(&mut self) {
        const ALWAYS_FITS: usize = 12;

        let mut names = Vec::new();
        for view in &self.views {
            names.extend(
                view.survey
                    .workloads
                    .iter()
                    .map(|workload| workload.id.name()),
            );
            names.extend(view.survey.pools.iter().map(|pool| &*pool.provider));
        }
        names.retain(|name| name.len() > ALWAYS_FITS);
        if names != self.long_names {
            self.long_names = names.into_iter().map(str::to_owned).collect();
            self.short_names = Default::default();
            self.listed_names = Default::default();
        }
    }

    pub fn cut_names_to(&mut self, width: usize, width_in_list: usize) {
        for (names, width) in [
            (&mut self.short_names, width),
            (&mut self.listed_names, width_in_list),
        ] {
            if names.0 != width {
                *names = (
                    width,
                    ShortNames::new(self.long_names.iter().map(String::as_str), width),
                );
            }
        }
    }

    pub fn listed_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.listed_names.1.of(name)
    }

    pub fn short_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.short_names.1.of(name)
    }

    pub fn item(&self) -> Option<&Item> {
        self.opened.as_ref().or(self.items.get(self.selected))
    }

    /// The time that ages and countdowns run to.
    pub fn now(&self) -> Time {
        let is_ticking =
            self.options.mode == Mode::Live && !matches!(self.held, Some(Held::Past(_)));
        let taken_at = self.views.iter().map(|view| view.snapshot.taken_at).max();
        taken_at.filter(|_| !is_ticking).unwrap_or(self.clock)
    }

    /// In the zone that times are told in.
    pub fn format(&self, at: Time, pattern: &str) -> String {
        self.options.view_options.clock.format(at, pattern)
    }

    pub fn tell(&self, at: Time) -> String {
        self.options.view_options.clock.tell(at, self.now())
    }

    pub fn staleness(&self, view: &View) -> Option<Secs> {
        view.staleness(self.now(), self.options.view_options.thresholds.stale_after)
            .filter(|_| self.held.is_none() && self.options.mode == Mode::Live)
    }

    /// Of the workloads that `counts` picks. Only the latest view has one.
    pub fn trend(&self, view: &View, counts: impl Fn(&WorkloadId) -> bool) -> Option<Trend> {
        let mut all = self.followed.values();
        let followed = all.find(|followed| std::ptr::eq(&*followed.view, view))?;
        followed.samples.trend(view, counts)
    }

    /// The cluster's name, with whatever tells it from another of that name.
    pub fn label(&self, target: &Target) -> String {
        let twins = || {
            let targets = self
                .followed
                .values()
                .map(|followed| &followed.view.snapshot.target);
            targets.filter(|other| other.cluster == target.cluster)
        };
        let region = twins()
            .any(|other| other.region != target.region)
            .then_some(&*target.region);
        let owner = twins()
            .any(|other| other.account != target.account)
            .then(|| target.profile.as_deref().unwrap_or(&target.account));
        let parts: Vec<_> = [owner, region, Some(&target.cluster)]
            .into_iter()
            .flatten()
            .collect();
        parts.join("/")
    }

    pub fn shows_stock(&self) -> bool {
        self.layer == Some(Layer::Stock)
            || (self.layer == Some(Layer::Plain) && self.plain_is_of_stock)
    }

    pub fn controls(&self) -> Controls {
        let interest = if self.options.wall {
            Interest::NONE
        } else {
            self.open_tab().interest
        };
        let definition = |item: &Item| {
            let task = item.row.task(&item.view)?;
            Some((item.view.snapshot.target.clone(), task.definition.clone()))
        };

        let card = |item: &Item| match item.row.link() {
            Link::Workload(workload) => Some((item.view.snapshot.target.clone(), workload.clone())),
            _ => None,
        };
        Controls {
            interest: Interest {
                stock: self.shows_stock(),
                ..interest
            },
            checks_when_quiet: true,
            definition: self
                .item()
                .filter(|_| self.inside.is_some())
                .and_then(definition),
            card: self.item().filter(|_| !self.options.wall).and_then(card),
            tail: self.log.as_ref().map(|log| log.request.clone()),
            selections: self.selections.clone(),
            refreshes: self.refreshes,
            speed: if self.held.is_some() { 0 } else { self.speed },
        }
    }
}
