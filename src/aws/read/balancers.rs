//! Target groups, their load balancers and their targets.

use aws_sdk_elasticloadbalancingv2::types::{TargetHealthDescription, TargetHealthStateEnum};

use crate::{
    aws::{
        Api, Call, Session,
        api::Read,
        convert::{amount, text, texts},
        store::Store,
    },
    model::*,
};

async fn balancer(api: &Api, arn: &str) -> Read<Option<Balancer>> {
    let send = |aws: &Session| {
        aws.balancing
            .describe_load_balancers()
            .load_balancer_arns(arn)
            .send()
    };
    let reply = api.call(Call::DescribeLoadBalancers, send).await?;
    Ok(reply.load_balancers().first().map(|source| {
        let zones = source.availability_zones();
        Balancer {
            name: text(source.load_balancer_name()),
            zones: zones.iter().map(|zone| text(zone.zone_name())).collect(),
            subnets: zones.iter().map(|zone| text(zone.subnet_id())).collect(),
            groups: texts(source.security_groups()),
        }
    }))
}

pub async fn target_group(api: &Api, store: &Store, arn: Text) -> Read<()> {
    let send = |aws: &Session| {
        aws.balancing
            .describe_target_groups()
            .target_group_arns(&*arn)
            .send()
    };
    let reply = api.call(Call::DescribeTargetGroups, send).await?;
    let Some(source) = reply.target_groups().first() else {
        return Ok(());
    };

    // The check is of use even if its load balancer may not be read.
    let balancer = match source.load_balancer_arns().first() {
        Some(arn) => balancer(api, arn).await,
        None => Ok(None),
    };
    let group = TargetGroup {
        name: text(source.target_group_name()),
        path: source
            .health_check_path()
            .map(|path| path.split('?').next().unwrap_or_default().into()),
        check_port: source
            .health_check_port()
            .and_then(|port| port.parse().ok()),
        interval: Secs(
            source
                .health_check_interval_seconds
                .unwrap_or_default()
                .into(),
        ),
        passes_needed: amount(source.healthy_threshold_count),
        expected: source
            .matcher()
            .and_then(|matcher| matcher.http_code())
            .map(Text::from),
        balancer: balancer.clone().unwrap_or_default(),
    };
    store.edit(|snapshot| snapshot.target_groups.insert(arn.clone(), group));
    balancer.map(drop)
}

fn failing(source: &TargetHealthDescription) -> Option<FailingTarget> {
    let health = source.target_health()?;
    let is_failing = matches!(
        health.state()?,
        TargetHealthStateEnum::Unhealthy | TargetHealthStateEnum::Unused
    );
    is_failing.then(|| FailingTarget {
        port: source
            .health_check_port()
            .and_then(|port| port.parse().ok())
            .unwrap_or_default(),
        description: text(health.description()),
    })
}

pub async fn failing_targets(api: &Api, store: &Store, arn: Text) -> Read<()> {
    let send = |aws: &Session| {
        aws.balancing
            .describe_target_health()
            .target_group_arn(&*arn)
            .send()
    };
    let reply = api.call(Call::DescribeTargetHealth, send).await?;
    let mut targets: Vec<_> = reply
        .target_health_descriptions()
        .iter()
        .filter_map(failing)
        .collect();
    targets.sort_by(|first, second| first.description.cmp(&second.description));
    targets.dedup_by(|first, second| first.description == second.description);
    store.edit(|snapshot| snapshot.failing_targets.insert(arn.clone(), targets));
    Ok(())
}
