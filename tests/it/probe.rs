use std::{path::Path, process::Stdio, time::Duration};

use regex_lite::Regex;
use serde_json::json;

use crate::{Endpoint, endpoint::Fault, layers::sources, pty::eventually, signal};

const PROBE: &str = "probe --type g5.xlarge --zone us-east-1a us-east-1b";

fn writes(endpoint: &Endpoint) -> Vec<String> {
    let subject = |input: &serde_json::Value| {
        input
            .get("AvailabilityZone")
            .or(input.get("CapacityReservationId"))
            .map(|id| id.as_str().unwrap().to_owned())
    };
    endpoint
        .state()
        .calls
        .iter()
        .filter(|(_, call, _)| call.starts_with("ec2:C"))
        .map(|(_, call, input)| format!("{} {}", &call[4..10], subject(input).unwrap()))
        .collect()
}

#[test]
fn it_writes_nothing_without_yes_or_over_its_budget() {
    let endpoint = Endpoint::small();
    assert!(endpoint.run(PROBE).out.contains("at worst $2.80"));
    assert_eq!(
        ["--yes", "--yes --max-cost 2.79"]
            .map(|flags| endpoint.run(&format!("{PROBE} {flags}")).status),
        [2, 2]
    );
    assert_eq!(writes(&endpoint), [""; 0]);
}

#[test]
fn it_cancels_at_once_sweeps_only_its_own_leftovers_and_records_the_outcome() {
    let endpoint = Endpoint::small();
    let left = |id, maker| json!({"capacityReservationId": id, "state": "active", "instanceMatchCriteria": "targeted", "totalInstanceCount": 1, "availableInstanceCount": 1, "tagSet": [{"key": "created-by", "value": maker}]});
    endpoint.state().account.reservations = vec![
        left("cr-ours", "ecswhy-probe"),
        left("cr-theirs", "terraform"),
    ];
    let ran = endpoint.run(&format!("{PROBE} --yes --max-cost 2.80"));
    assert_eq!(
        (ran.status, &*ran.out),
        (
            1,
            "g5.xlarge in us-east-1a: capacity available\ng5.xlarge in us-east-1b: no EC2 \
             capacity\n"
        )
    );
    assert_eq!(
        writes(&endpoint),
        [
            "Cancel cr-ours",
            "Create us-east-1a",
            "Cancel cr-new",
            "Create us-east-1b"
        ]
    );
    let made = endpoint
        .state()
        .calls
        .iter()
        .find(|(_, call, _)| call.starts_with("ec2:Create"))
        .unwrap()
        .2
        .clone();
    assert_eq!(
        [
            "InstanceMatchCriteria",
            "InstanceCount",
            "EndDateType",
            "TagSpecifications.1.Tag.1.Value"
        ]
        .map(|name| made[name].clone()),
        ["targeted", "1", "limited", "ecswhy-probe"]
    );
    endpoint.assert_allowed_by("iam-policy --probe");
    assert!(
        endpoint
            .run("launches --csv")
            .out
            .contains("all,aws-probe,all,2,120,0.5000")
    );
}

#[test]
fn its_retries_share_one_token() {
    let endpoint = Endpoint::small();
    endpoint
        .state()
        .faults
        .insert("ec2:CreateCapacityReservation".to_owned(), Fault::Drop);
    let ran = endpoint.run(&format!("{PROBE} --yes --max-cost 3"));
    assert!(
        ran.status == 3
            && ran.errors.contains("may exist")
            && ran.errors.contains("describe-capacity-reservations"),
        "{}",
        ran.errors
    );
    let tokens: Vec<_> = endpoint
        .state()
        .calls
        .iter()
        .filter_map(|(_, _, input)| input.get("ClientToken").cloned())
        .collect();
    assert!(tokens.len() == 3 && tokens.iter().all(|token| *token == tokens[0]));
    assert_eq!(
        endpoint.calls().last().unwrap(),
        "ec2:DescribeCapacityReservations"
    );
}

#[test]
fn pending_is_not_stock_and_is_cancelled_only_once_it_can_be() {
    for (state, outcome, cancels) in [
        ("active", "capacity available", 1),
        ("failed", "no EC2 capacity", 0),
    ] {
        let endpoint = Endpoint::small();
        endpoint.state().account.reserves_slowly = true;
        let probe = endpoint
            .command("probe --type g5.xlarge --zone us-east-1a --yes --max-cost 3")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        assert!(eventually(|| endpoint
            .calls()
            .iter()
            .filter(|call| call.contains("DescribeCapacityReservations"))
            .count()
            > 1));
        assert_eq!(writes(&endpoint), ["Create us-east-1a"]);

        endpoint.state().account.reservations =
            vec![json!({"capacityReservationId": "cr-new", "state": state})];
        let out = String::from_utf8(probe.wait_with_output().unwrap().stdout).unwrap();
        assert!(
            out.contains(outcome) && writes(&endpoint).len() == 1 + cancels,
            "{out}"
        );
    }
}

#[test]
fn a_cancel_that_meets_not_found_is_tried_again() {
    let endpoint = Endpoint::small();
    let not_found = Fault::Refuse(400, "InvalidCapacityReservationId.NotFound");
    endpoint
        .state()
        .faults
        .insert("ec2:CancelCapacityReservation".to_owned(), not_found);
    let mut probe = endpoint
        .command("probe --type g5.xlarge --zone us-east-1a --yes --max-cost 3")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    assert!(eventually(|| writes(&endpoint).len() > 2));
    endpoint.state().faults.clear();
    assert!(probe.wait().unwrap().success());
}

#[test]
fn ctrl_c_in_the_middle_still_cancels() {
    let endpoint = Endpoint::small();
    endpoint.state().faults.insert(
        "ec2:CreateCapacityReservation".to_owned(),
        Fault::Delay(Duration::from_secs(3)),
    );
    let mut probe = endpoint
        .command(&format!("{PROBE} --yes --max-cost 3"))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    assert!(eventually(|| !writes(&endpoint).is_empty()));
    signal("INT", probe.id());
    assert_eq!(probe.wait().unwrap().code(), Some(3));
    assert_eq!(writes(&endpoint), ["Create us-east-1a", "Cancel cr-new"]);
}

/// Whether the text calls an operation that is not a read, on any client that `Session` holds.
fn calls_a_write(text: &str) -> bool {
    let session = std::fs::read_to_string("src/aws/session.rs").unwrap();
    let field = Regex::new(r"(\w+): OnFirstUse<aws_sdk_\w+::Client>").unwrap();
    let clients: Vec<_> = field
        .captures_iter(&session)
        .map(|found| found[1].to_owned())
        .collect();
    let call = Regex::new(&format!(
        r"\.\s*(?:{})\s*\.\s*([a-z]+)_\w+\(\)",
        clients.join("|")
    ))
    .unwrap();
    call.captures_iter(text)
        .any(|found| !["describe", "list", "get", "lookup", "filter"].contains(&&found[1]))
}

#[test]
fn the_write_guard_tells_writes_from_reads() {
    assert!(calls_a_write(
        "session\n    .autoscaling\n    .set_desired_capacity()"
    ));
    assert!(!calls_a_write("aws.autoscaling.describe_policies()"));
}

#[test]
fn every_write_is_in_one_file_that_only_the_probe_calls() {
    let files_where = |folder: &str, holds: &dyn Fn(&str) -> bool| -> Vec<_> {
        let files = sources(Path::new(folder)).into_iter();
        files
            .filter(|(_, text)| holds(text))
            .map(|(path, _)| path)
            .collect()
    };
    // A client that is made or borrowed anywhere else would slip past `calls_a_write`.
    let names_a_client = |text: &str| Regex::new(r"\bClient\b").unwrap().is_match(text);
    let calls_the_probe =
        |text: &str| text.contains("reserve(api, ") || text.contains("cancel(api, ");

    assert_eq!(
        files_where("src/aws", &names_a_client),
        [Path::new("src/aws/session.rs")]
    );
    assert_eq!(
        files_where("src/aws", &calls_a_write),
        [Path::new("src/aws/probe.rs")]
    );
    assert_eq!(
        files_where("src", &calls_the_probe),
        [Path::new("src/cli/probe/aws.rs")]
    );
}
