//! The failing revision against the last good one, field by field.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    capacity::Case,
    explain::What,
    model::{DefinitionId, Deployment, Need, Needs, Secs, Setting, Snapshot, Task, Text},
};

/// A finished deployment is suspected of a failure that begins this soon after it.
const SUSPECT_FOR: Secs = Secs::hours(2);

/// One setting that differs. An absent one is `None`.
pub struct Change {
    pub what: What,
    pub container: Text,
    pub field: Text,
    pub item: Text,
    pub failing: Option<Text>,
    pub healthy: Option<Text>,
    /// The values are only serial numbers.
    pub is_hidden: bool,
    /// The item's name in the failing revision, where the same value has another.
    pub renamed_to: Option<Text>,
}

pub struct Comparison<'a> {
    pub failing: &'a DefinitionId,
    pub healthy: &'a DefinitionId,
    pub changes: Vec<Change>,
}

/// A revision, and what shows how it was run.
struct Side<'a> {
    definition: &'a DefinitionId,
    deployment: Option<&'a Deployment>,
    task: Option<&'a Task>,
}

fn kind_of(field: &str) -> What {
    match field.split('.').next().unwrap_or(field) {
        "image" => What::Image,
        "imageDigest" => What::Digest,
        "command" | "entryPoint" => What::Command,
        "environment" | "environmentFiles" => What::Environment,
        "secrets" | "repositoryCredentials" => What::Secret,
        "cpu" | "memory" | "memoryReservation" | "resourceRequirements" | "ephemeralStorage" => {
            What::Size
        }
        "taskRoleArn" | "executionRoleArn" => What::Role,
        "networkMode"
        | "networkConfiguration"
        | "portMappings"
        | "loadBalancers"
        | "serviceConnectConfiguration"
        | "vpcLatticeConfigurations"
        | "dnsServers"
        | "extraHosts" => What::Network,
        "healthCheck" => What::HealthCheck,
        _ => What::Setting,
    }
}

fn setting(container: &str, field: &str, value: String) -> Setting {
    Setting {
        container: container.into(),
        field: field.into(),
        item: Text::default(),
        value: value.into(),
    }
}

/// What a deployment shows of its service revision, for a role that may not read that.
fn of_deployment(deployment: &Deployment) -> Vec<Setting> {
    fn sorted<T: ToString>(ids: impl IntoIterator<Item = T>) -> String {
        Vec::from_iter(BTreeSet::from_iter(
            ids.into_iter().map(|id| id.to_string()),
        ))
        .join(" ")
    }
    let public_address = deployment
        .public_address
        .map(|is_on| if is_on { "ENABLED" } else { "DISABLED" });
    let fields = [
        (
            "networkConfiguration.awsvpcConfiguration.subnets",
            sorted(&deployment.subnets),
        ),
        (
            "networkConfiguration.awsvpcConfiguration.securityGroups",
            sorted(&deployment.security_groups),
        ),
        (
            "networkConfiguration.awsvpcConfiguration.assignPublicIp",
            sorted(public_address),
        ),
        (
            "capacityProviderStrategy",
            sorted(deployment.strategy.iter().map(|share| &share.provider)),
        ),
    ];
    let set = fields.into_iter().filter(|(_, value)| !value.is_empty());
    set.map(|(field, value)| setting("", field, value))
        .collect()
}

/// `is_whole` is false where one side is from a file that kept no settings.
fn of_definition(snapshot: &Snapshot, id: &DefinitionId, is_whole: bool) -> Vec<Setting> {
    let Some(definition) = snapshot.definitions.get(id) else {
        return Vec::new();
    };
    if is_whole {
        return definition.settings.clone();
    }
    let images = definition
        .containers
        .iter()
        .map(|container| setting(&container.name, "image", container.image.to_string()));
    images
        .chain(
            definition
                .memory
                .map(|memory| setting("", "memory", memory.0.to_string())),
        )
        .collect()
}

fn last_good<'a>(case: &'a Case<'a>, failing: &Side<'a>) -> Option<Side<'a>> {
    let demand = case.demand;
    let has_other_image = |task: &Task| {
        let mut digests = failing.task.into_iter().flat_map(Task::digests);
        digests.any(|(name, digest)| task.digest_of(name).is_some_and(|other| other != digest))
    };
    let is_of_other_deployment = |task: &Task| {
        failing
            .deployment
            .is_some_and(|own| task.started_by.starts_with("ecs-svc/") && task.started_by != own.id)
    };
    let has_done_well = |task: &&Task| {
        let differs = task.definition != *failing.definition
            || has_other_image(task)
            || is_of_other_deployment(task);
        let owner = demand
            .service
            .and_then(|service| service.deployment_of(task));
        differs
            && task.started_at.is_some()
            && task.failure().is_none()
            && owner.is_none_or(|owner| owner.failure.is_none())
    };
    let tasks = case.cluster.tasks_of(&demand.workload).iter().copied();
    if let Some(task) = tasks
        .filter(has_done_well)
        .max_by_key(|task| (task.is_running(), task.created_at))
    {
        let mut deployments = demand
            .service
            .into_iter()
            .flat_map(|service| &service.deployments);
        return Some(Side {
            definition: &task.definition,
            deployment: deployments.find(|each| each.id == task.started_by),
            task: Some(task),
        });
    }

    let service = demand.service?;
    let is_earlier = |old: &&Deployment| {
        old.failure.is_none()
            && failing
                .deployment
                .is_some_and(|new| old.created_at < new.created_at)
    };
    let replaced = service
        .deployments
        .iter()
        .filter(is_earlier)
        .max_by_key(|old| (old.running, old.created_at));
    let recorded = case
        .cluster
        .snapshot
        .revisions_of(service)
        .map(|pair| &pair.last_good.definition);
    let definition = recorded.or(replaced.map(|old| &old.definition))?;
    Some(Side {
        definition,
        deployment: replaced.filter(|old| old.definition == *definition),
        task: None,
    })
}

fn changes_between(failing: &[Setting], healthy: &[Setting]) -> Vec<Change> {
    let containers = |settings: &[Setting]| {
        BTreeSet::from_iter(
            settings
                .iter()
                .map(|each| each.container.clone())
                .filter(|name| !name.is_empty()),
        )
    };
    let lone_containers = &containers(failing) ^ &containers(healthy);

    let mut pairs = BTreeMap::<_, [Option<&Setting>; 2]>::new();
    for (side, settings) in [failing, healthy].into_iter().enumerate() {
        for each in settings {
            pairs
                .entry((&each.container, &each.field, &each.item))
                .or_default()[side] = Some(each);
        }
    }

    let mut changes = Vec::new();
    for ((container, field, item), [new, old]) in pairs {
        let is_lone = lone_containers.contains(container);
        let [failing, healthy] = [new, old].map(|side| side.map(|each| each.value.clone()));
        // A container that came or went is told by its image alone.
        if failing != healthy && (!is_lone || field == "image") {
            changes.push(Change {
                what: if is_lone {
                    What::Container
                } else {
                    kind_of(field)
                },
                container: container.clone(),
                field: field.clone(),
                item: item.clone(),
                failing,
                healthy,
                is_hidden: new.or(old).is_some_and(Setting::is_hidden),
                renamed_to: None,
            });
        }
    }
    changes
}

/// Joins an item that went with the one item that came with its value.
fn join_renames(changes: &mut Vec<Change>) {
    let mut by_value = BTreeMap::<_, Vec<usize>>::new();
    for (position, change) in changes.iter().enumerate() {
        if let (None, Some(value)) | (Some(value), None) = (&change.failing, &change.healthy)
            && matches!(change.what, What::Environment | What::Secret)
        {
            by_value
                .entry((
                    change.container.clone(),
                    change.field.clone(),
                    value.clone(),
                ))
                .or_default()
                .push(position);
        }
    }

    let mut joined = BTreeSet::new();
    for positions in by_value.into_values() {
        let (gone, new): (Vec<_>, Vec<_>) = positions
            .into_iter()
            .partition(|at| changes[*at].failing.is_none());
        if let (&[gone], &[new]) = (&gone[..], &new[..]) {
            changes[gone].renamed_to = Some(changes[new].item.clone());
            joined.insert(new);
        }
    }
    for position in joined.into_iter().rev() {
        changes.remove(position);
    }
}

/// Those of containers that have a digest on both sides, and whose image has the same name.
fn moved_tags(digests: [Vec<(&Text, &Text)>; 2], changes: &[Change]) -> Vec<Change> {
    let [mut failing, mut healthy] = digests.clone();
    let is_comparable = |(name, _): &(&Text, &Text)| {
        let is_on_both = digests
            .iter()
            .all(|side| side.iter().any(|(other, _)| other == name));
        is_on_both
            && !changes
                .iter()
                .any(|change| change.container == **name && change.field == "image")
    };
    failing.retain(is_comparable);
    healthy.retain(is_comparable);
    let settings = |side: Vec<(&Text, &Text)>| {
        Vec::from_iter(
            side.into_iter()
                .map(|(name, digest)| setting(name, "imageDigest", digest.to_string())),
        )
    };
    changes_between(&settings(failing), &settings(healthy))
}

pub fn compare<'a>(case: &'a Case<'a>, needs: &mut Needs) -> Option<Comparison<'a>> {
    let demand = case.demand;
    let snapshot = case.cluster.snapshot;
    let is_suspect = |deployment: &Deployment| {
        deployment.in_progress
            || deployment.failure.is_some()
            || demand.since - deployment.created_at <= SUSPECT_FOR
    };
    if let Some(service) = demand
        .service
        .filter(|_| demand.deployment.is_some_and(is_suspect))
    {
        needs.insert(Need::ServiceRevisions(service.name.clone()));
        needs.insert(Need::ServiceChanges(service.name.clone()));
    }

    let failed = demand
        .crash_loop
        .as_ref()
        .and_then(|crash_loop| crash_loop.failed_tasks.last());
    let failing = Side {
        definition: &demand.definition,
        deployment: demand.deployment,
        task: failed.or(demand.tasks.first()).copied(),
    };
    let healthy = last_good(case, &failing)
        .filter(|side| side.task.is_some() || demand.deployment.is_some_and(is_suspect))?;
    needs.insert(Need::Definition(healthy.definition.clone()));

    let definitions = [
        snapshot.definitions.get(failing.definition)?,
        snapshot.definitions.get(healthy.definition)?,
    ];
    let is_whole = definitions.iter().all(|definition| definition.is_whole());
    let [mut new, mut old] =
        [failing.definition, healthy.definition].map(|id| of_definition(snapshot, id, is_whole));

    let recorded = demand
        .service
        .and_then(|service| snapshot.revisions_of(service));
    let recorded = recorded.filter(|pair| {
        pair.last_good.definition == *healthy.definition
            && demand.deployment.is_some_and(is_suspect)
    });
    if let Some(pair) = recorded {
        new.extend(pair.latest.settings.iter().cloned());
        old.extend(pair.last_good.settings.iter().cloned());
    } else if let Some((own, other)) = failing.deployment.zip(healthy.deployment) {
        new.extend(of_deployment(own));
        old.extend(of_deployment(other));
    }

    let mut changes = changes_between(&new, &old);
    join_renames(&mut changes);
    let digests = [
        (&failing, recorded.map(|pair| &pair.latest)),
        (&healthy, recorded.map(|pair| &pair.last_good)),
    ]
    .map(|(side, revision)| {
        let of_task = Vec::from_iter(side.task.into_iter().flat_map(Task::digests));
        let pinned = revision.into_iter().flat_map(|revision| &revision.digests);
        if of_task.is_empty() {
            pinned.map(|(name, digest)| (name, digest)).collect()
        } else {
            of_task
        }
    });
    changes.extend(moved_tags(digests, &changes));
    Some(Comparison {
        failing: failing.definition,
        healthy: healthy.definition,
        changes,
    })
}
