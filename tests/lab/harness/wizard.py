"""The way through the wizard of someone who accepts every default."""

import time

from .terminal import ENTER, Terminal

REVIEW = "Commands"
TOO_SOON = "Nothing was started"


def go_to_the_review(terminal: Terminal) -> None:
    terminal.wait_for("What is the GPU for?")
    terminal.type(ENTER)
    terminal.wait_for(REVIEW)


def agree(terminal: Terminal) -> None:
    """An Enter counts only once the plan has been on the screen for a while, which takes longer on a busy host."""
    for _ in range(20):
        time.sleep(1)
        terminal.type(ENTER)
        terminal.wait_until(lambda: any(words in terminal.text for words in (TOO_SOON, "Starting")), "answering Enter")
        if TOO_SOON not in terminal.text:
            return
        # Any other key takes that notice away.
        terminal.type("x")
        terminal.wait_until(lambda: TOO_SOON not in terminal.text, "the notice was gone")
    raise AssertionError(f"no Enter counted:\n{terminal.text}")


def accept_everything(terminal: Terminal) -> None:
    go_to_the_review(terminal)
    agree(terminal)


def leave_the_result(terminal: Terminal) -> None:
    terminal.wait_for("Back to the start")
    assert "Installed" in terminal.text
    terminal.type("q")
    terminal.finish(0)
    summary = terminal.received.rpartition(b"\x1b[?1049l")[2]
    assert b"CUDA" in summary, "no summary is left in the scrollback"
