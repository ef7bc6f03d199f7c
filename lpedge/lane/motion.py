"""Whether a plate really moves, and which way.

A parked car's box jitters for hours, so any test is in effect run a million times. A stretch of sightings counts as
driving only if its first, middle and last thirds lie in order, which a box snapping between two fits does not do; if
the advance is large against the jitter measured on this very plate; and if the plate kept its shape, which glare or
a passer-by uncovering it does not. Stretches from three frames to twenty seconds catch fast cars and creeping ones.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

from lpedge.lane.pose import Course, Pose
from lpedge.lane.settings import Thresholds
from lpedge.records import Direction

_THIRDS = (1, 2, 3, 4, 6, 9, 14, 20, 30, 45, 70, 100, 150, 225, 340)  # sightings in a third of each stretch tried
_SAMPLED = 9  # at most this many of a third are looked at
_LONGEST_STRETCH = 20.0  # seconds; anything slower is dusk or frost, not driving
_MIDDLE = (0.2, 0.8)  # the part of the advance that most of the middle third must have made
# The relative change of height that goes with one of width, and how clearly a plate that may be parked must show it.
_LEAST_TALLER, _LEAST_TALLER_STRICTLY, _MOST_TALLER = 0.4, 0.6, 3.0
_HEIGHT_SIGMAS = 3.0
_DISTORTION = 0.15  # a change of width alone by this much,
_DISTURBANCE = 0.5  # after which no change of size is believed for this many seconds
_CROSSING = 2.0  # plate widths sideways
_ARROW_SLOPE = 1.5  # sideways per forward, 56 degrees, up to which a plate follows the arrow


class _Jitter:
    """How far each pose strays from the line between its neighbours: noise, whatever the speed."""

    _MEMORY = 60
    _WORST = 0.10  # so that one wild box does not blind the test

    def __init__(self, assumed: float, weight: int) -> None:
        self._variance = assumed**2
        self._weight = weight
        self._poses: deque[Pose] = deque(maxlen=3)

    @property
    def sigma(self) -> float:
        return math.sqrt(self._variance)

    def error(self, third: int) -> float:
        """Of a difference of two medians, each of which has about 1.3 times the variance of a mean."""
        return self.sigma * math.sqrt(2.6 / min(third, _SAMPLED))

    def add(self, pose: Pose, change: Callable[[Pose, Pose], float]) -> None:
        self._poses.append(pose)
        if len(self._poses) == 3:
            before, middle, after = self._poses
            stray = min(abs(change(before.toward(after, middle.time), middle)), self._WORST)
            self._weight = min(self._weight + 1, self._MEMORY)
            self._variance += (stray**2 / 1.5 - self._variance) / self._weight  # the line has noise of its own

    def interrupt(self) -> None:
        self._poses.clear()


class Motion:
    def __init__(self, born: float, limits: Thresholds) -> None:
        self.heading: Direction = "unknown"  # of the last movement, however long ago
        self.moved_at = -math.inf
        self.approached_at = -math.inf
        self._born = born
        self._poses: list[Pose] = []
        self._count = 0
        self._second: list[Pose] = []
        self._jitter = _Jitter(limits.assumed_jitter, weight=2)  # from frame to frame
        self._height_jitter = _Jitter(limits.assumed_jitter, weight=2)
        self._disturbed_at = -math.inf
        self._wander = _Jitter(0.0, weight=0)  # from second to second while it stands, as light changes

    def add(self, pose: Pose, course: Course, limits: Thresholds) -> None:
        if self._poses and pose.time - self._poses[-1].time > limits.occlusion:
            self._interrupt()
        self._poses.append(pose)
        self._count += 1
        while pose.time - self._poses[0].time > _LONGEST_STRETCH:
            del self._poses[0]
        self._jitter.add(pose, course.advance)
        self._height_jitter.add(pose, lambda start, end: end.log_height - start.log_height)
        self._measure_wander(pose, course, limits)
        for third in _THIRDS:
            if 3 * third > len(self._poses):
                return
            if self._count % (1 + third // _SAMPLED) == 0 and (heading := self._judge(third, course, limits)):
                if (self.heading, heading) != ("departing", "crossing"):  # turning off does not undo leaving
                    self.heading = heading
                self.moved_at = pose.time
                if heading == "approaching":
                    self.approached_at = pose.time
                del self._poses[: -max(third, 2)]  # spent evidence must not outvote what the vehicle does next
                return

    def rests(self, time: float, limits: Thresholds) -> bool:
        return self.still_for(time) >= limits.rest

    def still_for(self, time: float) -> float:
        return time - max(self.moved_at, self._born)

    def direction(self, time: float, limits: Thresholds) -> Direction:
        return "standing" if self.rests(time, limits) else self.heading

    def arrived(self, time: float, limits: Thresholds) -> bool:
        """A vehicle that drove up and then swung across the picture has arrived once it stops."""
        toward = self.heading == "approaching" or (self.heading == "crossing" and self.rests(time, limits))
        return toward and time - self.approached_at <= limits.arrival_lasts

    def inherit(self, earlier: Motion) -> None:
        """Takes over what an earlier track of the same plate had shown."""
        if self.heading == "unknown":
            self.heading, self.moved_at, self.approached_at = earlier.heading, earlier.moved_at, earlier.approached_at
            self._born = earlier._born

    def _interrupt(self) -> None:
        self._poses.clear()
        self._second.clear()
        for jitter in (self._jitter, self._height_jitter, self._wander):
            jitter.interrupt()

    def _measure_wander(self, pose: Pose, course: Course, limits: Thresholds) -> None:
        if not self.rests(pose.time, limits):
            self._second.clear()
            self._wander.interrupt()
            return
        self._second.append(pose)
        if pose.time - self._second[0].time >= 1:
            self._wander.add(Pose.typical(self._second), course.advance)
            self._second.clear()

    def _judge(self, third: int, course: Course, limits: Thresholds) -> Direction | None:
        stretch = self._poses[-3 * third :]
        stride = math.ceil(third / _SAMPLED)
        first, last = Pose.typical(stretch[:third:stride]), Pose.typical(stretch[-third::stride])
        advance, sideways = course.advance(first, last), course.sideways(first, last)
        error = self._jitter.error(third)
        per_width = limits.growth_per_width_sideways if course.growth else limits.advance_per_width / _ARROW_SLOPE
        if abs(advance) < per_width * sideways:
            surely = sideways >= _CROSSING and abs(advance) + 2 * error < per_width * sideways
            # Close by, a plate seen ever more from the side gains only in height.
            foreshortened = course.growth * (last.log_height - first.log_height) >= 2 * per_width * sideways
            return "crossing" if surely and not foreshortened else None

        resting = self.rests(stretch[-1].time, limits)
        # A box that swells around a still plate moves its centre by half its growth at most.
        in_place = first.distance(last) < limits.shift * abs(advance)
        if third == 1 and (resting or in_place):  # three frames are enough only for a vehicle at speed
            return None
        if course.growth and not self._kept_its_shape(first, last, third, strictly=resting or in_place):
            return None
        needed = limits.advance_in_place if in_place else limits.advance
        if resting:
            needed = max(needed * limits.advance_from_rest, limits.sigmas * math.sqrt(2) * self._wander.sigma)
        if abs(advance) < max(needed, limits.sigmas * error):
            return None
        middle = stretch[third : 2 * third : stride]
        if 2 * sum(_MIDDLE[0] <= course.advance(first, pose) / advance <= _MIDDLE[1] for pose in middle) <= len(middle):
            return None
        return "approaching" if advance > 0 else "departing"

    def _kept_its_shape(self, first: Pose, last: Pose, third: int, strictly: bool) -> bool:
        wider, taller = last.log_width - first.log_width, last.log_height - first.log_height
        now = self._poses[-1].time
        least = _LEAST_TALLER_STRICTLY if strictly else _LEAST_TALLER
        if wider and least <= taller / wider <= _MOST_TALLER:
            sure = not strictly or abs(taller) >= _HEIGHT_SIGMAS * self._height_jitter.error(third)
            return sure and now - self._disturbed_at > _DISTURBANCE
        # Something is passing before it. Over a few frames, chance could make the height seem to follow the width.
        if third >= 2 and abs(wider) - abs(taller) >= _DISTORTION and abs(taller) < _LEAST_TALLER * abs(wider) / 2:
            self._disturbed_at = max(self._disturbed_at, last.time)
        return False
