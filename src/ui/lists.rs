//! Keeps each view's rows until the view is replaced, so that a key press only picks among them.

use std::{cell::OnceCell, sync::Arc};

use super::{
    filter::Filter,
    row::{Item, Owner, Rows},
    views::{Tab, tasks},
};
use crate::{engine::View, survey::Words};

#[derive(Clone)]
pub enum Listed {
    Tab(&'static Tab),
    TasksOf(Owner),
}

impl PartialEq for Listed {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tab(tab), Self::Tab(other)) => tab.name == other.name,
            (Self::TasksOf(owner), Self::TasksOf(other)) => owner == other,
            _ => false,
        }
    }
}

struct List {
    view: Arc<View>,
    listed: Listed,
    rows: Rows,
    /// Of each row, once a filter has been typed.
    words: OnceCell<Vec<Words>>,
}

impl List {
    fn new(view: &Arc<View>, listed: &Listed) -> Self {
        let rows = match listed {
            Listed::Tab(tab) => (tab.rows)(view),
            Listed::TasksOf(owner) => tasks::rows(view, owner),
        };
        Self {
            view: view.clone(),
            listed: listed.clone(),
            rows,
            words: OnceCell::new(),
        }
    }

    fn words(&self) -> &[Words] {
        self.words
            .get_or_init(|| self.rows.iter().map(|row| row.words(&self.view)).collect())
    }
}

#[derive(Default)]
pub struct Lists(Vec<List>);

impl Lists {
    pub fn keep_only_of(&mut self, views: &[Arc<View>]) {
        self.0
            .retain(|list| views.iter().any(|view| Arc::ptr_eq(view, &list.view)));
    }

    fn of(&mut self, view: &Arc<View>, listed: &Listed) -> &List {
        let is_it = |list: &List| Arc::ptr_eq(&list.view, view) && list.listed == *listed;
        let index = self.0.iter().position(is_it).unwrap_or(self.0.len());
        if index == self.0.len() {
            self.0.push(List::new(view, listed));
        }
        &self.0[index]
    }

    /// The rows that the filter admits. A word may be in a row or in its cluster's name.
    pub fn items(&mut self, views: &[Arc<View>], listed: &Listed, filter: &Filter) -> Vec<Item> {
        let mut items = Vec::new();
        for view in views {
            // The name of the only cluster would match every row.
            let cluster = if views.len() > 1 {
                &view.snapshot.target.cluster
            } else {
                ""
            };
            let filter = filter.without(cluster);

            let list = self.of(view, listed);
            for (index, row) in list.rows.iter().enumerate() {
                if filter.is_empty() || filter.admits_words(&list.words()[index]) {
                    items.push(Item {
                        view: view.clone(),
                        row: row.clone(),
                    });
                }
            }
        }
        items
    }
}
