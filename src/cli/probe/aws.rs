//! Asks EC2 for stock by reserving one instance, and cancelling at once.

use anyhow::{bail, ensure};

use super::{Asked, Bill, Interruption, distinct, given_price};
use crate::{
    aws::{self, Api, Shared, probe},
    cli::{CannotTell, Context, Exit, Outcome, args::Probe, warn},
    engine::{self, TargetError},
    explain::Code,
    model::*,
    remedy::Command,
    words::count,
};

fn line(api: &Api, command: Command) -> String {
    command.line(&Target {
        region: api.region(),
        profile: api.profile(),
        ..Target::default()
    })
}

/// Returns the state that it had once EC2 had decided.
async fn take_back(api: &Api, id: &str, state: String) -> Result<String, CannotTell> {
    let state = probe::decided(api, id, state).await;
    match probe::cancel(api, id, &state).await {
        Ok(()) => Ok(state),
        Err(error) => Err(CannotTell(format!(
            "{id} could not be cancelled ({}). It ends by itself within {}, or run: {}",
            error.message,
            probe::LONGEST_BILL,
            line(api, Command::cancel_reservation(id))
        ))),
    }
}

async fn sweep(api: &Api) -> Result<(), CannotTell> {
    let failed = |error: ReadError| {
        CannotTell(format!(
            "cannot clear away earlier probes: {} failed: {}",
            error.call, error.message
        ))
    };
    for (id, state) in probe::leftovers(api).await.map_err(failed)? {
        take_back(api, &id, state).await?;
        warn(&format!("cancelled {id}, which a probe had left behind"));
    }
    Ok(())
}

/// `None` is stock.
async fn refusal(api: &Api, type_name: &str, zone: &str) -> Result<Option<Code>, CannotTell> {
    let error = match probe::reserve(api, type_name, zone).await {
        Ok((id, state)) => {
            return match &*take_back(api, &id, state).await? {
                "active" => Ok(None),
                "failed" => Ok(Some(Code::NoEc2Capacity)),
                other => Err(CannotTell(format!(
                    "{id} was {other}, which says nothing about capacity. It is cancelled."
                ))),
            };
        }
        Err(error) => error,
    };

    let code = Code::from(LaunchError::of(&error.message, Market::OnDemand));
    if matches!(
        code,
        Code::NoEc2Capacity | Code::QuotaExceeded | Code::TypeNotOffered
    ) {
        return Ok(Some(code));
    }
    let failed = format!("{} failed: {}", error.call, error.message);
    if matches!(error.fault, Fault::Denied | Fault::Credentials) {
        return Err(CannotTell(failed));
    }

    // A reply that was lost may have made one all the same, and EC2 may not list it yet.
    if let Err(error) = sweep(api).await {
        warn(&error.0);
    }
    Err(CannotTell(format!(
        "{failed}. A reservation may exist all the same. It ends by itself within {}; to find \
         it, run: {}",
        probe::LONGEST_BILL,
        line(api, Command::find_reservations(aws::PROBE_TAG.1))
    )))
}

async fn ask(context: &Context<'_>, api: &Api, type_name: &str, zones: &[&str]) -> Outcome {
    let mut interruption = Interruption::hold()?;
    sweep(api).await?;

    let region = api.region();
    let mut exit = Exit::Clear;
    for zone in zones {
        if interruption.has_come().await {
            return Err(CannotTell("interrupted; no reservation is left".to_owned()).into());
        }
        let asked = Asked {
            cloud: "aws-probe",
            region: &region,
            zone,
            type_name,
            at: engine::now(),
        };
        let refusal = refusal(api, type_name, zone).await?;
        asked.record(
            context,
            Secs::ZERO,
            refusal.map(|code| code.as_str().into()),
        );
        asked.tell(refusal.map_or("capacity available", Code::label))?;
        if refusal.is_some() {
            exit = Exit::NeedsPerson;
        }
    }
    Ok(exit)
}

pub async fn run(context: &Context<'_>, arguments: &Probe) -> Outcome {
    let ([selection], ..=1) = (&context.selections[..], distinct(&arguments.region).len()) else {
        bail!("on AWS, probe works in one account and region at a time")
    };
    let zones = distinct(&arguments.zone);
    ensure!(
        !zones.is_empty(),
        "on AWS, name the zones to try with --zone"
    );
    ensure!(
        arguments.launch_template.is_none(),
        "--launch-template is for --cloud alibaba; on AWS, probe launches nothing"
    );

    let api = Api::connect(selection.access.clone(), Shared::default().into())
        .await
        .map_err(TargetError::Setup)?;
    if let Some(zone) = zones.iter().find(|zone| !zone.starts_with(&*api.region())) {
        bail!(
            "{zone} is not a zone of {}; pass its --region",
            api.region()
        );
    }
    let type_name = &arguments.type_name;
    let price = match given_price(context, arguments) {
        Some(price) => Some(price),
        None => aws::price(&api, type_name).await.ok().flatten(),
    };
    let Some(hourly) = price else {
        bail!(
            "no price for {type_name} was found, so the cost has no bound; check the type, or \
             pass --price"
        )
    };

    let bill = Bill {
        plan: format!(
            "reserve one {type_name} in each of {}, and cancel each at once",
            count(zones.len(), "zone")
        ),
        hourly,
        currency: api.region().currency(),
        each_for: probe::LONGEST_BILL,
        things: zones.len(),
    };
    if !bill.is_agreed(arguments)? {
        return Ok(Exit::Clear);
    }
    ask(context, &api, type_name, &zones).await
}
