"""However a run is cut short, the same command leads to the same end."""

import json
import signal

import pytest

from harness import system
from harness.gate import Gate, kill_inside_transaction
from harness.machine import wait_until
from harness.system import H100, INSTALL, ONE_OF_EACH, assert_installed, assert_same, state, with_driver
from harness.terminal import CTRL_C, Terminal

on_both = pytest.mark.parametrize("name", ONE_OF_EACH)
KILLED = -signal.SIGKILL


def started_steps(output):
    events = [json.loads(line) for line in output.split("\n")[:-1]]
    return [event["index"] for event in events if event["event"] == "step_started"]


@on_both
def test_kill_9_at_every_step(labs, name):
    # A fresh machine, because its plan has the most kinds of step.
    lab = labs.boot(name, "--nouveau", gpu=H100)
    steps = started_steps(lab.run(f"{INSTALL} --json", 5).out)
    undisturbed = state(lab)
    assert len(steps) > 5
    endings = set()
    for step in steps:
        print("killed at step", step)
        lab = labs.boot(name, "--nouveau", gpu=H100)
        run = lab.start(f"{INSTALL} --json")
        run.wait_until(lambda: step in started_steps(run.out.read_text()), f"step {step}")  # noqa: B023
        run.kill(only="cuda-wizard")
        endings.add(run.finish().code)
        lab.run(INSTALL, 5)
        assert_same(state(lab), undisturbed)
        assert any(tool in system.commands(lab) for tool in ("update-initramfs", "dracut"))
    assert endings - {5} == {KILLED}, "every run was over before the kill, or one ended in another way"


@on_both
def test_kill_9_of_everything_inside_a_transaction(labs, name):
    lab = with_driver(labs, name)
    lab.run(INSTALL)
    undisturbed = state(lab, system.SETTINGS)
    lab = with_driver(labs, name)
    kill_inside_transaction(lab, INSTALL)
    lab.run(INSTALL)
    assert_installed(lab)
    assert_same(state(lab, system.SETTINGS), undisturbed)


@pytest.mark.parametrize(("name", "tool"), [("ubuntu-22.04", "update-initramfs"), ("rocky-9", "dracut")])
def test_an_initramfs_that_was_not_rebuilt_is_rebuilt_by_the_next_run(labs, name, tool):
    lab = labs.boot(name, "--nouveau", gpu=H100)
    path = f"/usr/local/bin/{tool}"
    working = lab.read(path)
    lab.write(path, "#!/bin/sh\necho 'No space left on device' >&2; exit 1\n", "755")
    lab.run(INSTALL, 1)
    lab.write(path, working, "755")
    lab.run(INSTALL, 5)
    assert tool in system.commands(lab)


def traffic(lab):
    return int(lab.read("/proc/net/dev").split("lo:")[1].split()[0])


def test_ctrl_c_stops_a_download(labs):
    # At this rate the download would outlast the test's patience.
    lab = with_driver(labs, "ubuntu-22.04", "--connection-rate", "40k")
    # More than the indexes account for.
    enough = traffic(lab) + (1 << 20)
    terminal = Terminal(lab, f"{INSTALL} --cuda 12.8", user=True)
    terminal.wait_until(lambda: traffic(lab) > enough, "a download")
    terminal.type(CTRL_C)
    terminal.finish(130)
    assert system.matching(lab, "12-8") == {}
    lab.run("sed -i 's/limit_rate 40k/limit_rate 0/' /run/lab/nginx.conf; nginx -c /run/lab/nginx.conf -s reload")
    lab.run(f"{INSTALL} --cuda 12.8", user=True)
    assert_installed(lab, "12.8")


@on_both
@pytest.mark.parametrize("account", ["root", "tester"])
def test_ctrl_c_lets_a_transaction_finish_and_says_so(labs, name, account):
    lab = with_driver(labs, name)
    gate = Gate(lab)
    terminal = Terminal(lab, INSTALL, user=account == "tester")
    terminal.wait_until(gate.is_reached, "its transaction")
    terminal.type(CTRL_C)
    terminal.wait_for("finish")
    gate.open()
    terminal.finish(130)
    assert_whole_transaction(lab)
    lab.run(INSTALL)
    assert_installed(lab)


@on_both
def test_a_closed_terminal_does_not_corrupt_a_transaction(labs, name):
    lab = with_driver(labs, name)
    gate = Gate(lab)
    terminal = Terminal(lab, INSTALL, user=True)
    terminal.wait_until(gate.is_reached, "its transaction")
    terminal.hang_up()
    gate.open()
    wait_until(lambda: lab.run("pgrep -x 'cuda-wizard|apt-get|dpkg|dnf'", 0, 1).code, "the run to end")
    assert_whole_transaction(lab)
    lab.run(INSTALL)
    assert_installed(lab)


def assert_whole_transaction(lab):
    assert system.packages(lab)["cuda-toolkit-12-6"] == "12.6.3-1"
    assert lab.exists("/usr/local/cuda"), "the install script that was running did not finish"


def test_the_draft_of_a_file_that_a_kill_has_left_goes_with_the_next_write(labs):
    lab = with_driver(labs, "ubuntu-24.04")
    draft = "/etc/profile.d/.cuda-wizard-cuda-wizard.sh~"
    lab.write(draft, "half")
    lab.run(f"{INSTALL} --profile develop")
    assert not lab.exists(draft) and "CUDA_HOME" in lab.read("/etc/profile.d/cuda-wizard.sh")
