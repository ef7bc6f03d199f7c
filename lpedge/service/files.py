"""The service's own small files in the state directory."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lpedge import disk
from lpedge.errors import LpedgeError


class AlreadyRunning(LpedgeError):
    """Another process holds the state directory."""


@contextlib.contextmanager
def sole_use_of(state_dir: Path) -> Iterator[None]:
    """Create `state_dir` and lock it. The lock is on the folder itself, so it needs no room on a full disk."""
    try:
        state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
        folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise LpedgeError(
            f'state_dir = "{state_dir}": {error.strerror}. Name a folder that this user can write to.'
        ) from error
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AlreadyRunning(
                f"lpedge is already running on {state_dir}. Stop it, or give this one another state_dir."
            ) from None
        yield
    finally:
        os.close(folder)


def save_json(path: Path, content: Any) -> None:
    """Raises OSError."""
    disk.write_whole(path, json.dumps(content).encode())
