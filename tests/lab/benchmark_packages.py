"""Builds and serves the benchmark's repository: the lab's own, with CUDA 12.6 given weight. Runs inside the lab."""

import hashlib
import json
import lzma
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Literal

import benchmark_index
from benchmark_samples import PRESET, content
from building import build_deb, build_rpms, tar
from nvidia import nvidia_packages
from packages import NVIDIA, SITE, UBUNTU, Files, Kind, Package, sh
from publishing import checksum, in_pool, publish, use_site_keys

CACHE = Path("/out/packages")
SAMPLES = Path("/out/samples")

# The last is for memory: with blocks of 24 MiB, which NVIDIA's debs have, and bytes that are quick to pack.
Packing = Literal["xz", "gzip", "blocks"]
PAYLOADS = {"xz": f"w{PRESET}.xzdio", "gzip": "w6.gzdio"}
DIRECTORY: dict[Kind, str] = {"deb": "ubuntu2404", "rpm": "rhel9"}
BUILD_SECONDS = Path("/run/lab/build-seconds")

# Megabytes to download, from the sizes of NVIDIA's archives for CUDA 12.6.3. A library's archive holds its shared
# and its static build, so half goes to each of its two packages.
LIBRARIES = {
    "libcublas": 523,
    "libcufft": 476,
    "libcusparse": 236,
    "libnpp": 183,
    "libcusolver": 160,
    "libcurand": 82,
    "libcufile": 42,
    "cuda-nvrtc": 34,
    "libnvjitlink": 29,
    "libnvjpeg": 3,
}
TOOLS = {
    "cuda-nsight-compute": 429,
    "cuda-nsight-systems": 254,
    "cuda-nsight": 119,
    "cuda-nvvp": 118,
    "cuda-gdb": 65,
    "cuda-nvcc": 50,
    "cuda-nvdisasm": 50,
    "cuda-cupti": 14,
    "cuda-sanitizer": 10,
}
ARCHIVES = {
    {"cuda-nsight-compute": "nsight_compute", "cuda-nsight-systems": "nsight_systems", "cuda-sanitizer": "cuda_sanitizer_api"}.get(name, name.replace("-", "_")): size
    for name, size in (LIBRARIES | TOOLS).items()
    if name not in ("cuda-nsight", "cuda-nvvp")
}
STUB: Files = {"/cuda_nvcc/bin/nvcc": "#!/bin/sh\n"}
# g++, CMake, git, make and OpenSSL's headers, with what they need on a minimal Debian 12.
BUILD_TOOLS_MEGABYTES = 93
OTHERS = {("libcudnn9-cuda-12", "9.5.0.50-1"): 381, ("libnvidia-compute-580", "580.196.07-1ubuntu1"): 375}


def weigh(packages: list[Package], kind: Kind) -> list[tuple[Package, float]]:
    """Adds the large packages that the lab's toolkit leaves out, and returns each one that has a real size."""
    dev = "dev" if kind == "deb" else "devel"
    sizes: list[tuple[str, str, float]] = [("cuda-tools", name, size) for name, size in TOOLS.items()]
    for name, size in LIBRARIES.items():
        sizes += [("cuda-libraries", name, size / 2), (f"cuda-libraries-{dev}", f"{name}-{dev}", size / 2)]
    by_name = {package.name: package for package in packages}
    heavy: list[tuple[Package, float]] = [
        (p, OTHERS[p.name, p.version]) for p in packages if (p.name, p.version) in OTHERS
    ]
    for group, name, megabytes in sizes:
        parent, package = by_name[f"{group}-12-6"], by_name.get(f"{name}-12-6")
        if package is None:
            package = Package(f"{name}-12-6", parent.version)
            packages.append(package)
        parent.depends.append(package.name)
        heavy.append((package, megabytes))
    return heavy


def build_compressed(package: Package, kind: Kind, ballast: bytes) -> None:
    """Puts a heavy package in the pool, where `publish` takes it for the light one."""
    package.size_kb = len(ballast) >> 10
    out = in_pool(package, kind, NVIDIA)
    heavy = replace(package, files=package.files | {f"/opt/ballast/{package.name}": ballast})
    if kind == "rpm":
        build_rpms({out: heavy}, NVIDIA)
        return
    build_deb(heavy, out, NVIDIA, xz=[f"-{PRESET}"])


def build_in_large_blocks(package: Package, size: int) -> None:
    """Two fifths of each block are random and the rest is zeros, so it shrinks as NVIDIA's libraries do."""
    ballast = b"".join(os.urandom(2 << 16) + bytes(3 << 16) for _ in range(size // (2 << 16) + 1))
    package.size_kb = len(ballast) >> 10
    heavy = replace(package, files=package.files | {f"/opt/ballast/{package.name}": ballast})
    build_deb(heavy, in_pool(package, "deb", NVIDIA), NVIDIA, xz=["--lzma2=preset=0,dict=8MiB", "--block-size=24MiB"])


def build(out: Path, kind: Kind, scale: float, packing: Packing) -> None:
    use_site_keys()
    Path.home().joinpath(".rpmmacros").write_text(f"%_binary_payload {PAYLOADS.get(packing, PAYLOADS['xz'])}\n")
    packages, streams = nvidia_packages(DIRECTORY[kind])
    # The lab's own ballast, in another toolkit, would only be copied about.
    packages = [package for package in packages if not package.ballast_mb]
    heavy = weigh(packages, kind)
    modules = [package for package in packages if package.name.startswith("nvidia-dkms")]
    for package in modules:
        package.post = f"sleep $(cat {BUILD_SECONDS}); {package.post}"

    def place(package: Package, megabytes: float) -> None:
        size = int(megabytes * 1e6 / scale)
        if packing == "blocks":
            build_in_large_blocks(package, size)
        else:
            build_compressed(package, kind, content(SAMPLES, package.name, size))

    with ThreadPoolExecutor(os.cpu_count()) as workers:
        list(workers.map(place, *zip(*heavy, strict=True)))

    folder = SITE / "benchmark"
    publish(folder, packages, kind, NVIDIA, streams)
    for pattern in ("*.pub", "*.repo"):
        for path in served(kind).glob(pattern):
            shutil.copy(path, folder)
    shutil.copytree(folder, out)


def served(kind: Kind) -> Path:
    return SITE / "www/compute/cuda/repos" / DIRECTORY[kind] / "x86_64"


def cached(name: str, make: Callable[[Path], None]) -> Path:
    inputs = [Path(__file__), *(Path(__file__).with_name(f"benchmark_{name}.py") for name in ("samples", "index")), SITE / "nvidia.asc"]
    recipe = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:12]
    CACHE.mkdir(exist_ok=True)
    for stale in CACHE.iterdir():
        if stale.name != recipe:
            shutil.rmtree(stale)
    folder = CACHE / recipe / name
    if not folder.exists():
        partial = folder.with_name("partial")
        shutil.rmtree(partial, ignore_errors=True)
        make(partial)
        partial.rename(folder)
    return folder


def serve(kind: Kind, scale: float, packing: Packing) -> None:
    """Puts the repository at NVIDIA's address, building it first unless the cache has it."""
    folder = cached(f"{kind}-{scale:g}-{packing}", lambda out: build(out, kind, scale, packing))
    # From memory, so that neither side waits for a disk that a real server would not share with it.
    shutil.rmtree(served(kind))
    shutil.copytree(folder, served(kind))


def enlarge_index(kind: Kind) -> None:
    """Afterwards the machine has the lists and their cache, as one does that was refreshed a while ago."""
    write = benchmark_index.write_debs if kind == "deb" else benchmark_index.write_rpms
    use_site_keys()
    (SITE / "www/crowd").symlink_to(cached(f"index-{kind}", write))
    benchmark_index.add_source(kind)
    sh(*(["apt-get", "update"] if kind == "deb" else ["dnf", "makecache"]))


def weigh_build_tools(scale: float) -> None:
    use_site_keys()
    tools = Package("cmake", "2-1", ballast_mb=round(BUILD_TOOLS_MEGABYTES / scale))
    publish(SITE / "www/deb", [tools], "deb", UBUNTU)


def build_archives(out: Path, scale: float) -> None:
    out.mkdir(parents=True)

    def pack(name: str) -> dict[str, object]:
        path = out / f"{name}.tar.xz"
        ballast = content(SAMPLES, name, int(ARCHIVES[name] * 1e6 / scale))
        files: Files = {f"/{name}/lib/{name}.so": ballast, **(STUB if name == "cuda_nvcc" else {})}
        path.write_bytes(lzma.compress(tar(files), preset=PRESET))
        file = {"relative_path": path.name, "sha256": checksum(path), "size": str(path.stat().st_size)}
        return {"version": "1", "linux-x86_64": file}

    with ThreadPoolExecutor(os.cpu_count()) as workers:
        manifest = dict(zip(ARCHIVES, workers.map(pack, ARCHIVES), strict=True))
    (out / "redistrib_12.4.1.json").write_text(json.dumps(manifest))


def serve_archives(scale: float) -> Path:
    folder = SITE / "www/compute/cuda/redist"
    shutil.copytree(cached(f"archives-{scale:g}", lambda out: build_archives(out, scale)), folder)
    return folder
