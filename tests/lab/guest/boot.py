"""Dresses the lab's fresh root as the machine that was asked for, then runs the command in it."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple, NoReturn

import minimal
import real_dkms
from distro import KERNELS
from identity import System
from packages import repo_file
from repositories import HOSTS, VARIANTS

DRIVER_CUDA = {470: 11040, 535: 12020, 550: 12040, 560: 12060, 570: 12080, 580: 13000, 595: 13020, 620: 13050}
LOGGED_COMMANDS = "modprobe rmmod depmod update-initramfs dracut systemctl reboot".split()
EPEL_FINGERPRINTS = [
    "94E279EB8D8F25B21810ADF121EA45AB2F86D6A1",
    "FF8AD1344597106ECE813B918A3872BF3228467C",
    "7D8D15CBFC4E62688591FB2633D98517E37ED158",
]


class Gpu(NamedTuple):
    device_id: str
    capability: str
    name: str


def write(path: str, content: str | bytes, mode: int = 0o644) -> None:
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content.encode() if isinstance(content, str) else content)
    target.chmod(mode)


def die(reason: str) -> NoReturn:
    print(f"lab: {reason}", file=sys.stderr)
    sys.exit(125)


def sh(command: str) -> None:
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        die(f"{command}\n{done.stdout}{done.stderr}")


def serve(options: argparse.Namespace) -> None:
    if os.listdir("/proc/sys/net/ipv4/neigh") != ["lo"]:
        sys.exit("lab: this namespace has more than loopback")
    write("/etc/hosts", f"127.0.0.1 localhost lab {' '.join(HOSTS)}\n")
    shutil.copy("/site/ca.crt", "/usr/local/share/ca-certificates/lab.crt")
    sh("cat /site/ca.crt >> /etc/ssl/certs/ca-certificates.crt")
    write(
        "/run/lab/nginx.conf",
        f"""pid /run/lab/nginx.pid; error_log /run/lab/nginx.err; events {{}}
http {{ access_log /run/lab/access.log; root /site/www; limit_rate {options.connection_rate};
  ssl_certificate /site/server.crt; ssl_certificate_key /site/server.key;
  server {{ listen 127.0.0.1:80; listen 127.0.0.1:443 ssl; }} }}""",
    )
    sh("nginx -c /run/lab/nginx.conf")
    if options.link_rate:
        sh(f"tc qdisc add dev lo root tbf rate {options.link_rate} burst 1mb latency 50ms")


def set_kernel(kernel: str) -> None:
    write("/run/lab/osrelease", kernel + "\n")
    write("/run/lab/version", f"Linux version {kernel} (lab@lab) (gcc (GCC) 12.3.0) #1 SMP\n")
    sh("mount --bind /run/lab/osrelease /proc/sys/kernel/osrelease && mount --bind /run/lab/version /proc/version")
    Path("/lib/modules", kernel).mkdir(parents=True)
    write(f"/boot/vmlinuz-{kernel}", "")


def add_commands(kernel: str, secure_boot: bool) -> None:
    scripts = dict.fromkeys(LOGGED_COMMANDS, 'echo "${0##*/} $*" >> /run/lab/commands.log') | {
        "uname": f'[ "$1" = -r ] && echo {kernel} || exec /usr/bin/uname "$@"',
        "mokutil": 'echo "mokutil $*" >> /run/lab/commands.log\n[ "$1" != --test-key ] || exec echo "$2 is not enrolled"\n'
        f'[ "$1" != --sb-state ] || echo "SecureBoot {"enabled" if secure_boot else "disabled"}"',
        "subscription-manager": 'echo "subscription-manager $*" >> /run/lab/commands.log\n'
        'for last; do :; done; case "$*" in *--enable*) dnf config-manager --set-enabled "${last#--enable=}" ;;\n'
        '*--disable*) dnf config-manager --set-disabled "${last#--disable=}" ;; esac',
    }
    write("/run/lab/commands.log", "", 0o666)
    for name, body in scripts.items():
        write(f"/usr/local/bin/{name}", f"#!/bin/sh\n{body}\n", 0o755)
    shutil.copytree("/lab/guest/commands", "/usr/local/bin", dirs_exist_ok=True)
    write("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", bytes([6, 0, 0, 0, secure_boot]))


def add_docker(is_busy: bool) -> None:
    """Its one container, if it has one, stops when the daemon restarts."""
    write("/run/lab/containers", "0123456789ab\n" if is_busy else "")
    write("/run/docker.pid", "700")
    write("/usr/bin/docker", '#!/bin/sh\n[ "$*" = "ps -q" ] && cat /run/lab/containers\n', 0o755)
    with open("/usr/local/bin/systemctl", "a") as systemctl:
        systemctl.write('case "$*" in *restart\\ docker) : > /run/lab/containers; echo $$ > /run/docker.pid ;; esac\n')


def add_gpus(gpus: list[Gpu], bound: str | None) -> None:
    Path("/sys/bus/pci/devices").mkdir(parents=True)
    for bus, gpu in enumerate(gpus, 1):
        display = "0x030000" if "GeForce" in gpu.name else "0x030200"
        for function, (device, kind) in enumerate([(gpu.device_id, display), ("22ba", "0x040300")]):
            folder = f"/sys/bus/pci/devices/0000:{bus:02x}:00.{function}"
            for name, value in {
                "vendor": "0x10de",
                "device": f"0x{device}",
                "class": kind,
                "subsystem_vendor": "0x10de",
                "subsystem_device": "0x0000",
            }.items():
                write(f"{folder}/{name}", value + "\n")
        if bound:
            Path("/sys/bus/pci/drivers", bound).mkdir(parents=True, exist_ok=True)
            Path("/sys/module", bound).mkdir(parents=True, exist_ok=True)
            os.symlink(f"../../drivers/{bound}", f"/sys/bus/pci/devices/0000:{bus:02x}:00.0/driver")


def become_apt(system: System) -> None:
    sh("rm -f /usr/bin/dnf* /usr/bin/rpm")
    system.own_folder.symlink_to(VARIANTS / system.publisher.origin)
    shutil.copy("/site/distro.asc", "/etc/apt/trusted.gpg.d/distro.asc")
    write("/etc/apt/sources.list", "deb http://distro.lab/deb/ /\n")


def become_dnf(major: str, vendor: str) -> None:
    sh("rm /usr/bin/apt /usr/bin/apt-get /usr/bin/apt-cache /usr/bin/dpkg /usr/bin/dpkg-query /var/lib/dpkg/status")
    write("/etc/rpm/macros.db", "%_dbpath /var/lib/rpm\n")
    for plugin in ("local", "show-leaves"):
        write(f"/etc/dnf/plugins/{plugin}.conf", "[main]\nenabled=0\n")
    write(
        "/etc/dnf/dnf.conf",
        "[main]\ngpgcheck=1\nbest=True\nskip_if_unavailable=False\nclean_requirements_on_remove=True\nexcludepkgs=lab-release\n",
    )
    builder = (
        f"codeready-builder-for-rhel-{major}-x86_64-rpms"
        if vendor == "rhel"
        else "powertools"
        if major == "8"
        else "crb"
    )
    write(
        "/etc/yum.repos.d/distro.repo",
        repo_file("baseos", "https://distro.lab/baseos", "file:///site/distro.asc")
        + repo_file(builder, "https://distro.lab/crb", "file:///site/distro.asc", enabled=0),
    )
    if vendor == "amzn":
        write("/etc/yum.repos.d/amazon.repo", repo_file("amazonlinux", "https://distro.lab/amazon", "file:///site/distro.asc"))
    sh(f"rpm -i /site/www/baseos/lab-release-{major}-1.x86_64.rpm")


def use_real_metadata(system: System, standing: str) -> None:
    variants = VARIANTS / system.directory
    if not variants.exists():
        die("--real-metadata is for Ubuntu 22.04 and 24.04, Debian 12 and 13, and the RHEL family's 9 and 10")
    if not (variants / standing).exists():
        die(f"--real-metadata={standing} is for Ubuntu")
    shutil.rmtree(system.nvidia_folder)
    system.nvidia_folder.symlink_to(variants / standing)
    if system.kind == "rpm":
        sh("rpm -i /site/www/baseos/selinux-policy-targeted-*.rpm")
        return
    system.own_folder.unlink()
    system.own_folder.symlink_to(variants / "distribution")


def install_driver_rpms(system: System, version: str, is_open: bool, has_real_metadata: bool) -> None:
    names = ["nvidia-driver", "nvidia-driver-cuda", f"kmod-nvidia-{'open' if is_open else 'latest'}-dkms"]
    # RHEL 9's directory has every tidy driver, and those fit any release.
    folder = Path("/site/www/compute/cuda/repos/rhel9/x86_64")
    if has_real_metadata:
        folder = system.nvidia_folder
        names += "nvidia-driver-libs nvidia-driver-cuda-libs libnvidia-ml libnvidia-cfg".split()
        names += "nvidia-kmod-common nvidia-modprobe nvidia-persistenced".split()
    sh("rpm -i /site/www/epel/dkms-*.rpm /site/www/baseos/kernel-devel-*.rpm")
    sh("rpm -i " + " ".join(f"{folder}/{name}-{version}-1.*rpm" for name in names))


def load_driver(system: System, version: str, gpus: list[Gpu], has_real_metadata: bool) -> None:
    branch = int(version.split(".")[0])
    is_open = branch >= 560 and all(float(g.capability) >= 7.5 for g in gpus)
    if system.kind == "rpm":
        install_driver_rpms(system, version, is_open, has_real_metadata)
    elif system.id == "debian" and has_real_metadata:
        sh(f"apt-get update && apt-get install -y linux-headers-amd64 && apt-get install -y nvidia-driver={version}-*")
    else:
        name = f"{branch}-open" if is_open else branch
        sh(f"apt-get update && apt-get install -y linux-modules-nvidia-{name}-generic nvidia-driver-{name}={version}-*")
    kind = "Open Kernel Module for x86_64" if is_open else "x86_64 Kernel Module"
    write(
        "/proc/driver/nvidia/version",
        f"NVRM version: NVIDIA UNIX {kind}  {version}  Thu Oct 10 12:15:00 UTC 2024\nGCC version:  gcc version 12.3.0\n",
    )
    write("/sys/module/nvidia/version", version + "\n")
    rows = [f"{g.device_id} {g.capability.replace('.', ' ')} {g.name}\n" for g in gpus]
    write("/run/lab/nvml", f"{version} {DRIVER_CUDA[branch]}\n" + "".join(rows))


def pinned_keys() -> list[dict[str, str]]:
    done = subprocess.run(["/given/cuda-wizard", "catalog"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        die(f"cuda-wizard catalog\n{done.stderr}")
    return list(tomllib.loads(done.stdout)["keys"].values())


def install_product(real_pins: bool) -> None:
    binary = Path("/given/cuda-wizard").read_bytes()
    if not real_pins:
        # The catalog is text inside the binary, so swapping its pins lets the shipped code trust the stand-in.
        stand_in = json.loads(Path("/site/pins.json").read_text())
        # First, so that they are gone if the catalog lists them beside NVIDIA's.
        for real in EPEL_FINGERPRINTS:
            binary = binary.replace(real.encode(), stand_in["epel"].encode())
            binary = binary.replace(real.lower().encode(), stand_in["epel"].lower().encode())
        for key in pinned_keys():
            for kind in key.keys() & {"fingerprint", "sha256"}:
                binary = binary.replace(key[kind].encode(), stand_in[kind].encode())
    write("/usr/local/bin/cuda-wizard", binary, 0o755)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--gpu", action="append", default=[])
    parser.add_argument("--driver")
    parser.add_argument("--connection-rate", default="0")
    parser.add_argument("--link-rate")
    parser.add_argument("--kernel")
    parser.add_argument("--docker", choices=["idle", "busy"])
    parser.add_argument("--real-metadata", choices=["ahead", "level", "behind"])
    for flag in ("--user", "--password", "--secure-boot", "--nouveau", "--real-pins", "--real-dkms", "--minimal"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()

    shutil.copy("/given/os-release", "/usr/lib/os-release")
    system = System.given()
    kernel = real_dkms.kernel() if options.real_dkms else KERNELS["debian" if system.id == "debian" else system.kind]
    kernel = options.kernel or kernel
    rows = (line.split("\t") for line in Path("/given/gpus.tsv").read_text().splitlines() if not line.startswith("#"))
    known = {row[0]: Gpu(*row) for row in rows}
    gpus = [known.get(device, Gpu(device, "13.0", "Graphics Device")) for device in options.gpu]

    serve(options)
    set_kernel(kernel)
    add_commands(kernel, options.secure_boot)
    if options.docker:
        add_docker(options.docker == "busy")
    add_gpus(gpus, "nvidia" if options.driver else "nouveau" if options.nouveau else None)
    if system.kind == "rpm":
        become_dnf(system.rhel_major, system.id)
    else:
        become_apt(system)
    if options.real_metadata:
        use_real_metadata(system, options.real_metadata)
    if options.real_dkms:
        real_dkms.offer(system)
    if options.real_metadata and system.kind == "deb":
        sh("dpkg -i /site/www/deb/linux-image-*.deb")
    if options.driver:
        load_driver(system, options.driver, gpus, bool(options.real_metadata))
    if Path("/given/cuda-wizard").exists():
        install_product(options.real_pins)
    if options.minimal:
        minimal.strip(system)
    write("/etc/sudoers.d/tester", f"tester ALL=(ALL) {'' if options.password else 'NOPASSWD:'}ALL\n", 0o440)
    if options.password:
        sh("echo tester:tester | chpasswd")
    write("/run/lab/access.log", "")
    os.chdir("/home/tester" if options.user else "/root")
    command = ["runuser", "-u", "tester", "--", *options.command] if options.user else options.command
    os.environ.pop("GNUPGHOME", None)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
