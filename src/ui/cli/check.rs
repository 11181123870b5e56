//! `check`: one combination against the facts that were given.

use super::super::output::print_prose;
use super::Invocation;
use crate::base::error::{Exit, Result};
use crate::base::text;
use crate::choose::{Answer, Judge};
use crate::machine::Machine;
use crate::ui::json;

pub fn run(invocation: &Invocation) -> Result<Exit> {
    let context = &invocation.context;
    let machine = context.described_or_detected()?;
    let answer = Answer::of(&Judge::new(&context.catalog, &machine, &invocation.request));
    if invocation.args.json {
        json::print_document(&json::Check::from(&answer))?;
    } else {
        print_prose(&report(&answer, &machine))?;
    }
    if answer.is_supported() {
        Ok(Exit::Done)
    } else {
        Ok(Exit::Refused)
    }
}

fn report(answer: &Answer, machine: &Machine) -> String {
    let verdict = if answer.is_supported() {
        "Supported"
    } else {
        "Not supported"
    };
    let mut subject = vec![versions(answer), given_facts(machine)];
    subject.retain(|part| !part.is_empty());
    let mut lines = vec![format!("{verdict}: {}", subject.join(", for "))];
    for problem in &answer.problems {
        lines.push(format!("  reason: {problem}"));
    }
    for caveat in &answer.caveats {
        lines.push(format!("  caveat: {caveat}"));
    }
    if let Some(driver) = &answer.minimum_driver {
        lines.push(format!(
            "  Minimum driver: {} on Linux, {} on Windows.",
            driver.linux, driver.windows
        ));
    }
    for fact in answer.facts.iter().chain(&answer.pip) {
        lines.push(format!("  {fact}"));
    }
    lines.join("\n")
}

fn versions(answer: &Answer) -> String {
    let mut versions = Vec::new();
    versions.extend(answer.cuda.map(|cuda| format!("CUDA {cuda}")));
    versions.extend(answer.cudnn.map(|cudnn| format!("cuDNN {cudnn}")));
    versions.join(" with ")
}

fn given_facts(machine: &Machine) -> String {
    let mut facts = Vec::new();
    if !machine.gpus.is_empty() {
        facts.push(machine.gpu_names());
    }
    if !machine.system.name.is_empty() {
        facts.push(machine.system.name.clone());
    }
    if let Some(version) = machine.driver.version {
        facts.push(format!("driver {version}"));
    }
    text::list(facts, "and")
}
