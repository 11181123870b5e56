//! How long a run's steps take, and how fast its download goes. The caller brings the clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::base::text;
use crate::session::Event;

const SPEED_WINDOW: Duration = Duration::from_secs(5);
/// A shorter span would show a burst from a buffer as the speed.
const SHORTEST_SPAN: Duration = Duration::from_secs(1);
/// A connection that is refused is given up in 7 s, so the word has to come sooner.
const SILENCE_WORTH_A_WORD: Duration = Duration::from_secs(3);
/// A download that is at work reports ten times a second, with or without new bytes.
const REPORT_GAP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Timeline {
    /// The step that runs, and since when.
    pub current: Option<(usize, Instant)>,
    /// The time of each step that has finished.
    pub durations: Vec<Duration>,
    pub download: Option<Download>,
}

pub struct Download {
    pub done: u64,
    pub total: u64,
    samples: VecDeque<(Instant, u64)>,
    last_moved: Instant,
}

impl Timeline {
    pub fn take(&mut self, event: &Event, now: Instant) {
        match *event {
            Event::StepStarted { index, .. } => self.current = Some((index, now)),
            Event::StepFinished { index } => {
                let began = self.current.take().map_or(now, |(_, began)| began);
                self.durations.resize(index, Duration::ZERO);
                self.durations.push(now - began);
            }
            Event::Download { done, total } => {
                self.download.take_if(|download| download.total != total);
                let download = self
                    .download
                    .get_or_insert_with(|| Download::of(total, now));
                download.note(done, now);
            }
            _ => {}
        }
    }

    pub fn has_begun(&self) -> bool {
        self.current.is_some() || !self.durations.is_empty()
    }

    /// The download, for as long as it is at work.
    pub fn live_download(&self, now: Instant) -> Option<&Download> {
        let download = self.download.as_ref()?;
        let (reported, _) = download.samples.back()?;
        (download.done < download.total && now - *reported < REPORT_GAP).then_some(download)
    }
}

impl Download {
    fn of(total: u64, now: Instant) -> Self {
        Self {
            done: 0,
            total,
            samples: VecDeque::new(),
            last_moved: now,
        }
    }

    fn note(&mut self, done: u64, now: Instant) {
        if done != self.done {
            (self.done, self.last_moved) = (done, now);
        }
        self.samples.retain(|(time, _)| now - *time < SPEED_WINDOW);
        self.samples.push_back((now, done));
    }

    /// Such as `98 MB of 169 MB`.
    pub fn amount(&self) -> String {
        format!("{} of {}", text::bytes(self.done), text::bytes(self.total))
    }

    /// Such as `10 MB/s, 14 s left`.
    pub fn pace(&self) -> Option<String> {
        let ((start, first), (end, last)) = self.samples.front().zip(self.samples.back())?;
        let span = Some(*end - *start).filter(|span| *span >= SHORTEST_SPAN)?;
        let speed = (last.saturating_sub(*first) as f64 / span.as_secs_f64()) as u64;
        let left = self.total.saturating_sub(self.done).checked_div(speed)? + 1;
        Some(format!(
            "{}/s, {} left",
            text::bytes(speed),
            text::whole_seconds(Duration::from_secs(left))
        ))
    }

    /// Such as `No data for 10 s, trying again`.
    pub fn silence(&self, now: Instant) -> Option<String> {
        let silence = now - self.last_moved;
        (silence >= SILENCE_WORTH_A_WORD)
            .then(|| format!("No data for {}, trying again", text::whole_seconds(silence)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resumed_bytes_are_no_speed_and_a_standstill_is_silence() {
        let (mut timeline, start) = (Timeline::default(), Instant::now());
        let mut at = |tenths: u64, done: u64| {
            let now = start + Duration::from_millis(100 * tenths);
            timeline.take(
                &Event::Download {
                    done,
                    total: 200_000_000,
                },
                now,
            );
            let download = timeline.live_download(now).unwrap();
            (download.pace(), download.silence(now))
        };
        assert_eq!(at(0, 40_000_000), (None, None));
        assert_eq!(
            at(20, 60_000_000),
            (Some("10 MB/s, 15 s left".into()), None)
        );
        assert_eq!(
            at(120, 60_000_000),
            (None, Some("No data for 10 s, trying again".into()))
        );
    }
}
