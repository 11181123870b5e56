//! The first screen of a machine that is set up: its GPUs as they work, its health, and what can be done.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::page::{Page, after_a_gap};
use super::pane::{Pane, cut};
use super::style::{self, GOOD, Lines, WARNING};
use super::{doctor, lists};
use crate::app::status::Status;
use crate::base::text;
use crate::detect::monitor::Reading;
use crate::ui::wizard::menus::items;
use crate::ui::wizard::state::Wizard;

const HOT_CELSIUS: u32 = 85;
const NAME_WIDTH: usize = 20;
/// Of a GPU's line, without its bars.
const FIGURES_WIDTH: usize = NAME_WIDTH + 31;

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let Some(status) = &wizard.health.status else {
        return;
    };
    let pane = &mut page.main;
    pane.top
        .push(cut(&status.machine.title(), pane.width()).bold().into());
    let Some(side) = &mut page.side else {
        let overview = [
            after_a_gap(gpus(pane, &wizard.readings)),
            after_a_gap(doctor::chain(pane, wizard)),
            summary(pane, status),
            notes(pane, status),
        ]
        .concat();
        let room = pane.room().saturating_sub(items(wizard).len() + 1);
        pane.top.extend(overview.into_iter().take(room));
        pane.gap();
        return page.list(|_| Vec::new());
    };
    side.add(|pane| right_now(pane, wizard));
    pane.add(|pane| notes(pane, status));
    pane.gap();
    page.list(|_| Vec::new());
    let pane = &mut page.main;
    pane.add(|pane| {
        after_a_gap(
            [
                vec![pane.section("Installed")],
                pane.rows(&status.rows()[1..]),
            ]
            .concat(),
        )
    });
    if let Some(last) = wizard.health.runs.first() {
        let title = format!("The last run, {} UTC", last.minute());
        let lines = after_a_gap([vec![pane.section(&title)], lists::run(pane, last)].concat());
        if lines.len() <= pane.room() {
            pane.top.extend(lines);
        }
    }
}

fn right_now(pane: &Pane, wizard: &Wizard) -> Lines {
    let mut gpus = gpus(pane, &wizard.readings);
    if gpus.is_empty() {
        gpus = style::dim(pane.prose("The driver gives no live figures."));
    }
    [
        gpus,
        vec![Line::default(), pane.section("Health")],
        doctor::checklist(pane, wizard),
    ]
    .concat()
}

fn notes(pane: &Pane, status: &Status) -> Lines {
    let reboot = status
        .is_reboot_due
        .then(|| pane.marked(style::half(), "The driver waits for a reboot."));
    [
        reboot.unwrap_or_default(),
        pane.notes(style::dot(), &status.notes),
    ]
    .concat()
}

/// What the rows of the list do not name.
fn summary(pane: &Pane, status: &Status) -> Lines {
    let cudnn = status
        .machine
        .cudnn
        .iter()
        .map(|cudnn| format!("cuDNN {}", cudnn.version.truncated(3)));
    let components = status
        .components
        .iter()
        .map(|component| component.name.clone());
    let wishes = status
        .machine
        .setup
        .wishes
        .iter()
        .flat_map(|wishes| &wishes.goals);
    let goals = text::list(wishes.map(|goal| &goal.title), "and");
    let mut rows = vec![
        ("Also has", text::list(cudnn.chain(components), "and")),
        ("Set up for", goals),
    ];
    rows.retain(|(_, value)| !value.is_empty());
    pane.rows(&rows)
}

/// One line for each GPU where that fits, and else its name over its figures.
fn gpus(pane: &Pane, readings: &[Reading]) -> Lines {
    let is_one_line =
        pane.width() >= FIGURES_WIDTH + 10 && (readings.len() > 2 || pane.width() > 70);
    let mut lines = Lines::new();
    for reading in readings {
        if is_one_line {
            let bar_width = (pane.width() - FIGURES_WIDTH) / 2;
            let name = format!("{:NAME_WIDTH$} ", cut(&reading.name, NAME_WIDTH));
            lines.push(
                [
                    vec![name.into()],
                    memory(reading, bar_width),
                    load(reading, bar_width),
                    heat(reading),
                ]
                .concat()
                .into(),
            );
            continue;
        }
        let bar_width = pane.width().saturating_sub(26);
        lines.push(
            [vec![format!("{}  ", reading.name).bold()], heat(reading)]
                .concat()
                .into(),
        );
        lines.push(
            [vec!["Memory ".dim()], memory(reading, bar_width)]
                .concat()
                .into(),
        );
        lines.push(
            [vec!["Load   ".dim()], load(reading, bar_width)]
                .concat()
                .into(),
        );
    }
    lines
}

fn memory(reading: &Reading, width: usize) -> Vec<Span<'static>> {
    let Some((used, total)) = reading.memory else {
        return vec!["not known ".dim()];
    };
    // A card is known by its size in these units.
    let gibibytes = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    let figures = format!(" {:4.1} of {:.0} GiB  ", gibibytes(used), gibibytes(total));
    [
        &style::bar((used, total), width, GOOD)[..],
        &[figures.into()],
    ]
    .concat()
}

fn load(reading: &Reading, width: usize) -> Vec<Span<'static>> {
    let Some(percent) = reading.load_percent else {
        return vec!["not known ".dim()];
    };
    [
        &style::bar((percent.into(), 100), width, GOOD)[..],
        &[format!(" {percent:3}% ").into()],
    ]
    .concat()
}

fn heat(reading: &Reading) -> Vec<Span<'static>> {
    let span = |celsius| match Span::from(format!("{celsius:3} °C")) {
        span if celsius >= HOT_CELSIUS => span.fg(WARNING).bold(),
        span => span,
    };
    Vec::from_iter(reading.celsius.map(span))
}
