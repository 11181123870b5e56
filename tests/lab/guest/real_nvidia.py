"""NVIDIA's driver packages for `--real-metadata`. Its index cannot be had here, so some of the relations are inferred."""

from collections.abc import Iterator

from driver_files import firmware, programs, with_dkms_source, with_nvml, with_placeholder_build
from packages import Package, exactly, numbers

# NVIDIA's newest release of branch 580, by how it stands to Ubuntu's.
NEWEST_580 = {"behind": "580.173.02", "level": "580.178.04", "ahead": "580.196.07"}
FIRST_OPEN_ONLY_BRANCH = 615
OWN_SOURCES = ["nvidia-modprobe", "nvidia-persistenced", "nvidia-fabricmanager", "libnvidia-nscq"]
NEW_DKMS = "dkms >= 3.1.8"


def releases(standing: str) -> list[str]:
    return [*(release for release in NEWEST_580.values() if release <= NEWEST_580[standing]), "595.71.05", "620.70.06"]


def driver(directory: str, upstream: str) -> list[Package]:
    if directory.startswith("ubuntu"):
        return list(for_ubuntu(upstream))
    if directory.startswith("debian"):
        return list(for_debian(upstream))
    return for_rhel(upstream, directory.removeprefix("rhel"))


def companions(directory: str) -> list[Package]:
    """What has no driver's version. On apt, most of these would replace a package of the distribution's."""
    if directory.startswith("rhel"):
        return [Package("nvidia-driver-selinux", f"0.1-2.el{directory.removeprefix('rhel')}", any_arch=True)]
    subnet_manager = Package("nvlsm", "2025.10.14-1")
    if directory.startswith("debian"):
        return [subnet_manager, Package("dkms", "3.4.3-1", any_arch=True)]
    wayland = Package("libnvidia-egl-wayland1", "1:1.1.20-1ubuntu1", source="egl-wayland")
    return [subnet_manager, Package("dkms", "1:3.2.1-1ubuntu2", any_arch=True), wayland]


def metapackages(branch: int) -> dict[str, str]:
    """The ending of each flavour's names, by the flavour's metapackage."""
    return {"nvidia-open": "-open"} | ({"cuda-drivers": ""} if branch < FIRST_OPEN_ONLY_BRANCH else {})


def pinning(branch: int, driver_source: str) -> Package:
    sources = [f"{name}:any" for name in (driver_source, "nvidia-kmod-open", "cuda-drivers", "nvidia-open")]
    sources += [*OWN_SOURCES, *"nvidia-settings nvidia-xconfig libnvsdm nvidia-imex nvlink5 fabricmanager imex".split()]
    pin = f"Package: {' '.join(f'src:{name}' for name in sources)}\nPin: version {branch}*\nPin-Priority: 1000\n"
    role = "nvidia-driver-pinning"
    files: dict[str, str | bytes] = {"/etc/apt/preferences.d/nvidia-driver-pin": pin}
    return Package(f"{role}-{branch}", f"{branch}-1", [], files, conflicts=[role], provides=[role], any_arch=True)


def for_ubuntu(upstream: str) -> Iterator[Package]:
    """Up to 580 they have Ubuntu's own names, with the files shared out differently."""
    branch = numbers(upstream)[0]
    version = f"{upstream}-1ubuntu1"
    suffix = f"-{branch}" if branch <= 580 else ""
    source = f"nvidia-graphics-drivers{suffix}"
    common = f"nvidia-kernel-common{suffix}-{upstream}"

    def same(stems: str, end: str = "") -> list[str]:
        return [f"{stem}{suffix}{end} = {version}" for stem in stems.split()]

    def part(stem: str, depends: list[str], role: str = "", end: str = "") -> Package:
        return Package(
            stem + suffix + end, version, depends, conflicts=[role or stem], provides=[role or stem], source=source
        )

    for stem in ("libnvidia-gpucomp", "libnvidia-common", "libnvidia-extra", "libnvidia-fbc1"):
        yield part(stem, [])
    yield part("libnvidia-cfg1", [], "libnvidia-cfg1-any")
    yield part("libnvidia-decode", same("libnvidia-compute"))
    yield part("libnvidia-encode", same("libnvidia-decode"))
    yield part(
        "libnvidia-gl",
        [*same("libnvidia-gpucomp libnvidia-compute libnvidia-common"), "libnvidia-egl-wayland1 >= 1.1.10"],
    )
    yield part("xserver-xorg-video-nvidia", same("libnvidia-cfg1 libnvidia-gl"), "xorg-driver-binary")
    yield part("nvidia-utils", [f"libnvidia-compute{suffix} >= {upstream}"])
    yield part("nvidia-compute-utils", [f"libnvidia-compute{suffix}"])

    gsp = part("nvidia-firmware", [])
    gsp.files = firmware(upstream)
    yield gsp

    kernel_common = part("nvidia-kernel-common", [*same("nvidia-firmware"), f"nvidia-modprobe >= {version}"])
    kernel_common.provides.append(common)
    kernel_common.files = programs("nvidia-bug-report.sh")
    yield kernel_common

    compute = part("libnvidia-compute", [*same("libnvidia-gpucomp"), common])
    compute.depends += [f"libnvidia-decode{suffix} >= {upstream}", f"nvidia-persistenced >= {version}"]
    compute.provides += exactly(version, "libcuda.so.1 libnvidia-ml.so.1")
    compute.files = programs("nvidia-debugdump")
    yield with_nvml(compute)

    yield from (Package(name, version) for name in OWN_SOURCES)
    yield Package("nvidia-settings", version, exactly(version, "libxnvctrl0"))
    yield Package("libxnvctrl0", version, source="nvidia-settings")
    yield pinning(branch, source)

    desktop = same("libnvidia-compute libnvidia-gl libnvidia-extra libnvidia-decode libnvidia-encode libnvidia-fbc1")
    desktop += same("libnvidia-cfg1 xserver-xorg-video-nvidia")
    for meta, end in metapackages(branch).items():
        yield part("nvidia-kernel-source", [], end=end)
        needs = [NEW_DKMS, *same("nvidia-kernel-source", end), *same("nvidia-kernel-common")]
        yield with_dkms_source(part("nvidia-dkms", needs, "nvidia-dkms-kernel", end))
        needs = [*same("nvidia-dkms", end), *desktop]
        yield Package(f"nvidia-driver{suffix}{end}", version, needs, recommends=["nvidia-settings"], source=source)
        editions = [suffix, f"{suffix}-server"] if suffix else [""]
        either = " | ".join(f"nvidia-driver{edition}{end} >= {upstream}" for edition in editions)
        yield Package(meta + suffix, version, [either], source=meta)
        if suffix:
            yield Package(meta, version, same(meta))


def for_debian(upstream: str) -> Iterator[Package]:
    """They have Debian's own names, so each is an upgrade of Debian's."""
    branch = numbers(upstream)[0]
    version = f"{upstream}-1"
    source = "nvidia-graphics-drivers"

    def part(name: str, needs_same_version: str = "", *others: str) -> Package:
        return Package(name, version, [*exactly(version, needs_same_version), *others], source=source)

    graphics = "nvidia-driver-libs nvidia-vdpau-driver xserver-xorg-video-nvidia"
    yield from map(
        part, f"{graphics} libcuda1 libnvidia-cfg1 libnvidia-nvvm4 libnvcuvid1 libnvidia-ptxjitcompiler1".split()
    )
    yield from (Package(name, version) for name in [*OWN_SOURCES, "nvidia-settings", "nvidia-xconfig"])
    yield with_nvml(part("libnvidia-ml1"))
    yield Package("firmware-nvidia-gsp", version, [], firmware(upstream), source=source)
    yield part("nvidia-opencl-icd", "libcuda1")
    yield part("nvidia-kernel-support", "", f"nvidia-modprobe >= {upstream}")
    compute = "libcuda1 libnvidia-ml1 nvidia-kernel-support nvidia-opencl-icd"
    yield part("nvidia-driver-cuda", compute, f"nvidia-persistenced >= {upstream}")
    yield pinning(branch, source)

    modules = {meta: f"nvidia-kernel{end}-dkms" for meta, end in metapackages(branch).items()}
    yield part("nvidia-driver", graphics, " | ".join(f"{name} = {version}" for name in modules.values()))
    for meta, name in modules.items():
        module = with_dkms_source(part(name, "firmware-nvidia-gsp", NEW_DKMS))
        if meta == "nvidia-open":
            module.source = "nvidia-kmod-open"
            module.depends.append("g++")
            module.recommends = ["nvidia-driver | nvidia-driver-cuda", "nvidia-kernel-support"]
            module.conflicts = ["nvidia-kernel-dkms"]
        yield module
        needs = exactly(version, f"nvidia-driver nvidia-driver-cuda {name} nvidia-settings nvidia-xconfig")
        yield Package(meta, version, needs, source=meta)
        if branch <= 580:
            yield Package(f"{meta}-{branch}", version, needs, source=meta)


def for_rhel(upstream: str, major: str) -> list[Package]:
    needs_same_version = {
        "nvidia-driver": "nvidia-driver-libs nvidia-kmod-common",
        "nvidia-driver-libs": "libnvidia-ml",
        "nvidia-driver-cuda": "nvidia-driver-cuda-libs nvidia-kmod-common nvidia-persistenced",
        "nvidia-driver-cuda-libs": "libnvidia-ml libnvidia-cfg",
        "nvidia-kmod-common": "nvidia-kmod",
        "nvidia-settings": "nvidia-driver",
        **dict.fromkeys(["libnvidia-ml", "libnvidia-cfg", *OWN_SOURCES], ""),
    }
    branch = numbers(upstream)[0]
    modules = {meta: f"kmod-nvidia{end or '-latest'}-dkms" for meta, end in metapackages(branch).items()}
    for meta, module in modules.items():
        needs_same_version[meta] = f"nvidia-driver nvidia-driver-cuda {module} nvidia-settings"
        needs_same_version[module] = "nvidia-kmod-common"
    made = {
        name: Package(name, f"3:{upstream}-1.el{major}", exactly(f"3:{upstream}", needs))
        for name, needs in needs_same_version.items()
    }
    for module in modules.values():
        made[module].depends.append("dkms")
        made[module].provides = [f"nvidia-kmod = 3:{upstream}"]
        with_placeholder_build(made[module])
    for name in ("nvidia-open", "kmod-nvidia-open-dkms", "nvidia-kmod-common"):
        made[name].any_arch = True
    made["kmod-nvidia-open-dkms"].conflicts = ["kmod-nvidia-latest-dkms"]
    made["nvidia-driver"].conflicts = ["xorg-x11-drv-nvidia", "nvidia-x11-drv"]
    made["nvidia-driver-cuda"].conflicts = ["xorg-x11-drv-nvidia-cuda"]
    made["nvidia-kmod-common"].files = firmware(upstream)
    made["nvidia-kmod-common"].depends.append("nvidia-modprobe")
    if branch >= FIRST_OPEN_ONLY_BRANCH:
        made["nvidia-kmod-common"].depends.append("(nvidia-driver-selinux if selinux-policy-targeted)")
    with_nvml(made["libnvidia-ml"])
    return list(made.values())
