//! Alibaba Cloud's replies in a log: JSON, and the `aliyun` CLI's own text errors.

use std::{collections::HashSet, sync::LazyLock};

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::{CLOUD, Imported, cause_of};
use crate::plan::{Fate, Trial};

/// A reply shows one of its keys within this many characters.
const OPENING: usize = 300;
const KEYS: [&str; 3] = ["\"Code\"", "\"RequestId\"", "\"InstanceIdSets\""];

/// A reply with its line, or else why it cannot be read.
type Found = (u64, Result<Value, &'static str>);

fn json_replies(text: &str) -> Vec<Found> {
    // A message that was wrapped when it was pasted is not JSON until its lines are joined.
    let joined = text.replace(['\n', '\t'], " ");
    let mut found = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    let mut from = 0;
    while let Some(start) = joined[from..].find('{').map(|offset| from + offset) {
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;

        let mut values = serde_json::Deserializer::from_str(&joined[start..]).into_iter();
        if let Some(Ok(value)) = values.next() {
            found.push((line, Ok(value)));
            from = start + values.byte_offset();
            continue;
        }
        from = start + 1;
        let opening: String = joined[from..]
            .chars()
            .take(OPENING)
            .take_while(|letter| *letter != '{')
            .collect();
        if KEYS.iter().any(|key| opening.contains(key)) {
            found.push((line, Err("a reply is cut short, or is not JSON")));
        }
    }
    found
}

/// Each starts at its `ErrorCode:`, which a log may have stamped with a time.
fn text_errors(text: &str) -> Vec<Found> {
    let mut errors: Vec<(u64, Map<String, Value>)> = Vec::new();
    let mut is_in_message = false;
    for (line, content) in (1..).zip(text.lines()) {
        let after = |label: &str| content.split_once(label).map(|(_, rest)| rest.trim());
        if let Some(code) = after("ErrorCode:").and_then(|rest| rest.split_whitespace().next()) {
            errors.push((line, Map::from_iter([("Code".to_owned(), code.into())])));
        }
        let Some((_, fields)) = errors.last_mut() else {
            continue;
        };

        if let Some(id) = after("RequestId:").and_then(|rest| rest.split_whitespace().next()) {
            fields.entry("RequestId").or_insert(id.into());
        }
        if let Some(message) = after("Message:").filter(|_| !fields.contains_key("Message")) {
            fields.insert("Message".to_owned(), message.into());
            is_in_message = true;
        } else if content.trim().is_empty() || content.contains([':', '{']) {
            is_in_message = false;
        } else if is_in_message && let Some(Value::String(message)) = fields.get_mut("Message") {
            message.push(' ');
            message.push_str(content);
        }
    }
    errors
        .into_iter()
        .map(|(line, fields)| (line, Ok(fields.into())))
        .collect()
}

fn trial(reply: &Value) -> Option<Trial> {
    static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\b((?:cn|ap|us|eu|me|na|sa|af|ca)-[a-z]+(?:-\d+)?)(-?[a-z])?\b").ok()
    });
    let field = |name: &str| reply.get(name)?.as_str();
    let code = field("Code").filter(|code| !matches!(*code, "200" | "Success" | "OK"));
    if code.is_none() && reply.get("InstanceIdSets").is_none() && reply.get("InstanceId").is_none()
    {
        return None;
    }

    let words = ["RegionId", "ZoneId", "InstanceType", "Message", "HostId"]
        .map(|name| field(name).unwrap_or_default())
        .join(" ");
    let places: Vec<_> = PLACE.as_ref()?.captures_iter(&words).collect();
    let zone = places.iter().find(|place| place.get(2).is_some());
    let type_name = words
        .split(|letter: char| !(letter.is_ascii_alphanumeric() || "-._".contains(letter)))
        .find(|word| word.starts_with("ecs.") && !word.contains("aliyuncs"));
    Some(Trial {
        id: field("RequestId")
            .map_or_else(|| reply.to_string(), str::to_owned)
            .into(),
        cloud: CLOUD.into(),
        region: places.first().map_or("", |place| &place[1]).into(),
        zone: zone.map_or("", |place| &place[0]).into(),
        type_name: type_name.unwrap_or_default().trim_end_matches('.').into(),
        result: if code.is_some() {
            Fate::ErrorLogged
        } else {
            Fate::SuccessLogged
        },
        failures: code.map(cause_of).into_iter().collect(),
        ..Trial::default()
    })
}

pub fn read(text: &str) -> Imported {
    let mut imported = Imported::default();
    let mut seen = HashSet::new();
    for (line, found) in json_replies(text).into_iter().chain(text_errors(text)) {
        let read = found.and_then(|reply| {
            let trial =
                trial(&reply).ok_or("this JSON has no Code, InstanceId or InstanceIdSets")?;
            let is_repeat = reply.get("RequestId").is_some() && !seen.insert(trial.id.clone());
            if is_repeat {
                Err("its RequestId has been counted already")
            } else {
                Ok(trial)
            }
        });
        match read {
            Ok(trial) => imported.trials.push(trial),
            Err(fault) => imported.rejected.push((line, fault.to_owned())),
        }
    }
    imported.rejected.sort();
    imported
}
