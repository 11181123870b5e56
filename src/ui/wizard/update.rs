//! Where each message goes.

use super::message::{Effect, Message};
use super::state::{Next, Screen, Stop, Wizard};
use super::{job, keys, menus, opening, review};
use crate::app::propose;
use crate::base::error::Exit;

pub fn update(wizard: &mut Wizard, message: Message) -> Option<Effect> {
    let moves_cursor = matches!(message, Message::Key(..) | Message::Detected(_));
    let effect = dispatch(wizard, message);
    if moves_cursor {
        refresh_preview(wizard);
    }
    effect
}

fn dispatch(wizard: &mut Wizard, message: Message) -> Option<Effect> {
    match message {
        Message::Key(key, now) => {
            wizard.now = now;
            keys::press(wizard, key, now)
        }
        Message::Tick(now) => {
            wizard.now = now;
            if wizard.confirmation.tick(now) {
                job::agree(wizard)
            } else {
                review::start_look_up(wizard)
            }
        }
        Message::Interrupted => wizard.leave(),
        // A choice that was made meanwhile no longer needs this reading.
        Message::Detected(_)
            if wizard.next == Next::Aftermath && wizard.screen == Screen::Progress =>
        {
            None
        }
        Message::Detected(Ok(found)) => {
            let effect = opening::take(wizard, *found);
            replay_typed_ahead(wizard);
            effect
        }
        Message::Detected(Err(error)) => {
            wizard.farewell = (error.to_string(), error.exit);
            wizard.stop = Stop {
                error: Some(error),
                run: None,
                state: Some(String::new()),
            };
            wizard.start_at(Screen::Stopped);
            wizard.is_leaving.then_some(Effect::Quit)
        }
        Message::Readings(readings) => {
            wizard.readings = readings;
            None
        }
        Message::LookedUp(event) => {
            review::follow_look_up(wizard, event);
            None
        }
        Message::Run(event) => job::follow(wizard, event),
        Message::NotStarted(error) => job::not_started(wizard, error),
        Message::Concluded(outcome) => job::conclude(wizard, outcome),
        Message::Tested(outcome) => job::conclude_test(wizard, outcome),
        Message::KeySetUp(Ok(())) => job::note_key(wizard),
        Message::Saved(Ok(path)) => {
            let news = format!("Saved the script as {path}");
            wizard.farewell = (format!("{news}; it has not been run."), Exit::Done);
            wizard.notify(Ok(news))
        }
        Message::KeySetUp(Err(error)) | Message::Saved(Err(error)) => wizard.notify(Err(error)),
    }
}

/// Only on the list of goals: to install takes a key that is pressed while the plan is on the screen.
fn replay_typed_ahead(wizard: &mut Wizard) {
    for (key, when) in std::mem::take(&mut wizard.typed_ahead) {
        if wizard.screen != Screen::Start {
            break;
        }
        keys::press(wizard, key, when);
    }
}

fn refresh_preview(wizard: &mut Wizard) {
    let offer = menus::under_cursor(wizard).and_then(|choice| menus::offer_of(wizard, choice));
    let is_ticking = wizard.screen == Screen::Goals
        && (wizard.request.names_a_goal() || !wizard.request.components.is_empty());
    let request = offer
        .map(|offer| &offer.request)
        .or(is_ticking.then_some(&wizard.request));
    let planned = request.zip(wizard.machine.as_ref());
    wizard.preview = planned
        .and_then(|(request, machine)| propose::install(&wizard.context, machine, request).ok());
}
