"""Samples of NVIDIA's real libraries, from which the benchmark's packages are filled.

Unpacking is most of an install, and its speed depends on the bytes: made-up ones do not decompress as real ones do.
"""

import lzma
import random
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from functools import cache
from itertools import cycle
from pathlib import Path

# The releases that are in CUDA 12.6.3 and cuDNN 9.5.0, by the start of their packages' names.
WHEELS = {
    "libcublas": "nvidia-cublas-cu12==12.6.4.1",
    "libcufft": "nvidia-cufft-cu12==11.3.0.4",
    "libcusparse": "nvidia-cusparse-cu12==12.5.4.2",
    "libnpp": "nvidia-npp-cu12==12.3.1.54",
    "libcusolver": "nvidia-cusolver-cu12==11.7.1.2",
    "libcurand": "nvidia-curand-cu12==10.3.7.77",
    "libcudnn": "nvidia-cudnn-cu12==9.5.0.50",
    "cuda-nvrtc": "nvidia-cuda-nvrtc-cu12==12.6.85",
}
# For the tools and the driver, which are mostly code for the processor, as it is.
STAND_IN = "cuda-nvrtc"
BLOCK = 1 << 19
BLOCKS = 48
PRESET = 1


def fetch(folder: Path) -> None:
    """Downloads each wheel whose sample is not in `folder` yet, and keeps only that."""
    folder.mkdir(parents=True, exist_ok=True)
    for wheel in WHEELS.values():
        if (folder / wheel).exists():
            continue
        with tempfile.TemporaryDirectory(dir=folder) as work:
            options = ["-q", "--no-deps", "--no-cache-dir", "--only-binary=:all:", f"--dest={work}"]
            subprocess.run([sys.executable, "-m", "pip", "download", *options, wheel], check=True)
            blocks = list(evenly_spaced_blocks(next(Path(work).glob("*.whl"))))
            # A small package takes only the first few.
            random.Random(0).shuffle(blocks)
            Path(work, "sample").write_bytes(b"".join(blocks))
            Path(work, "sample").rename(folder / wheel)


def evenly_spaced_blocks(wheel: Path) -> Iterator[bytes]:
    with zipfile.ZipFile(wheel) as archive:
        libraries = [entry for entry in archive.infolist() if ".so" in entry.filename]
        stride = sum(entry.file_size // BLOCK for entry in libraries) // BLOCKS
        passed = 0
        for entry in libraries:
            with archive.open(entry) as library:
                while len(block := library.read(BLOCK)) == BLOCK:
                    if passed % stride == 0:
                        yield block
                    passed += 1


def content(folder: Path, package: str, compressed_size: int) -> bytes:
    """Bytes like those of `package`, which xz packs into about that size."""
    library = next((name for name in WHEELS if package.startswith(name)), STAND_IN)
    parts: list[bytes] = []
    for block, packed in cycle(blocks_with_packed_sizes(folder / WHEELS[library])):
        if packed >= compressed_size:
            parts.append(block[: len(block) * compressed_size // packed])
            break
        parts.append(block)
        compressed_size -= packed
    return b"".join(parts)


@cache
def blocks_with_packed_sizes(sample: Path) -> list[tuple[bytes, int]]:
    whole = sample.read_bytes()
    blocks = [whole[start : start + BLOCK] for start in range(0, len(whole), BLOCK)]
    return [(block, len(lzma.compress(block, preset=PRESET))) for block in blocks]
