"""Judges a lab's driver from the package database and the files, never through the product."""

import re
from typing import NamedTuple

from . import system
from .machine import Lab

OPEN, PROPRIETARY = "Dual MIT/GPL", "NVIDIA"
ORIGINS = ["NVIDIA", "Ubuntu", "Debian"]
DRIVER_VERSION = re.compile(r"\d{3}\.\d+(\.\d+)?")
DRIVER_NAME = re.compile(r"nvidia|^libcuda1$|^libnvcuvid|^cuda-drivers")
# The settings panel works with any driver, and Ubuntu's has a version of its own.
INDEPENDENT = {"nvidia-settings"}


class Part(NamedTuple):
    version: str
    origin: str


def assert_one_whole_driver(lab: Lab, origin: str, version: str, licence: str = OPEN) -> None:
    """The running kernel has one module, and it, NVML and every driver package have this version and origin."""
    modules = lab.run('find "/lib/modules/$(uname -r)/" -name "nvidia*.ko*"').out.split()
    assert len(modules) == 1, modules
    assert lab.run(f"modinfo -F version {modules[0]}").out.strip() == version
    assert lab.run(f"modinfo -F license {modules[0]}").out.strip() == licence
    assert lab.run("readlink /usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1").out.strip() == f"libnvidia-ml.so.{version}"

    found = parts(lab)
    assert found
    assert {name: part for name, part in found.items() if part != Part(version, origin)} == {}

    unfinished = {name: state for name, state in system.packages(lab).items() if " " in state}
    assert {name: state for name, state in unfinished.items() if not state.endswith("config-files")} == {}
    lab.run("rpm -Va --nofiles" if lab.uses_dnf else "apt-get check")


def parts(lab: Lab) -> dict[str, Part]:
    """The installed packages that have a driver's name and version."""
    if lab.uses_dnf:
        listed = lab.run("rpm -qa --qf '%{NAME}|%{VERSION}|%{VENDOR}|installed\\n'").out
    else:
        listed = lab.run("dpkg-query -Wf '${Package}|${Version}|${Maintainer}|${db:Status-Status}\\n'").out
    found = {}
    for line in listed.splitlines():
        name, full_version, maintainer, status = line.split("|")
        version = DRIVER_VERSION.match(full_version)
        if version and status == "installed" and DRIVER_NAME.search(name) and name not in INDEPENDENT:
            found[name] = Part(version[0], origin_of(maintainer))
    return found


def origin_of(maintainer: str) -> str:
    if maintainer.startswith("cudatools"):
        return "NVIDIA"
    return next((origin for origin in ORIGINS if maintainer.startswith(origin)), maintainer)


def release_driver(lab: Lab, name: str, version: str) -> None:
    """NVIDIA publishes one more release for the system `name`, which has apt and real metadata."""
    system.stage(lab, f"release-driver {system.repository(name)} {version}")


def break_build(lab: Lab, branch: int) -> str:
    """From now on real DKMS cannot compile this branch's module. Returns words from the compiler's error."""
    lab.write(f"/run/lab/break-{branch}.h", "int pages = gone_from_this_kernel;\n")
    return "gone_from_this_kernel"
