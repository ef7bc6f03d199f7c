"""A plate typeface of even strokes and rounded corners, in the manner of road-sign lettering."""

from __future__ import annotations

import functools
from typing import Any

import cv2
import numpy as np

from lpedge.records import Image

# Centre lines on a grid 4 wide and 8 high, y downwards. Strokes are parted by "|"; a point is "x,y", or "x,y,r" for
# a corner rounded over r units.
_STROKES = {
    "A": "0,8 1.9,0|2.1,0 4,8|0.9,5.7 3.1,5.7",
    "B": "0,0 0,8|0,0 3.8,0,1.9 3.8,3.8,1.9 0,3.8|0,3.8 4,3.8,2.1 4,8,2.1 0,8",
    "C": "4,1.6 3.7,0,1.5 0,0,2.2 0,8,2.2 3.7,8,1.5 4,6.4",
    "D": "0,0 0,8|0,0 4,0,2.4 4,8,2.4 0,8",
    "E": "0,0 0,8|0,0 4,0|0,3.9 3.2,3.9|0,8 4,8",
    "F": "0,0 0,8|0,0 4,0|0,3.9 3.2,3.9",
    "G": "3.9,1.5 3.6,0,1.4 0,0,2.2 0,8,2.2 4,8,1.8 4,4.3|2.4,4.3 4,4.3",
    "H": "0,0 0,8|4,0 4,8|0,3.9 4,3.9",
    "I": "2,0 2,8",
    "J": "3.6,0 3.6,8,2 0.6,8,1.2 0.2,6.7",
    "K": "0,0 0,8|3.7,0 0.3,5.1|1.8,3.6 3.9,8",
    "L": "0,0 0,8|0,8 4,8",
    "M": "0,0 0,8|4,0 4,8|0.25,0 2,4.9 3.75,0",
    "N": "0,0 0,8|4,0 4,8|0.25,0 3.75,8",
    "O": "2,0 4,0,2 4,8,2 0,8,2 0,0,2 2,0",
    "P": "0,0 0,8|0,0 4,0,2.2 4,4.5,2.2 0,4.5",
    "Q": "2,0 3.9,0,2 3.9,8,2 0,8,2 0,0,2 2,0|2.2,5.7 4.1,8",
    "R": "0,0 0,8|0,0 3.9,0,2.1 3.9,4.2,2.1 0,4.2|2.2,4.6 3.9,8",
    "S": "3.7,1.1 3.1,0,1.1 0.1,0,1.9 0.1,3.6,1.7 4,4.2,1.8 4,8,2 0.7,8,1.2 0.1,6.8",
    "T": "0,0 4,0|2,0 2,8",
    "U": "0,0 0,8,2 4,8,2 4,0",
    "V": "0,0 1.9,8|2.1,8 4,0",
    "W": "-0.15,0 0.8,8|0.9,8 2,2.4 3.1,8|3.2,8 4.15,0",
    "X": "0.15,0 3.85,8|3.85,0 0.15,8",
    "Y": "0.1,0 2,4.4 3.9,0|2,4.6 2,8",
    "Z": "0.1,0 3.9,0|3.8,0.4 0.2,7.6|0.1,8 3.9,8",
    "0": "2,0 3.75,0,1.75 3.75,8,1.75 0.25,8,1.75 0.25,0,1.75 2,0",
    "1": "2.7,0 2.7,8|2.4,0.15 0.9,1.5",
    "2": "0.2,1.5 0.5,0,1.4 3.8,0,1.8 3.8,2.9,1 0.3,7.6|0.2,8 3.9,8",
    "3": "0.2,1.2 0.7,0,1.2 3.7,0,1.8 3.7,3.8,1.9 1.7,3.8|1.7,3.8 3.9,3.8,2 3.9,8,2 0.6,8,1.3 0.1,6.7",
    "4": "2.2,0 0.1,5.8|0.05,6.1 4,6.1|3,3.7 3,8",
    "5": "0.4,0 3.6,0|0.4,0 0.4,3.4|0.6,3.4 1.4,3,0.4 3.9,3,2.1 3.9,8,2.1 0.6,8,1.2 0.2,6.9",
    "6": "2.6,0 0.1,4.7,1 0.1,8,1.9 3.9,8,1.9 3.9,3.6,1.9 1,3.6",
    "7": "0.1,0 3.9,0|3.8,0.4 1.3,8",
    "8": "2,0 3.7,0,1.7 3.7,3.7,1.7 0.3,3.7,1.7 0.3,0,1.7 2,0|2,3.7 3.95,3.7,2 3.95,8,2 0.05,8,2 0.05,3.7,2 2,3.7",
    "9": "1.4,8 3.9,3.3,1 3.9,0,1.9 0.1,0,1.9 0.1,4.4,1.9 3,4.4",
}
_WEIGHT = 1.25
_UNIT = 24  # pixels of the master drawing to a unit of the grid
_MARGIN = np.array([_WEIGHT / 2 + 0.2, _WEIGHT / 2])
ASPECT = float((4 + 2 * _MARGIN[0]) / (8 + 2 * _MARGIN[1]))


@functools.lru_cache(maxsize=512)
def glyph(character: str, width: int, height: int) -> Image:
    """The character's ink, 255 where it is solid."""
    master = np.zeros((round((8 + 2 * _MARGIN[1]) * _UNIT), round((4 + 2 * _MARGIN[0]) * _UNIT)), np.uint8)
    for stroke in _STROKES[character].split("|"):
        line = _centre_line(stroke)
        cv2.polylines(master, [_pixels(line)], False, (255,), round(_WEIGHT * _UNIT))
        for tip, before in ((line[0], line[1]), (line[-1], line[-2])):
            cv2.fillConvexPoly(master, _pixels(_square_end(tip, before)), (255,))
    return np.asarray(cv2.resize(master, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _centre_line(stroke: str) -> Any:
    points = [np.array(point.split(","), float) for point in stroke.split()]
    line = []
    for index, point in enumerate(points):
        if len(point) == 2:
            line.append(point)
            continue
        corner, radius = point[:2], point[2]
        back, on = (radius * _direction(corner, points[index + step][:2]) for step in (-1, 1))
        # A quarter ellipse between the two tangents.
        line += [corner + back * (1 - np.sin(turn)) + on * (1 - np.cos(turn)) for turn in np.linspace(0, np.pi / 2, 9)]
    line_array = np.array(line)
    return line_array[np.r_[True, np.abs(np.diff(line_array, axis=0)).sum(axis=1) > 0.11]]


def _square_end(tip: Any, before: Any) -> Any:
    along = _direction(before, tip) * _WEIGHT / 2
    side = np.array([-along[1], along[0]])
    # A stroke that meets the top or the base line runs on past it, so that the picture's edge cuts it level.
    reach = along * (3 if tip[1] in (0, 8) and abs(along[1]) > _WEIGHT / 4 else 1)
    return np.array([tip + side, tip + side + reach, tip - side + reach, tip - side])


def _direction(start: Any, end: Any) -> Any:
    return (end - start) / np.hypot(*(end - start))


def _pixels(points: Any) -> Any:
    return np.rint((points + _MARGIN) * _UNIT).astype(np.int32)
