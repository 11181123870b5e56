"""Machines with only what a minimal install or a base image has."""

import json

import pytest

from harness import redist, system
from harness.system import H100, INSTALL, assert_installed

SYSTEMS = ["ubuntu-24.04", "rocky-9"]
EXTRAS = {"curl", "gpg", "gnupg2", "jq", "xz", "xz-utils", "tar", "findutils", "util-linux", "diffutils", "pciutils"}
REBOOT = 5


def boot(labs, name, **hardware):
    lab = labs.boot(name, "--minimal", "--real-metadata", **hardware)
    assert lab.run("type -P gpg jq xz lspci" + (" tar find flock diff" if lab.uses_dnf else " curl"), 1).out == ""
    return lab, set(system.packages(lab))


def extras_since(lab, before):
    return EXTRAS & (set(system.packages(lab)) - before)


@pytest.mark.parametrize("name", [*SYSTEMS, "rhel-9"])
def test_the_default_install_needs_no_other_program(labs, name):
    lab, before = boot(labs, name, gpu=H100)
    lab.run(INSTALL, REBOOT, user=True)
    assert_installed(lab)
    assert lab.run("modinfo -F version nvidia").out.startswith("580.")
    assert extras_since(lab, before) == set()
    lab.run("cuda-wizard status; cuda-wizard report; cuda-wizard uninstall --yes --driver")
    assert set(system.packages(lab)) == before


@pytest.mark.parametrize("name, needed", [("ubuntu-24.04", {"curl"}), ("rocky-9", set()), ("rhel-9", {"gnupg2"})])
def test_the_script_installs_just_what_it_lacks(labs, name, needed):
    lab, before = boot(labs, name, gpu=H100)
    lab.run("cuda-wizard --dry-run > script; bash script", user=True)
    assert_installed(lab)
    assert extras_since(lab, before) == needed


@pytest.mark.parametrize("name, needed", [("ubuntu-24.04", {"curl"}), ("rocky-9", set())])
def test_the_dockerfile_does_too(labs, name, needed):
    lab, before = boot(labs, name)
    system.run_dockerfile(lab, lab.run(f"cuda-wizard export dockerfile --os {name} --gpu h100").out)
    assert_installed(lab)
    assert extras_since(lab, before) == needed


def test_a_script_that_unpacks_archives_gets_its_tools_or_names_them(labs):
    redist.pack(labs.out, "cuda", "11.8.0", "11.8.89", {"cuda_cudart": [redist.Entry("lib/libcudart.so.11.0", "stand-in")]})
    lab, before = boot(labs, "rocky-10", gpu=H100)
    lab.run("cp -r /out/compute /site/www")
    options = "--cuda 11.8 --cudnn none --profile runtime"
    lab.run(f"cuda-wizard --dry-run {options} --prefix ~/cuda > script", user=True)
    assert "need find; install it first" in lab.run("bash script", 3, user=True).text

    lab.run(f"cuda-wizard --dry-run {options} > script; bash script", user=True)
    assert lab.exists("/usr/local/cuda-11.8/lib/libcudart.so.11.0")
    assert extras_since(lab, before) == {"findutils", "util-linux", "jq", "tar", "xz"}


def test_a_bundle_with_no_copy_of_epels_key_is_checked_without_tar(labs):
    lab, _ = boot(labs, "rhel-9", gpu=H100)
    lab.run("cuda-wizard bundle /out/bundle --yes")
    manifest = labs.out / "bundle/bundle.json"
    contents = json.loads(manifest.read_text())
    del contents["files"]["epel.pub"]
    (labs.out / "bundle/epel.pub").unlink()
    manifest.write_text(json.dumps(contents, indent=2))
    lab.run(f"{INSTALL} --from /out/bundle", REBOOT)
    assert_installed(lab)
