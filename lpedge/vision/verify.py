"""The second learned stage: a closer look at one outline, which scores it and maps where its sides may lie."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lpedge.records import Image
from lpedge.vision.geometry import Outline
from lpedge.vision.network import WEIGHTS, Network
from lpedge.vision.pyramid import Window

WINDOW = Window(80, 48, 50, 24)
SCORE = 32  # the channel after the four sides' logits


class Verifier:
    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._network = Network(weights / "verifier.npz", WINDOW.height, WINDOW.width, 1)
        self.posterior_weights = self._network.fitted
        self._patch = WINDOW.buffer(1)

    def look(self, octaves: list[Image], outline: Outline) -> tuple[float, NDArray[np.int16]]:
        """The Q8 logit that this is a plate, and the refiner's evidence, which is valid until the next look."""
        WINDOW.cut(octaves, outline, self._patch[0])
        evidence = self._network(self._patch)[0]
        scores = evidence.reshape(-1, evidence.shape[2])[:, SCORE].tolist()  # for so few, quicker than numpy's sum
        return sum(scores) / len(scores), evidence
