//! Where each message goes.

use super::progress::Progress;
use super::state::{Effect, Message, Screen, Wizard};
use crate::base::error::{Exit, Result};

impl Wizard {
    pub fn update(&mut self, message: Message) -> Option<Effect> {
        match message {
            Message::Key(key) => self.press(key),
            Message::Interrupted => self.leave(),
            Message::Detected(Ok(found)) => {
                (self.machine, self.diagnosis) = (Some(found.0), found.1);
                // Never as far as Install: that takes a key pressed while the plan is on the screen.
                std::mem::take(&mut self.typed_ahead)
                    .into_iter()
                    .take(3)
                    .find_map(|key| self.press(key))
            }
            Message::Detected(Err(error)) | Message::Concluded(Err(error)) => {
                self.conclude(Err(error))
            }
            Message::Concluded(Ok(outcome)) => self.conclude(Ok(outcome)),
            Message::Run(event) => self.follow(event),
            Message::NotStarted(error) => {
                self.progress = Progress::default();
                self.replace(Screen::Review);
                self.notify(Err(error))
            }
            Message::Saved(saved) => {
                let saved = saved.map(|path| format!("Saved the script as {path}"));
                saved.iter().for_each(|saved| {
                    self.ending = (format!("{saved}; it has not been run."), Exit::Done)
                });
                self.notify(saved)
            }
        }
    }

    pub(super) fn notify(&mut self, notice: Result<String>) -> Option<Effect> {
        self.notice = Some(notice);
        None
    }

    /// A run is asked to stop, and the wizard stays until it has.
    pub(super) fn leave(&mut self) -> Option<Effect> {
        self.is_leaving = true;
        self.progress.is_cancelling = self.progress.is_running;
        Some(if self.progress.is_running {
            Effect::Cancel
        } else {
            Effect::Quit
        })
    }
}
