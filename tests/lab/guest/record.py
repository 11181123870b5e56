"""Takes apt or dnf through one transaction, and writes what they print to /out. See tests/recorded/record."""

import os
import subprocess
import sys
from pathlib import Path

from identity import System
from packages import Package, sh
from publishing import publish, use_site_keys

BEFORE = [
    Package("demo-library", "1.0-1"),
    Package("demo-old", "1.0-1"),
]
AFTER = [
    Package("demo-library", "1:2.0-1", size_kb=300),
    Package("demo-data", "3.1+cuda12.6-2", any_arch=True, size_kb=7),
    Package("demo-tool", "2.0-1", depends=["demo-library >= 1:2.0", "demo-data"], provides=["demo"], size_kb=2048),
]
# The settings with which cuda-wizard runs apt, as far as they change what it prints.
APT = "-o APT::Color=false -o quiet=1 -o Dpkg::Use-Pty=0"
CHANGE = "install -y demo-tool demo-old-"
RPM_FORMAT = r"%{NAME}\t%{VERSION}-%{RELEASE}\t%{VENDOR}\t[%{REQUIRENAME};]\t[%{PROVIDENAME};]\n"


def main() -> None:
    os.environ |= {"LC_ALL": "C", "DEBIAN_FRONTEND": "noninteractive"}
    use_site_keys()
    {"apt": record_apt, "dnf": record_dnf}[sys.argv[1]](System.given())


def record_apt(system: System) -> None:
    publish(system.own_folder, BEFORE + AFTER, "deb", system.publisher)
    sh("apt-get", "update")
    sh("apt-get", "install", "-y", "demo-library=1.0-1", "demo-old")
    Path("/tmp/pin").write_text("Package: demo-library\nPin: version 1:2.0-1\nPin-Priority: 1001\n")

    record("version", "apt-get --version | sed -n 1p")
    record("simulate", f"apt-get {APT} --simulate {CHANGE}")
    record("print-uris", f"apt-get {APT} -qq --print-uris -o Acquire::ForceHash=SHA256 {CHANGE}")
    record("madison", f"apt-cache {APT} madison demo-library demo-tool")
    record("policy", f"apt-cache {APT} -o Dir::Etc::Preferences=/tmp/pin policy demo-old demo-library demo-tool")
    record("show", f"apt-cache {APT} show demo-library=1:2.0-1 demo-tool=2.0-1 demo-data")
    record("status-fd", f"apt-get {APT} -o APT::Status-Fd=3 {CHANGE} 3>&1 >/dev/null 2>&1")

    # The lab's server has no such folder, and nothing in the lab listens on that port.
    failing = "deb http://distro.lab/gone/ /\ndeb http://mirror.lab:81/down/ stable main\n"
    Path("/etc/apt/sources.list.d/failing.list").write_text(failing)
    record("update", f"apt-get {APT} -o Acquire::Retries::Delay=false update", code=100)


def record_dnf(system: System) -> None:
    either = Package("demo-either", "1.0-1", depends=["(demo-tool or demo-old)"], maintainer="A Vendor")
    successor = Package("demo-new", "1.0-1", obsoletes=["demo-renamed"])
    others = [Package("demo-renamed", "1.0-1"), either, successor]
    publish(system.own_folder, BEFORE + AFTER + others, "rpm", system.publisher)
    sh("dnf", "install", "-y", "--setopt=obsoletes=0", "demo-library-1.0-1", "demo-old", "demo-renamed")

    record("version", "dnf --version | sed -n 1p")
    record("install", "dnf install -y demo-tool demo-either demo-new")
    record("remove", "dnf remove -y demo-old")
    record("rpm-query", f"rpm --query --nodigest --nosignature --queryformat '{RPM_FORMAT}' --all | sort")


def record(name: str, command: str, code: int = 0) -> None:
    with Path(f"/out/{name}.txt").open("wb") as file:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    if done.returncode != code:
        sys.exit(f"`{command}` exited {done.returncode}, not {code}: see {name}.txt")


if __name__ == "__main__":
    main()
