//! Chooses what a remedy changes: which types, subnets, provider, revision or template version.
//! Every number comes from the ledger, so all who wait on a pool are told the same.

pub mod hosts;
pub mod moves;
pub mod revision;
pub mod template;
pub mod types;
pub mod zones;

use super::{Finding, Rank, Remedy, Unplaced};
use crate::model::*;

impl Finding<'_> {
    /// Whether it would stop the launches that a remedy for something else sets off.
    pub fn stops_launches(&self) -> bool {
        let is_of_growth = matches!(
            self.rank,
            Rank::Reservation
                | Rank::LaunchSuspended
                | Rank::EveryNewHost
                | Rank::LaunchError
                | Rank::NoPlaceReserved
                | Rank::ScalingOff
                | Rank::AtMax
                | Rank::Policy
                | Rank::LimitAhead
        );
        is_of_growth && self.is_known()
    }
}

/// The first way past each of these findings.
pub fn ways_past<'a: 'f, 'f>(
    findings: impl IntoIterator<Item = &'f Finding<'a>>,
) -> Vec<Remedy<'a>> {
    let in_the_way = findings
        .into_iter()
        .filter(|finding| finding.stops_launches());
    in_the_way
        .filter_map(|finding| {
            finding
                .remedies
                .iter()
                .find(|remedy| remedy.needs_launches())
                .cloned()
        })
        .collect()
}

/// Joins to the headline's remedies those of the limits right behind it.
pub fn clear_the_way<'a>(headline: &mut Finding<'a>, others: &[Finding<'a>]) {
    // A host that takes another's place needs no higher limit.
    let behind = ways_past(
        others
            .iter()
            .filter(|finding| !headline.is_enough || finding.rank <= Rank::LaunchError),
    );

    for remedy in &mut headline.remedies {
        let leaves_some_waiting = !headline.is_enough
            && headline.rank == Rank::Mend
            && matches!(remedy, Remedy::RestartAgents(_));
        if remedy.needs_launches() || leaves_some_waiting {
            *remedy = remedy.clone().together(behind.iter().cloned());
        }
    }
}

/// The remedies for a stock-out. Hosts that exist are surer than any launch, so they come first
/// where they serve everyone.
pub fn of_stock_out<'a>(case: &'a Unplaced<'a>) -> Vec<Remedy<'a>> {
    let for_everyone = moves::everyone_to_idle_hosts(case);
    let for_itself =
        moves::to_idle_hosts(case.claim, case.grant).filter(|_| for_everyone.is_none());
    let on_demand = case.group().filter(|(pool, group)| {
        group.buys_spot && types::policy_of(case.cluster.snapshot, pool).is_some()
    });
    let on_demand = on_demand.map(|(pool, _)| Remedy::BuyOnDemand {
        pool,
        hosts: case.hosts_needed(),
    });

    let remedies = [
        for_everyone,
        types::allow_siblings(case),
        zones::add_zones(case),
        on_demand,
        for_itself,
    ];
    remedies.into_iter().flatten().collect()
}

/// A quota request, if `hosts` of `kind` would pass the quota.
pub fn quota_for<'a>(
    case: &'a Unplaced<'a>,
    kind: &InstanceType,
    hosts: u32,
) -> Option<Remedy<'a>> {
    let (_, group) = case.group()?;
    quota_in(case, case.cluster.snapshot.market_of(group), kind, hosts)
}

/// Likewise, in any market.
pub fn quota_in<'a>(
    case: &'a Unplaced<'a>,
    market: Market,
    kind: &InstanceType,
    hosts: u32,
) -> Option<Remedy<'a>> {
    let class = QuotaClass::of(&kind.name, market)?;
    let balance = case.ledger.quota_with(class, case.account, kind, hosts);
    let vcpus = balance.enough()?;
    (vcpus > balance.raised_to.or(balance.limit)?).then_some(Remedy::RequestQuota { class, vcpus })
}
