//! `ecswhy watch`.

use std::{
    io::Write,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use super::{Context, Exit, Outcome, args::Watch, print, warn};
use crate::engine::{self, Controls, Update};

const ALERT_TIMEOUT: Duration = Duration::from_secs(60);
const ALERTS_AT_ONCE: usize = 8;

pub fn run(context: &Context, arguments: &Watch) -> Outcome {
    let (sender, updates) = mpsc::channel();
    let mut view_options = context.view_options();
    view_options.thresholds.remind = arguments.remind;
    let _engine = engine::start(
        context.live_feed()?,
        view_options,
        Controls::default(),
        move |update| drop(sender.send(update)),
    );
    let alerts = arguments.on_alert.clone().map(start_alerts);
    loop {
        let mut events = match updates.recv() {
            Ok(Update::View(_, _, events) | Update::Gone(_, events)) => events,
            Ok(Update::Notice(notice)) => {
                warn(&notice);
                continue;
            }
            Ok(Update::Failed(error)) => return Err(error.into()),
            Err(_) => return Ok(Exit::CannotTell),
        };
        events.retain(|event| match arguments.incidents {
            true => event.change.wait().is_none(),
            false => event.change.incident().is_none(),
        });
        for event in events {
            let line = serde_json::to_string(&event)? + "\n";
            if alerts
                .as_ref()
                .is_some_and(|queue| queue.try_send(line.clone()).is_err())
            {
                warn("the alert command is too far behind, and was not run for an event");
            }
            if !print(line)? {
                return Ok(Exit::Clear);
            }
        }
    }
}

fn start_alerts(command: String) -> mpsc::SyncSender<String> {
    let (sender, events) = mpsc::sync_channel::<String>(1000);
    let events = Arc::new(std::sync::Mutex::new(events));
    for _ in 0..ALERTS_AT_ONCE {
        let (command, events) = (command.clone(), events.clone());
        std::thread::spawn(move || {
            while let Some(event) = events.lock().ok().and_then(|events| events.recv().ok()) {
                alert(&command, event)
                    .err()
                    .into_iter()
                    .for_each(|fault| warn(&format!("the alert command {fault}")));
            }
        });
    }
    sender
}

fn alert(command: &str, event: String) -> Result<(), String> {
    // Its output goes to standard error, so that standard output stays JSON.
    let mut shell = Command::new("sh");
    let child = shell
        .args(["-c", command])
        .stdin(Stdio::piped())
        .stdout(std::io::stderr())
        .process_group(0)
        .spawn();
    let mut child = child.map_err(|error| format!("could not start: {error}"))?;
    let input = child.stdin.take();
    // A command need not read its input.
    std::thread::spawn(move || input.map(|mut input| input.write_all(event.as_bytes())));
    let began = Instant::now();
    while began.elapsed() < ALERT_TIMEOUT {
        match child
            .try_wait()
            .map_err(|error| format!("was lost: {error}"))?
        {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(format!("failed ({status})")),
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    }
    let _ = Command::new("sh")
        .args(["-c", &format!("kill -9 -{}", child.id())])
        .status();
    let _ = child.kill().and_then(|()| child.wait());
    Err(format!("was stopped after {} s", ALERT_TIMEOUT.as_secs()))
}
