//! One cluster at one moment.

use serde::{Deserialize, Serialize};

use super::*;

/// One cluster in one account and region.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    pub account: AccountId,
    pub region: Region,
    pub cluster: ClusterName,
    /// The profile that it was read with, for the commands that we suggest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Text>,
}

impl Target {
    /// The same for every profile that reaches the cluster.
    pub fn key(&self) -> String {
        format!("{}/{}/{}", self.account, self.region, self.cluster)
    }

    pub fn partition(&self) -> &'static str {
        match &*self.region {
            region if region.starts_with("cn-") => "aws-cn",
            region if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        }
    }

    pub fn task_arn(&self, task: &TaskId) -> String {
        format!(
            "arn:{}:ecs:{}:{}:task/{}/{task}",
            self.partition(),
            self.region,
            self.account,
            self.cluster
        )
    }
}

macro_rules! snapshot {
    ($($(#[$doc:meta])* $kind:ident $field:ident: $key:ty => $row:ty, $call:literal;)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Snapshot {
            pub target: Target,
            /// By AWS's clock, when a read last succeeded.
            pub taken_at: Time,
            /// Set when only what concerns this service was read.
            pub scope: Option<ServiceName>,
            /// The first reads are still under way.
            #[serde(skip)]
            pub loading: bool,
            $($(#[$doc])* pub $field: Source<$key, $row>,)*
        }

        /// How a snapshot differs from the one before.
        #[derive(Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Delta {
            taken_at: Time,
            $(#[serde(skip_serializing_if = "Option::is_none")] $field: Option<Edits<$key, $row>>,)*
        }

        /// Names a source of a snapshot.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind),* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The call that fills the source.
            pub fn call(self) -> &'static str {
                match self { $(Self::$kind => $call),* }
            }
        }

        impl Snapshot {
            pub fn delta_since(&self, before: &Self) -> Delta {
                Delta { taken_at: self.taken_at, $($field: self.$field.edits_since(&before.$field)),* }
            }

            pub fn apply(&mut self, delta: Delta) {
                self.taken_at = delta.taken_at;
                $(delta.$field.into_iter().for_each(|edits| self.$field.apply(edits));)*
            }

            pub fn source(&self, kind: Kind) -> &dyn AnySource {
                match kind { $(Kind::$kind => &self.$field),* }
            }

            pub fn source_mut(&mut self, kind: Kind) -> &mut dyn AnySource {
                match kind { $(Kind::$kind => &mut self.$field),* }
            }
        }
    };
}

snapshot! {
    Cluster clusters: ClusterName => Cluster, "ecs:DescribeClusters";
    Services services: ServiceName => Service, "ecs:DescribeServices";
    /// Running, waiting, stopping and recently stopped.
    Tasks tasks: TaskId => Task, "ecs:DescribeTasks";
    /// The services and hosts whose tasks were all read, ahead of the whole list.
    Listings listings: Text => (), "ecs:ListTasks";
    Definitions definitions: DefinitionId => Definition, "ecs:DescribeTaskDefinition";
    Hosts hosts: HostId => Host, "ecs:DescribeContainerInstances";
    Providers providers: ProviderName => Provider, "ecs:DescribeCapacityProviders";
    Groups groups: GroupName => Group, "autoscaling:DescribeAutoScalingGroups";
    Policies policies: GroupName => Vec<Policy>, "autoscaling:DescribePolicies";
    Schedules schedules: GroupName => Vec<Text>, "autoscaling:DescribeScheduledActions";
    Activities activities: ActivityId => Activity, "autoscaling:DescribeScalingActivities";
    Templates templates: GroupName => Template, "ec2:DescribeLaunchTemplateVersions";
    /// `None` is an instance that EC2 was asked about and does not know.
    Instances instances: InstanceId => Option<Instance>, "ec2:DescribeInstances";
    Types types: TypeName => InstanceType, "ec2:DescribeInstanceTypes";
    /// The zones that sell each type.
    Offerings offerings: TypeName => Vec<Zone>, "ec2:DescribeInstanceTypeOfferings";
    /// Each image's name.
    Images images: ImageId => Text, "ec2:DescribeImages";
    Subnets subnets: SubnetId => Subnet, "ec2:DescribeSubnets";
    Reservations reservations: ReservationId => Reservation, "ec2:DescribeCapacityReservations";
    /// Whether each block is an UltraServer.
    UltraServers ultraservers: ReservationId => bool, "ec2:DescribeCapacityBlocks";
    Extensions extensions: ReservationId => Vec<ExtensionOffer>, "ec2:DescribeCapacityBlockExtensionOfferings";
    /// When each Spot instance was told that it will be taken back.
    SpotNotices spot_notices: InstanceId => Time, "ec2:DescribeSpotInstanceRequests";
    /// The other clusters that members of this one's groups have joined.
    Strays strays: InstanceId => ClusterName, "ecs:ListContainerInstances";
    /// CapacityProviderReservation.
    Demand demand: ProviderName => Series, "cloudwatch:GetMetricData";
    /// Per cent busy, by instance id, or by task group where only that is published.
    Utilisation utilisation: Text => f64, "cloudwatch:ListMetrics";
    /// In vCPUs.
    Quotas quotas: QuotaCode => u32, "servicequotas:GetServiceQuota";
    /// In vCPUs, over the whole account and region.
    QuotaUse quota_use: QuotaCode => u32, "cloudwatch:GetMetricData";
    /// On-Demand dollars an hour.
    Prices prices: TypeName => f64, "pricing:GetProducts";
}

impl Snapshot {
    pub fn is_whole(&self, kind: Kind) -> bool {
        self.source(kind).status().is_whole(self.taken_at)
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        self.clusters.values().next()
    }

    /// Whether every task of a workload, or on a host, is here.
    pub fn knows_tasks_of(&self, workload_or_host: &str) -> bool {
        self.is_whole(Kind::Tasks)
            || (self.listings.status.error.is_none()
                && self.listings.get(workload_or_host).is_some())
    }

    pub fn instance(&self, id: &str) -> Option<&Instance> {
        self.instances.get(id)?.as_ref()
    }

    /// EC2 was asked, and no longer runs it.
    pub fn is_gone(&self, id: &str) -> bool {
        self.instances
            .get(id)
            .is_some_and(|known| known.as_ref().is_none_or(|instance| instance.gone))
    }

    pub fn group_of(&self, provider: &Provider) -> Option<&Group> {
        self.groups.get(provider.group.as_ref()?)
    }

    /// The strategy that a deployment runs under: its own, or the cluster's default.
    pub fn strategy_of<'a>(&'a self, deployment: &'a Deployment) -> &'a [Share] {
        match self.cluster() {
            Some(cluster) if deployment.strategy.is_empty() && deployment.launch_type.is_none() => {
                &cluster.default_strategy
            }
            _ => &deployment.strategy,
        }
    }

    /// The attribute-based selection that a group uses, if any.
    pub fn requirements_of<'a>(&'a self, group: &'a Group) -> Option<&'a Requirements> {
        let of_template = || {
            self.templates
                .get(&group.name)?
                .requirements
                .as_ref()
                .filter(|_| group.types.is_empty())
        };
        group.requirements.as_ref().or_else(of_template)
    }

    /// The types that a group would launch now. Empty when they are not known by name.
    pub fn launch_types<'a>(&'a self, group: &'a Group) -> &'a [TypeName] {
        match (self.requirements_of(group), self.templates.get(&group.name)) {
            (Some(requirements), _) => requirements.named_types(),
            (None, Some(template)) if group.types.is_empty() => template.type_name.as_slice(),
            (None, _) => &group.types,
        }
    }

    pub fn market_of(&self, group: &Group) -> Market {
        match self.templates.get(&group.name) {
            _ if group.buys_spot => Market::Spot,
            Some(template) => template.market,
            None => Market::OnDemand,
        }
    }

    /// The reservations that a group launches into.
    pub fn reservations_of<'a>(
        &'a self,
        group: &'a Group,
    ) -> impl Iterator<Item = &'a ReservationId> {
        group.reservations.iter().chain(
            self.templates
                .get(&group.name)
                .and_then(|t| t.reservation.as_ref()),
        )
    }

    /// The reservations that this cluster's groups target or its instances run in.
    pub fn reservations_used(&self) -> std::collections::BTreeSet<&ReservationId> {
        let running = self
            .instances
            .values()
            .flatten()
            .filter(|instance| !instance.gone);
        let targeted = self
            .groups
            .values()
            .flat_map(|group| self.reservations_of(group));
        running
            .filter_map(|instance| instance.reservation.as_ref())
            .chain(targeted)
            .collect()
    }

    /// The vCPU quotas that a group's launches count against.
    pub fn quotas_of(&self, group: &Group) -> Vec<QuotaClass> {
        let markets = [
            Some(self.market_of(group)),
            (group.on_demand_base > 0).then_some(Market::OnDemand),
        ];
        let of_type = |name: &TypeName| markets.map(|market| QuotaClass::of(name, market?));
        let mut classes: Vec<_> = self
            .launch_types(group)
            .iter()
            .flat_map(of_type)
            .flatten()
            .collect();
        classes.sort();
        classes.dedup();
        classes
    }
}
