"""Draws plates on a frame, for people to look at."""

from collections.abc import Iterable

import cv2
import numpy as np

from lpedge.records import Image, Plate

_GREEN, _BLACK = (80, 230, 60), (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4


def annotate(frame: Image, plates: Iterable[Plate]) -> Image:
    """A BGR copy of a grey or BGR frame, with each plate's outline and its text or, where unread, its score."""
    picture = np.asarray(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), np.uint8) if frame.ndim == 2 else frame.copy()
    scale = max(0.45, max(picture.shape[:2]) / 1400)  # legible when the whole picture is fitted to a screen
    weight = max(1, round(2 * scale))
    for plate in plates:
        outline = np.rint((np.array(plate.corners) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(picture, [outline], True, _GREEN, weight, cv2.LINE_AA, _SUBPIXEL_BITS)
        _caption(picture, plate, scale, weight)
    return picture


def _caption(picture: Image, plate: Plate, scale: float, weight: int) -> None:
    text = f"{plate.text} {plate.confidence or 0:.0%}" if plate.text else f"plate {plate.score:.0%}"
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, weight)
    margin = 3 * weight
    width, height = width + 2 * margin, height + 2 * margin
    x, y, _, plate_height = map(round, plate.box)
    left = max(0, min(x, picture.shape[1] - width))
    top = y - height - margin if y >= height + margin else y + plate_height + margin
    cv2.rectangle(picture, (left, top), (left + width, top + height), _GREEN, cv2.FILLED)
    cv2.putText(picture, text, (left + margin, top + height - margin), _FONT, scale, _BLACK, weight, cv2.LINE_AA)
