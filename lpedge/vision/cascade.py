"""The default method: gradients propose, entropy ranks, two small networks reject, and the sampler refines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lpedge.records import Box, Image, Plate
from lpedge.vision import stage_pictures
from lpedge.vision.colour import colour_within
from lpedge.vision.geometry import Outline
from lpedge.vision.network import WEIGHTS, probability
from lpedge.vision.parameters import check_settings, setting
from lpedge.vision.profile import Profile
from lpedge.vision.propose import Peak, Proposer, fitted_ranking, peak_on
from lpedge.vision.pyramid import NARROWEST_PLATE
from lpedge.vision.refine import Refiner
from lpedge.vision.screen import Screen
from lpedge.vision.verify import Verifier

DEFAULT_BUDGET = 400
_FEW, _MANY, _FIRST_PEAKS = 4, 16, 12  # peaks in a batch: among the first, and after them
_CROWDED = 0.3  # of the first peak's rank: with a later one this high, more plates may follow the first
_LEAST_GLANCE = 0.05  # of the screen, to earn a look from the verifier
_GOOD_GLANCE = 0.5  # to earn it at once; the others get one only if all the peaks give no plate
_LEAST_FIRST_LOOK = 0.1  # of the verifier on the screen's rough outline, to earn a fit
_BEYOND_DOUBT = 0.97
_SQUAREST = 0.7  # width over height: two rows, seen from the side
_LOOK = 15  # what the verifier costs, in glances of the screen


@dataclass(frozen=True)
class Settings:
    """The two caps bound what the worst frame costs."""

    peaks: int = setting(96, 1, 128)  # the most that the screen glances at: more find fainter plates
    most_plates: int = setting(5, 1, 128)
    threshold: float = setting(0.72, 0, 1)  # the least score reported: lower finds more plates and more signs
    narrowest: int = setting(NARROWEST_PLATE, NARROWEST_PLATE, 1000)  # pixels: more skips the costly fine octaves
    settled: float = setting(0.1, 0, 1)  # of the width: a sure fit that moved no corner further gets no second look
    entropy_weight: float = setting(1.0, 0, 4)  # in ranking the peaks, as a share of its fitted weight

    def __post_init__(self) -> None:
        check_settings(self)


class Fit(NamedTuple):
    score: float
    outline: Outline
    looks: int
    iterations: int


@dataclass(slots=True)
class _Search:
    """How far the work on one frame has come."""

    effort_left: int  # in glances
    glances: int = 0
    guesses: list[Outline] = field(default_factory=list)
    waiting: list[tuple[float, Outline]] = field(default_factory=list)  # for the verifier, with the screen's score
    looked_at: list[Outline] = field(default_factory=list)
    found: list[Fit] = field(default_factory=list)

    @property
    def batch_size(self) -> int:
        """Small while the next few peaks may well give the first plate, which would spare the rest a glance."""
        return _MANY if self.found or self.glances >= _FIRST_PEAKS else _FEW


class Locator:
    def __init__(self, settings: Settings, budget: int | None, seed: int, weights: Path = WEIGHTS) -> None:
        self._settings = settings
        self._budget = DEFAULT_BUDGET if budget is None else budget
        # Enough to glance at every peak and fit one plate, or to fit the most plates, but not for both.
        self._effort = max(settings.peaks + 2 * _LOOK, (_LOOK + _FEW) * settings.most_plates)
        ranking = fitted_ranking(weights)
        ranking["entropy"] = round(ranking["entropy"] * settings.entropy_weight)
        self._proposer = Proposer(ranking, settings.narrowest)
        self._screen = Screen(_MANY, weights)
        self._verifier = Verifier(weights)
        self._refiner = Refiner(self._verifier.posterior_weights, seed)

    def locate(
        self, octaves: list[Image], colour: Image | None, profile: Profile, expected: Sequence[Box] = ()
    ) -> list[Plate]:
        frame, search = octaves[0], _Search(self._effort)
        peaks = islice(self._proposer.propose(octaves, profile), self._settings.peaks)
        # A plate is nearly always among the first few peaks. The rest are for faint plates and crowded frames.
        unseen = self._worth_a_glance(peaks, search)
        while search.effort_left > _LOOK and (batch := list(islice(unseen, search.batch_size))):
            self._glance(octaves, batch, search, profile)
            self._verify(octaves, _GOOD_GLANCE, search, profile)
        # Only the place is taken from an earlier frame: a fit that started from the last one could drift.
        lost = [peak_on(box, octaves) for box in expected[:_FEW]]
        if lost := [peak for peak in lost if not _is_taken(peak, search.found)]:
            search.effort_left = max(search.effort_left, 2 * _LOOK)
            self._glance(octaves, lost, search, profile)
        self._verify(octaves, 0, search, profile)
        profile.stage("screen", lambda: stage_pictures.outlines(frame, search.guesses))
        profile.stage("verify", lambda: stage_pictures.outlines(frame, search.looked_at))

        kept: list[Fit] = []
        for fit in sorted(search.found, key=lambda fit: -fit.score):
            if not any(fit.outline.meets(better.outline) for better in kept):
                kept.append(fit)
        kept.sort(key=_prominence, reverse=True)
        profile.stage("refine", lambda: stage_pictures.outlines(frame, [fit.outline for fit in kept]))

        plates = [
            Plate(outline.box, outline.corners, score, colour_within(outline, octaves, colour), iterations)
            for score, outline, _, iterations in kept
        ]
        profile.stage("colour")
        return plates

    def examine(self, octaves: list[Image], guess: Outline, profile: Profile, least: float = 0) -> Fit:
        """Half the budget is spent on the guess. If that moves it far or leaves doubt, the rest is on a fresh look."""
        half = self._budget - self._budget // 2
        first, outline = self._look_and_fit(octaves, guess, half, least, profile)
        score = probability(first)
        if score < least or (score >= _BEYOND_DOUBT and _is_near(guess, outline, self._settings.settled)):
            return Fit(score, outline, 1, half)
        second, outline = self._look_and_fit(octaves, outline, self._budget - half, least, profile)
        return Fit(probability(0.35 * first + 0.65 * second), outline, 2, self._budget)

    def _look_and_fit(
        self, octaves: list[Image], outline: Outline, iterations: int, least: float, profile: Profile
    ) -> tuple[float, Outline]:
        logit, evidence = self._verifier.look(octaves, outline)
        profile.stage("verify")
        if probability(logit) >= least:
            outline = self._refiner.fit(evidence, outline, iterations)
            profile.stage("refine")
        return logit, outline

    def _worth_a_glance(self, peaks: Iterator[Peak], search: _Search) -> Iterator[Peak]:
        """Each is judged by what has been found when its turn comes."""
        best_rank = 0
        for peak in peaks:
            best_rank = best_rank or peak[3]
            if not search.found:
                yield peak
            elif len(search.found) == self._settings.most_plates or peak[3] < _CROWDED * best_rank:
                return
            elif not _is_taken(peak, search.found):
                yield peak

    def _glance(self, octaves: list[Image], peaks: list[Peak], search: _Search, profile: Profile) -> None:
        candidates = self._screen.candidates(octaves, peaks, _GOOD_GLANCE if search.found else _LEAST_GLANCE)
        search.effort_left -= len(peaks)
        search.guesses += [guess for _, guess in candidates]
        search.glances += len(peaks)
        # A weak glance at one of the first peaks is worth more than the same at a later one.
        prior = min(1, _FEW / search.glances)
        search.waiting += [
            (glance if glance >= _GOOD_GLANCE else glance * prior, guess) for glance, guess in candidates
        ]
        search.waiting.sort(key=lambda candidate: candidate[0])
        profile.stage("screen")

    def _verify(self, octaves: list[Image], least_glance: float, search: _Search, profile: Profile) -> None:
        settings = self._settings
        while search.waiting and search.waiting[-1][0] >= least_glance:
            glance, guess = search.waiting.pop()
            if (
                search.effort_left <= 0
                or len(search.found) == settings.most_plates
                or (search.found and glance < _GOOD_GLANCE)
                or any(_settled_by(guess, fit) for fit in search.found)
                or any(map(guess.resembles, search.looked_at))
            ):
                continue
            fit = self.examine(octaves, guess, profile, _LEAST_FIRST_LOOK)
            search.looked_at.append(guess)
            search.effort_left -= _LOOK * fit.looks
            width, height = abs(fit.outline.along), abs(fit.outline.down)
            if fit.score >= settings.threshold and width >= max(settings.narrowest, _SQUAREST * height):
                search.found.append(fit)


def _is_near(guess: Outline, fit: Outline, share: float) -> bool:
    shift = fit.centre - guess.centre
    growth = (fit.along - guess.along) / 2, (fit.down - guess.down) / 2
    moves = (shift + across * growth[0] + down * growth[1] for across in (-1, 1) for down in (-1, 1))
    width, height = abs(guess.along), abs(guess.down)
    return all(abs(move.real) < share * width and abs(move.imag) < 2 * share * height for move in moves)


def _is_taken(peak: Peak, found: list[Fit]) -> bool:
    """The peak lies on a plate beyond doubt, in an octave too fine to show that as the small print of a larger one."""
    x, y, octave, _ = peak
    point, least_width = complex(x << octave, y << octave), NARROWEST_PLATE << octave
    for score, outline, _, _ in found:
        if score >= _BEYOND_DOUBT and abs(outline.along) > least_width and outline.covers(point):
            return True
    return False


def _settled_by(guess: Outline, fit: Fit) -> bool:
    """Another guess at the same place is worth a look if the fit is in doubt, or may be only the small print on it."""
    if fit.score < _BEYOND_DOUBT:
        return fit.outline.resembles(guess)
    return guess.meets(fit.outline) and abs(guess.along) < 1.8 * abs(fit.outline.along)


def _prominence(fit: Fit) -> float:
    """Of two plates that are both beyond doubt, the nearer comes first."""
    return min(fit.score, _BEYOND_DOUBT) ** 12 * abs(fit.outline.along)
