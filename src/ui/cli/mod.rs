//! The commands. Data goes to stdout; progress and errors go to stderr.

mod args;
mod bundle;
mod change;
mod check;
mod detect;
mod doctor;
mod env;
mod export;
mod help;
mod inputs;
mod install;
mod matrix;
mod options;
mod progress;
mod uninstall;
mod verify;

use std::io::{IsTerminal, Write};

use args::{Args, Command};
use clap::{CommandFactory, FromArgMatches};
use serde_json::{Value, json};

use crate::app::Context;
use crate::base::error::{Error, Exit, Result};
use crate::base::text;
use crate::machine::Request;
use crate::machine::request::typed_version;
use crate::stored::machine_file::SCHEMA;

/// What every command is given.
struct Invocation {
    args: Args,
    context: Context,
    request: Request,
}

pub fn main() -> Exit {
    let parsed = Args::command()
        .try_get_matches()
        .and_then(|matches| Ok((Args::from_arg_matches(&matches)?, matches)));
    let result = match parsed {
        Ok((args, matches)) => options::check(&args, &matches).and_then(|()| run(args)),
        Err(error) if error.use_stderr() => Err(help::usage_error(&error)),
        Err(_) => print(help::requested()),
    };
    result.unwrap_or_else(|error| {
        say_prose(&inputs::without_typed_passwords(&error.to_string()));
        error.exit
    })
}

fn run(args: Args) -> Result<Exit> {
    match args.command {
        _ if args.help_all => return print(Args::command().render_help().to_string()),
        Some(Command::Apply) => return crate::apply::worker::main(),
        Some(Command::Probe {
            cuda_major,
            cudnn_major,
        }) => {
            crate::verify::probe::main(cuda_major, cudnn_major);
            return Ok(Exit::Done);
        }
        _ if args.resolve && !args.from.is_empty() => {
            return Err(
                Error::usage("`--resolve` asks a server, and `--from` uses none")
                    .hint("leave out one of them"),
            );
        }
        _ if args.resolve && !args.dry_run => {
            return Err(Error::usage("`--resolve` goes with `--dry-run`")
                .hint("an install always resolves first"));
        }
        _ => {}
    }
    let context = inputs::context(&args)?;
    let invocation = Invocation {
        request: inputs::request(&args, &context)?,
        context,
        args,
    };
    match &invocation.args.command {
        None | Some(Command::Install) => install::run(invocation),
        Some(Command::Detect) => detect::run(&invocation),
        Some(Command::Matrix) => matrix::run(&invocation),
        Some(Command::Check) => check::run(&invocation),
        Some(Command::Verify) => verify::run(&invocation),
        Some(Command::Doctor { fix }) => doctor::run(&invocation, *fix),
        Some(Command::Use { version }) => {
            let (version, machine) = (
                typed_version(version, "CUDA", "12.6")?,
                change::machine(&invocation)?,
            );
            change::run(
                &invocation,
                invocation.context.switch_to(&machine, version)?,
            )
        }
        Some(Command::Env { shell, named }) => env::run(&invocation, shell.or(*named)),
        Some(Command::Uninstall { version }) => uninstall::run(&invocation, version.as_deref()),
        Some(Command::Export { format }) => export::run(&invocation, *format),
        Some(Command::Bundle { folder }) => bundle::run(&invocation, folder),
        Some(Command::Stage) => install::stage(&invocation),
        Some(Command::Catalog) => print(invocation.context.catalog.text()),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "cuda-wizard", &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Some(Command::Man) => Ok(clap_mangen::Man::new(Args::command())
            .render(&mut std::io::stdout())
            .map(|()| Exit::Done)?),
        Some(Command::Apply | Command::Probe { .. }) => Ok(Exit::Usage),
    }
}

/// A reader that has gone away, as `head` does, is no error; a full disk is.
fn print(data: impl AsRef<str>) -> Result<Exit> {
    match writeln!(
        std::io::stdout(),
        "{}",
        data.as_ref().trim_end_matches('\n')
    ) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Exit::Done),
    }
}

fn print_prose(prose: &str) -> Result<Exit> {
    print(fitted(prose, std::io::stdout().is_terminal()))
}

/// `fields` is an object, which gets the schema number.
fn print_json(mut fields: Value) -> Result<Exit> {
    fields["schema"] = json!(SCHEMA);
    print(serde_json::to_string_pretty(&fields)?)
}

/// Unlike `eprintln!`, it survives a closed terminal.
pub fn say(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

pub fn say_prose(prose: &str) {
    say(fitted(prose, std::io::stderr().is_terminal()));
}

/// A terminal would break lines in the middle of words. A pipe gets them whole, to search.
fn fitted(prose: &str, is_terminal: bool) -> String {
    match is_terminal.then(crossterm::terminal::size) {
        Some(Ok((width @ 40.., _))) => text::fold(prose, width.into()),
        _ => text::printable_lines(prose),
    }
}
