//! What differs from the last host or task that worked.

use super::{Batch, Pool, Scene, Site};
use crate::{fit::Request, model::*};

fn differences<'a>(
    pairs: impl IntoIterator<Item = (&'a str, Option<String>, Option<String>)>,
) -> Vec<String> {
    let differs = |(what, old, new): (&str, Option<String>, Option<String>)| {
        old.zip(new)
            .filter(|(old, new)| old != new)
            .map(|(old, new)| format!("{what} {old} -> {new}"))
    };
    pairs.into_iter().filter_map(differs).collect()
}

fn template_version(snapshot: &Snapshot, host: &Host) -> Option<String> {
    let member = snapshot
        .group_of(snapshot.providers.get(host.provider.as_ref()?)?)?
        .members
        .iter()
        .find(|member| member.instance == host.instance)?;
    member.template_version.as_ref().map(Text::to_string)
}

/// How a bad host differs from the newest good one. Empty when it does not.
pub fn between_hosts<'a>(
    scene: &Scene,
    bad: &Host,
    good: impl Iterator<Item = &'a Site<'a>>,
) -> String {
    let Some(good) = good
        .map(|site| site.host)
        .filter(|host| host.id != bad.id)
        .max_by_key(|host| host.registered_at)
    else {
        return String::new();
    };
    let both = |what, read: &dyn Fn(&Host) -> Option<String>| (what, read(good), read(bad));
    let found = differences([
        both("AMI", &|host| Some(scene.image(host.image()?))),
        both("launch template version", &|host| {
            template_version(scene.snapshot, host)
        }),
        both("agent", &|host| Some(host.agent.to_string())),
        both("driver", &|host| host.driver().map(str::to_owned)),
    ]);
    if found.is_empty() {
        String::new()
    } else {
        format!(
            "Since {}, which works: {}.",
            good.instance,
            found.join("; ")
        )
    }
}

pub fn deployment(scene: &Scene, batch: &Batch) -> Option<String> {
    let (service, new) = (batch.service?, batch.deployment?);
    let when = new.created_at.clock(scene.now);
    let Some(old) = service
        .deployments
        .iter()
        .filter(|old| old.created_at < new.created_at)
        .max_by_key(|old| old.created_at)
    else {
        return (new.in_progress && scene.now - new.created_at < Secs::days(1))
            .then(|| format!("{} was deployed at {when}.", new.definition));
    };
    let both = |what, read: &dyn Fn(&Definition) -> Option<String>| {
        let of =
            |deployment: &Deployment| read(scene.snapshot.definitions.get(&deployment.definition)?);
        (what, of(old), of(new))
    };
    let found = differences([
        both("image", &|definition| {
            Some(definition.containers.first()?.image.to_string())
        }),
        both("request", &|definition| {
            Some(Request::new(WorkloadId::default(), definition, None).to_string())
        }),
    ]);
    let detail = if found.is_empty() {
        String::new()
    } else {
        format!(": {}", found.join("; "))
    };
    Some(format!(
        "{} replaced {} at {when}{detail}.",
        new.definition, old.definition
    ))
}

pub fn template(scene: &Scene, pool: &Pool) -> Option<String> {
    let (template, newest) = (pool.template?, pool.newest_host?);
    let image = template.image.as_ref().filter(|id| id.starts_with("ami-"));
    let listed = pool.types.iter().any(|name| name == newest.type_name());
    let found = differences([
        (
            "version",
            template_version(scene.snapshot, newest),
            template.version.as_ref().map(Text::to_string),
        ),
        (
            "AMI",
            newest.image().map(|id| scene.image(id)),
            image.map(|id| scene.image(id)),
        ),
        (
            "type",
            Some(newest.type_name().to_owned()),
            pool.types
                .first()
                .filter(|_| !listed)
                .map(TypeName::to_string),
        ),
    ]);
    (!found.is_empty()).then(|| {
        format!(
            "The launch template changed after its last host, {}: {}.",
            newest.instance,
            found.join("; ")
        )
    })
}
