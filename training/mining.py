"""Collects scenery from the training photos: the places that look most like plates and are not."""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import random, uniform

import cv2
import numpy as np

from lpedge.vision import screen
from lpedge.vision._kernels.patches import cut_around
from lpedge.vision.geometry import Outline
from lpedge.vision.profile import Profile
from lpedge.vision.propose import Proposer
from training.finder import octaves_of
from training.photos import Photo

Judge = Callable[[list[np.ndarray], Outline], float]
_PEAKS = 40


def _scenes(photos: list[Photo], scales: int) -> Iterator[tuple[list[np.ndarray], np.ndarray, list[Outline]]]:
    """Each photo at several sizes: its octaves, its peaks and its labelled plates."""
    proposer = Proposer()
    for photo in photos:
        if photo.held_out:
            continue
        for scale in [1, *(uniform(1.15, 1.8) for _ in range(scales - 1))][: 1 if photo.source == "romania" else None]:
            image = photo.image
            if scale > 1:  # stored photos have lost their sensor's noise
                image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
                grain = cv2.randn(np.empty(image.shape, np.int8), 0, uniform(0.5, 4))
                image = cv2.add(image, grain, dtype=cv2.CV_8U)
            octaves = octaves_of(image)
            plates = [Outline.of_box(tuple((box * scale).tolist())) for box in photo.boxes if box[2:].min() > 0]
            yield octaves, proposer.propose_in(octaves, Profile())[:_PEAKS], plates


def _clear_of(plates: list[Outline], x: int, y: int, octave: int) -> bool:
    """A peak on a plate far too large for its octave counts as scenery: a coarser octave will find that plate."""
    for plate in plates:
        across, down = plate.place_of(complex(x, y) * 2**octave)
        if abs(across) < 0.75 and abs(down) < 0.9 and 20 < abs(plate.along) / 2**octave < 190:
            return False
    return True


def scenery_for_screen(
    photos: list[Photo], weights: Path | None = None, is_plate: Judge | None = None
) -> list[np.ndarray]:
    """Patches around peaks. With the `weights` of an earlier round, those that fooled it are kept several times."""
    earlier = screen.Screen(1, weights) if weights else None
    patches = []
    for octaves, peaks, plates in _scenes(photos, 2):
        for peak in peaks:
            x, y, octave, _ = peak.tolist()
            if not _clear_of(plates, x, y, octave):
                continue
            copies = int(random() < 0.5)
            if earlier and is_plate and (fooled := earlier.candidates(octaves, peak[None], 0.05)):
                copies = 0 if is_plate(octaves, fooled[0][1]) > 0.3 else 4
            if copies:
                patch = np.empty((screen.HEIGHT, screen.WIDTH), np.int16)
                cut_around(octaves[octave], x, y, patch)
                patches += [patch] * copies
    return patches


def scenery_for_verifier(
    photos: list[Photo], weights: Path, is_plate: Judge | None = None, fools: Judge | None = None
) -> list[tuple[list[np.ndarray], Outline]]:
    """What the screen lets through. `is_plate` weeds out unlabelled plates; what `fools` the verifier counts more."""
    glance = screen.Screen(_PEAKS, weights)
    scenery = []
    for octaves, peaks, plates in _scenes(photos, 3):
        taken = list(plates)
        for _, outline in glance.candidates(octaves, peaks, 0.01)[:12]:
            if any(outline.meets(other) for other in taken) or abs(outline.along) < 36:
                continue
            taken.append(outline)
            hardness = fools(octaves, outline) if fools else 0
            if hardness > 0.3 and is_plate and is_plate(octaves, outline) > 0.3:
                continue
            scenery += [(octaves, outline)] * (1 + round(8 * hardness**0.5))
    return scenery
