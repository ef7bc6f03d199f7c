"""Looking for plates only where the zone is."""

import functools
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from lpedge.lane import Zone
from lpedge.records import Box, Image, Plate
from lpedge.service.config import VisionSettings
from lpedge.vision.profile import Profile

MARGIN = 0.12  # of the frame's width, on every side: room to see a vehicle coming, and for half a plate

Window = tuple[int, int, int, int]  # left, top, right, bottom


class Recognizes(Protocol):
    """The part of `lpedge.Recognizer` that the service uses."""

    profile: Profile

    def recognize(self, frame: Image, expected: Sequence[Box] = ()) -> list[Plate]: ...


def make_recognizer(settings: VisionSettings) -> Recognizes:
    from lpedge import Recognizer

    # The lane tells an arrival from a few frames' growth, and a second look at every plate steadies its width.
    parameters = {"settled": 0} | ({"narrowest": settings.narrowest} if settings.narrowest else {})
    recognizer = Recognizer(
        method=settings.method,
        budget=settings.budget,
        formats=settings.formats,
        parameters=parameters if settings.method == "cascade" else None,
        second_core=len(os.sched_getaffinity(0)) > 1,
    )
    recognizer.read(np.zeros((32, 112), np.uint8))  # the first vehicle should not pay for setting up the network
    return recognizer


@functools.lru_cache(maxsize=4)
def window_around(zone: Zone | None, width: int, height: int) -> Window:
    if zone is None:
        return 0, 0, width, height
    xs, ys = zip(*zone.corners, strict=True)
    margin = MARGIN * width
    return (
        max(0, math.floor(min(xs) * width - margin)),
        max(0, math.floor(min(ys) * height - margin)),
        min(width, math.ceil(max(xs) * width + margin)),
        min(height, math.ceil(max(ys) * height + margin)),
    )


def search(recognizer: Recognizes, pixels: Image, zone: Zone | None, last: Sequence[Plate] = ()) -> list[Plate]:
    """The whole plates in and near the zone, in the frame's own pixels. `last` are those of the frame before.

    Part of a plate can pass for a shorter plate, and would seem to grow as more of it came into the window. So one
    near a cut is dropped, or, if it may be in the zone, looked at again without the cut.
    """
    height, width = pixels.shape
    window = left, top, right, bottom = window_around(zone, width, height)
    found = recognizer.recognize(pixels[top:bottom, left:right], [_moved(plate, -left, -top).box for plate in last])
    if zone is None or window == (0, 0, width, height):
        return found
    whole = []
    for plate in (_moved(plate, left, top) for plate in found):
        if not _may_be_cut(plate.box, window, width, height):
            whole.append(plate)
        elif zone.holds(plate.box, (width, height)):
            return recognizer.recognize(pixels, [plate.box for plate in last])
    return whole


def _may_be_cut(box: Box, window: Window, width: int, height: int) -> bool:
    x, y, box_width, box_height = box
    left, top, right, bottom = window
    reach = box_height  # more than one character and the gap before it, or a second row
    return (
        (left > 0 and x - reach < left)
        or (top > 0 and y - reach < top)
        or (right < width and x + box_width + reach > right)
        or (bottom < height and y + box_height + reach > bottom)
    )


def _moved(plate: Plate, across: int, down: int) -> Plate:
    x, y, width, height = plate.box
    a, b, c, d = ((corner_x + across, corner_y + down) for corner_x, corner_y in plate.corners)
    return replace(plate, box=(x + across, y + down, width, height), corners=(a, b, c, d))
