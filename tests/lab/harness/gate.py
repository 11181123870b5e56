"""Stops a package transaction half-way for as long as a test likes, so that no test has to win a race."""

from .machine import Lab

# The stand-in for CUDA's runtime calls this program from its install script, with these arguments.
WRAPPER = """#!/bin/sh
if [ "$1 $2" = "--quiet --install" ] && [ -e /run/lab/gate ]; then
  touch /run/lab/at-gate
  while [ -e /run/lab/gate ]; do sleep 0.05; done
fi
exec /usr/libexec/update-alternatives "$@"
"""


class Gate:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        lab.run("mv /usr/bin/update-alternatives /usr/libexec/; touch /run/lab/gate")
        lab.write("/usr/bin/update-alternatives", WRAPPER, "755")

    def is_reached(self) -> bool:
        return self.lab.exists("/run/lab/at-gate")

    def open(self) -> None:
        self.lab.run("rm /run/lab/gate")


def kill_inside_transaction(lab: Lab, command: str) -> None:
    gate = Gate(lab)
    run = lab.start(command)
    run.wait_until(gate.is_reached, "its transaction began")
    run.kill()
    run.finish()
    gate.open()
