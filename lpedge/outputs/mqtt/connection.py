"""One connection to the broker.

Each has a paho client of its own, thrown away with it, because a client that reconnects also sends again whatever it
was given while it was away.
"""

from __future__ import annotations

import contextlib
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from lpedge.errors import LpedgeError
from lpedge.outputs.mqtt.discovery import device_id
from lpedge.outputs.settings import MqttSettings

_KEEPALIVE = 5  # seconds; a link that died silently is given up after two of these
_CONNECT_TIME = 4.0


def try_broker(settings: MqttSettings) -> None:
    """Log in and leave, or raise LpedgeError. Neither the service nor a subscriber notices."""
    visitor = replace(settings, client_id=f"{settings.client_id or device_id(settings)}-try")
    with contextlib.closing(Connection(visitor, lambda topic, payload: None, will=False)) as connection:
        connection.disconnect()


class Connection:
    """Connects or raises LpedgeError. `on_message(topic, payload)` gets every message that was not retained.

    A request's future gives None once the broker has taken it, or the broker's reason for rejecting it. It is
    cancelled if the connection ends first.
    """

    def __init__(self, settings: MqttSettings, on_message: Callable[[str, bytes], None], *, will: bool = True) -> None:
        self.settings = settings
        self.closed = threading.Event()
        self._v5 = settings.version == "5"
        self._on_message = on_message
        self._lock = threading.Lock()
        self._answers: dict[int, Future[str | None]] = {}  # by message id; the connection request is 0
        self._client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id=settings.client_id or device_id(settings),
            protocol=paho.MQTTv5 if self._v5 else paho.MQTTv311,
            reconnect_on_failure=False,
        )
        if will:
            self._client.will_set(f"{settings.topic}/status", "offline", qos=1, retain=True)
        try:
            self._connect()
        except BaseException:
            self.close()
            raise

    def publish(
        self, name: str, payload: bytes, *, qos: int = 0, retain: bool = False, expiry: int | None = None
    ) -> Future[str | None]:
        """Publish on <topic>/`name` without waiting."""
        properties = None
        if expiry is not None and self._v5:
            properties = Properties(PacketTypes.PUBLISH)
            properties.MessageExpiryInterval = expiry
        sent = self._client.publish(f"{self.settings.topic}/{name}", payload, qos, retain, properties)
        return self._answer(sent.mid)

    def announce(self, topic: str, payload: bytes) -> None:
        """Retain a message outside <topic>."""
        self._answer(self._client.publish(topic, payload, qos=1, retain=True).mid)

    def subscribe(self, topic: str) -> None:
        # Without retainAsPublished, only a replay would carry the flag, and not the retained message's first arrival.
        self._client.subscribe(topic, options=SubscribeOptions(retainAsPublished=True) if self._v5 else None)

    def responds(self, by: float) -> bool:
        """Whether the broker answers a harmless request, and so has read all before it, by a time.monotonic()."""
        if time.monotonic() >= by:
            return False
        _, message_id = self._client.unsubscribe(f"{self.settings.topic}/command/none")
        try:
            if message_id is not None:
                self._answer(message_id).result(by - time.monotonic())
        except (TimeoutError, CancelledError):
            return False
        return message_id is not None and time.monotonic() < by

    def wait_until_dead(self) -> None:
        # paho's own keepalive would not notice that its thread has died on a malformed packet.
        while not self.closed.wait(_KEEPALIVE) and self.responds(by=time.monotonic() + _KEEPALIVE):
            pass

    def disconnect(self) -> None:
        """Leave in good order, which does not send the will."""
        self._client.disconnect()
        self.closed.wait(0.5)

    def abort(self) -> None:
        """Reset the connection, so that the kernel discards what it has not yet delivered."""
        if isinstance(sock := self._client.socket(), socket.socket):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)  # the plain socket's: TLS state belongs to paho's thread
        self._ended()

    def close(self) -> None:
        self.abort()
        self._client.loop_stop()
        if sock := self._client.socket():
            sock.close()
        # Breaks the cycle through the callbacks, so that the client's descriptors close without a garbage collection.
        self._client.on_connect = self._client.on_disconnect = self._client.on_message = None
        self._client.on_publish = self._client.on_unsubscribe = self._client.on_socket_open = None

    def _connect(self) -> None:
        client, settings = self._client, self.settings
        client.connect_timeout = _CONNECT_TIME
        client.on_socket_open = lambda _client, _data, sock: _tune(sock)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answered(0, reason)
        client.on_publish = lambda _client, _data, message_id, reason, _properties: self._answered(message_id, reason)
        client.on_unsubscribe = lambda _client, _data, message_id, _reasons, _properties: self._answered(message_id)
        client.on_disconnect = lambda *_: self._ended()
        client.on_message = self._received
        try:
            client.username_pw_set(*settings.credentials())
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise LpedgeError(f"cannot read password_file {settings.password_file}: {cause}") from None
        if settings.secure:
            client.tls_set_context(_tls_context(settings))
        try:
            client.connect(settings.host, settings.port, _KEEPALIVE)
            client.loop_start()
            rejection = self._answer(0).result(_CONNECT_TIME)
        except ssl.SSLCertVerificationError as error:
            raise LpedgeError(
                f"its certificate is not trusted ({error.verify_message}): check ca_file and the clock"
            ) from None
        except TimeoutError:
            raise LpedgeError("it does not answer") from None
        except CancelledError:
            raise LpedgeError("it hung up: check mqtt:// against mqtts://, the port, cert_file and version") from None
        except (OSError, UnicodeError) as error:
            raise LpedgeError(f"cannot connect: {getattr(error, 'strerror', None) or error}") from None
        if rejection:
            raise LpedgeError(f"it refused the connection ({rejection}): check username, password and version")

    def _received(self, _client: paho.Client, _data: Any, message: paho.MQTTMessage) -> None:
        if not message.retain:
            self._on_message(message.topic, bytes(message.payload))

    def _answer(self, message_id: int) -> Future[str | None]:
        """The same future for the asker and for paho's thread, whichever comes first."""
        with self._lock:
            answer = self._answers.pop(message_id, None)
            if answer is None:
                answer = Future()
                if self.closed.is_set():
                    answer.cancel()
                else:
                    self._answers[message_id] = answer
            return answer

    def _answered(self, message_id: int, reason: ReasonCode | None = None) -> None:
        answer = self._answer(message_id)
        if answer.set_running_or_notify_cancel():
            answer.set_result(str(reason) if reason is not None and reason.is_failure else None)

    def _ended(self) -> None:
        with self._lock:
            self.closed.set()
            answers = list(self._answers.values())
        for answer in answers:
            answer.cancel()


def _tune(sock: Any) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Closing, even by kill -9, discards unsent bytes. Otherwise the kernel would go on trying for minutes.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            key = "cert_file or key_file"
            context.load_cert_chain(settings.cert_file, settings.key_file, password=lambda: "")  # never prompts
    except OSError as error:
        raise LpedgeError(f"cannot use {key}: {error.strerror or error}") from None
    return context
