//! The reads, a file for each service. Each puts what it learns into the store as it goes.

pub mod archives;
pub mod autoscaling;
pub mod balancers;
pub mod batch;
pub mod census;
pub mod cloudwatch;
pub mod cluster;
pub mod definitions;
pub mod ec2;
pub mod hosts;
pub mod images;
pub mod jobs;
pub mod load;
pub mod logs;
pub mod market;
pub mod network;
pub mod past;
pub mod prices;
pub mod rollouts;
pub mod service_scaling;
pub mod tasks;
pub mod trail;

use aws_sdk_ecs::types::Failure;

use super::api::{Read, failure};
use crate::model::{Call, Fault, Secs, Span, arn_tail};

/// The ids of the things that vanished between a list and its describe. Any other failure spoils
/// the read.
fn vanished(call: Call, failures: &[Failure]) -> Read<Vec<&str>> {
    match failures
        .iter()
        .find(|item| item.reason() != Some("MISSING"))
    {
        Some(other) => Err(failure(
            call,
            Fault::Failed,
            format!(
                "{}: {}",
                other.arn().unwrap_or("an item"),
                other.reason().unwrap_or("failed")
            ),
        )),
        None => Ok(failures
            .iter()
            .filter_map(Failure::arn)
            .map(arn_tail)
            .collect()),
    }
}

/// A few things may vanish between a list and its describe. If all do, the describe is at fault.
fn found_some(call: Call, listed: usize, found: usize) -> Read<()> {
    if listed == 0 || found > 0 {
        return Ok(());
    }
    let message = format!("found none of the {listed} that had just been listed");
    Err(failure(call, Fault::Failed, message))
}

fn the_last(time: Secs) -> Span {
    Span {
        from: super::now() - time,
        until: super::now(),
    }
}
