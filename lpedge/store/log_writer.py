"""The running service's way into the log."""

import contextlib
import dataclasses
import json
import math
import shutil
import sqlite3
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lpedge.plate_text import comparable
from lpedge.records import Event
from lpedge.store import database
from lpedge.store.log_file import LogFile
from lpedge.store.plate_list import PlateList
from lpedge.store.retention import PERSONAL, AgeClock, Retention, newest_expired_date, purge
from lpedge.store.snapshots import Snapshot

_MOST_WAITING = 5000  # records
_MOST_PICTURES = 8  # waiting; each is a whole frame
_ROOM_FOR_PICTURES = 16 * 2**20  # free bytes below which none is kept, so that the list can still be edited
_RETRY = 1.0  # seconds
_PURGE_EVERY = 60.0
_CHECK_EVERY = 86400.0


@dataclass(slots=True)
class _Record:
    table: str
    values: dict[str, Any]
    snapshot: Snapshot | None = None


class LogWriter:
    """Queues records for a thread that writes them and applies the retention. No call waits or raises."""

    def __init__(
        self,
        state_dir: Path,
        retention: Retention,
        clock_trusted: Callable[[], bool],
        on_alarm: Callable[[str], None],
        now: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        """Starts the thread. `on_alarm` hears of a full disk or a damaged log, which are also logged from here.

        `now` dates the notes; give it the clock that dates the events.
        """
        self.retention = retention  # may be replaced at any time
        self.fault: str | None = None  # what is wrong now, for health
        self.dropped = 0  # records lost because the queue overflowed while the disk refused them
        self._file = LogFile(state_dir)
        self._plate_list = PlateList(state_dir)
        self._clock_trusted, self._on_alarm = clock_trusted, on_alarm
        self._now, self._monotonic = now, monotonic
        self._age: AgeClock | None = None
        self._checked_at = self._set_aside_at = -math.inf
        self._waiting: deque[_Record] = deque()
        self._pictured: deque[_Record] = deque()
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="event-log", daemon=True)
        self._thread.start()

    def event(self, event: Event, snapshot: Snapshot | None = None) -> None:
        """A decision. A passage keeps one snapshot, the last it was given."""
        self._queue(_Record("timeline", event_row(event), snapshot))

    def output(self, event_id: str, output: str, result: str, detail: str = "") -> None:
        """What one output did with the opening of an event or of a manual note."""
        self._queue(_Record("outputs", {"id": event_id, "output": output, "result": result, "detail": detail}))

    def note(self, kind: str, detail: str = "", *, origin: str = "", id: str | None = None) -> None:
        """Anything but a passage, such as a "start", a "fault" or a "manual" opening. `detail` must hold no plate."""
        when = {"time": self._now(), "clock_trusted": self._clock_trusted()}
        values = {"kind": kind, "id": id or str(uuid.uuid4()), "detail": detail, "origin": origin}
        self._queue(_Record("timeline", values | when))

    def erase(self, plate: str) -> None:
        """Like `EventLog.erase`, for the records that the disk has not taken yet."""
        with self._lock:
            events = [record for record in self._waiting if record.values.get("kind") == "passage"]
        passages = {
            record.values["passage"]
            for record in events
            if comparable(plate) in (record.values["plate_key"], record.values["entry_key"])
        }
        for record in events:
            if record.values["passage"] in passages:
                record.values, record.snapshot = record.values | dict.fromkeys(PERSONAL), None

    def close(self, timeout: float = 5.0) -> None:
        """Writes what is queued, for at most `timeout` seconds."""
        self._closing = True
        self._wake.set()
        self._thread.join(timeout)

    def _queue(self, record: _Record) -> None:
        with self._lock:
            if len(self._waiting) >= _MOST_WAITING:
                self.dropped += 1
                return
            self._waiting.append(record)
            if record.snapshot:
                self._pictured.append(record)
                if len(self._pictured) > _MOST_PICTURES:
                    self._pictured.popleft().snapshot = None
        self._wake.set()

    def _run(self) -> None:
        while True:
            self._wake.clear()  # first, or it could wipe out the call of a `close` that was not yet seen
            closing = self._closing
            try:
                more = self._work(closing)
            except database.Damaged:
                more = self._start_anew()
            except database.StoreError as error:
                more = False
                self._raise_alarm(str(error))
            if closing and not more:
                return
            if not more:
                self._wake.wait(_RETRY if self.fault else _PURGE_EVERY)

    def _work(self, closing: bool) -> bool:
        """Returns whether there is more to do at once."""
        if not self._file.exists():
            self._file.create()
            self._age = None
        with self._file.open() as connection:
            with self._lock:
                batch = list(self._waiting)
            aged = self._read_age(connection)  # after that, so that no record is older than it should be
            self._write(connection, batch, aged)
            if self.fault:
                self.fault = None
                self.note("recovery", f"the log can be written again; {self.dropped} records were lost since the start")
            self._check(connection)
            return (self._purge(connection, aged) and not closing) or bool(self._waiting)

    def _read_age(self, connection: sqlite3.Connection) -> float:
        if self._age is None:
            match connection.execute("SELECT aged, began_at FROM clock").fetchall():
                case [(float(aged), float() | None as began_at)]:
                    self._age = AgeClock(aged, began_at, self._monotonic())
                case _:
                    raise database.Damaged(f"{self._file.path} is damaged")
        return self._age.read(self._monotonic(), self._now() if self._clock_trusted() else None)

    def _write(self, connection: sqlite3.Connection, batch: list[_Record], aged: float) -> None:
        if not batch:
            return
        has_room = shutil.disk_usage(self._file.path).free > _ROOM_FOR_PICTURES and not self.fault
        wanted = has_room and self.retention.image_hours > 0
        pictures = {
            record.values["passage"]: snapshot.jpeg() for record in batch if wanted and (snapshot := record.snapshot)
        }
        with database.transaction(connection):
            for record in batch:
                insert(connection, record.table, record.values, aged)
            for passage, jpeg in pictures.items():
                insert(connection, "snapshots", {"passage": passage, "jpeg": jpeg}, aged)
            self._save_age(connection, aged)
        with self._lock:
            for _ in batch:
                self._waiting.popleft()
            self._pictured = deque(record for record in self._waiting if record.snapshot)

    def _save_age(self, connection: sqlite3.Connection, aged: float) -> None:
        connection.execute("UPDATE clock SET aged = ?, began_at = ?", (aged, self._age and self._age.began_at))

    def _check(self, connection: sqlite3.Connection) -> None:
        """Damage to old rows would otherwise show only to whoever searches them."""
        if not self._closing and self._monotonic() - self._checked_at > _CHECK_EVERY:
            self._checked_at = self._monotonic()
            if not (database.is_sound(connection, "timeline") and database.is_sound(connection, "outputs")):
                raise database.Damaged(f"{self._file.path} is damaged")

    def _purge(self, connection: sqlite3.Connection, aged: float) -> bool:
        retention = self.retention
        if aged > retention.aside_seconds:  # this log began when that one was set aside
            self._file.discard_aside()
        if expired := newest_expired_date(connection, retention, aged):
            with contextlib.suppress(database.StoreError):  # the list's troubles have their own alarm
                self._plate_list.expire_changes(min(expired, self._now() - retention.event_days * 86400))
        with database.transaction(connection):
            if purged := purge(connection, retention, aged):
                self._save_age(connection, aged)
        return purged

    def _start_anew(self) -> bool:
        if self._monotonic() - self._set_aside_at < _RETRY:  # the new one is no better: do not spin
            time.sleep(_RETRY)
        self._set_aside_at = self._monotonic()
        try:
            self._file.set_aside()
        except database.StoreError as error:
            self._raise_alarm(str(error))
            return False
        message = f"the log was damaged: it is set aside as {self._file.aside.name} and a new one begun"
        self.note("fault", message)
        self._on_alarm(message)
        return True

    def _raise_alarm(self, fault: str) -> None:
        if self.fault is None:
            self.note("fault", fault)
            self._on_alarm(fault)
        self.fault = fault


def event_row(event: Event) -> dict[str, Any]:
    plate_key, entry_key = (text and comparable(text) for text in (event.plate, event.entry))
    return {field.name: getattr(event, field.name) for field in dataclasses.fields(event)} | {
        "kind": "passage",
        "box": json.dumps([round(float(side), 1) for side in event.box]),
        "confidence": float(event.confidence),
        "plate_key": plate_key,
        "entry_key": entry_key if entry_key != plate_key else None,
    }


def insert(connection: sqlite3.Connection, table: str, values: dict[str, Any], aged: float) -> None:
    query = f"INSERT OR REPLACE INTO {table} (aged, {', '.join(values)}) VALUES (?{', ?' * len(values)})"
    connection.execute(query, (aged, *map(_storable, values.values())))


def _storable(value: Any) -> Any:
    """A file name that is not UTF-8, quoted in a fault, must not block the queue."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
