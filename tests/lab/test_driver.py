"""Installing, replacing and pinning the driver. No new module ever loads in the lab, so success is exit 5."""

import json

import pytest

from harness import system
from harness.system import H100, INSTALL, ONE_OF_EACH, P4, P100, RTX_5090, V100, assert_same, state, with_driver

REBOOT = 5
OPEN, PROPRIETARY = "Dual MIT/GPL", "NVIDIA"


def assert_driver(lab, branch, licence):
    module = lab.run("modinfo -F version nvidia").out.strip()
    assert module.startswith(f"{branch}.")
    assert lab.run("modinfo -F license nvidia").out.strip() == licence
    assert lab.run("readlink /usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1").out.strip() == f"libnvidia-ml.so.{module}"


@pytest.mark.parametrize(
    ("name", "gpu", "flags", "branch", "licence"),
    [
        ("ubuntu-24.04", RTX_5090, "", 580, OPEN),
        ("ubuntu-24.04", RTX_5090, "--latest", 620, OPEN),
        ("rocky-9", H100, "", 580, OPEN),
        ("rocky-9", H100, "--latest", 620, OPEN),
        ("ubuntu-22.04", V100, "", 580, PROPRIETARY),
        ("debian-12", P4, "", 580, PROPRIETARY),
        ("rhel-8", P100, "", 580, PROPRIETARY),
        ("rhel-10", H100, "", 580, OPEN),
    ],
)
def test_a_fresh_machine_gets_a_driver_that_stays_on_its_branch(labs, name, gpu, flags, branch, licence):
    lab = labs.boot(name, gpu=gpu)
    assert "reboot" in lab.run(f"{INSTALL} {flags}", REBOOT, user=True).text.lower()
    assert_driver(lab, branch, licence)
    assert "modprobe nvidia" in system.commands(lab) and "reboot" not in system.commands(lab)
    assert system.matching(lab, "cuda-toolkit") and system.matching(lab, "libcudnn9")
    first = state(lab)
    lab.run(f"{INSTALL} {flags}", REBOOT, user=True)
    assert_same(state(lab), first)
    system.upgrade(lab)
    assert_driver(lab, branch, licence)


@pytest.mark.parametrize("name", ["ubuntu-22.04", "debian-12", "rhel-9", "rhel-10"])
def test_the_script_installs_the_same_driver(labs, name):
    lab = labs.boot(name, gpu=H100)
    lab.run(INSTALL, REBOOT)
    by_yes = state(lab)
    lab = labs.boot(name, gpu=H100)
    lab.run("cuda-wizard --dry-run --no-verify > install.sh; bash install.sh", user=True)
    assert_same(state(lab), by_yes)


def test_secure_boot_on_ubuntu_takes_its_signed_modules(labs):
    lab = labs.boot("ubuntu-24.04", "--secure-boot", gpu=H100)
    lab.run(INSTALL, REBOOT)
    system.upgrade(lab)
    assert_driver(lab, 580, OPEN)
    assert system.matching(lab, "linux-modules-nvidia-580")
    assert system.matching(lab, "nvidia-dkms") == {}
    assert all("0ubuntu0" in version for version in system.matching(lab, "nvidia").values())


@pytest.mark.parametrize("name", ["debian-12", "rocky-9"])
def test_secure_boot_elsewhere_stops_until_enrolment_is_accepted(labs, name):
    lab = labs.boot(name, "--secure-boot", gpu=H100)
    before = state(lab)
    refusal = lab.run(INSTALL, 3).text
    assert "Secure Boot" in refusal and "--accept-key-enrolment" in refusal
    assert_same(state(lab), before)
    assert "Enroll MOK" in lab.run(f"{INSTALL} --accept-key-enrolment", REBOOT).text
    assert_driver(lab, 580, OPEN)


@pytest.mark.parametrize(("name", "rebuild"), [("ubuntu-24.04", "update-initramfs"), ("rocky-9", "dracut")])
def test_nouveau_is_blacklisted_and_never_unloaded(labs, name, rebuild):
    lab = labs.boot(name, "--nouveau", gpu=H100)
    lab.run(INSTALL, REBOOT)
    system.assert_installed(lab)
    lab.run("grep -rx 'blacklist nouveau' /etc/modprobe.d")
    called = system.commands(lab)
    assert rebuild in called
    assert not any(command in called for command in ("rmmod", "modprobe -r", "reboot"))


@pytest.mark.parametrize(("name", "old"), [("ubuntu-24.04", "535.183.01"), ("rocky-9", "570.133.20")])
def test_a_working_driver_is_replaced_only_on_request(labs, name, old):
    lab = labs.boot(name, gpu=V100, driver=old)
    lab.run(INSTALL)
    assert_driver(lab, old[:3], PROPRIETARY)
    lab.run(f"{INSTALL} --driver upgrade", REBOOT)
    assert_driver(lab, 580, PROPRIETARY)
    system.upgrade(lab)
    assert_driver(lab, 580, PROPRIETARY)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_missing_kernel_headers_stop_the_run_before_any_change(labs, name):
    lab = labs.boot(name, gpu=H100)
    lab.run(
        'old=$(uname -r); new=${old/-4/-3}; sed -i "s/$old/$new/" /usr/local/bin/uname\n'
        'echo "$new" > /run/lab/osrelease; mv /lib/modules/{"$old","$new"}; mv /boot/vmlinuz-{"$old","$new"}'
    )
    before = state(lab)
    refusal = lab.run(INSTALL, 3).text
    assert "headers" in refusal and "reboot" in refusal
    assert_same(state(lab), before)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_module_that_did_not_build_is_a_failure_with_the_first_error(labs, name):
    lab = labs.boot(name, gpu=H100)
    # With a file where the module's folder belongs, the package installs and leaves no module, as a failed build does.
    lab.run('touch "/lib/modules/$(uname -r)/updates"')
    log = "DKMS make.log\n  CC nv.o\nnv.c:7:1: error: too few arguments to 'get_user_pages'\nmake: *** [nv.o] Error 1\n"
    lab.write("/var/lib/dkms/nvidia/580.196.07/build/make.log", log)
    assert "too few arguments" in lab.run(INSTALL, 1).text


def test_a_container_gets_no_driver(labs):
    lab = labs.boot("ubuntu-24.04", gpu=H100)
    lab.run("touch /.dockerenv")
    lab.run(INSTALL)
    system.assert_installed(lab)
    assert system.matching(lab, "nvidia") == {}


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_placeholders_do_not_pass_verification(labs, name):
    lab = with_driver(labs, name)
    lab.run("cuda-wizard --yes", 4, user=True)
    system.assert_installed(lab)
    checks = json.loads(lab.run("cuda-wizard verify --json", 4, user=True).out)["checks"]
    failed = [check for check in checks if check["status"] == "failed"]
    assert failed and all(check["detail"] and check["next_step"] for check in failed)
    assert checks[0]["status"] == "passed", "the driver's parts do agree"
    assert all(check["status"] != "passed" for check in checks[1:])
