//! The real binary and the real SDK, against a loopback endpoint.

#![allow(clippy::unwrap_used, clippy::panic)]

mod agents;
mod alerts;
mod alibaba;
mod commands;
mod console;
mod credentials;
mod deployments;
mod doctor;
mod endpoint;
mod faults;
mod history;
mod last_night;
mod layers;
mod metrics;
mod noticing;
mod pager;
mod paging;
mod planning;
mod probe;
mod pty;
mod queues;
mod reads;
mod restarts;
mod roots;
mod services;
mod serving;
mod sparing;
mod stock;
mod watching;

use endpoint::{Account, Endpoint};
use serde_json::Value;

struct Ran {
    status: i32,
    out: String,
    errors: String,
}

impl Ran {
    fn of(command: &mut std::process::Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            errors: text(output.stderr),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.errors))
    }
}

impl Endpoint {
    /// Ten healthy hosts, in pages so small that every list has several.
    fn small() -> Self {
        Self::start(Account::new(10, 5))
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.home.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Fails unless the policy that `arguments` print allows every call made so far.
    fn assert_allowed_by(&self, arguments: &str) {
        let policy = self.run(arguments).out;
        for call in self.calls().iter() {
            assert!(policy.contains(&format!("\"{call}\"")), "{call}");
        }
    }
}

fn signal(name: &str, process: u32) {
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{name} {process}")])
            .status()
            .unwrap()
            .success()
    );
}
