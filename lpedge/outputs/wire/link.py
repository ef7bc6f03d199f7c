"""What every serial protocol shares: a queue of openings, taken one at a time and never after their deadlines."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass

from lpedge.outputs.reports import Delivery, Outcome
from lpedge.outputs.settings import SerialSettings
from lpedge.records import Opening

REPLY_TIME = 0.2  # that a board gets to answer, beside the answer's time on the wire
PULSE_GAP = 0.1  # of open contact between two pulses, so that the gate sees both
LONGEST_QUEUE = 32
_TOO_LATE = "the deadline passed before it could be sent"


@dataclass(frozen=True, slots=True)
class Outgoing:
    data: bytes
    deadline: float | None = None  # set for a frame that can open the gate


@dataclass(slots=True)
class Attempt:
    """The opening in hand."""

    opening: Opening
    frame: bytes = b""
    transmissions: int = 0
    sent_at: float | None = None


class Link(ABC):
    """One connection's conversation. Its driver loops:

    write each frame that `next_frame` gives and call `sent`; collect `take_deliveries`; wait for bytes to `receive`
    until `wake_at`. After a failed write it calls `abandon` and throws the link away.
    """

    off_frame = b""  # safe to send at any moment

    def __init__(self, settings: SerialSettings, now: float, opening_size: int) -> None:
        self.loop: bool | None = None
        self.problem: str | None = None
        self._settings = settings
        self._booted_at = now + settings.boot_delay
        self._lead_time = settings.wire_time(opening_size)
        self._waiting: deque[Opening] = deque()
        self._attempt: Attempt | None = None
        self._next_pulse_at = -math.inf
        self._deliveries: list[Delivery] = []

    def accepts(self, opening: Opening) -> bool:
        """A relay cannot decide, so it never gets an opening that lpedge only reports."""
        return opening.decided

    def submit(self, opening: Opening) -> None:
        if not self.accepts(opening):
            self._report(Attempt(opening), "failed", "this output cannot decide")
        elif len(self._waiting) >= LONGEST_QUEUE:
            self._report(Attempt(opening), "failed", "too many openings are waiting")
        else:
            self._waiting.append(opening)

    def next_frame(self, now: float) -> Outgoing | None:
        for opening in [opening for opening in self._waiting if not self._in_time(opening, now)]:
            self._waiting.remove(opening)
            self._report(Attempt(opening), "expired", self.problem or _TOO_LATE)
        return self._next_frame(now) if now >= self._booted_at else None

    def sent(self, frame: Outgoing, now: float) -> None:
        if self._attempt and frame.deadline is not None:
            self._attempt.transmissions += 1
            if self._attempt.sent_at is None:
                self._attempt.sent_at = now
        self._sent(frame, now)

    def unsent(self) -> None:
        """Instead of `sent`: the frame's deadline passed before it could be written."""
        self._finish("expired", _TOO_LATE)

    def wake_at(self, now: float) -> float:
        """When to call `next_frame` again, after it returned None at `now`."""
        times = [self._booted_at, self._next_pulse_at - PULSE_GAP, self._next_pulse_at, *self._timers()]
        times += [opening.deadline - self._lead_time for opening in self._waiting]
        return min((time for time in times if time > now), default=math.inf)

    def busy(self, now: float) -> bool:
        return bool(self._waiting or self._attempt) or now < self._next_pulse_at - PULSE_GAP

    def abandon(self, why: str, now: float, partly_sent: bool = False) -> None:
        """End every opening. `partly_sent` says that some of a frame which could open the gate may have left."""
        if self._attempt:
            self._attempt.transmissions += partly_sent
            self._report_abandoned(self._attempt, why, now)
            self._attempt = None
        while self._waiting:
            self._report_abandoned(Attempt(self._waiting.popleft()), why, now)

    def take_deliveries(self) -> list[Delivery]:
        deliveries, self._deliveries = self._deliveries, []
        return deliveries

    @abstractmethod
    def receive(self, data: bytes, now: float) -> None: ...

    @abstractmethod
    def _next_frame(self, now: float) -> Outgoing | None: ...

    @abstractmethod
    def _sent(self, frame: Outgoing, now: float) -> None: ...

    @abstractmethod
    def _timers(self) -> list[float]: ...

    def _in_time(self, opening: Opening, now: float) -> bool:
        return now < opening.deadline - self._lead_time

    def _begin(self, now: float) -> Attempt | None:
        """Take the next opening in hand, if its turn has come."""
        if self._attempt or not self._waiting or now < self._next_pulse_at:
            return None
        self._attempt = Attempt(self._waiting.popleft())
        return self._attempt

    def _finish(self, outcome: Outcome, detail: str = "", acknowledged_at: float | None = None) -> None:
        if self._attempt:
            self._report(self._attempt, outcome, detail, acknowledged_at)
            self._attempt = None

    def _report_abandoned(self, attempt: Attempt, why: str, now: float) -> None:
        self._report(attempt, "failed" if self._in_time(attempt.opening, now) else "expired", why)

    def _report(self, attempt: Attempt, outcome: Outcome, detail: str, acknowledged_at: float | None = None) -> None:
        self._deliveries.append(
            Delivery(
                opening=attempt.opening.id,
                passage=attempt.opening.passage,
                output=self._settings.name,
                outcome=outcome,
                left_box=attempt.transmissions > 0,
                detail=detail,
                sent_at=attempt.sent_at,
                acknowledged_at=acknowledged_at,
                wire_time=self._settings.wire_time(len(attempt.frame)),
            )
        )
