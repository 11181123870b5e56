//! What each key does.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::item::Choice;
use super::menus::{items, under_cursor};
use super::message::Effect;
use super::options::Direction;
use super::state::{Screen, Wizard};
use super::{actions, buttons, options};
use crate::base::error::Error;

const PAGE: isize = 10;
const ALL_THE_WAY: isize = 1 << 30;

pub fn press(wizard: &mut Wizard, key: KeyEvent, now: Instant) -> Option<Effect> {
    wizard.notice = None;
    wizard.confirmation.interrupt();
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return (key.code == KeyCode::Char('c')).then(|| wizard.leave())?;
    }
    if std::mem::take(&mut wizard.is_showing_help) || edit_filter(wizard, key.code) {
        return None;
    }
    match lower_case(key.code) {
        KeyCode::Char('q') => return wizard.leave(),
        KeyCode::Char('?') => wizard.is_showing_help = true,
        _ if wizard.machine.is_none() && wizard.screen == Screen::Start => {
            wizard.typed_ahead.push((key, now))
        }
        // The buttons are out of sight too.
        code if wizard.confirmation.plan_does_not_fit() && code != KeyCode::Esc => {}
        KeyCode::Enter | KeyCode::Char(' ') => return activate(wizard, key.code, now),
        KeyCode::Char(digit @ '1'..='9')
            if !has_buttons(wizard) && wizard.screen != Screen::History =>
        {
            let index = usize::from(digit as u8 - b'1');
            if index < items(wizard).len() {
                wizard.cursor = index;
                return activate(wizard, KeyCode::Char(' '), now);
            }
        }
        code => match shortcut(wizard, code) {
            Some(choice) => return actions::choose(wizard, choice),
            None => navigate(wizard, code),
        },
    }
    None
}

fn lower_case(code: KeyCode) -> KeyCode {
    match code {
        KeyCode::Char(letter) => KeyCode::Char(letter.to_ascii_lowercase()),
        other => other,
    }
}

/// Returns whether the key was for the filter.
fn edit_filter(wizard: &mut Wizard, code: KeyCode) -> bool {
    let can_filter =
        !has_buttons(wizard) && wizard.screen != Screen::Options && wizard.machine.is_some();
    match (&mut wizard.filter, code) {
        (None, KeyCode::Char('/')) if can_filter => wizard.filter = Some(String::new()),
        (Some(_), KeyCode::Char(' ')) if wizard.screen == Screen::Goals => return false,
        (Some(filter), KeyCode::Char(letter)) => filter.push(letter),
        (Some(filter), KeyCode::Backspace) if !filter.is_empty() => drop(filter.pop()),
        (Some(_), KeyCode::Esc | KeyCode::Backspace) => wizard.filter = None,
        _ => return false,
    }
    wizard.cursor = 0;
    true
}

fn shortcut(wizard: &Wizard, code: KeyCode) -> Option<Choice> {
    if wizard.dialog.is_some() {
        return (code == KeyCode::Esc).then_some(Choice::Back);
    }
    Some(match (wizard.screen, code) {
        (_, KeyCode::Esc) if wizard.is_showing_detail => Choice::Detail,
        (Screen::Progress, KeyCode::Char('s')) => Choice::Stop,
        (Screen::Progress | Screen::Stopped, KeyCode::Char('l')) => Choice::Detail,
        (Screen::Progress | Screen::Stopped | Screen::Ending, _) => return None,
        (Screen::Review, KeyCode::Char('c')) if !wizard.awaits_fixes() => Choice::Detail,
        (Screen::Review, KeyCode::Char('o')) if buttons::has_options(wizard) => Choice::Options,
        (Screen::Review, KeyCode::Char('p')) => Choice::Profilers,
        (_, KeyCode::Esc) => Choice::Back,
        _ => return None,
    })
}

fn activate(wizard: &mut Wizard, code: KeyCode, now: Instant) -> Option<Effect> {
    let choice = under_cursor(wizard)?;
    if choice == Choice::Run && wizard.awaits_fixes() {
        return wizard.notify(Err(Error::usage(
            "the repositories have not said yet which fixes there are",
        )));
    }
    let has_dialog_to_come = wizard.dialog.is_none() && !wizard.risks().is_empty();
    if choice == Choice::Run && wizard.has_steps() && !has_dialog_to_come {
        if !wizard.confirmation.ask(now) {
            wizard.notice = Some(Err(Error::usage(
                "nothing was started. Read the plan, then press Enter once",
            )));
        }
        return None;
    }
    wizard.confirmation.note_press(now);
    match (choice, code) {
        // With nothing ticked, Enter takes the row under the cursor.
        (Choice::Tick(_), KeyCode::Enter) => {
            if !wizard.request.names_a_goal() && wizard.request.components.is_empty() {
                actions::choose(wizard, choice);
            }
            actions::choose(wizard, Choice::Continue)
        }
        _ => actions::choose(wizard, choice),
    }
}

fn navigate(wizard: &mut Wizard, code: KeyCode) {
    match code {
        KeyCode::Left | KeyCode::Char('h') if wizard.screen == Screen::Options => {
            turn(wizard, Direction::Backwards)
        }
        KeyCode::Right | KeyCode::Char('l') if wizard.screen == Screen::Options => {
            turn(wizard, Direction::Forwards)
        }
        KeyCode::Left | KeyCode::Char('h') if has_buttons(wizard) => jump(wizard, -1),
        KeyCode::Right | KeyCode::Char('l') if has_buttons(wizard) => jump(wizard, 1),
        KeyCode::BackTab => step_round(wizard, -1),
        KeyCode::Tab => step_round(wizard, 1),
        KeyCode::Up | KeyCode::Char('k') if !has_buttons(wizard) => step_round(wizard, -1),
        KeyCode::Down | KeyCode::Char('j') if !has_buttons(wizard) => step_round(wizard, 1),
        KeyCode::Up | KeyCode::Char('k') => move_down(wizard, -1),
        KeyCode::Down | KeyCode::Char('j') => move_down(wizard, 1),
        KeyCode::PageUp => move_down(wizard, -PAGE),
        KeyCode::PageDown => move_down(wizard, PAGE),
        KeyCode::Home => move_down(wizard, -ALL_THE_WAY),
        KeyCode::End => move_down(wizard, ALL_THE_WAY),
        _ => {}
    }
}

fn turn(wizard: &mut Wizard, direction: Direction) {
    if let Some(Choice::Setting(setting)) = under_cursor(wizard) {
        options::change(wizard, setting, direction);
    }
}

fn has_buttons(wizard: &Wizard) -> bool {
    wizard.screen.has_buttons() || wizard.dialog.is_some()
}

fn move_down(wizard: &mut Wizard, by: isize) {
    if !has_buttons(wizard) {
        return jump(wizard, by);
    }
    // The log is scrolled from its end.
    let is_log = wizard.is_showing_detail && wizard.screen != Screen::Review;
    let by = if is_log { -by } else { by };
    wizard
        .scroll
        .set(wizard.scroll.get().saturating_add_signed(by));
}

/// Stops at either end.
fn jump(wizard: &mut Wizard, by: isize) {
    let last = items(wizard).len().saturating_sub(1);
    wizard.cursor = wizard.cursor.saturating_add_signed(by).min(last);
}

/// Goes on from one end to the other.
fn step_round(wizard: &mut Wizard, by: isize) {
    let count = items(wizard).len().max(1);
    wizard.cursor = (wizard.cursor + count).saturating_add_signed(by) % count;
}
