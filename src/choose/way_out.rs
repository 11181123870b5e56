//! What would get past a refusal. Each way is tried before it is named, so a hint never leads to another refusal.

use super::{choose, without_cuda};
use crate::base::lists::without_repeats;
use crate::base::text;
use crate::catalog::{Catalog, Modules, Version};
use crate::machine::{
    Driver, DriverState, DriverWish, Gpu, Machine, Origin, Pairing, Profile, Request, WantedGoal,
};

pub struct WayOut {
    pub advice: String,
    /// What to add to the command line, where that is all it takes.
    pub options: Option<String>,
}

/// The answer for a request that is not refused.
pub struct Works {
    pub needs_console: bool,
}

#[derive(Clone)]
enum Way {
    AutomaticDriver,
    UpgradeDriver,
    NoDriver,
    /// The distribution's own, of this branch.
    OwnDriver(u32),
    NoStatic,
    NoSamples,
    Profile(Profile),
    Prefix,
    NewestRelease(String),
    Pairing(Pairing),
    Gpu(Gpu),
}

/// The first way, or failing that the first two together, with which `attempt` works.
pub fn way_out(
    catalog: &Catalog,
    machine: &Machine,
    request: &Request,
    attempt: impl Fn(&Machine, &Request) -> Option<Works>,
) -> Option<WayOut> {
    let ways = ways(catalog, machine, request);
    let alone = ways.iter().map(|way| vec![way]);
    let pairs = (0..ways.len()).flat_map(|first| {
        ways[first + 1..]
            .iter()
            .map(|second| vec![&ways[first], second])
            .collect::<Vec<_>>()
    });
    alone.chain(pairs).find_map(|taken| {
        let mut machine = machine.clone();
        let mut request = request.clone();
        for way in &taken {
            way.take(&mut machine, &mut request);
        }
        let works = attempt(&machine, &request)?;
        Some(describe(&taken, &works, &request))
    })
}

/// From the smallest change to the largest.
fn ways(catalog: &Catalog, machine: &Machine, request: &Request) -> Vec<Way> {
    let has_driver = machine.driver.is_installed();

    let is_mixed = machine.capabilities().len() > 1;
    let mut ways = Vec::new();
    if request.wants_new_driver() {
        ways.push(Way::AutomaticDriver);
    }
    if has_driver && request.driver != Some(DriverWish::Upgrade) {
        ways.push(Way::UpgradeDriver);
    }
    if request.with_static {
        ways.push(Way::NoStatic);
    }
    if request.with_samples {
        ways.push(Way::NoSamples);
    }
    if request.profile == Profile::Runtime {
        ways.push(Way::Profile(Profile::Develop));
    }
    if !has_driver && !is_mixed {
        ways.extend(branch_before_repository(catalog, machine).map(Way::OwnDriver));
        ways.push(Way::NoDriver);
    }
    let can_use_prefix =
        request.prefix.is_none() && request.offline.is_none() && !request.needs_packages;
    let prefers_prefix = request.names_versions() || machine.known_repository(catalog).is_none();
    if can_use_prefix && prefers_prefix {
        ways.push(Way::Prefix);
    }
    if let [wanted] = &request.frameworks[..]
        && wanted.is_limited()
    {
        ways.push(Way::NewestRelease(wanted.name.clone()));
    }
    ways.extend(fitting_pairing(catalog, machine, request).map(Way::Pairing));
    if is_mixed {
        let mut newest_first = without_repeats(machine.gpus.iter().cloned());
        newest_first.sort_by_key(|gpu| std::cmp::Reverse(gpu.compute_capability));
        ways.extend(newest_first.into_iter().map(Way::Gpu));
    }
    if can_use_prefix && !prefers_prefix {
        ways.push(Way::Prefix);
    }
    if request.profile != Profile::Runtime && request.parts.is_empty() {
        ways.push(Way::Profile(Profile::Runtime));
    }
    ways
}

/// The GPU's last branch, if NVIDIA's repository starts after it.
fn branch_before_repository(catalog: &Catalog, machine: &Machine) -> Option<u32> {
    let first_offered = machine.known_repository(catalog)?.branches.0;
    let last = machine
        .capabilities()
        .into_iter()
        .filter_map(|gpu| catalog.generation(gpu)?.last_branch)
        .min()?;
    (last < first_offered).then_some(last)
}

/// What would be chosen if nothing were installed: for the toolkit that was named or is active, if any cuDNN suits it.
pub fn fitting_pairing(catalog: &Catalog, machine: &Machine, request: &Request) -> Option<Pairing> {
    let bare = without_cuda(machine);
    let preferred = request.cuda.or(machine
        .current_toolkit()
        .map(|toolkit| toolkit.version.into()));
    [preferred, None].into_iter().find_map(|cuda| {
        let request = Request {
            cuda,
            cudnn: None,
            latest: false,
            ..request.clone()
        };
        choose(catalog, &bare, &request, None).ok()?.pairing()
    })
}

/// Debian 13's own driver is too old for every toolkit in NVIDIA's repository, but not for Debian's own.
pub fn own_toolkit_advice(catalog: &Catalog, machine: &Machine) -> Option<String> {
    let repository = machine.known_repository(catalog)?;
    let own = repository.own_toolkit?;
    let needed = catalog.cuda_major(repository.toolkits.0)?.driver;
    let is_only_fit =
        machine.driver.origin == Origin::Distribution && machine.driver.version? < needed;
    is_only_fit.then(|| {
        let family = &repository.distribution.title;
        format!("{family}'s own CUDA {own} works with this driver: `sudo apt-get install nvidia-cuda-toolkit`")
    })
}

fn describe(taken: &[&Way], works: &Works, request: &Request) -> WayOut {
    let mut options: Vec<String> = taken.iter().filter_map(|way| way.option()).collect();
    let is_only_options = options.len() == taken.len();
    let mut steps: Vec<String> = taken.iter().filter_map(|way| way.other_step()).collect();
    let mut purposes: Vec<&str> = taken.iter().filter_map(|way| way.purpose()).collect();
    if works.needs_console && !request.accepts_key_enrolment {
        options.push("--accept-key-enrolment".into());
        purposes.push("enrol a key at the boot console");
    }
    if !options.is_empty() {
        steps.push(format!(
            "add `{}` to {}",
            options.join(" "),
            text::list(purposes, "and")
        ));
    }
    WayOut {
        advice: text::list(steps, "and"),
        options: is_only_options.then(|| options.join(" ")),
    }
}

impl Way {
    fn take(&self, machine: &mut Machine, request: &mut Request) {
        match self {
            Self::AutomaticDriver => wish_for(request, DriverWish::Auto),
            Self::UpgradeDriver => wish_for(request, DriverWish::Upgrade),
            Self::NoDriver => wish_for(request, DriverWish::None),
            Self::OwnDriver(branch) => {
                machine.driver = Driver {
                    state: DriverState::Loaded,
                    version: branch.to_string().parse::<Version>().ok(),
                    modules: Some(Modules::Proprietary),
                    origin: Origin::Distribution,
                    ..Driver::default()
                }
            }
            Self::NoStatic => request.with_static = false,
            Self::NoSamples => request.with_samples = false,
            Self::Profile(profile) => (request.profile, request.names_profile) = (*profile, true),
            Self::Prefix => request.prefix = Some("/DIR".into()),
            Self::NewestRelease(_) => request
                .frameworks
                .iter_mut()
                .for_each(|wanted| *wanted = WantedGoal::any(&wanted.name)),
            Self::Pairing(pairing) => {
                request.cuda = Some(pairing.cuda.into());
                request.cudnn = pairing.cudnn;
                request.without_cudnn = pairing.cudnn.is_none();
            }
            Self::Gpu(gpu) => machine.gpus = vec![gpu.clone()],
        }
    }

    fn option(&self) -> Option<String> {
        Some(match self {
            Self::AutomaticDriver => "--driver auto".into(),
            Self::UpgradeDriver => "--driver upgrade".into(),
            Self::NoDriver => "--driver none".into(),
            Self::Profile(profile) => format!("--profile {}", profile.name()),
            Self::Prefix => "--prefix DIR".into(),
            Self::Pairing(Pairing {
                cuda,
                cudnn: Some(cudnn),
            }) => format!("--cuda {cuda} --cudnn {cudnn}"),
            Self::Pairing(Pairing { cuda, cudnn: None }) => format!("--cuda {cuda} --cudnn none"),
            Self::Gpu(gpu) => format!(
                "--gpu {}",
                gpu.pci_id
                    .clone()
                    .or(gpu.compute_capability.map(String::from))?
            ),
            Self::OwnDriver(_) | Self::NoStatic | Self::NoSamples | Self::NewestRelease(_) => {
                return None;
            }
        })
    }

    /// What its option is for.
    fn purpose(&self) -> Option<&'static str> {
        Some(match self {
            Self::AutomaticDriver => "keep the installed driver, or let cuda-wizard pick one",
            Self::UpgradeDriver => "replace the driver",
            Self::NoDriver => "install no driver",
            Self::Profile(Profile::Runtime) => "take only the libraries",
            Self::Profile(_) => "take the compiler too",
            Self::Prefix => "install from NVIDIA's archives into a folder",
            Self::Pairing(_) => "install versions that fit",
            Self::Gpu(_) => "set up only that GPU",
            Self::OwnDriver(_) | Self::NoStatic | Self::NoSamples | Self::NewestRelease(_) => {
                return None;
            }
        })
    }

    fn other_step(&self) -> Option<String> {
        match self {
            Self::OwnDriver(last) => Some(format!(
                "first install the distribution's own driver, of branch {last} or older"
            )),
            Self::NoStatic => Some("leave out `--static`".into()),
            Self::NoSamples => Some("leave out `--samples`".into()),
            Self::NewestRelease(name) => Some(format!("use `--for {name}` with no version")),
            _ => None,
        }
    }
}

fn wish_for(request: &mut Request, driver: DriverWish) {
    request.driver = Some(driver);
    request.driver_release = None;
}
