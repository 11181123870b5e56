//! A run in plain output: each step once, with its time. A terminal gets bars while a step runs.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use crossterm::style::Stylize;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::app::timeline::{Download, Timeline};
use crate::base::text::{self, printable};
use crate::session::Event;
use crate::steps::Plan;
use crate::ui::output::{can_draw, has_colour, say, say_prose};

const STEP: &str = "{spinner:.green} {wide_msg}";
const BAR: &str = "  {bar:28.green} {wide_msg}";
const SPIN_EVERY: Duration = Duration::from_millis(120);
/// How often a log hears of a download.
const LOG_EVERY: Duration = Duration::from_secs(10);

pub struct Display {
    /// `None` in a log.
    bars: Option<Bars>,
    is_verbose: bool,
    is_installing: bool,
    /// Such as `[2/8] Add NVIDIA's repository`, while that step runs.
    step: Option<String>,
    /// In a log, the step's line still waits for its time.
    is_line_open: bool,
    last_logged: Instant,
}

#[derive(Default)]
struct Bars {
    all: MultiProgress,
    step: Option<ProgressBar>,
    download: Option<ProgressBar>,
    packages: Option<ProgressBar>,
}

impl Display {
    pub fn new(is_verbose: bool, is_installing: bool) -> Self {
        Self {
            bars: can_draw(&io::stderr()).then(Bars::default),
            is_verbose,
            is_installing,
            step: None,
            is_line_open: false,
            last_logged: Instant::now(),
        }
    }

    /// `timeline` has already taken `event`.
    pub fn show(&mut self, event: &Event, plan: &Plan, timeline: &Timeline) {
        match event {
            Event::Status { message } => self.line(message),
            Event::Note { message } => self.line(&format!("note: {message}")),
            Event::Output { line } if self.is_verbose => self.line(&format!("  | {line}")),
            Event::Resolved(resolved) if self.is_installing => {
                resolved.summary().iter().for_each(|line| self.line(line));
            }
            Event::StepStarted { index, title } => {
                self.start_step(format!(
                    "[{}/{}] {}",
                    index + 1,
                    plan.steps.len(),
                    printable(title)
                ));
            }
            Event::StepFinished { .. } => self.end_step(timeline.durations.last().copied()),
            Event::Finished | Event::Failed(_) => self.end_step(None),
            Event::Download { .. } => self.download(timeline.live_download(Instant::now())),
            Event::Packages {
                done,
                total,
                message,
            } => {
                if let Some(Bars { all, packages, .. }) = &mut self.bars {
                    let words = format!("{done} of {total}  {}", printable(message));
                    set(packages, all, (*done as u64, *total as u64), words);
                }
            }
            _ => {}
        }
    }

    pub fn notes(&mut self, notes: &[String]) {
        for note in notes {
            self.line(&format!("note: {note}"));
        }
    }

    /// A log gets the title at once, so that it shows where a run hangs.
    fn start_step(&mut self, step: String) {
        match &mut self.bars {
            Some(bars) => {
                let spinner = bars.all.insert(0, bar(STEP).with_message(step.clone()));
                spinner.enable_steady_tick(SPIN_EVERY);
                bars.step = Some(spinner);
            }
            None => {
                let _ = write!(io::stderr(), "{step}");
                (self.is_line_open, self.last_logged) = (true, Instant::now());
            }
        }
        self.step = Some(step);
    }

    /// `time` is `None` for a step that did not finish.
    fn end_step(&mut self, time: Option<Duration>) {
        let step = self.step.take();
        let Some(bars) = &mut self.bars else {
            return match (
                time.map(text::duration),
                std::mem::take(&mut self.is_line_open),
            ) {
                (Some(time), true) => say(format!(" ({time})")),
                (Some(time), false) => say(format!("  done in {time}")),
                (None, true) => say(""),
                (None, false) => {}
            };
        };
        for bar in [&mut bars.step, &mut bars.download, &mut bars.packages]
            .into_iter()
            .filter_map(Option::take)
        {
            bar.finish_and_clear();
            bars.all.remove(&bar);
        }
        if let Some(step) = step {
            bars.all.suspend(|| say(ended_step(&step, time)));
        }
    }

    fn line(&mut self, line: &str) {
        if std::mem::take(&mut self.is_line_open) {
            say("");
        }
        match &self.bars {
            Some(bars) => bars.all.suspend(|| say_prose(&printable(line))),
            None => say(printable(line)),
        }
    }

    fn download(&mut self, download: Option<&Download>) {
        let Some(download) = download else {
            return self
                .bars
                .iter_mut()
                .filter_map(|bars| bars.download.take())
                .for_each(|bar| bar.finish_and_clear());
        };
        let news = download.silence(Instant::now()).or(download.pace());
        let words = [Some(download.amount()), news]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("  ");
        match &mut self.bars {
            Some(bars) => set(
                &mut bars.download,
                &bars.all,
                (download.done, download.total),
                words,
            ),
            None if self.last_logged.elapsed() >= LOG_EVERY => {
                self.last_logged = Instant::now();
                self.line(&format!("  {words}"));
            }
            None => {}
        }
    }
}

fn ended_step(step: &str, time: Option<Duration>) -> String {
    match (time.map(text::duration), has_colour(&io::stderr())) {
        (Some(time), true) => format!(
            "{} {step} {}",
            "+".dark_green().bold(),
            format!("({time})").dim()
        ),
        (Some(time), false) => format!("+ {step} ({time})"),
        (None, true) => format!("{} {step}", "x".dark_red().bold()),
        (None, false) => format!("x {step}"),
    }
}

fn set(
    slot: &mut Option<ProgressBar>,
    all: &MultiProgress,
    (done, total): (u64, u64),
    words: String,
) {
    let bar = slot.get_or_insert_with(|| all.add(bar(BAR)));
    bar.set_length(total);
    bar.set_position(done);
    bar.set_message(words);
}

fn bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    ProgressBar::no_length().with_style(style)
}
