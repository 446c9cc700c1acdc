//! A row for each workload, for each further wait of one, and for each warning.

use std::{collections::HashMap, sync::Arc};

use ratatui::text::Line;

use super::{pages, warnings::gist};
use crate::{
    engine::View,
    explain::{Outlook, Wait, Warning, WarningCode, stops::is_unplanned},
    model::*,
    output::{Page, Role, answer},
    survey::{Words, WorkloadRow},
    ui::{
        App,
        draw::{Canvas, Cells, NAME, outlook_mark},
        look::Ink,
        row::{Item, Opening, Owner, Row, Rows},
        trend::arrow,
    },
};

pub const HEADING: [&str; 8] = [
    NAME,
    "SERVING",
    "STATE",
    "MISSING",
    "REV",
    "GPUS",
    "RESTARTS",
    "LAST EVENT",
];

/// The order of the list.
#[derive(Clone, Copy)]
pub enum Standing {
    Waits,
    /// It runs, and needs someone.
    Unwell,
    UnderWay,
    Warned,
    Restarts,
    RollsOut,
    Service,
    Family,
    /// Of something that is days away.
    Notice,
}

#[derive(Clone, Copy)]
enum Trouble {
    /// A place among the report's waits.
    Wait(usize),
    /// A place among its warnings.
    Warning(usize),
}

struct Work {
    workload: Arc<WorkloadRow>,
    trouble: Option<Trouble>,
    /// How many rows of the same workload come before it.
    repeat: usize,
}

pub fn rows(view: &View) -> Rows {
    let mut rows = Rows::new();
    let mut repeats = HashMap::<WorkloadId, usize>::new();
    let mut work = |workload: Arc<WorkloadRow>, trouble| {
        let seen = repeats.entry(workload.id.clone()).or_default();
        let repeat = *seen;
        *seen += 1;
        Arc::new(Work {
            workload,
            trouble,
            repeat,
        })
    };

    for (index, wait) in view.report.waits.iter().enumerate() {
        let unlisted = || {
            Arc::new(WorkloadRow {
                id: wait.workload.clone(),
                ..WorkloadRow::default()
            })
        };
        let workload = view
            .survey
            .workload(&wait.workload)
            .cloned()
            .unwrap_or_else(unlisted);
        rows.push(work(workload, Some(Trouble::Wait(index))));
    }

    for (index, warning) in view.report.warnings.iter().enumerate() {
        match view.survey.workload(&warning.subject) {
            Some(workload) => rows.push(work(workload.clone(), Some(Trouble::Warning(index)))),
            // A block's ending already offers its extension.
            None if warning.code == WarningCode::BlockExtensionClosing => {}
            None => rows.push(Arc::new(warning.clone())),
        }
    }

    for workload in &view.survey.workloads {
        if !repeats.contains_key(&workload.id) {
            let workload = workload.clone();
            rows.push(Arc::new(Work {
                workload,
                trouble: None,
                repeat: 0,
            }));
        }
    }
    rows
}

impl Work {
    fn warning<'v>(&self, view: &'v View) -> Option<&'v Warning> {
        match self.trouble? {
            Trouble::Warning(index) => view.report.warnings.get(index),
            Trouble::Wait(_) => None,
        }
    }

    fn standing(&self, view: &View) -> Standing {
        match self.trouble {
            Some(Trouble::Wait(_))
                if self
                    .wait(view)
                    .is_some_and(|wait| wait.outlook == Outlook::Progressing) =>
            {
                Standing::UnderWay
            }
            Some(Trouble::Wait(_)) => Standing::Waits,
            Some(Trouble::Warning(_)) if self.warning(view).is_some_and(Warning::is_incident) => {
                Standing::Unwell
            }
            Some(Trouble::Warning(_)) => Standing::Warned,
            None if self.workload.restarts > 0 => Standing::Restarts,
            None if self.workload.rollout.is_some() => Standing::RollsOut,
            None if self.workload.id.service().is_some() => Standing::Service,
            None => Standing::Family,
        }
    }

    fn state(&self, view: &View, now: Time) -> (String, Ink) {
        if let Some(wait) = self.wait(view) {
            let (mark, ink) = outlook_mark(wait.outlook);
            let estimate = wait
                .estimate_s
                .filter(|_| wait.outlook == Outlook::Progressing);
            let estimate = estimate.map_or(String::new(), |left| format!(", ~{left}"));
            return (format!("{mark} {}{estimate}", wait.cause.code.label()), ink);
        }
        if let Some(warning) = self.warning(view) {
            let ink = if warning.is_incident() {
                Ink::Bad
            } else {
                Ink::Warning
            };
            return (format!("▲ {}", gist(warning, view, now)), ink);
        }

        let workload = &self.workload;
        let (words, ink) = match workload.id.service() {
            _ if !view.sees_every_wait() => ("? unknown", Ink::Warning),
            Some(_) if workload.rollout.is_some() => ("◐ deploying", Ink::Accent),
            Some(_) if workload.wanted == 0 => ("· scaled to 0", Ink::Dim),
            Some(_) => ("✔ steady", Ink::Good),
            None if workload.wanted > 0 => ("✔ running", Ink::Good),
            None if workload.restarts > 0 => ("▲ failed", Ink::Warning),
            None => ("· finished", Ink::Dim),
        };
        (words.to_owned(), ink)
    }

    fn serving(&self, view: &View) -> String {
        let workload = &self.workload;
        let (serving, wanted) = match self.wait(view) {
            Some(wait) => (wait.running, wait.desired),
            None => (workload.serving, workload.wanted),
        };
        match &workload.rollout {
            Some(rollout) => format!(
                "{}/{wanted} new + {} old",
                rollout.new_serving, rollout.old_serving
            ),
            None => format!("{serving}/{wanted}"),
        }
    }

    fn missing(&self, view: &View, app: &App) -> String {
        let Some(wait) = self.wait(view).filter(|wait| wait.missing() > 0) else {
            return String::new();
        };
        let trend = app
            .trend(view, |workload| *workload == wait.workload)
            .unwrap_or_default();
        let age = if wait.age_known {
            format!(" for {}", app.now() - wait.since)
        } else {
            String::new()
        };
        format!("{}{}{age}", wait.count, arrow(trend.change))
    }
}

impl Row for Work {
    fn name(&self) -> &str {
        self.workload.id.name()
    }

    fn id(&self) -> String {
        match self.repeat {
            0 => self.workload.id.to_string(),
            repeat => format!("{} {repeat}", self.workload.id),
        }
    }

    fn words(&self, view: &View) -> Words {
        // A wait's workload may be one that the survey does not list.
        let cause = self.wait(view).map_or(String::new(), |wait| {
            format!("{} {} {}", wait.workload, wait.cause.code, wait.outlook)
        });
        let (state, _) = self.state(view, view.snapshot.taken_at);
        Words::new(&[&self.workload.words, &state, &cause])
    }

    fn position(&self, view: &View, order: &str) -> i64 {
        match order {
            "age" => self.wait(view).map_or(i64::MAX, |wait| wait.since.0),
            "GPUs" => -(self.workload.gpus as i64),
            _ => self.standing(view) as i64,
        }
    }

    fn cells(&self, view: &View, canvas: &Canvas) -> Cells {
        let app = canvas.app;
        let workload = &self.workload;
        let name = app.listed_name(self.name());
        let (state, state_ink) = self.state(view, app.now());
        let figure = |number: usize, ink| match number {
            0 => canvas.cell("0", Ink::Dim).right_aligned(),
            _ => canvas.cell(number, ink).right_aligned(),
        };

        let revision = match &workload.rollout {
            Some(rollout) => format!("{}→{}", rollout.old.revision(), rollout.new.revision()),
            None => workload.revision.revision().to_owned(),
        };
        let event = workload
            .last_event
            .as_ref()
            .map(|(at, text)| format!("{:>5} ago  {text}", app.now() - *at));
        vec![
            if self.trouble.is_some() {
                canvas.strong(name, Ink::Text).into()
            } else {
                canvas.cell(name, Ink::Text)
            },
            canvas.cell(self.serving(view), Ink::Text).right_aligned(),
            canvas.cell(state, state_ink),
            canvas.cell(self.missing(view, app), Ink::Text),
            canvas.cell(revision, Ink::Dim),
            if app.views.iter().any(|view| view.survey.has_gpus) {
                figure(workload.gpus, Ink::Text)
            } else {
                Line::default()
            },
            figure(workload.restarts, Ink::Warning),
            canvas.cell(event.unwrap_or_default(), Ink::Dim),
        ]
    }

    fn title(&self, view: &View, name: &str) -> String {
        match (self.wait(view), self.warning(view)) {
            (Some(wait), _) => answer::panel_title(wait, name),
            (_, Some(warning)) => format!("{name}: {}", warning.code),
            (None, None) => name.to_owned(),
        }
    }

    fn page(&self, view: &View, app: &App) -> Page {
        let mut page = match (self.wait(view), self.warning(view)) {
            (Some(wait), _) => pages::page_of_wait(wait, view, app.now()),
            (_, Some(warning)) => answer::warning(warning),
            (None, None) => return pages::card(&self.workload, view, app, Role::Headline),
        };
        if self.workload.id.service().is_some() {
            page.gap()
                .0
                .extend(pages::card(&self.workload, view, app, Role::Plain).0);
        }
        page
    }

    fn opening(&self) -> Opening {
        Opening::Tasks(Owner::Workload(self.workload.id.clone()))
    }

    fn link(&self) -> Link<'_> {
        Link::Workload(&self.workload.id)
    }

    fn wait<'v>(&self, view: &'v View) -> Option<&'v Wait> {
        match self.trouble? {
            Trouble::Wait(index) => view.report.waits.get(index),
            Trouble::Warning(_) => None,
        }
    }

    fn task_to_enter<'v>(&self, view: &'v View) -> Option<&'v Task> {
        let tasks = self
            .workload
            .tasks
            .iter()
            .filter_map(|id| view.snapshot.tasks.get(id));
        tasks.max_by_key(|task| (task.is_running(), task.allows_exec))
    }

    fn task<'v>(&self, view: &'v View) -> Option<&'v Task> {
        let newest_first = self
            .workload
            .tasks
            .iter()
            .rev()
            .filter_map(|id| view.snapshot.tasks.get(id));
        let started = newest_first.filter(|task| task.started_at.is_some());
        let is_waiting = self.wait(view).is_some();
        started.min_by_key(|task| (!(is_waiting && is_unplanned(task)), !task.is_live()))
    }
}

/// Whether the row has something to tell that matters more than what could go wrong next.
pub fn is_troubled(item: &Item) -> bool {
    item.get::<Work>().is_none_or(|work| work.trouble.is_some())
}
