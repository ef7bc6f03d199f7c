"""A plate's outline: a parallelogram, which is what tilt and shear make of a rectangle."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lpedge.records import Box, Point


class Outline(NamedTuple):
    """Points and vectors are complex numbers, x + iy, in pixels from the first pixel's outer corner."""

    centre: complex
    along: complex  # from the left side to the right
    down: complex  # from the top side to the bottom

    @classmethod
    def of_box(cls, box: Box) -> Outline:
        x, y, width, height = box
        return cls(complex(x + width / 2, y + height / 2), complex(width, 0), complex(0, height))

    @classmethod
    def of_corners(cls, corners: Iterable[Sequence[float]]) -> Outline:
        """The parallelogram nearest to four corners, given clockwise from the top left."""
        a, b, c, d = (complex(x, y) for x, y in corners)
        return cls((a + b + c + d) / 4, (b - a + c - d) / 2, (d - a + c - b) / 2)

    def at(self, across: float, down: float) -> complex:
        """The point that many widths and heights from the centre."""
        return self.centre + across * self.along + down * self.down

    def place_of(self, point: complex) -> Point:
        """The inverse of `at`."""
        offset, area = point - self.centre, (self.along.conjugate() * self.down).imag
        return (offset.conjugate() * self.down).imag / area, (self.along.conjugate() * offset).imag / area

    @property
    def corners(self) -> tuple[Point, Point, Point, Point]:
        a, b, c, d = self.at(-0.5, -0.5), self.at(0.5, -0.5), self.at(0.5, 0.5), self.at(-0.5, 0.5)
        return (a.real, a.imag), (b.real, b.imag), (c.real, c.imag), (d.real, d.imag)

    @property
    def box(self) -> Box:
        width, height = abs(self.along.real) + abs(self.down.real), abs(self.along.imag) + abs(self.down.imag)
        return self.centre.real - width / 2, self.centre.imag - height / 2, width, height

    def covers(self, point: complex) -> bool:
        across, down = self.place_of(point)
        return abs(across) < 0.5 and abs(down) < 0.5

    def meets(self, other: Outline) -> bool:
        """Two plates never overlap so far that one holds the other's centre: these are the same plate."""
        return self.covers(other.centre) or other.covers(self.centre)

    def resembles(self, other: Outline) -> bool:
        """So nearly the same place and size that a look at one tells about the other."""
        across, down = self.place_of(other.centre)
        wider, taller = abs(other.along) / abs(self.along), abs(other.down) / abs(self.down)
        return abs(across) < 0.15 and abs(down) < 0.25 and 0.8 < wider < 1.25 and 0.67 < taller < 1.5
