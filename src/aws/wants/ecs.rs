//! What to read of ECS.

use std::collections::{BTreeSet, HashSet};

use super::*;

/// Focused reads cost calls of their own, so only this many run.
const FOCUSED_SERVICES: usize = 6;
const FOCUSED_HOSTS: usize = 100;
/// Definitions that only the checks need, so that a new wait's never queues behind hundreds.
const CHECKED_AT_ONCE: usize = 10;
/// One burst of calls. So few definitions are not worth keeping on disk.
const READ_AFRESH_UP_TO: usize = 40;
/// So that a task which turns unhealthy shows within a minute.
const RECHECK_HEALTH: Secs = Secs(40);

pub fn cluster(planner: &mut Planner) {
    planner.want(Part::Whole, planner.often * 6);
}

pub fn services(planner: &mut Planner) {
    if planner.scope != Scope::Cluster {
        return planner.want_keys(Part::Focus, name_asked_about(planner.plan), planner.often);
    }

    if planner.crowd == Crowd::ALONE || planner.snapshot.loading {
        planner.want(Part::Whole, planner.sweep());
    } else {
        let known = planner.snapshot.services.values();
        let names = known.map(|service| text(&service.name));
        planner.want_keys(Part::Focus, names, planner.sweep());
        planner.want_backstop(Part::Whole, planner.crowd.seldom(planner.often));
    }
    if planner.is_scouting() {
        let names = planner.scouted_services();
        planner.want_keys_as(Priority::Ahead, Part::Focus, names, ONCE);
    }
}

pub fn tasks(planner: &mut Planner) {
    if planner.scope != Scope::Cluster && !planner.needs.contains(&Need::EveryTask) {
        return;
    }
    let snapshot = planner.snapshot;
    let crowd = planner.crowd;
    planner.want(Part::Whole, planner.sweep());

    let stopped = snapshot.tasks.values().filter(|task| !task.is_live());
    let every = planner.every_for(stopped.count() / 3, 2);
    if crowd == Crowd::ALONE {
        planner.want(Part::Stopped, every);
    } else {
        planner.want_backstop(Part::Stopped, crowd.rarely(every));
    }

    if planner.is_past_first_read() {
        let every = (planner.often * 8).min(RECHECK_HEALTH).max(planner.often);
        planner.want_backstop(Part::Settled, crowd.rarely(every));
    }
}

pub fn listings(planner: &mut Planner) {
    if let Scope::Service(name) = &planner.scope {
        planner.want_one(&WorkloadId::of_service(name), planner.often);
        for host in needed!(planner, TasksOnHost) {
            planner.want_one(host, planner.often * 12);
        }
        return;
    }
    if !planner.is_polling_large_cluster() && !planner.is_scouting() {
        return;
    }

    let mut priority = Priority::Usual;
    if planner.is_scouting() {
        priority = Priority::Ahead;
        for host in planner.scouted_hosts() {
            planner.want_keys_as(priority, Part::Of(text(host).into()), [text(host)], ONCE);
        }
    }
    for name in needed!(planner, TasksOfService).take(FOCUSED_SERVICES) {
        let workload = WorkloadId::of_service(name);
        let part = Part::Of(text(&workload).into());
        planner.want_keys_as(priority, part, [text(&workload)], planner.often * 2);
    }
}

pub fn service_deployments(planner: &mut Planner) {
    planner.want_keys(
        Part::Whole,
        needed!(planner, ServiceDeployment).map(text),
        planner.often * 2,
    );
}

pub fn protections(planner: &mut Planner) {
    planner.want_keys(
        Part::Whole,
        needed!(planner, Protection).map(text),
        planner.often * 6,
    );
}

pub fn definitions(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let revisions: BTreeSet<_> = needed!(planner, Revision).collect();
    let mut needed = revisions.clone();
    needed.extend(needed!(planner, Definition));
    for id in &needed {
        if revisions.contains(id) {
            planner.want_one(id, MINUTE);
        } else if !snapshot
            .definitions
            .get(*id)
            .is_some_and(Definition::is_whole)
        {
            planner.want_one(id, ONCE);
        }
    }
    if !planner.plan.interest.checks {
        return;
    }

    let live = snapshot
        .tasks
        .values()
        .filter(|task| task.is_live() && !task.workload.is_managed_daemon());
    let deployments = snapshot
        .services
        .values()
        .flat_map(|service| &service.deployments);
    let mut in_use: HashSet<_> = live.map(|task| &task.definition).collect();
    in_use.extend(deployments.map(|deployment| &deployment.definition));

    let is_many = in_use.len() > READ_AFRESH_UP_TO || is_large(snapshot);
    let may_be_cached = is_many && !planner.plan.interest.settings;

    let is_unread =
        |id: &&DefinitionId| !needed.contains(id) && snapshot.definitions.get(*id).is_none();
    let unread: BTreeSet<_> = in_use.into_iter().filter(is_unread).collect();
    let most = planner
        .plan
        .interval
        .map_or(usize::MAX, |_| CHECKED_AT_ONCE);
    for id in unread.into_iter().take(most) {
        if may_be_cached {
            planner.want_keys(Part::Cached(text(id).into()), [text(id)], ONCE);
        } else {
            planner.want_one(id, ONCE);
        }
    }
}

pub fn hosts(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let every_host = planner.needs.contains(&Need::EveryHost);
    let pools: HashSet<_> = needed!(planner, Pool).collect();
    if planner.scope == Scope::Cluster || every_host {
        let every = planner.every_for(snapshot.hosts.len(), 1);
        planner.want(Part::Whole, planner.crowd.seldom(every));
    } else if !pools.is_empty() {
        planner.want_keys(
            Part::OfInstances,
            planner.members().map(|member| text(&member.instance)),
            planner.every_for(snapshot.hosts.len(), 2),
        );
    }
    if planner.scope != Scope::Cluster && !every_host {
        let running = snapshot.tasks.values().filter(|task| task.is_running());
        let hosts = running.filter_map(|task| task.host.as_deref());
        planner.want_keys(Part::Focus, hosts, planner.often * 2);
    }

    if planner.is_scouting() {
        let instances = planner.scouted_instances();
        planner.want_keys_as(Priority::Ahead, Part::OfInstances, instances, ONCE);
    }
    if planner.scope == Scope::Cluster
        && planner.is_polling_large_cluster()
        && snapshot.is_whole(SourceKind::Hosts)
    {
        let is_needed = |host: &&Host| {
            host.provider
                .as_ref()
                .map_or(every_host, |name| pools.contains(name))
        };
        let needed = snapshot
            .hosts
            .values()
            .filter(is_needed)
            .take(FOCUSED_HOSTS);
        planner.want_keys(
            Part::Focus,
            needed.map(|host| text(&host.id)),
            planner.often,
        );
    }
}

pub fn providers(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let mut names: Vec<_> = needed!(planner, Pool).collect();
    for deployment in snapshot
        .services
        .values()
        .flat_map(|service| &service.deployments)
    {
        names.extend(
            snapshot
                .strategy_of(deployment)
                .iter()
                .map(|share| &share.provider),
        );
    }

    if planner.scope == Scope::Cluster || planner.needs.contains(&Need::EveryHost) {
        names.extend(
            snapshot
                .cluster()
                .into_iter()
                .flat_map(|cluster| &cluster.providers),
        );
    }

    planner.want_keys(
        Part::Whole,
        names
            .into_iter()
            .filter(|name| !name.is_fargate() && snapshot.environments.get(*name).is_none())
            .map(text),
        planner.often * 6,
    );
}

pub fn strays(planner: &mut Planner) {
    let mut ids: Vec<_> = needed!(planner, OtherClusterOf).map(text).collect();
    if planner.plan.interest.checks {
        let is_running = |id: &&str| {
            planner
                .snapshot
                .instance(id)
                .is_some_and(|instance| !instance.gone)
        };
        ids.extend(planner.unregistered().into_iter().filter(is_running));
    }
    planner.want_keys(Part::Whole, ids, RARELY);
}
