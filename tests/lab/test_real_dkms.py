"""Debian 12's and 13's own user space, where real DKMS, headers and gcc build a small stand-in module."""

import re

import pytest

from harness import ad_hoc, redist, system
from harness.driver import assert_one_whole_driver, break_build, release_driver
from harness.system import H100, INSTALL

REBOOT = 5


def assert_built_by_dkms(lab, version):
    assert_one_whole_driver(lab, "NVIDIA", version)
    kernel = lab.run("uname -r").out.strip()
    assert lab.run("/usr/sbin/dkms status").out == f"nvidia/{version}, {kernel}, x86_64: installed\n"
    assert lab.run(f"/sbin/modinfo -k {kernel} -F vermagic nvidia").out.startswith(kernel)


def on_the_loaders_path(lab):
    """The loader's cache would leave the placeholders out, because they are text."""
    listing = 'for folder in $(grep -h ^/ /etc/ld.so.conf.d/*); do [ ! -d "$folder" ] || ls "$folder"; done'
    return set(lab.run(listing).out.split())


def test_debian_12_gets_all_three_and_keeps_them_through_an_upgrade(labs):
    lab = labs.boot("debian-12", "--real-dkms", gpu=H100)
    assert not {"dkms", "gcc", "linux-headers-amd64"} & system.packages(lab).keys()
    lab.run(INSTALL, REBOOT, user=True)
    assert_built_by_dkms(lab, "580.196.07")
    system.assert_installed(lab)

    # Branches 595 and 620 are on offer already.
    release_driver(lab, "debian-12", "580.200.02")
    system.upgrade(lab)
    assert_built_by_dkms(lab, "580.200.02")
    system.assert_installed(lab)


def test_debian_13_gets_all_three_and_keeps_them_through_an_upgrade(labs):
    redist.placeholder_cudnn(labs.out, "9.28.1.4", "cuda13")
    lab = labs.boot("debian-13", "--real-dkms", gpu=H100)
    lab.run("cp -r /out/compute /site/www")
    assert lab.run("apt-get --version").out.startswith("apt 3.")
    assert "sqv" in system.packages(lab) and not {"gpgv", "dkms", "gcc"} & system.packages(lab).keys()

    def assert_all_three(driver):
        assert_built_by_dkms(lab, driver)
        assert system.active_nvcc(lab) == "13.5"
        assert {"libcudart.so.13", "libcudnn.so.9.28.1"} <= on_the_loaders_path(lab)

    lab.run(INSTALL, REBOOT, user=True)
    assert_all_three("620.70.06")
    release_driver(lab, "debian-13", "620.80.01")
    release_driver(lab, "debian-13", "625.10.01")
    system.upgrade(lab)
    assert_all_three("620.80.01")


def test_a_failed_build_is_reported_with_the_compilers_error_and_its_log(labs):
    lab = labs.boot("debian-12", "--real-dkms", gpu=H100)
    error = break_build(lab, 580)
    report = lab.run(INSTALL, 1, user=True).text
    assert error in report
    assert re.search(r"/var/lib/dkms/\S+/make\.log", report)
    assert error in lab.read(re.search(r"a copy of that log is (\S+)", report)[1])
    assert lab.run("dpkg --audit").out == "" and system.matching(lab, "-dkms") == {}

    lab.run(f"{INSTALL} --driver 595", REBOOT)
    assert_built_by_dkms(lab, "595.71.05")
    break_build(lab, 620)
    assert error in lab.run(f"{INSTALL} --driver 620", 1).text
    system.upgrade(lab)
    assert_built_by_dkms(lab, "595.71.05")


@pytest.mark.parametrize("name", ["debian-12", "debian-13"])
def test_dkms_builds_with_the_kernels_own_compiler_where_that_is_not_the_default(labs, name):
    lab = labs.boot(name, "--real-dkms", gpu=H100)
    ad_hoc.publish(lab, "distribution", ad_hoc.Package("gcc-99", files={"/usr/bin/gcc-99": "#!/bin/sh\n"}))
    lab.run("sed 's/12.3.0/99.1.0/' /proc/version > /tmp/version; cat /tmp/version > /run/lab/version")
    lab.run(f"{INSTALL} --cuda none", REBOOT)
    assert {"g++", "gcc-99"} <= system.packages(lab).keys()

    # A kernel that names that compiler, and a module with a `MAKE` of its own, as NVIDIA's has.
    lab.write("/lib/modules/9.9/build/.config", 'CONFIG_CC_VERSION_TEXT="gcc-99 (Ubuntu) 99.1.0"\n')
    lab.write("/lib/modules/9.9/build/include/placeholder", "")
    lab.write("/usr/src/nvidia-1/Makefile", "CC = gcc\nmodules:\n\techo $(CC) > /tmp/compiler\nclean:\n")
    lab.write("/usr/src/nvidia-1/dkms.conf", 'PACKAGE_NAME=nvidia\nPACKAGE_VERSION=1\nBUILT_MODULE_NAME[0]=nvidia\n'
              'DEST_MODULE_LOCATION[0]=/updates\nMAKE[0]="env \'make\' modules"\n')
    for compiler in ("gcc-99", "gcc"):
        assert lab.run("dkms build nvidia/1 -k 9.9 >&2 || true; cat /tmp/compiler").out.strip() == compiler
        lab.run("rm -f /etc/dkms/nvidia.conf")


def test_a_driver_that_needs_contrib_names_it(labs):
    lab = labs.boot("debian-12", "--real-metadata", gpu=H100)
    needy = ad_hoc.Package("nvidia-driver-cuda", "580.196.07-1", depends=["glx-alternative-of-contrib"])
    ad_hoc.publish(lab, "nvidia", needy)
    system.stage(lab, f"withdraw {system.repository('debian-12')} 'nvidia-driver-cuda_580.17*'")
    assert "Debian's `contrib`, which is off here" in lab.run(INSTALL, 3).text
