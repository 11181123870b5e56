"""Debian's own driver packages, with the relations that its archive gives them. Most graphics libraries are left out."""

from collections.abc import Iterator

from distro import KERNELS, common_debs, kernel_debs
from driver_files import firmware, programs, with_dkms_source, with_nvml
from packages import Package, exactly, numbers

DRIVERS = {"12": "535.261.03-1", "13": "550.163.01-2"}
DKMS = {"12": "3.0.10-8+deb12u1", "13": "3.2.2-1~deb13u1"}
SOURCE = "nvidia-graphics-drivers"
CLEANUP = "nvidia-installer-cleanup"


def packages(release: str) -> list[Package]:
    version = DRIVERS[release]
    return [
        *common_debs(),
        *kernel_debs(KERNELS["debian"], "amd64"),
        Package("dkms", DKMS[release], any_arch=True),
        Package("ocl-icd-libopencl1", "2.3.1-1", provides=["libopencl1"]),
        *helpers(version),
        *modules(version),
        *user_space(version),
    ]


def helpers(version: str) -> Iterator[Package]:
    """These have sources of their own, and most have versions that say nothing about the driver."""
    support = "20240109+1"
    yield Package(CLEANUP, support, conflicts=["nvidia-driver-binary"], source="nvidia-support")
    yield Package("nvidia-kernel-common", support, source="nvidia-support")
    yield Package("nvidia-support", support)
    yield Package("glx-alternative-nvidia", "1.2.2", source="glx-alternatives")
    yield Package("nvidia-settings", version, ["nvidia-alternative"], pre_depends=[CLEANUP])
    for name in ("nvidia-modprobe", "nvidia-persistenced", "nvidia-xconfig"):
        yield Package(name, version)


def modules(version: str) -> Iterator[Package]:
    upstream = version.split("-")[0]
    gsp = f"firmware-nvidia-gsp-{upstream}"
    provides = [f"firmware-nvidia-gsp = {upstream}", gsp]
    yield Package("firmware-nvidia-gsp", version, [], firmware(upstream), [gsp], provides, source=SOURCE)
    for stem, module, source in (
        ("nvidia-kernel", "nvidia-current", SOURCE),
        ("nvidia-open-kernel", "nvidia-current-open", "nvidia-open-gpu-kernel-modules"),
    ):
        needs = [
            f"nvidia-alternative = {version}",
            "nvidia-kernel-common",
            f"nvidia-modprobe >= {numbers(upstream)[0]}",
        ]
        yield Package(f"{stem}-support", version, needs, provides=[f"{stem}-support--v1"], source=source)
        needs = [f"firmware-nvidia-gsp = {upstream} | {gsp}", f"{stem}-support--v1", "dkms >= 3.0.3"]
        dkms = Package(f"{stem}-dkms", version, needs, provides=[f"{stem}-{upstream}"], source=source)
        dkms.pre_depends = [CLEANUP]
        dkms.recommends = [f"nvidia-driver >= {upstream} | libcuda1 >= {upstream}"] if source == SOURCE else []
        yield with_dkms_source(dkms, module)


def user_space(version: str) -> list[Package]:
    upstream = version.split("-")[0]
    needs_same_version = {
        "nvidia-driver": "nvidia-driver-libs nvidia-driver-bin xserver-xorg-video-nvidia nvidia-vdpau-driver nvidia-alternative",
        "nvidia-alternative": "",
        "nvidia-driver-bin": "nvidia-alternative",
        "nvidia-driver-libs": "libgl1-nvidia-glvnd-glx nvidia-egl-icd",
        "libgl1-nvidia-glvnd-glx": "nvidia-alternative libnvidia-glcore",
        "nvidia-egl-icd": "nvidia-alternative",
        "libnvidia-glcore": "",
        "xserver-xorg-video-nvidia": "nvidia-alternative libnvidia-glcore",
        "nvidia-vdpau-driver": "nvidia-alternative",
        "libcuda1": "nvidia-alternative libnvidia-ptxjitcompiler1 libnvidia-pkcs11-openssl3",
        "libnvidia-ptxjitcompiler1": "",
        "libnvidia-pkcs11-openssl3": "",
        "libnvidia-nvvm4": "",
        "libnvcuvid1": "libcuda1",
        "libnvidia-encode1": "libnvcuvid1",
        "libnvidia-cfg1": "nvidia-alternative",
        "libnvidia-ml1": "nvidia-alternative",
        "nvidia-smi": "nvidia-alternative libnvidia-ml1",
        "nvidia-opencl-common": "",
        "nvidia-opencl-icd": "nvidia-alternative libcuda1 libnvidia-nvvm4",
    }
    made = {
        name: Package(name, version, exactly(version, needs), source=SOURCE)
        for name, needs in needs_same_version.items()
    }
    any_module = f"nvidia-kernel-dkms = {version} | nvidia-kernel-{upstream} | nvidia-open-kernel-{upstream}"
    made["nvidia-driver"].pre_depends = [CLEANUP]
    made["nvidia-driver"].depends += [any_module, "nvidia-support"]
    made["nvidia-driver"].recommends = ["nvidia-settings", f"libnvidia-cfg1 = {version}", "nvidia-persistenced"]
    made["nvidia-alternative"].depends = ["glx-alternative-nvidia >= 1.2"]
    made["nvidia-driver-bin"].depends.append("libnvidia-ml1 >= 319 | libnvidia-ml.so.1 >= 319")
    made["nvidia-driver-libs"].recommends = exactly(version, "libnvidia-cfg1 libnvidia-encode1")
    made["libcuda1"].depends.append("nvidia-support")
    made["libcuda1"].recommends = [any_module, "nvidia-smi", f"libnvidia-cfg1 = {version}", "nvidia-persistenced"]
    made["libcuda1"].provides = [f"libcuda.so.1 = {upstream}", "libcuda1-any"]
    made["libnvidia-ml1"].provides = [f"libnvidia-ml.so.1 = {upstream}"]
    made["nvidia-smi"].recommends = [any_module]
    made["nvidia-smi"].files = programs("nvidia-smi")
    made["nvidia-opencl-icd"].depends += ["nvidia-opencl-common", "ocl-icd-libopencl1 | libopencl1"]
    made["nvidia-opencl-icd"].provides = ["opencl-icd"]
    with_nvml(made["libnvidia-ml1"])
    return list(made.values())
