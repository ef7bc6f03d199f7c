"""The time of day, and whether it can be believed. A Pi boots without one.

Every timer in lpedge runs on time.monotonic(). This clock only dates events and opens or closes the list's hours.
"""

import contextlib
import ctypes
import json
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lpedge.errors import LpedgeError
from lpedge.service.files import save_json

Source = Literal["synchronised", "set by hand", "rtc", "unset"]

EARLIEST = 1_735_689_600  # 2025-01-01: an RTC without a battery starts from 1970 or 2000
LATEST = 4_102_444_800  # 2100-01-01
JUMP_S = 5.0  # far more than NTP ever slews between two checks
RTC_AGREES_S = 120.0
_TIME_ERROR = 5  # what adjtimex returns for a clock that nothing disciplines
_LIBC = ctypes.CDLL(None)


class SystemTime:
    """What the operating system knows about the time."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root

    def now(self) -> float:
        return time.time()

    def boot_id(self) -> str:
        return (self._root / "proc/sys/kernel/random/boot_id").read_text().strip()

    def is_synchronised(self) -> bool:
        state = self._kernel_state()
        if state >= 0:
            return state != _TIME_ERROR
        # ProtectClock= forbids even asking the kernel. timesyncd's mark is what remains.
        return (self._root / "run/systemd/timesync/synchronized").exists()

    def rtc_time(self) -> float | None:
        try:
            return float((self._root / "sys/class/rtc/rtc0/since_epoch").read_text())
        except (OSError, ValueError):
            return None

    def _kernel_state(self) -> int:
        return _LIBC.adjtimex(ctypes.create_string_buffer(512))  # a zeroed struct timex changes nothing


@dataclass(frozen=True, slots=True)
class TimeOfDay:
    """How to turn time.monotonic() into seconds since 1970."""

    offset: float
    source: Source

    @property
    def trusted(self) -> bool:
        return self.source != "unset"

    def at(self, monotonic: float) -> float:
        return monotonic + self.offset

    def now(self) -> float:
        return self.at(time.monotonic())


class Clock:
    """Keeps `current` up to date. Any thread may read it, at no cost.

    The service may not set the system's clock, so a time set by hand is kept as an offset. That, like a past
    synchronisation, outlives a restart of the service but not of the box.
    """

    def __init__(self, state_dir: Path, system: SystemTime | None = None) -> None:
        self._system = system or SystemTime()
        self._file = state_dir / "clock.json"
        self._lock = threading.Lock()
        self._known = self._recall()
        self._system_offset = self._system.now() - time.monotonic()
        self.current = self._judge()

    def check(self) -> float | None:
        """Look at the system again. Returns the seconds by which its clock has jumped, if it has."""
        with self._lock:
            before, self._system_offset = self._system_offset, self._system.now() - time.monotonic()
            self.current = self._judge()
            jump = self._system_offset - before
        return jump if abs(jump) > JUMP_S else None

    def set_by_hand(self, seconds_since_1970: float) -> None:
        if not EARLIEST <= seconds_since_1970 <= LATEST:
            raise LpedgeError("That time is not between 2025 and 2100. Check the date on the device that sent it.")
        with self._lock:
            if self._system.is_synchronised():
                raise LpedgeError("The clock is synchronised over the network, so it cannot be set by hand.")
            self.current = TimeOfDay(seconds_since_1970 - time.monotonic(), "set by hand")
            self._remember(self.current)

    def _judge(self) -> TimeOfDay:
        offset, known = self._system_offset, self._known
        if self._system.is_synchronised():
            synchronised = TimeOfDay(offset, "synchronised")
            if known is None or known.source != "synchronised" or abs(known.offset - offset) > JUMP_S:
                self._remember(synchronised)
            return synchronised
        # The kernel forgets a synchronisation after nine hours without a network, but the time stays good.
        if known and (known.source == "set by hand" or abs(known.offset - offset) <= JUMP_S):
            return known
        rtc = self._system.rtc_time()
        if rtc is not None and rtc >= EARLIEST and abs(rtc - self._system.now()) <= RTC_AGREES_S:
            return TimeOfDay(offset, "rtc")
        return TimeOfDay(offset, "unset")

    def _remember(self, known: TimeOfDay) -> None:
        self._known = known
        with contextlib.suppress(OSError):  # on a full disk it holds until the service stops
            save_json(self._file, {"boot": self._system.boot_id(), "offset": known.offset, "source": known.source})

    def _recall(self) -> TimeOfDay | None:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads(self._file.read_bytes())
            if saved["boot"] == self._system.boot_id():
                return TimeOfDay(float(saved["offset"]), saved["source"])
        return None
