"""Names the colour of a plate's background.

Light and dark are judged against the plate's own mean brightness, so a white plate in deep shade is still white.
Hue and saturation then tell yellow from white and blue from black. Grey frames never load OpenCV, which on a Pi takes
a hundred megabytes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpedge.records import Image
from lpedge.vision._kernels.patches import is_mostly_dark
from lpedge.vision.geometry import Outline
from lpedge.vision.pyramid import Window

GREY_NAMES = ("light", "dark")
COLOUR_NAMES = ("white", "black", "yellow", "blue")

# Lowest and highest hue (degrees), saturation and value (0-255). Blue's hue and saturation are those of Cao et al.;
# the least value keeps out pixels so dark that their hue is noise.
YELLOW = ((30, 85, 40), (70, 255, 255))
BLUE = ((200, 85, 40), (250, 255, 255))

HsvRange = tuple[tuple[int, int, int], tuple[int, int, int]]

_FACE = Window(36, 12, 36, 12)
_ACROSS = (np.arange(_FACE.width) + 0.5) / _FACE.width - 0.5
_DOWN = (np.arange(_FACE.height)[:, None] + 0.5) / _FACE.height - 0.5


def colour_masks(pixels: Image, mean_level: float, yellow: HsvRange = YELLOW, blue: HsvRange = BLUE) -> list[Image]:
    """Share the pixels out among GREY_NAMES or, for BGR, COLOUR_NAMES: one mask of 0 and 255 for each name."""
    import cv2

    light = np.asarray(cv2.threshold(brightness(pixels), mean_level, 255, cv2.THRESH_BINARY)[1], np.uint8)
    masks = [light, ~light]
    if pixels.ndim == 3:
        hsv = cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV)
        for side, (low, high) in enumerate((yellow, blue)):
            # OpenCV halves the hue to fit a byte.
            in_range = cv2.inRange(hsv, (low[0] // 2, *low[1:]), (high[0] // 2, *high[1:]))
            tinted = masks[side] & np.asarray(in_range, np.uint8)
            masks[side] = masks[side] ^ tinted
            masks.append(tinted)
    return masks


def background_colour(patch: NDArray[Any]) -> str:
    """The background of a small rectified plate: one of COLOUR_NAMES for BGR, of GREY_NAMES for grey."""
    # The rim holds the frame and the country band. Cut more, and bold lettering covers half of what is left.
    height, width = patch.shape[:2]
    top, left = height // 10, width // 12
    face = patch[top : height - top, left : width - left]
    levels = brightness(face)
    side = int(is_mostly_dark(np.asarray(levels, np.int16)))  # the lettering covers less than the background does
    if patch.ndim == 2:
        return GREY_NAMES[side]
    plain, tinted = map(np.count_nonzero, colour_masks(face, float(levels.mean()))[side::2])
    return COLOUR_NAMES[side + 2 * (tinted > plain)]


def colour_within(outline: Outline, octaves: list[Image], colour: Image | None) -> str:
    """The background of a plate in a frame, judged on a coarse grid of its pixels."""
    if colour is None:
        face = _FACE.buffer(1)[0]
        _FACE.cut(octaves, outline, face)
        return background_colour(face)
    points = outline.centre + _ACROSS * outline.along + _DOWN * outline.down
    rows, columns = points.imag.clip(0, len(colour) - 1), points.real.clip(0, colour.shape[1] - 1)
    return background_colour(colour[rows.astype(int), columns.astype(int)])


def brightness(pixels: Image) -> Image:
    if pixels.ndim == 2:
        return pixels
    import cv2

    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), np.uint8)
