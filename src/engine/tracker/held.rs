//! How long something has stayed the same.

use crate::model::{Secs, Time};

#[derive(Debug, Default)]
pub struct Held<T> {
    value: T,
    since: Time,
}

impl<T: PartialEq> Held<T> {
    pub fn new(value: T, since: Time) -> Self {
        Self { value, since }
    }

    /// Notes what is seen now, and says for how long it has been so.
    pub fn see(&mut self, value: T, now: Time) -> Secs {
        // A clock that is set back must not freeze the count.
        if value != self.value || now < self.since {
            *self = Self::new(value, now);
        }
        now - self.since
    }

    pub fn restart(&mut self, now: Time) {
        self.since = now;
    }

    pub fn since(&self) -> Time {
        self.since
    }
}
