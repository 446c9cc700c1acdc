//! The console's tables, derived once for each snapshot so that drawing a frame costs the same at
//! any size. Pure.

mod blocks;
mod hosts;
mod pools;
mod stops;
mod timeline;
mod words;
mod workloads;

use std::sync::Arc;

pub use blocks::{BlockRow, Deadline};
pub use hosts::{Cell, GpuTotals, HostRow, HostState};
pub use pools::PoolRow;
pub use stops::StopRow;
pub use timeline::{Lane, Moment, moments_of};
pub use words::Words;
pub use workloads::WorkloadRow;

use crate::capacity::{ClusterIndex, Pool};

#[derive(Debug, Default)]
pub struct Survey {
    /// In the order of their ids.
    pub workloads: Vec<Arc<WorkloadRow>>,
    /// Those in trouble first.
    pub hosts: Vec<Arc<HostRow>>,
    pub has_gpus: bool,
    pub gpus: GpuTotals,
    pub pools: Vec<Arc<PoolRow>>,
    /// The next to end first.
    pub blocks: Vec<Arc<BlockRow>>,
    pub sees_every_deadline: bool,
    /// Newest first.
    pub timeline: Vec<Arc<Moment>>,
    pub stops: Vec<StopRow>,
}

fn shared<Row>(rows: Vec<Row>) -> Vec<Arc<Row>> {
    rows.into_iter().map(Arc::new).collect()
}

impl Survey {
    pub fn new(cluster: &ClusterIndex, pools: &[Pool]) -> Self {
        let hosts = hosts::rows(cluster, pools);
        Self {
            workloads: shared(workloads::rows(cluster)),
            has_gpus: hosts.iter().any(|host| !host.cells.is_empty()),
            gpus: GpuTotals::of(&hosts),
            hosts: shared(hosts),
            pools: shared(pools::rows(cluster, pools)),
            blocks: shared(blocks::rows(cluster)),
            sees_every_deadline: blocks::are_all_seen(cluster.snapshot),
            timeline: shared(timeline::moments(cluster)),
            stops: stops::rows(cluster),
        }
    }

    pub fn workload(&self, id: &str) -> Option<&Arc<WorkloadRow>> {
        let found = self.workloads.binary_search_by(|row| (*row.id).cmp(id));
        self.workloads.get(found.ok()?)
    }
}
