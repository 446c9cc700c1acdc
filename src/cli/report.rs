//! `ecswhy why --since`.

use std::collections::BTreeSet;

use anyhow::ensure;

use super::{
    CannotTell, Context, Exit, Outcome,
    args::Why,
    name::{unknown, workload_names},
    past::{Past, UnreadableHistory, unreadable},
    warn, when,
};
use crate::{
    aws::{Interest, Plan},
    engine::{self, TargetError, story},
    explain,
    history::{Episode, Period, Seek},
    model::*,
    output::period::{self, Account},
    past::Record,
};

/// Whether the name that was asked about has been met, and the names that have.
#[derive(Default)]
struct Names {
    is_known: bool,
    others: BTreeSet<String>,
}

pub fn run(context: &Context, why: &Why, since: &str) -> Outcome {
    let now = engine::now();
    let from = when::parse(since, now)?;
    let until = when::parse(why.until.as_deref().unwrap_or("now"), now)?.min(now);
    ensure!(
        from < until,
        "--since ({from}) must be before --until ({until})"
    );

    let span = Span { from, until };
    let name = why.about.as_deref().map(Name);
    let mut names = Names::default();
    let (periods, no_history) = match recorded(context, span, name, &mut names) {
        Ok(periods) => (periods, None),
        Err(error) => (Vec::new(), Some(error)),
    };
    let mut accounts: Vec<_> = periods.into_iter().map(Account::from).collect();

    if no_history.is_some()
        || accounts
            .iter()
            .any(|account| !account.period.unseen.is_empty())
    {
        let plan = Plan {
            past: Some(span),
            reads_load: true,
            ..context.plan(why.about.as_deref(), Interest::NONE)
        };
        match context.read_as(None, &plan) {
            Ok(snapshots) => {
                add_from_aws(context, &snapshots, span, name, &mut names, &mut accounts)
            }
            // A cluster that is gone may have been there then.
            Err(error)
                if accounts.is_empty()
                    && matches!(error.downcast_ref(), Some(TargetError::Unknown(_))) =>
            {
                return Err(
                    CannotTell(format!("{error} History holds nothing for it either.")).into(),
                );
            }
            Err(error) if accounts.is_empty() => return Err(error),
            Err(error) => warn(&format!("only history was read: {error:#}")),
        }
    }
    if let Some(error) = no_history.filter(|error| error.is::<UnreadableHistory>()) {
        warn(&format!("only AWS was read: {error}"));
    }
    if let Some(name) = name.filter(|_| !names.is_known) {
        return Err(unknown(name, &names.others));
    }
    if accounts.is_empty() {
        return Err(CannotTell(
            "there is no cluster to report on; check --region and --profile".to_owned(),
        )
        .into());
    }

    let exit = exit(&accounts);
    context.answer(why.format, &period::json(exit.into(), &accounts), || {
        period::page(&accounts)
    })?;
    Ok(exit)
}

fn exit(accounts: &[Account]) -> Exit {
    let periods = || accounts.iter().map(|account| &account.period);
    // A role that may not make a read has never had its answer, and the gap says so.
    let mut gaps = accounts.iter().flat_map(|account| &account.gaps);
    if periods().any(|period| !period.waits.is_empty() || !period.warnings.is_empty()) {
        Exit::NeedsPerson
    } else if periods().any(|period| !period.unseen.is_empty())
        || gaps.any(|gap| gap.blinds() || gap.hides_roots && gap.fault != Fault::Denied)
    {
        Exit::CannotTell
    } else {
        Exit::Clear
    }
}

fn recorded(
    context: &Context,
    span: Span,
    name: Option<Name>,
    names: &mut Names,
) -> anyhow::Result<Vec<Period>> {
    let past = context.past()?;
    let mut periods = Vec::new();
    for target in &past.targets {
        periods.push(
            past.database
                .period(target.clone(), span)
                .map_err(unreadable)?,
        );
    }
    if let Some(name) = name {
        narrow(&past, &mut periods, name, names)?;
    }
    periods.extend(
        past.lacking
            .iter()
            .map(|target| Period::unrecorded(target.clone(), span)),
    );
    Ok(periods)
}

fn add_from_aws(
    context: &Context,
    snapshots: &[Snapshot],
    span: Span,
    name: Option<Name>,
    names: &mut Names,
    accounts: &mut Vec<Account>,
) {
    let records: Vec<_> = snapshots
        .iter()
        .map(|read| Record::new(read, span, name))
        .collect();
    let has_it = |record: &Record| {
        record
            .workloads
            .as_ref()
            .is_none_or(|found| !found.is_empty())
    };
    let is_found = records.iter().any(has_it);
    // Those that stood for a cluster that was never recorded give way to what AWS says of it.
    accounts.retain(|account| !account.period.target.account.is_empty());

    for record in &records {
        let read = &record.today;
        let is_unread = !read.is_whole(SourceKind::Services) && read.scope.is_none();
        let is_family = name.is_some_and(|name| {
            read.definitions
                .values()
                .any(|each| name.is_definition(&each.id))
        });
        names.is_known |= has_it(record) || is_family || is_unread;
        names.others.extend(workload_names(read));

        let is_same = |account: &Account| {
            let target = &account.period.target;
            target.key() == read.target.key()
                || read.target.account.is_empty() && target.cluster == read.target.cluster
        };
        let position = accounts.iter().position(is_same);
        if is_found && !has_it(record) && !is_unread {
            // It is in another cluster.
            for account in accounts.iter_mut().filter(|account| is_same(account)) {
                account.period.unseen.clear();
            }
            continue;
        }
        let position = position.unwrap_or_else(|| {
            accounts.push(Period::unrecorded(read.target.clone(), span).into());
            accounts.len() - 1
        });

        let story = story::tell(record, &context.view_options());
        let account = &mut accounts[position];
        account
            .period
            .add_rebuilt(story.episodes, &record.reach().unseen);
        account.timeline = story.timeline;
        account.limits = story.limits;
        account.gaps = explain::gaps(read);
    }
}

/// Keeps the waits of one service, family or task.
fn narrow(
    past: &Past,
    periods: &mut [Period],
    name: Name,
    names: &mut Names,
) -> anyhow::Result<()> {
    let Names {
        is_known,
        others: known,
    } = names;
    for period in periods {
        let key = period.target.key();
        let mut workloads = BTreeSet::new();
        for seek in [
            Seek::AtOrAfter(period.since),
            Seek::AtOrBefore(period.until),
        ] {
            if let Some(snapshot) = past.database.seek(&key, seek).map_err(unreadable)? {
                workloads.extend(name.workloads_in(&snapshot));
                known.extend(workload_names(&snapshot));
            }
        }
        *is_known |= !workloads.is_empty();

        for episode in past.database.all::<Episode>(&key).map_err(unreadable)? {
            *is_known |= episode.is_of(name);
            known.insert(episode.workload.name().to_owned());
        }
        for run in past.database.all::<TaskRun>(&key).map_err(unreadable)? {
            *is_known |= name.is_task(&run.task) || name.is_definition(&(*run.family).into());
        }

        period
            .warnings
            .retain(|warning| workloads.contains(&warning.workload) || warning.is_of(name));
        // A wait from before definitions were kept is known only by its workload.
        period.waits.retain(|wait| {
            wait.is_of(name) || (wait.definitions.is_empty() && workloads.contains(&wait.workload))
        });
    }

    Ok(())
}
