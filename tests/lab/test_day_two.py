"""Exact versions, `upgrade`, `--reboot`, and a fleet made from one machine."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ad_hoc, system
from harness.ad_hoc import Package
from harness.driver import assert_one_whole_driver
from harness.machine import FOLDER
from harness.system import H100, INSTALL, ONE_OF_EACH, SETTINGS, assert_same, state

EXACT = "--cuda 12.6.1 --driver 580.173.02 --with nccl,fabric-manager"
UPGRADE = "cuda-wizard upgrade --yes --no-verify"
REBOOT = 5


def status(lab, options=""):
    return json.loads(lab.run(f"cuda-wizard status --json {options}", user=True).out)


def toolkit_versions(lab):
    return set(system.matching(lab, "-12-6").values())


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "rocky-10"])
def test_an_exact_release_stays_until_upgrade_moves_it(labs, name):
    lab = labs.boot(name, "--real-metadata", gpu=H100)
    options = "--cuda none --driver 580.173.02" if name == "rocky-10" else EXACT
    before = state(lab, SETTINGS)
    lab.run(f"{INSTALL} {options}", REBOOT)
    lab.run(f"cuda-wizard --dry-run --check {options}", user=True)
    system.upgrade(lab)
    assert_one_whole_driver(lab, "NVIDIA", "580.173.02")
    found = status(lab, "--resolve")
    assert "driver at 580.173.02" in found["held"] and found["reboot_due"]
    assert any("580.196.07" in version for _, version in found["newer"])
    if options == EXACT:
        assert toolkit_versions(lab) == {"12.6.1-1", "12.6.68-1"}
        assert [toolkit["version"] for toolkit in found["toolkits"]] == ["12.6.1"]
        older = "libnccl-2.22.3 libnccl-devel-2.22.3" if lab.uses_dnf else "--allow-downgrades libnccl2=2.22.3* libnccl-dev=2.22.3*"
        system.install(lab, older)

    assert "Reboot" in lab.run(UPGRADE, REBOOT, user=True).text
    system.upgrade(lab)
    assert_one_whole_driver(lab, "NVIDIA", "580.196.07")
    assert "driver at 580.196.07" in status(lab)["held"]
    lab.run("cuda-wizard upgrade --dry-run --check", user=True)
    lab.run(f"cuda-wizard --dry-run --check {options}", 4)
    if options == EXACT:
        assert toolkit_versions(lab) == {"12.6.3-1", "12.6.85-1"} and "CUDA at 12.6.3" in status(lab)["held"]
        assert set(system.matching(lab, "libnccl").values()) == {"2.24.3-1+cuda12.6"}
        assert system.matching(lab, "libcudnn9-cuda") == {"libcudnn9-cuda-12": "9.5.0.50-1"}

        lab.run(f"{INSTALL} {options}", REBOOT)
        assert toolkit_versions(lab) == {"12.6.1-1", "12.6.68-1"}
        assert_one_whole_driver(lab, "NVIDIA", "580.173.02")
    lab.run(f"{INSTALL} --cuda none --driver 595", REBOOT)
    system.upgrade(lab)
    assert_one_whole_driver(lab, "NVIDIA", "595.71.05")
    lab.run("cuda-wizard uninstall --driver --yes")
    assert_same(state(lab, SETTINGS), before)


def test_a_version_that_the_repository_lacks_is_refused_with_those_that_it_has(labs):
    lab = labs.boot("ubuntu-22.04", "--real-metadata", gpu=H100)
    before = state(lab)
    assert "12.6.1 and 12.6.3" in lab.run(f"{INSTALL} --cuda 12.6.2", 3).text
    assert "580.173.02, 580.178.04 and 580.196.07" in lab.run(f"{INSTALL} --driver 580.65.06", 3).text
    assert_same(state(lab), before)


def test_upgrade_keeps_the_origin_of_a_driver_and_the_owners_holds(labs):
    lab = labs.boot("ubuntu-22.04", "--real-metadata", gpu=H100, driver="580.178.04")
    lab.run(f"{INSTALL} --cuda 12.6.1; rm /etc/apt/preferences.d/cuda-wizard-cuda-12-6; apt-mark hold libcublas-12-6")
    assert "a hold of your own" in lab.run(UPGRADE).text
    lab.run(f"apt-mark unhold libcublas-12-6; {UPGRADE}")
    assert toolkit_versions(lab) == {"12.6.3-1", "12.6.85-1"} and "CUDA at 12.6.3" not in status(lab)["held"]
    assert_one_whole_driver(lab, "Ubuntu", "580.178.04")


def test_it_reboots_only_when_asked_and_only_when_that_is_due(labs):
    lab = labs.boot("ubuntu-24.04", gpu=H100)
    lab.run(f"{INSTALL} --cuda 12.6.2 --reboot", 3)
    lab.run(f"{INSTALL} --cuda none", REBOOT)
    assert "reboot" not in system.commands(lab)
    lab.run(f"{INSTALL} --cuda none --reboot", user=True)
    assert "systemctl reboot" in system.commands(lab)

    lab = system.with_driver(labs, "ubuntu-24.04")
    lab.run(f"{INSTALL} --reboot")
    assert "reboot" not in system.commands(lab)


def fleet_loop():
    """The commands on the automation page: the first for one machine, the others for the rest."""
    page = (FOLDER / "../../docs/automation.md").read_text()
    lines = re.search(r"## A fleet\n.*?```sh\n(.*?)```", page, re.DOTALL)[1].splitlines()
    return [line.split("#")[0].strip() for line in lines]


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_automation_pages_loop_makes_a_second_machine_like_the_first(labs, name):
    install, export, play, check, upgrade = fleet_loop()

    lab = with_ansible(labs, name, "--docker", "idle")
    lab.run(install, REBOOT)
    lab.run(f"{export}; cp cuda.yml /out; cuda-wizard export cloud-init > data; cloud-init schema --config-file data")
    first, packages = status(lab), system.matching(lab, "nvidia", "-12-6", "cudnn", "nccl")
    lint = Path(sys.executable).with_name("ansible-lint")
    linted = subprocess.run([lint, "--offline", "cuda.yml"], cwd=labs.out, stdin=subprocess.DEVNULL, capture_output=True, text=True, env={"PATH": f"{lint.parent}:/usr/bin:/bin", "HOME": str(labs.scratch), "LC_ALL": "C.UTF-8"})
    assert linted.returncode == 0, linted.stdout + linted.stderr

    lab = with_ansible(labs, name, "--docker", "idle")
    before = state(lab, SETTINGS)
    lab.run(f"cp /out/cuda.yml .; {play} --check")
    assert_same(state(lab, SETTINGS), before)
    assert "cuda_wizard_reboot=true" in lab.run(play).text
    second = status(lab)
    assert all(first[key] == second[key] for key in ("driver", "toolkits", "cudnn", "components", "held"))
    assert system.matching(lab, "nvidia", "-12-6", "cudnn", "nccl") == packages
    assert "changed=0" in lab.run(play).out
    lab.run(check)
    lab.run(upgrade, 0)
    assert status(lab)["toolkits"][0]["version"] == "12.6.3" and "systemctl reboot" in system.commands(lab)


def with_ansible(labs, name, *options):
    lab = labs.boot(name, "--real-metadata", "--tools", *options, gpu=H100)
    lab.write("/root/hosts", "localhost ansible_connection=local ansible_python_interpreter=/usr/bin/python3\n")
    lab.run("rm /etc/debian_version")
    return lab


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "rocky-10"])
def test_a_playbook_moves_a_node_to_another_branch_and_back(labs, name):
    lab = with_ansible(labs, name)
    for driver in ("580.173.02", "595"):
        lab.run(f"cuda-wizard export ansible --cuda none --driver {driver} > {driver}.yml")
    for driver, version in [("580.173.02", "580.173.02"), ("595", "595.71.05"), ("580.173.02", "580.173.02")]:
        play = f"ansible-playbook --inventory hosts {driver}.yml"
        lab.run(play)
        system.upgrade(lab)
        assert_one_whole_driver(lab, "NVIDIA", version)
    assert "changed=0" in lab.run(play).out


def test_a_playbook_installs_an_update_that_is_not_the_newest_under_the_wizards_own_pin(labs):
    lab = with_ansible(labs, "ubuntu-22.04")
    common = "cuda-toolkit-12-6-config-common"
    needing = [Package("cuda-nvrtc-12-6", version, depends=[f"{common} >= {version}"]) for version in ("12.6.68-1", "12.6.85-1")]
    ad_hoc.publish(lab, "nvidia", *needing, Package(common, "12.6.68-1"), Package(common, "12.6.85-1"))
    lab.run("cuda-wizard export ansible --resolve --driver none --cuda 12.6.1 --profile runtime > cuda.yml")
    lab.run("ansible-playbook --inventory hosts cuda.yml")
    assert system.packages(lab)[common] == "12.6.68-1"
