//! How often anything that waits looks again.

use std::time::Duration;

pub const POLL: Duration = Duration::from_millis(25);
