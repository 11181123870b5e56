//! How many connections to use. More help only where each one is capped, so it tries them and measures.

use std::time::{Duration, Instant};

use crate::apply::http::MAX_CONNECTIONS;

const LADDER: [usize; 4] = [1, 4, 8, MAX_CONNECTIONS];
const WORTHWHILE_GAIN: f64 = 1.3;
const MIN_WINDOW: Duration = Duration::from_millis(75);
const REST: Duration = Duration::from_secs(3);

pub struct Pace {
    rung: usize,
    /// The rate on the rung below, while this one is on trial.
    rate_below: Option<f64>,
    window: Duration,
    /// Until the next trial. It doubles with each one that fails.
    rest: Duration,
    /// A window has to outlast the set-up of a connection several times over.
    trial_window: Option<Duration>,
    since: (Instant, u64),
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            rung: 0,
            rate_below: None,
            window: MIN_WINDOW,
            rest: REST,
            trial_window: None,
            since: (Instant::now(), 0),
        }
    }
}

impl Pace {
    /// The number of connections to allow, given how many bytes have arrived by now.
    pub fn connections(&mut self, now: Instant, bytes: u64) -> usize {
        let elapsed = now - self.since.0;
        let Some(trial_window) = self.trial_window else {
            if bytes > self.since.1 {
                self.window = MIN_WINDOW.max(elapsed * 3).min(REST);
                (self.trial_window, self.since) = (Some(self.window), (now, bytes));
            }
            return LADDER[0];
        };
        if elapsed >= self.window {
            let rate = bytes.saturating_sub(self.since.1) as f64 / elapsed.as_secs_f64();
            if self.rate_below.take().is_some_and(|below| rate < below * WORTHWHILE_GAIN) {
                (self.rung, self.window, self.rest) = (self.rung - 1, self.rest, self.rest * 2);
            } else if self.rung + 1 < LADDER.len() {
                (self.rung, self.window, self.rate_below) = (self.rung + 1, trial_window, Some(rate));
            }
            self.since = (now, bytes);
        }
        LADDER[self.rung]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usual_connections(bytes_per_tick: impl Fn(usize) -> u64) -> usize {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let (mut bytes, mut used) = (0, vec![1]);
        for tick in 1..400 {
            bytes += bytes_per_tick(used[tick - 1]);
            used.push(pace.connections(start + Duration::from_millis(25 * tick as u64), bytes));
        }
        used.sort();
        used[200]
    }

    #[test]
    fn opens_more_connections_only_where_they_add_speed() {
        assert_eq!(usual_connections(|connections| 1000 * connections as u64), 16);
        assert_eq!(usual_connections(|connections| 1000 * connections.min(4) as u64), 4);
        assert_eq!(usual_connections(|_| 1000), 1);
    }
}
