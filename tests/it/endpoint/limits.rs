//! AWS's rate limits, as its guides give them.

use std::{collections::HashMap, time::Instant};

/// The tokens of each bucket, and when they were counted.
#[derive(Default)]
pub struct Limits {
    buckets: HashMap<String, (f64, Instant)>,
    pub throttled: Vec<(Instant, String)>,
}

/// Its name, its burst, and its refill a second.
fn bucket_of(call: &str) -> (&str, f64, f64) {
    match call.split_once(':').unwrap() {
        ("ecs", name) if name.ends_with("Tasks") || name.ends_with("ContainerInstances") => {
            ("tasks", 100.0, 20.0)
        }
        ("ecs", name) if name.ends_with("Services") => ("services", 100.0, 20.0),
        ("ecs", name) if name.ends_with("Clusters") => ("clusters", 50.0, 20.0),
        ("ecs", _) => (call, 50.0, 20.0),
        ("elasticloadbalancing", _) => ("balancers", 40.0, 10.0),
        (_, "DescribeAlarms") => (call, 9.0, 9.0),
        (_, "LookupEvents") => (call, 2.0, 2.0),
        _ => (call, 100.0, 20.0),
    }
}

impl Limits {
    pub fn admits(&mut self, call: &str, now: Instant) -> bool {
        let (name, burst, refill) = bucket_of(call);
        let (tokens, at) = self.buckets.entry(name.to_owned()).or_insert((burst, now));
        *tokens = (*tokens + (now - *at).as_secs_f64() * refill).min(burst);
        *at = now.max(*at);

        if *tokens < 1.0 {
            self.throttled.push((now, call.to_owned()));
            return false;
        }
        *tokens -= 1.0;
        true
    }
}
