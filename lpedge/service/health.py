"""What is wrong with the box now. Each change goes once to the journal and once to the log."""

import logging
import threading
from typing import Any

from lpedge.service import machine
from lpedge.service.clock import Clock
from lpedge.service.config import Config
from lpedge.store import LogWriter

log = logging.getLogger(__name__)

LOW_DISK_MB = 50
HOT_C, COOLED_C = 80.0, 75.0  # a Pi starts to slow itself at 80
# Trouble with these leaves the box healthy: the gate and its records still work.
WARNINGS = frozenset({"clock", "disk", "temperature", "power"})


class Health:
    """Owns the log's writer, so it must be closed. Thread-safe; only `inspect` and `close` wait for the disk."""

    def __init__(self, config: Config, clock: Clock) -> None:
        self.readings: dict[str, Any] = {}
        self.alarms: dict[str, str] = {}  # the latest about the list and the log, even if it has been mended
        self.writer = LogWriter(
            config.state_dir,
            config.retention,
            lambda: clock.current.trusted,
            self._log_alarm,
            lambda: clock.current.now(),
        )
        self._state_dir = config.state_dir
        self._clock = clock
        self._troubles: dict[str, str] = {}
        self._lock = threading.Lock()

    @property
    def problems(self) -> dict[str, str]:
        return {part: text for part, text in self._troubles.copy().items() if part not in WARNINGS}

    @property
    def warnings(self) -> dict[str, str]:
        return {part: text for part, text in self._troubles.copy().items() if part in WARNINGS}

    def note(self, kind: str, detail: str, origin: str = "", id: str | None = None) -> None:
        log.log(logging.WARNING if kind == "fault" else logging.INFO, "%s: %s", kind, _with_origin(detail, origin))
        self.writer.note(kind, detail, origin=origin, id=id)

    def set(self, part: str, trouble: str | None, *, quietly: bool = False) -> None:
        """Say what is wrong with a part, or None. `quietly` is for trouble that has been reported another way."""
        with self._lock:
            before = self._troubles.get(part)
            if trouble == before:
                return
            if trouble is None:
                del self._troubles[part]
            else:
                self._troubles[part] = trouble
        # Only the start is noted: a part that fails in two ways by turns must not wear out the card.
        if not quietly and None in (before, trouble):
            self.note("fault" if trouble else "recovery", f"{part}: {trouble or 'in order again'}")

    def list_alarm(self, alarm: str) -> None:
        self.alarms["list"] = alarm
        self.note("fault", f"list: {alarm}")

    def close(self) -> None:
        self.writer.close()

    def inspect(self) -> None:
        """Look at the clock, the disk, the temperature and the power supply."""
        if jump := self._clock.check():
            self.note("clock", f"the system's clock jumped by {jump:+.0f} s; the time is {self._clock.current.source}")
        unset = "not set, so entries with dates or hours are refused. Set it on the web page or give the box a network"
        self.set("clock", None if self._clock.current.trusted else unset)

        free_mb = machine.free_disk_mb(self._state_dir)
        low = free_mb is not None and free_mb < LOW_DISK_MB * (1.2 if "disk" in self._troubles else 1)
        self.set("disk", f"nearly full: make room in {self._state_dir}" if low else None)

        degrees = machine.temperature_c()
        hot = degrees is not None and degrees >= (COOLED_C if "temperature" in self._troubles else HOT_C)
        self.set("temperature", "hot enough to slow the processor: shade the box or add a heat sink" if hot else None)

        throttling = machine.throttling()
        starved = any(cause.startswith("under-voltage") for cause in throttling or ())
        self.set("power", "under-voltage since boot: use a stronger supply or a shorter cable" if starved else None)

        self.readings = {
            "disk_free_mb": None if free_mb is None else round(free_mb),
            "temperature_c": degrees,
            "throttling": throttling,
        }

    def _log_alarm(self, alarm: str) -> None:
        self.alarms["log"] = alarm
        log.warning("fault: log: %s", alarm)  # the writer notes it in the log itself, once it can


def _with_origin(detail: str, origin: str) -> str:
    return f"{detail} (by {origin})" if origin else detail
