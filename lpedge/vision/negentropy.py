"""The method of Safaei, Tang and Sanei: cell entropy, regions grown from its maxima, and a Bayesian choice.

docs/papers.md explains each parameter and each departure from the paper.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from lpedge.errors import LpedgeError
from lpedge.records import Box, Image, Plate
from lpedge.vision._kernels.entropy import ONE_BIT, cell_entropy
from lpedge.vision._kernels.regions import grow_regions
from lpedge.vision.colour import background_colour
from lpedge.vision.drawing import annotate
from lpedge.vision.papers import distinct, upright_plate
from lpedge.vision.parameters import check_order, check_settings, setting
from lpedge.vision.profile import Profile


@dataclass(frozen=True, slots=True)
class Settings:
    cell_width: int = setting(17, 2, 64)
    cell_height: int = setting(9, 2, 64)
    bins: int = setting(256, 2, 256)
    growth: float = setting(0.89, 0.01, 1)  # a neighbour joins a region if it has this share of the maximum's entropy
    least_entropy: float = setting(0.6, 0, 1)  # of a maximum, as a share of the most that a cell can have
    least_area: int = setting(1600, 1, 10**8)  # pixels
    most_area: int = setting(10000, 1, 10**8)
    ratio_mean: float = setting(2.5, 0.1, 20)  # width over height
    ratio_variance: float = setting(0.25, 0.0001, 10**6)
    salience: float = setting(20.0, 0, 1000)  # log prior odds for each bit of a region's mean entropy; the paper's is 0
    least_odds: float = setting(0.001, 0, 1)  # of a further plate, against the best
    most_plates: int = setting(4, 1, 100)

    def __post_init__(self) -> None:
        check_settings(self)
        check_order(self, "least_area", "most_area")
        if self.bins.bit_count() != 1:
            raise LpedgeError(f"bins must be a power of two, not {self.bins}")


class Locator:
    """The method draws no samples, so `budget` and `seed` change nothing."""

    def __init__(self, settings: Settings, budget: int | None = None, seed: int = 0) -> None:
        self._settings = settings
        self._cell = np.array([settings.cell_width, settings.cell_height] * 2)
        self._most_bits = math.log2(min(settings.bins, settings.cell_width * settings.cell_height))
        self._allocate((0, 0))

    def locate(
        self, octaves: list[Image], colour: Image | None, profile: Profile, expected: Sequence[Box] = ()
    ) -> list[Plate]:
        """The paper takes each frame alone, so `expected` changes nothing."""
        settings, grey = self._settings, octaves[0]
        grid = grey.shape[0] // settings.cell_height, grey.shape[1] // settings.cell_width
        if not all(grid):
            return []
        if grid != self._entropy.shape:
            self._allocate(grid)
        cell_entropy(grey, settings.cell_width, settings.cell_height, settings.bins, self._entropy)
        profile.stage("entropy", self._draw_entropy)

        cells = self._candidates()
        boxes = (np.hstack([cells[:, :2], cells[:, 2:] - cells[:, :2]]) * self._cell).astype(float)
        profile.stage("grow", lambda: _draw_candidates(grey, boxes))

        areas = boxes[:, 2] * boxes[:, 3]
        possible = (settings.least_area <= areas) & (areas <= settings.most_area)  # the uniform size likelihood
        pixels = grey if colour is None else colour
        plates = self._choose(pixels, cells[possible], boxes[possible]) if possible.any() else []
        profile.stage("choose", lambda: annotate(grey, plates))
        return plates

    def _allocate(self, grid: tuple[int, int]) -> None:
        self._entropy = np.empty(grid, np.int32)
        self._uncleared = np.empty(grid, np.int32)
        self._search_set = np.empty(self._entropy.size, np.int32)
        self._regions = np.empty((self._entropy.size, 6), np.int32)

    def _candidates(self) -> NDArray[np.int32]:
        """Algorithm 2: left, top, right and bottom of each region, in cells."""
        entropy = self._entropy.ravel()
        seeds = np.flatnonzero(entropy >= self._settings.least_entropy * self._most_bits * ONE_BIT).astype(np.int32)
        seeds = seeds[np.argsort(-entropy[seeds], kind="stable")]
        self._uncleared[:] = self._entropy
        share = round(self._settings.growth * ONE_BIT)
        return self._regions[: grow_regions(self._uncleared, seeds, share, self._search_set, self._regions), :4]

    def _choose(self, pixels: Image, cells: NDArray[np.int32], boxes: NDArray[np.float64]) -> list[Plate]:
        """Equations 2 to 5, normalised over the candidates as in Table II."""
        settings = self._settings
        bits = np.array([self._entropy[top:bottom, left:right].mean() for left, top, right, bottom in cells]) / ONE_BIT
        log_ratio = -((boxes[:, 2] / boxes[:, 3] - settings.ratio_mean) ** 2) / (2 * settings.ratio_variance)
        log_posterior = log_ratio + settings.salience * bits
        odds = np.exp(log_posterior - log_posterior.max())
        ranked = np.argsort(-log_posterior, kind="stable")[: np.count_nonzero(odds >= settings.least_odds)]
        plates = []
        for index in ranked[distinct(boxes[ranked], settings.most_plates)]:
            x, y, width, height = boxes[index].tolist()
            colour = background_colour(pixels[int(y) : int(y + height), int(x) : int(x + width)])
            plates.append(upright_plate((x, y, width, height), float(odds[index] / odds.sum()), colour, 0))
        return plates

    def _draw_entropy(self) -> Image:
        levels = (self._entropy * (255 / (self._most_bits * ONE_BIT))).astype(np.uint8)
        return levels.repeat(self._settings.cell_height, 0).repeat(self._settings.cell_width, 1)


def _draw_candidates(grey: Image, boxes: NDArray[np.float64]) -> Image:
    picture = annotate(grey, [])
    for box in boxes.astype(int).tolist():
        cv2.rectangle(picture, box, (0, 200, 255))
    return picture
