"""The running service's way into the log."""

from collections.abc import Callable
from pathlib import Path

from lpedge.records import Event
from lpedge.store.retention import Retention
from lpedge.store.snapshots import Snapshot


class LogWriter:
    """Queues records for a thread that writes them and applies the retention. No call waits or raises."""

    retention: Retention  # may be replaced at any time
    fault: str | None  # what is wrong now, for health
    dropped: int  # records lost because the queue overflowed while the disk refused them

    def __init__(
        self, state_dir: Path, retention: Retention, clock_trusted: Callable[[], bool], on_alarm: Callable[[str], None]
    ) -> None:
        """Starts the thread. `on_alarm` hears of a full disk or a damaged log, which are also logged from here."""
        raise NotImplementedError

    def event(self, event: Event, snapshot: Snapshot | None = None) -> None:
        """A decision. A passage keeps one snapshot, the last it was given."""
        raise NotImplementedError

    def output(self, event_id: str, output: str, result: str, detail: str = "") -> None:
        """What one output did with the opening of an event or of a manual note."""
        raise NotImplementedError

    def note(self, kind: str, detail: str = "", *, origin: str = "", id: str | None = None) -> None:
        """A "start", "stop", "fault", "recovery", "reload" or "manual" opening. `detail` must hold no plate."""
        raise NotImplementedError

    def close(self, timeout: float = 5.0) -> None:
        """Writes what is queued, for at most `timeout` seconds."""
        raise NotImplementedError
