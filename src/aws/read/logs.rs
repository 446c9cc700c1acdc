//! Containers' logs and hosts' boot logs. Only masked lines leave this folder.

use aws_sdk_cloudwatchlogs::{
    config::{Builder, Region},
    operation::get_log_events::GetLogEventsOutput,
    types::OutputLogEvent,
};

use crate::{
    aws::{Api, Call, Session, api::Read, now, store::Store},
    model::*,
};

/// Enough to reach back past the stack traces of eight workers.
const TAIL_LINES: usize = 1000;
/// Any page may be empty, so a few are followed.
const MOST_PAGES: usize = 5;

/// With no prefix, a stream is named after the container's id, which is too long to keep for every
/// task.
async fn runtime_id(api: &Api, cluster: &str, task: &str, container: &str) -> Read<Option<String>> {
    let send = |aws: &Session| aws.ecs.describe_tasks().cluster(cluster).tasks(task).send();
    let reply = api.call(Call::DescribeTasks, send).await?;
    let mut containers = reply.tasks().iter().flat_map(|task| task.containers());
    let found = containers.find(|found| found.name() == Some(container));
    Ok(found.and_then(|found| found.runtime_id.clone()))
}

type Events = Vec<(Time, String)>;

/// One container's log.
pub struct LogStream {
    logs: Logs,
    name: String,
    /// Where what has not been read yet begins.
    onward: Option<String>,
}

impl LogStream {
    /// `None` if the container has not started, and so has no name for it yet.
    pub async fn of(
        api: &Api,
        cluster: &str,
        task: &str,
        container: &str,
        logs: &Logs,
    ) -> Read<Option<Self>> {
        let name = match &logs.stream_prefix {
            Some(prefix) => Some(format!("{prefix}/{container}/{task}")),
            None => runtime_id(api, cluster, task, container).await?,
        };
        Ok(name.map(|name| Self {
            logs: logs.clone(),
            name,
            onward: None,
        }))
    }

    /// `None` while the stream does not exist.
    async fn page(
        &self,
        api: &Api,
        token: &Option<String>,
        is_onward: bool,
    ) -> Read<Option<GetLogEventsOutput>> {
        let region = Region::new(
            self.logs
                .region
                .as_deref()
                .unwrap_or(&api.region())
                .to_owned(),
        );
        let send = |aws: &Session| {
            aws.logs
                .get_log_events()
                .log_group_name(&*self.logs.group)
                .log_stream_name(&self.name)
                .start_from_head(is_onward)
                .limit(TAIL_LINES as i32)
                .set_next_token(token.clone())
                .customize()
                .config_override(Builder::new().region(region.clone()))
                .send()
        };

        match api.call(Call::GetLogEvents, send).await {
            Err(error) if error.fault == Fault::NotFound => Ok(None),
            page => page.map(Some),
        }
    }

    async fn end(&mut self, api: &Api) -> Read<Events> {
        let mut events = Vec::new();
        let mut token = None;
        let mut onward = None;
        for _ in 0..MOST_PAGES {
            let Some(page) = self.page(api, &token, false).await? else {
                break;
            };
            events.splice(0..0, events_of(&page));
            onward = onward.or(page.next_forward_token);
            if events.len() >= TAIL_LINES
                || page.next_backward_token.is_none()
                || page.next_backward_token == token
            {
                break;
            }
            token = page.next_backward_token;
        }
        self.onward = onward;
        Ok(events)
    }

    /// The end of the log, and after that what is new in it. Oldest first, and not yet masked.
    pub async fn more(&mut self, api: &Api) -> Read<Events> {
        if self.onward.is_none() {
            return self.end(api).await;
        }
        let Some(page) = self.page(api, &self.onward, true).await? else {
            return Ok(Vec::new());
        };
        let events = events_of(&page);
        self.onward = page.next_forward_token.or(self.onward.take());
        Ok(events)
    }
}

fn events_of(page: &GetLogEventsOutput) -> Events {
    let convert = |event: &OutputLogEvent| {
        let at = Time(event.timestamp.unwrap_or_default() / 1000);
        (at, event.message.clone().unwrap_or_default())
    };
    page.events().iter().map(convert).collect()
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

    let sifted = match LogStream::of(api, &store.cluster(), task, container, &logs).await? {
        Some(mut stream) => sift_log(&stream.more(api).await?),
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
