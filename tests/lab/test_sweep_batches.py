"""The sweep's faults between batches, inside them and in the decoder. See docs/testing.md."""

import random

import pytest

from harness import batches, faults, system
from harness.faults import Fault
from harness.life import assert_back_at, assert_healthy, history, snapshot
from harness.system import INSTALL, ONE_OF_EACH, SETTINGS, assert_same, state
from test_sweep import IS_WHOLE, ROLLBACK, SEED, UNINSTALL, record

# The fifth command is the one that sets the marks.
BETWEEN = [(kind, "between", depth) for kind in ("command", "server", "disk", "kill", "power") for depth in (2, 4, 5)]
INSIDE = [(kind, "inside", depth) for kind in ("script", "server", "disk", "kill", "power") for depth in (2, 7, 14)]
IN_DECODER = [(kind, "decoder", depth) for kind in ("script", "disk", "kill", "power") for depth in (1, 2, 3, 4)]
CUT_OFF_IN_CUDNN = """#!/bin/sh
case "$*" in --fsys-tarfile*libcudnn9-cuda-12_*) pkill -9 -x 'cuda-wizard|apt-get|dpkg'; exit 1 ;; esac
exec /usr/libexec/dpkg-deb "$@"
"""


def cases():
    chance = random.Random(f"{SEED} batches")
    for name in ONE_OF_EACH:
        for faults_of_a_place in (BETWEEN, INSIDE, *([IN_DECODER] if name.startswith("ubuntu") else [])):
            # dnf's marks are not set by a command that the lab can stand in for.
            possible = [fault for fault in faults_of_a_place if name.startswith("ubuntu") or fault[1:] != ("between", 5)]
            for kind, place, depth in possible if IS_WHOLE else chance.sample(possible, 1):
                moves = ["again", "again", "uninstall", "rollback", *(["upgrade"] if kind != "power" else [])]
                yield name, kind, place, depth, chance.choice(moves)


@pytest.mark.parametrize(("name", "kind", "place", "depth", "next_move"), list(cases()))
def test_batches(labs, name, kind, place, depth, next_move):
    lab = batches.weighty(labs, name)
    start, before = state(lab, SETTINGS), snapshot(lab)
    fault = Fault(kind, faults.number_of_step(lab, INSTALL, "Install CUDA"), depth, place)
    ended = faults.run_with(lab, INSTALL, fault)
    record(f"{name}-batches {kind} {place} {depth} {next_move} struck={faults.has_struck(lab)}")
    assert faults.has_struck(lab)
    if ended.code == 1 and kind not in ("kill", "power"):
        assert system.matching(lab, "-12-6", "cudnn") == {}, "a run that fails takes back every batch"

    if next_move == "uninstall":
        lab.run(UNINSTALL)
        assert_same(state(lab, SETTINGS), start)
    elif next_move == "rollback":
        assert history(lab)
        lab.run(ROLLBACK)
        assert_back_at(lab, before)
    else:
        if next_move == "upgrade":
            system.upgrade(lab)
        lab.run(INSTALL)
        system.assert_installed(lab)
        assert asked_for(lab) == {"cuda-toolkit-12-6", "libcudnn9-cuda-12", f"libcudnn9-{'devel' if lab.uses_dnf else 'dev'}-cuda-12"}
        heavy = lab.run("ls /opt/ballast | grep -v ';'").out.split()
        assert lab.run(f"stat -c %s /opt/ballast/{{{','.join(heavy)}}}").out.split() == [str(9 << 20)] * 4
    assert_healthy(lab)
    assert not lab.exists("/var/lib/cuda-wizard/decoder")


@pytest.mark.parametrize("by", ["wizard", "hand"])
def test_a_hold_does_not_keep_a_half_unpacked_package_from_being_unpacked_again(labs, by):
    lab = batches.weighty(labs, "ubuntu-22.04")
    lab.run("mv /usr/bin/dpkg-deb /usr/libexec/")
    lab.write("/usr/bin/dpkg-deb", CUT_OFF_IN_CUDNN, "755")
    lab.write("/etc/apt/apt.conf.d/no-decoder", 'DPkg::Path "";\n')
    lab.start(INSTALL).finish()
    lab.run("mv /usr/libexec/dpkg-deb /usr/bin/")
    batches.serve_all(lab)
    assert "half-installed" in system.packages(lab)["libcudnn9-cuda-12"]
    lab.run(INSTALL if by == "wizard" else "dpkg --configure -a || true; apt-get -y --fix-broken install")
    assert_healthy(lab)


def asked_for(lab):
    listed = lab.run("dnf -q repoquery --userinstalled --qf '%{name}'" if lab.uses_dnf else "apt-mark showmanual").out
    return {name for name in listed.split() if name.startswith(("cuda-", "libcublas", "libcudnn"))}
