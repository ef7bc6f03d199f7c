"""The running service's view of the plate list.

It is an SQLite database in memory. SQLite fills a new one without holding Python's lock, so loading 100,000 entries
takes nothing from the gate's thread, and the finished copy is swapped in whole.
"""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path

from lpedge.errors import LpedgeError
from lpedge.plate_text import silhouette
from lpedge.store import database
from lpedge.store.entries import Entry
from lpedge.store.list_files import ENTRIES, ENTRY_COLUMNS, ListFiles
from lpedge.store.plate_list import entry_of

_POLL = 0.1  # seconds
_RETRY = 3.0  # after trouble
_RECHECK = 3600.0  # a card can rot without anyone writing to it


class LiveList:
    """The list in memory, kept up to date by a thread of its own."""

    def __init__(self, state_dir: Path, on_alarm: Callable[[str], None]) -> None:
        """Loads the list and starts the thread. Trouble is never raised: it goes to `on_alarm`, from either thread."""
        self.fault: str | None = None  # what is wrong now, for health
        self.size = 0  # entries
        self._files = ListFiles(state_dir)
        self._on_alarm = on_alarm
        self._memory = _empty()
        self._swap = threading.Lock()
        self._signature: object = None
        self._state: tuple[int, int] | None = None  # edits and repairs
        self._check_at = 0.0
        self._closing = threading.Event()
        self._refresh()
        self._thread = threading.Thread(target=self._watch, name="plate-list", daemon=True)
        self._thread.start()

    def lookup(self, plate: str) -> list[Entry]:
        """The entries that look like `plate`. Never touches the disk."""
        with self._swap:
            query = f"SELECT {ENTRY_COLUMNS} FROM entries WHERE silhouette = ?"
            rows = self._memory.execute(query, (silhouette(plate),)).fetchall()
        try:
            return [entry_of(row) for row in rows]
        except LpedgeError:  # a row that rotted between the check and the load
            self._check_at = 0.0
            return []

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)
        with self._swap:
            self._memory.close()

    def _watch(self) -> None:
        while not self._closing.wait(_POLL):
            self._refresh()

    def _refresh(self) -> None:
        try:
            signature, due = self._files.signature(), time.monotonic() >= self._check_at
            if signature == self._signature and not due:
                return
            self._signature = signature
            if due or not self._follow_edit():
                self._check_and_load()
        except database.StoreError as error:
            self._set_fault(str(error))  # the list in memory goes on serving

    def _follow_edit(self) -> bool:
        """An edit checks the files before it writes, so its result can be loaded at once."""
        with contextlib.suppress(database.StoreError):
            first, second = map(self._files.state, self._files.paths)
            if self._state and first == second and first[0] > self._state[0] and first[1] == self._state[1]:
                self._load(self._files.paths[0])
                self._state = first
                return self.fault is None
        return False

    def _check_and_load(self) -> None:
        self._check_at = time.monotonic() + _RECHECK
        if not self._files.exist():
            had_entries = self.size > 0
            self._install(_empty())
            self._state, self.fault = (0, 0), None
            if had_entries:
                self._on_alarm("both copies of the plate list were deleted: it is now empty, and blocks nobody")
            return
        repairs = self._state[1] if self._state else self._repairs_so_far()
        good, alone = self._files.sound_copy()
        self._state = self._files.state(good)
        self._load(good)
        if self._state[1] > repairs:
            self._on_alarm("a copy of the plate list was damaged and the other took over; check the memory card")
        if alone:
            self._set_fault(f"only {good.name} holds the plate list, and the other copy cannot be written")
        else:
            self.fault = None

    def _repairs_so_far(self) -> int:
        for path in self._files.paths:
            with contextlib.suppress(database.StoreError):
                return self._files.state(path)[1]
        return 0

    def _load(self, path: Path) -> None:
        memory = _empty()
        try:
            with database.explained(path):
                memory.execute("ATTACH ? AS disk", (database.uri(path),))
                memory.execute("INSERT INTO main.entries SELECT * FROM disk.entries")
                memory.execute("DETACH disk")
        except database.StoreError:
            memory.close()
            raise
        self._install(memory)

    def _install(self, memory: sqlite3.Connection) -> None:
        (self.size,) = memory.execute("SELECT count(*) FROM entries").fetchone()
        with self._swap:
            old, self._memory = self._memory, memory
        old.close()

    def _set_fault(self, fault: str) -> None:
        self._check_at = time.monotonic() + _RETRY
        if fault != self.fault:
            self.fault = fault
            self._on_alarm(fault)


def _empty() -> sqlite3.Connection:
    memory = sqlite3.connect(
        ":memory:", uri=True, timeout=database.BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
    )
    memory.executescript(ENTRIES)
    return memory
