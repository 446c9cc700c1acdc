//! `ecswhy headroom`.

use anyhow::ensure;

use super::{
    CannotTell, Context, Exit, Outcome,
    args::{Format, Headroom},
    print_json, print_page,
    records::kept,
};
use crate::{
    aws::Interest,
    capacity::{ClusterIndex, pools},
    config::suggestion,
    explain,
    model::*,
    output::{answer, headroom},
    plan::{self, Question, Spare},
};

/// Without any of these, the arrivals, the hosts or their time to boot would be wrong.
const NEEDED: [SourceKind; 9] = [
    SourceKind::Cluster,
    SourceKind::Tasks,
    SourceKind::Definitions,
    SourceKind::Hosts,
    SourceKind::Providers,
    SourceKind::Groups,
    SourceKind::Templates,
    SourceKind::Instances,
    SourceKind::Types,
];

fn of_cluster(context: &Context, snapshot: &Snapshot, arguments: &Headroom) -> Vec<Spare> {
    let question = Question {
        objective: arguments.wait,
        bursts: arguments.burst.zip(arguments.every),
        duration: arguments.duration,
        gpus_per_task: arguments.gpus_per_task,
        launch_time: arguments.launch_time,
        price: arguments.price.map(|price| price.0),
    };

    let key = snapshot.target.key();
    let (remembered, runs, spans) = match arguments.from {
        // A file's answer must not depend on this machine's history.
        Some(_) => Default::default(),
        None => (
            context.remembered(&snapshot.target),
            kept::<TaskRun>(context, &key),
            kept::<Span>(context, &key),
        ),
    };

    let cluster = ClusterIndex::new(snapshot, &remembered);
    let pools = pools(&cluster);
    let chosen = pools.iter().filter(|pool| {
        arguments
            .provider
            .as_deref()
            .is_none_or(|name| pool.provider.name == name)
    });
    chosen
        .filter_map(|pool| plan::spare(&cluster, pool, &runs, &spans, question))
        .collect()
}

pub fn run(context: &Context, arguments: &Headroom) -> Outcome {
    ensure!(
        arguments.every.is_none_or(|every| every > Secs::ZERO),
        "--every must be longer than nothing"
    );
    let interest = Interest {
        prices: arguments.price.is_none(),
        ..Interest::default()
    };
    let snapshots = context.read(arguments.from.as_deref(), None, interest)?;
    let views = context.views(snapshots, &context.view_options(), false);

    let mut advice = Vec::new();
    for view in &views {
        if let Some(gap) = explain::gaps_among(&view.snapshot, &NEEDED).first() {
            return Err(CannotTell(format!(
                "the read is incomplete, so nothing is advised. {}",
                answer::gap(gap)
            ))
            .into());
        }
        advice.extend(of_cluster(context, &view.snapshot, arguments));
    }

    let name = arguments.provider.as_deref().unwrap_or_default();
    let known = views
        .iter()
        .flat_map(|view| view.snapshot.providers.values())
        .map(|provider| &*provider.name);
    ensure!(
        !advice.is_empty(),
        "there is no GPU capacity provider {name}{}with managed scaling{}",
        if name.is_empty() { "" } else { " " },
        suggestion(
            name,
            known.filter(|other| !name.is_empty() && *other != name)
        )
    );
    if arguments.json {
        print_json(&headroom::Answer {
            schema: 1,
            objective_s: arguments.wait,
            providers: &advice,
        })?;
    } else {
        print_page(
            &headroom::page(&advice, arguments.tables),
            Format::default(),
        )?;
    }
    Ok(Exit::Clear)
}
