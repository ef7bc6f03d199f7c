"""From the plates in each frame to one decision per vehicle. No I/O and no clock: time is an argument."""

from lpedge.lane.geometry import APPROACHES, WHOLE_FRAME, Approach, Zone
from lpedge.lane.lane import NOT_HERE, NOT_READ, Lane, Moment, Outcome
from lpedge.lane.settings import LaneSettings, Thresholds
from lpedge.lane.track import Served

__all__ = [
    "APPROACHES",
    "NOT_HERE",
    "NOT_READ",
    "WHOLE_FRAME",
    "Approach",
    "Lane",
    "LaneSettings",
    "Moment",
    "Outcome",
    "Served",
    "Thresholds",
    "Zone",
]
