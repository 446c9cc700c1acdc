//! Follows one container's log, at the polling pace.

use std::time::Duration;

use super::{
    Api,
    api::Read,
    pace::Pace,
    read::{definitions::fetch_definition, logs::LogStream},
};
use crate::model::*;

const EVERY: Duration = Duration::from_secs(2);
const AFTER_A_FAILURE: Duration = Duration::from_secs(10);

struct Follower {
    api: Api,
    tail: Tail,
    definition: Option<Definition>,
    stream: Option<LogStream>,
}

impl Follower {
    async fn read(&mut self) -> Read<()> {
        let request = self.tail.request.clone();
        if self.definition.is_none() {
            self.definition = Some(fetch_definition(&self.api, &request.definition).await?);
        }
        let Some(logs) = self
            .definition
            .as_ref()
            .and_then(|definition| self.tail.choose(definition))
        else {
            return Ok(());
        };

        if self.stream.is_none() {
            let cluster = &request.target.cluster;
            let container = &self.tail.container;
            self.stream = LogStream::of(
                &self.api,
                cluster,
                &request.task,
                container,
                logs,
                request.created_at,
            )
            .await?;
        }
        if let Some(stream) = &mut self.stream {
            self.tail.add(&stream.more(&self.api).await?);
        }
        self.tail.trouble = None;
        Ok(())
    }
}

/// Calls `show` at first and after each change. It never ends.
pub async fn follow_log(api: &Api, request: TailRequest, show: impl Fn(Tail)) {
    let mut follower = Follower {
        api: api.at(Pace::Next),
        tail: Tail::new(request),
        definition: None,
        stream: None,
    };
    let mut shown = None;
    loop {
        let outcome = follower.read().await;
        if let Err(error) = &outcome {
            follower.tail.trouble = Some(match error.fault {
                Fault::Denied => {
                    let remedy = other_remedy(&error.call, &error.message);
                    format!(
                        "{} is denied: {}.",
                        error.call,
                        remedy
                            .as_deref()
                            .unwrap_or("the role needs that IAM action")
                    )
                }
                Fault::CutOff => "The end of the log is empty. Looking further back.".to_owned(),
                _ => format!("{} failed: {}", error.call, error.message),
            });
        }

        if shown.as_ref() != Some(&follower.tail) {
            shown = Some(follower.tail.clone());
            show(follower.tail.clone());
        }
        tokio::time::sleep(if outcome.is_ok() {
            EVERY
        } else {
            AFTER_A_FAILURE
        })
        .await;
    }
}
