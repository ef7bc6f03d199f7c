"""The few numbers fitted after a network is trained: the posterior's weights, and the reader's temperature."""

from pathlib import Path

import numpy as np

from lpedge.vision.cascade import DEFAULT_BUDGET
from lpedge.vision.read import Reader
from lpedge.vision.refine import Refiner
from lpedge.vision.verify import Verifier
from training.finder import first_guess, octaves_of
from training.optics import photograph
from training.photos import Subject
from training.reader import view
from training.real import ALIKE
from training.studio import Studio, log_uniform, outline_of

FIRST_POSTERIOR = (8.0, 8.0, 8.0, 5.0, 0.3, 0.3)
_LARGEST_POSTERIOR = (100, 100, 40, 24, 1, 1)  # within the kernel's overflow bound


def fit_posterior(studio: Studio, weights: Path) -> list[float]:
    """A coordinate search for the least corner error on fresh rendered plates, whose corners are exact."""
    verifier, cases = Verifier(weights), []
    for _ in range(1200):
        seen = photograph(studio.plate(), log_uniform(48, 140), (1.0, 1.25))
        guess = first_guess(outline_of(seen.corners))
        cases.append((verifier.look(octaves_of(seen.image), guess)[1].copy(), guess, seen.corners))
    truth = np.array([corners for _, _, corners in cases])

    def error(fitted: np.ndarray) -> float:
        refiner = Refiner(fitted.tolist(), seed=0)
        fits = np.array([refiner.fit(evidence, guess, DEFAULT_BUDGET // 2).corners for evidence, guess, _ in cases])
        return float(np.minimum(np.abs(fits - truth) / np.ptp(truth, axis=1, keepdims=True), 0.2).mean())

    best = np.array(FIRST_POSTERIOR)
    least = error(best)
    for factor in (2, 2, 1.4):
        for change in (*(factor ** np.eye(6)), *(factor ** -np.eye(6))):
            trial = np.minimum(best * change, _LARGEST_POSTERIOR)
            if (trial_error := error(trial)) < least:
                best, least = trial, trial_error
    print(f"posterior {best.round(2).tolist()}: corner error {least:.4f} of the plate's size")
    return best.tolist()


def fit_temperature(held_out: list[Subject], weights: Path) -> float:
    """The temperature at which confidence best foretells a right read of real cars that training never saw."""
    if not held_out:
        print("The reader reads no held-out car, so its confidence is not calibrated: train for longer")
        return 1.0
    reader = Reader(weights=weights)
    cases = [(*view(subject), subject.rows[0]) for subject in held_out for _ in range(8)]
    trials = {}
    # Never below 1: plates unlike these would be misread with more confidence, and that opens gates.
    for temperature in np.arange(1.0, 1.7, 0.1).round(1).tolist():
        reader.temperature = temperature
        readings = [reader.read(octaves_of(image), outline) for image, outline, _ in cases]
        right = np.array(
            [r.text.translate(ALIKE) == c[2].translate(ALIKE) for r, c in zip(readings, cases, strict=True)]
        )
        confidence = np.array([reading.confidence for reading in readings])
        trials[temperature] = (float(np.mean((confidence - right) ** 2)), confidence, right)
    best = min(trials, key=lambda temperature: trials[temperature][0])
    _, confidence, right = trials[best]
    print(f"temperature {best} on {len(held_out)} cars")
    for low, high in ((0, 0.5), (0.5, 0.8), (0.8, 0.95), (0.95, 1.01)):
        if (among := (confidence >= low) & (confidence < high)).any():
            print(f"  {among.sum()} reads, confidence {confidence[among].mean():.3f}, right {right[among].mean():.3f}")
    return best
