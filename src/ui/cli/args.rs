//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use crate::machine::Profile;

/// What `--driver` stands for with no value. Its capitals tell it from a typed `auto`.
pub const BARE_DRIVER: &str = "AUTO";
const WHAT: &str = "What to install";
const MACHINE: &str = "For which machine";
const WHERE: &str = "Sources and folders";
const HOW: &str = "How";

/// Installs the NVIDIA driver, CUDA and cuDNN that fit this machine, and proves that they work.
///
/// With no command it opens the guided wizard; `--dry-run` prints the commands and `--yes` runs them.
#[derive(Debug, Parser)]
#[command(
    name = "cuda-wizard",
    version,
    max_term_width = 100,
    args_override_self = true
)]
#[command(
    after_long_help = "Exit codes: 0 done, 1 a step failed, 2 bad usage, 3 refused, 4 a problem was found, 5 reboot needed, 130 cancelled."
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// CUDA release such as 12.6, an exact update such as 12.6.1, or `none`
    #[arg(long, global = true, value_name = "X.Y", help_heading = WHAT)]
    pub cuda: Option<String>,
    /// cuDNN release, such as 9.5.0, or `none`
    #[arg(long, global = true, value_name = "VERSION", help_heading = WHAT)]
    pub cudnn: Option<String>,
    /// Install the newest CUDA and cuDNN that fit, in place of the recommended ones
    #[arg(long, global = true, help_heading = WHAT)]
    pub latest: bool,
    /// Install what a program needs: pytorch, llama.cpp, docker and others, or a project's folder or file
    #[arg(long = "for", global = true, value_name = "GOAL", help_heading = WHAT)]
    pub goals: Vec<String>,
    /// Add container-toolkit, nccl, tensorrt, cutensor, cusparselt, cudss, dcgm, cuda-compat, persistence or fabric-manager; a library may be NAME=VERSION
    #[arg(long, global = true, value_name = "NAME,...", value_delimiter = ',', help_heading = WHAT)]
    pub with: Vec<String>,
    /// Install only these parts of the toolkit, such as nvcc,cublas, and no cuDNN
    #[arg(long, global = true, value_name = "PART,...", value_delimiter = ',', conflicts_with = "profile", help_heading = WHAT)]
    pub only: Vec<String>,
    /// `develop` leaves out the graphical profilers; `runtime` is libraries only
    #[arg(long, global = true, value_enum, ignore_case = true, help_heading = WHAT)]
    pub profile: Option<Profile>,
    /// Add cuDNN's static libraries
    #[arg(long = "static", global = true, help_heading = WHAT)]
    pub with_static: bool,
    /// Add cuDNN's samples; with `verify`, build and run mnistCUDNN
    #[arg(long, global = true, help_heading = WHAT)]
    pub samples: bool,
    /// auto, none, upgrade, a branch such as 580 or a release such as 580.95.05; alone with `uninstall`, remove the driver too
    #[arg(long, global = true, value_name = "CHOICE", num_args = 0..=1, default_missing_value = BARE_DRIVER, help_heading = WHAT)]
    pub driver: Option<String>,
    /// Upgrade every package first
    #[arg(long, global = true, help_heading = WHAT)]
    pub upgrade_system: bool,
    /// With Secure Boot on, agree to enrol a key with the machine's own screen and keyboard while it boots
    #[arg(long, global = true, alias = "accept-key-enrollment", help_heading = WHAT)]
    pub accept_key_enrolment: bool,

    /// Plan for this GPU, given as a name, 10de:ID or compute capability; repeat it for several
    #[arg(long, global = true, value_name = "GPU", help_heading = MACHINE)]
    pub gpu: Vec<String>,
    /// Plan for a fresh machine with this system, such as ubuntu-24.04 or rocky-9
    #[arg(long, global = true, value_name = "SYSTEM", conflicts_with = "machine", help_heading = MACHINE)]
    pub os: Option<String>,
    /// x86_64, sbsa (Arm server) or jetson
    #[arg(long, global = true, help_heading = MACHINE)]
    pub arch: Option<String>,
    /// Plan for a machine that has this driver
    #[arg(long, global = true, value_name = "VERSION", help_heading = MACHINE)]
    pub driver_version: Option<String>,
    /// Plan for the machine that `detect --json` described in this file
    #[arg(long, global = true, value_name = "FILE", help_heading = MACHINE)]
    pub machine: Option<PathBuf>,
    /// Read a system that is mounted at this folder
    #[arg(long, global = true, value_name = "DIR", help_heading = MACHINE)]
    pub sysroot: Option<PathBuf>,

    /// The Python environment to check, in place of the active one: its folder or interpreter
    #[arg(long, global = true, value_name = "PATH", help_heading = MACHINE)]
    pub python: Option<PathBuf>,

    /// Download from this address, in place of https://developer.download.nvidia.com
    #[arg(long, global = true, value_name = "URL", help_heading = WHERE)]
    pub mirror: Option<String>,
    /// A mirror's own signing key, armoured
    #[arg(long, global = true, value_name = "FILE", help_heading = WHERE)]
    pub key: Option<PathBuf>,
    /// Install from a bundle, or from NVIDIA's local installers; repeatable
    #[arg(long, global = true, value_name = "PATH", help_heading = WHERE)]
    pub from: Vec<PathBuf>,
    /// Install from NVIDIA's archives into this folder, without root
    #[arg(long, global = true, value_name = "DIR", help_heading = WHERE)]
    pub prefix: Option<PathBuf>,
    /// Like --prefix, with one folder for each release under ~/.local/share/cuda-wizard/toolkits
    #[arg(long, global = true, conflicts_with = "prefix", help_heading = WHERE)]
    pub user: bool,
    /// Use this catalog in place of the built-in one
    #[arg(long, global = true, value_name = "FILE", help_heading = WHERE)]
    pub catalog: Option<PathBuf>,

    /// Print the commands as a bash script, and change nothing
    #[arg(long, short = 'n', global = true, help_heading = HOW)]
    pub dry_run: bool,
    /// Ask the live repository for versions, sizes and removals
    #[arg(long, global = true, help_heading = HOW)]
    pub resolve: bool,
    /// With --dry-run, exit 4 if any step is pending
    #[arg(long, global = true, help_heading = HOW)]
    pub check: bool,
    /// Reboot at the end, if the driver needs it
    #[arg(long, global = true, help_heading = HOW)]
    pub reboot: bool,
    /// Restart Docker although containers are running
    #[arg(long, global = true, help_heading = HOW)]
    pub restart_docker: bool,
    /// Ask no questions
    #[arg(long, short, global = true, help_heading = HOW)]
    pub yes: bool,
    /// Print JSON; with --yes, one event a line
    #[arg(long, global = true, help_heading = HOW)]
    pub json: bool,
    /// Do not run `verify` after installing
    #[arg(long, global = true, help_heading = HOW)]
    pub no_verify: bool,
    /// Show the package manager's output
    #[arg(long, short, global = true, help_heading = HOW)]
    pub verbose: bool,
    /// How long to wait while another program is using the package manager
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 600, help_heading = HOW)]
    pub lock_timeout: u64,
    /// List every option
    #[arg(long)]
    pub help_all: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// The same as giving no command
    Install {
        /// The same as --cuda
        #[arg(value_name = "X.Y")]
        version: Option<String>,
    },
    /// Show what is installed, what is held, and whether a reboot is due
    #[command(alias = "list")]
    Status,
    /// Install the newest fixes, within the same driver branch and CUDA release
    Upgrade {
        /// With --user, the one toolkit to upgrade
        #[arg(value_name = "X.Y")]
        version: Option<String>,
    },
    /// List the runs that changed this machine
    History,
    /// Go back to the state before the last run, or before run N
    Rollback {
        /// A number from `history`
        #[arg(value_name = "N")]
        run: Option<u32>,
        /// Where a version has been withdrawn, take the nearest
        #[arg(long)]
        nearest: bool,
    },
    /// Show what this machine has, and where each fact came from
    Detect,
    /// Say which CUDA and cuDNN fit this machine
    Matrix {
        /// List every pairing, and NVIDIA's general rules
        #[arg(long)]
        all: bool,
    },
    /// Say whether the combination of --cuda, --cudnn and --static is supported, and why
    Check,
    /// Prove the install on the GPU
    Verify,
    /// Check everything from the card to your Python environment
    Doctor {
        /// Plan the fixes that are safe, and ask before running them
        #[arg(long)]
        fix: bool,
        /// An executable or a library to check, in place of the Python environment
        #[arg(value_name = "PROGRAM", conflicts_with_all = ["fix", "python"])]
        program: Option<PathBuf>,
    },
    /// Give the cause and the remedy of an error text
    Explain {
        /// The error, or a whole log; read from stdin if it is left out
        #[arg(value_name = "TEXT")]
        text: Vec<OsString>,
    },
    /// Print a text for a support ticket, with nothing private in it
    Report,
    /// Make another installed toolkit the active one
    Use {
        /// An installed toolkit, such as 12.6
        #[arg(value_name = "X.Y")]
        version: String,
    },
    /// Run a command with the toolkit of --cuda, of the nearest .cuda-version, or else the active one
    Run {
        /// The program, with its arguments
        #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Print the shell lines that set up the toolkit which `run` would use
    Env {
        /// The default follows $SHELL
        #[arg(long, value_enum, ignore_case = true)]
        shell: Option<Shell>,
        #[arg(value_enum, ignore_case = true, value_name = "SHELL", hide = true)]
        named: Option<Shell>,
    },
    /// Remove one toolkit, goal or component, or all that the wizard added; the driver only with --driver
    #[command(alias = "remove")]
    Uninstall {
        /// The one toolkit to remove, such as 11.8
        #[arg(value_name = "X.Y")]
        version: Option<String>,
    },
    /// Print the plan for another tool to run
    Export {
        /// What to print
        #[arg(value_enum, ignore_case = true)]
        format: Format,
    },
    /// Download everything for a machine with no network
    Bundle {
        /// A new or empty folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Copy and check what --from names; the script of such a dry run starts with it
    #[command(hide = true)]
    Stage,
    /// Print the catalog, as a start for --catalog
    Catalog,
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    #[command(hide = true)]
    Man,
    #[command(name = crate::apply::worker::WORKER_COMMAND, hide = true)]
    Apply,
    #[command(name = crate::probe::driver::START, hide = true)]
    ProbeStart,
    #[command(name = crate::probe::driver::KERNEL, hide = true)]
    ProbeKernel,
    #[command(name = crate::probe::nccl::COMMAND, hide = true)]
    ProbeNccl,
    #[command(name = crate::probe::libraries::COMMAND, hide = true)]
    ProbeLibrary {
        library: crate::probe::libraries::Probed,
        major: u32,
    },
    #[command(name = crate::probe::runtime::COMMAND, hide = true)]
    Probe {
        cuda_major: u32,
        cudnn_major: Option<u32>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    /// A module for Lmod or Environment Modules
    Modulefile,
    /// Lines added to the files in $GITHUB_PATH and $GITHUB_ENV
    Github,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    Dockerfile,
    Ansible,
    CloudInit,
}
