//! The options: what each row says, and how it changes the request.

use super::choices::Choice;
use super::state::Wizard;
use crate::base::text;
use crate::catalog::Cuda;
use crate::choose::Judge;
use crate::machine::{DriverWish, Machine, Pairing, Profile, Request};
use crate::words;

impl Wizard {
    pub(super) fn options(&self, machine: &Machine) -> Vec<(bool, Choice, Vec<String>)> {
        let (request, catalog) = (&self.request, &self.context.catalog);
        let selection = self
            .proposal
            .as_ref()
            .and_then(|proposal| proposal.selection.as_ref());
        let (cuda, cudnn) =
            selection.map_or((None, None), |selection| (selection.cuda, selection.cudnn));
        let about = |megabytes: Option<u64>, bound: &str| {
            megabytes.map_or("size shown by Resolve".into(), |megabytes| {
                format!("{bound} {}", text::bytes(megabytes * 1_000_000))
            })
        };
        let sizes = cuda.and_then(|cuda| catalog.toolkit(cuda)?.download_mb);
        let cudnn_size = about(
            cudnn.and_then(|cudnn| catalog.cudnn_series(cudnn)?.download_mb),
            "about",
        );
        let profile = match request.profile {
            Profile::Full => format!(
                "everything, {}",
                about(sizes.map(|sizes| sizes.full), "about")
            ),
            Profile::Develop => format!(
                "no graphical profilers, {}",
                about(sizes.map(|sizes| sizes.develop), "about")
            ),
            Profile::Runtime => format!(
                "libraries only, {}",
                about(sizes.map(|sizes| sizes.develop), "under")
            ),
        };
        let cudnn_choice = self.chosen_pairing().and_then(|pairing| pairing.cudnn);
        let cudnn_choice =
            cudnn_choice.map_or("none".into(), |cudnn| cudnn.truncated(3).to_string());
        let wish = match request.driver {
            None if !machine.has_gpu => "none".into(),
            None | Some(DriverWish::Auto) => "auto".into(),
            Some(DriverWish::None) => "none".into(),
            Some(DriverWish::Upgrade) => "upgrade".into(),
            Some(DriverWish::Branch(branch)) => branch.to_string(),
        };
        let (uses_packages, has_toolkit) = (
            request.prefix.is_none(),
            selection.is_none() || cuda.is_some(),
        );
        let needs_console = self
            .proposal
            .as_ref()
            .is_some_and(|proposal| proposal.job.plan.needs_console);
        vec![
            (true, Choice::Continue, words!["Continue"]),
            (
                needs_console,
                Choice::Console,
                words![
                    "Console at hand",
                    tick(request.accepts_key_enrolment),
                    "to enrol the Secure Boot key"
                ],
            ),
            (
                has_toolkit,
                Choice::Profile,
                words![
                    "Toolkit",
                    format!("< {} >", request.profile.name()),
                    profile
                ],
            ),
            (
                has_toolkit
                    && request.frameworks.is_empty()
                    && request.offline.is_none()
                    && !machine.platform.is_jetson(),
                Choice::Cudnn,
                words![
                    "cuDNN",
                    format!("< {cudnn_choice} >"),
                    "any that fits this toolkit, or none"
                ],
            ),
            (
                has_toolkit,
                Choice::Static,
                words![
                    "Static cuDNN",
                    tick(request.with_static),
                    format!("doubles cuDNN ({cudnn_size})")
                ],
            ),
            (
                has_toolkit && uses_packages,
                Choice::Samples,
                words![
                    "cuDNN samples",
                    tick(request.with_samples),
                    "and what they need to build"
                ],
            ),
            (
                uses_packages && machine.platform.driver_supplier().is_none(),
                Choice::Driver,
                words![
                    "Driver",
                    format!("< {wish} >"),
                    text::list(selection.map(|selection| selection.driver.summary()), "")
                ],
            ),
            (
                uses_packages,
                Choice::UpgradeSystem,
                words![
                    "Upgrade the system",
                    tick(request.upgrade_system),
                    "every package, as the first step"
                ],
            ),
            (
                !machine.is_elsewhere,
                Choice::VerifyAfterwards,
                words![
                    "Verify afterwards",
                    tick(self.verifies),
                    "a convolution on every GPU"
                ],
            ),
        ]
    }

    pub(super) fn change_option(&mut self, option: Choice, forwards: bool) {
        let other_driver = match &self.machine {
            Some(machine) if machine.driver.is_installed() => DriverWish::Upgrade,
            Some(machine) if !machine.has_gpu => DriverWish::Auto,
            _ => DriverWish::None,
        };
        let request = &mut self.request;
        match option {
            Choice::Cudnn => self.change_cudnn(forwards),
            Choice::Profile => {
                request.profile = next(
                    &[Profile::Full, Profile::Develop, Profile::Runtime],
                    request.profile,
                    forwards,
                )
            }
            Choice::Driver => {
                request.driver = next(&[None, Some(other_driver)], request.driver, forwards)
            }
            Choice::Static => request.with_static ^= true,
            Choice::Samples => request.with_samples ^= true,
            Choice::UpgradeSystem => request.upgrade_system ^= true,
            Choice::Console => request.accepts_key_enrolment ^= true,
            _ => self.verifies ^= true,
        }
        self.propose();
        self.cursor = self
            .items()
            .iter()
            .position(|item| item.choice == option)
            .unwrap_or(0);
    }

    pub(super) fn propose(&mut self) {
        let proposal = self
            .machine
            .as_ref()
            .map(|machine| self.context.install(machine, &self.request))
            .transpose();
        self.notice = proposal.as_ref().err().cloned().map(Err);
        (self.proposal, self.resolved) = (proposal.ok().flatten(), None);
    }

    fn chosen_pairing(&self) -> Option<Pairing> {
        let asked = || {
            Some(Pairing {
                cuda: self.request.cuda.map(Cuda::from)?,
                cudnn: self.request.cudnn,
            })
        };
        self.proposal
            .as_ref()
            .map_or_else(asked, |proposal| proposal.selection.as_ref()?.pairing())
    }

    /// Steps through every cuDNN that fits the chosen toolkit, oldest first, after none at all.
    fn change_cudnn(&mut self, forwards: bool) {
        let Some((machine, Pairing { cuda, cudnn })) =
            self.machine.as_ref().zip(self.chosen_pairing())
        else {
            return;
        };
        let unnamed = Request {
            cudnn: None,
            without_cudnn: false,
            ..self.request.clone()
        };
        let judge = Judge::new(&self.context.catalog, machine, &unnamed);
        let mut choices = judge.cudnn_order(cuda);
        choices.retain(|cudnn| {
            judge.fits(Pairing {
                cuda,
                cudnn: *cudnn,
            })
        });
        choices.push(None);
        choices.sort();

        let request = &mut self.request;
        request.cuda = cuda.to_string().parse().ok();
        request.cudnn = next(&choices, cudnn, forwards);
        (request.without_cudnn, request.latest) = (request.cudnn.is_none(), false);
    }
}

fn next<T: Copy + PartialEq>(values: &[T], current: T, forwards: bool) -> T {
    let position = values
        .iter()
        .position(|value| *value == current)
        .unwrap_or(0);
    values[(position + if forwards { 1 } else { values.len() - 1 }) % values.len()]
}

pub fn tick(is_on: bool) -> &'static str {
    if is_on { "[x]" } else { "[ ]" }
}
