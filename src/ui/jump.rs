//! `:` goes to anything by its name, or to another profile or region.

use std::sync::Arc;

use super::{
    App,
    app::Mode,
    filter::Filter,
    lists::Listed,
    row::{Item, Key, Owner},
    views::TABS,
};
use crate::{
    engine::{Access, Selection, View},
    model::*,
};

const MOST_MATCHES: usize = 50;
/// Fewer characters than this are in too many task ids.
const LEAST_OF_A_TASK_ID: usize = 4;

/// Only for completion: any other region can be typed in full.
const REGIONS: &str = "us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 sa-east-1 eu-west-1 eu-west-2 eu-west-3 \
    eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 ap-northeast-1 ap-northeast-2 ap-northeast-3 \
    ap-southeast-1 ap-southeast-2 ap-southeast-3 ap-south-1 ap-east-1 me-central-1 il-central-1 af-south-1";

/// What a live console can be switched to.
#[derive(Default)]
pub struct Destinations {
    /// What it was started on.
    pub first: Vec<Selection>,
    pub profiles: Vec<String>,
    pub targets: Vec<(String, Vec<Selection>)>,
}

#[derive(Clone)]
pub enum Goal {
    Tab(usize),
    Row(usize, Item),
    Task(Arc<View>, WorkloadId, TaskId),
    /// By its key.
    Cluster(String),
    Switch(Vec<Selection>),
}

pub struct Match {
    pub noun: &'static str,
    pub name: String,
    pub goal: Goal,
    closeness: Closeness,
}

#[derive(Default)]
pub struct Jump {
    pub input: tui_input::Input,
    pub matches: Vec<Match>,
    pub selected: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    Whole,
    Start,
    Part,
    /// Its letters come in order.
    Scattered,
}

/// What was typed: a name, perhaps after the kind of thing that it is.
struct Search {
    noun: Option<String>,
    name: String,
    matches: Vec<Match>,
}

impl Search {
    fn new(typed: &str) -> Self {
        let typed = typed.trim_start().to_lowercase();
        let (noun, name) = match typed.split_once(' ') {
            Some((noun, name)) if !noun.is_empty() && (!name.is_empty() || is_noun(noun)) => {
                (Some(noun.to_owned()), name)
            }
            _ => (None, typed.as_str()),
        };
        Self {
            noun,
            name: arn_tail(name.trim()).to_owned(),
            matches: Vec::new(),
        }
    }

    fn closeness(&self, name: &str) -> Option<Closeness> {
        let name = name.to_lowercase();
        let mut letters = name.chars();
        match name.find(&self.name) {
            Some(_) if name.len() == self.name.len() => Some(Closeness::Whole),
            Some(0) => Some(Closeness::Start),
            Some(_) => Some(Closeness::Part),
            None => self
                .name
                .chars()
                .all(|wanted| letters.any(|letter| letter == wanted))
                .then_some(Closeness::Scattered),
        }
    }

    fn offer(&mut self, noun: &'static str, name: &str, goal: impl FnOnce() -> Goal) {
        if self
            .noun
            .as_ref()
            .is_some_and(|typed| !noun.starts_with(typed))
        {
            return;
        }
        if let Some(closeness) = self.closeness(name) {
            self.matches.push(Match {
                noun,
                name: clean(name).into_owned(),
                goal: goal(),
                closeness,
            });
        }
    }
}

fn is_noun(word: &str) -> bool {
    ["view", "task", "cluster", "profile", "region", "target"].contains(&word)
        || TABS.iter().any(|tab| tab.noun == Some(word))
}

fn looks_like_a_region(name: &str) -> bool {
    let parts: Vec<_> = name.split('-').collect();
    let is_word =
        |part: &&str| !part.is_empty() && part.chars().all(|letter| letter.is_ascii_lowercase());
    let Some((number, words)) = parts.split_last() else {
        return false;
    };
    number.parse::<u8>().is_ok() && words.len() >= 2 && words.iter().all(is_word)
}

impl App {
    /// Every cluster that the present accesses reach once they are changed.
    fn switched_by(&self, change: impl Fn(&mut Access)) -> Goal {
        let present = self
            .selections
            .as_ref()
            .unwrap_or(&self.options.destinations.first);
        let mut accesses: Vec<_> = present
            .iter()
            .map(|selection| selection.access.clone())
            .collect();
        for access in &mut accesses {
            change(access);
        }
        accesses.sort();
        accesses.dedup();
        Goal::Switch(
            accesses
                .into_iter()
                .map(Selection::of_every_cluster)
                .collect(),
        )
    }

    fn offer_switches(&self, search: &mut Search) {
        let destinations = &self.options.destinations;
        for (name, selections) in &destinations.targets {
            search.offer("target", name, || Goal::Switch(selections.clone()));
        }
        if self
            .selections
            .as_ref()
            .is_some_and(|present| *present != destinations.first)
        {
            search.offer("target", "start", || {
                Goal::Switch(destinations.first.clone())
            });
        }
        for name in &destinations.profiles {
            search.offer("profile", name, || {
                self.switched_by(|access| access.profile = Some(name.clone()))
            });
        }

        let typed = search.name.clone();
        let mut regions: Vec<_> = REGIONS.split_whitespace().collect();
        if search.noun.is_some() && looks_like_a_region(&typed) && !regions.contains(&&*typed) {
            regions.push(&typed);
        }
        for name in regions {
            search.offer("region", name, || {
                self.switched_by(|access| access.region = Some(name.to_owned()))
            });
        }
    }

    fn matches(&mut self, typed: &str) -> Vec<Match> {
        let mut search = Search::new(typed);
        let views = self.all_views();
        for (index, tab) in TABS.iter().enumerate() {
            let Some(noun) = tab.noun else { continue };
            for item in self
                .lists
                .items(&views, &Listed::Tab(tab), &Filter::default())
            {
                search.offer(noun, item.row.name(), || Goal::Row(index, item.clone()));
            }
        }
        for (index, tab) in TABS.iter().enumerate() {
            search.offer("view", tab.label, || Goal::Tab(index));
        }

        for view in &views {
            let target = &view.snapshot.target;
            search.offer("cluster", &self.label(target), || {
                Goal::Cluster(target.key())
            });
            for task in view.snapshot.tasks.values() {
                if search.name.len() >= LEAST_OF_A_TASK_ID && task.id.starts_with(&search.name) {
                    search.offer("task", &task.id, || {
                        Goal::Task(view.clone(), task.workload.clone(), task.id.clone())
                    });
                }
            }
        }
        if self.options.mode == Mode::Live {
            self.offer_switches(&mut search);
        }

        search.matches.sort_by_key(|found| found.closeness);
        search.matches.truncate(MOST_MATCHES);
        search.matches
    }

    /// Opens the prompt, or follows what is typed in it.
    pub(super) fn look_for(&mut self, input: tui_input::Input) {
        self.jump = Some(Jump {
            matches: self.matches(input.value()),
            input,
            selected: 0,
        });
    }

    fn widen_focus_to(&mut self, view: &View) {
        if self.focus.as_ref() != Some(&view.snapshot.target.key()) {
            self.focus = None;
        }
    }

    pub(super) fn go_to(&mut self, goal: Goal) {
        self.filter.reset();
        match goal {
            Goal::Tab(tab) => self.show(tab),
            Goal::Row(tab, item) => {
                self.widen_focus_to(&item.view);
                self.chosen.insert(tab, item.key());
                self.show(tab);
            }
            Goal::Task(view, workload, task) => {
                let target = view.snapshot.target.clone();
                let key = |id: &str| Key {
                    target: target.clone(),
                    id: id.to_owned(),
                };
                self.widen_focus_to(&view);
                self.chosen.insert(0, key(&workload));
                self.show(0);
                self.enter(target.clone(), Owner::Workload(workload));
                self.choose(key(&task));
                self.relist();
                self.open();
            }
            Goal::Cluster(key) => {
                self.focus = Some(key);
                self.show(self.tab);
            }
            Goal::Switch(selections) => self.switch(selections),
        }
    }
}
