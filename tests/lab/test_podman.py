"""Debian 12's real Podman, as far as it goes with no GPU, registry or cgroups."""

import json

from harness import system
from harness.system import INSTALL

PODMAN = "podman --storage-driver=vfs --cgroup-manager=cgroupfs --events-backend=none"
LIMITS = "--ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --pull=never"
LEFT_OUT = "proc sys dev site lab given out pool run tmp var/tmp var/lib/containers usr/share/doc usr/share/locale usr/bin/podman usr/bin/buildah"


def boot(labs):
    """The lab's own root stands in for the image ubuntu:24.04."""
    lab = system.with_driver(labs, "ubuntu-24.04", "--podman")
    lab.write("/etc/containers/containers.conf", "[containers]\ndefault_sysctls = []\n")
    excluded = " ".join(f"--exclude=./{path}/*" if "bin" not in path else f"--exclude=./{path}" for path in LEFT_OUT.split())
    lab.run(f"mkdir -p /sys/fs/cgroup; set -f; tar -C / -c {excluded} . | {PODMAN} import - localhost/ubuntu:24.04")
    return lab


def test_podman_builds_the_dockerfile_and_takes_the_gpus_description(labs):
    lab = boot(labs)
    lab.run("mkdir image; cuda-wizard export dockerfile --os ubuntu-24.04 --gpu h100 --for llama.cpp --with nccl > image/Dockerfile")
    lab.run(f"{PODMAN} build {LIMITS} --format=docker --layers=false --isolation=chroot --network=host -v /etc/hosts:/etc/hosts -t built image")

    lab.run(f"{INSTALL} --for podman")
    assert "cdi generate --output=/var/run/cdi/nvidia.yaml no-additional-gids-for-device-nodes" in system.commands(lab)
    run = f"{PODMAN} run {LIMITS} --rm --cgroups=disabled --network=none --device nvidia.com/gpu=all --security-opt=label=disable built sh -c 'nvcc --version; echo $GIVEN'"

    def describe(version, **edits):
        devices = [{"name": "all", "containerEdits": {"env": ["GIVEN=a GPU"], **edits}}]
        lab.write("/var/run/cdi/nvidia.yaml", json.dumps({"cdiVersion": version, "kind": "nvidia.com/gpu", "devices": devices}))

    # What the toolkit writes without our setting, and then with it.
    describe("0.7.0", additionalGids=[44])
    assert "unresolvable CDI devices" in lab.run(run, 125, 126).text
    describe("0.5.0")
    printed = lab.run(run).text
    assert "release 12.6" in printed and "a GPU" in printed
