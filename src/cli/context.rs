//! What every command starts from: the config, the targets and the history file.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{anyhow, bail};

use super::{args::Common, log, progress, warn};
use crate::{
    aws::{Access, Interest, Plan, Shared},
    config::{Config, suggestion},
    engine::{self, Feed, Selection, View, ViewOptions},
    history::{Database, Recorder},
    model::*,
};

pub struct Context<'a> {
    pub common: &'a Common,
    pub config: Config,
    pub selections: Vec<Selection>,
}

fn selections(
    common: &Common,
    config: &Config,
    targets: &[String],
    clusters: &[String],
) -> anyhow::Result<Vec<Selection>> {
    let of_flags = Access {
        profile: common.profile.clone(),
        region: common.region.clone(),
    };
    let mut wanted = Vec::new();
    for name in targets {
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
            profile: target.profile.clone().or(of_flags.profile.clone()),
            region: target.region.clone().or(of_flags.region.clone()),
        };
        wanted.push((access, target.clusters.as_slice()));
    }
    if wanted.is_empty() || !clusters.is_empty() {
        wanted.push((of_flags, clusters));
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
            let (every, selection) = by_access
                .entry(access.clone())
                .or_insert((false, Selection::of_every_cluster(access)));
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
        .map(|(every, selection)| {
            if every {
                Selection {
                    clusters: Vec::new(),
                    ..selection
                }
            } else {
                selection
            }
        })
        .collect())
}

impl<'a> Context<'a> {
    pub fn new(common: &'a Common) -> anyhow::Result<Self> {
        Self::with(common, Config::load(common.config.as_deref())?)
    }

    pub fn with(common: &'a Common, config: Config) -> anyhow::Result<Self> {
        Ok(Self {
            common,
            selections: selections(common, &config, &common.target, &common.cluster)?,
            config,
        })
    }

    pub fn selections_of(&self, target: &str) -> anyhow::Result<Vec<Selection>> {
        selections(self.common, &self.config, &[target.to_owned()], &[])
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

    pub fn start_log(&self) -> anyhow::Result<()> {
        self.common.log_file.as_deref().map_or(Ok(()), log::start)
    }

    /// Runs the reads of a one-shot command, and shows progress if they are slow.
    pub fn ask_aws<T>(&self, reads: impl AsyncFnOnce(&Rc<Shared>) -> T) -> anyhow::Result<T> {
        self.start_log()?;
        let shared = Shared::for_one_answer();
        Ok(engine::block_on(async {
            tokio::select! {
                answer = reads(&shared) => answer,
                never = progress::show(&shared) => never,
            }
        })?)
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
        self.start_log()?;
        let recorder = self
            .history_path()
            .map(|path| Recorder::start(path, self.config.retention()));
        Ok(Feed::Live(engine::Live {
            selections: self.selections.clone(),
            interval: self.config.interval(),
            reads_logs: !self.common.no_logs,
            recorder,
        }))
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
        let plan = Plan {
            interval: None,
            about: about.map(str::to_owned),
            interest,
            reads_logs: !self.common.no_logs,
        };
        Ok(self.ask_aws(async |shared| engine::read_once(&self.selections, &plan, shared).await)??)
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
        let views = snapshots.into_iter().map(view).collect();
        if let Some(notice) = history.and_then(|history| history.notice()) {
            warn(&notice);
        }
        views
    }
}
