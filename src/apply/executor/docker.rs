//! Docker's settings, and its restart.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Executor;
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::machine::Restart;
use crate::session::process::OnCancel;
use crate::steps::Scope;
use crate::words;

impl Executor<'_> {
    pub(super) fn add_docker_runtime(&mut self, scope: Scope) -> Result<()> {
        let host = self.site.host();
        let path = paths::DOCKER_SETTINGS;
        let settings = if host.exists(path) {
            host.text(path)?
        } else {
            String::new()
        };
        let edited = with_runtime(&settings).map_err(|error| {
            Error::failed(format!("{path} cannot be read: {error}"))
                .hint("correct it, then run this again")
        })?;
        self.write_file(scope, path, edited.as_bytes())
    }

    /// A run that is cut off before the restart then leaves word of it.
    pub(super) fn note_owed_restart(&self, restart: Restart) -> Result<()> {
        let host = self.site.host();
        let process = host.read(paths::DOCKER_PID).unwrap_or_default();
        Ok(host.write(
            paths::DOCKER_RESTART,
            &serde_json::to_vec(&(restart, process))?,
        )?)
    }

    pub(super) fn restart_docker(&self, even_if_busy: bool) -> Result<()> {
        let session = &self.site.session;
        let systemctl = |verb: &str| {
            session.run(
                &words!["systemctl", verb, "docker"],
                OnCancel::Finish,
                |_| false,
            )
        };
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
        if !is_stopped && !is_idle && !even_if_busy {
            systemctl("reload")?;
            return self.note_owed_restart(Restart::PutOff);
        }
        if !is_stopped {
            systemctl("restart")?.or_fail()?;
        }
        Ok(session.host.remove_file(paths::DOCKER_RESTART)?)
    }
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
