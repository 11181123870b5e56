"""The files and scripts of driver packages: those that the product looks for, and those that clash."""

from pathlib import Path

from packages import SITE, Files, Package, numbers

LICENCES = {"open": "Dual MIT/GPL", "proprietary": "NVIDIA"}
# Only Debian's real dkms package has this, and Debian's real module packages call it.
REAL_DKMS = "/usr/lib/dkms/common.postinst"


def upstream_of(package: Package) -> str:
    return package.version.split(":")[-1].split("-")[0]


def flavour_of(package: Package) -> str:
    return "open" if "-open" in package.name else "proprietary"


def placeholder_module(upstream: str, flavour: str) -> str:
    """What the stand-in for modinfo reads."""
    return f"version:{upstream}\nlicense:{LICENCES[flavour]}\n"


def with_placeholder_build(package: Package, module: str = "nvidia", needs: str = "build") -> Package:
    """Gives a module to each kernel whose folder has `needs`. As with DKMS, having built none is no failure."""
    content = placeholder_module(upstream_of(package), flavour_of(package))
    package.post = f"""for kernel in /lib/modules/*; do
  [ -e "$kernel/{needs}" ] && mkdir -p "$kernel/updates/dkms" || continue
  echo "Building {module} for ${{kernel##*/}}"
  printf '{content}' > "$kernel/updates/dkms/{module}.ko"
done"""
    package.preun = f"rm -f /lib/modules/*/updates/dkms/{module}.ko"
    return package


def with_dkms_source(package: Package, module: str = "nvidia") -> Package:
    """Real DKMS builds the source where it is installed. Elsewhere the module is a placeholder."""
    upstream = upstream_of(package)
    source = Path("/lab/guest/module.c").read_text().replace("@VERSION@", upstream)
    source = source.replace("@BRANCH@", str(numbers(upstream)[0])).replace("@LICENCE@", LICENCES[flavour_of(package)])
    folder = f"/usr/src/{module}-{upstream}"
    package.files |= {
        f"{folder}/nvidia.c": source,
        f"{folder}/Kbuild": "obj-m := nvidia.o\n",
        f"{folder}/dkms.conf": f'PACKAGE_NAME="{module}"\nPACKAGE_VERSION="{upstream}"\nAUTOINSTALL="yes"\n'
        f'BUILT_MODULE_NAME[0]="nvidia"\nDEST_MODULE_NAME[0]="{module}"\nDEST_MODULE_LOCATION[0]="/updates/dkms"\n',
    }
    with_placeholder_build(package, module)
    package.post = f"[ ! -e {REAL_DKMS} ] || exec {REAL_DKMS} {module} {upstream}\n{package.post}"
    remove = (
        f"[ ! -e {REAL_DKMS} ] || [ ! -d /var/lib/dkms/{module}/{upstream} ] || dkms remove {module}/{upstream} --all"
    )
    package.preun = f"{remove}\n{package.preun}"
    return package


def with_nvml(package: Package) -> Package:
    library, upstream = "/usr/lib/x86_64-linux-gnu/libnvidia-ml.so", upstream_of(package)
    package.files[f"{library}.{upstream}"] = (SITE / "nvml.so").read_bytes()
    package.files[f"{library}.1"] = f"->libnvidia-ml.so.{upstream}"
    # It complains about the other stand-in libraries, which are text.
    package.post = "ldconfig 2>/dev/null"
    return package


def firmware(upstream: str) -> Files:
    return {f"/usr/lib/firmware/nvidia/{upstream}/gsp_ga10x.bin": "stand-in"}


def programs(names: str) -> Files:
    return {f"/usr/bin/{name}": "#!/bin/sh\n" for name in names.split()}
