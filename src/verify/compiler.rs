//! The checks that need nvcc: our own small kernel, and NVIDIA's mnistCUDNN sample.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use super::check::Skip;
use super::failure::Failure;
use super::{Check, Expected, gpus};
use crate::base::host::Host;
use crate::base::text;
use crate::machine::Machine;
use crate::probe::Fault;
use crate::probe::child::{
    Finished, {self},
};

const SOURCE: &str = include_str!("../../assets/check.cu");
const BUILD: &str = "nvcc builds a kernel";
const RUN: &str = "The kernel runs";
const SAMPLE: &str = "mnistCUDNN sample";

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Nothing where there is no nvcc: the runtime profile is complete without these.
pub fn kernel(host: &Host, machine: &Machine, expected: &Expected) -> Vec<Check> {
    let nvcc = format!("{}/bin/nvcc", expected.home);
    if !host.exists(&nvcc) {
        return Vec::new();
    }
    let scratch = match folder_with_source(host) {
        Ok(scratch) => scratch,
        Err(error) => {
            let skip = Skip::NoScratchFolder(Some(error.to_string()));
            return vec![
                Check::skipped(BUILD, skip.clone()),
                Check::skipped(RUN, skip),
            ];
        }
    };
    let targets: Vec<String> = machine
        .capabilities()
        .iter()
        .map(|gpu| gpu.sm().to_string())
        .collect();
    let mut build = expected.in_login(host, host.command(&nvcc));
    for target in &targets {
        build.arg(format!("-gencode=arch=compute_{target},code=sm_{target}"));
    }
    build
        .current_dir(&scratch)
        .args(["-o", "check", "check.cu"]);
    let built = child::run(host, &mut build, TIME_LIMIT);
    if built.trouble.is_some() {
        return vec![
            Check::failed(BUILD, Failure::Build(built)),
            Check::skipped(RUN, Skip::NotBuilt),
        ];
    }
    let program = scratch.path().join("check");
    let mut run = expected.in_login(host, host.command(&program));
    vec![
        Check::passed(
            BUILD,
            format!("compiled and linked for {}", architectures(&targets)),
        ),
        judge_kernel(machine, child::run(host, &mut run, TIME_LIMIT)),
    ]
}

fn folder_with_source(host: &Host) -> std::io::Result<TempDir> {
    let scratch = scratch_folder(host)?;
    let source = scratch.path().join("check.cu");
    host.running().write_in_place(source, SOURCE)?;
    Ok(scratch)
}

fn scratch_folder(host: &Host) -> std::io::Result<TempDir> {
    host.temp_folder_in(host.temp_root(), 0o700)
}

fn architectures(targets: &[String]) -> String {
    if targets.is_empty() {
        return "its default architecture".into();
    }
    text::list(targets.iter().map(|target| format!("sm_{target}")), "and")
}

/// The kernel's program prints `ok`, `prohibited` or `taken` for each GPU, or `CUDA error N`.
fn judge_kernel(machine: &Machine, ran: Finished) -> Check {
    let count = |word: &str| ran.output.lines().filter(|line| *line == word).count();
    if ran.trouble.is_none() {
        match (count("ok"), count("prohibited"), count("taken")) {
            (working @ 1.., ..) => {
                let gpus = text::count(working, "GPU");
                return Check::passed(RUN, format!("it gives the CPU's result on {gpus}"));
            }
            (0, 1.., _) => return Check::skipped(RUN, Skip::Prohibited),
            (0, 0, 1..) => return Check::skipped(RUN, Skip::Taken),
            (0, 0, 0) => {}
        }
    }
    if !machine.has_gpu {
        return Check::skipped(RUN, Skip::NoGpu);
    }
    let error = ran
        .output
        .lines()
        .find_map(|line| line.strip_prefix("CUDA error ")?.parse().ok());
    match error {
        Some(35) if machine.driver.loaded.is_none() => {
            gpus::of_fault(machine, RUN, Fault::NoDriver)
        }
        Some(code) => gpus::of_fault(machine, RUN, Fault::Cuda(code)),
        None => Check::failed(RUN, Failure::Kernel(ran)),
    }
}

pub fn sample(host: &Host, machine: &Machine, expected: &Expected) -> Check {
    let source = expected
        .cudnn
        .map(|cudnn| format!("/usr/src/cudnn_samples_v{}", cudnn.major()))
        .filter(|source| host.exists(source));
    let Some(source) = source else {
        return Check::skipped(SAMPLE, Skip::NoSamples);
    };
    let Ok(scratch) = scratch_folder(host) else {
        return Check::skipped(SAMPLE, Skip::NoScratchFolder(None));
    };
    let runner = Runner {
        host,
        expected,
        user: give_to_sudo_user(host, scratch.path()),
    };
    let copied = runner.run(scratch.path(), "cp", &["-r", &source, "samples"]);
    if copied.trouble.is_some() {
        return Check::failed(SAMPLE, Failure::Build(copied));
    }
    let folder = scratch.path().join("samples/mnistCUDNN");
    let program = folder.join("mnistCUDNN");
    let built = runner.run(&folder, "make", &[&format!("CUDA_PATH={}", expected.home)]);
    if built.trouble.is_some() || !host.running().exists(&program) {
        return Check::failed(SAMPLE, Failure::Build(built));
    }
    if !machine.has_gpu {
        return Check::skipped(SAMPLE, Skip::BuiltWithoutGpu);
    }
    let ran = runner.run(&folder, &program.to_string_lossy(), &[]);
    if ran.trouble.is_some() || !ran.output.contains("Test passed") {
        return Check::failed(SAMPLE, Failure::Sample(ran));
    }
    Check::passed(SAMPLE, "it builds and classifies its digits")
}

/// Under sudo, the user and group that ran it: the sample need not have root.
fn give_to_sudo_user(host: &Host, folder: &Path) -> Option<(u32, u32)> {
    let (uid, gid) = host.sudo_user()?;
    host.running().set_owner(folder, uid, gid).ok()?;
    Some((uid, gid))
}

struct Runner<'a> {
    host: &'a Host,
    expected: &'a Expected,
    user: Option<(u32, u32)>,
}

impl Runner<'_> {
    fn run(&self, folder: &Path, program: &str, arguments: &[&str]) -> Finished {
        let mut command = self
            .expected
            .in_login(self.host, self.host.command(program));
        if let Some((uid, gid)) = self.user {
            command.uid(uid).gid(gid);
        }
        child::run(
            self.host,
            command.current_dir(folder).args(arguments),
            TIME_LIMIT,
        )
    }
}
