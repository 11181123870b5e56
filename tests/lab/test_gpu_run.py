"""`tests/gpu/run` against stand-ins, and the probe against NVIDIA's real libcuda with no GPU."""

import json
import re
import shutil
import subprocess

from harness import real_parts, system
from harness.machine import FOLDER
from harness.system import H100, assert_same, state

SMI = """#!/bin/sh
case $1 in *uuid*) echo 'GPU-8f6c1d52, 1324021012345' ;; *) echo 'NVIDIA H100 80GB HBM3, 9.0, 0x233010DE, DRIVER' ;; esac
"""
LIBCUDA = "/usr/lib/x86_64-linux-gnu/libcuda.so"
RUN = "OUT=/out/result /out/run"


def with_libcuda(labs, library):
    lab = labs.boot("ubuntu-24.04", gpu=H100, driver="580.95.05")
    shutil.copy(library, labs.out / "libcuda")
    lab.run(f"cp /out/libcuda {LIBCUDA}.580.95.05; ln -sf libcuda.so.580.95.05 {LIBCUDA}.1; ldconfig")
    return lab


def test_it_passes_only_where_nvidia_smi_agrees_and_changes_nothing(labs, tmp_path):
    stand_in = tmp_path / "stand-in.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", stand_in, FOLDER / "../cli/fake_cuda.c"], check=True)
    lab = with_libcuda(labs, stand_in)
    shutil.copy(FOLDER / "../gpu/run", labs.out)
    assert "no GPU" in lab.run(RUN, 1, user=True).text

    lab.write("/usr/bin/nvidia-smi", SMI.replace("DRIVER", "580.95.05"), "755")
    before = state(lab)
    assert "7 passed, 0 failed, 0 skipped" in lab.run(RUN, user=True).text
    assert_same(state(lab), before)
    assert system.requests(lab) == []
    machine = json.loads((labs.out / "result/h100_80gb_hbm3.json").read_text())["machine"]
    assert "nvidia-driver-580-open" in machine["packages"] and "nginx-light" not in machine["packages"]

    assert "FAILED verify" in lab.run(f"FAKE=wrong {RUN}", 1, user=True).text
    lab.write("/usr/bin/nvidia-smi", SMI.replace("DRIVER", "570.133.07"), "755")
    assert "FAILED detect: the loaded driver" in lab.run(RUN, 1, user=True).text


def test_the_real_libcuda_has_the_probes_symbols_and_answers_that_there_is_no_device(labs):
    libcuda = real_parts.libcuda()
    listed = subprocess.run(["nm", "-D", "--defined-only", libcuda], capture_output=True, text=True, check=True).stdout
    called = set(re.findall(r"pub type (cu[A-Z]\w+)", (FOLDER / "../../src/probe/ffi.rs").read_text()))
    assert "cuLaunchKernel" in called and called <= set(listed.split())

    lab = with_libcuda(labs, libcuda)
    assert "FAILED Test program: CUDA error 100: the driver sees no GPU" in lab.run("cuda-wizard verify", 4, user=True).text
