//! All that can be said about one combination, whether or not it could be installed.

use super::candidates::closest;
use super::caveat::Caveat;
use super::driver::driver_verdict;
use super::judge::{DriverOs, Judge};
use super::problem::Problem;
use super::refusal::check_versions_exist;
use super::verdict::Verdict;
use super::way_out;
use super::way_out::Works;
use crate::base::error::{Error, Result};
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Cuda, FirstRelease, Version};
use crate::machine::{Arch, Machine, Pairing, Platform};

#[derive(Default)]
pub struct Answer {
    pub cuda: Option<Cuda>,
    pub cudnn: Option<Version>,
    pub problems: Vec<Problem>,
    pub caveats: Vec<Caveat>,
    pub facts: Vec<String>,
    pub minimum_driver: Option<MinimumDriver>,
    pub pip: Vec<String>,
}

pub struct MinimumDriver {
    pub linux: Version,
    pub windows: Version,
}

impl Answer {
    pub fn of(judge: &Judge) -> Self {
        let mut answer = Self::without_advice(judge);
        if answer.is_supported() {
            return answer;
        }
        let way = way_out(
            judge.catalog,
            judge.machine,
            judge.request,
            |machine, request| works(&Judge::new(judge.catalog, machine, request)),
        );
        if let Some(way) = way {
            // The steps to a driver come before the way to do without one.
            let has_steps = |fact: &String| fact.starts_with(char::is_numeric);
            let place = answer
                .facts
                .iter()
                .rposition(has_steps)
                .map_or(0, |last| last + 1);
            answer.facts.insert(place, text::sentence(&way.advice));
        }
        answer
    }

    pub fn is_supported(&self) -> bool {
        self.problems.is_empty()
    }

    fn without_advice(judge: &Judge) -> Self {
        if let Some(answer) = first_release(judge) {
            return answer;
        }
        judged(judge).unwrap_or_else(|refusal| Self {
            problems: vec![Problem::Refused(refusal.message)],
            facts: Vec::from_iter(refusal.hint.as_deref().map(text::sentence)),
            ..Self::default()
        })
    }
}

fn works(judge: &Judge) -> Option<Works> {
    Answer::without_advice(judge)
        .is_supported()
        .then_some(Works {
            needs_console: false,
        })
}

fn judged(judge: &Judge) -> Result<Answer> {
    check_versions_exist(judge.catalog, judge.request)?;
    let judge = &Judge {
        request: &super::expand(judge.catalog, judge.request)?,
        ..*judge
    };
    let mut answer = Answer::default();
    let (pairing, newest_cuda) = if !judge.request.names_a_goal() && !judge.request.only_driver {
        let pairing = closest(judge);
        (pairing, pairing.map(|pairing| pairing.cuda))
    } else {
        let (selection, newest_cuda) = super::select_versions(judge)?;
        let pairing = selection.pairing();
        answer.pip = selection.commands();
        answer.facts = selection.notes;

        (pairing, newest_cuda)
    };
    let mut verdict = verdict_with_driver(judge, pairing);
    if let Some(refusal) = refusal_of_install(judge, &verdict) {
        verdict.reject(Problem::Refused(refusal.message));
        let hints = refusal.hint.iter().flat_map(|hint| hint.lines());
        answer
            .facts
            .extend(hints.map(|hint| text::sentence(hint.trim())));
    }
    let hints = without_repeats(verdict.problems.iter().filter_map(Problem::hint));
    answer.facts.extend(hints.into_iter().map(text::sentence));
    answer.minimum_driver = newest_cuda.and_then(|cuda| minimum_driver(judge, cuda));
    answer.problems = verdict.problems;
    answer.caveats = verdict.caveats;
    if let Some(pairing) = pairing {
        answer.cuda = Some(pairing.cuda);
        answer.cudnn = pairing.cudnn;
        answer.facts.extend(facts_of(judge, pairing));
    }
    Ok(answer)
}

fn verdict_with_driver(judge: &Judge, pairing: Option<Pairing>) -> Verdict {
    let mut verdict = pairing.map_or_else(Verdict::default, |pairing| judge.verdict(pairing));
    let mut of_driver = driver_verdict(judge).problems;
    // Both say when a driver is too old for a GPU.
    if verdict.problems.iter().any(Problem::is_driver_too_old) {
        of_driver.retain(|problem| !problem.is_driver_too_old());
    }
    verdict.problems.extend(of_driver);
    verdict
}

/// What an install would be refused for beyond `verdict`, such as a driver that cannot be had on this system.
pub(super) fn refusal_of_install(judge: &Judge, verdict: &Verdict) -> Option<Error> {
    let Judge {
        catalog,
        machine,
        request,
        ..
    } = *judge;
    let system = &machine.system;
    let can_install = !system.name.is_empty() && !system.is_windows;
    let needs_repository = can_install && request.prefix.is_none();
    if (needs_repository || system.arch == Arch::Other)
        && let Err(refusal) = machine.repository_to_plan_for(catalog)
    {
        return Some(refusal);
    }
    // Which JetPack a board has decides, and that of a described one is not known.
    let is_any_jetson = machine.platform == Platform::Jetson { l4t: None };
    if !can_install || is_any_jetson || !verdict.fits() {
        return None;
    }
    super::choose(catalog, machine, request, None).err()
}

fn minimum_driver(judge: &Judge, cuda: Cuda) -> Option<MinimumDriver> {
    Some(MinimumDriver {
        linux: judge.minimum_driver(cuda, DriverOs::Linux)?.minimum,
        windows: judge.minimum_driver(cuda, DriverOs::Windows)?.minimum,
    })
}

fn facts_of(judge: &Judge, pairing: Pairing) -> Vec<String> {
    let catalog = judge.catalog;
    let mut facts: Vec<String> = catalog
        .recommendations
        .iter()
        .filter(|row| row.tuned && judge.pairing_of(row) == pairing)
        .map(|row| format!("This is {}.", row.reason))
        .collect();
    let Some(toolkit) = catalog.toolkit(pairing.cuda) else {
        return facts;
    };
    if judge.machine.system.is_windows {
        let studio = toolkit.visual_studio.as_deref().unwrap_or("not known");
        facts.push(format!("Visual Studio: {studio}."));
        facts.push(
            "To install, run cuda-wizard inside WSL 2, or use NVIDIA's Windows installers.".into(),
        );
        return facts;
    }
    facts.push(format!("nvcc accepts GCC up to {}.", toolkit.max_gcc));
    if judge.request.with_static {
        facts.push(format!(
            "Static linking needs a default compiler of GCC {} or later.",
            catalog.static_from_gcc
        ));
    }
    if let Some(cudnn) = pairing.cudnn
        && let Some(directory) = &judge.machine.repository
    {
        facts.push(what_nvidia_tested(judge, cudnn, directory));
    }
    facts
}

fn what_nvidia_tested(judge: &Judge, cudnn: Version, directory: &str) -> String {
    let machine = judge.machine;
    let reference = &judge.catalog.reference;
    if !cudnn.agrees_with(reference.matrix_of) {
        return format!(
            "The catalog does not list the systems that NVIDIA tested cuDNN {} on.",
            cudnn.truncated(3)
        );
    }
    let arch = if machine.platform.is_jetson() {
        "jetson"
    } else {
        machine.system.arch.directory()
    };
    let tested = reference
        .linux
        .iter()
        .find(|row| row.arch == arch && row.directory == directory);
    match tested {
        Some(row) => format!(
            "NVIDIA tested cuDNN {} on {} ({arch}), which had kernel {}, GCC {} and glibc {}.",
            reference.matrix_of, row.system, row.kernel, row.gcc, row.glibc
        ),
        None => format!(
            "The support matrix does not list {} on {arch}, so it may not work there.",
            machine.system.name
        ),
    }
}

/// cuDNN 1 to 5.1, which can be asked about but not installed.
fn first_release(judge: &Judge) -> Option<Answer> {
    let Judge {
        machine, request, ..
    } = judge;
    let release = named_first_release(judge)?;
    let cudnn = release.cudnn;
    let toolkits = toolkits_of(release, machine);
    let needed = judge.catalog.reference.first_releases_min_capability;
    let mut problems = Vec::new();
    if let Some(named) = request.cuda
        && !toolkits.iter().any(|cuda| cuda.agrees_with(named))
    {
        problems.push(Problem::FirstReleaseNeedsCuda {
            cudnn,
            toolkits: toolkits.clone(),
            named,
        });
    }
    for capability in machine.capabilities() {
        if capability < needed {
            problems.push(Problem::FirstReleaseNeedsGpu {
                cudnn,
                needed,
                capability,
            });
        }
    }
    let mut needs = format!("cuDNN {cudnn} needs CUDA {}", text::list(&toolkits, "or"));
    if !release.arm_cuda.is_empty() {
        let on_arm = text::list(&release.arm_cuda, "or");
        needs.push_str(&format!(" (on Arm also {on_arm})"));
    }
    let newest = toolkits.iter().max().copied();
    Some(Answer {
        cuda: request.cuda.map(Cuda::from).or(newest),
        cudnn: Some(cudnn),
        problems,
        caveats: vec![Caveat::FirstRelease],
        facts: vec![
            format!("{needs} and compute capability {needed} or more."),
            "Take the newest cuDNN that your application and platform support.".into(),
        ],
        ..Answer::default()
    })
}

fn named_first_release<'a>(judge: &Judge<'a>) -> Option<&'a FirstRelease> {
    let mut releases = judge.catalog.reference.first_releases.iter();
    if let Some(named) = judge.request.cudnn {
        return releases.find(|release| release.cudnn.agrees_with(named));
    }
    let named = judge.request.cuda?;
    releases.rfind(|release| {
        toolkits_of(release, judge.machine)
            .iter()
            .any(|cuda| cuda.agrees_with(named))
    })
}

fn toolkits_of(release: &FirstRelease, machine: &Machine) -> Vec<Cuda> {
    let mut toolkits = release.cuda.clone();
    if machine.system.arch == Arch::Aarch64 {
        toolkits.extend(&release.arm_cuda);
    }
    toolkits
}
