//! Where each message goes.

use super::progress::Progress;
use super::state::{Effect, Message, Screen, Wizard};
use super::{keys, run};
use crate::base::error::Exit;

/// Never as far as Install: that takes a key pressed while the plan is on the screen.
const KEYS_AHEAD: usize = 3;

pub fn update(wizard: &mut Wizard, message: Message) -> Option<Effect> {
    match message {
        Message::Key(key) => keys::press(wizard, key),
        Message::Interrupted => wizard.leave(),
        Message::Detected(Ok(found)) => {
            let (machine, diagnosis) = *found;
            wizard.machine = Some(machine);
            wizard.diagnosis = diagnosis;
            let typed = std::mem::take(&mut wizard.typed_ahead);
            typed
                .into_iter()
                .take(KEYS_AHEAD)
                .find_map(|key| keys::press(wizard, key))
        }
        Message::Detected(Err(error)) => run::conclude(wizard, Err(error)),
        Message::Concluded(outcome) => run::conclude(wizard, outcome),
        Message::Run(event) => run::follow(wizard, event),
        Message::NotStarted(error) => {
            wizard.progress = Progress::default();
            wizard.replace(Screen::Review);
            wizard.notify(Err(error))
        }
        Message::Saved(Ok(path)) => {
            let news = format!("Saved the script as {path}");
            wizard.ending = (format!("{news}; it has not been run."), Exit::Done);
            wizard.notify(Ok(news))
        }
        Message::Saved(Err(error)) => wizard.notify(Err(error)),
    }
}
