//! Metrics. AWS charges for each metric asked for, however many points it has.

use futures::future::try_join_all;
use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_cloudwatch::types::{
    Dimension, DimensionFilter, Metric, MetricDataQuery, MetricStat, RecentlyActive,
};
use aws_smithy_types::DateTime;

use super::the_last;
use crate::{
    aws::{
        Api, Session,
        api::{Read, failure},
        store::Store,
    },
    model::*,
};

pub struct Query {
    pub metric: Metric,
    pub statistic: String,
    pub period: Secs,
}

impl Query {
    pub fn each_minute(metric: Metric, statistic: &str) -> Self {
        Self {
            metric,
            statistic: statistic.to_owned(),
            period: Secs::minutes(1),
        }
    }
}

pub fn metric(namespace: &str, name: &str, dimensions: &[(&str, &str)]) -> Metric {
    let dimensions = dimensions
        .iter()
        .map(|(name, value)| Dimension::builder().name(*name).value(*value).build());
    Metric::builder()
        .namespace(namespace)
        .metric_name(name)
        .set_dimensions(Some(dimensions.collect()))
        .build()
}

pub fn dimension_value<'a>(dimensions: &'a [Dimension], name: &str) -> Option<&'a str> {
    dimensions
        .iter()
        .find(|each| each.name() == Some(name))?
        .value()
}

/// One series for each query, in their order.
pub async fn series(api: &Api, queries: Vec<Query>, window: Secs) -> Read<Vec<Series>> {
    series_in(api, queries, the_last(window)).await
}

pub async fn series_in(api: &Api, queries: Vec<Query>, span: Span) -> Read<Vec<Series>> {
    const QUERIES_A_CALL: usize = 500;

    let call = Call::GetMetricData;
    api.count_metrics(queries.len());
    let mut all = vec![Series::new(); queries.len()];
    let mut numbered = Vec::new();
    for (index, query) in queries.into_iter().enumerate() {
        let statistic = MetricStat::builder()
            .metric(query.metric)
            .period(query.period.0.try_into().unwrap_or(i32::MAX))
            .stat(query.statistic);
        numbered.push(
            MetricDataQuery::builder()
                .id(format!("m{index}"))
                .metric_stat(statistic.build())
                .build(),
        );
    }

    let read = async |queries: &[MetricDataQuery]| {
        let send = |aws: &Session, token| {
            aws.cloudwatch
                .get_metric_data()
                .set_metric_data_queries(Some(queries.to_vec()))
                .set_next_token(token)
                .start_time(DateTime::from_secs(span.from.0))
                .end_time(DateTime::from_secs(span.until.0))
                .send()
        };
        api.all(call, send, |page| {
            (page.metric_data_results, page.next_token)
        })
        .await
    };
    let replies = try_join_all(numbered.chunks(QUERIES_A_CALL).map(read)).await?;

    for result in replies.iter().flatten() {
        match result.status_code().map(|code| code.as_str()) {
            Some("Forbidden") => return Err(failure(call, Fault::Denied, "a metric is forbidden")),
            Some("InternalError") => {
                return Err(failure(
                    call,
                    Fault::Failed,
                    "CloudWatch had an internal error",
                ));
            }
            _ => {}
        }

        let times = result.timestamps().iter().map(|at| Time(at.secs()));
        let points = times.zip(result.values().iter().copied());
        let index = result
            .id()
            .and_then(|id| id.strip_prefix('m')?.parse::<usize>().ok());
        if let Some(series) = index.and_then(|index| all.get_mut(index)) {
            series.extend(points.filter(|(_, value)| value.is_finite()));
        }
    }

    for points in all.iter_mut() {
        points.sort_by_key(|(at, _)| *at);
    }
    Ok(all)
}

/// Each metric's mean for each minute.
async fn means(api: &Api, metrics: Vec<Metric>, window: Secs) -> Read<Vec<Series>> {
    let queries = metrics
        .into_iter()
        .map(|metric| Query::each_minute(metric, "Average"));
    series(api, queries.collect(), window).await
}

pub async fn reservation_metric(api: &Api, store: &Store, providers: &[Text]) -> Read<()> {
    let cluster = store.cluster();
    let of = |name: &Text| {
        metric(
            "AWS/ECS/ManagedScaling",
            "CapacityProviderReservation",
            &[("CapacityProviderName", name), ("ClusterName", &cluster)],
        )
    };
    let found = means(api, providers.iter().map(of).collect(), Secs::hours(1)).await?;
    store.edit(|snapshot| {
        for (name, points) in providers.iter().zip(found) {
            snapshot.reservation_metric.insert((**name).into(), points);
        }
    });
    Ok(())
}

pub async fn quota_use(api: &Api, store: &Store, codes: &[Text]) -> Read<()> {
    let classes: Vec<_> = codes
        .iter()
        .filter_map(|code| QuotaClass::with_code(code))
        .collect();
    let of = |class: &QuotaClass| {
        metric(
            "AWS/Usage",
            "ResourceCount",
            &[
                ("Service", &class.service.to_string()),
                ("Type", "Resource"),
                ("Resource", "vCPU"),
                ("Class", class.usage_class),
            ],
        )
    };

    for (class, points) in classes
        .iter()
        .zip(means(api, classes.iter().map(of).collect(), Secs::minutes(15)).await?)
    {
        if let Some((_, vcpus)) = points.last() {
            store.edit(|snapshot| snapshot.quota_use.insert(class.code.into(), *vcpus as u32));
        }
    }
    Ok(())
}

/// The latest of one count, for each target group that a load balancer checks. One with no recent
/// point has no target, as far as CloudWatch knows.
async fn latest_counts<'a>(
    api: &Api,
    store: &Store,
    name: &str,
    arns: impl Iterator<Item = &'a Text>,
) -> Read<BTreeMap<&'a Text, f64>> {
    /// The newest point is a minute or two old.
    const WINDOW: Secs = Secs::minutes(5);

    let mut asked = Vec::new();
    let mut metrics = Vec::new();
    for arn in arns {
        let balancers = store.get().balancers_of_groups.get(arn).cloned();
        let Some(balancer) = balancers.unwrap_or_default().into_iter().next() else {
            continue;
        };
        let namespace = match balancer.split('/').next() {
            Some("net") => "AWS/NetworkELB",
            Some("gwy") => "AWS/GatewayELB",
            _ => "AWS/ApplicationELB",
        };
        let dimensions = [
            ("TargetGroup", target_group_dimension(arn)),
            ("LoadBalancer", &balancer),
        ];
        asked.push(arn);
        metrics.push(metric(namespace, name, &dimensions));
    }

    let found = means(api, metrics, WINDOW).await?;
    let latest = |points: &Series| points.last().map_or(0.0, |(_, mean)| *mean);
    Ok(asked.into_iter().zip(found.iter().map(latest)).collect())
}

/// A target that turns unhealthy lowers the healthy count, and one that never passes leaves it short
/// of the service's tasks. So the other count is read only on a change, or where others' targets could
/// make up the number. Each is a mean over the load balancer's nodes, so a doubt rounds towards trouble.
pub async fn target_counts(api: &Api, store: &Store, arns: &[Text]) -> Read<()> {
    let healthy = latest_counts(api, store, "HealthyHostCount", arns.iter()).await?;
    let all_healthy = |arn: &Text| TargetCounts {
        healthy: healthy.get(arn).map_or(0, |mean| mean.floor() as u32),
        unhealthy: 0,
    };

    let mut shared = BTreeSet::new();
    for service in store.get().services.values() {
        for arn in &service.target_groups {
            if all_healthy(arn).healthy > service.running() {
                shared.insert(arn.clone());
            }
        }
    }

    let (mut new, mut in_doubt) = (Vec::new(), Vec::new());
    for arn in healthy.keys().copied() {
        match store.get().target_counts.get(arn) {
            _ if shared.contains(arn) => in_doubt.push(arn),
            Some(before) if *before == all_healthy(arn) => {}
            Some(_) => in_doubt.push(arn),
            None => new.push(arn),
        }
    }

    // A first read must not pass for what polling costs.
    api.count_metrics(in_doubt.len());
    let unmetered = api.clone().metered_by(Default::default());
    let arns = new.into_iter().chain(in_doubt);
    let unhealthy = latest_counts(&unmetered, store, "UnHealthyHostCount", arns).await?;

    store.edit(|snapshot| {
        for (arn, mean) in unhealthy {
            let counts = TargetCounts {
                unhealthy: mean.ceil() as u32,
                ..all_healthy(arn)
            };
            snapshot.target_counts.insert(arn.clone(), counts);
        }
    });
    Ok(())
}

pub async fn published(api: &Api, name: &str, dimension: DimensionFilter) -> Read<Vec<Metric>> {
    let send = |aws: &Session, token| {
        let request = aws
            .cloudwatch
            .list_metrics()
            .metric_name(name)
            .dimensions(dimension.clone());
        request
            .recently_active(RecentlyActive::Pt3H)
            .set_next_token(token)
            .send()
    };
    api.all(Call::ListMetrics, send, |page| {
        (page.metrics.or(Some(Vec::new())), page.next_token)
    })
    .await
}

/// From the CloudWatch agent for each instance, and from Container Insights for each workload.
pub async fn utilisation(api: &Api, store: &Store) -> Read<()> {
    let by_agent = published(
        api,
        "nvidia_smi_utilization_gpu",
        DimensionFilter::builder().name("InstanceId").build(),
    );
    let by_insights = published(
        api,
        "TaskGPUUtilization",
        DimensionFilter::builder()
            .name("ClusterName")
            .value(store.cluster())
            .build(),
    );
    let (by_agent, by_insights) = futures::try_join!(by_agent, by_insights)?;
    let key = |metric: &Metric| {
        let dimension = |name| dimension_value(metric.dimensions(), name);
        let of_instance = dimension("InstanceId")
            .filter(|id| store.get().instance(id).is_some())
            .map(Text::from);
        let of_workload = || {
            let family = || dimension("TaskDefinitionFamily").map(|name| format!("family:{name}"));
            dimension("ServiceName")
                .map(|name| format!("service:{name}"))
                .or_else(family)
                .filter(|_| metric.dimensions().len() == 2)
        };
        of_instance.or_else(|| of_workload().map(Text::from))
    };

    let (keys, metrics): (Vec<_>, Vec<_>) = by_agent
        .into_iter()
        .chain(by_insights)
        .filter_map(|metric| Some((key(&metric)?, metric)))
        .unzip();
    let mut latest: BTreeMap<Text, Vec<f64>> = BTreeMap::new();
    for (key, points) in keys
        .into_iter()
        .zip(means(api, metrics, Secs::minutes(10)).await?)
    {
        latest
            .entry(key)
            .or_default()
            .extend(points.last().map(|(_, percent)| percent));
    }

    latest.retain(|_, values| !values.is_empty());
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let means = latest.into_iter().map(|(key, values)| (key, mean(values)));
    store.edit(|snapshot| snapshot.utilisation.replace(means));
    Ok(())
}
