"""Who drives where, and when. In metres: `across` to the right of the lane's middle, `ahead` of the camera."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from lpedge.errors import LpedgeError

STOP_LINE = 4.0  # where a vehicle waits for the gate
FAR = 17.0  # out of sight round the bend
PAST = -4.0  # out of sight behind the camera


class Waypoint(NamedTuple):
    seconds: float  # after the passage's start
    ahead: float
    across: float = 0.0
    stopped: bool = False  # the vehicle brakes to this point and gathers speed after it


@dataclass(frozen=True, slots=True)
class Passage:
    """One vehicle, which exists from `start` until its last waypoint."""

    plate: str  # a space leaves a gap on the plate
    route: tuple[Waypoint, ...]
    start: float = 0.0
    rear: bool = False  # the camera sees its back
    dirt: float = 0.3  # from 0 to 1, at which a person can still just read the plate

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Z0-9][A-Z0-9 ]{0,10}", self.plate):
            raise LpedgeError(f"a simulated plate is 1 to 11 of A-Z, 0-9 and space, not {self.plate!r}")
        if len(self.route) < 2 or any(a.seconds > b.seconds for a, b in itertools.pairwise(self.route)):
            raise LpedgeError("a route needs two or more waypoints, in order of time")
        if not 0 <= self.dirt <= 1:
            raise LpedgeError(f"dirt runs from 0 to 1, not {self.dirt}")

    @property
    def text(self) -> str:
        """What a reader should give."""
        return self.plate.replace(" ", "")

    @property
    def end(self) -> float:
        return self.start + self.route[-1].seconds

    def position(self, seconds: float) -> tuple[float, float]:
        """`across` and `ahead` at a time on the lane's clock."""
        elapsed = seconds - self.start
        leg = bisect.bisect_right(self.route, elapsed, 1, len(self.route) - 1, key=lambda point: point.seconds)
        a, b = self.route[leg - 1], self.route[leg]
        share = min(max((elapsed - a.seconds) / max(b.seconds - a.seconds, 1e-9), 0.0), 1.0)
        if a.stopped and b.stopped:
            share = share * share * (3 - 2 * share)
        elif a.stopped:
            share = share**2
        elif b.stopped:
            share = 1 - (1 - share) ** 2
        return a.across + (b.across - a.across) * share, a.ahead + (b.ahead - a.ahead) * share


def arrives(
    plate: str, start: float = 0.0, wait: float = 1.5, stop: float = STOP_LINE, across: float = 0.0, dirt: float = 0.3
) -> Passage:
    """Brakes to `stop` in 3 s, waits, and drives through in 2.5 s."""
    route = (
        Waypoint(0, FAR, across),
        Waypoint(3, stop, across, stopped=True),
        Waypoint(3 + wait, stop, across, stopped=True),
        Waypoint(5.5 + wait, PAST, across),
    )
    return Passage(plate, route, start, dirt=dirt)


def passes(plate: str, start: float = 0.0, speed: float = 5.0, across: float = 0.0, dirt: float = 0.3) -> Passage:
    """Drives through without stopping, at `speed` metres a second."""
    return Passage(plate, (Waypoint(0, FAR, across), Waypoint((FAR - PAST) / speed, PAST, across)), start, dirt=dirt)


def departs(plate: str, start: float = 0.0, speed: float = 4.0, across: float = 0.0, dirt: float = 0.3) -> Passage:
    """Drives away from the gate, showing its back."""
    route = (Waypoint(0, PAST, across), Waypoint((FAR - PAST) / speed, FAR, across))
    return Passage(plate, route, start, rear=True, dirt=dirt)


def parked(
    plate: str, start: float = 0.0, seconds: float = 10.0, ahead: float = 6.0, across: float = 0.0, dirt: float = 0.3
) -> Passage:
    """Stands still throughout."""
    return Passage(plate, (Waypoint(0, ahead, across), Waypoint(seconds, ahead, across)), start, dirt=dirt)


def creeps(plate: str, start: float = 0.0, stand: float = 3.0, speed: float = 0.3, dirt: float = 0.3) -> Passage:
    """Is found standing 1.5 m short of the stop line, then rolls up to it and waits for 2 s."""
    short, rolled = STOP_LINE + 1.5, stand + 1.5 / speed
    route = (Waypoint(0, short), Waypoint(stand, short), Waypoint(rolled, STOP_LINE), Waypoint(rolled + 2, STOP_LINE))
    return Passage(plate, route, start, dirt=dirt)


def crosses(plate: str, start: float = 0.0, speed: float = 2.0, ahead: float = 7.0, dirt: float = 0.3) -> Passage:
    """Moves from left to right and comes no nearer."""
    return Passage(plate, (Waypoint(0, ahead, -4), Waypoint(10 / speed, ahead, 6)), start, dirt=dirt)


def in_turn(passages: Iterable[Passage], gap: float = 1.0) -> tuple[Passage, ...]:
    """The same passages one after another, with the lane empty for `gap` seconds before each."""
    timed: list[Passage] = []
    for passage in passages:
        timed.append(replace(passage, start=(timed[-1].end if timed else 0.0) + gap))
    return tuple(timed)


DEFAULT_SCRIPT = in_turn([arrives("KT19 RXA"), arrives("B 482 HNE"), departs("GF57 ZPD"), passes("WY 6305 C")])
