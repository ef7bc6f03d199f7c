"""Pools one plate's readings over frames.

Frames are not independent: dirt misleads the reader in the same way in every one. So agreement only rules out
stray misreads, and the pooled confidence is that of a typical agreeing frame, however many there are.
"""

from __future__ import annotations

from collections import defaultdict, deque
from statistics import fmean, median, mode
from typing import NamedTuple

from lpedge.lane.settings import Thresholds
from lpedge.plate_text import comparable
from lpedge.records import Plate

# The vote is among the readings of the last few seconds, so that a better view can overturn it.
_VOTING_TIME = 3.0
_FEWEST_KEPT, _MOST_KEPT = 16, 60
_CONFIDENCE_TIME = 1.0
_MOST_AGREED = 8
_BLUR_POWER = 4  # at three quarters of the sharp width, doubt counts about three times


class _Vote(NamedTuple):
    time: float
    key: str
    text: str
    confidence: float
    weakest: float
    weight: float
    width: float


class Readings:
    def __init__(self) -> None:
        self.key = ""  # the leading text, comparable
        self.text = ""  # the same, as it was read
        self.confidence = 0.0
        self.certain = False  # the readings agree on it now
        self.agreed: dict[str, float] = {}  # each key they have ever agreed on, with its best confidence
        self._votes: deque[_Vote] = deque(maxlen=_MOST_KEPT)

    def add(self, plate: Plate, time: float, limits: Thresholds) -> None:
        if not plate.text or not plate.confidence:
            return
        weakest = min(plate.character_confidences, default=plate.confidence)
        weakest **= max(1.0, limits.sharp_width / max(plate.box[2], 1.0)) ** _BLUR_POWER
        weight = min(1.0, plate.confidence / limits.confidence) ** 2  # blurred guesses from afar count for little
        self._votes.append(
            _Vote(time, comparable(plate.text), plate.text, plate.confidence, weakest, weight, plate.box[2])
        )
        while len(self._votes) > _FEWEST_KEPT and time - self._votes[0].time > _VOTING_TIME:
            self._votes.popleft()
        self._count(limits)

    def _count(self, limits: Thresholds) -> None:
        tally: dict[str, float] = defaultdict(float)
        for vote in self._votes:
            tally[vote.key] += vote.weight
        self.key = max(tally, key=tally.__getitem__)
        agreeing = [vote for vote in self._votes if vote.key == self.key]
        recent = [vote for vote in agreeing if agreeing[-1].time - vote.time <= _CONFIDENCE_TIME]
        recent = max(recent, agreeing[-limits.votes :], key=len)
        self.text = mode(vote.text for vote in recent)
        self.confidence = median(vote.confidence for vote in recent)

        support, total = tally[self.key], sum(tally.values())
        in_a_burst = agreeing[-1].time - agreeing[0].time < limits.burst
        rival = max((confidence for key, confidence in self.agreed.items() if key != self.key), default=0.0)
        self.certain = (
            round(support - (total - support)) >= (limits.votes_in_a_burst if in_a_burst else limits.votes)
            and support >= limits.share * total
            and self.confidence >= max(limits.confidence, rival - limits.better_read_margin)
            # A misread's confidence swings with the sensor's noise, and a median would overlook the dips.
            and fmean(vote.weakest for vote in recent) >= limits.weakest_character
            # A pixel or two tell an I from the far more common 1, so from afar the reader can be sure and wrong.
            and ("I" not in self.key or agreeing[-1].width >= limits.sharp_width)
        )
        if self.certain and (self.key in self.agreed or len(self.agreed) < _MOST_AGREED):
            self.agreed[self.key] = max(self.confidence, self.agreed.get(self.key, 0.0))
