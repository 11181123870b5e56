//! The variables that a toolkit needs, as lines for a shell.

use crate::base::paths;
use crate::base::shell::quote;
use crate::catalog::{Catalog, Cuda, Manager};
use crate::machine::Machine;

#[derive(Default)]
pub struct Environment {
    /// Folders that go to the front of a search path.
    pub prepend: Vec<(&'static str, String)>,
    pub set: Vec<(&'static str, String)>,
}

impl Environment {
    pub fn of_system(
        catalog: &Catalog,
        machine: &Machine,
        cuda: Cuda,
        home: &str,
        has_cudnn_archive: bool,
    ) -> Self {
        let mut environment = Self {
            prepend: vec![("PATH", format!("{home}/bin"))],
            set: vec![("CUDA_HOME", home.into())],
        };
        if has_cudnn_archive {
            environment.prepend.extend([
                ("CPATH", format!("{}/include", paths::CUDNN_ARCHIVE)),
                ("LIBRARY_PATH", format!("{}/lib", paths::CUDNN_ARCHIVE)),
            ]);
        }
        environment.set.extend(
            host_compiler(catalog, machine, cuda)
                .map(|compiler| ("NVCC_PREPEND_FLAGS", format!("-ccbin /usr/bin/{compiler}"))),
        );
        environment
    }

    /// Without root there is no telling the loader in any other way.
    pub fn of_prefix(catalog: &Catalog, machine: &Machine, cuda: Cuda, prefix: &str) -> Self {
        let mut environment = Self::of_system(catalog, machine, cuda, prefix, false);
        environment
            .prepend
            .push(("LD_LIBRARY_PATH", format!("{prefix}/lib")));
        environment
    }

    pub fn for_sh(&self) -> String {
        let prepend = self.prepend.iter().map(|(name, folder)| {
            let folder = quote(folder);
            format!(
                "case \"${{{name}-}}:\" in {folder}:*) ;; *) export {name}={folder}\"${{{name}:+:${name}}}\" ;; esac\n"
            )
        });
        prepend
            .chain(
                self.set
                    .iter()
                    .map(|(name, value)| format!("export {name}={}\n", quote(value))),
            )
            .collect()
    }

    pub fn for_fish(&self) -> String {
        let quote = |text: &str| format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"));
        let prepend = self
            .prepend
            .iter()
            .map(|(name, folder)| format!("set -gx --path {name} {} ${name}\n", quote(folder)));
        prepend
            .chain(
                self.set
                    .iter()
                    .map(|(name, value)| format!("set -gx {name} {}\n", quote(value))),
            )
            .collect()
    }
}

/// The compiler to hand to nvcc where the default is too new for it. The default itself must stay: DKMS uses it.
pub fn host_compiler(catalog: &Catalog, machine: &Machine, cuda: Cuda) -> Option<String> {
    let (newest, repository) = (
        catalog.toolkit(cuda)?.max_gcc,
        machine.known_repository(catalog)?,
    );
    (machine.system.gcc.unwrap_or(repository.gcc) > newest).then(|| match repository.manager() {
        Manager::Apt => format!("g++-{}", newest.min(repository.gcc)),
        Manager::Dnf => "g++".into(),
    })
}
