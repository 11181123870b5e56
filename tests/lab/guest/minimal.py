"""Takes away what a minimal install or image lacks, and puts it on offer as packages."""

import shutil
from pathlib import Path

from identity import System
from packages import Package, sh
from publishing import build, publish, use_site_keys

ASIDE = Path("/opt/aside")
# Programs by package. dpkg and apt call tar, find and diff themselves, so every system with them has those.
DEBS = {"curl": ["curl"], "gpg": ["gpg"], "jq": ["jq"], "xz-utils": ["xz"], "pciutils": ["lspci"]}
RPMS = {
    "tar": ["tar"],
    "findutils": ["find", "xargs"],
    "diffutils": ["diff", "cmp"],
    "util-linux": ["flock"],
    "gnupg2": ["gpg"],
    "jq": ["jq"],
    "xz": ["xz"],
    "pciutils": ["lspci"],
    "gawk": ["awk"],
    "gzip": ["gzip"],
}


def strip(system: System) -> None:
    use_site_keys()
    lacking = DEBS if system.kind == "deb" else RPMS
    packages = [Package(name, "99-1", files=files_of(programs)) for name, programs in lacking.items()]
    publish(system.own_folder, packages, system.kind, system.publisher)
    if system.kind == "deb":
        sh("apt-get", "purge", "--yes", *DEBS)
        return
    # The images have this in place of curl, and dnf refuses to install the one beside the other.
    small_curl = Package("curl-minimal", "1-1", conflicts=["curl"])
    sh("rpm", "-i", *build([small_curl], system.kind, system.publisher))
    for programs in RPMS.values():
        for program in programs:
            Path("/usr/bin", program).unlink()
    keep_gpg_for_dnf()


def keep_gpg_for_dnf() -> None:
    """RHEL 10's dnf needs no gpg. This one does, so Python alone still finds it."""
    Path("/opt/for-dnf").mkdir()
    Path("/opt/for-dnf/gpg").symlink_to(ASIDE / "gpg")
    Path("/usr/bin/gpgconf").unlink()
    with open("/etc/python3.11/sitecustomize.py", "a") as start_up:
        start_up.write('import os\nos.environ["PATH"] += ":/opt/for-dnf"\n')


def files_of(programs: list[str]) -> dict[str, str | bytes]:
    """The programs wait outside PATH, since a package that held them would take seconds to build."""
    ASIDE.mkdir(exist_ok=True)
    for program in programs:
        shutil.copy(Path("/usr/bin", program), ASIDE)
    return {f"/usr/bin/{program}": f"->{ASIDE / program}" for program in programs}
