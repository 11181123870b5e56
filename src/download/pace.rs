//! How many connections to use. More help only where each one is capped, so it tries them and measures.

use std::time::{Duration, Instant};

use crate::download::http::MAX_CONNECTIONS;

const LADDER: [usize; 4] = [1, 4, 16, MAX_CONNECTIONS];
const WORTHWHILE_GAIN: f64 = 1.3;
const MIN_WINDOW: Duration = Duration::from_millis(75);
/// New connections spend the first on their handshakes, and a busy processor can spoil another.
const WINDOWS_IN_A_TRIAL: u32 = 3;
const REST: Duration = Duration::from_secs(3);

pub struct Pace {
    rung: usize,
    /// The rate on the rung below, while this one is on trial.
    rate_below: Option<f64>,
    windows_left: u32,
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
            windows_left: 0,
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
            let falls_short = self
                .rate_below
                .is_some_and(|below| rate < below * WORTHWHILE_GAIN);
            if falls_short && self.windows_left > 1 {
                self.windows_left -= 1;
            } else if falls_short {
                (self.rung, self.rate_below) = (self.rung - 1, None);
                (self.window, self.rest) = (self.rest, self.rest * 2);
            } else if self.rung + 1 < LADDER.len() {
                (self.rung, self.rate_below) = (self.rung + 1, Some(rate));
                (self.window, self.windows_left) = (trial_window, WINDOWS_IN_A_TRIAL);
            } else {
                self.rate_below = None;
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
        assert_eq!(
            usual_connections(|connections| 1000 * connections as u64),
            MAX_CONNECTIONS
        );
        assert_eq!(
            usual_connections(|connections| 1000 * connections.min(4) as u64),
            4
        );
        assert_eq!(usual_connections(|_| 1000), 1);
    }

    #[test]
    fn connections_that_are_slow_to_start_still_pass_their_trial() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let (mut bytes, mut allowed) = (0, vec![1; 5]);
        for tick in 1..60 {
            bytes += 1000 * allowed[allowed.len() - 5] as u64;
            allowed.push(pace.connections(start + Duration::from_millis(25 * tick), bytes));
        }
        assert!(
            allowed.is_sorted() && allowed.ends_with(&[MAX_CONNECTIONS]),
            "{allowed:?}"
        );
    }
}
