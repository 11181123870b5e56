//! Reading `src/` for the paths that it names.

use std::fs;

use super::project;

pub fn sources() -> Vec<Source> {
    sources_in("")
}

pub fn sources_in(folder: &str) -> Vec<Source> {
    let mut files = Vec::new();
    for entry in fs::read_dir(project("src").join(folder)).unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{folder}{}", path.file_name().unwrap().to_str().unwrap());
        if path.is_dir() {
            files.extend(sources_in(&format!("{name}/")));
        } else if name.ends_with(".rs") {
            files.push(Source::new(&name, &fs::read_to_string(path).unwrap()));
        }
    }
    files
}

pub struct Source {
    /// Its path below `src/`.
    pub name: String,
    /// Without the lines that are comments.
    pub code: String,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let lines = text.lines().filter(|line| !line.trim().starts_with("//"));
        Self {
            name: name.into(),
            code: lines.collect::<Vec<_>>().join("\n"),
        }
    }

    pub fn top_module(&self) -> &str {
        self.name.split(['/', '.']).next().unwrap()
    }

    pub fn module(&self) -> &str {
        self.name.trim_end_matches(".rs").trim_end_matches("/mod")
    }

    /// Every path that starts with `crate` or `super`, as seen from the crate's root.
    pub fn paths(&self) -> Vec<Vec<String>> {
        let module = self.module();
        let (code, tests) = self
            .code
            .split_once("\nmod tests {")
            .unwrap_or((&self.code, ""));
        let mut paths = paths_from_root(module, code);
        paths.extend(paths_from_root(&format!("{module}/tests"), tests));
        paths
    }
}

pub fn paths_from_root(module: &str, code: &str) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    for path in written_paths(code) {
        let levels_up = path.iter().take_while(|name| *name == "super").count();
        if path[0] == "crate" {
            paths.push(path[1..].to_vec());
        } else if levels_up > 0 {
            let mut resolved: Vec<String> = module.split('/').map(String::from).collect();
            resolved.truncate(resolved.len().saturating_sub(levels_up));
            resolved.extend_from_slice(&path[levels_up..]);
            paths.push(resolved);
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}

/// `a::{b, c::d}` gives `a::b` and `a::c::d`. A name that stands alone is not a path.
pub fn written_paths(mut code: &str) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    while let Some(start) = code.find(is_in_name) {
        code = &code[start..];
        read_path(&mut code, Vec::new(), &mut paths);
    }
    paths.retain(|path| path.len() > 1);
    paths
}

fn read_path(code: &mut &str, mut path: Vec<String>, paths: &mut Vec<Vec<String>>) {
    loop {
        let end = code.find(|character| !is_in_name(character));
        let (name, rest) = code.split_at(end.unwrap_or(code.len()));
        path.push(name.into());
        if let Some(list) = rest.strip_prefix("::{") {
            *code = list;
            return read_list(code, &path, paths);
        }
        let Some(next) = rest.strip_prefix("::") else {
            *code = rest;
            return paths.push(path);
        };
        *code = next;
    }
}

fn read_list(code: &mut &str, parent: &[String], paths: &mut Vec<Vec<String>>) {
    loop {
        *code = code.trim_start();
        if code.starts_with(is_in_name) {
            read_path(code, parent.to_vec(), paths);
        }
        // This also skips an `as NAME`.
        let Some(end) = code.find([',', '}']) else {
            return;
        };
        let is_last = code[end..].starts_with('}');
        *code = &code[end + 1..];
        if is_last {
            return;
        }
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '*'
}
