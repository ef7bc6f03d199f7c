"""What the list's and the log's SQLite files have in common: creation, versions, safe settings and errors."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from lpedge import disk
from lpedge.errors import LpedgeError

BUSY_TIMEOUT = 15.0  # seconds
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # the last: a table has gone
_UNREADABLE = (sqlite3.SQLITE_IOERR_READ, sqlite3.SQLITE_IOERR_SHORT_READ)


class StoreError(LpedgeError):
    """A file cannot be used now: the disk is full, say, or this user may not open it."""


class Damaged(StoreError):
    """A file's content is broken."""


class TooNew(StoreError):
    """A later lpedge wrote the file."""


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns the errors of SQLite and the operating system into ours."""
    try:
        yield
    except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
        raise
    except (sqlite3.Error, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)  # undecodable text has none
        if code & 0xFF in _DAMAGE or code in _UNREADABLE:
            raise Damaged(f"{path} is damaged") from error  # SQLite's own words can quote a plate
        raise StoreError(f"cannot use {path}: {error}") from error
    except OSError as error:
        raise StoreError(f"cannot use {error.filename or path}: {error.strerror}") from error


def uri(path: Path) -> str:
    """Opens the file only if it exists."""
    return f"{path.absolute().as_uri()}?mode=rw"


@contextlib.contextmanager
def opened(path: Path, version: int) -> Iterator[sqlite3.Connection]:
    """A connection for one job. None is kept, so a file that was replaced or broken meanwhile is noticed."""
    with explained(path):
        if not path.exists():
            raise Damaged(f"{path} is missing")
        connection = sqlite3.connect(uri(path), uri=True, timeout=BUSY_TIMEOUT, isolation_level=None)
        with contextlib.closing(connection):
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found > version:
                raise TooNew(f"{path} has schema version {found}, and this lpedge knows {version}: upgrade lpedge")
            if found != version:
                raise Damaged(f"{path} is damaged")
            connection.execute("PRAGMA temp_store = MEMORY")
            make_safe(connection, "main")
            yield connection


def make_safe(connection: sqlite3.Connection, schema: str) -> None:
    # EXTRA is FULL and a sync of the folder, without which a power cut can bring the journal back and undo a commit.
    connection.execute(f"PRAGMA {schema}.synchronous = EXTRA")
    connection.execute(f"PRAGMA {schema}.secure_delete = ON")


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def is_sound(connection: sqlite3.Connection, table: str = "1") -> bool:
    return connection.execute(f"PRAGMA quick_check({table})").fetchone() == ("ok",)


def touch(path: Path) -> None:
    """Creates a file that only the folder's owner and group can use, even when root runs the command."""
    path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        path.touch(0o660, exist_ok=False)
        disk.hand_over(path, 0o660, path.parent)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[sqlite3.Connection]:
    """An empty database that takes the place of `path` once it is complete and on the disk."""
    draft = path.with_name(path.name + ".new")
    with explained(path):
        remove(draft)
        try:
            touch(draft)
            with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                make_safe(connection, "main")
                yield connection
            _journal(path).unlink(missing_ok=True)  # it would be played back into the new file
            draft.replace(path)
        finally:
            remove(draft)
        disk.sync(path.parent)


def create(path: Path, schema: str, version: int) -> None:
    with replacing(path) as connection:
        connection.executescript(f"PRAGMA auto_vacuum = FULL; BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _journal(path).unlink(missing_ok=True)


def _journal(path: Path) -> Path:
    return path.with_name(path.name + "-journal")
