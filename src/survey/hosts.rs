//! A row for each machine, and a cell for each GPU.

use std::collections::HashMap;

use super::Words;
use crate::{
    capacity::{Arrival, BootingHost, ClusterIndex, IndexedHost, Pool},
    model::*,
};

/// Far more GPUs than any type has, so that a damaged file cannot ask for millions.
const MOST_CELLS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    Held,
    /// In use through MPS, or a partition of a GPU.
    Shared,
    Free,
    /// The type has it and the host does not, or it is reserved and no task holds it.
    Missing,
    Coming,
}

/// The worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum HostState {
    NoGpu,
    Unregistered,
    Vanished,
    Disconnected,
    Impaired,
    SpotNotice,
    Inactive,
    Draining,
    Booting,
    #[default]
    Active,
}

#[derive(Clone, Debug, Default)]
pub struct HostRow {
    pub instance: InstanceId,
    pub host: Option<HostId>,
    pub provider: Option<ProviderName>,
    pub type_name: TypeName,
    pub zone: Zone,
    pub market: Option<Market>,
    pub state: HostState,
    pub since: Option<Time>,
    /// Each GPU, with the task that holds it.
    pub cells: Vec<(Cell, Option<TaskId>)>,
    /// Those that hold its GPUs, if it has any.
    pub holders: Vec<WorkloadId>,
    /// All that run on it.
    pub workloads: Vec<WorkloadId>,
    pub left: Option<(Cpu, MiB)>,
    /// AMI, agent and driver, each with whether it is the odd one out in its provider.
    pub software: [(Text, bool); 3],
    pub utilisation: Option<f64>,
    /// On-Demand, for an hour.
    pub price: Option<f64>,
    pub words: Words,
}

impl HostRow {
    fn join_words(&mut self) {
        let provider = self.provider.as_deref().unwrap_or_default();
        let market = self
            .market
            .map(|market| market.to_string())
            .unwrap_or_default();
        let [(image, _), ..] = &self.software;
        self.words = Words::new(&[
            &self.instance,
            &self.type_name,
            &self.zone,
            &self.state.to_string(),
            provider,
            &market,
            image,
            &self.workloads.join(" "),
        ]);
    }

    /// The idle GPUs' share of its price.
    pub fn idle_price(&self) -> Option<f64> {
        Some(self.price? * self.gpus(&[Cell::Free]) as f64 / self.cells.len().max(1) as f64)
    }

    pub fn gpus(&self, wanted: &[Cell]) -> usize {
        self.cells
            .iter()
            .filter(|(cell, _)| wanted.contains(cell))
            .count()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct GpuTotals {
    pub held: usize,
    pub idle: usize,
    /// `None` unless every idle GPU has a price.
    pub idle_price: Option<f64>,
}

impl GpuTotals {
    pub fn of(rows: &[HostRow]) -> Self {
        let idle = || {
            rows.iter()
                .map(|row| (row, row.gpus(&[Cell::Free])))
                .filter(|(_, idle)| *idle > 0)
        };
        Self {
            held: rows
                .iter()
                .map(|row| row.gpus(&[Cell::Held, Cell::Shared]))
                .sum(),
            idle: idle().map(|(_, idle)| idle).sum(),
            idle_price: idle().map(|(row, _)| row.idle_price()).sum(),
        }
    }
}

fn gpus_of(instance_type: Option<&InstanceType>) -> usize {
    instance_type.map_or(0, |instance_type| {
        instance_type.gpus.min(MOST_CELLS) as usize
    })
}

fn cells(host: &IndexedHost) -> Vec<(Cell, Option<TaskId>)> {
    let mut cells = Vec::new();
    for id in &host.registered.gpus {
        let holder = host
            .holders()
            .find(|task| task.gpus().any(|held| held == id))
            .map(|task| task.id.clone());
        let is_shared = host.room.slice.is_some()
            || host
                .devices
                .iter()
                .any(|device| device.id == *id && device.mode == GpuMode::Shared);

        cells.push(if host.free_gpus().any(|free| free == id) {
            (Cell::Free, None)
        } else if is_shared {
            (Cell::Shared, holder)
        } else if holder.is_none() && host.leaked_gpus() > 0 {
            (Cell::Missing, None)
        } else {
            (Cell::Held, holder)
        });
    }

    let expected = gpus_of(host.instance_type);
    cells.resize(cells.len().max(expected), (Cell::Missing, None));
    cells
}

fn registered(cluster: &ClusterIndex, host: &IndexedHost) -> HostRow {
    let snapshot = cluster.snapshot;
    let cells = cells(host);
    let mut holders: Vec<_> = host
        .holders()
        .filter(|task| cells.is_empty() || task.gpus().next().is_some())
        .map(|task| task.workload.clone())
        .collect();
    holders.sort();
    holders.dedup();
    let of_workload = || snapshot.utilisation.get(&**holders.first()?);
    HostRow {
        instance: host.instance.clone(),
        host: Some(host.id.clone()),
        provider: host
            .provider
            .clone()
            .or_else(|| Some(snapshot.environment_of(host)?.name.clone())),
        type_name: host.type_name().into(),
        zone: host.zone().unwrap_or_default().into(),
        market: host.ec2.map(|instance| instance.market),
        state: match host.status {
            _ if host.lacks_gpus() => HostState::NoGpu,
            _ if snapshot.spot_notices.get(&host.instance).is_some() => HostState::SpotNotice,
            _ if host.disconnected_since.is_some() => HostState::Disconnected,
            _ if host.impaired.is_some() => HostState::Impaired,
            HostStatus::Active => HostState::Active,
            HostStatus::Draining => HostState::Draining,
            HostStatus::Registering => HostState::Booting,
            HostStatus::Unusable => HostState::Inactive,
        },
        since: Some(host.registered_at),
        left: Some((host.remaining.cpu, host.remaining.memory)),
        software: [
            host.image().unwrap_or_default().into(),
            host.agent.clone(),
            host.driver().unwrap_or_default().into(),
        ]
        .map(|version| (version, false)),
        utilisation: snapshot
            .utilisation
            .get(&*host.instance)
            .or_else(of_workload)
            .copied(),
        price: snapshot.prices.get(host.type_name()).copied(),
        cells,
        holders,
        workloads: host.holders().map(|task| task.workload.clone()).collect(),
        words: Words::default(),
    }
}

fn unregistered(snapshot: &Snapshot, pool: &Pool, booting_host: &BootingHost) -> HostRow {
    let member = booting_host.member;
    let instance = snapshot.instance(&member.instance);
    let (state, cell) = match booting_host.state {
        Arrival::Booting => (HostState::Booting, Cell::Coming),
        Arrival::Vanished => (HostState::Vanished, Cell::Missing),
        Arrival::Overdue | Arrival::NotKnown => (HostState::Unregistered, Cell::Missing),
    };
    let image = instance.map_or("", |ec2| &ec2.image);

    HostRow {
        instance: member.instance.clone(),
        provider: Some(pool.provider.name.clone()),
        type_name: member.type_name.clone(),
        zone: instance.map(|ec2| ec2.zone.clone()).unwrap_or_default(),
        market: instance.map(|ec2| ec2.market),
        state,
        since: booting_host.launched_at,
        cells: vec![(cell, None); gpus_of(snapshot.types.get(&member.type_name))],
        software: [image, "", ""].map(|version| (version.into(), false)),
        ..HostRow::default()
    }
}

pub fn rows(cluster: &ClusterIndex, pools: &[Pool]) -> Vec<HostRow> {
    let snapshot = cluster.snapshot;
    let mut rows: Vec<_> = cluster
        .hosts
        .iter()
        .map(|host| registered(cluster, host))
        .collect();
    if snapshot.is_whole(SourceKind::Hosts) {
        for pool in pools {
            for booting_host in &pool.booting_hosts {
                // One that is still registering has its row already.
                if cluster.host(&booting_host.member.instance).is_none() {
                    rows.push(unregistered(snapshot, pool, booting_host));
                }
            }
        }
    }

    mark_odd_ones(&mut rows);
    for row in &mut rows {
        row.join_words();
    }
    rows.sort_by_cached_key(|row| {
        (
            row.state,
            row.cells.is_empty(),
            row.provider.clone(),
            row.instance.clone(),
        )
    });
    Words::pack(rows.iter_mut().map(|row| &mut row.words));
    rows
}

fn mark_odd_ones(rows: &mut [HostRow]) {
    for column in 0..3 {
        let mut tally: HashMap<_, HashMap<_, usize>> = HashMap::new();
        for row in rows.iter().filter(|row| !row.software[column].0.is_empty()) {
            *tally
                .entry(row.provider.clone())
                .or_default()
                .entry(row.software[column].0.clone())
                .or_default() += 1;
        }
        for row in rows.iter_mut() {
            let values = tally.get(&row.provider);
            let (value, odd) = &mut row.software[column];
            *odd = values.is_some_and(|values| {
                values
                    .get(value)
                    .is_some_and(|hosts| Some(hosts) < values.values().max())
            });
        }
    }
}
