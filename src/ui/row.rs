//! What a view lists: rows, and their order.

use std::{any::Any, sync::Arc};

use super::{
    App,
    draw::{Canvas, Cells},
};
use crate::{engine::View, explain::Wait, model::*, output::Page, survey::Words};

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

    /// What the filter looks in, with its name.
    fn words(&self, view: &View) -> Words;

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
