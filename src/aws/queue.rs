//! The calls that wait for one allowance. Each pace takes its turn, so a long sweep holds up no
//! urgent call, and urgent calls without end do not stop the sweep.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::Instant;

use super::pace::Pace;

#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub burst: f64,
    pub calls_a_second: f64,
}

/// A place in the queue: its round, and its pace within the round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64, Pace);

#[derive(Debug)]
pub struct Queue {
    tokens: f64,
    filled_at: Instant,
    waiting: BTreeSet<Ticket>,
    /// The latest that a call has gone in.
    round: u64,
}

impl Queue {
    pub fn new(allowance: Allowance, now: Instant) -> Self {
        Self {
            tokens: allowance.burst,
            filled_at: now,
            waiting: BTreeSet::new(),
            round: 0,
        }
    }

    fn fill(&mut self, allowance: Allowance, now: Instant) {
        let earned = (now - self.filled_at).as_secs_f64() * allowance.calls_a_second;
        // Tokens are held for each waiting call, so one that is slow to wake blocks no other.
        let most = allowance.burst.max(self.waiting.len() as f64);
        self.tokens = (self.tokens + earned).min(most);
        self.filled_at = now;
    }

    pub fn join(&mut self, pace: Pace, allowance: Allowance, now: Instant) -> Ticket {
        self.fill(allowance, now);

        let last_of_pace = self.waiting.iter().rfind(|ticket| ticket.1 == pace);
        let after = last_of_pace.map_or(0, |ticket| ticket.0).max(self.round);
        let ticket = Ticket(after + 1, pace);
        self.waiting.insert(ticket);
        ticket
    }

    /// Lets the call go, or says when to ask again.
    pub fn pass(
        &mut self,
        ticket: Ticket,
        allowance: Allowance,
        now: Instant,
    ) -> Result<(), Duration> {
        /// So that rounding cannot make a call ask again at once.
        const LEAST_WAIT: Duration = Duration::from_millis(1);

        self.fill(allowance, now);
        let lacking = self.waiting.range(..=ticket).count() as f64 - self.tokens;
        if lacking > 0.0 {
            return Err(Duration::from_secs_f64(lacking / allowance.calls_a_second).max(LEAST_WAIT));
        }

        self.tokens -= 1.0;
        self.round = self.round.max(ticket.0);
        self.leave(ticket);
        Ok(())
    }

    pub fn leave(&mut self, ticket: Ticket) {
        self.waiting.remove(&ticket);
    }

    pub fn drop_tokens(&mut self, now: Instant) {
        self.tokens = 0.0;
        self.filled_at = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE_A_SECOND: Allowance = Allowance {
        burst: 1.0,
        calls_a_second: 1.0,
    };

    #[test]
    fn paces_take_turns_however_many_calls_each_has_waiting() {
        let start = Instant::now();
        let mut queue = Queue::new(ONE_A_SECOND, start);
        let paces = [[Pace::Steady; 4], [Pace::Next; 4]].concat();
        let join = |pace| queue.join(pace, ONE_A_SECOND, start);
        let mut waiting: Vec<_> = paces.into_iter().map(join).collect();

        let mut order = Vec::new();
        for second in 0..8 {
            let now = start + Duration::from_secs(second);
            waiting.retain(|ticket| {
                let has_gone = queue.pass(*ticket, ONE_A_SECOND, now).is_ok();
                order.extend(has_gone.then_some(ticket.1));
                !has_gone
            });
        }
        assert_eq!(order, [Pace::Next, Pace::Steady].repeat(4));
    }

    #[test]
    fn a_call_that_never_asks_again_costs_the_others_one_token() {
        let start = Instant::now();
        let mut queue = Queue::new(ONE_A_SECOND, start);
        queue.join(Pace::Steady, ONE_A_SECOND, start);
        let second = queue.join(Pace::Steady, ONE_A_SECOND, start);

        let wait = queue.pass(second, ONE_A_SECOND, start).unwrap_err();
        assert_eq!(wait, Duration::from_secs(1));
        assert_eq!(queue.pass(second, ONE_A_SECOND, start + wait), Ok(()));
    }
}
