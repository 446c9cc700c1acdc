//! `ecswhy list`: the console's tables of workloads and of instances, once.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Page, Role, answer,
    json::{self, Heading, Verdict},
};
use crate::{
    capacity::Revisions,
    engine::{Severity, View},
    explain::{Gap, Place},
    model::*,
    survey::{Cell, HostRow, WorkloadRow},
    words::{count, price},
};

#[derive(Serialize, JsonSchema)]
struct Workload<'a> {
    #[serde(flatten)]
    place: Place,
    /// ECS's task group. `why` takes it as a name.
    workload: &'a WorkloadId,
    /// `running`, `stopped`, `unknown`, `warning`, or the state of its worst wait, such as `down`.
    state: String,
    /// Null while it needs nobody.
    severity: Option<Severity>,
    /// That of its worst wait's cause, or else of its warning.
    code: Option<String>,
    /// Tasks that serve.
    running: u32,
    desired: u32,
    task_definition: &'a DefinitionId,
    /// The old and the new tasks apart, during a deployment.
    deployment: Option<&'a Revisions>,
    providers: Vec<&'a ProviderName>,
    gpus: usize,
    /// Unplanned stops in the last hour.
    restarts: usize,
    link: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Host<'a> {
    #[serde(flatten)]
    place: Place,
    instance: &'a InstanceId,
    state: String,
    provider: Option<&'a ProviderName>,
    #[serde(rename = "type")]
    type_name: &'a TypeName,
    zone: &'a Zone,
    market: Option<Market>,
    tasks: usize,
    /// CPU units that are not reserved. Null until it has registered.
    free_cpu: Option<Cpu>,
    free_memory_mib: Option<MiB>,
    gpus: usize,
    idle_gpus: usize,
    /// Their share of the instance's On-Demand price. Null where that is not known.
    idle_cost_per_hour: Option<f64>,
    link: Option<String>,
}

/// Of one cluster that has any.
#[derive(Serialize, JsonSchema)]
struct Gpus {
    #[serde(flatten)]
    place: Place,
    held: usize,
    idle: usize,
    /// At On-Demand prices. Null unless each idle GPU has one.
    idle_cost_per_hour: Option<f64>,
    currency: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct List<'a> {
    #[serde(flatten)]
    heading: Heading,
    /// Those in trouble first. Empty with `hosts`.
    workloads: Vec<Workload<'a>>,
    /// Empty unless they were asked for.
    hosts: Vec<Host<'a>>,
    gpus: Vec<Gpus>,
    /// What could not be read.
    gaps: Vec<&'a Gap>,
}

fn workload<'a>(view: &'a View, row: &'a WorkloadRow) -> Workload<'a> {
    let report = &view.report;
    let wait = report
        .waits
        .iter()
        .filter(|wait| wait.workload == row.id)
        .min_by_key(|wait| wait.impact());
    let warning = report
        .warnings
        .iter()
        .filter(|warning| warning.subject == *row.id)
        .min_by_key(|warning| !warning.urgent);
    let of_wait = wait.and_then(json::severity_of_wait);
    let of_warning = warning.and_then(json::severity_of_warning);
    let is_hidden = |gap: &Gap| match &gap.unseen {
        Unseen::Only(workloads) if gap.hides_waits => workloads.contains(&row.id),
        _ => gap.hides_waits,
    };

    let (state, code) = match (wait.filter(|_| of_wait >= of_warning), warning) {
        (Some(wait), _) => (wait.state().to_string(), Some(wait.cause.code.to_string())),
        (None, Some(warning)) => ("warning".to_owned(), Some(warning.code.to_string())),
        _ if report.gaps.iter().any(is_hidden) => ("unknown".to_owned(), None),
        _ if row.wanted == 0 => ("stopped".to_owned(), None),
        _ => ("running".to_owned(), None),
    };
    Workload {
        place: (&view.snapshot.target).into(),
        workload: &row.id,
        state,
        severity: of_wait.max(of_warning),
        code,
        running: row.serving,
        desired: row.wanted,
        task_definition: &row.revision,
        deployment: row.rollout.as_ref(),
        providers: row.providers.iter().collect(),
        gpus: row.gpus,
        restarts: row.restarts,
        link: json::link(view, &row.id),
    }
}

fn workloads(view: &View) -> Vec<Workload<'_>> {
    let mut rows: Vec<_> = view
        .survey
        .workloads
        .iter()
        .map(|row| workload(view, row))
        .collect();
    rows.sort_by_key(Workload::order);
    rows
}

impl Workload<'_> {
    fn order(&self) -> impl Ord + use<> {
        (std::cmp::Reverse(self.severity), self.code.is_none())
    }
}

fn host<'a>(view: &'a View, row: &'a HostRow) -> Host<'a> {
    Host {
        place: (&view.snapshot.target).into(),
        instance: &row.instance,
        state: row.state.to_string(),
        provider: row.provider.as_ref(),
        type_name: &row.type_name,
        zone: &row.zone,
        market: row.market,
        tasks: row.workloads.len(),
        free_cpu: row.left.map(|(cpu, _)| cpu),
        free_memory_mib: row.left.map(|(_, memory)| memory),
        gpus: row.cells.len(),
        idle_gpus: row.gpus(&[Cell::Free]),
        idle_cost_per_hour: row.idle_price(),
        link: json::link(view, &row.instance),
    }
}

fn gpus(view: &View) -> Option<Gpus> {
    let (totals, target) = (view.survey.gpus, &view.snapshot.target);
    view.survey.has_gpus.then(|| Gpus {
        place: target.into(),
        held: totals.held,
        idle: totals.idle,
        idle_cost_per_hour: totals.idle_price.map(f64::abs),
        currency: target.region.currency(),
    })
}

pub fn json(verdict: Verdict, views: &[View], is_of_hosts: bool) -> List<'_> {
    let mut list = List {
        heading: Heading::of(verdict, views),
        workloads: Vec::new(),
        hosts: Vec::new(),
        gpus: views.iter().filter_map(gpus).collect(),
        gaps: json::gaps(views),
    };
    for view in views {
        if is_of_hosts {
            list.hosts
                .extend(view.survey.hosts.iter().map(|row| host(view, row)));
        } else {
            list.workloads.extend(workloads(view));
        }
    }
    list.workloads.sort_by_key(Workload::order);
    list
}

fn workload_table(view: &View) -> Vec<Vec<String>> {
    let mut table = vec![
        ["WORKLOAD", "STATE", "SERVING", "REV", "RESTARTS", "CAUSE"]
            .map(String::from)
            .into(),
    ];
    for row in workloads(view) {
        let serving = match row.deployment {
            Some(counts) => format!(
                "{}/{} +{} old",
                counts.new_serving, row.desired, counts.old_serving
            ),
            None => format!("{}/{}", row.running, row.desired),
        };
        let revision = row.task_definition.revision().trim_start_matches(':');
        table.push(vec![
            row.workload.name().to_owned(),
            row.state,
            serving,
            revision.to_owned(),
            row.restarts.to_string(),
            row.code.unwrap_or_default(),
        ]);
    }
    table
}

fn host_table(view: &View) -> Vec<Vec<String>> {
    let mut table = vec![
        ["INSTANCE", "STATE", "TYPE", "ZONE", "TASKS", "IDLE GPUS"]
            .map(String::from)
            .into(),
    ];
    for row in view.survey.hosts.iter().map(|row| host(view, row)) {
        let cost = row.idle_cost_per_hour.filter(|_| row.idle_gpus > 0);
        let cost = cost.map_or(String::new(), |cost| {
            format!(" {}/h", price(cost, view.snapshot.target.region.currency()))
        });
        let idle = if row.gpus == 0 {
            String::new()
        } else {
            format!("{}/{}{cost}", row.idle_gpus, row.gpus)
        };
        table.push(vec![
            row.instance.to_string(),
            row.state,
            row.type_name.to_string(),
            row.zone.to_string(),
            row.tasks.to_string(),
            idle,
        ]);
    }
    table
}

pub fn page(views: &[View], is_of_hosts: bool) -> Page {
    let mut page = Page::default();
    for view in views {
        answer::heading(&mut page, view);
        let table = if is_of_hosts {
            host_table(view)
        } else {
            workload_table(view)
        };
        match (table.len(), view.sees_every_wait()) {
            (1, false) => page.add(Role::Plain, "Nothing could be listed."),
            (1, true) if is_of_hosts => page.add(Role::Plain, "It has no container instances."),
            (1, true) => page.add(Role::Plain, "It has no services or tasks."),
            _ => page.table(&table),
        };

        if let Some(gpus) = gpus(view) {
            let cost = gpus.idle_cost_per_hour.filter(|_| gpus.idle > 0);
            let cost = cost.map_or(String::new(), |cost| {
                format!(
                    ", which cost {} an hour On-Demand",
                    price(cost, view.snapshot.target.region.currency())
                )
            });
            page.gap().add(
                Role::Plain,
                format!(
                    "{} held and {} idle{cost}.",
                    count(gpus.held, "GPU"),
                    gpus.idle
                ),
            );
        }
        let urgent = view
            .report
            .warnings
            .iter()
            .filter(|warning| warning.urgent)
            .map(|warning| warning.summary.clone());
        page.gap().section(Role::Plain, "Warning", urgent);
        if let Some(first) = workloads(view).first().filter(|row| row.severity.is_some()) {
            page.add(
                Role::Plain,
                format!(
                    "For the cause and what to do: ecswhy why {}",
                    first.workload.name()
                ),
            );
        }
        answer::gaps(&mut page, &view.report.gaps);
    }
    page
}
