"""Installs or publishes the packages that a test describes as JSON on standard input. See harness/ad_hoc.py."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from identity import System
from packages import NVIDIA, Files, Package, sh
from publishing import build, publish, use_site_keys


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("destination", choices=["machine", "distribution", "nvidia"])
    destination = parser.parse_args().destination
    packages = [described(fields) for fields in json.load(sys.stdin)]
    system = System.given()
    use_site_keys()
    if destination == "nvidia":
        publish(system.nvidia_folder, packages, system.kind, NVIDIA)
    elif destination == "distribution":
        publish(system.own_folder, packages, system.kind, system.publisher)
    else:
        installer = ["dpkg", "-i"] if system.kind == "deb" else ["rpm", "-U", "--oldpackage"]
        sh(*installer, *build(packages, system.kind, system.publisher))


def described(fields: dict[str, Any]) -> Package:
    trees = fields.pop("trees")
    package = Package(post=fields.pop("script"), **fields)
    for target, folder in trees.items():
        package.files |= read_tree(Path(folder), target)
    return package


def read_tree(folder: Path, target: str) -> Files:
    files: Files = {}
    for path in folder.rglob("*"):
        installed = f"{target}/{path.relative_to(folder)}"
        if path.is_symlink():
            files[installed] = f"->{path.readlink()}"
        elif path.is_file():
            files[installed] = path.read_bytes()
    return files


if __name__ == "__main__":
    main()
