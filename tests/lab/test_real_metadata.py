"""One whole driver from one origin, where the distribution's packages and NVIDIA's overlap as the real ones do."""

import pytest

from harness import redist, system
from harness.driver import PROPRIETARY, assert_one_whole_driver
from harness.system import H100, INSTALL, assert_same, state

REBOOT = 5
UBUNTUS = ["ubuntu-22.04", "ubuntu-24.04"]
UBUNTUS_580 = "580.178.04"
NVIDIAS_580 = {"ahead": "580.196.07", "level": UBUNTUS_580, "behind": "580.173.02"}


def boot(labs, name, *options, standing="ahead", driver=None):
    lab = labs.boot(name, f"--real-metadata={standing}", *options, gpu=H100, driver=driver)
    if name == "debian-13":
        redist.placeholder_cudnn(labs.out, "9.28.1.4", "cuda13")
        lab.run("cp -r /out/compute /site/www")
    return lab


def assert_lasting_driver(lab, *driver):
    assert_one_whole_driver(lab, *driver)
    system.upgrade(lab)
    assert_one_whole_driver(lab, *driver)
    assert system.active_nvcc(lab)


def assert_nothing_moved(lab, before):
    after = system.packages(lab)
    assert {name: after.get(name) for name in before} == before


@pytest.mark.parametrize("standing", NVIDIAS_580)
@pytest.mark.parametrize("name", UBUNTUS)
def test_a_fresh_ubuntu_gets_nvidias_driver(labs, name, standing):
    lab = boot(labs, name, standing=standing)
    lab.run(INSTALL, REBOOT)
    assert_lasting_driver(lab, "NVIDIA", NVIDIAS_580[standing])


@pytest.mark.parametrize("standing", NVIDIAS_580)
@pytest.mark.parametrize("name", UBUNTUS)
def test_a_fresh_ubuntu_with_secure_boot_gets_ubuntus_signed_driver(labs, name, standing):
    lab = boot(labs, name, "--secure-boot", standing=standing)
    lab.run(INSTALL, REBOOT)
    assert_lasting_driver(lab, "Ubuntu", UBUNTUS_580)
    assert lab.run("modinfo -F signer nvidia").out.startswith("Canonical")


@pytest.mark.parametrize(
    ("name", "version"),
    [("debian-12", "580.196.07"), ("debian-13", "620.70.06"), ("rocky-9", "580.196.07"), ("rocky-10", "580.196.07")],
)
def test_other_fresh_systems_get_nvidias_driver(labs, name, version):
    lab = boot(labs, name)
    lab.run(INSTALL, REBOOT)
    assert_lasting_driver(lab, "NVIDIA", version)


@pytest.mark.parametrize("options", [(), ("--secure-boot",)], ids=["plain", "secure-boot"])
@pytest.mark.parametrize("standing", NVIDIAS_580)
@pytest.mark.parametrize("name", UBUNTUS)
def test_ubuntus_driver_stays_beside_nvidias_packages_of_the_same_names(labs, name, standing, options):
    lab = boot(labs, name, *options, standing=standing, driver=UBUNTUS_580)
    # NVIDIA has a newer one, which an upgrade must not take.
    system.install(lab, "dkms")
    before = system.packages(lab)
    lab.run(INSTALL)
    assert_lasting_driver(lab, "Ubuntu", UBUNTUS_580)
    assert_nothing_moved(lab, before)


@pytest.mark.parametrize(
    ("name", "driver"),
    [
        ("ubuntu-22.04", ("Ubuntu", "535.309.01", PROPRIETARY)),
        ("debian-12", ("Debian", "535.261.03", PROPRIETARY)),
        ("rocky-9", ("NVIDIA", "580.196.07")),
        ("rocky-10", ("NVIDIA", "580.196.07")),
    ],
    ids=lambda value: value if isinstance(value, str) else value[1],
)
def test_a_working_driver_stays_and_nothing_else_moves(labs, name, driver):
    lab = boot(labs, name, driver=driver[1])
    if name == "debian-12":
        system.install(lab, "nvidia-opencl-icd")
    before = system.packages(lab)
    lab.run(INSTALL)
    assert_lasting_driver(lab, *driver)
    assert_nothing_moved(lab, before)


def test_debian_13s_own_driver_is_too_old_and_the_refusal_names_the_way_on(labs):
    lab = boot(labs, "debian-13", driver="550.163.01")
    before = state(lab)
    assert "--driver upgrade" in lab.run(INSTALL, 3).text
    assert_same(state(lab), before)
    assert_one_whole_driver(lab, "Debian", "550.163.01", PROPRIETARY)
    lab.run(f"{INSTALL} --driver upgrade", REBOOT)
    assert_lasting_driver(lab, "NVIDIA", "620.70.06")
