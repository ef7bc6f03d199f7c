"""The log's file: its tables, and what becomes of it when it is damaged."""

import contextlib
import sqlite3
from pathlib import Path

from lpedge.store import database

VERSION = 1

_FORGET_UNUSED_KEYS = """
    DELETE FROM plate_keys WHERE key IN (old.plate_key, old.entry_key)
    AND NOT EXISTS (SELECT 1 FROM timeline WHERE plate_key = key)
    AND NOT EXISTS (SELECT 1 FROM timeline WHERE entry_key = key);
"""

# `aged` is the moment of writing on the log's own clock (see retention.py), so it rises with `number`.
# `plate_keys` holds each plate of the timeline once, so that a search for part of one need not read every event.
_SCHEMA = f"""
CREATE TABLE timeline (
    number INTEGER PRIMARY KEY, aged REAL NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, time REAL NOT NULL,
    clock_trusted INTEGER NOT NULL, passage TEXT, plate TEXT, confidence REAL, entry TEXT, label TEXT, decision TEXT,
    reason TEXT, direction TEXT, box TEXT, colour TEXT, latency_ms REAL, detail TEXT, origin TEXT,
    plate_key TEXT, entry_key TEXT  -- comparable; the entry's only where it differs from the plate's
);
CREATE INDEX by_time ON timeline (time);
CREATE INDEX by_passage ON timeline (passage) WHERE passage IS NOT NULL;
CREATE INDEX by_plate ON timeline (plate_key, time, decision) WHERE plate_key IS NOT NULL;
CREATE INDEX by_entry ON timeline (entry_key, time, decision) WHERE entry_key IS NOT NULL;
CREATE INDEX by_decision ON timeline (decision) WHERE decision IS NOT NULL;
CREATE INDEX by_decision_and_time ON timeline (decision, time) WHERE decision IS NOT NULL;
CREATE INDEX by_kind ON timeline (kind) WHERE decision IS NULL;
CREATE INDEX unknown_plates ON timeline (aged) WHERE plate IS NOT NULL AND entry IS NULL;
CREATE INDEX listed_plates ON timeline (aged) WHERE entry IS NOT NULL;
CREATE TABLE plate_keys (key TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER key_written AFTER INSERT ON timeline BEGIN
    INSERT OR IGNORE INTO plate_keys SELECT new.plate_key WHERE new.plate_key IS NOT NULL;
    INSERT OR IGNORE INTO plate_keys SELECT new.entry_key WHERE new.entry_key IS NOT NULL;
END;
CREATE TRIGGER key_blanked AFTER UPDATE OF plate_key, entry_key ON timeline BEGIN {_FORGET_UNUSED_KEYS} END;
CREATE TRIGGER key_deleted AFTER DELETE ON timeline BEGIN {_FORGET_UNUSED_KEYS} END;
CREATE TABLE outputs (number INTEGER PRIMARY KEY, aged REAL NOT NULL, id TEXT NOT NULL, output, result, detail);
CREATE INDEX outputs_by_id ON outputs (id);
CREATE TABLE snapshots (number INTEGER PRIMARY KEY, aged REAL NOT NULL, passage TEXT NOT NULL UNIQUE, jpeg BLOB);
CREATE TABLE clock (aged REAL NOT NULL, began_at REAL);
INSERT INTO clock VALUES (0, NULL)
"""


class LogFile:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "events.db"
        self.aside = state_dir / "events-damaged.db"

    def exists(self) -> bool:
        with database.explained(self.path):
            return self.path.exists()

    def create(self) -> None:
        database.create(self.path, _SCHEMA, VERSION)

    def open(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        return database.opened(self.path, VERSION)

    def set_aside(self) -> None:
        """Keeps the damaged file for a while, in place of any earlier one, for whoever wants to salvage it."""
        with database.explained(self.path), contextlib.suppress(FileNotFoundError):
            self.path.replace(self.aside)

    def discard_aside(self) -> None:
        with database.explained(self.aside):
            if self.aside.exists():
                self.aside.unlink(missing_ok=True)
