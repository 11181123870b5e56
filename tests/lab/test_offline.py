"""Installing on a machine that cannot reach NVIDIA, from a bundle or from NVIDIA's local installers."""

import re
from hashlib import sha256

import pytest

from harness import system
from harness.system import H100, INSTALL, ONE_OF_EACH, assert_installed, assert_same, state, with_driver

FROM = f"{INSTALL} --from /out/bundle"
on_both = pytest.mark.parametrize("name", ONE_OF_EACH)


def make_bundle(lab, flags=""):
    lab.run("rm /etc/sudoers.d/tester")
    before = state(lab)
    lab.run(f"cuda-wizard bundle /out/bundle --yes {flags}", user=True)
    assert_same(state(lab), before)


def unplug(lab):
    lab.run("rm -r /site/www/*")
    return lab


@on_both
def test_a_bundle_installs_on_a_fresh_twin_with_no_servers(labs, name):
    lab = labs.boot(name, gpu=H100)
    make_bundle(lab)
    lab.run(INSTALL, 5)
    online = system.packages(lab)
    twin = unplug(labs.boot(name, gpu=H100))
    twin.run(FROM, 5, user=True)
    assert_installed(twin)
    assert system.packages(twin) == online
    assert system.requests(twin) == []


@on_both
def test_a_bundle_for_a_described_machine_has_what_that_one_lacks(labs, name):
    with_driver(labs, name).run("cuda-wizard detect --json > /out/machine.json", user=True)
    lab = labs.boot(name)
    system.install(lab, "gcc-c++ zlib" if lab.uses_dnf else "build-essential")
    make_bundle(lab, "--machine /out/machine.json")
    target = unplug(with_driver(labs, name))
    target.run(FROM, user=True)
    assert_installed(target)


@on_both
def test_a_missing_or_altered_file_is_named_before_any_change(labs, name):
    make_bundle(with_driver(labs, name))
    twin = unplug(with_driver(labs, name))
    before = state(twin)
    [package] = (labs.out / "bundle").rglob("cuda-nvcc-12-6*")
    original = package.read_bytes()
    package.unlink()
    assert package.name in twin.run(FROM, 3).err
    package.write_bytes(original.replace(b"stand-in", b"STAND-IN"))
    assert package.name in twin.run(FROM, 3).err
    assert_same(state(twin), before)

    # With the bundle's own checksum list made to agree, only NVIDIA's signature gives it away.
    listing = labs.out / "bundle/bundle.json"
    honest = listing.read_text()
    assert sha256(original).hexdigest() in honest
    listing.write_text(honest.replace(sha256(original).hexdigest(), sha256(package.read_bytes()).hexdigest()))
    assert package.name in twin.run(FROM, 3).err
    assert_same(state(twin), before)

    listing.write_text(honest)
    package.write_bytes(original)
    twin.run(FROM)
    assert_installed(twin)


@on_both
def test_a_bundle_is_checked_against_the_pins_and_not_only_against_itself(labs, name):
    make_bundle(with_driver(labs, name))
    twin = unplug(with_driver(labs, name, "--real-pins"))
    before = state(twin)
    assert "key" in twin.run(FROM, 3).err
    assert_same(state(twin), before)


def test_a_bundle_for_another_release_is_refused(labs):
    make_bundle(with_driver(labs, "ubuntu-22.04"))
    other = unplug(with_driver(labs, "ubuntu-24.04"))
    before = state(other)
    assert re.search(r"22\.?04", other.run(FROM, 3).err)
    assert_same(state(other), before)


@on_both
def test_local_installers_give_the_versions_and_the_packages(labs, name):
    system.stage(labs.boot(name), f"local-installers {system.repository(name)} /out")
    installers = sorted(labs.out.iterdir())
    lab = with_driver(labs, name)
    lab.run("rm -r /site/www/compute")
    lab.run(INSTALL + "".join(f" --from /out/{path.name}" for path in installers), user=True)
    assert_installed(lab, "12.6", "9.5.1.17")
    system.upgrade(lab)
    assert not [request for request in system.requests(lab) if "/compute/" in request]


def test_a_bundle_whose_modules_cannot_run_the_card_changes_nothing(labs):
    lab = labs.boot("ubuntu-24.04", gpu=system.GTX_1080_TI)
    lab.run("cuda-wizard bundle /tmp/bundle --yes --gpu rtx4090 --cuda none")
    before = system.state(lab)
    assert "do not run Pascal" in lab.run("cuda-wizard --yes --from /tmp/bundle", 3).text
    system.assert_same(system.state(lab), before)
