"""Asks dnf what a transaction would do, without doing it.

Only dnf's Python API gives addresses and checksums, and works without root.
One JSON argument goes in and one JSON line comes out. RHEL 8 runs this with Python 3.6.
"""
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from typing import Any, Dict, List, Set

import dnf
import dnf.callback
import dnf.module.module_base
import hawkey
import libdnf.transaction

Json = Dict[str, Any]
REASONS = {
    libdnf.transaction.TransactionItemReason_DEPENDENCY: "dependency",
    libdnf.transaction.TransactionItemReason_WEAK_DEPENDENCY: "weak_dependency",
}


class ImportKeys(dnf.callback.KeyImport):  # type: ignore[misc]
    """With `repo_gpgcheck`, a repository's index is checked with the key that its entry names, as `dnf -y` would."""

    def _confirm(self, *_: Any) -> bool:
        return True


def open_base(query: Json) -> Any:
    base = dnf.Base()
    base.conf.read()
    base.conf.cacheonly = False
    base.conf.substitutions.update_from_etc("/")
    if query["reposdir"]:
        base.conf.reposdir = query["reposdir"]
    if query["cachedir"]:
        base.conf.cachedir = base.conf.persistdir = query["cachedir"]
        base.conf.zchunk = False
    base.init_plugins(disabled_glob=["versionlock"] if query["ignores_locks"] else [])
    base.pre_configure_plugins()
    base.read_all_repos()
    base.configure_plugins()
    return base


def load(base: Any, query: Json, answer: Json) -> None:
    for repo in base.repos.all():
        repo.skip_if_unavailable = repo.id != query["required"]
        repo._set_key_import(ImportKeys())
        if repo.id in query["enable"]:
            repo.enable()
        if repo.id in query["disable"]:
            repo.disable()
        if query["shows_driver"] and repo.id == query["required"]:
            repo.excludepkgs = [pattern for pattern in repo.excludepkgs if pattern not in query["driver_patterns"]]
        if query["ignores_streams"]:
            repo.module_hotfixes = True
    enabled = [repo.id for repo in base.repos.iter_enabled()]
    base.fill_sack()
    answer["broken"] = [name for name in enabled if not base.repos[name].enabled]


def describe_index(base: Any, patterns: List[str], nvidias: str) -> Json:
    available = base.sack.query(flags=hawkey.IGNORE_EXCLUDES).available()
    versions: Dict[str, List[str]] = {}
    needs: Dict[str, List[List[str]]] = {}
    for package in available.filter(name__glob=patterns):
        versions.setdefault(package.name, []).append(f"{package.version}-{package.release}")
        needs[f"{package.name}={package.version}-{package.release}"] = [lowest(str(n)) for n in package.requires]
    own: Dict[str, List[str]] = {}
    for package in base.sack.query().available().filter(name__glob=patterns):
        if package.reponame != nvidias:
            own.setdefault(package.name, []).append(f"{package.version}-{package.release}")
    modules, _ = dnf.module.module_base.ModuleBase(base).get_modules("nvidia-driver")
    names = sorted({package.name for package in available})
    streams = sorted({module.getStream() for module in modules})
    return {"format": "rpm", "names": names, "versions": versions, "own_rpms": own, "needs": needs, "streams": streams}


def lowest(need: str) -> List[str]:
    """`name(x86-64) >= 1.2` as its name and its lowest version."""
    name, _, limit = need.partition(" ")
    relation, _, version = limit.partition(" ")
    return [name.split("(")[0], version if relation in (">=", "=") else ""]


def repositories_added_by(base: Any, spec: str) -> str:
    """Unpacks a package such as epel-release, so that what it leads to can be resolved without installing it."""
    if "://" in spec:
        package = base.add_remote_rpms([spec])[0]
    else:
        package = base.sack.query().available().filter(name=spec).latest()[0]
        base.download_packages([package])
    folder = tempfile.mkdtemp(dir=str(base.conf.cachedir))
    with open(package.localPkg(), "rb") as file:
        archive = subprocess.run(["rpm2archive", "-"], stdin=file, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in files:
            contents = files.extractfile(member) if member.isfile() else None
            if contents and os.path.dirname(member.name).endswith("etc/yum.repos.d"):
                with open(os.path.join(folder, os.path.basename(member.name)), "wb") as copy:
                    copy.write(contents.read())
    return folder


def select_driver(base: Any, query: Json) -> None:
    if query["stream"]:
        modules = dnf.module.module_base.ModuleBase(base)
        # `modules.reset` would count as one change of stream, and dnf allows no second.
        base._moduleContainer.reset("nvidia-driver", False)
        modules.enable(["nvidia-driver:" + query["stream"]])
    elif query["branch"]:
        drivers = base.sack.query().available().filter(name__glob=query["driver_patterns"], version__glob="[3-9]??.*")
        base.sack.add_excludes(drivers.difference(drivers.filter(version__glob="{}.*".format(query["branch"]))))


def resolve(base: Any, query: Json) -> Json:
    # dnf takes files only before any other request.
    files = base.add_remote_rpms([spec for spec in query["install"] if spec.endswith(".rpm")])
    select_driver(base, query)
    if query["upgrade"]:
        base.upgrade_all()
    base.conf.clean_requirements_on_remove = False
    for name in query["remove"]:
        base.remove(name)
    for package in files:
        base.package_install(package)
    for spec in query["install"]:
        if query["reinstall"]:
            base.reinstall(spec)
        elif not spec.endswith(".rpm"):
            base.install(spec)
    base.resolve(allow_erasing=query["erase"])
    incoming = base.transaction.install_set
    wanted = closure(base, incoming, query["install"]) if query["with_closure"] else incoming
    leaving = {package.name for package in base.transaction.remove_set} - {package.name for package in incoming}
    return {
        "incoming": describe_incoming(base, incoming),
        "files": [describe_file(package) for package in wanted if package.reponame != hawkey.CMDLINE_REPO_NAME],
        "removals": sorted(leaving),
    }


def describe_incoming(base: Any, incoming: Set[Any]) -> List[Json]:
    installed = base.sack.query().installed().apply()
    arriving = base.sack.query().filter(pkg=list(incoming)).apply()
    present = {package.name for package in installed}
    reasons = {item.pkg: item.reason for item in base.transaction}

    def needs(package: Any) -> List[str]:
        unmet = [need for need in package.requires if not installed.filter(provides=need)]
        return sorted({other.name for need in unmet for other in arriving.filter(provides=need)})

    return [
        {
            "name": package.name,
            "version": f"{package.version}-{package.release}",
            "installed_bytes": package.installsize,
            "is_new": package.name not in present,
            "reason": REASONS.get(reasons.get(package), "asked_for"),
            "needs": needs(package),
            "sha256": sha256_of(package),
        }
        for package in incoming
    ]


def sha256_of(package: Any) -> str:
    if package.reponame == hawkey.CMDLINE_REPO_NAME:
        return ""
    algorithm, digest = package.returnIdSum()
    return str(digest) if algorithm == "sha256" else ""


def closure(base: Any, incoming: Set[Any], specs: List[str]) -> Set[Any]:
    """Adds what is installed here but may not be on the machine that a bundle is for."""
    available, installed = base.sack.query().available(), base.sack.query().installed()
    chosen = set(incoming)
    for spec in (spec for spec in specs if not spec.endswith(".rpm")):
        matches = dnf.subject.Subject(spec).get_best_query(base.sack).available()
        if chosen.isdisjoint(matches):
            chosen.update(list(matches.latest())[:1])
    pending = list(chosen)
    while pending:
        package = pending.pop()
        for need in [*package.requires, *package.recommends]:
            here = list(installed.filter(provides=need)) or list(installed.filter(file=str(need)))
            if not here:
                continue
            offered = available.filter(name=[p.name for p in here], arch=[p.arch for p in here])
            meeting = offered.filter(provides=need) or offered
            if meeting and chosen.isdisjoint(meeting):
                pending.append(meeting.latest()[0])
                chosen.add(pending[-1])
    return chosen


def describe_file(package: Any) -> Json:
    return {
        "url": package.remote_location() or "",
        "size": package.downloadsize,
        "sha256": sha256_of(package),
        "target": package.localPkg(),
        "repository": package.reponame,
        "location": package.location,
    }


def main() -> None:
    query: Json = json.loads(sys.argv[1])
    answer: Json = {}
    try:
        base = open_base(query)
        load(base, query, answer)
        if query["release_packages"]:
            base.conf.reposdir = [repositories_added_by(base, spec) for spec in query["release_packages"]]
            base.reset(sack=True, goal=True)
            base.read_all_repos()
            load(base, query, answer)
        if query["indexed"]:
            answer["index"] = describe_index(base, query["indexed"], query["required"])
        if query["lists_checksums"]:
            listed = base.sack.query(flags=hawkey.IGNORE_EXCLUDES).available()
            answer["checksums"] = [package.returnIdSum()[1] for package in listed]
        answer["repositories"] = {repo.id: {"cache": os.path.dirname(repo.pkgdir), "keys": list(repo.gpgkey)} for repo in base.repos.iter_enabled()}
        answer["resolution"] = resolve(base, query)
    except dnf.exceptions.RepoError as error:
        answer["unreachable"] = str(error)
    except dnf.exceptions.Error as error:
        answer["unresolvable"] = str(error)
    print("\n" + json.dumps(answer))


main()
