"""Scores reported plates against labels. docs/commands.md defines each measure."""

from __future__ import annotations

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lpedge.plate_text import comparable
from lpedge.records import Box, Image, Point
from lpedge.vision.labels import Label

if TYPE_CHECKING:
    from lpedge.vision.recognizer import Recognizer

HIT = 0.5  # the least overlap that counts as finding a plate
_CROP = 0.95  # a photo whose labelled box overlaps it this much is a plate already cut out

# How the samples of each measure become one figure.
MEASURES: dict[str, Callable[[list[float]], float]] = {
    "found": statistics.fmean,
    "first_box": statistics.fmean,
    "overlap": statistics.fmean,
    "corner_error": statistics.median,
    "unmatched_boxes": statistics.fmean,
    "read": statistics.fmean,
    "crops_read": statistics.fmean,
    "false_alarms": statistics.fmean,
    "locate_ms": statistics.median,
    "recognize_ms": statistics.median,
    "read_ms": statistics.median,
}


def overlap(first: Sequence[float], second: Sequence[float]) -> float:
    """Intersection over union of two boxes."""
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0.0
    return width * height / (first[2] * first[3] + second[2] * second[3] - width * height)


def corner_error(reported: Sequence[Point], true: Sequence[Point]) -> float:
    """The mean distance between matching corners, as a share of the true plate's width."""
    width = (math.dist(true[0], true[1]) + math.dist(true[3], true[2])) / 2
    return statistics.fmean(map(math.dist, reported, true)) / width


class Score:
    """The samples behind each measure, gathered photo by photo."""

    def __init__(self) -> None:
        self.images = 0
        self.samples: defaultdict[str, list[float]] = defaultdict(list)

    def add_photo(self, recognizer: Recognizer, label: Label, frame: Image) -> None:
        """Run the recognizer on one labelled photo, or on a crop its reader alone."""
        self.images += 1
        whole: Box = (0, 0, frame.shape[1], frame.shape[0])
        started = time.perf_counter()
        if label.texts and label.plates and overlap(label.plates[0].box, whole) >= _CROP:
            text = recognizer.read(frame).text
            self._add_time("read_ms", started)
            self.add_text(label, text, "crops_read")
            return
        located = recognizer.locate(frame)
        started = self._add_time("locate_ms", started)
        recognized = recognizer.recognize(frame)
        self._add_time("recognize_ms", started)
        self.add_boxes(label, [plate.box for plate in located], [plate.corners for plate in located])
        self.add_text(label, recognized[0].text if recognized else None)

    def add_boxes(self, label: Label, boxes: Sequence[Box], corners: Sequence[Sequence[Point]] = ()) -> None:
        """Score the boxes reported for one photo, best first."""
        if label.plates is None:
            return
        if not label.plates:
            self.samples["false_alarms"].append(bool(boxes))
            return
        unmatched = dict(enumerate(boxes))
        for plate in label.plates:
            best, index = max(((overlap(box, plate.box), index) for index, box in unmatched.items()), default=(0, 0))
            self.samples["found"].append(best >= HIT)
            if best >= HIT:
                del unmatched[index]
                self.samples["overlap"].append(best)
                if plate.corners and corners:
                    self.samples["corner_error"].append(corner_error(corners[index], plate.corners))
        self.samples["first_box"].append(
            any(overlap(box, plate.box) >= HIT for box in boxes[:1] for plate in label.plates)
        )
        self.samples["unmatched_boxes"].append(len(unmatched))

    def add_text(self, label: Label, text: str | None, measure: str = "read") -> None:
        """Score the text of the first plate reported for one photo."""
        if label.texts:
            self.samples[measure].append(comparable(text or "") in label.texts)

    def include(self, other: Score) -> None:
        self.images += other.images
        for measure, samples in other.samples.items():
            self.samples[measure] += samples

    def figures(self) -> dict[str, float | None]:
        """Each measure, or None where no label allowed it."""
        return {name: combine(self.samples[name]) if self.samples[name] else None for name, combine in MEASURES.items()}

    def _add_time(self, measure: str, started: float) -> float:
        now = time.perf_counter()
        self.samples[measure].append(1000 * (now - started))
        return now


def table(scores: Sequence[tuple[str, Score]]) -> str:
    """A row for each named score, and a column for each measure that any of them has."""
    figures = [score.figures() for _, score in scores]
    measures = [name for name in MEASURES if any(row[name] is not None for row in figures)]
    rows = [["", "images", *(name.replace("_", " ") for name in measures)]]
    for (title, score), row in zip(scores, figures, strict=True):
        rows.append([title, str(score.images), *(_cell(name, row[name]) for name in measures)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def _cell(measure: str, value: float | None) -> str:
    if value is None:
        return "-"
    if measure == "overlap":
        return f"{value:.3f}"
    return f"{value:.2f}" if measure.endswith(("_ms", "_boxes")) else f"{value:.1%}"
