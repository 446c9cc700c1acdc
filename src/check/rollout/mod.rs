//! Would this rollout finish? The ledger says what each provider offers, and `play` takes the turns.

mod play;
#[cfg(test)]
mod tests;

use play::{Ending, Offer, Rollout as Turns};
use serde::Serialize;

use super::{Outcome, Proposal, platform, preview::Judgement};
use crate::{
    explain::{
        self, Case, ClusterIndex, Code, Demand, Outlook, Pool, Remedy, Route, Stage, State,
        Unplaced, Usual, rules, share_out, verdict, with_cases,
        wording::{explanation, steps},
        words::count,
    },
    model::*,
};

/// An old task drains, and ECS lets a new one settle, between one round and the next.
const BETWEEN_ROUNDS: Secs = Secs::minutes(1);
/// ECS's limit for a service.
const MOST_TASKS: u32 = 5000;

#[derive(Clone, Debug, Serialize)]
pub struct Forecast {
    pub cluster: ClusterName,
    pub service: ServiceName,
    pub definition: String,
    pub fits: Outcome,
    /// `None` if it is not known.
    pub finishes: Option<bool>,
    pub new_hosts: Option<u32>,
    pub estimate_s: Option<Secs>,
    pub summary: String,
    #[serde(skip)]
    pub fault: Option<(Code, Vec<explain::Step>)>,
}

/// What is changed of the service, besides its definition.
#[derive(Clone, Copy, Default)]
pub struct Changes<'a> {
    pub provider: Option<&'a ProviderName>,
    pub tasks: Option<u32>,
}

struct Trial<'a> {
    cluster: &'a ClusterIndex<'a>,
    pools: &'a [Pool<'a>],
    /// As it is now.
    present: &'a Service,
    /// With the new deployment alone, so that the ledger counts on none of its old tasks' places.
    service: &'a Service,
    deployment: &'a Deployment,
    rivals: Vec<Demand<'a>>,
}

impl<'a> Trial<'a> {
    /// Sets so many new tasks beside everything else that waits.
    fn ask<T>(&self, route: Route<'a>, tasks: u32, judge: impl FnOnce(&Case) -> T) -> Option<T> {
        let (workload, definition) = (self.service.workload(), self.deployment.definition.clone());
        let mut demands = self.rivals.clone();
        demands.push(Demand {
            service: Some(self.service),
            deployment: Some(self.deployment),
            missing: tasks,
            ..Demand::new(
                workload,
                definition,
                State::Unplaced(route),
                self.cluster.now,
            )
        });
        with_cases(self.cluster, self.pools, &demands, |cases| {
            cases.last().map(judge)
        })
    }

    fn offer(&self, route: Route<'a>, wanted: u32) -> Offer {
        let room = self.ask(route, wanted, |case| match &case.unplaced {
            Some(unplaced) => unplaced.grant.room.min(wanted),
            None if matches!(route, Route::Fargate(_)) => wanted,
            None => 0,
        });
        let room = room.unwrap_or(0);

        let beyond_room: Vec<_> = (room + 1..=wanted).collect();
        let is_promised = |case: &Case| verdict(case).outlook == Outlook::Progressing;
        let growth =
            beyond_room.partition_point(|tasks| self.ask(route, *tasks, is_promised) == Some(true));
        Offer {
            wanted,
            room,
            growth: growth as u32,
        }
    }

    /// The places that each old task leaves, with the fewest first: ECS does not choose to be helpful.
    fn old_tasks(&self, routes: &[Route<'a>]) -> Vec<Option<(usize, u32)>> {
        let mut old = Vec::new();
        let mut counted = std::collections::BTreeSet::new();
        for (offer, route) in routes.iter().enumerate() {
            let gains = self.ask(*route, 1, |case| {
                case.unplaced.as_ref().map(places_left_by_old_tasks)
            });
            for (host, places) in gains.flatten().into_iter().flatten() {
                if counted.insert(host) {
                    old.extend(
                        places
                            .into_iter()
                            .map(|places| Some((offer, places)).filter(|_| places > 0)),
                    );
                }
            }
        }

        let tasks = self.cluster.tasks_of(&self.service.workload()).iter();
        let serving = tasks
            .filter(|task| task.is_live() && task.is_placed())
            .count();
        let elsewhere = serving
            .max(self.present.running().min(MOST_TASKS) as usize)
            .saturating_sub(old.len());
        old.splice(0..0, vec![None; elsewhere]);
        old
    }

    fn time(&self, ending: &Ending, routes: &[Route]) -> Secs {
        let definition = self
            .cluster
            .snapshot
            .definitions
            .get(&self.deployment.definition);
        let check = definition
            .and_then(Definition::health_check)
            .map_or(Secs::ZERO, |check| check.interval);
        let present = self
            .present
            .primary()
            .map_or(&self.deployment.definition, |old| &old.definition);
        let pull = self
            .cluster
            .usual_pull(&self.service.workload(), present)
            .time;
        let round = Usual::PLACEMENT.time + pull + check + BETWEEN_ROUNDS;

        let is_used = |pool: &&Pool| routes.contains(&Route::Provider(&pool.provider.name));
        let boot = self
            .pools
            .iter()
            .filter(is_used)
            .map(|pool| pool.boot.time)
            .max();
        let decision = Usual::DECISION
            .or_median(self.cluster.remembered.decision)
            .time;
        let scale_out = decision + Usual::LAUNCH.time + boot.unwrap_or(Usual::BOOT.time);
        round * ending.rounds.into() + scale_out * ending.scale_outs.into()
    }

    fn finished(&self, turns: &Turns, ending: &Ending, routes: &[Route<'a>]) -> (Judgement, u32) {
        let mut hosts = 0;
        let mut has_rivals = false;
        for ((offer, filled), route) in turns.offers.iter().zip(&ending.filled).zip(routes) {
            let launches = |tasks| {
                self.ask(*route, tasks, |case| {
                    case.unplaced
                        .as_ref()
                        .map(|unplaced| unplaced.account.launches_needed)
                })
            };
            let of_rivals = launches(offer.room).flatten().unwrap_or(0);
            if filled.grown > 0 {
                hosts += launches(offer.room + filled.grown)
                    .flatten()
                    .unwrap_or(0)
                    .saturating_sub(of_rivals);
            }
            has_rivals |= of_rivals > 0 && offer.room + offer.growth < offer.wanted;
        }

        let after = if hosts > 0 {
            format!(
                "{}, if EC2 has {}",
                count(hosts, "new host"),
                if hosts == 1 { "one" } else { "them" }
            )
        } else {
            "no new host".to_owned()
        };
        let judgement = match has_rivals {
            true => Judgement {
                fits: Outcome::Unknown,
                summary: "It needs the places that its old tasks leave, and others that wait on its pool may take them first.".to_owned(),
                fault: None,
            },
            false => Judgement {
                fits: if ending.scale_outs > 0 { Outcome::AfterScaleOut } else { Outcome::Now },
                summary: format!(
                    "It would start {} in {} and about {}, with {after}.",
                    count(turns.wanted(), "task"),
                    count(ending.rounds, "round"),
                    self.time(ending, routes)
                ),
                fault: None,
            },
        };
        (judgement, hosts)
    }

    fn at_limits(&self, turns: &Turns) -> Judgement {
        let service = self.present;
        let remedies = [
            Remedy::RaiseMaximumPercent(service),
            Remedy::LowerMinimumPercent(service),
        ];
        Judgement {
            fits: Outcome::Blocked,
            summary: format!(
                "It could neither start nor stop a task: maximumPercent {} allows {}, and minimumHealthyPercent {} keeps {}.",
                service.max_percent, turns.ceiling, service.min_healthy_percent, turns.floor
            ),
            fault: Some((Code::DeployLimits, steps(self.cluster, &remedies))),
        }
    }

    /// The cause is that of the fewest tasks which, given places, would let it finish.
    fn stuck(
        &self,
        turns: &Turns,
        ending: &Ending,
        short: usize,
        route: Route<'a>,
    ) -> Option<Judgement> {
        let offer = &turns.offers[short];
        let finishes_with = |places: &u32| {
            let mut turns = turns.clone();
            turns.offers[short].growth = places - offer.room;
            turns.play().filled[short].placed == offer.wanted
        };
        let places: Vec<_> = (offer.room + offer.growth + 1..=offer.wanted).collect();
        let enough = places
            .get(places.partition_point(|places| !finishes_with(places)))
            .unwrap_or(&offer.wanted);

        let mut still_running = turns
            .old
            .iter()
            .rev()
            .take(ending.old_left as usize)
            .flatten();
        let old_hold_places = still_running.any(|(gainer, _)| *gainer == short);
        let progress = format!(
            "It would stick with {} of {} new tasks up",
            ending.placed(),
            turns.wanted()
        );

        self.ask(route, *enough, |case| {
            let mut finding = verdict(case).headline;
            let request_fault = case
                .unplaced
                .as_ref()
                .and_then(|unplaced| rules::request_faults(unplaced).into_iter().next());
            finding = request_fault.unwrap_or(finding);
            // Nothing has been deployed that could be rolled back.
            finding
                .remedies
                .retain(|remedy| !matches!(remedy, Remedy::RollBack(..)));
            let is_full = matches!(
                finding.code,
                Code::GroupAtMax | Code::ScalingDisabled | Code::FleetFull
            );
            let is_deadlock = is_full && old_hold_places;
            if is_deadlock
                && self.present.rollout == Rollout::Rolling
                && turns.floor >= turns.wanted()
            {
                finding
                    .remedies
                    .push(Remedy::LowerMinimumPercent(self.present));
            }

            let (cause, steps) = explanation(case, &finding);
            let reason = if is_deadlock {
                ", since no old task may stop first"
            } else {
                ""
            };
            let is_known = finding.is_known() && finding.pace.is_none();
            Judgement {
                fits: match cause.code.stage() {
                    _ if !is_known => Outcome::Unknown,
                    Some(Stage::Request) => Outcome::Never,
                    _ => Outcome::Blocked,
                },
                summary: if is_known {
                    format!("{progress}{reason}. {}", cause.summary)
                } else {
                    cause.summary
                },
                fault: is_known.then_some((
                    if is_deadlock {
                        Code::DeployDeadlock
                    } else {
                        cause.code
                    },
                    steps,
                )),
            }
        })
    }
}

/// For each host that would take a new task, what each of its old tasks adds by leaving, in turn.
fn places_left_by_old_tasks(claim: &Unplaced) -> Vec<(HostId, Vec<u32>)> {
    let mut hosts = Vec::new();
    for (host, fit) in claim.allowed().filter(|(host, _)| host.takes_tasks()) {
        let is_old = |task: &&Task| task.is_live() && task.workload == claim.demand.workload;
        let old: Vec<_> = host.holders().filter(is_old).collect();

        let mut room = host.room.clone();
        let mut places = claim.free_places(host, fit);
        let mut gains = Vec::new();
        for (index, task) in old.iter().enumerate() {
            claim.release(&mut room, task);
            let before = places;
            let another_is_in_the_way = claim.request.one_per_host && index + 1 < old.len();
            if !another_is_in_the_way {
                places = places.max(room.slots(&claim.request));
            }
            gains.push(places - before);
        }
        hosts.push((host.id.clone(), gains));
    }

    let mean = |gains: &[u32]| f64::from(total(gains.iter().copied())) / gains.len().max(1) as f64;
    hosts.sort_by(|(_, a), (_, b)| mean(a).total_cmp(&mean(b)));
    hosts
}

fn with_new_deployment(
    present: &Service,
    proposal: &Proposal,
    changes: Changes,
    now: Time,
) -> Service {
    let desired = changes.tasks.unwrap_or(present.desired).min(MOST_TASKS);
    let mut deployment = Deployment {
        id: "new".into(),
        primary: true,
        definition: proposal.definition.id.clone(),
        desired,
        running: 0,
        created_at: now,
        updated_at: now,
        in_progress: true,
        failure: None,
        failed_tasks: 0,
        ..present.primary().cloned().unwrap_or_default()
    };
    if let Some(provider) = changes.provider {
        deployment.launch_type = None;
        deployment.strategy = vec![Share {
            provider: provider.clone(),
            base: 0,
            weight: 1,
        }];
    }
    Service {
        desired,
        deployments: vec![deployment],
        events: Vec::new(),
        ..present.clone()
    }
}

/// The judgement, and if it finishes the hosts and the time that it takes.
fn judge<'a>(trial: &Trial<'a>, proposal: &Proposal) -> (Judgement, Option<(u32, Secs)>) {
    let (service, deployment) = (trial.service, trial.deployment);
    let shares = share_out(
        trial.cluster.snapshot.strategy_of(deployment),
        &[],
        service.desired,
    );
    let routes: Vec<_> = shares
        .iter()
        .map(|(provider, _)| Route::through(*provider, deployment.launch_type))
        .collect();
    let misfit = routes
        .iter()
        .find_map(|route| platform::misfit(trial.cluster, trial.pools, proposal, *route));
    if let Some(misfit) = misfit.or_else(|| platform::of_network(proposal, deployment)) {
        return (misfit.into(), None);
    }

    let old = trial.old_tasks(&routes);
    let (floor, ceiling) = match service.rollout {
        // A daemon's task is replaced where it stands.
        _ if service.daemon => (
            service.floor().min(service.desired.saturating_sub(1)),
            service.desired,
        ),
        Rollout::Rolling => (service.floor(), service.ceiling()),
        Rollout::BlueGreen | Rollout::TaskSets => (u32::MAX, old.len() as u32 + service.desired),
    };
    let offers = routes
        .iter()
        .zip(&shares)
        .map(|(route, (_, wanted))| trial.offer(*route, *wanted))
        .collect();
    let turns = Turns {
        offers,
        old,
        floor,
        ceiling,
    };

    let ending = turns.play();
    if ending.placed() == turns.wanted() {
        let (judgement, hosts) = trial.finished(&turns, &ending, &routes);
        return (judgement, Some((hosts, trial.time(&ending, &routes))));
    }
    let stuck = ending
        .short_offer()
        .and_then(|short| trial.stuck(&turns, &ending, short, routes[short]));
    (stuck.unwrap_or_else(|| trial.at_limits(&turns)), None)
}

/// The definition must be in the cluster's snapshot.
pub fn forecast(
    cluster: &ClusterIndex,
    pools: &[Pool],
    present: &Service,
    proposal: &Proposal,
    changes: Changes,
) -> Forecast {
    let service = with_new_deployment(present, proposal, changes, cluster.now);
    let mut rivals = explain::demands(cluster);
    rivals.retain(|demand| demand.workload != service.workload());
    let trial = Trial {
        cluster,
        pools,
        present,
        service: &service,
        deployment: &service.deployments[0],
        rivals,
    };

    let (judgement, cost) = judge(&trial, proposal);
    let Judgement {
        fits,
        summary,
        fault,
    } = judgement.allowing_for(proposal);
    let cost = cost.filter(|_| fits < Outcome::Unknown);
    Forecast {
        cluster: cluster.snapshot.target.cluster.clone(),
        service: present.name.clone(),
        definition: proposal.label.clone(),
        fits,
        finishes: (fits != Outcome::Unknown).then_some(fits < Outcome::Unknown),
        new_hosts: cost.map(|(hosts, _)| hosts),
        estimate_s: cost.map(|(_, time)| time),
        summary,
        fault,
    }
}
