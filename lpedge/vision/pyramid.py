"""A frame at every octave, and rectified patches cut from the octave that suits them."""

from math import log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpedge.records import Image
from lpedge.vision._kernels.patches import resample
from lpedge.vision._kernels.pyramid import halve
from lpedge.vision.geometry import Outline

SMALLEST_SIDE = 12  # pixels: a row of characters needs that many
NARROWEST_PLATE = 28  # pixels; in a narrower one no character can be made out
OCTAVES = 5  # the last holds plates up to about 1,500 pixels wide


class Pyramid:
    """Keeps the octaves' buffers between frames, but never the frame."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._halves: list[Image] = []

    def build(self, grey: Image) -> list[Image]:
        """`grey` and its halvings, valid until the next call."""
        if grey.shape != self._shape:
            self._shape = grey.shape
            shapes = [(grey.shape[0] >> octave, grey.shape[1] >> octave) for octave in range(1, OCTAVES)]
            self._halves = [np.empty(shape, np.uint8) for shape in shapes if min(shape) >= SMALLEST_SIDE]
        octaves = [grey, *self._halves]
        for larger, half in zip(octaves, self._halves, strict=False):
            halve(larger, half)
        return octaves


class Window(NamedTuple):
    """A patch's size in pixels, and the size that the outline has in the middle of it."""

    width: int
    height: int
    plate_width: int
    plate_height: int

    def buffer(self, count: int) -> NDArray[np.int16]:
        return np.empty((count, self.height, self.width), np.int16)

    def cut(self, octaves: list[Image], outline: Outline, patch: NDArray[np.int16]) -> None:
        along, down = outline.along / self.plate_width, outline.down / self.plate_height
        # Stay on the finer octave until steps of 1.7 pixels: a little aliasing costs less than the blur of the next.
        octave = max(0, min(len(octaves) - 1, int(log2(abs(along) * abs(down)) / 2 + 0.25)))
        scale = 65536 >> octave
        first = (outline.centre - along * (self.width - 1) / 2 - down * (self.height - 1) / 2) * scale
        first -= 32768 + 32768j  # the kernel counts from the first pixel's centre
        along, down = along * scale, down * scale
        x, y, along_x, along_y, down_x, down_y = map(
            round, (first.real, first.imag, along.real, along.imag, down.real, down.imag)
        )
        resample(octaves[octave], x, y, along_x, along_y, down_x, down_y, patch)
