//! The checks that need nvcc: our own small kernel, and NVIDIA's mnistCUDNN sample.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use super::child::{
    Finished, {self},
};
use super::{Check, Expected, explain};
use crate::base::host::Host;
use crate::base::text;
use crate::machine::Machine;
use crate::verify::probe::Fault;

const SOURCE: &str = include_str!("../../assets/check.cu");
const BUILD: &str = "nvcc builds a kernel";
const RUN: &str = "The kernel runs";
const SAMPLE: &str = "mnistCUDNN sample";
const NO_GPU: &str = "this machine has no NVIDIA GPU";
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Nothing where there is no nvcc: the runtime profile is complete without these.
pub fn kernel(host: &Host, machine: &Machine, expected: &Expected) -> Vec<Check> {
    let nvcc = format!("{}/bin/nvcc", expected.home);
    if !host.exists(&nvcc) {
        return Vec::new();
    }
    let scratch = match tempfile::tempdir().and_then(|scratch| {
        std::fs::write(scratch.path().join("check.cu"), SOURCE).map(|()| scratch)
    }) {
        Ok(scratch) => scratch,
        Err(error) => {
            return [BUILD, RUN]
                .map(|name| Check::skipped(name, format!("there is no scratch folder: {error}")))
                .into();
        }
    };
    let targets: Vec<String> = machine
        .capabilities()
        .iter()
        .map(|gpu| format!("{}{}", gpu.major, gpu.minor))
        .collect();
    let mut build = child::command(host, expected, &nvcc);
    build
        .current_dir(&scratch)
        .args(
            targets
                .iter()
                .map(|target| format!("-gencode=arch=compute_{target},code=sm_{target}")),
        )
        .args(["-o", "check", "check.cu"]);
    let built = child::run(&mut build, TIME_LIMIT);
    if built.trouble.is_some() {
        return vec![
            Check::failed(BUILD, build_failure(&built)),
            Check::skipped(RUN, "it was not built"),
        ];
    }
    let architectures = if targets.is_empty() {
        "its default architecture".into()
    } else {
        text::list(targets.iter().map(|target| format!("sm_{target}")), "and")
    };
    let ran = child::run(
        &mut child::command(
            host,
            expected,
            &scratch.path().join("check").to_string_lossy(),
        ),
        TIME_LIMIT,
    );
    let error = ran
        .output
        .lines()
        .find_map(|line| line.strip_prefix("CUDA error ")?.parse().ok());
    let run = match (
        ran.output.lines().filter(|line| *line == "ok").count(),
        &ran.trouble,
        error,
    ) {
        (count @ 1.., None, _) => Check::passed(
            RUN,
            format!("it gives the CPU's result on {}", text::count(count, "GPU")),
        ),
        _ if !machine.has_gpu => Check::skipped(RUN, NO_GPU),
        (_, _, Some(35)) if machine.driver.loaded.is_none() => {
            Check::failed(RUN, explain::fault(&Fault::NoDriver))
        }
        (_, _, Some(code)) => Check::failed(RUN, explain::fault(&Fault::Cuda(code))),
        _ => Check::failed(
            RUN,
            (
                format!("it {}", ran.complaint()),
                "if /tmp is mounted noexec, set TMPDIR to another folder".into(),
            ),
        ),
    };
    vec![
        Check::passed(BUILD, format!("compiled and linked for {architectures}")),
        run,
    ]
}

fn build_failure(built: &Finished) -> (String, String) {
    let advice = [
        (
            "unsupported GNU version",
            "the default g++ is too new for this nvcc; `cuda-wizard doctor --fix` adds one that fits",
        ),
        (
            "exception specification is incompatible",
            "this glibc is too new for this toolkit; take a later CUDA, or compile in a container",
        ),
        (
            "Unsupported gpu architecture",
            "this toolkit cannot target the GPU; `cuda-wizard matrix` lists those that can",
        ),
        (
            "FreeImage",
            "`cuda-wizard --samples` installs what the sample needs",
        ),
        (
            "No such file or directory",
            "install a C++ compiler: `g++` with apt, `gcc-c++` with dnf",
        ),
    ];
    let next_step = advice
        .iter()
        .find(|(sign, _)| built.output.contains(sign))
        .map_or("`cuda-wizard doctor` looks for the cause", |(_, advice)| {
            advice
        });
    (format!("the build {}", built.complaint()), next_step.into())
}

pub fn sample(host: &Host, machine: &Machine, expected: &Expected) -> Check {
    let Some(source) = expected
        .cudnn
        .map(|cudnn| format!("/usr/src/cudnn_samples_v{}", cudnn.major()))
        .filter(|source| host.exists(source))
    else {
        return Check::skipped(
            SAMPLE,
            "the samples are not installed; `cuda-wizard --samples` adds them",
        );
    };
    let Ok(scratch) = tempfile::tempdir() else {
        return Check::skipped(SAMPLE, "there is no scratch folder");
    };
    // Under sudo, as the user who ran it: this builds and runs code that need not have root.
    let id = |name: &str| host.variable(name)?.parse::<u32>().ok();
    let user = id("SUDO_UID").zip(id("SUDO_GID")).filter(|(uid, gid)| {
        host.is_root() && std::os::unix::fs::chown(&scratch, Some(*uid), Some(*gid)).is_ok()
    });
    let run = |folder: &Path, program: &str, arguments: &[&str]| {
        let mut command = child::command(host, expected, program);
        if let Some((uid, gid)) = user {
            command.uid(uid).gid(gid);
        }
        child::run(command.current_dir(folder).args(arguments), TIME_LIMIT)
    };
    let folder = scratch.path().join("samples/mnistCUDNN");
    let copied = run(scratch.path(), "cp", &["-r", &source, "samples"]);
    let built = if copied.trouble.is_some() {
        copied
    } else {
        run(&folder, "make", &[&format!("CUDA_PATH={}", expected.home)])
    };
    if built.trouble.is_some() || !folder.join("mnistCUDNN").exists() {
        return Check::failed(SAMPLE, build_failure(&built));
    }
    if !machine.has_gpu {
        return Check::skipped(SAMPLE, format!("it builds, but {NO_GPU}"));
    }
    let ran = run(&folder, &folder.join("mnistCUDNN").to_string_lossy(), &[]);
    match ran.trouble.is_none() && ran.output.contains("Test passed") {
        true => Check::passed(SAMPLE, "it builds and classifies its digits"),
        false => Check::failed(
            SAMPLE,
            (
                format!("it did not pass: {}", ran.complaint()),
                "see the checks above for the cause".into(),
            ),
        ),
    }
}
