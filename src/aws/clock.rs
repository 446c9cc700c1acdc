//! The time by AWS's clock. Countdowns, ages and request signatures all go wrong on a local clock
//! that is off.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        interceptors::{Intercept, context::BeforeDeserializationInterceptorContextRef},
        runtime_components::RuntimeComponents,
    },
};
use aws_smithy_types::{DateTime, config_bag::ConfigBag, date_time::Format};

use crate::model::{Secs, Time};

/// The header has whole seconds and a journey behind it, so smaller differences are noise.
const TOLERANCE: Secs = Secs(5);
/// AWS's clock does not jump, so replies that say it has must keep saying so for this long.
const BELIEVED_AFTER: Duration = Duration::from_secs(60);

static ESTIMATE: Mutex<Estimate> = Mutex::new(Estimate::UNINFORMED);

struct Estimate {
    /// How far AWS's clock is ahead of ours.
    offset: Secs,
    last_believed: Option<(Instant, Time)>,
    /// An offset that replies have claimed, and since when.
    doubted: Option<(Instant, Secs)>,
}

fn is_noise(difference: Secs) -> bool {
    difference.0.abs() <= TOLERANCE.0
}

impl Estimate {
    const UNINFORMED: Self = Self {
        offset: Secs::ZERO,
        last_believed: None,
        doubted: None,
    };

    fn hear(&mut self, date: Time, local: Time, at: Instant) {
        let offset = date - local;
        if !is_noise(offset - self.offset) {
            if !self.believes(date, offset, at) {
                return;
            }
            self.offset = if is_noise(offset) { Secs::ZERO } else { offset };
        }
        self.last_believed = Some((at, date));
        self.doubted = None;
    }

    fn believes(&mut self, date: Time, offset: Secs, at: Instant) -> bool {
        let Some((heard_at, heard)) = self.last_believed else {
            return true;
        };
        let elapsed = Secs((at - heard_at).as_secs().cast_signed());
        let local_clock_was_set = is_noise(date - (heard + elapsed));
        if local_clock_was_set || is_noise(offset) {
            return true;
        }

        match self.doubted {
            Some((since, claimed)) if is_noise(offset - claimed) => at - since >= BELIEVED_AFTER,
            _ => {
                self.doubted = Some((at, offset));
                false
            }
        }
    }
}

fn estimate() -> MutexGuard<'static, Estimate> {
    ESTIMATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn local_time() -> Time {
    Time(jiff::Timestamp::now().as_second())
}

/// How far our clock is ahead of AWS's. Zero until a reply has come.
pub fn clock_error() -> Secs {
    Secs::ZERO - estimate().offset
}

pub fn now() -> Time {
    local_time() + estimate().offset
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
        if let Some(date) = date {
            estimate().hear(Time(date.secs()), local_time(), Instant::now());
        }
        Ok(())
    }
}

impl aws_smithy_async::time::TimeSource for AwsClock {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(now().0.max(0).unsigned_abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400;

    /// Each reply is the true seconds since the start, and the errors of its header and of our
    /// clock.
    fn offset_after(replies: &[(u64, i64, i64)]) -> i64 {
        let mut estimate = Estimate::UNINFORMED;
        let start = Instant::now();
        for (seconds, header_error, local_error) in replies {
            let truth = 1_800_000_000 + seconds.cast_signed();
            estimate.hear(
                Time(truth + header_error),
                Time(truth + local_error),
                start + Duration::from_secs(*seconds),
            );
        }
        estimate.offset.0
    }

    #[test]
    fn a_local_clock_that_is_off_or_is_set_is_corrected_at_once() {
        assert_eq!(offset_after(&[(0, 0, -900), (1, 0, -900)]), 900);
        assert_eq!(offset_after(&[(0, 0, 0), (5, 0, 900)]), -900);
        assert_eq!(offset_after(&[(0, 0, 900), (5, 0, 0)]), 0);
    }

    #[test]
    fn a_header_that_jumps_is_believed_only_after_a_minute() {
        assert_eq!(offset_after(&[(0, 0, 0), (5, DAY, 0), (25, DAY, 0)]), 0);
        assert_eq!(
            offset_after(&[(0, 0, 0), (5, DAY, 0), (30, 0, 0), (70, DAY, 0)]),
            0
        );
        assert_eq!(offset_after(&[(0, 0, 0), (5, DAY, 0), (65, DAY, 0)]), DAY);
        assert_eq!(offset_after(&[(0, DAY, 0), (5, 0, 0)]), 0);
    }
}
