//! Watching a run from the command line: bars on a terminal, plain lines in a log, events with `--json`.

use std::io::IsTerminal;
use std::sync::atomic::Ordering;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::super::output::say;
use super::Invocation;
use crate::app::Proposal;
use crate::app::run::{Ending, Follower, Update};
use crate::apply::{Work, cancel_signal};
use crate::base::error::{Error, Result};
use crate::base::text::{self, printable};
use crate::session::Event;
use crate::ui::json;

const DOWNLOAD: &str =
    "    {bar:28.green} {decimal_bytes}/{decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left";
const PACKAGES: &str = "    {bar:28.green} {pos}/{len} {wide_msg}";

pub fn watch(invocation: &Invocation, proposal: &mut Proposal) -> Result<Ending> {
    let cancelled = cancel_signal()?;
    let mut running = proposal.job.start(&invocation.context.host)?;
    let mut display = Display::new(invocation, &proposal.job.work);
    let mut follower = Follower::default();
    loop {
        if cancelled.load(Ordering::Relaxed) {
            running.cancel();
        }
        let event = match running.events.recv_timeout(Duration::from_millis(50)) {
            Ok(event) => event,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::failed("the run ended without giving a result"));
            }
        };
        display.show(&event, proposal);
        match follower.take(proposal, event) {
            Update::Nothing => {}
            Update::Notes(notes) => display.notes(&notes),
            Update::Ended(ending) => return Ok(ending),
        }
    }
}

#[derive(Default)]
struct Display {
    bars: Option<MultiProgress>,
    download: Option<ProgressBar>,
    packages: Option<ProgressBar>,
    is_json: bool,
    is_verbose: bool,
    is_installing: bool,
    /// In a log, progress is told in tenths. These are the last that were told.
    download_tenth: u64,
    packages_tenth: usize,
}

impl Display {
    fn new(Invocation { args, context, .. }: &Invocation, work: &Work) -> Self {
        let is_installing = !matches!(work, Work::Resolve);
        let term = context.host.variable("TERM");
        let has_bars = std::io::stderr().is_terminal() && term.is_some_and(|term| term != "dumb");
        Self {
            bars: has_bars.then(MultiProgress::new),
            is_json: args.json && is_installing,
            is_verbose: args.verbose,
            is_installing,
            ..Self::default()
        }
    }

    fn show(&mut self, event: &Event, proposal: &Proposal) {
        if self.is_json {
            let _ = json::print_event(&event.into());
            return;
        }
        match event {
            Event::Status { message } => self.line(message),
            Event::Note { message } => self.line(&format!("note: {message}")),
            Event::Output { line } if self.is_verbose => self.line(&format!("    {line}")),
            Event::Resolved(resolved) if self.is_installing => {
                for line in resolved.summary() {
                    self.line(&line);
                }
            }
            Event::StepStarted { index, title } => {
                let total = proposal.job.plan.steps.len();
                self.line(&format!("[{}/{total}] {title}", index + 1));
            }
            Event::Download { done, total } => self.download(*done, *total),
            Event::Packages {
                done,
                total,
                message,
            } => self.packages(*done, *total, message),
            Event::StepFinished { .. } | Event::Finished | Event::Failed(_) => self.clear_bars(),
            _ => {}
        }
    }

    fn notes(&self, notes: &[String]) {
        if self.is_json {
            return;
        }
        for note in notes {
            self.line(&format!("note: {note}"));
        }
    }

    fn clear_bars(&mut self) {
        for bar in self.download.take().into_iter().chain(self.packages.take()) {
            bar.finish_and_clear();
        }
        self.packages_tenth = 0;
    }

    fn line(&self, line: &str) {
        match &self.bars {
            Some(bars) => bars.suspend(|| say(printable(line))),
            None => say(printable(line)),
        }
    }

    fn download(&mut self, done: u64, total: u64) {
        let tenth = done * 10 / total.max(1);
        match &self.bars {
            Some(bars) => {
                let bar = self
                    .download
                    .get_or_insert_with(|| bars.add(bar(DOWNLOAD).with_position(done)));
                bar.set_length(total);
                bar.set_position(done);
            }
            None if tenth != self.download_tenth => {
                self.download_tenth = tenth;
                say(format!(
                    "    downloaded {} of {}",
                    text::bytes(done),
                    text::bytes(total)
                ));
            }
            None => {}
        }
    }

    fn packages(&mut self, done: usize, total: usize, message: &str) {
        let tenth = done * 10 / total.max(1);
        match &self.bars {
            Some(bars) => {
                let bar = self.packages.get_or_insert_with(|| bars.add(bar(PACKAGES)));
                bar.set_length(total as u64);
                bar.set_position(done as u64);
                bar.set_message(printable(message));
            }
            None if tenth != self.packages_tenth => {
                self.packages_tenth = tenth;
                say(format!("    {done} of {}", text::count(total, "package")))
            }
            None => {}
        }
    }
}

fn bar(template: &str) -> ProgressBar {
    ProgressBar::no_length()
        .with_style(ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()))
}
