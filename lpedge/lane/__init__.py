"""From the plates in each frame to one decision per vehicle. No I/O and no clock: time is an argument."""

from lpedge.lane.geometry import APPROACHES, WHOLE_FRAME, Approach, Zone
from lpedge.lane.lane import Lane, Moment, Outcome
from lpedge.lane.settings import LaneSettings, Thresholds

__all__ = ["APPROACHES", "WHOLE_FRAME", "Approach", "Lane", "LaneSettings", "Moment", "Outcome", "Thresholds", "Zone"]
