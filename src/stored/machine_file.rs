//! Reading a machine file. It may come from anywhere, and its values end up in scripts.

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Exit, Result};
use crate::base::format::Format;
use crate::base::text::{is_word, squash};
use crate::machine::Machine;

pub const SCHEMA: u32 = 1;
const NAME: &str = "the machine file";
const FORMAT: Format = Format {
    key: "schema",
    newest: SCHEMA,
    exit: Exit::Usage,
    remedy: "write it again with `cuda-wizard detect --json > FILE` on that machine",
};

#[derive(Deserialize)]
struct File {
    machine: Machine,
}

pub fn from_json(json: &str) -> Result<Machine> {
    let value: Value = FORMAT.load(NAME, json.as_bytes())?;
    let mut machine = parse(json, &value).map_err(|cause| FORMAT.invalid(NAME, cause))?;
    machine.is_elsewhere = true;
    if machine.system.name.is_empty() {
        machine.system.name = machine
            .repository
            .clone()
            .unwrap_or("an unnamed system".into());
        machine.has_gpu = !machine.gpus.is_empty();
    }
    Ok(machine)
}

fn parse(json: &str, value: &Value) -> Result<Machine, String> {
    if let Some(missing) = ["repository", "gpus"]
        .iter()
        .find(|key| value["machine"].get(key).is_none())
    {
        return Err(format!("`machine` has no `{missing}`"));
    }
    if has_control_characters(&value["machine"]) {
        return Err("a value contains control characters".into());
    }
    let File { machine } = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let known = serde_json::to_value(&machine).map_err(|error| error.to_string())?;
    if let Some((typed, meant)) = mistyped_key(&value["machine"], &known) {
        return Err(format!("unknown field `{typed}`; did you mean `{meant}`?"));
    }
    check_names(&machine)?;
    Ok(machine)
}

/// Later releases add keys, which are ignored. One that is nearly a key that the file lacks is a slip of the hand.
fn mistyped_key<'a>(given: &'a Value, known: &'a Value) -> Option<(&'a String, &'a String)> {
    if let (Value::Array(given), Value::Array(known)) = (given, known) {
        return given
            .iter()
            .zip(known)
            .find_map(|(given, known)| mistyped_key(given, known));
    }
    let (given, known) = given.as_object().zip(known.as_object())?;
    given.iter().find_map(|(key, value)| match known.get(key) {
        Some(read) => mistyped_key(value, read),
        None => {
            let is_near =
                |other: &&String| strsim::damerau_levenshtein(&squash(key), &squash(other)) <= 1;
            known
                .keys()
                .filter(|other| !given.contains_key(*other))
                .find(is_near)
                .map(|meant| (key, meant))
        }
    })
}

fn has_control_characters(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(char::is_control),
        Value::Array(items) => items.iter().any(has_control_characters),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, value)| key.contains(char::is_control) || has_control_characters(value)),
        _ => false,
    }
}

fn check_names(machine: &Machine) -> Result<(), String> {
    let kernel = machine.kernel.iter().flat_map(|kernel| {
        [&kernel.release]
            .into_iter()
            .chain(&kernel.next_release)
            .chain(&kernel.flavour)
            .chain(&kernel.other_releases)
    });
    let packages = machine
        .packages
        .iter()
        .chain(&machine.setup.unfinished_packages)
        .flat_map(|(name, version)| [name, version]);
    let ids = machine
        .sources
        .iter()
        .filter_map(|source| source.id.as_ref())
        .chain(machine.setup.repositories.keys());
    if let Some(name) = kernel
        .chain(packages)
        .chain(ids)
        .chain(&machine.repository)
        .find(|name| !is_word(name))
    {
        return Err(format!("`{name}` is not a plain name"));
    }
    let is_under = |path: &str, folder: &str| path.starts_with(folder) && !path.contains("/../");
    let stray_source = machine
        .sources
        .iter()
        .map(|source| &source.path)
        .find(|path| !is_under(path, "/etc/apt/") && !is_under(path, "/etc/yum.repos.d/"));
    let stray_home = machine
        .toolkits
        .iter()
        .map(|toolkit| &toolkit.home)
        .find(|home| {
            !home
                .strip_prefix('/')
                .is_some_and(|home| home.split('/').all(is_word))
        });
    match stray_source.or(stray_home) {
        Some(path) => Err(format!("`{path}` is not where such a file belongs")),
        None => Ok(()),
    }
}
