//! What to read of metrics, quotas, prices and offers.

use super::*;

/// AWS refills one call for block offerings in seven seconds, and caps new questions for scores.
const DEAR_ORDERS: usize = 4;

pub fn reservation_metric(planner: &mut Planner) {
    let scaled = planner
        .snapshot
        .providers
        .values()
        .filter(|provider| provider.scaling.is_some());
    planner.want_keys(
        Part::Whole,
        scaled.map(|provider| text(&provider.name)),
        planner.crowd.seldom(MINUTE),
    );
}

pub fn utilisation(planner: &mut Planner) {
    if planner.plan.interest.utilisation && planner.snapshot.is_whole(SourceKind::Instances) {
        planner.push(Part::Whole, Vec::new(), RARELY, Priority::Screen);
    }
}

pub fn quotas(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let mut classes: Vec<_> = needed!(planner, Quota).copied().collect();
    if planner.plan.interest.checks || planner.plan.interest.quotas {
        classes.extend(
            snapshot
                .groups
                .values()
                .flat_map(|group| snapshot.quotas_of(group)),
        );
    }
    if planner.plan.interest.quotas && snapshot.tasks.values().any(Task::on_fargate) {
        classes.push(QuotaClass::FARGATE);
    }
    planner.want_keys(
        Part::Whole,
        classes.into_iter().map(|class| class.code),
        RARELY,
    );
}

pub fn prices(planner: &mut Planner) {
    let wants_all = planner.plan.interest.prices;
    let in_use = planner.types_in_use().filter(|_| wants_all);
    let are_asked_for = wants_all || planner.plan.interest.stock || planner.scope == Scope::Region;
    planner.want_keys(
        if are_asked_for {
            Part::Whole
        } else {
            Part::Optional
        },
        in_use.chain(needed!(planner, Price).map(text)),
        ONCE,
    );
}

pub fn spot_prices(planner: &mut Planner) {
    planner.want_keys(Part::Whole, needed!(planner, SpotPrice).map(text), RARELY);
}

pub fn spot_scores(planner: &mut Planner) {
    let orders: Vec<_> = needed!(planner, SpotScore).map(Order::key).collect();
    for key in planner.at_most(DEAR_ORDERS, orders.iter().map(text)) {
        planner.want_one(key, RARELY * 3);
    }
}

pub fn block_offers(planner: &mut Planner) {
    let orders: Vec<_> = needed!(planner, BlockOffers).map(Order::key).collect();
    for key in planner.at_most(DEAR_ORDERS, orders.iter().map(text)) {
        planner.want_one(key, RARELY * 2);
    }
}

pub fn selected_types(planner: &mut Planner) {
    for group in needed!(planner, TypesOf) {
        planner.want_one(group, RARELY * 3);
    }
}
