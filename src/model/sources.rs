//! Declares each source of a snapshot: its rows, its calls, its key in files, the names in it that
//! redaction replaces, and what a failure to read it can hide. `aws/sources.rs` has the other half.

use serde::{Deserialize, Serialize};

use super::{names, *};

/// What may go unseen when a source cannot be read. Exit statuses follow from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hides {
    Waits,
    /// Only when the question was narrowed to one service.
    WaitsOfOneService,
    /// Jobs that have no task yet, in a cluster that is known to be Batch's.
    Jobs,
    /// That a new task has a health check still to pass.
    UnreadyTasks,
    /// A rollout that is held with every task running.
    HeldRollouts,
    /// That running tasks fail their load balancer's check.
    FailingTargets,
    /// That they fail VPC Lattice's check, while ECS ignores it.
    LatticeTargets,
    /// That running tasks are on a dead host, and causes too.
    Hosts,
    /// That EC2 finds a host dead.
    StatusChecks,
    /// When a block that hosts are in is taken back, and causes too.
    Reclaims,
    /// That hosts are in a block at all, and causes too.
    BlockHosts,
    /// That a Spot host is being taken back, and causes too.
    SpotNotices,
    /// That a service answers with errors, cannot grow, or restarts in place.
    ServiceWarnings,
    /// The cause of a wait, or a finding of `check`.
    Causes,
    /// What lies behind a cause.
    Roots,
    Detail,
}

impl Hides {
    /// Whether `check` could miss a finding.
    pub fn findings(self, is_of_batch: bool) -> bool {
        match self {
            Self::Waits
            | Self::WaitsOfOneService
            | Self::UnreadyTasks
            | Self::Hosts
            | Self::Reclaims
            | Self::BlockHosts
            | Self::SpotNotices
            | Self::Causes => true,
            Self::Jobs => is_of_batch,
            Self::HeldRollouts
            | Self::FailingTargets
            | Self::LatticeTargets
            | Self::StatusChecks
            | Self::ServiceWarnings
            | Self::Roots
            | Self::Detail => false,
        }
    }
}

macro_rules! snapshot {
    ($(
        $(#[$doc:meta])* $kind:ident $field:ident: $key:ty => $row:ty, [$call:ident $(, $other_call:ident)*],
            stored as $stored:literal $(or $former:literal)?, names $names:path, hides $hides:ident;
    )*) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Snapshot {
            pub target: Target,
            /// By AWS's clock, when a read last succeeded.
            pub taken_at: Time,
            /// Set when only what concerns this service was read.
            pub scope: Option<ServiceName>,
            /// It is known to be the cluster of a compute environment.
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            pub is_of_queue: bool,
            /// The first reads are still under way.
            #[serde(skip)]
            pub loading: bool,
            /// The span for which the past is read too.
            #[serde(skip)]
            pub past: Option<Span>,
            /// The profile that commands which change something are to name. It is the config's.
            #[serde(skip)]
            pub change_profile: Option<Text>,
            #[serde(skip)]
            pub overspend: Option<Overspend>,
            /// The services, and the target groups as CloudWatch names them, that a firing alarm watches.
            #[serde(skip)]
            pub alarmed: std::sync::Arc<std::collections::BTreeSet<Text>>,
            $($(#[$doc])* #[serde(rename = $stored $(, alias = $former)?)] pub $field: Source<$key, $row>,)*
        }

        /// How a snapshot differs from the one before.
        #[derive(Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Delta {
            taken_at: Time,
            $(#[serde(rename = $stored, $(alias = $former,)? skip_serializing_if = "Option::is_none")]
            $field: Option<Edits<$key, $row>>,)*
        }

        /// Names a source of a snapshot.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum SourceKind { $($kind),* }

        impl SourceKind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The call that fills the source.
            pub fn call(self) -> &'static str {
                match self { $(Self::$kind => Call::$call.action()),* }
            }

            /// All that a read of it can make.
            pub fn calls(self) -> &'static [Call] {
                match self { $(Self::$kind => &[Call::$call $(, Call::$other_call)*]),* }
            }

            pub fn hides(self) -> Hides {
                match self { $(Self::$kind => Hides::$hides),* }
            }
        }

        impl Snapshot {
            pub fn delta_since(&self, before: &Self) -> Delta {
                Delta { taken_at: self.taken_at, $($field: self.$field.edits_since(&before.$field)),* }
            }

            pub fn differs_from(&self, other: &Self) -> bool {
                $(self.$field.edits_since(&other.$field).is_some())||*
            }

            pub fn apply(&mut self, delta: Delta) {
                self.taken_at = delta.taken_at;
                $(if let Some(edits) = delta.$field {
                    self.$field.apply(edits);
                })*
            }

            pub fn chosen_names(&self) -> ChosenNames {
                let mut names = ChosenNames::default();
                names.add("cluster", &self.target.cluster);
                names.add("profile", self.target.profile.as_deref().unwrap_or_default());
                $(for row in self.$field.values() {
                    $names(row, &mut names);
                })*
                names
            }

            pub fn source(&self, kind: SourceKind) -> &dyn AnySource {
                match kind { $(SourceKind::$kind => &self.$field),* }
            }

            pub fn source_mut(&mut self, kind: SourceKind) -> &mut dyn AnySource {
                match kind { $(SourceKind::$kind => &mut self.$field),* }
            }
        }
    };
}

snapshot! {
    Cluster clusters: ClusterName => Cluster, [DescribeClusters],
        stored as "clusters", names names::of_cluster, hides Causes;
    Services services: ServiceName => Service, [DescribeServices, ListServices],
        stored as "services", names names::of_service, hides Waits;
    /// Running, waiting, stopping and recently stopped.
    Tasks tasks: TaskId => Task, [DescribeTasks, ListTasks],
        stored as "tasks", names names::of_task, hides Waits;
    /// The services and hosts whose tasks were all read, ahead of the whole list.
    Listings listings: Text => (), [ListTasks, DescribeTasks],
        stored as "listings", names names::none, hides WaitsOfOneService;
    /// Of the services whose rollout may be held, or was undone.
    ServiceDeployments service_deployments: ServiceName => ServiceDeployment, [DescribeServiceDeployments],
        stored as "service_deployments", names names::of_service_deployment, hides HeldRollouts;
    /// `None` where no earlier deployment has succeeded.
    ServiceRevisions service_revisions: ServiceName => Option<RevisionPair>, [ListServiceDeployments, DescribeServiceRevisions],
        stored as "service_revisions", names names::of_revisions, hides Roots;
    /// The old tasks of a rollout that are protected from scale-in.
    Protections protections: TaskId => Protection, [GetTaskProtection],
        stored as "protections", names names::none, hides HeldRollouts;
    Definitions definitions: DefinitionId => Definition, [DescribeTaskDefinition],
        stored as "definitions", names names::of_definition, hides UnreadyTasks;
    Hosts hosts: HostId => Host, [DescribeContainerInstances, ListContainerInstances],
        stored as "hosts", names names::of_host, hides Hosts;
    /// Of the hosts that run tasks.
    StatusChecks status_checks: InstanceId => StatusChecks, [DescribeInstanceStatus],
        stored as "status_checks", names names::none, hides StatusChecks;
    /// The cluster's own, and those that queues join to it.
    Environments environments: ProviderName => Environment, [DescribeComputeEnvironments],
        stored as "environments", names names::of_environment, hides Jobs;
    Queues queues: QueueName => Queue, [DescribeJobQueues],
        stored as "queues", names names::of_queue, hides Jobs;
    EnvironmentGroups environment_groups: ProviderName => Vec<GroupName>, [DescribeAutoScalingGroups],
        stored as "environment_groups", names names::none, hides Causes;
    /// The other environments' clusters whose hosts and tasks are here too.
    Siblings siblings: ClusterName => (), [ListContainerInstances, DescribeContainerInstances, ListTasks, DescribeTasks],
        stored as "siblings", names names::none, hides Jobs;
    Fronts fronts: QueueName => Front, [GetJobQueueSnapshot],
        stored as "fronts", names names::none, hides Detail;
    /// The queues' live jobs, and those that they depend on.
    Jobs jobs: JobId => Job, [ListJobs, DescribeJobs],
        stored as "jobs", names names::of_job, hides Jobs;
    /// By ARN.
    SharePolicies share_policies: Text => SharePolicy, [DescribeSchedulingPolicies],
        stored as "share_policies", names names::of_share_policy, hides Causes;
    Consumables consumables: Text => Consumable, [DescribeConsumableResource, ListJobsByConsumableResource],
        stored as "consumables", names names::of_consumable, hides Causes;
    /// The newest active revision of each.
    JobDefinitions job_definitions: WorkloadId => JobSpec, [DescribeJobDefinitions],
        stored as "job_definitions", names names::of_job_spec, hides Causes;
    Providers providers: ProviderName => Provider, [DescribeCapacityProviders],
        stored as "providers", names names::of_provider, hides Causes;
    Groups groups: GroupName => Group, [DescribeAutoScalingGroups],
        stored as "groups", names names::of_group, hides Causes;
    /// Those with no provider that are meant for the cluster, and have members that are not in it.
    LoneGroups lone_groups: GroupName => (), [DescribeAutoScalingGroups, DescribeLaunchTemplateVersions, DescribeLaunchConfigurations],
        stored as "lone_groups", names names::none, hides Roots;
    Policies policies: GroupName => Vec<Policy>, [DescribePolicies],
        stored as "policies", names names::of_policies, hides Causes;
    Schedules schedules: GroupName => Vec<Text>, [DescribeScheduledActions],
        stored as "schedules", names names::of_schedules, hides Causes;
    Activities activities: ActivityId => Activity, [DescribeScalingActivities],
        stored as "activities", names names::none, hides Causes;
    Templates templates: GroupName => Template, [DescribeLaunchTemplateVersions, DescribeLaunchConfigurations],
        stored as "templates", names names::of_template, hides Causes;
    /// `None` is an instance that EC2 was asked about and does not know.
    Instances instances: InstanceId => Option<Instance>, [DescribeInstances],
        stored as "instances", names names::none, hides BlockHosts;
    Types types: TypeName => InstanceType, [DescribeInstanceTypes],
        stored as "types", names names::none, hides Causes;
    /// The zones that sell each type.
    Offerings offerings: TypeName => Vec<Zone>, [DescribeInstanceTypeOfferings],
        stored as "offerings", names names::none, hides Causes;
    /// Each image's name.
    Images images: ImageId => Text, [DescribeImages],
        stored as "images", names names::of_image, hides Causes;
    Subnets subnets: SubnetId => Subnet, [DescribeSubnets],
        stored as "subnets", names names::none, hides Causes;
    Reservations reservations: ReservationId => Reservation, [DescribeCapacityReservations],
        stored as "reservations", names names::none, hides Reclaims;
    /// Whether each block is an UltraServer.
    UltraServers ultraservers: ReservationId => bool, [DescribeCapacityBlocks],
        stored as "ultraservers", names names::none, hides Causes;
    Extensions extensions: ReservationId => Vec<ExtensionOffer>, [DescribeCapacityBlockExtensionOfferings],
        stored as "extensions", names names::none, hides Detail;
    /// When each Spot instance was told that it will be taken back.
    SpotNotices spot_notices: InstanceId => Time, [DescribeSpotInstanceRequests],
        stored as "spot_notices", names names::none, hides SpotNotices;
    /// The other clusters that members of this one's groups have joined.
    Strays strays: InstanceId => ClusterName, [ListContainerInstances, DescribeContainerInstances, ListClusters],
        stored as "strays", names names::of_other_cluster, hides Causes;
    /// CapacityProviderReservation.
    ReservationMetric reservation_metric: ProviderName => Series, [GetMetricData],
        stored as "demand", names names::none, hides Detail;
    /// Per cent busy, by instance id, or by task group where only that is published.
    Utilisation utilisation: Text => f64, [ListMetrics, GetMetricData],
        stored as "utilisation", names names::none, hides Detail;
    /// In vCPUs.
    Quotas quotas: QuotaCode => u32, [GetServiceQuota],
        stored as "quotas", names names::none, hides Causes;
    /// In vCPUs, over the whole account and region.
    QuotaUse quota_use: QuotaCode => u32, [GetMetricData],
        stored as "quota_use", names names::none, hides Detail;
    /// On-Demand, for an hour, in the region's currency.
    Prices prices: TypeName => f64, [GetProducts],
        stored as "prices", names names::none, hides Detail;
    SpotPrices spot_prices: TypeName => SpotPrices, [DescribeSpotPriceHistory],
        stored as "spot_prices", names names::none, hides Detail;
    /// By the key of an order.
    SpotScores spot_scores: Text => SpotScores, [GetSpotPlacementScores],
        stored as "spot_scores", names names::none, hides Detail;
    /// By the key of an order.
    BlockOffers block_offers: Text => Vec<BlockOffer>, [DescribeCapacityBlockOfferings],
        stored as "block_offers", names names::none, hides Detail;
    /// What each attribute-based group may launch. It can be too many, so no diagnosis rests on it.
    SelectedTypes selected_types: GroupName => Vec<TypeName>, [GetInstanceTypesFromInstanceRequirements, DescribeAutoScalingGroups],
        stored as "selected_types", names names::none, hides Detail;
    /// By `log_key`.
    Logs logs: Text => SiftedLog, [GetLogEvents, DescribeTasks],
        stored as "logs", names names::none, hides Roots;
    /// Whether each exists, by `Logs::group_key`.
    LogGroups log_groups: Text => bool, [DescribeLogGroups],
        stored as "log_groups", names names::none, hides Roots;
    BootLogs boot_logs: InstanceId => Vec<LogLine>, [GetConsoleOutput],
        stored as "boot_logs", names names::none, hides Roots;
    /// By ARN.
    TargetGroups target_groups: Text => TargetGroup, [DescribeTargetGroups, DescribeLoadBalancers],
        stored as "target_groups", names names::of_target_group, hides Roots;
    /// By the ARN of their target group, and in the order of their ids.
    Targets targets: Text => Vec<TargetHealth>, [DescribeTargetHealth],
        stored as "targets" or "failing_targets", names names::none, hides FailingTargets;
    /// The same, for VPC Lattice.
    LatticeTargets lattice_targets: Text => Vec<TargetHealth>, [ListTargets],
        stored as "lattice_targets", names names::none, hides LatticeTargets;
    /// For each target group's ARN, its load balancers as CloudWatch names them: `app/NAME/ID`.
    BalancersOfGroups balancers_of_groups: Text => Vec<Text>, [DescribeTargetGroups],
        stored as "balancers_of_groups", names names::of_balancers, hides FailingTargets;
    /// By ARN, where there are too many target groups to read each.
    TargetCounts target_counts: Text => TargetCounts, [GetMetricData],
        stored as "target_counts", names names::none, hides FailingTargets;
    /// By the ARN of a target group of a service that is rolling out.
    DeregistrationDelays deregistration_delays: Text => Secs, [DescribeTargetGroupAttributes],
        stored as "deregistration_delays", names names::none, hides Detail;
    /// `None` is a service that has no auto scaling.
    ScalableTargets scalable_targets: ServiceName => Option<ScalableTarget>, [DescribeScalableTargets],
        stored as "scalable_targets", names names::none, hides ServiceWarnings;
    /// The alarms in ALARM that may ask for more tasks. They say whose scaling is worth reading.
    FiringAlarms firing_alarms: ServiceName => Vec<Alarm>, [DescribeAlarms],
        stored as "firing_alarms", names names::of_alarms, hides ServiceWarnings;
    ScalingPolicies scaling_policies: ServiceName => Vec<ScalingPolicy>, [DescribeScalingPolicies],
        stored as "scaling_policies", names names::of_scaling_policies, hides ServiceWarnings;
    /// Those of its policies.
    Alarms alarms: ServiceName => Vec<Alarm>, [DescribeAlarms, GetMetricData],
        stored as "alarms", names names::of_alarms, hides ServiceWarnings;
    /// Newest first, with the decisions not to scale.
    ScalingActivities scaling_activities: ServiceName => Vec<ScalingActivity>, [DescribeServiceScalingActivities],
        stored as "scaling_activities", names names::of_scaling_activities, hides ServiceWarnings;
    ScheduledActions scheduled_actions: ServiceName => Vec<ScheduledAction>, [DescribeServiceScheduledActions],
        stored as "scheduled_actions", names names::of_scheduled_actions, hides Detail;
    RecentErrors recent_errors: ServiceName => RecentErrors, [GetMetricData],
        stored as "recent_errors", names names::none, hides ServiceWarnings;
    Loads loads: ServiceName => Load, [GetMetricData],
        stored as "loads", names names::none, hides ServiceWarnings;
    /// The highest RestartCount among a service's containers, which counts from its task's start.
    RestartCounts restart_counts: ServiceName => Readings, [ListMetrics, GetMetricData],
        stored as "restart_counts", names names::none, hides Detail;
    /// Newest first: the latest, and those at the start of its deployment.
    ServiceChanges service_changes: ServiceName => Vec<ServiceChange>, [LookupEvents],
        stored as "service_changes", names names::of_service_changes, hides Roots;
    RouteTables route_tables: VpcId => Vec<RouteTable>, [DescribeRouteTables],
        stored as "route_tables", names names::none, hides Roots;
    /// Only those that are available, and lead to a service of AWS in this region.
    Endpoints endpoints: VpcId => Vec<VpcEndpoint>, [DescribeVpcEndpoints],
        stored as "endpoints", names names::none, hides Roots;
    NatGateways nat_gateways: VpcId => Vec<NatGateway>, [DescribeNatGateways],
        stored as "nat_gateways", names names::none, hides Roots;
    NetworkAcls network_acls: VpcId => Vec<NetworkAcl>, [DescribeNetworkAcls],
        stored as "network_acls", names names::none, hides Roots;
    SecurityGroups security_groups: SecurityGroupId => SecurityGroup, [DescribeSecurityGroups],
        stored as "security_groups", names names::none, hides Roots;
    /// By the id of their file system.
    MountTargets mount_targets: Text => Vec<MountTarget>, [DescribeNetworkInterfaces],
        stored as "mount_targets", names names::none, hides Roots;
    /// By the name of an image.
    Repositories repositories: Text => Repository, [DescribeStoredImages],
        stored as "repositories", names names::of_repository, hides Roots;
    /// By the name of a `TrailEvent`, newest first.
    Changes changes: Text => Vec<TrailEntry>, [LookupEvents],
        stored as "changes", names names::of_changes, hides Roots;
    RefusedRuns refused_runs: WorkloadId => RefusedRuns, [LookupEvents],
        stored as "refused_runs", names names::of_refused_runs, hides Roots;

    /// Since when each holds events. `None` where its log group does not exist.
    Archives archives: Archive => Option<Time>, [DescribeLogGroups],
        stored as "archives", names names::none, hides Roots;
    Archived archived: Archive => Archived, [FilterLogEvents],
        stored as "archived", names names::of_archived, hides Roots;
    /// Newest first.
    PastDeployments past_deployments: ServiceName => Vec<PastDeployment>, [ListServiceDeployments, DescribeServiceDeployments, DescribeServiceRevisions],
        stored as "past_deployments", names names::of_past_deployments, hides Roots;
    /// Newest first.
    PastScaling past_scaling: ServiceName => Vec<ScalingActivity>, [DescribeServiceScalingActivities],
        stored as "past_scaling", names names::of_scaling_activities, hides Roots;
    PastActivities past_activities: GroupName => Vec<Activity>, [DescribeScalingActivities],
        stored as "past_activities", names names::none, hides Roots;
    /// By the name of an alarm, oldest first.
    AlarmHistory alarm_history: Text => Vec<AlarmChange>, [DescribeAlarmHistory],
        stored as "alarm_history", names names::none, hides Roots;
    /// Newest first.
    PastChanges past_changes: ServiceName => Vec<ServiceChange>, [LookupEvents],
        stored as "past_changes", names names::of_service_changes, hides Roots;
    /// StopTask calls.
    TaskStops task_stops: TaskId => TrailEntry, [LookupEvents],
        stored as "task_stops", names names::of_call, hides Roots;
    PastLoads past_loads: ServiceName => Load, [GetMetricData],
        stored as "past_loads", names names::none, hides Roots;
    PastJobs past_jobs: QueueName => Vec<Job>, [ListJobs, DescribeJobs],
        stored as "past_jobs", names names::of_jobs, hides Roots;
}
