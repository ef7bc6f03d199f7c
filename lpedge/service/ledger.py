"""Accounts for every decision and opening: in the log, in the broker's history, and in the timings."""

import logging
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from lpedge.lane import Outcome, Zone
from lpedge.outputs import Delivery, SerialSettings
from lpedge.records import Event, Frame, Opening
from lpedge.service import latency
from lpedge.store import LogWriter, Snapshot

log = logging.getLogger(__name__)

# For which an event's history waits to say what the outputs did. It is in the log already, so a crash in this time
# would leave the broker without it.
HOLD_S = 0.25


@dataclass(slots=True)
class _Offer:
    opening: Opening
    outputs: int
    timed: bool
    deliveries: list[Delivery] = field(default_factory=list)
    settled: Future[list[Delivery]] = field(default_factory=Future)


class Ledger:
    """Only queues, so the frame loop can afford it. Not thread-safe.

    `on_lost` hears of each opening that is known to have opened nothing, though nobody refused it.
    """

    def __init__(self, writer: LogWriter, timings: latency.Timings, on_lost: Callable[[str], None]) -> None:
        self.ports: Sequence[SerialSettings] = ()
        self._writer = writer
        self._timings = timings
        self._on_lost = on_lost
        self._offers: dict[str, _Offer] = {}
        self._history: deque[tuple[Event, _Offer | None, float]] = deque()
        self._portraits: dict[str, Snapshot] = {}

    @property
    def awaits_deliveries(self) -> bool:
        return bool(self._offers)

    def offered(self, opening: Opening, outputs: Sequence[str], timed: bool = True) -> Future[list[Delivery]]:
        """Expect one Delivery from each of `outputs`."""
        offer = _Offer(opening, len(outputs), timed)
        if outputs:
            self._offers[opening.id] = offer
        else:
            offer.settled.set_result([])
        return offer.settled

    def decided(self, outcome: Outcome, frame: Frame | None, zone: Zone | None, now: float) -> None:
        """Call it after `offered`, with the frame that gave the outcome if one did."""
        if outcome.portraits and frame:
            snapshot = Snapshot(frame.pixels.copy(), zone.corners if zone else None)
            self._portraits.update(dict.fromkeys(outcome.portraits, snapshot))
        for event in outcome.events:
            self._writer.event(event, self._portraits.get(event.passage))
            self._history.append((event, self._offers.get(event.id), now + HOLD_S))
            self._timings.add(latency.TO_DECISION, event.latency_ms / 1000)
            log.info("passage %s: %s (%s)", event.passage, event.decision, event.reason)
        for passage in outcome.ended:
            self._portraits.pop(passage, None)

    def delivered(self, delivery: Delivery) -> None:
        self._writer.output(delivery.opening, delivery.output, delivery.outcome, delivery.detail)
        if delivery.outcome in ("failed", "expired"):
            log.warning("passage %s: %s %s: %s", delivery.passage, delivery.output, delivery.outcome, delivery.detail)
        offer = self._offers[delivery.opening]
        offer.deliveries.append(delivery)
        if offer.timed:
            self._time(offer.opening, delivery)
        if len(offer.deliveries) == offer.outputs:
            del self._offers[delivery.opening]
            if all(map(_opened_nothing, offer.deliveries)):
                self._on_lost(delivery.opening)
            offer.settled.set_result(offer.deliveries)

    def history(self, now: float) -> list[tuple[Event, list[Delivery]]]:
        """Take the events that are ready for the broker, oldest first."""
        ready = []
        while self._history:
            event, offer, held_until = self._history[0]
            if offer and not offer.settled.done() and now < held_until:
                break
            self._history.popleft()
            ready.append((event, list(offer.deliveries) if offer else []))
        return ready

    def _time(self, opening: Opening, delivery: Delivery) -> None:
        if delivery.sent_at is None:
            return
        port = next((port for port in self.ports if port.name == delivery.output), None)
        if port is None:
            self._timings.add(latency.TO_BROKER, delivery.sent_at - opening.exposed_at)
            return
        wire_time = 0.0
        if os.path.realpath(port.port).startswith("/dev/pts/"):  # which has no baud rate
            wire_time = delivery.wire_time
            self._timings.add(latency.COMPUTED_WIRE_TIME, wire_time)
        self._timings.add(latency.TO_SERIAL, delivery.sent_at + wire_time - opening.exposed_at)
        if delivery.acknowledged_at is not None:
            self._timings.add(latency.TO_ACKNOWLEDGEMENT, delivery.acknowledged_at + wire_time - opening.exposed_at)


def _opened_nothing(delivery: Delivery) -> bool:
    """No byte left, or the controller itself answered that it came too late. Silence proves nothing."""
    return not delivery.left_box or (delivery.outcome == "expired" and delivery.acknowledged_at is not None)
