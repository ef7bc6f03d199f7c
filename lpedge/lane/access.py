"""What the list says of one plate at one time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple, Protocol, TypeAlias

from lpedge.lane.settings import LaneSettings
from lpedge.plate_text import comparable, silhouette

_WEEK = 7 * 24 * 60


class Listing(Protocol):
    """An entry of the list, as `lpedge.store.Entry` gives it."""

    @property
    def plate(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def valid_from(self) -> datetime | None: ...
    @property
    def valid_until(self) -> datetime | None: ...
    @property
    def hours(self) -> tuple[tuple[int, int], ...]: ...


Lookup: TypeAlias = Callable[[str], Sequence[Listing]]


class Verdict(NamedTuple):
    allowed: bool
    reason: str
    entry: Listing | None = None


def judge(plate: str, lookup: Lookup, settings: LaneSettings, time: float | None) -> Verdict:
    """`time` is in seconds since 1970, or None while the clock cannot be trusted."""
    key = comparable(plate)
    similar = lookup(plate)
    exact = [entry for entry in similar if comparable(entry.plate) == key]
    alike = [e for e in similar if settings.look_alikes and e not in exact and silhouette(e.plate) == silhouette(key)]

    for entry in exact + alike:
        if entry.kind == "block" and _out_of_force(entry, time, settings.timezone) in (None, "clock_not_set"):
            return Verdict(False, "blocked", entry)

    allowing = [entry for entry in exact if entry.kind == "allow"] or [e for e in alike if e.kind == "allow"]
    match = allowing[0] if len(allowing) == 1 else None
    if settings.mode != "list":
        return Verdict(True, "any_plate" if settings.mode == "any" else "sent_to_controller", match)
    if match is None:
        return Verdict(False, "ambiguous" if allowing else "not_listed")
    if reason := _out_of_force(match, time, settings.timezone):
        return Verdict(False, reason, match)
    return Verdict(True, "listed" if match in exact else "listed_look_alike", match)


def _out_of_force(entry: Listing, time: float | None, timezone: tzinfo) -> str | None:
    if not (entry.valid_from or entry.valid_until or entry.hours):
        return None
    if time is None:
        return "clock_not_set"
    # Dates are compared as instants, so that the hour repeated in autumn does not revive an entry.
    instant = datetime.fromtimestamp(time, UTC)
    if entry.valid_from and instant < entry.valid_from.replace(tzinfo=timezone):
        return "not_yet_valid"
    if entry.valid_until and instant >= entry.valid_until.replace(tzinfo=timezone):
        return "expired"
    local = instant.astimezone(timezone)
    minute = (local.weekday() * 24 + local.hour) * 60 + local.minute
    if entry.hours and not any((minute - start) % _WEEK < end - start for start, end in entry.hours):
        return "outside_hours"
    return None
