"""All the outputs of one box behind one object."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lpedge.errors import LpedgeError
from lpedge.outputs.mqtt.history import History
from lpedge.outputs.mqtt.outbox import Outbox
from lpedge.outputs.port import Port
from lpedge.outputs.reports import Delivery, Listener, OutputStatus
from lpedge.outputs.settings import MqttSettings, SerialSettings, check_ports
from lpedge.records import Event, Opening

if TYPE_CHECKING:
    from lpedge.outputs.mqtt.publisher import Publisher


class Outputs:
    """Sends openings and history. Every method is thread-safe, and only `stop` ever waits.

    `listener` gets each Delivery, Fault and Command. It is called from any thread, even from inside `open`, so it
    should only queue the report: pass `queue.SimpleQueue().put`. Plates waiting in the outbox, a folder under
    `state_dir`, are blanked `keep_plates` seconds after their event. `now` is the clock that dated the events. To
    change settings, stop this and make another.
    """

    def __init__(
        self,
        serial: Sequence[SerialSettings],
        mqtt: MqttSettings | None,
        state_dir: Path,
        listener: Listener,
        *,
        keep_plates: float = 72 * 3600,
        now: Callable[[], float] = time.time,
    ) -> None:
        check_ports(serial)
        self._ports = [Port(settings, listener) for settings in serial]
        self._gates: list[Port | Publisher] = list(self._ports)
        # Kept even without a broker, so that plates left by an earlier configuration still expire.
        outbox = Outbox(state_dir, mqtt.outbox_events if mqtt else None, keep_plates, now)
        self._history = History(outbox, listener)
        self._publisher: Publisher | None = None
        if mqtt:
            from lpedge.outputs.mqtt import publisher  # paho and ssl would delay `send_off`, which needs neither

            self._publisher = publisher.Publisher(mqtt, self._history, listener, now)
            if mqtt.send_opens or (mqtt.send_opens is None and not serial):
                self._gates.append(self._publisher)

    def start(self) -> None:
        """Start the threads. A missing port or broker is a Fault, and is retried for ever."""
        for port in self._ports:
            port.start()
        self._history.start()
        if self._publisher:
            self._publisher.start()

    def stop(self) -> None:
        """Give work in hand a moment, send "off", save the outbox and say "offline". Reports come until it returns."""
        for port in self._ports:
            port.ask_to_stop()
        for port in self._ports:
            port.join()
        self._history.stop()
        if self._publisher:
            self._publisher.stop()

    def open(self, opening: Opening) -> tuple[str, ...]:
        """Offer an opening to every output that may act on it, and return their names.

        Each of those reports exactly one Delivery, by the deadline or very soon after. Relay boards are never offered
        an undecided opening, so the result may be empty.
        """
        return _offer(opening, self._gates)

    def pulse(
        self, output: str | None = None, *, asked_at: float | None = None, deadline: float = 2.0
    ) -> tuple[Opening, tuple[str, ...]]:
        """A manual or test pulse on the named output, or on all. Returns its Opening and what `open` would."""
        gates = [gate for gate in self._gates if output in (None, gate.name)]
        if not gates:
            names = ", ".join(gate.name for gate in self._gates)
            raise LpedgeError(
                f"there is no output {output!r}: choose from {names}" if names else "no output is set up to open a gate"
            )
        asked_at = time.monotonic() if asked_at is None else asked_at
        name = f"manual-{uuid.uuid4().hex}"
        opening = Opening(
            id=name, passage=name, plate=None, decided=True, exposed_at=asked_at, deadline=asked_at + deadline
        )
        return opening, _offer(opening, gates)

    def publish_event(self, event: Event, deliveries: Sequence[Delivery] = ()) -> None:
        """Add an event, with what the outputs did about it, to the history for the broker. It opens nothing.

        After `stop` it still saves the event for the next start, and then does wait for the disk.
        """
        if self._publisher:
            self._history.add(event, deliveries)

    def publish_health(self, healthy: bool, details: Mapping[str, Any]) -> None:
        """Publish the service's state; call it every few seconds. `details` must be fit for JSON and hold no plate."""
        if self._publisher:
            self._publisher.publish_health(healthy, details)

    def publish_snapshot(self, jpeg: bytes) -> None:
        """Answer a "snapshot" Command. The caller blanks whatever lies outside the zone."""
        if self._publisher:
            self._publisher.publish_snapshot(jpeg)

    def erase_plate(self, plate: str) -> None:
        """Like `erase_from_outbox`, but it returns at once and also reaches events that are not yet on disk."""
        self._history.erase(plate)

    @property
    def loop(self) -> bool | None:
        """Whether a vehicle is on a loop detector. None where there is none, or its port is down."""
        states = [port.loop for port in self._ports if port.settings.loop != "none"]
        if any(states):
            return True
        return False if states and None not in states else None

    def status(self) -> list[OutputStatus]:
        statuses = [port.status() for port in self._ports]
        return [*statuses, self._publisher.status()] if self._publisher else statuses


def _offer(opening: Opening, gates: Sequence[Port | Publisher]) -> tuple[str, ...]:
    return tuple(gate.name for gate in gates if gate.open(opening))
