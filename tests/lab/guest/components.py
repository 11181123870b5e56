"""Stand-ins for the Container Toolkit, NCCL and the toolkit's other libraries."""

from packages import Kind, Package, exactly

SITE_HOST = "nvidia.github.io"
IN_CUDA_REPOSITORY = ["1.17.8", "1.19.1", "1.20.1"]
IN_OWN_REPOSITORY = ["1.19.1", "1.20.2"]
NCCL = ["2.22.3-1+cuda12.6", "2.24.3-1+cuda12.6", "2.28.9-1+cuda13.0", "2.32.6-1+cuda13.5"]

# Like the real one, it rewrites the whole file, and fails on an empty one.
NVIDIA_CTK = """#!/bin/sh
set -e
echo "nvidia-ctk $* ${NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS-}" >> /run/lab/commands.log
[ "$1" = runtime ] || exit 0
mkdir -p /etc/docker; file=/etc/docker/daemon.json; [ -e $file ] || echo {} > $file
new=$(jq -eS '.runtimes.nvidia = {args: [], path: "nvidia-container-runtime"}' $file); echo "$new" > $file
"""


def container_toolkit(release: str) -> list[Package]:
    version = f"{release}-1"
    base_files: dict[str, str | bytes] = {
        "/usr/bin/nvidia-ctk": NVIDIA_CTK,
        "/etc/nvidia-container-toolkit/nvidia-cdi-refresh.env": "# Settings of nvidia-cdi-refresh.service\n",
    }
    return [
        Package("nvidia-container-toolkit", version, exactly(version, "nvidia-container-toolkit-base libnvidia-container-tools")),
        Package("nvidia-container-toolkit-base", version, files=base_files),
        Package("libnvidia-container-tools", version, [f"libnvidia-container1 >= {version}"]),
        Package("libnvidia-container1", version),
    ]


def nccl(version: str, kind: Kind) -> list[Package]:
    if kind == "deb":
        return [Package("libnccl2", version), Package("libnccl-dev", version, [f"libnccl2 = {version}"])]
    return [Package("libnccl", version), Package("libnccl-devel", version, [f"libnccl >= {version.split('-')[0]}"])]


def other_libraries(kind: Kind) -> list[Package]:
    """Those of CUDA 12.6 that only goals ask for. No meta package needs them, which keeps every other install short."""
    dev = "dev" if kind == "deb" else "devel"
    packages = [Package(f"cuda-nvrtc-{dev}-12-6", "12.6.3-1", ["cuda-nvrtc-12-6"])]
    for name in ("libcufft", "libcurand", "libcusolver", "libcusparse", "libnvjitlink"):
        packages += [Package(f"{name}-12-6", "12.6.3-1"), Package(f"{name}-{dev}-12-6", "12.6.3-1", [f"{name}-12-6"])]
    return packages


def in_directory(name: str, kind: Kind) -> list[Package]:
    packages = other_libraries(kind)
    if name != "debian13":
        packages += [package for release in IN_CUDA_REPOSITORY for package in container_toolkit(release)]
    if name.startswith(("ubuntu", "rhel")):
        packages += [package for version in NCCL for package in nccl(version, kind)]
    return packages
