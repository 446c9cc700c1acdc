//! A row for each capacity provider.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    explain::{ClusterIndex, Code, Pool},
    model::*,
    plan,
};

#[derive(Clone, Debug, Default)]
pub struct PoolRow {
    pub provider: ProviderName,
    pub group: Option<Sizes>,
    pub types: String,
    pub gpus: usize,
    /// Those on hosts that take tasks.
    pub spare_gpus: usize,
    pub workloads: BTreeSet<WorkloadId>,
    pub target: Option<u32>,
    pub reservation_metric: Series,
    /// Tasks with no host in each of the last 60 minutes, oldest first, as far as ECS still lists them.
    pub waiting: Vec<u32>,
    /// The newest first.
    pub errors: Vec<FoldedError>,
    pub errors_in_10m: usize,
    /// How launches fared in the activities that the snapshot holds.
    pub launches: Option<plan::Curve>,
    /// Each with the vCPUs in use and the limit.
    pub quotas: Vec<(QuotaClass, Option<u32>, u32)>,
}

#[derive(Clone, Debug, Default)]
pub struct Sizes {
    pub name: GroupName,
    pub desired: u32,
    pub in_service: usize,
    pub healthy: usize,
    pub max: u32,
}

#[derive(Clone, Debug)]
pub struct FoldedError {
    pub code: Code,
    pub type_name: String,
    pub zone: String,
    pub count: usize,
    pub first: Time,
    pub last: Time,
}

fn errors(cluster: &ClusterIndex, pool: &Pool) -> Vec<FoldedError> {
    let market = pool
        .group
        .map(|group| cluster.snapshot.market_of(group))
        .unwrap_or_default();
    let mut folded = BTreeMap::new();
    for activity in pool
        .activities
        .iter()
        .filter(|activity| activity.is_failed_launch())
    {
        let only_type = || {
            pool.types
                .first()
                .filter(|_| pool.types.len() == 1)
                .map(|name| &**name)
        };
        let type_name = launch_error::type_name(&activity.message)
            .or_else(only_type)
            .unwrap_or_default();
        let (code, zone) = (
            Code::from(LaunchError::of(&activity.message, market)),
            launch_error::zone(activity).unwrap_or_default(),
        );
        let new = || FoldedError {
            code,
            type_name: type_name.to_owned(),
            zone: zone.to_owned(),
            count: 0,
            first: activity.at,
            last: activity.at,
        };
        let error = folded.entry((code, type_name, zone)).or_insert_with(new);
        (error.count, error.first) = (error.count + 1, activity.at);
    }
    let mut errors: Vec<_> = folded.into_values().collect();
    errors.sort_by_key(|error| std::cmp::Reverse(error.last));
    errors
}

fn workloads_on(cluster: &ClusterIndex, provider: &ProviderName) -> BTreeSet<WorkloadId> {
    let mut workloads = BTreeSet::new();
    for (workload, tasks) in &cluster.workloads {
        if tasks
            .iter()
            .any(|task| task.provider.as_ref() == Some(provider))
        {
            workloads.insert((*workload).clone());
        }
    }
    workloads
}

pub fn rows(cluster: &ClusterIndex, pools: &[Pool]) -> Vec<PoolRow> {
    let (snapshot, now) = (cluster.snapshot, cluster.now);
    let mut waiting: BTreeMap<_, Vec<u32>> = BTreeMap::new();
    for task in snapshot.tasks.values().filter(|task| !task.on_fargate()) {
        let until = if task.host.is_some() {
            task.connected_at.or(Some(task.created_at))
        } else {
            task.stop.as_ref().map(|stop| stop.at)
        };
        let Some(provider) = task
            .provider
            .as_ref()
            .filter(|_| until.is_none_or(|until| now - until < Secs::hours(1)))
        else {
            continue;
        };
        for (ago, tasks) in waiting
            .entry(provider)
            .or_insert_with(|| vec![0; 60])
            .iter_mut()
            .rev()
            .enumerate()
        {
            let moment = now - Secs::minutes(ago as i64);
            *tasks +=
                u32::from(task.created_at <= moment && until.is_none_or(|until| moment < until));
        }
    }
    let row = |pool: &Pool| PoolRow {
        provider: pool.provider.name.clone(),
        group: pool.group.map(|group| Sizes {
            name: group.name.clone(),
            desired: group.desired,
            in_service: group
                .members
                .iter()
                .filter(|member| member.in_service())
                .count(),
            healthy: group
                .members
                .iter()
                .filter(|member| member.in_service() && member.healthy)
                .count(),
            max: group.max,
        }),
        types: pool.types.join(", "),
        gpus: pool
            .hosts
            .iter()
            .map(|host| host.registered.gpus.len())
            .sum(),
        spare_gpus: pool
            .hosts
            .iter()
            .filter(|host| host.takes_tasks())
            .map(|host| host.free_gpus().count())
            .sum(),
        workloads: workloads_on(cluster, &pool.provider.name),
        target: pool.provider.scaling.as_ref().map(|scaling| scaling.target),
        reservation_metric: snapshot
            .reservation_metric
            .get(&pool.provider.name)
            .cloned()
            .unwrap_or_default(),
        waiting: waiting
            .get(&pool.provider.name)
            .cloned()
            .unwrap_or_else(|| vec![0; 60]),
        errors: errors(cluster, pool),
        launches: pool.group.and_then(|group| {
            let hosts = pool
                .hosts
                .iter()
                .filter_map(|host| Registration::of(snapshot, host.record))
                .map(|host| (host.instance.clone(), host));
            plan::launches(
                &plan::requests(snapshot, group, pool.activities, &hosts.collect()),
                Secs::minutes(2),
            )
            .rows
            .into_iter()
            .next()
        }),
        errors_in_10m: pool
            .activities
            .iter()
            .filter(|activity| {
                now - activity.at <= Secs::minutes(10) && activity.is_failed_launch()
            })
            .count(),
        quotas: (pool
            .group
            .into_iter()
            .flat_map(|group| snapshot.quotas_of(group)))
        .filter_map(|class| {
            Some((
                class,
                snapshot.quota_use.get(class.code).copied(),
                *snapshot.quotas.get(class.code)?,
            ))
        })
        .collect(),
    };
    let mut rows: Vec<_> = pools.iter().map(row).collect();
    rows.sort_by_key(|row| {
        std::cmp::Reverse((row.errors_in_10m > 0, row.waiting.last() > Some(&0)))
    });
    rows
}
