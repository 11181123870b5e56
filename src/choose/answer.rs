//! All that can be said about one combination, whether or not it could be installed.

use serde::Serialize;

use super::{
    Judge, Verdict, Works, by_frameworks, check_versions_exist, choose, way_out, without_repeats,
};
use crate::base::error::Result;
use crate::base::text;
use crate::catalog::{Catalog, Cuda, FirstRelease, Version};
use crate::machine::{Arch, Machine, Pairing, Request};

#[derive(Default, Serialize)]
pub struct Answer {
    pub supported: bool,
    pub cuda: Option<Cuda>,
    pub cudnn: Option<Version>,
    pub reasons: Vec<String>,
    pub caveats: Vec<String>,
    pub facts: Vec<String>,
    pub minimum_driver: Option<MinimumDriver>,
    pub pip: Vec<String>,
}

#[derive(Serialize)]
pub struct MinimumDriver {
    pub linux: Version,
    pub windows: Version,
}

impl Answer {
    pub fn of(judge: &Judge) -> Self {
        let mut answer = Self::without_advice(judge);
        if !answer.supported {
            let way = way_out(
                judge.catalog,
                judge.machine,
                judge.request,
                |machine, request| {
                    let is_supported =
                        Self::without_advice(&Judge::new(judge.catalog, machine, request))
                            .supported;
                    // Where a system is known, an install has to work there too.
                    let installs = machine.repository.is_none()
                        || choose(judge.catalog, machine, request, None).is_ok();
                    (is_supported && installs).then_some(Works {
                        needs_console: false,
                    })
                },
            );
            answer
                .facts
                .splice(..0, way.map(|way| text::sentence(&way.advice)));
        }
        answer
    }

    fn without_advice(judge: &Judge) -> Self {
        let answer = first_release(judge.catalog, judge.machine, judge.request)
            .map_or_else(|| judged(judge), Ok);
        let answer = answer.unwrap_or_else(|refusal| Self {
            reasons: vec![refusal.message],
            facts: refusal
                .hint
                .iter()
                .map(|hint| text::sentence(hint))
                .collect(),
            ..Self::default()
        });
        Self {
            supported: answer.reasons.is_empty(),
            ..answer
        }
    }
}

fn judged(judge: &Judge) -> Result<Answer> {
    let (catalog, machine, request) = (judge.catalog, judge.machine, judge.request);
    check_versions_exist(catalog, request)?;
    let mut answer = Answer::default();
    let (pairing, driver_for) = if request.frameworks.is_empty() {
        let pairing = judge.closest();
        (pairing, pairing.map(|pairing| pairing.cuda))
    } else {
        let (selection, cuda) = by_frameworks(judge)?;
        (answer.facts, answer.pip) = (selection.notes.clone(), selection.pip.clone());
        (selection.pairing(), cuda)
    };
    let mut verdict = pairing.map_or_else(Verdict::default, |pairing| judge.verdict(pairing));
    // Both say when a driver is too old for a GPU.
    let repeats = |reason: &str| {
        reason.contains("needs driver")
            && verdict
                .problems
                .iter()
                .any(|known| known.reason.contains("needs driver"))
    };
    let of_driver: Vec<_> = judge
        .driver_verdict()
        .problems
        .into_iter()
        .filter(|problem| !repeats(&problem.reason))
        .collect();
    verdict.problems.extend(of_driver);
    let has_system =
        !machine.system.name.is_empty() && !machine.system.is_windows && request.prefix.is_none();
    if let Some(refusal) = machine
        .supported_repository(catalog)
        .err()
        .filter(|_| has_system || machine.system.arch == Arch::Other)
    {
        verdict.reject(refusal.message, None);
        answer
            .facts
            .extend(refusal.hint.as_deref().map(text::sentence));
    }
    answer.facts.extend(
        without_repeats(verdict.problems.iter().filter_map(|problem| problem.hint))
            .into_iter()
            .map(text::sentence),
    );
    let minimum = |on_windows| Some(judge.minimum_driver(driver_for?, on_windows)?.0);
    answer.minimum_driver = minimum(false)
        .zip(minimum(true))
        .map(|(linux, windows)| MinimumDriver { linux, windows });
    (answer.reasons, answer.caveats) = (
        verdict
            .problems
            .into_iter()
            .map(|problem| problem.reason)
            .collect(),
        verdict.caveats,
    );
    if let Some(pairing) = pairing {
        (answer.cuda, answer.cudnn) = (Some(pairing.cuda), pairing.cudnn);
        answer.facts.extend(facts_of(judge, pairing));
    }
    Ok(answer)
}

fn facts_of(judge: &Judge, pairing: Pairing) -> Vec<String> {
    let (catalog, machine, reference) = (judge.catalog, judge.machine, &judge.catalog.reference);
    let mut facts: Vec<String> = catalog
        .recommendations
        .iter()
        .filter(|row| row.tuned && judge.pairing_of(row) == pairing)
        .map(|row| format!("This is {}.", row.reason))
        .collect();
    let Some(toolkit) = catalog.toolkit(pairing.cuda) else {
        return facts;
    };
    if machine.system.is_windows {
        facts.push(format!(
            "Visual Studio: {}.",
            toolkit.visual_studio.as_deref().unwrap_or("not known")
        ));
        facts.push(
            "To install, run cuda-wizard inside WSL 2, or use NVIDIA's Windows installers.".into(),
        );
        return facts;
    }
    facts.push(format!("nvcc accepts GCC up to {}.", toolkit.max_gcc));
    facts.extend(judge.request.with_static.then(|| {
        format!(
            "Static linking needs a default compiler of GCC {} or later.",
            catalog.static_from_gcc
        )
    }));
    let arch = if machine.platform.is_jetson() {
        "jetson"
    } else {
        machine.system.arch.directory()
    };
    let tested = reference
        .linux
        .iter()
        .find(|row| row.arch == arch && Some(&row.directory) == machine.repository.as_ref());
    match (pairing.cudnn.filter(|_| machine.repository.is_some()), tested) {
        (None, _) => {}
        (Some(cudnn), _) if !cudnn.agrees_with(reference.matrix_of) => {
            facts.push(format!("Which systems NVIDIA tested cuDNN {} on is not known.", cudnn.truncated(3)))
        }
        (_, Some(row)) => facts.push(format!(
            "NVIDIA tested it on {} ({arch}) with kernel {}, GCC {} and glibc {}.",
            row.system, row.kernel, row.gcc, row.glibc
        )),
        (_, None) => facts.push(format!(
            "The support matrix does not list {} on {arch}, so whether it works there is not known.",
            machine.system.name
        )),
    }
    facts
}

/// cuDNN 1 to 5.1, which can be asked about but not installed.
fn first_release(catalog: &Catalog, machine: &Machine, request: &Request) -> Option<Answer> {
    let reference = &catalog.reference;
    let is_named = |cuda: &Cuda| request.cuda.is_some_and(|named| cuda.agrees_with(named));
    let toolkits = |release: &FirstRelease| {
        [
            &release.cuda[..],
            if machine.system.arch == Arch::Aarch64 {
                &release.arm_cuda
            } else {
                &[]
            },
        ]
        .concat()
    };
    let release = match request.cudnn {
        Some(named) => reference
            .first_releases
            .iter()
            .find(|release| release.cudnn.agrees_with(named))?,
        None => reference
            .first_releases
            .iter()
            .rfind(|release| toolkits(release).iter().any(is_named))?,
    };
    let (toolkits, cudnn, floor) = (
        toolkits(release),
        release.cudnn,
        reference.first_releases_min_capability,
    );
    let needs = format!("cuDNN {cudnn} needs CUDA {}", text::list(&toolkits, "or"));
    let on_arm = if release.arm_cuda.is_empty() {
        String::new()
    } else {
        format!(" (on Arm also {})", text::list(&release.arm_cuda, "or"))
    };
    let too_old = machine
        .capabilities()
        .into_iter()
        .filter(|gpu| *gpu < floor)
        .map(|gpu| format!("cuDNN {cudnn} needs compute capability {floor} or more, not {gpu}"));
    Some(Answer {
        cuda: request.cuda.map(Cuda::from).or(toolkits.iter().max().copied()),
        cudnn: Some(cudnn),
        reasons: request
            .cuda
            .filter(|_| !toolkits.iter().any(is_named))
            .map(|cuda| format!("{needs}, not {cuda}"))
            .into_iter()
            .chain(too_old)
            .collect(),
        caveats: vec![
            "The newest GPU and the oldest driver that it runs on are not known, and cuda-wizard does not install it."
                .into(),
        ],
        facts: vec![
            format!("{needs}{on_arm} and compute capability {floor} or more."),
            "Take the newest cuDNN that your application and platform support.".into(),
        ],
        ..Answer::default()
    })
}
