//! What to read of services' load, errors and auto scaling. Two cheap screens, of firing alarms and of
//! 5xx counts, tell the diagnosis which services to ask more about.

use super::*;

/// However many services are in trouble, only this many are read in full.
const MOST_SERVICES: usize = 24;
/// CloudTrail answers two calls a second, and each service takes one or two.
const MOST_IN_CLOUDTRAIL: usize = 3;
/// Each service costs up to two metrics each time.
const ERRORS_EVERY: Secs = Secs::minutes(2);

impl<'a> Planner<'a> {
    /// The one that was named, or else all. Empty until they are read.
    pub(super) fn services_in_question(&self) -> Vec<&'a Service> {
        let services = &self.snapshot.services;
        match self.named_service() {
            Some(service) => vec![service],
            None if services.status.complete => services.values().collect(),
            None => Vec::new(),
        }
    }

    pub(super) fn services_under_load(&self) -> Vec<&'a Service> {
        match (&self.plan.about, self.named_service()) {
            _ if !self.plan.reads_load => Vec::new(),
            // The name may be of a service's task or revision.
            (Some(_), None) => needed!(self, Load)
                .filter_map(|name| self.snapshot.services.get(name))
                .collect(),
            _ => self.services_in_question(),
        }
    }

    /// Alarms are free to read, and have no delay of ours.
    pub(super) fn is_alarmed(&self, service: &Service) -> bool {
        let alarmed = &self.snapshot.alarmed;
        let mut groups = service.target_groups.iter();
        self.is_past_first_read()
            && (alarmed.contains(text(&service.name))
                || groups.any(|arn| alarmed.contains(target_group_dimension(arn))))
    }

    fn want_services(&mut self, names: impl Iterator<Item = &'a ServiceName>, every: Secs) {
        if self.plan.reads_load {
            for name in self.at_most(MOST_SERVICES, names.map(text)) {
                self.want_one(name, every);
            }
        }
    }
}

pub fn scalable_targets(planner: &mut Planner) {
    let services = planner.services_under_load();
    let scalable = services.iter().filter(|service| !service.daemon);
    planner.want_keys(
        Part::Whole,
        scalable.map(|service| text(&service.name)),
        planner.crowd.seldom(MINUTE),
    );
}

/// A named service's own alarms are read instead.
pub fn firing_alarms(planner: &mut Planner) {
    if planner.plan.about.is_some() {
        return;
    }
    let snapshot = planner.snapshot;
    let every = planner.crowd.seldom(MINUTE);
    if snapshot.scalable_targets.values().any(Option::is_some) {
        planner.want(Part::Whole, every);
    } else if planner.is_past_first_read() && snapshot.services.values().any(Service::has_targets) {
        // Here they only say where to look first.
        planner.want(Part::Optional, every);
    }
}

pub fn scaling_policies(planner: &mut Planner) {
    planner.want_services(needed!(planner, Scaling), RARELY);
}

pub fn alarms(planner: &mut Planner) {
    let policies = &planner.snapshot.scaling_policies;
    let with_policies = needed!(planner, Scaling).filter(|name| policies.get(*name).is_some());
    planner.want_services(with_policies, MINUTE);
}

pub fn scaling_activities(planner: &mut Planner) {
    planner.want_services(needed!(planner, Scaling), MINUTE);
}

/// A named service's whole load is read instead.
pub fn recent_errors(planner: &mut Planner) {
    if planner.plan.about.is_some() {
        return;
    }

    let snapshot = planner.snapshot;
    let mut services = planner.services_under_load();
    services.retain(|service| {
        snapshot
            .application_balancers(service)
            .is_some_and(|pairs| !pairs.is_empty())
    });

    let mut quiet = Vec::new();
    let mut alarmed = Vec::new();
    for service in services {
        if alarmed.len() < MOST_SERVICES && planner.is_alarmed(service) {
            alarmed.push(text(&service.name));
        } else {
            quiet.push(text(&service.name));
        }
    }
    planner.want_keys_as(Priority::Screen, Part::Whole, quiet, ERRORS_EVERY);
    planner.want_keys(Part::Focus, alarmed, ERRORS_EVERY);
}

pub fn loads(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    // Its responses are counted by load balancer, so that comes first.
    let is_ready = |name: &&ServiceName| {
        let service = snapshot.services.get(*name);
        service.is_some_and(|service| snapshot.application_balancers(service).is_some())
            || snapshot.balancers_of_groups.status.error.is_some()
    };
    planner.want_services(needed!(planner, Load).filter(is_ready), MINUTE);
}

pub fn restart_counts(planner: &mut Planner) {
    let services = planner.services_under_load();
    planner.want_keys_as(
        Priority::Screen,
        Part::Whole,
        services.iter().map(|service| text(&service.name)),
        RARELY,
    );
}

pub fn service_changes(planner: &mut Planner) {
    if planner.plan.reads_load && planner.plan.reads_logs {
        for name in needed!(planner, ServiceChanges).take(MOST_IN_CLOUDTRAIL) {
            planner.want_one(name, RARELY);
        }
    }
}
