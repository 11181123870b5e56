//! Telling a slow download from one that will never end, such as from a server that drips single bytes.

use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(60);
/// One kilobyte a second, which is also dnf's own limit.
const MIN_BYTES_IN_WINDOW: u64 = 60_000;
const LOOK_EVERY: Duration = Duration::from_secs(1);
pub const CAUSE: &str = "almost nothing has arrived for a minute";

#[derive(Default)]
pub struct Stall {
    /// When the count last moved by enough, and where it stood.
    progress: Option<(Instant, u64)>,
    last_look: Option<Instant>,
}

impl Stall {
    pub fn is_reached(&mut self, count_bytes: impl FnOnce() -> u64) -> bool {
        let now = Instant::now();
        if self.last_look.is_some_and(|last| now - last < LOOK_EVERY) {
            return false;
        }
        self.last_look = Some(now);
        self.is_reached_at(now, count_bytes())
    }

    fn is_reached_at(&mut self, now: Instant, bytes: u64) -> bool {
        if let Some((since, before)) = self.progress
            && bytes.abs_diff(before) < MIN_BYTES_IN_WINDOW
        {
            return now - since >= WINDOW;
        }
        self.progress = Some((now, bytes));
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stalls_after(bytes_a_second: u64) -> Option<u64> {
        let mut stall = Stall::default();
        let start = Instant::now();
        (0..600).find(|second| {
            stall.is_reached_at(
                start + Duration::from_secs(*second),
                second * bytes_a_second,
            )
        })
    }

    #[test]
    fn a_drip_stalls_and_a_slow_link_does_not() {
        assert_eq!([0, 1, 900].map(stalls_after), [Some(60); 3]);
        assert_eq!(stalls_after(2000), None);
    }
}
