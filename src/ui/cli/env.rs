//! `env`

use super::args::Shell;
use super::{Invocation, print};
use crate::app::not_a_prefix;
use crate::base::error::{Error, Exit, Result};
use crate::base::paths;
use crate::plan::environment::Environment;
use crate::stored::receipt::Receipt;

pub fn run(
    Invocation {
        context, request, ..
    }: &Invocation,
    shell: Option<Shell>,
) -> Result<Exit> {
    let (catalog, machine) = (&context.catalog, context.machine()?);
    let environment = match &request.prefix {
        Some(prefix) => Environment::of_prefix(
            catalog,
            &machine,
            Receipt::read(&context.host, prefix)?
                .ok_or_else(|| not_a_prefix(prefix))?
                .contents
                .cuda,
            prefix,
        ),
        None => {
            let named = machine.toolkits.iter().rfind(|toolkit| {
                request
                    .cuda
                    .is_none_or(|cuda| toolkit.version.agrees_with(cuda))
            });
            let active = machine.active_toolkit().filter(|_| request.cuda.is_none());
            let toolkit = active.or(named).ok_or_else(|| {
                Error::refused(
                    request
                        .cuda
                        .map_or("no CUDA toolkit is installed".into(), |cuda| format!("CUDA {cuda} is not installed")),
                )
                .hint("`cuda-wizard detect` lists the installed toolkits, and `cuda-wizard matrix` those that fit")
            })?;
            let home = if active.is_some() {
                paths::ACTIVE_TOOLKIT
            } else {
                &toolkit.home
            };
            Environment::of_system(
                catalog,
                &machine,
                toolkit.version,
                home,
                machine.has_cudnn_archive(),
            )
        }
    };
    let is_fish = shell.map_or(
        context
            .host
            .variable("SHELL")
            .is_some_and(|shell| shell.ends_with("fish")),
        |shell| shell == Shell::Fish,
    );
    print(if is_fish {
        environment.for_fish()
    } else {
        environment.for_sh()
    })
}
