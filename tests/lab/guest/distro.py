"""What the stand-in for a distribution's own repositories holds."""

from nvidia import module, ubuntu_style_driver
from packages import Package, numbers, repo_file

KERNELS = {"deb": "6.8.0-45-generic", "debian": "6.1.0-26-amd64", "rpm": "5.14.0-427.el9.x86_64"}
AMAZON_KERNELS = {
    "kernel": "6.1.150-174.273.amzn2023.x86_64",
    "kernel6.12": "6.12.40-64.114.amzn2023.x86_64",
    "kernel6.18": "6.18.8-9.213.amzn2023.x86_64",
}


def common_debs() -> list[Package]:
    names = "build-essential make mokutil gnupg wget gcc g++ gdm3 infiniband-diags git cmake zstd  libssl-dev".split()
    names += "libfreeimage-dev freeglut3-dev libx11-dev libxmu-dev libxi-dev libglu1-mesa libglu1-mesa-dev".split()
    names += [f"{compiler}-{major}" for compiler in ("gcc", "g++") for major in range(9, 15)]
    # The system's real python3 refuses an older python3-dev.
    return [Package("python3-dev", "3.99-1"), *(Package(name, "1-1") for name in names)]


def kernel_images(kernel: str, flavour: str, version: str = "1-1") -> list[Package]:
    image = Package(
        f"linux-image-{kernel}", version, files={f"/boot/{name}-{kernel}": "" for name in ("vmlinuz", "config")}
    )
    return [image, Package(f"linux-image-{flavour}", version, [image.name])]


def kernel_debs(kernel: str, flavour: str) -> list[Package]:
    folder = f"/lib/modules/{kernel}"
    headers = Package(f"linux-headers-{kernel}", "1-1", post=f"[ ! -d {folder} ] || mkdir -p {folder}/build")
    packages = [*kernel_images(kernel, flavour), headers, Package(f"linux-headers-{flavour}", "1-1", [headers.name])]
    return packages + ([Package("linux-generic", "1-1")] if flavour == "generic" else [])


def distro_debs() -> list[Package]:
    """One tidy set for every system with apt."""
    packages = [*common_debs(), Package("dkms", "1-1")]
    packages += kernel_debs(KERNELS["deb"], "generic") + kernel_debs(KERNELS["debian"], "amd64")
    for upstream in ("470.256.02", "535.183.01", "570.133.07", "580.95.05"):
        branch, version = numbers(upstream)[0], f"{upstream}-0ubuntu0.24.04.1"
        for suffix in (f"-{branch}", f"-{branch}-server"):
            packages += ubuntu_style_driver(suffix, version)
            for end in ("-open", ""):
                signed = module(f"linux-modules-nvidia{suffix}{end}-{KERNELS['deb']}", version, needs=())
                packages += [
                    signed,
                    Package(
                        f"linux-modules-nvidia{suffix}{end}-generic",
                        version,
                        [signed.name],
                        provides=[f"nvidia-dkms{suffix}{end} = {version}"],
                    ),
                ]
    return packages


def distro_rpms() -> list[Package]:
    kernel = KERNELS["rpm"]
    names = "gcc gcc-c++ make zlib kernel-headers dnf-plugins-core mokutil curl ca-certificates freeimage-devel gcc-toolset-11 gcc-toolset-13"
    names += " selinux-policy-targeted git cmake zstd openssl-devel python3-devel"
    return [
        *(Package(n, "1-1") for n in names.split()),
        Package("python3-dnf-plugin-versionlock", "1-1", provides=["dnf-command(versionlock)"]),
        Package("kernel-devel", kernel.removesuffix(".x86_64"), post=f"mkdir -p /lib/modules/{kernel}/build"),
        Package("kernel-devel-matched", kernel.removesuffix(".x86_64"), ["kernel-devel"]),
        Package(
            "epel-release",
            "1-1",
            files={
                "/etc/yum.repos.d/epel.repo": repo_file("epel", "https://distro.lab/epel", "file:///site/distro.asc")
            },
        ),
        *(
            Package(
                "lab-release", f"{v}-1", provides=["system-release", f"system-release(releasever) = {v}", "/bin/sh"]
            )
            for v in (8, 9, 10)
        ),
    ]


def amazon_rpms() -> list[Package]:
    """Each kernel series has packages of its own names, and DKMS needs no other repository."""
    packages = [Package("dkms", "3.2.1-1")]
    for name, kernel in AMAZON_KERNELS.items():
        version = kernel.removesuffix(".x86_64")
        packages.append(Package(f"{name}-devel", version, post=f"mkdir -p /lib/modules/{kernel}/build"))
        packages += [Package(f"{name}-{part}", version) for part in ("headers", "modules-extra", "modules-extra-common")]
    return packages
