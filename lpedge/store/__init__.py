"""The plate list and the event log, in SQLite files under the state directory.

The service uses `LiveList` and `LogWriter`, which never make their caller wait for the disk. Commands use
`PlateList` and `EventLog` directly, from any process.
"""

from lpedge.store.entries import Entry
from lpedge.store.event_log import EventLog, Record
from lpedge.store.live_list import LiveList
from lpedge.store.log_query import Query
from lpedge.store.log_writer import LogWriter
from lpedge.store.plate_list import PlateList
from lpedge.store.retention import Retention
from lpedge.store.snapshots import Snapshot

__all__ = ["Entry", "EventLog", "LiveList", "LogWriter", "PlateList", "Query", "Record", "Retention", "Snapshot"]
