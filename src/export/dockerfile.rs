//! The plan as a Dockerfile: one layer, with the package caches removed inside it.

use super::commands::Statements;
use super::{Document, comment, programs};
use crate::base::shell::Bash;
use crate::plan::environment::Environment;
use crate::steps::Plan;

pub fn dockerfile(document: &Document, image: &str, environment: &Environment) -> String {
    let plan = document.plan;
    let bash = Statements::new(
        plan,
        Bash {
            sudo: "",
            is_multiline: false,
        },
    );
    let conventions = bash.syntax.conventions();
    let clean = conventions.clean;
    let unattended = conventions
        .unattended
        .first()
        .map(|variable| format!(" export {variable};"))
        .unwrap_or_default();
    let header = document.header();
    let run = statements(bash, plan);
    let variables = variables(environment);
    let closing: String = document.closing.iter().map(|line| comment(line)).collect();
    format!(
        "FROM {image}\n{header}\nSHELL [\"/bin/bash\", \"-c\"]\nRUN set -euo pipefail;{unattended} \\\n{run}    {clean}\n\n{variables}\
         ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility\n{closing}"
    )
}

/// As the continued lines of one `RUN`.
fn statements(bash: Statements, plan: &Plan) -> String {
    let continued = |statement: String| format!("    {statement}; \\\n");
    let mut run = String::from_iter(programs::provide(bash, plan).into_iter().map(continued));
    for step in &plan.steps {
        run.extend(
            comment(&step.title)
                .lines()
                .map(|line| format!("    {line}\n")),
        );
        run.extend(bash.of(&step.action).into_iter().map(continued));
    }
    run
}

/// A container's command runs in no login shell, so the profile file is not read.
fn variables(environment: &Environment) -> String {
    let mut lines = String::new();
    for (name, folder) in &environment.prepend {
        let rest = if *name == "PATH" { ":${PATH}" } else { "" };
        lines.push_str(&format!("ENV {name}=\"{folder}{rest}\"\n"));
    }
    for (name, value) in &environment.set {
        lines.push_str(&format!("ENV {name}=\"{value}\"\n"));
    }
    lines
}
