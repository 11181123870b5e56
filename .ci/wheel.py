"""Packs a built binary as a Python wheel, for uvx, pipx and pip. Usage: wheel.py BINARY PLATFORM FOLDER

A wheel's `scripts` folder is copied into the environment's `bin`, so no Python runs in between.
"""

import base64
import hashlib
import os
import sys
import time
import tomllib
import zipfile
from pathlib import Path

LICENCES = ["LICENSE-MIT", "LICENSE-APACHE"]


def metadata(package: dict[str, str]) -> bytes:
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {package['name']}",
        f"Version: {package['version']}",
        f"Summary: {package['description']}",
        f"License-Expression: {package['license']}",
        *(f"License-File: {name}" for name in LICENCES),
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*fields, "", Path("README.md").read_text()]).encode()


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def main() -> None:
    binary, platform, folder = sys.argv[1:]
    package = tomllib.loads(Path("Cargo.toml").read_text())["package"]
    stem = f"{package['name'].replace('-', '_')}-{package['version']}"
    tag = f"py3-none-{platform}"
    script = f"{stem}.data/scripts/{package['name']}"
    files = {
        script: Path(binary).read_bytes(),
        f"{stem}.dist-info/METADATA": metadata(package),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nGenerator: {package['name']}\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
        **{f"{stem}.dist-info/licenses/{name}": Path(name).read_bytes() for name in LICENCES},
    }
    record = f"{stem}.dist-info/RECORD"
    files[record] = ("".join(record_line(*file) for file in files.items()) + f"{record},,\n").encode()

    made = time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"]))[:6]
    with zipfile.ZipFile(Path(folder, f"{stem}-{tag}.whl"), "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, made)
            entry.external_attr = (0o100755 if name == script else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
