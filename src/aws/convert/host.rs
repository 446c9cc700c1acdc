//! Container instances.

use aws_sdk_ecs::types as sdk;

use super::{amount, tail, text, texts, time};
use crate::model::*;

pub fn attribute(source: &sdk::Attribute) -> (Text, Option<Text>) {
    (source.name().into(), source.value().map(Text::from))
}

fn resources(entries: &[sdk::Resource]) -> Resources {
    let entry = |name: &str| entries.iter().find(|entry| entry.name() == Some(name));
    // Unused numeric fields come as 0, so the type says which one holds the value.
    let number = |name: &str| {
        entry(name).map_or(0, |entry| match entry.r#type() {
            Some("LONG") => amount(Some(entry.long_value)),
            Some("DOUBLE") => entry.double_value as u32,
            _ => amount(Some(entry.integer_value)),
        })
    };

    let set = |name: &str| entry(name).map_or(&[][..], sdk::Resource::string_set_value);
    let ports = |name: &str, port: fn(u16) -> Port| {
        set(name)
            .iter()
            .filter_map(|text| text.parse().ok())
            .map(port)
    };

    Resources {
        cpu: Cpu(number("CPU")),
        memory: MiB(number("MEMORY")),
        gpus: texts(set("GPU")),
        ports_taken: ports("PORTS", Port::Tcp)
            .chain(ports("PORTS_UDP", Port::Udp))
            .collect(),
    }
}

fn device(source: &sdk::GpuDevice) -> GpuDevice {
    GpuDevice {
        id: text(source.gpu_id()),
        mode: match source.sharing_mode().map(sdk::GpuSharingMode::as_str) {
            Some("IDLE") | None => GpuMode::Idle,
            Some("NVIDIA_MPS") => GpuMode::Shared,
            Some(_) => GpuMode::Dedicated,
        },
        total: MiB(amount(source.total_memory_in_mib)),
        remaining: MiB(amount(source.remaining_memory_in_mib)),
    }
}

/// `before` is the same host as it was last read.
pub fn host(source: &sdk::ContainerInstance, before: Option<&Host>, now: Time) -> Host {
    let checks = source
        .health_status()
        .map_or(&[][..], |health| health.details());
    let failing = checks
        .iter()
        .filter(|check| {
            check
                .status()
                .is_some_and(|status| status.as_str() == "IMPAIRED")
        })
        .map(|check| {
            format!(
                "{} {}",
                check.r#type().map_or("", |kind| kind.as_str()),
                check.status_reason().unwrap_or_default()
            )
            .trim()
            .to_owned()
        });
    let impaired = failing.collect::<Vec<_>>().join(", ");
    Host {
        cluster: None,
        id: tail(source.container_instance_arn()),
        instance: text(
            source
                .ec2_instance_id()
                .or(source.container_instance_arn().map(arn_tail)),
        ),
        provider: source.capacity_provider_name().map(ProviderName::from),
        status: match source.status() {
            Some("ACTIVE") => HostStatus::Active,
            Some("DRAINING") => HostStatus::Draining,
            Some("REGISTERING") => HostStatus::Registering,
            _ => HostStatus::Unusable,
        },
        status_reason: source.status_reason().map(Text::from),
        registration_failed: source.status() == Some("REGISTRATION_FAILED"),
        disconnected_since: (!source.agent_connected).then(|| {
            before
                .and_then(|host| host.disconnected_since)
                .unwrap_or(now)
        }),
        impaired: (!impaired.is_empty()).then(|| impaired.into()),
        agent: text(source.version_info().and_then(|info| info.agent_version())),
        registered_at: time(source.registered_at()).unwrap_or_default(),
        registered: resources(source.registered_resources()),
        remaining: resources(source.remaining_resources()),
        devices: source.gpu_devices().iter().map(device).collect(),
        task_count: amount(Some(
            source
                .running_tasks_count
                .saturating_add(source.pending_tasks_count),
        )),
        attributes: source.attributes().iter().map(attribute).collect(),
    }
}
