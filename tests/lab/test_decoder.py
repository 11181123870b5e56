"""The wizard as dpkg's decoder, with this system's dpkg and with a real old one."""

import base64
import os

import pytest

from harness import batches, real_parts, system
from harness.system import INSTALL

AS_DECODER = "mkdir -p /opt/shim; cp /usr/local/bin/cuda-wizard /opt/shim/dpkg-deb"
WITH_DECODER = "PATH=/opt/shim:$PATH"
BUILD = """mkdir -p tree/DEBIAN tree/opt/sample
printf 'Package: sample\\nVersion: 1\\nArchitecture: all\\nMaintainer: x\\nDescription: x\\n' > tree/DEBIAN/control
for n in $(seq 40); do (head -c 50000 /dev/urandom; seq 20000) > tree/opt/sample/$n; done
for kind in xz gzip zstd none; do dpkg-deb -Z$kind -b tree $kind.deb; done"""


def with_data(lab, path, data):
    """Writes `xz.deb` again with other bytes as its last member."""
    package = base64.b64decode(lab.run("base64 xz.deb").out)
    start = package.index(b"data.tar.xz")
    changed = data(package[start + 60 :][: int(package[start + 48 : start + 58])])
    header = package[start : start + 48] + f"{len(changed):<10}`\n".encode()
    lab.write(path, package[:start] + header + changed + b"\n" * (len(changed) % 2))


def use_old_dpkg(labs, lab):
    (labs.out / "dpkg.deb").write_bytes(real_parts.old_dpkg().read_bytes())
    lab.run("dpkg-deb -x /out/dpkg.deb /tmp/old; cp /tmp/old/usr/bin/dpkg* /usr/bin/")
    assert "version 1.20." in lab.run("dpkg --version").out


def test_it_gives_the_same_stream_as_dpkg_deb_and_passes_all_else_on(labs):
    lab = labs.boot("ubuntu-22.04")
    lab.run(f"{AS_DECODER}; {BUILD}")
    for arguments in [*(f"--fsys-tarfile {kind}.deb" for kind in ("xz", "gzip", "zstd", "none")), "--field xz.deb", "--version"]:
        lab.run(f"cmp <({WITH_DECODER} dpkg-deb {arguments}) <(dpkg-deb {arguments})")
    assert "not a Debian format archive" in lab.run(f"{WITH_DECODER} dpkg-deb --fsys-tarfile /etc/passwd", 2).err
    # With no other dpkg-deb in reach, this shows who decodes.
    lab.run("cmp <(PATH=/opt/shim dpkg-deb --fsys-tarfile xz.deb) <(dpkg-deb --fsys-tarfile xz.deb)")


@pytest.mark.parametrize("is_old", [False, True], ids=["dpkg-1.21", "dpkg-1.20"])
def test_any_damage_fails_the_package(labs, is_old):
    lab = labs.boot("ubuntu-22.04")
    lab.run(f"{AS_DECODER}; {BUILD}")
    if is_old:
        use_old_dpkg(labs, lab)
    damages = {
        "half": lambda data: data[: len(data) // 2],
        "no-footer": lambda data: data[:-12],
        "empty": lambda data: b"",
        "changed": lambda data: data[:900_000] + os.urandom(8) + data[900_008:],
        "two-streams": lambda data: data + data,
    }
    for name, damage in damages.items():
        with_data(lab, f"/root/{name}.deb", damage)
    lab.run("head -c -1000 xz.deb > cut.deb")
    for name in [*damages, "cut"]:
        assert "cannot be decoded" in lab.run(f"{WITH_DECODER} dpkg -i {name}.deb", 1).err, name
        assert not lab.exists("/opt/sample/1"), name
    lab.run(f"{WITH_DECODER} dpkg -i xz.deb; diff -r tree/opt/sample /opt/sample")


def test_a_whole_install_with_debian_11s_dpkg_is_decoded_by_the_wizard(labs):
    lab = batches.weighty(labs, "ubuntu-20.04")
    use_old_dpkg(labs, lab)
    lab.run("mv /usr/bin/dpkg-deb /usr/libexec/")
    lab.write("/usr/bin/dpkg-deb", '#!/bin/sh\necho "$*" >> /run/lab/dpkg-deb.log\nexec /usr/libexec/dpkg-deb "$@"\n', "755")
    lab.run(INSTALL)
    system.assert_installed(lab)
    heavy = lab.run("ls /opt/ballast").out.split()
    left_to_dpkg = [line for line in lab.read("/run/lab/dpkg-deb.log").splitlines() if "--fsys-tarfile" in line]
    assert len(heavy) == 4 and left_to_dpkg
    assert not [line for line in left_to_dpkg if any(f"{name}_" in line for name in heavy)]
    assert lab.run(f"dpkg --verify {' '.join(heavy)}").out == ""
