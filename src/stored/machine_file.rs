//! Reading a machine file. It may come from anywhere, and its values end up in scripts.

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Exit, Result};
use crate::base::format::Format;
use crate::base::paths;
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
    machine.is_another_machine = true;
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
    if let Some(name) = names_in(&machine).into_iter().find(|name| !is_word(name)) {
        return Err(format!("`{name}` is not a plain name"));
    }
    if let Some(path) = misplaced_path(&machine) {
        return Err(format!("`{path}` is not where such a file belongs"));
    }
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
    let given = given.as_object()?;
    let known = known.as_object()?;
    given.iter().find_map(|(key, value)| match known.get(key) {
        Some(read) => mistyped_key(value, read),
        None => {
            let mut absent = known.keys().filter(|other| !given.contains_key(*other));
            Some((key, absent.find(|other| is_one_slip_from(key, other))?))
        }
    })
}

fn is_one_slip_from(key: &str, other: &str) -> bool {
    strsim::damerau_levenshtein(&squash(key), &squash(other)) <= 1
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

/// Every value that a script may have as a bare word.
fn names_in(machine: &Machine) -> Vec<&String> {
    let mut names = Vec::new();
    if let Some(kernel) = &machine.kernel {
        names.push(&kernel.release);
        names.extend(&kernel.next_release);
        names.extend(&kernel.flavour);
        names.extend(&kernel.other_releases);
    }
    for (name, version) in machine
        .packages
        .iter()
        .chain(&machine.setup.unfinished_packages)
    {
        names.extend([name, version]);
    }
    names.extend(machine.sources.iter().flat_map(|source| &source.id));
    names.extend(machine.setup.repositories.keys());
    names.extend(&machine.repository);
    names
}

fn misplaced_path(machine: &Machine) -> Option<&String> {
    let mut sources = machine.sources.iter().map(|source| &source.path);
    let mut homes = machine.toolkits.iter().map(|toolkit| &toolkit.home);
    sources
        .find(|path| !is_a_source_file(path))
        .or(homes.find(|home| !is_plain_absolute_path(home)))
}

fn is_a_source_file(path: &str) -> bool {
    path.starts_with("/etc/") && paths::is_source(path) && !path.contains("/../")
}

fn is_plain_absolute_path(path: &str) -> bool {
    path.strip_prefix('/')
        .is_some_and(|path| path.split('/').all(is_word))
}
