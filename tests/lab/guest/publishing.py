"""Makes signed apt and dnf repositories, and changes them."""

import functools
import gzip
import hashlib
import os
import shutil
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from pathlib import Path

from building import build_deb, build_rpms, deb_control
from packages import SITE, Kind, Package, Publisher, gpg, sh

POOL = SITE / "pool"
# Kept beside the rpms, so that a new index has the same module streams.
STREAMS = "streams.txt"


def use_site_keys() -> None:
    """Lets this process sign as any publisher, and leaves no trace in the machine's own keyring."""
    os.environ["GNUPGHOME"] = tempfile.mkdtemp(dir="/run/lab")
    gpg("--import", SITE / "signers.key")


def publish(folder: Path, packages: list[Package], kind: Kind, publisher: Publisher, streams: str = "") -> None:
    """Adds to what the folder holds. A package replaces any with the same name and version."""
    folder.mkdir(parents=True, exist_ok=True)
    stanzas = []
    for path, package in build(packages, kind, publisher).items():
        served = folder / package.file_name(kind)
        served.unlink(missing_ok=True)
        served.hardlink_to(path)
        if kind == "deb":
            where = f"Filename: ./{served.name}\nSize: {path.stat().st_size}\nSHA256: {checksum(path)}"
            stanzas.append(deb_control(package, publisher) + where)
    if streams:
        (folder / STREAMS).write_text(streams)
    if kind == "deb":
        index_debs(folder, stanzas, publisher)
    else:
        index_rpms(folder, publisher)


def withdraw(folder: Path, patterns: list[str], kind: Kind, publisher: Publisher) -> None:
    """Takes packages out, and leaves the repository sound and signed."""
    for pattern in patterns:
        found = list(folder.glob(pattern))
        assert found, f"no {pattern} in {folder}"
        for path in found:
            path.unlink()
    publish(folder, [], kind, publisher)


def build(packages: list[Package], kind: Kind, publisher: Publisher) -> dict[Path, Package]:
    """Builds what the pool lacks, and returns each package by its place there."""
    POOL.mkdir(exist_ok=True)
    placed = {in_pool(package, kind, publisher): package for package in packages}
    missing = {path: package for path, package in placed.items() if not path.exists()}
    if kind == "deb":
        for path, package in missing.items():
            build_deb(package, path, publisher)
        return placed
    batches: dict[tuple[str, str], dict[Path, Package]] = defaultdict(dict)
    for path, package in missing.items():
        batches[package.version, package.source][path] = package
    with ThreadPoolExecutor(3) as workers:
        list(workers.map(lambda batch: build_rpms(batch, publisher), batches.values()))
    return placed


def in_pool(package: Package, kind: Kind, publisher: Publisher) -> Path:
    """Named after the whole description, since two repositories may differ over one name and version."""
    return POOL / f"{hashlib.sha256(repr((package, publisher)).encode()).hexdigest()[:20]}.{kind}"


@functools.cache
def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def index_debs(folder: Path, new_stanzas: list[str], publisher: Publisher) -> None:
    index = folder / "Packages"
    old_stanzas = split_stanzas(index.read_text()) if index.exists() else []
    by_file = {stanza.split("\nFilename: ")[1].split()[0]: stanza for stanza in old_stanzas + new_stanzas}
    text = "".join(f"{stanza}\n\n" for name, stanza in sorted(by_file.items()) if (folder / name).exists()).encode()
    sign_index(folder, text, publisher)


def sign_index(folder: Path, text: bytes, publisher: Publisher) -> None:
    indexes = {"Packages": text, "Packages.gz": gzip.compress(text, compresslevel=1)}
    release = f"Origin: {publisher.origin}\nLabel: {publisher.label}\nDate: {formatdate(usegmt=True)}\nSHA256:\n"
    release += "".join(f" {hashlib.sha256(data).hexdigest()} {len(data)} {name}\n" for name, data in indexes.items())

    signed = folder / "InRelease"
    # apt asks whether the file changed since a whole second, so two changes within one must not look alike.
    modified = max(time.time(), signed.stat().st_mtime + 1 if signed.exists() else 0)
    files = indexes | {"Release": release.encode()}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    gpg("-u", publisher.signer, "--clearsign", "-o", signed, folder / "Release")
    for name in [*files, signed.name]:
        os.utime(folder / name, (modified, modified))


def split_stanzas(index: str) -> list[str]:
    return [stanza for stanza in index.strip().split("\n\n") if stanza]


def index_rpms(folder: Path, publisher: Publisher) -> None:
    shutil.rmtree(folder / "repodata", ignore_errors=True)
    sh("createrepo_c", "-q", "--no-database", folder)
    if (folder / STREAMS).exists():
        sh("modifyrepo_c", "--mdtype=modules", "--new-name=modules.yaml", folder / STREAMS, folder / "repodata")
    gpg("-u", publisher.signer, "-abs", folder / "repodata/repomd.xml")
