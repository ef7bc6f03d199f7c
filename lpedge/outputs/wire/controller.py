"""lpedge's side of the lpedge protocol. Three things keep a request from opening twice or late:

- The controller acts once on each sequence number of a session, so a retry only repeats the answer.
- Each HELLO names a new random session, so a session never outlives the controller's memory or its clock. A controller
  that restarts refuses the retries; lpedge, restarted, has nothing to retry.
- A request names the last moment to act on the controller's own clock, so no buffer on the way can make it late.
"""

from __future__ import annotations

import math
import re
import secrets

from lpedge.outputs.settings import SerialSettings
from lpedge.outputs.wire import text
from lpedge.outputs.wire.link import PULSE_GAP, REPLY_TIME, Attempt, Link, Outgoing
from lpedge.records import Opening

HEARTBEAT = 1.0
SILENCE_FOR_FAULT = 3.0
_SLOWEST_CLOCK = 0.98  # a controller's RC oscillator may lose this much against ours


def _random_session() -> str:
    return f"{1 + secrets.randbelow(2**32 - 1):08X}"


def _sendable_plate(opening: Opening) -> str:
    return opening.plate if opening.plate and re.fullmatch(text.PLATE, opening.plate) else ""


class ControllerLink(Link):
    def __init__(self, settings: SerialSettings, now: float) -> None:
        super().__init__(settings, now, text.LONGEST_FRAME)
        self._decoder = text.Decoder()
        self._heard_at = self._booted_at  # when the last STATE of a session arrived
        self._retry_at = math.inf
        self._awaited: list[str] = []  # the session and sequence number of the request in hand
        self._end_session()

    def accepts(self, opening: Opening) -> bool:
        return opening.decided or bool(_sendable_plate(opening))

    def receive(self, data: bytes, now: float) -> None:
        for kind, *fields in self._decoder.feed(data):
            if kind == "STATE":
                self._state(fields, now)
            elif kind == "ACK" and self._attempt and fields[:2] == self._awaited:
                self._acknowledged(self._attempt, fields[2], now)

    def _end_session(self) -> None:
        self._session = ""
        self._sequence = 0
        self._clock: int | None = None  # the controller's, at `_heard_at`; None until it has taken up the session
        self._heartbeat_at = -math.inf
        self.loop = None

    def _state(self, fields: list[str], now: float) -> None:
        session, clock, loop = fields
        if session == self._session:
            self._clock, self._heard_at, self.problem = int(clock), now, None
            self._heartbeat_at = now + HEARTBEAT
            self.loop = None if loop == "-" else loop == "1"
        elif self._clock is not None:
            self._end_session()

    def _acknowledged(self, attempt: Attempt, result: str, now: float) -> None:
        if result == "OPENED":
            self._next_pulse_at = now + self._settings.pulse + PULSE_GAP
            self._finish("acknowledged", acknowledged_at=now)
        elif result == "DENIED":
            self._finish("refused", "the controller said no", now)
        elif result == "LATE":
            self._finish("expired", "it reached the controller after its deadline", now)
        else:
            if self._awaited[0] == self._session:
                self._end_session()
            if attempt.transmissions == 1:  # its only copy was refused, so it has opened nothing
                self._waiting.appendleft(attempt.opening)
                self._attempt = None
            else:
                self._finish("failed", "the controller restarted, and may or may not have opened")

    def _next_frame(self, now: float) -> Outgoing | None:
        silent = now >= self._heard_at + SILENCE_FOR_FAULT
        if silent:
            self.problem, self.loop = "the controller does not answer: check its power, wiring and baud", None
        if self._attempt and now >= self._retry_at:
            if self._in_time(self._attempt.opening, now):
                return Outgoing(self._attempt.frame, self._attempt.opening.deadline)
            self._finish("failed", "the controller did not acknowledge it")
        if self._sequence == text.LAST_SEQUENCE and not self._attempt:
            self._end_session()
        if self._clock is not None and not silent and (attempt := self._begin(now)):
            attempt.frame = self._request(attempt.opening, self._clock)
            return Outgoing(attempt.frame, attempt.opening.deadline)
        if now >= self._heartbeat_at:
            return self._heartbeat(now, silent)
        return None

    def _heartbeat(self, now: float, silent: bool) -> Outgoing:
        self._heartbeat_at = now + HEARTBEAT
        if self._clock is not None:
            return Outgoing(text.encode("PING", self._session))
        if not silent:
            self._heartbeat_at = now + REPLY_TIME + self._lead_time
        self._session = _random_session()
        return Outgoing(text.encode("HELLO", self._session))

    def _request(self, opening: Opening, clock: int) -> bytes:
        self._sequence += 1
        self._awaited = [self._session, str(self._sequence)]
        # The clock was read before its frame arrived, so any delay only makes `until` earlier.
        until = clock + int((opening.deadline - self._heard_at) * 1000 * _SLOWEST_CLOCK)
        return text.encode(
            "OPEN" if opening.decided else "PLATE",
            *self._awaited,
            until % text.CLOCK_RANGE,
            round(self._settings.pulse * 1000),
            _sendable_plate(opening),
        )

    def _sent(self, frame: Outgoing, now: float) -> None:
        if frame.deadline is not None:
            self._retry_at = now + REPLY_TIME + self._settings.wire_time(2 * len(frame.data))

    def _timers(self) -> list[float]:
        return [self._heartbeat_at, self._retry_at, self._heard_at + SILENCE_FOR_FAULT]
