//! The time by AWS's clock. Countdowns, ages and request signatures all go wrong on a local clock that is off.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::{Duration, SystemTime},
};

use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        interceptors::{Intercept, context::BeforeDeserializationInterceptorContextRef},
        runtime_components::RuntimeComponents,
    },
};
use aws_smithy_types::{DateTime, config_bag::ConfigBag, date_time::Format};

use crate::model::Time;

static OFFSET_SECONDS: AtomicI64 = AtomicI64::new(0);

/// The header has whole seconds and a journey behind it, so smaller differences are noise.
const TOLERANCE_SECONDS: i64 = 5;

pub fn now() -> Time {
    Time(jiff::Timestamp::now().as_second() + OFFSET_SECONDS.load(Ordering::Relaxed))
}

/// Learns the time from each reply's `Date` header, and gives it to the SDK for signing.
#[derive(Debug)]
pub struct AwsClock;

impl Intercept for AwsClock {
    fn name(&self) -> &'static str {
        "AwsClock"
    }

    fn read_before_deserialization(
        &self,
        context: &BeforeDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let date = context
            .response()
            .headers()
            .get("date")
            .and_then(|text| DateTime::from_str(text, Format::HttpDate).ok());
        if let Some(error) = date
            .map(|date| date.secs() - now().0)
            .filter(|error| error.abs() > TOLERANCE_SECONDS)
        {
            OFFSET_SECONDS.fetch_add(error, Ordering::Relaxed);
        }
        Ok(())
    }
}

impl aws_smithy_async::time::TimeSource for AwsClock {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(now().0.max(0).unsigned_abs())
    }
}
