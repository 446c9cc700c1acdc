//! Finds the task definitions in the files that people have: the AWS CLI's, Terraform's and
//! CloudFormation's.

mod cloudformation;
mod definition;
mod terraform;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use crate::model::Definition;

const MOST_DEFINITIONS: usize = 200;
const DEEPEST_YAML: usize = 64;
const MOST_YAML_NODES: usize = 250_000;
const MOST_YAML_ALIASES: usize = 1000;
/// The one key of an object that stands for a value which cannot be worked out. It holds the
/// reason.
const NOT_KNOWN: &str = "ecswhy:not-known";

/// A task definition that is to be judged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proposal {
    /// What the file calls it: a logical id, an address, or else its family.
    pub label: String,
    /// Each value that is not known is left out, so it asks for no more than the real one.
    pub definition: Definition,
    /// Those that bear on where it fits, each with why.
    pub not_known: Vec<String>,
    /// The parameters whose defaults were taken, each with its value.
    pub defaults: Vec<String>,
    /// The file has the containers alone, so nothing of the task's own is known.
    pub is_bare: bool,
    pub knows_memory: bool,
}

impl From<Definition> for Proposal {
    fn from(definition: Definition) -> Self {
        Self {
            label: definition.id.family().to_owned(),
            definition,
            knows_memory: true,
            ..Self::default()
        }
    }
}

/// One definition's fields, in any spelling.
#[derive(Default)]
struct Source {
    label: Option<String>,
    fields: Value,
    defaults: Vec<String>,
    is_bare: bool,
}

fn not_known(reason: impl Into<String>) -> Value {
    json!({NOT_KNOWN: reason.into()})
}

/// `containerDefinitions`, `ContainerDefinitions` and `container_definitions` are one name.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let is_it = |key: &str| {
        let letters = key.bytes().filter(|letter| *letter != b'_');
        letters
            .map(|letter| letter.to_ascii_lowercase())
            .eq(name.bytes().map(|letter| letter.to_ascii_lowercase()))
    };
    let mut fields = object.as_object()?.iter();
    fields
        .find(|(key, value)| is_it(key) && !value.is_null())
        .map(|(_, value)| value)
}

fn from_yaml(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST_YAML,
            max_nodes: MOST_YAML_NODES,
            max_aliases: MOST_YAML_ALIASES,
        },
        local_tags_as_maps: true,
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| {
        let limits = format!(
            "nested at most {DEEPEST_YAML} deep, with {MOST_YAML_NODES} values and \
             {MOST_YAML_ALIASES} aliases"
        );
        format!("{error}. It must be JSON, or YAML {limits}")
    })
}

fn documents(text: &str) -> Result<Vec<Value>, String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return from_yaml(text);
    }
    let documents = serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect::<Result<_, _>>();
    documents.map_err(|error| {
        let line = text
            .lines()
            .nth(error.line().saturating_sub(1))
            .unwrap_or_default();
        let is_template = ["${", "{{", "%{"].iter().any(|mark| line.contains(mark));
        let hint = if is_template {
            "; if it is a template, render it first"
        } else {
            ""
        };
        format!("it is not JSON that the AWS CLI would take: {error}{hint}")
    })
}

fn sources(document: &Value) -> Result<Vec<Source>, String> {
    let plain = |fields: &Value| Source {
        fields: field(fields, "taskDefinition").unwrap_or(fields).clone(),
        ..Source::default()
    };
    let is_definition =
        |value: &Value| field(&plain(value).fields, "containerDefinitions").is_some();

    Ok(match document {
        Value::Array(items) if items.iter().any(is_definition) => items.iter().map(plain).collect(),
        Value::Array(items) if !items.is_empty() => vec![Source {
            fields: json!({"containerDefinitions": items}),
            is_bare: true,
            ..Source::default()
        }],
        _ if is_definition(document) => vec![plain(document)],
        _ if document["format_version"].is_string() => terraform::sources(document),
        // As `aws cloudformation get-template` prints it.
        _ => match field(document, "TemplateBody") {
            Some(Value::String(text)) => {
                cloudformation::sources(documents(text)?.first().unwrap_or(&Value::Null))?
            }
            body => cloudformation::sources(body.unwrap_or(document))?,
        },
    })
}

pub fn parse_definitions(text: &str) -> Result<Vec<Proposal>, String> {
    let mut found = Vec::new();
    for document in documents(text)? {
        found.extend(sources(&document)?);
    }
    if found.is_empty() {
        return Err("it holds no task definition: no containerDefinitions, \
                    AWS::ECS::TaskDefinition or aws_ecs_task_definition"
            .to_owned());
    }
    if found.len() > MOST_DEFINITIONS {
        return Err(format!(
            "it holds over {MOST_DEFINITIONS} task definitions; split it"
        ));
    }
    found.into_iter().map(definition::read).collect()
}
