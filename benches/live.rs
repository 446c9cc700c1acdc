//! The real binary against the tests' endpoint, at 80 ms a call: `cargo bench --bench live`. Linux only.

#![allow(dead_code, unused_imports, clippy::unwrap_used, clippy::panic)]

#[path = "../tests/it/endpoint/mod.rs"]
mod endpoint;
#[path = "../tests/it/pty.rs"]
mod pty;

use std::time::{Duration, Instant};

use endpoint::{Account, Endpoint, Fault};
use pty::Console;

const STEADY: Duration = Duration::from_secs(60);

fn endpoint(hosts: usize) -> Endpoint {
    let endpoint = Endpoint::start(Account::new(hosts, 100));
    endpoint.state().latency = Duration::from_millis(80);
    endpoint
}

fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

fn cpu_seconds(console: &Console) -> f64 {
    let stat = std::fs::read_to_string(format!(
        "/proc/{}/stat",
        console.child.process_id().unwrap()
    ))
    .unwrap();
    stat.split(' ')
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / 100.0
}

fn console(hosts: usize) {
    let endpoint = endpoint(hosts);
    let began = Instant::now();
    let mut console = Console::open(&endpoint, "-c ml", &[]);
    console.shows("vCPU quota reached");
    println!(
        "{hosts} hosts: first cause on screen after {:.2} s",
        began.elapsed().as_secs_f64()
    );
    console.shows("● live");
    std::thread::sleep(Duration::from_secs(10));
    let (cpu, from) = (cpu_seconds(&console), Instant::now());
    std::thread::sleep(STEADY);
    let rate = |names: &[&str]| {
        let in_bucket = |(at, call, _): &&(Instant, String, _)| {
            *at >= from && names.iter().any(|name| call.ends_with(name))
        };
        endpoint.state().calls.iter().filter(in_bucket).count() as f64 / STEADY.as_secs_f64()
    };
    let (tasks, services) = (
        rate(&["Tasks", "ContainerInstances"]) * 5.0,
        rate(&["Services"]) * 5.0,
    );
    println!(
        "{hosts} hosts: polling uses {tasks:.0}% of the task bucket's refill, and {services:.0}% of the service bucket's"
    );
    println!(
        "{hosts} hosts: {:.1} GetMetricData calls a minute; {:.1}% of a core",
        rate(&["GetMetricData"]) * 60.0,
        (cpu_seconds(&console) - cpu) * 100.0 / STEADY.as_secs_f64()
    );
    let notice = |jobs: usize| {
        std::thread::sleep(Duration::from_millis(jobs as u64 * 700 % 3000));
        endpoint.state().account.jobs = jobs;
        timed(|| _ = console.shows(&format!("WAITING {}", 2 + jobs)))
    };
    let rounds = if hosts <= 500 { 6 } else { 1 };
    println!(
        "{hosts} hosts: a new standalone wait shows within {:.1} s (worst of {rounds})",
        (1..=rounds).map(notice).fold(0.0, f64::max)
    );
}

fn main() {
    for call in ["*", "ecs:DescribeTasks", "ec2:DescribeInstanceTypes"] {
        let endpoint = endpoint(500);
        endpoint
            .state()
            .faults
            .insert(call.to_owned(), Fault::Delay(Duration::from_secs(3600)));
        println!(
            "why, while {call} hangs: {:.1} s",
            timed(|| endpoint.command("why -c ml").output())
        );
    }
    std::thread::scope(|scope| {
        [10, 500, 5000]
            .map(|hosts| scope.spawn(move || console(hosts)))
            .map(drop)
    });
}
