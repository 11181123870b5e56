//! `pyproject.toml`: the standard's dependencies, with uv's and Poetry's ways to name an index.

use std::path::Path;

use toml::{Table, Value};

use super::requirements::{Project, requirement};
use crate::base::error::{Error, Result};
use crate::base::host::read_input;
use crate::catalog::Version;

pub fn read(path: &Path) -> Result<Project> {
    let text = read_input(path, "project file")?;
    let unreadable = |offset: usize, cause: &str| {
        let line = 1 + text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count();
        Error::usage(format!(
            "line {line} of {} cannot be read: {cause}",
            path.display()
        ))
        .hint("correct that line, or name what you need with `--for NAME`")
    };
    let table: Table = toml::from_str(&text)
        .map_err(|error| unreadable(error.span().map_or(0, |span| span.start), error.message()))?;
    let document = Value::Table(table);

    let mut project = Project {
        index: pytorch_index(&document),
        ..Project::default()
    };
    let listed = at(&document, "project.dependencies");
    if listed.is_some_and(|listed| !listed.is_array()) {
        return Err(unreadable(
            text.find("dependencies").unwrap_or(0),
            "`dependencies` has to be a list",
        ));
    }
    for entry in items(listed) {
        let line = entry
            .as_str()
            .map_or_else(|| entry.to_string(), String::from);
        let found = requirement(&line)
            .map_err(|cause| unreadable(text.find(&line).unwrap_or(0), &cause))?;
        project.requirements.extend(found);
    }
    let of_poetry = at(&document, "tool.poetry.dependencies").and_then(Value::as_table);
    for (name, entry) in of_poetry.into_iter().flatten() {
        // Poetry has forms that pip lacks, such as alternatives. Those count as any release.
        let found = requirement(&from_poetry(name, entry)).or_else(|_| requirement(name));
        project.requirements.extend(found.ok().flatten());
    }
    Ok(project)
}

fn at<'a>(document: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.')
        .try_fold(document, |table, key| table.get(key))
}

fn items(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(items)) => items,
        Some(one) => std::slice::from_ref(one),
        None => &[],
    }
}

/// The address of the index that torch is told to come from, where there is only one.
fn pytorch_index(document: &Value) -> Option<String> {
    let layouts = [
        ("tool.uv.sources.torch", "index", "tool.uv.index"),
        (
            "tool.poetry.dependencies.torch",
            "source",
            "tool.poetry.source",
        ),
    ];
    layouts.into_iter().find_map(|(sources, key, indexes)| {
        let sources = items(at(document, sources));
        let addresses = sources.iter().filter_map(|source| {
            let name = source.get(key)?;
            let index = items(at(document, indexes))
                .iter()
                .find(|index| index.get("name") == Some(name))?;
            index.get("url")?.as_str()
        });
        // Projects name the CPU's index beside CUDA's, for other systems.
        let usable: Vec<&str> = addresses
            .filter(|address| sources.len() == 1 || !address.contains("/cpu"))
            .collect();
        match usable[..] {
            [only] => Some(only.into()),
            _ => None,
        }
    })
}

fn from_poetry(name: &str, entry: &Value) -> String {
    let constraint = entry
        .as_str()
        .or_else(|| entry.get("version")?.as_str())
        .unwrap_or("*");
    let extras: Vec<&str> = items(entry.get("extras"))
        .iter()
        .filter_map(Value::as_str)
        .collect();
    let specifiers: Vec<String> = constraint
        .split(',')
        .map(str::trim)
        .filter(|part| *part != "*")
        .map(specifier)
        .collect();
    let marker = entry
        .get("markers")
        .and_then(Value::as_str)
        .map(|marker| format!("; {marker}"));
    format!(
        "{name}[{}]{}{}",
        extras.join(","),
        specifiers.join(","),
        marker.unwrap_or_default()
    )
}

fn specifier(constraint: &str) -> String {
    let lowest = Version::leading(constraint.trim_start_matches(['^', '~']));
    match (constraint.chars().next(), lowest) {
        (Some('^'), Some(lowest)) => {
            let kept = if lowest.major() == 0 { 2 } else { 1 };
            format!(">={lowest},=={}.*", lowest.truncated(kept))
        }
        (Some('~'), Some(lowest)) => format!(">={lowest},=={}.*", lowest.truncated(2)),
        (_, Some(_)) => format!("=={constraint}"),
        _ => constraint.into(),
    }
}
