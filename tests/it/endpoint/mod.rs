//! A stand-in for AWS on loopback. It speaks JSON, the two query protocols and CBOR, and fails on
//! request.

mod account;
mod batch;
mod limits;
mod load;
mod market;
mod night;
mod serving;
mod shop;
pub mod trouble;
mod wire;

use std::{
    collections::HashMap,
    io::{BufReader, Read, Write},
    net::TcpListener,
    process::Command,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

pub use account::Account;
pub use limits::Limits;
pub use market::Selection;
use serde_json::Value;
pub use shop::Shop;
use wire::Request;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Refuse(u16, &'static str),
    Delay(Duration),
    /// The next request hangs, and those after it are answered.
    HangOnce,
    Drop,
    Malformed,
    /// The first page is good, and promises another that fails.
    LaterPage,
    SameToken,
    /// Every page promises another.
    Endless,
}

#[derive(Default)]
pub struct State {
    pub account: Account,
    /// By call, or `*`.
    pub faults: HashMap<String, Fault>,
    pub latency: Duration,
    /// With none, nothing is throttled.
    pub limits: Option<Limits>,
    /// Requests signed with this key are refused as expired.
    pub expired_key: Option<&'static str>,
    pub calls: Vec<(Instant, String, Value)>,
    /// The access key and the region of the latest signature.
    pub signed_with: (String, String),
    /// The time of the latest signature, in seconds.
    pub signed_at: i64,
}

pub struct Endpoint {
    pub url: String,
    state: Arc<Mutex<State>>,
    pub home: tempfile::TempDir,
}

impl Endpoint {
    pub fn start(account: Account) -> Self {
        Self::listen(account, None)
    }

    pub fn listen(account: Account, tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            account,
            ..State::default()
        }));

        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                let tls = tls.clone();
                let _ = stream.set_nodelay(true);
                std::thread::spawn(move || match tls {
                    Some(config) => {
                        let connection = rustls::ServerConnection::new(config).unwrap();
                        serve(rustls::StreamOwned::new(connection, stream), &state)
                    }
                    None => serve(stream, &state),
                });
            }
        });
        Self {
            url,
            state,
            home: tempfile::tempdir().unwrap(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn calls(&self) -> Vec<String> {
        self.state()
            .calls
            .iter()
            .map(|(_, call, _)| call.clone())
            .collect()
    }

    /// How many of those since then CloudWatch would charge for.
    pub fn metrics_read(&self, since: Instant) -> usize {
        let state = self.state();
        let recent = state.calls.iter().filter(|(at, ..)| *at >= since);
        recent
            .filter_map(|(_, _, input)| Some(input["MetricDataQueries"].as_array()?.len()))
            .sum()
    }

    /// All that the program's environment holds.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let fixed = [
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "dummy"),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("TERM", "xterm-256color"),
            ("PATH", "/usr/bin:/bin"),
        ];
        let particular = [
            ("AWS_ENDPOINT_URL", self.url.clone()),
            ("HOME", self.home.path().display().to_string()),
        ];
        fixed
            .map(|(name, value)| (name, value.to_owned()))
            .into_iter()
            .chain(particular)
            .collect()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ecswhy"));
        command
            .args(shlex::split(arguments).unwrap())
            .env_clear()
            .envs(self.environment())
            .current_dir(self.home.path());
        command
    }
}

fn serve(stream: impl Read + Write, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let request = Request::read(&mut reader)?;
        let began = Instant::now();
        let mut state = state.lock().unwrap();
        state
            .calls
            .push((began, request.call.clone(), request.input.clone()));
        state.signed_with = (request.key.clone(), request.region.clone());
        state.signed_at = request.signed_at;
        let expired = state
            .expired_key
            .filter(|key| request.key == *key)
            .map(|_| Fault::Refuse(400, "ExpiredToken"));
        let is_throttled = state
            .limits
            .as_mut()
            .is_some_and(|limits| !limits.admits(&request.call, began));
        let throttled = is_throttled.then_some(Fault::Refuse(400, "Throttling"));
        let fault = expired.or(throttled).or(state
            .faults
            .get(&request.call)
            .or(state.faults.get("*"))
            .copied());
        if fault == Some(Fault::HangOnce) {
            state.faults.remove(&request.call);
            drop(state);
            return Request::read(&mut reader).map(drop);
        }
        let mut latency = state.latency;
        let now = state.account.now();
        let (status, body) = match fault {
            Some(Fault::Refuse(status, code)) => (status, request.refusal(code)),
            Some(Fault::Drop) => return None,
            Some(Fault::Malformed) => (200, b"{\"half\": <of a repl".to_vec()),
            Some(Fault::LaterPage) if request.token().is_some() => {
                (500, request.refusal("InternalFailure"))
            }
            Some(Fault::Endless) => {
                let next = state.calls.len().to_string();
                let page = serde_json::json!({
                    "events": [], "Events": [], "jobDefinitions": [], "nextBackwardToken": next, "nextToken": next, "NextToken": next,
                });
                (200, page.to_string().into_bytes())
            }
            _ => match state.account.answer(&request) {
                Ok(output) => (
                    200,
                    request.reply(
                        output,
                        matches!(fault, Some(Fault::LaterPage | Fault::SameToken)).then_some("0"),
                    ),
                ),
                Err(code) => (400, request.refusal(code)),
            },
        };
        drop(state);
        if let Some(Fault::Delay(delay)) = fault {
            latency = delay;
        }
        std::thread::sleep(latency.saturating_sub(began.elapsed()));
        let date = jiff::Timestamp::from_second(now)
            .unwrap()
            .strftime("%a, %d %b %Y %H:%M:%S GMT");
        let protocol = if request.call.starts_with("cloudwatch") {
            "smithy-protocol: rpc-v2-cbor\r\n"
        } else {
            ""
        };
        let head = format!(
            "HTTP/1.1 {status} -\r\nDate: {date}\r\n{protocol}Content-Length: {}\r\n\r\n",
            body.len()
        );
        reader
            .get_mut()
            .write_all(&[head.as_bytes(), &body].concat())
            .ok()?;
    }
}
