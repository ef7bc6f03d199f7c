"""Reads the `labels.jsonl` of a labelled folder. docs/commands.md describes the format."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lpedge.errors import LpedgeError
from lpedge.plate_text import comparable
from lpedge.records import Box, Point

Part = Literal["all", "held-out", "tuning"]


@dataclass(frozen=True, slots=True)
class LabelledPlate:
    box: Box
    corners: tuple[Point, ...] | None


@dataclass(frozen=True, slots=True)
class Label:
    """What is known about one photo."""

    image: Path
    plates: tuple[LabelledPlate, ...] | None  # None: where they are is unknown. Empty: there is none.
    texts: frozenset[str]  # in comparable form


def read_labels(folder: Path, part: Part = "all") -> list[Label]:
    """A folder's labels. Every third photo is "held-out", and the others are for "tuning"."""
    path = folder / "labels.jsonl"
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise LpedgeError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise LpedgeError(f"{path}: not UTF-8 text") from error
    labels: dict[Path, Label] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            label = _label(folder, json.loads(line))
            if labels.setdefault(label.image, label) is not label:
                raise ValueError(f"{label.image.name} is labelled twice; give all its plates on one line")
        except json.JSONDecodeError as error:
            raise LpedgeError(f"{path}, line {number}: not one JSON object: {error.msg}") from error
        except (ValueError, RecursionError) as error:
            raise LpedgeError(f"{path}, line {number}: {error}") from error
    if not labels:
        raise LpedgeError(f"{path}: the file holds no label")
    return [
        label
        for index, label in enumerate(labels.values())
        if part in ("all", "held-out" if index % 3 == 2 else "tuning")
    ]


def _label(folder: Path, entry: Any) -> Label:
    if not isinstance(entry, dict) or not isinstance(entry.get("image"), str) or "\0" in entry["image"]:
        raise ValueError('expected an object with "image", the path of a photo')
    plates = entry.get("plates", False)
    if plates is not None and not (isinstance(plates, list) and all(isinstance(plate, dict) for plate in plates)):
        raise ValueError('"plates" must be a list of objects, [] for a photo with no plate, or null if unknown')
    texts = [item.get("text") for item in (entry, *(plates or ()))]
    if not all(isinstance(text, str | None) for text in texts):
        raise ValueError('"text" must be in quotes, or null')
    return Label(
        folder / entry["image"].replace("\\", "/"),
        None if plates is None else tuple(map(_plate, plates)),
        frozenset(filter(None, (comparable(text or "") for text in texts))),
    )


def _plate(entry: dict[str, Any]) -> LabelledPlate:
    box, corners = entry.get("box"), entry.get("corners")
    if not _are_numbers(box, 4) or min(entry["box"][2:]) <= 0:
        raise ValueError('"box" must be [x, y, width, height], with width and height above 0')
    if corners is None:
        return LabelledPlate(tuple(entry["box"]), None)
    if not (isinstance(corners, list) and len(corners) == 4 and all(_are_numbers(point, 2) for point in corners)):
        raise ValueError('"corners" must be four [x, y] points, clockwise from the top left')
    if corners[0] == corners[1]:
        raise ValueError('"corners" gives the plate no width')
    return LabelledPlate(tuple(entry["box"]), tuple(map(tuple, corners)))


def _are_numbers(values: Any, count: int) -> bool:
    if not isinstance(values, list) or len(values) != count:
        return False
    return all(type(value) in (int, float) and abs(value) < sys.maxsize for value in values)  # NaN fails this too
