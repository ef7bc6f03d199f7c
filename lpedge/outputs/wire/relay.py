"""Boards with one frame for "on" and another for "off", so that the host times the pulse."""

from __future__ import annotations

import math
from dataclasses import dataclass

from lpedge.outputs.settings import SerialSettings
from lpedge.outputs.wire.link import PULSE_GAP, REPLY_TIME, Link, Outgoing


@dataclass(frozen=True, slots=True)
class RelayFrames:
    on: bytes
    off: bytes
    reply: bytes = b""
    greeting: bytes = b""  # clears whatever half a command the board holds


def relay_frames(settings: SerialSettings) -> RelayFrames:
    channel = settings.channel
    match settings.protocol:
        case "lcus":
            on, off = (bytes([0xA0, channel, state, (0xA0 + channel + state) % 256]) for state in (1, 0))
            return RelayFrames(on, off)
        case "kmtronic":
            return RelayFrames(bytes([0xFF, channel, 1]), bytes([0xFF, channel, 0]))
        case "numato":
            relay = b"0123456789ABCDEFGHIJKLMNOPQRSTUV"[channel - 1]
            return RelayFrames(b"relay on %c\r" % relay, b"relay off %c\r" % relay, greeting=b"\r")
        case _:
            return RelayFrames(settings.frame("on"), settings.frame("off"), settings.frame("reply"))


class RelayLink(Link):
    """Nothing is ever retried: without a sequence number, a second "on" could be a second pulse."""

    def __init__(self, settings: SerialSettings, now: float) -> None:
        self._frames = relay_frames(settings)
        super().__init__(settings, now, len(self._frames.on))
        self.off_frame = self._frames.greeting + self._frames.off
        self._off = self.off_frame
        self._off_at: float | None = now  # None while the relay is known to be off
        self._reply_by = math.inf
        self._heard = b""

    def busy(self, now: float) -> bool:
        return self._off_at is not None or super().busy(now)

    def receive(self, data: bytes, now: float) -> None:
        if self._attempt:
            heard = self._heard + data
            self._heard = heard[-len(self._frames.reply) :]
            if self._frames.reply in heard:
                self._finish("acknowledged", acknowledged_at=now)

    def _next_frame(self, now: float) -> Outgoing | None:
        if now >= self._reply_by:
            self._finish("failed", "the board did not give the expected reply")
        if self._off_at is not None:
            return Outgoing(self._off) if now >= self._off_at else None
        if attempt := self._begin(now):
            attempt.frame = self._frames.on
            return Outgoing(attempt.frame, attempt.opening.deadline)
        return None

    def _sent(self, frame: Outgoing, now: float) -> None:
        if frame.deadline is None:
            self._off, self._off_at, self._next_pulse_at = self._frames.off, None, now + PULSE_GAP
            return
        self._off_at = now + self._settings.pulse
        self._heard = b""
        self._reply_by = now + REPLY_TIME + self._settings.wire_time(len(frame.data + self._frames.reply))
        if not self._frames.reply:
            self._finish("sent")

    def _timers(self) -> list[float]:
        return [self._reply_by, math.inf if self._off_at is None else self._off_at]
