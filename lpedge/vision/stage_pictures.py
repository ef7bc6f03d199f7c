"""Pictures of what the cascade's stages saw. OpenCV is loaded only when one is asked for."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lpedge.records import Image
from lpedge.vision.geometry import Outline
from lpedge.vision.pyramid import Window


def side_by_side(images: Sequence[Image]) -> Image:
    height = max((len(image) for image in images), default=1)
    padded = [np.pad(image, ((0, height - len(image)), (0, 2))) for image in images]
    return np.hstack(padded) if padded else np.zeros((1, 1), np.uint8)


def heat(windows: Sequence[NDArray[np.int16]]) -> Image:
    levels = [(octave // 32).clip(0, 255).astype(np.uint8) for octave in windows]
    return side_by_side([octave.repeat(4, 0).repeat(4, 1) for octave in levels])


def patches(window: Window, octaves: list[Image], cuts: Sequence[Outline]) -> Image:
    standardised = window.buffer(len(cuts))
    for outline, patch in zip(cuts, standardised, strict=True):
        window.cut(octaves, outline, patch)
    return side_by_side([(patch + 128).clip(0, 255).astype(np.uint8) for patch in standardised])


def peaks(frame: Image, found: Sequence[Sequence[int]]) -> Image:
    windows = [Outline(complex(x, y) * 2**n, 52 * 2**n, 12j * 2**n) for x, y, n, _ in found]
    return outlines(frame, windows)


def outlines(frame: Image, ranked: Sequence[Outline]) -> Image:
    """Green for the first, through to red for the last."""
    import cv2

    picture = np.dstack([frame] * 3)
    for rank, outline in reversed(list(enumerate(ranked))):
        red = 255 * rank // len(ranked)
        cv2.polylines(picture, [np.array(outline.corners).round().astype(np.int32)], True, (0, 255 - red, red))
    return picture
