"""The rules of the gate, applied frame by frame."""

from __future__ import annotations

import math
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from lpedge.lane.access import Lookup, Verdict, judge
from lpedge.lane.geometry import WHOLE_FRAME
from lpedge.lane.motion import Motion
from lpedge.lane.pose import Course, Pose
from lpedge.lane.settings import LaneSettings
from lpedge.lane.track import Served, Sighting, Track
from lpedge.lane.tracker import Tracker
from lpedge.lane.traffic import Loop, holds_back, is_trim, join_companions
from lpedge.plate_text import comparable
from lpedge.records import Decision, Event, Opening, Plate

# Refusals that the next frames usually lift. They are logged only if they last, or if the vehicle leaves with one.
NOT_READ = ("unread", "uncertain_read")
NOT_HERE = ("not_arrived", "departing", "crossing", "not_on_loop", "loop_unknown")
_MOST_REFUSALS = 12  # logged for one passage
_BETTER_PORTRAIT = 1.2


@dataclass(frozen=True, slots=True)
class Moment:
    """All that the lane is told of the world besides the plates."""

    size: tuple[int, int]  # the frame's width and height
    exposed_at: float  # monotonic seconds
    now: float  # monotonic seconds
    wall_time: float  # seconds since 1970 at `now`
    clock_trusted: bool = True
    on_loop: bool | None = None  # None: there is no loop detector, or its state is not known


@dataclass(frozen=True, slots=True)
class Outcome:
    openings: tuple[Opening, ...] = ()  # send these first; each has the id of one of the events
    events: tuple[Event, ...] = ()
    # Passages whose best picture so far is this frame. An event can come after its vehicle has gone (never read,
    # never arrived), so keep a copy of the frame for each of these, and drop it when the passage is in `ended`.
    portraits: tuple[str, ...] = ()
    ended: tuple[str, ...] = ()  # passages that will have no event after those above


class Lane:
    """One lane's vehicles and decisions. Not thread-safe: call everything from the loop's thread."""

    def __init__(
        self, settings: LaneSettings, lookup: Lookup, new_id: Callable[[], str] = lambda: str(uuid.uuid4())
    ) -> None:
        """`lookup` gives the list's entries that look like a plate: `lpedge.store.LiveList.lookup`."""
        self._settings = settings
        self._lookup = lookup
        self._new_id = new_id
        self._tracker = Tracker(new_id)
        self._loop = Loop()
        self._moment = Moment((1, 1), -math.inf, -math.inf, 0.0)
        self._portraits: dict[str, float] = {}  # for each passage in view, how good its best picture is

    def step(self, plates: Sequence[Plate], moment: Moment) -> Outcome:
        """Takes every plate of one fresh frame, from `recognize`. Pass no plates for a frame skipped as idle."""
        if moment.exposed_at <= self._moment.exposed_at:  # a frame given twice is no second witness
            return Outcome()
        self._moment = moment
        limits = self._settings.thresholds
        course = Course(self._settings.approach, moment.size, limits.advance_per_width)
        self._loop.update(None if self._settings.loop == "none" else moment.on_loop, moment.exposed_at)

        events = self._last_words(self._tracker.expire(moment.exposed_at, limits))
        seen = self._tracker.update([self._sighting(plate) for plate in plates], course, limits)
        join_companions(seen, course, limits)
        on_loop = self._loop.vehicle(self._tracker.tracks, moment.exposed_at, course, limits)

        openings, portraits = [], []
        for track in sorted(seen, key=lambda track: -track.readings.confidence):
            if not track.in_zone or track.passage.opening is not None or not track.is_plate(limits):
                continue
            event, opening = self._decide(track, track is on_loop, course)
            events += [event] if event else []
            openings += [opening] if opening else []
            if self._is_best_portrait(track) or event:
                portraits.append(track.passage.id)
        return Outcome(tuple(openings), tuple(events), tuple(dict.fromkeys(portraits)), self._end_passages())

    def flush(self) -> Outcome:
        """Logs the passages still undecided: call it when the source ends, the camera fails or the service stops.

        It opens nothing, and the lane still knows afterwards which vehicles have had their pulse.
        """
        events = self._last_words([track for track in self._tracker.tracks if track.in_view])
        ended, self._portraits = tuple(self._portraits), {}
        return Outcome(events=tuple(events), ended=ended)

    def recall(self, served: Iterable[Served]) -> None:
        """Before the first frame: any of these vehicles that is in view from the start continues its passage."""
        self._tracker.recall(served)

    def opening_lost(self, opening_id: str) -> None:
        """No output let this opening out of the box, so its vehicle may have another, on a fresh frame."""
        limits = self._settings.thresholds
        for passage in (track.passage for track in self._tracker.tracks):
            if passage.opening == opening_id:
                passage.opening = None
                passage.retry_delay = min(max(limits.retry, 2 * passage.retry_delay), limits.slowest_retry)
                passage.retry_at = self._moment.exposed_at + passage.retry_delay

    def configure(self, settings: LaneSettings) -> None:
        """Changes the settings without forgetting which vehicles have had their pulse."""
        if settings.approach != self._settings.approach:
            for track in self._tracker.tracks:
                track.motion = Motion(track.seen_at, settings.thresholds)
        self._settings = settings

    @property
    def occupied(self) -> bool:
        """A vehicle moves or waits in view, or the loop is on: frames must not be skipped as idle."""
        return bool(self._loop.state) or any(map(self._matters, self._tracker.tracks))

    @property
    def needs_reading(self) -> bool:
        """A vehicle in view has not had its pulse. While False, a few frames a second are enough for those in view."""
        return any(self._matters(track) and track.passage.opening is None for track in self._tracker.tracks)

    def _matters(self, track: Track) -> bool:
        """False for signs and for cars parked outside the zone, which may be in the picture for ever."""
        return track.in_view and (not track.stood(self._settings.thresholds) or (track.in_zone and track.is_vehicle))

    def _sighting(self, plate: Plate) -> Sighting:
        size = self._moment.size
        x, y, width, height = plate.box
        margin = min(x, y, size[0] - x - width, size[1] - y - height)
        whole = plate.text is not None and margin > 0
        return Sighting(
            plate,
            Pose.of(plate, size[0], self._moment.exposed_at),
            key=comparable(plate.text or "") if whole else "",
            whole=whole,
            clear_of_edges=margin > width / 2,
            in_zone=(self._settings.zone or WHOLE_FRAME).holds(plate.box, size),
        )

    def _decide(self, track: Track, on_loop: bool, course: Course) -> tuple[Event | None, Opening | None]:
        moment, passage = self._moment, track.passage
        verdict = self._verdict(track, on_loop, course)
        if not verdict.allowed:
            if verdict.reason != track.refusal.reason:
                track.refused_at = moment.exposed_at
            track.refusal = verdict
            return (self._event(track, verdict) if self._is_due(track) else None), None
        # The deciding frame must itself show the plate, not merely continue its track.
        if track.last.key != track.readings.key or moment.exposed_at < passage.retry_at:
            return None, None
        event = self._event(track, verdict)
        passage.opening = event.id
        decided = self._settings.mode != "report"
        deadline = moment.exposed_at + self._settings.deadline
        return event, Opening(event.id, passage.id, event.plate, decided, moment.exposed_at, deadline)

    def _verdict(self, track: Track, on_loop: bool, course: Course) -> Verdict:
        """The first rule that refuses the track, or the reason for which it may pass."""
        settings, moment, readings = self._settings, self._moment, track.readings
        absence = self._why_not_here(track, on_loop)
        if not readings.certain:
            return Verdict(False, absence or ("uncertain_read" if readings.text else "unread"))
        time = self._wall_time(moment.exposed_at) if moment.clock_trusted else None
        verdict = judge(readings.key, self._lookup, settings, time)
        for key in readings.agreed.keys() - {readings.key}:  # a blocked plate is not let off by a later misread
            if (earlier := judge(key, self._lookup, settings, time)).reason == "blocked":
                verdict = earlier
        if absence:
            return Verdict(False, absence, verdict.entry)
        if not verdict.allowed:
            return verdict
        if any(holds_back(other, track, course, settings.thresholds) for other in self._tracker.tracks):
            return Verdict(False, "queued", verdict.entry)
        if settings.zone is None:
            return Verdict(False, "zone_not_set", verdict.entry)
        if moment.now >= moment.exposed_at + settings.deadline:
            return Verdict(False, "too_late", verdict.entry)
        return verdict

    def _why_not_here(self, track: Track, on_loop: bool) -> str | None:
        motion, limits = track.motion, self._settings.thresholds
        arrived = motion.arrived(track.seen_at, limits)
        if motion.heading in ("departing", "crossing") and not arrived and not (on_loop and track.stood(limits)):
            return motion.heading
        if on_loop:
            # Its direction shows within a few frames, and a vehicle on its way out crosses the loop too.
            watched = track.seen_at - track.first_seen_at >= limits.watch_on_loop
            return None if watched or motion.heading == "approaching" else "not_arrived"
        if self._settings.loop == "condition":
            return "loop_unknown" if self._loop.state is None else "not_on_loop"
        return None if arrived else "not_arrived"

    def _is_due(self, track: Track) -> bool:
        """Whether the track's refusal is to be logged now, while the vehicle is there."""
        limits, reason, logged = self._settings.thresholds, track.refusal.reason, track.passage.logged
        lasted = track.seen_at - track.refused_at
        if (reason, track.readings.key) in logged or len(logged) >= _MOST_REFUSALS:
            return False
        if reason in NOT_READ:
            waiting = track.stood(limits) and lasted >= limits.rest
            return not logged and waiting and not is_trim(track, self._tracker.tracks, limits)
        if reason in NOT_HERE:
            standing = track.stood(limits) and lasted >= limits.report_standing
            return not logged and standing and track.readings.certain
        return reason != "queued" or lasted >= limits.rest

    def _last_words(self, gone: Sequence[Track]) -> list[Event]:
        """An event for each vehicle that was in the zone and leaves with none."""
        events, limits = [], self._settings.thresholds
        staying = {track.passage for track in self._tracker.tracks if track.in_view and track not in gone}
        for track in sorted(gone, key=lambda track: -track.readings.confidence):
            unlogged = not track.passage.logged and track.passage not in staying
            # A fast vehicle can be gone before its readings agree or its direction shows.
            real = track.is_vehicle or track.readings.confidence >= limits.confidence
            if (
                unlogged
                and track.refusal.reason
                and real
                and not is_trim(track, [*self._tracker.tracks, *gone], limits)
            ):
                events.append(self._event(track, track.refusal))
        return events

    def _event(self, track: Track, verdict: Verdict) -> Event:
        moment, readings, entry = self._moment, track.readings, verdict.entry
        sighting = track.last_in_zone or track.last
        track.passage.logged.add((verdict.reason, readings.key))
        decision: Decision = "granted" if verdict.allowed else "denied"
        if self._settings.mode == "report" and verdict.reason != "blocked":
            decision = "reported"
        return Event(
            id=self._new_id(),
            passage=track.passage.id,
            time=self._wall_time(sighting.pose.time),
            clock_trusted=moment.clock_trusted,
            plate=readings.text or None,
            confidence=readings.confidence,
            entry=entry.plate if entry else None,
            label=entry.label if entry else None,
            decision=decision,
            reason=verdict.reason,
            direction=track.motion.direction(track.seen_at, self._settings.thresholds),
            box=sighting.plate.box,
            colour=sighting.plate.colour,
            latency_ms=1000 * (moment.now - moment.exposed_at),
        )

    def _wall_time(self, monotonic: float) -> float:
        return self._moment.wall_time - (self._moment.now - monotonic)

    def _is_best_portrait(self, track: Track) -> bool:
        plate = track.last.plate
        quality = plate.box[2] * (0.1 + (plate.confidence or 0))
        is_best = quality > _BETTER_PORTRAIT * self._portraits.get(track.passage.id, -1)
        if is_best:
            self._portraits[track.passage.id] = quality
        return is_best

    def _end_passages(self) -> tuple[str, ...]:
        in_view = {track.passage.id for track in self._tracker.tracks if track.in_view}
        ended = tuple(passage for passage in self._portraits if passage not in in_view)
        for passage in ended:
            del self._portraits[passage]
        return ended
