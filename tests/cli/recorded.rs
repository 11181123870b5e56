//! The parsers against what real apt and dnf printed. `tests/recorded/record` records it again.

use std::collections::BTreeMap;
use std::fs;

use cuda_wizard::for_tests::{apt_output, dnf_output};

use crate::support::project;

const APTS: [&str; 2] = ["apt2", "apt3"];

fn recording(manager: &str, name: &str) -> Vec<String> {
    let path = project(&format!("tests/recorded/{manager}/{name}.txt"));
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(String::from).collect()
}

#[test]
fn each_recording_is_of_the_version_in_its_name() {
    for (manager, start) in [("apt2", "apt 2."), ("apt3", "apt 3."), ("dnf4", "4.")] {
        let version = &recording(manager, "version")[0];
        assert!(version.starts_with(start), "{manager} is {version}");
    }
}

#[test]
fn a_simulation_tells_installs_upgrades_and_removals_apart() {
    for manager in APTS {
        let resolution = apt_output::changes(&recording(manager, "simulate"));
        let incoming: Vec<_> = resolution
            .incoming
            .iter()
            .map(|package| {
                (
                    package.name.as_str(),
                    package.version.as_str(),
                    package.is_new,
                )
            })
            .collect();
        let expected = [
            ("demo-data", "3.1+cuda12.6-2", true),
            ("demo-library", "1:2.0-1", false),
            ("demo-tool", "2.0-1", true),
        ];
        assert_eq!(incoming, expected, "{manager}");
        assert_eq!(resolution.removals, ["demo-old"], "{manager}");
    }
}

#[test]
fn a_download_has_its_address_and_its_name_in_apts_cache() {
    let expected = [
        (
            "demo-data_3.1%2bcuda12.6-2_all.deb",
            "demo-data_3.1+cuda12.6-2_all.deb",
        ),
        (
            "demo-library_2.0-1_amd64.deb",
            "demo-library_1%3a2.0-1_amd64.deb",
        ),
        ("demo-tool_2.0-1_amd64.deb", "demo-tool_2.0-1_amd64.deb"),
    ];
    for manager in APTS {
        let lines = recording(manager, "print-uris");
        assert_eq!(lines.len(), expected.len(), "{manager}");
        let index = recording(manager, "show").join("\n");
        for (line, (on_server, in_cache)) in lines.iter().zip(expected) {
            let remote = apt_output::remote(line).unwrap();
            assert_eq!(remote.url, format!("http://distro.lab/deb/./{on_server}"));
            assert_eq!(remote.target.to_str(), Some(in_cache));
            assert_eq!(remote.size, 20672);
            // Each recording builds the packages anew, so the checksum is compared with the repository's index.
            let file = on_server.replace("%2b", "+");
            let entry = format!("{file}\nSize: 20672\nSHA256: {}\n", remote.sha256);
            assert!(index.contains(&entry), "{manager}: {entry}");
        }
        for line in recording(manager, "simulate") {
            assert!(apt_output::remote(&line).is_none(), "{manager}: {line}");
        }
    }
}

#[test]
fn madison_gives_every_version() {
    let expected = BTreeMap::from([
        (
            "demo-library".to_owned(),
            vec!["1:2.0-1".to_owned(), "1.0-1".to_owned()],
        ),
        ("demo-tool".to_owned(), vec!["2.0-1".to_owned()]),
    ]);
    for manager in APTS {
        let versions = apt_output::versions(&recording(manager, "madison"));
        assert_eq!(versions, expected, "{manager}");
    }
}

#[test]
fn only_the_pinned_package_has_the_switch_priority() {
    for manager in APTS {
        let pinned = apt_output::with_switch_priority(&recording(manager, "policy"));
        assert_eq!(pinned, ["demo-library"], "{manager}");
    }
}

#[test]
fn installed_sizes_are_in_bytes() {
    let expected = BTreeMap::from([
        ("demo-data".to_owned(), 7_168),
        ("demo-library".to_owned(), 307_200),
        ("demo-tool".to_owned(), 2_097_152),
    ]);
    for manager in APTS {
        let sizes = apt_output::installed_sizes(&recording(manager, "show"));
        assert_eq!(sizes, expected, "{manager}");
    }
}

#[test]
fn apts_status_lines_give_the_phases_of_a_package() {
    let expected = [
        (0, "Preparing demo-library (amd64)"),
        (0, "Unpacking demo-library (amd64)"),
        (1, "Installing demo-library (amd64)"),
        (0, "Preparing to configure demo-library (amd64)"),
        (1, "Configuring demo-library (amd64)"),
        (2, "Installed demo-library (amd64)"),
    ];
    for manager in APTS {
        let lines = recording(manager, "status-fd");
        let progress: Vec<_> = lines
            .iter()
            .filter_map(|line| apt_output::progress(line))
            .collect();
        // The lines about downloads are not among them.
        assert_eq!(progress.len(), 24, "{manager}");
        let of_library: Vec<_> = progress
            .iter()
            .filter(|(package, ..)| package == "demo-library")
            .map(|(_, phases, words)| (*phases, words.as_str()))
            .collect();
        assert_eq!(of_library, expected, "{manager}");
    }
}

#[test]
fn an_update_names_each_failed_source_with_its_cause() {
    let expected = [
        ("http://distro.lab/gone", "404  Not Found"),
        ("http://mirror.lab:81/down", "Connection refused"),
    ];
    for manager in APTS {
        let mut failed = apt_output::failed_sources(&recording(manager, "update"));
        failed.sort_by(|one, other| one.address.cmp(&other.address));
        assert_eq!(failed.len(), expected.len(), "{manager}");
        for (source, (address, cause)) in failed.iter().zip(expected) {
            assert_eq!(source.address, address, "{manager}");
            assert!(source.words.contains(cause), "{manager}: {}", source.words);
        }
    }
}

#[test]
fn dnfs_progress_counts_each_package_once() {
    let install = [
        (1, 7, "Upgrading demo-library-1:2.0-1.x86_64"),
        (2, 7, "Installing demo-data-3.1+cuda12.6-2.noarch"),
        (3, 7, "Installing demo-tool-2.0-1.x86_64"),
        (4, 7, "Installing demo-either-1.0-1.x86_64"),
        (5, 7, "Installing demo-new-1.0-1.x86_64"),
        (6, 7, "Cleanup demo-library-1.0-1.x86_64"),
        (7, 7, "Obsoleting demo-renamed-1.0-1.x86_64"),
    ];
    let remove = [(1, 1, "Erasing demo-old-1.0-1.x86_64")];
    for (name, expected) in [("install", &install[..]), ("remove", &remove[..])] {
        let lines = recording("dnf4", name);
        let progress: Vec<_> = lines
            .iter()
            .filter_map(|line| dnf_output::progress(line))
            .collect();
        let progress: Vec<_> = progress
            .iter()
            .map(|(done, total, words)| (*done, *total, words.as_str()))
            .collect();
        assert_eq!(progress, expected);
    }
}

#[test]
fn rpms_listing_gives_vendors_and_relations() {
    let packages: Vec<_> = recording("dnf4", "rpm-query")
        .iter()
        .map(|line| dnf_output::package(line).unwrap())
        .collect();
    let [_, either, library, _, tool, key, _] = &packages[..] else {
        panic!("the listing has {} packages", packages.len());
    };

    assert_eq!(tool.name, "demo-tool");
    assert_eq!(tool.version, "2.0-1");
    assert_eq!(tool.vendor, "Rocky Enterprise Software Foundation");
    assert_eq!(tool.needs[2..4], [["demo-data"], ["demo-library"]]);
    assert_eq!(tool.provides, ["demo", "demo-tool", "demo-tool(x86-64)"]);

    assert_eq!(either.vendor, "A Vendor");
    assert_eq!(either.needs[0], ["demo-tool", "demo-old"]);
    // Its epoch is left out.
    assert_eq!(library.version, "2.0-1");
    // Every lab has keys of its own.
    assert_eq!(key.name, format!("gpg-pubkey-{}", key.version));
    assert!(key.needs.is_empty());
}
