"""What runs is what was approved, although the machine or the index may have changed since."""

from harness import system, wizard
from harness.system import H100, INSTALL, assert_same, state, with_driver
from harness.terminal import ENTER, Terminal


def test_a_wizard_left_open_keeps_what_another_run_has_journalled(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    before = state(lab, system.SETTINGS)
    terminal = Terminal(lab, "cuda-wizard --no-verify", user=True)
    wizard.go_to_the_review(terminal)
    lab.run(f"{INSTALL} --cuda 11.8 --cudnn none")
    wizard.agree(terminal)
    wizard.leave_the_result(terminal)
    lab.run("cuda-wizard uninstall --yes")
    assert_same(state(lab, system.SETTINGS), before)


def test_a_removal_that_was_not_shown_is_asked_about_again(labs):
    lab = with_driver(labs, "ubuntu-22.04")
    lab.run(f"{INSTALL} --cuda 11.8 --cudnn none")
    terminal = Terminal(lab, "cuda-wizard uninstall", user=True)
    terminal.wait_for("Continue?")
    lab.run(f"{INSTALL} --cuda 12.6")
    before = state(lab)
    terminal.type("y" + ENTER)
    terminal.wait_until(lambda: terminal.received.count(b"Continue?") == 2, "a second question")
    terminal.type("n" + ENTER)
    terminal.finish(130)
    assert_same(state(lab), before)


def test_secure_boot_is_judged_on_the_plan_that_the_index_gives(labs):
    lab = labs.boot("ubuntu-24.04", "--secure-boot", gpu=H100)
    lab.run('old=$(uname -r) new=6.8.0-1045-kvm; echo $new > /run/lab/osrelease; mkdir -p /lib/modules/$new/build')
    before = state(lab)
    assert "--accept-key-enrolment" in lab.run(INSTALL, 3).text
    assert_same(state(lab), before)
