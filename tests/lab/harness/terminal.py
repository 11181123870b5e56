"""A command in the lab on a pseudo-terminal, with a screen that shows what a person would see."""

import contextlib
import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from collections.abc import Callable

import pyte

from .machine import PATIENCE, Lab

# Linux's requests to unlock a pseudo-terminal and to open its other end.
TIOCSPTLCK, TIOCGPTPEER = 0x40045431, 0x5441
ENTER, CTRL_C = "\r", "\x03"


class Terminal:
    def __init__(self, lab: Lab, script: str, *, user: bool = False, columns: int = 80, rows: int = 24) -> None:
        # It must be one of the lab's own terminals, or sudo cannot find it.
        self.master = os.open(f"/proc/{lab.pid}/root/dev/pts/ptmx", os.O_RDWR | os.O_NOCTTY)
        fcntl.ioctl(self.master, TIOCSPTLCK, struct.pack("i", 0))
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        slave = fcntl.ioctl(self.master, TIOCGPTPEER, os.O_RDWR | os.O_NOCTTY)
        os.fchown(slave, 1000 if user else 0, 5)
        self.first_mode = termios.tcgetattr(self.master)
        self.received = b""
        self.screen = pyte.Screen(columns, rows)
        self.screen.write_process_input = self.type  # type: ignore[method-assign]
        self.stream = pyte.ByteStream(self.screen)
        argv = lab.argv(script, user, ("setsid", "--ctty", "--wait", "env", "TERM=xterm-256color"))
        self.process = subprocess.Popen(argv, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    @property
    def text(self) -> str:
        return "\n".join(self.screen.display)

    def type(self, data: str) -> None:
        os.write(self.master, data.encode())

    def read(self, timeout: float = 0.05) -> bool:
        if select.select([self.master], [], [], timeout)[0]:
            # Reading fails once every process has closed the other end.
            with contextlib.suppress(OSError):
                data = os.read(self.master, 1 << 16)
                self.received += data
                self.stream.feed(data)
                return True
            time.sleep(timeout)
        return False

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while True:
            has_ended = self.process.poll() is not None
            has_more = self.read()
            if condition():
                return
            assert has_more or not has_ended, f"it ended before {what}:\n{self.text}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text}"

    def wait_for(self, text: str) -> None:
        self.wait_until(lambda: text in self.text, f"showing {text!r}")

    def finish(self, code: int) -> None:
        """Waits for the end, which must leave the terminal as it was found."""
        self.wait_until(lambda: self.process.poll() is not None, "the end")
        while self.read(0):
            pass
        assert self.process.returncode == code, self.text
        assert termios.tcgetattr(self.master) == self.first_mode
        assert self.received.rfind(b"\x1b[?1049h") <= self.received.rfind(b"\x1b[?1049l"), "left on the second screen"
        assert not self.screen.cursor.hidden
        self.hang_up()

    def hang_up(self) -> None:
        os.close(self.master)
