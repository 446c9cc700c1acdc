//! `launches` and `headroom`, when a read fails or the data is thin.

use crate::{Endpoint, endpoint::Fault};

#[test]
fn a_failed_read_is_incomplete_and_advises_nothing() {
    let endpoint = Endpoint::small();
    let log: String = (0..20)
        .map(|at| format!("cn-beijing,17000000{at:02},17000010{at:02},1000,NoStock\n"))
        .collect();
    endpoint.write("log.csv", &log);
    assert!(
        endpoint
            .run("launches --import log.csv")
            .out
            .contains("Reserve")
    );

    let denial = Fault::Refuse(403, "UnauthorizedOperation");
    endpoint
        .state()
        .faults
        .insert("ec2:DescribeInstances".to_owned(), denial);
    let launches = endpoint.run("launches");
    assert!(
        launches.status == 3
            && launches.out.starts_with("Incomplete")
            && !launches.out.contains("Reserve"),
        "{}",
        launches.out
    );
    let headroom = endpoint.run("headroom --burst 1 --every 1h --duration 10m");
    assert!(
        headroom.status == 3 && headroom.errors.contains("incomplete"),
        "{}",
        headroom.errors
    );
}

#[test]
fn the_pages_that_came_before_a_failure_are_kept() {
    let endpoint = Endpoint::small();
    endpoint.state().faults.insert(
        "autoscaling:DescribeScalingActivities".to_owned(),
        Fault::LaterPage,
    );
    let ran = endpoint.run("launches --json");
    assert_eq!(
        (ran.status, &ran.json()["rows"][0]["requests"]),
        (3, &1.into())
    );
}

#[test]
fn thin_data_gets_no_target() {
    let advice = Endpoint::small()
        .run("headroom --provider gpu --json")
        .json()["providers"][0]
        .clone();
    assert!(
        advice["thin"] == true
            && advice["recommended_target"].is_null()
            && !advice.to_string().contains("aws ecs"),
        "{advice}"
    );
}
