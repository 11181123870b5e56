//! A run as it goes: the steps with their times, the bars, and the end of the log.

use std::time::Duration;

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::page::Page;
use super::pane::{Pane, cut, label, wrap_or_cut};
use super::style::{self, GOOD, Lines, WARNING};
use crate::app::{Verification, overview};
use crate::base::text;
use crate::steps::{Action, Step};
use crate::ui::wizard::state::Wizard;

/// Fewer lines of the log say nothing.
const FEWEST_LOG_LINES: usize = 3;
/// For the bars and the status.
const LINES_UNDER_THE_STEPS: usize = 4;

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let pane = &mut page.main;
    let total = wizard
        .progress
        .began
        .map(|began| text::whole_seconds(wizard.now - began));
    pane.top
        .push(with_time(pane, vec![], title(wizard).bold(), total));
    pane.gap();
    let steps = steps(pane, wizard);
    let height = if wizard.is_showing_detail {
        1
    } else {
        pane.room().saturating_sub(LINES_UNDER_THE_STEPS).max(1)
    };
    let first = wizard
        .progress
        .timeline
        .durations
        .len()
        .saturating_sub(height / 2)
        .min(steps.len().saturating_sub(height));
    pane.top.extend(steps.into_iter().skip(first).take(height));
    pane.gap();
    let mut signs = signs_of_life(pane, wizard);
    signs.resize(
        (LINES_UNDER_THE_STEPS - 1).min(pane.room()),
        Line::default(),
    );
    pane.top.extend(signs);
    match &mut page.side {
        Some(side) => side.add(|pane| log(pane, wizard, pane.room())),
        None if pane.room() > FEWEST_LOG_LINES && !wizard.progress.log.is_empty() => {
            pane.top.push(pane.section(log_title(wizard)));
            pane.add(|pane| log(pane, wizard, pane.room()));
        }
        None => {}
    }
}

fn title(wizard: &Wizard) -> String {
    let progress = &wizard.progress;
    match progress.timeline.current {
        _ if progress.is_cancelling => "Stopping as soon as it is safe".into(),
        Some((index, _)) => format!("Step {} of {}", index + 1, planned(wizard).len()),
        None if progress.checking_since.is_some() => "Checking the result".into(),
        None => "Getting ready".into(),
    }
}

fn planned(wizard: &Wizard) -> &[Step] {
    wizard
        .proposal
        .as_ref()
        .map_or(&[], |proposal| &proposal.job.plan.steps)
}

/// Each step with its time, and last the test of the GPU where one follows.
pub fn steps(pane: &Pane, wizard: &Wizard) -> Lines {
    let progress = &wizard.progress;
    let has_stopped = !progress.is_running && progress.checking_since.is_none();
    let running = |title: &str, time: Duration| {
        with_time(
            pane,
            vec![style::spinner(wizard)],
            title.to_owned().bold(),
            Some(text::whole_seconds(time)),
        )
    };
    let waiting = |title: &str| with_time(pane, vec![style::dot()], title.to_owned().dim(), None);
    let mut lines = Lines::new();
    for (index, Step { title, .. }) in planned(wizard).iter().enumerate() {
        let began = progress
            .timeline
            .current
            .filter(|(current, _)| *current == index);
        lines.push(match (progress.timeline.durations.get(index), began) {
            (Some(time), _) => with_time(
                pane,
                vec![style::tick()],
                title.clone().into(),
                Some(text::duration(*time)),
            ),
            (None, Some(_)) if has_stopped => {
                with_time(pane, vec![style::cross()], title.clone().bold(), None)
            }
            (None, Some((_, began))) => running(title, wizard.now - began),
            (None, None) => waiting(title),
        });
    }
    if wizard.proposal.is_none()
        || (wizard.selection().is_some() && wizard.verification == Verification::Run)
    {
        let waits_for_reboot = wizard
            .proposal
            .as_ref()
            .is_some_and(|proposal| overview::reboot(proposal).is_some());
        let title = if waits_for_reboot {
            "Test the GPU, once its driver runs"
        } else {
            "Test the GPU"
        };
        lines.push(
            progress
                .checking_since
                .map_or(waiting(title), |since| running(title, wizard.now - since)),
        );
    }
    lines
}

pub fn finished_steps(pane: &Pane, wizard: &Wizard) -> Lines {
    let mut lines = steps(pane, wizard);
    lines.truncate(wizard.progress.timeline.durations.len());
    lines
}

/// `title` after `marks`, cut to leave room for `time` at the right.
fn with_time(
    pane: &Pane,
    mut marks: Vec<Span<'static>>,
    title: Span<'static>,
    time: Option<String>,
) -> Line<'static> {
    let time = time.map(|time| format!(" {time}")).unwrap_or_default();
    let width = pane
        .width()
        .saturating_sub(marks.iter().map(Span::width).sum::<usize>() + time.len());
    marks.push(Span::styled(
        format!("{:width$}", cut(&title.content, width)),
        title.style,
    ));
    marks.push(time.dim());
    marks.into()
}

fn signs_of_life(pane: &Pane, wizard: &Wizard) -> Lines {
    let progress = &wizard.progress;
    let mut lines = Lines::new();
    if let Some(download) = progress.timeline.live_download(wizard.now) {
        lines.push(gauge(
            pane,
            "Download",
            (download.done, download.total),
            &download.amount(),
        ));
        let silence = download
            .silence(wizard.now)
            .map(|words| words.fg(WARNING).bold());
        lines.push(
            vec![
                label(""),
                silence.unwrap_or(download.pace().unwrap_or_default().dim()),
            ]
            .into(),
        );
    }
    if let Some((done, total, message)) = &progress.packages {
        lines.push(gauge(
            pane,
            "Packages",
            (*done as u64, *total as u64),
            message,
        ));
    }
    // A module's build prints nothing for minutes.
    let step = progress
        .timeline
        .current
        .and_then(|(index, _)| planned(wizard).get(index));
    let builds_module = step.is_some_and(|step| matches!(&step.action, Action::Transact(transaction) if transaction.driver_branch.is_some()));
    if !progress.status.is_empty() {
        lines.extend(pane.marked(style::spinner(wizard), &progress.status));
    } else if builds_module && progress.packages.is_some() {
        lines.extend(style::dim(
            pane.prose("Building the driver's module can take several minutes."),
        ));
    }
    lines
}

fn gauge(pane: &Pane, name: &str, share: (u64, u64), words: &str) -> Line<'static> {
    let mut line = Line::from(label(name));
    line.extend(style::bar(share, pane.width() / 4, GOOD));
    line.push_span(format!(
        " {}",
        cut(words, pane.width().saturating_sub(line.width() + 1))
    ));
    line
}

pub fn log_title(wizard: &Wizard) -> &str {
    wizard
        .progress
        .log_path
        .as_deref()
        .filter(|_| wizard.is_showing_detail)
        .unwrap_or("Log")
}

/// Its last `height` lines, or earlier ones once it has been opened and scrolled.
pub fn log(pane: &Pane, wizard: &Wizard, height: usize) -> Lines {
    let log = &wizard.progress.log;
    if !wizard.is_showing_detail {
        let last = log.iter().skip(log.len().saturating_sub(height));
        return last
            .map(|line| cut(line, pane.width()).dim().into())
            .collect();
    }
    let scroll = wizard
        .scroll
        .get()
        .min(log.len().saturating_sub(height / 2));
    let end = log.len() - scroll;
    let shown = log.range(end.saturating_sub(height)..end);
    let lines: Vec<String> = shown
        .flat_map(|line| wrap_or_cut(line, pane.width()))
        .collect();
    wizard.scroll.set(scroll);
    lines[lines.len().saturating_sub(height)..]
        .iter()
        .cloned()
        .map(Line::from)
        .collect()
}
