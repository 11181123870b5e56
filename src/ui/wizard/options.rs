//! The options: what each row says, and how it changes the request.

use super::item::{Choice, Item, Setting};
use super::obstacle::usual_prefix;
use super::state::Wizard;
use super::{review, versions};
use crate::app::Verification;
use crate::base::text;
use crate::catalog::Cuda;
use crate::choose::{Judge, cudnn_order};
use crate::machine::{DriverWish, Machine, Pairing, Profile, Request};
use crate::steps::Action;
use crate::words;

/// In the order of the screen.
const SETTINGS: [Setting; 9] = [
    Setting::Profile,
    Setting::Cudnn,
    Setting::Static,
    Setting::Samples,
    Setting::Driver,
    Setting::Place,
    Setting::RestartDocker,
    Setting::UpgradeSystem,
    Setting::VerifyAfterwards,
];

#[derive(Clone, Copy)]
pub enum Direction {
    Forwards,
    Backwards,
}

pub fn items(wizard: &Wizard, machine: &Machine) -> Vec<Item> {
    let mut items = vec![Item::plain(Choice::Continue, "Back to the plan")];
    for setting in SETTINGS {
        if applies(wizard, machine, setting) {
            let cells = cells(wizard, machine, setting);
            items.push(Item::new(Choice::Setting(setting), cells));
        }
    }
    items
}

fn applies(wizard: &Wizard, machine: &Machine, setting: Setting) -> bool {
    let request = &wizard.request;
    let uses_packages = request.prefix.is_none();
    let has_toolkit = wizard
        .selection()
        .is_none_or(|selection| selection.cuda.is_some());
    match setting {
        Setting::Profile | Setting::Static => has_toolkit,
        Setting::Cudnn => {
            has_toolkit
                && request.frameworks.is_empty()
                && request.offline.is_none()
                && !machine.platform.is_jetson()
        }
        Setting::Samples => has_toolkit && uses_packages,
        Setting::Driver => uses_packages && machine.platform.driver_supplier().is_none(),
        Setting::Place => {
            has_toolkit
                && wizard.typed.prefix.is_none()
                && request.offline.is_none()
                && usual_prefix(&wizard.context).is_some()
        }
        Setting::RestartDocker => {
            let mut steps = wizard
                .proposal
                .iter()
                .flat_map(|proposal| &proposal.job.plan.steps);
            request.may_restart_docker
                || steps.any(|step| matches!(step.action, Action::RestartDocker { .. }))
        }
        Setting::UpgradeSystem => uses_packages,
        Setting::VerifyAfterwards => !machine.is_another_machine,
    }
}

/// The setting's name, its value, and what it means.
fn cells(wizard: &Wizard, machine: &Machine, setting: Setting) -> Vec<String> {
    let request = &wizard.request;
    match setting {
        Setting::Profile
            if wizard
                .selection()
                .is_some_and(|selection| !selection.parts.is_empty()) =>
        {
            words!["Toolkit", dial("parts"), "only what your goal needs"]
        }
        Setting::Profile => words![
            "Toolkit",
            dial(request.profile.name()),
            profile_meaning(wizard)
        ],
        Setting::Cudnn => words![
            "cuDNN",
            dial(&cudnn_value(wizard)),
            "the library for neural networks"
        ],
        Setting::Static => words![
            "Static cuDNN",
            tick(request.with_static),
            format!("for static linking, {}", cudnn_size(wizard))
        ],
        Setting::Samples => words![
            "cuDNN samples",
            tick(request.with_samples),
            "example programs to build"
        ],
        Setting::Driver => words![
            "Driver",
            dial(&driver_value(machine, request)),
            wizard
                .selection()
                .map(|selection| selection.driver.summary())
                .unwrap_or_default()
        ],
        Setting::Place if request.prefix.is_some() => words![
            "Install into",
            dial("~/cuda"),
            "needs no root, and has no driver"
        ],
        Setting::Place => words![
            "Install into",
            dial("system"),
            "or a folder of yours, without root"
        ],
        Setting::RestartDocker => words![
            "Restart Docker",
            tick(request.may_restart_docker),
            "even if that stops containers"
        ],
        Setting::UpgradeSystem => words![
            "Upgrade the system",
            tick(request.upgrade_system),
            "upgrade every package first"
        ],
        Setting::VerifyAfterwards => words![
            "Test afterwards",
            tick(wizard.verification == Verification::Run),
            "run a test on every GPU"
        ],
    }
}

pub fn tick(is_on: bool) -> &'static str {
    if is_on { "[x]" } else { "[ ]" }
}

fn dial(value: &str) -> String {
    format!("< {value} >")
}

fn profile_meaning(wizard: &Wizard) -> String {
    let cuda = wizard.selection().and_then(|selection| selection.cuda);
    let sizes = cuda.and_then(|cuda| wizard.context.catalog.toolkit(cuda)?.download_mb);
    let full = sizes.map(|sizes| sizes.full);
    let develop = sizes.map(|sizes| sizes.develop);
    match wizard.request.profile {
        Profile::Full => format!("everything, {}", size("about", full)),
        Profile::Develop => format!("no profilers, {}", size("about", develop)),
        Profile::Runtime => format!("no nvcc, {}", size("at most", develop)),
    }
}

fn cudnn_size(wizard: &Wizard) -> String {
    let cudnn = wizard.selection().and_then(|selection| selection.cudnn);
    let megabytes = cudnn.and_then(|cudnn| wizard.context.catalog.cudnn_series(cudnn)?.download_mb);
    size("about", megabytes)
}

fn size(bound: &str, megabytes: Option<u64>) -> String {
    match megabytes {
        Some(megabytes) => format!("{bound} {}", text::bytes(megabytes * 1_000_000)),
        None => "size not known".into(),
    }
}

fn cudnn_value(wizard: &Wizard) -> String {
    let cudnn = chosen_pairing(wizard).and_then(|pairing| pairing.cudnn);
    cudnn.map_or("none".into(), |cudnn| cudnn.truncated(3).to_string())
}

fn driver_value(machine: &Machine, request: &Request) -> String {
    match request.driver {
        None if !machine.has_gpu => "none".into(),
        None | Some(DriverWish::Auto) => "auto".into(),
        Some(DriverWish::None) => "none".into(),
        Some(DriverWish::Upgrade) => "upgrade".into(),
        Some(DriverWish::Branch(branch)) => branch.to_string(),
    }
}

pub fn change(wizard: &mut Wizard, setting: Setting, direction: Direction) {
    let wishes = driver_wishes(wizard);
    let request = &mut wizard.request;
    match setting {
        Setting::Place => {
            request.prefix = usual_prefix(&wizard.context).filter(|_| request.prefix.is_none())
        }
        Setting::RestartDocker => request.may_restart_docker ^= true,
        Setting::Cudnn => change_cudnn(wizard, direction),
        Setting::Profile => {
            let profiles = [Profile::Full, Profile::Develop, Profile::Runtime];
            request.profile = next(&profiles, request.profile, direction);
            request.names_profile = true;
            request.parts.clear();
        }
        Setting::Driver => {
            request.driver = next(&wishes, request.driver, direction);
            request.driver_release = None;
        }
        Setting::Static => request.with_static ^= true,
        Setting::Samples => request.with_samples ^= true,
        Setting::UpgradeSystem => request.upgrade_system ^= true,
        Setting::VerifyAfterwards => {
            let both = [Verification::Run, Verification::Skip];
            wizard.verification = next(&both, wizard.verification, direction);
        }
    }
    review::plan_again(wizard);
    point_at(wizard, setting);
}

/// Rows come and go as the request changes, so the cursor follows the setting.
fn point_at(wizard: &mut Wizard, setting: Setting) {
    let rows = wizard
        .machine
        .as_ref()
        .map(|machine| items(wizard, machine));
    wizard.cursor = rows
        .unwrap_or_default()
        .iter()
        .position(|item| item.choice == Choice::Setting(setting))
        .unwrap_or(0);
}

/// The default, its usual alternative, then each branch.
fn driver_wishes(wizard: &Wizard) -> Vec<Option<DriverWish>> {
    let mut wishes = vec![None];
    if let Some(machine) = &wizard.machine {
        let branches = versions::branches(&wizard.context.catalog, machine)
            .into_iter()
            .rev();
        wishes.push(Some(other_driver_wish(machine)));
        wishes.extend(branches.map(|branch| Some(DriverWish::Branch(branch))));
    }
    wishes
}

fn other_driver_wish(machine: &Machine) -> DriverWish {
    if machine.driver.is_installed() {
        DriverWish::Upgrade
    } else if machine.has_gpu {
        DriverWish::None
    } else {
        DriverWish::Auto
    }
}

/// What was asked for stands in while the options are refused.
fn chosen_pairing(wizard: &Wizard) -> Option<Pairing> {
    if wizard.proposal.is_some() {
        return wizard.selection()?.pairing();
    }
    Some(Pairing {
        cuda: wizard.request.cuda.map(Cuda::from)?,
        cudnn: wizard.request.cudnn,
    })
}

/// Steps through every cuDNN that fits the chosen toolkit, oldest first, after none at all.
fn change_cudnn(wizard: &mut Wizard, direction: Direction) {
    let Some(machine) = &wizard.machine else {
        return;
    };
    let Some(Pairing { cuda, cudnn }) = chosen_pairing(wizard) else {
        return;
    };
    let unnamed = Request {
        cudnn: None,
        without_cudnn: false,
        ..wizard.request.clone()
    };
    let judge = Judge::new(&wizard.context.catalog, machine, &unnamed);
    let mut releases = cudnn_order(&judge, cuda);
    releases.retain(|&cudnn| judge.fits(Pairing { cuda, cudnn }));
    releases.push(None);
    releases.sort();

    let request = &mut wizard.request;
    request.cuda = request.cuda_update().or(Some(cuda.into()));
    request.cudnn = next(&releases, cudnn, direction);
    request.without_cudnn = request.cudnn.is_none();
    request.latest = false;
}

fn next<T: Copy + PartialEq>(values: &[T], current: T, direction: Direction) -> T {
    let position = values.iter().position(|value| *value == current);
    let step = match direction {
        Direction::Forwards => 1,
        Direction::Backwards => values.len() - 1,
    };
    values[(position.unwrap_or(0) + step) % values.len()]
}
