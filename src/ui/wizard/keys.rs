//! What each key does.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::choices::Choice;
use super::state::{Effect, Screen, Wizard};

const PAGE: isize = 10;
const ALL_THE_WAY: isize = 1 << 30;

impl Wizard {
    pub(super) fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        self.notice = None;

        match key.code {
            KeyCode::Char('q' | 'Q') => return self.leave(),
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return self.leave();
            }
            _ if self.machine.is_none() && self.screen == Screen::Machine => {
                self.typed_ahead.push(key)
            }
            KeyCode::Enter | KeyCode::Char(' ') => {
                return self
                    .items()
                    .get(self.cursor)
                    .and_then(|item| self.choose(item.choice, true));
            }
            KeyCode::Esc if self.screen == Screen::Result => return self.leave(),
            KeyCode::Esc if self.screen != Screen::Progress => self.back(),
            KeyCode::Left | KeyCode::Right if self.screen == Screen::Options => {
                let choice = self
                    .items()
                    .get(self.cursor)
                    .map(|item| item.choice)
                    .filter(|choice| *choice != Choice::Continue);
                return choice.and_then(|choice| self.choose(choice, key.code == KeyCode::Right));
            }
            KeyCode::Left | KeyCode::BackTab if self.has_buttons() => self.move_cursor(-1),
            KeyCode::Right | KeyCode::Tab if self.has_buttons() => self.move_cursor(1),
            KeyCode::Up => self.move_down(-1),
            KeyCode::Down => self.move_down(1),
            KeyCode::PageUp => self.move_down(-PAGE),
            KeyCode::PageDown => self.move_down(PAGE),
            KeyCode::Home => self.move_down(-ALL_THE_WAY),
            KeyCode::End => self.move_down(ALL_THE_WAY),
            _ => {}
        }
        None
    }

    fn has_buttons(&self) -> bool {
        matches!(
            self.screen,
            Screen::Review | Screen::Doctor | Screen::Progress | Screen::Result
        )
    }

    fn move_down(&mut self, by: isize) {
        match self.screen {
            // The log is scrolled from its end.
            Screen::Progress => self
                .scroll
                .set(self.scroll.get().saturating_add_signed(-by)),
            _ if self.has_buttons() => self.scroll.set(self.scroll.get().saturating_add_signed(by)),
            _ => self.move_cursor(by),
        }
    }

    fn move_cursor(&mut self, by: isize) {
        self.cursor = self
            .cursor
            .saturating_add_signed(by)
            .min(self.items().len().saturating_sub(1));
    }
}
