//! What a view lists: rows, filtered and in order.

use std::{any::Any, borrow::Cow, sync::Arc};

use super::{
    App,
    draw::{Canvas, Cells},
};
use crate::{engine::View, explain::Wait, model::*, output::Page};

pub type Rows = Vec<Arc<dyn Row>>;

/// Whose tasks are listed.
#[derive(Clone, Debug, PartialEq)]
pub enum Owner {
    Workload(WorkloadId),
    Host(InstanceId),
}

/// Where Enter leads.
pub enum Opening {
    Details,
    Tasks(Owner),
    Past(Time),
}

/// Each method is given the view that the row came from.
pub trait Row: Any {
    /// What it is sorted by, and jumped to by.
    fn name(&self) -> &str;

    /// The same for the same thing in the next view.
    fn id(&self) -> String {
        self.name().to_owned()
    }

    /// What the filter looks in, besides the name. Lower case is searched fastest.
    fn words(&self, view: &View) -> Cow<'_, str>;

    /// Lower comes first in the order of that name.
    fn position(&self, _view: &View, _order: &str) -> i64 {
        0
    }

    fn cells(&self, view: &View, canvas: &Canvas) -> Cells;

    /// `name` is its name, cut to fit.
    fn title(&self, _view: &View, name: &str) -> String {
        name.to_owned()
    }

    fn page(&self, view: &View, app: &App) -> Page;

    /// For a whole screen. It is made once for each view, so it may be long.
    fn details(&self, view: &View, app: &App) -> Page {
        self.page(view, app)
    }

    fn opening(&self) -> Opening {
        Opening::Details
    }

    fn link(&self) -> Link<'_> {
        Link::Services
    }

    fn wait<'v>(&self, _view: &'v View) -> Option<&'v Wait> {
        None
    }

    /// The task whose log tells the most about it.
    fn task<'v>(&self, _view: &'v View) -> Option<&'v Task> {
        None
    }

    /// The one to open a shell in.
    fn task_to_enter<'v>(&self, view: &'v View) -> Option<&'v Task> {
        self.task(view)
    }
}

pub fn shared<SourceKind: Row>(rows: &[Arc<SourceKind>]) -> Rows {
    rows.iter().map(|row| row.clone() as Arc<dyn Row>).collect()
}

#[derive(Clone)]
pub struct Item {
    pub view: Arc<View>,
    pub row: Arc<dyn Row>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub target: Target,
    pub id: String,
}

impl Item {
    pub fn get<SourceKind: Row>(&self) -> Option<&SourceKind> {
        (&*self.row as &dyn Any).downcast_ref()
    }

    pub fn wait(&self) -> Option<&Wait> {
        self.row.wait(&self.view)
    }

    pub fn page(&self, app: &App) -> Page {
        self.row.page(&self.view, app)
    }

    pub fn key(&self) -> Key {
        Key {
            target: self.view.snapshot.target.clone(),
            id: self.row.id(),
        }
    }

    pub fn has_key(&self, key: &Key) -> bool {
        self.row.id() == key.id && self.view.snapshot.target == key.target
    }
}

/// Words that must all be in a text, in any case.
#[derive(Default)]
pub struct Filter(Vec<String>);

impl Filter {
    pub fn new(typed: &str) -> Self {
        Self(typed.split_whitespace().map(str::to_lowercase).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn admits(&self, text: &str) -> bool {
        self.is_empty() || self.admits_among([text])
    }

    /// Each word must be in one of the texts.
    fn admits_among<const N: usize>(&self, texts: [&str; N]) -> bool {
        let texts = texts.map(in_lower_case);
        self.0
            .iter()
            .all(|word| texts.iter().any(|text| text.contains(word)))
    }
}

/// Copies only a text that needs it: this runs for every row of every view, on the drawing thread.
fn in_lower_case(text: &str) -> Cow<'_, str> {
    let has_capital = if text.is_ascii() {
        text.bytes().any(|byte| byte.is_ascii_uppercase())
    } else {
        text.chars().any(char::is_uppercase)
    };
    if !has_capital {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.to_lowercase())
    }
}

pub fn list(views: &[Arc<View>], rows_of: impl Fn(&View) -> Rows, filter: &Filter) -> Vec<Item> {
    let mut items = Vec::new();
    for view in views {
        // The name of the only cluster would match every row.
        let cluster = if views.len() > 1 {
            &view.snapshot.target.cluster
        } else {
            ""
        };
        for row in rows_of(view) {
            if filter.is_empty() || filter.admits_among([row.name(), &row.words(view), cluster]) {
                let view = view.clone();
                items.push(Item { view, row });
            }
        }
    }
    items
}

pub fn sort(items: &mut [Item], order: &str) {
    if order == "name" {
        items.sort_by(|a, b| a.row.name().cmp(b.row.name()));
    } else {
        items.sort_by_cached_key(|item| {
            (
                item.row.position(&item.view, order),
                item.wait().map(Wait::impact),
            )
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_of_a_filter_may_be_in_any_part_of_a_row_and_in_any_case() {
        let row = ["LLM-Équipe", "g6e.xlarge steady"];
        let admits = |typed| Filter::new(typed).admits_among(row);

        let answers = ["llm STEADY", "équipe", "llm draining", "équipeg6e"].map(admits);
        assert_eq!(answers, [true, true, false, false]);
    }
}
