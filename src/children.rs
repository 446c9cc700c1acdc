//! Runs the user's shell commands so that none outlives its use, or us.

use std::{io, process::Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};

/// Its input is a pipe from us, which closes however we end. Nothing of ours runs after a SIGKILL.
const WATCHDOG: &str = r#"read -r _; kill -s KILL -- "$0""#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The command and whatever it starts, in a process group of their own.
    Group,
    /// The command alone. It stays in our process group, so it can use the terminal.
    Process,
}

/// Kills a command when it is dropped, or when this process ends.
#[derive(Debug)]
pub struct Leash {
    /// `None` once it is released.
    held: Option<Pid>,
    reach: Reach,
    _watchdog: Child,
}

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]).kill_on_drop(true);
    command
}

pub fn spawn(command: &mut Command, reach: Reach) -> io::Result<(Child, Leash)> {
    if reach == Reach::Group {
        command.process_group(0);
    }
    let child = command.spawn()?;
    let id = child.id().ok_or(io::ErrorKind::NotFound)?;

    let sign = if reach == Reach::Group { "-" } else { "" };
    let watchdog = shell(WATCHDOG)
        .arg(format!("{sign}{id}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let leash = Leash {
        held: i32::try_from(id).ok().and_then(Pid::from_raw),
        reach,
        _watchdog: watchdog,
    };
    Ok((child, leash))
}

impl Leash {
    /// Whether anything that the command started is still running.
    pub fn holds_any(&self) -> bool {
        self.held
            .is_some_and(|group| test_kill_process_group(group).is_ok())
    }

    pub fn release(mut self) {
        self.held = None;
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = match (self.held, self.reach) {
            (Some(group), Reach::Group) => kill_process_group(group, Signal::KILL),
            (Some(process), Reach::Process) => kill_process(process, Signal::KILL),
            (None, _) => Ok(()),
        };
    }
}
