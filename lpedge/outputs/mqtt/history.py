"""The thread that owns the outbox: it saves each event, then hands them to the broker one by one, oldest first."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

from lpedge.outputs.mqtt import messages
from lpedge.outputs.mqtt.outbox import Entry, Outbox
from lpedge.outputs.reports import Delivery, FaultFlag, Listener
from lpedge.records import Event

if TYPE_CHECKING:
    from lpedge.outputs.mqtt.connection import Connection

_LONGEST_INBOX = 10_000  # reached only when the disk hangs
_RETRY_INTERVAL = 2.0
_EXPIRY_INTERVAL = 60.0
_STOP_GRACE = 1.0


class History:
    def __init__(self, outbox: Outbox, listener: Listener) -> None:
        self.fault = FaultFlag("outbox", listener)
        self._outbox = outbox
        self._inbox: deque[tuple[messages.Message, float]] = deque()
        self._erasures: deque[str] = deque()
        self._overflow = 0  # written by callers under the lock, and only ever raised
        self._overflow_counted = 0
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._connection: Connection | None = None
        self._in_flight: tuple[Entry, Future[str | None]] | None = None
        self._rejection: str | None = None
        self._retry_at = -math.inf
        self._announced: tuple[Connection, int, bool] | None = None
        self._stop_by = math.inf
        self._ended = False
        self._thread = threading.Thread(target=self._run, name="outbox", daemon=True)

    @property
    def waiting(self) -> int:
        return len(self._outbox) + len(self._inbox)

    @property
    def dropped(self) -> int:
        return self._outbox.dropped

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop_by = time.monotonic() + _STOP_GRACE
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(timeout=20)  # a disk that hangs must not hold the stop for ever

    def attach(self, connection: Connection | None) -> None:
        self._connection = connection
        self._wake.set()

    def add(self, event: Event, deliveries: Sequence[Delivery]) -> None:
        item = messages.event_message(event, deliveries), self._outbox.birth(event.time)
        with self._lock:
            if len(self._inbox) < _LONGEST_INBOX:
                self._inbox.append(item)
            else:
                self._overflow += 1
            if self._ended:  # a straggler after `stop`: better to wait for the disk than to lose it
                self._store()
        self._wake.set()

    def erase(self, plate: str) -> None:
        self._erasures.append(plate)
        self._wake.set()

    def _run(self) -> None:
        self._outbox.load()
        expire_at = -math.inf
        while True:
            self._wake.clear()
            stop_by, now = self._stop_by, time.monotonic()
            self._store()
            if now >= expire_at:
                self._outbox.expire()
                expire_at = now + min(_EXPIRY_INTERVAL, max(0.1, self._outbox.keep_plates / 10))
            self._deliver()
            self._report()
            if stop_by < math.inf and (now >= stop_by or not self._in_flight):
                break
            retry_at = now + _RETRY_INTERVAL if self.fault.message else math.inf
            self._wake.wait(min(expire_at, retry_at, stop_by) - time.monotonic())
        with self._lock:
            self._store()
            self._ended = True

    def _store(self) -> None:
        erasures = [self._erasures.popleft() for _ in range(len(self._erasures))]
        for _ in range(len(self._inbox)):
            self._outbox.add(*self._inbox.popleft())
        overflow = self._overflow
        self._outbox.dropped += overflow - self._overflow_counted
        self._overflow_counted = overflow
        for plate in erasures:
            self._outbox.erase(plate)
        self._outbox.save()

    def _deliver(self) -> None:
        if self._in_flight:
            entry, answer = self._in_flight
            if not answer.done():
                return
            self._in_flight = None
            if not answer.cancelled():
                self._rejection = answer.result()
                if self._rejection:
                    self._retry_at = time.monotonic() + _RETRY_INTERVAL
                else:
                    self._outbox.remove(entry)
        connection = self._connection
        if not connection or connection.closed.is_set() or time.monotonic() < self._retry_at:
            return
        if oldest := self._outbox.oldest():
            answer = self._publish(connection, *oldest)
            self._in_flight = oldest[0], answer
            answer.add_done_callback(lambda _: self._wake.set())

    def _publish(self, connection: Connection, entry: Entry, message: messages.Message) -> Future[str | None]:
        # Written to a stalled broker, a fresh event would come out of the socket later, still marked fresh.
        fresh = entry.first_time and connection.responds(by=entry.born + connection.settings.late_after)
        entry.first_time = False
        if fresh and connection.settings.home_assistant:
            connection.publish("live", messages.encode(messages.live_message(message)), expiry=1)
        return connection.publish("event", messages.encode(message | {"late": not fresh}), qos=1)

    def _report(self) -> None:
        rejection = self._rejection and f"the broker rejects events ({self._rejection}): check its access list"
        self.fault.update(self._outbox.problem or rejection)
        if connection := self._connection:
            state = connection, self.dropped, len(self._outbox) > 1
            if state != self._announced:
                self._announced = state
                counts = {"waiting": max(0, len(self._outbox) - bool(self._in_flight)), "dropped": self.dropped}
                connection.publish("outbox", messages.encode(counts), retain=True)
