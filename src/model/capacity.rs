//! Where hosts come from: providers, groups, launch templates, reservations and quotas.

use serde::{Deserialize, Serialize};

use super::{
    ActivityId, ClusterName, GroupName, ImageId, InstanceId, Keeper, Market, MiB, MixedPolicy,
    ProviderName, ReservationId, Secs, SubnetId, TemplateVersion, Text, Time, TypeName, Zone,
};

impl ProviderName {
    pub fn is_fargate(&self) -> bool {
        matches!(&**self, "FARGATE" | "FARGATE_SPOT")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provider {
    pub name: ProviderName,
    pub group: Option<GroupName>,
    /// `None` when managed scaling is off.
    pub scaling: Option<ManagedScaling>,
    /// The settings that managed scaling has while it is off.
    pub dormant_scaling: Option<ManagedScaling>,
    pub termination_protection: Option<bool>,
    pub kept_by: Option<Keeper>,
    pub managed_draining: bool,
    /// Present for ECS Managed Instances, which has no group.
    pub managed_instances: Option<Requirements>,
    /// Of Managed Instances.
    pub market: Market,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ManagedScaling {
    pub target: u32,
    pub warmup: Secs,
    pub smallest_step: Option<u32>,
    pub largest_step: Option<u32>,
}

/// Attribute-based selection of instance types.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirements {
    /// Names, or patterns with `*`.
    pub allowed: Vec<TypeName>,
    pub max_vcpus: Option<u32>,
    pub max_memory: Option<MiB>,
    pub max_gpus: Option<u32>,
}

impl Requirements {
    /// The types, if the list names each one.
    pub fn named_types(&self) -> &[TypeName] {
        if self.allowed.iter().any(|name| name.contains('*')) {
            &[]
        } else {
            &self.allowed
        }
    }
}

/// An Auto Scaling group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Group {
    pub name: GroupName,
    pub min: u32,
    pub max: u32,
    pub desired: u32,
    pub zones: Vec<Zone>,
    pub subnets: Vec<SubnetId>,
    pub members: Vec<Member>,
    /// Process names, each with the reason given.
    pub suspended: Vec<(Text, Text)>,
    pub managed_tag: bool,
    pub template: Option<TemplateRef>,
    /// The types that override the template's.
    pub types: Vec<TypeName>,
    pub requirements: Option<Requirements>,
    /// `None` if it has no such policy, or one with parts that we could not give back.
    pub mixed_policy: Option<MixedPolicy>,
    pub in_placement_group: bool,
    pub has_warm_pool: bool,
    pub kept_by: Option<Keeper>,
    pub weighted: bool,
    /// A mixed group that buys Spot above its On-Demand base.
    pub buys_spot: bool,
    pub on_demand_base: u32,
    pub reservations: Vec<ReservationId>,
    /// It launches On-Demand once its reservations are full or gone.
    pub reservations_first: bool,
    /// As AWS spells it.
    pub reservation_preference: Option<Text>,
    pub targets_resource_group: bool,
    /// When a setting that bears on growth was seen to change. AWS does not say, so only a poller knows.
    pub changed_at: Option<Time>,
}

/// The processes of a group whose suspension can make a task wait.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter, strum::IntoStaticStr,
)]
pub enum Process {
    AlarmNotification,
    HealthCheck,
    Launch,
    ReplaceUnhealthy,
    Terminate,
}

impl Group {
    /// Notes a change from the group as it was last read.
    pub fn after(self, before: Option<&Self>, now: Time) -> Self {
        let same = |old: &Self| {
            (
                old.max,
                &old.types,
                &old.suspended,
                old.managed_tag,
                &old.template,
            ) == (
                self.max,
                &self.types,
                &self.suspended,
                self.managed_tag,
                &self.template,
            )
        };
        Self {
            changed_at: before.and_then(|old| if same(old) { old.changed_at } else { Some(now) }),
            ..self
        }
    }

    /// Whether it has a mixed instances policy, whether or not that was kept.
    pub fn is_mixed(&self) -> bool {
        self.mixed_policy.is_some()
            || !self.types.is_empty()
            || self.requirements.is_some()
            || self.buys_spot
            || self.on_demand_base > 0
    }

    /// Its launch template, as it names it: the version may be `$Latest`.
    pub fn template_version(&self) -> Option<TemplateVersion> {
        match self.template.as_ref()? {
            TemplateRef::Template { id, name, version } => Some(TemplateVersion::new(
                id.as_deref(),
                name.as_deref(),
                version,
            )),
            TemplateRef::Configuration(_) => None,
        }
    }

    /// The reason given, if the process is suspended.
    pub fn suspension(&self, process: Process) -> Option<&Text> {
        let wanted: &str = process.into();
        let (_, reason) = self.suspended.iter().find(|(name, _)| name == wanted)?;
        Some(reason)
    }

    /// The suspended processes that keep it from replacing a dead member.
    pub fn suspended_replacement(&self) -> Vec<Process> {
        let needed = [
            Process::HealthCheck,
            Process::ReplaceUnhealthy,
            Process::Terminate,
        ];
        needed
            .into_iter()
            .filter(|process| self.suspends(*process))
            .collect()
    }

    pub fn suspends(&self, process: Process) -> bool {
        self.suspension(process).is_some()
    }

    /// The members that count towards the desired capacity.
    pub fn counted(&self) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(|member| member.lifecycle.starts_with("Pending") || member.in_service())
    }

    pub fn size(&self) -> u32 {
        self.counted().fold(0, |size, member| {
            size.saturating_add(member.weight.unwrap_or(1))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TemplateRef {
    Template {
        id: Option<Text>,
        name: Option<Text>,
        version: Text,
    },
    Configuration(Text),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    pub instance: InstanceId,
    pub type_name: TypeName,
    pub lifecycle: Text,
    pub healthy: bool,
    pub weight: Option<u32>,
    pub template_id: Option<Text>,
    pub template_version: Option<Text>,
}

impl Member {
    pub fn in_service(&self) -> bool {
        self.lifecycle == "InService"
    }

    pub fn held_by_hook(&self) -> bool {
        self.lifecycle.starts_with("Pending:")
    }
}

/// The launch template version, or launch configuration, that a group would use now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Template {
    pub name: Text,
    pub version: Option<Text>,
    pub created_at: Time,
    /// An id, or `resolve:ssm:…`.
    pub image: Option<ImageId>,
    pub type_name: Option<TypeName>,
    pub requirements: Option<Requirements>,
    pub market: Market,
    pub reservation: Option<ReservationId>,
    /// The `ECS_CLUSTER` that its user data sets. The script itself is not kept.
    pub joins: Option<ClusterName>,
    /// Whether its user data names a package of the ECS agent.
    pub installs_agent: Option<bool>,
    /// The size of its first volume, if it sets one.
    pub volume_gib: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub name: Text,
    pub enabled: bool,
    pub target: Option<f64>,
    pub tracks_reservation: bool,
}

impl Policy {
    /// An old provider's policy comes from a scaling plan, and is known only by its metric.
    pub fn is_managed(&self) -> bool {
        self.is_named_by_ecs() || self.tracks_reservation
    }

    pub fn is_named_by_ecs(&self) -> bool {
        self.name.starts_with("ECSManagedAutoScalingPolicy")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ActivityStatus {
    #[default]
    Successful,
    Failed,
    Cancelled,
    WarmingUp,
    InProgress,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    pub id: ActivityId,
    pub group: GroupName,
    pub at: Time,
    pub ended_at: Option<Time>,
    pub status: ActivityStatus,
    pub description: Text,
    pub cause: Text,
    pub message: Text,
    pub zone: Option<Zone>,
}

impl Activity {
    /// A launch into the group itself, rather than into its warm pool.
    pub fn is_launch(&self) -> bool {
        self.description.starts_with("Launching") && !self.description.contains("into warm pool")
    }

    pub fn is_failed_launch(&self) -> bool {
        self.is_launch()
            && matches!(
                self.status,
                ActivityStatus::Failed | ActivityStatus::Cancelled
            )
    }

    pub fn is_delivered_launch(&self) -> bool {
        self.is_launch()
            && matches!(
                self.status,
                ActivityStatus::Successful | ActivityStatus::WarmingUp
            )
    }

    pub fn is_spot_reclaim(&self) -> bool {
        self.cause.contains("Spot Instance interruption")
    }

    /// When it had its outcome. A launch that a hook abandons fails long after it began.
    pub fn decided_at(&self) -> Time {
        match self.status {
            ActivityStatus::Cancelled => self.ended_at.unwrap_or(self.at),
            _ => self.at,
        }
    }

    pub fn instance(&self) -> Option<&str> {
        self.description
            .split([' ', '.'])
            .find(|word| word.starts_with("i-"))
    }

    /// Each change of the desired capacity that the cause records: when, from, to.
    pub fn desired_changes(&self) -> impl Iterator<Item = (Time, u32, u32)> {
        self.cause.split("At ").filter_map(|sentence| {
            let at: jiff::Timestamp = sentence.split(' ').next()?.parse().ok()?;
            let (from, to) = sentence
                .split_once("changing the desired capacity from ")?
                .1
                .split_once(" to ")?;
            let to = to.split(|c: char| !c.is_ascii_digit()).next()?;
            Some((Time(at.as_second()), from.parse().ok()?, to.parse().ok()?))
        })
    }
}

/// A Capacity Reservation or Capacity Block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reservation {
    pub id: ReservationId,
    pub is_block: bool,
    pub interruptible: bool,
    pub state: Text,
    pub type_name: TypeName,
    pub zone: Zone,
    /// The number bought, even before a block starts.
    pub count: u32,
    pub available: u32,
    pub starts_at: Time,
    pub ends_at: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExtensionOffer {
    pub id: Text,
    pub hours: u32,
    pub fee: Text,
    pub currency: Text,
}

/// Spelled as in the `AWS/Usage` metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum QuotaService {
    #[strum(serialize = "EC2")]
    Ec2,
    Fargate,
}

impl QuotaService {
    /// Its name in Service Quotas.
    pub fn code(self) -> &'static str {
        match self {
            Self::Ec2 => "ec2",
            Self::Fargate => "fargate",
        }
    }
}

/// A vCPU quota.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QuotaClass {
    pub service: QuotaService,
    pub code: &'static str,
    /// Its `Class` in the `AWS/Usage` metrics.
    pub usage_class: &'static str,
}

impl QuotaClass {
    pub const FARGATE: Self = Self::new(QuotaService::Fargate, "L-3032A538", "Standard/OnDemand");
    pub const OF_EC2: [Self; 6] = [
        Self::new(QuotaService::Ec2, "L-DB2E81BA", "G/OnDemand"),
        Self::new(QuotaService::Ec2, "L-3819A6DF", "G/Spot"),
        Self::new(QuotaService::Ec2, "L-417A185B", "P/OnDemand"),
        Self::new(QuotaService::Ec2, "L-7212CCBC", "P/Spot"),
        Self::new(QuotaService::Ec2, "L-1216C47A", "Standard/OnDemand"),
        Self::new(QuotaService::Ec2, "L-34B43A08", "Standard/Spot"),
    ];

    const fn new(service: QuotaService, code: &'static str, usage_class: &'static str) -> Self {
        Self {
            service,
            code,
            usage_class,
        }
    }

    pub fn with_code(code: &str) -> Option<Self> {
        Self::OF_EC2
            .into_iter()
            .chain([Self::FARGATE])
            .find(|class| class.code == code)
    }

    pub fn of(type_name: &str, market: Market) -> Option<Self> {
        let family = match type_name.split(|c: char| !c.is_ascii_alphabetic()).next()? {
            "g" | "gr" | "vt" => "G",
            "p" => "P",
            "a" | "c" | "d" | "h" | "i" | "m" | "r" | "t" | "z" => "Standard",
            _ => return None,
        };
        let market = match market {
            Market::OnDemand => "OnDemand",
            Market::Spot => "Spot",
            Market::Block => return None,
        };
        Self::OF_EC2
            .into_iter()
            .find(|class| class.usage_class.split_once('/') == Some((family, market)))
    }
}

/// A metric's points, oldest first.
pub type Series = Vec<(Time, f64)>;
