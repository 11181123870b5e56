"""The second command and the tenth: `history`, `rollback`, wishes, the owner's holds, and the active toolkit."""

import json
import re

import pytest

from harness import ad_hoc, faults, life, redist, system
from harness.ad_hoc import Package
from harness.driver import PROPRIETARY, assert_one_whole_driver
from harness.faults import Fault
from harness.life import REBOOT, active_toolkit, history, snapshot, status
from harness.system import H100, INSTALL, ONE_OF_EACH, SETTINGS, assert_same, state, with_driver

RTX_4090 = "2684"
SMALL = f"{INSTALL} --profile develop"
ROLLBACK = "cuda-wizard rollback --yes --no-verify"
UPGRADE = "cuda-wizard upgrade --yes --no-verify"


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "rocky-10"])
def test_each_run_is_rolled_back_with_its_versions_holds_and_wishes(labs, name):
    lab = labs.boot(name, "--real-metadata", gpu=H100)
    fresh = state(lab, SETTINGS)
    toolkit = "" if name == "rocky-10" else "--cuda 12.6.1 --with nccl"
    lab.run(f"{SMALL} {toolkit} --driver 580.173.02", REBOOT)
    first = snapshot(lab)
    lab.run(UPGRADE, REBOOT)
    lab.run(f"{SMALL} --cuda 13.5 --driver 620", REBOOT)
    runs = history(lab)
    assert [run["number"] for run in runs] == [1, 2, 3]
    assert {"product": "driver", "from": "580.173.02", "to": "580.196.07"} in runs[1]["changes"]

    assert "moved driver from 620.70.06 to 580.173.02" in lab.run(f"{ROLLBACK} 2", REBOOT, user=True).text
    system.upgrade(lab)
    life.assert_back_at(lab, first)
    assert_one_whole_driver(lab, "NVIDIA", "580.173.02")
    lab.run("cuda-wizard rollback 2 --dry-run --check")
    lab.run(f"{ROLLBACK} 1")
    assert_same(state(lab, SETTINGS), fresh)


def test_the_distributions_driver_comes_back_after_one_that_did_not_come_up(labs):
    lab = labs.boot("ubuntu-22.04", "--real-metadata", gpu=H100, driver="535.309.01")
    lab.run("touch /dev/nvidiactl; (setsid sleep 100 </dev/nvidiactl >/dev/null 2>&1 &)")
    assert "go on until they end: sleep" in lab.run(f"{INSTALL} --cuda none --driver 620", REBOOT).text
    life.reboot(lab, loads=False)
    way_back = "go back to driver 535.309.01 with `cuda-wizard rollback`"
    assert way_back in lab.run("cuda-wizard status").text and way_back in lab.run("cuda-wizard doctor", 4).text
    lab.run(f"{INSTALL} --profile runtime --reboot", 4)
    assert "reboot" not in system.commands(lab)

    assert "`cuda-wizard rollback 1`" in lab.run("cuda-wizard status").text
    lab.run(f"{ROLLBACK} 1", REBOOT)
    system.upgrade(lab)
    assert_one_whole_driver(lab, "Ubuntu", "535.309.01", PROPRIETARY)


def test_the_script_of_a_rollback_does_the_same(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.run(SMALL)
    before = snapshot(lab)
    lab.run(f"{SMALL} --cuda 13.0 --driver 580", REBOOT)
    lab.run("cuda-wizard rollback --dry-run --resolve > steps; bash steps")
    assert snapshot(lab)._replace(wishes=[]) == before


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_withdrawn_version_is_named_before_any_change_with_the_nearest(labs, name):
    lab = with_driver(labs, name)
    lab.run(f"{SMALL} --cudnn 9.5.0; {SMALL} --cudnn 9.10.2")
    system.stage(lab, f"withdraw {system.repository(name)} '*cudnn*9.5.0*'")
    lab.run("dnf clean all" if lab.uses_dnf else "apt-get clean")
    before = state(lab, SETTINGS)
    assert "`cuda-wizard rollback 2 --nearest`" in lab.run(ROLLBACK, 3).text
    assert_same(state(lab, SETTINGS), before)
    lab.run(f"{ROLLBACK} 2 --nearest")
    system.upgrade(lab)
    assert set(system.matching(lab, "libcudnn").values()) == {"9.5.1.17-1"}


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_machine_keeps_what_it_is_for_until_that_is_forgotten(labs, name):
    lab = labs.boot(name, "--real-metadata", "--docker", "idle", gpu=H100)
    lab.run(f"{INSTALL} --for docker --with persistence --driver 580", REBOOT)
    lab.run(f"{INSTALL} --driver 595", REBOOT)
    assert system.matching(lab, "cuda-toolkit", "cudnn") == {} and system.matching(lab, "persistenced")
    container_host = state(lab, "/etc/docker /etc/profile.d")

    lab.run(f"{SMALL} --for tensorflow", REBOOT)
    lab.run(f"{SMALL} --for onnxruntime", REBOOT)
    assert status(lab)["wishes"] == ["Docker", "TensorFlow", "ONNX Runtime", "persistence", "driver 595"]
    lab.run("cuda-wizard uninstall --for tensorflow --yes")
    assert list(system.matching(lab, "libcudnn9-cuda")) == ["libcudnn9-cuda-12"]
    lab.run("cuda-wizard uninstall --for onnxruntime --yes")
    assert_same(state(lab, "/etc/docker /etc/profile.d"), container_host)
    lab.run("cuda-wizard uninstall --for docker --yes")
    assert system.matching(lab, "container") == {} and not lab.exists("/etc/docker/daemon.json")
    assert_one_whole_driver(lab, "NVIDIA", "595.71.05")


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_upgrade_goes_around_what_the_owner_holds_and_says_so(labs, name):
    lab = with_driver(labs, name)
    lab.run(f"{SMALL} --cuda 12.6.1 --cudnn none")
    nccl = "libnccl" if lab.uses_dnf else "libnccl2"
    system.install(lab, f"{nccl}-2.22.3" if lab.uses_dnf else f"{nccl}=2.22.3*")
    life.hold(lab, nccl)
    said = lab.run(UPGRADE, 0, REBOOT).text
    assert "a hold of your own keeps NCCL 2.22.3" in said and "moved CUDA from 12.6.1 to 12.6.3" in said
    assert system.packages(lab)[nccl].startswith("2.22.3")


def test_upgrade_takes_a_release_over_its_candidate(labs):
    lab = with_driver(labs, "ubuntu-24.04")
    system.follow_nvidias_guide(lab, "ubuntu-24.04")
    newest = lab.run("apt-cache madison nvidia-container-toolkit").out.split("|")[1].strip()
    ad_hoc.install(lab, Package("nvidia-container-toolkit", newest.replace("-", "~rc.1-")))
    lab.run(UPGRADE, 0, REBOOT)
    assert system.packages(lab)["nvidia-container-toolkit"] == newest


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_owners_toolkit_stays_active_through_a_failure_an_upgrade_and_a_removal(labs, name):
    lab = with_driver(labs, name)
    own = "/usr/local/cuda-12.2"
    lab.write(f"{own}/bin/nvcc", "#!/bin/sh\necho release 12.2,\n", "755")
    lab.run(f"ln -s {own} /usr/local/cuda")
    install = f"{SMALL} --cuda 12.6.1 --cudnn none"
    # With dnf, two steps for the locks come before it once the repository has been asked.
    step = faults.number_of_step(lab, install, "Install CUDA")
    assert faults.run_with(lab, install, Fault("script", step + 2 * lab.uses_dnf, 2)).code == 1
    assert active_toolkit(lab) == own
    assert "Run 1 failed" in " ".join(status(lab)["notes"])

    lab.run(f"{install}; cuda-wizard use 12.2 --yes")
    lab.run(UPGRADE, 0, REBOOT)
    assert active_toolkit(lab) == own
    lab.run("cuda-wizard uninstall 12.6 --yes")
    assert active_toolkit(lab) == own and not any("Run" in note for note in status(lab)["notes"])


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_same_install_puts_back_deleted_files_and_parts_that_have_drifted(labs, name):
    lab = with_driver(labs, name)
    options = "--cuda 12.6.1 --profile develop --cudnn none"
    lab.run(f"{INSTALL} {options}")
    before = system.matching(lab, "-12-6")
    lab.run("rm -r /usr/local/cuda*")
    assert "are gone" in lab.run("cuda-wizard status").text
    lab.run(f"{INSTALL} {options}")
    assert system.active_nvcc(lab) == "12.6"

    system.install(lab, "--disableplugin versionlock cuda-nvrtc-12-6-12.6.85" if lab.uses_dnf else "cuda-nvrtc-12-6=12.6.85-1")
    lab.run(f"cuda-wizard --dry-run --check {options}", 4)
    lab.run(f"{INSTALL} {options}")
    assert system.matching(lab, "-12-6") == before


@pytest.mark.parametrize("gpu", [RTX_4090, H100])
def test_a_driver_can_be_installed_by_hand_beside_the_source_before_and_after_ours(labs, gpu):
    lab = labs.boot("ubuntu-24.04", "--real-metadata", gpu=gpu)
    ubuntus = "apt-get update; apt-get -s install linux-modules-nvidia-580-open-generic nvidia-driver-580-open"
    lab.run(f"{INSTALL} --driver none --profile runtime")
    lab.run("apt-get -s install nvidia-open-580" if gpu == H100 else ubuntus)
    lab.run(f"{INSTALL} --cuda none", REBOOT)
    system.install(lab, "libnccl2")
    assert "Kept NVIDIA's repository" in lab.run("cuda-wizard uninstall --driver --yes").text
    lab.run(ubuntus)


def test_a_bundle_carries_its_goal(labs):
    lab = labs.boot("ubuntu-22.04", gpu=H100)
    lab.run("cuda-wizard bundle /tmp/bundle --for pytorch --yes; pkill nginx")
    assert "pip install" in lab.run(f"{INSTALL} --from /tmp/bundle", REBOOT).text
    assert status(lab)["wishes"] == ["PyTorch"]


def test_a_rollback_keeps_what_the_owner_has_added_since(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.run(f"{INSTALL} --profile runtime; {SMALL}")
    system.install(lab, "cuda-visual-tools-12-6 libnccl2")
    lab.run(ROLLBACK)
    found = system.packages(lab)
    assert "cuda-visual-tools-12-6" in found and "libnccl2" in found and "cuda-nvcc-12-6" not in found


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_rollback_puts_the_owners_hold_back_and_moves_nothing_that_they_hold(labs, name):
    lab = with_driver(labs, name)
    system.follow_nvidias_guide(lab, name)
    cudnn = "libcudnn9-cuda-12"
    system.install(lab, f"{cudnn}-9.4.0.58" if lab.uses_dnf else f"{cudnn}=9.4.0.58-1")
    life.hold(lab, cudnn)
    lab.run(f"{SMALL} --cuda 12.6 --cudnn 9.10.2")
    life.hold(lab, "cuda-nvcc-12-6")
    before = state(lab, SETTINGS)
    release = re.search("`(sudo .*?)`", lab.run(ROLLBACK, 3).text)[1]
    assert_same(state(lab, SETTINGS), before)

    lab.run(release)
    assert "This removes CUDA 12.6.3" in lab.run(ROLLBACK).text
    assert cudnn in lab.run("dnf -q versionlock list" if lab.uses_dnf else "apt-mark showhold").out
    assert system.matching(lab, "cudnn", "-12-6") == {cudnn: "9.4.0.58-1"}


def test_a_switch_says_that_it_releases_the_owners_lock_and_a_rollback_returns_it(labs):
    lab = labs.boot("rocky-10", gpu=H100)
    lab.run(f"{INSTALL} --cuda none --driver 580", REBOOT)
    life.hold(lab, "nvidia-driver-cuda")
    locks = set(lab.run("dnf -q versionlock list").out.split())
    assert "releases your own hold on driver 580" in lab.run(f"{INSTALL} --driver 595", REBOOT).text
    lab.run(ROLLBACK, REBOOT)
    assert set(lab.run("dnf -q versionlock list").out.split()) == locks


def test_the_first_run_beside_the_distributions_driver_is_rolled_back_whole(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    before = state(lab, SETTINGS)
    lab.run(SMALL)
    assert not any("driver" in change for change in history(lab)[0]["summary"])
    lab.run(ROLLBACK)
    assert_same(state(lab, SETTINGS), before)


def test_a_toolkit_from_archives_is_repaired_and_rolled_back_around_the_owners_file(labs):
    redist.placeholders(labs.out)
    lab = with_driver(labs, "debian-13")
    lab.run(f"cp -r /out/compute /site/www; {INSTALL} --profile runtime --cuda 12.6 --cudnn none")
    lab.write("/usr/local/cuda/mine.txt", "mine")
    lab.run("rm /usr/local/cuda/lib64/libcudart.so*; cuda-wizard doctor", 4)
    lab.run("cuda-wizard doctor --fix --yes; ls /usr/local/cuda/lib64/libcudart.so*", 0, 4)
    assert not any("gone" in note for note in status(lab)["notes"])
    lab.run(f"{ROLLBACK} 1; {ROLLBACK}")
    assert lab.exists("/usr/local/cuda-12.6/lib/libcudart.so.12") and lab.read("/usr/local/cuda/mine.txt") == "mine"


def test_a_rollback_releases_an_exact_lock_that_would_hide_the_earlier_update(labs):
    lab = with_driver(labs, "rocky-9")
    lab.run(SMALL)
    before = snapshot(lab)
    lab.run(f"{SMALL} --cuda 12.6.1; {ROLLBACK}")
    life.assert_back_at(lab, before)


def test_a_run_that_was_killed_before_any_change_is_closed_by_a_rollback(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    faults.run_with(lab, SMALL, Fault("kill", 0))
    assert "Run 1 has not finished" in lab.run("cuda-wizard status").text
    lab.run(ROLLBACK, user=True)
    assert "Run 1" not in lab.run("cuda-wizard status").text


def test_a_rollback_leaves_what_the_owner_had_left_of_cudnn(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.run(f"{SMALL} --for tensorflow")
    lab.run("apt-get -y purge libcudnn9-cuda-12")
    before = snapshot(lab)
    assert "libcudnn9-headers-cuda-12" in before.packages
    lab.run(f"{SMALL} --cuda 12.9 --cudnn 9.5.0")
    lab.run(ROLLBACK)
    life.assert_back_at(lab, before)
    changes = json.loads(lab.run("cuda-wizard uninstall 12.9 --dry-run --json").out)["changes"]
    assert [change["product"] for change in changes] == ["cuda", "cudnn"]


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_forgetting_a_wish_spares_what_the_owner_holds_and_the_last_one_takes_its_toolkit(labs, name):
    lab = with_driver(labs, name)
    lab.run(f"{SMALL} --for tensorflow --with nccl")
    lab.run("cuda-wizard uninstall --yes --for tensorflow")
    life.hold(lab, "libnccl" if lab.uses_dnf else "libnccl2")
    refusal = lab.run("cuda-wizard uninstall --yes --with nccl", 3).text
    lab.run(re.search("`(sudo .*?)`", refusal)[1])
    lab.run("cuda-wizard uninstall --yes --with nccl")
    assert status(lab)["toolkits"] == []


def test_a_goal_that_is_named_again_takes_the_toolkit_that_it_has(labs):
    lab = labs.boot("ubuntu-24.04", gpu=H100, driver="580.95.05")
    lab.run(f"{SMALL} --for tensorflow")
    lab.run(f"{SMALL} --cuda 13.0 --cudnn none")
    assert "CUDA 13.0 stays installed" in lab.run(f"{SMALL} --for tensorflow").text
    assert [toolkit["release"] for toolkit in status(lab)["toolkits"]] == ["12.9", "13.0"]


def test_a_toolkit_that_the_owner_has_come_to_need_stays_active_and_is_no_change(labs):
    lab = with_driver(labs, "ubuntu-24.04")
    lab.run(f"{INSTALL} --for llama.cpp")
    lab.run("apt-get -y install cuda-toolkit-12-6 cuda-toolkit-12-8")
    assert json.loads(lab.run("cuda-wizard uninstall --for llama.cpp --dry-run --json").out)["changes"] == []
    lab.run("cuda-wizard uninstall --yes --for llama.cpp")
    assert active_toolkit(lab) == "/usr/local/cuda-12.6"


def test_status_names_the_owners_pin_beside_the_wizards(labs):
    lab = with_driver(labs, "ubuntu-24.04")
    lab.run(SMALL)
    lab.write("/etc/apt/preferences.d/zz-mine", "Package: libcudnn*\nPin: version 9.5.0*\nPin-Priority: 1001\n")
    assert "cuDNN at 9.5.0 (by /etc/apt/preferences.d/zz-mine)" in status(lab)["held"]
