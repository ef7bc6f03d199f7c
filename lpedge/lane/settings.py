"""What an installer chooses for a lane, and the thresholds behind its rules."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Literal

from lpedge.lane.geometry import APPROACHES, Approach, Zone


@dataclass(frozen=True, slots=True)
class Thresholds:
    """Every number that the rules use."""

    arrival_lasts: float = 120.0


@dataclass(frozen=True, slots=True)
class LaneSettings:
    zone: Zone | None = None  # None: not set yet, so nothing opens and events say what would have happened
    approach: Approach = APPROACHES["front"]
    mode: Literal["list", "any", "report"] = "list"
    # "evidence": a vehicle on the loop has arrived, moving or not. "condition": nothing opens off the loop.
    loop: Literal["none", "evidence", "condition"] = "none"
    timezone: tzinfo = UTC  # the site's, for validity dates and weekly hours
    look_alikes: bool = False  # let an entry match a read that differs in one look-alike character
    deadline: float = 2.0  # seconds from the exposure for which an opening is worth sending
    thresholds: Thresholds = Thresholds()
