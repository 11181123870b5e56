//! The download engine and the archive route, through `--prefix`, which needs no root.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use cuda_wizard::for_tests::{Client, Login, NetworkSettings, Remote, Session, fetch, sha256};
use tempfile::TempDir;

use crate::server::Answer::{self, *};
use crate::server::{Server, archive};
use crate::support::{Ran, command};

struct Install {
    server: Server,
    folder: TempDir,
}

fn payload(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(4).fill(&mut bytes);
    bytes
}

impl Install {
    fn of(entries: &[(&str, &[u8])], answers: &[Answer]) -> Self {
        Self {
            server: Server::of(archive(entries), answers),
            folder: TempDir::new().unwrap(),
        }
    }

    fn of_library(size: usize, answers: &[Answer]) -> Self {
        Self::of(
            &[
                ("top/lib/libcudart.so.12.6", &payload(size)),
                ("top/lib/libcudart.so.12", b"->libcudart.so.12.6"),
            ],
            answers,
        )
    }

    fn command(&self, line: &str) -> Command {
        let mut command = command(&format!("{line} --prefix prefix"));
        command.current_dir(&self.folder);
        command
    }

    fn installer(&self) -> Command {
        let options =
            "--yes --json --no-verify --cuda 12.6 --cudnn none --gpu T4 --profile runtime";
        self.command(&format!("{options} --mirror {}", self.server.url))
    }

    fn run(&self) -> Ran {
        Ran::of(&mut self.installer())
    }

    fn library(&self) -> Option<Vec<u8>> {
        fs::read(self.folder.path().join("prefix/lib64/libcudart.so.12")).ok()
    }
}

#[test]
fn a_misbehaving_server_costs_a_retry() {
    for answers in [
        &[Truncated, Well][..],
        &[Truncated, IgnoringRange],
        &[Redirect, Well],
        &[WrongBytes, Well],
        &[Status(503), Well],
        &[IgnoringRange],
    ] {
        let install = Install::of_library(300_000, answers);
        install.run().exits(0);
        assert!(install.library() == Some(payload(300_000)), "{answers:?}");
        let starts = install.server.starts.lock().unwrap();
        assert_eq!(
            (starts.len(), starts[starts.len() - 1] > 0),
            (answers.len(), answers[0] == Truncated),
            "{answers:?}"
        );
    }
}

#[test]
fn a_server_without_ranges_is_asked_once() {
    let install = Install::of_library(3 << 20, &[IgnoringRange]);
    install.run().exits(0);
    assert!(
        install.library() == Some(payload(3 << 20))
            && *install.server.starts.lock().unwrap() == [0]
    );
}

#[test]
fn a_server_that_stays_wrong_gives_an_error_and_no_install() {
    for (answer, cause) in [
        (WrongBytes, "SHA-256"),
        (Status(404), "404"),
        (Redirect, "redirects in a circle"),
    ] {
        let install = Install::of_library(1000, &[answer]);
        install.run().exits(1).says(cause).says("hint:");
        assert!(!install.folder.path().join("prefix").exists());
    }
}

#[test]
fn a_stalled_range_is_retried_while_the_rest_arrives() {
    let install = Install::of_library(9 << 20, &[Stalled, Well]);
    install.run().exits(0);
    assert!(install.library() == Some(payload(9 << 20)));
    let starts = install.server.starts.lock().unwrap();
    assert!(
        starts.len() > 2 && starts.last() < starts.iter().max(),
        "{starts:?}"
    );
}

#[test]
#[ignore = "takes a minute"]
fn a_server_that_never_answers_is_given_up_on() {
    Install::of_library(1000, &[Silent])
        .run()
        .exits(1)
        .says("nothing has arrived")
        .says("hint:");
}

#[test]
fn ctrl_c_stops_a_download_and_the_next_run_resumes_it() {
    let install = Install::of_library(300_000, &[Stalled, Well]);
    let mut child = install
        .installer()
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut events = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap());
    events
        .find(|event| event["event"] == "download" && event["done"].as_u64() > Some(0))
        .unwrap();
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::INT,
    )
    .unwrap();
    assert_eq!(
        (child.wait().unwrap().code(), install.library()),
        (Some(130), None)
    );
    install.run().exits(0);
    assert!(
        install.library() == Some(payload(300_000)) && install.server.starts.lock().unwrap()[1] > 0
    );
}

#[test]
fn no_entry_lands_outside_the_prefix() {
    let hostile: [&[(&str, &[u8])]; 5] = [
        &[("top/a/b/up", b"->../.."), ("top/out", b"=>top/a/b/up")],
        &[("top/../../../escaped", b"x")],
        &[("top/out", b"->../../.."), ("top/out/escaped", b"x")],
        &[
            ("top/a/here", b"->.."),
            ("top/out", b"->a/here/../../.."),
            ("top/out/escaped", b"x"),
        ],
        &[("top/passwd", b"->/etc/passwd")],
    ];
    for entries in hostile {
        let install = Install::of(entries, &[Well]);
        install.run().exits(3).says("outside the prefix");
        assert!(
            ["escaped", "prefix"]
                .iter()
                .all(|name| !install.folder.path().join(name).exists())
        );
    }
}

#[test]
fn a_prefix_is_ours_alone_and_uninstall_keeps_what_is_not() {
    let install = Install::of_library(1000, &[Well]);
    install.run().exits(0);
    install.run().exits(0).says("Nothing to do");
    assert_eq!(install.server.starts.lock().unwrap().len(), 1);
    Ran::of(&mut install.command("env"))
        .exits(0)
        .says("export LD_LIBRARY_PATH=");

    let mine = install.folder.path().join("prefix/mine");
    fs::write(&mine, "").unwrap();
    install.run().exits(3).says("such as mine");
    Ran::of(&mut install.command("uninstall --yes"))
        .exits(0)
        .says("Kept");
    assert_eq!(
        fs::read_dir(install.folder.path().join("prefix"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect::<Vec<_>>(),
        [mine]
    );
}

#[test]
fn the_proxy_is_used_and_its_password_is_never_shown() {
    let install = Install::of_library(1000, &[Status(403)]);
    let proxy = install.server.url.replace("//", "//me:hunter2@");
    // Nothing listens at the mirror's address, so only the proxy can have answered.
    Ran::of(
        install
            .installer()
            .args(["--mirror", "http://127.0.0.1:1"])
            .env("HTTP_PROXY", proxy),
    )
    .exits(1)
    .says("403")
    .omits("hunter2");
}

#[test]
fn no_proxy_names_hosts_and_networks() {
    for (exceptions, code) in [
        ("a.example, 127.0.0.1", 0),
        ("127.0.0.0/8", 0),
        ("*", 0),
        ("27.0.0.1,10.0.0.0/8", 1),
    ] {
        let (install, proxy) = (
            Install::of_library(1000, &[Well]),
            Server::of(Vec::new(), &[Status(403)]),
        );
        Ran::of(
            install
                .installer()
                .env("http_proxy", &proxy.url)
                .env("no_proxy", exceptions),
        )
        .exits(code);
    }
}

#[test]
fn a_redirect_picks_its_own_proxy() {
    let install = Install::of_library(1000, &[RedirectToLocalhost, Status(403)]);
    let proxy = Install::of_library(1000, &[Well]).server;
    let mut installer = install.installer();
    installer
        .env("http_proxy", &proxy.url)
        .env("no_proxy", "127.0.0.1");
    Ran::of(&mut installer).exits(0);
    assert_eq!(*install.server.starts.lock().unwrap(), [0]);
    assert_eq!(*proxy.starts.lock().unwrap(), [0]);
}

#[test]
fn a_redirect_to_a_host_in_no_proxy_leaves_the_proxy() {
    let install = Install::of_library(1000, &[RedirectToLocalhost, Well]);
    let mut installer = install.installer();
    installer
        .env("http_proxy", &install.server.url)
        .env("no_proxy", "localhost");
    Ran::of(&mut installer).exits(0);
    let requests = install.server.requests.lock().unwrap();
    let [.., proxied, direct] = &requests[..] else {
        panic!("{requests:?}");
    };
    assert!(proxied.starts_with("GET http://127.0.0.1:"), "{proxied}");
    assert!(direct.starts_with("GET /elsewhere "), "{direct}");
}

#[test]
fn only_https_needs_the_systems_certificates() {
    let install = Install::of_library(1000, &[Well]);
    let run_without_certificates = |mirror: &str| {
        let mut installer = install.installer();
        installer.args(["--mirror", mirror]);
        installer
            .env("SSL_CERT_FILE", "/dev/null")
            .env_remove("SSL_CERT_DIR");
        Ran::of(&mut installer)
    };
    run_without_certificates(&install.server.url.replace("http:", "https:"))
        .exits(1)
        .says("install the `ca-certificates` package");
    run_without_certificates(&install.server.url).exits(0);
}

#[test]
fn a_login_does_not_follow_a_redirect_to_another_host() {
    let server = Server::of(vec![7; 10], &[RedirectToLocalhost, Well]);
    let login = Login::in_address(&server.url.replace("//", "//me:hunter2@")).unwrap();
    let client = Client::new(NetworkSettings {
        logins: vec![login],
        ..Default::default()
    });
    let session = Session {
        host: Default::default(),
        behaviour: Default::default(),
        cancelled: Default::default(),
        lock_timeout: Default::default(),
        run_lock: Default::default(),
        log: Default::default(),
    };
    let file = Remote {
        url: format!("{}/a.deb", server.url),
        size: 10,
        sha256: sha256([7; 10]),
        ..Default::default()
    };
    let cache = TempDir::new().unwrap();
    let failures = fetch(&session, &client, &[file], cache.path(), |_| {}).unwrap();
    assert!(failures.is_empty(), "{failures:?}");
    let requests = server.requests.lock().unwrap();
    let has_login: Vec<bool> = requests
        .iter()
        .map(|head| head.contains("authorization: Basic bWU6aHVudGVyMg=="))
        .collect();
    assert_eq!(has_login, [true, false]);
}
