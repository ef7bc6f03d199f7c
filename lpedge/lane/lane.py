"""The rules of the gate, applied frame by frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lpedge.lane.settings import LaneSettings
from lpedge.records import Event, Opening, Plate


@dataclass(frozen=True, slots=True)
class Moment:
    """All that the lane is told of the world besides the plates."""

    size: tuple[int, int]  # the frame's width and height
    exposed_at: float  # monotonic seconds
    now: float  # monotonic seconds
    wall_time: float  # seconds since 1970 at `now`
    clock_trusted: bool = True
    on_loop: bool | None = None  # None: there is no loop detector, or its state is not known


@dataclass(frozen=True, slots=True)
class Outcome:
    openings: tuple[Opening, ...] = ()  # send these first; each has the id of one of the events
    events: tuple[Event, ...] = ()
    # Passages whose best picture so far is this frame. An event can come after its vehicle has gone (never read,
    # never arrived), so keep a copy of the frame for each of these, and drop it when the passage is in `ended`.
    portraits: tuple[str, ...] = ()
    ended: tuple[str, ...] = ()  # passages that will have no event after those above


class Lane:
    """One lane's vehicles and decisions. Not thread-safe: call everything from the loop's thread."""

    def __init__(self, settings: LaneSettings, lookup: Callable[[str], Sequence[Any]]) -> None:
        """`lookup` gives the list's entries that look like a plate: `lpedge.store.LiveList.lookup`."""
        raise NotImplementedError

    def step(self, plates: Sequence[Plate], moment: Moment) -> Outcome:
        """Takes every plate of one fresh frame, from `recognize`. Pass no plates for a frame skipped as idle."""
        raise NotImplementedError

    def flush(self) -> Outcome:
        """Logs the passages still undecided: call it when the source ends, the camera fails or the service stops.

        It opens nothing, and the lane still knows afterwards which vehicles have had their pulse.
        """
        raise NotImplementedError

    def opening_lost(self, opening_id: str) -> None:
        """No output let this opening out of the box, so its vehicle may have another, on a fresh frame."""
        raise NotImplementedError

    def configure(self, settings: LaneSettings) -> None:
        """Changes the settings without forgetting which vehicles have had their pulse."""
        raise NotImplementedError

    @property
    def occupied(self) -> bool:
        """A plate is, or just was, in view, or the loop is on: frames must not be skipped as idle."""
        raise NotImplementedError

    @property
    def needs_reading(self) -> bool:
        """A vehicle in view has not had its pulse. While False, a few frames a second are enough for those in view."""
        raise NotImplementedError
