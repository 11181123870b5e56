//! The guided mode. `update` changes the `state`; `screens` only draw; this file does what touches the outside.

mod actions;
mod choices;
mod keys;
mod options;
mod pairings;
mod progress;
mod run;
mod screens;
mod state;
mod update;

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{
    Sender, {self},
};
use std::time::Duration;

use crossterm::event::{
    Event as Input, KeyEventKind, {self},
};
use ratatui::DefaultTerminal;
pub use screens::draw;
pub use state::{Effect, Message, Wizard};

use crate::app::{Context, Outcome};
use crate::apply::{Running, cancel_signal};
use crate::base::error::{Error, Exit, Result};
use crate::doctor::Diagnosis;
use crate::export;
use crate::machine::{Machine, Request};
use crate::session::await_earlier_run;
use crate::ui::cli::{say, say_prose};
use crate::verify::{Expected, verify};

const FRAME: Duration = Duration::from_millis(50);

pub fn run(context: Context, request: Request, verifies: bool) -> Result<Exit> {
    // A mistyped `--gpu` is a usage error, and should read as one.
    context
        .description
        .apply(&context.catalog, Machine::default())?;
    crate::choose::check_versions_exist(&context.catalog, &request)?;
    let has_colour = context.host.variable("NO_COLOR").is_none();
    let mut wizard = Wizard::new(Arc::new(context), request, verifies, has_colour);
    let result = ratatui::try_init()
        .map_err(Error::from)
        .and_then(|terminal| event_loop(&mut wizard, terminal));
    let _ = ratatui::try_restore();
    let _ = crossterm::execute!(std::io::stdout(), crossterm::cursor::Show);
    let (summary, exit) = wizard.ending;
    say_prose(&summary);
    result.map(|()| exit)
}

fn event_loop(wizard: &mut Wizard, terminal: DefaultTerminal) -> Result<()> {
    // Dropping it would write to a terminal that may be gone, and panic.
    let mut terminal = std::mem::ManuallyDrop::new(terminal);
    let (signalled, (sender, messages)) = (cancel_signal()?, mpsc::channel());
    let mut running: Option<Running> = None;
    let mut effects = vec![Effect::Detect];
    loop {
        while let Some(effect) = effects.pop() {
            match effect {
                Effect::Quit => return Ok(()),
                Effect::Cancel => running.iter_mut().for_each(Running::cancel),
                Effect::Start => match start(wizard, &mut terminal) {
                    Ok(started) => running = Some(started),
                    Err(error) => {
                        signalled.store(false, Ordering::Relaxed);
                        effects.extend(wizard.update(Message::NotStarted(error)));
                    }
                },
                Effect::SaveScript => {
                    effects.extend(wizard.update(Message::Saved(save_script(wizard))))
                }
                slow => in_background(wizard, slow, sender.clone()),
            }
        }
        let is_gone = signalled.load(Ordering::Relaxed)
            || terminal.draw(|frame| draw(frame, wizard)).is_err();
        let input = if is_gone {
            Err(())
        } else {
            next_key().map_err(drop)
        };
        let key = input.unwrap_or_else(|()| {
            std::thread::sleep(FRAME);
            Some(Message::Interrupted)
        });
        let events = running
            .iter()
            .flat_map(|running| running.events.try_iter())
            .map(Message::Run);
        for message in events.chain(messages.try_iter()).chain(key) {
            effects.extend(wizard.update(message));
        }
    }
}

fn next_key() -> std::io::Result<Option<Message>> {
    match event::poll(FRAME)?.then(event::read).transpose()? {
        Some(Input::Key(key)) if key.kind != KeyEventKind::Release => Ok(Some(Message::Key(key))),
        _ => Ok(None),
    }
}

/// sudo gets the plain terminal for its prompt.
fn start(wizard: &Wizard, terminal: &mut DefaultTerminal) -> Result<Running> {
    let (host, job) = (
        &wizard.context.host,
        &wizard
            .proposal
            .as_ref()
            .ok_or_else(|| Error::failed("there is no plan"))?
            .job,
    );
    if !job.needs_root() || host.is_root() {
        return job.start(host);
    }
    ratatui::try_restore()?;
    terminal.show_cursor()?;
    say("cuda-wizard needs root for the steps that you reviewed.");
    let started = job.start(host);
    crossterm::terminal::enable_raw_mode()?;
    crossterm::execute!(std::io::stdout(), crossterm::terminal::EnterAlternateScreen)?;
    // Unlike `clear`, this repaints without asking the terminal where its cursor is.
    let size = terminal.size()?;
    terminal.resize(size.into())?;
    started
}

fn in_background(wizard: &Wizard, effect: Effect, sender: Sender<Message>) {
    let (context, machine) = (
        wizard.context.clone(),
        wizard.machine.clone().unwrap_or_default(),
    );
    std::thread::spawn(move || {
        let (host, catalog) = (&context.host, &context.catalog);
        let message = match effect {
            Effect::Verify => Message::Concluded(Ok(Outcome::of_checks(verify(
                host,
                catalog,
                &machine,
                Expected::on_system(catalog, &machine, None).as_ref(),
                false,
            )))),
            Effect::Conclude {
                request,
                selection,
                plan,
                verifies,
            } => Message::Concluded(Outcome::of_install(
                &context, &request, &selection, &plan, None, verifies,
            )),
            _ => {
                // If the other run is still there at Install, that step says so.
                let _ = await_earlier_run(
                    host,
                    Duration::from_secs(context.lock_timeout_seconds),
                    || {},
                );
                Message::Detected(context.machine().map(|machine| {
                    let diagnosis = if context.description.is_empty() && context.recorded.is_none()
                    {
                        Diagnosis::of(host, catalog, &machine)
                    } else {
                        Diagnosis::default()
                    };
                    Box::new((machine, diagnosis))
                }))
            }
        };
        sender.send(message)
    });
}

/// Under a name that is still free.
fn save_script(wizard: &Wizard) -> Result<String> {
    let script = wizard
        .proposal
        .as_ref()
        .map(|proposal| export::script(&proposal.document()))
        .unwrap_or_default();
    let name = |number: usize| {
        if number == 1 {
            "install-cuda.sh".into()
        } else {
            format!("install-cuda-{number}.sh")
        }
    };
    let path = (1..)
        .map(name)
        .find(|name| std::fs::symlink_metadata(name).is_err())
        .unwrap_or_default();
    let path = std::path::absolute(path)?;
    let file = std::fs::OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o755)
        .open(&path);
    file.and_then(|mut file| file.write_all(script.as_bytes()))
        .map_err(|error| Error::failed(format!("could not save {}: {error}", path.display())))?;
    Ok(path.display().to_string())
}
