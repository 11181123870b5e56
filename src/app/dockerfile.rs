//! `export dockerfile`: an install for a fresh image of the machine's system.

use super::{Context, Proposal, propose};
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::catalog::{Part, Repository};
use crate::export;
use crate::machine::{Driver, Machine, Origin, Platform, Request, System};
use crate::plan::environment::Environment;

/// The proposal, for `render`.
pub fn propose(context: &Context, request: &Request) -> Result<Proposal> {
    let machine = context.machine()?;
    let repository = machine.supported_repository(&context.catalog)?;
    if machine.platform.is_jetson() || request.prefix.is_some() {
        return Err(Error::refused(
            "a Dockerfile is made from NVIDIA's CUDA repository, not from JetPack or `--prefix`",
        )
        .hint("describe the image with `--os` and `--gpu`"));
    }
    let image = image_of(&machine, repository);
    let request = Request {
        driver: None,
        driver_release: None,
        needs_packages: true,
        ..super::end_state::reproducing(context, &machine, request)?
    };
    propose::install(context, &image, &request).map_err(|refusal| {
        match other_base(context, &image, repository, &request) {
            Some(other) => refusal.hint(format!(
                "build the image on {} with `--os {}`",
                other.system(),
                other.directory
            )),
            None => refusal,
        }
    })
}

pub fn render(context: &Context, proposal: &Proposal) -> String {
    let environment = environment(context, proposal).unwrap_or_default();
    export::dockerfile(
        &proposal.document(),
        &proposal.job.machine.system.name,
        &environment,
    )
}

/// An image starts fresh. Of the machine, only its GPUs and its driver bear on what will run there.
fn image_of(machine: &Machine, repository: &Repository) -> Machine {
    let id = repository.image.split(['/', ':']).next();
    Machine {
        repository: machine.repository.clone(),
        gpus: machine.gpus.clone(),
        system: System {
            id: id.unwrap_or_default().into(),
            name: repository.image.clone(),
            gcc: None,
            ..machine.system.clone()
        },
        platform: Platform::Container,
        driver: Driver {
            origin: Origin::Host,
            ..machine.driver.clone()
        },
        is_another_machine: true,
        ..Machine::default()
    }
}

/// The newest release of the same family on which the request would work.
fn other_base<'a>(
    context: &'a Context,
    image: &Machine,
    refused: &Repository,
    request: &Request,
) -> Option<&'a Repository> {
    context
        .catalog
        .repositories
        .iter()
        .filter(|other| other.family == refused.family)
        .rfind(|other| {
            let mut image = image.clone();
            image.repository = Some(other.directory.clone());
            image.system.glibc = Some(other.glibc);
            propose::install(context, &image, request).is_ok()
        })
}

/// `None` for an image without a compiler.
fn environment(context: &Context, proposal: &Proposal) -> Option<Environment> {
    let job = &proposal.job;
    let parts = &job.selection.parts;
    if !job.request.profile.has_compiler()
        || !(parts.is_empty() || parts.iter().any(|part| part == Part::COMPILER))
    {
        return None;
    }
    let cuda = proposal.selection.as_ref()?.cuda?;
    let has_archive = job.plan.cudnn_archive().is_some();
    Some(Environment::of_system(
        &context.catalog,
        &job.machine,
        cuda,
        paths::ACTIVE_TOOLKIT,
        has_archive,
    ))
}
