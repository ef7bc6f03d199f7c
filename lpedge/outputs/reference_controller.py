"""The gate controller's side of the lpedge protocol: an example to port to a microcontroller, and the demo's gate."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from lpedge.outputs.wire.text import CLOCK_RANGE, NO_SESSION, Decoder, encode
from lpedge.plate_text import comparable


class ReferenceController:
    """Bytes in, bytes out. It needs a millisecond counter and no memory that outlives a reset.

    `pulse(plate, milliseconds)` closes the contact for that long. `allowed` is the controller's own list, consulted
    when lpedge only reports. Set `loop` to the detector's state, then send `state()`.
    """

    def __init__(self, pulse: Callable[[str, int], None], allowed: Iterable[str] = ()) -> None:
        self.loop: bool | None = None
        self._pulse = pulse
        self._allowed = set(map(comparable, allowed))
        self._decoder = Decoder()
        self._session = NO_SESSION
        self._sequence = 0
        self._result = "DENIED"

    def receive(self, data: bytes, clock: int) -> bytes:
        """Act on what arrived when the counter read `clock`, and return the answer."""
        answer = b""
        for kind, session, *fields in self._decoder.feed(data):
            if kind == "HELLO" and session != self._session:
                self._session, self._sequence = session, 0
            if kind in ("HELLO", "PING"):
                answer += self.state(clock)
            elif kind in ("OPEN", "PLATE"):
                answer += self._request(kind, session, fields, clock)
        return answer

    def state(self, clock: int) -> bytes:
        """The frame to send after a reset and whenever the loop changes."""
        return encode("STATE", self._session, clock % CLOCK_RANGE, "-" if self.loop is None else int(self.loop))

    def _request(self, kind: str, session: str, fields: list[str], clock: int) -> bytes:
        sequence, until, milliseconds = map(int, fields[:3])
        plate = fields[3]
        if session != self._session or session == NO_SESSION:
            return encode("ACK", session, sequence, "SESSION")
        if sequence < self._sequence:
            return b""
        if sequence > self._sequence:  # otherwise it is a retry, and gets the same answer without a pulse
            self._sequence = sequence
            if (until - clock) % CLOCK_RANGE >= CLOCK_RANGE // 2:
                self._result = "LATE"
            elif kind == "OPEN" or comparable(plate) in self._allowed:
                self._result = "OPENED"
                self._pulse(plate, milliseconds)
            else:
                self._result = "DENIED"
        return encode("ACK", session, sequence, self._result)
