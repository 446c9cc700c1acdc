//! What to read of Auto Scaling and EC2.

use std::collections::BTreeSet;

use super::*;

pub fn groups(planner: &mut Planner) {
    let names = planner
        .snapshot
        .providers
        .values()
        .filter_map(|provider| provider.group.as_deref());
    let names = names.chain(
        planner
            .snapshot
            .environment_groups
            .values()
            .flatten()
            .map(text),
    );
    let names = names.chain(
        planner
            .snapshot
            .lone_groups
            .iter()
            .map(|(name, ())| text(name)),
    );
    let thousands_of_hosts = planner.snapshot.hosts.len() as i64 / 1000;
    let every = planner.often * (1 + thousands_of_hosts);
    planner.want_keys(
        Part::Whole,
        names,
        planner.crowd.seldom(every).min(MINUTE.max(every)),
    );
}

pub fn lone_groups(planner: &mut Planner) {
    if planner.needs.contains(&Need::LoneGroups) {
        planner.want(Part::Whole, RARELY);
    }
}

pub fn policies(planner: &mut Planner) {
    for (group, provider, is_busy) in planner.pools() {
        if provider.is_some_and(|provider| provider.scaling.is_some()) {
            planner.want_one(
                &group.name,
                if is_busy { planner.often * 4 } else { RARELY },
            );
        }
    }
}

pub fn schedules(planner: &mut Planner) {
    if planner.plan.interest.checks {
        for (group, provider, _) in planner.pools() {
            if provider.is_some() {
                planner.want_one(&group.name, RARELY);
            }
        }
    }
}

pub fn activities(planner: &mut Planner) {
    for (group, _, is_busy) in planner.pools() {
        planner.want_one(&group.name, if is_busy { planner.often } else { MINUTE });
    }
}

pub fn templates(planner: &mut Planner) {
    for (group, _, is_busy) in planner.pools() {
        planner.want_one(
            &group.name,
            if is_busy { planner.often * 4 } else { RARELY },
        );
    }
}

pub fn instances(planner: &mut Planner) {
    let is_of_ec2 = |id: &&str| id.starts_with("i-");
    let hosts = planner.snapshot.hosts.values();
    let every = planner
        .members()
        .map(|member| &member.instance)
        .chain(hosts.map(|host| &host.instance));
    planner.want_keys(Part::Whole, every.map(text).filter(is_of_ec2), RARELY);

    if planner.plan.interval.is_some() {
        let disconnected = planner
            .snapshot
            .hosts
            .values()
            .filter(|host| !host.takes_tasks())
            .map(|host| text(&host.instance));
        let may_have_gone = planner.unregistered().into_iter().chain(disconnected);
        planner.want_keys(
            Part::Focus,
            may_have_gone.filter(is_of_ec2),
            planner.often * 2,
        );
    }
}

pub fn types(planner: &mut Planner) {
    let environments = planner.environments_in_question();
    let allowed: Vec<_> = environments
        .flat_map(|environment| planner.snapshot.types_of(environment))
        .collect();
    planner.want_keys(
        Part::Whole,
        planner
            .types_in_use()
            .chain(needed!(planner, Type).chain(&allowed).map(text)),
        ONCE,
    );
}

pub fn offerings(planner: &mut Planner) {
    let checks = planner.plan.interest.checks;
    let for_checks = planner.launch_types().filter(|_| checks);
    let families = planner
        .environments_in_question()
        .flat_map(Environment::families);
    let patterns: Vec<TypeName> = families
        .map(|family| format!("{family}.*").into())
        .collect();
    planner.want_keys(
        Part::Whole,
        for_checks.chain(needed!(planner, Offerings).chain(&patterns).map(text)),
        ONCE,
    );
}

pub fn images(planner: &mut Planner) {
    let interest = planner.plan.interest;
    let mut ids: BTreeSet<_> = needed!(planner, Image).collect();
    if interest.checks || interest.utilisation || interest.images {
        ids.extend(planner.snapshot.images_in_use());
    }
    planner.want_keys(Part::Whole, ids.into_iter().map(text), ONCE);
}

pub fn subnets(planner: &mut Planner) {
    let snapshot = planner.snapshot;
    let mut ids: Vec<_> = needed!(planner, Subnet).collect();
    if planner.plan.interest.checks || planner.plan.interest.subnets {
        let deployments = snapshot
            .services
            .values()
            .flat_map(Service::wanted)
            .map(|(deployment, _)| deployment);
        let matters = |deployment: &&Deployment| {
            planner.plan.interest.subnets || deployment.launch_type != Some(LaunchType::Fargate)
        };
        ids.extend(
            deployments
                .filter(matters)
                .flat_map(|deployment| &deployment.subnets),
        );
        ids.extend(snapshot.groups.values().flat_map(|group| &group.subnets));
    }
    planner.want_keys(Part::Whole, ids.into_iter().map(text), RARELY);
    for vpc in needed!(planner, SubnetsOf) {
        planner.want_one(vpc, RARELY);
    }
}

pub fn reservations(planner: &mut Planner) {
    let interest = planner.plan.interest;
    if interest.blocks || interest.stock || !planner.snapshot.reservations_used().is_empty() {
        planner.want(Part::Whole, MINUTE);
    }
}

pub fn ultraservers(planner: &mut Planner) {
    if planner.live_blocks().next().is_some() {
        planner.want(Part::Whole, RARELY);
    }
}

pub fn extensions(planner: &mut Planner) {
    if !planner.plan.interest.blocks {
        return;
    }
    let used = planner.snapshot.reservations_used();
    let may_be_extended = Secs::hours(1)..Secs::days(57);
    for block in planner
        .live_blocks()
        .filter(|block| used.contains(&block.id))
    {
        if block
            .ends_at
            .is_some_and(|end| may_be_extended.contains(&(end - planner.snapshot.taken_at)))
        {
            planner.want_one(&block.id, RARELY * 2);
        }
    }
}

pub fn spot_notices(planner: &mut Planner) {
    if planner
        .snapshot
        .instances
        .values()
        .flatten()
        .any(|instance| instance.market == Market::Spot)
    {
        planner.want(Part::Whole, planner.crowd.sweep(planner.often * 2));
    }
}
