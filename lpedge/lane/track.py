"""One plate followed from frame to frame, and the passage that it belongs to."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from lpedge.lane.access import Verdict
from lpedge.lane.motion import Motion
from lpedge.lane.pose import Course, Pose
from lpedge.lane.readings import Readings
from lpedge.lane.settings import Thresholds
from lpedge.records import Plate

_FEWEST_SIGHTINGS = 3
_LONGEST_GUESS = 0.5  # seconds for which a hidden plate is taken to keep its speed


class Sighting(NamedTuple):
    plate: Plate
    pose: Pose
    key: str  # its text, comparable; empty if it has none
    whole: bool  # not cut by the frame's edge
    clear_of_edges: bool  # by half its own width, so that if it vanishes it is hidden, not gone
    in_zone: bool


class Served(NamedTuple):
    """A vehicle that had its pulse just before a restart."""

    plate: str
    passage: str
    opening: str
    reason: str


@dataclass(eq=False, slots=True)
class Passage:
    """One visit of one vehicle. Several tracks share it when a track breaks, or a vehicle carries more lettering."""

    id: str
    opening: str | None = None  # the id of its one pulse
    retry_delay: float = 0.0
    retry_at: float = -math.inf
    logged: set[tuple[str, str]] = field(default_factory=set)  # reason and text of its events


class Track:
    def __init__(self, first: Sighting, passage: Passage, limits: Thresholds) -> None:
        self.passage = passage
        self.readings = Readings()
        self.motion = Motion(first.pose.time, limits)
        self.first_seen_at = first.pose.time
        self.last = first
        self.last_in_zone: Sighting | None = None
        self.in_zone = False
        self.in_view = True
        self.identified = False  # it has been compared with the earlier tracks of its text
        self.resumed_after = 0.0  # seconds since the earlier track of its passage drove out of sight
        self.refusal = Verdict(False, "")  # why it had no pulse when last in the zone
        self.refused_at = first.pose.time  # since when that has been the reason
        self.beside: dict[Track, tuple[Pose, Pose]] = {}  # its pose and the other's, when first seen with another
        self._first_poses: list[Pose] = []
        self._poses: deque[Pose] = deque(maxlen=5)
        self._scores: deque[float] = deque(maxlen=15)

    def see(self, sighting: Sighting, course: Course, limits: Thresholds) -> None:
        # Two sightings running, so that a box in the next lane cannot jitter over the line.
        self.in_zone = sighting.in_zone and self.last.in_zone
        if self.in_zone:
            self.last_in_zone = sighting
        self.last, self.in_view = sighting, True
        self._poses.append(sighting.pose)
        self._scores.append(sighting.plate.score)
        if sighting.whole:  # a plate sliding into the picture grows without coming any nearer
            if len(self._first_poses) < _FEWEST_SIGHTINGS:
                self._first_poses.append(sighting.pose)
            self.motion.add(sighting.pose, course, limits)
            self.readings.add(sighting.plate, sighting.pose.time, limits)

    @property
    def seen_at(self) -> float:
        return self.last.pose.time

    @property
    def first_pose(self) -> Pose:
        return Pose.typical(self._first_poses or self._poses)

    @property
    def pose(self) -> Pose:
        """Where it is, or was last, with the jitter taken out."""
        return Pose.typical(list(self._poses)[-_FEWEST_SIGHTINGS:])

    @property
    def is_vehicle(self) -> bool:
        """It has been read or has moved, which a sign or a fence has not."""
        return bool(self.readings.agreed) or self.motion.heading != "unknown"

    def expected(self, time: float, limits: Thresholds) -> Pose:
        if self.stood(limits):
            return self.pose
        if len(self._poses) == 1:
            return self.last.pose
        recent = (pose for pose in list(self._poses)[:-2] if self.seen_at - pose.time <= _LONGEST_GUESS / 2)
        return next(recent, self._poses[-2]).toward(self.last.pose, min(time, self.seen_at + _LONGEST_GUESS))

    def stood(self, limits: Thresholds) -> bool:
        """It was at rest when last seen."""
        return self.motion.rests(self.seen_at, limits)

    def is_plate(self, limits: Thresholds) -> bool:
        """It is more than a flicker, and the detector believes in it."""
        return len(self._scores) >= _FEWEST_SIGHTINGS and median(self._scores) >= limits.score

    def was_plate(self, limits: Thresholds) -> bool:
        """Likewise, or it has been acted on: a plate's last sightings before it is hidden are often poor."""
        return self.is_plate(limits) or bool(self.readings.agreed and self.passage.logged)
