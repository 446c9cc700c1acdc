//! The small records that are kept for longer than the frames.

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
    ($($type:ty = $kind:literal, |$own:ident| $id:expr, $at:expr;)*) => {$(
        impl Record for $type {
            const KIND: &'static str = $kind;
            fn id(&self) -> String {
                let $own = self;
                $id.to_string()
            }
            fn at(&self) -> Time {
                let $own = self;
                $at
            }
        }
    )*};
}

records! {
    Activity = "activity", |own| own.id, own.at;
    Registration = "registration", |own| own.instance, own.registered_at;
    Run = "run", |own| own.task, own.stopped_at.unwrap_or(own.created_at);
    Episode = "episode", |own| format!("{}@{}", own.workload, own.began), own.until;
    Span = "span", |own| own.from, own.until;
    crate::plan::Trial = "trial", |own| own.id, own.recorded_at;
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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub phase: Text,
    pub took: Secs,
    pub done: bool,
}

/// A stretch of unbroken recording.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub from: Time,
    pub until: Time,
}
