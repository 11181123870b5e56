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
    lab.run(f"{UNINSTALL} --driver")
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


@pytest.mark.parametrize("name", system.ONE_OF_EACH)
def test_one_toolkit_goes_and_the_other_goes_on_working(labs, name):
    lab = with_driver(labs, name)
    lab.run(f"{INSTALL} --cuda 12.6")
    lab.run(f"{INSTALL} --cuda 12.8")
    lab.run("cuda-wizard uninstall 12.8 --yes")
    assert system.matching(lab, "12-8") == {}
    system.assert_installed(lab, "12.6", system.matching(lab, "libcudnn9-cuda")["libcudnn9-cuda-12"][:-2])


@pytest.mark.parametrize("name", system.ONE_OF_EACH)
def test_the_users_link_comes_back_and_what_they_asked_for_stays(labs, name):
    lab = with_driver(labs, name)
    lab.write("/opt/cuda-11.8/bin/nvcc", "#!/bin/sh\necho 'release 11.8, V11.8.89'\n", "755")
    lab.run("ln -s ../../opt/cuda-11.8 /usr/local/cuda")
    lab.run(f"{INSTALL} --cuda 12.6")
    lab.run("dnf -y mark install cuda-cudart-12-6" if lab.uses_dnf else "apt-get -y install cuda-cudart-12-6")
    assert "still in use" in lab.run("cuda-wizard uninstall --yes").text
    assert lab.run("readlink /usr/local/cuda").out == "../../opt/cuda-11.8\n"
    assert list(system.matching(lab, "cudart-12-6", "cuda-nvcc", "cudnn")) == ["cuda-cudart-12-6"]


def test_an_unreadable_database_stops_everything_and_loses_nothing(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.run(INSTALL)
    lab.run("mv /var/lib/dpkg/status /root")
    assert "cannot be read" in lab.run(UNINSTALL, 1).text
    lab.run("mv /root/status /var/lib/dpkg")
    lab.run(UNINSTALL)
    assert system.matching(lab, "12-6", "cudnn") == {}


def test_a_write_that_fails_leaves_no_file_behind(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.write("/etc/apt/sources.list.d/old.list", f"deb {system.NVIDIA}/{system.repository('ubuntu-18.04')}/ /\n")
    lab.run("cd /etc/apt/sources.list.d; mount --bind old.list old.list")
    before = system.files(lab, "/etc/apt/sources.list.d")
    lab.run(INSTALL, 1)
    assert system.files(lab, "/etc/apt/sources.list.d") == before
