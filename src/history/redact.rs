//! Replaces account ids and the names that people chose, the same way wherever they appear.

use std::collections::BTreeMap;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::model::*;

/// Fields that hold our own words or AWS's, which a chosen name may happen to equal.
const OURS: &[&str] = &[
    "status",
    "health",
    "launch_type",
    "rollout",
    "market",
    "mode",
    "fault",
    "gpu",
    "state",
    "lifecycle",
    "architecture",
    "call",
    "code",
    "type_name",
    "zone",
    "zones",
    "region",
    "usage_class",
    "progress",
    "attaching",
    "condition",
    "stage",
    "kept_by",
    "deregistered_fields",
    "InstanceType",
    "OnDemandAllocationStrategy",
    "SpotAllocationStrategy",
];
/// Words that the diagnosis reads in AWS's sentences. A name that is one of them gives nothing away.
const COMMON: &[&str] = &[
    "service",
    "family",
    "task",
    "tasks",
    "capacity",
    "instance",
    "container",
    "health",
    "launch",
    "state",
    "limit",
    "reservation",
    "subnet",
    "attribute",
    "ecs",
    "ami",
    "nvidia",
    "cuda",
    "default",
    "spot",
    "gpu",
    "in",
    "i",
    "a",
    "to",
    "FARGATE",
    "FARGATE_SPOT",
];

struct Redactor {
    /// Longest first.
    aliases: Vec<(String, String)>,
    accounts: BTreeMap<String, String>,
    account: Regex,
    principal: Regex,
}

impl Redactor {
    fn text(&mut self, text: &str) -> String {
        if text.starts_with("ecs.") || text.starts_with("com.amazonaws.") {
            return text.to_owned();
        }
        let (mut out, mut rest, mut boundary) = (String::new(), text, true);
        while let Some(next) = rest.chars().next() {
            let whole = |(name, _): &&(String, String)| {
                rest.strip_prefix(name.as_str())
                    .is_some_and(|after| !after.starts_with(char::is_alphanumeric))
            };
            let (taken, put) = self
                .aliases
                .iter()
                .filter(|_| boundary)
                .find(whole)
                .map_or((next.len_utf8(), None), |(name, alias)| {
                    (name.len(), Some(alias))
                });
            out += put.map_or(&rest[..taken], |alias| alias);
            (rest, boundary) = (
                &rest[taken..],
                put.is_none() && !next.is_alphanumeric() && next != '.',
            );
        }
        let out = self.principal.replace_all(&out, "${1}principal");
        let alias = |found: &Captures| {
            let serial = self.accounts.len() + 1;
            format!(
                "{}{}",
                &found[1],
                self.accounts
                    .entry(found[2].to_owned())
                    .or_insert_with(|| format!("{serial:012}"))
            )
        };
        self.account.replace_all(&out, alias).into_owned()
    }

    fn walk(&mut self, value: &mut Value, keys_are_data: bool) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item, false)),
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    if keys_are_data || field.is_object() || !OURS.contains(&key.as_str()) {
                        self.walk(&mut field, !keys_are_data && key == "rows");
                    }
                    fields.insert(if keys_are_data { self.text(&key) } else { key }, field);
                }
            }
            _ => {}
        }
    }
}

pub fn redact(snapshots: &[Snapshot]) -> anyhow::Result<Vec<Snapshot>> {
    let mut aliases = BTreeMap::new();
    for (kind, name) in snapshots
        .iter()
        .flat_map(|snapshot| snapshot.chosen_names().0)
        .filter(|(_, name)| {
            !name.is_empty() && !COMMON.contains(&name.as_str()) && name.parse::<u32>().is_err()
        })
    {
        let serial = aliases.len() + 1;
        aliases
            .entry(name)
            .or_insert_with(|| format!("{kind}{serial}"));
    }
    let mut aliases: Vec<_> = aliases.into_iter().collect();
    aliases.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    let (account, principal) = (
        Regex::new(r"(^|[^\w-])(\d{12})\b")?,
        Regex::new(r"(arn:aws[\w-]*:(?:iam|sts)::\d+:)\S+")?,
    );
    let mut value = serde_json::to_value(snapshots)?;
    Redactor {
        aliases,
        accounts: BTreeMap::new(),
        account,
        principal,
    }
    .walk(&mut value, false);
    Ok(serde_json::from_value(value)?)
}
