"""Looking at a lab and changing it as its owner would, never through the product."""

from typing import NamedTuple

from .machine import Lab, Labs

# PCI ids.
GTX_1080_TI, P4, P100, V100, H100, RTX_5090 = "1b06", "1bb3", "15f8", "1db4", "2330", "2b85"

INSTALL = "cuda-wizard --yes --no-verify"
NVIDIA = "https://developer.download.nvidia.com"
ONE_OF_EACH = ["ubuntu-22.04", "rocky-9"]
SETTINGS = "/etc/apt /etc/yum.repos.d /etc/dnf /etc/profile.d /etc/pki /etc/modprobe.d /usr/share/keyrings"


class State(NamedTuple):
    packages: dict[str, str]
    files: dict[str, str]


def with_driver(labs: Labs, system: str, *options: str, gpu: str = H100) -> Lab:
    """A healthy machine whose driver is older than the newest in the repository, so an upgrade could move it."""
    driver = "570.133.20" if system.startswith(("rhel", "rocky")) else "570.133.07"
    return labs.boot(system, *options, gpu=gpu, driver=driver)


def packages(lab: Lab) -> dict[str, str]:
    """Versions by name. A deb that is not fully installed has its state after the version."""
    if lab.uses_dnf:
        listed = lab.run("rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\\n'").out
    else:
        listed = lab.run("dpkg-query -Wf '${Package} ${Version} ${db:Status-Status}\\n'").out
    rows = (line.removesuffix(" installed").split(" ", 1) for line in listed.splitlines())
    # rpm lists imported keys as packages.
    return {name: version for name, version in rows if name != "gpg-pubkey" and not version.endswith("not-installed")}


def files(lab: Lab, roots: str = "/etc /usr/share/keyrings") -> dict[str, str]:
    """The mode, owner and checksum or link target of every file."""
    find = f"find $(ls -d {roots} 2>/dev/null) ! -name ld.so.cache"
    described = lab.run(f"{find} ! -type d -printf '%p\\t%m %u %l\\n'").out
    found = dict(line.split("\t") for line in described.splitlines())
    for line in lab.run(f"{find} -type f -exec sha256sum {{}} +").out.splitlines():
        checksum, path = line.split("  ", 1)
        found[path] += checksum
    return found


def state(lab: Lab, roots: str = "/etc /usr/share/keyrings") -> State:
    return State(packages(lab), files(lab, roots))


def assert_same(found: State, expected: State) -> None:
    assert found.packages == expected.packages
    assert found.files == expected.files


def matching(lab: Lab, *parts: str) -> dict[str, str]:
    return {name: version for name, version in packages(lab).items() if any(part in name for part in parts)}


def assert_installed(lab: Lab, cuda: str = "12.6", cudnn: str = "9.5.0.50") -> None:
    major = cuda.split(".")[0]
    found = packages(lab)
    assert f"cuda-toolkit-{cuda.replace('.', '-')}" in found
    assert found.get(f"libcudnn9-cuda-{major}") == f"{cudnn}-1"
    assert found.get(f"libcudnn9-{'devel' if lab.uses_dnf else 'dev'}-cuda-{major}") == f"{cudnn}-1"
    assert not {name: version for name, version in found.items() if " " in version}
    assert active_nvcc(lab) == cuda


def active_nvcc(lab: Lab) -> str:
    """The release of the nvcc that a new login shell finds."""
    return lab.run("bash -lc 'nvcc --version'", user=True).out.split("release ")[1].split(",")[0]


def install(lab: Lab, names: str) -> None:
    if lab.uses_dnf:
        lab.run(f"dnf -y install {names}")
    else:
        lab.run(f"apt-get update --error-on=any; DEBIAN_FRONTEND=noninteractive apt-get -y install {names}")


def upgrade(lab: Lab) -> None:
    if lab.uses_dnf:
        lab.run("dnf -y --refresh upgrade")
    else:
        lab.run("apt-get update --error-on=any; DEBIAN_FRONTEND=noninteractive apt-get -y dist-upgrade")


def repository(system: str) -> str:
    """The path of a system's repository on NVIDIA's server."""
    directory = system.replace("rocky", "rhel").replace("-", "").replace(".", "")
    return f"compute/cuda/repos/{directory}/x86_64"


def follow_nvidias_guide(lab: Lab, system: str) -> None:
    url = f"{NVIDIA}/{repository(system)}"
    if lab.uses_dnf:
        lab.run(f"dnf config-manager --add-repo {url}/cuda-{url.split('/')[-2]}.repo; dnf -y makecache")
    else:
        lab.run(f"curl -fsSO {url}/cuda-keyring_1.1-1_all.deb; dpkg -i cuda-keyring_1.1-1_all.deb; apt-get update")


def run_dockerfile(lab: Lab, dockerfile: str) -> list[str]:
    """Runs each RUN, and returns all the instructions."""
    # As Docker does: drop the comment lines, then join the continued ones.
    lines = [line for line in dockerfile.splitlines() if not line.lstrip().startswith("#")]
    instructions = "\n".join(lines).replace("\\\n", "").splitlines()
    for instruction in instructions:
        if instruction.startswith("RUN "):
            lab.run(instruction.removeprefix("RUN "))
    return instructions


def stage(lab: Lab, arguments: str) -> str:
    return lab.run(f"python3 -B /lab/guest/stage.py {arguments}").out


def requests(lab: Lab) -> list[str]:
    return lab.read("/run/lab/access.log").splitlines()


def forget_requests(lab: Lab) -> None:
    lab.run(": > /run/lab/access.log")


def commands(lab: Lab) -> str:
    """The calls to the stand-ins for modprobe, systemctl and the like."""
    return lab.read("/run/lab/commands.log")
