"""Runs the wizard with one fault at one step. `guest/faults/inject` brings it about, so no test has to win a race."""

import json
from typing import Any, NamedTuple

from .machine import Lab, Result, wait_until

COMMANDS = "apt-get apt-mark dpkg dnf rpm modprobe ldconfig update-alternatives update-initramfs dracut ln"
BUSY = "pgrep -x 'cuda-wizard|apt-get|dpkg|dnf'"


class Fault(NamedTuple):
    kind: str  # command, script, disk, server, kill (of the wizard) or power (a kill of everything)
    step: int
    depth: int = 0  # 0 is the step's start; N is its Nth package script, or for a prefix its Nth rename
    place: str = "inside"  # or what else the depth counts: the commands of batches (between), or packages (decoder)


def kinds_for(step: dict[str, Any]) -> list[tuple[str, bool]]:
    """The faults that can befall a step of `--dry-run --json`, each with whether it strikes inside the step."""
    at_start = [("disk", False), ("kill", False)]
    match step["action"]["kind"]:
        case "transact":
            inside = [("script", True), ("disk", True), ("kill", True), ("power", True)]
            return [*at_start, ("command", False), ("server", False), *inside]
        case "refresh" | "select_stream":
            return [*at_start, ("command", False), ("server", False)]
        case "run" | "restart_docker" | "start_service" | "activate" | "switch_repository":
            return [*at_start, ("command", False)]
        case "unpack":
            return [*at_start, ("server", False), *[("disk", True), ("kill", True)] * 4]
        case _:
            return at_start


def number_of_step(lab: Lab, command: str, title: str) -> int:
    steps = json.loads(lab.run(f"{command} --dry-run --json").out)["steps"]
    return next(number for number, step in enumerate(steps) if step["title"].startswith(title))


def run_with(lab: Lab, command: str, fault: Fault) -> Result:
    """Afterwards the fault is lifted, and nothing that the run started is still going."""
    lab.write("/dev/shm/fault", f"{fault.kind} {fault.step} {fault.depth} {fault.place}\n")
    links = f"for name in {COMMANDS}; do ! hash $name 2>/dev/null || ln -s /lab/guest/faults/inject /dev/shm/commands/$name; done"
    lab.run(f"rm -rf /dev/shm/fault-* /dev/shm/commands; mkdir /dev/shm/commands; {links}")
    if "--prefix" in command:
        lab.run("touch /dev/shm/fault-counts-renames")
    result = lab.start(f"PATH=/dev/shm/commands:$PATH LD_PRELOAD=/site/steps.so {command}").finish()
    wait_until(lambda: lab.run(BUSY, 0, 1).code, "the run to end")
    lab.run("/lab/guest/faults/inject lift")
    return result


def has_struck(lab: Lab) -> bool:
    return lab.exists("/dev/shm/fault-struck")
