//! The work that the wizard asks for: reading the machine, starting a run, checking it, and saving a script.

use ratatui::DefaultTerminal;

use super::super::output::say;
use super::state::{Found, Message, Wizard};
use crate::app::status::Status;
use crate::app::{Context, Installed, Outcome, Proposal, Verification, diagnose, verification};
use crate::apply::Running;
use crate::base::error::{Error, Result};
use crate::export;
use crate::machine::{Machine, Request};

pub fn detect(context: &Context) -> Message {
    // If the other run is still there at Install, that step says so.
    let _ = context.await_earlier_run(|| {});
    Message::Detected(
        context
            .machine()
            .map(|machine| Box::new(examine(context, machine))),
    )
}

pub fn examine(context: &Context, machine: Machine) -> Found {
    let is_set_up =
        |status: &Status| !machine.toolkits.is_empty() || !status.installed_by_wizard.is_empty();
    Found {
        diagnosis: diagnose::unless_described(context, &machine),
        status: Status::of(context, machine.clone()).ok().filter(is_set_up),
        machine,
    }
}

pub fn verify(context: &Context, machine: &Machine) -> Message {
    let outcome = verification::of_machine(context, machine, &Request::default());
    Message::Concluded(outcome)
}

pub fn conclude(context: &Context, installed: &Installed, verification: Verification) -> Message {
    Message::Concluded(Outcome::of_install(context, installed, None, verification))
}

/// sudo gets the plain terminal for its prompt.
pub fn start(wizard: &Wizard, terminal: &mut DefaultTerminal) -> Result<Running> {
    let host = &wizard.context.host;
    let job = &proposal(wizard)?.job;
    if !job.needs_root() || host.is_root() {
        return job.start(host);
    }
    ratatui::try_restore()?;
    terminal.show_cursor()?;
    say("Running the steps that you reviewed as root, through sudo.");
    let started = job.start(host);
    crossterm::terminal::enable_raw_mode()?;
    crossterm::execute!(std::io::stdout(), crossterm::terminal::EnterAlternateScreen)?;
    // Unlike `clear`, this repaints without asking the terminal where its cursor is.
    let size = terminal.size()?;
    terminal.resize(size.into())?;
    started
}

/// In the working folder, under a name that is still free.
pub fn save_script(wizard: &Wizard) -> Result<String> {
    let host = wizard.context.host.running();
    proposal(wizard)?.require_exact()?;
    let script = export::script(&proposal(wizard)?.document());
    let name = (1..).map(script_name).find(|name| !host.has_entry(name));
    let path = host.absolute(name.unwrap_or_default())?;
    host.save_new(&path, script.as_bytes(), 0o755)
        .map_err(|error| Error::failed(error.to_string()))?;
    Ok(path.display().to_string())
}

fn script_name(number: usize) -> String {
    match number {
        1 => "install-cuda.sh".into(),
        _ => format!("install-cuda-{number}.sh"),
    }
}

fn proposal(wizard: &Wizard) -> Result<&Proposal> {
    wizard
        .proposal
        .as_ref()
        .ok_or_else(|| Error::failed("there is no plan"))
}
