"""Assigns each frame's plates to tracks, and remembers tracks that have gone so that they can be found again."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from lpedge.lane.motion import Motion
from lpedge.lane.pose import Course, Pose
from lpedge.lane.settings import Thresholds
from lpedge.lane.track import Passage, Served, Sighting, Track
from lpedge.plate_text import comparable, nearly_same

_SAME_PLACE = 0.5  # plate widths
_SAME_SIZE = 0.2
# How fast a plate may stray from where it was expected: plate widths, and relative size, per second. Its text
# vouches for a longer leap.
_STRAY, _STRAY_WITH_TEXT = (8.0, 0.6), (25.0, 2.0)
_LONGEST_STRAY = 0.3  # seconds
_RESUMED_WITHIN = 2.0  # plate widths, for a new track to take over the arrival of a lost one
_TURNING_ROUND = 3.0  # seconds out of sight
_MISREAD_MEMORY = 5.0  # seconds after which a text one character off is another vehicle's
_MOST_IN_VIEW, _MOST_REMEMBERED = 32, 64


class Tracker:
    def __init__(self, new_id: Callable[[], str]) -> None:
        self.tracks: list[Track] = []
        self._new_id = new_id
        self._recalled: dict[str, Passage] = {}
        self._first_frame_at = math.inf

    def recall(self, served: Iterable[Served]) -> None:
        for plate, passage, opening, reason in served:
            key = comparable(plate)
            self._recalled[key] = Passage(passage, opening, logged={(reason, key)})

    def expire(self, time: float, limits: Thresholds) -> list[Track]:
        """Returns the tracks that have just gone out of view."""
        self._first_frame_at = min(self._first_frame_at, time)
        gone = [track for track in self.tracks if track.in_view and time - track.seen_at > limits.occlusion]
        for track in gone:
            track.in_view = False
            track.beside.clear()
        remembered = [track for track in self.tracks if not track.in_view and _worth_remembering(track, time, limits)]
        # A busy road beyond the zone must not push out the vehicles that have had their pulse.
        remembered.sort(key=lambda track: (track.passage.opening is not None, track.seen_at))
        self.tracks = [track for track in self.tracks if track.in_view] + remembered[-_MOST_REMEMBERED:]
        return gone

    def update(self, sightings: Sequence[Sighting], course: Course, limits: Thresholds) -> list[Track]:
        """Returns the tracks seen in this frame."""
        pairs = [
            (cost, index, track)
            for index, sighting in enumerate(sightings)
            for track in self.tracks
            if (cost := _cost(track, sighting, limits)) is not None
        ]
        assigned: dict[int, Track] = {}
        for _, index, track in sorted(pairs, key=lambda pair: pair[0]):
            if index not in assigned and track not in assigned.values():
                assigned[index] = track
        for index, sighting in enumerate(sightings):
            if index in assigned:
                if _may_be_another_plate(assigned[index], sighting, limits):
                    assigned[index].motion = Motion(sighting.pose.time, limits)
            elif sum(track.in_view for track in self.tracks) < _MOST_IN_VIEW:
                assigned[index] = self._start(sighting, limits)
            else:
                continue
            assigned[index].see(sighting, course, limits)
        for track in assigned.values():
            if track.readings.certain and not track.identified:
                self._identify(track, course, limits)
            if track.resumed_after >= _TURNING_ROUND and track.motion.heading == "departing":
                track.passage, track.resumed_after = Passage(self._new_id()), 0.0  # it went in, and now comes out
        return list(assigned.values())

    def _start(self, sighting: Sighting, limits: Thresholds) -> Track:
        track = Track(sighting, Passage(self._new_id()), limits)
        for other in self.tracks:
            # Two vehicles cannot be in one place, so this is a known plate that is now read differently.
            if other.in_view and _coincide(other.expected(sighting.pose.time, limits), sighting.pose):
                track.passage = other.passage
                if other.stood(limits):
                    track.motion.inherit(other.motion)
                break
        self.tracks.append(track)
        return track

    def _identify(self, track: Track, course: Course, limits: Thresholds) -> None:
        """Joins a newly read track to the passage of an earlier one, unless the vehicle has left and come back."""
        track.identified = True
        recalled = self._recalled.pop(track.readings.key, None)
        if recalled and track.first_seen_at - self._first_frame_at <= limits.occlusion:  # it has been there all along
            track.passage = recalled
        twins = [other for other in self.tracks if other is not track and _same_plate(track, other, course, limits)]
        if not twins:
            return
        twin = max(twins, key=lambda other: other.seen_at)
        if _has_returned(track, twin, course, limits):
            self.tracks = [other for other in self.tracks if other.in_view or other not in twins]
            return
        if track.passage.opening is None:
            track.passage = twin.passage
            if not twin.stood(limits):
                track.resumed_after = track.first_seen_at - twin.seen_at
        continues = twin.seen_at < track.first_seen_at and twin.pose.distance(track.first_pose) <= _RESUMED_WITHIN
        if continues and twin.readings.key == track.readings.key:
            track.motion.inherit(twin.motion)


def _worth_remembering(track: Track, time: float, limits: Thresholds) -> bool:
    memory = limits.memory_at_rest if track.stood(limits) else limits.memory
    return time - track.seen_at <= memory and track.was_plate(limits)


def _coincide(first: Pose, second: Pose) -> bool:
    return first.distance(second) <= _SAME_PLACE and abs(first.log_width - second.log_width) <= _SAME_SIZE


def _is_sure(sighting: Sighting, limits: Thresholds) -> bool:
    return bool(sighting.key) and (sighting.plate.confidence or 0) >= limits.confidence


def _cost(track: Track, sighting: Sighting, limits: Thresholds) -> float | None:
    """How badly the sighting fits the track, or None if it cannot be the same plate."""
    if not track.in_view and not track.stood(limits):
        return None
    key, pose = track.readings.key, sighting.pose
    same_text = bool(key) and sighting.key == key
    if not same_text and _is_sure(sighting, limits) and track.readings.agreed:  # noqa: SIM102
        if not (track.in_view and nearly_same(sighting.key, key)):
            return None
    expected = track.expected(pose.time, limits)
    reach, growth = _SAME_PLACE, _SAME_SIZE
    # Only its own text can draw a standing plate from its place: else a passing one would lend it an arrival.
    if track.in_view and (same_text or not track.stood(limits)):
        elapsed = min(pose.time - track.seen_at, _LONGEST_STRAY)
        speed, growth_rate = _STRAY_WITH_TEXT if same_text else _STRAY
        reach, growth = reach + speed * elapsed, growth + growth_rate * elapsed
    distance, size_change = expected.distance(pose), abs(expected.log_width - pose.log_width)
    if distance > reach or (size_change > growth and sighting.whole and track.last.whole):
        return None
    return distance + 3 * size_change + (0 if same_text else 1) + (0 if track.in_view else 0.5)


def _may_be_another_plate(track: Track, sighting: Sighting, limits: Thresholds) -> bool:
    """A leap onto a new text. Whatever moved before it may have been another vehicle."""
    return (
        _is_sure(sighting, limits)
        and sighting.key not in (track.last.key, *track.readings.agreed)
        and not _coincide(track.expected(sighting.pose.time, limits), sighting.pose)
    )


def _same_plate(track: Track, other: Track, course: Course, limits: Thresholds) -> bool:
    key = track.readings.key
    if key in other.readings.agreed or key == other.readings.key:
        return True
    # A fleet's plates differ by one character too, but those are seen together or one behind the other.
    return (
        nearly_same(key, other.readings.key)
        and 0 < track.first_seen_at - other.seen_at <= _MISREAD_MEMORY
        and not _is_further_back(track, other, course, limits)
    )


def _is_further_back(track: Track, earlier: Track, course: Course, limits: Thresholds) -> bool:
    # A plate that is visible over a short stretch only cannot come back much further away than it left.
    covered = course.advance(earlier.first_pose, earlier.pose)
    needed = limits.returned if earlier.stood(limits) else min(limits.returned, max(covered / 2, limits.advance))
    return course.advance(track.first_pose, earlier.pose) > needed


def _has_returned(track: Track, earlier: Track, course: Course, limits: Thresholds) -> bool:
    if track.first_seen_at - earlier.seen_at <= limits.occlusion:
        return False
    drove_off = earlier.motion.direction(earlier.seen_at, limits) in ("departing", "crossing")
    return drove_off or _is_further_back(track, earlier, course, limits)
