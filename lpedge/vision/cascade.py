"""The default method: gradients propose, entropy ranks, two small networks reject, and the sampler refines."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from lpedge.records import Image, Plate
from lpedge.vision import stage_pictures
from lpedge.vision.colour import background_colour
from lpedge.vision.geometry import Outline
from lpedge.vision.network import WEIGHTS, probability
from lpedge.vision.papers import check_settings, setting
from lpedge.vision.profile import Profile
from lpedge.vision.propose import Proposer, fitted_ranking
from lpedge.vision.refine import Refiner
from lpedge.vision.screen import Screen
from lpedge.vision.verify import Verifier

Scored = list[tuple[float, Outline]]

DEFAULT_BUDGET = 400
_BATCH = 16
_CROWDED = 0.4  # of the first peak's rank: with a later one this high, more plates may follow the first
_LEAST_GLANCE = 0.05  # of the screen, to earn a look from the verifier
_LEAST_FURTHER_GLANCE = 0.25  # likewise, once the frame has given a plate
_LEAST_FIRST_LOOK = 0.1  # of the verifier on the screen's rough outline, to earn a fit
_BEYOND_DOUBT = 0.97
_FACE = (36, 12)  # the pixels that a plate's colour is judged on
_NARROWEST = 36  # pixels; nothing narrower can be read


@dataclass(frozen=True)
class Settings:
    """The two caps bound what the worst frame costs."""

    peaks: int = setting(128, 1, 128)  # the most that the screen glances at: more find fainter plates
    candidates: int = setting(6, 1, 128)  # that the verifier looks at, and so the most plates in a frame
    threshold: float = setting(0.6, 0, 1)  # the least score reported: lower finds more plates and more signs
    entropy_weight: float = setting(1.0, 0, 4)  # in ranking the peaks, as a share of its fitted weight

    def __post_init__(self) -> None:
        check_settings(self)


class Locator:
    def __init__(self, settings: Settings, budget: int | None, seed: int, weights: Path = WEIGHTS) -> None:
        self._settings = settings
        self._budget = DEFAULT_BUDGET if budget is None else budget
        ranking = fitted_ranking(weights)
        self._proposer = Proposer(ranking | {"entropy": round(ranking["entropy"] * settings.entropy_weight)})
        self._screen = Screen(_BATCH, weights)
        self._verifier = Verifier(weights)
        self._refiner = Refiner(self._verifier.posterior_weights, seed)

    def locate(self, octaves: list[Image], colour: Image | None, profile: Profile) -> list[Plate]:
        frame = octaves[0]
        peaks = self._proposer.propose_in(octaves, profile)[: self._settings.peaks]
        looked_at: list[Outline] = []
        found: Scored = []
        # A plate is nearly always among the first few peaks. The rest are for frames crowded with others.
        for first in range(0, len(peaks), _BATCH):
            if len(looked_at) == self._settings.candidates or (found and peaks[first, 3] < _CROWDED * peaks[0, 3]):
                break
            candidates = self._screen.candidates(octaves, peaks[first : first + _BATCH], _LEAST_GLANCE)
            profile.stage("screen", partial(stage_pictures.outlines, frame, [guess for _, guess in candidates]))
            self._verify(octaves, candidates, looked_at, found, profile)
        profile.stage("verify", lambda: stage_pictures.outlines(frame, looked_at))

        kept: Scored = []
        for score, outline in sorted(found, key=lambda plate: -plate[0]):
            if not any(outline.meets(better) for _, better in kept):
                kept.append((score, outline))
        kept.sort(key=lambda plate: -_prominence(*plate))
        profile.stage("refine", lambda: stage_pictures.outlines(frame, [outline for _, outline in kept]))

        picture = frame if colour is None else colour
        plates = [
            Plate(outline.box, outline.corners, score, background_colour(_face(picture, outline)), self._budget)
            for score, outline in kept
        ]
        profile.stage("colour")
        return plates

    def _verify(
        self, octaves: list[Image], candidates: Scored, looked_at: list[Outline], found: Scored, profile: Profile
    ) -> None:
        """Adds each candidate examined to `looked_at`, and those that prove to be plates, fitted, to `found`."""
        for glance, guess in candidates:
            if len(looked_at) == self._settings.candidates or (found and glance < _LEAST_FURTHER_GLANCE):
                break
            if any(_settled_by(guess, *plate) for plate in found) or any(map(guess.resembles, looked_at)):
                continue
            looked_at.append(guess)
            score, outline = self.examine(octaves, guess, profile, _LEAST_FIRST_LOOK)
            if score >= self._settings.threshold and abs(outline.along) >= _NARROWEST:
                found.append((score, outline))

    def examine(
        self, octaves: list[Image], guess: Outline, profile: Profile, least: float = 0
    ) -> tuple[float, Outline]:
        """The score and the fitted outline. Half the budget is spent on the guess, half on a fresh look at that fit."""
        outline, logits = guess, []
        for iterations in (self._budget // 2, self._budget - self._budget // 2):
            logit, evidence = self._verifier.look(octaves, outline)
            logits.append(logit)
            profile.stage("verify")
            if probability(logit) < least:
                return probability(logit), outline
            outline = self._refiner.fit(evidence, outline, iterations)
            profile.stage("refine")
        return probability(0.35 * logits[0] + 0.65 * logits[1]), outline


def _settled_by(guess: Outline, score: float, plate: Outline) -> bool:
    """Another guess at the same place is worth a look if the fit is in doubt, or may be only the small print on it."""
    if score < _BEYOND_DOUBT:
        return plate.resembles(guess)
    return guess.meets(plate) and abs(guess.along) < 1.8 * abs(plate.along)


def _prominence(score: float, outline: Outline) -> float:
    """Of two plates that are both beyond doubt, the nearer comes first."""
    return min(score, _BEYOND_DOUBT) ** 12 * abs(outline.along)


def _face(picture: Image, outline: Outline) -> Image:
    """A coarse grid of the plate's own pixels, grey or BGR."""
    x, y, width, height = (round(value) for value in outline.box)
    left, top = min(max(0, x), picture.shape[1] - 1), min(max(0, y), len(picture) - 1)
    # OpenCV copies an array that it cannot take as it is, so it gets the plate's box and not the frame.
    box = picture[top : max(top + 1, y + height), left : max(left + 1, x + width)]
    along, down = outline.along / _FACE[0], outline.down / _FACE[1]
    first = outline.at(-0.5, -0.5) + (along + down) / 2 - complex(left + 0.5, top + 0.5)
    warp = np.array([[along.real, down.real, first.real], [along.imag, down.imag, first.imag]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(box, warp, _FACE, flags=flags, borderMode=cv2.BORDER_REPLICATE), np.uint8)
