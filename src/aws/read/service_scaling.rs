//! Service auto scaling, and the alarms that drive it.

use std::{collections::BTreeMap, sync::Arc};

use aws_sdk_applicationautoscaling::types::ServiceNamespace;
use aws_sdk_cloudwatch::types::{Metric, MetricAlarm, StateValue};
use futures::{Stream, StreamExt, TryStreamExt};

use super::cloudwatch::{Query, dimension_value, series};
use crate::{
    aws::{
        Api, Session,
        api::{Read, cut_off_if},
        convert::service_scaling as convert,
        store::{Store, in_batches},
    },
    model::*,
};

const TARGETS_A_CALL: usize = 50;
const ALARMS_A_CALL: usize = 100;
/// The scale-in alarm of every idle table and service in the region is in ALARM too.
const PAGES_OF_FIRING_ALARMS: usize = 30;
const ACTIVITIES_KEPT: usize = 20;
const ACTIVITIES_A_PAGE: i32 = 50;

pub async fn targets(api: &Api, store: &Store, services: &[Text]) -> Read<()> {
    let cluster = store.cluster();
    in_batches(services, TARGETS_A_CALL, async |names| {
        let ids: Vec<_> = names
            .iter()
            .map(|name| scaled_resource(&cluster, name))
            .collect();
        let send = |aws: &Session, token| {
            aws.service_scaling
                .describe_scalable_targets()
                .service_namespace(ServiceNamespace::Ecs)
                .set_resource_ids(Some(ids.clone()))
                .set_next_token(token)
                .send()
        };
        let found = api
            .all(Call::DescribeScalableTargets, send, |page| {
                (page.scalable_targets, page.next_token)
            })
            .await?;

        store.edit(|snapshot| {
            for (name, id) in names.iter().zip(&ids) {
                let target = found.iter().find(|target| target.resource_id() == id);
                snapshot
                    .scalable_targets
                    .insert(name.as_str().into(), target.map(convert::target));
            }
        });
        Ok(())
    })
    .await
}

/// Target tracking names its alarms, and the low one only ever removes tasks.
fn is_low_alarm(name: &str) -> bool {
    name.starts_with("TargetTracking-") && name.contains("-AlarmLow-")
}

/// The target groups, and the services of this cluster, whose metrics an alarm watches.
fn watched_by(alarm: &MetricAlarm, cluster: &str) -> Vec<Text> {
    let of_math = alarm
        .metrics()
        .iter()
        .filter_map(|query| Some(query.metric_stat()?.metric()?.dimensions()));
    let mut watched = Vec::new();
    for dimensions in of_math.chain([alarm.dimensions()]) {
        let value = |name| dimension_value(dimensions, name);
        watched.extend(value("TargetGroup").map(Text::from));
        if value("ClusterName") == Some(cluster) {
            watched.extend(value("ServiceName").map(Text::from));
        }
    }
    watched
}

pub async fn firing_alarms(api: &Api, store: &Store) -> Read<()> {
    let call = Call::DescribeAlarms;
    let send = |aws: &Session, token| {
        aws.cloudwatch
            .describe_alarms()
            .state_value(StateValue::Alarm)
            .max_records(ALARMS_A_CALL as i32)
            .set_next_token(token)
            .send()
    };
    let (found, has_more) = api
        .first_pages(PAGES_OF_FIRING_ALARMS, call, send, |page| {
            (page.metric_alarms, page.next_token)
        })
        .await?;

    let ours = store.cluster();
    let mut by_service = BTreeMap::<_, Vec<_>>::new();
    for alarm in found
        .iter()
        .filter(|alarm| !is_low_alarm(alarm.alarm_name().unwrap_or_default()))
    {
        for (cluster, service) in alarm
            .alarm_actions()
            .iter()
            .filter_map(|arn| service_of_policy(arn))
        {
            if cluster == *ours {
                by_service
                    .entry(service)
                    .or_default()
                    .push(convert::alarm(alarm));
            }
        }
    }

    // An alarm that scales a service fires in the ordinary course of a day.
    let is_of_trouble = |alarm: &&MetricAlarm| {
        alarm
            .alarm_actions()
            .iter()
            .all(|arn| service_of_policy(arn).is_none())
    };
    let alarmed = found
        .iter()
        .filter(is_of_trouble)
        .flat_map(|alarm| watched_by(alarm, &ours));
    store.edit(|snapshot| {
        snapshot.firing_alarms.replace(by_service);
        snapshot.alarmed = Arc::new(alarmed.collect());
    });
    let message = format!(
        "more than {} alarms are in ALARM. Name one service to read its own",
        found.len()
    );
    cut_off_if(has_more, call, message)
}

pub async fn policies(api: &Api, store: &Store, service: ServiceName) -> Read<()> {
    let id = scaled_resource(&store.cluster(), &service);
    let send = |aws: &Session, token| {
        aws.service_scaling
            .describe_scaling_policies()
            .service_namespace(ServiceNamespace::Ecs)
            .resource_id(&id)
            .set_next_token(token)
            .send()
    };
    let found = api
        .all(Call::DescribeScalingPolicies, send, |page| {
            (page.scaling_policies, page.next_token)
        })
        .await?;

    let policies = found.iter().map(convert::policy).collect();
    store.edit(|snapshot| snapshot.scaling_policies.insert(service.clone(), policies));
    Ok(())
}

/// The newest point of what an alarm watches. `None` for metric math.
async fn value_of(api: &Api, alarm: &MetricAlarm) -> Option<f64> {
    let metric = Metric::builder()
        .namespace(alarm.namespace()?)
        .metric_name(alarm.metric_name()?)
        .set_dimensions(alarm.dimensions.clone());
    let statistic = alarm.statistic().map(|statistic| statistic.as_str());
    let query = Query {
        metric: metric.build(),
        statistic: statistic.or(alarm.extended_statistic())?.to_owned(),
        period: Secs(alarm.period?.into()),
    };

    // A sum's newest period is not over yet, and would read low.
    let unfinished = usize::from(matches!(statistic, Some("Sum" | "SampleCount")));
    let window = METRICS_STAND_FOR + query.period * 2;
    // The alarm's state decides. Its value is only shown, so a failure to read it is no gap.
    let points = series(api, vec![query], window).await.ok()?.pop()?;
    let (_, value) = points.iter().rev().nth(unfinished)?;
    Some(*value)
}

pub async fn alarms(api: &Api, store: &Store, service: ServiceName) -> Read<()> {
    let policies = store
        .get()
        .scaling_policies
        .shared(&service)
        .unwrap_or_default();
    let names = policies.iter().flat_map(|policy| &policy.alarms);
    let names: Vec<_> = names
        .filter(|name| !is_low_alarm(name))
        .map(Text::to_string)
        .collect();

    let mut alarms = Vec::new();
    for names in names.chunks(ALARMS_A_CALL) {
        let send = |aws: &Session, token| {
            aws.cloudwatch
                .describe_alarms()
                .set_alarm_names(Some(names.to_vec()))
                .set_next_token(token)
                .send()
        };
        let found = api
            .all(Call::DescribeAlarms, send, |page| {
                (page.metric_alarms, page.next_token)
            })
            .await?;

        let with_value = async |source| {
            let alarm = convert::alarm(source);
            let scales_out = policies.iter().any(|policy| policy.scales_out_on(&alarm));
            let value = if scales_out {
                value_of(api, source).await
            } else {
                None
            };
            Alarm { value, ..alarm }
        };
        alarms.extend(futures::future::join_all(found.iter().map(with_value)).await);
    }

    store.edit(|snapshot| snapshot.alarms.insert(service.clone(), alarms));
    Ok(())
}

pub fn activity_pages<'a>(
    api: &'a Api,
    id: &'a str,
) -> impl Stream<Item = Read<Vec<ScalingActivity>>> {
    let send = move |aws: &Session, token| {
        aws.service_scaling
            .describe_scaling_activities()
            .service_namespace(ServiceNamespace::Ecs)
            .resource_id(id)
            .include_not_scaled_activities(true)
            .max_results(ACTIVITIES_A_PAGE)
            .set_next_token(token)
            .send()
    };
    let pages = api.pages(Call::DescribeServiceScalingActivities, send, |page| {
        (page.scaling_activities, page.next_token)
    });
    pages.map_ok(|page| page.iter().map(convert::activity).collect())
}

pub async fn activities(api: &Api, store: &Store, service: ServiceName) -> Read<()> {
    let id = scaled_resource(&store.cluster(), &service);
    let mut activities = activity_pages(api, &id).take(1).try_concat().await?;
    activities.sort_by_key(|activity| std::cmp::Reverse(activity.at));
    activities.truncate(ACTIVITIES_KEPT);
    store.edit(|snapshot| {
        snapshot
            .scaling_activities
            .insert(service.clone(), activities)
    });
    Ok(())
}

pub async fn scheduled_actions(api: &Api, store: &Store, service: ServiceName) -> Read<()> {
    let id = scaled_resource(&store.cluster(), &service);
    let send = |aws: &Session, token| {
        aws.service_scaling
            .describe_scheduled_actions()
            .service_namespace(ServiceNamespace::Ecs)
            .resource_id(&id)
            .set_next_token(token)
            .send()
    };
    let found = api
        .all(Call::DescribeServiceScheduledActions, send, |page| {
            (page.scheduled_actions, page.next_token)
        })
        .await?;

    let actions = found.iter().map(convert::scheduled_action).collect();
    store.edit(|snapshot| snapshot.scheduled_actions.insert(service.clone(), actions));
    Ok(())
}
