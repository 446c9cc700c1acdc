//! A build without the SDK. Connecting fails with a plain message, so no `Api` or `Reader` can
//! exist: the types have no values, and the rest is here only for their callers to compile.

use std::{collections::BTreeMap, convert::Infallible, rc::Rc};

use super::{Access, Counts, Interest, Plan, SetupError};
use crate::model::*;

pub fn now() -> Time {
    Time(jiff::Timestamp::now().as_second())
}

pub fn allow_helpers_to_run() {}

#[derive(Default)]
pub struct Shared;

impl Shared {
    pub fn for_polling(_: f64) -> Rc<Self> {
        Rc::new(Self)
    }

    pub fn for_one_answer() -> Rc<Self> {
        Rc::new(Self)
    }

    pub fn for_next_answer(&self) -> Rc<Self> {
        Rc::new(Self)
    }

    pub fn calls_made(&self) -> u64 {
        0
    }
}

#[derive(Clone)]
pub struct Api(Infallible);

impl Api {
    pub async fn connect(_: Access, _: Rc<Shared>) -> Result<Self, SetupError> {
        Err(SetupError::NotBuilt)
    }

    pub fn region(&self) -> Region {
        match self.0 {}
    }

    pub fn polling_rate(&self) -> f64 {
        match self.0 {}
    }
}

pub struct Reader(Api);

impl Reader {
    pub fn new(api: Api, _: ClusterName, _: Plan) -> Self {
        Self(api)
    }

    pub fn snapshot(&self) -> Snapshot {
        match self.0.0 {}
    }

    pub fn set_interest(&mut self, _: Interest) {}

    pub fn expect_jobs(&mut self) {}

    pub fn set_crowd(&mut self, _: usize, _: bool) {}

    pub fn recount(&mut self, _: Counts) {}

    pub fn refresh(&mut self) {}

    pub async fn advance(&mut self) {}

    pub fn set_needs(&mut self, _: &Needs) {}

    pub fn is_at_rest(&self) -> bool {
        match self.0.0 {}
    }

    pub fn awaits_evidence(&self) -> bool {
        false
    }

    pub fn finish_loading(&mut self) {}
}

pub async fn cluster_names(api: &Api) -> Result<Vec<ClusterName>, ReadError> {
    match api.0 {}
}

pub async fn topology(api: &Api) -> Result<Topology, ReadError> {
    match api.0 {}
}

pub async fn profile_names() -> Vec<String> {
    Vec::new()
}

pub async fn follow_log(api: &Api, _: TailRequest, _: impl Fn(Tail)) {
    match api.0 {}
}

pub async fn service_names(api: &Api, _: &str) -> Result<Vec<ServiceName>, ReadError> {
    match api.0 {}
}

pub async fn census(api: &Api, _: &[ClusterName]) -> BTreeMap<ClusterName, Counts> {
    match api.0 {}
}

pub async fn fetch_definition(api: &Api, _: &str) -> Result<Definition, ReadError> {
    match api.0 {}
}

pub async fn old_activities(api: &Api, _: &GroupName) -> (Vec<Activity>, Option<ReadError>) {
    match api.0 {}
}
