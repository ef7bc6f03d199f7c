"""How long the log keeps what.

Age is counted on the log's own clock, which runs while the service does, so a jump of the date purges nothing.
"""

import sqlite3
from dataclasses import dataclass

_HOUR, _DAY = 3600, 86400
_LONGEST_STOP = _DAY  # a longer one cannot be told from a wrong date, so only this much of it counts
_SETTLING = 600  # seconds after a start within which a trusted date tells how long the stop was
_BATCH = 2000  # rows in one purge, to keep its transaction short
_IMAGE_BATCH = 50

PERSONAL = ("plate", "entry", "label", "plate_key", "entry_key")
FORGET_PLATE = f"UPDATE timeline SET {', '.join(f'{column} = NULL' for column in PERSONAL)}"


@dataclass(frozen=True, slots=True)
class Retention:
    image_hours: float = 72
    unknown_plate_hours: float = 72
    listed_plate_days: float = 30
    event_days: float = 90
    max_megabytes: float = 500

    @property
    def aside_seconds(self) -> float:
        """For a damaged log, whose plates and images cannot be expired one by one."""
        return min(24, self.image_hours, self.unknown_plate_hours, 24 * self.listed_plate_days) * _HOUR


class AgeClock:
    """Seconds that the log has existed."""

    def __init__(self, aged: float, began_at: float | None, monotonic: float) -> None:
        self.began_at = began_at  # the date at which it read zero, by the last trusted clock
        self._started = monotonic
        self._offset = aged - monotonic
        self._stop_counted = began_at is None

    def read(self, monotonic: float, trusted_date: float | None) -> float:
        if trusted_date is not None:
            if not self._stop_counted and self.began_at is not None and monotonic - self._started <= _SETTLING:
                stop = trusted_date - self.began_at - (monotonic + self._offset)
                self._offset += min(max(stop, 0), _LONGEST_STOP)
            self._stop_counted = True
            self.began_at = trusted_date - (monotonic + self._offset)
        return monotonic + self._offset


def purge(connection: sqlite3.Connection, retention: Retention, aged: float) -> bool:
    """Removes one batch of what has expired or does not fit. Returns whether there was any; if not, writes nothing."""
    before = connection.total_changes
    events_before = aged - retention.event_days * _DAY
    images_before = max(aged - retention.image_hours * _HOUR, events_before)
    for condition, age in (
        ("plate IS NOT NULL AND entry IS NULL", retention.unknown_plate_hours * _HOUR),
        ("entry IS NOT NULL", retention.listed_plate_days * _DAY),
    ):
        expired = f"SELECT number FROM timeline WHERE {condition} AND aged < ? LIMIT {_BATCH}"
        connection.execute(f"{FORGET_PLATE} WHERE number IN ({expired})", (aged - age,))
    _delete_oldest(connection, "snapshots", _IMAGE_BATCH, images_before)
    _delete_oldest(connection, "timeline", _BATCH, events_before)
    _delete_oldest(connection, "outputs", _BATCH, events_before)
    if connection.total_changes == before and _size(connection) > retention.max_megabytes * 2**20:
        _shed(connection)
    return connection.total_changes > before


def newest_expired_date(connection: sqlite3.Connection, retention: Retention, aged: float) -> float | None:
    """A trusted date that is known to be past the events' retention, whatever the clock says now."""
    oldest = f"SELECT aged, time, clock_trusted FROM timeline ORDER BY number LIMIT {_BATCH}"
    query = f"SELECT max(time) FROM ({oldest}) WHERE aged < ? AND clock_trusted"
    return connection.execute(query, (aged - retention.event_days * _DAY,)).fetchone()[0]


def _shed(connection: sqlite3.Connection) -> None:
    """The oldest images go first, and the oldest events only when no image is left."""
    if _delete_oldest(connection, "snapshots", 2, float("inf")):
        return
    first, last = connection.execute("SELECT (SELECT min(number) FROM timeline), max(number) FROM timeline").fetchone()
    _delete_oldest(connection, "timeline", min(_BATCH, ((last or 0) - (first or 0) + 19) // 20), float("inf"))
    for (oldest,) in connection.execute("SELECT aged FROM timeline ORDER BY number LIMIT 1").fetchall():
        _delete_oldest(connection, "outputs", 8 * _BATCH, oldest)


def _delete_oldest(connection: sqlite3.Connection, table: str, most: int, before: float) -> int:
    oldest = f"SELECT number, aged FROM {table} ORDER BY number LIMIT ?"
    query = f"DELETE FROM {table} WHERE number IN (SELECT number FROM ({oldest}) WHERE aged < ?)"
    return connection.execute(query, (most, before)).rowcount


def _size(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
