//! Attributes and constraints: whether a host may take a task, however much room it has.

use super::{Fit, Reason, Request, Value, Verdict};
use crate::model::*;

#[derive(Clone, Copy)]
pub enum Candidate<'a> {
    /// A registered host, with its tasks if they were all read.
    Existing {
        host: &'a Host,
        tasks: Option<&'a [&'a Task]>,
    },
    /// A host that a group could launch. `like` is one that it launched before, which shows its
    /// other attributes.
    New {
        type_name: &'a str,
        architecture: Option<&'a str>,
        zone: Option<&'a str>,
        like: Option<&'a Host>,
    },
}

fn one(value: impl ToString) -> Value {
    Value::Is(vec![value.to_string()])
}

fn attribute_of(host: &Host, name: &str) -> Value {
    host.attributes.get(name).map_or(Value::Missing, |value| {
        Value::Is(value.iter().map(Text::to_string).collect())
    })
}

/// What a candidate has for a subject of the cluster query language.
pub fn subject_value(candidate: Candidate, subject: &str) -> Value {
    let attribute = subject.strip_prefix("attribute:");
    match candidate {
        Candidate::Existing { host, tasks } => match (attribute, subject) {
            (Some(name), _) => attribute_of(host, name),
            (_, "agentConnected") => one(host.disconnected_since.is_none()),
            (_, "agentVersion") => one(&host.agent),
            (_, "ec2InstanceId") => one(&host.instance),
            (_, "registeredAt") => one(host.registered_at),
            (_, "runningTasksCount") => one(host.task_count),
            (_, "task:group") => tasks.map_or(Value::NotKnown, |tasks| {
                Value::Is(
                    tasks
                        .iter()
                        .filter(|t| t.stop.is_none())
                        .map(|t| t.workload.to_string())
                        .collect(),
                )
            }),
            _ => Value::NotKnown,
        },
        Candidate::New {
            type_name,
            architecture,
            zone,
            like,
        } => match (attribute, subject) {
            (Some("ecs.instance-type"), _) if !type_name.is_empty() => one(type_name),
            (Some("ecs.cpu-architecture"), _) => architecture.map_or(Value::NotKnown, one),
            (Some("ecs.availability-zone"), _) => zone.map_or(Value::NotKnown, one),
            (Some("ecs.instance-type" | "ecs.subnet-id"), _) => Value::NotKnown,
            (Some(name), _) => like.map_or(Value::NotKnown, |host| attribute_of(host, name)),
            (_, "agentConnected") => one(true),
            (_, "agentVersion") => like.map_or(Value::NotKnown, |host| one(&host.agent)),
            (_, "ec2InstanceId") => one("a new instance"),
            (_, "runningTasksCount") => one(0),
            _ => Value::NotKnown,
        },
    }
}

/// The required attributes that a host lacks.
pub fn missing_attributes<'a>(
    request: &'a Request,
    host: &'a Host,
) -> impl Iterator<Item = &'a Text> {
    let lacks = |(name, wanted): &&(Text, Option<Text>)| {
        host.attributes
            .get(name)
            .is_none_or(|value| wanted.is_some() && value != wanted)
    };
    request
        .attributes
        .iter()
        .filter(lacks)
        .map(|(name, _)| name)
}

pub fn eligibility(request: &Request, candidate: Candidate) -> Fit {
    let mut fit = Fit::default();
    let (model, architecture, zone) = match candidate {
        Candidate::Existing { host, .. } => (Some(host), None, None),
        Candidate::New {
            architecture,
            zone,
            like,
            ..
        } => (like, architecture, zone),
    };

    let existing = model.filter(|_| matches!(candidate, Candidate::Existing { .. }));
    if let Some(wanted) = &request.architecture {
        let found = architecture.or_else(|| existing?.attribute("ecs.cpu-architecture"));
        fit.require(
            Reason::Architecture,
            found.map_or(Verdict::Unknown, |found| (wanted == found).into()),
        );
    }

    // An empty group says nothing about attributes.
    if let Some(host) = model {
        let cannot_share = matches!(request.gpu, GpuRequest::Shared(_))
            && host.devices.is_empty()
            && !host.registered.gpus.is_empty();
        fit.require(
            Reason::Attribute,
            !cannot_share && missing_attributes(request, host).next().is_none(),
        );
    }

    if !request.subnets.is_empty() {
        let subnet = existing.and_then(|host| host.attribute("ecs.subnet-id"));
        let verdict = match (&request.zones, zone.or_else(|| existing?.zone())) {
            _ if request.subnets.iter().any(|id| Some(&**id) == subnet) => Verdict::Yes,
            (Some(zones), Some(zone)) => zones.iter().any(|allowed| allowed == zone).into(),
            _ => Verdict::Unknown,
        };
        fit.require(Reason::Zone, verdict);
    }

    for query in &request.member_of {
        fit.require(
            Reason::MemberOf,
            query.judge(&|subject| subject_value(candidate, subject)),
        );
    }
    if let (true, Candidate::Existing { tasks, .. }) = (request.one_per_host, candidate) {
        let free = |tasks: &[&Task]| {
            !tasks
                .iter()
                .any(|task| task.stop.is_none() && task.workload == request.workload)
        };
        fit.require(
            Reason::DistinctInstance,
            tasks.map_or(Verdict::Unknown, |tasks| free(tasks).into()),
        );
    }
    fit
}
