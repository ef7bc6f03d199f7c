"""Readings of the box itself: temperature, throttling, disk, and what a process uses."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

# The low bits of the Pi firmware's throttle word tell what holds now; the same bits from 16 up, what has since boot.
_THROTTLE_BITS = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")


@dataclass(frozen=True, slots=True)
class Usage:
    """Of one process."""

    cpu_s: float
    resident_mb: float
    descriptors: int


def usage(pid: int | str = "self") -> Usage:
    process = Path("/proc", str(pid))
    fields = (process / "stat").read_text().rpartition(")")[2].split()  # from the third field of proc(5) on
    return Usage(
        cpu_s=(int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
        resident_mb=int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6,
        descriptors=len(os.listdir(process / "fd")),
    )


def free_disk_mb(folder: Path) -> float | None:
    try:
        return shutil.disk_usage(folder).free / 1e6
    except OSError:
        return None


def temperature_c(sys: Path = Path("/sys")) -> float | None:
    """Of the processor, or None where the machine does not tell."""
    millidegrees = _number_in(sys, "class/thermal/thermal_zone0/temp")
    return None if millidegrees is None else millidegrees / 1000


def throttling(sys: Path = Path("/sys")) -> list[str] | None:
    """What slows a Pi or has since it booted. None on other machines."""
    word = _number_in(sys, "devices/platform/soc*/*firmware/get_throttled", base=16)
    if word is None:
        return None
    return [
        name if word >> bit & 1 else f"{name} earlier"
        for bit, name in enumerate(_THROTTLE_BITS)
        if word >> bit & 0x10001
    ]


def _number_in(sys: Path, pattern: str, base: int = 10) -> int | None:
    try:
        return int(next(sys.glob(pattern)).read_text(), base)
    except (StopIteration, OSError, ValueError):
        return None
