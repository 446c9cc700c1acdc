//! Task definitions, less everything that could be secret.

use serde::{Deserialize, Serialize};

use super::{Cpu, DefinitionId, GpuRequest, MiB, Secs, Setting, Text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub id: DefinitionId,
    pub cpu: Option<Cpu>,
    pub memory: Option<MiB>,
    pub awsvpc: bool,
    /// As hosts spell it: `x86_64` or `arm64`.
    pub architecture: Option<Text>,
    pub attributes: Vec<(Text, Option<Text>)>,
    pub member_of: Vec<Text>,
    pub containers: Vec<ContainerDefinition>,
    /// The ids of its EFS volumes.
    pub file_systems: Vec<Text>,
    pub runs_on_managed_instances: bool,
    pub requires_fargate: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub requires_ec2: bool,
    /// ECS registered it, and did not find it compatible with Fargate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unfit_for_fargate: bool,
    /// `None` if it does not say.
    pub is_for_windows: Option<bool>,
    pub needs_neuron: bool,
    /// Present once it is INACTIVE: the names of the fields that a copy must be registered with.
    pub deregistered_fields: Option<Vec<Text>>,
    /// Every field, for comparing it with another. Empty in the first files, and where only the checks
    /// needed it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<Setting>,
}

impl Definition {
    /// Without its status, which can change, and its settings, of which the hidden ones can be compared only
    /// within one run.
    pub fn for_checks(&self) -> Self {
        Self {
            deregistered_fields: None,
            settings: Vec::new(),
            ..self.clone()
        }
    }

    pub fn is_whole(&self) -> bool {
        !self.settings.is_empty()
    }

    pub fn container(&self, name: &str) -> Option<&ContainerDefinition> {
        self.containers
            .iter()
            .find(|container| container.name == *name)
    }

    /// `container` is empty for a field of the task.
    pub fn setting(&self, container: &str, field: &str) -> Option<&Text> {
        let mut settings = self.settings.iter();
        Some(
            &settings
                .find(|each| each.container == *container && each.field == *field)?
                .value,
        )
    }

    pub fn health_check(&self) -> Option<&HealthCheck> {
        self.containers
            .iter()
            .filter(|container| container.essential)
            .find_map(|container| container.health.as_ref())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContainerDefinition {
    pub name: Text,
    pub image: Text,
    pub essential: bool,
    pub size: ContainerSize,
    /// Fixed host ports only.
    pub ports: Vec<Port>,
    /// The first and the last container port of each mapping. `None` if they are not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exposed_ports: Option<Vec<(u16, u16)>>,
    pub health: Option<HealthCheck>,
    pub stop_timeout: Option<Secs>,
    pub logs: Option<Logs>,
    /// The ARNs or names of its secrets, never their values.
    pub secret_sources: Vec<Text>,
    pub shared_memory: Option<MiB>,
    /// An environment variable's name starts with `NVIDIA_` or `CUDA_`.
    pub names_gpu_variable: bool,
    pub depends_on: Vec<Dependency>,
    /// The agent restarts it when it exits, and its task goes on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restarts_in_place: bool,
}

/// What another container must reach before this one starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub container: Text,

    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    Start,
    Complete,
    Success,
    Healthy,
}

/// What a container asks for, in its definition or in a task's overrides.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContainerSize {
    pub cpu: Option<Cpu>,
    pub memory: Option<MiB>,
    pub memory_reservation: Option<MiB>,
    pub gpu: Option<GpuRequest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Port {
    Tcp(u16),
    Udp(u16),
}

impl Port {
    /// The host port that a mapping always takes, if any.
    pub fn fixed(
        network_mode: &str,
        container: Option<i64>,
        host: Option<i64>,
        protocol: &str,
    ) -> Option<Self> {
        let number = match network_mode {
            "awsvpc" | "none" => None,
            "host" => container.or(host),
            _ => host,
        };
        let number = u16::try_from(number?).ok().filter(|number| *number != 0)?;
        Some(if protocol.eq_ignore_ascii_case("udp") {
            Self::Udp(number)
        } else {
            Self::Tcp(number)
        })
    }
}

impl std::fmt::Display for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tcp(number) => write!(f, "{number}/tcp"),
            Self::Udp(number) => write!(f, "{number}/udp"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HealthCheck {
    pub start_period: Secs,
    pub interval: Secs,
    pub retries: u32,
}

impl HealthCheck {
    /// How long a container may take to pass before ECS calls it unhealthy.
    pub fn allowance(&self) -> Secs {
        self.start_period + self.interval * i64::from(self.retries)
    }
}

/// Where the `awslogs` driver writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Logs {
    pub group: Text,
    pub region: Option<Text>,
    pub stream_prefix: Option<Text>,
    /// The group need not exist yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub creates_group: bool,
}

impl Logs {
    /// `REGION:NAME`. The region is empty where it is the cluster's.
    pub fn group_key(&self) -> Text {
        format!(
            "{}:{}",
            self.region.as_deref().unwrap_or_default(),
            self.group
        )
        .into()
    }
}

pub fn is_gpu_variable(name: &str) -> bool {
    name.starts_with("NVIDIA_") || name.starts_with("CUDA_")
}

/// The ends of a `containerPortRange`, such as `8000-8010`.
pub fn port_range(text: &str) -> Option<(u16, u16)> {
    let (low, high) = text.split_once('-')?;
    Some((low.parse().ok()?, high.parse().ok()?))
}
