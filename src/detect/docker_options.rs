//! The options that Docker's service starts `dockerd` with.

use crate::base::host::Host;
use crate::base::paths::DOCKER_SETTINGS;
use crate::catalog::Version;

const UNIT_FOLDERS: [&str; 3] = [
    "/etc/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];
/// Debian's and Amazon's units take more options from these.
const VARIABLE_FILES: [&str; 2] = ["/etc/default/docker", "/etc/sysconfig/docker"];
/// An earlier dockerd refuses to start with runtimes both in its options and in its settings.
const MERGES_RUNTIMES_FROM: &str = "20.10";

pub struct DockerOptions {
    /// Each file, with its words.
    files: Vec<(String, Vec<String>)>,
}

impl DockerOptions {
    pub fn read(host: &Host) -> Self {
        let units = UNIT_FOLDERS.map(|folder| format!("{folder}/docker.service"));
        let overrides = units
            .iter()
            .flat_map(|unit| host.paths_in(format!("{unit}.d")))
            .filter(|path| path.ends_with(".conf"));
        let unit = units.iter().find(|unit| host.exists(unit)).cloned();
        let paths = unit
            .into_iter()
            .chain(overrides)
            .chain(VARIABLE_FILES.map(String::from));
        let mut options = Self { files: Vec::new() };
        for path in paths {
            options.add(&host.read(&path).unwrap_or_default(), path);
        }
        options
    }

    fn add(&mut self, text: &str, path: String) {
        let mut words = Vec::new();
        for line in text.lines().map(str::trim) {
            if line.starts_with(['#', ';']) {
                continue;
            }
            // An empty one takes back the command lines before it.
            if line == "ExecStart=" {
                self.files
                    .retain(|(_, words)| !words.iter().any(|word| word == "ExecStart"));
            }
            let pieces = line.split([' ', '\t', '=', '"', '\'', '\\']);
            words.extend(pieces.filter(|word| !word.is_empty()).map(String::from));
        }
        self.files.push((path, words));
    }

    /// The file that gives each `option`, and the words after it.
    fn values_of<'a>(&'a self, option: &'a str) -> impl Iterator<Item = (&'a str, &'a [String])> {
        self.files.iter().flat_map(move |(path, words)| {
            let places = (0..words.len()).filter(move |place| words[*place] == option);
            places.map(move |place| (path.as_str(), &words[place + 1..]))
        })
    }

    /// Each `--add-runtime`: its file, its name and its program.
    pub fn runtimes(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.values_of("--add-runtime")
            .filter_map(|(path, words)| match words {
                [name, program, ..] => Some((path, name.as_str(), program.as_str())),
                _ => None,
            })
    }

    /// The file that makes NVIDIA's runtime the default one. Docker then does not start without it.
    pub fn choosing_nvidia(&self) -> Option<&str> {
        let (path, words) = self.values_of("--default-runtime").last()?;
        (words.first()? == "nvidia").then_some(path)
    }

    /// The file that takes the place of daemon.json, if any does.
    pub fn other_settings(&self) -> Option<&str> {
        let (_, words) = self.values_of("--config-file").last()?;
        Some(words.first()?.as_str()).filter(|path| *path != DOCKER_SETTINGS)
    }

    pub fn conflicting_option(&self, docker: Option<Version>) -> Option<&'static str> {
        let is_old = docker.is_some_and(|docker| docker.is_before(MERGES_RUNTIMES_FROM));
        if self.other_settings().is_some() {
            Some("--config-file")
        } else {
            (is_old && self.runtimes().next().is_some()).then_some("--add-runtime")
        }
    }
}
