"""Untidy machines against real apt and dnf: leftovers, kernels without headers, and the owner's own settings."""

import pytest

from harness import ad_hoc, system
from harness.ad_hoc import Package
from harness.driver import assert_one_whole_driver
from harness.system import H100, INSTALL, ONE_OF_EACH, assert_installed, assert_same, state, with_driver

REBOOT = 5
DRIVER = f"{INSTALL} --profile runtime"


@pytest.mark.parametrize("leftover", ["libnvidia-compute-535", "libnvidia-compute-580", "libnvidia-compute-595"])
def test_leftovers_give_way_to_one_whole_driver(labs, leftover):
    lab = labs.boot("ubuntu-24.04", "--real-metadata=level", gpu=H100)
    system.install(lab, leftover)
    lab.run(DRIVER, REBOOT)
    system.upgrade(lab)
    assert_one_whole_driver(lab, "NVIDIA", "580.178.04")


def test_debians_driver_is_replaced_whole(labs):
    lab = labs.boot("debian-12", "--real-metadata", gpu=H100, driver="535.261.03")
    lab.run(f"{DRIVER} --driver upgrade", REBOOT)
    assert_one_whole_driver(lab, "NVIDIA", "580.196.07")


def test_the_script_replaces_a_driver_as_a_run_does(labs):
    lab = labs.boot("ubuntu-22.04", "--real-metadata", gpu=H100, driver="535.309.01")
    lab.run("cuda-wizard --dry-run --profile runtime --driver 620 > script; bash script")
    assert_one_whole_driver(lab, "NVIDIA", "620.70.06")


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_kernel_whose_headers_cannot_be_had_is_refused_before_any_change(labs, name):
    lab = labs.boot(name, gpu=H100)
    lab.run('release=$(uname -r); touch "/boot/vmlinuz-9.9.9-${release#*-}"')
    before = state(lab)
    assert "the kernel that boots next" in lab.run(INSTALL, 3).text
    assert_same(state(lab), before)


def test_the_owners_apt_settings_change_nothing_of_the_plan(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    ad_hoc.install(lab, Package("an-orphan"))
    lab.run("apt-mark auto an-orphan")
    settings = [
        'APT::Get::AutomaticRemove "true";',
        'APT::Get::Assume-No "true";',
        'DPkg::Pre-Invoke { "echo a hook > /dev/stderr"; };',
    ]
    lab.write("/etc/apt/apt.conf.d/99mine", "\n".join(settings))
    lab.run(INSTALL)
    assert_installed(lab)
    lab.run("cuda-wizard uninstall --yes")
    assert "an-orphan" in system.packages(lab)


def test_a_hold_that_is_in_the_way_is_named(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    ad_hoc.install(lab, Package("cuda-cudart-12-6", "12.6.0-1"))
    lab.run("apt-mark hold cuda-cudart-12-6")
    assert "apt-mark unhold cuda-cudart-12-6" in lab.run(INSTALL, 3).text
    lab.run("apt-mark unhold cuda-cudart-12-6")
    lab.run(INSTALL)


def test_a_binary_in_a_private_home_still_reaches_root(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.run('chmod 700 ~; cp "$(type -P cuda-wizard)" ~; ~/cuda-wizard --yes --no-verify', user=True)
    assert_installed(lab)


def test_a_missing_cudnn_archive_is_passed_over_on_every_run(labs):
    lab = labs.boot("debian-13", gpu=H100)
    for _ in range(2):
        assert "cuDNN" in lab.run(f"{INSTALL} --driver none").text


DRIPPING_SERVER = """
import socket, time
listener = socket.create_server(("127.0.0.1", 8090))
print("listening", flush=True)
client, _ = listener.accept()
client.recv(4096)
client.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 9999\\r\\n\\r\\n")
while client.send(b"-"):
    time.sleep(2)
"""


def test_a_server_that_drips_is_given_up_on_and_named(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    before = state(lab)
    server = lab.start("python3 -", stdin=DRIPPING_SERVER.encode())
    server.wait_for("listening")
    refusal = lab.run(f"{INSTALL} --mirror http://127.0.0.1:8090", 1).text
    assert "8090/compute/cuda/repos/ubuntu2204/x86_64/3bf863cc.pub: it did not arrive within a minute" in refusal
    assert_same(state(lab), before)
