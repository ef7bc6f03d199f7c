"""What the two papers' methods share: the step from ranked boxes to plates."""

from collections.abc import Iterable, Sequence

from lpedge.records import Box, Plate
from lpedge.vision.evaluation import overlap


def distinct(boxes: Iterable[Sequence[float]], limit: int) -> list[int]:
    """The positions of the first `limit` boxes that touch no box kept before them."""
    kept: dict[int, Sequence[float]] = {}
    for position, box in enumerate(boxes):
        if len(kept) == limit:
            break
        if not any(overlap(box, better) for better in kept.values()):
            kept[position] = box
    return list(kept)


def upright_plate(box: Box, score: float, colour: str, iterations: int) -> Plate:
    x, y, width, height = box
    corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
    return Plate(box, corners, score, colour, iterations)
