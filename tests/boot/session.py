"""What the guest's owner types, and what they must see. Usage: session.py QEMU_ROOT FOLDER_IN_IT"""

import json
import re
import sys
import time
from pathlib import Path

import pexpect
import pyte

PROMPT = "READY> "
PASSWORD = "one-time"
PATIENCE = 1800
MIRROR = "--mirror http://127.0.0.1"
INSTALL = f"cuda-wizard --yes --no-verify --cuda none {MIRROR}"
DOWN, RIGHT, ENTER = "\x1b[B", "\x1b[C", "\r"
REFUSED, PROBLEM, REBOOT = 3, 4, 5


class Guest:
    def __init__(self, root: str, folder: str) -> None:
        # No emulated card has a vendor to set, so a private copy of QEMU calls its VGA card an RTX 4090.
        program = Path(root + folder, "qemu")
        original = Path(root, "usr/bin/qemu-system-x86_64").read_bytes()
        program.write_bytes(original.replace(bytes.fromhex("34121111"), bytes.fromhex("de108426")))
        program.chmod(0o755)
        options = f"""-L /usr/share/qemu -machine q35,smm=on -accel tcg -cpu max -m 2048 -nodefaults -nic none
            -display none -serial stdio -device VGA,romfile= -device virtio-rng-pci
            -global driver=cfi.pflash01,property=secure,value=on
            -drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.secboot.fd
            -drive if=pflash,format=raw,file={folder}/variables.fd
            -drive if=virtio,format=raw,cache=unsafe,file={folder}/root.img
            -drive if=virtio,format=raw,file=fat:rw:{folder}/esp"""
        arguments = [root, "env", f"TMPDIR={folder}", f"{folder}/qemu", *options.split()]
        self.console = pexpect.spawn("chroot", arguments, timeout=PATIENCE, encoding="utf-8", codec_errors="replace")
        self.console.expect(PROMPT)

    def run(self, command: str, code: int = 0, answers: tuple[str, ...] = ()) -> str:
        self.console.sendline(f"{command}; echo exit=$?")
        for answer in answers:
            self.console.expect_exact("[y/N] ")
            self.console.sendline(answer)
        self.console.expect(rf"exit=(\d+)\s+{PROMPT}")
        printed = str(self.console.before).split("\n", 1)[-1]
        print(f"$ {command}\n{printed}", flush=True)
        assert int(self.console.match[1]) == code, f"it exited {self.console.match[1]}, not {code}"
        return printed

    def drive_wizard(self, *moves: tuple[str, str]) -> None:
        """Each move is what the screen must show, and the keys to press then."""
        screen = pyte.Screen(80, 24)
        stream = pyte.Stream(screen)
        self.console.sendline(f"stty cols 80 rows 24; TERM=linux cuda-wizard {MIRROR}")
        for sign, keys in moves:
            while not any(sign in line for line in screen.display):
                stream.feed(self.console.read_nonblocking(4096, PATIENCE))
            print(*screen.display, sep="\n", flush=True)
            self.console.send(keys)

    def enrol(self) -> None:
        for sign, keys in (
            ("Press any key to perform MOK", [" "]),
            ("Enroll MOK", [DOWN, ENTER]),
            ("View key 0", [DOWN, ENTER]),
            (r"Enroll the key\(s\)", [DOWN, ENTER]),
            ("Password", [*PASSWORD, ENTER]),
            ("Reboot", [ENTER]),
        ):
            self.console.expect(sign)
            for key in keys:
                # The firmware drops keys that come faster.
                time.sleep(0.7)
                self.console.send(key)
        self.console.expect(PROMPT)


def session(guest: Guest) -> None:
    assert "SecureBoot enabled" in guest.run("mokutil --sb-state")
    assert "--accept-key-enrolment" in guest.run(INSTALL, REFUSED)
    ending = guest.run(f"{INSTALL} --accept-key-enrolment", REBOOT)

    assert "Key was rejected" in guest.run("sudo modprobe nvidia", 1)
    assert "Secure Boot" in guest.run("cuda-wizard doctor", PROBLEM)
    assert "`sudo mokutil --import /var/lib/dkms/mok.pub`" in ending
    way_back = re.search(r"Ctrl\+Alt\+F3.*?(cuda-wizard rollback \d+)\s+(sudo reboot)", ending, re.DOTALL)
    assert way_back, "the run did not print the way back"
    guest.drive_wizard(
        ("> Set up the key", ENTER),
        ("input password:", PASSWORD + ENTER),
        ("input password again:", PASSWORD + ENTER),
        ("> Reboot now", ENTER),
        ("Save your work", RIGHT + ENTER),
    )
    guest.enrol()

    guest.run("grep ^nvidia /proc/modules")
    assert "came up after the reboot" in guest.run("cuda-wizard status")
    status = json.loads(guest.run("cuda-wizard status --json"))
    assert status["driver"]["state"] == "loaded" and not status["reboot_due"]
    guest.run(f"cuda-wizard --dry-run --check --cuda none {MIRROR}")
    guest.drive_wizard(("> Test the GPU", "q"))
    guest.console.expect(PROMPT)

    guest.run(way_back[1], answers=("y",))
    guest.console.sendline(way_back[2])
    guest.console.expect("BdsDxe")
    guest.console.expect(PROMPT)
    guest.run("grep ^nvidia /proc/modules", 1)
    assert json.loads(guest.run("cuda-wizard status --json"))["driver"] is None


def main() -> None:
    guest = Guest(*sys.argv[1:])
    try:
        session(guest)
    finally:
        guest.console.terminate(force=True)
    print("The module was refused before its key was enrolled, loaded afterwards, and went with the printed way back.")


if __name__ == "__main__":
    main()
