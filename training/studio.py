"""An endless supply of training views: rendered plates and decoys, each photographed a few times and then replaced."""

import cmath
from collections.abc import Callable
from math import exp, log
from random import choice, gauss, random, randrange, uniform

import numpy as np

from lpedge.vision.geometry import Outline
from lpedge.vision.pyramid import Pyramid, Window
from training.layouts import any_plate
from training.mounting import Mounter
from training.photos import Photo, Subject
from training.signs import any_decoy


class _Pool:
    """Rendering costs more than a training step, so a subject is used `uses` times on average."""

    def __init__(self, render: Callable[[], Subject], uses: float, size: int) -> None:
        self._render, self._uses, self._size = render, uses, size
        self._subjects: list[Subject] = []

    def __call__(self) -> Subject:
        if len(self._subjects) > 200 and random() > 1 / self._uses:
            return choice(self._subjects)
        if len(self._subjects) == self._size:
            self._subjects.pop(randrange(self._size))
        self._subjects.append(self._render())
        return self._subjects[-1]


class Studio:
    def __init__(self, photos: list[Photo], margin: tuple[int, int], uses: float, readable: bool = False) -> None:
        mounter = Mounter([photo for photo in photos if not photo.held_out])

        def legible_plate() -> Subject:
            plate = mounter.mount(any_plate(readable), margin, random() < 0.95)
            return plate if plate.levels()[1] > 9 else legible_plate()

        self.plate = _Pool(legible_plate, uses, 6000)
        self.decoy = _Pool(lambda: any_decoy(mounter, margin), uses, 3000)


def log_uniform(low: float, high: float) -> float:
    return exp(uniform(log(low), log(high)))


def outline_of(corners: np.ndarray) -> Outline:
    return Outline.of_corners(corners.tolist())


def misjudged(outline: Outline, across: float, down: float, angle: float) -> Outline:
    """Each side off by a normal error of that share of the width or height, and each axis by `angle` radians."""
    left, right, top, bottom = (max(-0.3, min(0.45, gauss(0, spread))) for spread in (across, across, down, down))
    return Outline(
        outline.at((right - left) / 2, (bottom - top) / 2),
        outline.along * cmath.rect(1 + left + right, gauss(0, angle)),
        outline.down * cmath.rect(1 + top + bottom, gauss(0, 1.5 * angle)),
    )


def cut(window: Window, image: np.ndarray, outline: Outline, patch: np.ndarray) -> None:
    """Exactly as the product cuts it."""
    window.cut(Pyramid().build(image), outline, patch)
