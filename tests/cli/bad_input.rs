//! Mistakes get a clear error with a hint, and outside text stays text.

use crate::support::{System, armoured, catalog_text, key_packets, run};

#[test]
fn mistyped_values() {
    let cases = [
        ("--gpu rtx4900", "did you mean"),
        ("--cuda twelve", "not a version of CUDA"),
        ("--cudnn 9.x", "not a version of cuDNN"),
        ("--driver newest", "not a driver choice"),
        ("--driver-version 12.6", "not a driver version"),
        ("--os ubunto-24.04", "not a system"),
        ("--os ubuntu", "not a system with a release"),
        ("--arch z80", "not a processor"),
        ("--for keras", "not a known framework"),
        ("--profile small", "possible values"),
        ("--mirror ftp://host", "not a mirror's address"),
        ("--mirror https://host/$(id)", "not a mirror's address"),
        ("--machine /no/such/file", "could not read the machine file"),
        ("--from /no/such/folder", "could not read"),
        ("--cdua 12.6", "--cuda"),
        ("--cuda latest", "use `--latest`"),
        ("--gpu rtx 4090", "in quotes"),
        ("--fix", "doctor --fix"),
        ("export", "`dockerfile`"),
    ];
    for (options, cause) in cases {
        let ran = run(&format!("--dry-run --os ubuntu-24.04 {options}")
            .replace("--os ubuntu-24.04 --machine", "--machine"))
        .exits(2)
        .says(cause)
        .says("hint:");
        assert_eq!(ran.stdout, "");
    }
    run("--dry-run --mirror https://me:hunter2@host")
        .exits(2)
        .omits("hunter2");
}

#[test]
fn broken_files() {
    let catalog = catalog_text();
    let machine = |fields: &str| {
        format!(r#"{{"schema": 1, "machine": {{"repository": "ubuntu2404", "gpus": []{fields}}}}}"#)
    };
    let cases = [
        ("--catalog", "format = ".to_owned(), "line 1"),
        (
            "--catalog",
            catalog.replace("format = 1", "format = 2"),
            "format 2",
        ),
        (
            "--catalog",
            catalog.replace("max_gcc = 9", "maxgcc = 9"),
            "unknown field `maxgcc`",
        ),
        (
            "--catalog",
            catalog.replace("[keys.8793F200]\nfingerprint", "[keys.8793F200]\n#"),
            "needs a `fingerprint`",
        ),
        (
            "--catalog",
            catalog.replace("\"ubuntu2404\"", "\"a; reboot\""),
            "not a plain name",
        ),
        (
            "--catalog",
            catalog.replace("with = \"dnf\"", "with = \"dfn\""),
            "package manager `dfn`",
        ),
        (
            "--catalog",
            catalog.replace("\"libnccl2\"", "\"libnccl{major}\""),
            "`libnccl{major}` has a placeholder",
        ),
        (
            "--catalog",
            catalog.replace("\"libnccl*\"", "\"libnccl-{cuda}\""),
            "use `*`",
        ),
        (
            "--catalog",
            catalog.replace("nvidia-open{-branch}", "nvidia-open-{gcc}"),
            "`nvidia-open-{gcc}` has a placeholder",
        ),
        (
            "--catalog",
            catalog.replace("g++-{gcc}", "g++-{branch}"),
            "use {gcc}",
        ),
        (
            "--catalog",
            catalog.replace("services = [\"", "services = [\"{cuda}"),
            "write the name out",
        ),
        (
            "--catalog",
            catalog.replace("nvidia-open{-branch}", "nvidia-open{-brunch}"),
            "has a placeholder",
        ),
        (
            "--catalog",
            catalog.replace("cuda-nvcc-{cuda}", "cuda-nvcc-{CUDA}"),
            "has a placeholder",
        ),
        ("--catalog", "#".repeat((16 << 20) + 1), "16 MiB"),
        ("--machine", String::new(), "not valid"),
        (
            "--machine",
            r#"{"schema": 2, "machine": {}}"#.into(),
            "schema 2",
        ),
        (
            "--machine",
            r#"{"schema": 1, "machine": {}}"#.into(),
            "no `repository`",
        ),
        (
            "--machine",
            machine(r#", "Driver": {}"#),
            "unknown field `Driver`",
        ),
        (
            "--machine",
            machine(r#", "kernel": {"release": "$(reboot)"}"#),
            "not a plain name",
        ),
        (
            "--machine",
            machine(r#", "system": {"name": "x\nreboot"}"#),
            "control characters",
        ),
        (
            "--machine",
            machine(r#", "sources": [{"path": "/etc/shadow"}]"#),
            "not where such a file belongs",
        ),
        ("--key", "not a key".into(), "not one armoured"),
        (
            "--key",
            armoured(&[key_packets(1), key_packets(2)].concat()),
            "not one armoured",
        ),
    ];
    for (flag, contents, cause) in cases {
        let system = System::ubuntu("24.04").file("/input", contents);
        system
            .run(&format!(
                "--dry-run {flag} {}",
                system.path("/input").display()
            ))
            .exits(2)
            .says(cause)
            .says("hint:");
    }
    run("--dry-run --machine /dev/zero").exits(2).says("16 MiB");
}

#[test]
fn nothing_changes_without_consent_or_on_another_machines_plan() {
    run("").exits(2).says("--dry-run").says("--yes");
    run("--yes --os ubuntu-24.04 --gpu T4")
        .exits(2)
        .says("for another machine");
    System::ubuntu("24.04")
        .gpu("2684")
        .run("--yes")
        .exits(2)
        .says("for another machine");
}

#[test]
fn a_systems_own_words_stay_text() {
    let name = "Evil\u{1b}[2J {{ lookup('pipe', 'id') }} $(id) \\";
    let system = System::with_os_release(&format!(
        "ID=ubuntu\nVERSION_ID=24.04\nPRETTY_NAME=\"{name}\"\n"
    ))
    .gpu("2684");
    for line in [
        "detect",
        "--dry-run",
        "check",
        "matrix",
        "export ansible",
        "export cloud-init",
        "export dockerfile",
    ] {
        system.run(line).exits(0).omits("\u{1b}");
    }
    assert!(
        system
            .plan("")
            .stdout
            .lines()
            .filter(|line| line.contains("$(id)"))
            .all(|line| line.starts_with('#'))
    );
    system.run("export ansible").says("name: !unsafe");
}

#[test]
fn help_fits_one_screen_and_names_every_command() {
    let (short, long) = (
        run("--help").exits(0).stdout,
        run("--help-all").exits(0).stdout,
    );
    assert!(
        short.lines().count() <= 23 && short.lines().all(|line| line.len() <= 80),
        "{short}"
    );
    let commands = long
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for command in commands
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
    {
        assert!(short.contains(command) || command == "help", "{command}");
    }
}

#[test]
fn a_commands_help_lists_only_its_own_options() {
    run("uninstall --help")
        .exits(0)
        .says("--driver")
        .says("--yes")
        .omits("--cudnn")
        .omits("--mirror");
    run("help verify")
        .exits(0)
        .says("--samples")
        .omits("--dry-run");
    run("--version").exits(0).says(env!("CARGO_PKG_VERSION"));
    run("internal").exits(2).omits("internal-");
}

#[test]
fn install_may_be_spelled_out() {
    let options = "--dry-run --os rocky-9 --gpu T4";
    assert_eq!(
        run(&format!("install {options}")).exits(0).stdout,
        run(options).stdout
    );
}

#[test]
fn an_option_that_a_command_would_ignore_is_refused() {
    let cases = [
        ("uninstall --driver 580 --dry-run", "takes no value"),
        (
            "uninstall --cudnn 9 --dry-run",
            "`uninstall` does not take `--cudnn`",
        ),
        ("uninstall 11.8 --driver --dry-run", "only one of them"),
        ("uninstall 11.8 --cuda 12.6 --dry-run", "two toolkits"),
        (
            "--prefix /opt/cuda use 11.8",
            "`use` does not take `--prefix`",
        ),
        ("doctor --cuda 13.0", "`doctor` does not take `--cuda`"),
        ("doctor --yes", "only with `--fix`"),
        ("detect --latest", "`detect` does not take `--latest`"),
        ("verify --dry-run", "`verify` does not take `--dry-run`"),
        (
            "--dry-run --prefix /opt/cuda --upgrade-system",
            "`--prefix` does not take `--upgrade-system`",
        ),
    ];
    for (line, cause) in cases {
        run(line).exits(2).says(cause);
    }
}

#[test]
fn only_the_commands_in_the_help_are_suggested() {
    run("stag")
        .exits(2)
        .says("`cuda-wizard status`")
        .omits("stage");
    run("doctr").exits(2).says("`cuda-wizard doctor`");
    run("internal-aply").exits(2).omits("internal-apply");
    run("--bogus stage").exits(2).omits("stage");
}
