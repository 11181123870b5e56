//! The frame around every screen: where you are above, the keys below.

mod doctor;
mod help;
mod lists;
mod options;
mod pairing;
mod progress;
mod result;
mod review;
mod start;
mod widgets;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Wrap};
use widgets::{ACCENT, Page};

use super::confirmation::Sight;
use super::state::{Colour, Screen, Symbols, Wizard};

/// Longer lines than this are hard to read.
const MAX_SIZE: (u16, u16) = (112, 42);
const MIN_SIZE: (u16, u16) = (40, 12);
const WIDTH_FOR_ALL_STAGES: u16 = 56;
const STAGES: [&str; 4] = ["Choose", "Review", "Install", "Result"];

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
    let [boxed, footer] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
    let block = border(wizard.screen, area);
    let mut page = Page::new(block.inner(boxed), wizard);
    frame.render_widget(block, boxed);
    fill(&mut page);
    page.render(frame);
    frame.render_widget(keys(wizard), footer);
    for cell in &mut frame.buffer_mut().content {
        if wizard.colour == Colour::Off {
            cell.fg = Color::Reset;
        }
        if wizard.symbols == Symbols::Basic
            && let Some(basic) = basic_symbol(cell.symbol())
        {
            cell.set_symbol(basic);
        }
    }
}

/// For those that the Linux console's fonts may lack.
fn basic_symbol(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "╭" => "┌",
        "╮" => "┐",
        "╰" => "└",
        "╯" => "┘",
        "▸" | "›" => ">",
        "✓" => "+",
        "✗" => "x",
        "⠋" | "⠴" => "/",
        "⠙" | "⠦" => "|",
        "⠸" | "⠇" => "\\",
        _ => return None,
    })
}

fn border(screen: Screen, area: Rect) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(ratatui::style::Style::new().dim())
        .padding(Padding::new(2, 2, 1, 0))
        .title(" cuda-wizard ".bold().not_dim().fg(ACCENT))
        .title(stages(screen, area).right_aligned())
}

fn fill(page: &mut Page) {
    if page.wizard.is_showing_help {
        return help::draw(page);
    }
    match page.wizard.screen {
        Screen::Start => start::draw(page),
        Screen::Status => start::draw_status(page),
        Screen::PickGpu | Screen::PickSystem | Screen::Goals => lists::draw(page),
        Screen::Pairing => pairing::draw(page),
        Screen::Options => options::draw(page),
        Screen::Review => review::draw(page),
        Screen::Doctor => doctor::draw(page),
        Screen::Progress => progress::draw(page),
        Screen::Result => result::draw(page),
    }
}

fn stages(screen: Screen, area: Rect) -> Line<'static> {
    let current = match screen {
        Screen::Review => 1,
        Screen::Progress => 2,
        Screen::Result => 3,
        _ => 0,
    };
    if area.width < WIDTH_FOR_ALL_STAGES {
        let name = format!("{} ", STAGES[current]);
        return Line::from(vec![" ".into(), name.bold().not_dim()]);
    }
    let mut line = Line::default();
    for (index, name) in STAGES.iter().enumerate() {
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

fn keys(wizard: &Wizard) -> Line<'static> {
    let keys = if wizard.is_showing_help {
        vec![("Any key", "closes the help")]
    } else {
        help::keys(wizard)
    };
    Line::from_iter(
        keys.iter()
            .flat_map(|(key, meaning)| [format!("  {key}").bold(), format!(" {meaning}").dim()]),
    )
}
