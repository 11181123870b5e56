//! `check`: one combination against the facts that were given.

use serde_json::json;

use super::{Invocation, print_json, print_prose};
use crate::app::Context;
use crate::base::error::{Exit, Result};
use crate::base::text;
use crate::choose::{Answer, Judge};
use crate::machine::Machine;

/// Once anything is described, nothing of this machine counts.
pub fn described_or_detected(context: &Context) -> Result<Machine> {
    match context.recorded.is_some() || context.description.is_empty() {
        true => context.machine(),
        false => context.description.apply(
            &context.catalog,
            Machine {
                has_gpu: true,
                ..Machine::default()
            },
        ),
    }
}

pub fn run(
    Invocation {
        args,
        context,
        request,
    }: &Invocation,
) -> Result<Exit> {
    let (catalog, machine) = (&context.catalog, described_or_detected(context)?);
    let answer = Answer::of(&Judge::new(catalog, &machine, request));
    if args.json {
        print_json(json!(answer))?;
    } else {
        print_prose(&report(&answer, &machine))?;
    }
    Ok(if answer.supported {
        Exit::Done
    } else {
        Exit::Refused
    })
}

fn report(answer: &Answer, machine: &Machine) -> String {
    let what = answer
        .cuda
        .map(|cuda| format!("CUDA {cuda}"))
        .into_iter()
        .chain(answer.cudnn.map(|cudnn| format!("cuDNN {cudnn}")))
        .collect::<Vec<_>>()
        .join(" with ");
    let given = [
        (!machine.gpus.is_empty()).then(|| machine.gpu_names()),
        Some(machine.system.name.clone()).filter(|name| !name.is_empty()),
        machine
            .driver
            .version
            .map(|version| format!("driver {version}")),
    ];
    let given = text::list(given.into_iter().flatten(), "and");
    let subject = [what, given]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(", for ");
    let mut lines = vec![format!(
        "{}: {subject}",
        if answer.supported {
            "Supported"
        } else {
            "Not supported"
        }
    )];
    lines.extend(
        answer
            .reasons
            .iter()
            .map(|reason| format!("  reason: {reason}")),
    );
    lines.extend(
        answer
            .caveats
            .iter()
            .map(|caveat| format!("  caveat: {caveat}")),
    );
    lines.extend(answer.minimum_driver.iter().map(|driver| {
        format!(
            "  Minimum driver: {} on Linux, {} on Windows.",
            driver.linux, driver.windows
        )
    }));
    lines.extend(
        answer
            .facts
            .iter()
            .chain(&answer.pip)
            .map(|fact| format!("  {fact}")),
    );
    lines.join("\n")
}
