//! `ecswhy probe`.

use anyhow::{bail, ensure};
use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    CannotTell, Context, Exit, Outcome,
    args::Probe,
    launches::{NO_TARGET, keep},
    print, warn,
};
use crate::{
    aws::{self, Api, Shared, probe},
    engine::{self, TargetError},
    explain::{Code, Command, words::count},
    model::*,
    plan::{Fate, Trial},
};

pub fn run(context: &Context, args: &Probe) -> Outcome {
    let [selection] = &context.selections[..] else {
        bail!("probe works in one account and region at a time")
    };
    context.start_log()?;
    engine::block_on(async {
        let api = Api::connect(selection.access.clone(), Shared::for_one_answer())
            .await
            .map_err(TargetError::Setup)?;
        let mut zones: Vec<_> = args.zone.iter().map(String::as_str).collect();
        zones.sort_unstable();
        zones.dedup();
        if let Some(zone) = zones.iter().find(|zone| !zone.starts_with(&*api.region())) {
            bail!(
                "{zone} is not a zone of {}; pass its --region",
                api.region()
            );
        }
        let price = match args
            .price
            .or(context.config.prices.get(&args.type_name).copied())
        {
            Some(price) => Some(price.0),
            None => aws::price(&api, &args.type_name).await.ok().flatten(),
        };
        let Some(price) = price else {
            bail!(
                "no price for {} was found, so the cost has no bound; check the type, or pass --price",
                args.type_name
            )
        };
        let worst = (price * probe::LONGEST_BILL.0 as f64 / 3600.0 * zones.len() as f64 * 100.0)
            .ceil()
            / 100.0;
        let plan = format!(
            "reserve one {} in each of {}, and cancel each at once",
            args.type_name,
            count(zones.len(), "zone")
        );
        if !args.yes {
            let bound = format!(
                "If every cancellation failed, each would be billed for {} at ${price} an hour: at worst ${worst:.2}.",
                probe::LONGEST_BILL
            );
            print(format!(
                "Dry run: this would {plan}.\n{bound}\nTo do it, add --yes --max-cost {worst:.2}\n"
            ))?;
            return Ok(Exit::Clear);
        }
        let limit = args.max_cost.map_or(0.0, |limit| limit.0);
        ensure!(
            worst <= limit,
            "to {plan} could cost ${worst:.2}, over --max-cost {limit}; nothing was done"
        );
        act(context, &api, &args.type_name, &zones).await
    })?
}

async fn sweep(api: &Api) -> Result<(), CannotTell> {
    let failed = |error: ReadError| {
        CannotTell(format!(
            "cannot clear away earlier probes: {} failed: {}",
            error.call, error.message
        ))
    };
    for id in probe::leftovers(api).await.map_err(failed)? {
        probe::cancel(api, &id).await.map_err(failed)?;
        warn(&format!("cancelled {id}, which a probe had left behind"));
    }
    Ok(())
}

async fn act(context: &Context<'_>, api: &Api, type_name: &str, zones: &[&str]) -> Outcome {
    // From here a signal is only noted, so that a reservation in flight is still cancelled.
    let mut signals = [
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
        signal(SignalKind::hangup())?,
    ];
    sweep(api).await?;
    let mut exit = Exit::Clear;
    for zone in zones {
        tokio::task::yield_now().await;
        if signals
            .iter_mut()
            .any(|signal| signal.recv().now_or_never().is_some())
        {
            return Err(CannotTell("interrupted; no reservation is left".to_owned()).into());
        }
        let asked_at = engine::now();
        let reserved = probe::reserve(api, type_name, zone).await;
        let took = engine::now() - asked_at;
        let refusal = match &reserved {
            Ok((id, state)) => {
                if let Err(error) = probe::cancel(api, id).await {
                    let target = Target {
                        region: api.region(),
                        profile: api.access().named_profile().map(Text::from),
                        ..Target::default()
                    };
                    let command = Command::cancel_reservation(id).line(&target);
                    return Err(CannotTell(format!(
                        "{id} could not be cancelled ({}). It ends by itself within {}, or run: {command}",
                        error.message,
                        probe::LONGEST_BILL
                    ))
                    .into());
                }
                (state == "failed").then_some(Code::NoEc2Capacity)
            }
            Err(error) => match Code::from(LaunchError::of(&error.message, Market::OnDemand)) {
                code @ (Code::NoEc2Capacity | Code::QuotaExceeded | Code::TypeNotOffered) => {
                    Some(code)
                }
                _ => {
                    // A reply that was lost may have made one all the same.
                    sweep(api).await?;
                    return Err(
                        CannotTell(format!("{} failed: {}", error.call, error.message)).into(),
                    );
                }
            },
        };
        let trial = Trial {
            id: format!("probe,{type_name},{zone},{asked_at}").into(),
            cloud: "aws-probe".into(),
            region: (*api.region()).into(),
            zone: (*zone).into(),
            type_name: type_name.into(),
            market: Market::OnDemand.to_string().into(),
            asked_at,
            recorded_at: asked_at,
            result: if refusal.is_some() {
                Fate::NeverFilled
            } else {
                Fate::Filled
            },
            took,
            failures: refusal
                .map(|code| code.as_str().into())
                .into_iter()
                .collect(),
            boot: None,
        };
        keep(context, NO_TARGET, &[trial]);
        print(format!(
            "{type_name} in {zone}: {}\n",
            refusal.map_or("in stock", Code::label)
        ))?;
        exit = refusal.map_or(exit, |_| Exit::NeedsPerson);
    }
    Ok(exit)
}
