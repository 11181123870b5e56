//! A question on top of a screen: the risks of a plan, or whether to reboot now.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Modifier, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Padding};

use super::page::{buttons, notice};
use super::pane::Pane;
use super::review::TOO_SMALL;
use super::style::{self, Lines, WARNING};
use crate::ui::wizard::confirmation::Sight;
use crate::ui::wizard::state::{Dialog, Wizard};

const WIDEST: u16 = 74;
/// The border, and an empty line above the text.
const FRAME_LINES: u16 = 3;

pub fn draw(frame: &mut Frame, wizard: &Wizard, dialog: Dialog, screen: Rect) {
    let (title, warnings) = match dialog {
        Dialog::Risks => (" Before you go on ", wizard.risks()),
        Dialog::Reboot => (
            " Reboot now? ",
            vec!["Save your work first. This ends the programs of every user.".into()],
        ),
    };
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Style::new().fg(WARNING))
        .padding(Padding::new(2, 2, 1, 0))
        .title(title.bold());
    let column = screen.centered_horizontally(Constraint::Max(WIDEST));
    let lines = contents(&Pane::new(block.inner(column)), wizard, &warnings);
    let height = u16::try_from(lines.len())
        .unwrap_or(u16::MAX)
        .saturating_add(FRAME_LINES);
    // Low on the screen, so that the plan's table stays in view.
    let rows = [
        Constraint::Fill(4),
        Constraint::Max(height),
        Constraint::Fill(1),
    ];
    let [_, area, _] = Layout::vertical(rows).areas(column);
    let mut pane = Pane::new(block.inner(area));
    let fits = height <= screen.height;
    pane.top = if fits { lines } else { pane.prose(TOO_SMALL) };
    if !fits {
        wizard.confirmation.note_sight(Sight::DoesNotFit);
    }
    frame
        .buffer_mut()
        .set_style(screen, Style::new().add_modifier(Modifier::DIM));
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    pane.render(frame);
}

/// A notice takes the place of the empty line above the buttons, so that the dialog does not jump.
fn contents(pane: &Pane, wizard: &Wizard, warnings: &[String]) -> Lines {
    let warnings: Vec<Lines> = warnings
        .iter()
        .map(|warning| pane.marked(style::warning(), warning))
        .collect();
    let mut notice = notice(pane, wizard);
    notice.resize(notice.len().max(1), Line::default());
    [
        warnings.join(&Line::default()),
        notice,
        buttons(pane, wizard),
    ]
    .concat()
}
