"""Names the colour of a plate's background.

Light and dark are judged against the plate's own mean brightness, so a white plate in deep shade is still white.
Hue and saturation then tell yellow from white and blue from black.
"""

import cv2
import numpy as np

from lpedge.records import Image

GREY_NAMES = ("light", "dark")
COLOUR_NAMES = ("white", "black", "yellow", "blue")

# Lowest and highest hue (degrees), saturation and value (0-255). Blue's hue and saturation are those of Cao et al.;
# the least value keeps out pixels so dark that their hue is noise.
YELLOW = ((30, 85, 40), (70, 255, 255))
BLUE = ((200, 85, 40), (250, 255, 255))

HsvRange = tuple[tuple[int, int, int], tuple[int, int, int]]


def colour_masks(pixels: Image, mean_level: float, yellow: HsvRange = YELLOW, blue: HsvRange = BLUE) -> list[Image]:
    """Share the pixels out among GREY_NAMES or, for BGR, COLOUR_NAMES: one mask of 0 and 255 for each name."""
    light = np.asarray(cv2.threshold(_brightness(pixels), mean_level, 255, cv2.THRESH_BINARY)[1], np.uint8)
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


def background_colour(patch: Image) -> str:
    """The background of a small rectified plate: one of COLOUR_NAMES for BGR, of GREY_NAMES for grey."""
    # The rim holds the frame and the country band. Cut more, and bold lettering covers half of what is left.
    height, width = patch.shape[:2]
    top, left = height // 10, width // 12
    face = patch[top : height - top, left : width - left]
    counts = [cv2.countNonZero(mask) for mask in colour_masks(face, cv2.mean(_brightness(face))[0])]
    side = int(sum(counts[1::2]) > sum(counts[0::2]))  # the lettering covers less than the background does
    if patch.ndim == 2:
        return GREY_NAMES[side]
    return COLOUR_NAMES[side + 2 * (counts[side + 2] > counts[side])]


def _brightness(pixels: Image) -> Image:
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), np.uint8)
