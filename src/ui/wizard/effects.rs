//! All that the wizard does outside itself: reading the machine, starting a job, setting up a key, saving a script.

use ratatui::DefaultTerminal;

use super::super::output::say_prose;
use super::message::{Found, Health, Message};
use super::state::Wizard;
use crate::app::status::Status;
use crate::app::{Context, Proposal, diagnose, enrolment, history, journey, verification};
use crate::apply::{Job, Running, Work};
use crate::base::error::{Error, Result};
use crate::detect::running_containers;
use crate::export;
use crate::machine::{Machine, Request};

const ASKING_FOR_ROOT: &str = "Running the steps that you reviewed as root, through sudo.";
const ASKING_FOR_A_PASSWORD: &str = "\nChoose a one-time password for the driver's key, and type it twice. The blue screen of the next boot asks for it once.\nThat screen has a US keyboard, so digits are safest. If sudo asks first, give it your own password.";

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
    let mut runs = history::entries(context, &machine).unwrap_or_default();
    runs.reverse();
    let health = Health {
        diagnosis: diagnose::unless_described(context, &machine),
        status: Status::of(context, machine.clone()).ok().filter(is_set_up),
        runs,
        failed_driver_run: journey::run_of_failed_driver(context, &machine),
        running_containers: running_containers(&context.host, &machine),
    };
    let journey = journey::of(context, &machine).filter(|_| !machine.is_another_machine);
    Found {
        machine,
        health,
        journey,
    }
}

pub fn test(context: &Context, prefix: Option<String>) -> Message {
    let machine = crate::detect::detect(&context.host, &context.catalog);
    let outcome = verification::of_machine(
        context,
        &machine,
        &Request {
            prefix,
            ..Request::default()
        },
    );
    if outcome
        .as_ref()
        .is_ok_and(|outcome| !outcome.has_failed_check())
    {
        journey::note_tested(context, &machine);
    }
    Message::Tested(outcome)
}

pub fn look_up(wizard: &Wizard) -> Result<Running> {
    let job = Job {
        work: Work::Resolve,
        ..proposal(wizard)?.job.clone()
    };
    job.start(&wizard.context.host)
}

pub fn start(wizard: &Wizard, terminal: &mut DefaultTerminal) -> Result<Running> {
    let host = &wizard.context.host;
    let job = &proposal(wizard)?.job;
    if !job.needs_root() || host.is_root() {
        return job.start(host);
    }
    on_plain_terminal(terminal, ASKING_FOR_ROOT, || job.start(host))
}

pub fn set_up_key(wizard: &Wizard, terminal: &mut DefaultTerminal) -> Result<()> {
    on_plain_terminal(terminal, ASKING_FOR_A_PASSWORD, || {
        enrolment::import_key(&wizard.context)
    })
}

/// For a program that prompts.
fn on_plain_terminal<T>(
    terminal: &mut DefaultTerminal,
    introduction: &str,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    ratatui::try_restore()?;
    terminal.show_cursor()?;
    say_prose(introduction);
    let result = work();
    crossterm::terminal::enable_raw_mode()?;
    crossterm::execute!(std::io::stdout(), crossterm::terminal::EnterAlternateScreen)?;
    // Unlike `clear`, this repaints without asking the terminal where its cursor is.
    let size = terminal.size()?;
    terminal.resize(size.into())?;
    result
}

/// In the working folder, under a name that is still free.
pub fn save_script(wizard: &Wizard) -> Result<String> {
    let host = wizard.context.host.running();
    proposal(wizard)?.require_exact()?;
    let script = export::script(&proposal(wizard)?.document());
    let name = (1..).map(script_name).find(|name| !host.has_entry(name));
    let path = host.absolute(name.unwrap_or_default())?;
    host.save_new(&path, script.as_bytes(), 0o755)
        .map_err(|error| {
            Error::failed(error.to_string())
                .hint("start cuda-wizard in a folder that you can write to")
        })?;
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
