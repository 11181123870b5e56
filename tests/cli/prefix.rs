//! A prefix's own files and everyone else's, by the real run and by the printed script alike.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use cuda_wizard::for_tests::sha256;
use tempfile::TempDir;

use crate::server::{Answer, Server, archive};
use crate::support::{Ran, command, project};

const OLD: &[(&str, &[u8])] = &[
    ("top/lib/libcudart.so.12.4", b"the old library"),
    ("top/lib/libcudart.so.12", b"->libcudart.so.12.4"),
    ("top/include/crt/config.h", b"a header"),
    ("top/share", b"a file that becomes a folder"),
];
const NEW: &[(&str, &[u8])] = &[
    ("top/lib/libcudart.so.12.6", b"the new library"),
    ("top/lib/libcudart.so.12", b"->libcudart.so.12.6"),
    ("top/include/crt/config.h", b"a header"),
    ("top/share/back\\slash and space", b"notes"),
];
const LIBRARY: &str = "lib64/libcudart.so.12";
const HEADER: &str = "include/crt/config.h";

#[derive(Clone, Copy, Debug, PartialEq)]
enum By {
    Run,
    Script,
}

struct Prefix {
    parent: TempDir,
    by: By,
}

fn both() -> [Prefix; 2] {
    [By::Run, By::Script].map(Prefix::new)
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().to_string_lossy().into())
        .collect();
    names.sort();
    names
}

impl Prefix {
    fn new(by: By) -> Self {
        Self {
            parent: TempDir::new().unwrap(),
            by,
        }
    }

    /// As release 0.1.0 installed it. git keeps no times, so the record is written last here too.
    fn of_format_1(self) -> Self {
        Ran::of(
            Command::new("cp")
                .arg("-r")
                .arg(project("tests/formats/1/prefix"))
                .arg(self.path("")),
        )
        .exits(0);
        self.write("cuda-wizard.json", &self.read("cuda-wizard.json"));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.parent.path().join("prefix").join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, contents: &str) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// As `cp -p` would: the time of modification does not give the edit away.
    fn edit_keeping_time(&self, name: &str, contents: &str) {
        let modified = self.path(name).metadata().unwrap().modified().unwrap();
        self.write(name, contents);
        fs::File::open(self.path(name))
            .unwrap()
            .set_modified(modified)
            .unwrap();
    }

    fn command(&self, line: &str) -> Ran {
        Ran::of(command(&format!("{line} --prefix prefix")).current_dir(&self.parent))
    }

    fn script(&self, line: &str) -> String {
        self.command(&format!("{line} --dry-run")).exits(0).stdout
    }

    fn change(&self, line: &str) -> Ran {
        if self.by == By::Run {
            return self.command(&format!("{line} --yes"));
        }
        let printed = self.command(&format!("{line} --dry-run"));
        if printed.code == 0 {
            bash(&printed.stdout)
        } else {
            printed
        }
    }

    fn install_from(&self, server: &Server, options: &str) -> Ran {
        self.change(&install_line(server, options))
    }

    fn install(&self, entries: &[(&str, &[u8])], options: &str) -> Ran {
        self.install_from(&Server::of(archive(entries), &[Answer::Well]), options)
    }
}

fn install_line(server: &Server, options: &str) -> String {
    format!(
        "--no-verify --cudnn none --gpu T4 --mirror {} {options}",
        server.url
    )
}

fn bash(script: &str) -> Ran {
    Ran::of(
        Command::new("bash")
            .args(["-c", script])
            .env_clear()
            .env("PATH", "/usr/bin:/bin"),
    )
}

#[test]
fn a_folder_that_exists_is_kept_through_install_change_and_uninstall() {
    for prefix in both() {
        fs::create_dir_all(prefix.path("lost+found")).unwrap();
        fs::set_permissions(prefix.path(""), fs::Permissions::from_mode(0o2770)).unwrap();
        let identity = || {
            prefix
                .path("")
                .metadata()
                .map(|found| (found.ino(), found.mode()))
                .unwrap()
        };
        let before = identity();
        prefix.install(OLD, "--cuda 12.4").exits(0);
        assert!(
            prefix
                .script("--gpu T4 --cuda 12.6 --cudnn none")
                .contains("holds CUDA 12.4 (full), which is replaced")
        );
        prefix.install(NEW, "--cuda 12.6").exits(0);
        assert_eq!(
            names(&prefix.path("lib")),
            ["libcudart.so.12", "libcudart.so.12.6"]
        );
        assert_eq!(prefix.read("share/back\\slash and space"), "notes");
        prefix.change("uninstall").exits(0);
        assert_eq!(names(&prefix.path("")), ["lost+found"]);
        assert_eq!(identity(), before);
    }
}

#[test]
fn the_script_and_the_run_write_the_same_record() {
    let records = both().map(|prefix| {
        prefix.install(NEW, "--cuda 12.6").exits(0);
        let record: serde_json::Value =
            serde_json::from_str(&prefix.read("cuda-wizard.json")).unwrap();
        prefix.change("uninstall").exits(0);
        assert!(names(prefix.parent.path()).is_empty());
        ["format", "contents", "made_folder", "files"].map(|key| record[key].clone())
    });
    assert_eq!(records[0], records[1]);
    assert_eq!(records[0][3][HEADER]["sha256"], sha256("a header"));
}

#[test]
fn a_name_that_is_not_utf_8_is_still_someones_file() {
    for prefix in both() {
        let server = Server::of(archive(OLD), &[Answer::Well]);
        let script = prefix.script(&install_line(&server, "--cuda 12.4"));
        prefix.install_from(&server, "--cuda 12.4").exits(0);
        let mine = prefix.path("lib").join(OsStr::from_bytes(b"Donn\xe9es"));
        fs::write(&mine, "thesis").unwrap();
        prefix
            .install(NEW, "--cuda 12.6")
            .exits(3)
            .says("did not put there");
        assert_eq!(
            Command::new("bash")
                .args(["-c", &script])
                .output()
                .unwrap()
                .status
                .code(),
            Some(3)
        );
        prefix.command("uninstall --yes").exits(0).says("Kept");
        assert_eq!(fs::read(&mine).unwrap(), b"thesis");
    }
}

#[test]
fn an_edit_survives_a_change_and_an_uninstall_whatever_its_time() {
    for prefix in both() {
        prefix.install(OLD, "--cuda 12.4").exits(0);
        prefix.edit_keeping_time(HEADER, "my patch");
        prefix
            .install(OLD, "--cuda 12.4 --profile runtime")
            .exits(0)
            .says("Kept");
        prefix
            .install(&[("top/include/crt/config.h", b"another")], "--cuda 12.6")
            .exits(3)
            .says("would be lost");
        assert_eq!(prefix.read(LIBRARY), "the old library");

        fs::remove_file(prefix.path("lib/libcudart.so.12")).unwrap();
        std::os::unix::fs::symlink("mine", prefix.path("lib/libcudart.so.12")).unwrap();
        prefix.change("uninstall").exits(0).says("Kept");
        assert_eq!(prefix.read(HEADER), "my patch");
        assert_eq!(names(&prefix.path("lib")), ["libcudart.so.12"]);
    }
}

#[test]
fn uninstall_does_not_follow_a_folder_that_became_a_link() {
    for prefix in both() {
        prefix.install(OLD, "--cuda 12.4").exits(0);
        let moved = prefix.parent.path().join("moved");
        fs::rename(prefix.path("include"), &moved).unwrap();
        std::os::unix::fs::symlink(&moved, prefix.path("include")).unwrap();
        prefix.change("uninstall").exits(0);
        assert!(moved.join("crt/config.h").exists());
    }
}

#[test]
fn missing_and_truncated_files_are_repaired_with_the_same_options() {
    for prefix in both() {
        prefix
            .install(OLD, "--cuda 12.4 --profile runtime")
            .exits(0);
        fs::remove_file(prefix.path(HEADER)).unwrap();
        prefix.write(LIBRARY, "the old");
        prefix.install(OLD, "").exits(0);
        assert_eq!(
            [prefix.read(HEADER), prefix.read(LIBRARY)],
            ["a header", "the old library"]
        );
        prefix
            .command("--dry-run --gpu T4 --cudnn none --cuda 12.4 --profile runtime")
            .says("Nothing to do");
        prefix
            .command("--dry-run --gpu T4 --cudnn none --profile full")
            .says("Replace CUDA 12.4");
    }
}

#[test]
fn an_edit_that_shortens_a_file_is_looked_into_once() {
    let prefix = Prefix::new(By::Run);
    prefix.install(OLD, "--cuda 12.4").exits(0);
    prefix.write(HEADER, "mine");
    prefix.install(OLD, "").exits(0).says("Kept");
    prefix.install(OLD, "").exits(0).says("Nothing to do");
    assert_eq!(prefix.read(HEADER), "mine");
}

#[test]
fn a_failed_change_leaves_the_old_files_and_the_next_run_no_leftovers() {
    for prefix in both() {
        let broken = Server::of(archive(NEW), &[Answer::Status(404)]);
        // A script ends with curl's own code.
        let failed = if prefix.by == By::Run { 1 } else { 22 };
        prefix.install_from(&broken, "--cuda 12.6").exits(failed);
        prefix.change("uninstall").exits(0);
        assert!(names(prefix.parent.path()).is_empty());

        prefix.install(OLD, "--cuda 12.4").exits(0);
        let before = names(&prefix.path(""));
        prefix.install_from(&broken, "--cuda 12.6").exits(failed);
        assert_eq!(prefix.read(LIBRARY), "the old library");
        prefix.install_from(&broken, "").exits(0);
        assert_eq!(names(&prefix.path("")), before);
    }
}

#[test]
fn a_move_that_fails_is_taken_back_and_its_files_stay_ours() {
    let prefix = Prefix::new(By::Run);
    prefix.install(OLD, "--cuda 12.4").exits(0);
    let blocker = prefix.path("lib/libcudart.so.12.6");
    fs::create_dir(&blocker).unwrap();
    prefix.install(NEW, "--cuda 12.6").exits(1);
    assert_eq!(
        [prefix.read(LIBRARY), prefix.read("share")],
        ["the old library", "a file that becomes a folder"]
    );

    // Where a kill in the middle of the moves would have stopped.
    fs::remove_dir(&blocker).unwrap();
    fs::write(&blocker, "the new library").unwrap();
    prefix.install(OLD, "").exits(0).says("Repair");
    assert_eq!(
        names(&prefix.path("lib")),
        ["libcudart.so.12", "libcudart.so.12.4"]
    );
}

#[test]
fn a_damaged_download_is_fetched_again() {
    let right = archive(OLD);
    let longer = [right.as_slice(), b"more"].concat();
    for (ending, bytes) in [
        ("", archive(NEW)),
        (".part", vec![0; right.len()]),
        (".part", longer),
    ] {
        let prefix = Prefix::new(By::Run);
        let downloads = prefix.parent.path().join(".prefix.cuda-wizard/downloads");
        fs::create_dir_all(&downloads).unwrap();
        fs::write(downloads.join(sha256(&right) + ending), bytes).unwrap();
        fs::write(downloads.join(sha256(&right) + ".gaps"), "[]").unwrap();
        prefix.install(OLD, "--cuda 12.4").exits(0);
        assert_eq!(prefix.read(LIBRARY), "the old library");
    }
}

#[test]
fn a_work_folder_that_is_not_ours_is_left_alone() {
    let prefix = Prefix::new(By::Run);
    let elsewhere = TempDir::new().unwrap();
    fs::create_dir(elsewhere.path().join("tree")).unwrap();
    std::os::unix::fs::symlink(&elsewhere, prefix.parent.path().join(".prefix.cuda-wizard"))
        .unwrap();
    prefix
        .install(OLD, "--cuda 12.4")
        .exits(3)
        .says("in the way");
    assert_eq!(names(elsewhere.path()), ["tree"]);
}

#[test]
fn a_prefix_of_format_1_keeps_its_options_and_is_migrated_by_a_change() {
    for prefix in both().map(Prefix::of_format_1) {
        prefix
            .command("--dry-run --gpu T4")
            .exits(0)
            .says("Nothing to do");
        prefix
            .command("--dry-run --gpu T4 --cudnn 9.5.1")
            .says("with CUDA 12.6 and cuDNN 9.5.1 (develop, static)");
        prefix.install(OLD, "--cuda 12.4").exits(0);
        assert_eq!(
            names(&prefix.path("")),
            ["cuda-wizard.json", "include", "lib", "lib64", "share"]
        );
        assert!(
            prefix
                .read("cuda-wizard.json")
                .contains(&sha256("a header"))
        );
    }
}

#[test]
fn a_prefix_of_format_1_keeps_its_edits() {
    let prefixes = both().map(Prefix::of_format_1);
    std::thread::sleep(std::time::Duration::from_millis(2100));
    for prefix in prefixes {
        prefix.write("bin/nvcc.profile", "my patch");
        prefix.edit_keeping_time("include/cudnn.h", "my header");
        prefix
            .install(OLD, "--cuda 12.4")
            .exits(3)
            .says("would be lost");
        prefix.change("uninstall").exits(0);
        assert_eq!(names(&prefix.path("")), ["bin", "include"]);
        assert_eq!(
            [
                prefix.read("bin/nvcc.profile"),
                prefix.read("include/cudnn.h")
            ],
            ["my patch", "my header"]
        );
    }
}

#[test]
fn a_leading_tilde_is_the_home_folder_or_is_refused() {
    let home = TempDir::new().unwrap();
    let with = |option: &str| {
        Ran::of(
            command("--dry-run --gpu T4")
                .arg(option)
                .env("HOME", home.path()),
        )
    };
    let path = home
        .path()
        .canonicalize()
        .unwrap()
        .join("cuda")
        .display()
        .to_string();
    with("--prefix=~/cuda").exits(0).says(&path).omits("~/cuda");
    for option in ["catalog", "machine", "key", "from", "sysroot"] {
        with(&format!("--{option}=~/cuda")).exits(2).says(&path);
    }
    with("--prefix=~someone/cuda")
        .exits(2)
        .says("which home folder");
}
