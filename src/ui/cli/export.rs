//! `export`

use super::args::Format;
use super::{Invocation, print};
use crate::base::error::{Error, Exit, Result};
use crate::base::paths;
use crate::catalog::Repository;
use crate::machine::{Machine, Platform, Request, System};
use crate::plan::environment::Environment;

pub fn run(
    Invocation {
        context, request, ..
    }: &Invocation,
    format: Format,
) -> Result<Exit> {
    let machine = context.machine()?;
    if format != Format::Dockerfile {
        let proposal = context.install(&machine, request)?;
        return print(if format == Format::Ansible {
            crate::export::ansible(&proposal.document())?
        } else {
            crate::export::cloud_init(&proposal.document())?
        });
    }
    let repository = machine.supported_repository(&context.catalog)?;
    if machine.platform.is_jetson() || request.prefix.is_some() {
        return Err(Error::refused(
            "a Dockerfile is made from NVIDIA's ordinary repository, not from JetPack or `--prefix`",
        )
        .hint("describe the image with `--os` and `--gpu`"));
    }
    // An image starts fresh. Of the machine, only its GPUs and its driver bear on what will run there.
    let (id, name) = (
        repository
            .image
            .split(['/', ':'])
            .next()
            .unwrap_or_default()
            .into(),
        repository.image.clone(),
    );
    let image = Machine {
        repository: machine.repository.clone(),
        gpus: machine.gpus.clone(),
        system: System {
            id,
            name,
            gcc: None,
            ..machine.system.clone()
        },
        platform: Platform::Container,
        driver: crate::machine::Driver {
            origin: crate::machine::Origin::Host,
            ..machine.driver.clone()
        },
        is_elsewhere: true,
        ..Machine::default()
    };
    let request = &Request {
        driver: None,
        needs_packages: true,
        ..request.clone()
    };
    let proposal = context.install(&image, request).map_err(|refusal| {
        let would_do = |other: &&Repository| {
            let system = System {
                glibc: Some(other.glibc),
                ..image.system.clone()
            };
            let image = Machine {
                repository: Some(other.directory.clone()),
                system,
                ..image.clone()
            };
            other.family == repository.family && context.install(&image, request).is_ok()
        };
        match context.catalog.repositories.iter().rfind(would_do) {
            Some(other) => refusal.hint(format!(
                "build the image on {} with `--os {}`",
                other.system(),
                other.directory
            )),
            None => refusal,
        }
    })?;
    let toolkit = proposal
        .selection
        .as_ref()
        .and_then(|selection| selection.cuda)
        .filter(|_| request.profile.has_compiler());
    let has_archive = proposal.job.plan.archives().is_some();
    let environment = toolkit
        .map(|cuda| {
            Environment::of_system(
                &context.catalog,
                &image,
                cuda,
                paths::ACTIVE_TOOLKIT,
                has_archive,
            )
        })
        .unwrap_or_default();
    print(crate::export::dockerfile(
        &proposal.document(),
        &repository.image,
        &environment,
    ))
}
