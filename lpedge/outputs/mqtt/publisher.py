"""The MQTT output: keeps a connection to the broker, sends what is only good now, and takes commands."""

from __future__ import annotations

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from lpedge.errors import LpedgeError
from lpedge.outputs.mqtt import messages
from lpedge.outputs.mqtt.connection import Connection
from lpedge.outputs.mqtt.discovery import discovery_message, discovery_topic
from lpedge.outputs.mqtt.history import History
from lpedge.outputs.reports import Command, Delivery, FaultFlag, Listener, Outcome, OutputStatus
from lpedge.outputs.settings import MqttSettings
from lpedge.records import Opening

log = logging.getLogger(__name__)

_FIRST_RETRY, _LAST_RETRY = 0.25, 3.0
_COMMAND_INTERVAL = 1.0  # a second command of the same kind within this is ignored


class Publisher:
    name = "mqtt"

    def __init__(self, settings: MqttSettings, history: History, listener: Listener, now: Callable[[], float]) -> None:
        self._time_of_day = now
        self._settings = settings
        self._history = history
        self._listener = listener
        self._fault = FaultFlag(self.name, listener)
        self._connection: Connection | None = None
        self._health: bytes | None = None
        self._commands = {f"{settings.topic}/command/{name}": name for name in settings.commands}
        self._commanded_at = dict.fromkeys(settings.commands, -math.inf)
        self._lock = threading.Lock()  # orders `stop` against a new opening or connection
        self._stopping = threading.Event()
        self._openings: queue.SimpleQueue[tuple[Opening, Connection] | None] = queue.SimpleQueue()
        self._keeper = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)
        self._opener = threading.Thread(target=self._send_openings, name="mqtt openings", daemon=True)

    def start(self) -> None:
        self._keeper.start()
        self._opener.start()

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            self._openings.put(None)
            connection = self._connection
        if self._opener.is_alive():
            self._opener.join()
        if connection:
            connection.publish("status", b"offline", qos=1, retain=True)
            if connection.responds(by=time.monotonic() + 1):
                connection.disconnect()
            connection.abort()
        if self._keeper.is_alive():
            self._keeper.join(timeout=1)  # it may be in a name look-up, which cannot be interrupted

    def open(self, opening: Opening) -> bool:
        """Whether this output takes the opening. If so, one Delivery follows."""
        if not opening.decided and not opening.plate:
            return False
        with self._lock:
            connection = None if self._stopping.is_set() else self._connection
            if connection:
                self._openings.put((opening, connection))  # tied to this connection, so no later one can send it
        if not connection:
            self._report(opening, "failed", "the broker is not connected")
        return True

    def publish_health(self, healthy: bool, details: Mapping[str, Any]) -> None:
        counts = {"waiting": self._history.waiting, "dropped": self._history.dropped}
        self._health = messages.encode({**details, "healthy": healthy, "outbox": counts})
        if connection := self._connection:
            connection.publish("health", self._health)

    def publish_snapshot(self, jpeg: bytes) -> None:
        if connection := self._connection:
            connection.publish("snapshot", jpeg, expiry=60)

    def status(self) -> OutputStatus:
        return OutputStatus(
            name=self.name,
            protocol="mqtt",
            address=self._settings.address,
            connected=self._connection is not None,
            fault=self._fault.message or self._history.fault.message,
            waiting=self._history.waiting,
            dropped=self._history.dropped,
        )

    def _keep_connected(self) -> None:
        delay = _FIRST_RETRY
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._hold(Connection(self._settings, self._command))
                problem = "the connection was lost"
            except LpedgeError as error:
                problem = str(error)
            except Exception as error:  # its text is not shown, since it could quote a credential
                problem = f"unexpected {type(error).__name__}"
            if not self._stopping.is_set():
                self._fault.update(f"broker {self._settings.address}: {problem}")
            delay = _FIRST_RETRY if time.monotonic() - began > _LAST_RETRY else min(2 * delay, _LAST_RETRY)
            self._stopping.wait(delay)

    def _hold(self, connection: Connection) -> None:
        try:
            with self._lock:
                if self._stopping.is_set():
                    return
                self._introduce(connection)
                self._connection = connection
            self._history.attach(connection)
            self._fault.update(None)
            connection.wait_until_dead()
        finally:
            self._connection = None
            self._history.attach(None)
            connection.close()

    def _introduce(self, connection: Connection) -> None:
        for topic in self._commands:
            connection.subscribe(topic)
        if self._settings.home_assistant:
            connection.announce(discovery_topic(self._settings), messages.encode(discovery_message(self._settings)))
        connection.publish("status", b"online", qos=1, retain=True)
        if self._health:
            connection.publish("health", self._health)

    def _command(self, topic: str, payload: bytes) -> None:
        name, now = self._commands.get(topic), time.monotonic()
        if name is None or not payload or now < self._commanded_at[name] + _COMMAND_INTERVAL:
            return
        if messages.is_live_command(payload, self._time_of_day()):
            self._commanded_at[name] = now
            self._listener(Command(name, now))
        else:
            log.info('ignored an MQTT "%s" command: it is neither PRESS nor JSON that expires within a minute', name)

    def _send_openings(self) -> None:
        for opening, connection in iter(self._openings.get, None):
            self._send(opening, connection)
            del connection  # its descriptors must not stay open until the next opening

    def _send(self, opening: Opening, connection: Connection) -> None:
        # Asking first keeps the message out of the socket of a stalled broker, which would pass it on when it woke.
        if not connection.responds(by=opening.deadline):
            if connection.closed.is_set():
                self._report(opening, "failed", "the connection was lost")
            else:
                self._report(opening, "expired", "the deadline passed before the broker could take it")
            return
        now = time.monotonic()
        payload = messages.encode(messages.opening_message(opening, self._time_of_day() - now))
        # Apart, so that a subscriber which opens on every message of "open" never sees an undecided plate.
        connection.publish("open" if opening.decided else "ask", payload, expiry=max(1, int(opening.deadline - now)))
        if connection.responds(by=opening.deadline):
            self._report(opening, "sent", sent_at=now)
        else:
            connection.abort()
            self._report(opening, "failed", "the broker did not confirm it by the deadline", sent_at=now)

    def _report(self, opening: Opening, outcome: Outcome, detail: str = "", sent_at: float | None = None) -> None:
        self._listener(Delivery(opening.id, opening.passage, self.name, outcome, sent_at is not None, detail, sent_at))
