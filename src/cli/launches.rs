//! `ecswhy launches`.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    rc::Rc,
};

use anyhow::ensure;

use super::{
    Context, Exit, Outcome,
    args::{Format, Launches},
    print, print_json, print_page,
    records::{NO_TARGET, keep, kept},
    warn,
};
use crate::{
    aws::{self, Api, Plan, Shared},
    engine::{self, TargetError},
    explain::gaps_among,
    files,
    model::*,
    output::{answer, launches},
    plan::{self, Trial},
    words::count,
};

const LIMIT_MIB: u64 = 64;
const MOST_LINES_NAMED: usize = 20;
/// Without any of these, a group is missed, or its launches are put down to the wrong type.
const NEEDED: [SourceKind; 7] = [
    SourceKind::Cluster,
    SourceKind::Providers,
    SourceKind::EnvironmentGroups,
    SourceKind::Groups,
    SourceKind::Templates,
    SourceKind::Hosts,
    SourceKind::Instances,
];

fn warn_of(path: &Path, lines: &[(u64, String)], ending: &str) {
    for (line, text) in lines.iter().take(MOST_LINES_NAMED) {
        warn(&format!("{}:{line}: {text}{ending}", path.display()));
    }
    if lines.len() > MOST_LINES_NAMED {
        warn(&format!(
            "{}: and {}{ending}",
            path.display(),
            count(lines.len() - MOST_LINES_NAMED, "more row")
        ));
    }
}

fn import(paths: &[std::path::PathBuf]) -> anyhow::Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for path in paths {
        let found = plan::import(&files::read_text(path, LIMIT_MIB)?, engine::now());
        warn_of(path, &found.rejected, "; left out");
        warn_of(path, &found.assumed, "");
        if found.trials.is_empty() {
            // An error log with nothing in it is good news.
            ensure!(
                paths.len() > 1 && found.rejected.is_empty(),
                "{} has no row of region,ts_start,ts_end,seconds, no JSON reply and no error of \
                 the aliyun CLI; nothing was imported",
                path.display()
            );
            warn(&format!("{} has nothing to import", path.display()));
        }
        trials.extend(found.trials);
    }

    // History is ordered by id. Out of that order, each row would rewrite a page of the file.
    trials.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(trials)
}

#[derive(Default)]
struct Found {
    trials: Vec<Trial>,
    unread: Vec<String>,
    /// Auto Scaling has asked us to stop.
    is_throttled: bool,
}

impl Found {
    /// One group at a time: walking many at once has had whole accounts throttled.
    async fn add_cluster(&mut self, context: &Context<'_>, api: &Api, snapshot: &Snapshot) {
        self.unread
            .extend(gaps_among(snapshot, &NEEDED).iter().map(answer::gap));
        let key = snapshot.target.key();
        let known = kept::<Activity>(context, &key)
            .into_iter()
            .chain(snapshot.activities.values().cloned());
        let mut activities: BTreeMap<_, _> = known
            .map(|activity| (activity.id.clone(), activity))
            .collect();
        let present = snapshot
            .hosts
            .values()
            .filter_map(|host| Registration::of(snapshot, host));
        let hosts: HashMap<_, _> = kept(context, &key)
            .into_iter()
            .chain(present)
            .map(|host| (host.instance.clone(), host))
            .collect();

        for group in snapshot.groups.values() {
            if !self.is_throttled {
                let (read, error) = aws::old_activities(api, &group.name).await;
                keep(context, &key, &read);
                activities.extend(
                    read.into_iter()
                        .map(|activity| (activity.id.clone(), activity)),
                );
                if let Some(error) = error {
                    self.is_throttled = error.fault == Fault::Throttled;
                    self.unread
                        .push(format!("{} failed: {}", error.call, error.message));
                }
            }
            let of_group: Vec<_> = activities
                .values()
                .filter(|activity| activity.group == group.name)
                .collect();
            self.trials
                .extend(plan::requests(snapshot, group, &of_group, &hosts));
        }
    }

    async fn add_aws(&mut self, context: &Context<'_>, shared: &Rc<Shared>) -> anyhow::Result<()> {
        for selection in &context.selections {
            let (api, clusters) = match selection.open(shared).await {
                Err(error @ TargetError::Unlisted(_)) => {
                    self.unread.push(error.to_string());
                    continue;
                }
                opened => opened?,
            };
            for snapshot in selection
                .read(&api, clusters, &Plan::once(), &|_| {})
                .await?
            {
                self.add_cluster(context, &api, &snapshot).await;
            }
        }
        self.unread.sort();
        self.unread.dedup();
        Ok(())
    }
}

pub fn run(context: &Context, arguments: &Launches) -> Outcome {
    let imported = import(&arguments.import)?;
    let earlier = kept::<Trial>(context, NO_TARGET);
    keep(context, NO_TARGET, &imported);
    let distinct: BTreeMap<_, _> = earlier
        .into_iter()
        .chain(imported)
        .map(|trial| (trial.id.clone(), trial))
        .collect();
    let mut found = Found {
        trials: distinct.into_values().collect(),
        ..Found::default()
    };

    let common = context.common;
    let names_aws = [&common.cluster, &common.queue, &common.target]
        .iter()
        .any(|names| !names.is_empty())
        || common.region.is_some()
        || common.profile.is_some();
    if (arguments.import.is_empty() && !arguments.recorded) || names_aws {
        context.ask_aws(async |shared| found.add_aws(context, shared).await)??;
    }

    let curves = plan::launches(&found.trials, arguments.within).lacking(found.unread);
    if arguments.json {
        print_json(&curves)?;
    } else if arguments.csv {
        print(launches::csv(&curves)?)?;
        for gap in curves.unread.iter() {
            warn(&format!("incomplete: {gap}"));
        }
    } else {
        print_page(
            &launches::page(&curves, arguments.tables),
            Format::default(),
        )?;
    }
    Ok(if curves.unread.is_empty() {
        Exit::Clear
    } else {
        Exit::CannotTell
    })
}
