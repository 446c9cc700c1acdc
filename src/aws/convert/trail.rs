//! CloudTrail's records, which come as JSON in a string.

use serde_json::Value;

use crate::model::*;

/// A session's name this long that is all hex digits was made by a machine.
const SHORTEST_GENERATED: usize = 13;

pub struct Record {
    pub at: Time,
    pub fields: Value,
}

/// One RunTask call.
pub struct RunTaskCall {
    /// Empty where the event names none, as when `iam:PassRole` is denied.
    pub family: Text,
    pub is_cluster_unknown: bool,
    pub refusal: Option<Text>,
}

impl Record {
    fn first_of(&self, pointers: &[&str]) -> Option<&str> {
        pointers
            .iter()
            .find_map(|pointer| self.fields.pointer(pointer)?.as_str())
    }

    pub fn caller(&self) -> Text {
        let role = self.first_of(&["/userIdentity/sessionContext/sessionIssuer/userName"]);
        let arn = self.first_of(&["/userIdentity/arn"]).unwrap_or_default();
        let session = arn_tail(arn);
        let is_generated = session.len() >= SHORTEST_GENERATED
            && session.chars().all(|digit| digit.is_ascii_hexdigit());
        match role {
            Some(role) if is_generated || session.is_empty() => role.into(),
            Some(role) => format!("{role}/{session}").into(),
            None => {
                let others = [
                    "/userIdentity/userName",
                    "/userIdentity/invokedBy",
                    "/userIdentity/type",
                ];
                self.first_of(&others).unwrap_or("someone").into()
            }
        }
    }

    /// `None` for a call that failed, or that ECS made to keep its own policy.
    pub fn change(&self) -> Option<TrailEntry> {
        let is_by_ecs = self.first_of(&["/userIdentity/invokedBy"]) == Some("ecs.amazonaws.com");
        let policy = self.first_of(&["/requestParameters/policyName"]);
        let is_other_policy = policy.is_some_and(|name| !name.starts_with("ECSManaged"));
        if is_by_ecs || is_other_policy || self.fields.get("errorCode").is_some() {
            return None;
        }

        const NEW_VERSION: &str =
            "/responseElements/CreateLaunchTemplateVersionResponse/launchTemplateVersion";
        let scaled = self.first_of(&["/requestParameters/resourceId"]);
        let subject = self.first_of(&[
            "/requestParameters/autoScalingGroupName",
            "/requestParameters/name",
            &format!("{NEW_VERSION}/launchTemplateName"),
            "/requestParameters/CreateLaunchTemplateVersionRequest/LaunchTemplateName",
            "/requestParameters/CreateLaunchTemplateVersionRequest/LaunchTemplateId",
        ]);
        let version = self.fields.pointer(&format!("{NEW_VERSION}/versionNumber"));
        let request = &self.fields["requestParameters"];
        let maximum = request["maxSize"]
            .as_u64()
            .or(request["maxCapacity"].as_u64());
        let processes = request["scalingProcesses"].as_array().into_iter().flatten();
        let states = request["suspendedState"].as_object().into_iter().flatten();
        let suspended = states
            .filter(|(_, is_set)| **is_set == true)
            .map(|(name, _)| name.as_str());
        Some(TrailEntry {
            processes: processes
                .filter_map(Value::as_str)
                .chain(suspended)
                .map(Text::from)
                .collect(),
            at: self.at,
            by: self.caller(),
            subject: scaled.or(subject.map(arn_tail))?.into(),
            maximum: maximum.and_then(|maximum| maximum.try_into().ok()),
            version: version.map(|number| number.to_string().trim_matches('"').into()),
        })
    }

    /// `None` for an UpdateService call that failed, or was for another service.
    pub fn service_change(&self, cluster: &str, service: &str) -> Option<ServiceChange> {
        const NOT_DEPLOYED: [&str; 4] = ["cluster", "service", "desiredCount", "dryrun"];

        let request = self.fields["requestParameters"].as_object()?;
        let named = self
            .first_of(&["/requestParameters/cluster"])
            .unwrap_or("default");
        let is_its =
            arn_tail(named) == cluster && arn_tail(request.get("service")?.as_str()?) == service;
        if !is_its || self.fields.get("errorCode").is_some() {
            return None;
        }

        // CloudTrail writes out a flag that was not given as false.
        let mut given = request.iter().filter(|(_, value)| **value != false);
        Some(ServiceChange {
            at: self.at,
            by: self.caller(),
            desired: request
                .get("desiredCount")
                .and_then(|count| count.as_u64()?.try_into().ok()),
            may_deploy: given.any(|(name, _)| !NOT_DEPLOYED.contains(&name.as_str())),
        })
    }

    /// `None` for a StopTask call that failed, or was for another cluster. Its subject is the task's id.
    pub fn task_stop(&self, cluster: &str) -> Option<TrailEntry> {
        let named = self
            .first_of(&["/requestParameters/cluster"])
            .unwrap_or("default");
        let task = self.first_of(&["/requestParameters/task"])?;
        (arn_tail(named) == cluster && self.fields.get("errorCode").is_none()).then(|| TrailEntry {
            at: self.at,
            by: self.caller(),
            subject: arn_tail(task).into(),
            ..TrailEntry::default()
        })
    }

    /// `None` for a call to another cluster. One that IAM denied has no request, and so names no
    /// cluster.
    pub fn run_in(&self, cluster: &str) -> Option<RunTaskCall> {
        let error = self.first_of(&["/errorMessage", "/errorCode"]);
        let has_request = self.fields["requestParameters"].is_object();
        let definition = if has_request {
            let named = self
                .first_of(&["/requestParameters/cluster"])
                .unwrap_or("default");
            self.first_of(&["/requestParameters/taskDefinition"])
                .filter(|_| arn_tail(named) == cluster)?
        } else {
            let named = error?.split_once(":task-definition/");
            named
                .and_then(|(_, rest)| rest.split(' ').next())
                .unwrap_or_default()
        };

        let has_task = self.fields.pointer("/responseElements/tasks/0").is_some();
        let failure = self.first_of(&["/responseElements/failures/0/reason"]);
        Some(RunTaskCall {
            family: DefinitionId::from(arn_tail(definition)).family().into(),
            is_cluster_unknown: !has_request,
            refusal: error.or(failure).filter(|_| !has_task).map(Text::from),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stop_counts_only_if_it_succeeded_in_this_cluster() {
        let stop_in = |cluster, mut fields: Value| {
            fields["userIdentity"] = json!({"userName": "deploy"});
            fields["requestParameters"]["task"] = json!("arn:aws:ecs:us-east-1:1:task/ml/abc");
            let stop = Record {
                at: Time(0),
                fields,
            }
            .task_stop(cluster)?;
            Some(format!("{} by {}", stop.subject, stop.by))
        };
        let request = json!({"cluster": "arn:aws:ecs:us-east-1:1:cluster/ml"});
        let in_ml = json!({"requestParameters": request});
        let refused = json!({"requestParameters": request, "errorCode": "AccessDenied"});

        assert_eq!(
            stop_in("ml", in_ml.clone()).as_deref(),
            Some("abc by deploy")
        );
        assert_eq!(
            stop_in("default", json!({})).as_deref(),
            Some("abc by deploy")
        );
        assert_eq!(stop_in("shop", in_ml), None);
        assert_eq!(stop_in("ml", refused), None);
    }

    #[test]
    fn a_denial_with_no_request_is_kept_though_it_names_no_family_or_cluster() {
        let message =
            "not authorized to perform: iam:PassRole on resource: arn:aws:iam::1:role/nightly";
        let fields = json!({"requestParameters": null, "errorMessage": message});
        let call = Record {
            at: Time(0),
            fields,
        }
        .run_in("ml")
        .unwrap();
        assert_eq!(
            (
                &*call.family,
                call.is_cluster_unknown,
                call.refusal.as_deref()
            ),
            ("", true, Some(message))
        );
    }
}
