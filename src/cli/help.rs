//! Help that fits a screen, and what to say when the command line cannot be read.

use clap::CommandFactory;
use clap::error::{ContextKind, ErrorKind};

use super::args::Args;
use crate::base::error::Error;

const SHORT_HELP: &str = "\
Installs the NVIDIA driver, CUDA and cuDNN that fit this machine, and proves it.

Usage: cuda-wizard              the guided wizard
       cuda-wizard --dry-run    print the commands; no root, no change
       cuda-wizard --yes        install with no questions

  --latest                      the newest that fits, not the recommended
  --cuda X.Y  --cudnn VERSION   these versions (`--cudnn none` leaves it out)
  --for FRAMEWORK[==VERSION]    what pytorch, tensorflow, jax, ... needs
  --profile develop|runtime     less than the whole toolkit
  --driver none|upgrade|BRANCH  not the driver that it would keep or pick
  --gpu NAME  --os NAME         plan for another machine
  --prefix DIR  --from PATH     without root; without a network

Commands:
  detect, matrix, check         what is here, what fits, and why
  verify, doctor [--fix]        prove it on the GPU; find and mend faults
  use X.Y, env, uninstall       switch toolkits; take it all back
  export FORMAT, bundle DIR     for Docker, Ansible, cloud-init; for offline use

`--help-all` lists every option, and the commands `completions` and `catalog`.
";
const WHAT: &str = "cuda cudnn latest for profile static samples driver upgrade-system";
const MACHINE: &str = "gpu os arch driver-version machine sysroot";
const CHANGE: &str = "dry-run yes json verbose lock-timeout";

/// Every option is accepted anywhere on the line, but a command's help lists only those that bear on it.
fn options_of(command: &str) -> &'static [&'static str] {
    match command {
        "detect" => &[MACHINE, "json"],
        "matrix" => &[MACHINE, "cuda cudnn profile static driver prefix json"],
        "check" => &[MACHINE, "cuda cudnn latest for profile static driver prefix json"],
        "verify" => &["samples prefix json"],
        "doctor" | "use" => &[CHANGE],
        "env" => &["cuda prefix"],
        "uninstall" => &[CHANGE, "driver prefix"],
        "export" => &[WHAT, MACHINE, "mirror key"],
        "bundle" => &[WHAT, MACHINE, "mirror key dry-run yes json verbose"],
        _ => &[],
    }
}

/// The help or the version that the command line asked for.
pub fn requested() -> String {
    let mut wizard = Args::command().override_help(SHORT_HELP);
    wizard.build();
    let wizard = wizard.mut_subcommands(|command| {
        let groups = options_of(command.get_name());
        if command.get_name() == "install" {
            return command.override_help(SHORT_HELP);
        }
        command.mut_args(|option| {
            let is_listed =
                groups.iter().flat_map(|group| group.split(' ')).any(|name| option.get_long() == Some(name));
            if option.is_global_set() && !is_listed { option.hide(true) } else { option }
        })
    });
    wizard.try_get_matches().err().map(|help| help.render().to_string()).unwrap_or_default()
}

/// clap's message, in the shape of ours.
pub fn usage_error(error: &clap::Error) -> Error {
    let rendered = error.render().to_string();
    let message = rendered.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (argument, word) = (context(ContextKind::InvalidArg), context(ContextKind::InvalidSubcommand));
    let tip = rendered.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    let hint = match error.kind() {
        ErrorKind::UnknownArgument if argument == "--fix" => "that is `cuda-wizard doctor --fix`",
        ErrorKind::MissingRequiredArgument if argument.contains("FORMAT") => {
            "use `dockerfile`, `ansible` or `cloud-init`"
        }
        ErrorKind::MissingRequiredArgument => "add `--help` to see what it takes",
        ErrorKind::InvalidSubcommand if word.contains(|c: char| c.is_ascii_digit()) => {
            "a value follows its option, in quotes if it has spaces: `--gpu 'RTX 4090'`"
        }
        _ => tip.filter(|tip| !tip.contains("internal-")).unwrap_or("`cuda-wizard --help` shows the common options"),
    };
    Error::usage(message).hint(hint)
}
