//! A service's load and responses, as CloudWatch has them.

use serde::{Deserialize, Serialize};

use super::{Secs, Series, Service, Snapshot, Span, Text, Time, target_group_dimension};

/// A metric's points at even steps. It takes a tenth of the room of a `Series` in history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Readings {
    from: Time,
    period: Secs,
    values: Vec<Option<f64>>,
}

impl Readings {
    /// No window that is read has more, so a point beyond them has a wrong time.
    const MOST: i64 = 1440;

    /// Points of the same period are added up.
    pub fn of(points: &Series, period: Secs) -> Self {
        let Some(last) = points.iter().map(|(at, _)| *at).max() else {
            return Self::default();
        };
        let kept = || {
            let points = points.iter();
            points.filter(|(at, _)| last - *at < period * Self::MOST)
        };

        let mut readings = Self {
            from: kept().map(|(at, _)| *at).min().unwrap_or(last),
            period,
            values: Vec::new(),
        };
        for (at, value) in kept() {
            let position = readings.position(*at).unwrap_or_default();
            let length = readings.values.len().max(position + 1);
            readings.values.resize(length, None);
            *readings.values[position].get_or_insert(0.0) += (value * 100.0).round() / 100.0;
        }
        readings
    }

    fn position(&self, at: Time) -> Option<usize> {
        let offset = (at - self.from).0.checked_div_euclid(self.period.0)?;
        offset.try_into().ok()
    }

    pub fn at(&self, at: Time) -> Option<f64> {
        *self.values.get(self.position(at)?)?
    }

    /// Oldest first.
    pub fn points(&self) -> impl DoubleEndedIterator<Item = (Time, f64)> {
        let values = self.values.iter().enumerate();
        values.filter_map(|(step, value)| Some((self.from + self.period * step as i64, (*value)?)))
    }

    pub fn within(&self, span: Span) -> Self {
        Self::of(
            &self.points().filter(|(at, _)| span.holds(*at)).collect(),
            self.period,
        )
    }

    pub fn last(&self) -> Option<(Time, f64)> {
        self.points().next_back()
    }

    /// The newest point, if it still stands for the present.
    pub fn current(&self, now: Time) -> Option<f64> {
        let (at, value) = self.last()?;
        (now - at <= METRICS_STAND_FOR).then_some(value)
    }

    pub fn sum_since(&self, since: Time) -> f64 {
        let points = self.points().filter(|(at, _)| *at >= since);
        points.fold(0.0, |sum, (_, value)| sum + value)
    }
}

/// CloudWatch is up to three minutes behind, and is read every minute or two.
pub const METRICS_STAND_FOR: Secs = Secs::minutes(7);

/// What a service's Application Load Balancers count. A count of zero has no point.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Responses {
    pub requests: Readings,
    /// 5xx responses of its targets.
    pub from_targets: Readings,
    /// Those that the load balancer made itself. AWS does not count them by target group.
    pub from_balancer: Readings,
    /// Of every service behind the same load balancers.
    pub balancer_requests: Readings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Load {
    pub read_at: Time,
    /// Per cent of what its tasks reserve.
    pub cpu: Readings,
    pub memory: Readings,
    /// `None` without an Application Load Balancer.
    pub by_minute: Option<Responses>,
    /// The last day. It is read only where there are errors.
    pub by_hour: Responses,
    /// The commonest of the load balancer's own errors.
    pub balancer_status: Option<u16>,
}

impl Load {
    /// How far `by_minute` reaches back.
    pub const RESPONSES_SINCE: Secs = Secs::hours(3);
}

/// A service's last few minutes, which say whether its whole load is worth reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecentErrors {
    pub from_targets: u32,
    pub from_balancer: u32,
    /// It is read only where there are errors.
    pub requests: u32,
}

impl Snapshot {
    /// Each target group of the service that is behind an Application Load Balancer, with that load
    /// balancer, both as CloudWatch names them. `None` until that is read.
    pub fn application_balancers<'a>(
        &'a self,
        service: &'a Service,
    ) -> Option<Vec<(&'a str, &'a Text)>> {
        let mut pairs = Vec::new();
        for arn in &service.target_groups {
            for balancer in self.balancers_of_groups.get(arn)? {
                if balancer.starts_with("app/") {
                    pairs.push((target_group_dimension(arn), balancer));
                }
            }
        }
        Some(pairs)
    }
}

/// Polling would cost more than its budget for CloudWatch. Each amount is in dollars a day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overspend {
    pub budget: f64,
    pub unslowed: f64,
    pub slowed: f64,
    /// How many times longer than usual the screens of quiet services take.
    pub slowdown: f64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readings_keep_their_holes_add_up_a_period_and_drop_a_stray_time() {
        let points = vec![
            (Time(-9_000_000_000), 7.0),
            (Time(600), 1.0),
            (Time(720), 2.0),
            (Time(720), 3.0),
        ];
        let readings = Readings::of(&points, Secs(60));

        let found = [599, 630, 660, 720, 780].map(|at| readings.at(Time(at)));
        assert_eq!(found, [None, Some(1.0), None, Some(5.0), None]);
        assert_eq!(readings.current(Time(720) + Secs::minutes(8)), None);
        assert_eq!(Readings::default().at(Time(5)), None);
    }
}
