//! Makes one call, or one paged call: paced, timed, retried and logged.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashSet,
    fs::File,
    io::Write,
    rc::Rc,
    time::Duration,
};

use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use futures::{Stream, TryStreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::{
    Access, Call, SetupError,
    clock::now,
    pace::{Pace, Pacer},
    session::{Session, root_cause},
};
use crate::model::{AccountId, Fault, ReadError, Region};

/// Two calls that hang, one after the other, still leave an answer within ten seconds.
const CALL_TIMEOUT: Duration = Duration::from_millis(4500);
const ATTEMPTS: u32 = 3;
const REOPEN_EVERY: Duration = Duration::from_secs(5);

pub type Read<T> = Result<T, ReadError>;

/// What every connection of the process shares.
#[derive(Default)]
pub struct Shared {
    pacer: Pacer,
    log: Option<File>,
}

impl Shared {
    pub fn new(log: Option<File>) -> Rc<Self> {
        Rc::new(Self {
            log,
            ..Self::default()
        })
    }
}

struct Connection {
    access: Access,
    shared: Rc<Shared>,
    session: RefCell<Rc<Session>>,
    /// When the session was last opened, or that was tried.
    opening: tokio::sync::Mutex<Instant>,
    rejected: Cell<bool>,
    account: OnceCell<AccountId>,
}

/// One profile in one region.
#[derive(Clone)]
pub struct Api {
    connection: Rc<Connection>,
    pace: Pace,
}

pub fn failure(call: Call, fault: Fault, message: impl AsRef<str>) -> ReadError {
    ReadError {
        call: call.action().into(),
        fault,
        message: message.as_ref().into(),
    }
}

/// A reply that lacks its list must not pass for an empty one.
pub fn required<T>(call: Call, list: Option<T>) -> Read<T> {
    list.ok_or_else(|| failure(call, Fault::Failed, "the reply was malformed"))
}

impl Api {
    pub async fn connect(access: Access, shared: Rc<Shared>) -> Result<Self, SetupError> {
        let session = RefCell::new(Rc::new(access.open().await?));
        let opening = tokio::sync::Mutex::new(Instant::now());
        let connection = Connection {
            access,
            shared,
            session,
            opening,
            rejected: Cell::new(false),
            account: OnceCell::new(),
        };
        Ok(Self {
            connection: Rc::new(connection),
            pace: Pace::Prompt,
        })
    }

    pub fn at(&self, pace: Pace) -> Self {
        Self {
            pace,
            ..self.clone()
        }
    }

    pub fn access(&self) -> &Access {
        &self.connection.access
    }

    pub fn region(&self) -> Region {
        self.connection.session.borrow().region.clone()
    }

    pub fn account(&self) -> Option<&AccountId> {
        self.connection.account.get()
    }

    /// Any ARN in a reply names the account, which spares a call to STS.
    pub fn learn_account(&self, arn: Option<&str>) {
        if let Some(account) = arn
            .and_then(|arn| arn.split(':').nth(4))
            .filter(|account| !account.is_empty())
        {
            self.connection.account.get_or_init(|| account.into());
        }
    }

    async fn session(&self) -> Rc<Session> {
        let connection = &self.connection;
        let stale = || connection.rejected.get() || connection.session.borrow().is_expiring();
        if stale() {
            let mut opened = connection.opening.lock().await;
            if stale() && opened.elapsed() >= REOPEN_EVERY {
                if let Ok(session) = connection.access.open().await {
                    connection.session.replace(Rc::new(session));
                    connection.rejected.set(false);
                }
                *opened = Instant::now();
            }
        }
        connection.session.borrow().clone()
    }

    pub async fn call<T, E, F>(&self, call: Call, send: impl Fn(&Session) -> F) -> Read<T>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        let pacer = &self.connection.shared.pacer;
        let owner = self.account().map_or_else(
            || self.access().profile.clone().unwrap_or_default(),
            ToString::to_string,
        );
        let scope = format!("{owner}/{}", self.region());
        let mut attempt = 1;
        loop {
            let wait = pacer.book(&scope, call.bucket(), self.pace, Instant::now());
            if !wait.is_zero() {
                sleep(wait).await;
            }
            let session = self.session().await;
            let started = Instant::now();
            let (error, transient) = match timeout(CALL_TIMEOUT, Box::pin(send(&session))).await {
                Ok(Ok(reply)) => {
                    self.log(call, started, "ok");
                    return Ok(reply);
                }
                Ok(Err(error)) => {
                    let status = error
                        .raw_response()
                        .map(|response| response.status().as_u16());
                    self.classify(
                        call,
                        error.code(),
                        error
                            .message()
                            .map_or_else(|| root_cause(&error), str::to_owned),
                        status,
                    )
                }
                Err(_) => (
                    failure(
                        call,
                        Fault::TimedOut,
                        format!("no reply in {CALL_TIMEOUT:?}"),
                    ),
                    false,
                ),
            };
            self.log(call, started, &error.message);
            match error.fault {
                Fault::Throttled => pacer.throttled(&scope, call.bucket(), Instant::now()),
                Fault::Credentials => self.connection.rejected.set(true),
                _ => {}
            }
            if !transient || attempt == ATTEMPTS || started.elapsed() > CALL_TIMEOUT / 3 {
                return Err(error);
            }
            sleep(Duration::from_millis(fastrand::u64(50..100) << attempt)).await;
            attempt += 1;
        }
    }

    /// The error, and whether another try may succeed.
    fn classify(
        &self,
        call: Call,
        code: Option<&str>,
        message: String,
        status: Option<u16>,
    ) -> (ReadError, bool) {
        let named =
            |names: &[&str]| code.is_some_and(|code| names.iter().any(|name| code.contains(name)));
        let unsigned = ["Signature expired", "Signature not yet current"]
            .iter()
            .any(|phrase| message.contains(phrase));
        let rejected = [
            "ExpiredToken",
            "RequestExpired",
            "InvalidClientTokenId",
            "UnrecognizedClient",
            "AuthFailure",
            "Signature",
        ];
        let (fault, transient) = match status {
            // The reply has just corrected our clock.
            _ if unsigned => (Fault::Failed, true),
            _ if named(&rejected) => (Fault::Credentials, code == Some("RequestExpired")),
            _ if named(&["AccessDenied", "Unauthorized"]) => (Fault::Denied, false),
            _ if named(&["Throttl", "RequestLimitExceeded", "TooManyRequests"]) => {
                (Fault::Throttled, true)
            }
            _ if named(&["NotFound", "NoSuchResource"]) => (Fault::NotFound, false),
            _ if named(&["InsufficientInstanceCapacity"]) => (Fault::Failed, false),
            Some(400..500) => (Fault::Failed, false),
            _ => (Fault::Failed, true),
        };
        let text = match (fault, code) {
            // Some of these errors quote the signed request, session token included.
            (Fault::Credentials, _) => {
                format!(
                    "AWS credentials have expired or were rejected ({}). {}",
                    code.unwrap_or_default(),
                    self.access().renewal_advice()
                )
            }
            (_, Some(code)) => {
                format!(
                    "{code}: {}",
                    message
                        .split(" Encoded authorization")
                        .next()
                        .unwrap_or_default()
                )
            }
            (_, None) => status.map_or_else(
                || message.clone(),
                |status| format!("HTTP {status}: {message}"),
            ),
        };
        (failure(call, fault, text), transient)
    }

    fn log(&self, call: Call, started: Instant, outcome: &str) {
        if let Some(mut file) = self.connection.shared.log.as_ref() {
            let line = format!(
                "{} {} {} {}ms {outcome}\n",
                now(),
                self.region(),
                call.action(),
                started.elapsed().as_millis()
            );
            // A full disk must not cost an answer.
            let _ = file.write_all(line.as_bytes());
        }
    }

    /// The items of each page in turn. `split` takes a reply apart into its items and the next token.
    pub fn pages<T, I, E, F>(
        &self,
        call: Call,
        send: impl Fn(&Session, Option<String>) -> F,
        split: impl Fn(T) -> (Option<Vec<I>>, Option<String>),
    ) -> impl Stream<Item = Read<Vec<I>>>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        stream::try_unfold(
            (send, split, Some(None::<String>), HashSet::new()),
            move |(send, split, token, mut seen)| async move {
                let Some(token) = token else { return Ok(None) };
                if !seen.insert(token.clone()) {
                    return Err(failure(
                        call,
                        Fault::Failed,
                        "AWS repeated a page token, so the list is incomplete",
                    ));
                }
                let (items, next) = split(
                    self.call(call, |session| send(session, token.clone()))
                        .await?,
                );
                let next = next.filter(|token| !token.is_empty()).map(Some);
                Ok(Some((required(call, items)?, (send, split, next, seen))))
            },
        )
    }

    pub async fn all<T, I, E, F>(
        &self,
        call: Call,
        send: impl Fn(&Session, Option<String>) -> F,
        split: impl Fn(T) -> (Option<Vec<I>>, Option<String>),
    ) -> Read<Vec<I>>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        self.pages(call, send, split).try_concat().await
    }
}
