"""Makes the small module that real DKMS built as slow to read as NVIDIA's, which is about 40 MB with xz."""

import os
from pathlib import Path

from packages import sh

COMPRESSED_BYTES = 40_000_000
# Four bits of noise to a byte. xz stores pure noise as it is, and reading that back would take no time.
HALF_NOISE = bytes(range(16)) * 16
# What `xz -0` makes of such bytes, as measured.
COMPRESSION = 0.565


def enlarge_module() -> Path:
    module = Path(sh("modinfo", "-n", "nvidia-current").decode().strip())
    version = sh("modinfo", "-F", "version", module)
    ballast = Path("/tmp/ballast")
    ballast.write_bytes(os.urandom(int(COMPRESSED_BYTES / COMPRESSION)).translate(HALF_NOISE))
    sh("objcopy", f"--add-section=.ballast={ballast}", module)
    sh("xz", "-0", "--check=crc32", module)
    compressed = module.with_name(f"{module.name}.xz")
    # The record that DKMS keeps of the build holds the same file on a real machine.
    for built in Path("/var/lib/dkms/nvidia-current").glob(f"[0-9]*/*/*/module/{module.name}"):
        built.unlink()
        built.with_name(compressed.name).write_bytes(compressed.read_bytes())
    sh("depmod", sh("uname", "-r").decode().strip())
    assert sh("modinfo", "-F", "version", compressed) == version
    return compressed
