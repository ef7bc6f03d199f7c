"""The posterior of Cao et al. over the boxes in one small region, and the chain that searches it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lpedge.records import Image
from lpedge.vision._kernels import box_chain, integrals

if TYPE_CHECKING:
    from lpedge.vision.mcmc import Settings

State = tuple[int, int, int, int, int]  # left, top, right, bottom, colour

SUPPORT_SIGMAS = 3  # sizes further than this from the prior's mean are never proposed


class BoxPosterior:
    """Holds the buffers for regions of one size. `look_at` fills them; `sample` may then run any number of chains."""

    def __init__(self, settings: Settings, width: int, height: int) -> None:
        self._settings = settings
        self._planes = np.empty((integrals.EDGE_PLANES + 4, height, width), np.uint16)
        self._feature_sums = np.empty((len(self._planes), height + 1, width + 1), np.uint32)
        self._features = self._feature_sums
        self.corner_weights = np.empty((2, height, width), np.uint16)
        self._corners = np.empty((2, height + 1, width + 1), np.uint32)

        alignments = np.linspace(0, 1, box_chain.FULL_ALIGNMENT + 1)
        self._side_likelihood = np.rint(2**24 * np.exp(-settings.side_weight * (1 - alignments))).astype(np.int32)
        self._weight_of = np.rint(box_chain.HEAVIEST_CORNER * alignments**settings.corner_power).astype(np.uint16)

        mean = np.array([settings.width_mean, settings.height_mean])
        sigma = np.array([settings.width_sigma, settings.height_sigma])
        self._parameters: dict[str, int | list[int]] = {
            "mean_size": _whole(256 * mean),
            "size_sigma": _whole(256 * sigma),
            "least_size": _whole(np.maximum(mean - SUPPORT_SIGMAS * sigma, 2)),
            "most_size": _whole(mean + SUPPORT_SIGMAS * sigma),
            "centre_sigma": _whole(256 * np.array([settings.centre_x_sigma, settings.centre_y_sigma])),
            "colour_weight": round(box_chain.ONE_NAT * settings.colour_weight),
            "gradient_weight": round(box_chain.ONE_NAT * settings.gradient_weight),
            "texture_weight": round(box_chain.ONE_NAT * settings.texture_weight),
            "gradient_floor": settings.gradient_floor,
        }
        left, top = _whole((np.array([width, height]) - mean) / 2)
        mean_width, mean_height = _whole(mean)
        self._start = left, top, left + mean_width, top + mean_height, 0

    def look_at(self, grey: Image, colour_masks: list[Image]) -> None:
        """Take a region, with a border of one pixel around it and around each mask."""
        settings, count = self._settings, integrals.EDGE_PLANES + len(colour_masks)
        integrals.edge_planes(grey, settings.edge_threshold, bool(settings.upright_edges), self._planes)
        for plane, mask in zip(self._planes[integrals.EDGE_PLANES : count], colour_masks, strict=True):
            np.bitwise_and(mask[1:-1, 1:-1], 1, out=plane)
        self._features = self._feature_sums[:count]
        integrals.integrate(self._planes[:count], self._features)
        arms = settings.arm_width, settings.arm_height
        box_chain.corner_weights(self._features, *arms, settings.gradient_floor, self._weight_of, self.corner_weights)
        integrals.integrate(self.corner_weights, self._corners)

    def sample(self, budget: int, seed: int, trace: NDArray[np.int32] | None = None) -> tuple[State, float]:
        """The best state of a chain that starts from a central box of the mean size, and its log posterior."""
        state, log_density = box_chain.sample(
            self._features,
            self._corners,
            self._parameters,
            self._side_likelihood,
            self._start,
            budget,
            seed % 2**64,
            trace,
        )
        return state, log_density / box_chain.ONE_NAT


def _whole(values: NDArray[np.float64]) -> list[int]:
    return [round(value) for value in values.tolist()]
