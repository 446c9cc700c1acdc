//! Answers from files: which of the clusters that were asked for a snapshot or history holds, and
//! which it lacks.

use std::path::Path;

use anyhow::Context as _;

use super::{CannotTell, Context, warn, when};
use crate::{
    engine::{self, Selection},
    history::{Database, FRAME_LIFE, HistoryError, Seek, snapshot_file},
    model::*,
    output::answer::place,
    words::and,
};

/// Each cluster that a selection names, or `None` for all of its region's.
fn wanted(selection: &Selection) -> Vec<Option<&ClusterName>> {
    match &selection.clusters[..] {
        [] => vec![None],
        names => names.iter().map(Some).collect(),
    }
}

/// The selection, with a cluster in place of each queue. One that no snapshot holds stays, to show
/// as a gap.
fn by_cluster(selection: &Selection, held: &[Snapshot]) -> Selection {
    let mut selection = selection.clone();
    for (queue, account) in std::mem::take(&mut selection.queues) {
        let holders = held
            .iter()
            .filter(|snapshot| snapshot.queues.get(&queue).is_some());
        let mut clusters: Vec<_> = holders
            .map(|snapshot| snapshot.target.cluster.clone())
            .collect();
        if clusters.is_empty() {
            clusters.push((*queue).into());
        }
        for cluster in clusters {
            selection
                .accounts
                .extend(account.clone().map(|account| (cluster.clone(), account)));
            selection.clusters.push(cluster);
        }
    }
    selection
}

fn is_wanted(selection: &Selection, name: Option<&ClusterName>, target: &Target) -> bool {
    let is_other_account = |(cluster, account): &(ClusterName, AccountId)| {
        *cluster == target.cluster && *account != target.account
    };
    name.is_none_or(|name| *name == target.cluster)
        && selection
            .access
            .region
            .as_ref()
            .is_none_or(|region| target.region == **region)
        && !selection.accounts.iter().any(is_other_account)
}

fn names_account(selection: &Selection, target: &Target) -> bool {
    selection
        .accounts
        .iter()
        .any(|(cluster, _)| *cluster == target.cluster)
}

fn lacking(selection: &Selection, name: Option<&ClusterName>) -> Target {
    Target {
        region: selection
            .access
            .region
            .as_deref()
            .unwrap_or_default()
            .into(),
        cluster: name.cloned().unwrap_or("*".into()),
        profile: selection.access.named_profile().map(Text::from),
        ..Target::default()
    }
}

fn stand_in(target: Target, at: Time, file: &str, message: &str) -> Snapshot {
    let error = ReadError {
        call: file.into(),
        fault: Fault::NotFound,
        message: message.into(),
    };
    Snapshot::unread(target, at, error)
}

/// There is a history, and it is damaged or not ours to read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnreadableHistory(String);

pub fn unreadable(error: HistoryError) -> UnreadableHistory {
    UnreadableHistory(format!("cannot read the history: {error}"))
}

pub struct Past {
    pub database: Database,
    pub targets: Vec<Target>,
    /// Asked for, and never recorded.
    pub lacking: Vec<Target>,
}

impl Drop for Past {
    fn drop(&mut self) {
        if let Some(notice) = self.database.notice() {
            warn(&notice);
        }
    }
}

impl Context<'_> {
    pub fn load(&self, file: &Path) -> anyhow::Result<Vec<Snapshot>> {
        let held = snapshot_file::load(file)?;
        let places: Vec<_> = held
            .iter()
            .map(|snapshot| place(&snapshot.target))
            .collect();
        let message = format!("{} holds only {}.", file.display(), places.join(", "));
        let at = held
            .iter()
            .map(|snapshot| snapshot.taken_at)
            .max()
            .unwrap_or_default();

        let mut is_chosen = vec![false; held.len()];
        let mut stand_ins = Vec::new();
        for selection in &self.selections {
            let selection = &by_cluster(selection, &held);
            // A file may come from a colleague, whose profiles have other names. A target's is
            // meant.
            let profile = selection
                .access
                .profile
                .as_deref()
                .filter(|_| !self.common.target.is_empty());
            for name in wanted(selection) {
                let mut is_held = false;
                for (Snapshot { target, .. }, is_chosen) in held.iter().zip(&mut is_chosen) {
                    let is_its_account = profile.is_none()
                        || profile == target.profile.as_deref()
                        || names_account(selection, target);
                    if is_wanted(selection, name, target) && is_its_account {
                        *is_chosen = true;
                        is_held = true;
                    }
                }
                if !is_held {
                    stand_ins.push(stand_in(lacking(selection, name), at, "snapshot", &message));
                }
            }
        }

        if !is_chosen.contains(&true) {
            return Err(CannotTell(message).into());
        }
        let chosen = held
            .into_iter()
            .zip(is_chosen)
            .filter_map(|(snapshot, is_chosen)| is_chosen.then_some(snapshot));
        Ok(chosen.chain(stand_ins).collect())
    }

    /// Of the recorded clusters that fit a selection, those of its own account. With no call to
    /// AWS, that is known by an ARN, or else by the profile that they were last read with.
    fn of_its_account(
        &self,
        database: &Database,
        selection: &Selection,
        fitting: Vec<Target>,
    ) -> Result<Vec<Target>, HistoryError> {
        let profile = selection.access.named_profile().map(Text::from);
        if profile.is_none() && self.common.target.is_empty() {
            return Ok(fitting);
        }

        let mut targets = Vec::new();
        let mut sighted = Vec::new();
        for target in fitting {
            let sightings = database.sightings(&target.key())?;
            let sighting = sightings
                .iter()
                .find(|sighting| sighting.profile == profile);
            if names_account(selection, &target) {
                targets.push(target);
            } else if let Some(sighting) = sighting {
                sighted.push((sighting.at, target));
            }
        }

        // A profile may have been pointed at another account since.
        let account = sighted
            .iter()
            .max()
            .map(|(_, target)| target.account.clone());
        targets.extend(
            sighted
                .into_iter()
                .map(|(_, target)| target)
                .filter(|target| Some(&target.account) == account.as_ref()),
        );
        Ok(targets)
    }

    pub fn past(&self) -> anyhow::Result<Past> {
        const NOTHING: &str = "History holds nothing for that cluster. It is recorded while the \
                               console or `ecswhy watch` runs.";
        let path = self
            .history_path()
            .context("history is turned off, by --no-history or in the config file")?;
        let database = Database::read(&path)
            .map_err(|error| {
                UnreadableHistory(format!(
                    "cannot read the history in {}: {error}",
                    path.display()
                ))
            })?
            .ok_or_else(|| CannotTell(NOTHING.to_owned()))?;
        let recorded = database.targets().map_err(unreadable)?;

        let mut targets = Vec::new();
        let mut lacked = Vec::new();
        let mut namesakes = Vec::new();
        let mut latest = Vec::new();
        if self
            .selections
            .iter()
            .any(|selection| !selection.queues.is_empty())
        {
            for target in &recorded {
                latest.extend(
                    database
                        .seek(&target.key(), Seek::AtOrBefore(engine::now()))
                        .map_err(unreadable)?,
                );
            }
        }

        for selection in &self.selections {
            let selection = &by_cluster(selection, &latest);
            for name in wanted(selection) {
                let fitting: Vec<_> = recorded
                    .iter()
                    .filter(|target| is_wanted(selection, name, target))
                    .cloned()
                    .collect();
                namesakes.extend(fitting.first().map(Target::cluster_arn));
                let found = self
                    .of_its_account(&database, selection, fitting)
                    .map_err(unreadable)?;
                if found.is_empty() {
                    lacked.push(lacking(selection, name));
                }
                targets.extend(found);
            }
        }
        targets.sort();
        targets.dedup();

        if targets.is_empty() {
            let hint = namesakes.first().map_or(String::new(), |arn| {
                format!(
                    " One was recorded with other credentials; if it is the one that you mean, \
                     pass --cluster {arn} in place of the target or name."
                )
            });
            return Err(CannotTell(format!("{NOTHING}{hint}")).into());
        }
        Ok(Past {
            database,
            targets,
            lacking: lacked,
        })
    }

    pub fn recall(&self, at: &str) -> anyhow::Result<Vec<Snapshot>> {
        let (now, at) = (engine::now(), when::parse(at, engine::now())?);
        let message = format!("Nothing was recorded at {}.", at.clock(now));
        let past = self.past()?;
        let is_named = |target: &Target| {
            self.selections
                .iter()
                .any(|selection| selection.clusters.contains(&target.cluster))
        };

        let mut found = Vec::new();
        let mut lacking = past.lacking.clone();
        for target in &past.targets {
            match past
                .database
                .moment(&target.key(), at)
                .map_err(unreadable)?
            {
                Some(snapshot) => found.push(snapshot),
                None => {
                    // One that nobody named counts only if it was being watched, and could not be
                    // read.
                    let frame = past
                        .database
                        .seek(&target.key(), Seek::AtOrBefore(at))
                        .map_err(unreadable)?;
                    if is_named(target)
                        || frame.is_some_and(|frame| at - frame.taken_at <= FRAME_LIFE)
                    {
                        lacking.push(target.clone());
                    }
                }
            }
        }

        if !found.is_empty() {
            found.extend(
                lacking
                    .into_iter()
                    .map(|target| stand_in(target, at, "history", &message)),
            );
            return Ok(found);
        }

        let mut before = Vec::new();
        let mut after = Vec::new();
        for target in &past.targets {
            let [earlier, later] = past
                .database
                .nearest(&target.key(), at)
                .map_err(unreadable)?;
            before.extend(earlier);
            after.extend(later);
        }
        let nearest = and(before.iter().max().into_iter().chain(after.iter().min()));
        let hint = if nearest.is_empty() {
            nearest
        } else {
            format!(" The nearest: {nearest}.")
        };
        Err(CannotTell(message + &hint).into())
    }
}
