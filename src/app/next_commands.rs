//! The commands that install a goal's program. Debian, Ubuntu and others let pip install only into an environment.

use super::Context;
use crate::choose::wanted_goals;
use crate::machine::{Machine, Request, Selection};
use crate::words;

const ACTIVATE: &str = ". .venv/bin/activate";

/// What has to come before the selection's own commands.
pub fn python_environment(
    context: &Context,
    machine: &Machine,
    request: &Request,
    selection: &Selection,
) -> Vec<String> {
    let mut goals = wanted_goals(&context.catalog, request);
    if selection.pip.is_empty() && !goals.any(|(goal, _)| goal.pip.is_some()) {
        return Vec::new();
    }
    let host = &context.host;
    if !machine.is_another_machine {
        let is_activated = ["VIRTUAL_ENV", "CONDA_PREFIX"]
            .iter()
            .any(|name| host.variable(name).is_some());
        if is_activated {
            return Vec::new();
        }
        if host.running().exists(".venv/bin/activate") {
            return words![ACTIVATE];
        }
    }
    let conventions = crate::packages::syntax(machine.manager(&context.catalog)).conventions();
    let has_known_manager =
        machine.system.package_manager.is_some() || machine.repository.is_some();
    let install = conventions
        .python_environments
        .filter(|(package, _)| has_known_manager && !machine.has(package));
    let mut commands = Vec::from_iter(install.map(|(_, command)| command.to_owned()));
    commands.push(format!("python3 -m venv .venv && {ACTIVATE}"));
    commands
}
