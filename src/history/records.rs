//! The small records that are kept for longer than the frames.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::model::*;

pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
    /// Storing a record again replaces the one with its id.
    fn id(&self) -> String;
    /// Retention counts from here.
    fn at(&self) -> Time;
}

macro_rules! records {
    ($($type:ty = $kind:literal, |$record:ident| $id:expr, $at:expr;)*) => {$(
        impl Record for $type {
            const KIND: &'static str = $kind;
            fn id(&self) -> String {
                let $record = self;
                $id.to_string()
            }
            fn at(&self) -> Time {
                let $record = self;
                $at
            }
        }
    )*};
}

records! {
    Activity = "activity", |record| record.id, record.at;
    Registration = "registration", |record| record.instance, record.registered_at;
    Run = "run", |record| record.task, record.stopped_at.unwrap_or(record.created_at);
    Episode = "episode", |record| record.key(), record.until;
    Sighting = "sighting", |record| record.profile.as_deref().unwrap_or_default(), record.at;
    Span = "span", |record| record.from, record.until;
    crate::plan::Trial = "trial", |record| record.id, record.recorded_at;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Registration {
    pub instance: InstanceId,
    pub group: GroupName,
    pub type_name: TypeName,
    pub market: Market,
    pub launched_at: Time,
    pub registered_at: Time,
}

impl Registration {
    pub fn of(snapshot: &Snapshot, host: &Host) -> Option<Self> {
        let instance = snapshot.instance(&host.instance)?;
        Some(Self {
            instance: instance.id.clone(),
            group: snapshot
                .providers
                .get(host.provider.as_ref()?)?
                .group
                .clone()?,
            type_name: instance.type_name.clone(),
            market: instance.market,
            launched_at: instance.launched_at,
            registered_at: host.registered_at,
        })
    }
}

/// One GPU task's arrival and life.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub task: TaskId,
    pub family: Text,
    pub provider: ProviderName,
    pub gpus: u32,
    pub created_at: Time,
    pub placed_at: Option<Time>,
    pub pull: Option<Secs>,
    pub stopped_at: Option<Time>,
}

impl Run {
    pub fn of(task: &Task) -> Option<Self> {
        let gpus = Some(task.gpus().count() as u32).filter(|gpus| *gpus > 0)?;
        Some(Self {
            task: task.id.clone(),
            family: task.definition.family().into(),
            provider: task.provider.clone()?,
            gpus,
            created_at: task.created_at,
            placed_at: task.pull_started_at.or(task.connected_at),
            pull: task
                .pull_stopped_at
                .zip(task.pull_started_at)
                .filter(|_| task.started_at.is_some())
                .map(|(end, start)| end - start),
            stopped_at: task.stop.as_ref().map(|stop| stop.at),
        })
    }
}

/// One workload's wait, from start to end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Episode {
    pub workload: WorkloadId,
    pub began: Time,
    /// When it ended, or else when it was last seen.
    pub until: Time,
    pub most_tasks: u32,
    /// When each was first seen, its code and its summary.
    pub causes: Vec<(Time, Text, Text)>,
    pub phases: Vec<Spent>,
    pub changed: Vec<Text>,
    pub ending: Option<Text>,
    /// When its recorder first saw it. A recorder that starts later keeps a part of its own.
    pub seen_from: Option<Time>,
    /// The key of the first incident that it was part of, or else of its first cause.
    pub incident: Text,
    pub needed_person: bool,
    /// For a service: the fewest tasks that served, and how many it wanted then.
    pub fewest_serving: Option<u32>,
    pub desired: Option<u32>,
    pub definitions: BTreeSet<DefinitionId>,
    pub tasks: BTreeSet<TaskId>,
}

impl Episode {
    fn key(&self) -> String {
        let part = self.seen_from.map_or(String::new(), |at| format!(" {at}"));
        format!("{}@{}{part}", self.workload, self.began)
    }

    /// When the episode with this id began, for one whose data cannot be read.
    pub(super) fn began_by_id(id: &str) -> Option<Time> {
        let stamp = id.rsplit('@').next()?.split(' ').next()?;
        Some(Time(stamp.parse::<jiff::Timestamp>().ok()?.as_second()))
    }
}

/// When a target was last read with a profile, or with none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub profile: Option<Text>,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub phase: Text,
    pub took: Secs,
    pub done: bool,
}

/// A stretch in which every wait would have been seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub from: Time,
    pub until: Time,
}
