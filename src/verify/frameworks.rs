//! A small computation in each framework of a Python environment. It is the user's code, so it never runs as root.

use std::process::Command;
use std::time::Duration;

use super::Check;
use super::check::Skip;
use super::failure::Failure;
use crate::base::host::Host;
use crate::doctor::{Examination, remedy_for_output};
use crate::probe::child;
use crate::python::{Environment, Found, Reading};

const SCRIPT: &str = include_str!("../../assets/check_framework.py");
const PROOF: &str = "computed on the GPU";
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Nothing is written to the environment, and no framework takes the whole GPU's memory from other programs.
const VARIABLES: [(&str, &str); 3] = [
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("TF_FORCE_GPU_ALLOW_GROWTH", "true"),
    ("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
];

pub fn check(examination: &Examination, environment: &Environment) -> Vec<Check> {
    let reading = Reading::of(examination.host, environment);
    let mut checks = Vec::new();
    for found in &reading.frameworks {
        if !reading.is_incidental(examination.host, found) {
            checks.push(compute(examination, environment, found));
        }
    }
    for unreadable in &reading.unreadable {
        checks.push(Check::skipped(
            unreadable.library.title(),
            Skip::Unreadable(unreadable.to_string()),
        ));
    }
    if checks.is_empty() && environment.is_named {
        checks.push(Check::skipped("Python environment", Skip::NoFramework));
    }
    checks
}

fn compute(examination: &Examination, environment: &Environment, found: &Found) -> Check {
    let host = examination.host;
    let name = found.to_string();
    if !examination.machine.has_gpu {
        return Check::skipped(&name, Skip::NoGpu);
    }
    let Some(mut command) = as_the_user(host, &environment.interpreter) else {
        return Check::skipped(&name, Skip::AsRoot);
    };
    // Python imports from the working folder first.
    command
        .args(["-c", SCRIPT, found.library.name()])
        .envs(VARIABLES)
        .current_dir("/");
    let run = child::run(host, &mut command, TIME_LIMIT);
    if run.trouble.is_none() && run.output.lines().any(|line| line == PROOF) {
        return Check::passed(&name, "it gives the right result on the GPU");
    }
    let next_step = remedy_for_output(examination, found.library, &run.output);
    Check::failed(&name, Failure::Framework { run, next_step })
}

/// `None` for root, unless sudo names the user who ran it.
fn as_the_user(host: &Host, program: &str) -> Option<Command> {
    if !host.is_root() {
        return Some(host.command(program));
    }
    let (uid, gid) = host.sudo_user()?;
    let account = host.account(uid)?;
    // Not from PATH, which may lead into the environment. The user's other groups may be what opens the GPU.
    let mut command = host.command("/usr/bin/setpriv");
    command
        .args([format!("--reuid={uid}"), format!("--regid={gid}")])
        .args(["--init-groups", "--no-new-privs", "--", program])
        .env("HOME", account.home)
        .env("USER", &account.name)
        .env("LOGNAME", &account.name);
    Some(command)
}
