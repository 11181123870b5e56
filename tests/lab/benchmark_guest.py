"""Takes one of the benchmark's measurements inside a lab, and prints it as JSON."""

import argparse
import json
import os
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmark_module import enlarge_module
from benchmark_packages import BUILD_SECONDS, DIRECTORY, enlarge_index, serve, serve_archives, weigh_build_tools
from benchmark_projects import write_projects
from nvidia import HOST
from packages import Kind, sh

KIND: Kind = "rpm" if shutil.which("dnf") else "deb"
URL = f"https://{HOST}/compute/cuda/repos/{DIRECTORY[KIND]}/x86_64"
ACCESS_LOG = Path("/run/lab/access.log")
INSTALL = "cuda-wizard --yes --no-verify"
DRY_RUN = "cuda-wizard --dry-run"
# Success, a finding of `doctor`'s, and success with a reboot to come: the lab has no real driver.
SUCCESS = (0, 4, 5)
REPEATS = 20

# NVIDIA's installation guides, with cuDNN named by version so that both sides install the same packages.
APT_SOURCE = f"curl -fsSLO {URL}/cuda-keyring_1.1-1_all.deb; dpkg -i cuda-keyring_1.1-1_all.deb; apt-get update"
APT_DRIVER = """apt-get install -y linux-headers-$(uname -r) nvidia-driver-pinning-580
apt-get install -y libnvidia-compute-580 nvidia-dkms-580-open nvidia-utils-580"""
APT_TOOLKIT = """apt-get install -y cuda-toolkit-12-6
apt-get install -y libcudnn9-cuda-12=9.5.0.50-1 libcudnn9-dev-cuda-12=9.5.0.50-1"""
APT_LLAMA = "apt-get install -y cuda-toolkit-12-6 g++ git cmake make libssl-dev"
DNF = f"""dnf config-manager --add-repo {URL}/cuda-rhel9.repo
dnf install -y cuda-toolkit-12-6
dnf install -y libcudnn9-cuda-12-9.5.0.50-1 libcudnn9-devel-cuda-12-9.5.0.50-1"""

# Every package with its version and its mark, and for dnf its origin. apt keeps no origin.
STATE = {
    "deb": "dpkg-query -W; apt-mark showauto | sed 's/$/ automatic/'",
    "rpm": "dnf -q repoquery --installed --qf '%{name} %{evr} %{reason} %{from_repo}'",
}
SOLVE = "apt-get --simulate install make"
# The commands that need no network, once the toolkit is installed.
COMMANDS = [
    "status", "detect", "doctor", "check", "matrix", "history", "env", "report", "explain 'CUDA error 804'",
    "--dry-run", "upgrade --dry-run", "uninstall --dry-run", "rollback --dry-run", "export ansible",
]

Result = dict[str, object]


def start(argv: list[str]) -> subprocess.Popen[bytes]:
    with open("/tmp/output", "wb") as output:
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment)


def finish(process: subprocess.Popen[bytes]) -> None:
    if process.wait() not in SUCCESS:
        sys.exit(f"{process.args!r} ended with {process.returncode}:\n{Path('/tmp/output').read_text()}")


def seconds(argv: list[str]) -> float:
    began = time.perf_counter()
    finish(start(argv))
    return time.perf_counter() - began


def alternately(*commands: str, repeats: int = REPEATS) -> list[float]:
    """Medians of commands too quick to time once. Taking turns spreads any disturbance evenly."""
    rounds = [[seconds(shlex.split(command)) for command in commands] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def megabytes_served() -> float:
    return sum(map(int, re.findall(r'" \d{3} (\d+) "', ACCESS_LOG.read_text()))) / 1e6


def processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def install(argv: list[str]) -> Result:
    before = processor_seconds()
    taken = seconds(argv)
    cpu = processor_seconds() - before
    ours = [line for line in sh("bash", "-c", STATE[KIND]).decode().splitlines() if re.search(r"-12-6|cudnn|config-common", line)]
    return {"seconds": taken, "cpu": cpu, "megabytes": megabytes_served(), "packages": ours}


def download() -> Result:
    """The same files alone, on one connection."""
    sh("bash", "-ec", f"cd /tmp; {APT_SOURCE}")
    listed = sh("bash", "-ec", APT_TOOLKIT.replace("-y", "-qq --print-uris")).decode()
    return {"seconds": seconds(["bash", "-ec", f"cd /tmp; curl -fsS --remote-name-all {' '.join(line.split()[0] for line in listed.splitlines())}"])}


def overhead() -> Result:
    """With the lab's weightless packages, so that quicker decoding hides nothing."""
    result = wizard(with_driver=False)
    sh("apt-get", "check")
    later, solve = alternately(SOLVE, f"{SOLVE} -o Dir::Etc::PreferencesParts=/dev/null", repeats=9)
    return result | {"later": later, "solve": solve}


def by_hand(with_driver: bool) -> Result:
    script = DNF if KIND == "rpm" else "\n".join([APT_SOURCE, APT_DRIVER if with_driver else "", APT_TOOLKIT])
    return install(["bash", "-ec", script])


def wizard(with_driver: bool) -> Result:
    return install(INSTALL.split() + (["--driver", "580"] if with_driver else []))


def llama(scale: float, argv: list[str]) -> Result:
    weigh_build_tools(scale)
    taken = seconds(argv)
    return {"seconds": taken, "megabytes": megabytes_served()}


def archives(scale: float) -> Result:
    """Both baselines have their best case: one connection on a shared link, and the largest archives first."""
    files = sorted(serve_archives(scale).glob("*.xz"), key=lambda path: -path.stat().st_size)
    urls = " ".join(f"https://{HOST}/compute/cuda/redist/{path.name}" for path in files)
    download = seconds(["bash", "-ec", f"mkdir /tmp/by-hand; cd /tmp/by-hand; curl -fsS --remote-name-all {urls}"])
    megabytes = megabytes_served()
    names = " ".join(path.name for path in files)
    unpack = seconds(["bash", "-ec", f"cd /tmp/by-hand; echo {names} | xargs -n 1 -P $(nproc) tar -xJf"])
    shutil.rmtree("/tmp/by-hand")
    # With its compiler in place, the run has only the archives to do.
    sh("bash", "-ec", "apt-get update; apt-get install -y g++")
    ours = seconds([*INSTALL.split(), "--cuda", "12.4", "--cudnn", "none"])
    return {"seconds": ours, "download": download, "unpack": unpack, "megabytes": megabytes}


def enlarge_database() -> None:
    """Copies of the real entries bring dpkg's database to the size of a desktop's."""
    status = Path("/var/lib/dpkg/status")
    entries = status.read_text().strip().split("\n\n")
    for number in range(2000 - len(entries)):
        entries.append(entries[number].replace("\n", f"-copy{number}\n", 1))
        Path("/var/lib/dpkg/info", entries[-1].split()[1] + ".list").touch()
    status.write_text("\n\n".join(entries) + "\n\n")
    assert len(sh("dpkg-query", "-W").splitlines()) == 2000


def commands() -> Result:
    """Each one's time on a small machine, and then with a desktop's packages and Ubuntu's index."""
    seconds(INSTALL.split())
    lines = [f"cuda-wizard {command}" for command in COMMANDS]
    small = alternately(*lines, repeats=5)
    enlarge_index(KIND)
    enlarge_database()
    return dict(zip(COMMANDS, map(list, zip(small, alternately(*lines, repeats=5), strict=True)), strict=True))


def dry_run() -> Result:
    enlarge_database()
    ours, status_command, python = alternately(DRY_RUN, "cuda-wizard status", "python3 -c pass")
    return {"seconds": ours, "status": status_command, "baseline": python}


def big_module() -> Result:
    module = enlarge_module()
    megabytes = module.stat().st_size / 1e6
    hidden = module.with_name("hidden")
    with_module, without = [], []
    for _ in range(REPEATS):
        with_module.append(seconds(DRY_RUN.split()))
        module.rename(hidden)
        without.append(seconds(DRY_RUN.split()))
        hidden.rename(module)
    return {"seconds": statistics.median(with_module), "baseline": statistics.median(without), "megabytes": megabytes}


def second_run() -> Result:
    seconds(INSTALL.split())
    ACCESS_LOG.write_text("")
    again, dry = alternately(INSTALL, DRY_RUN)
    return {"seconds": again, "baseline": dry, "requests": len(ACCESS_LOG.read_text().splitlines())}


def memory() -> Result:
    """The highest sum of the peak resident sizes of the wizard, its worker and its decoder. Shared pages count for each."""
    highest, most = 0, 0
    process = start(["runuser", "-u", "tester", "--", *INSTALL.split()])
    while process.poll() is None:
        # By command line, because a child that has yet to exec looks like a second copy of its parent.
        peaks: dict[bytes, int] = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                command, status, program = (folder / "cmdline").read_bytes(), (folder / "status").read_text(), (folder / "exe").readlink()
            except OSError:
                continue
            if "cuda-wizard" in str(program) and (peak := re.search(r"VmHWM:\s*(\d+) kB", status)):
                peaks[command] = int(peak[1]) * 1024
        highest, most = max(highest, sum(peaks.values())), max(most, len(peaks))
        time.sleep(0.02)
    finish(process)
    return {"peak": highest / 1e6, "processes": most, "megabytes": megabytes_served()}


def doctor() -> Result:
    os.environ["PYTHONPATH"] = "/out/lib/python3.11/site-packages"
    assert b"PyTorch 2.16.0 for CUDA" in sh("cuda-wizard", "doctor")
    ours, python = alternately("cuda-wizard doctor", "python3 -c 'import torch'", repeats=5)
    return {"seconds": ours, "baseline": python}


def projects() -> Result:
    serve_archives(scale=200)
    sh(*INSTALL.split(), "--cuda", "12.4", "--cudnn", "none", "--user")
    folders = write_projects(Path("/tmp/projects"))
    os.chdir(folders["alone"])
    names = ["true", "run", *folders]
    commands = ["true", "cuda-wizard run -- true", *(f"{DRY_RUN} --for {folder}" for folder in folders.values())]
    return dict(zip(names, alternately(*commands), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("measurement")
    parser.add_argument("--scale", type=float)
    parser.add_argument("--build-seconds", type=float, default=0)
    parser.add_argument("--packing", default="xz")
    parser.add_argument("--large-index", action="store_true")
    parser.add_argument("--one-core", action="store_true")
    options = parser.parse_args()
    if options.scale and options.measurement != "archives":
        serve(KIND, options.scale, options.packing)
    if options.large_index:
        enlarge_index(KIND)
        ACCESS_LOG.write_text("")
    if options.one_core:
        os.environ["DPKG_DEB_THREADS_MAX"] = "1"
    BUILD_SECONDS.write_text(str(options.build_seconds))
    measure = {
        "by-hand": lambda: by_hand(options.build_seconds > 0),
        "wizard": lambda: wizard(options.build_seconds > 0),
        "download": download,
        "overhead": overhead,
        "commands": commands,
        "llama-by-hand": lambda: llama(options.scale, ["bash", "-ec", f"{APT_SOURCE}; {APT_LLAMA}"]),
        "llama": lambda: llama(options.scale, [*INSTALL.split(), "--for", "llama.cpp"]),
        "archives": lambda: archives(options.scale),
        "dry-run": dry_run,
        "big-module": big_module,
        "second-run": second_run,
        "memory": memory,
        "doctor": doctor,
        "projects": projects,
    }
    print(json.dumps(measure[options.measurement]()))


if __name__ == "__main__":
    main()
