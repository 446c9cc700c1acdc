//! The real binary against the tests' endpoint, at 80 ms a call, on Linux only:
//! `cargo bench --bench live -- [PART…]`.

#![allow(dead_code, unused_imports, clippy::unwrap_used, clippy::panic)]

#[path = "../tests/it/endpoint/mod.rs"]
mod endpoint;
#[path = "../tests/it/pty.rs"]
mod pty;

use std::{
    fmt::Display,
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use endpoint::{Account, Endpoint, Fault, Limits};
use pty::Console;

const STEADY: Duration = Duration::from_secs(60);

const LATENCY: Duration = Duration::from_millis(80);

fn serving(account: Account) -> Endpoint {
    let endpoint = Endpoint::start(account);
    endpoint.state().latency = LATENCY;
    endpoint.state().limits = Some(Limits::default());
    endpoint
}

fn endpoint(hosts: usize) -> Endpoint {
    serving(Account::new(hosts, 100))
}

/// The calls that were throttled since a moment.
fn throttled(endpoint: &Endpoint, since: Instant) -> Vec<String> {
    let state = endpoint.state();
    let all = state.limits.iter().flat_map(|limits| &limits.throttled);
    all.filter(|(at, _)| *at >= since)
        .map(|(_, call)| call.clone())
        .collect()
}

/// The least time in which a cluster can be read. Its pages of tasks come one after another, tasks
/// and hosts share one rate limit, and services have another.
fn floor(tasks: usize, hosts: usize, services: usize) -> f64 {
    let pages = tasks.div_ceil(100);
    let of_tasks = 2 * (pages + hosts.div_ceil(100));
    let of_services = services.div_ceil(100) + services.div_ceil(10);
    let round_trips = (pages + 1) as f64 * LATENCY.as_secs_f64();
    round_trips.max((of_tasks.max(of_services) as f64 - 100.0) / 20.0)
}

fn events_of(watch: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(watch.stdout.take().unwrap())
        .lines()
        .map_while(Result::ok)
}

fn watch(endpoint: &Endpoint, arguments: &str) -> Child {
    let mut command = endpoint.command(&format!("watch {arguments}"));
    command.stdout(Stdio::piped()).spawn().unwrap()
}

fn stop(mut child: Child) {
    child.kill().and_then(|()| child.wait()).unwrap();
}

fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

/// Where a pair of user and system times starts in a process's `stat`.
const ITSELF: usize = 13;
const WAITED_FOR_CHILDREN: usize = 15;

fn cpu_seconds(process: impl Display, field: usize) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let ticks = stat.split(' ').skip(field).take(2);
    ticks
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
    let process = console.child.process_id().unwrap();
    console.shows("● live");
    std::thread::sleep(Duration::from_secs(10));
    let cpu = cpu_seconds(process, ITSELF);
    let from = Instant::now();
    std::thread::sleep(STEADY);
    let rate = |names: &[&str]| {
        let in_bucket = |(at, call, _): &&(Instant, String, _)| {
            *at >= from && names.iter().any(|name| call.ends_with(name))
        };
        endpoint.state().calls.iter().filter(in_bucket).count() as f64 / STEADY.as_secs_f64()
    };

    let tasks = rate(&["Tasks", "ContainerInstances"]) * 5.0;
    let services = rate(&["Services"]) * 5.0;
    println!(
        "{hosts} hosts: polling uses {tasks:.0}% of the task bucket's refill, and \
         {services:.0}% of the service bucket's"
    );
    println!(
        "{hosts} hosts: {:.1} GetMetricData calls a minute; {:.1}% of a core",
        rate(&["GetMetricData"]) * 60.0,
        (cpu_seconds(process, ITSELF) - cpu) * 100.0 / STEADY.as_secs_f64()
    );
    let notice = |jobs: usize| {
        std::thread::sleep(Duration::from_millis(jobs as u64 * 700 % 3000));
        endpoint.state().account.jobs = jobs;
        timed(|| _ = console.shows(&format!("MISSING {}", 2 + jobs)))
    };

    let rounds = if hosts <= 500 { 6 } else { 1 };
    println!(
        "{hosts} hosts: a new standalone wait shows within {:.1} s (worst of {rounds})",
        (1..=rounds).map(notice).fold(0.0, f64::max)
    );
}

fn consoles() {
    for hosts in [10, 500, 5000] {
        console(hosts);
    }
}

/// The most memory that a process has had, in MiB, read until it ends.
fn peak_memory(mut child: Child) -> u64 {
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find(|line| line.starts_with("VmHWM"));
        peak = line
            .and_then(|line| line.split_whitespace().nth(1)?.parse().ok())
            .unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    peak / 1024
}

fn answer(endpoint: &Endpoint, command: &str, size: &str) {
    let began = Instant::now();
    let memory = peak_memory(
        endpoint
            .command(command)
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    println!(
        "{command}, {size}: {:.2} s, {} calls, {} throttled, {memory} MiB",
        began.elapsed().as_secs_f64(),
        endpoint.calls().len(),
        throttled(endpoint, began).len()
    );
}

fn answers() {
    for hosts in [500, 5000] {
        let floor = floor(hosts * 4 + 4, hosts + 2, hosts / 10 * 4);
        answer(
            &endpoint(hosts),
            "why -c ml",
            &format!("{hosts} hosts (floor {floor:.2} s)"),
        );
    }
    answer(&endpoint(5000), "why llm -c ml", "5000 hosts");

    for services in [40, 400, 4000] {
        let mut account = Account::shop(services);
        account.shop.as_mut().unwrap().unhealthy = Some("app9".to_owned());
        let floor = floor(services * 3, 0, services);
        answer(
            &serving(account),
            "why -c ml",
            &format!("{services} services (floor {floor:.2} s)"),
        );
    }

    let endpoint = endpoint(5000);
    let began = Instant::now();
    let mut terminal = Console::open(&endpoint, "why -c ml", &[]);
    terminal.shows("So far, for llm");
    let first = began.elapsed().as_secs_f64();
    terminal.child.wait().unwrap();
    println!(
        "why on a terminal, 5000 hosts: first cause after {first:.2} s, all after {:.1} s",
        began.elapsed().as_secs_f64()
    );
}

/// One of 400 services fails its checks just after it was read, and CloudWatch is two minutes behind.
fn unhealthy() {
    const CLOUDWATCH_DELAY: Duration = Duration::from_secs(120);

    let fail = |name: &str, how: &str, phase: u64| {
        let endpoint = serving(Account::shop(400));
        let mut watch = watch(&endpoint, "-c ml --incidents");
        let mut events = events_of(&mut watch);
        let was_read = || {
            endpoint.state().calls.iter().any(|(_, _, input)| {
                input["TargetGroupArn"]
                    .as_str()
                    .is_some_and(|arn| arn.contains("/app10/"))
            })
        };
        assert!(pty::eventually(was_read));
        std::thread::sleep(Duration::from_secs(phase));

        let set = |counts_lag| {
            let mut state = endpoint.state();
            let shop = state.account.shop.as_mut().unwrap();
            (shop.unhealthy, shop.counts_lag) = (Some(name.to_owned()), counts_lag);
        };
        set(true);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(CLOUDWATCH_DELAY);
                set(false);
            });
            let seconds = timed(|| {
                events
                    .find(|event| event.contains("incident-opened"))
                    .unwrap()
            });
            println!("unhealthy targets among 400, {how}: an incident after {seconds:.0} s");
        });
        stop(watch);
    };
    std::thread::scope(|scope| {
        scope.spawn(|| fail("app10", "read in turn", 0));
        for phase in [0, 6, 12, 18, 24, 30] {
            scope.spawn(move || fail("app99", "screened", phase));
        }
    });
}

/// Ten minutes of `watch` on a calm cluster, as a day's charges.
fn charges() {
    const MEASURED: Duration = Duration::from_mins(10);

    std::thread::scope(|scope| {
        for services in [40, 400] {
            scope.spawn(move || {
                let endpoint = serving(Account::shop(services));
                let watch = watch(&endpoint, "-c ml");
                std::thread::sleep(STEADY);
                let from = Instant::now();
                std::thread::sleep(MEASURED);
                let metrics = endpoint.metrics_read(from) as f64
                    * Duration::from_hours(24).div_duration_f64(MEASURED);
                println!("{services} services: ${:.2} a day", metrics * 0.01 / 1000.0);
                stop(watch);
            });
        }
    });
}

fn sixty_clusters() -> Endpoint {
    let endpoint = endpoint(10);
    let mut state = endpoint.state();
    state.account.others = (1..60).map(|at| (format!("other-{at}"), 0)).collect();
    state.account.waiting = 0;
    drop(state);
    endpoint
}

/// Six consoles, opened together on one region.
fn war_room() {
    const MINUTES: u32 = 8;

    let endpoint = sixty_clusters();
    let began = Instant::now();
    let mut consoles: Vec<_> = (0..6)
        .map(|_| Console::open(&endpoint, "--no-history", &[]))
        .collect();
    std::thread::sleep(STEADY * MINUTES);
    let later = throttled(&endpoint, began + STEADY);
    println!(
        "six consoles: {} calls throttled in the first minute, and in the next {}: {later:?}",
        throttled(&endpoint, began).len() - later.len(),
        MINUTES - 1
    );

    let is_recent = |(at, call, _): &&(Instant, String, _)| {
        at.elapsed() < STEADY && (call.ends_with("Tasks") || call.ends_with("ContainerInstances"))
    };
    let calls = endpoint.state().calls.iter().filter(is_recent).count();
    println!(
        "six consoles: together {}% of the task bucket's refill",
        calls / 12
    );

    let mut state = endpoint.state();
    state.account.others.insert("other-33".to_owned(), 1);
    drop(state);
    let seconds = timed(|| {
        for console in &mut consoles {
            console.shows("MISSING 1");
        }
    });
    println!("six consoles: a new wait is on all of them after {seconds:.0} s");
}

/// A day of one service, with more and more in its event capture.
fn last_night() {
    for events in [300, 3000, 30_000] {
        let endpoint = endpoint(10);
        endpoint.state().account.captured = Some(("service:app0", events));
        let mut command = endpoint.command("why app0 -c ml --since 24h");
        let mut memory = 0;
        let seconds =
            timed(|| memory = peak_memory(command.stdout(Stdio::null()).spawn().unwrap()));
        println!(
            "a day with {events} captured stops: {seconds:.1} s, {} calls, {memory} MiB",
            endpoint.calls().len()
        );
    }
}

fn imports() {
    for (rows, regions) in [
        (10_000, 10),
        (100_000, 10),
        (100_000, 1000),
        (100_000, 10_000),
    ] {
        let endpoint = endpoint(0);
        let row = |at: usize| {
            format!(
                "region-{},{},{},30\n",
                at % regions,
                1_700_000_000 + at * 60,
                1_700_000_030 + at * 60
            )
        };
        std::fs::write(
            endpoint.home.path().join("log.csv"),
            (0..rows).map(row).collect::<String>(),
        )
        .unwrap();
        let before = cpu_of_children();
        assert!(
            endpoint
                .command("launches --import log.csv")
                .output()
                .unwrap()
                .status
                .success()
        );
        println!(
            "{rows} rows in {regions} regions: {:.2} s of CPU",
            cpu_of_children() - before
        );
    }
}

fn hangs() {
    for call in ["*", "ecs:DescribeTasks", "ec2:DescribeInstanceTypes"] {
        for command in ["why -c ml", "why llm -c ml"] {
            let endpoint = endpoint(500);
            let hang = Fault::Delay(Duration::from_secs(3600));
            endpoint.state().faults.insert(call.to_owned(), hang);
            let seconds = timed(|| endpoint.command(command).output());
            println!("{command}, while {call} hangs: {seconds:.1} s");
        }
    }
}

/// A new wait in one of 60 quiet clusters, with and without a change in its counts.
fn crowd() {
    const ROUNDS: usize = 8;
    for counts_waiting in [true, false] {
        let endpoint = sixty_clusters();
        endpoint.state().account.counts_waiting = counts_waiting;
        let mut watch = watch(&endpoint, "");
        let mut events = events_of(&mut watch);
        std::thread::sleep(STEADY);

        let mut slowest = 0.0_f64;
        for round in 1..=ROUNDS {
            std::thread::sleep(Duration::from_millis(round as u64 * 1700 % 5000));
            let name = format!("other-{}", round * 7);
            endpoint.state().account.others.insert(name.clone(), 1);
            let is_news = |event: &String| event.contains("wait-opened") && event.contains(&name);
            slowest = slowest.max(timed(|| events.find(is_news)));
            endpoint.state().account.others.insert(name, 0);
        }
        let counts = if counts_waiting {
            "change"
        } else {
            "stand still"
        };
        println!(
            "60 clusters, counts {counts}: a new wait is told within {slowest:.1} s (worst of \
             {ROUNDS})"
        );
        stop(watch);
    }
}

fn cpu_of_children() -> f64 {
    cpu_seconds("self", WAITED_FOR_CHILDREN)
}

fn checks() {
    for hosts in [500, 5000] {
        let endpoint = endpoint(hosts);
        for (command, turn) in [
            ("check -c ml", "first"),
            ("check -c ml", "second"),
            ("snapshot -c ml --redact -o moment.gz", "any"),
        ] {
            let before = cpu_of_children();
            let seconds = timed(|| endpoint.command(command).output());
            let cpu = cpu_of_children() - before;
            println!("{turn} {command}, {hosts} hosts: {seconds:.1} s, with {cpu:.2} s of CPU");
        }
    }
}

/// The first read of a deep queue of Batch, and then a minute of polling it.
fn queue() {
    for jobs in [1000, 10_000] {
        let endpoint = endpoint(10);
        endpoint.state().account.queued = Some(jobs);
        let calls = || {
            let made = std::mem::take(&mut endpoint.state().calls);
            made.iter()
                .filter(|(_, call, _)| call.starts_with("batch:"))
                .count()
        };
        let seconds = timed(|| endpoint.command("why --queue research").output());
        println!(
            "{jobs} jobs: why takes {seconds:.1} s and {} calls to Batch",
            calls()
        );

        let _console = Console::open(&endpoint, "--queue research", &[]);
        std::thread::sleep(STEADY * 3);
        calls();
        std::thread::sleep(STEADY);
        println!(
            "{jobs} jobs: {} calls to Batch in a minute of polling",
            calls()
        );
    }
}

/// The console, with history, on a cluster that replaces 40 tasks, 4 revisions and a host every
/// second.
fn soak() {
    const MINUTES: usize = 24;
    let endpoint = endpoint(20);
    std::fs::write(endpoint.home.path().join("brisk.toml"), "interval = 1").unwrap();
    let console = Console::open(&endpoint, "-c ml --config brisk.toml", &[]);
    let process = console.child.process_id().unwrap();

    for second in 1..=MINUTES * 60 {
        std::thread::sleep(Duration::from_secs(1));
        let mut state = endpoint.state();
        state.account.generation = second;
        state.calls.clear();
        if second % 180 == 0 {
            let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
            let resident = status.lines().find(|line| line.starts_with("VmRSS"));
            println!("soak, minute {}: {}", second / 60, resident.unwrap());
        }
    }
}

fn main() {
    let parts: [(&str, fn()); 12] = [
        ("past", last_night),
        ("answers", answers),
        ("imports", imports),
        ("hangs", hangs),
        ("console", consoles),
        ("crowd", crowd),
        ("war-room", war_room),
        ("unhealthy", unhealthy),
        ("charges", charges),
        ("checks", checks),
        ("queue", queue),
        ("soak", soak),
    ];
    let named: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    for (name, part) in parts {
        if named.is_empty() || named.iter().any(|word| word == name) {
            part();
        }
    }
}
