"""Checks of the board itself: clock, disk, power, heat and the memory limit. `root` stands for /."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from lpedge.service import machine
from lpedge.service.clock import Clock, SystemTime
from lpedge.service.config import Config
from lpedge.service.doctor.findings import Finding, failure, good, warning
from lpedge.service.health import HOT_C, LOW_DISK_MB
from lpedge.service.wire import Message

TIGHT_DISK_MB = 1000  # a full log, and the copy of it that a backup makes


def check_clock(config: Config, status: Message | None, system: SystemTime | None = None) -> Finding:
    system = system or SystemTime()
    if status:
        now, source = status["clock"]["time"], status["clock"]["source"]
    elif system.is_synchronised():  # which a Clock would write down
        now, source = system.now(), "synchronised"
    else:
        current = Clock(config.state_dir, system).current
        now, source = current.now(), current.source
    text = f"{datetime.fromtimestamp(now, config.lane.timezone):%Y-%m-%d %H:%M %Z}, {source}"
    lasting = "give the box a network with NTP, or fit an RTC with a battery"
    if source == "unset":
        fix = f'sudo lpedge gate set-clock "YYYY-MM-DD HH:MM". To outlast a power cut, {lasting}'
        return warning("clock", f"{text}, so entries with dates or hours are refused", fix)
    if source == "set by hand":
        return warning("clock", f"{text}, which a power cut undoes", lasting[0].upper() + lasting[1:])
    return good("clock", text)


def check_disk(state_dir: Path) -> Finding:
    folder = next(path for path in (state_dir, *state_dir.parents) if os.path.exists(path))
    free_mb = machine.free_disk_mb(folder)
    if free_mb is None or os.statvfs(folder).f_flag & os.ST_RDONLY:
        fix = "A failing card turns read-only: take a backup, and move to a new card"
        return failure("disk", f"{folder} cannot be written", fix)
    text = f"{free_mb:.0f} MB free in {folder}"
    if free_mb >= TIGHT_DISK_MB:
        return good("disk", text)
    fix = "sudo apt clean; sudo journalctl --vacuum-size=50M; or lower max_megabytes under [retention]"
    return (failure if free_mb < LOW_DISK_MB else warning)("disk", text, fix)


def check_power(root: Path = Path("/")) -> Iterator[Finding]:
    throttling = machine.throttling(root / "sys")
    fix = "Use the board's own 5.1 V supply and a short, thick cable, and give the infrared lamp another supply"
    if throttling is None:
        yield good("power", "this board does not report its supply")
    elif "under-voltage" in throttling:
        yield failure("power", "under-voltage now, which hangs cameras and damages cards", fix)
    elif "under-voltage earlier" in throttling:
        yield warning("power", "under-voltage at some time since boot", fix)
    else:
        yield good("power", "no under-voltage since boot")

    degrees = machine.temperature_c(root / "sys")
    if degrees is not None and degrees >= HOT_C:
        yield warning("temperature", f"{degrees:.0f} C, which slows the processor", "Shade the box, or add a heat sink")
    elif degrees is not None:
        yield good("temperature", f"{degrees:.0f} C")


def check_memory_limit(root: Path = Path("/")) -> Iterator[Finding]:
    controllers = root / "sys/fs/cgroup/cgroup.controllers"
    if controllers.exists() and "memory" not in controllers.read_text().split():
        fix = "Add cgroup_enable=memory to the one line of /boot/firmware/cmdline.txt, and reboot"
        yield warning("memory", "the kernel ignores the service's memory limit", fix)
