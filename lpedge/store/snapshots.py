"""The picture kept with a passage."""

from dataclasses import dataclass

from lpedge.records import Image, Point


@dataclass(frozen=True, slots=True)
class Snapshot:
    pixels: Image  # the whole grey frame; a copy, since it is encoded later on another thread
    zone: tuple[Point, ...] | None = None  # Zone.corners; what lies outside is blurred, other plates with it
