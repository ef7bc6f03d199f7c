"""The method of Cao, Zhang, Chen and Huang: a data-driven Markov chain finds the most probable box and colour.

docs/papers.md explains each parameter and each departure from the paper.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lpedge.records import Box, Image, Plate, Point
from lpedge.vision.box_posterior import SUPPORT_SIGMAS, BoxPosterior
from lpedge.vision.colour import BLUE, COLOUR_NAMES, GREY_NAMES, YELLOW, colour_masks
from lpedge.vision.drawing import annotate
from lpedge.vision.papers import distinct, upright_plate
from lpedge.vision.parameters import check_order, check_settings, setting
from lpedge.vision.profile import Profile
from lpedge.vision.propose import Proposer

DEFAULT_BUDGET = 1000
_PLATE_WIDTH = 72  # pixels of its octave: a peak's plate is from this wide to twice as wide
_RANKING = {"response": 1}  # the gradient alone, so that the method depends on no trained weights
_CONTRAST = 40  # the standard deviation that a region's lettering is given, so that one edge threshold serves all
_MOST_GAIN = 4


@dataclass(frozen=True, slots=True)
class Settings:
    """Lengths are in the pixels of a candidate region, which is scaled so that its plate is near the mean size."""

    width_mean: float = setting(120.0, 16, 300)
    width_sigma: float = setting(20.0, 0.1, 100)
    height_mean: float = setting(40.0, 8, 150)
    height_sigma: float = setting(10.0, 0.1, 50)
    colour_weight: float = setting(12.0, 0, 256)  # the paper's lambda c, which is 1 there
    texture_weight: float = setting(24.0, 0, 256)  # lambda t, 1 there
    side_weight: float = setting(1.0, 0, 16)  # lambda g
    gradient_weight: float = setting(80.0, 0, 256)  # a power on equation 8, 1 there
    gradient_floor: int = setting(1, 0, 255)  # grey levels added to each gradient's length, 0 there
    edge_threshold: int = setting(35, 0, 360)  # T t
    upright_edges: int = setting(1, 0, 1)  # 1: the texture counts upright strokes only, so a grille has none; 0 there
    centre_x_sigma: float = setting(10.0, 0.1, 1000)
    centre_y_sigma: float = setting(5.0, 0.1, 1000)
    arm_width: int = setting(80, 1, 1024)  # of the corner shapes
    arm_height: int = setting(20, 1, 1024)
    corner_power: float = setting(12.0, 0, 64)  # a power on equation 14; 0 gives naive, uniform proposals
    yellow_least_hue: int = setting(YELLOW[0][0], 0, 360)
    yellow_most_hue: int = setting(YELLOW[1][0], 0, 360)
    blue_least_hue: int = setting(BLUE[0][0], 0, 360)
    blue_most_hue: int = setting(BLUE[1][0], 0, 360)
    least_saturation: int = setting(BLUE[0][1], 0, 255)  # of yellow and blue
    peaks: int = setting(6, 1, 64)  # gradient peaks that become candidate regions
    scales: int = setting(2, 1, 8)  # regions for each peak, spread over its octave
    peak_weight: float = setting(40.0, 0, 1000)  # a power on a peak's rank over the best's: the prior of its regions
    least_score: float = setting(0.0, 0, 1)  # the paper names a best box in every photo
    least_odds: float = setting(0.001, 0, 1)  # of a further plate, against the best
    most_plates: int = setting(4, 1, 100)

    def __post_init__(self) -> None:
        check_settings(self)
        check_order(self, "yellow_least_hue", "yellow_most_hue")
        check_order(self, "blue_least_hue", "blue_most_hue")


@dataclass(frozen=True, slots=True)
class Region:
    """Where a candidate region lies in the frame."""

    centre: Point
    step: float  # frame pixels to one of its own
    log_prior: float


class Locator:
    def __init__(self, settings: Settings, budget: int | None = None, seed: int = 0) -> None:
        self._settings = settings
        self._budget = DEFAULT_BUDGET if budget is None else budget
        self._seed = seed
        self._proposer = Proposer(_RANKING)
        # Room for the largest box of the prior, with its centre some way from the peak.
        self._width = math.ceil(1.25 * settings.width_mean + SUPPORT_SIGMAS * settings.width_sigma)
        self._height = math.ceil(1.6 * settings.height_mean + SUPPORT_SIGMAS * settings.height_sigma)
        self.posterior = BoxPosterior(settings, self._width, self._height)
        self._hues = [
            ((least_hue, settings.least_saturation, low[2]), (most_hue, *high[1:]))
            for least_hue, most_hue, (low, high) in (
                (settings.yellow_least_hue, settings.yellow_most_hue, YELLOW),
                (settings.blue_least_hue, settings.blue_most_hue, BLUE),
            )
        ]

    def locate(
        self, octaves: list[Image], colour: Image | None, profile: Profile, expected: Sequence[Box] = ()
    ) -> list[Plate]:
        """The paper takes each frame alone, so `expected` changes nothing."""
        settings, grey = self._settings, octaves[0]
        names = GREY_NAMES if colour is None else COLOUR_NAMES
        weights = max(settings.colour_weight + settings.texture_weight + settings.gradient_weight, 1)
        found = []
        for region in self.regions(octaves, colour, profile):
            profile.stage("corners", self._draw_corners)
            (left, top, right, bottom, background), log_posterior = self.posterior.sample(self._budget, self._seed)
            score = math.exp(min(log_posterior, 0) / weights)
            corners = self._in_frame(region, left, top), self._in_frame(region, right, bottom)
            (x, y), (far_x, far_y) = np.clip(corners, 0, grey.shape[::-1]).tolist()
            if score >= settings.least_score and far_x > x and far_y > y:
                box = x, y, far_x - x, far_y - y
                found.append(
                    (log_posterior + region.log_prior, upright_plate(box, score, names[background], self._budget))
                )
            profile.stage("sample")
        found.sort(key=lambda pair: -pair[0])
        likely = [plate for value, plate in found if math.exp(value - found[0][0]) >= settings.least_odds]
        plates = [likely[index] for index in distinct((plate.box for plate in likely), settings.most_plates)]
        profile.stage("choose", lambda: annotate(grey, plates))
        return plates

    def regions(self, octaves: list[Image], colour: Image | None, profile: Profile) -> Iterator[Region]:
        """Turns `posterior` to each candidate region in turn, the best peak's last."""
        settings = self._settings
        peaks = list(self._proposer.propose(octaves, profile))[: settings.peaks]
        for x, y, octave, rank in reversed(peaks):
            log_prior = settings.peak_weight * math.log(rank / peaks[0][3])
            for scale in range(settings.scales):
                step = _PLATE_WIDTH / settings.width_mean * 2 ** (octave + (scale + 0.5) / settings.scales)
                region = Region((x * 2**octave, y * 2**octave), step, log_prior)
                finest = max(0, min(octave, round(math.log2(step))))
                self._look_at(
                    self._cut(octaves[finest], region, finest), None if colour is None else self._cut(colour, region, 0)
                )
                yield region

    def _in_frame(self, region: Region, x: int, y: int) -> Point:
        centre_x, centre_y = region.centre
        return centre_x + region.step * (x - self._width / 2), centre_y + region.step * (y - self._height / 2)

    def _cut(self, image: Image, region: Region, octave: int) -> Image:
        """The region with a border of one pixel."""
        step = region.step / 2**octave
        # The warp counts from the centres of pixels, a region from their corners.
        left, top = (edge / 2**octave - step / 2 - 0.5 for edge in self._in_frame(region, 0, 0))
        warp = np.array([[step, 0, left], [0, step, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = self._width + 2, self._height + 2
        return np.asarray(cv2.warpAffine(image, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE), np.uint8)

    def _look_at(self, grey: Image, colour: Image | None) -> None:
        # The lettering at the peak says what light and dark are here.
        x, y = self._width // 2, self._height // 2
        half_width, half_height = round(self._settings.width_mean / 3), round(self._settings.height_mean / 4)
        mean, deviation = cv2.meanStdDev(grey[y - half_height : y + half_height, x - half_width : x + half_width])
        masks = colour_masks(grey if colour is None else colour, mean.item(), *self._hues)
        gain = min(_CONTRAST / max(deviation.item(), 1), _MOST_GAIN)
        cv2.addWeighted(grey, gain, grey, 0, 128 - gain * mean.item(), dst=grey)
        self.posterior.look_at(grey, masks)

    def _draw_corners(self) -> Image:
        weights = np.hstack(list(self.posterior.corner_weights))
        return (255 * np.sqrt(weights / weights.max())).astype(np.uint8)
