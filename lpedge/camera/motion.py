"""Which frames are worth searching for plates. No I/O and no clock: time comes with the frame."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpedge.records import Frame

SAMPLES_ACROSS = 320  # the frame is thinned to about this many columns
CELL = 4  # samples averaged each way, which divides the noise by 4
MIN_CHANGE = 6  # grey levels by which a cell must move, however quiet the sensor
NOISE_FACTOR = 9  # or this many times the cells' median change, which is 6 standard deviations
MIN_CELLS = 2


class MotionGate:
    """Wakes on any change in the picture, and stays awake for `hold` seconds after it.

    A frame is compared with the one that last woke the gate, not with its neighbour, so the slowest creep adds up.
    While asleep it looks every `interval` seconds, and lets a frame through every `patrol` seconds regardless, so
    that a plate which arrived unseen is still found.
    """

    def __init__(self, hold: float = 1.0, interval: float = 0.06, patrol: float = 1.0) -> None:
        self._hold, self._interval, self._patrol = hold, interval, patrol
        self._reference: Any = None
        self._awake_until = self._looked_at = self._passed_at = -math.inf

    def wants(self, frame: Frame, keep_awake: bool = False) -> bool:
        """Whether to search this frame. Call it for every frame, with `keep_awake` while a vehicle is in view."""
        now = frame.exposed_at
        moved = False
        if not 0 <= now - self._looked_at < self._interval:
            self._looked_at = now
            moved = self._changed(frame.pixels)
        if moved or keep_awake:
            self._awake_until = now + self._hold
        if now > self._awake_until and 0 <= now - self._passed_at < self._patrol:
            return False
        self._passed_at = now
        return True

    def _changed(self, pixels: Any) -> bool:
        cells = _cells(pixels)
        if self._reference is not None and self._reference.shape == cells.shape and cells.size:
            change = np.abs(cells - self._reference)
            if np.count_nonzero(change > MIN_CHANGE * CELL**2) < MIN_CELLS:
                return False  # as on nearly every look at an empty lane, which so saves the median
            change = change / CELL**2
            typical = float(np.median(change[::3, ::3]))
            # Capped, or a lorry that fills the picture would pass for noise.
            limit = min(max(MIN_CHANGE, NOISE_FACTOR * typical), 4 * MIN_CHANGE)
            if np.count_nonzero(change > limit) < MIN_CELLS:
                return False
        self._reference = cells
        return True


def _cells(pixels: Any) -> Any:
    """Local sums of a sixteenth or so of the pixels."""
    height, width = pixels.shape
    step = max(1, round(width / SAMPLES_ACROSS))
    rows, columns = (size // (CELL * step) * CELL * step for size in (height, width))
    samples = pixels[:rows:step, :columns:step].astype(np.int16)
    strips: Any = sum(samples[row::CELL] for row in range(CELL))
    return sum(strips[:, column::CELL] for column in range(CELL))
