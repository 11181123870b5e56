"""The fixtures that every lab test starts from."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.machine import Labs  # noqa: E402

# Parts of the names of the tests that boot many labs or compile, longest first.
LONG_TESTS = ["test_kill_9_at_every_step", "test_real_dkms.py", "test_sweep", "test_walk.py", "test_real_parts.py", "test_projects.py", "test_printed_commands.py", "test_journeys.py", "test_day_two.py", "test_podman.py", "install_the_same"]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Starts the long tests first, so that the run does not end with one of them alone."""
    items.sort(key=lambda item: [part not in item.nodeid for part in LONG_TESTS])


@pytest.fixture
def labs(tmp_path: Path) -> Iterator[Labs]:
    labs = Labs(Path(os.environ["CUDA_WIZARD_BIN"]), tmp_path)
    yield labs
    labs.shut_down()
