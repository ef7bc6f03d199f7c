"""Waveshare's Modbus RTU relay boards, which time the pulse themselves."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass

from lpedge.outputs.settings import SerialSettings
from lpedge.outputs.wire.checksum import crc16
from lpedge.outputs.wire.link import PULSE_GAP, REPLY_TIME, Attempt, Link, Outgoing

READ_COILS, READ_INPUTS, WRITE_COIL = 1, 2, 5
FLASH_ON = 0x0200  # added to a coil's address; the value is then a time in tenths of a second
_ERROR = 0x80
_FRAME_SIZE = 8  # of every request, and of the longest reply

_LOOP_POLL = 0.1
_IDLE_POLL = 5.0
_DOUBT_POLL = 0.5
_SETTLE = 0.03  # before reading a relay back
_MISSES_FOR_FAULT = 3


def with_crc(body: bytes) -> bytes:
    return body + crc16(body).to_bytes(2, "little")


def request(unit: int, function: int, address: int, value: int) -> bytes:
    return with_crc(struct.pack(">BBHH", unit, function, address, value))


@dataclass(frozen=True, slots=True)
class Reply:
    error: int | None = None  # the board's exception code
    bit: bool = False  # of a read


def find_reply(asked: bytes, heard: bytes) -> Reply | None:
    """The answer to a write or a one-bit read, wherever it lies among noise and other stations' frames."""
    unit, function = asked[:2]
    for start in range(len(heard)):
        rest = heard[start : start + _FRAME_SIZE]
        if len(rest) < 5 or rest[0] != unit:
            continue
        if rest[1] == function | _ERROR and rest.startswith(with_crc(rest[:3])):
            return Reply(error=rest[2])
        if function == WRITE_COIL:
            if rest == asked:
                return Reply()
        elif rest[1:3] == bytes([function, 1]) and rest.startswith(with_crc(rest[:4])):
            return Reply(bit=bool(rest[3] & 1))
    return None


class ModbusLink(Link):
    """One request at a time. Each pulse is read back, since a relay in linkage mode echoes without switching.

    Modbus has no sequence number, so a pulse is repeated only on proof that the board missed it: no echo, and the
    relay still off while the pulse would be running.
    """

    def __init__(self, settings: SerialSettings, now: float) -> None:
        super().__init__(settings, now, _FRAME_SIZE)
        coil, tenths = settings.channel - 1, round(settings.pulse * 10)
        self.off_frame = request(settings.unit, WRITE_COIL, coil, 0)
        self._pulse_frame = request(settings.unit, WRITE_COIL, FLASH_ON + coil, tenths)
        self._read_relay = request(settings.unit, READ_COILS, coil, 1)
        self._read_loop = request(settings.unit, READ_INPUTS, settings.loop_input - 1, 1)
        self._pulse_length = tenths / 10
        self._silence = max(0.002, settings.wire_time(4))  # RTU parts frames by 3.5 characters

        self._asked = b""
        self._heard = b""
        self._on_reply: Callable[[Reply | None, float], None] | None = None
        self._due = now  # the end of the wait for a reply or, with nothing asked, for silence on the line
        self._poll_at = now
        self._misses = 0
        self._greeted = False
        self._read_back_next = False
        self._may_repeat = False
        self._pulse_began = now
        self._echoed_at: float | None = None

    def receive(self, data: bytes, now: float) -> None:
        if self._on_reply:
            heard = self._heard + data
            self._heard = heard[-_FRAME_SIZE:]
            if reply := find_reply(self._asked, heard):
                self._answered(reply, now)

    def unsent(self) -> None:
        super().unsent()
        self._on_reply, self._due = None, -math.inf

    def _next_frame(self, now: float) -> Outgoing | None:
        if self._on_reply and now >= self._due:
            self._answered(None, now)
        if now < self._due:
            return None
        if not self._greeted:
            self._greeted = True
            return self._ask(self.off_frame, self._polled)
        if self._read_back_next:
            self._read_back_next = False
            return self._ask(self._read_relay, self._read_back)
        if self._attempt and not self._in_time(self._attempt.opening, now):
            self._finish("expired", "the board missed it, and the deadline passed")
        if attempt := self._attempt or self._begin(now):
            return self._pulse(attempt, now)
        if now >= self._poll_at:
            return self._ask(self._read_loop if self._settings.loop == "modbus" else self._read_relay, self._polled)
        return None

    def _sent(self, frame: Outgoing, now: float) -> None:
        self._due = now + REPLY_TIME + self._settings.wire_time(2 * _FRAME_SIZE)
        if frame.deadline is not None:
            self._next_pulse_at = now + self._pulse_length + PULSE_GAP

    def _timers(self) -> list[float]:
        return [self._due, self._poll_at]

    def _ask(
        self, frame: bytes, on_reply: Callable[[Reply | None, float], None], deadline: float | None = None
    ) -> Outgoing:
        self._asked, self._heard, self._on_reply, self._due = frame, b"", on_reply, math.inf
        return Outgoing(frame, deadline)

    def _pulse(self, attempt: Attempt, now: float) -> Outgoing:
        attempt.frame = self._pulse_frame
        # After an unanswered request, its belated reply could pass for the read-back.
        self._may_repeat = self._misses == 0
        self._pulse_began, self._echoed_at = now, None
        return self._ask(attempt.frame, self._pulsed, attempt.opening.deadline)

    def _answered(self, reply: Reply | None, now: float) -> None:
        on_reply, self._on_reply = self._on_reply, None
        self._due = now + self._silence
        self._misses = 0 if reply else self._misses + 1
        if self._misses >= _MISSES_FOR_FAULT:
            self.problem = "the board does not answer: check its power, A and B, baud and unit"
            self.loop = None
        if not reply:
            self._poll_at = min(self._poll_at, now + _DOUBT_POLL)
        if on_reply:
            on_reply(reply, now)

    def _polled(self, reply: Reply | None, now: float) -> None:
        interval = _LOOP_POLL if self._settings.loop == "modbus" else _IDLE_POLL if reply else _DOUBT_POLL
        self._poll_at = now + interval
        if not reply:
            return
        reads_loop = self._asked == self._read_loop
        self.problem = None if reply.error is None else _refusal(reply, "loop_input" if reads_loop else "channel")
        if reads_loop:
            self.loop = reply.bit if reply.error is None else None

    def _pulsed(self, reply: Reply | None, now: float) -> None:
        if reply and reply.error is not None:
            self._finish("failed", _refusal(reply, "channel"))
            return
        self._echoed_at = now if reply else None
        self._read_back_next = True
        self._due = now + _SETTLE

    def _read_back(self, reply: Reply | None, now: float) -> None:
        is_on = reply.bit if reply and reply.error is None else None
        never_switched = is_on is False and now < self._pulse_began + self._pulse_length
        if never_switched and self._echoed_at is not None:
            self._finish("failed", "the board echoed the command but did not switch: is the relay in linkage mode?")
        elif is_on or self._echoed_at is not None:
            self._finish("acknowledged", acknowledged_at=now if self._echoed_at is None else self._echoed_at)
        elif not (never_switched and self._may_repeat):
            self._finish("failed", "the board did not answer")


def _refusal(reply: Reply, key: str) -> str:
    return f"the board answers with Modbus error {reply.error}: check {key} and the board's model"
