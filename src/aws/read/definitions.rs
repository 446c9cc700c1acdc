//! Task definitions. A revision never changes, so what the checks need of it is kept on disk.

use std::sync::LazyLock;

use crate::{
    aws::{
        Api,
        api::{Read, required},
        cache::Cache,
        convert::task as convert,
        job::Part,
        raw_reply::RawReply,
        store::Store,
    },
    model::*,
};

static CACHE: Cache = Cache::new("ECS", "definitions", Secs::days(30));

/// Tells one build from another, which may keep more of a definition.
static BUILD: LazyLock<u64> = LazyLock::new(|| {
    let program = std::env::current_exe().and_then(std::fs::metadata);
    program.map_or(0, |file| file.len())
});

pub async fn fetch_definition(api: &Api, id: &str) -> Read<Definition> {
    let call = Call::DescribeTaskDefinition;
    let raw = RawReply::default();
    let reply = api
        .call(call, |aws| {
            aws.ecs
                .describe_task_definition()
                .task_definition(id)
                .customize()
                .interceptor(raw.clone())
                .send()
        })
        .await?;
    Ok(convert::definition(
        &required(call, reply.task_definition)?,
        &raw.take()["taskDefinition"],
    ))
}

async fn through_cache(api: &Api, id: &str) -> Read<Definition> {
    let Some(account) = api.account() else {
        return fetch_definition(api, id).await;
    };
    let key = format!("{account}.{}.{}", api.region(), id.replace(':', "."));
    // On some file systems, two families that differ in case share a file.
    if let Some((build, kept)) = CACHE.get::<(u64, Definition)>(api, &key)
        && build == *BUILD
        && *kept.id == *id
    {
        return Ok(kept);
    }

    let definition = fetch_definition(api, id).await?;
    CACHE.put(api, &key, &(*BUILD, definition.for_checks()));
    Ok(definition)
}

pub async fn definitions(api: &Api, store: &Store, part: &Part, ids: &[Text]) -> Read<()> {
    for id in ids {
        let definition = match part {
            Part::Cached(_) => through_cache(api, id).await?,
            _ => fetch_definition(api, id).await?,
        };
        // A wait may have had the whole of it read meanwhile.
        if definition.is_whole() || store.get().definitions.get(&**id).is_none() {
            store.edit(|snapshot| snapshot.definitions.insert((**id).into(), definition));
        }
    }
    Ok(())
}
