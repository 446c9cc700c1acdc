//! What `terraform show -json` prints, of a plan or of a state.

use serde_json::Value;

use super::{Source, not_known};

const TYPE: &str = "aws_ecs_task_definition";
/// Terraform also calls unknown what AWS will fill in, such as a network mode that is left out.
const MAY_BE_UNKNOWN: [&str; 5] = [
    "container_definitions",
    "cpu",
    "memory",
    "placement_constraints",
    "runtime_platform",
];

fn source(resource: &Value, values: &Value) -> Option<Source> {
    if resource["type"] != TYPE || resource["mode"] == "data" {
        return None;
    }
    // A resource that the plan deletes has no values after it.
    let mut fields = values.as_object()?.clone();
    // That is the revision which this one replaces.
    fields.remove("revision");
    for name in MAY_BE_UNKNOWN {
        if resource["change"]["after_unknown"][name] == true {
            fields.insert(
                name.to_owned(),
                not_known("Terraform knows it only after apply"),
            );
        }
    }
    Some(Source {
        label: resource["address"].as_str().map(str::to_owned),
        fields: fields.into(),
        ..Source::default()
    })
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn sources(document: &Value) -> Vec<Source> {
    if let Some(changes) = document["resource_changes"].as_array() {
        return changes
            .iter()
            .filter_map(|resource| source(resource, &resource["change"]["after"]))
            .collect();
    }

    let mut found = Vec::new();
    let mut modules = vec![
        &document["values"]["root_module"],
        &document["planned_values"]["root_module"],
    ];
    while let Some(module) = modules.pop() {
        found.extend(
            items(&module["resources"])
                .iter()
                .filter_map(|resource| source(resource, &resource["values"])),
        );
        modules.extend(items(&module["child_modules"]));
    }
    found
}
