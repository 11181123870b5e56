//! Telling a deliberate Enter on Install from one that bounced, was held down, or was typed blind.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A press counts only with this long a pause on each side. A keyboard repeats a key sooner: X11 waits longest, 660 ms.
const QUIET: Duration = Duration::from_millis(700);

#[derive(Default)]
pub struct Confirmation {
    /// Only drawing knows whether the plan fits the window.
    plan: Cell<Sight>,
    plan_seen_since: Option<Instant>,
    last_press: Option<Instant>,
    /// The last press counts, unless another key follows it.
    is_waiting: bool,
}

/// What the last frame showed of a plan.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sight {
    #[default]
    NotDrawn,
    DoesNotFit,
    Drawn,
}

impl Confirmation {
    pub fn note_sight(&self, plan: Sight) {
        self.plan.set(plan);
    }

    pub fn plan_does_not_fit(&self) -> bool {
        self.plan.get() == Sight::DoesNotFit
    }

    /// For another screen, or another plan.
    pub fn forget_plan(&mut self) {
        self.plan.take();
        self.plan_seen_since = None;
        self.is_waiting = false;
    }

    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    /// Any key takes back a press that is still waiting.
    pub fn interrupt(&mut self) {
        self.is_waiting = false;
    }

    /// An Enter or a Space that is not on Install.
    pub fn note_press(&mut self, now: Instant) {
        self.last_press = Some(now);
    }

    /// An Enter or a Space on Install. Returns whether it may count.
    pub fn ask(&mut self, now: Instant) -> bool {
        let is_long_ago = |then: Instant| now.duration_since(then) >= QUIET;
        let is_deliberate = self.plan_seen_since.is_some_and(is_long_ago)
            && self.last_press.is_none_or(is_long_ago);
        self.last_press = Some(now);
        self.is_waiting = is_deliberate;
        is_deliberate
    }

    /// After each frame in which no key came. Returns whether a press now stands.
    pub fn tick(&mut self, now: Instant) -> bool {
        if self.plan.get() != Sight::Drawn {
            self.plan_seen_since = None;
            self.is_waiting = false;
            return false;
        }
        self.plan_seen_since.get_or_insert(now);
        let is_quiet = |press: Instant| now.duration_since(press) >= QUIET;
        let stands = self.is_waiting && self.last_press.is_some_and(is_quiet);
        self.is_waiting &= !stands;
        stands
    }
}
