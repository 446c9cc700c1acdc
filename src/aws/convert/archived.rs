//! The events of ECS's event capture and Action Logs, which come as JSON in a log.

use aws_sdk_ecs::types as sdk;
use aws_smithy_types::{DateTime, date_time::Format};
use serde_json::Value;

use crate::model::*;

pub enum Entry {
    Task(Box<Task>),
    Notice(Notice),
    /// Of another cluster, or of a kind that tells nothing.
    Other,
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn date(value: &Value) -> Option<DateTime> {
    DateTime::from_str(value.as_str()?, Format::DateTimeWithOffset).ok()
}

fn list<T>(value: &Value, convert: impl Fn(&Value) -> T) -> Option<Vec<T>> {
    Some(value.as_array()?.iter().map(convert).collect())
}

fn container(source: &Value) -> sdk::Container {
    sdk::Container::builder()
        .set_name(string(&source["name"]))
        .set_exit_code(
            source["exitCode"]
                .as_i64()
                .and_then(|code| code.try_into().ok()),
        )
        .set_reason(string(&source["reason"]))
        .set_image_digest(string(&source["imageDigest"]))
        .set_gpu_ids(list(&source["gpuIds"], |id| string(id).unwrap_or_default()))
        .build()
}

fn attachment(source: &Value) -> sdk::Attachment {
    let pair = |pair: &Value| {
        let named = sdk::KeyValuePair::builder().set_name(string(&pair["name"]));
        named.set_value(string(&pair["value"])).build()
    };
    // EventBridge has its own name for a network interface.
    let kind = source["type"].as_str().map(|kind| {
        if kind == "eni" {
            "ElasticNetworkInterface"
        } else {
            kind
        }
    });
    sdk::Attachment::builder()
        .set_type(kind.map(str::to_owned))
        .set_details(list(&source["details"], pair))
        .build()
}

/// The same conversion as of a task that ECS describes. Its overrides can hold secrets, and stay behind.
fn task(detail: &Value) -> Option<Task> {
    let stopped_at = date(&detail["stoppedAt"])?;
    let source = sdk::Task::builder()
        .task_arn(detail["taskArn"].as_str()?)
        .task_definition_arn(detail["taskDefinitionArn"].as_str()?)
        .created_at(date(&detail["createdAt"])?)
        .stopped_at(stopped_at)
        .last_status("STOPPED")
        .set_group(string(&detail["group"]))
        .set_started_by(string(&detail["startedBy"]))
        .set_container_instance_arn(string(&detail["containerInstanceArn"]))
        .set_capacity_provider_name(string(&detail["capacityProviderName"]))
        .set_launch_type(detail["launchType"].as_str().map(Into::into))
        .set_cpu(string(&detail["cpu"]))
        .set_memory(string(&detail["memory"]))
        .set_connectivity_at(date(&detail["connectivityAt"]))
        .set_pull_started_at(date(&detail["pullStartedAt"]))
        .set_pull_stopped_at(date(&detail["pullStoppedAt"]))
        .set_started_at(date(&detail["startedAt"]))
        .set_stopping_at(date(&detail["stoppingAt"]))
        .set_stop_code(detail["stopCode"].as_str().map(Into::into))
        .set_stopped_reason(string(&detail["stoppedReason"]))
        .set_containers(list(&detail["containers"], container))
        .set_attachments(list(&detail["attachments"], attachment))
        .build();
    Some(super::task::task(&source, None, Time(stopped_at.secs())))
}

fn captured(event: &Value, cluster: &str, at: Time) -> Option<Entry> {
    let detail = &event["detail"];
    let kind = event["detail-type"].as_str()?;
    if !matches!(kind, "ECS Task State Change" | "ECS Service Action") {
        return Some(Entry::Other);
    }
    if arn_tail(detail["clusterArn"].as_str()?) != cluster {
        return Some(Entry::Other);
    }

    if kind == "ECS Task State Change" {
        return match detail["lastStatus"].as_str()? {
            "STOPPED" => task(detail).map(|task| Entry::Task(Box::new(task))),
            _ => Some(Entry::Other),
        };
    }
    Some(Entry::Notice(Notice {
        at,
        subject: arn_tail(event["resources"][0].as_str()?).into(),
        task: None,
        name: detail["eventName"].as_str()?.into(),
        reason: super::text(detail["reason"].as_str()),
        is_trouble: detail["eventType"] != "INFO",
    }))
}

fn action(event: &Value, at: Time) -> Option<Entry> {
    let detail = &event["detail"];
    let arns = [&detail["taskArn"], &event["resourceArn"]];
    let task = arns
        .iter()
        .filter_map(|arn| arn.as_str())
        .find(|arn| arn.contains(":task/"));
    Some(Entry::Notice(Notice {
        at,
        subject: arn_tail(event["actionSourceId"].as_str()?).into(),
        task: task.map(|arn| arn_tail(arn).into()),
        // AWS's pages differ on where the name is.
        name: detail["eventName"]
            .as_str()
            .or(event["eventName"].as_str())?
            .into(),
        reason: super::text(detail["statusReason"].as_str()),
        is_trouble: event["logLevel"] != "INFO",
    }))
}

/// `None` if it is malformed.
pub fn entry(archive: Archive, message: &str, cluster: &str, at: Time) -> Option<Entry> {
    let event = serde_json::from_str(message).ok()?;
    match archive {
        Archive::EventCapture => captured(&event, cluster, at),
        Archive::ActionLogs => action(&event, at),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ARN: &str = "arn:aws:ecs:us-east-1:123456789012";

    fn action_of(event: Value) -> Option<Notice> {
        match entry(Archive::ActionLogs, &event.to_string(), "ml", Time(7))? {
            Entry::Notice(notice) => Some(notice),
            Entry::Task(_) | Entry::Other => None,
        }
    }

    #[test]
    fn an_action_log_gives_its_service_event_and_reason() {
        let notice = action_of(json!({
            "resourceArn": format!("{ARN}:cluster/ml"), "actionSourceId": "service/ml/llm", "logLevel": "ERROR",
            "detail": {"eventName": "SERVICE_DEPLOYMENT_ROLLBACK_FAILED", "statusReason": "No rollback candidate"},
        }));
        let expected = Notice {
            at: Time(7),
            subject: "llm".into(),
            task: None,
            name: "SERVICE_DEPLOYMENT_ROLLBACK_FAILED".into(),
            reason: "No rollback candidate".into(),
            is_trouble: true,
        };
        assert_eq!(notice, Some(expected));
    }

    #[test]
    fn an_action_may_be_named_at_the_top_and_is_malformed_with_no_name() {
        let mut event = json!({"resourceArn": format!("{ARN}:task/ml/abc"), "actionSourceId": "service/ml/llm", "logLevel": "INFO"});
        assert_eq!(action_of(event.clone()), None);

        event["eventName"] = "TASK_STARTED".into();
        let notice = action_of(event).unwrap();
        assert_eq!(
            (&*notice.name, notice.task, notice.is_trouble),
            ("TASK_STARTED", Some("abc".into()), false)
        );
    }
}
