//! Stored files. Those in `tests/formats/1` were written by release 0.1.0, and are never edited.

use std::fs;

use cuda_wizard::base::host::Host;
use cuda_wizard::stored::bundle::Manifest;
use cuda_wizard::stored::journal::Journal;
use cuda_wizard::stored::receipt::Receipt;
use serde_json::{Value, json};

use crate::support::{Ran, System, command, project};

const JOURNAL: &str = "/var/lib/cuda-wizard/journal.json";

fn released(name: &str) -> String {
    fs::read_to_string(project("tests/formats/1").join(name)).unwrap()
}

fn released_json(name: &str) -> Value {
    serde_json::from_str(&released(name)).unwrap()
}

fn run_in(folder: &std::path::Path, line: &str) -> Ran {
    Ran::of(command(line).current_dir(folder))
}

/// Later releases may add keys, but must lose none.
#[track_caller]
fn assert_holds(read: &Value, written: &Value, path: &str) {
    match written {
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(key, value)| assert_holds(&read[key], value, &format!("{path}/{key}")));
        }
        Value::Array(items) if !items.is_empty() => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| assert_holds(&read[index], item, path));
        }
        _ => assert_eq!(read, written, "{path}"),
    }
}

#[test]
fn a_released_journal_opens_whole() {
    let system = System::ubuntu("22.04")
        .file(JOURNAL, released("journal.json"))
        .package("cuda-nvcc-12-6", "1-1");
    let mut read = json!(Journal::load(&Host::mounted_at(system.path("/"))).unwrap());
    read["format"] = json!(1);
    assert_holds(&read, &released_json("journal.json"), "");
    system
        .run("uninstall --dry-run")
        .exits(0)
        .says("cuda-nvcc-12-6");
}

#[test]
fn a_released_bundle_manifest_opens_whole() {
    let folder = project("tests/formats/1").canonicalize().unwrap();
    assert_holds(
        &json!(Manifest::read(folder.to_str().unwrap()).unwrap()),
        &released_json("bundle.json"),
        "",
    );
    run_in(&folder, "--dry-run --machine machine.json --from .")
        .exits(0)
        .says("cuda-toolkit-12-6");
}

#[test]
fn a_released_prefix_record_opens_whole() {
    let folder = project("tests/formats/1/prefix");
    let receipt = Receipt::read(&Host::default(), folder.to_str().unwrap())
        .unwrap()
        .unwrap();
    let read =
        json!({"format": receipt.format, "contents": receipt.contents, "files": receipt.unhashed});
    assert_holds(&read, &released_json("prefix/cuda-wizard.json"), "");
    run_in(&folder, "env --prefix .").exits(0).says("CUDA_HOME");
}

#[test]
fn a_released_machine_file_opens_whole() {
    let read = run_in(
        &project("tests/formats/1"),
        "detect --json --machine machine.json",
    )
    .exits(0)
    .json();
    assert_holds(
        &read["machine"],
        &released_json("machine.json")["machine"],
        "",
    );
}

#[test]
fn a_released_catalog_opens_and_gets_epels_pin() {
    let folder = project("tests/formats/1");
    assert_eq!(
        run_in(&folder, "catalog --catalog catalog.toml")
            .exits(0)
            .stdout,
        released("catalog.toml")
    );
    run_in(
        &folder,
        "--dry-run --os rhel-9 --gpu T4 --catalog catalog.toml",
    )
    .exits(0)
    .says("FF8AD1344597106ECE813B918A3872BF3228467C");
}

#[test]
fn a_newer_file_says_so_whatever_its_shape() {
    let json = r#"{"format": 99, "schema": 99, "files": 7, "contents": [], "machine": "x"}"#;
    let cases = [
        (JOURNAL, json, "uninstall --dry-run --sysroot .", 3),
        ("/p/cuda-wizard.json", json, "--yes --gpu T4 --prefix p", 3),
        ("/p/cuda-wizard.json", json, "uninstall --yes --prefix p", 3),
        ("/p/cuda-wizard.json", json, "env --prefix p", 3),
        ("/p/cuda-wizard.json", json, "verify --prefix p", 3),
        ("/b/bundle.json", json, "--dry-run --from b", 2),
        ("/m.json", json, "--dry-run --machine m.json", 2),
        (
            "/c.toml",
            "novelty = 1\ntoolkits = 7\nformat = 99\n",
            "--dry-run --catalog c.toml",
            2,
        ),
    ];
    for (path, contents, line, code) in cases {
        let system = System::ubuntu("24.04").file(path, contents);
        run_in(system.root.path(), line)
            .exits(code)
            .says("written by a newer cuda-wizard")
            .omits("not valid");
        assert_eq!(fs::read_to_string(system.path(path)).unwrap(), contents);
    }
}

#[test]
fn a_derivative_and_a_library_are_added_by_data_alone() {
    let folder = tempfile::TempDir::new().unwrap();
    let system = r#"{ id = "ownos", title = "Own OS", spellings = ["ownos"] }, { id = "rocky""#;
    let library = r#"
        [[components]]
        name = "tensors"
        cuda = ["12.0", "12.9"]
        version = "2.1-1+cuda{release}"
        packages = [{ name = "libtensors-{cuda_major}" }, { name = "libtensors-{dev}", when = "headers" }]"#;
    let catalog = crate::support::run("catalog")
        .stdout
        .replace(r#"{ id = "rocky""#, system)
        + library;
    std::fs::write(folder.path().join("catalog.toml"), catalog).unwrap();
    let plan = |options| {
        run_in(
            folder.path(),
            &format!("--dry-run --catalog catalog.toml --os ownos-9 --gpu T4 {options}"),
        )
        .exits(0)
    };
    plan("")
        .says("on Own OS 9")
        .says("dnf install -y libtensors-12-2.1-1+cuda12.6 libtensors-devel-2.1-1+cuda12.6");
    plan("--cuda 13.0").omits("libtensors");
    let unknown = crate::support::run("catalog")
        .stdout
        .replace(r#"manager = "dnf""#, r#"manager = "zypper""#);
    std::fs::write(folder.path().join("catalog.toml"), unknown).unwrap();
    run_in(folder.path(), "--dry-run --catalog catalog.toml")
        .exits(2)
        .says("`zypper`");
}
