//! A run as it goes: the steps, the bars and the log.

use ratatui::style::Stylize;
use ratatui::text::Line;

use super::widgets::{ACCENT, Page, spinner};
use crate::base::text;

pub fn draw(page: &mut Page) {
    let (wizard, progress) = (page.wizard, &page.wizard.progress);
    let proposal = wizard
        .proposal
        .as_ref()
        .filter(|proposal| proposal.job.changes_machine());
    let steps = proposal.map_or(&[][..], |proposal| &proposal.job.plan.steps);
    let title = match progress.current {
        _ if progress.is_cancelling => "Stopping".into(),
        Some(current) if progress.finished < steps.len() => {
            format!("Step {} of {}", current + 1, steps.len())
        }
        _ => "Working".into(),
    };
    page.top.push(title.bold().into());
    page.top.extend(if progress.status.is_empty() {
        vec![Line::default()]
    } else {
        page.marked(spinner(wizard), &progress.status)
    });

    let height = (page.room() / 2).max(1);
    let first = progress
        .finished
        .saturating_sub(height / 2)
        .min(steps.len().saturating_sub(height));
    page.top.extend(
        steps.iter().enumerate().skip(first).take(height).map(
            |(index, step)| match text::printable(&step.title) {
                title if index < progress.finished => {
                    Line::from(vec!["✓ ".fg(ACCENT), title.into()])
                }
                title if progress.current == Some(index) => {
                    Line::from(vec![spinner(wizard), title.bold()])
                }
                title => format!("· {title}").dim().into(),
            },
        ),
    );

    let speed = progress
        .speed()
        .map(|(speed, left)| {
            format!(
                ", {}/s, {} left",
                text::bytes(speed),
                humantime::format_duration(left)
            )
        })
        .unwrap_or_default();
    let download = progress.download.map(|(done, total)| {
        bar(
            page,
            "Download",
            done,
            total,
            format!("{} of {}{speed}", text::bytes(done), text::bytes(total)),
        )
    });
    let packages = progress.packages.as_ref().map(|(done, total, message)| {
        bar(
            page,
            "Packages",
            *done as u64,
            *total as u64,
            format!("{done} of {total}  {}", text::printable(message)),
        )
    });
    page.top.extend([
        Line::default(),
        download.unwrap_or_default(),
        packages.unwrap_or_default(),
    ]);

    let label = format!("── {} ", progress.log_path.as_deref().unwrap_or("Log"));
    page.top
        .push(format!("{label:─<0$}", page.width()).dim().into());
    let hidden = progress.log.len().saturating_sub(page.room());
    wizard.scroll.set(wizard.scroll.get().min(hidden));
    page.top.extend(
        progress
            .log
            .iter()
            .skip(hidden - wizard.scroll.get())
            .take(page.room())
            .map(|line| Line::from(text::printable(line)).dim()),
    );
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
