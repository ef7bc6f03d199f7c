"""Putting a backup in place. All of it is unpacked and checked before anything changes, and a failure is undone."""

import contextlib
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from lpedge.errors import LpedgeError
from lpedge.service import backup, drawn
from lpedge.service.config import make_config
from lpedge.service.document import EXAMPLE_PATH, ConfigError, read_document, state_dir_of
from lpedge.service.files import AlreadyRunning, sole_use_of
from lpedge.service.swap import Swap
from lpedge.store import EventLog, PlateList, Query, database
from lpedge.store.list_files import COPIES, VERSION, ListFiles
from lpedge.store.log_file import LogFile

_STAGE_PREFIX = ".restoring-"
# What zipfile lets through for damage, and for a password or a compression that lpedge never uses.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError, TypeError, OverflowError)


@dataclass(slots=True)
class Restored:
    made_at: float  # seconds since 1970
    entries: int = 0
    notes: list[str] = field(default_factory=list)


def restore(source: Path, config_path: Path, *, replace: bool = False) -> Restored:
    """Make the box of `config_path` the one in the backup. Only with `replace` may it lose anything of its own.

    Nothing is written outside the configuration's folder and the state directory, whatever the backup names.
    """
    config_path = config_path.absolute()
    try:
        with contextlib.ExitStack() as stack:
            with _blamed_on(source):
                archive = stack.enter_context(zipfile.ZipFile(source))
                restored = _read_manifest(archive, source)
                files, state_dir = _plan_settings(archive, config_path, restored.notes)
                state = {name: _small(archive, f"state/{name}") for name in backup.STATE_FILES}
            stack.enter_context(sole_use_of(state_dir))
            stage = stack.enter_context(_stage_in(state_dir))
            with _blamed_on(source):
                _unpack_databases(archive, stage)
            if not replace:
                _refuse_a_box_in_use(config_path, files, state_dir)
            with Swap() as swap:
                for path, content in files.items():
                    swap.write(path, content, 0o640)
                _restore_state(swap, state, stage, state_dir)
                restored.entries = _restore_list(stage, state_dir)  # last, as its transaction undoes itself
    except AlreadyRunning:
        raise LpedgeError("The service is running. Stop it first: sudo systemctl stop lpedge") from None
    except OSError as error:
        raise LpedgeError(f"Nothing was restored: {error.filename or source}: {error.strerror}.") from error
    return restored


@contextlib.contextmanager
def _blamed_on(source: Path) -> Iterator[None]:
    try:
        yield
    except (*_ZIP_ERRORS, database.Damaged) as error:
        raise LpedgeError(f"{source} is damaged, or is not a backup of lpedge. Nothing was restored.") from error
    except database.TooNew as error:
        raise LpedgeError(f"{source} is from a later version of lpedge: upgrade this box first.") from error


def _small(archive: zipfile.ZipFile, member: str) -> bytes | None:
    if member not in archive.namelist():
        return None
    if archive.getinfo(member).file_size > backup.LARGEST_SMALL_FILE:
        raise zipfile.BadZipFile(member)
    with archive.open(member) as file:
        return file.read(backup.LARGEST_SMALL_FILE + 1)


def _read_manifest(archive: zipfile.ZipFile, source: Path) -> Restored:
    manifest = json.loads(_small(archive, backup.MANIFEST) or b"")
    if manifest["format"] > backup.FORMAT:
        raise database.TooNew(source)
    if sorted(manifest["members"]) != sorted(set(archive.namelist()) - {backup.MANIFEST}):  # names have no checksum
        raise zipfile.BadZipFile(source)
    return Restored(float(manifest["time"]), notes=[f"Not in the backup: {line}" for line in manifest["left_out"]])


def _plan_settings(archive: zipfile.ZipFile, config_path: Path, notes: list[str]) -> tuple[dict[Path, bytes], Path]:
    """What goes in the configuration's folder, and the state directory. Paths that do not suit this box are changed."""
    document = tomlkit.parse((_small(archive, backup.CONFIGURATION) or b"").decode("utf-8-sig"))
    try:
        config = make_config(document.unwrap(), config_path)
    except LpedgeError as error:
        raise LpedgeError(f"Nothing was restored, as the backup's configuration is refused:\n{error}") from None

    state_dir = config.state_dir
    with contextlib.suppress(ConfigError):  # a box that has no configuration takes the backup's
        state_dir = state_dir_of(config_path, read_document(config_path))
    if state_dir != config.state_dir:
        document["state_dir"] = str(state_dir)
        notes.append(f'state_dir stays "{state_dir}", as this box has it.')

    files = {}
    for member, path in backup.named_files(config).items():
        content = _small(archive, member)
        if content is None or _holds(path, content):
            continue
        path = Path(os.path.normpath(path))
        if path.parent != config_path.parent or path == config_path:
            table, key = member.removeprefix("files/").split(".")
            path = config_path.with_name(f"{table}-{key}{path.suffix}")
            document[table][key] = str(path)
            notes.append(f'[{table}] {key} is now "{path}".')
        files[path] = content
    return files | {config_path: document.as_string().encode()}, state_dir


def _holds(path: Path, content: bytes) -> bool:
    with contextlib.suppress(OSError):
        return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    return False


@contextlib.contextmanager
def _stage_in(state_dir: Path) -> Iterator[Path]:
    for left_by_a_power_cut in state_dir.glob(_STAGE_PREFIX + "*"):
        shutil.rmtree(left_by_a_power_cut, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGE_PREFIX, dir=state_dir) as stage:
        yield Path(stage)


def _unpack_databases(archive: zipfile.ZipFile, stage: Path) -> None:
    plates, log = ListFiles(stage), LogFile(stage)
    for member, path in ((backup.LIST, plates.paths[0]), (backup.LOG, log.path)):
        if member in archive.namelist():
            if (size := archive.getinfo(member).file_size) > shutil.disk_usage(stage).free:
                raise LpedgeError(f"Nothing was restored: {stage.parent} lacks room for {size / 1e6:.0f} MB.")
            with archive.open(member) as packed, path.open("wb") as file:
                shutil.copyfileobj(packed, file)
    if plates.exist():
        plates.sound_copy()
    if log.exists():
        with log.open() as connection:
            if not database.is_sound(connection):
                raise database.Damaged(log.path)


def _refuse_a_box_in_use(config_path: Path, files: dict[Path, bytes], state_dir: Path) -> None:
    own = [str(path) for path, content in files.items() if path.exists() and not _holds(path, content)]
    if _holds(config_path, EXAMPLE_PATH.read_bytes()) and str(config_path) in own:
        own.remove(str(config_path))
    if (state_dir / drawn.FILE_NAME).exists():
        own.append("a drawn zone")
    with contextlib.suppress(database.Damaged):
        if count := PlateList(state_dir).count():
            own.append(f"a list of {count} entries")
    with contextlib.suppress(database.Damaged):
        if next(iter(EventLog(state_dir).records(Query(kind="passage"))), None):
            own.append("a log of passages")
    if own:
        raise LpedgeError(
            f"This box would lose what it has: {', '.join(own)}. Save it with `lpedge backup`, then add --replace."
        )


def _restore_state(swap: Swap, state: dict[str, bytes | None], stage: Path, state_dir: Path) -> None:
    swap.remove(state_dir / drawn.FILE_NAME)  # this box's drawing must not arm another's configuration
    for name, content in state.items():
        if content is not None:
            swap.write(state_dir / name, content, 0o600)
    staged, log = LogFile(stage), LogFile(state_dir)
    if staged.exists():
        swap.remove(log.path.with_name(log.path.name + "-journal"))  # it would be played back into the new file
        swap.move(staged.path, log.path, 0o660)


def _restore_list(stage: Path, state_dir: Path) -> int:
    """As an edit of both copies. Replacing the files could leave a copy of higher revision, which would win."""
    staged = ListFiles(stage)
    rows: dict[str, list[Any]] = {"entries": [], "changes": []}
    if staged.exist():
        with database.opened(staged.paths[0], VERSION) as source:
            rows = {table: source.execute(f"SELECT * FROM {table}").fetchall() for table in rows}
    with ListFiles(state_dir).editing(anew_if_lost=True) as connection:
        for copy in COPIES:
            for table, values in rows.items():
                connection.execute(f"DELETE FROM {copy}.{table}")
                if values:
                    marks = ", ".join("?" * len(values[0]))
                    connection.executemany(f"INSERT INTO {copy}.{table} VALUES ({marks})", values)
    return len(rows["entries"])
