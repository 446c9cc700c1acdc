//! The commands: from flags to work, and from its outcome to an exit status.

mod args;
mod check;
mod console;
mod context;
#[cfg(feature = "aws")]
mod doctor;
mod headroom;
mod help;
mod launches;
mod list;
mod log;
mod mcp;
mod name;
mod past;
#[cfg(feature = "aws")]
mod probe;
mod progress;
mod proposal;
mod records;
mod report;
mod schemas;
mod selections;
mod setup;
mod snapshot;
mod stock;
mod wait;
mod watch;
pub mod when;
mod why;

use std::{io::Write, process::ExitCode};

use args::{Cli, Command, Format};

use context::Context;

use crate::{
    engine::TargetError,
    model::clean,
    output::{
        Page,
        json::{ErrorKind, Failure, Verdict},
    },
};

/// The exit statuses, a contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Clear = 0,
    NeedsPerson = 1,
    Usage = 2,
    CannotTell = 3,
}

impl From<Exit> for Verdict {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Clear => Self::NoActionNeeded,
            Exit::NeedsPerson => Self::ActionRequired,
            Exit::Usage | Exit::CannotTell => Self::CannotTell,
        }
    }
}

/// An error that is no fault of the command line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct CannotTell(String);

type Outcome = anyhow::Result<Exit>;

pub fn run() -> ExitCode {
    // With a handler, a write past the limit on file sizes fails like any other, and does not kill
    // us.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());

    // A command line that cannot be parsed has to be answered in JSON too.
    let mut flags = std::env::args_os().take_while(|word| word != "--");
    let wants_json = flags.any(|word| word == "--json");
    let fail = |kind, message: &str| {
        if wants_json && let Ok(line) = serde_json::to_string(&Failure::new(kind, message)) {
            let _ = print(line + "\n");
        }
    };

    let cli = help::parse().unwrap_or_else(|error| {
        if error.use_stderr() {
            fail(ErrorKind::Usage, &first_paragraph(&error));
        }
        error.exit()
    });
    let exit = dispatch(cli).unwrap_or_else(|error| {
        let (kind, message) = (kind_of(&error), format!("{error:#}"));
        warn(&message);
        fail(kind, &message);
        match kind {
            ErrorKind::Usage => Exit::Usage,
            ErrorKind::CannotTell => Exit::CannotTell,
        }
    });
    ExitCode::from(exit as u8)
}

fn first_paragraph(error: &clap::Error) -> String {
    let text = error.to_string();
    text.trim_start_matches("error: ")
        .split("\n\n")
        .next()
        .unwrap_or_default()
        .to_owned()
}

fn kind_of(error: &anyhow::Error) -> ErrorKind {
    match error.downcast_ref() {
        Some(TargetError::Setup(error)) if error.is_unset() => ErrorKind::Usage,
        Some(TargetError::Setup(_) | TargetError::Unlisted(_)) => ErrorKind::CannotTell,
        _ if error.is::<CannotTell>() || error.is::<past::UnreadableHistory>() => {
            ErrorKind::CannotTell
        }
        _ => ErrorKind::Usage,
    }
}

fn dispatch(
    Cli {
        command,
        common,
        screen,
        at,
        from,
    }: Cli,
) -> Outcome {
    let context = || Context::new(&common);
    let takes_from = matches!(
        command,
        None | Some(
            Command::Why(_)
                | Command::List(_)
                | Command::Check(_)
                | Command::Stock(_)
                | Command::Headroom(_)
        )
    );
    anyhow::ensure!(
        from.is_none() || takes_from,
        "--from works with the console, why, list, check, stock and headroom"
    );
    anyhow::ensure!(
        at.is_none() || matches!(command, None | Some(Command::Why(_))),
        "--at works with the console and why"
    );
    match command {
        None => console::open(&context()?, screen, from, at),
        Some(Command::Demo {
            drill,
            screen: after,
        }) => console::demo(&context()?, after.or(screen), drill),
        Some(Command::Why(arguments)) => why::run(
            &context()?,
            args::Why {
                from: arguments.from.or(from),
                at: arguments.at.or(at),
                ..arguments
            },
        ),
        Some(Command::Check(arguments)) => check::run(
            &context()?,
            args::Check {
                from: arguments.from.or(from),
                ..arguments
            },
        ),
        Some(Command::Stock(arguments)) => stock::run(
            &context()?,
            &args::Stock {
                from: arguments.from.or(from),
                ..arguments
            },
        ),
        Some(Command::List(arguments)) => list::run(
            &context()?,
            &args::List {
                from: arguments.from.or(from),
                ..arguments
            },
        ),
        Some(Command::Mcp) => mcp::run(&context()?),
        Some(Command::Schema { of }) => {
            print_json(&schemas::of(of))?;
            Ok(Exit::Clear)
        }
        Some(Command::Wait(arguments)) => wait::run(&context()?, &arguments),
        Some(Command::Watch(arguments)) => watch::run(&context()?, &arguments),
        Some(Command::Snapshot { output, redact }) => snapshot::run(&context()?, &output, redact),
        Some(Command::Launches(arguments)) => launches::run(&context()?, &arguments),
        Some(Command::Headroom(arguments)) => headroom::run(
            &context()?,
            &args::Headroom {
                from: arguments.from.or(from),
                ..arguments
            },
        ),
        #[cfg(feature = "aws")]
        Some(Command::Probe(arguments)) => probe::run(&context()?, &arguments),
        #[cfg(feature = "aws")]
        Some(Command::Doctor { json }) => doctor::run(&common, json),
        #[cfg(not(feature = "aws"))]
        Some(Command::Probe(_) | Command::Doctor { .. }) => {
            Err(TargetError::Setup(crate::aws::SetupError::NotBuilt).into())
        }
        Some(Command::IamPolicy { probe, log_group }) => setup::iam_policy(probe, &log_group),
        Some(Command::Completions { shell }) => setup::completions(shell),
        Some(Command::Man) => setup::man(),
    }
}

/// Says whether anyone is still reading: a closed pipe is no error.
fn print(text: impl AsRef<[u8]>) -> anyhow::Result<bool> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(CannotTell(format!("cannot write the output: {error}")).into())
        }
        outcome => Ok(outcome.is_ok()),
    }
}

fn print_json(value: &impl serde::Serialize) -> anyhow::Result<bool> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

fn width_of(stream: impl std::io::IsTerminal) -> usize {
    let size = crossterm::terminal::size()
        .ok()
        .filter(|_| stream.is_terminal());
    size.map_or(100, |(columns, _)| columns.clamp(40, 110).into())
}

fn print_page(page: &Page, format: Format) -> anyhow::Result<bool> {
    print(if format.markdown {
        page.markdown()
    } else {
        page.text(width_of(std::io::stdout()))
    })
}

fn warn(message: &str) {
    let lines: Vec<_> = message.lines().map(clean).collect();
    let _ = writeln!(std::io::stderr(), "ecswhy: {}", lines.join("\n"));
}
