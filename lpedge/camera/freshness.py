"""Tells a stream's current frames from its backlog, by comparing their time stamps with their arrival. No I/O."""

from __future__ import annotations

import math

MAX_LAG = 0.5  # seconds behind the stream's best, beyond which a frame is dropped
GIVE_UP_AFTER = 3.0  # seconds of nothing but late frames
CLOCK_DRIFT = 0.002  # by which the camera's clock may run slow


class Freshness:
    def __init__(self) -> None:
        self._least_delay = math.inf  # arrival less stamp: the two clocks' offset, plus the quickest journey
        self._stamp = -math.inf
        self._caught_up = False
        self._on_time_at = math.inf
        self.behind = False  # for so long that only reconnecting will clear the backlog

    def is_current(self, stamp: float, arrival: float) -> bool:
        step, self._stamp = stamp - self._stamp, stamp
        if step == 0:  # no usable stamps, so nothing can be told
            return True
        if step == math.inf:  # the first frame, whose stamp FFmpeg makes up
            return False
        if step < -MAX_LAG / 2:  # the camera's clock has started again
            self._least_delay, self._caught_up = math.inf, False
        self._least_delay += CLOCK_DRIFT * abs(step)
        lag = arrival - stamp - self._least_delay
        self._least_delay = min(self._least_delay, arrival - stamp)
        # What piled up while the stream was opened comes faster than it was filmed.
        self._caught_up = self._caught_up or lag > -0.1 * abs(step)
        if lag <= MAX_LAG:
            self._on_time_at = arrival
        self.behind = arrival - self._on_time_at > GIVE_UP_AFTER
        return self._caught_up and lag <= MAX_LAG
