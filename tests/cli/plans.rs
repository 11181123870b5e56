//! Whole plans as snapshots, for described machines and for the recorded ones in `tests/machines`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{REPOSITORY, System, armoured, key_packets, project, run};

const DESCRIBED: [(&str, &str); 7] = [
    ("ubuntu_pascal", "--os ubuntu-22.04 --gpu 1080ti"),
    (
        "ubuntu_kept_driver",
        "--os ubuntu-24.04 --gpu H100 --driver-version 580.95.05 --profile develop --static",
    ),
    ("rhel_9", "--os rhel-9 --gpu A100"),
    ("rocky_10", "--os rocky-10 --gpu L4 --upgrade-system"),
    ("debian_13", "--os debian-13 --gpu H100 --profile runtime"),
    ("cudnn_8", "--os rocky-8 --cuda 11.8 --cudnn 8.9.7"),
    (
        "prefix",
        "--os ubuntu-24.04 --gpu P100 --prefix /opt/my~cuda",
    ),
];

/// The files that each recording was made from.
fn special_machines() -> Vec<(&'static str, System)> {
    let arm = |system: System| system.file("/proc/sys/kernel/arch", "aarch64\n");
    let jetson = arm(System::ubuntu("22.04"))
        .kernel("5.15.148-tegra")
        .file(
            "/proc/device-tree/compatible",
            "nvidia,p3768\0nvidia,tegra234\0",
        )
        .file(
            "/etc/nv_tegra_release",
            "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic\n",
        )
        .file(
            "/etc/apt/sources.list.d/nvidia-l4t-apt-source.list",
            "deb https://repo.download.nvidia.com/jetson/common r36.4 main\n",
        )
        .loaded("540.4.0", true);
    let hgx = (0..8).fold(System::ubuntu("22.04"), |system, _| {
        system.device("2330", "030200", "0000", None)
    });
    vec![
        (
            "wsl2",
            System::ubuntu("24.04")
                .kernel("6.6.87.2-microsoft-standard-WSL2")
                .file("/dev/dxg", ""),
        ),
        ("jetson", jetson),
        (
            "arm_server",
            arm(System::enterprise("rocky", 9))
                .kernel("5.14.0-427.el9.aarch64+64k")
                .device("2342", "030200", "0000", None),
        ),
        (
            "vgpu_guest",
            System::ubuntu("22.04").device("27b8", "030200", "1733", None),
        ),
        (
            "nvswitch_server",
            hgx.device("22a3", "068000", "0000", None),
        ),
    ]
}

fn recorded(name: &str) -> String {
    format!(
        "--machine {}",
        project(&format!("tests/machines/{name}.json"))
            .display()
            .to_string()
            .replace(' ', "~")
    )
}

/// Each key under `value`, such as `transact.install.name`.
fn key_paths(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .flat_map(|(key, field)| key_paths(field, &format!("{path}.{key}")))
            .collect(),
        Value::Array(items) if !items.is_empty() => items
            .iter()
            .flat_map(|item| key_paths(item, path))
            .collect(),
        _ => vec![path.into()],
    }
}

#[test]
fn the_keys_of_each_kind_of_step() {
    let described = DESCRIBED.map(|(_, options)| options);
    let kept_stream = "--os rocky-9 --gpu H100 --driver-version 580.95.05";
    let mut keys = BTreeSet::new();
    for options in described.into_iter().chain([kept_stream]) {
        let plan = run(&format!("--dry-run --json {options}")).exits(0).json();
        for step in plan["steps"].as_array().unwrap() {
            let action = &step["action"];
            keys.extend(key_paths(action, action["kind"].as_str().unwrap()));
        }
    }
    assert_snapshot!(Vec::from_iter(keys).join("\n"));
}

#[test]
fn described_machines() {
    for (name, options) in DESCRIBED {
        assert_snapshot!(name, run(&format!("--dry-run {options}")).exits(0).stdout);
    }
}

#[test]
fn recorded_machines() {
    for (name, system) in special_machines() {
        let found = system.machine();
        let file = std::fs::read(project(&format!("tests/machines/{name}.json"))).unwrap();
        let stored: Value = serde_json::from_slice(&file).unwrap();
        for fact in [
            "/platform",
            "/repository",
            "/switch",
            "/system/name",
            "/system/arch",
            "/system/glibc",
        ] {
            assert_eq!(
                found.pointer(fact).unwrap(),
                stored["machine"].pointer(fact).unwrap(),
                "{name}: {fact}"
            );
        }
        assert_snapshot!(
            name,
            run(&format!("--dry-run {}", recorded(name)))
                .exits(0)
                .stdout
        );
    }
}

#[test]
fn exports() {
    assert_snapshot!(
        "dockerfile",
        run("export dockerfile --os ubuntu-22.04 --cuda 11.8 --cudnn 8.9.7")
            .exits(0)
            .stdout
    );
    assert_snapshot!(
        "ansible",
        run("export ansible --os rocky-9 --gpu H100")
            .exits(0)
            .stdout
    );
    let user_data: serde_json::Value = serde_norway::from_str(
        &run("export cloud-init --os debian-12 --gpu T4")
            .exits(0)
            .stdout,
    )
    .unwrap();
    assert_eq!(
        user_data["write_files"][0]["content"],
        json!(run("--dry-run --os debian-12 --gpu T4").stdout)
    );
    System::ubuntu("24.04")
        .gpu("2684")
        .toolkit("12.8")
        .run("export dockerfile")
        .says("FROM ubuntu:24.04")
        .says("cuda-toolkit-12-8=12.8.0-1")
        .omits("nvidia-dkms");
}

#[test]
fn a_desktop_gets_the_full_driver() {
    System::ubuntu("24.04")
        .gpu("2684")
        .package("gdm3", "46-1")
        .plan("")
        .says("--no-remove nvidia-open-580");
    System::debian(12)
        .gpu("1b06")
        .package("sddm", "1-1")
        .plan("")
        .says("--no-remove cuda-drivers-580");
    System::enterprise("rocky", 9)
        .gpu("1b06")
        .package("gdm", "1-1")
        .plan("")
        .says("kmod-nvidia-latest-dkms nvidia-driver nvidia-driver-cuda");
}

#[test]
fn env_and_use() {
    let system = System::ubuntu("22.04")
        .gpu("2330")
        .toolkit("11.8")
        .toolkit("12.6")
        .cudnn("9.5.0.50", 12);
    system
        .run("use 11.8 --dry-run")
        .exits(0)
        .says("update-alternatives --set cuda /usr/local/cuda-11.8")
        .says("does not suit CUDA 11.8");
    system
        .run("use 12.8 --dry-run")
        .exits(3)
        .says("this machine has 11.8 and 12.6");
    system
        .run("env --shell fish")
        .says("set -gx --path PATH '/usr/local/cuda/bin' $PATH");
    let twice = format!("{0}{0}echo $PATH", system.run("env").exits(0).stdout);
    assert_eq!(
        Command::new("/bin/sh")
            .args(["-c", &twice])
            .env("PATH", "/bin")
            .output()
            .unwrap()
            .stdout,
        b"/usr/local/cuda/bin:/bin\n"
    );
}

#[test]
#[ignore = "needs shellcheck"]
fn scripts_pass_shellcheck() {
    let stanza = format!(
        "Types: deb\nURIs: http://other.example {REPOSITORY}/ubuntu2004/x86_64\nSuites: /\n"
    );
    let repairs = System::ubuntu("24.04")
        .gpu("2684")
        .file("/etc/apt/sources.list.d/it's.sources", &stanza)
        .file("/etc/apt/sources.list.d/a.sources", stanza)
        .file("/key", armoured(&key_packets(1)));
    let mut scripts = vec![
        repairs
            .plan(&format!(
                "--mirror http://mirror.example --key {}",
                repairs.path("/key").display()
            ))
            .stdout,
    ];
    let options = DESCRIBED
        .map(|(_, options)| options.to_owned())
        .into_iter()
        .chain(
            special_machines()
                .into_iter()
                .map(|(name, _)| recorded(name)),
        );
    scripts.extend(options.map(|options| run(&format!("--dry-run {options}")).stdout));
    for script in scripts {
        let mut shellcheck = Command::new("shellcheck")
            .arg("-")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        shellcheck
            .stdin
            .take()
            .unwrap()
            .write_all(script.as_bytes())
            .unwrap();
        let verdict = shellcheck.wait_with_output().unwrap();
        assert!(
            verdict.status.success(),
            "{}",
            String::from_utf8_lossy(&verdict.stdout)
        );
    }
}

#[test]
fn nvidia_utils_is_left_out_where_it_would_conflict() {
    let plan = |branch: u32| {
        run(&format!(
            "--dry-run --os ubuntu-22.04 --gpu T4 --driver {branch}"
        ))
        .exits(0)
    };
    plan(565).says("nvidia-utils-565");
    plan(570)
        .says("libnvidia-compute-570")
        .omits("nvidia-utils");
}

#[test]
fn samples_are_refused_where_no_package_has_them() {
    run("--dry-run --os debian-13 --gpu T4 --samples")
        .exits(3)
        .says("leave out `--samples`");
}

#[test]
fn a_script_for_secure_boot_says_how_to_enrol_the_key() {
    System::debian(12)
        .gpu("2684")
        .secure_boot()
        .plan("")
        .says("mokutil --import /var/lib/dkms/mok.pub");
}
