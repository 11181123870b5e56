"""With dnf a hold moves before its packages, so a run that is cut off leaves the earlier versions hidden."""

import pytest

from harness import faults, system
from harness.driver import assert_one_whole_driver
from harness.faults import Fault, number_of_step
from harness.system import H100, INSTALL

SMALL = f"{INSTALL} --profile develop"
UNINSTALL = "cuda-wizard uninstall --yes"
OLDER, NEWER = "580.196.07", "620.70.06"
BEFORE, INSIDE = ("kill", 0), ("power", 2)


def cut_off(lab, command, title, moment):
    kind, depth = moment
    faults.run_with(lab, command, Fault(kind, number_of_step(lab, command, title), depth))
    assert faults.has_struck(lab)


def assert_uninstall_gives_back(lab, driver):
    lab.run(UNINSTALL)
    system.upgrade(lab)
    assert_one_whole_driver(lab, "NVIDIA", driver)
    lab.run("dnf -q check")
    lab.run(f"{UNINSTALL} --driver")
    lab.run("grep -r nvidia /etc/dnf", 1)


@pytest.mark.parametrize(
    ("name", "asked", "moment"),
    [
        pytest.param("rocky-9", "620", BEFORE, id="stream-before"),
        pytest.param("rocky-9", NEWER, INSIDE, id="stream-and-release-inside"),
        pytest.param("rocky-10", "620", INSIDE, id="locks-inside"),
        pytest.param("rocky-10", NEWER, BEFORE, id="release-before"),
    ],
)
def test_uninstall_after_a_switch_from_the_owners_driver(labs, name, asked, moment):
    lab = labs.boot(name, "--real-metadata", gpu=H100, driver=OLDER)
    cut_off(lab, f"{SMALL} --driver {asked}", "Install driver", moment)
    assert_uninstall_gives_back(lab, OLDER)


def test_uninstall_after_a_switch_to_an_older_branch(labs):
    lab = labs.boot("rocky-9", "--real-metadata", gpu=H100)
    lab.run(f"{SMALL} --driver 620", 5)
    cut_off(lab, f"{SMALL} --driver 580", "Install driver", INSIDE)
    assert_uninstall_gives_back(lab, NEWER)


def test_uninstall_leaves_a_stream_that_the_owner_has_chosen_since(labs):
    lab = labs.boot("rocky-9", "--real-metadata", gpu=H100)
    lab.run(SMALL, 5)
    lab.run("dnf -y module reset nvidia-driver; dnf -y module enable nvidia-driver:620-open")
    lab.run(UNINSTALL)
    lab.run("grep -x stream=620-open /etc/dnf/modules.d/nvidia-driver.module")


@pytest.mark.parametrize(("is_undone", "cudnn"), [(True, "9.13.0.50-1"), (False, "9.5.0.50-1")], ids=["uninstall", "again"])
def test_a_downgrade_of_the_owners_cudnn_ends_with_one_version(labs, is_undone, cudnn):
    lab = labs.boot("rocky-9", "--real-metadata", gpu=H100, driver=OLDER)
    system.follow_nvidias_guide(lab, "rocky-9")
    lab.run("dnf install -y libcudnn9-cuda-12-9.13.0.50 libcudnn9-devel-cuda-12-9.13.0.50")
    downgrade = f"{SMALL} --cuda 12.6 --cudnn 9.5.0"
    cut_off(lab, downgrade, "Install CUDA", INSIDE)
    lab.run(UNINSTALL if is_undone else downgrade)
    found = system.matching(lab, "libcudnn9-cuda", "libcudnn9-devel")
    assert found == {"libcudnn9-cuda-12": cudnn, "libcudnn9-devel-cuda-12": cudnn}
    lab.run("dnf -q check")
