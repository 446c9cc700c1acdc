//! Groups that launch into a reservation outside its window.

use super::live_failures;
use crate::{
    explain::{Case, Code, Finding, Rank, Step, blocks::Window},
    model::*,
};

pub fn outside_window(case: &Case) -> Option<Finding> {
    let (pool, group) = case.group()?;
    let (snapshot, now) = (case.scene.snapshot, case.scene.now);
    let failures = live_failures(pool, now, case.batch.since);
    let ids: Vec<_> = snapshot.reservations_of(group).collect();
    let windows: Vec<_> = ids
        .iter()
        .filter_map(|id| Some(Window::of(snapshot, snapshot.reservations.get(*id)?)))
        .collect();
    // An ended block fails launches with messages about other things.
    let blames_reservation = failures.first().is_some_and(|a| {
        a.message.to_lowercase().contains("reservation") && !a.message.contains("not active yet")
    });
    let in_block = snapshot.market_of(group) == Market::Block;
    if pool.template.is_none() && blames_reservation {
        return Some(Finding::undecided(
            Rank::Reservation,
            Kind::Templates,
            "whether its reservation is full or has ended",
        ));
    }
    if windows.len() < ids.len()
        && !snapshot.is_whole(Kind::Reservations)
        && (blames_reservation || (in_block && failures.is_empty()))
    {
        return Some(Finding::undecided(
            Rank::Reservation,
            Kind::Reservations,
            "whether its reservation is full or has ended",
        ));
    }
    if windows.iter().any(|window| window.is_open(now)) {
        return None;
    }
    let window = windows
        .iter()
        .find(|window| !window.has_ended(now))
        .or(windows.first())?;
    let reservation = window.reservation;
    // A group falls back to ordinary capacity when an ordinary reservation is gone, unless EC2 says otherwise.
    if !reservation.is_block && !blames_reservation {
        return None;
    }
    let (id, noun) = (&reservation.id, window.noun());
    let repoint = Step::change(
        format!(
            "Point the launch template of {} at another block, or at On-Demand.",
            group.name
        ),
        "costs more",
    );
    let finding = if window.has_ended(now) {
        let when = window
            .usable_until()
            .filter(|at| *at <= now)
            .map_or(String::new(), |at| format!(" at {}", at.clock(now)));
        let what = if reservation.is_block {
            format!("is over: AWS began taking its hosts back{when}")
        } else {
            format!("is {}{when}", reservation.state)
        };
        let offers = "ec2 describe-capacity-block-offerings --instance-type {} --instance-count {} --capacity-duration-hours 24";
        let offers = case
            .scene
            .aws(offers, &[&reservation.type_name, &reservation.count.max(1)]);
        Finding::new(
            Code::BlockEnded,
            Rank::Reservation,
            format!("The {noun} {id} {what}."),
        )
        .step(
            reservation
                .is_block
                .then(|| Step::look("Look for a new block.").run(offers)),
        )
        .step(repoint)
    } else {
        let start = reservation.starts_at;
        let summary = match start > now {
            true => format!(
                "The {noun} {id} does not start until {}, in {}.",
                start.clock(now),
                start - now
            ),
            false => format!(
                "The {noun} {id} has not started: it is {}.",
                reservation.state
            ),
        };
        Finding::new(Code::BlockNotStarted, Rank::Reservation, summary)
            .step(Step::look(
                "Wait for it, and submit standalone tasks again then: ECS gives up on them in 10 to 30 minutes.",
            ))
            .step(repoint)
    };
    let dates = format!(
        "State {}; from {} to {}.",
        reservation.state,
        reservation.starts_at,
        reservation
            .ends_at
            .map_or("no end".to_owned(), |at| at.to_string())
    );
    let said = failures
        .first()
        .map(|activity| activity.message.to_string())
        .unwrap_or_default();
    Some(
        finding
            .about(id)
            .reported(Kind::Reservations, dates)
            .reported(Kind::Activities, said),
    )
}
