"""Installing while the rest downloads."""

import json

import pytest

from harness import ad_hoc, batches, system
from harness.ad_hoc import Package
from harness.life import assert_healthy
from harness.machine import wait_until
from harness.system import H100, INSTALL, ONE_OF_EACH


def by_hand(lab):
    dev, at = ("devel", "-") if lab.uses_dnf else ("dev", "=")
    compiler = "gcc-c++" if lab.uses_dnf else "g++"
    return f"cuda-toolkit-12-6 libcudnn9-cuda-12{at}9.5.0.50-1 libcudnn9-{dev}-cuda-12{at}9.5.0.50-1 {compiler}"


def make_untidy(lab):
    """The toolkit then brings an upgrade, a package that is only recommended, and one of two alternatives."""
    ad_hoc.install(lab, Package("libshared", "1-1"))
    either = "first" if lab.uses_dnf else "first | second"
    ad_hoc.publish(
        lab,
        "distribution",
        Package("libshared", "2-1"),
        *map(Package, ["first", "second", "nice-to-have"]),
    )
    ad_hoc.publish(
        lab,
        "nvidia",
        Package("cuda-visual-tools-12-6", "12.6.3-1", depends=["libshared >= 2", either]),
        Package("cuda-cccl-12-6", "12.6.3-1", depends=["libshared >= 1"], recommends=["nice-to-have"]),
    )


def result(lab):
    def is_of_the_method(line):
        return "keyring" in line or "versionlock" in line

    packages = {name: version for name, version in system.packages(lab).items() if not is_of_the_method(name)}
    return packages, [line for line in batches.marks(lab) if not is_of_the_method(line)]


@pytest.mark.parametrize("is_untidy", [False, True], ids=["tidy", "untidy"])
@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_batches_end_with_the_packages_marks_and_origins_of_one_command_by_hand(labs, name, is_untidy):
    def machine():
        lab = batches.weighty(labs, name)
        if is_untidy:
            make_untidy(lab)
        return lab

    lab = machine()
    batches.serve_all(lab)
    system.follow_nvidias_guide(lab, name)
    system.install(lab, by_hand(lab))
    expected = result(lab)

    lab = machine()
    events = [json.loads(line) for line in lab.run(f"{INSTALL} --json").out.splitlines()]
    assert batches.runs_that_unpacked(lab) == 4
    assert result(lab) == expected
    assert_healthy(lab)
    assert not lab.exists("/var/cache/cuda-wizard") and not lab.exists("/var/lib/cuda-wizard/decoder")
    counts = [(event["done"], event["total"]) for event in events if event["event"] == "packages" and event["total"] > 1]
    assert counts == sorted(counts) and counts[-1][0] == counts[-1][1]


def test_batches_with_apt_3(labs):
    lab = batches.weigh(labs.boot("debian-13", "--real-dkms", gpu=H100), "13.5")
    # Beside the real compiler's bytes, one of those packages would be too little for a batch.
    system.install(lab, "build-essential")
    lab.run(f"{INSTALL} --driver none --cuda 13.5 --cudnn none")
    assert batches.runs_that_unpacked(lab) == 3
    assert "libcublas-13-5" in batches.marks(lab) and "cuda-toolkit-13-5" not in batches.marks(lab)
    assert_healthy(lab)


def test_a_hook_that_empties_apts_cache_and_a_default_release_do_not_stop_batches(labs):
    lab = batches.weighty(labs, "ubuntu-22.04")
    lab.write("/etc/apt/apt.conf.d/docker-clean", 'DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };\nAPT::Default-Release "now";\n')
    system.forget_requests(lab)
    lab.run(INSTALL)
    system.assert_installed(lab)
    assert batches.runs_that_unpacked(lab) == 4
    assert not [line for line in system.requests(lab) if ".deb " in line and "APT-HTTP" in line]


@pytest.mark.parametrize(
    ("name", "path", "settings"),
    [
        ("ubuntu-22.04", "/etc/apt/apt.conf.d/80snapper", 'DPkg::Pre-Invoke { "[ ! -x /usr/bin/snapper ] || snapper create"; };\n'),
        ("rocky-9", "/etc/dnf/plugins/snapper.conf", "[main]\n"),
    ],
)
def test_a_machine_that_takes_a_snapshot_for_each_transaction_gets_one(labs, name, path, settings):
    lab = batches.weighty(labs, name)
    lab.write(path, settings)
    run = lab.start(INSTALL)
    run.wait_for("Install CUDA 12.6 with cuDNN 9.5.0\n  ")
    assert not lab.exists("/opt/ballast")
    batches.serve_all(lab)
    run.finish(0)
    assert batches.runs_that_unpacked(lab) == 1


def test_a_batch_that_clashes_with_a_package_to_be_upgraded_waits_for_it(labs):
    lab = batches.weighty(labs, "ubuntu-22.04")
    ad_hoc.install(lab, Package("libshared", "1-1"))
    ad_hoc.publish(lab, "distribution", Package("libshared", "2-1"))
    ad_hoc.publish(
        lab,
        "nvidia",
        Package("cuda-visual-tools-12-6", "12.6.3-1", depends=["libshared >= 2"]),
        Package("cuda-toolkit-config-common", "99-1", conflicts=["libshared << 2"]),
    )
    run = lab.start(f"{INSTALL} --verbose")
    run.wait_for("cannot be installed alone")
    batches.serve_all(lab)
    run.finish(0)
    system.assert_installed(lab)
    assert system.packages(lab)["libshared"] == "2-1"


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_ctrl_c_between_batches_takes_them_back_and_keeps_their_files(labs, name):
    lab = batches.weighty(labs, name)
    before = system.matching(lab, "cuda", "libcu")
    run = start_and_hold_after_one_batch(lab)
    [first] = lab.run("ls /opt/ballast").out.split()
    lab.run("pkill -INT -o -x cuda-wizard")
    assert "back as they were" in run.finish(130).text
    assert system.matching(lab, "cuda", "libcu") == before

    batches.serve_all(lab)
    system.forget_requests(lab)
    lab.run(INSTALL)
    system.assert_installed(lab)
    assert not [line for line in system.requests(lab) if f"/{first}" in line]


def start_and_hold_after_one_batch(lab):
    lab.run("touch /dev/shm/serve-only-one")
    run = lab.start(INSTALL)
    wait_until(lambda: '"finished"' in lab.run("cat /var/lib/cuda-wizard/journal.json", 0, 1).out, "a batch")
    return run


@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_undoing_batches_keeps_what_the_owner_has_installed_or_come_to_need_meanwhile(labs, name, ending):
    lab = batches.weighty(labs, name)
    run = start_and_hold_after_one_batch(lab)
    [first] = lab.run("ls /opt/ballast").out.split()
    assert "cuda-visual-tools-12-6" not in system.packages(lab)
    ad_hoc.publish(lab, "distribution", Package("mine", depends=[first]))
    system.install(lab, "--refresh " * lab.uses_dnf + "mine cuda-visual-tools-12-6")
    if ending == "kill":
        run.kill()
        run.finish()
        told = lab.run("cuda-wizard rollback --yes --no-verify").text
    else:
        lab.run("pkill -INT -o -x cuda-wizard")
        told = run.finish(130).text
    assert f"Kept {first}: mine needs it." in told
    assert {"mine", "cuda-visual-tools-12-6", first} <= system.packages(lab).keys()
    assert_healthy(lab)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_package_that_the_owner_asks_for_before_its_batch_stays_theirs(labs, name):
    lab = batches.weighty(labs, name)
    run = start_and_hold_after_one_batch(lab)
    system.install(lab, "cuda-visual-tools-12-6")
    batches.serve_all(lab)
    run.finish(0)
    assert not [line for line in batches.marks(lab) if line.startswith("cuda-visual-tools") and " user " not in line]
    lab.run("cuda-wizard uninstall --yes")
    assert list(system.matching(lab, "-12-6")) == ["cuda-visual-tools-12-6"]


def test_another_command_says_that_it_first_completes_the_batches(labs):
    lab = batches.weighty(labs, "ubuntu-22.04")
    run = start_and_hold_after_one_batch(lab)
    run.kill()
    run.finish()
    batches.serve_all(lab)
    assert "An interrupted install is completed first" in lab.run(f"{INSTALL} --cuda 12.5 --cudnn none").text


def test_dnfs_batches_keep_to_the_repository_that_they_were_resolved_from(labs):
    lab = batches.weighty(labs, "rocky-9")
    lab.run(f"cp -rL /site/www/{system.repository('rocky-9')} /srv/copy")
    lab.write("/etc/yum.repos.d/copy.repo", "[copy]\nbaseurl=file:///srv/copy\ngpgcheck=0\nincludepkgs=site-*\n")
    lab.run(INSTALL)
    assert batches.runs_that_unpacked(lab) == 4
    assert not [line for line in batches.marks(lab) if line.endswith(" copy")]
