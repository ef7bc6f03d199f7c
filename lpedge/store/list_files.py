"""The list's two copies on disk.

Every edit goes into both in one SQLite transaction, so either is always the whole, current list: when one is
damaged, the other cannot bring back a plate that was revoked.
"""

import contextlib
import fcntl
import sqlite3
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from lpedge.store import database
from lpedge.store.database import Damaged, StoreError, TooNew

VERSION = 1
COPIES = ("main", "spare")  # their schema names while both are open
ENTRY_COLUMNS = "plate, kind, label, valid_from, valid_until, hours"
ENTRIES = """
CREATE TABLE entries (
    key TEXT, silhouette TEXT, plate TEXT, kind TEXT, label TEXT, valid_from TEXT, valid_until TEXT, hours TEXT,
    checksum INTEGER, PRIMARY KEY (key, kind)
) WITHOUT ROWID;
CREATE INDEX entries_by_silhouette ON entries (silhouette)
"""
_SCHEMA = f"""{ENTRIES};
CREATE TABLE changes (
    number INTEGER PRIMARY KEY, time REAL NOT NULL, origin TEXT NOT NULL, action TEXT NOT NULL, plate TEXT, kind TEXT
);
CREATE TABLE state (revision INTEGER NOT NULL, repairs INTEGER NOT NULL);
INSERT INTO state VALUES (0, 0)
"""


class ListLost(Damaged):
    """Neither copy can be read."""


def checksum(*columns: object) -> int:
    """Of a row's other columns. SQLite checks the structure of its pages, but not what the rows say."""
    return zlib.crc32("\n".join(map(str, columns)).encode())


class ListFiles:
    def __init__(self, state_dir: Path) -> None:
        self.paths = state_dir / "plates.db", state_dir / "plates-copy.db"
        self._lock_path = state_dir / "plates.lock"
        self._verified: object = None

    def exist(self) -> bool:
        with database.explained(self.paths[0]):
            return any(path.exists() for path in self.paths)

    def signature(self) -> object:
        """Changes when anything writes to, replaces or removes either file."""
        with database.explained(self.paths[0]):
            stats = [path.stat() if path.exists() else None for path in self.paths]
        return [stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]

    def state(self, path: Path) -> tuple[int, int]:
        """How many edits and repairs that copy has seen."""
        with database.opened(path, VERSION) as connection:
            return _state(connection, path)

    def sound_copy(self) -> tuple[Path, bool]:
        """Checks both copies in full and mends one from the other. Returns one to read, and whether it is alone."""
        with self._locked():
            good, bad = self._examine()
            try:
                if bad:
                    self._mend(good, bad)
            except StoreError:  # on a full disk, one copy is enough to read from
                return good, True
            return good, False

    @contextlib.contextmanager
    def editing(self, *, anew_if_lost: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction over both `COPIES`."""
        with self._locked():
            self._prepare(anew_if_lost)
            self._verified = None
            with database.opened(self.paths[0], VERSION) as connection:
                connection.execute("ATTACH ? AS spare", (database.uri(self.paths[1]),))
                database.make_safe(connection, "spare")
                connection.execute("PRAGMA cache_spill = OFF")  # readers are then shut out only during the commit
                with database.transaction(connection):
                    yield connection
                    for copy in COPIES if connection.total_changes else ():
                        connection.execute(f"UPDATE {copy}.state SET revision = revision + 1")
            self._verified = self.signature()

    def _prepare(self, anew_if_lost: bool) -> None:
        if self._verified == self.signature():
            return
        if self.exist():
            try:
                good, bad = self._examine()
            except ListLost:
                if not anew_if_lost:
                    raise
            else:
                if bad:
                    self._mend(good, bad)
                return
        for path in self.paths:
            database.create(path, _SCHEMA, VERSION)

    def _examine(self) -> tuple[Path, Path | None]:
        """The copy to believe, and the other one if that needs mending."""
        revisions: dict[Path, int] = {}
        problems: list[StoreError] = []
        for path in self.paths:
            try:
                with database.opened(path, VERSION) as connection:
                    if database.is_sound(connection):
                        revisions[path] = _state(connection, path)[0]
            except (Damaged, TooNew) as problem:
                problems.append(problem)
        if len(revisions) == 2 and len(set(revisions.values())) == 1 and self._copies_agree():
            return self.paths[0], None
        intact = [path for path in revisions if _rows_are_intact(path)]
        if not intact:
            raise next((problem for problem in problems if isinstance(problem, TooNew)), None) or ListLost(
                f"both copies of the plate list in {self.paths[0].parent} are damaged: "
                "restore a backup, or run 'lpedge plates import --replace FILE'"
            )
        good = max(intact, key=revisions.__getitem__)
        return good, self.paths[good == self.paths[0]]

    def _copies_agree(self) -> bool:
        with contextlib.suppress(Damaged), database.opened(self.paths[0], VERSION) as connection:
            connection.execute("ATTACH ? AS spare", (database.uri(self.paths[1]),))
            counts = connection.execute(
                "SELECT (SELECT count(*) FROM main.entries), (SELECT count(*) FROM spare.entries),"
                " (SELECT count(*) FROM main.entries NATURAL JOIN spare.entries)"
            ).fetchone()
            return len(set(counts)) == 1
        return False

    def _mend(self, good: Path, bad: Path) -> None:
        with database.opened(good, VERSION) as source:
            count_it = "UPDATE state SET repairs = repairs + 1"  # so that the service hears of it, whoever mends
            with database.replacing(bad) as target:
                source.backup(target)
                target.execute(count_it)
            source.execute(count_it)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Keeps other processes from editing a file that is being replaced."""
        with database.explained(self._lock_path):
            database.touch(self._lock_path)
            lock = self._lock_path.open("rb")
        with lock:
            give_up_at = time.monotonic() + database.BUSY_TIMEOUT
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > give_up_at:
                        raise StoreError("another command is still changing the plate list; try again") from None
                    time.sleep(0.02)
            yield


def _state(connection: sqlite3.Connection, path: Path) -> tuple[int, int]:
    match connection.execute("SELECT revision, repairs FROM state").fetchall():
        case [(int(revision), int(repairs))]:
            return revision, repairs
    raise Damaged(f"{path} is damaged")


def _rows_are_intact(path: Path) -> bool:
    with contextlib.suppress(Damaged), database.opened(path, VERSION) as connection:
        rows = connection.execute(f"SELECT checksum, key, silhouette, {ENTRY_COLUMNS} FROM entries")
        return all(row[0] == checksum(*row[1:]) for row in rows)
    return False
