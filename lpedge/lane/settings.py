"""What an installer chooses for a lane, and the thresholds behind its rules."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Literal

from lpedge.lane.geometry import APPROACHES, Approach, Zone


@dataclass(frozen=True, slots=True)
class Thresholds:
    """The numbers behind the rules. Times are in seconds and distances in plate widths.

    An "advance" is progress toward the gate: 0.05 is a plate grown by 5%, or one moved 0.05 / `advance_per_width`
    of its own width along the arrow.
    """

    # Readings. Raising any of these admits fewer strangers and strands more residents.
    confidence: float = 0.80  # that the agreeing readings must typically have; it never grows with their number
    weakest_character: float = 0.87  # that their least certain character must have on average
    sharp_width: float = 80.0  # pixels; on a narrower plate 8 and B blur into one, and doubt counts for more
    score: float = 0.50  # of the detector; below it a track is no plate: it opens nothing and holds nobody back
    legible: float = 0.20  # below this confidence, lettering that comes with a read plate is not even logged
    votes: int = 4  # lead over all other texts together. One misread in ten gets that far once in 6,500 passages
    votes_in_a_burst: int = 6  # the lead needed while the readings span less than `burst`
    burst: float = 0.25
    share: float = 0.75  # of the recent votes
    better_read_margin: float = 0.10  # a text replaces one agreed before only if it is at most this much less sure

    # Motion. Raising these makes a parked car safer and the gate slower.
    advance: float = 0.04  # that counts as driving, for a plate that also shifts in the picture
    advance_in_place: float = 0.08  # for one that only changes its size
    advance_from_rest: float = 1.5  # times both, once the plate has stood
    shift: float = 1.5  # "also shifts": by this many widths per unit of advance, as seen from 0.8 m off the lane
    sigmas: float = 5.0  # an advance must also exceed the track's own measured jitter this many times
    assumed_jitter: float = 0.02  # until the track has shown its own
    advance_per_width: float = 0.125
    growth_per_width_sideways: float = 0.04  # with less it is cross traffic; a camera 3 m off the lane sees 0.17
    rest: float = 2.0  # without motion for this long, a plate stands
    arrival_lasts: float = 120.0

    # Tracks and passages.
    occlusion: float = 1.5  # unseen for longer, a plate has gone, though it is remembered
    memory: float = 120.0  # for a plate that was moving when it went
    memory_at_rest: float = 3600.0  # for one that stood
    returned: float = 0.12  # a plate found again this far back is on a new passage
    report_standing: float = 5.0  # a plate standing in the zone is logged after this long

    # The queue and the loop.
    ahead: float = 0.10  # the advance by which a vehicle must lead to hold another back
    ahead_unread: float = 0.25  # and an unread one that moves, since it may be a logo on the same vehicle
    hold: float = 2.0  # how long a waiting vehicle still does so while it is hidden
    hold_leaving: float = 0.5  # and one that has had its pulse, or drove out of the picture
    together: float = 0.20  # two plates that keep their places over this advance are on one vehicle
    watch_on_loop: float = 0.75  # how long a plate that appears on the loop is watched for signs of leaving
    parked: float = 30.0  # a vehicle that stood this long before the loop came on is not what is on it

    retry: float = 0.5  # before an opening that never left the box is tried again; doubles up to `slowest_retry`
    slowest_retry: float = 4.0


@dataclass(frozen=True, slots=True)
class LaneSettings:
    zone: Zone | None = None  # None: not set yet, so nothing opens and events say what would have happened
    approach: Approach = APPROACHES["front"]
    mode: Literal["list", "any", "report"] = "list"
    # "evidence": a vehicle on the loop has arrived, moving or not. "condition": nothing opens off the loop.
    loop: Literal["none", "evidence", "condition"] = "none"
    timezone: tzinfo = UTC  # the site's, for validity dates and weekly hours
    look_alikes: bool = False  # let an entry match a read that differs only in look-alike characters
    deadline: float = 2.0  # seconds from the exposure for which an opening is worth sending
    thresholds: Thresholds = Thresholds()
