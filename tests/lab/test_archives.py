"""Installing from NVIDIA's archives: into a prefix without root, and where a repository has no cuDNN."""

import tarfile

import pytest

from harness import redist, system
from harness.redist import Entry
from harness.system import H100, INSTALL, assert_same, state, with_driver

PREFIX = "/home/tester/opt/cuda"
INTO_PREFIX = f"{INSTALL} --prefix {PREFIX}"
VICTIM = "/home/tester/victim"
ESCAPES = {
    "dot-dot": [Entry("../" * 12 + VICTIM.lstrip("/"), "changed")],
    "absolute": [Entry(VICTIM, "changed")],
    "through-a-link": [Entry("home", "/home/tester", tarfile.SYMTYPE), Entry("home/victim", "changed")],
    "through-two-links": [
        Entry("bin/up", "..", tarfile.SYMTYPE),
        Entry("bin/up/out", "..", tarfile.SYMTYPE),
        Entry("bin/up/out/victim", "changed"),
    ],
    "hard-link": [Entry("alias", VICTIM, tarfile.LNKTYPE), Entry("alias", "changed")],
}


def machine_without_sudo(labs, *extra):
    redist.placeholders(labs.out, *extra)
    lab = with_driver(labs, "ubuntu-24.04")
    lab.run("cp -r /out/compute /site/www; rm /etc/sudoers.d/tester")
    lab.run(f"mkdir opt; echo mine > {VICTIM}", user=True)
    return lab


def home(lab):
    """Without the product's own logs and cache."""
    return {
        path: file for path, file in system.files(lab, "/home/tester").items() if not path.startswith("/home/tester/.")
    }


def test_a_prefix_is_installed_used_and_removed_without_root(labs):
    lab = machine_without_sudo(labs)
    before, own = state(lab), home(lab)
    lab.run(INTO_PREFIX, user=True)
    found = lab.run(f'eval "$(cuda-wizard env --prefix {PREFIX})"; command -v nvcc; echo "$CUDA_HOME"', user=True)
    assert found.out.split() == [f"{PREFIX}/bin/nvcc", PREFIX]
    assert lab.read(f"{PREFIX}/lib64/libcudnn.so") == "stand-in"
    system.forget_requests(lab)
    assert "nothing" in lab.run(INTO_PREFIX, user=True).text.lower()
    assert system.requests(lab) == []
    lab.run(f"cuda-wizard uninstall --prefix {PREFIX} --yes", user=True)
    assert home(lab) == own
    assert_same(state(lab), before)


def test_the_script_builds_the_same_prefix(labs):
    lab = machine_without_sudo(labs)
    listing = f"cd {PREFIX}; find . ! -type d ! -name cuda-wizard.json -printf '%p %y %l\\n' | sort"
    lab.run(INTO_PREFIX, user=True)
    by_yes = lab.run(listing).out
    lab.run(f"rm -r {PREFIX}; cuda-wizard --dry-run --no-verify --prefix {PREFIX} > s.sh; bash s.sh", user=True)
    assert lab.run(listing).out == by_yes


def test_the_runtime_profile_leaves_the_compiler_out(labs):
    lab = machine_without_sudo(labs)
    lab.run(f"{INTO_PREFIX} --profile runtime", user=True)
    assert lab.exists(f"{PREFIX}/lib/libcudart.so.12") and not lab.exists(f"{PREFIX}/bin/nvcc")


@pytest.mark.parametrize("escape", ESCAPES)
def test_no_entry_lands_outside_the_prefix(labs, escape):
    lab = machine_without_sudo(labs, *ESCAPES[escape])
    before = home(lab)
    assert "cuda_nvcc" in lab.run(INTO_PREFIX, 3, user=True).err
    assert home(lab) == before


def test_an_archive_that_fails_its_checksum_leaves_no_prefix(labs):
    lab = machine_without_sudo(labs)
    lab.run("printf X | dd of=$(echo /site/www/compute/cudnn/redist/cudnn/*/*.xz) bs=1 seek=99 conv=notrunc")
    assert "cudnn" in lab.run(INTO_PREFIX, 1, user=True).err
    assert not lab.exists(PREFIX)
    lab.run("cp -r /out/compute /site/www")
    lab.run(INTO_PREFIX, user=True)
    assert lab.run("ls -A opt", user=True).out == "cuda\n"


def test_someone_elses_files_are_never_replaced_or_removed(labs):
    lab = machine_without_sudo(labs)
    lab.run(f"mkdir {PREFIX}; echo mine > {PREFIX}/thesis.tex", user=True)
    before = home(lab)
    assert PREFIX in lab.run(INTO_PREFIX, 3, user=True).err
    lab.run(f"cuda-wizard uninstall --prefix {PREFIX} --yes", 3, user=True)
    assert home(lab) == before

    lab.run(f"mv {PREFIX}/thesis.tex .; {INTO_PREFIX}; mv thesis.tex {PREFIX}/lib", user=True)
    lab.run(f"{INTO_PREFIX} --profile runtime", 3, user=True)
    lab.run(f"cuda-wizard uninstall --prefix {PREFIX} --yes", user=True)
    assert list(system.files(lab, PREFIX)) == [f"{PREFIX}/lib/thesis.tex"]


def test_debian_13_takes_cudnn_from_its_archive(labs):
    redist.placeholder_cudnn(labs.out, "9.28.1.4", "cuda13")
    lab = labs.boot("debian-13", gpu=H100)
    lab.run("cp -r /out/compute /site/www")
    before = state(lab, f"{system.SETTINGS} /etc/ld.so.conf.d /usr/local/cudnn")
    lab.run(INSTALL, 5, user=True)
    assert system.active_nvcc(lab) == "13.5"
    assert "CUDNN_MINOR 28" in lab.run("bash -lc 'cat \"$CPATH/cudnn_version.h\"'", user=True).out
    lab.run("grep -rx /usr/local/cudnn/lib /etc/ld.so.conf.d")
    system.forget_requests(lab)
    lab.run(INSTALL, 5, user=True)
    assert system.requests(lab) == []
    lab.run("cuda-wizard uninstall --driver --yes", user=True)
    assert_same(state(lab, f"{system.SETTINGS} /etc/ld.so.conf.d /usr/local/cudnn"), before)
