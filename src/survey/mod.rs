//! The console's tables, derived once for each snapshot so that drawing a frame costs the same at any size. Pure.

mod hosts;
mod pools;
mod timeline;

pub use hosts::{Cell, GpuTotals, HostRow, HostState};
pub use pools::{BlockRow, PoolRow};
pub use timeline::{Lane, Moment, StopRow};

use crate::explain::{ClusterIndex, Pool};

#[derive(Debug, Default)]
pub struct Survey {
    /// Those in trouble first.
    pub hosts: Vec<HostRow>,
    pub gpus: GpuTotals,
    pub pools: Vec<PoolRow>,
    /// The next to end first.
    pub blocks: Vec<BlockRow>,
    /// Newest first.
    pub timeline: Vec<Moment>,
    pub stops: Vec<StopRow>,
}

impl Survey {
    pub fn new(cluster: &ClusterIndex, pools: &[Pool]) -> Self {
        let hosts = hosts::rows(cluster, pools);
        Self {
            gpus: GpuTotals::of(&hosts),
            hosts,
            pools: pools::rows(cluster, pools),
            blocks: pools::blocks(cluster),
            timeline: timeline::moments(cluster),
            stops: timeline::stops(cluster),
        }
    }
}
