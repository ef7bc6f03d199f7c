"""What the two papers' methods share: checked settings, and the step from ranked boxes to plates."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from lpedge.errors import LpedgeError
from lpedge.records import Box, Plate
from lpedge.vision.evaluation import overlap


def setting(default: float, least: float, most: float) -> Any:
    """A dataclass field for `check_settings`. It takes only whole numbers if its default is one."""
    return dataclasses.field(default=default, metadata={"range": (least, most)})


def check_settings(settings: Any) -> None:
    for field in dataclasses.fields(settings):
        value, (least, most) = getattr(settings, field.name), field.metadata["range"]
        kinds, kind = ((int,), "whole number") if isinstance(field.default, int) else ((int, float), "number")
        if isinstance(value, bool) or not isinstance(value, kinds) or not least <= value <= most:
            raise LpedgeError(f"{field.name} must be a {kind} from {least} to {most}, not {value!r}")


def check_order(settings: Any, lower: str, higher: str) -> None:
    if getattr(settings, lower) > getattr(settings, higher):
        raise LpedgeError(f"{lower} must not be above {higher}")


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
