"""The first learned stage: a glance at each peak, which rejects most and guesses the outline of the rest."""

import cmath
from math import exp
from pathlib import Path

import numpy as np

from lpedge.records import Image
from lpedge.vision._kernels.patches import cut_around
from lpedge.vision.geometry import Outline
from lpedge.vision.network import OUTPUT_ONE, WEIGHTS, Network, probability
from lpedge.vision.propose import Peak

WIDTH, HEIGHT = 96, 48
# What outputs 1 to 6 mean: x and y in SHIFT pixels, log width and height, and both axes' angles in TURN radians.
SHIFT, USUAL_WIDTH, USUAL_HEIGHT, GROWTH, TURN = 8, 60, 22, 0.25, 0.125


class Screen:
    def __init__(self, most_peaks: int, weights: Path = WEIGHTS) -> None:
        self._network = Network(weights / "screen.npz", HEIGHT, WIDTH, most_peaks)
        self.patches = np.zeros((most_peaks, HEIGHT, WIDTH), np.int16)

    def candidates(self, octaves: list[Image], peaks: list[Peak], least: float) -> list[tuple[float, Outline]]:
        """The peaks that score at least `least`, best first, each with its score and outline."""
        for (x, y, octave, _), patch in zip(peaks, self.patches, strict=False):
            cut_around(octaves[octave], x, y, patch)
        outputs = self._network(self.patches[: len(peaks)]).reshape(len(peaks), 8).tolist()
        found = [
            (score, _outline(peak, output))
            for peak, output in zip(peaks, outputs, strict=True)
            if (score := probability(output[0])) >= least
        ]
        return sorted(found, key=lambda candidate: -candidate[0])


def _outline(peak: Peak, output: list[int]) -> Outline:
    x, y, octave, _ = peak
    right, lower, wider, taller, tilt, lean = (max(-5, min(5, value / OUTPUT_ONE)) for value in output[1:7])
    return Outline(
        complex(x + SHIFT * right, y + SHIFT * lower) * 2**octave,
        cmath.rect(USUAL_WIDTH * exp(GROWTH * wider), TURN * tilt) * 2**octave,
        cmath.rect(USUAL_HEIGHT * exp(GROWTH * taller), TURN * lean) * 1j * 2**octave,
    )
