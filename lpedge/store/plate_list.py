"""The plate list's operations, for commands and pages. Any number of processes may use it at once."""

from __future__ import annotations

import re
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from lpedge.errors import LpedgeError
from lpedge.plate_text import checked, comparable, silhouette
from lpedge.store import database
from lpedge.store.entries import FIELDS, LONGEST_LABEL, Entry, Kind
from lpedge.store.list_files import COPIES, ENTRY_COLUMNS, VERSION, ListFiles, checksum
from lpedge.store.searching import Page

MOST_ENTRIES = 250_000  # the service holds them in memory
_MOST_CHANGES = MOST_ENTRIES
_MOST_EXAMPLES = 20  # of each action

_Row = tuple[str, ...]  # an entry as text
_Key = tuple[str, str]  # comparable plate and kind


@dataclass(slots=True)
class Edit:
    """What an edit did, or in a dry run would do."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    still_blocked: list[str] = field(default_factory=list)  # plates that were given as allowed, but have a block too
    examples: list[tuple[str, Entry]] = field(default_factory=list)  # the first few of each action, for a preview

    def summary(self) -> str:
        return (
            f"{self.added:,} added, {self.updated:,} updated, {self.unchanged:,} unchanged, {self.removed:,} removed."
        )


@dataclass(frozen=True, slots=True)
class Change:
    number: int
    time: float
    origin: str
    action: str  # "added", "updated" or "removed"
    plate: str | None  # None once its history was erased
    kind: Kind


class PlateList:
    def __init__(self, state_dir: Path, now: Callable[[], float] = time.time) -> None:
        """`now` dates the changes."""
        self._now = now
        self._files = ListFiles(state_dir)

    def add(
        self,
        entries: Iterable[Entry],
        *,
        origin: str,
        fields: Collection[str] = FIELDS,
        replace: bool = False,
        dry_run: bool = False,
    ) -> Edit:
        """Adds or updates entries, all or none: `add([Entry("AB12CDE", label="Demo")], origin="demo")`.

        An existing entry keeps what is not among `fields`. With `replace`, the entries become the whole list.
        """
        rows = {(comparable(entry.plate), str(entry.kind)): entry.as_text() for entry in entries}
        if dry_run:
            existing = self._read(f"SELECT key, {ENTRY_COLUMNS} FROM entries", verify=True)
            return _plan(rows, _keyed(existing), fields, replace)[0]
        now = self._now()
        with self._files.editing(anew_if_lost=replace) as connection:
            edit, written, removed = _plan(rows, _existing(connection, rows, replace), fields, replace)
            (count,) = connection.execute("SELECT count(*) FROM main.entries").fetchone()
            if count + edit.added - edit.removed > MOST_ENTRIES:
                raise LpedgeError(f"the list would have more than {MOST_ENTRIES:,} entries")
            _apply(connection, written + removed, origin, now)
        return edit

    def remove(self, plates: Iterable[str], *, origin: str, kind: Kind | None = None) -> list[Entry]:
        """Removes the plates' entries, of one kind or of both, and returns them. All or none."""
        wanted = {comparable(plate): plate for plate in map(checked, plates)}
        now = self._now()
        with self._files.editing() as connection:
            existing = _existing(connection, [(key, "") for key in wanted], everything=False)
            found = {key: row for key, row in existing.items() if kind in (None, key[1])}
            if missing := wanted.keys() - {key for key, _ in found}:
                names = ", ".join(sorted(wanted[key] for key in missing))
                raise LpedgeError(f"not on the {f'{kind} ' if kind else ''}list: {names}. Nothing was removed")
            _apply(connection, [("removed", row) for row in found.values()], origin, now)
        return [entry_of(row) for row in found.values()]

    def find(self, *plates: str) -> list[Entry]:
        """Their entries, an allow entry before a block."""
        query = f"SELECT {ENTRY_COLUMNS} FROM entries WHERE key IN ({', '.join('?' * len(plates))}) ORDER BY key, kind"
        return [entry_of(row) for row in self._read(query, list(map(comparable, plates)))]

    def count(self) -> int:
        return sum(count for (count,) in self._read("SELECT count(*) FROM entries"))

    def search(self, text: str = "", *, kind: Kind | None = None, after: str = "", limit: int = 50) -> Page[Entry]:
        """Entries whose plate or label holds `text`, in order of plate."""
        rows = self._search(text, kind, after, limit + 1)
        entries = [entry_of(row) for row in rows[:limit]]
        return Page(entries, f"{comparable(entries[-1].plate)} {entries[-1].kind}" if len(rows) > limit else None)

    def entries(self, text: str = "", *, kind: Kind | None = None) -> Iterator[Entry]:
        """All that `search` would give, as of one moment, after a full check of the files."""
        return map(entry_of, self._search(text, kind, "", -1))

    def changes(self, *, after: str = "", limit: int = 50) -> Page[Change]:
        """Newest first."""
        before = int(after) if after.isdecimal() and len(after) < 18 else 2**62
        rows = self._read("SELECT * FROM changes WHERE number < ? ORDER BY number DESC LIMIT ?", (before, limit + 1))
        return Page([Change(*row) for row in rows[:limit]], str(rows[limit - 1][0]) if len(rows) > limit else None)

    def erase_history(self, plate: str) -> None:
        """Takes the plate out of the record of changes. Its entries stay."""
        self._forget("UPDATE {}.changes SET plate = NULL", "replace(plate, 'O', '0') = ?", comparable(plate))

    def expire_changes(self, before: float) -> None:
        self._forget("DELETE FROM {}.changes", "time < ?", before)

    def _forget(self, statement: str, condition: str, value: object) -> None:
        if self._read(f"SELECT 1 FROM changes WHERE {condition} LIMIT 1", (value,)):
            with self._files.editing() as connection:
                for copy in COPIES:
                    connection.execute(f"{statement.format(copy)} WHERE {condition}", (value,))

    def _search(self, text: str, kind: Kind | None, after: str, limit: int) -> list[Any]:
        after_key, _, after_kind = after.partition(" ")
        text = text.strip()[: LONGEST_LABEL + 1]
        # SQLite's LIKE ignores case only in ASCII, so other alphabets are tried in their usual spellings.
        spellings = sorted({text, text.lower(), text.upper(), text.title()} if not text.isascii() else [text])
        patterns = ["%" + re.sub(r"([%_!])", r"!\1", spelling.replace("\0", "\n")) + "%" for spelling in spellings]
        in_label = " OR label LIKE ? ESCAPE '!'" * len(patterns)
        return self._read(
            f"SELECT {ENTRY_COLUMNS} FROM entries WHERE (key, kind) > (?, ?) AND kind = coalesce(?, kind) AND"
            f" (instr(key, ?){in_label})"
            " ORDER BY key, kind LIMIT ?",
            (after_key, after_kind, kind, comparable(text) or text, *patterns, limit),
            verify=limit < 0,
        )

    def _read(self, query: str, values: Sequence[object] = (), *, verify: bool = False) -> list[Any]:
        if not self._files.exist():
            return []
        try:
            with database.opened((self._files.sound_copy() if verify else self._files.paths)[0], VERSION) as connection:
                return connection.execute(query, values).fetchall()
        except database.Damaged:
            if verify:
                raise
            return self._read(query, values, verify=True)


def entry_of(row: Sequence[str]) -> Entry:
    plate, kind, label, valid_from, valid_until, hours = row
    return Entry.parse(plate, kind, label, valid_from, valid_until, hours)


def _keyed(rows: Iterable[_Row]) -> dict[_Key, _Row]:
    return {(row[0], row[2]): row[1:] for row in rows}


def _existing(connection: sqlite3.Connection, keys: Collection[_Key], everything: bool) -> dict[_Key, _Row]:
    query = f"SELECT key, {ENTRY_COLUMNS} FROM main.entries"
    if everything or len(keys) > 1000:
        wanted = {key for key, _ in keys}
        return _keyed(row for row in connection.execute(query) if everything or row[0] in wanted)
    return _keyed(row for key, _ in keys for row in connection.execute(f"{query} WHERE key = ?", (key,)))


def _plan(
    rows: dict[_Key, Any], existing: dict[_Key, _Row], fields: Collection[str], replace: bool
) -> tuple[Edit, list[tuple[str, _Row]], list[tuple[str, _Row]]]:
    """The summary, the rows to write and the rows to remove, each with its action."""
    edit, written = Edit(), []
    kept = [] if replace else [index for index, name in enumerate(FIELDS) if name not in fields]
    for (key, kind), row in rows.items():
        old = existing.get((key, kind))
        if old is None:
            edit.added += 1
            written.append(("added", row))
        elif (row := tuple(old[index] if index in kept else text for index, text in enumerate(row))) != old:
            try:
                entry_of(row)  # new dates may contradict kept ones
            except LpedgeError as error:
                raise LpedgeError(f"{row[0]}: {error}") from None
            edit.updated += 1
            written.append(("updated", row))
        else:
            edit.unchanged += 1
        if kind == "allow" and ((key, "block") in rows or (not replace and (key, "block") in existing)):
            edit.still_blocked.append(row[0])
    removed = [("removed", row) for key, row in existing.items() if replace and key not in rows]
    edit.removed = len(removed)
    for wanted in ("removed", "updated", "added"):
        found = (row for action, row in chain(written, removed) if action == wanted)
        edit.examples += [(wanted, entry_of(row)) for row in islice(found, _MOST_EXAMPLES)]
    return edit, written, removed


def _apply(connection: sqlite3.Connection, changes: list[tuple[str, _Row]], origin: str, now: float) -> None:
    if not changes:
        return
    columns = f"key, silhouette, {ENTRY_COLUMNS}, checksum"
    connection.execute(f"CREATE TEMP TABLE edit (action, {columns})")
    connection.executemany(f"INSERT INTO edit VALUES (?{', ?' * 9})", (_staged(*change) for change in changes))
    for copy in COPIES:
        connection.execute(
            f"DELETE FROM {copy}.entries WHERE (key, kind) IN (SELECT key, kind FROM edit WHERE action != 'added')"
        )
        connection.execute(
            f"INSERT INTO {copy}.entries SELECT {columns} FROM edit WHERE action != 'removed' ORDER BY key"
        )
        connection.execute(
            f"INSERT INTO {copy}.changes SELECT NULL, ?, ?, action, plate, kind FROM edit", (now, origin)
        )
        connection.execute(
            f"DELETE FROM {copy}.changes WHERE number <= (SELECT max(number) FROM {copy}.changes) - {_MOST_CHANGES}"
        )


def _staged(action: str, row: _Row) -> tuple[object, ...]:
    columns = comparable(row[0]), silhouette(row[0]), *row
    return action, *columns, checksum(*columns)
