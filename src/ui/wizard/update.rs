//! Where each message goes.

use super::progress::Progress;
use super::state::{Effect, Found, Message, Screen, Wizard};
use super::{job, keys};
use crate::app::run::Extent;
use crate::base::error::Exit;

pub fn update(wizard: &mut Wizard, message: Message) -> Option<Effect> {
    match message {
        Message::Key(key, now) => keys::press(wizard, key, now),
        Message::Tick(now) if wizard.confirmation.tick(now) => job::start(wizard, Extent::Whole),
        Message::Tick(_) => None,
        Message::Interrupted => wizard.leave(),
        Message::Detected(Ok(found)) => open_first_screen(wizard, *found),
        Message::Detected(Err(error)) => job::conclude(wizard, Err(error)),
        Message::Concluded(outcome) => job::conclude(wizard, outcome),
        Message::Run(event) => job::follow(wizard, event),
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

fn open_first_screen(
    wizard: &mut Wizard,
    Found {
        machine,
        diagnosis,
        status,
    }: Found,
) -> Option<Effect> {
    let base = &wizard.base;
    let asks_for_something = base.names_versions()
        || base.only_driver
        || base.driver.is_some()
        || base.prefix.is_some()
        || !base.components.is_empty()
        || !base.parts.is_empty();
    wizard.status = if asks_for_something || machine.is_another_machine {
        None
    } else {
        status
    };
    wizard.machine = Some(machine);
    wizard.found_machine = None;
    wizard.diagnosis = diagnosis;
    wizard.refresh_goals();
    wizard.replace(if wizard.status.is_some() {
        Screen::Status
    } else {
        Screen::Start
    });
    if wizard.status.is_some() {
        wizard.ending.1 = Exit::Done;
    }

    // To install takes a key that is pressed while the plan is on the screen.
    for (key, when) in std::mem::take(&mut wizard.typed_ahead) {
        if wizard.screen != Screen::Start {
            break;
        }
        keys::press(wizard, key, when);
    }
    None
}
