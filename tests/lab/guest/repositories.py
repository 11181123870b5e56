"""Builds the lab's keys and signed repositories under /site. Runs once, inside the lab's root."""

import hashlib
import json
import shutil
from pathlib import Path

import components
import real_debian
import real_ubuntu
from distro import amazon_rpms, distro_debs, distro_rpms
from nvidia import DIRECTORIES, HOST, kind_of, nvidia_packages
from packages import DEBIAN, EPEL, NVIDIA, ROCKY, SITE, UBUNTU, Package, gpg, repo_file, sh
from publishing import publish
from real_nvidia import NEWEST_580

HOSTS = [HOST, components.SITE_HOST, "dl.fedoraproject.org", "distro.lab", "mirror.lab"]
# A lab links the ones that it was asked for into its server's root.
VARIANTS = SITE / "variants"
WITH_REAL_METADATA = ["ubuntu2204", "ubuntu2404", "debian12", "debian13", "rhel9", "rhel10"]


def make_keys() -> None:
    for signer in ("nvidia", "distro"):
        gpg("--passphrase", "", "--quick-gen-key", f"Lab stand-in <{signer}@lab>", "rsa2048", "sign", "never")
        (SITE / f"{signer}.asc").write_bytes(gpg("-a", "--export", f"{signer}@lab"))
    # Tests that publish packages of their own sign them with this.
    (SITE / "signers.key").write_bytes(gpg("--export-secret-keys"))
    new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "3650"]
    sh(*new, "-subj", "/CN=lab-ca", "-keyout", "/tmp/ca.key", "-out", SITE / "ca.crt")
    sh(
        *new,
        "-subj",
        f"/CN={HOST}",
        "-CA",
        SITE / "ca.crt",
        "-CAkey",
        "/tmp/ca.key",
        "-addext",
        "basicConstraints=CA:FALSE",
        "-addext",
        "subjectAltName=" + ",".join(f"DNS:{h}" for h in HOSTS),
        "-keyout",
        SITE / "server.key",
        "-out",
        SITE / "server.crt",
    )


def fingerprint(signer: str) -> str:
    lines = gpg("--with-colons", "-k", signer).decode().splitlines()
    return next(line.split(":")[9] for line in lines if line.startswith("fpr"))


def publish_nvidia(folder: Path, name: str, standing: str = "") -> None:
    packages, streams = nvidia_packages(name, standing)
    publish(folder, packages, kind_of(name), NVIDIA, streams)
    key = f"{DIRECTORIES[name].key}.pub"
    bare = (SITE / "nvidia.asc").read_bytes()
    (folder / key).write_bytes(bare.replace(b"-----\n", b"-----\nVersion: GnuPG v2.0.22 (GNU/Linux)\n", 1))
    if kind_of(name) == "rpm":
        url = f"https://{HOST}/compute/cuda/repos/{name}/x86_64"
        (folder / f"cuda-{name}.repo").write_text(repo_file(f"cuda-{name}-x86_64", url, f"{url}/{key}"))


def publish_container_toolkit() -> None:
    site = SITE / "www/libnvidia-container"
    packages = [package for release in components.IN_OWN_REPOSITORY for package in components.container_toolkit(release)]
    publisher = NVIDIA._replace(origin=f"https://{components.SITE_HOST}/libnvidia-container/stable", label="NVIDIA CORPORATION")
    publish(site / "stable/deb/amd64", packages, "deb", publisher)
    publish(site / "stable/rpm/x86_64", packages, "rpm", publisher)
    shutil.copy(SITE / "nvidia.asc", site / "gpgkey")


def publish_distributions() -> None:
    for publisher in (UBUNTU, DEBIAN):
        publish(VARIANTS / publisher.origin, distro_debs(), "deb", publisher)
    for release in real_ubuntu.DKMS:
        folder = VARIANTS / f"ubuntu{release.replace('.', '')}/distribution"
        publish(folder, real_ubuntu.packages(release), "deb", UBUNTU)
    for release in real_debian.DKMS:
        publish(VARIANTS / f"debian{release}/distribution", real_debian.packages(release), "deb", DEBIAN)
    publish(SITE / "www/baseos", distro_rpms(), "rpm", ROCKY)
    publish(SITE / "www/amazon", amazon_rpms(), "rpm", ROCKY)
    publish(SITE / "www/crb", [Package("crb-placeholder", "1-1")], "rpm", ROCKY)
    publish(SITE / "www/epel", [Package("dkms", "3.2.1-1")], "rpm", EPEL)
    epel = SITE / "www/pub/epel"
    epel.mkdir(parents=True)
    for major in (8, 9, 10):
        shutil.copy(SITE / "www/baseos/epel-release-1-1.x86_64.rpm", epel / f"epel-release-latest-{major}.noarch.rpm")
        shutil.copy(SITE / "distro.asc", epel / f"RPM-GPG-KEY-EPEL-{major}")


def main() -> None:
    make_keys()
    for name in DIRECTORIES:
        publish_nvidia(SITE / f"www/compute/cuda/repos/{name}/x86_64", name)
    for name in WITH_REAL_METADATA:
        for standing in NEWEST_580 if name.startswith("ubuntu") else ["ahead"]:
            publish_nvidia(VARIANTS / name / standing, name, standing)
    publish_container_toolkit()
    publish_distributions()
    pins = {
        "fingerprint": fingerprint(NVIDIA.signer),
        "sha256": hashlib.sha256((SITE / "nvidia.asc").read_bytes()).hexdigest(),
        "epel": fingerprint(EPEL.signer),
    }
    (SITE / "pins.json").write_text(json.dumps(pins, indent=1))


if __name__ == "__main__":
    main()
