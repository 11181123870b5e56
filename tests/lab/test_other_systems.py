"""Toolkits from archives into /usr/local, and Amazon Linux."""

import json

import pytest

from harness import redist, system
from harness.driver import assert_one_whole_driver
from harness.redist import Entry
from harness.system import H100, INSTALL, SETTINGS, assert_same, state

FILES = f"{SETTINGS} /etc/ld.so.conf.d /usr/local/cuda*"
REBOOT = 5


def offer(labs, lab, release):
    nvcc = Entry("bin/nvcc", f"#!/bin/sh\necho 'Cuda compilation tools, release {release[:4]}, V{release}'\n")
    trees = {"cuda_nvcc": [nvcc], "cuda_cudart": [Entry(f"lib/libcudart.so.{release[:2]}")], "libcufft": [Entry("lib/libcufft.so")]}
    redist.pack(labs.out, "cuda", release, release, trees)
    redist.placeholder_cudnn(labs.out, "9.5.0.50", "cuda12")
    lab.run("cp -r /out/compute /site/www")


def test_an_unpacked_toolkit_is_one_like_any_other(labs):
    lab = system.with_driver(labs, "ubuntu-24.04")
    offer(labs, lab, "11.8.0")
    before = state(lab, FILES)
    lab.run(f"{INSTALL} --cuda 11.8 --only nvcc", user=True)
    assert system.active_nvcc(lab) == "11.8" and not lab.exists("/usr/local/cuda-11.8/lib/libcufft.so")
    assert "g++-11" in lab.run("cuda-wizard env").out and "g++-11" in system.packages(lab)

    lab.run(f"{INSTALL} --cuda 11.8; {INSTALL} --only nvcc; cuda-wizard --dry-run --check")
    assert lab.exists("/usr/local/cuda-11.8/lib/libcufft.so") and "libcudnn9-cuda-11" in system.packages(lab)
    lab.run(f"{INSTALL} --cuda 12.6")
    assert system.active_nvcc(lab) == "12.6"
    lab.run("cuda-wizard use 11.8 --yes")
    assert system.active_nvcc(lab) == "11.8"
    toolkits = json.loads(lab.run("cuda-wizard status --json").out)["toolkits"]
    assert [(toolkit["version"], toolkit["active"]) for toolkit in toolkits] == [("11.8.0", True), ("12.6.3", False)]

    lab.run("cuda-wizard uninstall 11.8 --yes")
    assert system.active_nvcc(lab) == "12.6" and not lab.exists("/usr/local/cuda-11.8")
    lab.run("cuda-wizard uninstall --yes")
    assert_same(state(lab, FILES), before)


def test_a_system_with_neither_apt_nor_dnf_gets_cuda_and_gives_it_back(labs):
    lab = system.with_driver(labs, "ubuntu-24.04")
    offer(labs, lab, "12.6.3")
    lab.write("/usr/lib/os-release", 'PRETTY_NAME="Arch Linux"\nID=arch\n')
    lab.run("rm -r /usr/bin/apt* /usr/bin/dpkg* /var/lib/dpkg /etc/apt")
    before = system.files(lab, FILES)
    lab.run(INSTALL, user=True)
    assert system.active_nvcc(lab) == "12.6" and lab.exists("/usr/local/cudnn/lib/libcudnn.so.9")
    lab.run("cuda-wizard --dry-run --check; cuda-wizard uninstall --yes", user=True)
    assert system.files(lab, FILES) == before and not lab.exists("/usr/local/cuda")


@pytest.mark.parametrize(
    ("package", "kernel"),
    [("kernel", "6.1.150-174.273"), ("kernel6.12", "6.12.40-64.114"), ("kernel6.18", "6.18.8-9.213")],
)
def test_amazon_linux_gets_a_driver_on_each_kernel_series(labs, package, kernel):
    lab = labs.boot("amzn-2023", "--kernel", f"{kernel}.amzn2023.x86_64", gpu=H100)
    before = state(lab, FILES)
    lab.run(f"{INSTALL} --only nvcc", REBOOT)
    assert_one_whole_driver(lab, "NVIDIA", "580.196.07")
    assert set(system.matching(lab, "kernel")) == {f"{package}-{part}" for part in ("devel", "headers", "modules-extra", "modules-extra-common")}
    assert system.active_nvcc(lab) == "12.6"
    if package == "kernel6.12":
        lab.run("cuda-wizard uninstall --driver --yes")
        assert_same(state(lab, FILES), before)
