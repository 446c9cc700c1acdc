//! `list`, the JSON, and `mcp`.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    Account, Endpoint, Ran,
    endpoint::{Fault, Limits, trouble::Trouble},
    pty::eventually,
};

const OUTPUTS: &str = "why why-since list check stock wait watch launches headroom doctor error";

struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn start(endpoint: &Endpoint, flags: &str) -> Self {
        let mut command = endpoint.command(&format!("mcp {flags}"));
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, lines };

        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        client.send(json!({"id": 0, "method": "initialize", "params": hello}));
        client.reply(0);
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn reply(&mut self, id: u32) -> Value {
        let mut replies = self
            .lines
            .by_ref()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        replies.find(|reply| reply["id"] == id).unwrap()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.send(json!({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}));
        self.reply(1)
    }

    fn error(&mut self, tool: &str, arguments: Value) -> String {
        let result = &self.call(tool, arguments)["result"];
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.stdin.take();
        self.server.wait().unwrap();
    }
}

#[test]
fn list_puts_trouble_first_and_has_the_instances() {
    let endpoint = Endpoint::start(Account::new(10, 100));
    let ran = endpoint.run("list --json");
    let list = ran.json();
    let [first, second, ..] = &list["workloads"].as_array().unwrap()[..] else {
        panic!("{list}")
    };
    assert_eq!(
        (ran.status, &first["workload"], &first["severity"]),
        (1, &json!("service:llm"), &json!("critical"))
    );
    assert_eq!(
        (&second["state"], &second["code"]),
        (&json!("running"), &Value::Null)
    );
    assert!(endpoint.run("list").out.contains("ecswhy why llm"));

    let list = endpoint.run("list --hosts --json").json();
    let hosts = list["hosts"].as_array().unwrap();
    assert!(
        hosts
            .iter()
            .any(|host| host["instance"] == "i-gpu" && host["gpus"] == 1)
    );
}

#[test]
fn a_list_that_could_not_be_read_calls_nothing_running() {
    let endpoint = Endpoint::start(Account {
        waiting: 0,
        ..Account::new(10, 100)
    });
    let denied = Fault::Refuse(400, "AccessDeniedException");
    endpoint
        .state()
        .faults
        .insert("ecs:ListTasks".to_owned(), denied);
    let ran = endpoint.run("list --json");
    assert_eq!(
        (ran.status, &ran.json()["verdict"]),
        (3, &json!("cannot-tell"))
    );
    assert_eq!(ran.json()["workloads"][0]["state"], "unknown");
}

#[test]
fn the_json_gives_its_verdict_the_two_revisions_and_what_a_step_changes() {
    let answer = Endpoint::small().run("why llm --json").json();
    let wait = &answer["waits"][0];
    assert_eq!(
        (&answer["verdict"], &answer["severity"]),
        (&json!("action-required"), &json!("critical"))
    );
    assert!(
        wait["link"]
            .as_str()
            .unwrap()
            .contains("/clusters/ml/services/llm/")
    );
    for step in wait["next_steps"].as_array().unwrap() {
        assert_eq!(step["changes"] == true, step["risk"] != "none", "{step}");
    }

    let endpoint = Endpoint::small();
    endpoint.state().account.is_held = true;
    let deployment = &endpoint.run("why llm --json").json()["waits"][0]["deployment"];
    assert!(
        deployment["old_serving"].is_u64() && deployment["new_serving"].is_u64(),
        "{deployment}"
    );
}

#[test]
fn under_json_an_error_is_json() {
    let endpoint = Endpoint::small();
    for (command, status, kind, words) in [
        ("why lml --json", 2, "usage", "did you mean `llm`?"),
        ("why --json --sinse 1h", 2, "usage", "--sinse"),
        (
            "why --json --at now",
            3,
            "cannot-tell",
            "History holds nothing",
        ),
    ] {
        let ran = endpoint.run(command);
        let error = &ran.json()["error"];
        assert_eq!((ran.status, &error["kind"]), (status, &json!(kind)));
        assert!(
            error["message"].as_str().unwrap().contains(words) && ran.errors.contains(words),
            "{error}"
        );
    }
}

#[test]
fn the_published_schemas_are_those_of_the_types() {
    let endpoint = Endpoint::small();
    for name in OUTPUTS.split(' ') {
        let published = std::fs::read_to_string(format!("schemas/{name}.json")).unwrap();
        let is_current = endpoint.run(&format!("schema {name}")).out == published;
        assert!(
            is_current,
            "run: cargo run -- schema {name} > schemas/{name}.json"
        );
    }
}

#[test]
fn a_caller_reaches_no_file_no_write_and_no_other_credentials() {
    let endpoint = Endpoint::small();
    endpoint.write("llm", "a file that is named like a family");
    endpoint.write(
        ".aws/credentials",
        "[reader]\naws_access_key_id = r\naws_secret_access_key = r",
    );
    let mut client = Client::start(&endpoint, "--profile reader");

    for (tool, arguments, words) in [
        ("why", json!({"from": "moment.gz"}), "no argument `from`"),
        (
            "why",
            json!({"log_file": "calls.log"}),
            "no argument `log_file`",
        ),
        ("why", json!({"name": "--from=llm"}), "there is no service"),
        ("why", json!({"name": 7}), "`name` takes a string"),
        ("why", json!({"until": "1h"}), "required arguments"),
        ("why", json!({"profile": "admin"}), "takes no other"),
        (
            "check",
            json!({"task_definition": "./llm"}),
            "no file is read",
        ),
        (
            "check",
            json!({"task_definition": "/dev/stdin"}),
            "no file is read",
        ),
    ] {
        let error = client.error(tool, arguments);
        assert!(error.contains(words), "{error}");
    }
    assert!(client.call("probe", json!({}))["error"].is_object());

    let registered = client.call("check", json!({"task_definition": "llm"}));
    assert!(
        registered["result"]["structuredContent"]["placements"].is_array(),
        "{registered}"
    );
    assert!(!endpoint.home.path().join(".local").exists());
}

#[test]
fn a_denied_read_is_a_tool_error_and_a_long_list_of_tasks_is_cut() {
    let endpoint = Endpoint::small();
    endpoint.state().account.waiting = 200;
    let mut client = Client::start(&endpoint, "-c ml");
    let answer = &client.call("why", json!({"name": "llm"}))["result"]["structuredContent"];
    assert_eq!(
        (
            &answer["waits"][0]["count"],
            answer["waits"][0]["tasks"].as_array().unwrap().len()
        ),
        (&json!(200), 3)
    );

    endpoint.state().account.waiting = 0;
    let denied = Fault::Refuse(400, "AccessDeniedException");
    endpoint
        .state()
        .faults
        .insert("ecs:ListTasks".to_owned(), denied);
    assert!(
        client
            .error("why", json!({}))
            .contains("ecs:ListTasks (denied)")
    );
}

#[test]
fn a_cancelled_call_reads_no_further() {
    let endpoint = Endpoint::small();
    endpoint.state().latency = Duration::from_secs(2);
    let mut client = Client::start(&endpoint, "-c ml");
    client
        .send(json!({"id": 7, "method": "tools/call", "params": {"name": "why", "arguments": {}}}));
    assert!(eventually(|| !endpoint.calls().is_empty()));
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 7}}));

    // Calls are served in turn, so the first has ended once this one is answered.
    client.error("why", json!({"until": "1h"}));
    assert!(
        !endpoint
            .calls()
            .iter()
            .any(|call| call.starts_with("ec2:DescribeLaunchTemplateVersions"))
    );
}

fn python(endpoint: &Endpoint, script: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::var("ECSWHY_TEST_PYTHON").unwrap());
    command
        .arg(format!("tests/mcp/{script}"))
        .args(arguments)
        .env_clear()
        .envs(endpoint.environment());
    command
}

#[test]
#[ignore = "it needs ECSWHY_TEST_PYTHON, a Python with the mcp package"]
fn the_official_client_takes_three_incidents_from_list_to_a_cause() {
    let calm = || Account {
        waiting: 0,
        ..Account::new(10, 100)
    };
    for (code, account) in [
        ("quota-exceeded", Account::new(10, 100)),
        (
            "app-crashing",
            Account {
                trouble: Some(Trouble::Crashes),
                failed: 30,
                ..calm()
            },
        ),
        (
            "scaling-capped",
            Account {
                max_capacity: Some(1),
                ..calm()
            },
        ),
    ] {
        let endpoint = Endpoint::start(account);
        let ran = Ran::of(&mut python(
            &endpoint,
            "test_client.py",
            &[env!("CARGO_BIN_EXE_ecswhy"), code],
        ));
        assert_eq!(ran.status, 0, "{code}: {}", ran.errors);
    }
}

#[test]
#[ignore = "it needs ECSWHY_TEST_PYTHON, a Python with the mcp package"]
fn real_output_keeps_to_the_published_schemas() {
    let endpoint = Endpoint::start(Account {
        captured: Some(("service:app0", 12)),
        ..Account::new(10, 100)
    });
    for (schema, command) in [
        ("why", "why --json"),
        ("why", "why llm --json"),
        ("why", "why i-gpu --json"),
        ("why-since", "why --since 23h --json"),
        ("list", "list --json"),
        ("list", "list --hosts --json"),
        ("check", "check --json"),
        ("check", "check --task-definition llm --service llm --json"),
        ("stock", "stock llm --json"),
        ("wait", "wait llm -c ml --timeout 2s --json"),
        ("watch", "watch --incidents --test-alert"),
        ("launches", "launches --json"),
        (
            "headroom",
            "headroom --burst 2 --every 1h --duration 10m --json",
        ),
        ("doctor", "doctor --json"),
        ("error", "why lml --json"),
    ] {
        endpoint.write("printed", &endpoint.run(command).out);
        let printed = std::fs::File::open(endpoint.home.path().join("printed")).unwrap();
        let ran = Ran::of(
            python(
                &endpoint,
                "test_schema.py",
                &[&format!("schemas/{schema}.json")],
            )
            .stdin(printed),
        );
        assert_eq!(ran.status, 0, "{command}: {}", ran.errors);
    }
}

#[test]
fn an_agent_that_asks_again_and_again_stays_within_one_rate_limit() {
    let endpoint = Endpoint::small();
    endpoint.state().limits = Some(Limits::default());
    let mut client = Client::start(&endpoint, "-c ml");

    // CloudTrail allows two calls a second, which is less often than this asks.
    for _ in 0..10 {
        let reply = client.call("why", json!({"refused_runs": true}));
        assert_eq!(
            reply["result"]["structuredContent"]["verdict"], "action-required",
            "{reply}"
        );
    }
    assert_eq!(endpoint.state().limits.as_ref().unwrap().throttled, []);
}
