"""Wherever a run ends, the owner's next upgrade leaves the installed driver on its branch."""

import pytest

from harness import ad_hoc, faults, system
from harness.driver import assert_one_whole_driver
from harness.faults import Fault, number_of_step
from harness.system import H100, INSTALL

SMALL = f"{INSTALL} --profile develop"
SWITCH = f"{SMALL} --driver 620"
INSTALLED = "580.196.07"
STREAM = "/etc/dnf/modules.d/nvidia-driver.module"
streams_and_locks = pytest.mark.parametrize("name", ["rocky-9", "rocky-10"])


def with_nvidias_driver(labs, name):
    """The machine has no source for it yet, and NVIDIA offers a newer branch."""
    return labs.boot(name, "--real-metadata", gpu=H100, driver=INSTALLED)


def kill_after(lab, command, title):
    faults.run_with(lab, command, Fault("kill", number_of_step(lab, command, title) + 1))
    assert faults.has_struck(lab)


def fail_to_switch(lab):
    fault = Fault("command", number_of_step(lab, SWITCH, "Install driver 620"))
    assert faults.run_with(lab, SWITCH, fault).code == 1
    assert faults.has_struck(lab)


def assert_upgrade_keeps(lab, origin="NVIDIA", version=INSTALLED):
    system.upgrade(lab)
    assert_one_whole_driver(lab, origin, version)


@streams_and_locks
def test_a_kill_as_soon_as_the_source_is_there(labs, name):
    lab = with_nvidias_driver(labs, name)
    kill_after(lab, SMALL, "Add NVIDIA's repository")
    assert_upgrade_keeps(lab)


@streams_and_locks
def test_a_switch_that_fails_in_the_run_that_added_the_source(labs, name):
    lab = with_nvidias_driver(labs, name)
    fail_to_switch(lab)
    assert_upgrade_keeps(lab)


def test_a_switch_from_the_distributions_driver_that_fails_where_there_are_no_streams(labs):
    lab = labs.boot("rocky-10", "--real-metadata", gpu=H100)
    names = ["kmod-nvidia-open-dkms", "nvidia-driver-cuda", "nvidia-driver-cuda-libs"]
    packages = [ad_hoc.Package(name, "3:570.133.07-1", maintainer="Rocky") for name in names]
    ad_hoc.install(lab, *packages)
    fail_to_switch(lab)
    system.upgrade(lab)
    assert system.matching(lab, "nvidia") == dict.fromkeys(names, "570.133.07-1")
    lab.run(SWITCH, 5)
    assert_upgrade_keeps(lab, version="620.70.06")


def test_an_uninstall_that_is_killed_once_the_locks_are_gone(labs):
    lab = with_nvidias_driver(labs, "rocky-10")
    lab.run(SMALL)
    kill_after(lab, "cuda-wizard uninstall --yes", "Remove the version locks")
    assert_upgrade_keeps(lab)


def test_a_kill_after_the_key_that_an_apt_entry_lacked(labs):
    lab = labs.boot("ubuntu-22.04", "--real-metadata", gpu=H100, driver="580.178.04")
    address = f"{system.NVIDIA}/{system.repository('ubuntu-22.04')}"
    entry = f"deb [signed-by=/usr/share/keyrings/cuda-archive-keyring.gpg] {address}/ /\n"
    lab.write("/etc/apt/sources.list.d/cuda-ubuntu2204-x86_64.list", entry)
    kill_after(lab, SMALL, "Install the repository's signing key")
    assert_upgrade_keeps(lab, "Ubuntu", "580.178.04")


@pytest.mark.parametrize("command", ["{}", "{} --dry-run | bash"], ids=["run", "script"])
def test_the_lock_plugin_arrives_although_nvidias_entry_stops_dnf(labs, command):
    lab = with_nvidias_driver(labs, "rocky-10")
    entry = "[cuda-rhel10-x86_64]\nbaseurl=https://mirror.lab/gone/compute/cuda/repos/rhel9/x86_64\nskip_if_unavailable=False\n"
    lab.write("/etc/yum.repos.d/old.repo", entry)
    lab.run("dnf makecache", 1)
    lab.run(command.format(SMALL))
    assert_upgrade_keeps(lab)


def test_the_locks_on_the_branch_give_way_to_those_on_a_release(labs):
    lab = with_nvidias_driver(labs, "rocky-10")
    lab.run(f"{INSTALL} --cuda none --driver 580.173.02", 5)
    assert_upgrade_keeps(lab, version="580.173.02")


def test_the_stream_is_written_as_dnf_writes_it(labs):
    lab = with_nvidias_driver(labs, "rocky-9")
    lab.run(SMALL)
    written = lab.read(STREAM)
    lab.run(f"rm {STREAM}; dnf -y module enable nvidia-driver:580-open")
    assert lab.read(STREAM) == written
