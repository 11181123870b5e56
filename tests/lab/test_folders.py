"""People's own files, links and passwords, where it takes a real mount, sudo, apt or dnf to show them."""

import pytest

from harness import redist, system
from harness.system import H100, INSTALL, assert_installed, assert_same, state, with_driver

BUNDLE = "cuda-wizard bundle /out/bundle --yes"
EPEL = "/site/www/pub/epel"
PLAY = "ansible-playbook --inventory localhost, --connection local -e ansible_python_interpreter=/usr/bin/python3"


def test_a_prefix_may_be_a_mount_point_in_a_folder_that_is_read_only(labs):
    redist.placeholders(labs.out)
    lab = with_driver(labs, "ubuntu-24.04")
    lab.run("cp -r /out/compute /site/www; mkdir /opt/disk; mount -t tmpfs none /opt/disk")
    lab.run("chown tester /opt/disk; chmod 750 /opt/disk; mkdir -m 700 /opt/disk/lost+found")
    lab.run(f"{INSTALL} --prefix /opt/disk; /opt/disk/bin/nvcc", user=True)
    lab.run("cuda-wizard uninstall --prefix /opt/disk --yes", user=True)
    found = lab.run("mountpoint -q /opt/disk; stat -c '%a %U' /opt/disk; ls -A /opt/disk")
    assert found.out == "750 tester\nlost+found\n"


def test_another_users_work_folder_is_not_used(labs):
    redist.placeholders(labs.out)
    lab = with_driver(labs, "ubuntu-24.04")
    lab.run("cp -r /out/compute /site/www; mkdir -m 777 /tmp/.cuda.cuda-wizard")
    assert "another user" in lab.run(f"{INSTALL} --prefix /tmp/cuda", 3, user=True).err


def test_the_playbook_repairs_a_prefix_and_otherwise_changes_nothing(labs):
    redist.placeholders(labs.out)
    lab = labs.boot("ubuntu-24.04", "--tools")
    lab.run("cp -r /out/compute /site/www; cuda-wizard export ansible --gpu h100 --prefix /opt/cuda > play.yml")
    assert "changed=1" in lab.run(f"{PLAY} play.yml").out
    assert "changed=0" in lab.run(f"{PLAY} play.yml").out
    assert "changed=1" in lab.run(f"rm /opt/cuda/bin/nvcc; {PLAY} play.yml; /opt/cuda/bin/nvcc").out


def test_cudnn_from_an_archive_is_repaired_and_its_edits_are_kept(labs):
    redist.placeholder_cudnn(labs.out, "9.28.1.4", "cuda13")
    lab = labs.boot("debian-13", gpu=H100)
    lab.run("cp -r /out/compute /site/www")
    lab.run("cuda-wizard --dry-run > s.sh; bash s.sh", user=True)
    lab.run("cd /usr/local/cudnn; rm lib/libcudnn.so.9.28.1; echo // mine >> include/cudnn_version.h")
    lab.run(INSTALL, 5)
    assert lab.read("/usr/local/cudnn/lib/libcudnn.so") == "stand-in"
    lab.run("cuda-wizard uninstall --yes")
    assert lab.run("find /usr/local/cudnn ! -type d").out == "/usr/local/cudnn/include/cudnn_version.h\n"


def test_a_bundle_replaces_only_its_own_unchanged_files(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    for mine in (".downloads/data", "bundle.json"):
        lab.write(f"/out/bundle/{mine}", '{"name": "mine"}')
        lab.run(BUNDLE, 3)
        lab.run(f"grep mine /out/bundle/{mine}; rm -r /out/bundle")

    lab.run(BUNDLE)
    for mine in ("packages/notes", "nvidia.pub", "bundle.json"):
        lab.run(f"cp -a /out/bundle /out/saved; echo ' ' >> /out/bundle/{mine}")
        before = system.files(lab, "/out")
        assert mine in lab.run(BUNDLE, 3).err
        assert system.files(lab, "/out") == before
        lab.run("rm -r /out/bundle; mv /out/saved /out/bundle")

    lab.run(f"{BUNDLE} --cudnn none")
    assert lab.run("find /out -name 'libcudnn*' -o -name '.*'").out == ""
    lab.run(f"{INSTALL} --from /out/bundle")


def test_a_bundle_holds_no_password_of_a_repository(labs):
    lab = with_driver(labs, "rocky-9")
    lab.run("sed -i 's,^gpgkey=.*,& https://alice:opensesame@distro.lab/key,' /etc/yum.repos.d/*.repo")
    lab.run(BUNDLE)
    lab.run("grep -q distro.asc /out/bundle/bundle.json")
    lab.run("grep -r opensesame /out", 1)


def test_an_index_that_cannot_be_copied_fails_the_bundle(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.write("/tmp/apt-helper", "#!/bin/sh\nexit 100\n", "755")
    lab.run("mount --bind /tmp/apt-helper /usr/lib/apt/apt-helper")
    assert "apt-helper" in lab.run(BUNDLE, 1).err
    assert not lab.exists("/out/bundle/bundle.json")


def test_root_follows_no_link_in_a_bundle_or_among_installers(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.run(BUNDLE)
    before = state(lab)
    for name in ("nvidia.pub", "packages", "bundle.json"):
        lab.run(f"mv /out/bundle/{name} /out/moved; ln -s /out/moved /out/bundle/{name}")
        assert "link" in lab.run(f"{INSTALL} --from /out/bundle", 3).err
        lab.run(f"rm /out/bundle/{name}; mv /out/moved /out/bundle/{name}")
    lab.run("mkdir /out/local; ln -s /out/bundle/nvidia.pub /out/local/cuda-repo-ubuntu2204-12-6-local_1_amd64.deb")
    assert "link" in lab.run(f"{INSTALL} --from /out/local", 3).err
    assert_same(state(lab), before)


@pytest.mark.parametrize("command", [INSTALL, "cuda-wizard --dry-run > s.sh; bash s.sh"], ids=["run", "script"])
def test_sudo_logs_no_proxy_password(labs, command):
    lab = with_driver(labs, "ubuntu-22.04")
    settings = "Defaults log_input, !compress_io, iolog_dir=/var/log/sudo-io, logfile=/var/log/sudo.log, loglinelen=0\n"
    lab.write("/etc/sudoers.d/logging", settings, "440")
    lab.start("python3 /lab/guest/proxy.py alice:opensesame").wait_for("listening")
    lab.run(f"export https_proxy=http://alice:opensesame@127.0.0.1:3128; {command}", user=True)
    assert_installed(lab)
    assert {request.split()[0] for request in system.requests(lab) if "/compute/" in request} == {"127.0.0.2"}
    lab.run("grep -q COMMAND /var/log/sudo.log; find /var/log/sudo-io -name stdin -size +0 | grep -q .")
    lab.run("grep -r opensesame /var/log /tmp /home", 1)


@pytest.mark.parametrize("fault", ["key", "package"])
def test_epels_release_package_must_be_signed_with_its_pinned_key(labs, fault):
    lab = labs.boot("rhel-9", gpu=H100)
    if fault == "key":
        lab.run(f"cp /site/nvidia.asc {EPEL}/RPM-GPG-KEY-EPEL-9")
    else:
        other = f"/site/www/{system.repository('rhel-9')}/cuda-nvcc*"
        lab.run(f"cp $(ls {other} | head -1) {EPEL}/epel-release-latest-9.noarch.rpm")
    before = state(lab)
    for command in (INSTALL, BUNDLE):
        assert "EPEL's pinned" in lab.run(f"{command}", 3).err
    assert_same(state(lab), before)
    lab.run("cuda-wizard --dry-run > s.sh; bash s.sh", 1)
    assert system.packages(lab) == before.packages


def test_epels_release_package_is_installed_once_it_is_checked(labs):
    lab = labs.boot("rhel-9", gpu=H100)
    lab.run(f"{INSTALL}", 5)
    assert "epel-release" in system.packages(lab)


def test_epels_release_package_is_checked_again_in_a_bundle(labs):
    lab = labs.boot("rhel-9", gpu=H100)
    lab.run(f"{BUNDLE}; cp -a /out/bundle /out/altered")
    lab.run("""cd /out/altered; old=$(sha256sum < epel-release.rpm | cut -c-64)
        cp $(find packages -name 'cuda-nvcc*' | head -1) epel-release.rpm
        sed -i "s/$old/$(sha256sum < epel-release.rpm | cut -c-64)/" bundle.json""")
    assert "EPEL's pinned key" in lab.run(f"{INSTALL} --from /out/altered", 3).err
    lab.run(f"{INSTALL} --from /out/bundle", 5)
    assert_installed(lab)
