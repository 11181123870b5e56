"""The way through the wizard of someone who accepts every default."""

from .terminal import ENTER, Terminal

REVIEW = "Commands"


def go_to_the_review(terminal: Terminal) -> None:
    terminal.wait_for("What is the GPU for?")
    terminal.type(ENTER)
    terminal.wait_for(REVIEW)


def accept_everything(terminal: Terminal) -> None:
    go_to_the_review(terminal)
    terminal.type(ENTER)


def leave_the_result(terminal: Terminal) -> None:
    terminal.wait_for("Back to the start")
    assert "Installed" in terminal.text
    terminal.type("q")
    terminal.finish(0)
    summary = terminal.received.rpartition(b"\x1b[?1049l")[2]
    assert b"CUDA" in summary, "no summary is left in the scrollback"
