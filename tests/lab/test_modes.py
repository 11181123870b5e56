"""The three modes install the same thing, and it lasts."""

import subprocess

import pytest

from harness import system, wizard
from harness.system import GTX_1080_TI, H100, INSTALL, ONE_OF_EACH, assert_installed, assert_same, state, with_driver
from harness.terminal import Terminal

# Every system meets both GPUs and both accounts. Ubuntu 24.04 and Debian 12 have no CUDA 11.8 for Pascal.
MACHINES = [
    ("ubuntu-22.04", GTX_1080_TI, "tester", "11.8"),
    ("ubuntu-22.04", H100, "root", "12.6"),
    ("ubuntu-24.04", GTX_1080_TI, "root", "12.6"),
    ("ubuntu-24.04", H100, "tester", "12.6"),
    ("debian-12", GTX_1080_TI, "tester", "12.6"),
    ("debian-12", H100, "root", "12.6"),
    ("rhel-8", GTX_1080_TI, "root", "11.8"),
    ("rhel-8", H100, "tester", "12.6"),
    ("rocky-9", GTX_1080_TI, "tester", "11.8"),
    ("rocky-9", H100, "root", "12.6"),
]


@pytest.mark.parametrize(("name", "gpu", "account", "cuda"), MACHINES)
def test_yes_the_script_and_the_wizard_install_the_same(labs, name, gpu, account, cuda):
    user = account == "tester"
    lab = with_driver(labs, name, gpu=gpu)
    driver = system.matching(lab, "nvidia")
    lab.run(INSTALL, user=user)
    assert_installed(lab, cuda)
    by_yes = state(lab)

    system.upgrade(lab)
    assert_installed(lab, cuda)
    assert system.matching(lab, "nvidia") == driver

    lab = with_driver(labs, name, gpu=gpu)
    script = lab.run("cuda-wizard --dry-run --no-verify", user=user).out
    subprocess.run(["shellcheck", "-"], input=script, text=True, check=True)
    lab.write("/tmp/install.sh", script)
    lab.run("bash /tmp/install.sh", user=user)
    assert_same(state(lab), by_yes)

    lab = with_driver(labs, name, gpu=gpu)
    terminal = Terminal(lab, "cuda-wizard --no-verify", user=user)
    wizard.accept_everything(terminal)
    wizard.leave_the_result(terminal)
    assert_same(state(lab), by_yes)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_wizard_lets_sudo_ask_for_its_password_once(labs, name):
    lab = with_driver(labs, name, "--password")
    terminal = Terminal(lab, "cuda-wizard --no-verify", user=True)
    wizard.accept_everything(terminal)
    terminal.wait_for("password for tester")
    terminal.type("tester\r")
    wizard.leave_the_result(terminal)
    assert terminal.received.count(b"password for tester") == 1
    assert_installed(lab)


def test_quitting_the_wizard_at_the_review_changes_nothing_and_fetches_no_package(labs):
    lab = with_driver(labs, "ubuntu-24.04")
    before = state(lab)
    terminal = Terminal(lab, "cuda-wizard", user=True)
    terminal.wait_for("H100")
    terminal.wait_for("Ubuntu 24.04")
    wizard.go_to_the_review(terminal)
    terminal.wait_for("12.6.3, full")
    terminal.type("q")
    terminal.finish(130)
    assert_same(state(lab), before)
    assert ".deb" not in str(system.requests(lab))


def test_yes_works_on_a_terminal_with_a_password(labs):
    lab = with_driver(labs, "ubuntu-24.04", "--password")
    terminal = Terminal(lab, INSTALL, user=True)
    terminal.wait_for("password for tester")
    terminal.type("tester\r")
    terminal.finish(0)
    assert_installed(lab)


def test_a_password_that_nobody_can_type_is_an_error_and_not_a_hang(labs):
    lab = with_driver(labs, "ubuntu-24.04", "--password")
    before = state(lab)
    result = lab.run(INSTALL, 3, user=True)
    assert "sudo" in result.err and "hint:" in result.err
    assert_same(state(lab), before)


def test_without_a_terminal_or_a_flag_nothing_happens(labs):
    lab = with_driver(labs, "ubuntu-24.04")
    before = state(lab)
    result = lab.run("cuda-wizard", 2)
    assert "--yes" in result.err and "--dry-run" in result.err
    assert_same(state(lab), before)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_second_run_changes_nothing_and_needs_no_network(labs, name):
    lab = with_driver(labs, name)
    lab.run(INSTALL, user=True)
    first = state(lab)
    system.forget_requests(lab)
    assert "nothing" in lab.run(INSTALL, user=True).text.lower()
    assert_same(state(lab), first)
    assert system.requests(lab) == []


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_resolving_asks_the_repository_without_root(labs, name):
    lab = with_driver(labs, name)
    lab.run("rm /etc/sudoers.d/tester")
    roots = "/etc /usr/share/keyrings /var/lib/apt /var/cache/apt /var/lib/cuda-wizard"
    before = state(lab, roots)
    lab.run("cuda-wizard --dry-run", user=True)
    assert system.requests(lab) == []
    resolved = lab.run("cuda-wizard --dry-run --resolve", user=True).text
    # Only the live index knows the toolkit's parts and their versions.
    assert "cuda-nvcc-12-6" in resolved and "12.6.3-1" in resolved
    assert_same(state(lab, roots), before)
