//! A large account costs few calls and little money, and what is spared hides nothing.

use std::time::Instant;

use crate::{
    Account, Endpoint,
    endpoint::{Fault, Limits, Shop},
    pty::{Console, eventually},
    watching::BRISK,
};

/// Of 200 services, those that polling reads in turn, and one that is left to CloudWatch.
const SWEPT: &str = "app10";
const SCREENED: &str = "app99";

fn count(endpoint: &Endpoint, call: &str) -> usize {
    endpoint
        .calls()
        .iter()
        .filter(|made| made.ends_with(call))
        .count()
}

fn open(shop: Shop) -> Endpoint {
    Endpoint::start(Account {
        shop: Some(shop),
        ..Account::shop(0)
    })
}

fn shop_of_200() -> Shop {
    Shop {
        services: 200,
        ..Shop::default()
    }
}

fn sharing_its_groups() -> Shop {
    Shop {
        groups_are_shared: true,
        ..shop_of_200()
    }
}

fn watch_targets_fail(name: &str, shop: Shop) {
    let endpoint = open(shop).brisk();
    let mut watching = endpoint.watch("-c ml");
    assert!(eventually(|| count(&endpoint, "DescribeTargetHealth") > 0));

    endpoint.state().account.shop.as_mut().unwrap().unhealthy = Some(name.to_owned());
    assert_eq!(
        watching.next("wait-opened")["wait"]["workload"],
        format!("service:{name}")
    );
}

#[test]
fn among_many_services_failing_targets_are_found_in_turn_or_by_their_counts_or_by_an_alarm() {
    let lagging = || Shop {
        counts_lag: true,
        ..shop_of_200()
    };
    let alarmed = Shop {
        is_alarmed: true,
        ..lagging()
    };
    std::thread::scope(|scope| {
        scope.spawn(|| watch_targets_fail(SWEPT, lagging()));
        scope.spawn(|| watch_targets_fail(SCREENED, shop_of_200()));
        scope.spawn(|| watch_targets_fail(SCREENED, alarmed));
    });
}

#[test]
fn the_healthy_targets_of_others_hide_no_failing_one() {
    watch_targets_fail(SCREENED, sharing_its_groups());
}

fn with_a_budget_of_a_cent(endpoint: Endpoint) -> Endpoint {
    endpoint.write(
        ".config/ecswhy/config.toml",
        &format!("cloudwatch_budget = 0.01\n{BRISK}"),
    );
    endpoint
}

#[test]
fn the_budget_counts_the_unhealthy_counts_that_are_read_each_time() {
    let endpoint = with_a_budget_of_a_cent(open(sharing_its_groups()));
    let warning = endpoint.watch("-c ml --incidents").warning("over-budget");

    // 40 more counts every 32 s than where no group is shared.
    let summary = warning["summary"].as_str().unwrap();
    assert!(summary.contains("would cost $3.62 a day"), "{summary}");
}

#[test]
fn past_its_budget_watch_says_so_and_reads_fewer_metrics() {
    let endpoint = with_a_budget_of_a_cent(open(shop_of_200()));
    let watching = endpoint.watch("-c ml --incidents");

    let warning = watching.warning("over-budget");
    let summary = warning["summary"].as_str().unwrap();
    // Every 32 s, 40 counts; and every 129 s, the 5xx of 200 target groups and 20 load balancers.
    assert!(
        summary.contains("would cost $2.55 a day, over its budget of $0.01")
            && summary.contains("254.5 times as long"),
        "{summary}"
    );

    // More turns than come between two reads of the counts.
    let (told_at, turns) = (Instant::now(), count(&endpoint, "DescribeTargetHealth"));
    assert!(eventually(
        || count(&endpoint, "DescribeTargetHealth") > turns + 90
    ));
    assert_eq!(endpoint.metrics_read(told_at), 0);
}

#[test]
fn a_throttle_is_told() {
    let endpoint = Endpoint::small().brisk();
    let throttle = Fault::Refuse(400, "Throttling");
    endpoint
        .state()
        .faults
        .insert("ecs:ListServices".to_owned(), throttle);
    let _watching = endpoint.watch("-c ml");
    endpoint.awaits("errors", "AWS throttled a call in us-east-1");
}

#[test]
fn one_answer_about_400_services_is_not_throttled() {
    let endpoint = Endpoint::start(Account::shop(400));
    endpoint.state().limits = Some(Limits::default());
    endpoint.state().account.shop.as_mut().unwrap().unhealthy = Some("app399".to_owned());

    let ran = endpoint.run("why -c ml --json");
    assert_eq!(ran.json()["waits"][0]["workload"], "service:app399");
    assert_eq!(endpoint.state().limits.as_ref().unwrap().throttled, []);
}

fn cached_definitions(endpoint: &Endpoint) -> Vec<std::path::PathBuf> {
    let files = std::fs::read_dir(endpoint.home.path().join(".cache/ecswhy/definitions"));
    files
        .into_iter()
        .flatten()
        .map(|file| file.unwrap().path())
        .collect()
}

fn definitions_read(endpoint: &Endpoint, arguments: &str) -> (usize, crate::Ran) {
    endpoint.state().calls.clear();
    let ran = endpoint.run(arguments);
    (count(endpoint, "DescribeTaskDefinition"), ran)
}

#[test]
fn a_second_check_finds_the_same_and_reads_only_the_definitions_of_what_waits() {
    let endpoint = Endpoint::start(Account::new(110, 100));
    let (first_reads, first) = definitions_read(&endpoint, "check -c ml --json");
    let (second_reads, second) = definitions_read(&endpoint, "check -c ml --json");
    assert!(
        first_reads >= 45 && second_reads == 1,
        "{first_reads} {second_reads}"
    );
    assert_eq!(first.json()["findings"], second.json()["findings"]);
    assert_ne!(first.json()["findings"], serde_json::json!([]));

    let files = cached_definitions(&endpoint);
    let text = std::fs::read_to_string(&files[0]).unwrap();
    assert!(
        text.contains("containers") && !text.contains("TOKEN") && !text.contains("hunter2"),
        "{text}"
    );

    for file in &files {
        std::fs::write(file, &text[..text.len() / 2]).unwrap();
    }
    let (reads, damaged) = definitions_read(&endpoint, "check -c ml --json");
    assert!(reads >= 45);
    assert_eq!(first.json()["findings"], damaged.json()["findings"]);

    for arguments in [
        "check -c ml --region us-west-2",
        "snapshot -c ml -o moment.gz",
    ] {
        assert!(
            definitions_read(&endpoint, arguments).0 >= 45,
            "{arguments}"
        );
    }
}

#[test]
fn what_another_endpoint_served_is_not_taken_from_the_cache() {
    let [endpoint, emulator] = [(); 2].map(|()| Endpoint::start(Account::new(110, 100)));
    let mut check = endpoint.command("check -c ml");
    check
        .env("AWS_ENDPOINT_URL_ECS", &emulator.url)
        .output()
        .unwrap();
    assert!(cached_definitions(&endpoint).len() >= 44);

    assert!(definitions_read(&endpoint, "check -c ml").0 >= 45);
}

#[test]
fn a_small_cluster_is_checked_afresh() {
    let endpoint = Endpoint::small();
    assert!(definitions_read(&endpoint, "check -c ml").0 >= 5);
    assert_eq!(cached_definitions(&endpoint).len(), 0);
}

#[test]
fn a_terminal_gets_the_first_cause_of_a_large_cluster_before_its_tasks_are_all_listed() {
    let endpoint = Endpoint::start(Account::new(5000, 100));
    let mut console = Console::open(&endpoint, "why -c ml", &[]);
    console.shows("So far, for llm in ml").shows("quota");
    assert!(count(&endpoint, "ListTasks") < 200);
}
