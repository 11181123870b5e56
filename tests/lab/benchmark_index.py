"""Gives the lab's distribution an index of a real one's size. Its entries have no files. Runs inside the lab."""

import gzip
import hashlib
import random
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

from packages import ROCKY, UBUNTU, gpg, repo_file
from publishing import sign_index

# Ubuntu 22.04 with its updates. A third of it is one signed module for each driver and kernel.
DEBS = 110_000
SIGNED_MODULES = 38_000
# RHEL 9's BaseOS and AppStream, with EPEL.
RPMS = 30_000
LIBRARIES = 4_000
PREFIXES = ["lib", "lib", "python3-", "golang-", "node-", "r-cran-", "librust-", "fonts-", "", ""]
ADDRESS = "distro.lab/crowd"


def names(count: int) -> list[str]:
    chance = random.Random(0)
    words = ("".join(chance.choices("abdefghijklmoprstw", k=chance.randint(4, 14))) for _ in range(count))
    return [f"{chance.choice(PREFIXES)}{word}{number}" for number, word in enumerate(words)]


def with_needs(count: int) -> Iterator[tuple[str, list[str]]]:
    """As in Debian, a package needs four or five others, mostly from a few thousand common ones."""
    chance, every = random.Random(1), names(count)
    for number, name in enumerate(every):
        earlier = every[: min(number, LIBRARIES)]
        yield name, chance.sample(earlier, min(len(earlier), chance.randint(0, 9)))


def signed_modules() -> Iterator[tuple[str, list[str]]]:
    drivers = [f"{branch}{kind}" for branch in (390, 450, 470, 510, 515, 525, 535, 550) for kind in ("", "-open", "-server")]
    flavours = "generic lowlatency aws azure gcp oracle gke ibm".split()
    for build, flavour, driver in islice(product(range(1, 1000), flavours, drivers), SIGNED_MODULES):
        kernel = f"5.15.0-{build}-{flavour}"
        yield f"linux-modules-nvidia-{driver}-{kernel}", [f"linux-image-{kernel}", f"nvidia-kernel-common-{driver.split('-')[0]}"]


def digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def deb_entry(name: str, needs: list[str]) -> str:
    fields = {
        "Package": name,
        "Architecture": "amd64",
        "Version": "1.2-3",
        "Priority": "optional",
        "Section": "universe/libs",
        "Maintainer": UBUNTU.maintainer,
        "Installed-Size": "100",
        "Depends": ", ".join(f"{need} (>= 1.0)" for need in needs),
        "Filename": f"pool/{name}_1.2-3_amd64.deb",
        "Size": "10000",
        "MD5sum": digest(name)[:32],
        "SHA1": digest(name)[:40],
        "SHA256": digest(name),
        "SHA512": digest(name) * 2,
        "Description": f"an entry for {name}",
        "Description-md5": digest(name)[32:],
    }
    return "".join(f"{field}: {value}\n" for field, value in fields.items() if value) + "\n"


def write_debs(folder: Path) -> None:
    folder.mkdir(parents=True)
    entries = [*with_needs(DEBS - SIGNED_MODULES), *signed_modules()]
    sign_index(folder, "".join(deb_entry(*entry) for entry in entries).encode(), UBUNTU)


def rpm_entry(name: str, needs: list[str]) -> str:
    requires = "".join(f'<rpm:entry name="{need}.so()(64bit)"/>' for need in needs)
    provides = "".join(f'<rpm:entry name="{provided}"/>' for provided in (name, f"{name}(x86-64)", f"{name}.so()(64bit)"))
    return (
        f'<package type="rpm"><name>{name}</name><arch>x86_64</arch><version epoch="0" ver="1.2" rel="3"/>'
        f'<checksum type="sha256" pkgid="YES">{digest(name)}</checksum><summary>an entry for {name}</summary>'
        f'<size package="10000" installed="100000" archive="100000"/><location href="{name}.rpm"/>'
        f"<format><rpm:provides>{provides}</rpm:provides><rpm:requires>{requires}</rpm:requires></format></package>\n"
    )


def write_rpms(folder: Path) -> None:
    (folder / "repodata").mkdir(parents=True)
    space = "http://linux.duke.edu/metadata"
    entries = "".join(rpm_entry(*entry) for entry in with_needs(RPMS))
    primary = gzip.compress(f'<metadata xmlns="{space}/common" xmlns:rpm="{space}/rpm" packages="{RPMS}">{entries}</metadata>'.encode())
    (folder / "repodata/primary.xml.gz").write_bytes(primary)
    listed = f'<checksum type="sha256">{hashlib.sha256(primary).hexdigest()}</checksum><location href="repodata/primary.xml.gz"/>'
    (folder / "repodata/repomd.xml").write_text(f'<repomd xmlns="{space}/repo"><data type="primary">{listed}</data></repomd>')
    gpg("-u", ROCKY.signer, "-abs", folder / "repodata/repomd.xml")


def add_source(kind: str) -> None:
    if kind == "deb":
        Path("/etc/apt/sources.list.d/crowd.list").write_text(f"deb http://{ADDRESS}/ /\n")
    else:
        Path("/etc/yum.repos.d/crowd.repo").write_text(repo_file("crowd", f"https://{ADDRESS}", "file:///site/distro.asc"))
