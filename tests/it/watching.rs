//! A running `ecswhy watch`.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
};

use serde_json::Value;

use crate::{Endpoint, pty::eventually};

/// Polls and settles in a second.
pub const BRISK: &str = "interval = 1\n[thresholds]\nsettle = 1\nstale_after = 4\n";

pub struct Watching {
    pub child: Child,
    events: Arc<Mutex<Vec<Value>>>,
    taken: usize,
}

impl Endpoint {
    pub fn brisk(self) -> Self {
        self.write(".config/ecswhy/config.toml", BRISK);
        self
    }

    pub fn watch(&self, arguments: &str) -> Watching {
        let errors = std::fs::File::create(self.home.path().join("errors")).unwrap();
        Watching::start(
            self.command(&format!("watch {arguments}"))
                .stdout(Stdio::piped())
                .stderr(errors),
        )
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.home.path().join(name)).unwrap_or_default()
    }

    pub fn awaits(&self, name: &str, words: &str) {
        assert!(
            eventually(|| self.read(name).contains(words)),
            "{words:?} never came: {}",
            self.read(name)
        );
    }
}

impl Watching {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let events = Arc::<Mutex<Vec<Value>>>::default();
        if let Some(output) = child.stdout.take() {
            let events = events.clone();
            std::thread::spawn(move || {
                for line in BufReader::new(output).lines().map_while(Result::ok) {
                    events
                        .lock()
                        .unwrap()
                        .push(serde_json::from_str(&line).unwrap());
                }
            });
        }
        Self {
            child,
            events,
            taken: 0,
        }
    }

    pub fn warning(&self, code: &str) -> Value {
        let find = || {
            self.events
                .lock()
                .unwrap()
                .iter()
                .find(|event| event["warning"]["code"] == code)
                .cloned()
        };
        assert!(eventually(|| find().is_some()), "no {code} came");
        find().unwrap()
    }

    /// The next event that is no warning, which must be of this kind.
    pub fn next(&mut self, kind: &str) -> Value {
        let next = || {
            let events = self.events.lock().unwrap();
            events
                .iter()
                .filter(|event| event["event"] != "warning")
                .nth(self.taken)
                .cloned()
        };
        assert!(eventually(|| next().is_some()), "no {kind} came");
        let event = next().unwrap();
        assert_eq!(event["event"], kind, "{}", event["summary"]);
        self.taken += 1;
        event
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A zombie that nobody has reaped does not count.
pub fn is_running(process: &str) -> bool {
    let listing = Command::new("ps")
        .args(["-o", "stat=", "-p", process.trim()])
        .output()
        .unwrap();
    listing.status.success() && !listing.stdout.trim_ascii().starts_with(b"Z")
}
