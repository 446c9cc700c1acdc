//! Tasks. A task that has settled is described again only for its health: any
//! other change takes it off its list.

use std::{cell::RefCell, collections::HashSet};

use aws_sdk_ecs::types::DesiredStatus;
use futures::TryStreamExt;

use super::{found_some, vanished};

use crate::{
    aws::{
        Api, Session,
        api::{Read, required},
        convert::task as convert,
        job::Part,
        now,
        store::{AT_ONCE, Store, in_batches},
    },
    model::*,
};

/// Beyond this many, only the tasks that have passed a health check are described again.
const RECHECK_ALL_UP_TO: usize = 400;
const RECHECKED_AT_A_TIME: usize = 3000;

#[derive(Clone, Copy)]
enum Among<'a> {
    All,
    Service(&'a str),
    Host(&'a str),
}

impl Among<'_> {
    fn holds(self, task: &Task) -> bool {
        match self {
            Self::All => task.cluster.is_none(),
            Self::Service(name) => task.workload.service() == Some(name),
            Self::Host(id) => task.host.as_deref() == Some(id),
        }
    }
}

async fn describe(api: &Api, store: &Store, ids: Vec<String>) -> Read<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let call = Call::DescribeTasks;
    let cluster = store.cluster();
    let reply = api
        .call(call, |aws| {
            aws.ecs
                .describe_tasks()
                .cluster(&cluster)
                .set_tasks(Some(ids.clone()))
                .send()
        })
        .await?;
    let gone = vanished(call, reply.failures())?;
    let tasks = required(call, reply.tasks.as_ref())?;
    api.learn_account(tasks.first().and_then(|task| task.task_arn()));
    store.edit(|snapshot| {
        for id in gone {
            snapshot.tasks.remove(&id.into());
        }
        for source in tasks {
            let task = convert::task(
                source,
                snapshot
                    .tasks
                    .get(arn_tail(source.task_arn().unwrap_or_default())),
                now(),
            );
            snapshot.tasks.insert(task.id.clone(), task);
        }
    });
    Ok(())
}

fn is_settled(snapshot: &Snapshot, task: &Task, stopped: bool) -> bool {
    let checked = || {
        snapshot
            .definitions
            .get(&task.definition)
            .is_none_or(|definition| definition.health_check().is_some())
    };
    if stopped {
        task.status == TaskStatus::Stopped
    } else {
        task.status == TaskStatus::Running
            && !task.is_unhealthy_in_service()
            && !(task.may_be_unready(now()) && checked())
    }
}

/// Lists the tasks that ECS wants running, or stopped, and describes each page while the next is
/// listed.
async fn tasks(api: &Api, store: &Store, among: Among<'_>, stopped: bool) -> Read<()> {
    let cluster = store.cluster();
    let began = now();
    let listed = RefCell::new(HashSet::new());
    let send = |aws: &Session, token| {
        let status = if stopped {
            DesiredStatus::Stopped
        } else {
            DesiredStatus::Running
        };
        let request = aws
            .ecs
            .list_tasks()
            .cluster(&cluster)
            .desired_status(status)
            .max_results(100)
            .set_next_token(token);
        match among {
            Among::All => request.send(),
            Among::Service(name) => request.service_name(name).send(),
            Among::Host(id) => request.container_instance(id).send(),
        }
    };

    let unsettled = |arns: Vec<String>| {
        listed
            .borrow_mut()
            .extend(arns.iter().map(|arn| TaskId::from(arn_tail(arn))));
        // Only a service in trouble is listed by itself, and its tasks' health may be the trouble.
        if matches!(among, Among::Service(_)) && !stopped {
            return arns;
        }
        let snapshot = store.get();
        let settled = |arn: &String| {
            snapshot
                .tasks
                .get(arn_tail(arn))
                .is_some_and(|task| is_settled(&snapshot, task, stopped))
        };
        arns.into_iter().filter(|arn| !settled(arn)).collect()
    };

    let pages = api.pages(Call::ListTasks, send, |page| {
        (page.task_arns, page.next_token)
    });
    let follow_up = api.following_up();
    let describe_page = async |arns| {
        // The chain of pages sets the time of a first answer, so its next call goes out first.
        tokio::task::yield_now().await;
        describe(&follow_up, store, unsettled(arns)).await
    };
    pages
        .try_for_each_concurrent(AT_ONCE, describe_page)
        .await?;

    let listed = listed.into_inner();
    let left = |task: &Task| {
        among.holds(task) && task.stop.is_some() == stopped && !listed.contains(&task.id)
    };
    if stopped {
        // A task that stopped while the list was read may be missing from it.
        let expired = |task: &Task| {
            left(task)
                && task
                    .stop
                    .as_ref()
                    .is_some_and(|stop| began - stop.at > Secs::minutes(5))
        };
        store.edit(|snapshot| snapshot.tasks.retain(|_, task| !expired(task)));
        return Ok(());
    }
    if !matches!(among, Among::Host(_)) {
        let is_known = |id: &&TaskId| store.get().tasks.get(*id).is_some();
        let found = listed.iter().filter(is_known).count();
        found_some(Call::DescribeTasks, listed.len(), found)?;
    }

    let left: Vec<_> = store
        .get()
        .tasks
        .values()
        .filter(|task| left(task))
        .map(|task| Text::from(&*task.id))
        .collect();
    in_batches(&left, 100, async |ids| describe(api, store, ids).await).await
}

async fn recheck_health(api: &Api, store: &Store) -> Read<()> {
    let mut ids = Vec::new();
    let snapshot = store.get().clone();
    for task in snapshot.tasks.values() {
        let may_turn = task.health == Health::Healthy || snapshot.tasks.len() <= RECHECK_ALL_UP_TO;
        if may_turn && task.is_running() && task.workload.service().is_some() {
            ids.push(Text::from(&*task.id));
        }
    }
    drop(snapshot);

    let turn = store.rechecked.get().checked_rem(ids.len());
    ids.rotate_left(turn.unwrap_or_default());
    ids.truncate(RECHECKED_AT_A_TIME);
    store.rechecked.set(store.rechecked.get() + ids.len());
    in_batches(&ids, 100, async |ids| describe(api, store, ids).await).await
}

pub async fn all(api: &Api, store: &Store, part: &Part) -> Read<()> {
    match part {
        Part::Settled => recheck_health(api, store).await,
        _ => tasks(api, store, Among::All, *part == Part::Stopped).await,
    }
}

/// Every task of each service, given as its workload, or of each host.
pub async fn listings(api: &Api, store: &Store, keys: &[Text]) -> Read<()> {
    for key in keys {
        let among = key
            .strip_prefix("service:")
            .map_or(Among::Host(key), Among::Service);
        match futures::try_join!(
            tasks(api, store, among, false),
            tasks(api, store, among, true)
        ) {
            Err(error) if error.fault != Fault::NotFound => return Err(error),
            _ => store.edit(|snapshot| snapshot.listings.insert(key.clone(), ())),
        }
    }
    Ok(())
}
