//! Installing from NVIDIA's redistributable archives: a whole prefix, or only the cuDNN that a repository lacks.

use super::environment::host_compiler;
use super::{Action, Archives, HEADER, Inputs, Plan, Planner, Scope};
use crate::base::paths;
use crate::base::shell::quote;
use crate::catalog::{Catalog, Cuda, Version};
use crate::choose::{Profile, Request, Selection};
use crate::machine::Machine;
use crate::stored::receipt::Contents;
use crate::words;

pub fn into_prefix(
    Inputs { catalog, machine, request, in_prefix }: Inputs,
    selection: &Selection,
    prefix: &str,
) -> Plan {
    let mut plan = Plan::default();
    let Some((pairing, toolkit)) =
        selection.pairing().and_then(|pairing| Some((pairing, catalog.toolkit(pairing.cuda)?)))
    else {
        return plan;
    };
    let contents = Contents {
        cuda: pairing.cuda,
        toolkit: toolkit.archives,
        cudnn: pairing.cudnn,
        profile: request.profile,
        with_static: request.with_static,
    };
    if in_prefix != Some(&contents) {
        let action = Action::Unpack(archives(catalog, machine, request, prefix, contents));
        plan.push(
            Scope::Prefix,
            format!("Unpack {pairing} into {prefix}"),
            "From NVIDIA's archives, each checked against its manifest.",
            action,
        );
    }
    if let Some(compiler) = host_compiler(catalog, machine, pairing.cuda).filter(|_| request.profile.has_compiler()) {
        plan.notes.push(format!("The default compiler is too new for this nvcc, so it is told to use {compiler}. Installing that needs root."));
    }
    plan.advice.push(format!("To use it: `eval \"$(cuda-wizard env --prefix {})\"`", quote(prefix)));
    plan
}

impl Planner<'_> {
    /// Returns whether the archive is, or will be, the machine's cuDNN.
    pub(super) fn cudnn_archive(&mut self, cuda: Cuda, cudnn: Version) -> bool {
        let installed = self.machine.cudnn.iter().find(|installed| {
            installed.version == cudnn && installed.cuda_major.is_none_or(|major| major == cuda.major)
        });
        if installed.is_some_and(|installed| installed.source != paths::CUDNN_ARCHIVE) {
            return false;
        }
        if installed.is_none() {
            let contents = Contents {
                cuda,
                toolkit: None,
                cudnn: Some(cudnn),
                profile: self.request.profile,
                with_static: self.request.with_static,
            };
            let action =
                Action::Unpack(archives(self.catalog, self.machine, self.request, paths::CUDNN_ARCHIVE, contents));
            let reason = format!(
                "NVIDIA's repository for {} has no cuDNN, so it comes from NVIDIA's archive.",
                self.repository.system()
            );
            self.plan.notes.push(reason.clone());
            self.plan.push(Scope::Toolkit, format!("Unpack cuDNN {}", cudnn.truncated(3)), reason, action);
        }
        let contents = format!("{HEADER}\n{}/lib\n", paths::CUDNN_ARCHIVE);
        if self.write_file(Scope::Toolkit, "Tell the loader where cuDNN is", "", paths::LOADER_CONFIG, contents)
            || installed.is_none()
            || !self.plan.steps.is_empty()
        {
            self.plan.push(Scope::Toolkit, "Refresh the loader's cache", "", Action::run(words!["ldconfig"]));
        }
        true
    }
}

fn archives(catalog: &Catalog, machine: &Machine, request: &Request, folder: &str, contents: Contents) -> Archives {
    let listed = &catalog.archive_components;
    let groups = [
        (true, &listed.runtime),
        (request.profile.has_compiler(), &listed.develop),
        (request.profile == Profile::Full, &listed.full),
    ];
    Archives {
        folder: folder.into(),
        server: request.server(catalog).into(),
        platform: format!("linux-{}", machine.system.arch.directory()),
        components: groups
            .into_iter()
            .filter(|(is_wanted, _)| *is_wanted && contents.toolkit.is_some())
            .flat_map(|(_, names)| names.clone())
            .collect(),
        contents,
    }
}
