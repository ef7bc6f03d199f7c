"""Gradients propose and entropy ranks: the only stage that touches every pixel."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from lpedge.records import Box, Image
from lpedge.vision import stage_pictures
from lpedge.vision._kernels.entropy import window_entropies
from lpedge.vision._kernels.gradient import gradient_cells
from lpedge.vision._kernels.peaks import describe_peaks, keep_peaks, rank_peaks
from lpedge.vision.network import WEIGHTS
from lpedge.vision.profile import Profile
from lpedge.vision.pyramid import SMALLEST_SIDE

Peak = list[int]  # x and y in the pixels of its octave, that octave, and its rank score

_PAIRS = ("close_rows", "far_rows", "close_sides", "far_sides")
FEATURES = ("window", *(f"{pair}_{end}" for pair in _PAIRS for end in ("high", "low")), "octave", "response", "entropy")
_PEAKS = 128
_USUAL_NARROWEST = 48  # pixels of an octave
_LEAST_RESPONSE = 300  # sensor noise on a bare wall stays below this
_ENTROPY_WINDOW = (32, 8, 16)  # width, height, bins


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

    def __init__(self, ranking: Mapping[str, int], narrowest: int = 0) -> None:
        self._finest = _octave_for(narrowest)
        self.features = np.zeros((_PEAKS, len(FEATURES)), np.int32)  # of the last frame's peaks, by falling response
        self._ranking = np.array([ranking.get(name, 0) for name in FEATURES], np.int32)
        self._entropies = self.features[:, -1]
        self._no_peaks = np.tile(np.array([0, 0, -1, _LEAST_RESPONSE], np.int32), (_PEAKS, 1))
        self._peaks, self._ranked = self._no_peaks.copy(), self._no_peaks.copy()
        self._shape: tuple[int, ...] = ()
        self._cells: dict[int, _Cells] = {}

    def propose(self, octaves: list[Image], profile: Profile) -> list[Peak]:
        """Best first."""
        frame, peaks = octaves[0], self._peaks
        if min(frame.shape) < SMALLEST_SIDE:
            return []
        if frame.shape != self._shape:
            self._shape = frame.shape
            self._cells = {octave: _Cells(octaves[octave].shape) for octave in range(self._finest, len(octaves))}
        for octave, cells in self._cells.items():
            gradient_cells(octaves[octave], cells.columns, cells.inner)
        profile.stage("gradient", lambda: stage_pictures.heat([cells.inner for cells in self._cells.values()]))

        # Coarse octaves first: they are small, and each peak found raises the bar for the large ones.
        peaks[:] = self._no_peaks
        for octave, cells in reversed(self._cells.items()):
            keep_peaks(cells.bordered, cells.columns, cells.windows, cells.response, cells.row_highest, octave, peaks)
        profile.stage("peaks", lambda: stage_pictures.peaks(frame, peaks[peaks[:, 2] >= 0].tolist()))

        for octave, cells in self._cells.items():
            window_entropies(octaves[octave], peaks, octave, *_ENTROPY_WINDOW, self._entropies)
            describe_peaks(cells.windows, peaks, octave, self.features)
        ranked = self._ranked[: rank_peaks(peaks, self.features, self._ranking, self._ranked)].tolist()
        profile.stage("entropy", lambda: stage_pictures.peaks(frame, ranked))
        return ranked


def peak_on(box: Box, octaves: list[Image]) -> Peak:
    """Where a plate in this box would have its peak."""
    x, y, width, height = box
    octave = min(_octave_for(width), len(octaves) - 1)
    rows, columns = octaves[octave].shape
    across, down = int(x + width / 2) >> octave, int(y + height / 2) >> octave
    return [max(0, min(columns - 1, across)), max(0, min(rows - 1, down)), octave, 0]


def _octave_for(width: float) -> int:
    """The coarsest in which a plate of this width is still found as well as any."""
    return (int(width) // (2 * _USUAL_NARROWEST)).bit_length()


def fitted_ranking(weights: Path = WEIGHTS) -> dict[str, int]:
    """Entropy's weight is negative: a plate has two tones, where foliage and gravel have many."""
    return json.loads((weights / "ranking.json").read_text(encoding="utf-8"))
