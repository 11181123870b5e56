"""Things in the way that are not ours to mend: locks, a server in mid-update, a full disk, a dead network."""

import re

import pytest

from harness import system
from harness.gate import Gate
from harness.system import INSTALL, ONE_OF_EACH, assert_installed, assert_same, state, with_driver

UBUNTU = "ubuntu-22.04"
INDEX = f"/site/www/{system.repository(UBUNTU)}"
# This toolkit's packages have real bulk, so its download lasts long enough to be disturbed.
LARGE = f"{INSTALL} --cuda 12.8"
LOCKS = [
    (UBUNTU, "/var/lib/dpkg/lock-frontend"),
    (UBUNTU, "/var/lib/apt/lists/lock"),
    (UBUNTU, "/var/cache/apt/archives/lock"),
    ("rocky-9", "/var/lib/dnf/rpmdb_lock.pid"),
]


@pytest.mark.parametrize(("name", "lock"), LOCKS)
def test_a_held_lock_is_waited_for_and_never_broken(labs, name, lock):
    lab = with_driver(labs, name)
    # A long process id cannot turn up in the output by chance.
    lab.run("echo 27181 > /proc/sys/kernel/ns_last_pid")
    holder = lab.start(f"python3 /lab/guest/hold_lock.py {lock}")
    holder.wait_for("holds it")
    pid = holder.output().split()[0]

    assert pid in lab.run(f"{INSTALL} --lock-timeout 1", 1).err
    assert lab.exists(lock) and holder.process.poll() is None
    assert system.matching(lab, "cuda-toolkit") == {}

    patient = lab.start(INSTALL)
    patient.wait_for(pid)
    lab.run("touch /run/lab/release")
    patient.finish(0)
    assert_installed(lab)


def test_the_second_of_two_runs_says_so_and_stops(labs):
    lab = with_driver(labs, UBUNTU)
    gate = Gate(lab)
    first = lab.start(INSTALL)
    first.wait_until(gate.is_reached, "its transaction began")
    assert "another cuda-wizard" in lab.run(INSTALL, 1, user=True).text
    gate.open()
    first.finish(0)
    assert_installed(lab)


def put_the_index_out_of_step(lab):
    lab.run(f"cd {INDEX}; cp Packages Packages.gz /tmp; echo >> Packages; gzip -kf Packages")


def index_requests(lab):
    return sum("ubuntu2204" in request and "/Packages" in request for request in system.requests(lab))


def test_an_index_that_stays_out_of_step_is_not_blamed_on_the_user(labs):
    lab = with_driver(labs, UBUNTU)
    put_the_index_out_of_step(lab)
    before = state(lab)
    failure = lab.run(INSTALL, 1).text
    assert "the server's fault" in failure
    assert index_requests(lab) > 1
    assert_same(state(lab), before)


def test_an_index_that_catches_up_costs_only_a_retry(labs):
    lab = with_driver(labs, UBUNTU)
    put_the_index_out_of_step(lab)
    run = lab.start(INSTALL)
    run.wait_until(lambda: index_requests(lab), "it fetched the index")
    lab.run(f"mv /tmp/Packages /tmp/Packages.gz {INDEX}")
    run.finish(0)
    assert_installed(lab)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_dead_network_gives_an_error_with_its_log_and_the_next_run_goes_on(labs, name):
    lab = with_driver(labs, name)
    lab.run("nginx -c /run/lab/nginx.conf -s stop")
    before = state(lab)
    failure = lab.run(INSTALL, 1, user=True).err
    assert "hint:" in failure
    log = re.search(r"/var/log/cuda-wizard/\S*\w", failure)
    assert log and lab.read(log[0])
    assert_same(state(lab), before)
    lab.run("nginx -c /run/lab/nginx.conf")
    lab.run(INSTALL, user=True)
    assert_installed(lab)


def test_too_little_disk_is_found_before_any_change(labs):
    lab = with_driver(labs, UBUNTU)
    lab.run("mount -t tmpfs -o size=100m,mode=755 none /var/cache; mkdir -p /var/cache/apt/archives/partial")
    before = state(lab)
    assert "/var/cache" in lab.run(LARGE, 3).err
    assert_same(state(lab), before)


def test_a_disk_that_fills_during_the_run_costs_one_more_run(labs):
    lab = with_driver(labs, UBUNTU)
    # dpkg unpacks the bulk here, where the check for room does not look.
    lab.run("mount -t tmpfs -o size=70m,mode=755 none /opt")
    assert "space" in lab.run(LARGE, 1).err
    lab.run("mount -o remount,size=1g /opt")
    lab.run(LARGE)
    assert_installed(lab, "12.8")
