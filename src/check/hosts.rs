//! Hosts that are broken, missing, or unlike their fellows.

use std::collections::BTreeMap;

use super::{Issues, Latent, Severity::*};
use crate::{
    explain::{
        Arrival, Code, Pool, Remedy, Step,
        cure::hosts::{agent_remedies, driver_remedies},
        wording::{Risk, USE_GPU_IMAGE, steps},
    },
    model::*,
};

pub fn check(issues: &mut Issues, pools: &[Pool]) {
    let cluster = issues.cluster;
    for host in &cluster.hosts {
        issues.subject = host.instance.to_string();
        if host.lacks_gpus() {
            let summary = format!(
                "This {} registered {} of its {} GPUs.",
                host.type_name(),
                host.room.total_gpus,
                host.instance_type.map_or(0, |kind| kind.gpus)
            );
            issues.add(
                Error,
                Code::HostHasNoGpu,
                summary,
                steps(cluster, &driver_remedies(cluster, &[host]))
                    .into_iter()
                    .chain([Step::change(USE_GPU_IMAGE, Risk::NewHostsOnly)]),
            );
        }
        if host.disconnected_since.is_some() && host.status == HostStatus::Active {
            let summary =
                "Its agent is disconnected, so it takes no task. Agents also drop for seconds: look again.".to_owned();
            issues.add(
                Warning,
                Code::AgentDisconnected,
                summary,
                steps(cluster, &agent_remedies(cluster, &[host])),
            );
        }
        if let Some(checks) = &host.impaired {
            issues.add(
                Warning,
                Latent::HostImpaired,
                format!("ECS reports it as impaired: {checks}."),
                steps(cluster, &agent_remedies(cluster, &[host])),
            );
        }
    }
    for pool in pools {
        for newcomer in pool
            .arriving(Arrival::Overdue)
            .filter(|_| cluster.snapshot.is_whole(Kind::Hosts))
        {
            let id = &newcomer.member.instance;
            issues.subject = id.to_string();
            let elsewhere = cluster
                .snapshot
                .strays
                .get(id)
                .map_or(String::new(), |other| format!(": it joined {other}"));
            issues.add(
                Warning,
                Code::HostNotRegistered,
                format!(
                    "It runs in {} and never joined the cluster{elsewhere}.",
                    pool.name()
                ),
                steps(cluster, &[Remedy::ReadBootLog(id)]),
            );
        }
        issues.subject = pool.provider.name.to_string();
        let mixed = |what: &str, read: fn(&Host) -> Option<&str>| {
            let mut tally = BTreeMap::new();
            pool.hosts
                .iter()
                .filter_map(|host| read(host.record))
                .for_each(|value| *tally.entry(value).or_insert(0) += 1);
            let values: Vec<_> = tally
                .iter()
                .map(|(value, hosts)| format!("{value} on {hosts}"))
                .collect();
            (values.len() > 1).then(|| format!("{what} {}", values.join(", ")))
        };
        let drift = [
            mixed("AMI", Host::image),
            mixed("agent", |host| Some(&host.agent)),
            mixed("driver", Host::driver),
        ];
        let drift: Vec<_> = drift.into_iter().flatten().collect();
        if !drift.is_empty() {
            let step = Step::change("Replace the older hosts.", "restarts their tasks");
            issues.add(
                Note,
                Latent::HostDrift,
                format!(
                    "Its hosts differ, so a task may work on only some: {}.",
                    drift.join("; ")
                ),
                [step],
            );
        }
    }
}
