//! The tasks of a workload or a host, stopped ones too. It stands in for the view that it was
//! opened from.

mod page;

use std::sync::Arc;

use ratatui::layout::{Constraint::*, Layout, Rect};

use super::Tab;
use crate::{
    engine::{Interest, View},
    explain::Wait,
    explain::stops::{is_unplanned, stop_reason},
    model::*,
    output::{Page, Role, answer},
    survey::Words,
    ui::{
        App,
        draw::{Canvas, Cells, outlook_mark},
        look::Ink,
        row::{Owner, Row, Rows},
    },
    words::count,
};

pub const TAB: Tab = Tab {
    name: "tasks",
    label: "Tasks",
    noun: None,
    orders: &["trouble", "age", "name"],
    interest: Interest::NONE,
    applies: |_| true,
    rows: |_| Vec::new(),
    draw,
};

const HOSTS_IN_BRIEF: usize = 8;
/// The closest come first, so more would tell nothing new.
const HOSTS_IN_FULL: usize = 200;

/// The most telling first.
#[derive(Clone, Copy, PartialEq)]
enum TaskState {
    LatestFailure,
    Waiting,
    Running,
    Failed,
    Stopped,
}

struct TaskRow {
    task: Arc<Task>,
    /// Its place among the report's waits.
    wait: Option<usize>,
    is_latest_failure: bool,
}

/// The tasks of a wait that ECS has not created.
struct Uncreated {
    wait: usize,
    count: u32,
}

pub fn rows(view: &View, owner: &Owner) -> Rows {
    let snapshot = &view.snapshot;
    let ids = match owner {
        Owner::Workload(id) => view
            .survey
            .workload(id)
            .map(|row| row.tasks.clone())
            .unwrap_or_default(),
        Owner::Host(instance) => {
            let row = view
                .survey
                .hosts
                .iter()
                .find(|row| row.instance == *instance);
            let host = row.and_then(|row| row.host.as_ref());
            let on_it = snapshot
                .tasks
                .values()
                .filter(|task| host.is_some() && task.host.as_ref() == host);
            on_it.map(|task| task.id.clone()).collect()
        }
    };

    let mut rows = Rows::new();
    let mut wait_of = std::collections::HashMap::new();
    for (index, wait) in view.report.waits.iter().enumerate() {
        wait_of.extend(wait.tasks.iter().map(|arn| (arn_tail(arn), index)));
        let count = wait.count.saturating_sub(wait.tasks.len() as u32);
        if count > 0 && *owner == Owner::Workload(wait.workload.clone()) {
            rows.push(Arc::new(Uncreated { wait: index, count }));
        }
    }

    let mut tasks: Vec<_> = ids
        .iter()
        .filter_map(|id| snapshot.tasks.shared(id))
        .collect();
    tasks.sort_by_key(|task| std::cmp::Reverse(task.created_at));
    let latest_failure = tasks.iter().position(|task| is_unplanned(task));
    for (index, task) in tasks.into_iter().enumerate() {
        rows.push(Arc::new(TaskRow {
            wait: wait_of.get(&*task.id).copied(),
            is_latest_failure: latest_failure == Some(index),
            task,
        }));
    }
    rows
}

impl TaskRow {
    fn standing(&self) -> TaskState {
        match &self.task.stop {
            Some(_) if self.is_latest_failure => TaskState::LatestFailure,
            Some(_) if is_unplanned(&self.task) => TaskState::Failed,
            Some(_) => TaskState::Stopped,
            None if self.wait.is_some() || !self.task.is_running() => TaskState::Waiting,
            None => TaskState::Running,
        }
    }

    fn state(&self, view: &View) -> (String, Ink) {
        let task = &*self.task;
        match (&task.stop, self.wait(view)) {
            (Some(stop), _) if is_unplanned(task) => {
                (format!("✖ {}", stop_reason(task, stop)), Ink::Bad)
            }
            (Some(_), _) if task.ending() == Some(Ending::Finished) => {
                ("· finished".to_owned(), Ink::Dim)
            }
            (Some(stop), _) => (format!("· {}", stop_reason(task, stop)), Ink::Dim),
            (None, Some(wait)) => {
                let (mark, ink) = outlook_mark(wait.outlook);
                (format!("{mark} {}", wait.cause.code.label()), ink)
            }
            (None, None) => match task.health {
                Health::Healthy => ("✔ healthy".to_owned(), Ink::Good),
                Health::Unhealthy => ("✖ unhealthy".to_owned(), Ink::Bad),
                Health::Unknown => (String::new(), Ink::Dim),
            },
        }
    }

    fn page_with_hosts(&self, view: &View, app: &App, most: usize) -> Page {
        let wait = self.wait(view);
        let mut page = page::of_task(&self.task, wait, view, app);
        if let Some(wait) = wait.filter(|_| !self.task.is_placed()) {
            page::add_funnel(page.gap(), wait, &view.snapshot, most);
        }
        page
    }

    fn instance<'v>(&self, view: &'v View) -> &'v str {
        match self
            .task
            .host
            .as_ref()
            .and_then(|id| view.snapshot.hosts.get(id))
        {
            Some(host) => &host.instance,
            None if self.task.on_fargate() => "Fargate",
            None => "",
        }
    }
}

impl Row for TaskRow {
    fn name(&self) -> &str {
        &self.task.id
    }

    fn words(&self, view: &View) -> Words {
        let task = &self.task;
        Words::new(&[
            &task.id,
            &task.workload,
            &task.definition,
            &task.status.to_string(),
            &self.state(view).0,
            self.instance(view),
        ])
    }

    fn position(&self, _: &View, order: &str) -> i64 {
        match order {
            "age" => self.task.created_at.0,
            _ => self.standing() as i64,
        }
    }

    fn cells(&self, view: &View, canvas: &Canvas) -> Cells {
        let app = canvas.app;
        let task = &self.task;
        let ink = if task.is_live() { Ink::Text } else { Ink::Dim };
        let is_of_host = matches!(
            app.inside.as_ref().map(|inside| &inside.owner),
            Some(Owner::Host(_))
        );
        let (workload, instance) = if is_of_host {
            (app.short_name(task.workload.name()), "")
        } else {
            ("", self.instance(view))
        };

        let since = task
            .stop
            .as_ref()
            .map(|stop| stop.at)
            .or(task.started_at)
            .unwrap_or(task.created_at);
        let (state, state_ink) = self.state(view);
        vec![
            canvas.cell(task.id.short(), ink),
            canvas.cell(workload, ink),
            canvas.cell(task.definition.revision(), ink),
            canvas.cell(task.status, ink),
            canvas.cell(app.now() - since, ink).right_aligned(),
            canvas.cell(state, state_ink),
            canvas.cell(instance, ink),
            canvas.cell(
                "■".repeat(task.gpus().count().min(16)),
                if task.is_live() {
                    Ink::Accent
                } else {
                    Ink::Dim
                },
            ),
        ]
    }

    fn title(&self, _: &View, _: &str) -> String {
        format!("Task {}", self.task.id)
    }

    fn page(&self, view: &View, app: &App) -> Page {
        self.page_with_hosts(view, app, HOSTS_IN_BRIEF)
    }

    fn details(&self, view: &View, app: &App) -> Page {
        self.page_with_hosts(view, app, HOSTS_IN_FULL)
    }

    fn link(&self) -> Link<'_> {
        Link::Task(&self.task.id)
    }

    fn wait<'v>(&self, view: &'v View) -> Option<&'v Wait> {
        view.report.waits.get(self.wait?)
    }

    fn task<'v>(&self, view: &'v View) -> Option<&'v Task> {
        view.snapshot.tasks.get(&self.task.id)
    }
}

impl Row for Uncreated {
    fn name(&self) -> &str {
        "uncreated"
    }

    fn id(&self) -> String {
        format!("uncreated {}", self.wait)
    }

    fn words(&self, view: &View) -> Words {
        let cause = self.wait(view).map_or("", |wait| wait.cause.code.label());
        Words::new(&[self.name(), cause])
    }

    fn position(&self, _: &View, _: &str) -> i64 {
        TaskState::Waiting as i64
    }

    fn cells(&self, view: &View, canvas: &Canvas) -> Cells {
        let mut cells = vec![Default::default(); 6];
        cells[0] = canvas.cell(format!("{} more", self.count), Ink::Text);
        cells[3] = canvas.cell("not created", Ink::Text);
        if let Some(wait) = self.wait(view) {
            let (mark, ink) = outlook_mark(wait.outlook);
            cells[5] = canvas.cell(format!("{mark} {}", wait.cause.code.label()), ink);
        }
        cells
    }

    fn title(&self, _: &View, _: &str) -> String {
        format!("{} that ECS has not created", count(self.count, "task"))
    }

    fn page(&self, view: &View, app: &App) -> Page {
        self.wait(view)
            .map(|wait| answer::wait(wait, &[], app.now()))
            .unwrap_or_default()
    }

    fn details(&self, view: &View, _: &App) -> Page {
        let mut page = Page::default();
        if let Some(wait) = self.wait(view) {
            page::add_funnel(
                page.add(Role::Headline, &wait.cause.summary).gap(),
                wait,
                &view.snapshot,
                HOSTS_IN_FULL,
            );
        }
        page
    }

    fn wait<'v>(&self, view: &'v View) -> Option<&'v Wait> {
        view.report.waits.get(self.wait)
    }
}

fn draw(canvas: &mut Canvas, area: Rect) {
    let app = canvas.app;
    let title = match app.inside.as_ref().map(|inside| &inside.owner) {
        Some(Owner::Workload(id)) => format!("Tasks of {}", app.short_name(id.name())),
        Some(Owner::Host(id)) => format!("Tasks on {id}"),
        None => return,
    };
    let empty = if app.views.iter().all(|view| view.sees_every_wait()) {
        "No tasks. ECS lists stopped tasks for about an hour."
    } else {
        "No tasks have been read."
    };

    let list = canvas.fitted(app.items.len() + 1, area.height / 2);
    let [list, page] = Layout::vertical([Length(list), Fill(1)]).areas(area);
    canvas.list(
        list,
        &title,
        &[
            "TASK", "WORKLOAD", "REV", "STATUS", "FOR", "WHY", "INSTANCE", "GPUS",
        ],
        empty,
    );
    canvas.selected_page(page);
}
