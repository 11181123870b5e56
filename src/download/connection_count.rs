//! How many connections to use. More help only where each one is capped, so it tries them and measures.

use std::time::{Duration, Instant};

use super::http::MAX_CONNECTIONS;

const COUNTS: [usize; 3] = [1, 4, MAX_CONNECTIONS];
const WORTHWHILE_GAIN: f64 = 1.3;
const MIN_WINDOW: Duration = Duration::from_millis(75);
/// New connections spend the first on their handshakes, and a busy processor can spoil another.
const WINDOWS_IN_A_TRIAL: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(3);

pub struct ConnectionCount {
    /// An index into `COUNTS`.
    level: usize,
    /// The rate one level down, while this one is on trial.
    rate_below: Option<f64>,
    windows_left: u32,
    /// The time over which the rate is being measured.
    window: Duration,
    window_start: Instant,
    bytes_at_window_start: u64,
    /// Until the next trial. It doubles with each one that fails.
    pause: Duration,
    /// Known once the first bytes have arrived.
    trial_window: Option<Duration>,
}

impl Default for ConnectionCount {
    fn default() -> Self {
        Self {
            level: 0,
            rate_below: None,
            windows_left: 0,
            window: MIN_WINDOW,
            window_start: Instant::now(),
            bytes_at_window_start: 0,
            pause: FIRST_PAUSE,
            trial_window: None,
        }
    }
}

impl ConnectionCount {
    /// The number of connections to allow, given how many bytes have arrived by now.
    pub fn update(&mut self, now: Instant, bytes: u64) -> usize {
        let elapsed = now - self.window_start;
        let arrived = bytes.saturating_sub(self.bytes_at_window_start);
        if let Some(trial_window) = self.trial_window {
            if elapsed >= self.window {
                self.judge(arrived as f64 / elapsed.as_secs_f64(), trial_window);
                self.start_window(now, bytes);
            }
        } else if arrived > 0 {
            // A window has to outlast the set-up of a connection several times over.
            self.window = (elapsed * 3).clamp(MIN_WINDOW, FIRST_PAUSE);
            self.trial_window = Some(self.window);
            self.start_window(now, bytes);
        }
        COUNTS[self.level]
    }

    fn judge(&mut self, rate: f64, trial_window: Duration) {
        let falls_short = self
            .rate_below
            .is_some_and(|below| rate < below * WORTHWHILE_GAIN);
        if falls_short && self.windows_left > 1 {
            self.windows_left -= 1;
        } else if falls_short {
            self.return_to_fewer();
        } else if self.level + 1 < COUNTS.len() {
            self.try_more(rate, trial_window);
        } else {
            self.rate_below = None;
        }
    }

    fn return_to_fewer(&mut self) {
        self.level -= 1;
        self.rate_below = None;
        self.window = self.pause;
        self.pause *= 2;
    }

    fn try_more(&mut self, rate: f64, trial_window: Duration) {
        self.level += 1;
        self.rate_below = Some(rate);
        self.window = trial_window;
        self.windows_left = WINDOWS_IN_A_TRIAL;
    }

    fn start_window(&mut self, now: Instant, bytes: u64) {
        self.window_start = now;
        self.bytes_at_window_start = bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usual_connections(bytes_per_tick: impl Fn(usize) -> u64) -> usize {
        let mut count = ConnectionCount::default();
        let start = Instant::now();
        let mut bytes = 0;
        let mut used = vec![1];
        for tick in 1..400 {
            bytes += bytes_per_tick(used[tick - 1]);
            used.push(count.update(start + Duration::from_millis(25 * tick as u64), bytes));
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
        let mut count = ConnectionCount::default();
        let start = Instant::now();
        let mut bytes = 0;
        let mut allowed = vec![1; 5];
        for tick in 1..60 {
            bytes += 1000 * allowed[allowed.len() - 5] as u64;
            allowed.push(count.update(start + Duration::from_millis(25 * tick), bytes));
        }
        assert!(
            allowed.is_sorted() && allowed.ends_with(&[MAX_CONNECTIONS]),
            "{allowed:?}"
        );
    }
}
