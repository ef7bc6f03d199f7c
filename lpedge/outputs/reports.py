"""What the outputs tell the service. No record here holds a credential, and no text in one holds a plate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

Outcome: TypeAlias = Literal["sent", "acknowledged", "refused", "expired", "failed"]


@dataclass(frozen=True, slots=True)
class Delivery:
    """What one output did with one Opening. Times are seconds on time.monotonic().

    sent: it left the box, and this output has no way to confirm more.
    acknowledged: the board or controller confirmed the pulse.
    refused: a controller with its own list said no.
    expired: the deadline came first.
    failed: the output is down, or the far end gave an error or no answer.
    """

    opening: str  # Opening.id
    passage: str
    output: str
    outcome: Outcome
    left_box: bool  # False: no byte of it left, so the passage has not had its pulse from this output
    detail: str = ""
    sent_at: float | None = None  # when the kernel passed on the last byte of the first transmission
    acknowledged_at: float | None = None
    wire_time: float = 0.0  # seconds the frame takes at the port's baud rate: computed, not measured


@dataclass(frozen=True, slots=True)
class Fault:
    """A problem that began or, with `recovered`, ended. Each is reported once, not at every retry."""

    output: str  # an output's name, "mqtt" or "outbox"
    message: str
    recovered: bool = False


@dataclass(frozen=True, slots=True)
class Command:
    """A fresh, unretained remote command that the settings allow.

    Answer "open" with `Outputs.pulse(asked_at=received_at)` and "snapshot" with `Outputs.publish_snapshot`.
    """

    name: str
    received_at: float  # seconds on time.monotonic()


@dataclass(frozen=True, slots=True)
class OutputStatus:
    """One output now. `dataclasses.asdict` of it is fit for JSON."""

    name: str
    protocol: str  # a serial protocol, or "mqtt"
    address: str
    connected: bool
    fault: str | None
    loop: bool | None = None
    waiting: int = 0  # events in the outbox
    dropped: int = 0  # events the outbox has ever lost


Report: TypeAlias = Delivery | Fault | Command
Listener: TypeAlias = Callable[[Report], None]


class FaultFlag:
    """Holds the present problem of one part, and reports each change of it."""

    def __init__(self, output: str, listener: Listener) -> None:
        self._output = output
        self._listener = listener
        self.message: str | None = None

    def update(self, message: str | None) -> None:
        previous, self.message = self.message, message
        if message != previous:
            self._listener(Fault(self._output, message or previous or "", recovered=message is None))
