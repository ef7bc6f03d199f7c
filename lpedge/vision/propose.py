"""Gradients propose and entropy ranks: the only stage that touches every pixel."""

import json
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lpedge.records import Box, Image
from lpedge.vision import stage_pictures
from lpedge.vision._kernels.entropy import window_entropies
from lpedge.vision._kernels.gradient import gradient_windows
from lpedge.vision._kernels.peaks import describe_peaks, keep_peaks, rank_peaks
from lpedge.vision.network import WEIGHTS
from lpedge.vision.profile import Profile
from lpedge.vision.pyramid import SMALLEST_SIDE

Peak = tuple[int, int, int, int]  # x and y in the pixels of its octave, that octave, and its rank score

_PAIRS = ("close_rows", "far_rows", "close_sides", "far_sides")
FEATURES = ("window", *(f"{pair}_{end}" for pair in _PAIRS for end in ("high", "low")), "octave", "response", "entropy")
_PEAKS = 128
_USUAL_NARROWEST = 48  # pixels of an octave
_LEAST_RESPONSE = 300  # sensor noise on a bare wall stays below this
_ENTROPY_WINDOW = (32, 8, 16)  # width, height, bins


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
        self._windows: dict[int, NDArray[np.int16]] = {}
        self._scratch = np.empty(0, np.int16)

    def propose(self, octaves: list[Image], profile: Profile) -> Iterator[Peak]:
        """Best first, and valid until the next call. Most are never asked for."""
        frame, peaks = octaves[0], self._peaks
        if min(frame.shape) < SMALLEST_SIDE:
            return iter(())
        if frame.shape != self._shape:
            height, width = self._shape = frame.shape
            self._scratch = np.empty(9 * (width // 4) + 12, np.int16)
            self._windows = {
                octave: np.empty((height >> octave + 2, width >> octave + 2), np.int16)
                for octave in range(self._finest, len(octaves))
            }
        for octave, windows in self._windows.items():
            gradient_windows(octaves[octave], self._scratch, windows)
        profile.stage("gradient", lambda: stage_pictures.heat(list(self._windows.values())))

        # Coarse octaves first: they are small, and each peak found raises the bar for the large ones.
        peaks[:] = self._no_peaks
        for octave, windows in reversed(self._windows.items()):
            keep_peaks(windows, self._scratch, octave, peaks)
        profile.stage("peaks", lambda: stage_pictures.peaks(frame, peaks[peaks[:, 2] >= 0].tolist()))

        for octave, windows in self._windows.items():
            window_entropies(octaves[octave], peaks, octave, *_ENTROPY_WINDOW, self._entropies)
            describe_peaks(windows, peaks, octave, self.features)
        ranked = self._ranked[: rank_peaks(peaks, self.features, self._ranking, self._ranked)]
        profile.stage("entropy", lambda: stage_pictures.peaks(frame, ranked.tolist()))
        return struct.iter_unpack("4i", ranked.data)


def peak_on(box: Box, octaves: list[Image]) -> Peak:
    """Where a plate in this box would have its peak."""
    x, y, width, height = box
    octave = min(_octave_for(width), len(octaves) - 1)
    rows, columns = octaves[octave].shape
    across, down = int(x + width / 2) >> octave, int(y + height / 2) >> octave
    return max(0, min(columns - 1, across)), max(0, min(rows - 1, down)), octave, 0


def _octave_for(width: float) -> int:
    """The coarsest in which a plate of this width is still found as well as any."""
    return (int(width) // (2 * _USUAL_NARROWEST)).bit_length()


def fitted_ranking(weights: Path = WEIGHTS) -> dict[str, int]:
    """Entropy's weight is negative: a plate has two tones, where foliage and gravel have many."""
    return json.loads((weights / "ranking.json").read_text(encoding="utf-8"))
