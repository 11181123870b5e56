//! The kinds of word that may stand in a report. Every other word is hidden.

use std::collections::BTreeSet;

use crate::base::host::Host;
use crate::machine::Machine;

pub const HIDDEN: &str = "(hidden)";
/// Every word of the program's own messages and catalog, in lower case. `build.rs` lists them.
const OWN_WORDS: &str = include_str!(concat!(env!("OUT_DIR"), "/words.txt"));
/// What systems call themselves and their folders, and how they word their errors.
const OTHER_WORDS: &str = "lts gnu leap tumbleweed edition stream focal jammy noble bookworm trixie \
    gpgpu denied permission operation permitted temporary resolving refused";
pub const PUNCTUATION: [char; 7] = ['(', ')', ',', ';', ':', '.', '`'];
const LONGEST_NAME: usize = 60;
/// What the names of the products, packages, libraries and variables that a report is about start with.
const STEMS: [&str; 33] = [
    "lib",
    "cuda",
    "cudnn",
    "nvidia",
    "nvcc",
    "nccl",
    "nvlink",
    "torch",
    "jax",
    "onnx",
    "tensorflow",
    "cupy",
    "ctranslate",
    "linux-",
    "kernel-",
    "kmod-",
    "dkms",
    "g++",
    "gcc",
    "x86_64",
    "aarch64",
    "ubuntu",
    "debian",
    "rhel",
    "amzn",
    "python",
    "ld_library_path",
    "apt-",
    "vfio-",
    "pop!",
    "gnu/linux",
    "--",
    "nv-",
];
const SYSTEM_FOLDERS: [&str; 10] = [
    "/usr/lib",
    "/usr/bin",
    "/usr/local/cud",
    "/lib",
    "/etc/",
    "/dev/nvidia",
    "/proc/driver",
    "/sys/",
    "/var/lib/dkms",
    "/var/lib/dpkg",
];
const WHOLE_FOLDERS: [&str; 2] = ["/usr/local", "/var"];
const SECRET_VARIABLES: [&str; 5] = ["TOKEN", "SECRET", "PASS", "KEY", "PROXY"];
const FIRST_PERSONS_UID: u32 = 1000;

pub struct Filter {
    vocabulary: BTreeSet<&'static str>,
    /// The kernel's release and the parts of the GPUs' names, which have no fixed shape.
    facts: BTreeSet<String>,
    /// This machine's users, host names and passwords. A word of an allowed kind may still hold one.
    private: BTreeSet<String>,
}

impl Filter {
    pub fn for_machine(host: &Host, machine: &Machine) -> Self {
        let kernels = machine.kernel.iter().flat_map(|kernel| {
            [&kernel.release]
                .into_iter()
                .chain(&kernel.next_release)
                .chain(&kernel.other_releases)
        });
        let listed_gpus = machine.gpus.iter().flat_map(|gpu| gpu.name.split(' '));
        let facts = kernels
            .map(String::as_str)
            .chain(listed_gpus)
            .filter(|word| is_plain(word));
        let mut private = [users(host), host_names(host), secrets(host)].concat();
        // A user called `nvidia` must not make the report unreadable.
        private.retain(|name| {
            name.len() > 1
                && !STEMS.contains(&name.as_str())
                && !["root", "user", "localhost"].contains(&name.as_str())
        });
        Self {
            vocabulary: OWN_WORDS.lines().chain(OTHER_WORDS.split(' ')).collect(),
            facts: facts.map(String::from).collect(),
            private: private.into_iter().collect(),
        }
    }

    pub fn apply(&self, text: &str) -> String {
        let line = |line: &str| {
            line.split(' ')
                .map(|word| self.word(word))
                .collect::<Vec<_>>()
                .join(" ")
        };
        text.lines().map(line).collect::<Vec<_>>().join("\n")
    }

    fn word(&self, word: &str) -> String {
        let core = word.trim_matches(PUNCTUATION);
        let shown = if self.is_allowed(core) {
            word.into()
        } else {
            word.replacen(core, HIDDEN, 1)
        };
        // Nothing from the machine can end the block that it stands in.
        shown.replace('`', "")
    }

    pub fn is_allowed(&self, word: &str) -> bool {
        let is_made_of_words = is_english(word)
            || is_short_option(word)
            || is_product_name(word)
            || is_system_path(word);
        let is_of_a_kind = (is_made_of_words && self.knows_each_part_of(word))
            || is_number(word)
            || self.facts.contains(word);
        is_of_a_kind && !self.private.iter().any(|name| holds(word, name))
    }

    fn knows_each_part_of(&self, word: &str) -> bool {
        let lower = word.to_ascii_lowercase();
        let mut parts = lower.split(|c: char| !c.is_ascii_alphabetic());
        // A plural is often put together as it is printed.
        parts.all(|part| {
            self.vocabulary.contains(part) || self.vocabulary.contains(part.trim_end_matches('s'))
        })
    }
}

fn holds(word: &str, name: &str) -> bool {
    // A short name is part of many words by chance.
    if name.len() < 5 {
        return word
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|part| part == name);
    }
    word.to_lowercase().contains(&name.to_lowercase())
}

fn is_plain(word: &str) -> bool {
    word.len() <= LONGEST_NAME
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._+-!/".contains(c))
}

fn is_english(word: &str) -> bool {
    let word = word.strip_suffix("'s").unwrap_or(word);
    word.chars().all(|c| c.is_ascii_alphabetic())
}

/// Such as `-k`, or the `-1` that hides every GPU.
fn is_short_option(word: &str) -> bool {
    matches!(word.as_bytes(), [b'-', letter] if letter.is_ascii_alphanumeric())
}

/// A count, a date or a version, but no serial number or network address.
fn is_number(word: &str) -> bool {
    let parts: Vec<&str> = word.split(['.', '-']).collect();
    let is_short = |part: &&str| {
        (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    // Only cuDNN's versions have four parts.
    parts.iter().all(is_short)
        && (parts.len() < 4 || (parts.len() == 4 && ["7", "8", "9"].contains(&parts[0])))
}

fn is_product_name(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    let is_host_name = lower
        .rsplit_once('.')
        .is_some_and(|(_, last)| last != "so" && last.chars().all(|c| c.is_ascii_alphabetic()));
    is_plain(word)
        && !is_host_name
        && lower.matches('/').count() <= usize::from(lower == "gnu/linux")
        && STEMS.iter().any(|stem| lower.starts_with(stem))
}

fn is_system_path(word: &str) -> bool {
    let (path, line) = word.split_once(':').unwrap_or((word, "1"));
    let is_in_system = SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || WHOLE_FOLDERS.contains(&path);
    is_in_system && is_number(line) && path.split('/').all(|part| is_plain(part) && part != "..")
}

fn users(host: &Host) -> Vec<String> {
    let accounts = host.read("/etc/passwd").unwrap_or_default();
    let people = accounts.lines().filter_map(|line| {
        let fields: Vec<&str> = line.split(':').collect();
        (fields.get(2)?.parse::<u32>().ok()? >= FIRST_PERSONS_UID).then(|| fields[0].to_owned())
    });
    let home = host
        .home()
        .and_then(|home| Some(home.file_name()?.to_str()?.to_owned()));
    people
        .chain(
            ["USER", "LOGNAME", "SUDO_USER"]
                .iter()
                .filter_map(|name| host.variable(name)),
        )
        .chain(home)
        .collect()
}

fn host_names(host: &Host) -> Vec<String> {
    let files = ["/etc/hostname", "/proc/sys/kernel/hostname"]
        .iter()
        .filter_map(|path| host.read(path));
    let names = files.chain(host.variable("HOSTNAME"));
    names
        .filter_map(|name| Some(name.trim().split('.').next()?.to_owned()))
        .collect()
}

/// The values of variables that are named like secrets, and each part of a proxy's address.
fn secrets(host: &Host) -> Vec<String> {
    let variables = host.variables().into_iter().filter(|(name, _)| {
        SECRET_VARIABLES
            .iter()
            .any(|part| name.to_uppercase().contains(part))
    });
    let parts = variables.flat_map(|(_, value)| {
        value
            .split([':', '/', '@', ','])
            .map(String::from)
            .collect::<Vec<_>>()
    });
    parts
        .filter(|part| part.len() > 3 && !part.starts_with("http"))
        .collect()
}
