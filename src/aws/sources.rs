//! Declares how each source is read, how often, and when its rows are forgotten.
//! `model/sources.rs` has the other half. Leaving any of it out does not compile.

use std::collections::HashSet;

use futures::future::LocalBoxFuture;

use super::{
    Api,
    api::Read,
    job::{Part, Want},
    read::{
        archives, autoscaling, balancers, batch, cloudwatch, cluster, definitions, ec2, hosts,
        images, jobs, load, logs, market, network, past, prices, rollouts, service_scaling, tasks,
        trail,
    },
    store::{Store, each},
    wants::{self, Planner},
};
use crate::model::*;

type ReadRows =
    for<'a> fn(&'a Api, &'a Store, &'a Part, &'a [Text]) -> LocalBoxFuture<'a, Read<()>>;

pub struct Declaration {
    /// Which of its rows to read, and how often.
    pub plan: fn(&mut Planner),
    pub read: ReadRows,
    /// Forgets the rows that nothing refers to any longer, so that memory stays flat.
    pub prune: fn(&mut Snapshot, &[Want]),
    /// The source that says which of its rows there are.
    pub follows: Option<SourceKind>,
    pub cost: Cost,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cost {
    Ordinary,
    /// AWS charges for it, or allows very few.
    Costly,
}

/// For a source whose read drops what AWS no longer lists.
fn by_its_read(_: &mut Snapshot, _: &[Want]) {}

/// For a source that can grow no larger than a catalogue of AWS's.
fn never(_: &mut Snapshot, _: &[Want]) {}

fn keys_of(wanted: &[Want], kind: SourceKind) -> HashSet<&str> {
    let is_read = |want: &&Want| want.job.kind == kind && want.job.part != Part::LeftOut;
    let of_kind = wanted.iter().filter(is_read);
    of_kind
        .flat_map(|want| &want.keys)
        .map(|key| &**key)
        .collect()
}

/// Keeps the rows of a field whose keys are still wanted of a source.
macro_rules! as_wanted {
    ($field:ident, $kind:ident) => {
        |snapshot, wanted| {
            let keys = keys_of(wanted, SourceKind::$kind);
            snapshot.$field.retain(|key, _| keys.contains(&**key));
        }
    };
}

/// Keeps all the rows of a field for as long as a source is wanted.
macro_rules! while_wanted {
    ($field:ident, $kind:ident) => {
        |snapshot, wanted| {
            let is_wanted = wanted.iter().any(|want| want.job.kind == SourceKind::$kind);
            snapshot.$field.retain(|_, _| is_wanted);
        }
    };
}

/// Keeps the rows of a field whose reservations still exist.
macro_rules! with_reservations {
    ($field:ident) => {
        |snapshot, _| {
            let reservations = &snapshot.reservations;
            snapshot
                .$field
                .retain(|id, _| reservations.get(id).is_some());
        }
    };
}

fn prune_definitions(snapshot: &mut Snapshot, _: &[Want]) {
    let deployments = snapshot
        .services
        .values()
        .flat_map(|service| &service.deployments);
    let mut used: HashSet<_> = deployments
        .map(|deployment| &deployment.definition)
        .collect();
    used.extend(
        snapshot
            .tasks
            .values()
            .chain(snapshot.archived.values().flat_map(|read| &read.tasks))
            .map(|task| &task.definition),
    );
    let pairs = snapshot.service_revisions.values().flatten();
    used.extend(pairs.map(|pair| &pair.last_good.definition));
    snapshot.definitions.retain(|id, _| used.contains(id));
}

fn prune_siblings(snapshot: &mut Snapshot, wanted: &[Want]) {
    let names = keys_of(wanted, SourceKind::Siblings);
    if snapshot
        .siblings
        .iter()
        .all(|(name, ())| names.contains(&**name))
    {
        return;
    }
    let stays =
        |cluster: &Option<ClusterName>| cluster.as_deref().is_none_or(|name| names.contains(name));
    snapshot.hosts.retain(|_, host| stays(&host.cluster));
    snapshot.tasks.retain(|_, task| stays(&task.cluster));
    snapshot.siblings.retain(|name, ()| names.contains(&**name));
}

fn prune_jobs(snapshot: &mut Snapshot, _: &[Want]) {
    let waiting = snapshot.jobs.values().filter(|job| job.waiting() > 0);
    let awaited: HashSet<_> = waiting.flat_map(|job| job.depends_on.clone()).collect();
    let queues = &snapshot.queues;
    snapshot.jobs.retain(|id, job| {
        awaited.contains(id) || (!job.state.has_ended() && queues.get(&job.queue).is_some())
    });
}

fn prune_activities(snapshot: &mut Snapshot, wanted: &[Want]) {
    let groups = keys_of(wanted, SourceKind::Groups);
    snapshot
        .activities
        .retain(|_, activity| groups.contains(&*activity.group));
}

fn prune_subnets(snapshot: &mut Snapshot, wanted: &[Want]) {
    let ids = keys_of(wanted, SourceKind::Subnets);
    snapshot
        .subnets
        .retain(|id, subnet| ids.contains(&**id) || ids.contains(&*subnet.vpc));
}

fn prune_images(snapshot: &mut Snapshot, _: &[Want]) {
    let used: HashSet<_> = snapshot.images_in_use().into_iter().cloned().collect();
    snapshot.images.retain(|id, _| used.contains(id));
}

/// A log outlasts the need for it, so that a root stays while the next task's is read.
fn prune_logs(snapshot: &mut Snapshot, _: &[Want]) {
    let captured: HashSet<_> = snapshot
        .captured_tasks()
        .map(|task| task.id.clone())
        .collect();
    let tasks = &snapshot.tasks;
    snapshot.logs.retain(|key, _| {
        key.split_once('/')
            .is_some_and(|(task, _)| tasks.get(task).is_some() || captured.contains(task))
    });
}

/// A load outlasts the need for it, since coming back to a service does not read it again at once.
fn prune_loads(snapshot: &mut Snapshot, _: &[Want]) {
    let now = snapshot.taken_at;
    snapshot
        .loads
        .retain(|_, load| now - load.read_at <= METRICS_STAND_FOR);
}

fn prune_service_changes(snapshot: &mut Snapshot, _: &[Want]) {
    let services = &snapshot.services;
    snapshot
        .service_changes
        .retain(|name, _| services.get(name).is_some());
}

macro_rules! declarations {
    (|$api:ident, $store:ident, $part:ident, $keys:ident| $(
        $kind:ident: plan $plan:path, read $read:expr, prune $prune:expr, follows $follows:expr, $cost:ident;
    )*) => {
        #[allow(unused_variables, reason = "few reads need all four arguments")]
        pub fn declaration(kind: SourceKind) -> Declaration {
            match kind {$(
                SourceKind::$kind => Declaration {
                    plan: $plan,
                    read: |$api, $store, $part, $keys| Box::pin($read),
                    prune: $prune,
                    follows: $follows,
                    cost: Cost::$cost,
                },
            )*}
        }
    };
}

declarations! { |api, store, part, keys|
    Cluster: plan wants::cluster, read cluster::cluster(api, store),
        prune by_its_read, follows None, Ordinary;
    Services: plan wants::services, read cluster::services(api, store, part, keys),
        prune by_its_read, follows None, Ordinary;
    Tasks: plan wants::tasks, read tasks::all(api, store, part),
        prune by_its_read, follows None, Ordinary;
    Listings: plan wants::listings, read tasks::listings(api, store, keys),
        prune as_wanted!(listings, Listings), follows None, Ordinary;
    ServiceDeployments: plan wants::service_deployments,
        read rollouts::service_deployments(api, store, keys),
        prune as_wanted!(service_deployments, ServiceDeployments), follows None, Ordinary;
    ServiceRevisions: plan wants::service_revisions, read each(keys, |service| rollouts::revisions(api, store, service)),
        prune as_wanted!(service_revisions, ServiceRevisions), follows None, Ordinary;
    Protections: plan wants::protections, read rollouts::protections(api, store, keys),
        prune as_wanted!(protections, Protections), follows None, Ordinary;
    Definitions: plan wants::definitions, read definitions::definitions(api, store, part, keys),
        prune prune_definitions, follows None, Ordinary;
    Hosts: plan wants::hosts, read hosts::hosts(api, store, part, keys),
        prune by_its_read, follows None, Ordinary;
    StatusChecks: plan wants::status_checks, read ec2::status_checks(api, store, keys),
        prune as_wanted!(status_checks, StatusChecks), follows None, Ordinary;
    Environments: plan wants::environments, read batch::environments(api, store),
        prune by_its_read, follows None, Ordinary;
    Queues: plan wants::queues, read std::future::ready(Ok(())),
        prune by_its_read, follows Some(SourceKind::Environments), Ordinary;
    EnvironmentGroups: plan wants::environment_groups, read batch::groups(api, store),
        prune as_wanted!(environment_groups, EnvironmentGroups), follows None, Ordinary;
    Siblings: plan wants::siblings, read each(keys, |cluster| batch::sibling(api, store, cluster)),
        prune prune_siblings, follows None, Ordinary;
    Fronts: plan wants::fronts, read each(keys, |queue| jobs::front(api, store, queue)),
        prune as_wanted!(fronts, Fronts), follows None, Ordinary;
    Jobs: plan wants::jobs, read each(keys, |queue| jobs::jobs(api, store, queue)),
        prune prune_jobs, follows None, Ordinary;
    SharePolicies: plan wants::share_policies, read batch::policies(api, store, keys),
        prune as_wanted!(share_policies, SharePolicies), follows None, Ordinary;
    Consumables: plan wants::consumables, read each(keys, |name| batch::consumable(api, store, name)),
        prune as_wanted!(consumables, Consumables), follows None, Ordinary;
    JobDefinitions: plan wants::job_definitions, read batch::definitions(api, store),
        prune by_its_read, follows None, Ordinary;
    Providers: plan wants::providers, read cluster::providers(api, store, keys),
        prune as_wanted!(providers, Providers), follows Some(SourceKind::Cluster), Ordinary;
    Groups: plan wants::groups, read autoscaling::groups(api, store, keys),
        prune as_wanted!(groups, Groups), follows Some(SourceKind::Providers), Ordinary;
    LoneGroups: plan wants::lone_groups, read autoscaling::lone_groups(api, store),
        prune while_wanted!(lone_groups, LoneGroups), follows None, Ordinary;
    Policies: plan wants::policies, read each(keys, |group| autoscaling::policies(api, store, group)),
        prune as_wanted!(policies, Groups), follows Some(SourceKind::Groups), Ordinary;
    Schedules: plan wants::schedules,
        read each(keys, |group| autoscaling::schedules(api, store, group)),
        prune as_wanted!(schedules, Groups), follows Some(SourceKind::Groups), Ordinary;
    Activities: plan wants::activities,
        read each(keys, |group| autoscaling::activities(api, store, group)),
        prune prune_activities, follows Some(SourceKind::Groups), Ordinary;
    Templates: plan wants::templates, read each(keys, |group| ec2::template(api, store, group)),
        prune as_wanted!(templates, Groups), follows Some(SourceKind::Groups), Ordinary;
    Instances: plan wants::instances, read ec2::instances(api, store, keys),
        prune as_wanted!(instances, Instances), follows Some(SourceKind::Groups), Ordinary;
    Types: plan wants::types, read ec2::types(api, store, keys),
        prune never, follows None, Ordinary;
    Offerings: plan wants::offerings, read ec2::offerings(api, store, keys),
        prune never, follows None, Ordinary;
    Images: plan wants::images, read ec2::images(api, store, keys),
        prune prune_images, follows None, Ordinary;
    Subnets: plan wants::subnets, read ec2::subnets(api, store, part, keys),
        prune prune_subnets, follows None, Ordinary;
    Reservations: plan wants::reservations, read ec2::reservations(api, store),
        prune by_its_read, follows None, Ordinary;
    UltraServers: plan wants::ultraservers, read ec2::ultraservers(api, store),
        prune with_reservations!(ultraservers), follows None, Ordinary;
    Extensions: plan wants::extensions, read each(keys, |block| ec2::extensions(api, store, block)),
        prune with_reservations!(extensions), follows None, Costly;
    SpotNotices: plan wants::spot_notices, read ec2::spot_notices(api, store),
        prune by_its_read, follows None, Ordinary;
    Strays: plan wants::strays, read hosts::strays(api, store, keys),
        prune as_wanted!(strays, Instances), follows None, Ordinary;
    ReservationMetric: plan wants::reservation_metric,
        read cloudwatch::reservation_metric(api, store, keys),
        prune as_wanted!(reservation_metric, Providers), follows Some(SourceKind::Providers), Costly;
    Utilisation: plan wants::utilisation, read cloudwatch::utilisation(api, store),
        prune by_its_read, follows None, Costly;
    Quotas: plan wants::quotas, read ec2::quotas(api, store, keys),
        prune as_wanted!(quotas, Quotas), follows None, Ordinary;
    QuotaUse: plan wants::quotas, read cloudwatch::quota_use(api, store, keys),
        prune never, follows None, Costly;
    Prices: plan wants::prices, read prices::prices(api, store, keys),
        prune never, follows None, Ordinary;
    SpotPrices: plan wants::spot_prices, read market::spot_prices(api, store, keys),
        prune as_wanted!(spot_prices, SpotPrices), follows None, Ordinary;
    SpotScores: plan wants::spot_scores, read each(keys, |key| market::spot_scores(api, store, key)),
        prune never, follows None, Costly;
    BlockOffers: plan wants::block_offers, read each(keys, |key| market::block_offers(api, store, key)),
        prune never, follows None, Costly;
    SelectedTypes: plan wants::selected_types,
        read each(keys, |group| market::selected_types(api, store, group)),
        prune as_wanted!(selected_types, SelectedTypes), follows None, Ordinary;
    Logs: plan wants::logs, read each(keys, |key| logs::log(api, store, key)),
        prune prune_logs, follows None, Ordinary;
    LogGroups: plan wants::log_groups, read each(keys, |key| logs::group(api, store, key)),
        prune as_wanted!(log_groups, LogGroups), follows None, Ordinary;
    BootLogs: plan wants::boot_logs, read each(keys, |instance| logs::boot_log(api, store, instance)),
        prune as_wanted!(boot_logs, BootLogs), follows None, Ordinary;
    TargetGroups: plan wants::target_groups, read each(keys, |arn| balancers::target_group(api, store, arn)),
        prune as_wanted!(target_groups, TargetGroups), follows None, Ordinary;
    Targets: plan wants::targets, read balancers::targets(api, store, keys),
        prune as_wanted!(targets, Targets), follows None, Ordinary;
    LatticeTargets: plan wants::lattice_targets, read balancers::lattice_targets(api, store, keys),
        prune as_wanted!(lattice_targets, LatticeTargets), follows None, Ordinary;
    BalancersOfGroups: plan wants::balancers_of_groups, read balancers::balancers_of_groups(api, store, keys),
        prune as_wanted!(balancers_of_groups, BalancersOfGroups), follows None, Ordinary;
    TargetCounts: plan wants::target_counts, read cloudwatch::target_counts(api, store, keys),
        prune as_wanted!(target_counts, TargetCounts), follows None, Ordinary;
    DeregistrationDelays: plan wants::deregistration_delays,
        read each(keys, |arn| balancers::deregistration_delay(api, store, arn)),
        prune as_wanted!(deregistration_delays, DeregistrationDelays), follows None, Ordinary;
    ScalableTargets: plan wants::scalable_targets, read service_scaling::targets(api, store, keys),
        prune as_wanted!(scalable_targets, ScalableTargets), follows None, Ordinary;
    FiringAlarms: plan wants::firing_alarms, read service_scaling::firing_alarms(api, store),
        prune as_wanted!(firing_alarms, ScalableTargets), follows None, Ordinary;
    ScalingPolicies: plan wants::scaling_policies,
        read each(keys, |service| service_scaling::policies(api, store, service)),
        prune as_wanted!(scaling_policies, ScalingPolicies), follows None, Ordinary;
    Alarms: plan wants::alarms, read each(keys, |service| service_scaling::alarms(api, store, service)),
        prune as_wanted!(alarms, Alarms), follows None, Ordinary;
    ScalingActivities: plan wants::scaling_activities,
        read each(keys, |service| service_scaling::activities(api, store, service)),
        prune as_wanted!(scaling_activities, ScalingActivities), follows None, Ordinary;
    ScheduledActions: plan wants::scaling_policies,
        read each(keys, |service| service_scaling::scheduled_actions(api, store, service)),
        prune as_wanted!(scheduled_actions, ScheduledActions), follows None, Ordinary;
    RecentErrors: plan wants::recent_errors, read load::recent_errors(api, store, keys),
        prune as_wanted!(recent_errors, RecentErrors), follows None, Ordinary;
    Loads: plan wants::loads, read each(keys, |service| load::load(api, store, service)),
        prune prune_loads, follows None, Costly;
    RestartCounts: plan wants::restart_counts, read load::restart_counts(api, store, keys),
        prune as_wanted!(restart_counts, RestartCounts), follows None, Ordinary;
    ServiceChanges: plan wants::service_changes,
        read each(keys, |service| trail::service_changes(api, store, service)),
        prune prune_service_changes, follows None, Costly;
    RouteTables: plan wants::networks, read each(keys, |vpc| network::route_tables(api, store, vpc)),
        prune as_wanted!(route_tables, RouteTables), follows None, Ordinary;
    Endpoints: plan wants::networks, read each(keys, |vpc| network::endpoints(api, store, vpc)),
        prune as_wanted!(endpoints, Endpoints), follows None, Ordinary;
    NatGateways: plan wants::networks, read each(keys, |vpc| network::nat_gateways(api, store, vpc)),
        prune as_wanted!(nat_gateways, NatGateways), follows None, Ordinary;
    NetworkAcls: plan wants::networks, read each(keys, |vpc| network::network_acls(api, store, vpc)),
        prune as_wanted!(network_acls, NetworkAcls), follows None, Ordinary;
    SecurityGroups: plan wants::security_groups, read network::security_groups(api, store, keys),
        prune as_wanted!(security_groups, SecurityGroups), follows None, Ordinary;
    MountTargets: plan wants::mount_targets, read each(keys, |id| network::mount_targets(api, store, id)),
        prune as_wanted!(mount_targets, MountTargets), follows None, Ordinary;
    Repositories: plan wants::repositories, read each(keys, |image| images::repository(api, store, image)),
        prune as_wanted!(repositories, Repositories), follows None, Ordinary;
    Changes: plan wants::changes, read each(keys, |trail_event| trail::changes(api, store, trail_event)),
        prune as_wanted!(changes, Changes), follows None, Costly;
    RefusedRuns: plan wants::refused_runs, read trail::refused_runs(api, store),
        prune by_its_read, follows None, Costly;

    Archives: plan wants::archives, read archives::archives(api, store),
        prune never, follows None, Ordinary;
    Archived: plan wants::archived, read each(keys, |word| archives::archived(api, store, word)),
        prune while_wanted!(archived, Archived), follows None, Ordinary;
    PastDeployments: plan wants::past_deployments, read each(keys, |service| past::deployments(api, store, service)),
        prune as_wanted!(past_deployments, PastDeployments), follows None, Ordinary;
    PastScaling: plan wants::past_scaling, read each(keys, |service| past::scaling(api, store, service)),
        prune as_wanted!(past_scaling, PastScaling), follows None, Ordinary;
    PastActivities: plan wants::past_activities, read each(keys, |group| past::activities(api, store, group)),
        prune as_wanted!(past_activities, PastActivities), follows None, Ordinary;
    AlarmHistory: plan wants::alarm_history, read each(keys, |alarm| past::alarm_history(api, store, alarm)),
        prune as_wanted!(alarm_history, AlarmHistory), follows None, Ordinary;
    PastChanges: plan wants::past_calls, read trail::past_changes(api, store),
        prune while_wanted!(past_changes, PastChanges), follows None, Ordinary;
    TaskStops: plan wants::past_calls, read trail::task_stops(api, store),
        prune while_wanted!(task_stops, TaskStops), follows None, Ordinary;
    PastLoads: plan wants::past_loads, read each(keys, |service| load::past_load(api, store, service)),
        prune as_wanted!(past_loads, PastLoads), follows None, Costly;
    PastJobs: plan wants::past_jobs, read each(keys, |queue| jobs::past_jobs(api, store, queue)),
        prune as_wanted!(past_jobs, PastJobs), follows None, Ordinary;
}
