//! A run as it goes: the steps, the bars and the log.

use std::time::Duration;

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::widgets::{ACCENT, Page, spinner};
use crate::base::text;
use crate::steps::{Action, Step};
use crate::ui::wizard::progress::Progress;

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let progress = &wizard.progress;
    let steps: &[Step] = match &wizard.proposal {
        Some(proposal) if proposal.job.changes_machine() => &proposal.job.plan.steps,
        _ => &[],
    };
    page.top.push(title(progress, steps).bold().into());
    if progress.status.is_empty() {
        page.top.push(Line::default());
    } else {
        page.top
            .extend(page.marked(spinner(wizard), &progress.status));
    }
    page.buttons();
    draw_steps(page, steps);
    page.top.push(Line::default());
    page.top.push(download_bar(page).unwrap_or_default());
    page.top.push(packages_bar(page).unwrap_or_default());
    if wizard.is_showing_detail {
        draw_log(page);
    } else {
        draw_signs_of_life(page, steps);
    }
}

/// A module's build prints nothing for minutes, so the time is shown too.
fn draw_signs_of_life(page: &mut Page, steps: &[Step]) {
    let progress = &page.wizard.progress;
    if progress.finished >= steps.len() {
        return;
    }
    let Some((current, began)) = progress.current.zip(progress.step_began) else {
        return;
    };
    let elapsed = humantime::format_duration(Duration::from_secs(began.elapsed().as_secs()));
    let is_driver = matches!(&steps[current].action, Action::Transact(transaction) if transaction.driver_branch.is_some());
    page.top.push(Line::default());
    page.top
        .push(format!("This step has run for {elapsed}.").into());
    if is_driver {
        page.top
            .push("Building the driver's module can take several minutes.".into());
    }
    page.top.extend(
        progress
            .log
            .back()
            .map(|line| Line::from(text::printable(line)).dim()),
    );
}

fn title(progress: &Progress, steps: &[Step]) -> String {
    if progress.is_cancelling {
        return "Stopping as soon as it is safe".into();
    }
    match progress.current {
        Some(current) if progress.finished < steps.len() => {
            format!("Step {} of {}", current + 1, steps.len())
        }
        _ => "Working".into(),
    }
}

/// In at most half of the room, with the current step in the middle.
fn draw_steps(page: &mut Page, steps: &[Step]) {
    let progress = &page.wizard.progress;
    let height = if page.wizard.is_showing_detail {
        1
    } else {
        (page.room() / 2).max(1)
    };
    let first = progress
        .finished
        .saturating_sub(height / 2)
        .min(steps.len().saturating_sub(height));
    for (index, step) in steps.iter().enumerate().skip(first).take(height) {
        let title = text::printable(&step.title);
        let line = if index < progress.finished {
            Line::from(vec!["✓ ".fg(ACCENT), title.into()])
        } else if progress.current == Some(index) {
            Line::from(vec![spinner(page.wizard), title.bold()])
        } else {
            format!("· {title}").dim().into()
        };
        page.top.push(line);
    }
}

fn download_bar(page: &Page) -> Option<Line<'static>> {
    let progress = &page.wizard.progress;
    let (done, total) = progress.download?;
    let mut words = format!("{} of {}", text::bytes(done), text::bytes(total));
    if let Some((speed, left)) = progress.speed() {
        let left = humantime::format_duration(left);
        words.push_str(&format!(", {}/s, {left} left", text::bytes(speed)));
    }
    Some(bar(page, "Download", done, total, words))
}

fn packages_bar(page: &Page) -> Option<Line<'static>> {
    let (done, total, message) = page.wizard.progress.packages.as_ref()?;
    let words = format!("{done} of {total}  {}", text::printable(message));
    Some(bar(page, "Packages", *done as u64, *total as u64, words))
}

fn draw_log(page: &mut Page) {
    let wizard = page.wizard;
    let progress = &wizard.progress;
    let label = format!("── {} ", progress.log_path.as_deref().unwrap_or("Log"));
    let rule = format!("{label:─<0$}", page.width());
    page.top.push(rule.dim().into());
    let room = page.room();
    let hidden = progress.log.len().saturating_sub(room);
    let scroll = wizard.scroll.get().min(hidden);
    wizard.scroll.set(scroll);
    for line in progress.log.iter().skip(hidden - scroll).take(room) {
        page.top.push(Line::from(text::printable(line)).dim());
    }
}

fn bar(page: &Page, name: &str, done: u64, total: u64, words: String) -> Line<'static> {
    let width = page.width() / 3;
    let filled = (done.min(total) * width as u64 / total.max(1)) as usize;
    Line::from(vec![
        format!("{name}  ").into(),
        "█".repeat(filled).fg(ACCENT),
        "░".repeat(width - filled).dim(),
        format!("  {words}").into(),
    ])
}
