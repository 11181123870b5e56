//! What each key does.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::choices::{items, under_cursor};
use super::item::Choice;
use super::options::Direction;
use super::state::{Effect, Screen, Wizard};
use super::{actions, options};
use crate::app::Proposal;
use crate::base::error::Error;

const PAGE: isize = 10;
const ALL_THE_WAY: isize = 1 << 30;

pub fn press(wizard: &mut Wizard, key: KeyEvent, now: Instant) -> Option<Effect> {
    wizard.notice = None;
    wizard.confirmation.interrupt();

    match key.code {
        KeyCode::Char('q' | 'Q') => return wizard.leave(),
        KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
            return wizard.leave();
        }
        _ => {}
    }
    if wizard.is_showing_help || key.code == KeyCode::Char('?') {
        wizard.is_showing_help ^= true;
        return None;
    }
    if wizard.machine.is_none() && wizard.screen == Screen::Start {
        wizard.typed_ahead.push((key, now));
        return None;
    }
    // The buttons are out of sight too.
    if wizard.confirmation.plan_does_not_fit() && key.code != KeyCode::Esc {
        return None;
    }
    match key.code {
        KeyCode::Enter | KeyCode::Char(' ') => return activate(wizard, now),
        KeyCode::Char('c' | 'C') if wizard.screen == Screen::Review => {
            return actions::choose(wizard, Choice::Detail);
        }
        KeyCode::Char('l' | 'L') if wizard.screen == Screen::Progress => {
            return actions::choose(wizard, Choice::Detail);
        }
        KeyCode::Esc if wizard.is_showing_detail => return actions::choose(wizard, Choice::Detail),
        KeyCode::Esc if !matches!(wizard.screen, Screen::Progress | Screen::Result) => {
            actions::go_back(wizard)
        }
        KeyCode::Left if wizard.screen == Screen::Options => turn(wizard, Direction::Backwards),
        KeyCode::Right if wizard.screen == Screen::Options => turn(wizard, Direction::Forwards),
        KeyCode::Left | KeyCode::BackTab if has_buttons(wizard) => move_cursor(wizard, -1),
        KeyCode::Right | KeyCode::Tab if has_buttons(wizard) => move_cursor(wizard, 1),
        KeyCode::Up => move_down(wizard, -1),
        KeyCode::Down => move_down(wizard, 1),
        KeyCode::PageUp => move_down(wizard, -PAGE),
        KeyCode::PageDown => move_down(wizard, PAGE),
        KeyCode::Home => move_down(wizard, -ALL_THE_WAY),
        KeyCode::End => move_down(wizard, ALL_THE_WAY),
        _ => {}
    }
    None
}

fn activate(wizard: &mut Wizard, now: Instant) -> Option<Effect> {
    let choice = under_cursor(wizard)?;
    let has_steps = wizard.proposal.as_ref().is_some_and(Proposal::has_steps);
    if choice != Choice::Run || !has_steps {
        wizard.confirmation.note_press(now);
        return actions::choose(wizard, choice);
    }
    if !wizard.confirmation.ask(now) {
        wizard.notice = Some(Err(Error::usage(
            "nothing was started. Read the plan, then press Enter once",
        )));
    }
    None
}

fn turn(wizard: &mut Wizard, direction: Direction) {
    if let Some(Choice::Setting(setting)) = under_cursor(wizard) {
        options::change(wizard, setting, direction);
    }
}

fn has_buttons(wizard: &Wizard) -> bool {
    matches!(
        wizard.screen,
        Screen::Review | Screen::Doctor | Screen::Progress | Screen::Result
    )
}

fn move_down(wizard: &mut Wizard, by: isize) {
    if !has_buttons(wizard) {
        return move_cursor(wizard, by);
    }
    // The log is scrolled from its end.
    let by = if wizard.screen == Screen::Progress {
        -by
    } else {
        by
    };
    wizard
        .scroll
        .set(wizard.scroll.get().saturating_add_signed(by));
}

fn move_cursor(wizard: &mut Wizard, by: isize) {
    wizard.cursor = wizard
        .cursor
        .saturating_add_signed(by)
        .min(items(wizard).len().saturating_sub(1));
}
