//! Hosts that are broken, missing, or unlike their fellows.

use std::collections::BTreeMap;

use super::{Latent, Notebook, Severity::*};
use crate::{
    explain::{Arrival, Code, Pool, Step, rules},
    model::*,
};

pub fn check(notebook: &mut Notebook, pools: &[Pool]) {
    let scene = notebook.scene;
    for site in &scene.sites {
        let host = site.host;
        notebook.subject = host.instance.to_string();
        if site.lacks_gpus() {
            let summary = format!(
                "This {} registered {} of its {} GPUs.",
                host.type_name(),
                site.room.total_gpus,
                site.kind.map_or(0, |kind| kind.gpus)
            );
            notebook.add(
                Error,
                Code::HostHasNoGpu,
                summary,
                rules::no_gpu_steps(scene, site),
            );
        }
        if host.disconnected_since.is_some() && host.status == HostStatus::Active {
            let summary =
                "Its agent is disconnected, so it takes no task. Agents also drop for seconds: look again.".to_owned();
            notebook.add(
                Warning,
                Code::AgentDisconnected,
                summary,
                rules::agent_steps(scene, site),
            );
        }
        if let Some(checks) = &host.impaired {
            notebook.add(
                Warning,
                Latent::HostImpaired,
                format!("ECS reports it as impaired: {checks}."),
                rules::agent_steps(scene, site),
            );
        }
    }
    for pool in pools {
        for newcomer in pool
            .arriving(Arrival::Overdue)
            .filter(|_| scene.snapshot.is_whole(Kind::Hosts))
        {
            let id = &newcomer.member.instance;
            notebook.subject = id.to_string();
            let elsewhere = scene
                .snapshot
                .strays
                .get(id)
                .map_or(String::new(), |other| format!(": it joined {other}"));
            let step = Step::look("Read its boot log.").run(scene.aws(
                "ec2 get-console-output --instance-id {} --latest --output text",
                &[id],
            ));
            notebook.add(
                Warning,
                Code::HostNotRegistered,
                format!(
                    "It runs in {} and never joined the cluster{elsewhere}.",
                    pool.name()
                ),
                [step],
            );
        }
        notebook.subject = pool.provider.name.to_string();
        let mixed = |what: &str, read: fn(&Host) -> Option<&str>| {
            let mut tally = BTreeMap::new();
            pool.sites
                .iter()
                .filter_map(|site| read(site.host))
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
            notebook.add(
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
