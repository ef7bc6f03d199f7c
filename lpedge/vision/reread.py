"""Reads a frame's plates: the first several times if it is in doubt, and on two cores if allowed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from lpedge.plate_text import comparable
from lpedge.records import Image, Reading
from lpedge.vision.formats import Formats
from lpedge.vision.geometry import Outline
from lpedge.vision.read import Reader

_CUTS = ((1.05, 1.0), (0.99, 1.04), (1.1, 0.92))  # of the outline; the first keeps a margin beside the end characters
_HOPELESS, _SURE = 0.02, 0.9
_MOST_FOR_REREADING = 3  # plates in the frame, which bounds what the worst one costs


class Readers:
    def __init__(self, formats: Formats, second_core: bool) -> None:
        self.first = Reader(formats)
        self._second = (ThreadPoolExecutor(1, "reader"), Reader(formats)) if second_core else None

    def read(self, octaves: list[Image], outlines: Sequence[Outline]) -> list[Reading]:
        readings = self._read_each(octaves, [first_cut(outline) for outline in outlines])
        if 0 < len(readings) <= _MOST_FOR_REREADING and _HOPELESS < readings[0].confidence < _SURE:
            further = self._read_each(octaves, [_cut(outlines[0], *shares) for shares in _CUTS[1:]])
            readings[0] = pooled([readings[0], *further])
        return readings

    def _read_each(self, octaves: list[Image], cuts: list[Outline]) -> list[Reading]:
        if self._second is None or len(cuts) < 2:
            return [self.first.read(octaves, cut) for cut in cuts]
        (thread, reader), half = self._second, (len(cuts) + 1) // 2
        rest = thread.submit(lambda: [reader.look(octaves, cut) for cut in cuts[half:]])
        own = [self.first.look(octaves, cut) for cut in cuts[:half]]
        return [self.first.spell(columns) for columns in own + rest.result()]


def first_cut(outline: Outline) -> Outline:
    return _cut(outline, *_CUTS[0])


def _cut(outline: Outline, wider: float, taller: float) -> Outline:
    return Outline(outline.centre, outline.along * wider, outline.down * taller)


def pooled(readings: list[Reading]) -> Reading:
    """The text with the most confidence in all. A cut that read something else gives it none."""
    by_text: dict[str, list[Reading]] = {}
    for reading in readings:
        by_text.setdefault(comparable(reading.text), []).append(reading)
    agreeing = max(by_text.values(), key=lambda same: sum(reading.confidence for reading in same))
    characters = zip(*(reading.character_confidences for reading in agreeing), strict=True)
    return Reading(
        agreeing[0].text,
        sum(reading.confidence for reading in agreeing) / len(readings),
        tuple(sum(values) / len(readings) for values in characters),
    )
