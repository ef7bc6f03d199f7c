"""One frame, from pixels to the lane's outcome. No I/O and no thread, so benchmarks can drive it at full speed."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from lpedge.camera.motion import MotionGate
from lpedge.lane import Lane, LaneSettings, Moment, Outcome
from lpedge.records import Frame, Plate
from lpedge.service.clock import TimeOfDay
from lpedge.service.latency import Timings
from lpedge.service.search import Recognizes, search, window_around
from lpedge.store import Entry

GLANCE_S = 0.2  # between searches of a still picture whose vehicles need no more reading


@dataclass(frozen=True, slots=True)
class Step:
    frame: Frame
    plates: Sequence[Plate] | None  # None: the frame was not worth searching
    outcome: Outcome


class Pipeline:
    """Motion gate, recognizer and lane. Unless `paced`, the time is the frame's own stamp plus the work done on it."""

    def __init__(
        self,
        recognizer: Recognizes,
        settings: LaneSettings,
        lookup: Callable[[str], Sequence[Entry]],
        *,
        paced: bool = True,
    ) -> None:
        self.recognizer = recognizer
        self.settings = settings
        self.lane = Lane(settings, lookup)
        self.timings = Timings()
        self._paced = paced
        self._motion = MotionGate()
        self._searched_at = -math.inf
        self._last_plates: Sequence[Plate] = ()

    def configure(self, settings: LaneSettings) -> None:
        """Passages in progress carry on."""
        self.settings = settings
        self.lane.configure(settings)

    def step(self, frame: Frame, time_of_day: TimeOfDay, on_loop: bool | None = None) -> Step:
        began = time.monotonic()
        wanted = self._wants(frame, on_loop)
        gated = time.monotonic()
        if not wanted and self.lane.occupied:
            return Step(frame, None, Outcome())  # telling the lane of no plates would say that they had gone
        plates = search(self.recognizer, frame.pixels, self.settings.zone, self._last_plates) if wanted else None
        self._last_plates = plates or ()
        searched = time.monotonic()
        now = searched if self._paced else frame.exposed_at + searched - began
        height, width = frame.pixels.shape
        moment = Moment((width, height), frame.exposed_at, now, time_of_day.at(now), time_of_day.trusted, on_loop)
        outcome = self.lane.step(plates or (), moment)
        if wanted:
            self._searched_at = frame.exposed_at
            decided = time.monotonic()
            self.timings.add("camera", began - frame.exposed_at if self._paced else 0.0)
            self.timings.add("motion", gated - began)
            for stage, seconds in self.recognizer.profile.seconds.items():
                self.timings.add(stage, seconds)
            self.timings.add("lane", decided - searched)
        return Step(frame, plates, outcome)

    def replay(self, frames: Iterable[Frame], start: float | None = None) -> Iterator[Outcome]:
        """Every frame's outcome, then that of the end. A stamp of 0 counts as `start`, in seconds since 1970."""
        time_of_day = TimeOfDay(time.time() if start is None else start, "set by hand")
        for frame in frames:
            yield self.step(frame, time_of_day).outcome
        yield self.lane.flush()

    def in_zone(self, plate: Plate, frame: Frame) -> bool:
        """Until a zone is set, the whole picture counts."""
        height, width = frame.pixels.shape
        return self.settings.zone is None or self.settings.zone.holds(plate.box, (width, height))

    def _wants(self, frame: Frame, on_loop: bool | None) -> bool:
        height, width = frame.pixels.shape
        left, top, right, bottom = window_around(self.settings.zone, width, height)
        near_zone = Frame(frame.pixels[top:bottom, left:right], frame.exposed_at, frame.number)
        if self._motion.wants(near_zone, keep_awake=self.lane.needs_reading):
            return True
        return (self.lane.occupied or bool(on_loop)) and not 0 <= frame.exposed_at - self._searched_at < GLANCE_S
