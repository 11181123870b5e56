"""Releases that came out after the catalog was made. All of them are made up."""

import json

import pytest

from harness import ad_hoc, life, system, wizard
from harness.system import H100, INSTALL, ONE_OF_EACH, assert_installed, assert_same, state
from harness.terminal import Terminal

on_both = pytest.mark.parametrize("name", ONE_OF_EACH)
NEW_CARD = "3a04"
REPOSITORIES = "/site/www/compute/cuda/repos"


def with_later(labs, name, *releases, **hardware):
    lab = labs.boot(name, **hardware)
    release(lab, name, *releases)
    return lab


def release(lab, name, toolkit="13.9.0", cudnn="9.40.0.7", driver="690.10.01"):
    system.stage(lab, f"release-later {system.repository(name)} {toolkit} {cudnn} {driver}")


def words(ran):
    return " ".join(ran.text.replace("\n# ", " ").split())


def nothing_is_left(lab):
    lab.run("cuda-wizard uninstall --driver --yes", 0, 5)
    assert not system.matching(lab, "cuda", "cudnn", "nvidia")


@on_both
def test_a_named_toolkit_cudnn_and_branch_live_a_whole_life(labs, name):
    lab = with_later(labs, name, gpu=H100)
    assert "CUDA 13.9, cuDNN 9.40.0 and driver 690" in words(lab.run("cuda-wizard matrix --resolve"))
    assert "CUDA 13.9" in words(lab.run("cuda-wizard status --resolve"))
    assert "CUDA 13.5 with cuDNN 9.28" in words(lab.run("cuda-wizard --dry-run --resolve --latest"))
    installed = lab.run(f"{INSTALL} --cuda 13.9 --cudnn 9.40 --driver 690", 0, 5)
    assert "CUDA 13.9 is later than the catalog, so it is assumed to be like 13.5" in words(installed)
    assert_installed(lab, "13.9", "9.40.0.7")
    life.reboot(lab)
    status = words(lab.run("cuda-wizard status --resolve"))
    assert all(version in status for version in ("13.9", "9.40.0", "690.10.01"))
    assert not json.loads(lab.run("cuda-wizard doctor --json").out)["findings"]
    lab.run("cuda-wizard --dry-run --check")

    release(lab, name, "13.9.1", "9.41.0.2", "690.20.02")
    lab.run("cuda-wizard upgrade --yes --no-verify", 0, 5)
    assert life.driver_on_disk(lab) == "690.20.02" and system.packages(lab)["cuda-toolkit-13-9"].startswith("13.9.1")
    assert_installed(lab, "13.9", "9.40.0.7")
    if lab.uses_dnf:
        release(lab, name)  # The stand-in's streams list one made-up release at a time.
    lab.run("cuda-wizard rollback --yes --no-verify", 0, 5)
    assert life.driver_on_disk(lab) == "690.10.01" and system.packages(lab)["cuda-toolkit-13-9"].startswith("13.9.0")
    nothing_is_left(lab)


@on_both
def test_one_that_is_not_on_offer_is_refused_with_those_that_are(labs, name):
    lab = with_later(labs, name, gpu=H100)
    before = state(lab)
    for options, offered in (("--cuda 13.8", "13.9"), ("--cuda 13.9 --cudnn 9.39", "9.40.0.7"), ("--driver 680", "driver 690")):
        assert offered in words(lab.run(f"{INSTALL} {options}", 3))
    assert_same(state(lab), before)


@on_both
def test_a_new_card_gets_the_newest_driver_and_then_its_cuda(labs, name):
    lab = with_later(labs, name, gpu=NEW_CARD)
    assert "the next run chooses that" in words(lab.run(INSTALL, 5))
    lab.run(INSTALL, 5)
    assert life.driver_on_disk(lab) == "690.10.01" and not system.matching(lab, "cuda-toolkit")
    life.reboot(lab)
    lab.write("/run/lab/nvml", f"690.10.01 13090\n{NEW_CARD} 13 0 Made-up GPU\n")
    assert "Compute capability 13.0 is later than the catalog" in words(lab.run(INSTALL))
    assert_installed(lab, "13.5", "9.28.1.4")
    assert "690.10.01" in lab.run("cuda-wizard status").out
    lab.run("cuda-wizard upgrade --yes --no-verify; cuda-wizard rollback --yes --no-verify")
    assert life.driver_on_disk(lab) == "690.10.01" and not system.matching(lab, "cuda-toolkit")
    nothing_is_left(lab)


def test_the_wizard_gives_a_new_card_its_driver(labs):
    lab = with_later(labs, "ubuntu-22.04", gpu=NEW_CARD)
    terminal = Terminal(lab, "cuda-wizard --no-verify", user=True)
    terminal.wait_for("needs the driver first")
    terminal.wait_for("Installs the newest driver first")
    wizard.accept_everything(terminal)
    terminal.wait_for("Reboot")
    terminal.wait_until(lambda: "Later" in terminal.text, "the end of the run")
    assert life.driver_on_disk(lab) == "690.10.01"


def test_a_branch_that_lists_the_card_comes_before_a_newer_one(labs):
    lab = with_later(labs, "ubuntu-22.04", gpu=NEW_CARD)
    aliases = f"nvidia(pci:v000010DEd00002684sv*sd*bc03sc*i*, pci:v000010DEd0000{NEW_CARD.upper()}sv*sd*bc03sc*i*)"
    ad_hoc.publish(lab, "distribution", ad_hoc.Package("nvidia-driver-620-server-open", "620.70.06-0ubuntu1", modaliases=aliases))
    lab.run(INSTALL, 0, 5)
    assert life.driver_on_disk(lab) == "620.70.06"


@pytest.mark.parametrize(
    ("name", "old", "new", "last", "later"),
    [("ubuntu-26.04", "26.04", "28.04", "ubuntu2604", "ubuntu2804"), ("rocky-10", "10", "11", "rhel10", "rhel11")],
)
def test_a_later_system_takes_a_directory_with_a_pinned_key(labs, name, old, new, last, later):
    lab = labs.boot(name, gpu=H100)
    lab.run(f"sed -i --follow-symlinks 's/{old}/{new}/g; s/resolute/unheard/' /etc/os-release")
    assert "NVIDIA has no repository for it. So CUDA comes from archives" in words(lab.run(INSTALL, 3))
    lab.run(f"cp -a {REPOSITORIES}/{last} {REPOSITORIES}/{later}; cd {REPOSITORIES}/{later}/x86_64; for key in *.pub; do cp --remove-destination /site/distro.asc $key; done")
    before = state(lab)
    assert "has a key that cuda-wizard does not know" in words(lab.run(INSTALL, 3))
    assert_same(state(lab), before)

    lab.run(f"cp {REPOSITORIES}/{last}/x86_64/*.pub {REPOSITORIES}/{later}/x86_64")
    lab.run(f"cuda-wizard matrix --resolve; cuda-wizard --dry-run --resolve --os {name.replace(old, new)} --gpu H100")
    assert "is later than the catalog, so it is assumed" in words(lab.run(f"{INSTALL} --cuda 13.5", 0, 5))
    assert_installed(lab, "13.5", "9.28.1.4")
    life.reboot(lab)
    system.forget_requests(lab)
    assert "13.5" in lab.run("cuda-wizard status; cuda-wizard --dry-run --check").out and not system.requests(lab)
    lab.run("cuda-wizard upgrade --yes --no-verify")
    lab.run(f"{INSTALL} --cuda 13.3; cuda-wizard rollback --yes --no-verify")
    assert system.active_nvcc(lab) == "13.5" and not system.matching(lab, "13-3")
    nothing_is_left(lab)
