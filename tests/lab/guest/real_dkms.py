"""Puts Debian's real DKMS, kernel headers, compiler and kmod on offer, in place of their stand-ins."""

import shutil
from pathlib import Path

from distro import KERNELS, kernel_images
from identity import System
from packages import DEBIAN, NVIDIA, SITE, Publisher
from publishing import index_debs, publish, split_stanzas, use_site_keys

POOL = Path("/pool")


def kernel() -> str:
    """The release that the pool's headers are for."""
    return (POOL / "kernel").read_text().split()[0]


def offer(system: System) -> None:
    use_site_keys()
    for pattern in (f"linux-*-{KERNELS['debian']}_*", "linux-image-*", "gcc-*", "g++-*"):
        for stand_in in system.own_folder.glob(pattern):
            stand_in.unlink()
    release, version = (POOL / "kernel").read_text().split()
    publish(system.own_folder, kernel_images(release, "amd64", version), "deb", DEBIAN)
    replace_stand_ins(system.own_folder, POOL / "distribution", DEBIAN)
    replace_stand_ins(system.nvidia_folder, POOL / "nvidia", NVIDIA)
    # DKMS runs depmod only where a kernel's package has left these.
    for name in ("dep", "order", "builtin", "builtin.modinfo"):
        Path("/lib/modules", release, f"modules.{name}").touch()
    # It also deletes them once a kernel has no module left. To depmod, any ELF file will do for one.
    shutil.copy(SITE / "nvml.so", Path("/lib/modules", release, "stand-in.ko"))
    # These would hide the real ones. modprobe stays a stand-in, because the kernel is the host's.
    for name in ("dkms", "depmod"):
        Path("/usr/local/bin", name).unlink()
    # The real one would take the host's release for the running one. A later -k wins.
    Path("/usr/local/bin/modinfo").write_text(f'#!/bin/sh\nexec /sbin/modinfo -k {release} "$@"\n')


def replace_stand_ins(folder: Path, real: Path, publisher: Publisher) -> None:
    for deb in real.glob("*.deb"):
        for stand_in in folder.glob(f"{deb.name.split('_')[0]}_*"):
            stand_in.unlink()
        (folder / deb.name).symlink_to(deb)
    index_debs(folder, split_stanzas((real / "Packages").read_text()), publisher)
