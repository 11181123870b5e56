"""The module streams through which NVIDIA offers its driver on RHEL 8 and 9."""

import json

from packages import Package, numbers

Releases = dict[str, list[Package]]  # by upstream version, oldest first
DEFAULTS = "---\ndocument: modulemd-defaults\nversion: 1\ndata: {module: nvidia-driver, stream: open-dkms, profiles: {open-dkms: [default]}}\n...\n"
ONLY_IN = {"open": ("nvidia-open", "kmod-nvidia-open-dkms"), "proprietary": ("cuda-drivers", "kmod-nvidia-latest-dkms")}


def streams(releases: Releases, *, rolling_keeps_old_branches: bool) -> str:
    documents = [DEFAULTS]
    for flavour, rolling, ending in (("open", "open-dkms", "open"), ("proprietary", "latest-dkms", "dkms")):
        branches: dict[int, list[Package]] = {}
        for upstream, packages in releases.items():
            if any(package.name in ONLY_IN[flavour] for package in packages):
                branches.setdefault(numbers(upstream)[0], []).extend(packages)
        documents += [stream(f"{branch}-{ending}", packages, flavour) for branch, packages in branches.items()]
        in_rolling = list(branches) if rolling_keeps_old_branches else [max(branches)]
        documents.append(stream(rolling, [package for branch in in_rolling for package in branches[branch]], flavour))
    return "".join(documents)


def stream(name: str, packages: list[Package], flavour: str) -> str:
    left_out = ONLY_IN["proprietary" if flavour == "open" else "open"]
    data = {
        "name": "nvidia-driver",
        "stream": name,
        "version": 1,
        "context": "c0ffee42",
        "arch": "x86_64",
        "summary": "stand-in",
        "description": "stand-in",
        "license": {"module": ["MIT"]},
        "artifacts": {"rpms": [artifact(package) for package in packages if package.name not in left_out]},
        "profiles": {"default": {"rpms": [ONLY_IN[flavour][0]]}},
    }
    return f"---\ndocument: modulemd\nversion: 2\ndata: {json.dumps(data)}\n...\n"


def artifact(package: Package) -> str:
    epoch = "" if ":" in package.version else "0:"
    return f"{package.name}-{epoch}{package.version}.{package.arch('rpm')}"
