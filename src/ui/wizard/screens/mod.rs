//! The frame around every screen: where you are above, the keys below.

mod doctor;
mod lists;
mod machine;
mod options;
mod pairing;
mod progress;
mod result;
mod review;
mod widgets;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Wrap};
use widgets::{ACCENT, Page};

use super::state::{Colour, Screen, Wizard};

/// Longer lines than this are hard to read.
const MAX_SIZE: (u16, u16) = (112, 42);
const MIN_SIZE: (u16, u16) = (40, 12);
const WIDTH_FOR_ALL_STAGES: u16 = 76;
const STAGES: [&str; 6] = [
    "Machine", "Pairing", "Options", "Review", "Progress", "Result",
];

pub fn draw(frame: &mut Frame, wizard: &Wizard) {
    let area = frame
        .area()
        .centered(Constraint::Max(MAX_SIZE.0), Constraint::Max(MAX_SIZE.1));
    if area.width < MIN_SIZE.0 || area.height < MIN_SIZE.1 {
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
    if wizard.colour == Colour::Off {
        for cell in &mut frame.buffer_mut().content {
            cell.fg = Color::Reset;
        }
    }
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
    match page.wizard.screen {
        Screen::Machine => machine::draw(page),
        Screen::PickGpu | Screen::PickSystem | Screen::Frameworks => lists::draw(page),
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
        Screen::Machine | Screen::PickGpu | Screen::PickSystem | Screen::Doctor => 0,
        Screen::Pairing | Screen::Frameworks => 1,
        Screen::Options => 2,
        Screen::Review => 3,
        Screen::Progress => 4,
        Screen::Result => 5,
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
    let keys: &[(&str, &str)] = match wizard.screen {
        Screen::Machine => &[("↑↓", "move"), ("Enter", "choose"), ("q", "quit")],
        Screen::Options => &[
            ("↑↓", "move"),
            ("←→", "change"),
            ("Enter", "choose"),
            ("Esc", "back"),
            ("q", "quit"),
        ],
        Screen::Review | Screen::Doctor => &[
            ("↑↓", "scroll"),
            ("←→", "move"),
            ("Enter", "choose"),
            ("Esc", "back"),
            ("q", "quit"),
        ],
        Screen::Progress => &[("↑↓", "scroll the log"), ("q", "stop safely")],
        Screen::Result if wizard.cursor == 0 => {
            &[("↑↓", "scroll"), ("←→", "move"), ("Enter or q", "quit")]
        }
        Screen::Result => &[
            ("↑↓", "scroll"),
            ("←→", "move"),
            ("Enter", "choose"),
            ("q", "quit"),
        ],
        _ => &[
            ("↑↓", "move"),
            ("Enter", "choose"),
            ("Esc", "back"),
            ("q", "quit"),
        ],
    };
    Line::from_iter(
        keys.iter()
            .flat_map(|(key, meaning)| [format!("   {key}").bold(), format!(" {meaning}").dim()]),
    )
}
