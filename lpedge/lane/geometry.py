"""The zone and the direction of approach. Both are in fractions of the frame, so they suit any resolution."""

from __future__ import annotations

import math
from dataclasses import dataclass

from lpedge.errors import LpedgeError
from lpedge.records import Box, Point

_SMALLEST_ZONE = 0.001  # of the frame's area
_MOST_CORNERS = 64
_SHORTEST_ARROW = 0.02  # of the frame


def centre(box: Box) -> Point:
    x, y, width, height = box
    return x + width / 2, y + height / 2


@dataclass(frozen=True, slots=True)
class Zone:
    """A polygon of (x, y) from (0, 0) at the top left to (1, 1). A plate is in the zone when its centre is."""

    corners: tuple[Point, ...]

    def __post_init__(self) -> None:
        if not 3 <= len(self.corners) <= _MOST_CORNERS:
            raise LpedgeError(f"a zone needs 3 to {_MOST_CORNERS} corners, not {len(self.corners)}")
        _check_fractions(self.corners)
        edges = self._edges()
        if any(_cross(first, second) for index, first in enumerate(edges) for second in edges[:index]):
            raise LpedgeError("the zone's outline crosses itself; give the corners in order around it")
        if abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in edges)) / 2 < _SMALLEST_ZONE:
            raise LpedgeError("the zone has next to no area")

    def holds(self, box: Box, size: tuple[int, int]) -> bool:
        """Whether the plate at `box` is in the zone, in a frame whose (width, height) is `size`."""
        x, y = centre(box)
        x, y = x / size[0], y / size[1]
        crossings = sum(
            (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0) for (x0, y0), (x1, y1) in self._edges()
        )
        return crossings % 2 == 1

    def _edges(self) -> list[tuple[Point, Point]]:
        return list(zip(self.corners, self.corners[1:] + self.corners[:1], strict=True))


@dataclass(frozen=True, slots=True)
class Approach:
    """How a plate moves in the picture while its vehicle drives toward the gate.

    Take one of `APPROACHES`, or give `Approach(arrow=(tail, head))` as drawn on the picture.
    """

    growth: int = 0  # 1: the plate grows; -1: it shrinks; 0: the arrow tells
    arrow: tuple[Point, Point] | None = None

    def __post_init__(self) -> None:
        if (self.arrow is None) == (self.growth == 0):
            raise LpedgeError("an approach is either a change of size or an arrow")
        if self.arrow is not None:
            _check_fractions(self.arrow)
            if math.dist(*self.arrow) < _SHORTEST_ARROW:
                raise LpedgeError("the arrow of approach is too short to have a direction")


def _check_fractions(points: tuple[Point, ...]) -> None:
    for x, y in points:
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise LpedgeError(
                f"the point ({x:g}, {y:g}) is outside the picture; give fractions from 0 to 1, not pixels"
            )


def _cross(first: tuple[Point, Point], second: tuple[Point, Point]) -> bool:
    def separates(line: tuple[Point, Point], ends: tuple[Point, Point]) -> bool:
        (x0, y0), (x1, y1) = line
        sides = [(x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for x, y in ends]
        return sides[0] * sides[1] < 0

    return separates(first, second) and separates(second, first)


WHOLE_FRAME = Zone(((0, 0), (1, 0), (1, 1), (0, 1)))

APPROACHES = {
    "front": Approach(growth=1),  # the camera faces arriving vehicles
    "rear": Approach(growth=-1),  # it looks after them
    "left": Approach(arrow=((1, 0.5), (0, 0.5))),  # they drive toward the picture's left edge
    "right": Approach(arrow=((0, 0.5), (1, 0.5))),
    "up": Approach(arrow=((0.5, 1), (0.5, 0))),
    "down": Approach(arrow=((0.5, 0), (0.5, 1))),
}
