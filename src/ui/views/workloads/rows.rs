//! A row for each workload, for each further wait of one, and for each warning.

use std::{collections::BTreeMap, sync::Arc};

use ratatui::text::Line;

use crate::{
    engine::View,
    explain::{
        Outlook, Wait, Warning, WarningCode,
        words::{and, count},
    },
    model::*,
    output::{self, Page, Role, answer},
    survey::{WorkloadRow, is_unplanned},
    ui::{
        App,
        draw::{Canvas, Cells, outlook_mark},
        link::Link,
        look::Ink,
        row::{Opening, Owner, Row, Rows},
        trend::arrow,
        views::blocks,
    },
};

pub const HEADING: [&str; 9] = [
    "NAME",
    "SERVING",
    "STATE",
    "LACKS",
    "REV",
    "ROLLOUT",
    "GPUS",
    "RESTARTS",
    "LAST EVENT",
];
const MOST_EVENTS: usize = 6;

/// The order of the list.
#[derive(Clone, Copy)]
enum Standing {
    Waits,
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
    let mut repeats = BTreeMap::<WorkloadId, usize>::new();
    let mut work = |workload: Arc<WorkloadRow>, trouble| {
        let seen = repeats.entry(workload.id.clone()).or_default();
        let repeat = std::mem::replace(seen, *seen + 1);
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

/// What a warning is of, in a few words.
pub fn gist(warning: &Warning, view: &View, now: Time) -> String {
    let block = view
        .survey
        .blocks
        .iter()
        .find(|block| *block.reservation.id == warning.subject);
    match warning.code {
        WarningCode::RolledBack => "rolled back".to_owned(),
        WarningCode::GaveUp => "ECS gave up on tasks".to_owned(),
        WarningCode::RunTaskRefused => "RunTask refused".to_owned(),
        WarningCode::SpotNotice => match warning.deadline.filter(|at| *at > now) {
            Some(at) => format!("Spot taken in {}", at - now),
            None => "Spot taken now".to_owned(),
        },
        WarningCode::BlockEnding | WarningCode::BlockExtensionClosing => block
            .and_then(|block| blocks::next_step(block, now))
            .map_or("block ends".to_owned(), |(words, _)| words),
    }
}

/// Says what "4/4" would hide: that those are of the old revision.
pub fn rollout_sentence(workload: &WorkloadRow) -> Option<String> {
    let rollout = workload.rollout.as_ref()?;
    let name = |id: &DefinitionId| match id.family() == workload.revision.family()
        && id.family() == rollout.from.family()
    {
        true => format!("revision {}", id.revision().trim_start_matches(':')),
        false => id.to_string(),
    };
    let old = match rollout.old_serving {
        0 => "no old task is left".to_owned(),
        tasks => format!(
            "{} still serves with {}",
            name(&rollout.from),
            count(tasks, "task")
        ),
    };
    Some(format!(
        "Rolling out {}: {} of {} are up; {old}.",
        name(&workload.revision),
        rollout.new_serving,
        workload.wanted
    ))
}

/// The answer, with those that share its cause, and the rollout that it is part of.
pub fn page_of_wait(wait: &Wait, view: &View, now: Time) -> Page {
    let shares_cause =
        |other: &&Wait| other.incident == wait.incident && other.workload != wait.workload;
    let others: Vec<_> = view.report.waits.iter().filter(shares_cause).collect();
    let mut page = answer::wait(wait, &others, now);

    if let Some(text) = view
        .survey
        .workload(&wait.workload)
        .and_then(|row| rollout_sentence(row))
    {
        let row = output::Row {
            role: Role::Plain,
            label: String::new(),
            text,
        };
        page.0.insert(1, row);
    }
    page
}

impl Work {
    fn warning<'v>(&self, view: &'v View) -> Option<&'v Warning> {
        match self.trouble? {
            Trouble::Warning(index) => view.report.warnings.get(index),
            Trouble::Wait(_) => None,
        }
    }

    fn standing(&self) -> Standing {
        match self.trouble {
            Some(Trouble::Wait(_)) => Standing::Waits,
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
            return (format!("▲ {}", gist(warning, view, now)), Ink::Warning);
        }

        let workload = &self.workload;
        let (words, ink) = match workload.id.service() {
            _ if !view.sees_every_wait() => ("? not known", Ink::Warning),
            Some(_) if workload.rollout.is_some() => ("◐ rolling out", Ink::Accent),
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
            Some(rollout) if rollout.old_serving > 0 && rollout.new_serving == 0 => {
                format!("old {serving}/{wanted}")
            }
            _ => format!("{serving}/{wanted}"),
        }
    }

    fn lacks(&self, view: &View, app: &App) -> String {
        let Some(wait) = self.wait(view) else {
            return String::new();
        };
        let new = if self.workload.rollout.is_some() {
            " new"
        } else {
            ""
        };
        let trend = app
            .trend(view, |workload| *workload == wait.workload)
            .unwrap_or_default();
        let age = if wait.age_known {
            format!(" for {}", app.now() - wait.since)
        } else {
            String::new()
        };
        format!("{}{}{new}{age}", wait.count, arrow(trend.change))
    }

    fn summary(&self, view: &View, app: &App) -> Page {
        let workload = &self.workload;
        let service = workload
            .id
            .service()
            .and_then(|name| view.snapshot.services.get(name));
        let mut page = Page::default();
        page.add(
            Role::Headline,
            match service {
                Some(_) => format!("{} of {} are running.", workload.serving, workload.wanted),
                None => format!(
                    "{} running; {} stopped lately.",
                    count(workload.serving, "task"),
                    workload
                        .tasks
                        .len()
                        .saturating_sub(workload.wanted as usize)
                ),
            },
        );
        page.add_all(Role::Plain, rollout_sentence(workload));

        let deployed = service
            .and_then(Service::primary)
            .map(|deployment| app.now() - deployment.created_at);
        let deployed = deployed.map_or(String::new(), |age| format!(", deployed {age} ago"));
        page.section(
            Role::Plain,
            "Revision",
            [format!("{}{deployed}", workload.revision)],
        );
        if !workload.providers.is_empty() {
            let holds = format!(
                "{}, on {}",
                count(workload.gpus, "GPU"),
                and(&workload.providers)
            );
            page.section(Role::Plain, "Holds", [holds]);
        }

        let stops = view
            .survey
            .stops
            .iter()
            .find(|stops| stops.workload == workload.id);
        page.section(
            Role::Plain,
            "Stopped",
            stops.map(|stops| format!("{} in the last hour: {}", stops.stops, stops.reasons)),
        );
        let events = service
            .into_iter()
            .flat_map(|service| &service.events)
            .take(MOST_EVENTS);
        page.section(
            Role::Aside,
            "Events",
            events.map(|event| format!("{} {}", app.tell(event.at), event.message)),
        );
        page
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

    fn words(&self, view: &View) -> String {
        let workload = &self.workload;
        let cause = self.wait(view).map_or(String::new(), |wait| {
            format!("{} {}", wait.cause.code, wait.outlook)
        });
        let providers: Vec<_> = workload.providers.iter().map(|name| &**name).collect();
        let (state, _) = self.state(view, view.snapshot.taken_at);
        format!(
            "{} {} {state} {cause} {}",
            workload.id,
            workload.revision,
            providers.join(" ")
        )
    }

    fn position(&self, view: &View, order: &str) -> i64 {
        match order {
            "age" => self.wait(view).map_or(i64::MAX, |wait| wait.since.0),
            "GPUs" => -(self.workload.gpus as i64),
            _ => self.standing() as i64,
        }
    }

    fn cells(&self, view: &View, canvas: &Canvas) -> Cells {
        let (app, workload) = (canvas.app, &self.workload);
        let name = app.short_name(self.name());
        let (state, state_ink) = self.state(view, app.now());
        let figure = |number: usize, ink| match number {
            0 => canvas.cell("0", Ink::Dim).right_aligned(),
            _ => canvas.cell(number, ink).right_aligned(),
        };
        let (revision, rollout) = match &workload.rollout {
            Some(rollout) => (
                format!(
                    "{}→{}",
                    rollout.from.revision(),
                    workload.revision.revision()
                ),
                format!(
                    "{}/{} new, {} old",
                    rollout.new_serving, workload.wanted, rollout.old_serving
                ),
            ),
            None => (workload.revision.revision().to_owned(), String::new()),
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
            canvas.cell(self.lacks(view, app), Ink::Text),
            canvas.cell(revision, Ink::Dim),
            canvas.cell(rollout, Ink::Accent),
            figure(workload.gpus, Ink::Text),
            figure(workload.restarts, Ink::Warning),
            canvas.cell(event.unwrap_or_default(), Ink::Dim),
        ]
    }

    fn title(&self, view: &View, name: &str) -> String {
        match (self.wait(view), self.warning(view)) {
            (Some(_), _) => format!("Why is {name} waiting?"),
            (_, Some(warning)) => format!("{name}: {}", warning.code),
            (None, None) => name.to_owned(),
        }
    }

    fn page(&self, view: &View, app: &App) -> Page {
        match (self.wait(view), self.warning(view)) {
            (Some(wait), _) => page_of_wait(wait, view, app.now()),
            (_, Some(warning)) => answer::warning(warning),
            (None, None) => self.summary(view, app),
        }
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
pub fn is_troubled(item: &crate::ui::row::Item) -> bool {
    item.get::<Work>().is_none_or(|work| work.trouble.is_some())
}

impl Row for Warning {
    fn name(&self) -> &str {
        self.subject.rsplit(':').next().unwrap_or_default()
    }

    fn id(&self) -> String {
        format!("{} {}", self.subject, self.code)
    }

    fn words(&self, _: &View) -> String {
        format!("{} {} {}", self.code, self.summary, self.details.join(" "))
    }

    fn position(&self, _: &View, order: &str) -> i64 {
        match order {
            "age" | "GPUs" => i64::MAX,
            _ if self.code == WarningCode::BlockEnding && !self.urgent => Standing::Notice as i64,
            _ => Standing::Warned as i64,
        }
    }

    fn cells(&self, view: &View, canvas: &Canvas) -> Cells {
        const ENOUGH_OF_AN_ID: usize = 8;

        let is_id = !self.subject.contains(':');
        let name = self
            .subject
            .get(..ENOUGH_OF_AN_ID)
            .filter(|_| is_id)
            .unwrap_or(self.name());
        vec![
            canvas.cell(name, Ink::Text),
            Line::default(),
            canvas.cell(
                format!("▲ {}", gist(self, view, canvas.app.now())),
                Ink::Warning,
            ),
        ]
    }

    fn title(&self, _: &View, _: &str) -> String {
        format!("Warning: {}", self.code)
    }

    fn page(&self, _: &View, _: &App) -> Page {
        answer::warning(self)
    }
}
