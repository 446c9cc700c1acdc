//! Services' load and responses. Each metric is charged for, so one is read only where a cheaper one
//! gives reason to.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_cloudwatch::types::{DimensionFilter, Metric};

use super::{
    cloudwatch::{Query, dimension_value, metric, published, series, series_in},
    the_last,
};
use crate::{
    aws::{
        Api,
        api::{Read, cut_off_if},
        now,
        store::Store,
    },
    model::*,
};

const MINUTE: Secs = Secs::minutes(1);
const HOUR: Secs = Secs::hours(1);
const DAY: Secs = Secs::days(1);
const BALANCER_STATUSES: [u16; 4] = [500, 502, 503, 504];

/// A count of an Application Load Balancer: its name, the load balancer, and the target group.
type Count = (String, Text, Option<String>);

/// The target groups and load balancers of one service.
#[derive(Default)]
struct Front(Vec<(String, Text)>);

impl Front {
    fn of(snapshot: &Snapshot, service: &str) -> Self {
        let service = snapshot.services.get(service);
        let pairs = service.and_then(|service| snapshot.application_balancers(service));
        let owned = |(group, balancer): (&str, &Text)| (group.to_owned(), balancer.clone());
        Self(pairs.into_iter().flatten().map(owned).collect())
    }

    fn by_group(&self, name: &str) -> BTreeSet<Count> {
        let pairs = self.0.iter().cloned();
        pairs
            .map(|(group, balancer)| (name.to_owned(), balancer, Some(group)))
            .collect()
    }

    fn by_balancer(&self, name: &str) -> BTreeSet<Count> {
        let pairs = self.0.iter().cloned();
        pairs
            .map(|(_, balancer)| (name.to_owned(), balancer, None))
            .collect()
    }

    fn requests(&self) -> BTreeSet<Count> {
        self.by_group("RequestCount")
    }

    fn target_errors(&self) -> BTreeSet<Count> {
        self.by_group("HTTPCode_Target_5XX_Count")
    }

    fn balancer_errors(&self) -> BTreeSet<Count> {
        self.by_balancer("HTTPCode_ELB_5XX_Count")
    }
}

/// The sum of each set of counts, in their order. One that several sets share is read once.
async fn sums(
    api: &Api,
    sets: &[BTreeSet<Count>],
    period: Secs,
    span: Span,
) -> Read<Vec<Readings>> {
    let distinct: BTreeSet<_> = sets.iter().flatten().collect();
    let query = |(name, balancer, group): &&Count| {
        let mut dimensions = Vec::from_iter(group.as_deref().map(|group| ("TargetGroup", group)));
        dimensions.push(("LoadBalancer", balancer));
        Query {
            period,
            ..Query::each_minute(metric("AWS/ApplicationELB", name, &dimensions), "Sum")
        }
    };
    let found = series_in(api, distinct.iter().map(query).collect(), span).await?;

    let by_count: BTreeMap<_, _> = distinct.into_iter().zip(found).collect();
    let sum = |set: &BTreeSet<Count>| {
        let points = set.iter().filter_map(|count| by_count.get(count)).flatten();
        Readings::of(&points.copied().collect(), period)
    };
    Ok(sets.iter().map(sum).collect())
}

/// The same, each as one figure for the last few minutes.
async fn recent_totals(api: &Api, sets: &[BTreeSet<Count>]) -> Read<Vec<u32>> {
    let found = sums(api, sets, MINUTE, the_last(METRICS_STAND_FOR)).await?;
    Ok(found
        .iter()
        .map(|readings| readings.sum_since(Time(0)) as u32)
        .collect())
}

pub async fn recent_errors(api: &Api, store: &Store, services: &[Text]) -> Read<()> {
    let fronts: Vec<_> = services
        .iter()
        .map(|name| Front::of(&store.get(), name))
        .collect();
    let of_errors = fronts
        .iter()
        .flat_map(|front| [front.target_errors(), front.balancer_errors()]);
    let errors = recent_totals(api, &Vec::from_iter(of_errors)).await?;
    let errors = errors.as_chunks().0;

    let mut of_requests = Vec::new();
    for (front, counts) in fronts.iter().zip(errors) {
        of_requests.push(if *counts == [0, 0] {
            BTreeSet::new()
        } else {
            front.requests()
        });
    }
    let requests = recent_totals(api, &of_requests).await?;

    store.edit(|snapshot| {
        for ((name, &[from_targets, from_balancer]), requests) in
            services.iter().zip(errors).zip(requests)
        {
            let row = RecentErrors {
                from_targets,
                from_balancer,
                requests,
            };
            snapshot.recent_errors.insert((**name).into(), row);
        }
    });
    Ok(())
}

async fn responses(api: &Api, front: &Front, period: Secs, span: Span) -> Read<Responses> {
    let sets = [
        front.requests(),
        front.target_errors(),
        front.balancer_errors(),
        front.by_balancer("RequestCount"),
    ];
    let mut found = sums(api, &sets, period, span).await?.into_iter();
    let mut next = || found.next().unwrap_or_default();
    Ok(Responses {
        requests: next(),
        from_targets: next(),
        from_balancer: next(),
        balancer_requests: next(),
    })
}

async fn commonest_status(api: &Api, front: &Front) -> Read<Option<u16>> {
    let sets =
        BALANCER_STATUSES.map(|status| front.by_balancer(&format!("HTTPCode_ELB_{status}_Count")));
    let counts = recent_totals(api, &sets).await?;
    let commonest = counts.into_iter().zip(BALANCER_STATUSES).max();
    Ok(commonest
        .filter(|(count, _)| *count > 0)
        .map(|(_, status)| status))
}

pub async fn load(api: &Api, store: &Store, service: ServiceName) -> Read<()> {
    let cluster = store.cluster();
    let front = Front::of(&store.get(), &service);
    let dimensions = [("ClusterName", &*cluster), ("ServiceName", &service)];
    let queries = ["CPUUtilization", "MemoryUtilization"]
        .map(|name| Query::each_minute(metric("AWS/ECS", name, &dimensions), "Average"));
    let (utilisation, by_minute) = futures::try_join!(
        series(api, queries.into(), HOUR),
        responses(api, &front, MINUTE, the_last(Load::RESPONSES_SINCE))
    )?;

    let mut utilisation = utilisation
        .iter()
        .map(|points| Readings::of(points, MINUTE));
    let mut load = Load {
        read_at: now(),
        cpu: utilisation.next().unwrap_or_default(),
        memory: utilisation.next().unwrap_or_default(),
        ..Load::default()
    };
    let has_balancer_errors = by_minute.from_balancer.current(now()).is_some();
    if has_balancer_errors || by_minute.from_targets.current(now()).is_some() {
        load.by_hour = responses(api, &front, HOUR, the_last(DAY)).await?;
    }
    if has_balancer_errors {
        load.balancer_status = commonest_status(api, &front).await?;
    }
    load.by_minute = (!front.0.is_empty()).then_some(by_minute);

    store.edit(|snapshot| snapshot.loads.insert(service.clone(), load));
    Ok(())
}

/// Its responses, by the minute, for the last day of the span.
pub async fn past_load(api: &Api, store: &Store, service: ServiceName) -> Read<()> {
    let front = Front::of(&store.get(), &service);
    let Span { from, until } = store.past();
    let day = Span {
        from: until - DAY,
        until,
    };
    let minutes = Span {
        from: day.from.max(from - HOUR),
        until,
    };
    let (by_minute, by_hour) = futures::try_join!(
        responses(api, &front, MINUTE, minutes),
        responses(api, &front, HOUR, day)
    )?;

    let load = Load {
        by_minute: Some(by_minute),
        by_hour,
        ..Load::default()
    };
    store.edit(|snapshot| snapshot.past_loads.insert(service.clone(), load));
    let message = "5xx responses are read for the last 24 hours of a report only. Ask about the earlier days with --until";
    cut_off_if(from + MINUTE < day.from, Call::GetMetricData, message)
}

/// Container Insights publishes it only for containers that have a restart policy.
pub async fn restart_counts(api: &Api, store: &Store, services: &[Text]) -> Read<()> {
    let cluster = store.cluster();
    let in_cluster = DimensionFilter::builder()
        .name("ClusterName")
        .value(&cluster);
    let service_of = |metric: &Metric| {
        let value = |name| dimension_value(metric.dimensions(), name);
        let is_of_service =
            metric.dimensions().len() == 2 && value("ClusterName") == Some(&cluster);
        let name = value("ServiceName").filter(|_| is_of_service)?;
        services
            .iter()
            .any(|wanted| wanted == name)
            .then(|| ServiceName::from(name))
    };

    let (mut names, mut queries) = (Vec::new(), Vec::new());
    for metric in published(api, "RestartCount", in_cluster.build()).await? {
        if let Some(name) = service_of(&metric) {
            names.push(name);
            queries.push(Query::each_minute(metric, "Maximum"));
        }
    }

    let found = series(api, queries, HOUR).await?;
    let counts = found.iter().map(|points| Readings::of(points, MINUTE));
    store.edit(|snapshot| {
        snapshot
            .restart_counts
            .extend(names.into_iter().zip(counts))
    });
    Ok(())
}
