//! Imports in `src/` run one way: down the groups of modules in `src/lib.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::support::project;

#[test]
fn no_module_imports_from_a_later_group() {
    let groups = groups();
    let mut faults = Vec::new();
    for file in sources() {
        let Some(own_group) = groups.get(file.top_module()) else {
            continue;
        };
        for path in file.paths() {
            if groups.get(&path[0]).is_some_and(|group| group > own_group) {
                faults.push(format!("src/{} uses {}", file.name, path.join("::")));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn no_modules_of_one_group_import_each_other() {
    let groups = groups();
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for file in sources() {
        let module = file.top_module();
        for path in file.paths() {
            if path[0] != module && groups.get(&path[0]) == groups.get(module) {
                let imported = imports.entry(module.into()).or_default();
                imported.insert(path[0].clone());
            }
        }
    }
    let faults: Vec<String> = imports
        .iter()
        .filter(|(module, _)| reachable_from(module, &imports).contains(*module))
        .map(|(module, imported)| format!("{module} is in a circle, through one of {imported:?}"))
        .collect();
    assert_none(&faults);
}

#[test]
fn the_command_line_and_the_wizard_do_not_import_each_other() {
    let mut faults = Vec::new();
    for (own, other) in [("cli", "wizard"), ("wizard", "cli")] {
        for file in sources_in(&format!("ui/{own}/")) {
            for path in file.paths() {
                if path.starts_with(&["ui".into(), other.into()]) {
                    faults.push(format!("src/{} uses {}", file.name, path.join("::")));
                }
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn only_packages_and_the_catalog_ask_which_manager_it_is() {
    let mut faults = Vec::new();
    for file in sources() {
        if ["packages", "catalog", "lib"].contains(&file.top_module()) {
            continue;
        }
        for path in written_paths(&file.code) {
            for pair in path.windows(2) {
                if pair[0] == "packages" && ["apt", "dnf", "*"].contains(&pair[1].as_str()) {
                    faults.push(format!("src/{} uses packages::{}", file.name, pair[1]));
                }
            }
        }
    }
    faults.sort();
    faults.dedup();
    assert_none(&faults);
}

/// What the names of NVIDIA's and the kernel's debs and rpms have in them.
const IN_PACKAGE_NAMES: &str = "cuda-toolkit cuda-libraries cuda-nvcc cuda-keyring cuda-drivers cuda-repo libcudnn libnccl \
     libcublas libnvidia nvidia-driver nvidia-open nvidia-dkms nvidia-fabric nvidia-compute nvidia-cuda \
     nvidia-container-toolkit kmod-nvidia linux-modules linux-headers linux-image kernel-devel pinning nsight";

#[test]
fn only_the_inventory_and_the_package_managers_know_what_packages_are_called() {
    let may_know = [
        "catalog/",
        "packages/",
        "detect/",
        "machine/names.rs",
        "machine/product.rs",
    ];
    // These have the same words for other things: a library, a pip or conda package, a service, a file or a report's words.
    let has_other_names = [
        "python/",
        "doctor/python/",
        "doctor/loader.rs",
        "doctor/toolkit.rs",
        "apply/archive/extract.rs",
        "machine/installed.rs",
        "stored/installers.rs",
        "report/filter.rs",
    ];
    let mut faults = Vec::new();
    for file in sources() {
        if may_know
            .iter()
            .chain(&has_other_names)
            .any(|start| file.name.starts_with(start))
        {
            continue;
        }
        let literals = file.code.split('"').skip(1).step_by(2);
        for word in
            literals.filter(|literal| !literal.contains([' ', '/']) && !literal.contains(".so"))
        {
            if IN_PACKAGE_NAMES
                .split_whitespace()
                .any(|part| word.contains(part))
            {
                faults.push(format!("src/{} has \"{word}\"", file.name));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let file = Source::new(
        "ui/cli/mod.rs",
        "// crate::comment\n\
         use crate::{plan::{self, Inputs as Given}, base::*};\n\
         use super::wizard;\n\
         fn main() { crate::app::run(std::env::args()) }\n\
         mod tests {\n    use super::super::json;\n}\n",
    );
    let paths: Vec<String> = file.paths().iter().map(|path| path.join("::")).collect();
    assert_eq!(
        paths,
        [
            "plan::self",
            "plan::Inputs",
            "base::*",
            "ui::wizard",
            "app::run",
            "ui::json"
        ]
    );
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// The number of each module's group. Blank lines part the groups.
fn groups() -> BTreeMap<String, usize> {
    let library = fs::read_to_string(project("src/lib.rs")).unwrap();
    let mut groups = BTreeMap::new();
    for (number, group) in library.split("\n\n").enumerate() {
        for line in group.lines() {
            if let Some(rest) = line.strip_prefix("mod ") {
                groups.insert(rest.split_once(';').unwrap().0.to_owned(), number);
            }
        }
    }
    for file in sources() {
        let module = file.top_module();
        let is_known = groups.contains_key(module) || ["lib", "main"].contains(&module);
        assert!(is_known, "src/{} is in no group of src/lib.rs", file.name);
    }
    groups
}

fn reachable_from(module: &str, imports: &BTreeMap<String, BTreeSet<String>>) -> BTreeSet<String> {
    let mut reached = BTreeSet::new();
    let mut waiting = vec![module];
    while let Some(next) = waiting.pop() {
        for imported in imports.get(next).into_iter().flatten() {
            if reached.insert(imported.clone()) {
                waiting.push(imported);
            }
        }
    }
    reached
}

fn sources() -> Vec<Source> {
    sources_in("")
}

fn sources_in(folder: &str) -> Vec<Source> {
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

struct Source {
    /// Its path below `src/`.
    name: String,
    /// Without the lines that are comments.
    code: String,
}

impl Source {
    fn new(name: &str, text: &str) -> Self {
        let lines = text.lines().filter(|line| !line.trim().starts_with("//"));
        Self {
            name: name.into(),
            code: lines.collect::<Vec<_>>().join("\n"),
        }
    }

    fn top_module(&self) -> &str {
        self.name.split(['/', '.']).next().unwrap()
    }

    /// Every path that starts with `crate` or `super`, as seen from the crate's root.
    fn paths(&self) -> Vec<Vec<String>> {
        let module = self.name.trim_end_matches(".rs").trim_end_matches("/mod");
        let (code, tests) = self
            .code
            .split_once("\nmod tests {")
            .unwrap_or((&self.code, ""));
        let mut paths = paths_from_root(module, code);
        paths.extend(paths_from_root(&format!("{module}/tests"), tests));
        paths
    }
}

fn paths_from_root(module: &str, code: &str) -> Vec<Vec<String>> {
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
fn written_paths(mut code: &str) -> Vec<Vec<String>> {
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
