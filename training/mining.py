"""Collects scenery from the training photos: the places that look most like plates and are not."""

from collections.abc import Iterator
from pathlib import Path
from random import random, uniform

import cv2
import numpy as np

from lpedge.vision import cascade, screen
from lpedge.vision._kernels.patches import cut_around
from lpedge.vision.geometry import Outline
from lpedge.vision.profile import Profile
from lpedge.vision.propose import Peak, Proposer, fitted_ranking
from lpedge.vision.read import Reader
from training.finder import octaves_of
from training.photos import Photo

_PEAKS = 36


class Judge:
    """An earlier round's opinion of a place that no label covers."""

    def __init__(self, weights: Path) -> None:
        self.screen = screen.Screen(1, weights)
        self._locator = cascade.Locator(cascade.Settings(), None, 0, weights)
        self._reader = Reader(weights=weights)

    def hardness(self, octaves: list[np.ndarray], outline: Outline) -> float | None:
        """How much it looks like a plate, or None if it most likely is one that the labels left out."""
        score, fit, _, _ = self._locator.examine(octaves, outline, Profile(), 0.05)
        if score > 0.3:
            reading = self._reader.read(octaves, fit)
            has_digits = sum(character.isdigit() and character not in "01" for character in reading.text) >= 2
            if score > 0.97 or (has_digits and len(reading.text) >= 5 and reading.confidence > 0.05):
                return None
        return score


def _scenes(
    photos: list[Photo], weights: Path, scales: int
) -> Iterator[tuple[list[np.ndarray], list[Peak], list[Outline]]]:
    """Each photo at several sizes: its octaves, its peaks and its labelled plates."""
    proposer = Proposer(fitted_ranking(weights))
    for photo in photos:
        # The dashcam's photos are large, and show the same few streets.
        for scale in [1] if photo.source == "romania" else [1, *(uniform(1.15, 1.8) for _ in range(scales - 1))]:
            image = photo.image
            if scale > 1:  # stored photos have lost their sensor's noise
                image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
                grain = cv2.randn(np.empty(image.shape, np.int8), 0, uniform(0.5, 4))
                image = cv2.add(image, grain, dtype=cv2.CV_8U)
            octaves = octaves_of(image)
            plates = [Outline.of_box(tuple((box * scale).tolist())) for box in photo.boxes if box[2:].min() > 0]
            yield octaves, list(proposer.propose(octaves, Profile()))[:_PEAKS], plates


def _clear_of(plates: list[Outline], x: int, y: int, octave: int) -> bool:
    """A peak on a plate far too large for its octave counts as scenery: a coarser octave will find that plate."""
    for plate in plates:
        across, down = plate.place_of(complex(x, y) * 2**octave)
        if abs(across) < 0.75 and abs(down) < 0.9 and 20 < abs(plate.along) / 2**octave < 190:
            return False
    return True


def scenery_for_screen(photos: list[Photo], weights: Path, judge: Judge | None) -> list[np.ndarray]:
    """Patches around peaks. Those that fooled the last round's screen count several times."""
    patches = []
    for octaves, peaks, plates in _scenes(photos, weights, 2):
        for peak in peaks:
            x, y, octave, _ = peak
            if not _clear_of(plates, x, y, octave):
                continue
            copies = int(random() < 0.6)
            if judge and (fooled := judge.screen.candidates(octaves, [peak], 0.15)):
                copies = 0 if judge.hardness(octaves, fooled[0][1]) is None else 3
            if copies:
                patch = np.empty((screen.HEIGHT, screen.WIDTH), np.int16)
                cut_around(octaves[octave], x, y, patch)
                patches += [patch] * copies
    return patches


def scenery_for_verifier(
    photos: list[Photo], weights: Path, judge: Judge | None
) -> list[tuple[list[np.ndarray], Outline]]:
    """What this round's screen lets through. What fooled the last round's verifier counts several times."""
    glance, scenery = screen.Screen(_PEAKS, weights), []
    for octaves, peaks, plates in _scenes(photos, weights, 3):
        taken = list(plates)
        for _, outline in glance.candidates(octaves, peaks, 0.01)[:12]:
            if any(outline.meets(other) for other in taken) or abs(outline.along) < 36:
                continue
            taken.append(outline)
            hardness = judge.hardness(octaves, outline) if judge else 0
            if hardness is not None:
                scenery += [(octaves, outline)] * (1 + round(6 * hardness**0.5))
    return scenery
