"""The faults that only a running machine shows: what NVML, the loader, CUDA and the kernel's permissions really do."""

import json
import subprocess

from harness.machine import FOLDER
from harness.system import H100, INSTALL

LIBRARIES = "/usr/lib/x86_64-linux-gnu"
NODES = "for name in nvidiactl nvidia0 nvidia-uvm; do install -m 666 /dev/null /dev/$name; done"
RTX_2080_TI = "1e04"
# A Python that notes who ran it, and claims success.
PYTHON = '#!/bin/sh\nid -u > /out/ran-as; echo "${SAYS:-computed on the GPU}"; [ -z "$SAYS" ]\n'


def findings(lab, code, prefix="", user=False):
    return json.loads(lab.run(f"{prefix} cuda-wizard doctor --json", code, user=user).out)["findings"]


def add_library(labs, lab, path, soname):
    source = FOLDER / "../cli/fake_cuda.c"
    subprocess.run(["cc", "-shared", "-fPIC", f"-Wl,-soname,{soname}", "-o", labs.out / "built.so", source], check=True)
    lab.run(f"install -D /out/built.so {path}; ldconfig")


def with_cuda(labs):
    lab = labs.boot("ubuntu-24.04", "--gpu", H100, gpu=H100, driver="580.95.05")
    add_library(labs, lab, f"{LIBRARIES}/libcuda.so.580.95.05", "libcuda.so.1")
    lab.run(NODES)
    return lab


def test_a_card_that_the_driver_did_not_start(labs):
    lab = labs.boot("ubuntu-24.04", "--gpu", RTX_2080_TI, gpu=H100, driver="580.95.05")
    lab.run(f"sed -i '/^{RTX_2080_TI}/d' /run/lab/nvml")
    [lost] = findings(lab, 4)
    assert lost["id"] == "gpu-not-started" and "2080 Ti" in lost["cause"]
    assert not findings(lab, 0, "SLURM_JOB_ID=7")
    lab.run(f"sed -i '/^{H100}/d' /run/lab/nvml")
    assert len(findings(lab, 4)) == 2


def test_cuda_that_does_not_start_and_nodes_that_are_closed(labs):
    lab = with_cuda(labs)
    assert "CUDA starts with driver 580.95.05" in lab.run("cuda-wizard doctor", user=True).text
    [dead] = findings(lab, 4, "FAKE=999")
    assert "rmmod nvidia_uvm" in dead["remedy"]

    lab.run("chgrp video /dev/nvidia*; chmod 660 /dev/nvidia*")
    [closed] = findings(lab, 4, "FAKE=100", user=True)
    assert closed["id"] == "device-node-denied"
    lab.run(closed["remedy"].split("`")[1], user=True)
    assert not findings(lab, 0, user=True)

    lab.run("rm /dev/nvidia-uvm")
    assert [finding["id"] for finding in findings(lab, 4, user=True)] == ["device-node-missing"]


def test_a_copied_cudnn_that_the_loaders_cache_prefers(labs):
    lab = labs.boot("ubuntu-24.04", gpu=H100, driver="580.95.05")
    lab.write("/etc/ld.so.conf.d/000_cuda.conf", "/opt/cuda/lib64\n")
    add_library(labs, lab, "/opt/cuda/lib64/libcudnn.so.9.1.0", "libcudnn.so.9")
    assert "is cuDNN 9.1.0" in lab.run(INSTALL).text
    [hidden] = findings(lab, 4)
    lab.run(hidden["remedy"].split("`")[1])
    assert not findings(lab, 0)


def test_dead_sources_are_switched_off(labs):
    lab = labs.boot("ubuntu-24.04", gpu=H100, driver="580.95.05")
    lab.write("/etc/apt/sources.list.d/local.list", "deb file:///var/cuda-repo-ubuntu2404-12-4-local /\n")
    lab.write("/etc/apt/sources.list.d/nvidia-docker.list", "<!doctype html>\n<html>\n")
    lab.run("apt-get update", 100)
    lab.run("cuda-wizard doctor --fix --yes; apt-get update")


def test_a_framework_runs_as_the_user_and_only_for_verify(labs):
    lab = with_cuda(labs)
    site = "/opt/env/lib/python3.12/site-packages"
    lab.write("/opt/env/pyvenv.cfg", "")
    lab.write("/opt/env/bin/python", PYTHON, "755")
    lab.write("/opt/env/bin/nvcc", PYTHON, "755")
    lab.write(f"{site}/torch-2.16.0.dist-info/METADATA", "Version: 2.16.0\n")
    lab.write(f"{site}/torch/version.py", "cuda = '13.2'\n")
    active = "export VIRTUAL_ENV=/opt/env PATH=/opt/env/bin:$PATH;"
    ran_as = labs.out / "ran-as"

    lab.run(f"{active} cuda-wizard doctor; cuda-wizard report; cuda-wizard --yes --for pytorch", user=True)
    assert "never run as root" in lab.run(f"{active} cuda-wizard verify").text
    lab.run("cuda-wizard verify --python /opt/env", 4)
    assert not ran_as.exists()

    assert "passed PyTorch 2.16.0" in lab.run("sudo cuda-wizard verify --python /opt/env", user=True).text
    assert ran_as.read_text() == "1000\n"
    failed = lab.run(f"{active} SAYS='RuntimeError: CUDA unknown error' cuda-wizard verify", 4, user=True)
    assert "rmmod nvidia_uvm" in failed.text
