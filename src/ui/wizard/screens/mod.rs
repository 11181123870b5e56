//! The frame around every screen: where you are above, the keys below, and a second pane in a wide window.

mod dashboard;
mod dialog;
mod doctor;
mod ending;
mod help;
mod lists;
mod obstacle;
mod page;
mod pane;
mod plan;
mod progress;
mod review;
mod start;
mod stopped;
mod style;

use page::Page;
use pane::Pane;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::{Color, Modifier, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Wrap};
use style::{COMMAND, GOOD};

use super::buttons::run_label;
use super::confirmation::Sight;
use super::obstacle::Kind;
use super::state::{Colour, Screen, Symbols, Wizard};

/// Longer lines than this are hard to read.
const MAX_SIZE: (u16, u16) = (170, 50);
const MIN_SIZE: (u16, u16) = (40, 12);
const WIDTH_FOR_TWO_PANES: u16 = 100;
const WIDTH_FOR_ALL_STAGES: u16 = 52;

pub fn has_room(window: Size) -> bool {
    window.width >= MIN_SIZE.0 && window.height >= MIN_SIZE.1
}

pub fn draw(frame: &mut Frame, wizard: &Wizard) {
    wizard.confirmation.note_sight(Sight::NotDrawn);
    let area = frame
        .area()
        .centered(Constraint::Max(MAX_SIZE.0), Constraint::Max(MAX_SIZE.1));
    if !has_room(area.as_size()) {
        let notice = format!(
            "Enlarge the window to {}x{}, or press q.",
            MIN_SIZE.0, MIN_SIZE.1
        );
        return frame.render_widget(Paragraph::new(notice).wrap(Wrap { trim: true }), area);
    }
    let [boxes, footer] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
    let mut page = open_panes(frame, wizard, boxes);
    fill(&mut page, area);
    page.main.render(frame);
    page.side.into_iter().for_each(|side| side.render(frame));
    if let Some(dialog) = wizard.dialog.filter(|_| !wizard.is_showing_help) {
        dialog::draw(frame, wizard, dialog, boxes);
    }
    frame.render_widget(help::footer(wizard, footer.width.into()), footer);
    fit_the_terminal(frame, wizard);
}

fn open_panes<'a>(frame: &mut Frame, wizard: &'a Wizard, area: Rect) -> Page<'a> {
    let mut open = |block: Block, area: Rect| {
        let pane = Pane::new(block.inner(area));
        frame.render_widget(block, area);
        pane
    };
    let main_block = |area: Rect| {
        border(area)
            .title(" cuda-wizard ".bold().not_dim().fg(GOOD))
            .title(stages(wizard, area).right_aligned())
    };
    let Some(title) = side_title(wizard).filter(|_| area.width >= WIDTH_FOR_TWO_PANES) else {
        return Page {
            wizard,
            main: open(main_block(area), area),
            side: None,
        };
    };
    let [left, right] =
        Layout::horizontal([Constraint::Percentage(57), Constraint::Fill(1)]).areas(area);
    let side_block = border(right).title(format!(" {title} ").bold().not_dim());
    Page {
        wizard,
        main: open(main_block(left), left),
        side: Some(open(side_block, right)),
    }
}

fn border(area: Rect) -> Block<'static> {
    let margin = if area.width < 60 { 1 } else { 2 };
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Style::new().dim())
        .padding(Padding::new(margin, margin, 1, 0))
}

/// `None` for a screen that takes the whole width.
fn side_title(wizard: &Wizard) -> Option<&'static str> {
    if wizard.is_showing_help || wizard.is_showing_detail || wizard.machine.is_none() {
        return None;
    }
    Some(match wizard.screen {
        // Those steps have long commands.
        Screen::Obstacle if matches!(wizard.obstacle.as_ref()?.kind, Kind::OwnDriver(_)) => {
            return None;
        }
        Screen::Start | Screen::Pairings | Screen::Drivers | Screen::Goals | Screen::Options => {
            "The plan"
        }
        Screen::Obstacle
        | Screen::PickGpu
        | Screen::PickSystem
        | Screen::Toolkit(_)
        | Screen::Removals => "This machine",
        Screen::Dashboard => "Right now",
        Screen::History => "The run",
        Screen::Doctor => "From the card to your program",
        Screen::Review if wizard.has_steps() => "Step by step",
        Screen::Review => "This machine",
        Screen::Progress => "Log",
        Screen::Stopped if wizard.stop.error.is_none() => "What is left",
        Screen::Stopped => "Steps",
        Screen::Ending => "Details",
    })
}

fn fill(page: &mut Page, window: Rect) {
    if page.wizard.is_showing_help {
        return help::draw(page);
    }
    match page.wizard.screen {
        Screen::Start => start::draw(page),
        Screen::Obstacle => obstacle::draw(page),
        Screen::Dashboard => dashboard::draw(page),
        Screen::Doctor => doctor::draw(page),
        Screen::Review => review::draw(page, window),
        Screen::Progress => progress::draw(page),
        Screen::Stopped => stopped::draw(page),
        Screen::Ending => ending::draw(page),
        _ => lists::draw(page),
    }
}

/// Empty on the screens that are no part of a run.
fn stages(wizard: &Wizard, area: Rect) -> Line<'static> {
    let current = match wizard.screen {
        Screen::Start if wizard.machine.is_some() => 0,
        Screen::Pairings
        | Screen::Drivers
        | Screen::Goals
        | Screen::PickGpu
        | Screen::PickSystem => 0,
        Screen::Review | Screen::Options => 1,
        Screen::Progress | Screen::Stopped if wizard.proposal.is_some() => 2,
        Screen::Ending if wizard.proposal.is_some() => 3,
        _ => return Line::default(),
    };
    let run = if current == 0 {
        "Install"
    } else {
        run_label(wizard)
    };
    let stages = ["Choose", "Review", run, "Finish"];
    if area.width < WIDTH_FOR_ALL_STAGES {
        return format!(" {} ", stages[current]).bold().not_dim().into();
    }
    let mut line = Line::default();
    for (index, name) in stages.iter().enumerate() {
        let name = Span::from(format!("{name} "));
        line.push_span(if index == 0 { " " } else { "› " });
        line.push_span(if index == current {
            name.bold().not_dim()
        } else {
            name
        });
    }
    line
}

fn fit_the_terminal(frame: &mut Frame, wizard: &Wizard) {
    for cell in &mut frame.buffer_mut().content {
        if wizard.colour == Colour::Off {
            // A command still has to stand out from the words around it.
            if cell.fg == COMMAND {
                cell.modifier.insert(Modifier::UNDERLINED);
            }
            cell.fg = Color::Reset;
        }
        if wizard.symbols == Symbols::Basic
            && let Some(basic) = style::basic_symbol(cell.symbol())
        {
            cell.set_symbol(basic);
        }
    }
}
