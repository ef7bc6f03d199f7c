"""Everything that makes a box this box, as one zip file. `restore.py` is the way back.

The outbox stays behind: its events are in the log, and a second box must not send them again.
"""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from lpedge.errors import LpedgeError
from lpedge.service import drawn
from lpedge.service.config import Config, load_config
from lpedge.store import database
from lpedge.store.list_files import VERSION as LIST_VERSION
from lpedge.store.list_files import ListFiles
from lpedge.store.log_file import LogFile

FORMAT = 1
MANIFEST, CONFIGURATION, LIST, LOG = "lpedge-backup.json", "lpedge.toml", "state/plates.db", "state/events.db"
STATE_FILES = (drawn.FILE_NAME, "web-password")
LARGEST_SMALL_FILE = 2**20  # anything but the two databases
_NAMED_FILES = {
    "mqtt": ("password_file", "ca_file", "cert_file", "key_file"),
    "web": ("cert_file", "key_file"),
    "camera": ("tuning",),
}
_PAGES_AT_A_TIME = 512
_MOST_RESTARTS = 3


def write_backup(config: Config, destination: IO[bytes]) -> list[str]:
    """Write the backup to a binary file, which need not be seekable. Safe while the service runs.

    It holds passwords and plates, so keep it private. Returns a line for each thing that had to be left out; these
    are also in the backup, and are shown when it is restored. Raises LpedgeError, and then what was written is useless.
    """
    if config.path is None:
        raise LpedgeError("This configuration did not come from a file, so it cannot be backed up.")
    left_out = []
    try:
        with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            _add(archive, CONFIGURATION, _read_small(config.path))
            for member, path in named_files(load_config(config.path)).items():  # the file may be newer than `config`
                try:
                    content = _read_small(path)
                except LpedgeError as error:
                    left_out.append(str(error))
                else:
                    _add(archive, member, content)
            with database.explained(config.state_dir):
                present = [name for name in STATE_FILES if (config.state_dir / name).exists()]
            for name in present:
                _add(archive, f"state/{name}", _read_small(config.state_dir / name))
            left_out += _add_databases(archive, config.state_dir)
            manifest = {"format": FORMAT, "time": time.time(), "members": archive.namelist(), "left_out": left_out}
            _add(archive, MANIFEST, json.dumps(manifest).encode())
    except OSError as error:
        raise LpedgeError(f"The backup cannot be written: {error.strerror or error}.") from error
    return left_out


def named_files(config: Config) -> dict[str, Path]:
    """The files that the configuration names, by their place in a backup: "files/TABLE.KEY"."""
    values = {
        f"files/{table}.{key}": getattr(getattr(config, table), key, None)
        for table, keys in _NAMED_FILES.items()
        for key in keys
    }
    return {member: Path(value) for member, value in values.items() if value and os.path.isabs(value)}


def _read_small(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_SMALL_FILE + 1)
    except OSError as error:
        raise LpedgeError(f"{path}: {error.strerror}") from error
    if len(content) > LARGEST_SMALL_FILE:
        raise LpedgeError(f"{path}: over 1 MB, which is too large for what it should hold")
    return content


def _add(archive: zipfile.ZipFile, member: str, content: bytes) -> None:
    with archive.open(member, "w") as file:  # unlike `writestr`, this works with a clock from before 1980
        file.write(content)


def _add_databases(archive: zipfile.ZipFile, state_dir: Path) -> list[str]:
    plates, log = ListFiles(state_dir), LogFile(state_dir)
    if plates.exist():
        _add_database(archive, LIST, database.opened(plates.sound_copy()[0], LIST_VERSION))
    try:
        if log.exists():
            _add_database(archive, LOG, log.open())
    except database.Damaged as error:  # a failing card is just when the rest is wanted
        return [f"the log: {error}"]
    return []


def _add_database(
    archive: zipfile.ZipFile, member: str, opening: contextlib.AbstractContextManager[sqlite3.Connection]
) -> None:
    with _scratch_database() as (copy, content):
        with opening as source:
            _copy_consistently(source, copy)
            if not database.is_sound(copy):
                raise database.Damaged(f"{member.removeprefix('state/')} is damaged")
        with archive.open(member, "w", force_zip64=True) as file:
            shutil.copyfileobj(content, file)


@contextlib.contextmanager
def _scratch_database() -> Iterator[tuple[sqlite3.Connection, IO[bytes]]]:
    """A database and its bytes. It has no name, so not even a power cut leaves plates lying about."""
    folder = os.environ.get("TMPDIR", "/var/tmp")  # not /tmp, which may be in memory
    with database.explained(Path(folder)):
        descriptor, name = tempfile.mkstemp(dir=folder)
    with open(descriptor, "rb") as content, contextlib.closing(sqlite3.connect(name)) as connection:
        try:
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        finally:
            os.unlink(name)
        yield connection, content


class _KeepsChanging(Exception):
    pass


def _copy_consistently(source: sqlite3.Connection, copy: sqlite3.Connection) -> None:
    """In steps, between which the service can write. Each write restarts the copy, so at last it is made to wait."""
    restarts, left_before = 0, float("inf")

    def watch(status: int, left: int, total: int) -> None:
        nonlocal restarts, left_before
        restarts += status == sqlite3.SQLITE_OK and left >= left_before
        left_before = left
        if restarts > _MOST_RESTARTS:
            raise _KeepsChanging

    try:
        source.backup(copy, pages=_PAGES_AT_A_TIME, progress=watch)
    except _KeepsChanging:
        source.backup(copy)
