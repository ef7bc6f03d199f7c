"""Searching, exporting and erasing the log, for commands and pages. Any number of processes may use it at once."""

from __future__ import annotations

import csv
import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from lpedge.plate_text import checked, comparable
from lpedge.records import Box
from lpedge.store import database
from lpedge.store.log_file import LogFile
from lpedge.store.log_query import Query, Selection
from lpedge.store.retention import FORGET_PLATE
from lpedge.store.searching import EXPORT_PAGE, Page
from lpedge.store.spreadsheet import guard, guard_plate


class OutputResult(NamedTuple):
    output: str
    result: str
    detail: str


@dataclass(frozen=True, slots=True)
class Record:
    """One line of the timeline. A "passage" has the fields of `Event`; any other kind has `detail` and `origin`."""

    kind: str
    id: str
    time: float
    clock_trusted: bool
    passage: str | None
    plate: str | None  # None also once it has expired or was erased, like `entry` and `label`
    confidence: float | None
    entry: str | None
    label: str | None
    decision: str | None
    reason: str | None
    direction: str | None
    box: Box | None
    colour: str | None
    latency_ms: float | None
    detail: str | None
    origin: str | None
    outputs: tuple[OutputResult, ...]
    has_snapshot: bool

    def as_dict(self) -> dict[str, Any]:
        """Fit for JSON."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"outputs": [result._asdict() for result in self.outputs]}

    def local_time(self, timezone: tzinfo) -> str:
        return datetime.fromtimestamp(self.time, timezone).isoformat(" ", "seconds")

    def outcomes(self) -> str:
        return "; ".join(f"{name} {result}{detail and f' ({detail})'}" for name, result, detail in self.outputs)


_STORED = [field.name for field in fields(Record)][:-2]


_EVERYTHING = Query()


class EventLog:
    def __init__(self, state_dir: Path) -> None:
        self._file = LogFile(state_dir)

    def search(
        self, query: Query = _EVERYTHING, *, after: str = "", limit: int = 50, oldest_first: bool = False
    ) -> Page[Record]:
        """In the order of writing, which a wrong clock cannot disturb; by their times if the query gives any."""
        selection = Selection(query, after, oldest_first)
        if not self._file.exists():
            return Page([], None)
        with self._file.open() as connection:
            connection.execute("BEGIN")
            found = selection.first(connection, limit + 1)
            records = [_record(connection, number) for _, number in found[:limit]]
        return Page(records, "{!r} {}".format(*found[limit - 1]) if len(found) > limit else None)

    def records(self, query: Query = _EVERYTHING) -> Iterator[Record]:
        """All that match, oldest first."""
        after: str | None = ""
        while after is not None:
            page = self.search(query, after=after, limit=EXPORT_PAGE, oldest_first=True)
            yield from page.items
            after = page.next

    def snapshot(self, passage: str) -> bytes | None:
        """A JPEG, or None if there is none any more."""
        if not self._file.exists():
            return None
        with self._file.open() as connection:
            row = connection.execute("SELECT jpeg FROM snapshots WHERE passage = ?", (passage,)).fetchone()
        return row[0] if row else None

    def erase(self, plate: str) -> int:
        """Overwrites the plate, label and snapshot of each of its passages, misreads included, and counts the events.

        Time, reason and outcome stay. A log that was set aside cannot be searched, so it is deleted.
        """
        key = comparable(checked(plate))
        self._file.discard_aside()
        if not self._file.exists():
            return 0
        passages = "SELECT passage FROM timeline WHERE plate_key = :key OR entry_key = :key"
        with self._file.open() as connection, database.transaction(connection):
            connection.execute(f"DELETE FROM snapshots WHERE passage IN ({passages})", {"key": key})
            return connection.execute(f"{FORGET_PLATE} WHERE passage IN ({passages})", {"key": key}).rowcount


def write_csv(records: Iterable[Record], file: TextIO, timezone: tzinfo) -> int:
    """Returns how many were written."""
    names = ["time", *(name for name in _STORED if name not in ("time", "box")), "outputs"]
    writer = csv.DictWriter(file, names, extrasaction="ignore")
    writer.writeheader()
    count = 0
    for record in records:
        cells = record.as_dict() | {"time": record.local_time(timezone), "outputs": record.outcomes()}
        cells = {name: guard(cell) if isinstance(cell, str) else cell for name, cell in cells.items()}
        writer.writerow(cells | {name: guard_plate(cells[name] or "") for name in ("plate", "entry")})
        count += 1
    return count


def _record(connection: sqlite3.Connection, number: int) -> Record:
    pictured = "EXISTS (SELECT 1 FROM snapshots WHERE snapshots.passage = timeline.passage)"
    query = f"SELECT {', '.join(_STORED)}, {pictured} FROM timeline WHERE number = ?"
    *stored, has_snapshot = connection.execute(query, (number,)).fetchone()
    values = dict(zip(_STORED, stored, strict=True))
    values |= {
        "clock_trusted": bool(values["clock_trusted"]),
        "box": values["box"] and tuple(json.loads(values["box"])),
    }
    results = connection.execute(
        "SELECT output, result, detail FROM outputs WHERE id = ? ORDER BY number", (values["id"],)
    )
    return Record(**values, outputs=tuple(map(OutputResult._make, results)), has_snapshot=bool(has_snapshot))
