//! The guided mode. `update` changes the `state`, and `screens` only draw.
//! The terminal is handled in `event_loop`, and all else that touches the outside in `effects`.

mod actions;
mod buttons;
mod confirmation;
mod effects;
mod event_loop;
mod goals;
mod item;
mod job;
mod keys;
mod menus;
mod message;
mod obstacle;
mod offer;
mod opening;
mod options;
mod progress;
mod removals;
mod review;
mod screens;
mod state;
mod update;
mod versions;
mod words;

use std::sync::Arc;

pub use effects::examine;
use event_loop::EventLoop;
pub use message::{Effect, Message};
pub use screens::draw;
pub use state::{Colour, Symbols, Wizard};
pub use update::update;

use super::output::say_prose;
use crate::app::{Context, Outcome, Verification, reboot};
use crate::base::error::{Exit, Result};
use crate::choose::check_versions_exist;
use crate::machine::{Machine, Request};

pub fn run(
    context: Context,
    request: Request,
    verification: Verification,
    may_reboot: bool,
) -> Result<Exit> {
    // A mistyped `--gpu` is a usage error, and should read as one.
    context
        .description
        .apply(&context.catalog, Machine::default())?;
    check_versions_exist(&context.catalog, &request)?;
    let colour = match context.host.variable("NO_COLOR") {
        Some(_) => Colour::Off,
        None => Colour::On,
    };
    let term = context.host.variable("TERM").unwrap_or_default();
    let mut wizard = Wizard::new(Arc::new(context), request, verification, colour);
    if term.starts_with("linux") || term.starts_with("vt") {
        wizard.symbols = Symbols::Basic;
    }
    let result = EventLoop::open().and_then(|events| events.run(&mut wizard));
    let _ = ratatui::try_restore();
    let _ = crossterm::execute!(std::io::stdout(), crossterm::cursor::Show);
    let (summary, exit) = wizard.farewell;
    say_prose(&summary);
    result?;
    let is_due = wizard.progress.timeline.has_begun()
        && wizard
            .outcome
            .as_ref()
            .is_some_and(Outcome::only_needs_reboot);
    if wizard.wants_reboot || (may_reboot && is_due) {
        say_prose("Rebooting now. Afterwards, run `cuda-wizard` again to test the GPU.");
        reboot::start(&wizard.context)?;
        return Ok(Exit::Done);
    }
    Ok(exit)
}
