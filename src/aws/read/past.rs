//! The deployments, scaling activities and alarm changes of a span of the past. Each read stops at the
//! span's start or at a number of pages, and a cut is a gap.

use std::{cmp::Reverse, pin::pin};

use aws_sdk_cloudwatch::types::{AlarmHistoryItem, HistoryItemType};
use aws_smithy_types::DateTime;
use futures::{Stream, TryStreamExt};

use super::{autoscaling::activity_pages, rollouts, service_scaling};
use crate::{
    aws::{
        Api, Session,
        api::{Read, cut_off_if, required},
        convert::{service as convert, time},
        raw_reply::RawReply,
        store::Store,
    },
    model::*,
};

const MOST_PAGES: usize = 10;
/// As many as one call describes.
const MOST_DEPLOYMENTS: usize = 20;

/// The items of pages that come newest first, as far back as `from`, and whether that was not reached.
async fn back_to<T>(
    from: Time,
    pages: impl Stream<Item = Read<Vec<T>>>,
    time_of: impl Fn(&T) -> Time,
) -> Read<(Vec<T>, bool)> {
    let mut pages = pin!(pages);
    let mut found = Vec::new();
    for _ in 0..MOST_PAGES {
        let Some(page) = pages.try_next().await? else {
            return Ok((found, false));
        };
        found.extend(page);
        if found.last().is_some_and(|oldest| time_of(oldest) < from) {
            return Ok((found, false));
        }
    }
    Ok((found, true))
}

fn too_many(what: &str, subject: &str) -> String {
    format!("{subject} has too many {what} to read the earliest")
}

pub async fn activities(api: &Api, store: &Store, group: GroupName) -> Read<()> {
    let from = store.past().from;
    let (found, is_cut) = back_to(from, activity_pages(api, &group), |each| each.at).await?;
    store.edit(|snapshot| snapshot.past_activities.insert(group.clone(), found));
    cut_off_if(
        is_cut,
        Call::DescribeScalingActivities,
        too_many("activities", &group),
    )
}

pub async fn scaling(api: &Api, store: &Store, service: ServiceName) -> Read<()> {
    let id = scaled_resource(&store.cluster(), &service);
    let pages = service_scaling::activity_pages(api, &id);
    let (mut found, is_cut) = back_to(store.past().from, pages, |each| each.at).await?;
    found.sort_by_key(|activity| Reverse(activity.at));
    store.edit(|snapshot| snapshot.past_scaling.insert(service.clone(), found));
    cut_off_if(
        is_cut,
        Call::DescribeServiceScalingActivities,
        too_many("scaling activities", &service),
    )
}

/// Those of the span, and those before it back to one that succeeded. Newest first.
async fn deployment_arns(api: &Api, store: &Store, service: &str) -> Read<(Vec<String>, bool)> {
    let (cluster, span) = (store.cluster(), store.past());
    let send = |aws: &Session, token| {
        let request = aws
            .ecs
            .list_service_deployments()
            .cluster(&cluster)
            .service(service);
        request.max_results(100).set_next_token(token).send()
    };
    let (mut found, _) = api
        .first_pages(2, Call::ListServiceDeployments, send, |page| {
            (page.service_deployments, page.next_token)
        })
        .await?;
    found.sort_by_key(|each| Reverse(each.created_at));

    let mut arns = Vec::new();
    for brief in found
        .iter()
        .filter(|each| time(each.created_at()) <= Some(span.until))
    {
        arns.extend(brief.service_deployment_arn.clone());
        let has_succeeded = brief
            .status()
            .is_some_and(|status| status.as_str() == "SUCCESSFUL");
        if has_succeeded && time(brief.finished_at()) < Some(span.from) {
            break;
        }
    }
    let is_cut = arns.len() > MOST_DEPLOYMENTS;
    arns.truncate(MOST_DEPLOYMENTS);
    Ok((arns, is_cut))
}

pub async fn deployments(api: &Api, store: &Store, service: ServiceName) -> Read<()> {
    let (arns, is_cut) = deployment_arns(api, store, &service).await?;
    if arns.is_empty() {
        return Ok(());
    }

    let described = rollouts::describe_deployments(api, &arns).await?;
    let revision_of =
        |each: &aws_sdk_ecs::types::ServiceDeployment| each.target_service_revision()?.arn.clone();

    let raw = RawReply::default();
    let send = |aws: &Session| {
        let arns = described.iter().filter_map(revision_of).collect();
        let request = aws
            .ecs
            .describe_service_revisions()
            .set_service_revision_arns(Some(arns));
        request.customize().interceptor(raw.clone()).send()
    };
    let call = Call::DescribeServiceRevisions;
    required(call, api.call(call, send).await?.service_revisions)?;
    let reply = raw.take();

    let convert = |source: &aws_sdk_ecs::types::ServiceDeployment| {
        let arn = revision_of(source)?;
        Some(PastDeployment {
            id: format!("ecs-svc/{}", arn_tail(&arn)).into(),
            created_at: time(source.created_at())?,
            finished_at: time(source.finished_at().or(source.stopped_at())),
            revision: rollouts::revision_in(&reply, &service, &arn)?,
            outcome: convert::service_deployment(source),
        })
    };
    let mut found: Vec<_> = described.iter().filter_map(convert).collect();
    found.sort_by_key(|each| Reverse(each.created_at));
    store.edit(|snapshot| snapshot.past_deployments.insert(service.clone(), found));
    cut_off_if(
        is_cut,
        Call::ListServiceDeployments,
        too_many("deployments", &service),
    )
}

fn alarm_change(item: &AlarmHistoryItem) -> Option<AlarmChange> {
    let state = |name: &str| match name {
        "OK" => AlarmState::Ok,
        "ALARM" => AlarmState::Alarm,
        _ => AlarmState::InsufficientData,
    };
    let (from, to) = item
        .history_summary()?
        .strip_prefix("Alarm updated from ")?
        .split_once(" to ")?;
    let data: serde_json::Value = item
        .history_data()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    let points = data["newState"]["stateReasonData"]["recentDatapoints"].as_array();
    Some(AlarmChange {
        at: time(item.timestamp())?,
        from: state(from),
        to: state(to),
        value: points.and_then(|points| points.last()?.as_f64()),
    })
}

pub async fn alarm_history(api: &Api, store: &Store, alarm: Text) -> Read<()> {
    const PAGES: usize = 3;

    let (call, span) = (Call::DescribeAlarmHistory, store.past());
    let send = |aws: &Session, token| {
        aws.cloudwatch
            .describe_alarm_history()
            .alarm_name(&*alarm)
            .history_item_type(HistoryItemType::StateUpdate)
            .start_date(DateTime::from_secs(span.from.0))
            .end_date(DateTime::from_secs(span.until.0))
            .set_next_token(token)
            .send()
    };
    let split = |page: aws_sdk_cloudwatch::operation::describe_alarm_history::DescribeAlarmHistoryOutput| {
        (Some(page.alarm_history_items.unwrap_or_default()), page.next_token)
    };
    let (items, is_cut) = api.first_pages(PAGES, call, send, split).await?;

    let mut changes: Vec<_> = items.iter().filter_map(alarm_change).collect();
    changes.sort_by_key(|change| change.at);
    store.edit(|snapshot| snapshot.alarm_history.insert(alarm.clone(), changes));
    cut_off_if(is_cut, call, too_many("changes", &alarm))
}
