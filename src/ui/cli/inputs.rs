//! From flags and the files that they name to a context and a request.

use std::path::{Component, Path, PathBuf};

use super::args::Args;
use crate::app::Context;
use crate::base::error::{Error, Result};
use crate::base::host::{Host, read_input};
use crate::base::openpgp::Pin;
use crate::catalog::Catalog;
use crate::machine::request::{typed_mirror, typed_version};
use crate::machine::{Description, DriverWish, Request, WantedFramework};

pub fn context(args: &Args) -> Result<Context> {
    let host = match args.sysroot.as_deref().map(with_home).transpose()? {
        Some(root) if !root.is_dir() => {
            return Err(Error::usage(format!("{} is not a folder", root.display()))
                .hint("`--sysroot` takes the folder where a system is mounted"));
        }
        Some(root) => Host::mounted_at(std::path::absolute(root)?),
        None => Host::default(),
    };
    Ok(Context {
        host,
        catalog: Catalog::load(
            args.catalog
                .as_ref()
                .map(|path| read_input(&with_home(path)?, "catalog"))
                .transpose()?,
        )?,
        description: Description {
            gpus: args.gpu.clone(),
            os: args.os.clone(),
            arch: args.arch.clone(),
            driver_version: args.driver_version.clone(),
        },
        recorded: args
            .machine
            .as_ref()
            .map(|path| {
                crate::stored::machine_file::from_json(&read_input(
                    &with_home(path)?,
                    "machine file",
                )?)
            })
            .transpose()?,
        lock_timeout_seconds: args.lock_timeout,
    })
}

pub fn request(args: &Args, context: &Context) -> Result<Request> {
    let catalog = &context.catalog;
    let prefix = args.prefix.as_deref().map(absolute).transpose()?;
    let earlier = prefix
        .as_deref()
        .and_then(|prefix| context.earlier_choices(prefix));
    let without_cudnn = args
        .cudnn
        .as_ref()
        .is_some_and(|typed| typed.trim().eq_ignore_ascii_case("none"));
    let mut frameworks: Vec<WantedFramework> = Vec::new();
    for typed in &args.frameworks {
        let wanted = WantedFramework::typed(catalog, typed)?;
        match frameworks
            .iter()
            .find(|earlier| earlier.name == wanted.name)
        {
            Some(earlier) if *earlier != wanted => {
                return Err(Error::usage(format!("`--for` names {} twice", wanted.name))
                    .hint("name one release of it"));
            }
            Some(_) => {}
            None => frameworks.push(wanted),
        }
    }
    let request = Request {
        cuda: args
            .cuda
            .as_ref()
            .map(|typed| typed_version(typed, "CUDA", "12.6"))
            .transpose()?,
        cudnn: args
            .cudnn
            .as_ref()
            .filter(|_| !without_cudnn)
            .map(|typed| typed_version(typed, "cuDNN", "9.5.0"))
            .transpose()?,
        without_cudnn,
        latest: args.latest,
        frameworks,
        profile: args
            .profile
            .or(earlier.as_ref().map(|earlier| earlier.profile))
            .unwrap_or_default(),
        with_static: args.with_static
            || (!without_cudnn && earlier.is_some_and(|earlier| earlier.with_static)),
        with_samples: args.samples,
        driver: args.driver.as_deref().map(DriverWish::typed).transpose()?,
        upgrade_system: args.upgrade_system,
        accepts_key_enrolment: args.accept_key_enrolment,
        mirror: args.mirror.as_deref().map(typed_mirror).transpose()?,
        key: args.key.as_deref().map(key).transpose()?,
        prefix,
        ..Request::default()
    };
    let from = args
        .from
        .iter()
        .map(|path| absolute(path))
        .collect::<Result<Vec<_>>>()?;
    if from.is_empty() {
        Ok(request)
    } else {
        crate::stored::bundle::request_from(from, request)
    }
}

fn key(path: &Path) -> Result<String> {
    let path = &with_home(path)?;
    let hint = "export exactly one key with `gpg --armor --export ID > FILE`";
    let text = read_input(path, "key").map_err(|error| {
        if path.is_file() {
            error.hint(hint)
        } else {
            error
        }
    })?;
    // Only the armoured block is kept, whatever was pasted around it.
    let block = text
        .lines()
        .map(str::trim)
        .skip_while(|line| !line.starts_with("-----BEGIN"))
        .filter(|line| !line.contains(':'));
    let mut armoured: String = block.flat_map(|line| [line, "\n"]).collect();
    armoured.truncate(
        armoured
            .rfind("-----\n")
            .map_or(0, |end| end + "-----\n".len()),
    );
    match Pin::of(&armoured).filter(|_| {
        armoured.lines().all(|line| {
            line.chars()
                .all(|c| c.is_ascii_alphanumeric() || "+/= -".contains(c))
        })
    }) {
        Some(_) => Ok(armoured),
        None => Err(Error::usage(format!(
            "{} is not one armoured OpenPGP public key",
            path.display()
        ))
        .hint(hint)),
    }
}

/// With links and `..` resolved as far as the path exists.
pub fn absolute(path: &Path) -> Result<String> {
    let unusable = || {
        Error::usage(format!(
            "`{}` cannot be used as a path here",
            path.display()
        ))
        .hint("avoid colons and control characters, which cannot stand in PATH")
    };
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(with_home(path)?)
        .map_err(|_| unusable())?
        .components()
    {
        match part {
            Component::ParentDir => {
                resolved.pop();
            }
            part => resolved.push(part),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
        .to_str()
        .filter(|path| !path.contains(|c: char| c.is_control() || c == ':'))
        .map(String::from)
        .ok_or_else(unusable)
}

/// A shell leaves the `~` in `--prefix=~/cuda` alone, and a folder named `~` invites `rm -rf ~`.
fn with_home(path: &Path) -> Result<PathBuf> {
    if !path.as_os_str().as_encoded_bytes().starts_with(b"~") {
        return Ok(path.into());
    }
    let home = std::env::var_os("HOME")
        .map(PathBuf::from)
        .filter(|home| home.is_absolute());
    match (home, path.strip_prefix("~")) {
        (Some(home), Ok(rest)) => Ok(home.join(rest).components().collect()),
        _ => Err(Error::usage(format!(
            "it is not clear which home folder `{}` means",
            path.display()
        ))
        .hint("write the whole path, or start with `./` for a name that begins with `~`")),
    }
}

/// Hides the password of any `user:password@host` on the command line, whatever characters it has.
pub fn without_typed_passwords(message: &str) -> String {
    let mut message = message.to_owned();
    for argument in std::env::args_os() {
        let argument = argument.to_string_lossy();
        let address = argument
            .split_once("://")
            .map_or(&*argument, |(_, rest)| rest);
        if let Some((_, password)) = address
            .rsplit_once('@')
            .and_then(|(login, _)| login.split_once(':'))
        {
            message = message.replace(&format!(":{password}@"), ":***@");
        }
    }
    message
}
