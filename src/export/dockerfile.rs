//! The plan as a Dockerfile: one layer, with the package caches removed inside it.

use super::commands::Statements;
use super::{Document, comment};
use crate::base::shell::Bash;
use crate::plan::environment::Environment;

pub fn dockerfile(document: &Document, image: &str, environment: &Environment) -> String {
    let plan = document.plan;
    let bash = Statements::new(
        plan,
        Bash {
            sudo: "",
            is_multiline: false,
        },
    );
    let continued = |statements: Vec<String>| {
        statements
            .iter()
            .map(|statement| format!("    {statement}; \\\n"))
            .collect::<String>()
    };
    let mut run = continued(bash.tools(plan).into_iter().collect());
    for step in &plan.steps {
        run.extend(
            comment(&step.title)
                .lines()
                .map(|line| format!("    {line}\n")),
        );
        run.push_str(&continued(bash.of(&step.action)));
    }
    let conventions = bash.syntax.conventions();
    let clean = conventions.clean;
    let unattended = conventions
        .unattended
        .first()
        .map(|variable| format!(" export {variable};"))
        .unwrap_or_default();
    // A container's command runs in no login shell, so the profile file is not read.
    let prepend = environment.prepend.iter().map(|(name, folder)| {
        format!(
            "ENV {name}=\"{folder}{}\"\n",
            if *name == "PATH" { ":${PATH}" } else { "" }
        )
    });
    let variables: String = prepend
        .chain(
            environment
                .set
                .iter()
                .map(|(name, value)| format!("ENV {name}=\"{value}\"\n")),
        )
        .collect();
    format!(
        "FROM {image}\n{}\nSHELL [\"/bin/bash\", \"-c\"]\nRUN set -euo pipefail;{unattended} \\\n{run}    {clean}\n\n{variables}\
         ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility\n{}",
        document.header(),
        document
            .closing
            .iter()
            .map(|line| comment(line))
            .collect::<String>()
    )
}
