//! Groups, their policies and their activities.

use aws_sdk_autoscaling::types as sdk;

use super::{amount, cluster_in_user_data, requirements, text, texts, time};
use crate::model::*;

fn mixed_policy(source: &sdk::MixedInstancesPolicy) -> Option<MixedPolicy> {
    let mut overrides = Vec::new();
    for entry in source.launch_template()?.overrides() {
        overrides.push(TypeOverride {
            // An entry with no type selects by attributes, of which we keep only a few.
            instance_type: entry.instance_type()?.into(),
            weighted_capacity: entry.weighted_capacity().map(Text::from),
            launch_template_specification: entry.launch_template_specification().map(|template| {
                TemplateVersion::new(
                    template.launch_template_id(),
                    template.launch_template_name(),
                    template.version().unwrap_or("$Default"),
                )
            }),
            image_id: entry.image_id().map(ImageId::from),
        });
    }

    let Some(shares) = source.instances_distribution() else {
        return Some(MixedPolicy {
            overrides,
            ..MixedPolicy::default()
        });
    };
    if !shares.distribution_segments().is_empty() {
        return None;
    }
    let number = |value: Option<i32>| u32::try_from(value?).ok();
    let distribution = Distribution {
        on_demand_allocation_strategy: shares.on_demand_allocation_strategy().map(Text::from),
        on_demand_base_capacity: number(shares.on_demand_base_capacity),
        on_demand_percentage_above_base_capacity: number(
            shares.on_demand_percentage_above_base_capacity,
        ),
        spot_allocation_strategy: shares.spot_allocation_strategy().map(Text::from),
        // AWS takes a number of pools with this strategy alone.
        spot_instance_pools: number(shares.spot_instance_pools).filter(|_| {
            shares
                .spot_allocation_strategy()
                .is_none_or(|name| name == "lowest-price")
        }),
        spot_max_price: shares.spot_max_price().map(Text::from),
    };
    Some(MixedPolicy {
        overrides,
        distribution,
    })
}

pub fn group(source: &sdk::AutoScalingGroup) -> Group {
    let mixed = source.mixed_instances_policy();
    let overrides = mixed
        .and_then(|mixed| mixed.launch_template())
        .map_or(&[][..], |template| template.overrides());
    let specification = source
        .launch_template()
        .or_else(|| mixed?.launch_template()?.launch_template_specification());
    let distribution = mixed.and_then(|mixed| mixed.instances_distribution());
    let template = specification.map(|specification| TemplateRef::Template {
        id: specification.launch_template_id().map(Text::from),
        name: specification.launch_template_name().map(Text::from),
        version: specification.version().unwrap_or("$Default").into(),
    });
    let member = |member: &sdk::Instance| Member {
        instance: text(member.instance_id()),
        type_name: text(member.instance_type()),
        lifecycle: text(member.lifecycle_state().map(sdk::LifecycleState::as_str)),
        healthy: member
            .health_status()
            .is_some_and(|status| status.eq_ignore_ascii_case("healthy")),
        weight: member
            .weighted_capacity()
            .and_then(|weight| weight.parse().ok()),
        template_id: member
            .launch_template()
            .and_then(|template| template.launch_template_id())
            .map(Text::from),
        template_version: member
            .launch_template()
            .and_then(|template| template.version())
            .filter(|v| !v.starts_with('$'))
            .map(Text::from),
    };
    let mut members: Vec<_> = source.instances().iter().map(member).collect();
    members.sort_by(|a, b| a.instance.cmp(&b.instance));
    let target = source
        .capacity_reservation_specification()
        .and_then(|specification| specification.capacity_reservation_target());
    Group {
        name: text(source.auto_scaling_group_name()),
        min: amount(source.min_size),
        max: amount(source.max_size),
        desired: amount(source.desired_capacity),
        zones: texts(source.availability_zones()),
        subnets: source
            .vpc_zone_identifier()
            .unwrap_or_default()
            .split(',')
            .map(str::trim)
            .filter(|id| !id.is_empty())
            .map(SubnetId::from)
            .collect(),
        members,
        suspended: source
            .suspended_processes()
            .iter()
            .map(|p| (text(p.process_name()), text(p.suspension_reason())))
            .collect(),
        managed_tag: source
            .tags()
            .iter()
            .any(|tag| tag.key() == Some("AmazonECSManaged")),
        template: template.or_else(|| {
            Some(TemplateRef::Configuration(
                source.launch_configuration_name()?.into(),
            ))
        }),
        types: overrides
            .iter()
            .filter_map(|entry| entry.instance_type())
            .map(TypeName::from)
            .collect(),
        requirements: match overrides
            .iter()
            .filter_map(|entry| entry.instance_requirements())
            .collect::<Vec<_>>()[..]
        {
            [] => None,
            [only] => Some(requirements!(only)),
            _ => Some(Requirements::default()),
        },
        weighted: overrides.iter().any(|entry| {
            entry
                .weighted_capacity()
                .is_some_and(|weight| weight != "1")
        }),
        buys_spot: distribution
            .and_then(|d| d.on_demand_percentage_above_base_capacity)
            .is_some_and(|percent| percent < 100),
        on_demand_base: distribution.map_or(0, |d| {
            amount(d.on_demand_base_capacity).max(u32::from(
                d.on_demand_percentage_above_base_capacity
                    .is_some_and(|percent| percent > 0),
            ))
        }),
        mixed_policy: mixed.and_then(mixed_policy),
        in_placement_group: source
            .placement_group()
            .is_some_and(|name| !name.is_empty()),
        has_warm_pool: source.warm_pool_configuration().is_some(),
        kept_by: source
            .tags()
            .iter()
            .find_map(|tag| Keeper::of_tag(tag.key(), tag.value())),
        changed_at: None,
        reservations_first: source
            .capacity_reservation_specification()
            .and_then(|specification| specification.capacity_reservation_preference())
            .is_some_and(|preference| preference.as_str() == "capacity-reservations-first"),
        reservation_preference: source
            .capacity_reservation_specification()
            .and_then(|specification| specification.capacity_reservation_preference())
            .map(|preference| preference.as_str().into()),
        targets_resource_group: target
            .is_some_and(|target| !target.capacity_reservation_resource_group_arns().is_empty()),
        reservations: target
            .map(|target| texts(target.capacity_reservation_ids()))
            .unwrap_or_default(),
    }
}

pub fn launch_configuration(source: &sdk::LaunchConfiguration) -> Template {
    Template {
        name: text(source.launch_configuration_name()),
        created_at: time(source.created_time()).unwrap_or_default(),
        image: source.image_id().map(ImageId::from),
        type_name: source.instance_type().map(TypeName::from),
        market: if source.spot_price().is_some() {
            Market::Spot
        } else {
            Market::OnDemand
        },
        joins: cluster_in_user_data(source.user_data()),
        ..Template::default()
    }
}

pub fn policy(source: &sdk::ScalingPolicy) -> Policy {
    let tracking = source.target_tracking_configuration();
    let metric = tracking.and_then(|tracking| tracking.customized_metric_specification());
    let mut policy = Policy {
        name: text(source.policy_name()),
        enabled: source.enabled.unwrap_or(true),
        target: tracking
            .and_then(|tracking| tracking.target_value)
            .filter(|value| value.is_finite()),
        tracks_reservation: false,
    };

    policy.tracks_reservation = metric.is_some_and(|metric| match metric.metric_name() {
        Some(name) => name == "CapacityProviderReservation",
        // Metric maths hides the metric's name, so ECS's own policy gets the benefit of the doubt.
        None => policy.is_named_by_ecs(),
    });
    policy
}

pub fn activity(source: &sdk::Activity) -> Activity {
    let details = source
        .details()
        .and_then(|json| serde_json::from_str::<serde_json::Value>(json).ok());
    Activity {
        id: text(source.activity_id()),
        group: text(source.auto_scaling_group_name()),
        at: time(source.start_time()).unwrap_or_default(),
        ended_at: time(source.end_time()),
        status: match source
            .status_code()
            .map(sdk::ScalingActivityStatusCode::as_str)
        {
            Some("Successful") => ActivityStatus::Successful,
            Some("Failed") => ActivityStatus::Failed,
            Some("Cancelled") => ActivityStatus::Cancelled,
            Some("WaitingForInstanceWarmup") => ActivityStatus::WarmingUp,
            _ => ActivityStatus::InProgress,
        },
        // The description of a failure repeats its whole message.
        description: text(
            source
                .description()
                .and_then(|text| text.split("  Status Reason").next()),
        ),
        cause: text(source.cause()),
        message: text(
            source
                .status_message()
                .or_else(|| Some(source.description()?.split_once("Status Reason: ")?.1)),
        ),
        zone: details
            .as_ref()
            .and_then(|details| details.get("Availability Zone")?.as_str())
            .map(Zone::from),
    }
}
