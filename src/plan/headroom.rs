//! Replays real arrivals against each `targetCapacity`.

use std::collections::{BTreeSet, VecDeque};

use serde::Serialize;

use crate::model::*;

/// ECS scales in after fifteen one-minute points below the target.
const SCALE_IN: Secs = Secs::minutes(15);
const HOURS_A_MONTH: f64 = 730.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    pub at: Time,
    pub gpus: u32,
    /// How long it holds its GPUs.
    pub length: Secs,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Assumptions {
    pub from: Time,
    pub until: Time,
    pub gpus_per_host: u32,
    /// From a rise in demand to a registered host.
    pub delay_s: Secs,
    pub min_hosts: u32,
    pub max_hosts: u32,
    pub dollars_an_hour: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    pub target_capacity: u32,
    /// On average.
    pub spare_hosts: f64,
    pub spare_gpus: f64,
    pub share_waiting: f64,
    pub p95_wait_s: Secs,
    pub idle_gpu_hours_a_month: f64,
    pub dollars_a_month: Option<f64>,
}

/// Arrivals before `from` are the load at the start, and are not counted.
fn replay(arrivals: &[Arrival], given: Assumptions, target: u32) -> Candidate {
    let per_host = u64::from(given.gpus_per_host.max(1));
    // 80 means that the hosts in use are 80% of all hosts. Below 100, the group is never empty.
    let wanted = |gpus: u64| {
        let hosts = (gpus.div_ceil(per_host) * 100)
            .div_ceil(target.into())
            .max((target < 100).into());
        hosts
            .max(given.min_hosts.into())
            .min(given.max_hosts.into())
    };
    let (earlier, later): (Vec<_>, VecDeque<_>) = {
        let (earlier, mut later): (Vec<Arrival>, Vec<_>) =
            arrivals.iter().partition(|own| own.at < given.from);
        later.sort_by_key(|own| own.at);
        (earlier, later.into())
    };
    let mut running: BTreeSet<_> = earlier
        .iter()
        .enumerate()
        .map(|(serial, own)| (own.at + own.length, serial, own.gpus))
        .filter(|(end, ..)| *end > given.from)
        .collect();
    let mut busy: u64 = running.iter().map(|(.., gpus)| u64::from(*gpus)).sum();
    let (mut coming, mut queue, mut booting, mut waits) = (
        later,
        VecDeque::<Arrival>::new(),
        VecDeque::<(Time, u64)>::new(),
        Vec::new(),
    );
    let (mut now, mut hosts, mut surplus_since, mut idle_gpus, mut idle_hosts) =
        (given.from, wanted(busy), None::<Time>, 0.0, 0.0);
    loop {
        while let Some((.., gpus)) = running.first().copied().filter(|(end, ..)| *end <= now) {
            running.pop_first();
            busy -= u64::from(gpus);
        }
        hosts += std::iter::from_fn(|| booting.pop_front_if(|(ready, _)| *ready <= now))
            .map(|(_, count)| count)
            .sum::<u64>();
        queue.extend(std::iter::from_fn(|| {
            coming.pop_front_if(|own| own.at <= now)
        }));
        while let Some(task) =
            queue.pop_front_if(|own| busy + u64::from(own.gpus) <= hosts * per_host)
        {
            busy += u64::from(task.gpus);
            running.insert((
                now + task.length.max(Secs(1)),
                earlier.len() + waits.len(),
                task.gpus,
            ));
            waits.push(now - task.at);
        }
        let desired = wanted(busy + queue.iter().map(|own| u64::from(own.gpus)).sum::<u64>());
        let lacking =
            desired.saturating_sub(hosts + booting.iter().map(|(_, count)| count).sum::<u64>());
        booting.extend((lacking > 0).then_some((now + given.delay_s.max(Secs(1)), lacking)));
        surplus_since = (hosts > desired).then(|| surplus_since.unwrap_or(now));
        if surplus_since
            .take_if(|since| now - *since >= SCALE_IN)
            .is_some()
        {
            hosts = desired;
        }
        let ends = running
            .first()
            .map(|(end, ..)| *end)
            .filter(|end| *end <= given.until || !queue.is_empty());
        let events = [
            coming.front().map(|own| own.at),
            ends,
            booting.front().map(|(ready, _)| *ready),
            surplus_since.map(|since| since + SCALE_IN),
        ];
        let next = events.into_iter().flatten().min();
        let span = (next.unwrap_or(given.until).min(given.until) - now)
            .0
            .max(0) as f64;
        idle_gpus += span * (hosts * per_host).saturating_sub(busy) as f64;
        idle_hosts += span * hosts.saturating_sub(busy.div_ceil(per_host)) as f64;
        match next {
            Some(next) if next > now => now = next,
            _ => break,
        }
    }
    waits.extend(queue.iter().map(|own| given.until.max(now) - own.at));
    waits.sort();
    let seconds = (given.until - given.from).0.max(1) as f64;
    Candidate {
        target_capacity: target,
        spare_hosts: idle_hosts / seconds,
        spare_gpus: idle_gpus / seconds,
        share_waiting: waits.iter().filter(|wait| **wait > Secs::ZERO).count() as f64
            / waits.len().max(1) as f64,
        p95_wait_s: waits
            .get((waits.len() * 95).div_ceil(100).saturating_sub(1))
            .copied()
            .unwrap_or_default(),
        idle_gpu_hours_a_month: idle_gpus / seconds * HOURS_A_MONTH,
        dollars_a_month: given
            .dollars_an_hour
            .map(|price| idle_gpus / seconds / per_host as f64 * HOURS_A_MONTH * price),
    }
}

/// From no spare to the most, leaving out targets that whole hosts make no different from the one above.
pub fn candidates(arrivals: &[Arrival], given: Assumptions) -> Vec<Candidate> {
    let targets = (10..=20).rev().map(|step| step * 5).chain([40, 30, 20, 10]);
    let mut candidates: Vec<_> = targets
        .map(|target| replay(arrivals, given, target))
        .collect();
    candidates.dedup_by(|lower, higher| {
        Candidate {
            target_capacity: higher.target_capacity,
            ..lower.clone()
        } == *higher
    });
    let enough = candidates
        .iter()
        .position(|own| own.share_waiting == 0.0)
        .map_or(candidates.len(), |at| at + 1);
    candidates.truncate(enough);
    candidates
}

/// The cheapest candidate that meets the objective.
pub fn recommend(candidates: &[Candidate], objective: Secs) -> Option<&Candidate> {
    candidates.iter().find(|own| own.p95_wait_s <= objective)
}
