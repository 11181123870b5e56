//! Docker's settings, and its restart.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::paths;
use crate::machine::{Docker, Restart};
use crate::session::Session;
use crate::session::process::{OnCancel, Ran};
use crate::steps::IfBusy;
use crate::stored::journal::Journal;
use crate::words;

pub fn settings_with_runtime(host: &Host) -> Result<String> {
    let path = paths::DOCKER_SETTINGS;
    let settings = if host.exists(path) {
        host.text(path)?
    } else {
        String::new()
    };
    with_runtime(&settings).map_err(|error| {
        Error::failed(format!("{path} cannot be read: {error}"))
            .hint("correct it, then run this again")
    })
}

/// A run that is cut off before the restart then leaves word of it.
pub fn note_owed_restart(host: &Host, restart: Restart) -> Result<()> {
    let process = host.read(paths::DOCKER_PID).unwrap_or_default();
    let note = serde_json::to_vec(&(restart, process))?;
    Ok(host.write(paths::DOCKER_RESTART, &note)?)
}

pub fn restart(session: &Session, journal: &mut Journal, if_busy: IfBusy) -> Result<()> {
    let listed =
        session.ask(&[words!["env"], Docker::LIST_RUNNING.map(String::from).into()].concat())?;
    let is_stopped = !listed.succeeded && !session.host.exists(paths::DOCKER_PID);
    let is_idle = listed.succeeded && listed.lines.iter().all(|line| line.trim().is_empty());
    if !is_stopped && !is_idle && if_busy == IfBusy::Reload {
        systemctl(session, "reload")?;
        return note_owed_restart(&session.host, Restart::PutOff);
    }
    if !is_stopped && let Err(failure) = systemctl(session, "restart")?.or_fail() {
        return Err(failure.hint(start_as_before(session, journal)));
    }
    Ok(session.host.remove_file(paths::DOCKER_RESTART)?)
}

fn systemctl(session: &Session, verb: &str) -> Result<Ran> {
    session.run(&words!["systemctl", verb, "docker"], OnCancel::Finish)
}

/// Takes the wizard's edit back and starts Docker. Returns how that went.
fn start_as_before(session: &Session, journal: &mut Journal) -> String {
    session.cancelled.store(false, Ordering::Relaxed);
    let path = paths::DOCKER_SETTINGS;
    let settings = match take_back_edit(&session.host, journal) {
        Ok(true) => format!("{path} is back as it was"),
        Ok(false) => format!("{path} has no change of cuda-wizard's to take back"),
        Err(error) => format!("{path} could not be put back ({})", error.message),
    };
    // After a few failures in a row, systemd refuses to start a service.
    let started = systemctl(session, "reset-failed").and_then(|_| systemctl(session, "restart"));
    let docker = if started.is_ok_and(|ran| ran.succeeded) {
        "Docker is running again"
    } else {
        "Docker still does not start"
    };
    format!("{settings}, and {docker}. `sudo journalctl -u docker` shows why it failed")
}

/// Goes by the journal, since the edit may be from an earlier run that ended before the restart.
fn take_back_edit(host: &Host, journal: &mut Journal) -> Result<bool> {
    let path = paths::DOCKER_SETTINGS;
    let is_edited = journal.is_edited(path, |path| host.sha256(path));
    let Some(entry) = journal.files.get(path).filter(|_| !is_edited) else {
        return Ok(false);
    };
    match &entry.backup {
        Some(backup) => host.write(path, &host.bytes(backup)?)?,
        None => host.remove_file(host.follow(path))?,
    }
    journal.files.remove(path);
    journal.save(host)?;
    Ok(true)
}

/// Everything outside `runtimes` stays as it was written.
fn with_runtime(settings: &str) -> serde_json::Result<String> {
    let nvidia = json!({"args": [], "path": "nvidia-container-runtime"});
    let body = settings.trim_start_matches('\u{feff}');
    let keys: BTreeMap<String, &RawValue> = if body.trim().is_empty() {
        BTreeMap::new()
    } else {
        serde_json::from_str(body)?
    };
    if keys.is_empty() {
        return Ok(format!("{:#}\n", json!({"runtimes": {"nvidia": nvidia}})));
    }
    let Some(written) = keys.get("runtimes").map(|raw| raw.get()) else {
        let runtimes = json!({"nvidia": nvidia});
        return Ok(settings.replacen('{', &format!("{{\n  \"runtimes\": {runtimes},"), 1));
    };

    let mut runtimes =
        serde_json::from_str::<Option<Map<String, Value>>>(written)?.unwrap_or_default();
    runtimes.insert("nvidia".into(), nvidia);
    // `written` is a slice of `settings`.
    let start = written.as_ptr().addr() - settings.as_ptr().addr();
    Ok(format!(
        "{}{}{}",
        &settings[..start],
        Value::Object(runtimes),
        &settings[start + written.len()..]
    ))
}
