//! Groups and container instances as they stood. Auto Scaling's activities say which instances there
//! were; nothing says what each had left, so that is worked out from the tasks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{calls_about, maximum_at};
use crate::model::*;

/// ECS places a waiting task on an instance with room within this long.
const PLACES_WITHIN: Secs = Secs(30);

fn launched_at(activities: &[&Activity], instance: &str) -> Option<Time> {
    let mut launches = activities.iter().filter(|each| each.is_launch());
    Some(launches.find(|each| each.instance() == Some(instance))?.at)
}

/// For a member that has gone since: like another of its group, or else like its type.
fn stand_in(today: &Snapshot, group: &Group, member: &Member) -> Option<Host> {
    let mut providers = today.providers.values();
    let provider = providers.find(|each| each.group.as_ref() == Some(&group.name))?;
    let mut hosts = today.hosts.values();
    if let Some(sibling) = hosts.find(|host| host.provider.as_ref() == Some(&provider.name)) {
        return Some(sibling.clone());
    }

    let kind = today.types.get(&member.type_name)?;
    let attributes = [("ecs.instance-type".into(), Some((*kind.name).into()))];
    Some(Host {
        provider: Some(provider.name.clone()),
        registered: Resources {
            cpu: Cpu::vcpus(kind.vcpus),
            memory: kind.memory,
            gpus: unnamed_gpus(kind.gpus),
            ports_taken: Vec::new(),
        },
        attributes: attributes.into(),
        ..Host::default()
    })
}

fn add_gone_members(
    today: &Snapshot,
    group: &mut Group,
    activities: &[&Activity],
    then: &mut Snapshot,
) {
    let at = then.taken_at;
    for ending in activities {
        let Some(id) = ending.instance().filter(|_| ending.is_termination()) else {
            continue;
        };
        let launched_at = launched_at(activities, id);
        if ending.at <= at
            || launched_at > Some(at)
            || group.members.iter().any(|each| each.instance == id)
        {
            continue;
        }

        let member = Member {
            instance: id.into(),
            type_name: today
                .launch_types(group)
                .first()
                .cloned()
                .unwrap_or_default(),
            lifecycle: "InService".into(),
            healthy: true,
            ..Member::default()
        };
        let registered_at = launched_at.map_or(at - Secs::days(1), |time| time + PAST_BOOT);
        if let Some(host) = stand_in(today, group, &member).filter(|_| registered_at <= at) {
            let host = Host {
                id: id.into(),
                instance: id.into(),
                registered_at,
                ..host
            };
            then.hosts.insert(host.id.clone(), host);
        }
        let instance = Instance {
            id: id.into(),
            type_name: member.type_name.clone(),
            launched_at: registered_at - PAST_BOOT,
            has_profile: true,
            ..Instance::default()
        };
        then.instances.insert(id.into(), Some(instance));
        group.members.push(member);
    }
}

fn rewind_group(today: &Snapshot, group: &Group, then: &mut Snapshot) {
    let at = then.taken_at;
    let activities = today.all_activities(&group.name);
    let mut group = group.clone();

    group.members.retain(|member| {
        let of_ec2 = today
            .instance(&member.instance)
            .map(|each| each.launched_at);
        launched_at(&activities, &member.instance).or(of_ec2) <= Some(at)
    });
    add_gone_members(today, &mut group, &activities, then);

    let resized: BTreeSet<_> = activities
        .iter()
        .flat_map(|each| each.desired_changes())
        .collect();
    let next = resized.iter().find(|(time, ..)| *time > at);
    let is_failing = activities
        .iter()
        .rfind(|each| each.at <= at)
        .is_some_and(|last| last.is_failed_launch());
    let is_unchanged = activities.last().is_none_or(|last| last.at <= at);
    group.desired = match (next, resized.last()) {
        (Some((_, from, _)), _) => *from,
        (None, Some((.., to))) => *to,
        (None, None) if is_unchanged => group.desired,
        (None, None) => group.size() + u32::from(is_failing),
    };

    let calls = calls_about(today, TrailEvent::UpdateAutoScalingGroup, &group.name);
    let grew_at = resized
        .iter()
        .filter(|(_, from, to)| to > from)
        .map(|(time, ..)| *time);
    let grew_at = grew_at.chain(
        activities
            .iter()
            .filter(|each| each.is_launch())
            .map(|each| each.at),
    );
    group.max = maximum_at(at, group.max, group.desired, &calls, grew_at);
    group.min = group.min.min(group.desired);
    group.changed_at = calls
        .iter()
        .map(|call| call.at)
        .filter(|time| *time <= at)
        .max();
    // A type that has been dropped since shows in the members that it had.
    if !group.types.is_empty() && calls.iter().any(|call| call.at > at) {
        for member in &group.members {
            if !group.types.contains(&member.type_name) {
                group.types.insert(0, member.type_name.clone());
            }
        }
    }
    if calls_about(today, TrailEvent::SuspendProcesses, &group.name)
        .iter()
        .any(|call| call.at > at)
    {
        group.suspended.clear();
    }

    let recent = |each: &&&Activity| each.at <= at && at - each.at <= Secs::hours(1);
    then.activities.extend(
        activities
            .iter()
            .filter(recent)
            .map(|each| (each.id.clone(), (*each).clone())),
    );
    then.groups.insert(group.name.clone(), group);
}

/// What ECS's latest complaints say that a provider's instances lacked. A service with no provider may
/// use any instance.
fn complaints(then: &Snapshot, provider: Option<&ProviderName>) -> String {
    let mut all = String::new();
    for service in then.services.values().filter(|service| service.is_short()) {
        let shares = service
            .primary()
            .map_or(&[][..], |primary| then.strategy_of(primary));
        if !shares.is_empty() && !shares.iter().any(|share| Some(&share.provider) == provider) {
            continue;
        }

        let mut current = service
            .events
            .iter()
            .take_while(|event| event.kind() != EventKind::Steady);
        if let Some(event) = current.find(|event| event.kind().is_complaint()) {
            all += &event.sentence().to_lowercase();
        }
    }
    all
}

/// Puts each running task whose instance is in no record on one that had room for it.
fn seat_inferred_tasks(then: &mut Snapshot) {
    let is_seated = |task: &&Task| task.is_live() && task.host.is_some();
    let tasks = then.tasks.clone();
    let (inferred, known): (Vec<_>, Vec<_>) = tasks
        .values()
        .filter(is_seated)
        .partition(|task| task.is_inferred);
    if inferred.is_empty() {
        return;
    }

    let mut left: BTreeMap<_, _> = then
        .hosts
        .values()
        .map(|host| (&host.id, (host, host.registered.clone())))
        .collect();
    for task in known {
        if let Some((_, left)) = task.host.as_ref().and_then(|id| left.get_mut(id)) {
            take(left, task);
        }
    }
    let mut seated = Vec::new();
    for task in inferred {
        let wanted = task.gpus().count();
        let has_room = |(host, left): &&mut (&Host, Resources)| {
            task.provider
                .as_ref()
                .is_none_or(|name| host.provider.as_ref() == Some(name))
                && left.cpu >= task.cpu
                && left.memory >= task.memory
                && left.gpus.len() >= wanted
        };
        if let Some((host, left)) = left.values_mut().find(has_room) {
            let mut task = Task {
                host: Some(host.id.clone()),
                ..task.clone()
            };
            if let Some(container) = task.containers.first_mut() {
                container.gpus = left.gpus[..wanted].to_vec();
            }
            take(left, &task);
            seated.push((task.id.clone(), task));
        }
    }
    then.tasks.extend(seated);
}

fn take(left: &mut Resources, task: &Task) {
    left.cpu = left.cpu - task.cpu;
    left.memory = left.memory - task.memory;
    left.gpus.retain(|gpu| !task.gpus().any(|held| held == gpu));
}

fn take_resources(then: &mut Snapshot) {
    let at = then.taken_at;
    let tasks = then.tasks.clone();
    let mut held = HashMap::<_, Vec<&Task>>::new();
    let mut waited_for = BTreeSet::new();
    for task in tasks.values().filter(|task| task.is_live()) {
        match (&task.host, &task.provider) {
            (Some(host), _) => held.entry(host).or_default().push(task),
            (None, Some(provider)) => _ = waited_for.insert(provider),
            (None, None) => {}
        }
    }
    let was_drained = |task: &&Task| {
        task.stop_reasons()
            .any(|reason| reason.contains("draining"))
    };
    let drained = tasks
        .values()
        .filter(was_drained)
        .filter_map(|task| task.host.as_ref());
    let drained: BTreeSet<_> = drained.collect();

    let mut by_provider = HashMap::new();
    let hosts = then.hosts.clone();
    for host in hosts.values() {
        let provider = host.provider.as_ref();
        let complaints = by_provider
            .entry(provider)
            .or_insert_with(|| complaints(then, provider));
        let lacked = |name| {
            complaints.contains(&format!("insufficient {name}"))
                || complaints.contains(&format!("resource:{name}"))
        };

        let holders = held.get(&host.id).map_or(&[][..], Vec::as_slice);
        let mut left = Resources {
            ports_taken: host.remaining.ports_taken.clone(),
            ..host.registered.clone()
        };
        for task in holders {
            take(&mut left, task);
        }

        // A task that waited had no room, so whatever seems free was held by tasks in no record.
        let by_records = left.clone();
        let is_settled = at - host.registered_at > PLACES_WITHIN;
        let is_waited_for = host
            .provider
            .as_ref()
            .is_some_and(|name| waited_for.contains(name));
        let is_full = |name| is_settled && (lacked(name) || is_waited_for && complaints.is_empty());
        if is_full("gpu") {
            left.gpus.clear();
        }
        if is_settled && lacked("cpu") {
            left.cpu = Cpu(0);
        }
        // With GPUs, the want of one explains the wait. An instance whose driver failed has none.
        let has_gpus = then
            .types
            .get(host.type_name())
            .is_some_and(|kind| kind.gpus > 0);
        if is_full("memory") && (lacked("memory") || !has_gpus) {
            left.memory = MiB(0);
        }

        then.hosts.edit(&host.id, |host| {
            host.task_count = holders.len() as u32 + u32::from(left != by_records);
            host.remaining = left;
            host.impaired = None;
            host.disconnected_since = host.disconnected_since.filter(|since| *since <= at);
            if host.status == HostStatus::Draining && !drained.contains(&host.id) {
                host.status = HostStatus::default();
            }
        });
    }
}

pub fn rewind(today: &Snapshot, then: &mut Snapshot) {
    let at = then.taken_at;
    then.hosts.retain(|_, host| host.registered_at <= at);
    then.activities.retain(|_, _| false);
    for group in today.groups.values() {
        rewind_group(today, group, then);
    }
    seat_inferred_tasks(then);
    take_resources(then);

    for (id, block) in today.reservations.iter() {
        if block.starts_at <= at && block.ends_at.is_some_and(|end| at < end) {
            then.reservations
                .edit(id, |block| block.state = "active".into());
        }
    }
}
