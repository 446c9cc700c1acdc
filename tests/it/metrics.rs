//! `watch --metrics`.

use std::{
    io::{Read, Write},
    net::TcpStream,
    process::Command,
};

use crate::{Endpoint, Ran, pty::eventually, watching::Watching};

fn serving() -> (Endpoint, Watching, String) {
    let endpoint = Endpoint::small().brisk();
    let mut watch = endpoint.watch("-c ml --incidents --metrics 0");
    watch.next("incident-opened");
    let address = endpoint
        .read("errors")
        .split('/')
        .nth(2)
        .unwrap()
        .to_owned();
    (endpoint, watch, address)
}

fn scrape(address: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply.split_once("\r\n\r\n").unwrap().1.to_owned()
}

#[test]
fn metrics_are_served_on_loopback_and_follow_the_cluster() {
    let (endpoint, _watch, address) = serving();
    assert!(address.starts_with("127.0.0.1:"));
    let _silent_client = TcpStream::connect(&address).unwrap();
    let waiting =
        r#"cluster="ml",workload="service:llm",code="quota-exceeded",outlook="blocked"} 2"#;
    assert!(scrape(&address).contains(waiting), "{}", scrape(&address));

    let taken = endpoint.run(&format!("watch --metrics {address}"));
    assert!(taken.status == 2 && taken.errors.contains("another port"));

    endpoint.state().account.waiting = 0;
    assert!(eventually(
        || !scrape(&address).contains("ecswhy_waiting_tasks")
    ));
}

#[test]
#[ignore = "it needs promtool"]
fn promtool_accepts_a_scrape_and_the_example_rules() {
    let (endpoint, _watch, address) = serving();
    let text = scrape(&address);
    endpoint.write("scrape", &text);
    for arguments in [
        "check metrics",
        "check rules docs/prometheus-rules.yml",
        "test rules tests/prometheus-rules.test.yml",
    ] {
        let scraped = std::fs::File::open(endpoint.home.path().join("scrape")).unwrap();
        let ran = Ran::of(
            Command::new("promtool")
                .args(arguments.split(' '))
                .stdin(scraped),
        );
        assert_eq!(ran.status, 0, "{arguments}: {}{}", ran.out, ran.errors);
    }

    let rules = std::fs::read_to_string("docs/prometheus-rules.yml").unwrap();
    for name in regex_lite::Regex::new(r"ecswhy_\w+")
        .unwrap()
        .find_iter(&rules)
    {
        assert!(text.contains(&format!("{}{{", name.as_str())), "{name:?}");
    }
}
