//! The words about a selected row.

use jiff::tz::TimeZone;

use super::items::{Item, Subject};
use crate::{
    engine::View,
    explain::{Wait, words::and},
    fit::{Reason, Verdict},
    model::*,
    output,
    output::{Page, Role, answer, planning},
    stock,
    survey::{BlockRow, HostRow, PoolRow},
};

pub fn title(subject: Subject) -> String {
    match subject {
        Subject::Wait(wait) => format!("Why is {} waiting?", wait.workload.name()),
        Subject::Warning(warning) => format!("Warning: {}", warning.code),
        Subject::Host(host) => host.instance.to_string(),
        Subject::Pool(pool) => pool.provider.to_string(),
        Subject::Block(block) => format!("{} {}", block.noun, block.reservation.id),
        Subject::Moment(moment) => moment.subject.clone(),
        Subject::Issue(issue) => format!("{}: {}", issue.subject, issue.code),
    }
}

pub fn page(item: &Item, now: Time, zone: &TimeZone, steps_first: bool) -> Page {
    let mut page = Page::default();
    match item.subject() {
        Some(Subject::Wait(wait)) => {
            let others = item
                .view
                .report
                .waits
                .iter()
                .filter(|own| own.incident == wait.incident && own.workload != wait.workload);
            page = answer::wait(wait, &others.collect::<Vec<_>>(), now, steps_first);
        }
        Some(Subject::Warning(warning)) => page = answer::warning(warning),
        Some(Subject::Issue(issue)) => page = answer::issue(issue),
        Some(Subject::Host(host)) => of_host(&mut page, &item.view.snapshot, host, now),
        Some(Subject::Pool(pool)) => of_pool(&mut page, pool),
        Some(Subject::Block(block)) => of_block(&mut page, block, now, zone),
        Some(Subject::Moment(moment)) => {
            page = std::mem::take(page.add(Role::Plain, format!("{} {}", moment.last, moment.text)))
        }
        None => {}
    }
    page
}

/// The page as it should be pasted elsewhere.
pub fn titled(item: &Item, now: Time, zone: &TimeZone) -> Page {
    let (mut titled, title) = (
        Page::default(),
        item.subject().map(title).unwrap_or_default(),
    );
    titled
        .add(
            Role::Title(None),
            format!(
                "{title} {}, {now}",
                answer::place(&item.view.snapshot.target)
            ),
        )
        .0
        .extend(page(item, now, zone, false).0);
    titled
}

pub fn link(item: &Item) -> Option<String> {
    let Target {
        region, cluster, ..
    } = &item.view.snapshot.target;
    let console = region.partition().console?;
    let encode = |text: &str| -> String {
        text.bytes()
            .map(|byte| {
                if byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) {
                    char::from(byte).to_string()
                } else {
                    format!("%{byte:02X}")
                }
            })
            .collect()
    };
    let region = encode(region);
    let (in_ecs, in_ec2) = (
        |rest: &str| format!("ecs/v2/clusters/{}/{rest}?region={region}", encode(cluster)),
        |rest: &str, id: &str| format!("ec2/home?region={region}#{rest}={}", encode(id)),
    );
    let path = match item.subject() {
        Some(Subject::Wait(wait)) => {
            in_ecs(&wait.workload.service().map_or("tasks".to_owned(), |name| {
                format!("services/{}/health", encode(name))
            }))
        }
        Some(Subject::Host(host)) => in_ec2("InstanceDetails:instanceId", &host.instance),
        Some(Subject::Pool(PoolRow {
            group: Some(group), ..
        })) => in_ec2("AutoScalingGroupDetails:id", &group.name),
        Some(Subject::Block(block)) => {
            in_ec2("CapacityReservationDetails:crId", &block.reservation.id)
        }
        _ => in_ecs("services"),
    };
    Some(format!("https://{console}/{path}"))
}

fn task_table<'a>(page: &mut Page, snapshot: &Snapshot, tasks: impl Iterator<Item = &'a Task>) {
    let row = |task: &Task| {
        let host = task
            .host
            .as_ref()
            .and_then(|id| snapshot.hosts.get(id))
            .map_or("-", |host| &host.instance);
        vec![
            task.id.short().to_owned(),
            task.definition.to_string(),
            task.status.to_string(),
            (snapshot.taken_at - task.created_at).to_string(),
            host.to_owned(),
        ]
    };
    let heading = ["TASK", "REVISION", "STATUS", "AGE", "HOST"]
        .map(String::from)
        .into();
    page.table(
        &[heading]
            .into_iter()
            .chain(tasks.map(row))
            .collect::<Vec<_>>(),
    );
}

fn of_wait_in_full(page: &mut Page, view: &View, wait: &Wait) {
    let snapshot = &view.snapshot;
    task_table(
        page,
        snapshot,
        wait.tasks
            .iter()
            .filter_map(|arn| snapshot.tasks.get(arn_tail(arn))),
    );
    let missing = wait.count.saturating_sub(wait.tasks.len() as u32);
    if missing > 0 {
        page.add(
            Role::Aside,
            format!("{missing} more should exist, and ECS has not created them."),
        );
    }
    let mut funnel: Vec<_> = wait
        .funnel
        .iter()
        .filter_map(|(id, fit)| Some((snapshot.hosts.get(id)?, *fit)))
        .collect();
    funnel.sort_by_key(|(_, fit)| fit.reasons().count());
    let row = |(host, fit): &(&Host, crate::fit::Fit)| {
        let verdict = match fit.verdict() {
            Verdict::Yes => "can take it".to_owned(),
            Verdict::Unknown => format!("may be {}", and(fit.doubts().map(Reason::phrase))),
            Verdict::No => fit
                .reasons()
                .map(Reason::phrase)
                .collect::<Vec<_>>()
                .join(", ")
                .replace(", short of", ","),
        };
        let gpus = format!(
            "{}/{}",
            host.free_gpus().count(),
            host.registered.gpus.len()
        );
        vec![
            host.instance.to_string(),
            host.type_name().to_owned(),
            gpus,
            host.remaining.cpu.0.to_string(),
            host.remaining.memory.0.to_string(),
            verdict,
        ]
    };
    if !funnel.is_empty() {
        let heading = ["HOST", "TYPE", "FREE GPUS", "CPU", "MiB", "VERDICT"]
            .map(String::from)
            .into();
        page.gap().table(
            &[heading]
                .into_iter()
                .chain(funnel.iter().map(row))
                .collect::<Vec<_>>(),
        );
    }
}

pub fn details(item: &Item, zone: &TimeZone) -> Page {
    let (mut page, snapshot) = (Page::default(), &item.view.snapshot);
    if let Some(Subject::Wait(wait)) = item.subject() {
        of_wait_in_full(
            page.add(Role::Headline, &wait.cause.summary).gap(),
            &item.view,
            wait,
        );
    }
    page.gap().0.extend(
        self::page(item, snapshot.taken_at, zone, false)
            .0
            .into_iter()
            .skip(matches!(item.subject(), Some(Subject::Wait(_))).into()),
    );
    if let Some(Subject::Host(HostRow { host: Some(id), .. })) = item.subject() {
        task_table(
            page.gap(),
            snapshot,
            snapshot
                .tasks
                .values()
                .filter(|task| task.host.as_ref() == Some(id)),
        );
    }
    page
}

fn of_host(page: &mut Page, snapshot: &Snapshot, row: &HostRow, now: Time) {
    let kind = snapshot
        .types
        .get(&row.type_name)
        .filter(|kind| kind.gpus > 0);
    let gpus = kind.map(|kind| {
        format!(
            "{} × {} {:.0} GiB",
            kind.slice
                .map_or(kind.gpus.to_string(), |slice| slice.to_string()),
            kind.gpu_model,
            kind.gpu_memory.gib()
        )
    });
    let left = row
        .left
        .map(|(cpu, memory)| format!("{cpu} and {memory} left"));
    let facts = [
        Some(row.type_name.to_string()),
        gpus,
        Some(row.zone.to_string()),
        row.market.map(|own| own.to_string()),
        left,
        row.since.map(|at| format!("up {}", now - at)),
    ];
    page.section(
        Role::Plain,
        "Machine",
        [facts
            .into_iter()
            .flatten()
            .filter(|fact| !fact.is_empty())
            .collect::<Vec<_>>()
            .join(", ")],
    );
    let software = ["AMI", "agent", "driver"]
        .iter()
        .zip(&row.software)
        .filter(|(_, (value, _))| !value.is_empty());
    let software: Vec<_> = software
        .map(|(what, (value, odd))| {
            format!(
                "{what} {value}{}",
                if *odd { " (*odd one out)" } else { "" }
            )
        })
        .collect();
    page.section(Role::Plain, "Software", [software.join(", ")]);
    let holder = |(index, (_, task)): (usize, &(_, Option<TaskId>))| {
        task.as_ref()
            .and_then(|id| snapshot.tasks.get(id))
            .map(|task| format!("{index} {} ({})", task.workload.name(), task.id.short()))
    };
    let held: Vec<_> = row.cells.iter().enumerate().filter_map(holder).collect();
    page.section(
        Role::Plain,
        "GPUs",
        (!held.is_empty()).then(|| held.join(", ")),
    );
    let host = row.host.as_ref().and_then(|id| snapshot.hosts.get(id));
    page.section(
        Role::Plain,
        "Trouble",
        host.into_iter()
            .flat_map(|host| host.impaired.iter().chain(&host.status_reason))
            .map(Text::to_string),
    );
}

fn of_pool(page: &mut Page, pool: &PoolRow) {
    let sizes = pool.group.as_ref().map(|own| {
        format!(
            "{} ({}): desired {}, in service {}, healthy {}, maximum {}",
            own.name, pool.types, own.desired, own.in_service, own.healthy, own.max
        )
    });
    page.section(
        Role::Plain,
        "Group",
        [sizes.unwrap_or_else(|| "none: ECS manages its instances".to_owned())],
    );
    let errors = pool.errors.iter().map(|own| {
        format!(
            "{} × {} {} {}, {} to {}",
            own.count,
            own.code.label(),
            own.type_name,
            own.zone,
            own.first.format("%H:%M"),
            own.last.format("%H:%M UTC")
        )
    });
    page.section(Role::Plain, "Errors", errors);
    let quotas = pool.quotas.iter().map(|(class, used, limit)| {
        format!(
            "{} of {limit} vCPUs, {} ({})",
            used.map_or("?".to_owned(), |used| used.to_string()),
            class.usage_class,
            class.code
        )
    });
    page.section(Role::Plain, "Quota", quotas);
    let launches = pool.launches.as_ref().map(|own| {
        format!(
            "{} of {} recent requests filled within 2m, median {}",
            planning::share(own),
            own.requests,
            own.p50_s
                .map_or("not filled".to_owned(), |time| time.to_string())
        )
    });
    page.section(Role::Plain, "Launches", launches);
}

fn of_block(page: &mut Page, block: &BlockRow, now: Time, zone: &TimeZone) {
    let reservation = &block.reservation;
    let moments = [
        ("Starts", Some(reservation.starts_at).filter(|at| *at > now)),
        ("Extend by", block.extend_by),
        ("Checkpoint by", block.checkpoint_by),
        ("Reclaim starts", block.reclaim_at),
        ("Ends", reservation.ends_at),
    ];
    let row = |(what, at): (&str, Option<Time>)| {
        let at = at?;

        let local = at
            .timestamp()
            .to_zoned_datetime(zone.clone())
            .strftime("%a %H:%M %Z")
            .to_string();
        Some(vec![
            what.to_owned(),
            if at > now {
                (at - now).countdown()
            } else {
                "passed".to_owned()
            },
            at.format("%b %-d %H:%M"),
            local,
        ])
    };
    let heading = ["", "IN", "UTC", "LOCAL"].map(String::from).into();
    page.table(
        &[heading]
            .into_iter()
            .chain(moments.into_iter().filter_map(row))
            .collect::<Vec<_>>(),
    )
    .gap();
    page.add_all(Role::Plain, &block.care.details);
    if !block.used {
        page.add(Role::Aside, "This cluster does not launch into it.");
    }
    page.gap().steps(&block.care.steps);
}

pub fn stock(item: &Item) -> Page {
    let mut page = Page::default();
    let workload = match item.subject() {
        Some(Subject::Wait(wait)) => &wait.workload,
        _ => {
            page.add(
                Role::Plain,
                "Select a wait, to see where else its GPUs can be had.",
            );
            return page;
        }
    };

    let snapshot = &item.view.snapshot;
    for found in stock::stock(snapshot, Some(workload), &stock::Past::default(), &[]) {
        // The panel has the title.
        page.gap()
            .0
            .extend(output::stock::page(&found).0.into_iter().skip(1));
    }
    page.gap().section(
        Role::Plain,
        "Not read",
        item.view
            .report
            .gaps
            .iter()
            .map(answer::gap)
            .collect::<Vec<_>>(),
    );
    page
}
