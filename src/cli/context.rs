//! What every command starts from: the config, the targets and the history file.

use std::{
    collections::BTreeMap,
    fs::{File, OpenOptions},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, anyhow, bail, ensure};

use super::{CannotTell, args::Common, when};
use crate::{
    aws::{Access, Interest, Plan, Shared},
    config::{Config, suggestion},
    engine::{self, Feed, Selection, View, ViewOptions},
    history::{Database, Recorder, Seek, snapshot_file},
    model::*,
};

pub struct Context<'a> {
    pub common: &'a Common,
    pub config: Config,
    pub selections: Vec<Selection>,
}

fn selections(common: &Common, config: &Config) -> anyhow::Result<Vec<Selection>> {
    let own = Access {
        profile: common.profile.clone(),
        region: common.region.clone(),
    };
    let mut wanted = Vec::new();
    for name in &common.target {
        let hint = || {
            if config.targets.is_empty() {
                format!("; add [targets.{name}] to it")
            } else {
                suggestion(name, config.targets.keys().map(String::as_str))
            }
        };
        let target = config
            .targets
            .get(name)
            .ok_or_else(|| anyhow!("the config file has no target `{name}`{}", hint()))?;
        let access = Access {
            profile: target.profile.clone().or(own.profile.clone()),
            region: target.region.clone().or(own.region.clone()),
        };
        wanted.push((access, &target.clusters));
    }
    if wanted.is_empty() || !common.cluster.is_empty() {
        wanted.push((own, &common.cluster));
    }
    let mut by_access: BTreeMap<Access, (bool, Selection)> = BTreeMap::new();
    for (access, clusters) in wanted {
        for cluster in clusters
            .iter()
            .map(Some)
            .chain(clusters.is_empty().then_some(None))
        {
            let (region, account, name) = match cluster
                .map(|text| text.trim().split(':').collect::<Vec<_>>())
                .as_deref()
            {
                None => (None, None, None),
                Some([name]) if !name.is_empty() => (None, None, Some(*name)),
                Some(["arn", _, "ecs", region, account, path]) if path.starts_with("cluster/") => (
                    Some((*region).to_owned()),
                    Some(*account),
                    Some(arn_tail(path)),
                ),
                Some(parts) => bail!(
                    "{:?} is neither a cluster's name nor its ARN (arn:aws:ecs:REGION:ACCOUNT:cluster/NAME)",
                    parts.join(":")
                ),
            };
            let access = Access {
                region: region.or(access.region.clone()),
                ..access.clone()
            };
            let (every, selection) = by_access.entry(access.clone()).or_insert((
                false,
                Selection {
                    access,
                    clusters: Vec::new(),
                    accounts: Vec::new(),
                },
            ));
            *every |= name.is_none();
            selection.clusters.extend(
                name.map(ClusterName::from)
                    .filter(|name| !selection.clusters.contains(name)),
            );
            selection.accounts.extend(
                name.zip(account)
                    .map(|(name, account)| (name.into(), account.into())),
            );
        }
    }
    Ok(by_access
        .into_values()
        .map(|(every, own)| {
            if every {
                Selection {
                    clusters: Vec::new(),
                    ..own
                }
            } else {
                own
            }
        })
        .collect())
}

impl<'a> Context<'a> {
    pub fn new(common: &'a Common) -> anyhow::Result<Self> {
        let config = Config::load(common.config.as_deref())?;
        Ok(Self {
            common,
            selections: selections(common, &config)?,
            config,
        })
    }

    pub fn view_options(&self) -> ViewOptions {
        ViewOptions {
            thresholds: self.config.thresholds(),
            prices: self
                .config
                .prices
                .iter()
                .map(|(name, price)| (name.clone(), price.0))
                .collect(),
            ignored_checks: self
                .config
                .check
                .ignore
                .iter()
                .map(|code| code.0.clone())
                .collect(),
            ..ViewOptions::default()
        }
    }

    fn log(&self) -> anyhow::Result<Option<File>> {
        let open = |path: &PathBuf| {
            OpenOptions::new()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(path)
                .with_context(|| format!("cannot write the log to {}", path.display()))
        };
        self.common.log_file.as_ref().map(open).transpose()
    }

    pub fn shared(&self) -> anyhow::Result<std::rc::Rc<Shared>> {
        Ok(Shared::new(self.log()?))
    }

    pub fn history_path(&self) -> Option<PathBuf> {
        Database::default_path()
            .filter(|_| !self.common.no_history && self.config.history.enabled != Some(false))
    }

    /// History, for commands that do without it if they must.
    pub fn history(&self) -> Option<Database> {
        Database::read(&self.history_path()?).ok()?
    }

    pub fn live_feed(&self) -> anyhow::Result<Feed> {
        let recorder = self
            .history_path()
            .map(|path| Recorder::start(path, self.config.retention()));
        Ok(Feed::Live(engine::Live {
            selections: self.selections.clone(),
            interval: self.config.interval(),
            log: self.log()?,
            recorder,
        }))
    }

    fn selects(&self, target: &Target) -> bool {
        self.selections.iter().any(|own| {
            (own.clusters.is_empty() || own.clusters.contains(&target.cluster))
                && own
                    .access
                    .region
                    .as_ref()
                    .is_none_or(|region| target.region == **region)
                && own
                    .accounts
                    .iter()
                    .all(|(name, account)| *name != target.cluster || *account == target.account)
        })
    }

    pub fn load(&self, file: &Path) -> anyhow::Result<Vec<Snapshot>> {
        let mut snapshots = snapshot_file::load(file)?;
        let held: Vec<_> = snapshots
            .iter()
            .map(|own| format!("{} in {}", own.target.cluster, own.target.region))
            .collect();
        snapshots.retain(|own| self.selects(&own.target));
        ensure!(
            !snapshots.is_empty(),
            "{} holds only {}",
            file.display(),
            held.join(", ")
        );
        Ok(snapshots)
    }

    /// From a file if one is given, or else from AWS.
    pub fn read(
        &self,
        from: Option<&Path>,
        about: Option<&str>,
        interest: Interest,
    ) -> anyhow::Result<Vec<Snapshot>> {
        if let Some(file) = from {
            return self.load(file);
        }
        let (plan, shared) = (
            Plan {
                interval: None,
                about: about.map(str::to_owned),
                interest,
            },
            self.shared()?,
        );
        Ok(engine::block_on(engine::read_once(
            &self.selections,
            &plan,
            &shared,
        ))??)
    }

    /// `remember` lets history's usual times in, which a file's answer must not depend on.
    pub fn views(
        &self,
        snapshots: Vec<Snapshot>,
        view_options: &ViewOptions,
        remember: bool,
    ) -> Vec<View> {
        let history = self.history().filter(|_| remember);
        let view = |snapshot: Snapshot| {
            let remembered = history
                .as_ref()
                .and_then(|history| history.remembered(&snapshot.target.key()).ok())
                .unwrap_or_default();
            View::new(
                snapshot,
                &ViewOptions {
                    remembered,
                    ..view_options.clone()
                },
            )
        };
        snapshots.into_iter().map(view).collect()
    }

    /// History, and the recorded targets that were asked for.
    pub fn recorded(&self) -> anyhow::Result<(Database, Vec<Target>)> {
        let path = self
            .history_path()
            .context("history is turned off, by --no-history or in the config file")?;
        let nothing = || {
            CannotTell(
                "History holds nothing for that cluster. It is recorded while the console or `ecswhy watch` runs."
                    .to_owned(),
            )
        };
        let unreadable = |error| {
            CannotTell(format!(
                "cannot read the history in {}: {error}",
                path.display()
            ))
        };
        let database = Database::read(&path)
            .map_err(unreadable)?
            .ok_or_else(nothing)?;
        let targets: Vec<_> = database
            .targets()
            .map_err(unreadable)?
            .into_iter()
            .filter(|target| self.selects(target))
            .collect();
        if targets.is_empty() {
            Err(nothing().into())
        } else {
            Ok((database, targets))
        }
    }

    pub fn recall(&self, at: &str) -> anyhow::Result<Vec<Snapshot>> {
        let (now, at) = (engine::now(), when::parse(at, engine::now())?);
        let (database, targets) = self.recorded()?;
        let seek = |seek| {
            targets
                .iter()
                .filter_map(|target| database.seek(&target.key(), seek).transpose())
                .collect::<Result<Vec<_>, _>>()
        };
        let (found, earlier): (Vec<_>, Vec<_>) = seek(Seek::AtOrBefore(at))?
            .into_iter()
            .partition(|own| at - own.taken_at <= crate::history::FRAME_LIFE);
        if !found.is_empty() {
            return Ok(found);
        }
        let nearest = [
            earlier.iter().map(|own| own.taken_at).max(),
            seek(Seek::AtOrAfter(at))?
                .iter()
                .map(|own| own.taken_at)
                .min(),
        ];
        let nearest: Vec<_> = nearest
            .into_iter()
            .flatten()
            .map(|time| time.to_string())
            .collect();
        let hint = if nearest.is_empty() {
            String::new()
        } else {
            format!(" The nearest: {}.", nearest.join(" and "))
        };
        Err(CannotTell(format!("Nothing was recorded at {}.{hint}", at.clock(now))).into())
    }
}
