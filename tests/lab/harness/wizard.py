"""The way through the wizard of someone who accepts every default."""

import time

from .terminal import ENTER, Terminal

REVIEW = "Commands"
TOO_SOON = "Nothing was started"
DIALOG = "Before you go on"
STARTED = ("s stop", "password for", "Back to the start", "Checking the result")
RIGHT = "\x1b[C"


def go_to_the_review(terminal: Terminal) -> None:
    terminal.wait_for("What is the GPU for?")
    terminal.type(ENTER)
    terminal.wait_for(REVIEW)


def agree(terminal: Terminal) -> None:
    """An Enter counts only once the plan has been on the screen for a while, which takes longer on a busy host."""
    for _ in range(20):
        time.sleep(1)
        # The exact sizes can take away a risk, and its dialog with it.
        terminal.wait_until(lambda: "asking for exact sizes" not in terminal.text and not terminal.read(0), "the exact sizes")
        is_in_dialog = DIALOG in terminal.text
        terminal.type(RIGHT + ENTER if is_in_dialog else ENTER)
        answers = (TOO_SOON, *STARTED) if is_in_dialog else (TOO_SOON, DIALOG, *STARTED)
        terminal.wait_until(lambda: any(words in terminal.text for words in answers), "answering Enter")  # noqa: B023
        if DIALOG in terminal.text and not is_in_dialog:
            continue
        if TOO_SOON not in terminal.text:
            return
        # Any other key takes that notice away.
        terminal.type("x")
        terminal.wait_until(lambda: TOO_SOON not in terminal.text, "the notice was gone")
    raise AssertionError(f"no Enter counted:\n{terminal.text}")


def press(terminal: Terminal, button: str) -> None:
    """Moves to the button with that label, and chooses it."""
    terminal.wait_until(lambda: f"[{button}]" in terminal.text or f"▸ {button}" in terminal.text, f"showing {button}")
    while f"▸ {button}" not in terminal.text:
        before = terminal.text
        terminal.type("\t")
        terminal.wait_until(lambda: terminal.text != before and not terminal.read(), "moving the cursor")  # noqa: B023
    terminal.type(ENTER)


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
