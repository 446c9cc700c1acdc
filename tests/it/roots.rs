//! The reads behind a root: what they cost, what they keep, and what their loss costs.

use std::{collections::BTreeSet, io::Read};

use serde_json::Value;

use crate::{
    Account, Endpoint,
    endpoint::{
        Fault,
        trouble::{SECRETS, Trouble},
    },
    pty::Console,
};

const OUT_OF_MEMORY: &str = "more GPU memory";

fn troubled(trouble: Trouble, failed: usize) -> Endpoint {
    Endpoint::start(Account {
        waiting: 0,
        trouble: Some(trouble),
        failed,
        ..Account::new(0, 100)
    })
}

fn optional_calls(endpoint: &Endpoint) -> Vec<String> {
    let mut calls = endpoint.calls();
    let first = endpoint.run("iam-policy").json()["Statement"][0].to_string();
    calls.retain(|call| {
        let is_of_scaling =
            call.starts_with("application-autoscaling:") || call == "cloudwatch:DescribeAlarms";
        !first.contains(&format!("\"{call}\"")) && !is_of_scaling
    });
    calls
}

#[test]
fn each_source_gives_its_root_and_its_failure_costs_no_cause_or_status() {
    let mut failed_calls = BTreeSet::new();
    for (trouble, root, words) in [
        (Trouble::Crashes, "cuda-out-of-memory", "its A10G"),
        (
            Trouble::PullTimesOut,
            "no-route",
            "subnet-1 has no S3 endpoint",
        ),
        (Trouble::ImageMissing, "image-missing", "pushed: v2"),
        (
            Trouble::FailsCheck,
            "wrong-response",
            "404 to the health check on /healthz",
        ),
        (Trouble::MountTimesOut, "security-group-blocks", "sg-files"),
    ] {
        let endpoint = troubled(trouble, 3);
        let report = endpoint.run("why --json").json();
        let cause = &report["waits"][0]["cause"];
        assert_eq!(cause["root"]["code"], root, "{report}");
        assert!(
            cause["summary"].as_str().unwrap().contains(words),
            "{cause}"
        );
        endpoint.assert_allowed_by("iam-policy");

        for call in optional_calls(&endpoint)
            .into_iter()
            .filter(|call| failed_calls.insert(call.clone()))
        {
            for fault in [
                Fault::Refuse(403, "AccessDenied"),
                Fault::Refuse(500, "InternalFailure"),
            ] {
                endpoint.state().faults = [(call.clone(), fault)].into();
                let ran = endpoint.run("why --json");
                let lesser = &ran.json()["waits"][0]["cause"];
                let gap = &ran.json()["gaps"][0];
                assert_eq!((ran.status, &lesser["code"]), (1, &cause["code"]), "{call}");
                assert!(
                    lesser["root"].is_null() || lesser["root"]["code"] == root,
                    "{call}"
                );
                assert_eq!(
                    (&gap["call"], &gap["hides_roots"]),
                    (&call.as_str().into(), &true.into())
                );
            }
        }
    }
    assert_eq!(failed_calls.len(), 10, "{failed_calls:?}");
}

#[test]
fn a_healthy_cluster_costs_no_new_call_and_500_failures_cost_one_log() {
    let healthy = Endpoint::small();
    healthy.state().account.waiting = 0;
    for command in ["why", "why llm --no-logs", "check", "snapshot -o moment.gz"] {
        healthy.run(command);
    }
    // `check` and `snapshot` each look for the event capture and for Action Logs.
    assert_eq!(optional_calls(&healthy), ["logs:DescribeLogGroups"; 4]);

    let endpoint = troubled(Trouble::Crashes, 500);
    assert!(endpoint.run("why").out.contains(OUT_OF_MEMORY));
    let mut calls = optional_calls(&endpoint);
    calls.sort();
    assert_eq!(
        calls,
        [
            "ec2:GetConsoleOutput",
            "logs:GetLogEvents",
            "logs:GetLogEvents"
        ]
    );
}

#[test]
fn no_logs_reads_no_log_boot_log_or_trail() {
    let endpoint = troubled(Trouble::Crashes, 3).brisk();
    assert_eq!(
        endpoint.run("why --no-logs --json").json()["waits"][0]["cause"]["root"],
        Value::Null
    );
    endpoint.run("why nightly --no-logs");
    endpoint.run("snapshot --no-logs -o moment.gz");
    endpoint
        .watch("--no-logs --incidents")
        .next("incident-opened");
    assert_eq!(optional_calls(&endpoint), [""; 0]);
}

#[test]
fn no_output_holds_a_secret_of_the_log() {
    let endpoint = troubled(Trouble::Crashes, 3).brisk();
    let mut outputs = Vec::new();
    for command in ["why --log-file calls.log", "why --json", "why --markdown"] {
        outputs.push(endpoint.run(command).out);
    }

    endpoint.run("snapshot -o moment.gz");
    outputs.push(endpoint.run("why --from moment.gz").out);
    let mut saved = String::new();
    let file = std::fs::File::open(endpoint.home.path().join("moment.gz")).unwrap();
    flate2::read::GzDecoder::new(file)
        .read_to_string(&mut saved)
        .unwrap();

    let mut watching = endpoint.watch("--incidents --on-alert '{ cat; env; } >> alerts'");
    outputs.push(watching.next("incident-opened").to_string());
    endpoint.awaits("alerts", "PATH=");
    outputs.push(endpoint.read("alerts"));
    assert!(crate::pty::eventually(|| endpoint
        .run("why --at now")
        .out
        .contains(OUT_OF_MEMORY)));
    outputs.push(endpoint.run("why --at now --json").out);
    outputs.push(
        Console::open(&endpoint, "", &[])
            .shows(OUT_OF_MEMORY)
            .text(),
    );

    for output in &outputs {
        assert!(output.contains(OUT_OF_MEMORY), "{output}");
    }
    assert!(saved.contains("CUDA out of memory while loading with ***"));
    for output in outputs
        .into_iter()
        .chain([saved, endpoint.read("calls.log")])
    {
        assert!(
            SECRETS.iter().all(|secret| !output.contains(secret)),
            "{output}"
        );
    }
}

#[test]
fn a_family_whose_runs_made_no_task_is_a_warning_when_it_is_asked_about() {
    let endpoint = Endpoint::small();
    endpoint.state().account.waiting = 0;
    for command in ["why nightly --json", "why --refused-runs --json"] {
        let ran = endpoint.run(command);
        let warnings = ran.json()["warnings"].to_string();
        assert_eq!(ran.status, 1);
        assert!(
            warnings
                .contains("1 RunTask call for nightly started no task. The last was by scheduler"),
            "{warnings}"
        );
        assert!(!ran.out.contains("hunter2"));
    }
    assert_eq!(endpoint.run("why nigthly").status, 2);
}

#[test]
fn a_tail_follows_the_log_masked_and_is_kept_nowhere() {
    let endpoint = troubled(Trouble::Crashes, 3);
    let mut console = Console::open(&endpoint, "-c ml", &[]);
    console
        .shows(OUT_OF_MEMORY)
        .press("T")
        .shows("could not warm")
        .shows("written later");
    let screen = console.text();
    assert_eq!(screen.matches("written later").count(), 1);
    assert!(
        !screen.contains("hunter2") && !screen.contains("hf_example"),
        "{screen}"
    );
    console.press("\x1b").shows("llm: D").hides("written later");

    Console::open(&endpoint, "-c ml --no-logs", &[])
        .shows("Crash loop")
        .press("T")
        .shows("--no-logs is set");
    let denied = Fault::Refuse(403, "AccessDenied");
    endpoint
        .state()
        .faults
        .insert("logs:GetLogEvents".into(), denied);
    console
        .press("T")
        .shows("logs:GetLogEvents is denied: the role needs");
}

#[test]
fn a_field_that_the_sdk_does_not_know_is_compared_with_that_of_the_last_good_revision() {
    let endpoint = troubled(Trouble::Crashes, 3);
    endpoint.state().account.is_just_deployed = true;
    let ran = endpoint.run("why --json");
    let difference = &ran.json()["waits"][0]["differences"][0];
    assert_eq!(
        ["what", "name", "failing", "healthy"].map(|field| difference[field].as_str()),
        ["setting", "aFutureField", "2", "1"].map(Some),
        "{}",
        ran.out
    );
    endpoint.assert_allowed_by("iam-policy");

    endpoint.state().faults.insert(
        "ecs:ListServiceDeployments".into(),
        Fault::Refuse(403, "AccessDenied"),
    );
    let older_role = endpoint.run("why --json");
    assert_eq!(
        (
            older_role.status,
            &older_role.json()["waits"][0]["cause"]["code"]
        ),
        (1, &"app-crashing".into())
    );
}
