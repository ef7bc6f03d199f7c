"""Exposure for the plate rather than the scene. No I/O and no clock.

Controls take effect some frames late, so nothing here adds to the last command. Each frame is judged by the exposure
it really had, and gives the exposure that would have been right; lag then delays the answer but cannot make it swing.
An amount of exposure is shutter in milliseconds times gain.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lpedge.records import Box, Frame

PLATE_TARGET = 0.75  # of white, for the lighter of a plate's two tones
SCENE_TARGET = 0.40  # for the median of an empty lane, which puts a white plate near its own target
GAMMA = 2.0  # light is about level squared
TOLERANCE = 1.2  # a smaller error than this factor is left alone, so that a steady lane has a steady picture
PLATE_HOLD = 1.0  # seconds for which the last plate rules
METER_INTERVAL = 0.1
AMBIENT_SETTLING = 1.0  # seconds; slow enough to sit out a sweep of headlights
# Something bright has come but no plate is found: it may be burnt out, or too dark. Each is tried for SEARCH_STEP.
SEARCH_FACTORS = (1, 1, 1 / 4, 1, 4, 1, 1 / 16)
SEARCH_STEP = 0.3
_CLIPPED = 0.98  # of white
_PLATE_SHARE = 0.0005  # of the frame: a small plate or a lamp


class Exposure(NamedTuple):
    shutter_ms: float
    gain: float

    @property
    def amount(self) -> float:
        return self.shutter_ms * self.gain


@dataclass(frozen=True, slots=True)
class SensorLimits:
    shortest: Exposure
    longest: Exposure
    black: int = 0  # 16 and 235 in limited range
    white: int = 255

    def exposure(self, amount: float) -> Exposure:
        """Shutter first, up to its cap; only then gain, which brings noise."""
        shutter = min(max(amount / self.shortest.gain, self.shortest.shutter_ms), self.longest.shutter_ms)
        return Exposure(shutter, min(max(amount / shutter, self.shortest.gain), self.longest.gain))


class ExposureControl:
    """Give it every frame through `see_scene` and the plates through `see_plates`; apply `wanted`."""

    def __init__(self, limits: SensorLimits) -> None:
        self._limits = limits
        # How bright a plate would be from daylight and from the lamp, each as 1 / the exposure it alone would need.
        self._ambient: float | None = None
        self._lamp = 1 / limits.exposure(2 * limits.longest.shutter_ms * limits.shortest.gain).amount
        self._idle = 1 / self._lamp
        self._metered_at = self._plate_seen_at = self._search_began = -math.inf
        self._usual_clipping = 1.0
        self.wanted = limits.exposure(self._idle)
        self.plate_level: float | None = None  # of the last plate, 0 to 1
        self.plate_clipped: float | None = None  # the share of it that was burnt out

    def see_scene(self, frame: Frame, used: Exposure) -> None:
        now = frame.exposed_at
        if now - self._metered_at < METER_INTERVAL or now - self._plate_seen_at < PLATE_HOLD:
            return
        self._metered_at = now
        step = max(1, frame.pixels.shape[1] // 160)
        level, clipped = self._measure(frame.pixels[::step, ::step], 0.5)
        searched_for = now - self._search_began
        if searched_for < SEARCH_STEP * len(SEARCH_FACTORS):
            self.wanted = self._limits.exposure(self._idle * SEARCH_FACTORS[int(searched_for / SEARCH_STEP)])
            return
        self._follow_ambient(level, used)
        self.wanted = self._limits.exposure(self._idle)
        if _close(used.amount, self.wanted.amount):
            # Sky or a street lamp becomes usual, and so sets off one search at most.
            if clipped > 1.5 * self._usual_clipping + _PLATE_SHARE:
                self._search_began, self._usual_clipping = now, clipped
            self._usual_clipping = min(self._usual_clipping, clipped)

    def see_plates(self, frame: Frame, used: Exposure, plates: Sequence[Box]) -> None:
        """Steer by the widest plate, which is the nearest."""
        if not plates:
            return
        x, y, width, height = max(plates, key=lambda box: box[2])
        rows = slice(max(0, round(y + 0.2 * height)), max(0, round(y + 0.8 * height)))
        columns = slice(max(0, round(x + 0.1 * width)), max(0, round(x + 0.9 * width)))
        if not (middle := frame.pixels[rows, columns]).size:
            return
        level, clipped = self.plate_level, self.plate_clipped = self._measure(middle, 0.9)
        self._plate_seen_at, self._search_began = frame.exposed_at, -math.inf
        right = used.amount * _correction(level, PLATE_TARGET)
        if level >= _CLIPPED:  # by how much cannot be seen, so go by how much of it
            right = used.amount * (0.25 if clipped > 0.7 else 0.45)
        if not _close(right, self.wanted.amount):
            self.wanted = self._limits.exposure(right)
        # Only after dark can the lamp's share be told from the daylight's. The next vehicle then starts right.
        if level < _CLIPPED and self._ambient is not None and self._ambient * right < 0.25:
            self._lamp = 1 / right - self._ambient

    def _follow_ambient(self, level: float, used: Exposure) -> None:
        ambient = 1 / (used.amount * _correction(level, SCENE_TARGET)) * (2 if level >= _CLIPPED else 1)
        # At the start, and when blinded, there is nothing to be gained by going gently.
        if self._ambient is None or level > 2 * SCENE_TARGET:
            self._ambient = ambient
        self._ambient *= (ambient / self._ambient) ** (METER_INTERVAL / AMBIENT_SETTLING)
        # A plate shines back in the lamp's light, so however dark the lane, the exposure stops where the lamp's is.
        idle = self._limits.exposure(1 / (self._ambient + self._lamp)).amount
        if not _close(idle, self._idle):
            self._idle = idle

    def _measure(self, pixels: Any, quantile: float) -> tuple[float, float]:
        """The level at a quantile, and the share that is clipped."""
        black, span = self._limits.black, self._limits.white - self._limits.black
        below = np.bincount(pixels.ravel(), minlength=256).cumsum() / pixels.size
        level = (int(np.searchsorted(below, quantile)) - black) / span
        return min(max(level, 0.0), 1.0), float(1 - below[math.ceil(black + _CLIPPED * span) - 1])


def _correction(level: float, target: float) -> float:
    return (target / max(level, 0.01)) ** GAMMA


def _close(a: float, b: float) -> bool:
    return b / TOLERANCE < a < b * TOLERANCE
