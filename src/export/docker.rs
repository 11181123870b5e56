//! Setting up Docker, as bash. A machine without Docker is passed over.

use crate::base::paths::DOCKER_SETTINGS;
use crate::base::shell::Bash;
use crate::steps::IfBusy;

const RUNNING_CONTAINERS: &str = "env DOCKER_HOST=unix:///var/run/docker.sock docker ps -q";

pub fn add_runtime(Bash { sudo, .. }: Bash) -> Vec<String> {
    let lines = [
        format!(
            "if hash docker 2>/dev/null && ! {sudo}grep -qs nvidia-container-runtime {DOCKER_SETTINGS}; then"
        ),
        format!(
            "  [ ! -e {DOCKER_SETTINGS} ] || {sudo}cp -p {DOCKER_SETTINGS} {DOCKER_SETTINGS}.bak"
        ),
        format!("  [ -s {DOCKER_SETTINGS} ] || {sudo}rm -f {DOCKER_SETTINGS}"),
        format!("  {sudo}nvidia-ctk runtime configure --runtime=docker"),
        "fi".into(),
    ];
    vec![lines.join("\n")]
}

pub fn restart(Bash { sudo, .. }: Bash, if_busy: IfBusy) -> Vec<String> {
    if if_busy == IfBusy::Restart {
        return vec![format!(
            "if hash docker 2>/dev/null; then {sudo}systemctl try-restart docker; fi"
        )];
    }
    let lines = [
        format!("if running=$({sudo}{RUNNING_CONTAINERS} 2>/dev/null); then"),
        "  if [ -z \"$running\" ]; then".into(),
        format!("    {sudo}systemctl restart docker"),
        "  else".into(),
        format!("    {sudo}systemctl reload docker"),
        "    echo 'Containers are running. Restart Docker later, or --gpus will not work.' >&2"
            .into(),
        "  fi".into(),
        "fi".into(),
    ];
    vec![lines.join("\n")]
}
