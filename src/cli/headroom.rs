//! `ecswhy headroom`.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::Serialize;

use super::{
    CannotTell, Context, Exit, Outcome,
    args::{Format, Headroom},
    launches::kept,
    print_json, print_page,
};
use crate::{
    aws::Interest,
    config::suggestion,
    explain::{self, ClusterIndex, Place, Pool, Remedy, Step, Usual, wording::step, words::count},
    history::{Run, Span},
    model::*,
    output::{Page, Role, answer, planning},
    plan::{self, Arrival, Assumptions, Candidate},
};

const ENOUGH_ARRIVALS: usize = 20;
const ENOUGH_TIME: Secs = Secs::hours(24);
/// How long ECS lists a stopped task, and so how far back one read sees every arrival.
const ECS_MEMORY: Secs = Secs::hours(1);

#[derive(Serialize)]
struct Advice {
    #[serde(flatten)]
    place: Place,
    provider: ProviderName,
    current_target: u32,
    arrivals: usize,
    /// Too few arrivals, or too short a time, to trust.
    thin: bool,
    assumptions: Assumptions,
    candidates: Vec<Candidate>,
    recommended_target: Option<u32>,
    summary: String,
    next_steps: Vec<Step>,
}

pub fn run(context: &Context, args: &Headroom) -> Outcome {
    ensure!(
        args.every.is_none_or(|every| every > Secs::ZERO),
        "--every must be longer than nothing"
    );
    let snapshots = context.read(
        args.from.as_deref(),
        None,
        Interest {
            prices: args.price.is_none(),
            ..Interest::default()
        },
    )?;
    let (views, mut advice) = (
        context.views(snapshots, &context.view_options(), false),
        Vec::new(),
    );
    for view in &views {
        let (snapshot, live) = (&view.snapshot, args.from.is_none());
        if let Some(gap) = view.report.gaps.iter().find(|gap| {
            gap.hides_waits
                || [Kind::Providers, Kind::Groups, Kind::Types]
                    .iter()
                    .any(|kind| gap.call == kind.call())
        }) {
            return Err(CannotTell(answer::gap(gap)).into());
        }
        let key = snapshot.target.key();
        let remembered = context
            .history()
            .filter(|_| live)
            .and_then(|history| history.remembered(&key).ok())
            .unwrap_or_default();
        let (runs, spans): (Vec<Run>, Vec<Span>) = if live {
            (kept(context, &key), kept(context, &key))
        } else {
            Default::default()
        };
        let cluster = ClusterIndex::new(snapshot, &remembered);
        let pools = explain::pools(&cluster);
        let chosen = pools.iter().filter(|pool| {
            args.provider
                .as_deref()
                .is_none_or(|name| pool.provider.name == name)
        });
        advice.extend(chosen.filter_map(|pool| advise(&cluster, pool, &runs, &spans, args)));
    }
    let name = args.provider.as_deref().unwrap_or_default();
    let known = views
        .iter()
        .flat_map(|view| view.snapshot.providers.values())
        .map(|own| &*own.name)
        .filter(|own| !name.is_empty() && *own != name);
    ensure!(
        !advice.is_empty(),
        "there is no GPU capacity provider {name}{}with managed scaling{}",
        if name.is_empty() { "" } else { " " },
        suggestion(name, known)
    );
    if args.json {
        print_json(
            &serde_json::json!({"schema": 1, "objective_s": args.wait, "providers": advice}),
        )?
    } else {
        print_page(&page(&advice), Format::default())?
    };
    Ok(Exit::Clear)
}

/// The window in which every arrival is known: back through recordings with no break longer than ECS's own memory.
fn window_start(now: Time, spans: &[Span]) -> Time {
    let mut spans = spans.to_vec();
    spans.sort_by_key(|span| std::cmp::Reverse(span.until));
    spans.iter().fold(now - ECS_MEMORY, |from, span| {
        if span.until >= from {
            from.min(span.from - ECS_MEMORY)
        } else {
            from
        }
    })
}

fn arrivals(
    cluster: &ClusterIndex,
    pool: &Pool,
    history: &[Run],
    from: Time,
    args: &Headroom,
) -> Vec<Arrival> {
    let (snapshot, forever) = (cluster.snapshot, Secs::days(3650));
    let present = snapshot.tasks.values().filter_map(|task| {
        let waiting = || {
            let GpuRequest::Whole(gpus) =
                cluster.request_of(task).filter(|_| task.is_starting())?.gpu
            else {
                return None;
            };
            Some(Run {
                task: task.id.clone(),
                provider: task.provider.clone()?,
                gpus,
                created_at: task.created_at,
                ..Run::default()
            })
        };
        Run::of(task).or_else(waiting)
    });
    // A task that history saw start, and that ECS has since forgotten, ended at a time that nobody knows.
    let known = history
        .iter()
        .filter(|run| run.stopped_at.is_some())
        .cloned();
    let runs: BTreeMap<_, _> = known
        .chain(present)
        .filter(|run| run.provider == pool.provider.name)
        .map(|run| (run.task.clone(), run))
        .collect();
    let Some((burst, every)) = args.burst.zip(args.every) else {
        let arrival = |run: &Run| {
            let (new, length) = (
                run.created_at >= from,
                run.stopped_at
                    .map_or(forever, |end| end - run.placed_at.unwrap_or(run.created_at)),
            );
            Arrival {
                at: run.created_at,
                gpus: args.gpus_per_task.filter(|_| new).unwrap_or(run.gpus),
                length: args.duration.filter(|_| new).unwrap_or(length),
            }
        };
        return runs.values().map(arrival).collect();
    };
    let baseline = runs
        .values()
        .filter(|run| run.stopped_at.is_none())
        .map(|run| Arrival {
            at: from - Secs(1),
            gpus: run.gpus,
            length: forever,
        });
    let (gpus, length) = (
        args.gpus_per_task.unwrap_or(1),
        args.duration.unwrap_or(every),
    );
    baseline
        .chain((0..20).flat_map(|serial| {
            vec![
                Arrival {
                    at: from + every * serial,
                    gpus,
                    length
                };
                burst as usize
            ]
        }))
        .collect()
}

fn advise(
    cluster: &ClusterIndex,
    pool: &Pool,
    history: &[Run],
    spans: &[Span],
    args: &Headroom,
) -> Option<Advice> {
    let (snapshot, group, scaling) = (
        cluster.snapshot,
        pool.group?,
        pool.provider.scaling.as_ref()?,
    );
    let of_hosts = pool.hosts.iter().filter_map(|host| host.instance_type);
    let kind = pool
        .types
        .iter()
        .filter_map(|name| snapshot.types.get(name))
        .chain(of_hosts)
        .filter(|kind| kind.gpus > 0)
        .min_by_key(|kind| kind.gpus)?;
    let from = args.every.map_or_else(
        || window_start(cluster.now, spans),
        |every| cluster.now - every * 20,
    );
    let assumptions = Assumptions {
        from,
        until: cluster.now,
        gpus_per_host: kind.gpus,
        delay_s: Usual::DECISION.or_median(cluster.remembered.decision).time
            + args.launch_time.unwrap_or(pool.boot.time),
        min_hosts: group.min,
        max_hosts: group.max,
        dollars_an_hour: args
            .price
            .map(|price| price.0)
            .or(snapshot.prices.get(&kind.name).copied()),
    };
    let mut all = arrivals(cluster, pool, history, from, args);
    // Headroom is no cure for a task that no host holds.
    all.retain(|own| own.gpus <= kind.gpus);
    let arrivals = all.iter().filter(|own| own.at >= from).count();
    let candidates = if arrivals == 0 {
        Vec::new()
    } else {
        plan::candidates(&all, assumptions)
    };
    let (best, thin) = (
        plan::recommend(&candidates, args.wait),
        args.burst.is_none() && (arrivals < ENOUGH_ARRIVALS || cluster.now - from < ENOUGH_TIME),
    );
    let summary = match best {
        _ if arrivals == 0 => {
            format!(
                "No GPU task arrived in the {} on record, so there is nothing to replay.",
                cluster.now - from
            )
        }
        Some(best) => format!(
            "targetCapacity {} ({}% spare) keeps 95% of waits within {}.",
            best.target_capacity,
            100 - best.target_capacity,
            args.wait
        ),
        None => format!(
            "No target keeps 95% of waits within {} under the group's maximum of {}. Raise that, or the minimum size.",
            args.wait, group.max
        ),
    };
    let set = best
        .filter(|best| best.target_capacity != scaling.target)
        .and_then(|best| {
            step(
                cluster,
                &Remedy::SetTarget(pool.provider, best.target_capacity),
            )
        });
    let more = thin.then(|| Step::look("The data is too thin to trust. Let `ecswhy watch` record for some days, or describe the load with --burst, --every and --duration."));
    Some(Advice {
        place: (&snapshot.target).into(),
        provider: pool.provider.name.clone(),
        current_target: scaling.target,
        recommended_target: best.map(|best| best.target_capacity),
        next_steps: more.into_iter().chain(set).collect(),
        arrivals,
        thin,
        assumptions,
        candidates,
        summary,
    })
}

fn page(advice: &[Advice]) -> Page {
    let mut page = Page::default();
    for own in advice {
        page.gap().add(
            Role::Title(None),
            format!(
                "{} in {} (targetCapacity is {})",
                own.provider, own.place.cluster, own.current_target
            ),
        );
        if !own.candidates.is_empty() {
            planning::candidates(page.gap(), &own.candidates, own.recommended_target);
        }
        page.gap()
            .add(Role::Headline, &own.summary)
            .steps(&own.next_steps);
        let given = own.assumptions;
        let price = given
            .dollars_an_hour
            .map_or("no price is known".to_owned(), |price| {
                format!("a host costs ${price} an hour")
            });
        let (arrivals, gpus) = (
            count(own.arrivals, "arrival"),
            count(given.gpus_per_host, "GPU"),
        );
        let basis = format!(
            "{arrivals} in {}; {gpus} a host, packed perfectly; a new host takes {}; {price}.",
            given.until - given.from,
            given.delay_s
        );
        page.section(Role::Aside, "Assumes", (own.arrivals > 0).then_some(basis));
    }
    page.gap().add(Role::Aside, "Spare comes in whole hosts. It cures only the wait for a host: not image pulls, and not a shortage at EC2 that outlasts it.");
    page
}
