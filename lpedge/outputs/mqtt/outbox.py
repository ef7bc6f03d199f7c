"""Events waiting for the broker, one numbered file each.

With a file per event, damage costs one event, a full disk can still be emptied, a delivered plate leaves no copy in
a journal file, and another process can erase a plate without a lock.
"""

from __future__ import annotations

import contextlib
import errno
import json
import os
import time
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lpedge import disk
from lpedge.errors import LpedgeError
from lpedge.outputs.mqtt import messages
from lpedge.outputs.mqtt.messages import Message
from lpedge.plate_text import comparable

FOLDER = "outbox"
_EVENT_FILES = "[0-9]" * 12 + ".event"
_DROPPED_FILE = "dropped"
_LARGEST_FILE = 65536
_NOT_DAMAGE = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EACCES)  # the file is sound, and can be read later


def erase_from_outbox(state_dir: Path, plate: str) -> int:
    """Remove every waiting event of a plate's passages, misreads included, and return how many.

    Safe from another process while the service runs.
    """
    return _erase(state_dir / FOLDER, plate, set())


def _erase(folder: Path, plate: str, passages: set[str]) -> int:
    """Erases `passages` too, and adds the plate's own to them."""
    waiting: dict[Path, str] = {}
    try:
        # Not glob, which would take a folder that this user may not read for an empty one.
        files = [path for path in folder.iterdir() if path.match(_EVENT_FILES + "*")] if folder.exists() else []
        for path in files:
            with contextlib.suppress(FileNotFoundError):  # delivered meanwhile
                if message := _unseal(path):
                    waiting[path] = message["passage"]
                    if _concerns(message, plate):
                        passages.add(message["passage"])
                elif path.suffix == ".event":
                    os.truncate(path, 0)  # damaged, so it could be anyone's; the service will count it as dropped
        erased = [path for path, passage in waiting.items() if passage in passages]
        for path in erased:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise LpedgeError(f"cannot erase from the outbox {folder}: {error.strerror}") from error
    return len(erased)


def _concerns(message: Message, plate: str) -> bool:
    return comparable(plate) in {comparable(message[key]) for key in ("plate", "entry") if message.get(key)}


def _seal(message: Message) -> bytes:
    body = messages.encode(message)
    return b"%08x %s" % (zlib.crc32(body), body)


def _unseal(path: Path) -> Message | None:
    """None for a damaged file."""
    with path.open("rb") as file:
        checksum, _, body = file.read(_LARGEST_FILE).partition(b" ")
    return json.loads(body) if body and checksum == b"%08x" % zlib.crc32(body) else None


@dataclass(slots=True, eq=False)
class Entry:
    number: int
    born: float  # on time.monotonic(), so that a jump of the clock ages nothing
    personal: bool
    unsaved: Message | None = None  # held until the disk takes it
    first_time: bool = False  # no subscriber can have seen it yet


class Outbox:
    """For one thread. It raises nothing: what the disk refuses stays in memory, and `problem` says so.

    Past `capacity` events, the oldest are dropped. With None, nothing is.
    """

    def __init__(
        self, state_dir: Path, capacity: int | None, keep_plates: float, now: Callable[[], float] = time.time
    ) -> None:
        self._now = now
        self.dropped = 0
        self.problem: str | None = None
        self._folder = state_dir / FOLDER
        self._capacity = capacity
        self.keep_plates = keep_plates
        self._entries: deque[Entry] = deque()
        self._unsaved: deque[Entry] = deque()
        self._dropped_on_disk = 0
        # Clear of any earlier run's files, even where `load` cannot list them.
        self._next_number = int(time.time() * 10)

    def __len__(self) -> int:
        return len(self._entries)

    def load(self) -> None:
        """Take up what an earlier run left."""
        with contextlib.suppress(OSError):
            self.dropped = self._dropped_on_disk = (_unseal(self._folder / _DROPPED_FILE) or {}).get("dropped", 0)
        with contextlib.suppress(OSError):
            for path in self._folder.glob("*.new"):
                path.unlink()
        paths: list[Path] = []
        with contextlib.suppress(OSError):
            paths = sorted(self._folder.glob(_EVENT_FILES))
        for path in paths:
            entry = Entry(int(path.stem), born=time.monotonic(), personal=True)
            self._next_number = max(self._next_number, entry.number + 1)
            with contextlib.suppress(OSError):
                if not (message := self._read(entry)):
                    continue
                entry.born, entry.personal = self.birth(message["timestamp"]), messages.is_personal(message)
            self._entries.append(entry)
        self._trim()

    def birth(self, timestamp: float) -> float:
        """A time in seconds since 1970, on time.monotonic(). Any thread may ask."""
        return time.monotonic() - max(0.0, self._now() - timestamp)

    def add(self, message: Message, born: float) -> None:
        """Queue an event. `save` puts it on disk."""
        entry = Entry(self._next_number, born, messages.is_personal(message), unsaved=message, first_time=True)
        self._next_number += 1
        self._entries.append(entry)
        self._unsaved.append(entry)
        self._trim()

    def save(self) -> None:
        """Write what is not yet on disk. With nothing new, it writes nothing."""
        try:
            while self._unsaved:
                entry = self._unsaved[0]
                if entry.unsaved:
                    self._write(self._path(entry), entry.unsaved)
                entry.unsaved = None
                self._unsaved.popleft()
            if self.dropped != self._dropped_on_disk:
                self._write(self._folder / _DROPPED_FILE, {"dropped": self.dropped})
                self._dropped_on_disk = self.dropped
        except OSError as error:
            self.problem = f"cannot write to {self._folder} ({error.strerror}): events wait in memory"
        else:
            self.problem = None

    def oldest(self) -> tuple[Entry, Message] | None:
        while self._entries:
            entry = self._entries[0]
            try:
                message = self._read(entry)
            except OSError as error:
                self.problem = f"cannot read {self._path(entry)}: {error.strerror}"
                return None
            if message:
                return entry, messages.anonymous(message) if self._is_overdue(entry) else message
            self._entries.popleft()
        return None

    def remove(self, entry: Entry) -> None:
        """Forget a delivered event."""
        if self._entries and self._entries[0] is entry:
            self._entries.popleft()
        self._delete(entry)

    def expire(self) -> None:
        """Blank the plates that have been kept long enough. Their events still go to the broker."""
        for entry in filter(self._is_overdue, self._entries):
            with contextlib.suppress(OSError):
                if message := self._read(entry):
                    self._blank(entry, message)
                entry.personal = False

    def erase(self, plate: str) -> None:
        unsaved = {entry: entry.unsaved for entry in self._unsaved if entry.unsaved}
        passages = {message["passage"] for message in unsaved.values() if _concerns(message, plate)}
        with contextlib.suppress(LpedgeError):  # the caller's own `erase_from_outbox` reports that
            _erase(self._folder, plate, passages)
        for entry, message in unsaved.items():
            if message["passage"] in passages:
                entry.unsaved = None

    def _blank(self, entry: Entry, message: Message) -> None:
        if not entry.unsaved:
            self._unsaved.append(entry)
        entry.unsaved = messages.anonymous(message)
        self.save()
        if entry.unsaved:  # the disk takes no new file, but the old one must go all the same
            self._path(entry).unlink(missing_ok=True)

    def _is_overdue(self, entry: Entry) -> bool:
        return entry.personal and time.monotonic() - entry.born >= self.keep_plates

    def _trim(self) -> None:
        while self._capacity is not None and len(self._entries) > self._capacity:
            self._delete(self._entries.popleft())
            self.dropped += 1

    def _path(self, entry: Entry) -> Path:
        return self._folder / f"{entry.number:012d}.event"

    def _read(self, entry: Entry) -> Message | None:
        """None for an event that was erased, or is damaged and now counted as dropped."""
        try:
            if message := entry.unsaved or _unseal(self._path(entry)):
                return message
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno in _NOT_DAMAGE:
                raise
        self._delete(entry)
        self.dropped += 1
        return None

    def _delete(self, entry: Entry) -> None:
        entry.unsaved = None
        while self._unsaved and not self._unsaved[0].unsaved:
            self._unsaved.popleft()
        with contextlib.suppress(OSError):  # on a read-only disk it stays, and is sent again after a restart
            self._path(entry).unlink()

    def _write(self, path: Path, message: Message) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        disk.write_whole(path, _seal(message))
