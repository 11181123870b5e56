//! Setting up Docker, as bash. A machine without Docker is passed over.

use crate::base::paths::{self, BACKUPS, DOCKER_SETTINGS};
use crate::base::shell::Bash;
use crate::steps::IfBusy;

const RUNNING_CONTAINERS: &str = "env DOCKER_HOST=unix:///var/run/docker.sock docker ps -q";
/// A link to the backup, until Docker has started with the edit. A playbook's tasks share no variables.
const EARLIER_SETTINGS: &str = "/run/cuda-wizard-docker-settings";

pub fn add_runtime(Bash { sudo, .. }: Bash) -> Vec<String> {
    let stem = paths::backup_stem(DOCKER_SETTINGS);
    vec![format!(
        r#"if hash docker 2>/dev/null && ! {sudo}grep -qs nvidia-container-runtime {DOCKER_SETTINGS}; then
  {sudo}mkdir -p /etc/docker {BACKUPS}
  {sudo}test -s {DOCKER_SETTINGS} || echo '{{}}' | {sudo}tee {DOCKER_SETTINGS} >/dev/null
  backup={stem}$({sudo}sha256sum {DOCKER_SETTINGS} | cut -c-8)
  {sudo}cp -p {DOCKER_SETTINGS} "$backup"
  {sudo}ln -sfn "$backup" {EARLIER_SETTINGS}
  {sudo}nvidia-ctk runtime configure --runtime=docker
fi"#
    )]
}

pub fn restart(Bash { sudo, .. }: Bash, if_busy: IfBusy) -> Vec<String> {
    // Only a restart that was asked for does not know whether Docker runs.
    let verb = match if_busy {
        IfBusy::Restart => "try-restart",
        IfBusy::Reload => "restart",
    };
    let restart_docker = format!(
        r#"restart_docker() {{
  if {sudo}systemctl {verb} docker; then {sudo}rm -f {EARLIER_SETTINGS}; return; fi
  [ ! -L {EARLIER_SETTINGS} ] || {sudo}cp {EARLIER_SETTINGS} {DOCKER_SETTINGS}
  {sudo}rm -f {EARLIER_SETTINGS}
  echo 'error: Docker did not restart, so it is started with its earlier settings' >&2
  {sudo}systemctl reset-failed docker || true
  {sudo}systemctl restart docker
  exit 1
}}"#
    );
    let when = match if_busy {
        IfBusy::Restart => "if hash docker 2>/dev/null; then restart_docker; fi".into(),
        IfBusy::Reload => format!(
            r#"if running=$({sudo}{RUNNING_CONTAINERS} 2>/dev/null); then
  if [ -z "$running" ]; then
    restart_docker
  else
    {sudo}systemctl reload docker
    echo 'Containers are running. Restart Docker later, or --gpus will not work.' >&2
  fi
fi"#
        ),
    };
    vec![restart_docker, when]
}
