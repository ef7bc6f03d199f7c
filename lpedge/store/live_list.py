"""The running service's view of the plate list."""

from collections.abc import Callable
from pathlib import Path

from lpedge.store.entries import Entry


class LiveList:
    """The list in memory, kept up to date by a thread of its own."""

    fault: str | None  # what is wrong now, for health

    def __init__(self, state_dir: Path, on_alarm: Callable[[str], None]) -> None:
        """Loads the list and starts the thread. Trouble is never raised: it goes to `on_alarm`, from either thread."""
        raise NotImplementedError

    def lookup(self, plate: str) -> list[Entry]:
        """The entries that look like `plate`. Never touches the disk."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError
