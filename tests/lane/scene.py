"""Vehicles before a pinhole camera, as the plates that a recognizer would report."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from lpedge.lane import WHOLE_FRAME, Lane, LaneSettings, Moment
from lpedge.plate_text import silhouette
from lpedge.records import Plate
from lpedge.store import Entry

SIZE = (1280, 720)
FOCAL = 1300  # pixels
NOON = 1_799_064_000.0  # Monday 4 January 2027, 12:00 UTC
RESIDENT, STRANGER, NEIGHBOUR = "AB12CDE", "XY98ZTU", "AB12CDF"


def path(*points):
    """A value that runs straight between (time, value) points."""
    times, values = zip(*points, strict=True)
    return lambda time: float(np.interp(time, times, values))


def drive_up(start=0.0, far=12.0, near=4.0, seconds=3.0):
    return path((start, far), (start + seconds, near))


def at(value, *arguments):
    return value(*arguments) if callable(value) else value


def plate_at(x, y, width, height, text=RESIDENT, confidence=0.97, score=0.95, weakest=None):
    left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    corners = (left, top), (right, top), (right, bottom), (left, bottom)
    if text is None:
        return Plate((left, top, width, height), corners, score, "light", 0)
    characters = (weakest or confidence, *[0.999] * (len(text) - 1))
    return Plate((left, top, width, height), corners, score, "light", 0, text, confidence, characters)


@dataclass
class Car:
    """Each of the first five is a value or a function of time. Lengths are in metres from the camera."""

    text: object = RESIDENT
    distance: object = field(default_factory=drive_up)
    across: object = 1.0
    confidence: object = 0.97
    visible: object = True
    below: float = 0.6
    width: float = 0.52
    score: float = 0.95
    weakest: float | None = None
    jitter: float = 0.01
    distort: Callable = lambda time: (1.0, 1.0)  # of the box's width and height

    def plate(self, time, rng, size):
        if not at(self.visible, time):
            return None
        scale = FOCAL / at(self.distance, time) * size[0] / SIZE[0]
        wider, taller = self.distort(time)
        width = self.width * scale * wider * (1 + rng.gauss(0, self.jitter))
        height = self.width * 0.21 * scale * taller * (1 + rng.gauss(0, 2 * self.jitter))
        x = size[0] / 2 + at(self.across, time) * scale + rng.gauss(0, self.jitter / 2) * width
        y = size[1] / 2 + self.below * scale + rng.gauss(0, self.jitter) * height
        left, right = max(0, x - width / 2), min(size[0], x + width / 2)
        if right - left < 0.4 * width or y + height / 2 > size[1]:
            return None
        text = at(self.text, time) if left > 0 and right < size[0] else None
        return plate_at(
            (left + right) / 2, y, right - left, height, text, at(self.confidence, time), self.score, self.weakest
        )


def between(start, end):
    return lambda time: start <= time < end


def outside(start, end):
    return lambda time: not start <= time < end


class Gate:
    """A lane, its list, and all that it has said."""

    def __init__(self, *entries, fps=10, seed=0, **settings):
        self.entries = [entry if isinstance(entry, Entry) else Entry(entry) for entry in entries]
        self.settings = LaneSettings(**{"zone": WHOLE_FRAME, **settings})
        ids = (f"id{number}" for number in itertools.count())
        self.lane = Lane(self.settings, self._lookup, lambda: next(ids))
        self.fps, self.rng = fps, random.Random(seed)
        self.time, self.size, self.lag, self.clock_trusted, self.loop = 0.0, SIZE, 0.01, True, None
        self.events, self.openings, self.pictured = [], [], set()

    def _lookup(self, plate):
        return [entry for entry in self.entries if silhouette(entry.plate) == silhouette(plate)]

    def configure(self, **changes):
        self.settings = replace(self.settings, **changes)
        self.lane.configure(self.settings)

    def run(self, until, *cars):
        while self.time < until:
            self.show(*filter(None, (car.plate(self.time, self.rng, self.size) for car in cars)))
        return self

    def show(self, *plates):
        now = self.time + self.lag
        moment = Moment(self.size, self.time, now, NOON + now, self.clock_trusted, at(self.loop, self.time))
        self._take(self.lane.step(plates, moment))
        self.time += 1 / self.fps

    def finish(self):
        self._take(self.lane.flush())
        return self

    def _take(self, outcome):
        self.pictured |= set(outcome.portraits)
        assert all(event.passage in self.pictured for event in outcome.events), "an event without a picture"
        assert {opening.id for opening in outcome.openings} <= {event.id for event in outcome.events}
        self.pictured -= set(outcome.ended)
        self.events += outcome.events
        self.openings += outcome.openings

    @property
    def opened(self):
        return [opening.plate for opening in self.openings]

    @property
    def opened_at(self):
        (opening,) = self.openings
        return opening.exposed_at

    @property
    def reasons(self):
        return [event.reason for event in self.events]
