//! Watching a run from the command line: bars on a terminal, plain lines in a log, events with `--json`.

use std::io::IsTerminal;
use std::sync::atomic::Ordering;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::{Invocation, print, say};
use crate::app::Proposal;
use crate::apply::cancel_signal;
use crate::base::error::{Error, Result};
use crate::base::text::{
    printable, {self},
};
use crate::session::{Event, Resolved};

const DOWNLOAD: &str =
    "    {bar:28.green} {decimal_bytes}/{decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left";
const PACKAGES: &str = "    {bar:28.green} {pos}/{len} {wide_msg}";

pub enum Ending {
    Finished(Option<Resolved>),
    /// Nothing was changed, and the proposal now has the new plan.
    NeedsConsentAgain(Error),
}

pub fn watch(
    Invocation { args, context, .. }: &Invocation,
    proposal: &mut Proposal,
) -> Result<Ending> {
    let cancelled = cancel_signal()?;
    let mut running = proposal.job.start(&context.host)?;
    let has_bars = std::io::stderr().is_terminal()
        && context
            .host
            .variable("TERM")
            .is_some_and(|term| term != "dumb");
    let mut display = Display {
        bars: has_bars.then(MultiProgress::new),
        is_verbose: args.verbose,
        is_installing: !args.dry_run,
        ..Display::default()
    };
    let mut resolved = None;
    let mut has_changed = false;
    loop {
        if cancelled.load(Ordering::Relaxed) {
            running.cancel();
        }
        let event = match running.events.recv_timeout(Duration::from_millis(50)) {
            Ok(event) => event,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::failed("the run ended without a word"));
            }
        };
        if args.json && !args.dry_run {
            let _ = print(serde_json::to_string(&event)?);
        } else {
            display.show(&event, proposal);
        }
        match event {
            Event::Planned { selection, plan } => proposal.revise(*selection, *plan),
            Event::Resolved(answer) => resolved = Some(answer),
            Event::Changed => has_changed = true,
            Event::Finished => return Ok(Ending::Finished(resolved)),
            Event::Failed(error) if has_changed => return Ok(Ending::NeedsConsentAgain(error)),
            Event::Failed(error) => return Err(error),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Display {
    bars: Option<MultiProgress>,
    download: Option<ProgressBar>,
    packages: Option<ProgressBar>,
    is_verbose: bool,
    is_installing: bool,
    /// In a log, progress is told in tenths.
    told: (u64, usize),
}

impl Display {
    fn show(&mut self, event: &Event, proposal: &Proposal) {
        let plan = &proposal.job.plan;
        match event {
            Event::Status { message } => self.line(message),
            Event::Note { message } => self.line(&format!("note: {message}")),
            Event::Output { line } if self.is_verbose => self.line(&format!("    {line}")),
            Event::Planned { plan: revised, .. } => revised
                .notes
                .iter()
                .filter(|note| !plan.notes.contains(note))
                .for_each(|note| self.line(&format!("note: {note}"))),
            Event::Resolved(resolved) if self.is_installing => {
                resolved.summary().iter().for_each(|line| self.line(line))
            }
            Event::StepStarted { index, title } => {
                self.line(&format!("[{}/{}] {title}", index + 1, plan.steps.len()))
            }
            Event::Download { done, total } => self.download(*done, *total),
            Event::Packages {
                done,
                total,
                message,
            } => self.packages(*done, *total, message),
            Event::StepFinished { .. } | Event::Finished | Event::Failed(_) => {
                self.download
                    .take()
                    .into_iter()
                    .chain(self.packages.take())
                    .for_each(|bar| bar.finish_and_clear());
                self.told.1 = 0;
            }
            _ => {}
        }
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
            None if std::mem::replace(&mut self.told.0, tenth) != tenth => say(format!(
                "    downloaded {} of {}",
                text::bytes(done),
                text::bytes(total)
            )),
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
            None if std::mem::replace(&mut self.told.1, tenth) != tenth => {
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
