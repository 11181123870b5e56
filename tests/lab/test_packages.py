"""The release files that `.ci/package` leaves in dist/, installed as a user would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import system
from harness.environments import UV
from harness.machine import FOLDER
from harness.system import INSTALL, assert_installed, with_driver

DIST = FOLDER.parent.parent / "dist"
# A packaged binary keeps NVIDIA's real pins, so the lab's key has to be named.
FROM_MIRROR = f"{INSTALL} --mirror https://mirror.lab --key /site/nvidia.asc"
EXTRAS = ["bash-completion/completions/cuda-wizard", "fish/vendor_completions.d/cuda-wizard.fish"]

pytestmark = pytest.mark.skipif(not (DIST / "SHA256SUMS").exists(), reason="dist/ is absent: run .ci/package first")


def with_dist(labs, name):
    shutil.copytree(DIST, labs.out / "dist")
    lab = with_driver(labs, name)
    lab.run("rm /usr/local/bin/cuda-wizard; cd /out/dist; sha256sum --check SHA256SUMS")
    return lab


def add_glibc(lab, version):
    """The lab's C library is Debian's, which rpm knows nothing of."""
    spec = f"Name: glibc\nVersion: {version}\nRelease: 1\nSummary: stand-in\nLicense: MIT\n%description\n%files\n"
    lab.write("/tmp/glibc.spec", spec)
    lab.run(f"rpmbuild --quiet -bb -D '_rpmdir /tmp' /tmp/glibc.spec; rpm -U /tmp/*/glibc-{version}-1.*.rpm")


def assert_complete(lab, prefix):
    for path in EXTRAS:
        assert "--dry-run" in lab.read(f"{prefix}/share/{path}").replace("-l dry-run", "--dry-run")
    assert lab.run(f"cat {prefix}/share/zsh/*/_cuda-wizard").out.startswith("#compdef cuda-wizard")
    assert ".TH" in lab.run(f"zcat {prefix}/share/man/man1/cuda-wizard.1.gz").out
    assert lab.exists(f"{prefix}/share/doc/cuda-wizard/LICENSE-MIT")


@pytest.mark.parametrize("name", ["ubuntu-24.04", "debian-12"])
def test_the_deb_installs_cuda(labs, name):
    lab = with_dist(labs, name)
    system.install(lab, "/out/dist/*amd64.deb")
    assert lab.run("dpkg --verify cuda-wizard").out == ""
    assert_complete(lab, "/usr")
    lab.run(FROM_MIRROR, user=True)
    lab.run("apt-get -y remove cuda-wizard")
    assert not lab.exists("/usr/bin/cuda-wizard")
    assert_installed(lab)


@pytest.mark.parametrize("name", ["rhel-8", "rocky-9"])
def test_the_rpm_installs_cuda(labs, name):
    lab = with_dist(labs, name)
    add_glibc(lab, "2.28")
    system.install(lab, "/out/dist/*x86_64.rpm")
    assert "ca-certificates" in system.packages(lab)
    lab.run("rpm --verify cuda-wizard")
    assert_complete(lab, "/usr")
    lab.run(FROM_MIRROR, user=True)
    lab.run("dnf -y remove cuda-wizard")
    assert not lab.exists("/usr/bin/cuda-wizard")
    assert_installed(lab)


def test_the_rpm_is_refused_where_it_could_not_start(labs):
    lab = with_dist(labs, "rhel-8")
    add_glibc(lab, "2.17")
    assert "glibc >= 2.28" in lab.run("dnf -y install /out/dist/*x86_64.rpm", 1).text


def test_the_tarball_unpacks_into_usr_local(labs):
    lab = with_dist(labs, "ubuntu-22.04")
    lab.run("tar -xf /out/dist/*x86_64*.tar.gz -C /usr/local --strip-components 1 --keep-directory-symlink")
    assert_complete(lab, "/usr/local")
    assert "cuda-toolkit-12-6" in lab.run("cuda-wizard --dry-run", user=True).out


@pytest.mark.parametrize("tool", ["uvx", "pip"])
def test_the_wheel_installs_cuda_from_a_users_private_folder(labs, tool):
    [pip] = Path(sys.executable).parent.parent.glob("lib/*/site-packages/pip")
    shutil.copytree(pip, labs.out / "python/pip")
    for program in (UV, UV.with_name("uvx")):
        shutil.copy(program, labs.out)
    lab = with_dist(labs, "ubuntu-24.04")
    lab.run("chmod 700 /home/tester")
    wheel = "/out/dist/*x86_64.whl"
    if tool == "uvx":
        start = f"/out/uvx --offline --from {wheel} "
    else:
        start = f"PYTHONPATH=/out/python python3 -m pip install --user --no-index --break-system-packages {wheel}; ~/.local/bin/"
    lab.run(f"mkdir empty; cd empty; {start}{FROM_MIRROR}", user=True)
    assert_installed(lab)


@pytest.mark.skipif(not os.environ.get("CARGO_INSTALL"), reason="it builds everything again: set CARGO_INSTALL")
def test_cargo_installs_it_from_git(labs):
    repository = DIST.parent.resolve().as_uri()
    subprocess.run(["cargo", "install", "--locked", "--git", repository, "--root", labs.out], cwd=labs.out, check=True)
    lab = with_dist(labs, "ubuntu-24.04")
    lab.run(f"/out/bin/{FROM_MIRROR}", user=True)
    assert_installed(lab)
