"""How the plates in view stand to one another: which share a vehicle, which is ahead, which is on the loop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum, auto
from itertools import permutations

from lpedge.lane.pose import Course
from lpedge.lane.settings import Thresholds
from lpedge.lane.track import Track

_VEHICLE_FRONT = 5.0  # plate widths within which two pieces of lettering can be on one vehicle
# Within these, two plates moved as one. A vehicle a car's length behind another advances a third less than it.
_SAME_ADVANCE = 0.15
_NOISE = 0.06  # in a difference of two advances
_SAME_OFFSET = 0.25  # plate widths
_FEWEST_CHARACTERS = 3
_LOOP_LAG = 5.0  # seconds between a vehicle's last visible movement and the loop that it set off


class Relation(Enum):
    ONE_VEHICLE = auto()
    ABREAST = auto()
    APART = auto()
    UNKNOWN = auto()


def relation(track: Track, other: Track, course: Course, limits: Thresholds) -> Relation:
    """Lettering on one vehicle keeps its place and size relative to the plate; a queue does not."""
    if other not in track.beside:
        return Relation.UNKNOWN
    (was, other_was), now, other_now = track.beside[other], track.pose, other.pose
    advance, other_advance = course.advance(was, now), course.advance(other_was, other_now)
    larger, difference = max(abs(advance), abs(other_advance)), abs(advance - other_advance)
    drift = math.dist(was.offset(other_was), now.offset(other_now))
    gap = now.distance(other_now)
    if difference > _NOISE + _SAME_ADVANCE * larger:
        return Relation.APART
    if larger >= limits.together and difference <= _SAME_ADVANCE * larger and drift <= _SAME_OFFSET * max(1, gap / 4):
        if gap <= _VEHICLE_FRONT:
            return Relation.ONE_VEHICLE
        # Plates that grow alike are equally far away. Seen from the side, a whole queue moves alike.
        return Relation.ABREAST if course.growth else Relation.APART
    return Relation.UNKNOWN if gap <= _VEHICLE_FRONT else Relation.APART


def join_companions(seen: Sequence[Track], course: Course, limits: Thresholds) -> None:
    """Puts a vehicle's badges and lettering into its plate's passage, so that they get no pulse of their own."""
    plates = [track for track in seen if track.last.whole and track.is_plate(limits)]
    for track, other in permutations(plates, 2):
        if other not in track.beside:
            track.beside = {known: poses for known, poses in track.beside.items() if known.in_view}
            track.beside[other] = track.pose, other.pose
        follows = other.passage.opening is not None or (other.readings.agreed and not track.readings.agreed)
        may_join = follows and track.passage.opening is None and track.passage is not other.passage
        if may_join and relation(track, other, course, limits) is Relation.ONE_VEHICLE:
            track.passage = other.passage


def holds_back(other: Track, track: Track, course: Course, limits: Thresholds) -> bool:
    """Whether a pulse for `track` would really open the gate for `other`."""
    if other.passage is track.passage or not other.in_zone or not other.was_plate(limits):
        return False
    served = other.passage.opening is not None
    # A sign or a parked car never drove up, and neither hides anybody. One that backed off a little still waits.
    drove_up = served or other.motion.approached_at > -math.inf
    if not drove_up or other.motion.direction(other.seen_at, limits) in ("departing", "crossing"):
        return False
    # Having stopped is not known until some time after; a plate that is still well inside the picture has not left.
    leaving = served or not (other.stood(limits) or other.last.clear_of_edges)
    if track.seen_at - other.seen_at > (limits.hold_leaving if leaving else limits.hold):
        return False
    # Until the two have moved apart or as one, this may be more lettering on the vehicle that has had its pulse.
    undecided = served and relation(track, other, course, limits) is Relation.UNKNOWN
    return undecided or _is_ahead(other, track, course, limits)


def is_trim(track: Track, tracks: Sequence[Track], limits: Thresholds) -> bool:
    """Whether the track is most likely a lamp or a logo: it is illegible, and came with a plate that was read."""
    readings = track.readings
    if readings.agreed or (len(readings.text) >= _FEWEST_CHARACTERS and readings.confidence >= limits.legible):
        return False
    return any(
        other.readings.agreed
        and other.first_seen_at <= track.seen_at + limits.occlusion
        and other.motion.moved_at >= track.first_seen_at - limits.occlusion
        for other in tracks
    )


def _is_ahead(other: Track, track: Track, course: Course, limits: Thresholds) -> bool:
    if other.passage is track.passage:
        return False
    if relation(track, other, course, limits) in (Relation.ONE_VEHICLE, Relation.ABREAST):
        return False
    lead = course.lead(other.pose, track.pose)
    # What stood while `track` drove is another vehicle. Else what cannot be read may be this one's own lamp or logo.
    if other.readings.agreed or other.motion.still_for(track.motion.moved_at) >= limits.rest:
        return lead >= limits.ahead
    return lead >= limits.ahead_unread and len(other.readings.text) >= _FEWEST_CHARACTERS


class Loop:
    """The loop detector says that something is on it, but not what."""

    def __init__(self) -> None:
        self.state: bool | None = None
        self._was_off = False
        self._came_on_at = -math.inf
        self._explained = False  # by a vehicle that moved, even if its plate has since gone below the picture

    def update(self, state: bool | None, time: float) -> None:
        if state and self._was_off:
            self._came_on_at, self._explained = time, False
        if state is not None:
            self._was_off = not state
        self.state = state

    def vehicle(self, tracks: Sequence[Track], time: float, course: Course, limits: Thresholds) -> Track | None:
        """The track that is on the loop: the foremost of those that can have set it off."""
        if not self.state:
            return None
        plates = [track for track in tracks if track.last_in_zone and track.is_plate(limits)]
        candidates = [track for track in plates if track.motion.moved_at > self._came_on_at - _LOOP_LAG]
        self._explained = self._explained or bool(candidates)
        if not self._explained:
            candidates = [track for track in plates if track.motion.still_for(self._came_on_at) < limits.parked]
        waiting = [track for track in candidates if track.in_zone and time - track.seen_at <= limits.hold]
        waiting = [track for track in waiting if track.is_vehicle] or waiting
        read = [track for track in waiting if track.readings.agreed]
        waiting = [
            one for one in waiting if one in read or all(_is_ahead(one, plate, course, limits) for plate in read)
        ]
        return max(waiting, key=lambda track: course.lead(track.pose, waiting[0].pose), default=None)
