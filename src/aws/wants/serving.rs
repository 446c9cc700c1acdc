//! What to read to know that running tasks serve: their targets' health, and their hosts' status
//! checks.

use super::*;

/// Elastic Load Balancing's burst. Among more target groups, CloudWatch says which to read first.
const READ_DIRECTLY: usize = 40;
/// In intervals: half a minute by default.
const TARGETS_EVERY: i64 = 6;
/// Polling takes this many such periods to read four times as many in turn. That is still as soon
/// as CloudWatch would tell, and is free.
const MOST_TURNS: usize = 4;
const LONGEST_SWEEP: Secs = Secs::minutes(2);
/// With CloudWatch's two minutes and `settle`, an unhealthy target is told within three.
const COUNTS_EVERY: Secs = Secs(30);
/// A target group seldom moves to another load balancer.
const BALANCERS_EVERY: Secs = Secs::minutes(30);

fn target_groups_of<'a>(services: &[&'a Service]) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    let arns = services.iter().flat_map(|service| &service.target_groups);
    arns.map(text).filter(|arn| seen.insert(*arn)).collect()
}

impl<'a> Planner<'a> {
    pub(super) fn named_service(&self) -> Option<&'a Service> {
        self.snapshot.services.get(name_asked_about(self.plan)?)
    }

    /// The services in question that run tasks behind a target group.
    fn balanced_services(&self) -> Vec<&'a Service> {
        let mut services = self.services_in_question();
        services.retain(|service| service.has_targets() && !self.plan.interest.stock);
        services
    }

    /// Empty where all can be read at once.
    fn too_many_groups(&self) -> Vec<&'a str> {
        let groups = target_groups_of(&self.balanced_services());
        if self.named_service().is_some() || groups.len() <= self.crowd.share_of(READ_DIRECTLY) {
            return Vec::new();
        }
        groups
    }

    /// Those of too many that polling reads in turn.
    fn swept_groups(&self) -> Vec<&'a str> {
        if !self.is_past_first_read() {
            return Vec::new();
        }
        let mut groups = self.too_many_groups();
        groups.truncate(self.crowd.share_of(READ_DIRECTLY * MOST_TURNS));
        groups
    }

    /// Those of which CloudWatch's counts are read.
    fn screened_groups(&self) -> Vec<&'a str> {
        let mut groups = self.too_many_groups();
        if self.snapshot.targets.status.error.is_none() {
            groups.drain(..self.swept_groups().len());
        }
        groups
    }
}

pub fn balancers_of_groups(planner: &mut Planner) {
    let mut groups = planner.too_many_groups();
    groups.extend(target_groups_of(&planner.services_under_load()));
    planner.want_keys(Part::Whole, groups, BALANCERS_EVERY);
}

pub fn target_counts(planner: &mut Planner) {
    let mut groups = planner.screened_groups();
    groups.retain(|arn| planner.snapshot.balancers_of_groups.get(*arn).is_some());
    planner.want_keys_as(
        Priority::Screen,
        Part::Whole,
        groups,
        COUNTS_EVERY.max(planner.often),
    );
}

pub fn targets(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let is_screened = !planner.too_many_groups().is_empty();

    let mut waiting = Vec::new();
    let mut others = Vec::new();
    for service in planner.balanced_services() {
        if planner.scope != Scope::Cluster
            || planner
                .needs
                .contains(&Need::TargetsOf(service.name.clone()))
        {
            waiting.push(service);
        } else if !is_screened
            || snapshot.targets_look_amiss(service)
            || planner.is_alarmed(service)
        {
            others.push(service);
        }
    }

    if planner.plan.interval.is_some() {
        let groups = target_groups_of(&waiting);
        // Each of a few is read at each poll. Many share the rate limit.
        let intervals = TARGETS_EVERY.min(1 + groups.len() as i64 / 4);
        planner.want_keys(Part::Focus, groups, planner.often * intervals);
        planner.want_keys(
            Part::Whole,
            target_groups_of(&others),
            planner.often * TARGETS_EVERY,
        );

        let swept = planner.swept_groups();
        let at_once = planner.crowd.share_of(READ_DIRECTLY).max(1);
        let turns = swept.len().div_ceil(at_once).min(MOST_TURNS) as i64;
        let usual = planner.often * TARGETS_EVERY;
        let every = (usual * turns).min(LONGEST_SWEEP).max(usual);
        planner.want_keys_as(Priority::Backstop, Part::Settled, swept, every);
        return;
    }

    // Someone waits for this answer, so the services with the fewest healthy targets go first.
    others.append(&mut waiting);
    others.sort_by_cached_key(|service| {
        let healthy = snapshot
            .target_counts_of(service)
            .map(|counts| counts.healthy)
            .max();
        (
            !snapshot.targets_look_amiss(service),
            healthy,
            &service.name,
        )
    });
    let groups = planner.at_most(READ_DIRECTLY, target_groups_of(&others));
    planner.want_keys(Part::Whole, groups, ONCE);
}

pub fn lattice_targets(planner: &mut Planner) {
    let mut services = planner.services_in_question();
    services.retain(|service| service.running() > 0 && !planner.plan.interest.stock);
    let groups = services.iter().flat_map(|service| &service.lattice_groups);
    let groups = planner.at_most(READ_DIRECTLY, groups.map(text));
    planner.want_keys(Part::Whole, groups, planner.often * TARGETS_EVERY);
}

pub fn deregistration_delays(planner: &mut Planner) {
    planner.want_keys(
        Part::Whole,
        needed!(planner, DeregistrationDelay).map(text),
        RARELY,
    );
}

pub fn status_checks(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let mut connected = Vec::new();
    let mut disconnected = Vec::new();
    for host in snapshot.hosts.values().filter(|host| host.task_count > 0) {
        // One id that EC2 does not know fails the call for all.
        if snapshot
            .instance(&host.instance)
            .is_none_or(|instance| instance.gone)
        {
            continue;
        }
        match host.disconnected_since {
            Some(_) => disconnected.push(text(&host.instance)),
            None => connected.push(text(&host.instance)),
        }
    }

    // EC2 checks once a minute.
    planner.want_keys(Part::Whole, connected, planner.crowd.seldom(MINUTE));
    planner.want_keys(Part::Focus, disconnected, (planner.often * 3).min(MINUTE));
}
