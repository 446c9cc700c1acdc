//! Shares out what there is, once: free room, booting hosts, launches asked for, and headroom under
//! the maximum, the quota, the reservation and the subnets. Every number in an answer comes from
//! here. ECS picks who gets a host, so a grant counts only if it holds in any order.

mod idle;
mod places;
mod quota;
mod refusal;
mod turns;

pub use idle::Loan;
use places::Places;
pub use quota::QuotaBalance;
pub use refusal::LaunchRefusal;
use turns::Turns;

use super::{
    Arrival, Claim, ClusterIndex, Demand, Pool, demand::Cohort,
    rules::under_way::BATCH_DECISION_LIMIT,
};
use crate::model::*;

/// A metric older than this says nothing of who waits now.
const METRIC_LIFE: Secs = Secs::minutes(3);

/// Auto Scaling notices a dead instance within this long.
pub const HEALTH_CHECK_LIMIT: Secs = Secs::minutes(5);

pub struct Ledger<'a> {
    cluster: &'a ClusterIndex<'a>,
    claims: &'a [Claim<'a>],
    /// One for each pool, in their order, and last one for the launch type.
    pub accounts: Vec<Account<'a>>,
    /// One for each claim, in their order.
    pub grants: Vec<Grant<'a>>,
}

/// What all the demands on one pool need between them.
pub struct Account<'a> {
    /// `None` for the tasks that have a launch type.
    pub pool: Option<&'a Pool<'a>>,
    pub has_claims: bool,
    /// The members that are booting and expected to join.
    pub booting: u32,
    /// The tasks that no host has room for, registered or booting.
    pub tasks_left: u32,
    /// The new hosts that those need.
    pub launches_needed: u32,
    /// Other workloads' tasks were not read, so the numbers may be higher.
    pub is_lower_bound: bool,
    /// The one to act on comes first.
    pub refusals: Vec<LaunchRefusal<'a>>,
    /// The vanished members that the group has not had time to replace.
    pub being_replaced: u32,
}

/// What one demand can count on.
pub struct Grant<'a> {
    account: usize,
    pub supply: Supply,
    /// Its tasks that registered hosts take, whoever ECS places first.
    pub room: u32,
    /// Its tasks that need more room than that.
    pub shortfall: u32,
    pub turns: Turns<'a>,
    /// Idle hosts of another provider that would end its wait.
    pub loan: Option<Loan<'a>>,
}

/// Where the last of a demand's tasks will get its place, soonest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    Room,
    /// Its own old tasks give way, or the jobs ahead of it end.
    Turns,
    Booting,
    /// The group has asked EC2 for enough, for everyone.
    Asked,
    /// The group may grow enough for everyone.
    Growth,
    None,
}

impl<'a> Account<'a> {
    fn open(cluster: &ClusterIndex, pool: Option<&'a Pool<'a>>, claims: &[&Claim]) -> Self {
        let mut account = Self {
            pool,
            has_claims: !claims.is_empty(),
            booting: 0,
            tasks_left: 0,
            launches_needed: 0,
            is_lower_bound: !cluster.snapshot.is_whole(Kind::Tasks),
            refusals: Vec::new(),
            being_replaced: 0,
        };
        let Some(pool) = pool.filter(|pool| !claims.is_empty() || pool.unfilled() > 0) else {
            return account;
        };

        let waiting_since = claims.iter().map(|claim| claim.demand.since).min();
        account.refusals =
            refusal::live_refusals(cluster, pool, waiting_since.unwrap_or(cluster.now));
        let members_get_cancelled = pool.unfilled() == 0 && !account.refusals.is_empty();
        if !members_get_cancelled && !pool.new_hosts_do_not_join(cluster) {
            account.booting = pool.arriving(Arrival::Booting).count() as u32;
        }
        let is_early = waiting_since.is_some_and(|since| cluster.now - since <= HEALTH_CHECK_LIMIT);
        if is_early
            && pool
                .group
                .is_some_and(|group| group.suspended_replacement().is_empty())
        {
            account.being_replaced = pool.arriving(Arrival::Vanished).count() as u32;
        }
        account
    }

    pub fn group(&self) -> Option<&'a Group> {
        self.pool?.group
    }

    /// The size at which the group has a place for everyone.
    pub fn size_needed(&self) -> u32 {
        let staying = self
            .pool
            .map_or(0, |pool| pool.size)
            .saturating_sub(self.being_replaced);
        staying.saturating_add(self.launches_needed)
    }

    /// The hosts that the group has yet to be asked for.
    pub fn unasked(&self) -> u32 {
        let asked = self
            .pool
            .map_or(0, Pool::unfilled)
            .saturating_add(self.being_replaced);
        self.launches_needed.saturating_sub(asked)
    }

    pub fn passes_maximum(&self) -> bool {
        // An environment's maximum is in vCPUs, and a queue takes turns under it.
        self.unasked() > 0
            && self.pool.is_some_and(|pool| pool.environment.is_none())
            && self
                .group()
                .is_some_and(|group| self.size_needed() > group.max)
    }

    /// What the group would launch if nothing stopped it, with the spare hosts of its target.
    pub fn launches_wanted(&self) -> u32 {
        let Some((pool, group)) = self.pool.zip(self.group()) else {
            return self.launches_needed;
        };
        let mut size = self.size_needed().max(group.desired);
        if let Some(scaling) = pool
            .provider
            .scaling
            .as_ref()
            .filter(|_| self.launches_needed > 0)
        {
            let with_spare = self
                .size_needed()
                .saturating_mul(100)
                .div_ceil(scaling.target.max(1));
            size = size.max(with_spare.min(group.max));
        }
        size.saturating_sub(pool.size).max(self.launches_needed)
    }

    /// The hosts that the reservations which confine the group still have room for.
    pub fn reserved_places(&self, snapshot: &Snapshot) -> Option<u32> {
        let ids = snapshot.reservations_confining(self.group()?);
        let places: Option<Vec<_>> = ids
            .map(|id| Some(snapshot.reservations.get(id)?.available))
            .collect();
        places.filter(|places| !places.is_empty()).map(total)
    }

    pub fn free_addresses(&self, snapshot: &Snapshot) -> Option<u32> {
        let subnets = self.group()?.subnets.iter();
        let free: Option<Vec<_>> = subnets
            .map(|id| Some(snapshot.subnets.get(id)?.free_addresses))
            .collect();
        free.filter(|free| !free.is_empty()).map(total)
    }

    /// The new hosts that ECS's own metric asks for. It counts the tasks that were not read.
    fn launches_by_metric(&self, cluster: &ClusterIndex) -> Option<u32> {
        let pool = self.pool.filter(|_| self.is_lower_bound)?;
        let (at, percent) = cluster
            .snapshot
            .reservation_metric
            .get(&pool.provider.name)?
            .last()?;
        // A point from before the last launch was taken of a smaller group.
        let is_current = cluster.now - *at <= METRIC_LIFE && pool.newest_launch < Some(*at);
        let size = (percent * f64::from(pool.size) / 100.0).round() as u32;
        is_current.then_some(size.saturating_sub(pool.size))
    }

    /// Whether a booting host that a demand seems to get could go to a task that was not read.
    fn hides_rivals(&self) -> bool {
        self.is_lower_bound && (self.launches_needed > 0 || !self.refusals.is_empty())
    }

    fn supply_of_new_hosts(&self, claim: &Claim) -> Supply {
        match self.pool {
            Some(_) if !claim.gains_from_new_hosts() => Supply::None,
            Some(_) if self.unasked() == 0 => Supply::Asked,
            Some(pool) if pool.scales() && !self.passes_maximum() => Supply::Growth,
            _ => Supply::None,
        }
    }

    /// Jobs end, so a queue gets through with a place for one at a time. `once_booted` counts no rivals.
    fn supply_for_jobs(
        &self,
        claim: &Claim,
        cohort: &Cohort,
        grant: &Grant,
        once_booted: u32,
    ) -> Supply {
        let (now, gains) = (claim.cluster.now, claim.gains_from_new_hosts());
        let is_booting_enough = |places: u32| self.booting > 0 && once_booted >= places;
        // Batch adds no host for a queue that drains quickly without one.
        let gets_by = claim.waited() > BATCH_DECISION_LIMIT
            && cohort.line.has_started_within(BATCH_DECISION_LIMIT, now);

        if grant.shortfall == 0 {
            Supply::Room
        } else if is_booting_enough(grant.room.saturating_add(grant.shortfall)) {
            Supply::Booting
        } else if gains && self.pool.is_some_and(|pool| pool.unfilled() > 0) {
            Supply::Asked
        } else if is_booting_enough(cohort.hosts_a_job()) {
            Supply::Booting
        } else if grant.room >= cohort.hosts_a_job() {
            Supply::Room
        } else if gains && claim.environment_may_grow() && !gets_by {
            Supply::Growth
        } else if gains && cohort.line.is_moving(now) {
            Supply::Turns
        } else {
            Supply::None
        }
    }

    /// A rollout that cannot have a new host for every task still finishes if it gets enough for old tasks to give way.
    fn supply_to_begin_turns(&self, claim: &Claim, suffices: impl Fn(u32) -> bool) -> Supply {
        let Some((pool, group)) = self.pool.zip(self.group()) else {
            return Supply::None;
        };
        if self.booting > 0 && suffices(0) {
            Supply::Booting
        } else if !claim.gains_from_new_hosts() {
            Supply::None
        } else if suffices(pool.unfilled()) {
            Supply::Asked
        } else if pool.scales() && suffices(group.max.saturating_sub(pool.size)) {
            Supply::Growth
        } else {
            Supply::None
        }
    }
}

/// Whether ECS may stop an old task once `room` more new ones are up.
pub fn old_tasks_may_stop(cluster: &ClusterIndex, demand: &Demand, room: u32) -> bool {
    let Some(service) = demand
        .service
        .filter(|service| service.rollout == Rollout::Rolling)
    else {
        return false;
    };
    let placed = cluster
        .tasks_of(&demand.workload)
        .iter()
        .filter(|task| task.is_live() && task.is_placed());
    let serving = service.running().max(placed.count() as u32);
    serving.saturating_add(room.min(demand.due())) > service.floor()
}

/// The tasks that need a place that is not their own old tasks'.
fn places_wanted(demand: &Demand, turns: &Turns) -> u32 {
    match &demand.cohort {
        Some(cohort) => demand.due().saturating_mul(cohort.hosts_a_job()),
        None => demand.count().saturating_sub(turns.slots).max(demand.due()),
    }
}

impl<'a> Ledger<'a> {
    pub fn new(
        cluster: &'a ClusterIndex<'a>,
        pools: &'a [Pool<'a>],
        claims: &'a [Claim<'a>],
    ) -> Self {
        let position_of = |claim: &Claim| {
            let is_its = |pool: &Pool| claim.pool.is_some_and(|other| std::ptr::eq(other, pool));
            pools.iter().position(is_its).unwrap_or(pools.len())
        };
        let mut members = vec![Vec::new(); pools.len() + 1];
        for (number, claim) in claims.iter().enumerate() {
            members[position_of(claim)].push(number);
        }

        let mut accounts = Vec::new();
        for (position, members) in members.iter().enumerate() {
            let claims: Vec<_> = members.iter().map(|member| &claims[*member]).collect();
            accounts.push(Account::open(cluster, pools.get(position), &claims));
        }
        let promising: Vec<_> = accounts
            .iter()
            .filter(|account| account.booting > 0)
            .filter_map(|account| account.pool)
            .collect();
        let places = Places::new(cluster, claims, &promising);

        let turns: Vec<_> = claims.iter().map(Turns::of).collect();
        let wanted: Vec<_> = claims
            .iter()
            .zip(&turns)
            .map(|(claim, turns)| places_wanted(claim.demand, turns))
            .collect();
        let mut grants = Vec::new();
        for (number, turns) in turns.into_iter().enumerate() {
            let room = places.sure_now(number, &wanted);
            let shortfall = wanted[number].saturating_sub(room);
            grants.push(Grant {
                account: position_of(&claims[number]),
                supply: Supply::None,
                room,
                shortfall,
                turns,
                loan: None,
            });
        }

        let mut ledger = Self {
            cluster,
            claims,
            accounts,
            grants,
        };
        for (position, members) in members
            .iter()
            .enumerate()
            .filter(|(_, members)| !members.is_empty())
        {
            ledger.settle(position, members, claims, &places, &wanted);
        }
        ledger.lend_idle_hosts();
        ledger
    }

    /// Finds what one account needs, and then what each of its `members` can count on.
    fn settle(
        &mut self,
        position: usize,
        members: &[usize],
        claims: &[Claim],
        places: &Places,
        wanted: &[u32],
    ) {
        let mut lacking_now = Vec::new();
        let mut lacking_once_booted = Vec::new();
        for member in members
            .iter()
            .copied()
            .filter(|member| self.grants[*member].shortfall > 0)
        {
            lacking_now.push(member);
            if places.sure_once_booted(member, wanted) < wanted[member] {
                lacking_once_booted.push(member);
            }
        }

        let account = &mut self.accounts[position];
        let shortfall = places.shortfall(members, wanted);
        // Tasks that fit only if ECS happens to pack them well need one more host to be sure.
        let is_tight = lacking_once_booted
            .iter()
            .any(|member| claims[*member].gains_from_new_hosts());
        let by_metric = account.launches_by_metric(self.cluster).unwrap_or(0);
        account.tasks_left = shortfall.tasks;
        account.launches_needed = shortfall.hosts.max(u32::from(is_tight)).max(by_metric);

        for member in members {
            let claim = &claims[*member];
            let grant = &mut self.grants[*member];
            if let Some(cohort) = &claim.demand.cohort {
                let mut alone = vec![0; wanted.len()];
                alone[*member] = wanted[*member];
                grant.supply = account.supply_for_jobs(
                    claim,
                    cohort,
                    grant,
                    places.sure_once_booted(*member, &alone),
                );
                continue;
            }

            // A place that an old task leaves goes to whichever waiting task ECS picks.
            let is_rival = |other: &usize| {
                claims[*other].demand.workload != claim.demand.workload
                    && claims[*other].gains_from_new_hosts()
            };
            let turns_suffice = |places: u32| {
                places.saturating_add(grant.turns.slots) >= claim.demand.count()
                    && old_tasks_may_stop(self.cluster, claim.demand, places)
                    && !lacking_now.iter().any(is_rival)
            };
            let booting_suffices = !lacking_once_booted.contains(member)
                && !account.hides_rivals()
                && (claim.demand.queued == 0 || !lacking_once_booted.iter().any(is_rival));

            grant.supply = if grant.room >= claim.demand.count() {
                Supply::Room
            } else if booting_suffices && account.booting > 0 {
                Supply::Booting
            } else if turns_suffice(grant.room) {
                Supply::Turns
            } else if booting_suffices {
                // Its due tasks have room, and its queued ones need their old tasks' places.
                Supply::Turns
            } else {
                match account.supply_of_new_hosts(claim) {
                    Supply::None if grant.turns.slots > 0 => {
                        let once_booted = places.sure_once_booted(*member, wanted);
                        account.supply_to_begin_turns(claim, |new_hosts| {
                            turns_suffice(once_booted.saturating_add(new_hosts))
                        })
                    }
                    supply => supply,
                }
            };
        }
    }

    /// Everyone who needs a new host of the same pool as `grant`.
    pub fn in_line_with(&self, grant: &Grant) -> impl Iterator<Item = (&Claim<'a>, &Grant<'a>)> {
        let account = grant.account;
        self.claims
            .iter()
            .zip(&self.grants)
            .filter(move |(_, other)| other.account == account && other.supply > Supply::Booting)
    }

    pub fn account(&self, grant: &Grant) -> &Account<'a> {
        &self.accounts[grant.account]
    }
}
