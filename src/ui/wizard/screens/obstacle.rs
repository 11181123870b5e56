//! What keeps the wizard from going on, and what to do about it.

use super::page::Page;
use super::pane::Pane;
use super::start;
use super::style::{self, Lines};
use crate::base::text;
use crate::machine::{IdleReason, Machine, Platform};
use crate::ui::wizard::menus::items;
use crate::ui::wizard::obstacle::Kind;

pub fn draw(page: &mut Page) {
    let wizard = page.wizard;
    let Some((obstacle, machine)) = wizard.obstacle.as_ref().zip(wizard.machine.as_ref()) else {
        return;
    };
    let pane = &mut page.main;
    let system = &machine.system.name;
    let (title, subtitle, mut body) = match &obstacle.kind {
        Kind::NoGpu => (
            format!("No NVIDIA GPU was found on {system}"),
            "The likely causes:",
            causes(pane, machine),
        ),
        Kind::UnknownGpu => (
            format!(
                "{} is newer than this cuda-wizard, or rare",
                machine.gpu_names()
            ),
            "",
            pane.prose("Pick a card of the same generation, and the plan is made for that."),
        ),
        Kind::OwnDriver(steps) => (
            format!("One step first: install the driver of {system}"),
            "On this system, the driver comes from its own packages.",
            own_driver(pane, steps),
        ),
        Kind::UnsupportedSystem(refusal) => {
            (text::capitalised(&refusal.message), "", pane.hints(refusal))
        }
        Kind::Refusal(refusal) => ("That is not possible here".into(), "", pane.error(refusal)),
    };
    pane.heading(&title, subtitle);
    let room = pane.room().saturating_sub(items(wizard).len() + 1);
    if body.len() > room {
        body.truncate(room.saturating_sub(1));
        body.extend(style::dim(
            pane.prose("… Quit, or enlarge the window, to see the rest."),
        ));
    }
    pane.top.extend(body);
    pane.gap();
    let has_side = page.side.is_some();
    page.list(|pane| {
        if has_side {
            start::facts(pane, wizard)
        } else {
            Vec::new()
        }
    });
}

fn causes(pane: &Pane, machine: &Machine) -> Lines {
    let is_for_guests = machine
        .idle_gpus
        .iter()
        .any(|idle| idle.reason == IdleReason::ForGuest);
    let causes: &[&str] = match machine.platform {
        _ if is_for_guests => &[
            "The card is bound to vfio-pci, for a virtual machine. Run cuda-wizard in that machine.",
        ],
        Platform::Container => &[
            "The container was started without a GPU. Start it with `--gpus all` for Docker, or `--device nvidia.com/gpu=all` for Podman.",
            "This is an image build, which has no GPU. Pick the card that the image is for.",
        ],
        Platform::Wsl1 | Platform::Wsl2 => &[
            "Windows has no NVIDIA driver, or an old one. Install it there, then run `wsl --shutdown`.",
            "This is WSL 1, which cannot reach a GPU. `wsl --list --verbose` shows that.",
        ],
        _ => &[
            "In a cloud or a virtual machine: the instance has no GPU, or the card is not passed through.",
            "On a laptop: the firmware's settings have switched the NVIDIA card off.",
            "In a desktop or server: the card is not seated, or has no power cable.",
            "The card is another maker's. `lspci | grep -i nvidia` lists NVIDIA's.",
        ],
    };
    causes
        .iter()
        .flat_map(|cause| pane.marked(style::dot(), cause))
        .collect()
}

/// The steps come numbered.
fn own_driver(pane: &Pane, steps: &[String]) -> Lines {
    let step = |step: &String| {
        let (number, words) = step.split_once(' ').unwrap_or_default();
        pane.marked(format!("{number} ").into(), &text::capitalised(words))
    };
    steps.iter().flat_map(step).collect()
}
