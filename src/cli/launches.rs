//! `ecswhy launches`.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use anyhow::bail;
use futures::{TryStreamExt, future::join_all};

use super::{
    Context, Exit, Outcome,
    args::{Format, Launches},
    print, print_json, print_page, warn,
};
use crate::{
    aws::{self, Plan, Shared},
    engine,
    explain::{gaps, words::count},
    files,
    history::{Database, Record, Registration},
    model::*,
    output::{answer, planning},
    plan::{self, Trial},
};

/// Imports and probes belong to no cluster.
pub const NO_TARGET: &str = "";

pub fn keep<R: Record>(context: &Context, target: &str, records: &[R]) {
    let Some(path) = context.history_path().filter(|_| !records.is_empty()) else {
        return;
    };
    let store = |database: &Database| {
        records
            .iter()
            .try_for_each(|record| database.put(target, record))
    };
    if let Err(error) = Database::write(&path).and_then(|database| database.atomically(store)) {
        warn(&format!("this was not kept in {}: {error}", path.display()));
    }
}

pub fn kept<R: Record>(context: &Context, target: &str) -> Vec<R> {
    let Some(history) = context.history() else {
        return Vec::new();
    };
    let records = history.all(target).unwrap_or_else(|error| {
        warn(&format!("history is left out: {error}"));
        Vec::new()
    });
    if let Some(notice) = history.notice() {
        warn(&notice);
    }
    records
}

pub fn run(context: &Context, args: &Launches) -> Outcome {
    let mut imported = Vec::new();
    for path in &args.import {
        let found = plan::import(&files::read_text(path, 64)?, engine::now());
        found.rejected.iter().take(20).for_each(|(line, fault)| {
            warn(&format!("{}:{line}: {fault}; left out", path.display()))
        });
        if found.rejected.len() > 20 {
            warn(&format!(
                "{}: {} more left out",
                path.display(),
                count(found.rejected.len() - 20, "row")
            ));
        }
        // An error log with nothing in it is good news.
        if found.trials.is_empty() && (args.import.len() == 1 || !found.rejected.is_empty()) {
            bail!(
                "{} has no row of region,ts_start,ts_end,seconds and no JSON reply; nothing was imported",
                path.display()
            );
        }
        if found.trials.is_empty() {
            warn(&format!("{} has nothing to import", path.display()));
        }
        imported.extend(found.trials);
    }
    keep(context, NO_TARGET, &imported);
    let distinct: BTreeMap<_, _> = kept::<Trial>(context, NO_TARGET)
        .into_iter()
        .chain(imported)
        .map(|trial| (trial.id.clone(), trial))
        .collect();
    let (mut trials, mut unread): (Vec<_>, _) = (distinct.into_values().collect(), Vec::new());
    let common = context.common;
    if args.import.is_empty()
        || !common.cluster.is_empty()
        || !common.target.is_empty()
        || common.region.is_some()
        || common.profile.is_some()
    {
        context
            .ask_aws(async |shared| from_aws(context, shared, &mut trials, &mut unread).await)??;
    }
    let mut launches = plan::launches(&trials, args.within);
    launches
        .notes
        .extend(unread.iter().map(|gap| format!("Incomplete: {gap}")));
    match () {
        () if args.json => print_json(&launches)?,
        () if args.csv => print(planning::launches_csv(&launches)?)?,
        () => print_page(&planning::launches(&launches), Format::default())?,
    };
    unread.iter().filter(|_| args.csv).for_each(|gap| warn(gap));
    Ok(if unread.is_empty() {
        Exit::Clear
    } else {
        Exit::CannotTell
    })
}

async fn from_aws(
    context: &Context<'_>,
    shared: &Rc<Shared>,
    trials: &mut Vec<Trial>,
    unread: &mut Vec<String>,
) -> anyhow::Result<()> {
    let plan = Plan::once();
    for selection in &context.selections {
        let (api, clusters) = selection.open(shared).await?;
        for snapshot in selection.read(&api, clusters, &plan).await? {
            let needed = [Kind::Cluster, Kind::Providers, Kind::Groups].map(Kind::call);
            unread.extend(
                gaps(&snapshot)
                    .iter()
                    .filter(|gap| needed.contains(&&*gap.call))
                    .map(answer::gap),
            );
            let key = snapshot.target.key();
            let mut activities: BTreeMap<_, _> = kept::<Activity>(context, &key)
                .into_iter()
                .map(|own| (own.id.clone(), own))
                .collect();
            for read in join_all(
                snapshot
                    .groups
                    .values()
                    .map(|group| aws::activity_pages(&api, &group.name).try_concat()),
            )
            .await
            {
                match read {
                    Ok(fresh) => {
                        keep(
                            context,
                            &key,
                            &fresh
                                .iter()
                                .filter(|own| activities.get(&own.id) != Some(own))
                                .cloned()
                                .collect::<Vec<_>>(),
                        );
                        activities.extend(fresh.into_iter().map(|own| (own.id.clone(), own)));
                    }
                    Err(error) => unread.push(format!("{} failed: {}", error.call, error.message)),
                }
            }
            let present = snapshot
                .hosts
                .values()
                .filter_map(|host| Registration::of(&snapshot, host));
            let hosts: HashMap<_, _> = kept(context, &key)
                .into_iter()
                .chain(present)
                .map(|own| (own.instance.clone(), own))
                .collect();
            for group in snapshot.groups.values() {
                trials.extend(plan::requests(
                    &snapshot,
                    group,
                    &activities
                        .values()
                        .filter(|own| own.group == group.name)
                        .collect::<Vec<_>>(),
                    &hosts,
                ));
            }
        }
    }
    unread.dedup();
    Ok(())
}
