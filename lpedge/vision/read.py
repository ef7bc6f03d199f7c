"""Reads a rectified plate, and says how far each character can be trusted."""

import string
from itertools import pairwise
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lpedge.records import Image, Reading
from lpedge.vision.formats import Formats
from lpedge.vision.geometry import Outline
from lpedge.vision.network import OUTPUT_ONE, WEIGHTS, Network, probability
from lpedge.vision.pyramid import Window

WINDOW = Window(112, 40, 104, 36)
ALPHABET = "_" + string.digits + string.ascii_uppercase  # _ is the blank between characters
SCORE = 2 * len(ALPHABET)  # the channel after both rows' characters
UNREAD = Reading("", 0.0, ())
_ZERO, _OH, _ONE, _EYE = map(ALPHABET.index, "0O1I")
_CLEAR = 0.9  # a read of I or 1 this lopsided is not a tie for a format to break


class Reader:
    def __init__(self, formats: Formats | None = None, weights: Path = WEIGHTS) -> None:
        self._formats = formats or Formats(())
        self._network = Network(weights / "reader.npz", WINDOW.height, WINDOW.width, 1)
        (self.temperature,) = self._network.fitted
        self._patch = WINDOW.buffer(1)

    def read(self, octaves: list[Image], outline: Outline) -> Reading:
        return self.spell(self.look(octaves, outline))

    def look(self, octaves: list[Image], outline: Outline) -> NDArray[np.int16]:
        """The network's columns. This is nearly all the work, and other threads can run meanwhile."""
        WINDOW.cut(octaves, outline, self._patch[0])
        return self._network(self._patch)[0, 0].copy()

    def spell(self, columns: NDArray[np.int16]) -> Reading:
        # The upper row's columns, then the lower row's: a plate of one row leaves the second half blank.
        logits = np.concatenate([columns[:, : SCORE // 2], columns[:, SCORE // 2 : SCORE]], dtype=np.float32)
        odds = np.exp((logits - logits.max(axis=1, keepdims=True)) / (OUTPUT_ONE * self.temperature))
        is_plate = probability(int(columns[:, SCORE].sum()) / len(columns))
        return decode(odds / odds.sum(axis=1, keepdims=True), self._formats, is_plate)


def decode(columns: NDArray[np.float32], formats: Formats, is_plate: float = 1.0) -> Reading:
    """The likeliest text in per-column probabilities, as connectionist temporal classification spells it.

    Each character owns the columns up to halfway to its neighbours. Its confidence is the probability that those
    columns spell it and nothing else, so a character that may have been missed counts against its neighbours.
    """
    merged = columns.copy()
    merged[:, _ZERO] += merged[:, _OH]  # many typefaces draw both alike, and lists do not tell them apart
    merged[:, _OH] = 0
    path = merged.argmax(axis=1).tolist()
    starts = [at for at, index in enumerate(path) if index and (at == 0 or path[at - 1] != index)]
    ends = [at + 1 for at, index in enumerate(path) if index and path[at + 1 : at + 2] != [index]]
    if not starts:
        return UNREAD
    edges = [0, *((end + start + 1) // 2 for end, start in zip(ends, starts[1:], strict=False)), len(path)]
    owned = [slice(*span) for span in pairwise(edges)]
    blanks = merged[:, 0].tolist()
    indices = [path[start] for start in starts]
    doubled = [index == following for index, following in pairwise([*indices, 0])]

    def spelt(at: int, hits: NDArray[np.float32]) -> float:
        return _spelt(blanks[owned[at]], hits[owned[at]].tolist(), doubled[at])

    confidences = [spelt(at, merged[:, index]) for at, index in enumerate(indices)]

    masses = np.add.reduceat(columns, edges[:-1])
    choices = [_choices(index, mass) for index, mass in zip(indices, masses, strict=True)]
    text = "".join(choice[0] for choice in choices)
    if formats and (allowed := formats.allowed(choices)):
        text = min(allowed, key=lambda other: (sum(a != b for a, b in zip(other, text, strict=True)), other))
        for at, choice in enumerate(choices):
            if choice in ("I1", "1I") and len({other[at] for other in allowed}) == 1:
                confidences[at] = spelt(at, merged[:, _ONE] + merged[:, _EYE])
    return Reading(text, is_plate * prod(confidences), tuple(is_plate * value for value in confidences))


def _choices(index: int, mass: NDArray[np.float32]) -> str:
    """The character read, then its look-alike if the two are tied."""
    if index == _ZERO:
        return "O0" if mass[_OH] > mass[_ZERO] else "0O"
    if index in (_ONE, _EYE) and mass[index] < _CLEAR * (mass[_ONE] + mass[_EYE]):
        return "1I" if index == _ONE else "I1"
    return ALPHABET[index]


def _spelt(blanks: list[float], hits: list[float], doubled: bool) -> float:
    """The probability of blanks, one unbroken run of the character, and blanks: at least one if it is `doubled`."""
    before, during, after = 1.0, 0.0, 0.0
    for blank, hit in zip(blanks, hits, strict=True):
        before, during, after = before * blank, (before + during) * hit, (during + after) * blank
    return min(1.0, after if doubled else during + after)
