//! The guided mode. `update` changes the `state`, and `screens` only draw.
//! The terminal is handled here, and all else that touches the outside in `effects`.

mod actions;
mod choices;
mod confirmation;
mod effects;
mod goals;
mod item;
mod job;
mod keys;
mod options;
mod pairings;
mod progress;
mod screens;
mod state;
mod update;

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event as Input, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
pub use effects::examine;
use ratatui::DefaultTerminal;
pub use screens::draw;
pub use state::{Colour, Effect, Message, Symbols, Wizard};
pub use update::update;

use super::output::say_prose;
use crate::app::{Context, Verification, reboot};
use crate::apply::{Running, cancel_signal};
use crate::base::error::{Exit, Result};
use crate::choose::check_versions_exist;
use crate::machine::{Machine, Request};

const FRAME: Duration = Duration::from_millis(50);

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
    let mut wizard = Wizard::new(Arc::new(context), request, verification, colour);
    if wizard
        .context
        .host
        .variable("TERM")
        .is_some_and(|term| term.starts_with("linux") || term.starts_with("vt"))
    {
        wizard.symbols = Symbols::Basic;
    }
    let result = EventLoop::open().and_then(|events| events.run(&mut wizard));
    let _ = ratatui::try_restore();
    let _ = crossterm::execute!(std::io::stdout(), crossterm::cursor::Show);
    let (summary, exit) = wizard.ending;
    say_prose(&summary);
    result?;
    if may_reboot && matches!(wizard.outcome, Some(Ok(outcome)) if outcome.only_needs_reboot) {
        say_prose(reboot::ANNOUNCEMENT);
        reboot::start(&wizard.context)?;
        return Ok(Exit::Done);
    }
    Ok(exit)
}

struct EventLoop {
    /// Dropping it would write to a terminal that may be gone, and panic.
    terminal: ManuallyDrop<DefaultTerminal>,
    signalled: Arc<AtomicBool>,
    running: Option<Running>,
    /// For the answers of work in the background.
    sender: Sender<Message>,
    messages: Receiver<Message>,
}

impl EventLoop {
    fn open() -> Result<Self> {
        let (sender, messages) = mpsc::channel();
        Ok(Self {
            terminal: ManuallyDrop::new(ratatui::try_init()?),
            signalled: cancel_signal()?,
            running: None,
            sender,
            messages,
        })
    }

    fn run(mut self, wizard: &mut Wizard) -> Result<()> {
        let mut effects = vec![Effect::Detect];
        loop {
            while let Some(effect) = effects.pop() {
                if matches!(effect, Effect::Quit) {
                    return Ok(());
                }
                if let Some(message) = self.perform(wizard, effect) {
                    effects.extend(update(wizard, message));
                }
            }
            let input = self.draw_and_read(wizard);
            let events = self
                .running
                .iter()
                .flat_map(|running| running.events.try_iter())
                .map(Message::Run);
            for message in events.chain(self.messages.try_iter()).chain([input]) {
                effects.extend(update(wizard, message));
            }
        }
    }

    /// The answer, if there is one at once.
    fn perform(&mut self, wizard: &Wizard, effect: Effect) -> Option<Message> {
        let context = wizard.context.clone();
        match effect {
            Effect::Quit => {}
            Effect::Cancel => self.running.as_mut()?.cancel(),
            Effect::Start => match effects::start(wizard, &mut self.terminal) {
                Ok(running) => self.running = Some(running),
                Err(error) => {
                    self.signalled.store(false, Ordering::Relaxed);
                    return Some(Message::NotStarted(error));
                }
            },
            Effect::SaveScript => return Some(Message::Saved(effects::save_script(wizard))),
            Effect::Detect => self.in_background(move || effects::detect(&context)),
            Effect::Verify => {
                let machine = wizard.machine.clone().unwrap_or_default();
                self.in_background(move || effects::verify(&context, &machine));
            }
            Effect::Conclude(installed) => {
                let verification = wizard.verification;
                self.in_background(move || effects::conclude(&context, &installed, verification));
            }
        }
        None
    }

    fn in_background(&self, work: impl FnOnce() -> Message + Send + 'static) {
        let sender = self.sender.clone();
        std::thread::spawn(move || {
            let _ = sender.send(work());
        });
    }

    /// Takes up to one frame's time.
    fn draw_and_read(&mut self, wizard: &Wizard) -> Message {
        if !self.signalled.load(Ordering::Relaxed)
            && self.terminal.draw(|frame| draw(frame, wizard)).is_ok()
            && let Ok(size) = self.terminal.size()
            && let Ok(key) = next_key()
        {
            let now = Instant::now();
            return match key {
                Some(key) if screens::has_room(size) || is_quit(&key) => Message::Key(key, now),
                _ => Message::Tick(now),
            };
        }
        std::thread::sleep(FRAME);
        Message::Interrupted
    }
}

fn is_quit(key: &KeyEvent) -> bool {
    key.code == KeyCode::Char('q') || key.modifiers.contains(KeyModifiers::CONTROL)
}

fn next_key() -> std::io::Result<Option<KeyEvent>> {
    if !event::poll(FRAME)? {
        return Ok(None);
    }
    match event::read()? {
        Input::Key(key) if key.kind != KeyEventKind::Release => Ok(Some(key)),
        _ => Ok(None),
    }
}
