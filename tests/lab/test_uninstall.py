"""Uninstalling takes away what the wizard added, and only that."""

import pytest

from harness import system
from harness.gate import kill_inside_transaction
from harness.system import H100, INSTALL, ONE_OF_EACH, SETTINGS, assert_same, state, with_driver

UNINSTALL = "cuda-wizard uninstall --yes"
on_both = pytest.mark.parametrize("name", ONE_OF_EACH)


@pytest.mark.parametrize("name", ["ubuntu-22.04", "debian-12", "rhel-8", "rocky-9"])
def test_install_then_uninstall_leaves_no_trace(labs, name):
    lab = with_driver(labs, name)
    before = state(lab, SETTINGS)
    lab.run(INSTALL, user=True)
    installed = state(lab, SETTINGS)
    assert "cuda-toolkit-12-6" in lab.run("cuda-wizard uninstall --dry-run", user=True).out
    assert_same(state(lab, SETTINGS), installed)
    lab.run(UNINSTALL, user=True)
    assert_same(state(lab, SETTINGS), before)
    assert not lab.exists("/usr/local/cuda")
    assert "nothing" in lab.run(UNINSTALL, user=True).text.lower()


@pytest.mark.parametrize("name", ["ubuntu-22.04", "rocky-9", "rhel-10"])
def test_the_driver_goes_only_with_its_own_flag(labs, name):
    lab = labs.boot(name, "--nouveau", gpu=H100)
    before = state(lab, SETTINGS)
    lab.run(INSTALL, 5)
    driver = system.matching(lab, "nvidia", "dkms", "linux-headers", "kernel-devel")
    lab.run(UNINSTALL)
    assert system.matching(lab, "cuda-toolkit-12-6", "cudnn") == {}
    lab.run("grep -rx 'blacklist nouveau' /etc/modprobe.d")
    system.upgrade(lab)
    assert system.matching(lab, "nvidia", "dkms", "linux-headers", "kernel-devel") == driver
    lab.run(f"{UNINSTALL} --driver", 0, 5)
    assert_same(state(lab, SETTINGS), before)


@on_both
def test_what_was_there_is_needed_or_was_edited_stays(labs, name):
    lab = with_driver(labs, name)
    system.follow_nvidias_guide(lab, name)
    system.install(lab, "cuda-nvrtc-12-6")
    sources = system.files(lab, "/etc/apt/sources.list.d /etc/yum.repos.d /usr/share/keyrings")
    lab.run(INSTALL)
    # This one depends on the compiler that the wizard installed.
    system.install(lab, "cuda-minimal-build-12-6")
    lab.run("echo '# mine' >> /etc/profile.d/cuda-wizard.sh")
    report = lab.run(UNINSTALL).text
    assert {"cuda-nvrtc-12-6", "cuda-minimal-build-12-6", "cuda-nvcc-12-6"} <= system.packages(lab).keys()
    assert system.matching(lab, "cuda-toolkit-12-6", "cudnn", "libcublas") == {}
    assert lab.read("/etc/profile.d/cuda-wizard.sh").endswith("# mine\n")
    assert "/etc/profile.d/cuda-wizard.sh" in report and "cuda-nvcc-12-6" in report
    assert system.files(lab, "/etc/apt/sources.list.d /etc/yum.repos.d /usr/share/keyrings") == sources


@on_both
def test_a_killed_run_can_be_uninstalled(labs, name):
    lab = with_driver(labs, name)
    before = state(lab, SETTINGS)
    kill_inside_transaction(lab, INSTALL)
    lab.run(UNINSTALL)
    assert_same(state(lab, SETTINGS), before)


def test_repairs_outlast_an_uninstall(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.write("/etc/apt/sources.list.d/old.list", f"deb {system.NVIDIA}/{system.repository('ubuntu-18.04')}/ /\n")
    lab.run("apt-get update", 100)
    lab.run(INSTALL)
    lab.run(UNINSTALL)
    lab.run("apt-get update --error-on=any")
