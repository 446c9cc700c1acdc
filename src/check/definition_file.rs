//! Reads the JSON that `register-task-definition` takes, or that `describe-task-definition` prints.

use serde_json::Value;

use crate::model::*;

/// CloudFormation capitalises the same names.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object
        .as_object()?
        .iter()
        .find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null())
        .map(|(_, value)| value)
}

fn text(object: &Value, name: &str) -> Option<String> {
    field(object, name)
        .map(|value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), |text| text.trim().to_owned())
        })
        .filter(|text| !text.is_empty())
}

fn list<'a>(object: &'a Value, name: &str) -> Result<&'a [Value], String> {
    field(object, name).map_or(Ok(&[]), |value| {
        value
            .as_array()
            .map(Vec::as_slice)
            .ok_or_else(|| format!("{name} must be a list"))
    })
}

fn parsed<T>(
    object: &Value,
    name: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    text(object, name)
        .map(|text| {
            parse(&text)
                .ok_or_else(|| format!("{name} is {text:?}, which is not a number that ECS takes"))
        })
        .transpose()
}

fn whole(object: &Value, name: &str) -> Result<Option<i64>, String> {
    parsed(object, name, |text| {
        text.parse::<f64>()
            .ok()
            .filter(|number| number.fract() == 0.0)
            .map(|number| number as i64)
    })
}

fn gpu(requirement: &Value) -> Result<GpuRequest, String> {
    if let Some(mps) =
        field(requirement, "sharingStrategy").and_then(|strategy| field(strategy, "nvidiaMps"))
    {
        return Ok(GpuRequest::Shared(
            parsed(mps, "memory", MiB::parse)?.ok_or("nvidiaMps needs a memory")?,
        ));
    }
    match text(requirement, "value").unwrap_or_default() {
        value if GpuRequest::parse(&value) == GpuRequest::Unknown => Err(format!(
            "the GPU value {value:?} is not a count, a fraction or ALL"
        )),
        value => Ok(GpuRequest::parse(&value)),
    }
}

fn container(source: &Value, network_mode: &str) -> Result<ContainerDefinition, String> {
    let is_gpu = |requirement: &&Value| {
        text(requirement, "type").is_some_and(|kind| kind.eq_ignore_ascii_case("GPU"))
    };
    let gpus = list(source, "resourceRequirements")?
        .iter()
        .filter(is_gpu)
        .map(gpu)
        .collect::<Result<Vec<_>, _>>()?;
    let port = |mapping: &Value| {
        Ok(Port::fixed(
            network_mode,
            whole(mapping, "containerPort")?,
            whole(mapping, "hostPort")?,
            &text(mapping, "protocol").unwrap_or_default(),
        ))
    };
    let memory =
        |name| Ok::<_, String>(parsed(source, name, MiB::parse)?.filter(|memory| memory.0 > 0));
    Ok(ContainerDefinition {
        depends_on: Vec::new(),
        name: text(source, "name").unwrap_or_default().into(),
        image: text(source, "image").unwrap_or_default().into(),
        essential: text(source, "essential").is_none_or(|flag| flag != "false"),
        size: ContainerSize {
            cpu: parsed(source, "cpu", Cpu::parse)?,
            memory: memory("memory")?,
            memory_reservation: memory("memoryReservation")?,
            gpu: gpus.into_iter().reduce(GpuRequest::plus),
        },
        ports: list(source, "portMappings")?
            .iter()
            .filter_map(|mapping| port(mapping).transpose())
            .collect::<Result<_, String>>()?,
        names_gpu_variable: list(source, "environment")?
            .iter()
            .filter_map(|pair| text(pair, "name"))
            .any(|name| is_gpu_variable(&name)),
        ..ContainerDefinition::default()
    })
}

pub fn parse_definition(json: &str) -> Result<Definition, String> {
    let root: Value = serde_json::from_str(json)
        .map_err(|error| format!("it is not JSON that the AWS CLI would take: {error}"))?;
    let source = field(&root, "taskDefinition").unwrap_or(&root);
    let containers = list(source, "containerDefinitions")?;
    if containers.is_empty() || !containers.iter().all(Value::is_object) {
        return Err(
            "it has no containerDefinitions; give what `aws ecs describe-task-definition` prints"
                .to_owned(),
        );
    }
    let network_mode = text(source, "networkMode")
        .unwrap_or_default()
        .to_lowercase();
    let attribute = |own: &Value| {
        Some((
            text(own, "name")?.into(),
            text(own, "value").map(Text::from),
        ))
    };
    Ok(Definition {
        runs_on_managed_instances: false,
        deregistered_fields: None,
        file_systems: Vec::new(),
        id: format!(
            "{}:{}",
            text(source, "family").unwrap_or_else(|| "task".to_owned()),
            text(source, "revision").unwrap_or_else(|| "new".to_owned())
        )
        .into(),
        cpu: parsed(source, "cpu", Cpu::parse)?,
        memory: parsed(source, "memory", MiB::parse)?,
        awsvpc: network_mode == "awsvpc",
        architecture: field(source, "runtimePlatform")
            .and_then(|own| text(own, "cpuArchitecture"))
            .map(|name| name.to_lowercase().into()),
        attributes: list(source, "requiresAttributes")?
            .iter()
            .filter_map(attribute)
            .collect(),
        member_of: list(source, "placementConstraints")?
            .iter()
            .filter_map(|own| text(own, "expression"))
            .map(Text::from)
            .collect(),
        containers: containers
            .iter()
            .map(|own| container(own, &network_mode))
            .collect::<Result<_, _>>()?,
    })
}
