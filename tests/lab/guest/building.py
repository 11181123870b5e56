"""Turns descriptions of packages into real debs and rpms."""

import io
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path, PurePath

from packages import Files, Package, Publisher, sh


def build_deb(package: Package, out: Path, publisher: Publisher, xz: list[str] | None = None) -> None:
    """Writes the archive itself: there are thousands, and starting dpkg-deb for each would take minutes.

    With options for `xz`, the files are packed as dpkg-deb packs them: in blocks that can be decoded side by side.
    """
    files = package.contents()
    control: Files = {
        "/control": deb_control(package, publisher),
        "/conffiles": "".join(f"{path}\n" for path in files if path.startswith("/etc/")),
        "/postinst": "#!/bin/sh\n" + package.script("configuring", package.post),
        "/prerm": "#!/bin/sh\n" + package.script("removing", package.preun),
    }
    members = {"debian-binary": b"2.0\n", "control.tar": tar(control), "data.tar": tar(files)}
    if xz:
        members["data.tar.xz"] = subprocess.run(["xz", "-T2", *xz], input=members.pop("data.tar"), stdout=subprocess.PIPE, check=True).stdout
    with out.open("wb") as deb:
        deb.write(b"!<arch>\n")
        for name, data in members.items():
            # Name, time, owner, group, mode and size. Every size here is even, so `ar` needs no padding.
            deb.write(f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode())
            deb.write(data)


def deb_control(package: Package, publisher: Publisher) -> str:
    fields = {
        "Package": package.name,
        "Source": package.source,
        "Version": package.version,
        "Architecture": package.arch("deb"),
        "Maintainer": package.maintainer or publisher.maintainer,
        "Installed-Size": str(package.size_kb + package.ballast_mb * 1024),
        "Pre-Depends": deb_relations(package.pre_depends),
        "Depends": deb_relations(package.depends),
        "Recommends": deb_relations(package.recommends),
        "Provides": deb_relations(package.provides),
        "Conflicts": deb_relations(package.conflicts),
        "Replaces": deb_relations(package.conflicts + package.replaces),
        "Modaliases": package.modaliases,
        "Description": "stand-in",
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value)


def deb_relations(relations: list[str]) -> str:
    return ", ".join(" | ".join(map(deb_relation, choices.split(" | "))) for choices in relations)


def deb_relation(text: str) -> str:
    name, _, constraint = text.partition(" ")
    return f"{name} ({constraint})" if constraint else name


def build_rpms(wanted: dict[Path, Package], publisher: Publisher) -> None:
    """The packages share a version and a source, so that one run of rpmbuild makes them all."""
    first = next(iter(wanted.values()))
    epoch, _, rest = first.version.rpartition(":")
    version, release = rest.split("-")
    spec = [f"Name: {first.source or 'stand-in'}", f"Version: {version}", f"Release: {release}", "License: MIT"]
    spec += [f"Epoch: {epoch}"] if epoch else []
    # A package that is named after its source cannot be a subpackage.
    namesake = next((package for package in wanted.values() if package.name == first.source), None)
    spec += [] if namesake else ["Summary: stand-in", "%description", "stand-in"]
    files: Files = {}
    for package in sorted(wanted.values(), key=lambda package: package is not namesake):
        contents = package.contents()
        files |= contents
        spec += [] if package is namesake else [f"%package -n {package.name}"]
        spec += rpm_sections(package, list(contents), publisher)
    spec += ["%install", "tar -xf %{_topdir}/files.tar -C %{buildroot}"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "files.tar").write_bytes(tar(files))
        Path(folder, "stand-in.spec").write_text("\n".join(spec) + "\n")
        macros = [f"_topdir {folder}", "__os_install_post %{nil}", "_build_id_links none"]
        sh("rpmbuild", "--quiet", "-bb", *(f"--define={macro}" for macro in macros), f"{folder}/stand-in.spec")
        for out, package in wanted.items():
            out.write_bytes(Path(folder, "RPMS", package.arch("rpm"), package.file_name("rpm")).read_bytes())
    sh("rpmsign", "--addsign", "-D", f"_gpg_name {publisher.signer}", "-D", "__gpg /usr/bin/gpg", *wanted)


def rpm_sections(package: Package, paths: list[str], publisher: Publisher) -> list[str]:
    tags = {
        "Summary": ["stand-in"],
        "AutoReqProv": ["no"],
        "Vendor": [package.maintainer or publisher.vendor],
        "BuildArch": ["noarch"] if package.any_arch else [],
        "Requires": package.depends,
        "Recommends": package.recommends,
        "Provides": package.provides,
        "Conflicts": package.conflicts,
        "Obsoletes": package.obsoletes,
    }
    # In an upgrade, the old version's script runs after the new version is in place.
    unless_upgraded = f'[ "$1" = 0 ] || exit 0\n{package.preun}'
    sections = {
        "description": "stand-in",
        "files": "\n".join(paths),
        "posttrans": package.script("configuring", package.post),
        "preun": package.script("removing", unless_upgraded),
    }
    lines = [f"{tag}: {value}" for tag, values in tags.items() for value in values]
    return lines + [f"%{name} -n {package.name}\n{text.replace('%', '%%')}" for name, text in sections.items()]


def tar(files: Files) -> bytes:
    folders = {str(folder) for path in files for folder in PurePath(path).parents} - {"/"}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in sorted(folders | files.keys()):
            entry = tarfile.TarInfo(f".{path}")
            entry.mtime = int(time.time())
            entry.mode = 0o755
            content = files.get(path)
            data = b""
            if content is None:
                entry.type = tarfile.DIRTYPE
            elif isinstance(content, str) and content.startswith("->"):
                entry.type = tarfile.SYMTYPE
                entry.linkname = content.removeprefix("->")
            else:
                data = content.encode() if isinstance(content, str) else content
                entry.size = len(data)
                entry.mode = 0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()
