//! What AWS keeps of the past, beyond what a live read needs.

mod rollouts;
mod tasks;

pub use rollouts::PastDeployment;
use serde::{Deserialize, Serialize};
pub use tasks::{PAST_BOOT, REASON_NOT_KEPT, unnamed_gpus};

use super::*;

/// The log groups in which ECS can be told to keep its own record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Archive {
    EventCapture,
    ActionLogs,
}

impl Archive {
    pub const BOTH: [Self; 2] = [Self::EventCapture, Self::ActionLogs];

    pub const HOW_TO_TURN_ON: &str = "Turn on event capture: in the ECS console, on the cluster's \
        Configuration tab, under ECS events. It keeps each task's stopped reason for 7 days, at \
        CloudWatch Logs' price of about $0.50 for each GB written.";

    pub fn log_group(self, cluster: &str) -> String {
        match self {
            Self::EventCapture => {
                format!("/aws/events/ecs/containerinsights/{cluster}/performance")
            }
            Self::ActionLogs => format!("/aws/vendedlogs/ecs/action-logs/{cluster}"),
        }
    }
}

/// What was read of an archive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Archived {
    /// Those that stopped, as they ended.
    pub tasks: Vec<Task>,
    /// Oldest first.
    pub notices: Vec<Notice>,
    /// What came after this was not read.
    pub cut_at: Option<Time>,
    pub malformed: u32,
}

/// A service action of the event capture, or an entry of Action Logs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notice {
    pub at: Time,
    /// The name of a service, a daemon, a capacity provider or the cluster.
    pub subject: Text,
    pub task: Option<TaskId>,
    /// Such as `TASK_FAILED_TO_START`.
    pub name: Text,
    pub reason: Text,
    pub is_trouble: bool,
}

impl Notice {
    /// In the words of the service event that ECS writes for the same thing.
    fn as_event(&self) -> Option<ServiceEvent> {
        let reason = &self.reason;
        let sentence = match &*self.name {
            "SERVICE_STEADY_STATE" => "has reached a steady state.".to_owned(),
            "SERVICE_TASK_START_IMPAIRED" => {
                "is unable to consistently start tasks successfully.".to_owned()
            }
            "SERVICE_TASK_PLACEMENT_FAILURE"
            | "SERVICE_TASK_CONFIGURATION_FAILURE"
            | "TASK_FAILED_TO_START" => format!("was unable to place a task. Reason: {reason}"),
            _ => return None,
        };
        Some(ServiceEvent {
            at: self.at,
            message: format!("(service {}) {sentence}", self.subject).into(),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AlarmChange {
    pub at: Time,
    pub from: AlarmState,
    pub to: AlarmState,
    /// The metric's newest point then.
    pub value: Option<f64>,
}

impl Snapshot {
    pub fn notices(&self) -> impl Iterator<Item = &Notice> {
        self.archived.values().flat_map(|read| &read.notices)
    }

    pub fn captured_tasks(&self) -> impl Iterator<Item = &Task> {
        self.archived.values().flat_map(|read| &read.tasks)
    }

    /// Adds what the archives hold, and ECS has dropped, to the tasks and the services' events.
    pub fn add_archived(&mut self) {
        let archived = self.archived.clone();
        // The latest run may lie beyond a cut, and an earlier one must not pass for it.
        let is_usable = |read: &&Archived| read.cut_at.is_none() || self.past.is_some();
        let usable: Vec<_> = archived.values().filter(is_usable).collect();

        for task in usable.iter().flat_map(|read| &read.tasks) {
            if self.tasks.get(&task.id).is_none() {
                self.tasks.insert(task.id.clone(), task.clone());
            }
        }

        for notice in usable.iter().flat_map(|read| &read.notices) {
            if let Some(event) = notice.as_event()
                && let Some(service) = self.services.get_mut(&*notice.subject)
            {
                let is_dropped = service.events_since.is_some_and(|since| event.at < since);
                if (is_dropped || notice.task.is_some()) && !service.events.contains(&event) {
                    let position = service.events.partition_point(|known| known.at > event.at);
                    service.events.insert(position, event);
                }
            }
        }
    }

    /// Adds the tasks that only services' events name.
    pub fn add_tasks_in_events(&mut self) {
        let services = self.services.values();
        let found: Vec<_> = services
            .flat_map(|service| self.tasks_in_events(service))
            .collect();
        self.tasks
            .extend(found.into_iter().map(|task| (task.id.clone(), task)));
    }

    /// A task that ECS lists, or that only the past holds.
    pub fn any_task(&self, id: &str) -> Option<Task> {
        let captured = || self.captured_tasks().find(|task| task.id == id);
        if let Some(task) = self.tasks.get(id).or_else(captured) {
            return Some(task.clone());
        }

        let names_it = |service: &&Service| {
            let mut events = service.events.iter();
            events.any(|event| event.message.contains(id))
        };
        let tasks = self.tasks_in_events(self.services.values().find(names_it)?);
        tasks.into_iter().find(|task| task.id == id)
    }

    /// Every activity that is known of a group, oldest first.
    pub fn all_activities(&self, group: &GroupName) -> Vec<&Activity> {
        let recent = self.activities.values().filter(|each| each.group == *group);
        let older = self.past_activities.get(group).into_iter().flatten();
        let older = older.filter(|each| self.activities.get(&each.id).is_none());
        let mut all: Vec<_> = recent.chain(older).collect();
        all.sort_by_key(|each| each.at);
        all
    }
}
