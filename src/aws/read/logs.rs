//! Containers' logs and hosts' boot logs. Only sifted and masked lines leave this file.

use aws_sdk_cloudwatchlogs::config::{Builder, Region};

use crate::{
    aws::{Api, Call, Session, api::Read, now, store::Store},
    model::*,
};

/// Enough to reach back past the stack traces of eight workers.
const TAIL_LINES: usize = 1000;
/// Any page may be empty, so a few are followed.
const MOST_PAGES: usize = 5;

/// With no prefix, a stream is named after the container's id, which is too long to keep for every task.
async fn runtime_id(api: &Api, cluster: &str, task: &str, container: &str) -> Read<Option<String>> {
    let send = |aws: &Session| aws.ecs.describe_tasks().cluster(cluster).tasks(task).send();
    let reply = api.call(Call::DescribeTasks, send).await?;
    let mut containers = reply.tasks().iter().flat_map(|task| task.containers());
    let found = containers.find(|found| found.name() == Some(container));
    Ok(found.and_then(|found| found.runtime_id.clone()))
}

/// Oldest first.
async fn tail(api: &Api, logs: &Logs, stream: &str) -> Read<Vec<(Time, String)>> {
    let region = Region::new(logs.region.as_deref().unwrap_or(&api.region()).to_owned());
    let mut events = Vec::new();
    let mut token: Option<String> = None;
    for _ in 0..MOST_PAGES {
        let send = |aws: &Session| {
            let request = aws
                .logs
                .get_log_events()
                .log_group_name(&*logs.group)
                .log_stream_name(stream);
            let request = request
                .start_from_head(false)
                .limit(TAIL_LINES as i32)
                .set_next_token(token.clone());
            request
                .customize()
                .config_override(Builder::new().region(region.clone()))
                .send()
        };
        let page = match api.call(Call::GetLogEvents, send).await {
            Err(error) if error.fault == Fault::NotFound => break,
            page => page?,
        };

        let older = page.events.unwrap_or_default().into_iter().map(|event| {
            (
                Time(event.timestamp.unwrap_or_default() / 1000),
                event.message.unwrap_or_default(),
            )
        });
        events.splice(0..0, older);
        if events.len() >= TAIL_LINES
            || page.next_backward_token.is_none()
            || page.next_backward_token == token
        {
            break;
        }
        token = page.next_backward_token;
    }
    Ok(events)
}

pub async fn log(api: &Api, store: &Store, key: Text) -> Read<()> {
    let (task, container) = key.split_once('/').unwrap_or_default();
    let destination = |snapshot: &Snapshot| {
        let definition = snapshot
            .definitions
            .get(&snapshot.tasks.get(task)?.definition)?;
        definition.container(container)?.logs.clone()
    };
    let Some(logs) = destination(&store.get()) else {
        return Ok(());
    };

    let stream = match &logs.stream_prefix {
        Some(prefix) => Some(format!("{prefix}/{container}/{task}")),
        None => runtime_id(api, &store.cluster(), task, container).await?,
    };
    let sifted = match stream {
        Some(stream) => sift_log(&tail(api, &logs, &stream).await?),
        None => SiftedLog::default(),
    };
    store.edit(|snapshot| snapshot.logs.insert(key.clone(), sifted));
    Ok(())
}

pub async fn boot_log(api: &Api, store: &Store, instance: InstanceId) -> Read<()> {
    let read = async |latest| {
        let send = |aws: &Session| {
            aws.ec2
                .get_console_output()
                .instance_id(&*instance)
                .latest(latest)
                .send()
        };
        api.call(Call::GetConsoleOutput, send).await
    };
    // Only Nitro hosts have the latest output.
    let reply = match read(true).await {
        Err(error) if error.message.starts_with("UnsupportedOperation") => read(false).await,
        reply => reply,
    };
    let encoded = match reply {
        Err(error) if error.fault == Fault::NotFound => None,
        reply => reply?.output,
    };

    let output = aws_smithy_types::base64::decode(encoded.unwrap_or_default()).unwrap_or_default();
    let lines = boot::sift_boot_log(&String::from_utf8_lossy(&output), now());
    store.edit(|snapshot| snapshot.boot_logs.insert(instance.clone(), lines));
    Ok(())
}
