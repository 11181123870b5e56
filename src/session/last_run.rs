//! How the last run ended, from the log that `Event::log_line` wrote.

use std::io::{Read, Seek, SeekFrom};

use crate::base::host::Host;
use crate::base::paths::LOGS;

const TAIL_BYTES: u64 = 1 << 20;
pub(super) const STEP: &str = "== ";
pub(super) const FINISHED: &str = "Finished.";

pub struct LastRun {
    /// The day.
    pub started: String,
    pub step: Option<String>,
    /// The first line of the wizard's own message.
    pub error: Option<String>,
    pub has_finished: bool,
    pub log: String,
}

pub fn last_run(host: &Host) -> Option<LastRun> {
    let name = host
        .list(LOGS)
        .into_iter()
        .rfind(|name| name.ends_with(".log") && host.is_file(format!("{LOGS}/{name}")))?;
    let log = tail(host, &format!("{LOGS}/{name}")).ok()?;
    let last = |start: &str| {
        log.lines()
            .rev()
            .find_map(|line| line.strip_prefix(start))
            .map(String::from)
    };
    Some(LastRun {
        started: name.chars().take("2026-01-31".len()).collect(),
        step: last(STEP),
        error: last("error: ").map(|error| error.trim_end_matches(':').into()),
        has_finished: log.trim_end().ends_with(FINISHED),
        log,
    })
}

fn tail(host: &Host, path: &str) -> std::io::Result<String> {
    let mut file = host.open(path)?;
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(TAIL_BYTES),
    ))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
