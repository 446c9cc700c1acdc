//! The rows that each view lists, in their order.

use std::sync::Arc;

use crate::{
    check::Issue,
    engine::View,
    explain::{Wait, Warning, WarningCode},
    survey::*,
};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter,
)]
pub enum Tab {
    #[default]
    Why,
    Hosts,
    Capacity,
    Blocks,
    Timeline,
    Checks,
}

impl Tab {
    /// The first is the usual one.
    pub fn orders(self) -> &'static [&'static str] {
        match self {
            Self::Why => &["impact", "age", "name"],
            Self::Hosts => &["trouble", "free GPUs", "age", "name"],
            Self::Capacity => &["trouble", "name"],
            Self::Blocks => &["end", "name"],
            Self::Timeline => &["time", "name"],
            Self::Checks => &["severity", "name"],
        }
    }
}

#[derive(Clone)]
pub struct Item {
    pub view: Arc<View>,
    tab: Tab,
    index: usize,
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Wait(&'a Wait),
    Warning(&'a Warning),
    Host(&'a HostRow),
    Pool(&'a PoolRow),
    Block(&'a BlockRow),
    Moment(&'a Moment),
    Issue(&'a Issue),
}

fn subject(view: &View, tab: Tab, index: usize) -> Option<Subject<'_>> {
    let (report, survey) = (&view.report, &view.survey);
    match tab {
        Tab::Why => report.waits.get(index).map(Subject::Wait).or_else(|| {
            report
                .warnings
                .get(index - report.waits.len())
                .map(Subject::Warning)
        }),
        Tab::Hosts => survey.hosts.get(index).map(Subject::Host),
        Tab::Capacity => survey.pools.get(index).map(Subject::Pool),
        Tab::Blocks => survey.blocks.get(index).map(Subject::Block),
        Tab::Timeline => survey.timeline.get(index).map(Subject::Moment),
        Tab::Checks => view.issues.get(index).map(Subject::Issue),
    }
}

impl Subject<'_> {
    fn name(self) -> String {
        match self {
            Self::Wait(wait) => format!("{} {}", wait.workload.name(), wait.id),
            Self::Warning(warning) => format!("{} {}", warning.subject, warning.code),
            Self::Host(host) => host.instance.to_string(),
            Self::Pool(pool) => pool.provider.to_string(),
            Self::Block(block) => block.reservation.id.to_string(),
            Self::Moment(moment) => format!("{} {} {}", moment.subject, moment.first, moment.text),
            Self::Issue(issue) => format!("{} {}", issue.subject, issue.code),
        }
    }

    /// What the filter looks in, besides the name.
    fn words(self) -> String {
        match self {
            Self::Wait(wait) => format!(
                "{} {} {}",
                wait.cause.code,
                wait.cause.code.label(),
                wait.outlook
            ),
            Self::Warning(warning) => warning.summary.clone(),
            Self::Host(host) => {
                let (provider, market) = (
                    host.provider.as_deref().unwrap_or_default(),
                    host.market.map(|own| own.to_string()).unwrap_or_default(),
                );
                format!(
                    "{} {} {} {provider} {market} {}",
                    host.type_name,
                    host.zone,
                    host.state,
                    host.holders.join(" ")
                )
            }
            Self::Pool(pool) => pool.types.clone(),
            Self::Block(block) => {
                format!("{} {}", block.reservation.type_name, block.reservation.zone)
            }
            Self::Moment(moment) => moment.lane.to_string(),
            Self::Issue(issue) => format!("{} {}", issue.severity, issue.summary),
        }
    }

    fn position(self, order: &str) -> i64 {
        match (self, order) {
            (Self::Wait(wait), "age") => wait.since.0,
            (Self::Warning(_), _) => i64::MAX,
            (Self::Host(host), "free GPUs") => -(host.gpus(&[Cell::Free]) as i64),
            (Self::Host(host), "age") => host
                .since
                .map_or(i64::MIN, |since| since.0.saturating_neg()),
            (Self::Host(host), _) => host.state as i64,
            (Self::Moment(moment), _) => moment.last.0.saturating_neg(),
            (Self::Issue(issue), _) => issue.severity as i64,
            _ => 0,
        }
    }
}

impl Item {
    pub fn subject(&self) -> Option<Subject<'_>> {
        subject(&self.view, self.tab, self.index)
    }

    /// The same for the same thing in the next view.
    pub fn key(&self) -> (String, String) {
        (
            self.view.snapshot.target.key(),
            self.subject().map(Subject::name).unwrap_or_default(),
        )
    }

    pub fn has_key(&self, (target, name): &(String, String)) -> bool {
        self.subject().is_some_and(|own| own.name() == *name)
            && self.view.snapshot.target.key() == *target
    }
}

pub fn list(views: &[Arc<View>], tab: Tab, filter: &str, order: &str) -> Vec<Item> {
    let terms: Vec<_> = filter.split_whitespace().map(str::to_lowercase).collect();
    let mut items = Vec::new();
    for view in views {
        let wanted = |own: &Subject| {
            let haystack = || {
                format!(
                    "{} {} {}",
                    own.name(),
                    own.words(),
                    view.snapshot.target.cluster
                )
                .to_lowercase()
            };
            // A block's ending already offers its extension.
            !matches!(own, Subject::Warning(warning) if warning.code == WarningCode::BlockExtensionClosing)
                && (terms.is_empty()
                    || Some(haystack())
                        .is_some_and(|text| terms.iter().all(|term| text.contains(term))))
        };
        let all = (0..).map_while(|index| Some((index, subject(view, tab, index)?)));
        items.extend(all.filter(|(_, own)| wanted(own)).map(|(index, _)| Item {
            view: view.clone(),
            tab,
            index,
        }));
    }
    match order {
        "name" => items.sort_by_cached_key(|item| item.subject().map(Subject::name)),
        "impact" if views.len() > 1 => items.sort_by_cached_key(|item| match item.subject() {
            Some(Subject::Wait(wait)) => Ok(wait.impact()),
            _ => Err(()),
        }),
        _ => items.sort_by_cached_key(|item| item.subject().map(|own| own.position(order))),
    }
    items
}
