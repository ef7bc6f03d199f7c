"""The operations of commands and pages that touch both the store and the service, if it runs."""

import contextlib
import time
from pathlib import Path
from typing import NamedTuple

from lpedge.errors import LpedgeError
from lpedge.plate_text import checked
from lpedge.service.client import Client, NotRunning
from lpedge.store import EventLog, PlateList

CLOCK_TIMEOUT_S = 2.0


class Erased(NamedTuple):
    events: int
    unsent: int
    still_listed: bool

    def summary(self) -> str:
        return (
            f"Erased from {self.events:,} event{'s' * (self.events != 1)}"
            f" and {self.unsent:,} unsent message{'s' * (self.unsent != 1)}."
        )


def gate_time(state_dir: Path) -> float:
    """The time that dates the log: a clock set by hand is known only to the service."""
    try:
        return Client(state_dir, CLOCK_TIMEOUT_S).status()["clock"]["time"]
    except LpedgeError:
        return time.time()


def plate_list(state_dir: Path) -> PlateList:
    return PlateList(state_dir, lambda: gate_time(state_dir))


def erase_plate(state_dir: Path, plate: str) -> Erased:
    """From the outbox, the record of list changes and the log. A list entry stays."""
    from lpedge.outputs import erase_from_outbox  # here, so that commands which only edit the list start quickly

    plate, plates = checked(plate), PlateList(state_dir)
    unsent = erase_from_outbox(state_dir, plate)
    silent = None
    try:
        with contextlib.suppress(NotRunning):
            Client(state_dir).erase(plate)  # before the log, which what waits in its memory is about to enter
    except LpedgeError as error:
        silent = error
    plates.erase_history(plate)
    events = EventLog(state_dir).erase(plate)
    if silent:
        raise LpedgeError(f"It is erased from the disk, but the service may still hold it; erase it again. {silent}")
    return Erased(events, unsent, bool(plates.find(plate)))
