"""What is installed when the repository, the machine or the user has other ideas than the catalog."""

import pytest

from harness import system
from harness.system import INSTALL, ONE_OF_EACH, assert_installed, assert_same, state, with_driver

on_both = pytest.mark.parametrize("name", ONE_OF_EACH)


@on_both
def test_the_nearest_cudnn_stands_in_for_a_missing_one_unless_it_was_named(labs, name):
    lab = with_driver(labs, name)
    system.stage(lab, f"withdraw {system.repository(name)} '*cudnn*9.5.0*'")
    before = state(lab)
    lab.run(f"{INSTALL} --cudnn 9.5.0", 3)
    assert_same(state(lab), before)
    assert "9.5.1" in lab.run(INSTALL).text
    assert_installed(lab, cudnn="9.5.1.17")


@on_both
def test_a_missing_toolkit_is_refused_with_those_that_are_there(labs, name):
    lab = with_driver(labs, name)
    system.stage(lab, f"withdraw {system.repository(name)} '*12.6.[13]*'")
    before = state(lab)
    refusal = lab.run(INSTALL, 3).err
    assert "12.6" in refusal and "12.5" in refusal and "12.8" in refusal
    assert_same(state(lab), before)


@on_both
def test_a_cudnn_installed_on_purpose_stays(labs, name):
    lab = with_driver(labs, name)
    advice = lab.run(INSTALL).text
    assert "System upgrades will keep cuDNN at 9.5.0." in advice
    if lab.uses_dnf:
        lab.run("dnf versionlock delete 'libcudnn9*'")
        system.install(lab, "libcudnn9-{,devel-}cuda-12-9.5.1.17")
    else:
        system.install(lab, "libcudnn9-{,dev-}cuda-12=9.5.1.17-1")
        system.upgrade(lab)
    lab.run(INSTALL)
    system.upgrade(lab)
    assert_installed(lab, cudnn="9.5.1.17")


@on_both
def test_cudnn_goes_down_and_changes_flavour_only_on_request(labs, name):
    lab = with_driver(labs, name)
    lab.run(f"{INSTALL} --cuda 12.6 --cudnn 9.10.2")
    lab.run(INSTALL)
    assert_installed(lab, "12.6", "9.10.2.21")
    lab.run(f"{INSTALL} --cudnn 9.5.0")
    assert_installed(lab, "12.6", "9.5.0.50")
    lab.run(f"{INSTALL} --cuda 11.8")
    system.upgrade(lab)
    assert_installed(lab, "11.8", "9.5.0.50")
    assert not [package for package in system.matching(lab, "cudnn") if package.endswith("cuda-12")]


def test_a_held_cudnn_gives_way_to_one_that_is_asked_for(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    system.follow_nvidias_guide(lab, "ubuntu-22.04")
    system.install(lab, "cudnn9-cuda-12")
    lab.run("apt-mark hold libcudnn9-cuda-12 libcudnn9-dev-cuda-12")
    lab.run(f"{INSTALL} --cuda 12.6 --cudnn 9.5.0")
    assert_installed(lab)


@on_both
def test_a_second_toolkit_joins_the_first_and_use_switches(labs, name):
    lab = labs.boot(name, gpu=system.H100, driver="580.196.07" if name == "rocky-9" else "580.95.05")
    lab.run(INSTALL)
    lab.run(f"{INSTALL} --cuda 13.0")
    assert_installed(lab, "13.0", "9.13.0.50")
    assert "cuDNN" in lab.run("cuda-wizard use 12.6 --yes", user=True).text
    assert system.active_nvcc(lab) == "12.6"
    assert "release 12.6" in lab.run('eval "$(cuda-wizard env)"; nvcc --version', user=True).out
    lab.run("cuda-wizard use 12.4 --yes", 3)
    system.upgrade(lab)
    assert system.active_nvcc(lab) == "12.6"


@on_both
def test_profiles_add_up(labs, name):
    lab = with_driver(labs, name)
    lab.run(f"{INSTALL} --profile runtime")
    assert {"libcublas-12-6", "libcudnn9-cuda-12"} <= system.packages(lab).keys()
    assert system.matching(lab, "nvcc", "libcudnn9-dev") == {}
    lab.run(f"{INSTALL} --profile develop --static")
    assert {"cuda-nvcc-12-6", "libcudnn9-static-cuda-12"} <= system.packages(lab).keys()
    assert system.matching(lab, "visual-tools") == {}


@on_both
def test_cudnn_8_is_installed_in_the_toolkits_flavour(labs, name):
    lab = with_driver(labs, name)
    lab.run(f"{INSTALL} --cuda 11.8 --cudnn 8.9.7")
    system.upgrade(lab)
    assert system.packages(lab)["libcudnn8"].replace("+", ".") == "8.9.7.29-1.cuda11.8"


@pytest.mark.parametrize(
    ("name", "cuda", "cudnn"), [("ubuntu-20.04", "12.6", "9.5.0.50"), ("ubuntu-26.04", "13.5", "9.28.1.4")]
)
def test_an_image_build_with_no_gpu_gets_no_driver(labs, name, cuda, cudnn):
    lab = labs.boot(name)
    lab.run(f"{INSTALL} --gpu h100")
    assert_installed(lab, cuda, cudnn)
    assert system.matching(lab, "nvidia") == {}


def test_a_removal_that_the_plan_did_not_announce_stops_the_run(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    control = "Package: precious\nVersion: 1\nArchitecture: all\nConflicts: cuda-nvcc-12-6\nDescription: in the way\n"
    lab.write("/tmp/precious/DEBIAN/control", control)
    lab.run("dpkg-deb -b /tmp/precious; dpkg -i /tmp/precious.deb")
    before = system.packages(lab)
    assert "precious" in lab.run(INSTALL, 3).err
    assert system.packages(lab) == before
