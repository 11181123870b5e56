//! The terminal, the workers and the threads: each frame draws, reads one key, and carries out the effects.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event as Input, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::DefaultTerminal;

use super::message::{Effect, Message};
use super::state::{Screen, Wizard};
use super::update::update;
use super::{effects, screens};
use crate::app::{Outcome, Recap};
use crate::apply::{Running, cancel_signal};
use crate::base::error::{Error, Result};
use crate::detect::monitor::Monitor;
use crate::session::Event;

const FRAME: Duration = Duration::from_millis(50);

pub struct EventLoop {
    /// Dropping it would write to a terminal that may be gone, and panic.
    terminal: ManuallyDrop<DefaultTerminal>,
    signalled: Arc<AtomicBool>,
    running: Option<Running>,
    /// Dropping a worker cancels it.
    look_up: Option<Running>,
    monitor: Option<Monitor>,
    /// For the answers of work in the background.
    sender: Sender<Message>,
    messages: Receiver<Message>,
}

impl EventLoop {
    pub fn open() -> Result<Self> {
        let (sender, messages) = mpsc::channel();
        Ok(Self {
            terminal: ManuallyDrop::new(ratatui::try_init()?),
            signalled: cancel_signal()?,
            running: None,
            look_up: None,
            monitor: None,
            sender,
            messages,
        })
    }

    pub fn run(mut self, wizard: &mut Wizard) -> Result<()> {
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
            self.watch_gpus(wizard);
            let input = self.draw_and_read(wizard);
            let of_run = events_of(&self.running).map(Message::Run);
            let of_look_up = events_of(&self.look_up).map(Message::LookedUp);
            for message in of_run
                .chain(of_look_up)
                .chain(self.messages.try_iter())
                .chain([input])
            {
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
            Effect::LookUp => {
                self.look_up = None;
                match effects::look_up(wizard) {
                    Ok(running) => self.look_up = Some(running),
                    Err(error) => return Some(Message::LookedUp(Event::Failed(error))),
                }
            }
            Effect::Start => {
                self.look_up = None;
                match effects::start(wizard, &mut self.terminal) {
                    Ok(running) => self.running = Some(running),
                    Err(error) => return Some(Message::NotStarted(self.or_cancelled(error))),
                }
            }
            Effect::SetUpKey => {
                let result = effects::set_up_key(wizard, &mut self.terminal);
                return Some(Message::KeySetUp(
                    result.map_err(|error| self.or_cancelled(error)),
                ));
            }
            Effect::SaveScript => return Some(Message::Saved(effects::save_script(wizard))),
            Effect::Detect => self.in_background(move || effects::detect(&context)),
            Effect::Test => {
                let prefix = wizard.request.prefix.clone();
                self.in_background(move || effects::test(&context, prefix));
            }
            Effect::Conclude(installed) => {
                let verification = wizard.verification;
                self.in_background(move || {
                    Message::Concluded(installed.outcome(&context, None, verification))
                });
            }
            Effect::Recap => {
                let proposal = wizard.proposal.as_ref()?;
                let (job, title) = (proposal.job.clone(), proposal.title.clone());
                self.in_background(move || {
                    Message::Concluded(Ok(Outcome::of_steps(
                        &context,
                        &job,
                        &title,
                        Recap::NotesAndAdvice,
                    )))
                });
            }
        }
        None
    }

    /// Ctrl-C at a prompt ends only that prompt, although sudo reports it as a refusal.
    fn or_cancelled(&self, error: Error) -> Error {
        if self.signalled.swap(false, Ordering::Relaxed) {
            Error::cancelled()
        } else {
            error
        }
    }

    /// NVML holds the GPUs open, so it runs only while its figures are on the screen.
    fn watch_gpus(&mut self, wizard: &Wizard) {
        match &wizard.machine {
            Some(machine) if wizard.screen == Screen::Dashboard => {
                let sender = self.sender.clone();
                let report = move |readings| drop(sender.send(Message::Readings(readings)));
                self.monitor
                    .get_or_insert_with(|| Monitor::start(&wizard.context.host, machine, report));
            }
            _ => self.monitor = None,
        }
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
            && self
                .terminal
                .draw(|frame| screens::draw(frame, wizard))
                .is_ok()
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

fn events_of(worker: &Option<Running>) -> impl Iterator<Item = Event> {
    worker.iter().flat_map(|running| running.events.try_iter())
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
