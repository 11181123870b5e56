"""Docker keeps working: after a restart that fails, and with the options that its service has."""

import json

import pytest

from harness import system
from harness.system import INSTALL

DAEMON = "/etc/docker/daemon.json"
SCRIPT = "cuda-wizard --dry-run --for docker > script; bash script"
# Docker starts only with settings that have no runtimes.
SYSTEMCTL = """#!/bin/sh
case "$*" in *restart\\ docker) ;; *) exit 0 ;; esac
! grep -qs runtimes /etc/docker/daemon.json && exec touch /run/docker.up
rm -f /run/docker.up; echo "Job for docker.service failed." >&2; exit 1
"""


@pytest.mark.parametrize("command", [f"{INSTALL} --for docker", SCRIPT])
@pytest.mark.parametrize("settings", ['{"debug": true}', None])
def test_a_restart_that_fails_takes_the_edit_back_and_starts_docker(labs, command, settings):
    lab = system.with_driver(labs, "ubuntu-24.04", "--docker", "idle")
    lab.write("/usr/local/bin/systemctl", SYSTEMCTL, "755")
    if settings:
        lab.write("/srv/daemon.json", settings)
        lab.run(f"mkdir -p /etc/docker; ln -s /srv/daemon.json {DAEMON}; echo mine > {DAEMON}.bak")
    lab.run(command, 1)
    assert lab.exists("/run/docker.up")
    assert json.loads(lab.run(f"cat {DAEMON} || echo {{}}").out) == json.loads(settings or "{}")
    if settings:
        assert lab.run(f"readlink {DAEMON}; cat {DAEMON}.bak").out == "/srv/daemon.json\nmine\n"
    lab.run("cuda-wizard uninstall --yes")


def test_real_dockerd_takes_our_runtime_beside_one_in_its_options(labs):
    lab = system.with_driver(labs, "debian-12", "--dockerd")
    option = "--add-runtime runsc=/usr/bin/true"
    lab.write("/etc/systemd/system/docker.service.d/own.conf", f"[Service]\nExecStart=\nExecStart=/usr/sbin/dockerd {option}\n")

    lab.run("mkdir -p /sys/fs/cgroup")

    def knows(runtime):
        # It judges its settings first. Later it stops in any case, since the lab has no cgroups.
        quiet = "--iptables=false --ip-forward=false --bridge=none --storage-driver=vfs"
        said = lab.run(f"dockerd {quiet} {option} --default-runtime {runtime}", 1).text
        assert ("cgroup" in said) != (f"runtime '{runtime}' does not exist" in said), said
        return "cgroup" in said

    assert not knows("nvidia")
    lab.run(f"{INSTALL} --for docker")
    assert knows("nvidia") and knows("runsc")
