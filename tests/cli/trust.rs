//! Where checksums and keys may come from, and where passwords may not go.

use std::fs;
use std::process::Command;

use cuda_wizard::for_tests::sha256;
use tempfile::TempDir;

use crate::server::{Answer, Server, archive, manifest};
use crate::support::{
    KEYRING, REPOSITORY, Ran, System, armoured, catalog_text, command, key_packets, run,
};

const INSTALL: &str = "--no-verify --cuda 12.6 --cudnn none --gpu T4 --prefix prefix";
const PLAN: &str = "--dry-run --os ubuntu-22.04 --gpu T4";

fn library() -> Vec<u8> {
    archive(&[("top/lib/libcudart.so.12", b"library")])
}

fn folder_with_pin(sha256: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let catalog = catalog_text();
    let pinned = format!("{catalog}\n[manifests]\n\"cuda/redistrib_12.6.3.json\" = \"{sha256}\"\n");
    fs::write(folder.path().join("pinned.toml"), pinned).unwrap();
    folder
}

/// The server is also the proxy for every name, so no request can leave it.
fn run_with(server: &Server, folder: &TempDir, command: &mut Command) -> Ran {
    Ran::of(
        command
            .current_dir(folder)
            .env("http_proxy", &server.url)
            .env("no_proxy", "127.0.0.1"),
    )
}

#[test]
fn a_manifest_comes_over_plain_http_only_from_loopback() {
    let server = Server::of(library(), &[Answer::Well]);
    let folder = TempDir::new().unwrap();
    let install = |options: &str| {
        run_with(
            &server,
            &folder,
            &mut command(&format!("{INSTALL} {options}")),
        )
    };
    install("--dry-run --mirror http://mirror.invalid")
        .exits(3)
        .says("plain http");
    install("--dry-run --mirror http://127.0.0.1.invalid")
        .exits(3)
        .says("plain http");
    run("export ansible --os debian-13 --gpu H100 --mirror http://mirror.invalid")
        .exits(3)
        .says("plain http");
    install(&format!("--yes --mirror {}/to-http", server.url))
        .exits(3)
        .says("plain http");

    let script = install(&format!("--dry-run --mirror {}/to-http", server.url))
        .exits(0)
        .stdout;
    run_with(&server, &folder, Command::new("bash").args(["-c", &script])).exits(1);
    assert!(!folder.path().join("prefix").exists());
    install(&format!("--yes --mirror {}/to-self", server.url)).exits(0);
}

#[test]
fn a_pinned_manifest_may_come_any_way_but_must_match() {
    let server = Server::of(library(), &[Answer::Well]);
    for (pin, code) in [(sha256(manifest(&library())), 0), (sha256("another"), 3)] {
        let line = format!("{INSTALL} --catalog pinned.toml --mirror");
        let folder = folder_with_pin(&pin);
        let script = run_with(
            &server,
            &folder,
            &mut command(&format!("{line} http://mirror.invalid --dry-run")),
        );
        run_with(
            &server,
            &folder,
            Command::new("bash").args(["-c", &script.exits(0).stdout]),
        )
        .exits(code);

        let folder = folder_with_pin(&pin);
        run_with(
            &server,
            &folder,
            &mut command(&format!("{line} {} --yes", server.url)),
        )
        .exits(code);
    }
}

#[test]
fn a_key_file_holds_only_the_packets_of_a_public_key() {
    for (tag, code) in [
        (2, 0),
        (13, 0),
        (14, 0),
        (17, 0),
        (5, 2),
        (7, 2),
        (8, 2),
        (12, 2),
    ] {
        let key = armoured(&[key_packets(1), vec![0xc0 | tag, 1, 4]].concat());
        let system = System::ubuntu("24.04").gpu("2684").file("/key", key);
        system
            .run(&format!(
                "--dry-run --key {}",
                system.path("/key").display()
            ))
            .exits(code);
    }
}

#[test]
fn a_typed_password_is_never_repeated() {
    let logins = [
        "me:hunter2@host",
        "https://me:hunter2@host",
        "me:hunter2 x@host",
        "me:a@hunter2/b@host:8080/x",
    ];
    for login in logins {
        for before in [
            "--mirror",
            "--profile",
            "--cuda",
            "--lock-timeout",
            "--catalog",
            "--yes",
            "detect",
        ] {
            Ran::of(command(&format!("--dry-run {before}")).arg(login))
                .exits(2)
                .omits("hunter2");
        }
    }
}

#[test]
fn a_mirror_may_be_named_by_any_folder_below_it() {
    let paths = [
        "",
        "/compute/cuda",
        "/compute/cuda/repos/",
        "/compute/cuda/repos/ubuntu2204/x86_64/",
        "/compute/cudnn/redist",
    ];
    for root in ["https://mirror.invalid/nvidia", "https://[::1]:8443"] {
        for path in paths {
            run(&format!("{PLAN} --mirror {root}{path}"))
                .exits(0)
                .says(&format!("] {root}/compute/cuda/repos/ubuntu2204/x86_64/ /"));
        }
    }
    run(&format!("{PLAN} --mirror https://[oops]")).exits(2);
}

#[test]
fn the_script_repairs_a_source_once_and_stops_if_it_has_changed() {
    let path = "/etc/apt/sources.list.d/old.list";
    let entry = format!(
        "deb {REPOSITORY}/ubuntu2404/x86_64/ /\ndeb [signed-by={KEYRING}.old] {REPOSITORY}/ubuntu2404/x86_64/ /\n"
    );
    let system = System::ubuntu("24.04")
        .gpu("2684")
        .keyring("ubuntu2404")
        .file(path, &entry);
    let plan = system.plan("--json").json();
    let step = plan["steps"]
        .as_array()
        .unwrap()
        .iter()
        .find(|step| step["action"]["path"] == path)
        .unwrap();
    let commands: Vec<&str> = step["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line.as_str().unwrap())
        .collect();
    let file = system.path(path);
    let script = commands
        .join("\n")
        .replace("sudo ", "")
        .replace(path, file.to_str().unwrap());
    let repair = || Ran::of(Command::new("bash").args(["-euo", "pipefail", "-c", &script]));

    fs::write(&file, format!("# mine\n{entry}")).unwrap();
    repair().exits(1).says("has changed");
    fs::write(&file, &entry).unwrap();
    repair().exits(0);
    let repaired = fs::read_to_string(&file).unwrap();
    assert_ne!(repaired, entry);
    repair().exits(0);
    assert_eq!(fs::read_to_string(&file).unwrap(), repaired);
    fs::write(&file, format!("{repaired}{entry}")).unwrap();
    repair().exits(1).says("has changed");
}
