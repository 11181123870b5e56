"""The exports, run by the real tools where a lab can hold them."""

import re

import pytest

from harness import system
from harness.system import INSTALL, ONE_OF_EACH, assert_installed

PLAY = "ansible-playbook --inventory localhost, --connection local /tmp/play.yml"


def export(lab, form, name, flags=""):
    return lab.run(f"cuda-wizard export {form} --os {name} --gpu h100 {flags}", user=True).out


def changes(result):
    return int(re.search(r"changed=(\d+)", result.out)[1])


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_playbook_installs_and_then_reports_no_change(labs, name):
    lab = labs.boot(name, "--tools", gpu=system.H100)
    lab.write("/tmp/play.yml", export(lab, "ansible", name))
    lab.run("rm /etc/debian_version")
    play = f"{PLAY} -e ansible_python_interpreter=/usr/bin/python3"
    assert changes(lab.run(play)) > 0
    assert_installed(lab)
    assert lab.run("modinfo -F version nvidia").out.startswith("580.")
    second = lab.run(play)
    assert changes(second) == 0, second.out


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_cloud_init_accepts_the_user_data_and_its_commands_install(labs, name):
    lab = labs.boot(name, "--tools", gpu=system.H100)
    lab.write("/tmp/user-data", export(lab, "cloud-init", name))
    assert "Valid" in lab.run("cloud-init schema --config-file /tmp/user-data").out
    lab.run("python3 /lab/guest/user_data.py /tmp/user-data")
    assert_installed(lab)


@pytest.mark.parametrize("name", ["ubuntu-22.04", "debian-12", "rocky-9"])
def test_the_dockerfile_installs_the_same_packages_as_yes(labs, name):
    lab = labs.boot(name)
    lab.run(f"touch /.dockerenv; {INSTALL} --gpu h100")
    by_yes = system.packages(lab)

    lab = labs.boot(name)
    instructions = system.run_dockerfile(lab, export(lab, "dockerfile", name))
    assert system.packages(lab) == by_yes
    variables = "; ".join(f"export {line[4:]}" for line in instructions if line.startswith("ENV "))
    assert "release 12.6" in lab.run(f"{variables}; nvcc --version").out
    assert lab.run("find /var/cache /var/lib/apt/lists -name '*.deb' -o -name '*.rpm' -o -name '*Packages*'").out == ""
