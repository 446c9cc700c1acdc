//! Makes one call, or one paged call: paced, timed, retried and logged.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashSet,
    rc::Rc,
    time::Duration,
};

use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::{
    Access, SetupError,
    budget::{Budget, Spender},
    pace::{Pace, Pacer},
    patience::{Patience, SLOW},
    refusal::classify,
    session::{Session, root_cause},
};
use crate::model::{AccountId, Arn, Call, Fault, ReadError, Region, Text};

const ATTEMPTS: u32 = 3;
const REOPEN_EVERY: Duration = Duration::from_secs(5);

pub type Read<T> = Result<T, ReadError>;

/// What every connection of the process shares.
#[derive(Default)]
pub struct Shared {
    pacer: Rc<Pacer>,
    patience: Patience,
    budget: Rc<Budget>,
    calls: Cell<u64>,
}

impl Shared {
    pub fn for_polling(cloudwatch_budget: f64) -> Rc<Self> {
        Rc::new(Self {
            budget: Rc::new(Budget::of(cloudwatch_budget)),
            ..Self::default()
        })
    }

    pub fn for_one_answer() -> Rc<Self> {
        Rc::new(Self {
            patience: Patience::for_one_answer(),
            ..Self::default()
        })
    }

    /// With the same rate limits, and fresh patience.
    pub fn for_next_answer(&self) -> Rc<Self> {
        Rc::new(Self {
            pacer: self.pacer.clone(),
            patience: Patience::for_one_answer(),
            ..Self::default()
        })
    }

    pub fn calls_made(&self) -> u64 {
        self.calls.get()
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
    /// Counts the metrics that CloudWatch charges for.
    meter: Rc<Cell<usize>>,
}

pub fn failure(call: Call, fault: Fault, message: impl AsRef<str>) -> ReadError {
    ReadError {
        call: call.action().into(),
        fault,
        message: message.as_ref().into(),
    }
}

/// The outcome of a read that has stored what it got. `message` says what was left out.
pub fn cut_off_if(has_more: bool, call: Call, message: impl AsRef<str>) -> Read<()> {
    if has_more {
        return Err(failure(call, Fault::CutOff, message));
    }
    Ok(())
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
            meter: Rc::default(),
        })
    }

    pub fn at(&self, pace: Pace) -> Self {
        Self {
            pace,
            ..self.clone()
        }
    }

    pub fn metered_by(self, meter: Rc<Cell<usize>>) -> Self {
        Self { meter, ..self }
    }

    pub fn count_metrics(&self, metrics: usize) {
        self.meter.set(self.meter.get() + metrics);
    }

    pub fn spender(&self) -> Spender {
        self.connection.shared.budget.spender()
    }

    /// For a call that follows up what a poll has just found.
    pub fn following_up(&self) -> Self {
        match self.pace {
            Pace::Steady => self.at(Pace::Next),
            pace => self.at(pace),
        }
    }

    pub fn access(&self) -> &Access {
        &self.connection.access
    }

    pub fn region(&self) -> Region {
        self.connection.session.borrow().region.clone()
    }

    pub fn custom_endpoint(&self, service: &str) -> Option<String> {
        self.connection.session.borrow().custom_endpoint(service)
    }

    pub fn origin_of_credentials(&self) -> String {
        self.connection.session.borrow().origin.clone()
    }

    /// What a pasted command must name to get the same credentials.
    pub fn profile(&self) -> Option<Text> {
        self.connection
            .session
            .borrow()
            .profile
            .as_deref()
            .map(Text::from)
    }

    pub fn account(&self) -> Option<&AccountId> {
        self.connection.account.get()
    }

    /// Any ARN in a reply names the account, which spares a call to STS.
    pub fn learn_account(&self, arn: Option<&str>) {
        if let Some(account) = arn
            .and_then(Arn::parse)
            .map(|arn| arn.account)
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

    /// Waits until the rate limiter lets a call go.
    async fn take_turn(&self, call: Call) {
        let pacer = &self.connection.shared.pacer;
        pacer
            .take_turn(&self.scope(), call.bucket(), self.pace)
            .await;
    }

    /// As a share of the usual rate: less after AWS has throttled us.
    pub fn polling_rate(&self) -> f64 {
        self.connection.shared.pacer.polling_rate(&self.scope())
    }

    /// Whose rate limits a call counts against.
    fn scope(&self) -> String {
        let owner = self.account().map_or_else(
            || self.access().profile.clone().unwrap_or_default(),
            ToString::to_string,
        );
        format!("{owner}/{}", self.region())
    }

    /// Sends a slow call a second time, since it is usually one connection or server that is slow.
    async fn hedged<T, E, F>(&self, call: Call, send: impl Fn() -> F) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let mut first = Box::pin(send());
        if call.writes() || call.is_detail() {
            return first.await;
        }
        if let Ok(outcome) = timeout(SLOW, &mut first).await {
            return outcome;
        }

        let second = async {
            self.take_turn(call).await;
            Box::pin(send()).await
        };
        tokio::select! {
            outcome = first => outcome,
            Ok(reply) = second => Ok(reply),
        }
    }

    /// On failure, the error and whether another try may succeed.
    async fn attempt<T, E, F>(
        &self,
        call: Call,
        send: impl Fn(&Session) -> F,
    ) -> Result<T, (ReadError, bool)>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        self.take_turn(call).await;
        let session = self.session().await;
        let shared = &self.connection.shared;
        shared.calls.set(shared.calls.get() + 1);

        let started = Instant::now();
        let limit = shared.patience.limit(call, started);
        let outcome = match timeout(limit, self.hedged(call, || send(&session))).await {
            Ok(Ok(reply)) => {
                shared.patience.answered(call);
                Ok(reply)
            }
            Ok(Err(error)) => {
                let status = error.raw_response().map(|reply| reply.status().as_u16());
                let message = error
                    .message()
                    .map_or_else(|| root_cause(&error), str::to_owned);
                let (error, may_pass) =
                    classify(self.access(), call, error.code(), message, status);
                Err((error, may_pass && started.elapsed() < SLOW))
            }
            Err(_) => {
                shared.patience.hung(started);
                let message = format!("no reply in {:.0} s", limit.as_secs_f64());
                Err((failure(call, Fault::TimedOut, message), false))
            }
        };

        self.log(
            call,
            started,
            outcome.as_ref().err().map(|(error, _)| error),
        );
        outcome
    }

    fn log(&self, call: Call, started: Instant, error: Option<&ReadError>) {
        tracing::info!(
            "{} {} {}ms {}",
            self.region(),
            call.action(),
            started.elapsed().as_millis(),
            error.map_or("ok", |error| &error.message)
        );
    }

    pub async fn call<T, E, F>(&self, call: Call, send: impl Fn(&Session) -> F) -> Read<T>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        let pacer = &self.connection.shared.pacer;
        let mut attempts = 0;
        loop {
            let (error, may_pass) = match self.attempt(call, &send).await {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            match error.fault {
                Fault::Throttled => pacer.throttled(&self.scope(), call.bucket(), self.pace),
                Fault::Credentials => self.connection.rejected.set(true),
                _ => {}
            }

            attempts += 1;
            if !may_pass || attempts == ATTEMPTS {
                return Err(error);
            }
            sleep(Duration::from_millis(fastrand::u64(50..100) << attempts)).await;
        }
    }

    /// The items of each page in turn. `split` takes a reply apart into its items and the next
    /// token.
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

    /// The items of at most `most` pages, and whether AWS has more. Only its token says so: a page
    /// may be short.
    pub async fn first_pages<T, I, E, F>(
        &self,
        most: usize,
        call: Call,
        send: impl Fn(&Session, Option<String>) -> F,
        split: impl Fn(T) -> (Option<Vec<I>>, Option<String>),
    ) -> Read<(Vec<I>, bool)>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        let has_more = Cell::new(false);
        let pages = self.pages(call, send, |page| {
            let (items, token) = split(page);
            has_more.set(token.as_ref().is_some_and(|token| !token.is_empty()));
            (items, token)
        });
        let items = pages.take(most).try_concat().await?;
        Ok((items, has_more.get()))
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
