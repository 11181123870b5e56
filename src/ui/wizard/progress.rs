//! A run so far, as the progress screen shows it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::app::run::Follower;
use crate::session::Event;

const LOG_LINES: usize = 5000;
const SPEED_WINDOW: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Progress {
    pub status: String,
    pub current: Option<usize>,
    pub step_began: Option<Instant>,
    pub finished: usize,
    pub download: Option<(u64, u64)>,
    pub packages: Option<(usize, usize, String)>,
    pub log: VecDeque<String>,
    pub log_path: Option<String>,
    pub notes: Vec<String>,
    pub is_running: bool,
    pub is_cancelling: bool,
    pub follower: Follower,
    samples: VecDeque<(Instant, u64)>,
}

impl Progress {
    pub fn starting(status: &str) -> Self {
        Self {
            status: status.into(),
            is_running: true,
            ..Self::default()
        }
    }

    pub fn take(&mut self, event: &Event) {
        match event {
            Event::Started { log } => self.log_path = log.clone(),
            Event::Status { message } => self.status = message.clone(),
            Event::StepStarted { index, .. } => {
                self.current = Some(*index);
                self.step_began = Some(Instant::now());
                self.status.clear();
                self.packages = None;
            }
            Event::StepFinished { index } => self.finished = index + 1,
            Event::Download { done, total } => self.add_download_sample(*done, *total),
            Event::Packages {
                done,
                total,
                message,
            } => self.packages = Some((*done, *total, message.clone())),
            Event::Note { message } => {
                self.notes.push(message.clone());
                self.add_to_log(message);
            }
            Event::Finished | Event::Failed(_) => self.is_running = false,
            Event::Output { line } => self.add_to_log(line),
            Event::Changed | Event::Planned { .. } | Event::Resolved(_) => {}
        }
    }

    fn add_download_sample(&mut self, done: u64, total: u64) {
        let earlier = self.download.replace((done, total));
        if earlier.is_some_and(|(_, earlier_total)| earlier_total != total) {
            self.samples.clear();
        }
        self.samples
            .retain(|(time, _)| time.elapsed() < SPEED_WINDOW);
        self.samples.push_back((Instant::now(), done));
    }

    fn add_to_log(&mut self, line: &str) {
        self.log.drain(..self.log.len().saturating_sub(LOG_LINES));
        self.log.push_back(line.into());
    }

    /// Bytes a second and the time left, while a download is moving.
    pub fn speed(&self) -> Option<(u64, Duration)> {
        let (start, first) = self.samples.front()?;
        let (end, last) = self.samples.back()?;
        let (done, total) = self.download?;
        let seconds = (*end - *start).as_secs_f64().max(0.001);
        let speed = (last.saturating_sub(*first) as f64 / seconds) as u64;
        (speed > 0 && done < total)
            .then(|| (speed, Duration::from_secs((total - done).div_ceil(speed))))
    }
}
