//! Polls one service until its gate has decided.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    Reading, View, ViewOptions,
    gate::{Gate, Sight, Standing},
};
use crate::{
    aws::{Api, Plan},
    explain::{Code, Outlook},
    model::*,
};

/// Between two second looks: at a wait that seems blocked, and at one that is retried or not
/// understood.
const LOOK_AGAIN_BLOCKED: Duration = Duration::from_secs(15);
const LOOK_AGAIN: Duration = Duration::from_secs(60);

pub struct Waiting {
    pub api: Api,
    pub cluster: ClusterName,
    pub service: ServiceName,
    pub expected: Vec<DefinitionId>,
    pub interval: Secs,
    pub reads_logs: bool,
    pub view_options: ViewOptions,
}

fn time_between_looks(sight: &Sight) -> Option<Duration> {
    let is_doubtful = |outlook, code| outlook != Outlook::Progressing && code != Code::DeployPaused;
    match (sight.standing, &sight.wait) {
        (Standing::Blocked, _) => Some(LOOK_AGAIN_BLOCKED),
        (Standing::UnderWay, Some(wait)) if is_doubtful(wait.outlook, wait.cause.code) => {
            Some(LOOK_AGAIN)
        }
        (standing, _) if standing.is_failure() => Some(Duration::ZERO),
        _ => None,
    }
}

impl Waiting {
    fn plan(&self) -> Plan {
        Plan {
            about: Some(self.service.to_string()),
            ..Plan::once()
        }
    }

    /// What `why` would read. Polls are of different moments and leave out the pool's other tasks,
    /// so no pipeline is failed on them alone.
    async fn second_look(&self) -> View {
        let plan = Plan {
            reads_logs: self.reads_logs,
            ..self.plan()
        };
        let snapshot = Reading::new(self.api.clone(), self.cluster.clone(), plan)
            .finish()
            .await;
        View::new(snapshot, &self.view_options)
    }

    /// Calls `tell` with each view. It ends once it has told that the service serves, or has
    /// failed.
    pub async fn follow(&self, tell: impl Fn(Sight, View)) {
        let plan = Plan {
            interval: Some(self.interval),
            ..self.plan()
        };
        let mut reading = Reading::new(self.api.clone(), self.cluster.clone(), plan);
        let mut gate = Gate::new(self.service.clone(), self.expected.clone());
        let mut looked_at: Option<Instant> = None;
        loop {
            reading.advance().await;
            if reading.snapshot().loading {
                continue;
            }
            let mut view = View::new(reading.snapshot(), &self.view_options);
            reading.set_needs(&view.report.needs);
            let mut sight = gate.see(&view);

            if let Some(pause) = time_between_looks(&sight) {
                if looked_at.is_none_or(|at| at.elapsed() >= pause) {
                    view = self.second_look().await;
                    let second = gate.see(&view);
                    sight = Sight {
                        replaced: second.replaced.clone().or(sight.replaced),
                        ..second
                    };
                    looked_at = Some(Instant::now());
                } else if sight.standing == Standing::Blocked {
                    sight.standing = Standing::UnderWay;
                }
            }

            let has_ended = sight.standing == Standing::Serving || sight.standing.is_failure();
            tell(sight, view);
            if has_ended {
                return;
            }
        }
    }
}
