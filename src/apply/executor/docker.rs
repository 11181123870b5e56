//! Docker's settings, and its restart.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::base::error::{Error, Result};
use crate::base::host::Host;
use crate::base::paths;
use crate::machine::Restart;
use crate::session::Session;
use crate::session::process::OnCancel;
use crate::steps::IfBusy;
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

pub fn restart(session: &Session, if_busy: IfBusy) -> Result<()> {
    let systemctl =
        |verb: &str| session.run(&words!["systemctl", verb, "docker"], OnCancel::Finish);
    // The user's own settings may point the client at another daemon.
    let listed = session.ask(&words![
        "env",
        "DOCKER_HOST=unix:///var/run/docker.sock",
        "docker",
        "ps",
        "-q"
    ])?;
    let is_stopped = !listed.succeeded && !session.host.exists(paths::DOCKER_PID);
    let is_idle = listed.succeeded && listed.lines.iter().all(|line| line.trim().is_empty());
    if !is_stopped && !is_idle && if_busy == IfBusy::Reload {
        systemctl("reload")?;
        return note_owed_restart(&session.host, Restart::PutOff);
    }
    if !is_stopped {
        systemctl("restart")?.or_fail()?;
    }
    Ok(session.host.remove_file(paths::DOCKER_RESTART)?)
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
