"""Where a plate is and how large, and how far one such pose is from another on the way to the gate."""

from __future__ import annotations

import math
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from lpedge.lane.geometry import Approach, centre
from lpedge.records import Plate


class Pose(NamedTuple):
    """Lengths are in frame widths, so a track survives a change of resolution."""

    time: float
    x: float
    y: float
    log_width: float
    log_height: float

    @classmethod
    def of(cls, plate: Plate, frame_width: int, time: float) -> Pose:
        # The outline's own sides, since the box of a tilted plate grows with the tilt.
        top_left, top_right, bottom_right, bottom_left = plate.corners
        width = (math.dist(top_left, top_right) + math.dist(bottom_left, bottom_right)) / 2
        height = (math.dist(top_left, bottom_left) + math.dist(top_right, bottom_right)) / 2
        x, y = centre(plate.box)
        return cls(
            time, x / frame_width, y / frame_width, *(math.log(max(side, 1) / frame_width) for side in (width, height))
        )

    @classmethod
    def typical(cls, poses: Iterable[Pose]) -> Pose:
        return cls(*map(median, zip(*poses, strict=True)))

    def offset(self, other: Pose) -> tuple[float, float]:
        """From this pose to `other`, in plate widths."""
        width = math.exp((self.log_width + other.log_width) / 2)
        return (other.x - self.x) / width, (other.y - self.y) / width

    def distance(self, other: Pose) -> float:
        return math.hypot(*self.offset(other))

    def toward(self, other: Pose, time: float) -> Pose:
        """The pose at `time` on the straight line through this one and `other`."""
        part = (time - self.time) / (other.time - self.time)
        return Pose(*(mine + (theirs - mine) * part for mine, theirs in zip(self, other, strict=True)))


class Course:
    """The way to the gate in one camera's picture."""

    def __init__(self, approach: Approach, size: tuple[int, int], advance_per_width: float) -> None:
        self.growth = approach.growth
        self._advance_per_width = advance_per_width
        self._along = (0.0, 1.0)  # without an arrow, sideways is left and right
        if approach.arrow:
            (tail_x, tail_y), (head_x, head_y) = approach.arrow
            angle = math.atan2((head_y - tail_y) * size[1], (head_x - tail_x) * size[0])
            self._along = math.cos(angle), math.sin(angle)

    def advance(self, start: Pose, end: Pose) -> float:
        """One plate's progress toward the gate; negative when it moved away."""
        if self.growth:
            return self.growth * (end.log_width - start.log_width)
        x, y = start.offset(end)
        return (x * self._along[0] + y * self._along[1]) * self._advance_per_width

    def sideways(self, start: Pose, end: Pose) -> float:
        """In plate widths."""
        x, y = start.offset(end)
        return abs(x * self._along[1] - y * self._along[0])

    def lead(self, plate: Pose, over: Pose) -> float:
        """How far one plate is ahead of another. Plates of different shapes agree far better in area than in width."""
        if self.growth:
            return self.growth * (plate.log_width + plate.log_height - over.log_width - over.log_height) / 2
        return self.advance(over, plate)
