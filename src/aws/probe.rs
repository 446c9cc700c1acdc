//! The only calls that write to AWS. They make a Capacity Reservation that nothing can launch into, and cancel it.

use aws_sdk_ec2::types::{
    CapacityReservation, CapacityReservationInstancePlatform, EndDateType, InstanceMatchCriteria,
    ResourceType, Tag, TagSpecification,
};
use aws_smithy_types::DateTime;

use super::{
    Api, Call, PROBE_TAG, Session,
    api::{Read, required},
    now,
    read::ec2::{filter, listed},
};
use crate::model::Secs;

const LIFE: Secs = Secs::minutes(10);
/// The longest that a reservation nobody cancels is billed: EC2 ends one within an hour of its end date.
pub const LONGEST_BILL: Secs = Secs(LIFE.0 + 3600);

/// The reservation's id, and its state.
pub async fn reserve(api: &Api, type_name: &str, zone: &str) -> Read<(String, String)> {
    // Every retry is the same request, so that at most one reservation is made.
    let (token, end) = (
        format!("ecswhy-{:032x}", fastrand::u128(..)),
        DateTime::from_secs((now() + LIFE).0),
    );
    let tags = TagSpecification::builder()
        .resource_type(ResourceType::CapacityReservation)
        .tags(Tag::builder().key(PROBE_TAG.0).value(PROBE_TAG.1).build())
        .build();
    let send = |aws: &Session| {
        (aws.ec2
            .create_capacity_reservation()
            .client_token(&token)
            .tag_specifications(tags.clone()))
        .instance_type(type_name)
        .availability_zone(zone)
        .instance_count(1)
        .instance_platform(CapacityReservationInstancePlatform::LinuxUnix)
        .instance_match_criteria(InstanceMatchCriteria::Targeted)
        .end_date_type(EndDateType::Limited)
        .end_date(end)
        .send()
    };
    let call = Call::CreateCapacityReservation;
    let made = required(call, api.call(call, send).await?.capacity_reservation)?;
    Ok((
        required(call, made.capacity_reservation_id)?,
        made.state
            .map(|state| state.as_str().to_owned())
            .unwrap_or_default(),
    ))
}

pub async fn cancel(api: &Api, id: &str) -> Read<()> {
    api.call(Call::CancelCapacityReservation, |aws| {
        aws.ec2
            .cancel_capacity_reservation()
            .capacity_reservation_id(id)
            .send()
    })
    .await
    .map(drop)
}

/// The reservations that earlier probes left behind.
pub async fn leftovers(api: &Api) -> Read<Vec<String>> {
    let live = ["active", "pending"].map(String::from);
    let send = |aws: &Session, token| {
        aws.ec2
            .describe_capacity_reservations()
            .filters(filter("state", &live))
            .set_next_token(token)
            .send()
    };
    let found = api
        .all(Call::DescribeCapacityReservations, send, |page| {
            listed(page.capacity_reservations, page.next_token)
        })
        .await?;
    let ours = |own: &CapacityReservation| {
        own.tags()
            .iter()
            .any(|tag| (tag.key(), tag.value()) == (Some(PROBE_TAG.0), Some(PROBE_TAG.1)))
            && own.instance_match_criteria == Some(InstanceMatchCriteria::Targeted)
            && (own.total_instance_count, own.available_instance_count) == (Some(1), Some(1))
    };
    Ok(found
        .into_iter()
        .filter(ours)
        .filter_map(|own| own.capacity_reservation_id)
        .collect())
}
