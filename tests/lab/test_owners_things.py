"""The owner's card, links, backups and holds, which a run must respect."""

import json

import pytest

from harness import system, wizard
from harness.system import GTX_1080_TI, H100, INSTALL, ONE_OF_EACH, RTX_5090, assert_same, state
from harness.terminal import ENTER, Terminal


@pytest.mark.parametrize("card, named", [(RTX_5090, "'gtx 1080 ti'"), (RTX_5090, "h100"), (GTX_1080_TI, "h100 --cuda none")])
def test_a_plan_for_a_card_that_is_not_there_does_not_run_on_one_that_it_cannot_serve(labs, card, named):
    lab = labs.boot("ubuntu-22.04", gpu=card)
    before = state(lab)
    assert "leave out `--gpu`" in lab.run(f"{INSTALL} --gpu {named}", 3, user=True).text
    assert_same(state(lab), before)
    lab.run(INSTALL, 5)


def test_a_plan_for_another_card_runs_if_it_serves_this_one_too(labs):
    lab = labs.boot("ubuntu-24.04", gpu=H100)
    lab.run(f"{INSTALL} --gpu rtx4090", 5)
    system.assert_installed(lab)


def test_a_doubled_enter_installs_nothing(labs):
    lab = system.with_driver(labs, "ubuntu-24.04")
    terminal = Terminal(lab, "cuda-wizard --no-verify", user=True)
    terminal.wait_for("What is the GPU for?")
    terminal.type(ENTER * 2)
    terminal.wait_for(wizard.TOO_SOON)
    terminal.type("q")
    terminal.finish(130)
    assert ".deb" not in str(system.requests(lab))


def test_a_download_folder_that_is_a_link_stays_with_what_else_it_holds(labs):
    lab = system.with_driver(labs, "ubuntu-24.04")
    lab.run("mkdir -p /srv/big/offline; echo mine > /srv/big/offline/notes; ln -s /srv/big /var/cache/cuda-wizard")
    for command in (INSTALL, "cuda-wizard uninstall --yes"):
        lab.run(command)
        assert lab.run("readlink /var/cache/cuda-wizard; find /srv/big -type f").out == "/srv/big\n/srv/big/offline/notes\n"


def test_the_script_keeps_the_owners_backup_of_a_source_that_it_repairs(labs):
    lab = system.with_driver(labs, "ubuntu-24.04")
    source = "/etc/apt/sources.list.d/old.list"
    lab.write(source, f"deb {system.NVIDIA}/{system.repository('ubuntu-22.04')} /\n")
    lab.write(f"{source}.bak", "mine")
    lab.run("cuda-wizard --dry-run > script; bash script; bash script")
    assert lab.read(source).startswith("# deb") and lab.read(f"{source}.bak") == "mine"


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_status_calls_cudnn_held_just_when_an_upgrade_leaves_it(labs, name):
    lab = system.with_driver(labs, name)
    lab.run(INSTALL)
    release = "dnf versionlock delete '*cudnn*'" if lab.uses_dnf else "rm /etc/apt/preferences.d/cuda-wizard-cudnn9"
    for owners_command, is_held in (("true", True), (release, False)):
        lab.run(owners_command)
        held = json.loads(lab.run("cuda-wizard status --json").out)["held"]
        assert ("cuDNN at 9.5.0" in held) == is_held
        system.upgrade(lab)
        assert (system.packages(lab)["libcudnn9-cuda-12"] == "9.5.0.50-1") == is_held


def test_a_read_only_tmp_is_not_blamed_on_the_network(labs):
    lab = system.with_driver(labs, "ubuntu-24.04")
    lab.run("mount -t tmpfs -o ro none /tmp")
    before = state(lab)
    said = lab.run(INSTALL, 3).text
    assert "/tmp" in said and "network" not in said
    assert_same(state(lab), before)
