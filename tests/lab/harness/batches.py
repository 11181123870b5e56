"""Labs in which an install has to come in batches."""

from . import system
from .machine import Lab, Labs

MARKS = {
    False: "apt-mark showauto",
    True: "dnf -q repoquery --installed --qf '%{name} %{reason} %{from_repo}'",
}


def weighty(labs: Labs, name: str) -> Lab:
    """See guest/weighty.py."""
    return weigh(system.with_driver(labs, name))


def weigh(lab: Lab, cuda: str = "12.6") -> Lab:
    lab.start(f"python3 -B /lab/guest/weighty.py {cuda}").wait_for("ready")
    return lab


def serve_all(lab: Lab) -> None:
    lab.run("touch /dev/shm/serve-all")


def marks(lab: Lab) -> list[str]:
    """For dnf, also each package's origin."""
    return lab.run(MARKS[lab.uses_dnf]).out.splitlines()


def runs_that_unpacked(lab: Lab) -> int:
    """How many runs of the package manager brought a heavy package, by its own history."""
    if lab.uses_dnf:
        runs = lab.run("dnf -q history info $(dnf -q history | awk '/^ *[0-9]/ { print $1 }')").out.split("Transaction ID")
        runs = ["".join(line for line in run.splitlines() if line.strip().startswith("Install ")) for run in runs]
    else:
        runs = [line for line in lab.read("/var/log/apt/history.log").splitlines() if line.startswith("Install:")]
    heavy = lab.run("ls /opt/ballast").out.split()
    return sum(any(name in run for name in heavy) for run in runs)
