"""Gradients propose and entropy ranks: the only stage that touches every pixel."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lpedge.records import Image
from lpedge.vision import stage_pictures
from lpedge.vision._kernels.entropy import window_entropies
from lpedge.vision._kernels.gradient import gradient_cells
from lpedge.vision._kernels.peaks import describe_peaks, keep_peaks
from lpedge.vision.network import WEIGHTS
from lpedge.vision.profile import Profile
from lpedge.vision.pyramid import SMALLEST_SIDE, Pyramid

_PAIRS = ("close_rows", "far_rows", "close_sides", "far_sides")
FEATURES = ("window", *(f"{pair}_{end}" for pair in _PAIRS for end in ("high", "low")), "octave", "response", "entropy")
_PEAKS = 128
_LEAST_RESPONSE = 300  # sensor noise on a bare wall stays below this
_ENTROPY_WINDOW = (44, 12, 32)  # width, height, bins


class _Cells:
    """One octave's buffers."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        height, width = shape[0] // 4, shape[1] // 4
        self.bordered = np.zeros((height + 2, width + 12), np.int16)
        self.inner = self.bordered[1:-1, 6:-6]
        self.columns = np.zeros(shape[1] + 12, np.int16)
        self.windows = np.zeros((height, width), np.int16)
        self.response = np.zeros((height, width), np.int16)
        self.row_highest = np.zeros(height, np.int16)


class Proposer:
    """Keeps the highest gradient peaks of all octaves, and ranks them by a fitted sum of their FEATURES."""

    def __init__(self, ranking: Mapping[str, int] | None = None) -> None:
        self.pyramid = Pyramid()
        self.features = np.zeros((0, len(FEATURES)), np.int32)  # of the last frame's peaks, in their ranked order
        ranking = fitted_ranking() if ranking is None else ranking
        self._ranking = np.array([ranking.get(name, 0) for name in FEATURES], np.int32)
        self._peaks = np.zeros((_PEAKS, 4), np.int32)
        self._entropies = np.zeros(_PEAKS, np.int32)
        self._shape: tuple[int, ...] = ()
        self._cells: list[_Cells] = []

    def propose(self, grey: Image, profile: Profile) -> NDArray[np.int32]:
        """Rows of x, y, octave and rank score, best first. x and y are in that octave's pixels."""
        return self.propose_in(self.pyramid.build(grey), profile)

    def propose_in(self, octaves: list[Image], profile: Profile) -> NDArray[np.int32]:
        frame = octaves[0]
        if min(frame.shape) < SMALLEST_SIDE:
            return self._peaks[:0].copy()
        if frame.shape != self._shape:
            self._shape, self._cells = frame.shape, [_Cells(image.shape) for image in octaves]
        for image, cells in zip(octaves, self._cells, strict=True):
            gradient_cells(image, cells.columns, cells.inner)
        profile.stage("gradient", lambda: stage_pictures.heat([cells.inner for cells in self._cells]))

        # Coarse octaves first: they are small, and each peak found raises the bar for the large ones.
        self._peaks[:] = (0, 0, -1, _LEAST_RESPONSE)
        for octave, cells in reversed(list(enumerate(self._cells))):
            keep_peaks(
                cells.bordered, cells.columns, cells.windows, cells.response, cells.row_highest, octave, self._peaks
            )
        peaks = self._peaks[self._peaks[:, 2] >= 0]
        profile.stage("peaks", lambda: stage_pictures.peaks(frame, peaks))

        ranked = self._rank(octaves, peaks)
        profile.stage("entropy", lambda: stage_pictures.peaks(frame, ranked))
        return ranked

    def _rank(self, octaves: list[Image], peaks: NDArray[np.int32]) -> NDArray[np.int32]:
        peaks = peaks[peaks[:, 2].argsort(kind="stable")]
        centres, entropies = peaks[:, :2].copy(), self._entropies[: len(peaks)]
        features, first = np.empty((len(peaks), len(FEATURES)), np.int32), 0
        for octave, count in enumerate(np.bincount(peaks[:, 2]).tolist()):
            if count:
                own = slice(first, first + count)
                window_entropies(octaves[octave], centres[own], *_ENTROPY_WINDOW, entropies[own])
                describe_peaks(self._cells[octave].windows, peaks[own], features[own])
                first += count
        features[:, -3], features[:, -2], features[:, -1] = peaks[:, 2] << 12, peaks[:, 3], entropies
        peaks[:, 3] = features @ self._ranking  # twelve 16-bit features by 12-bit weights: below 2**31
        order = (-peaks[:, 3]).argsort(kind="stable")
        self.features = features[order]
        return peaks[order]


def fitted_ranking(weights: Path = WEIGHTS) -> dict[str, int]:
    """Entropy's weight is negative: a plate has two tones, where foliage and gravel have many."""
    return json.loads((weights / "ranking.json").read_text(encoding="utf-8"))
