"""Machines that other guides have been at: each test starts from the broken state."""

import pytest

from harness import system
from harness.gate import Gate
from harness.system import INSTALL, NVIDIA, ONE_OF_EACH, assert_installed, assert_same, state, with_driver

UBUNTU = "ubuntu-22.04"
URL = f"{NVIDIA}/{system.repository(UBUNTU)}"
RHEL = f"{NVIDIA}/{system.repository('rhel-9')}"
OLD_KEY = "/usr/share/keyrings/old.asc"
NOTES = "# kept \t as it is \n"
DISTRO = "deb   http://distro.lab/deb/  /  # mine\n"
OTHER_REPO = "[mine]\nname = mine\nbaseurl=https://distro.lab/crb\ngpgcheck=0\n\n"

# The file, what stands before the offending entry, the entry, and what stands after it.
APT_FAULTS = {
    "sources.list": ("/etc/apt/sources.list", NOTES, f"deb [signed-by={OLD_KEY}] {URL}/ /\n", DISTRO),
    "spacing": ("/etc/apt/sources.list.d/a.list", NOTES, f" deb\t[ arch=amd64  signed-by={OLD_KEY} ]  {URL}\t/\n", "# end"),
    "no-key": ("/etc/apt/sources.list.d/z.list", NOTES, f"deb {URL.replace('https', 'http')} /\n", NOTES),
    "other-release": ("/etc/apt/sources.list.d/cuda.list", "", f"deb {URL.replace('2204', '1804')}/ /\n", NOTES),
    "deb822": (
        "/etc/apt/sources.list.d/mixed.sources",
        f"{NOTES}\n",
        f"types: deb\nURIS:   {URL}\nSuites: /\nsigned-by: {OLD_KEY}\n",
        "\nTypes: deb\nURIs: http://mirror.lab/deb/\nSuites: /\n",
    ),
}  # fmt: skip
DNF_FAULTS = {
    "other-release": f"[cuda]\nname=cuda\nbaseurl = {RHEL.replace('rhel9', 'rhel7')}/\nenabled=1\n",
    "retired-key": f"[cuda-rhel9-x86_64]\nname=cuda\nbaseurl={RHEL}\ngpgcheck=1\ngpgkey={RHEL}/7fa2af80.pub\n",
}


def assert_repaired(lab, path, before, entry, after):
    text = lab.read(path)
    assert text != before + entry + after
    assert text.startswith(before) and text.endswith(after)
    backups = lab.run("find /var/lib/cuda-wizard/backups -type f").out.split()
    assert before + entry + after in map(lab.read, backups)
    if not lab.uses_dnf:
        assert lab.run("apt-get update --error-on=any").err == ""


@pytest.mark.parametrize("fault", APT_FAULTS)
def test_only_the_offending_apt_entry_changes(labs, fault):
    path, *parts = APT_FAULTS[fault]
    lab = with_driver(labs, UBUNTU)
    system.follow_nvidias_guide(lab, UBUNTU)
    lab.run(f"cp /site/nvidia.asc {OLD_KEY}")
    lab.write(path, "".join(parts))
    assert lab.run("apt-get update --error-on=any", 100).err != ""
    assert path in lab.run("cuda-wizard doctor", 4, user=True).out
    lab.run(INSTALL, user=True)
    assert_installed(lab)
    assert_repaired(lab, path, *parts)


@pytest.mark.parametrize("fault", DNF_FAULTS)
def test_only_the_offending_dnf_section_changes(labs, fault):
    path, parts = "/etc/yum.repos.d/mixed.repo", (NOTES, DNF_FAULTS[fault], "\n" + OTHER_REPO)
    lab = with_driver(labs, "rocky-9")
    lab.write(path, "".join(parts))
    lab.run("dnf -y install cuda-cccl-12-4", 1)
    assert path in lab.run("cuda-wizard doctor", 4, user=True).out
    lab.run(INSTALL, user=True)
    assert_repaired(lab, path, *parts)
    system.upgrade(lab)
    assert_installed(lab)


def test_doctor_mends_a_clash_and_installs_nothing(labs):
    path, *parts = APT_FAULTS["sources.list"]
    lab = with_driver(labs, UBUNTU)
    lab.run(INSTALL)
    lab.run(f"cp /site/nvidia.asc {OLD_KEY}")
    lab.write(path, "".join(parts))
    assert "Conflicting values" in lab.run("apt-get update", 100).err
    before = state(lab)
    lab.run("bash -lc 'cuda-wizard doctor'", 4, user=True)
    assert_same(state(lab), before)
    lab.run("bash -lc 'cuda-wizard doctor --fix --yes'", user=True)
    assert_repaired(lab, path, *parts)
    assert system.packages(lab) == before.packages
    lab.run("bash -lc 'cuda-wizard doctor'", user=True)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_doctor_finds_nothing_after_an_install_and_puts_nvcc_back_on_the_path(labs, name):
    lab = with_driver(labs, name)
    lab.run(INSTALL)
    system.forget_requests(lab)
    lab.run("bash -lc 'cuda-wizard doctor'", user=True)
    assert system.requests(lab) == []
    lab.run("rm /etc/profile.d/cuda-wizard.sh")
    assert "PATH" in lab.run("bash -lc 'cuda-wizard doctor'", 4, user=True).out
    lab.run("bash -lc 'cuda-wizard doctor --fix --yes'", user=True)
    assert system.active_nvcc(lab) == "12.6"


def test_a_keyring_package_for_another_release(labs):
    lab = with_driver(labs, "ubuntu-24.04")
    system.follow_nvidias_guide(lab, "ubuntu-20.04")
    lab.run(INSTALL)
    system.forget_requests(lab)
    system.upgrade(lab)
    assert_installed(lab)
    assert not [request for request in system.requests(lab) if "ubuntu2004" in request]


@pytest.mark.parametrize("deleted", ["/usr/share/keyrings/cuda-*", "/etc/apt/sources.list.d/cuda-*"])
def test_a_keyring_package_whose_files_were_deleted(labs, deleted):
    lab = with_driver(labs, UBUNTU)
    system.follow_nvidias_guide(lab, UBUNTU)
    lab.run(f"rm {deleted}")
    lab.run(INSTALL)
    system.upgrade(lab)
    assert_installed(lab)


def test_an_interrupted_dpkg_is_finished_first(labs):
    lab = with_driver(labs, UBUNTU)
    system.follow_nvidias_guide(lab, UBUNTU)
    gate = Gate(lab)
    by_hand = lab.start("apt-get -y install cuda-cudart-12-4")
    by_hand.wait_until(gate.is_reached, "dpkg ran the install script")
    by_hand.kill()
    by_hand.finish()
    gate.open()
    assert "dpkg was interrupted" in lab.run("apt-get -y install make", 100).err
    lab.run(f"{INSTALL} --cuda 12.6", user=True)
    assert_installed(lab)
    assert system.packages(lab)["cuda-cudart-12-4"] == "12.4.1-1"


@pytest.mark.parametrize(
    ("name", "path", "entry"),
    [
        (UBUNTU, "/etc/apt/sources.list.d/gone.list", "deb http://distro.lab/long-gone/ /\n"),
        (
            "rocky-9",
            "/etc/yum.repos.d/gone.repo",
            "[long-gone]\nname=long-gone\nbaseurl=https://distro.lab/long-gone\n",
        ),
    ],
    ids=["apt", "dnf"],
)
def test_an_unrelated_broken_source_is_named_and_left_alone(labs, name, path, entry):
    lab = with_driver(labs, name)
    lab.write(path, entry)
    if lab.uses_dnf:
        lab.run("dnf makecache", 1)
    else:
        lab.run("apt-get update", 100)
    assert "long-gone" in lab.run(INSTALL, user=True).text
    assert_installed(lab)
    assert lab.read(path) == entry
