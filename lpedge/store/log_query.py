"""A search of the log, and the statements that answer it without reading the whole timeline."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import tzinfo
from itertools import islice
from typing import Any

from lpedge.errors import LpedgeError
from lpedge.store.dates import parse_end, parse_instant, parse_start
from lpedge.store.searching import plate_pattern

GLANCE = 3000  # events that are looked through in order before a pattern is taken to be rare

Place = tuple[float, int]  # an event's time and number


@dataclass(frozen=True, slots=True)
class Query:
    plate: str | None = None  # as read or as listed; * stands for any characters
    since: float | None = None
    until: float | None = None  # not included
    decision: str | None = None
    kind: str | None = None

    @classmethod
    def parse(
        cls,
        timezone: tzinfo,
        now: Callable[[], float],
        plate: str = "",
        since: str = "",
        until: str = "",
        decision: str = "",
        kind: str = "",
    ) -> Query:
        """From text as typed into a command or a form. A time is a date in `timezone`, or an age such as 12h."""
        if plate:
            plate_pattern(plate)
        start, end = parse_instant(since, parse_start, timezone, now), parse_instant(until, parse_end, timezone, now)
        if start is not None and end is not None and end <= start:
            raise LpedgeError("the search ends before it starts")
        return cls(plate or None, start, end, decision or None, kind or None)


class Selection:
    """The events that match a query, from the end of the page `after` on."""

    def __init__(self, query: Query, after: str, oldest_first: bool) -> None:
        values: dict[str, Any] = asdict(query)
        by_time = query.since is not None or query.until is not None
        direction, beyond = ("ASC", ">") if oldest_first else ("DESC", "<")
        conditions = ["decision = :decision"] if query.decision else []
        if query.kind:
            # Every passage has a decision, and few other rows exist, so those have an index to themselves.
            is_passage = query.kind == "passage"
            conditions.append("+decision IS NOT NULL" if is_passage else "decision IS NULL AND kind = :kind")
        if after:
            values["time"], values["number"] = _place(after)
            conditions.append(f"(time, number) {beyond} (:time, :number)" if by_time else f"number {beyond} :number")
            if by_time:  # start the index's range at the page, not at the query's own bound
                bound, tighter = ("since", max) if oldest_first else ("until", min)
                edge = values["time"] + (0 if oldest_first else 1)
                values[bound] = edge if values[bound] is None else tighter(values[bound], edge)
        bounds = {"since": "time >= :since", "until": "time < :until"}
        conditions += [test for name, test in bounds.items() if values[name] is not None]
        if query.plate is not None:
            values["plate"] = plate_pattern(query.plate)
        self._values = values
        self._where = " AND ".join(conditions) or "1"
        self._ending = f"ORDER BY {f'time {direction}, ' * by_time}number {direction} LIMIT :limit"
        self._index = "" if query.kind in (None, "passage") else "INDEXED BY by_kind"

    def first(self, connection: sqlite3.Connection, count: int) -> list[Place]:
        pattern = self._values["plate"]
        if pattern is None:
            return self._in_order(connection, "time, number", count).fetchall()
        if "*" in pattern:
            # A common pattern fills its page from the first events, and would be slow to look up plate by plate.
            columns = "time, number, plate_key GLOB :plate OR entry_key GLOB :plate"
            glanced = self._in_order(connection, columns, GLANCE).fetchall()
            found = list(islice(((time, number) for time, number, matches in glanced if matches), count))
            if len(found) == count or len(glanced) < GLANCE:
                return found
        return self._by_plate(connection, pattern, count)

    def _in_order(self, connection: sqlite3.Connection, columns: str, limit: int) -> sqlite3.Cursor:
        statement = f"SELECT {columns} FROM timeline {self._index} WHERE {self._where} {self._ending}"
        return connection.execute(statement, self._values | {"limit": limit})

    def _by_plate(self, connection: sqlite3.Connection, pattern: str, limit: int) -> list[Place]:
        # Spelled out as a range, since SQLite finds a bound pattern's prefix only when it recompiles.
        keys = "SELECT key FROM plate_keys WHERE key >= :prefix AND key < :prefix || '~' AND key GLOB :plate"
        as_read, as_listed = (
            f"SELECT * FROM (SELECT time, number FROM timeline INDEXED BY by_{name}"
            f" WHERE {name}_key IN keys AND {self._where} {self._ending})"
            for name in ("plate", "entry")
        )
        statement = f"WITH keys AS MATERIALIZED ({keys}) {as_read} UNION {as_listed} {self._ending}"
        values = self._values | {"limit": limit, "prefix": pattern.partition("*")[0]}
        return connection.execute(statement, values).fetchall()


def _place(after: str) -> Place:
    try:
        time, number = after.split()
        return float(time), max(-1, min(int(number), 2**62))
    except ValueError:
        raise LpedgeError(f"{after[:40]!r} is not the end of a page") from None
