"""NVIDIA's real software, fetched once into the cache folder. Its licences keep it out of the repository."""

import fcntl
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import pytest

from .redist import pack

# conda-forge rewrites this file for its own layout. This one looks where NVIDIA's does, in lib64 among others.
NVCC_PROFILE = """\
TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
LD_LIBRARY_PATH += $(TOP)/lib:
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)/stubs" "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)"
"""


def cached(name: str, make: Callable[[Path], None]) -> Path:
    folder = Path(os.environ["LAB_HOME"], "nvidia", name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not Path(f"{folder}.complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            Path(f"{folder}.complete").touch()
    return folder


def unavailable(reason: str) -> NoReturn:
    """In CI a skip would go unnoticed, and the real parts would never be tested."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def fetch(what: str, *argv: str | Path, cwd: Path | None = None) -> None:
    if not shutil.which(argv[0]):
        unavailable(f"{argv[0]} is needed to fetch {what}")
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        unavailable(f"could not fetch {what}: {done.stderr.strip()[-300:]}")


@contextmanager
def wheel_of(requirement: str, folder: Path) -> Iterator[zipfile.ZipFile]:
    """The wheel lies in `folder` for as long as it is open."""
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-cache-dir", "--only-binary=:all:"]
    fetch(requirement, *download, "--dest", folder, requirement)
    [wheel] = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        yield archive
    wheel.unlink()


def cuda(release: str = "12.6") -> Path:
    """nvcc, the runtime and NVML's header, in conda's layout."""

    def make(folder: Path) -> None:
        names = [f"cuda-version={release}", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-nvml-dev"]
        fetch("nvcc", "micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *names)

    return cached(f"cuda-{release}", make)


def cudnn() -> Path:
    """cuDNN 9.5.0's headers, and the two libraries that are enough where there is no GPU."""

    def make(folder: Path) -> None:
        with wheel_of("nvidia-cudnn-cu12==9.5.0.50", folder) as archive:
            for name in archive.namelist():
                if name.endswith((".h", "/libcudnn.so.9", "/libcudnn_graph.so.9")):
                    target = folder / name.removeprefix("nvidia/cudnn/")
                    target.parent.mkdir(exist_ok=True)
                    target.write_bytes(archive.read(name))

    return cached("cudnn-9.5.0", make)


def nccl_header() -> Path:
    """The folder of nccl.h."""

    def make(folder: Path) -> None:
        with wheel_of("nvidia-nccl-cu12==2.23.4", folder) as archive:
            (folder / "nccl.h").write_bytes(archive.read("nvidia/nccl/include/nccl.h"))

    return cached("nccl-2.23.4", make)


def cublas() -> Path:
    """The same as NVIDIA's archive of it, without the static libraries."""

    def make(folder: Path) -> None:
        wheel = folder / "wheel"
        fetch("cuBLAS", sys.executable, "-m", "pip", "install", "--no-deps", "--no-cache-dir", "--target", wheel, "nvidia-cublas-cu12==12.6.4.1")
        for part in ("include", "lib"):
            shutil.move(wheel / "nvidia/cublas" / part, folder / part)
        shutil.rmtree(wheel)
        for library in list(folder.glob("lib/*.so.12")):
            library.with_suffix("").symlink_to(library.name)

    return cached("cublas-12.6", make)


def library_in(requirement: str, name: str) -> Path:
    """One shared library out of one of NVIDIA's wheels."""

    def make(folder: Path) -> None:
        with wheel_of(requirement, folder) as wheel:
            [member] = [path for path in wheel.namelist() if path.endswith(f"/{name}")]
            with wheel.open(member) as packed, open(folder / name, "wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)

    return cached(requirement, make) / name


def ptxas(wheel: str) -> Path:
    """The assembler in one of NVIDIA's nvcc wheels."""

    def make(folder: Path) -> None:
        fetch(wheel, sys.executable, "-m", "pip", "install", "--no-deps", "--no-cache-dir", "--target", folder, wheel)

    return next(cached(wheel, make).glob("nvidia/*/bin/ptxas"))


def download_from_debian(folder: Path, package: str, area: str, suite: str = "") -> Path:
    """By way of private package lists. The suite is by default the host's own."""
    (folder / "lists/partial").mkdir(parents=True)
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"]
    sources = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    debian = [line.split() for line in sources if "/debian/ " in line and "-" not in line.split()[1]]
    if not debian:
        unavailable(f"{package} comes from Debian's archive, which this host does not use")
    mirror, own_suite = debian[0]
    (folder / "sources.list").write_text(f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {suite or own_suite} {area}\n")
    (folder / "status").touch()
    private = {"State::Lists": "lists", "State::status": "status", "Cache": ".", "Etc::SourceList": "sources.list", "Etc::SourceParts": "none"}
    apt = ["apt-get", *(f"-oDir::{option}={folder / path}" for option, path in private.items())]
    fetch(package, *apt, "update", "--error-on=any")
    fetch(package, *apt, "download", package, cwd=folder)
    return next(folder.glob("*.deb"))


def nvml() -> Path:
    """The real libnvidia-ml.so.1."""

    def make(folder: Path) -> None:
        subprocess.run(["dpkg", "-x", download_from_debian(folder, "libnvidia-ml1", "non-free"), folder / "tree"], check=True)

    return next(cached("nvml", make).rglob("libnvidia-ml.so.*.*"))


def old_dpkg() -> Path:
    """Debian 11's package of dpkg, which decodes on one core."""

    def make(folder: Path) -> None:
        download_from_debian(folder, "dpkg", "main", "bullseye")

    return next(cached("dpkg-bullseye", make).glob("*.deb"))


def libcuda() -> Path:
    """The driver's own library, as NVIDIA packs it for forward compatibility."""

    def make(folder: Path) -> None:
        fetch("libcuda", "micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", "cuda-compat-impl")

    return next(cached("cuda-compat", make).rglob("libcuda.so.*.*"))


def lay_out(toolkit: Path, folder: Path) -> dict[str, Path]:
    """Turns conda's layout into that of NVIDIA's archives of nvcc and of the runtime."""
    target = toolkit / "targets/x86_64-linux"
    nvcc, cudart = folder / "cuda_nvcc", folder / "cuda_cudart"
    for source, copy in [
        (toolkit / "bin", nvcc / "bin"),
        (toolkit / "nvvm", nvcc / "nvvm"),
        (target / "include", cudart / "include"),
        (target / "lib", cudart / "lib"),
    ]:
        shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns("libnvptxcompiler*"))
    # Both archives then have an include folder, as NVIDIA's do, and the two must be merged.
    shutil.move(cudart / "include/crt", nvcc / "include/crt")
    (nvcc / "bin/nvcc.profile").write_text(NVCC_PROFILE)
    return {"cuda_nvcc": nvcc, "cuda_cudart": cudart}


def older_archives() -> Path:
    """A server's root with the real nvcc and runtime of CUDA 12.4."""
    toolkit = cuda("12.4")

    def make(folder: Path) -> None:
        pack(folder, "cuda", "12.4.1", "12.4.131", lay_out(toolkit, folder / "trees"))
        shutil.rmtree(folder / "trees")

    return cached("archives-12.4", make)


def trees() -> Path:
    """The folders cuda_nvcc, cuda_cudart and cudnn, each laid out like NVIDIA's archive of that name."""
    toolkit, network = cuda(), cudnn()

    def make(folder: Path) -> None:
        lay_out(toolkit, folder)
        cudnn_tree = shutil.copytree(network, folder / "cudnn", symlinks=True)
        for library in list(cudnn_tree.glob("lib/*.so.9")):
            library.rename(f"{library}.5.0")
            library.symlink_to(f"{library.name}.5.0")
            library.with_suffix("").symlink_to(library.name)

    return cached("trees-1", make)


def archives_with_cublas() -> Path:
    """The same server with cuBLAS and no cuDNN, as release 12.4, which Ubuntu 24.04 has no packages of."""
    parts = {"cuda_nvcc": trees() / "cuda_nvcc", "cuda_cudart": runtime_with_stub(), "libcublas": cublas()}
    return cached("archives-cublas-2", lambda folder: pack(folder, "cuda", "12.4.1", "12.6.85", parts))


def runtime_with_stub() -> Path:
    """NVIDIA's archive of the runtime also has the stub of libcuda, which conda-forge packs apart."""

    def make(folder: Path) -> None:
        driver = folder / "driver"
        fetch("libcuda's stub", "micromamba", "create", "-y", "-p", driver, "-c", "conda-forge", "cuda-version=12.6", "cuda-driver-dev")
        shutil.copytree(trees() / "cuda_cudart", folder / "tree", symlinks=True)
        shutil.copytree(driver / "targets/x86_64-linux/lib/stubs", folder / "tree/lib/stubs", dirs_exist_ok=True)
        shutil.rmtree(driver)

    return cached("cudart-with-stub", make) / "tree"


def archives() -> Path:
    """A server's root that offers the real nvcc, runtime and cuDNN as NVIDIA's archives do."""
    parts = trees()

    def make(folder: Path) -> None:
        pack(folder, "cuda", "12.6.3", "12.6.85", {name: parts / name for name in ("cuda_nvcc", "cuda_cudart")})
        pack(folder, "cudnn", "9.5.0", "9.5.0.50", {"cudnn": parts / "cudnn"}, variant="cuda12")

    return cached("archives-1", make)
