"""Fits a plate's outline to the verifier's evidence with a Metropolis-Hastings chain on a capped budget."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lpedge.vision._kernels.outline import fit_outline
from lpedge.vision.geometry import Outline
from lpedge.vision.verify import WINDOW

_PIXEL, _SLOPE, _WEIGHT = 256, 4096, 256  # the kernel's Q formats
_MIDDLE = complex(WINDOW.width, WINDOW.height) / 2
_HALF_WIDTH, _HALF_HEIGHT = WINDOW.plate_width / 2, WINDOW.plate_height / 2
_SIDES = (
    _MIDDLE.real - _HALF_WIDTH,
    _MIDDLE.real + _HALF_WIDTH,
    _MIDDLE.imag - _HALF_HEIGHT,
    _MIDDLE.imag + _HALF_HEIGHT,
)
_START = np.array([*(side * _PIXEL for side in _SIDES), 0, 0], np.int32)


class Refiner:
    """`fitted` holds the likelihood's weight for the upright and for the level sides, then the prior's spread of
    their places (pixels of the patch), of tilt and of shear (slopes)."""

    def __init__(self, fitted: Sequence[float], seed: int) -> None:
        upright, level, across, down, tilt, shear = fitted
        self._weights = (np.repeat([upright, level], 2) * _WEIGHT).astype(np.int32)
        self._spread = np.array([across * _PIXEL] * 2 + [down * _PIXEL] * 2 + [tilt * _SLOPE, shear * _SLOPE], np.int32)
        self._seed = seed
        self._best = np.zeros(6, np.int32)

    def fit(self, evidence: NDArray[np.int16], outline: Outline, iterations: int) -> Outline:
        """The most probable outline the chain visits, starting from the one that `evidence` was gathered around."""
        fit_outline(evidence, _START, self._spread, self._weights, iterations, self._seed, self._best)
        left, right, top, bottom, *slopes = self._best.tolist()
        tilt, shear = (slope / _SLOPE for slope in slopes)
        # Each pair of sides is given where it crosses a centre line; where the pairs' own centre lines meet is the
        # plate's centre.
        skew = _PIXEL * max(0.25, 1 - tilt * shear)
        along, down = complex(1, tilt) / skew, complex(shear, 1) / skew
        centre = ((left + right) / 2 - _MIDDLE.real * _PIXEL) * along + (
            (top + bottom) / 2 - _MIDDLE.imag * _PIXEL
        ) * down

        def in_frame(vector: complex) -> complex:
            return vector.real * outline.along / WINDOW.plate_width + vector.imag * outline.down / WINDOW.plate_height

        return Outline(
            outline.centre + in_frame(centre), in_frame((right - left) * along), in_frame((bottom - top) * down)
        )
