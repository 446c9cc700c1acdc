//! What every command starts from: the config, the targets and the history file.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use tokio::sync::watch;

use super::{
    CannotTell,
    args::{Common, Format},
    log, print_json, print_page,
    progress::Progress,
    selections::selections,
    warn,
};
use crate::{
    aws::{Interest, Plan, Shared},
    capacity::Remembered,
    config::ConfigFile,
    engine::{self, Feed, Leftover, Selection, View, ViewOptions},
    history::{Database, Recorder},
    model::*,
    output::Page,
    ui::{Action, Keys},
};

pub type Config = ConfigFile<BTreeMap<Action, Keys>>;

pub struct Context<'a> {
    pub common: &'a Common,
    pub config: Config,
    pub selections: Vec<Selection>,
    /// Set where the question came through `ecswhy mcp`.
    pub agent: Option<Agent>,
    /// By target. A long read asks at each look for first causes.
    remembered: RefCell<BTreeMap<String, Remembered>>,
    /// Opened once for all targets, since a locked file makes each try wait.
    remembered_from: OnceCell<Option<Database>>,
}

/// One tool call.
pub struct Agent {
    /// Holds the rate limits of every call.
    pub shared: Rc<Shared>,
    /// It closes when the call is cancelled.
    pub is_wanted: watch::Receiver<()>,
    pub answer: OnceCell<serde_json::Value>,
}

impl<'a> Context<'a> {
    pub fn new(common: &'a Common) -> anyhow::Result<Self> {
        Self::with(common, Config::load(common.config.as_deref())?)
    }

    pub fn with(common: &'a Common, config: Config) -> anyhow::Result<Self> {
        Ok(Self {
            common,
            selections: selections(
                common,
                &config,
                &common.target,
                &common.cluster,
                &common.queue,
            )?,
            config,
            agent: None,
            remembered: RefCell::default(),
            remembered_from: OnceCell::new(),
        })
    }

    pub fn selections_of(&self, target: &str) -> anyhow::Result<Vec<Selection>> {
        selections(self.common, &self.config, &[target.to_owned()], &[], &[])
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
            change_profiles: self.config.change_profiles.clone(),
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
        self.ask_aws_with(&Progress::default(), reads)
    }

    fn ask_aws_with<T>(
        &self,
        progress: &Progress,
        reads: impl AsyncFnOnce(&Rc<Shared>) -> T,
    ) -> anyhow::Result<T> {
        self.start_log()?;
        let Some(agent) = &self.agent else {
            let shared = Shared::for_one_answer();
            return Ok(engine::block_on(async {
                tokio::select! {
                    answer = reads(&shared) => answer,
                    never = progress.show(&shared) => never,
                }
            })?);
        };

        let (shared, mut is_wanted) = (agent.shared.for_next_answer(), agent.is_wanted.clone());
        engine::block_on(async {
            tokio::select! {
                biased;
                _ = is_wanted.changed() => Err(CannotTell("the call was cancelled".to_owned()).into()),
                answer = reads(&shared) => Ok(answer),
            }
        })?
    }

    /// Gives an answer to whoever asked.
    pub fn answer(
        &self,
        format: Format,
        json: &impl serde::Serialize,
        page: impl FnOnce() -> Page,
    ) -> anyhow::Result<()> {
        match &self.agent {
            Some(agent) => _ = agent.answer.set(serde_json::to_value(json)?),
            None if format.json => _ = print_json(json)?,
            None => _ = print_page(&page(), format)?,
        }
        Ok(())
    }

    pub fn history_path(&self) -> Option<PathBuf> {
        Database::default_path()
            .filter(|_| !self.common.no_history && self.config.history.enabled != Some(false))
    }

    /// History, for commands that do without it if they must.
    pub fn history(&self) -> Option<Database> {
        Database::read(&self.history_path()?).ok()?
    }

    /// The usual times that history has of a cluster.
    pub fn remembered(&self, target: &Target) -> Remembered {
        let read = || {
            let history = self.remembered_from.get_or_init(|| self.history());
            history.as_ref()?.remembered(&target.key()).ok()
        };

        let mut known = self.remembered.borrow_mut();
        let entry = known.entry(target.key());
        entry.or_insert_with(|| read().unwrap_or_default()).clone()
    }

    fn view_with_history(&self, snapshot: Snapshot, options: &ViewOptions) -> View {
        let options = ViewOptions {
            remembered: self.remembered(&snapshot.target),
            ..options.clone()
        };
        View::new(snapshot, &options)
    }

    pub fn live_feed(&self, leftovers: Vec<Leftover>) -> anyhow::Result<Feed> {
        self.start_log()?;
        let recorder = self
            .history_path()
            .map(|path| Recorder::start(path, self.config.retention()));
        Ok(Feed::Live(engine::Live {
            selections: self.selections.clone(),
            interval: self.config.interval(),
            cloudwatch_budget: self.config.cloudwatch_budget(),
            reads_logs: !self.common.no_logs,
            recorder,
            leftovers,
        }))
    }

    /// From a file if one is given, or else from AWS.
    pub fn read(
        &self,
        from: Option<&Path>,
        about: Option<&str>,
        interest: Interest,
    ) -> anyhow::Result<Vec<Snapshot>> {
        self.read_as(from, &self.plan(about, interest))
    }

    pub fn plan(&self, about: Option<&str>, interest: Interest) -> Plan {
        Plan {
            about: about.map(str::to_owned),
            interest,
            reads_logs: !self.common.no_logs,
            ..Plan::once()
        }
    }

    pub fn read_as(&self, from: Option<&Path>, plan: &Plan) -> anyhow::Result<Vec<Snapshot>> {
        if let Some(file) = from {
            return self.load(file);
        }
        let progress = Progress::default();
        let options = self.view_options();
        let diagnose = |snapshot| self.view_with_history(snapshot, &options);
        let watcher = |snapshot: &Snapshot| {
            if plan.is_watched {
                progress.tell_first_causes(snapshot, diagnose);
            }
        };
        let reads = async |shared: &Rc<Shared>| {
            engine::read_once(&self.selections, plan, shared, watcher).await
        };
        Ok(self.ask_aws_with(&progress, reads)??)
    }

    /// `remember` lets history's usual times in, which a file's answer must not depend on.
    pub fn views(
        &self,
        snapshots: Vec<Snapshot>,
        view_options: &ViewOptions,
        remember: bool,
    ) -> Vec<View> {
        let mut views = Vec::new();
        for snapshot in snapshots {
            views.push(if remember {
                self.view_with_history(snapshot, view_options)
            } else {
                View::new(snapshot, view_options)
            });
        }

        if remember
            && let Some(Some(history)) = self.remembered_from.get()
            && let Some(notice) = history.notice()
        {
            warn(&notice);
        }
        views
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_misspelt_action_names_its_line_and_the_nearest() {
        let fault = crate::config::parse_toml::<super::Config>("[keys]\nqiut = \"x\"").unwrap_err();
        assert_eq!(
            fault.to_string(),
            "line 2: there is no key `qiut`; did you mean `quit`?"
        );
    }
}
