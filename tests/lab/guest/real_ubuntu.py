"""Ubuntu's own driver packages, with the relations that its archive gives them."""

from collections.abc import Iterator

from distro import KERNELS, common_debs, kernel_debs
from driver_files import firmware, placeholder_module, programs, with_dkms_source, with_nvml
from packages import Package, numbers

DRIVERS = ["535.309.01", "580.178.04", "595.71.05"]
DKMS = {"22.04": "2.8.7-2ubuntu2.2", "24.04": "3.0.11-1ubuntu13"}
KERNEL_BUILD = "6.8.0-45.45"


class Edition:
    """One release of the driver, as its desktop or its `-server` packages."""

    def __init__(self, upstream: str, server: str, release: str) -> None:
        self.upstream = upstream
        self.version = f"{upstream}-0ubuntu0.{release}.1"
        self.suffix = f"-{numbers(upstream)[0]}{server}"
        self.common = f"nvidia-kernel-common{self.suffix}-{upstream}"
        self.firmware = f"nvidia-firmware{self.suffix}-{upstream}"

    def part(self, stem: str, depends: list[str], roles: str = "", end: str = "") -> Package:
        """Of the packages that have one role, only one can be installed."""
        package = Package(
            stem + self.suffix + end, self.version, depends, source=f"nvidia-graphics-drivers{self.suffix}"
        )
        package.provides = roles.split()
        package.conflicts = roles.split()
        return package

    def same(self, stems: str, end: str = "") -> list[str]:
        return [f"{stem}{self.suffix}{end} = {self.version}" for stem in stems.split()]

    def at_least(self, stem: str) -> str:
        return f"{stem}{self.suffix} >= {self.upstream}"

    def any_revision(self, stem: str, end: str = "") -> list[str]:
        name = stem + self.suffix + end
        return [f"{name} <= {self.upstream}-1", f"{name} >= {self.upstream}"]


def packages(release: str) -> list[Package]:
    found = [
        *common_debs(),
        *kernel_debs(KERNELS["deb"], "generic"),
        Package("dkms", DKMS[release], any_arch=True),
        Package("libnvidia-egl-wayland1", "1:1.1.13-1build1", source="egl-wayland"),
        Package("libnvidia-egl-gbm1", "1.1.2-1"),
        Package("ocl-icd-libopencl1", "2.3.2-1build1"),
        Package("nvidia-settings", "510.47.03-0ubuntu4"),
        Package("nvidia-prime", "0.8.17.2", any_arch=True),
    ]
    for upstream in DRIVERS:
        desktop, server = Edition(upstream, "", release), Edition(upstream, "-server", release)
        for edition, other in ((desktop, server), (server, desktop)):
            found += [firmware_package(edition, other), *user_space(edition)]
            for end in ("", "-open"):
                found += [*built_by_dkms(edition, end), *signed_modules(edition, end)]
        found += nvswitch(desktop, server)
    return found


def firmware_package(edition: Edition, other: Edition) -> Package:
    """It declares its clash with Ubuntu's other edition, but not with NVIDIA's package of the same file."""
    package = edition.part("nvidia-firmware", [], end=f"-{edition.upstream}")
    package.files = firmware(edition.upstream)
    package.conflicts = [other.firmware]
    return package


def user_space(edition: Edition) -> Iterator[Package]:
    part, common = edition.part, edition.common
    for stem in ("libnvidia-common", "libnvidia-extra", "libnvidia-fbc1"):
        yield part(stem, [common], stem)
    yield part("libnvidia-cfg1", [common], "libnvidia-cfg1-any")
    yield part("libnvidia-decode", [common, *edition.same("libnvidia-compute")], "libnvidia-decode")
    yield part("libnvidia-encode", [common, edition.at_least("libnvidia-decode")], "libnvidia-encode")
    yield part(
        "nvidia-compute-utils", [f"libnvidia-compute{edition.suffix}"], "nvidia-compute-utils nvidia-persistenced"
    )
    yield part("xserver-xorg-video-nvidia", edition.same("libnvidia-cfg1"), "xorg-driver-binary nvidia-driver-binary")

    kernel_common = part("nvidia-kernel-common", [edition.firmware], "nvidia-kernel-common")
    kernel_common.provides.append(common)
    yield kernel_common

    compute = part("libnvidia-compute", [common, "ocl-icd-libopencl1"], "libnvidia-compute nvidia-opencl-icd")
    libraries = ("libcuda.so.1", "libcuda1", "libnvidia-ml.so.1", "libnvidia-ml1")
    compute.provides += ["opencl-icd", *(f"{name} = {edition.version}" for name in libraries)]
    yield with_nvml(compute)

    needs = [
        common,
        f"libnvidia-common{edition.suffix}",
        edition.at_least("libnvidia-compute"),
        "libnvidia-egl-wayland1",
    ]
    graphics = part("libnvidia-gl", needs, "libnvidia-gl")
    graphics.conflicts.append("libnvidia-egl-gbm1")
    yield graphics

    utils = part("nvidia-utils", [common, edition.at_least("libnvidia-compute")], "nvidia-utils nvidia-smi")
    utils.files = programs("nvidia-smi nvidia-debugdump nvidia-bug-report.sh")
    yield utils


def built_by_dkms(edition: Edition, end: str) -> Iterator[Package]:
    part, suffix = edition.part, edition.suffix + end
    common = edition.any_revision("nvidia-kernel-common")
    yield part("nvidia-kernel-source", [], "nvidia-kernel-source", end)

    needs = ["dkms", *edition.any_revision("nvidia-kernel-source", end), *common]
    needs += [] if end else [edition.firmware]
    yield with_dkms_source(part("nvidia-dkms", needs, "nvidia-dkms-kernel", end))

    headless = [*common, *edition.same("nvidia-kernel-source", end)]
    headless += edition.same("libnvidia-compute nvidia-compute-utils libnvidia-cfg1")
    yield part("nvidia-headless-no-dkms", headless, end=end)
    yield part("nvidia-headless", [f"nvidia-headless-no-dkms{suffix}", f"nvidia-dkms{suffix}"], "nvidia-headless", end)

    desktop = edition.same("libnvidia-gl libnvidia-extra libnvidia-decode libnvidia-encode libnvidia-fbc1")
    desktop += edition.same("nvidia-utils xserver-xorg-video-nvidia")
    driver = part("nvidia-driver", [*edition.any_revision("nvidia-dkms", end), *headless, *desktop], end=end)
    driver.recommends = [] if "server" in suffix else ["nvidia-settings", "nvidia-prime >= 0.8"]
    yield driver


def signed_modules(edition: Edition, end: str) -> Iterator[Package]:
    """They have the kernel's version, and take the place of the DKMS package."""
    kernel, suffix = KERNELS["deb"], edition.suffix + end
    module = placeholder_module(edition.upstream, "open" if end else "proprietary")
    for_kernel = Package(
        f"linux-modules-nvidia{suffix}-{kernel}",
        KERNEL_BUILD,
        [f"linux-image-{kernel} | linux-image-unsigned-{kernel}", *edition.any_revision("nvidia-kernel-common")],
        {
            f"/usr/lib/modules/{kernel}/kernel/nvidia{suffix}/nvidia.ko": module
            + "signer:Canonical Ltd. Kernel Module Signing\n"
        },
        source="linux-restricted-signatures",
    )
    yield for_kernel
    yield Package(
        f"linux-modules-nvidia{suffix}-generic",
        KERNEL_BUILD,
        [f"{for_kernel.name} = {KERNEL_BUILD}", edition.at_least("nvidia-kernel-common")],
        provides=[f"nvidia-dkms{suffix} = {edition.version}", "nvidia-prebuilt-kernel"],
        source="linux-restricted-modules",
    )


def nvswitch(desktop: Edition, server: Edition) -> Iterator[Package]:
    """They are named like the desktop edition, yet need the server edition."""
    for stem in ("nvidia-fabricmanager", "libnvidia-nscq", "nvidia-imex"):
        package = desktop.part(stem, [server.common], stem)
        package.source = stem.replace("nvidia-fabricmanager", "fabric-manager") + desktop.suffix
        yield package
