"""The plate list."""

from collections.abc import Iterable
from pathlib import Path

from lpedge.store.entries import Entry


class PlateList:
    def __init__(self, state_dir: Path) -> None:
        raise NotImplementedError

    def add(self, entries: Iterable[Entry], *, origin: str) -> object:
        """Adds or updates entries, all or none: `add([Entry("AB12CDE", label="Demo")], origin="demo")`."""
        raise NotImplementedError
