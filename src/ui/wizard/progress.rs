//! A run so far, as the progress screen shows it.

use std::collections::VecDeque;
use std::time::Instant;

use crate::app::run::Follower;
use crate::app::timeline::Timeline;
use crate::session::Event;

const LOG_LINES: usize = 5000;

#[derive(Default)]
pub struct Progress {
    pub began: Option<Instant>,
    /// When the steps ended, and the test of their result began.
    pub checking_since: Option<Instant>,
    pub status: String,
    pub timeline: Timeline,
    pub packages: Option<(usize, usize, String)>,
    pub log: VecDeque<String>,
    pub log_path: Option<String>,
    pub notes: Vec<String>,
    pub is_running: bool,
    pub is_cancelling: bool,
    pub follower: Follower,
}

impl Progress {
    pub fn starting(now: Instant) -> Self {
        Self {
            began: Some(now),
            status: "Starting".into(),
            is_running: true,
            ..Self::default()
        }
    }

    pub fn take(&mut self, event: &Event, now: Instant) {
        self.timeline.take(event, now);
        match event {
            Event::Started { log } => self.log_path = log.clone(),
            Event::Status { message } => self.status = message.clone(),
            Event::StepStarted { .. } | Event::StepFinished { .. } => {
                self.status.clear();
                self.packages = None;
            }
            Event::Packages {
                done,
                total,
                message,
            } => {
                self.status.clear();
                self.packages = Some((*done, *total, message.clone()));
            }
            Event::Note { message } => {
                self.notes.push(message.clone());
                self.add_to_log(message);
            }
            Event::Finished | Event::Failed(_) => self.is_running = false,
            Event::Output { line } => self.add_to_log(line),
            Event::Download { .. }
            | Event::Changed
            | Event::Planned { .. }
            | Event::Resolved(_) => {}
        }
    }

    /// Returns whether there is a run to cancel.
    pub fn cancel(&mut self) -> bool {
        self.is_cancelling = self.is_running;
        self.is_running
    }

    fn add_to_log(&mut self, line: &str) {
        self.log.drain(..self.log.len().saturating_sub(LOG_LINES));
        self.log.push_back(line.into());
    }
}
