"""The service's end of the control socket. `lpedge.service.client` is the other."""

import contextlib
import inspect
import logging
import os
import socket
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from lpedge.errors import LpedgeError
from lpedge.service import wire

log = logging.getLogger(__name__)

MOST_CLIENTS = 16
LONGEST_REQUEST = 16_384
PATIENCE_S = 10.0  # with a client that neither asks nor reads


class Reply(NamedTuple):
    message: wire.Message
    payload: bytes | memoryview = b""


class ControlServer:
    """Answers {"ask": NAME, ...} by calling `answers[NAME]` with the other keys, on a thread for each client.

    The caller must hold the state directory's lock: a socket left there is taken to be a dead service's.
    """

    def __init__(self, state_dir: Path, answers: Mapping[str, Callable[..., Reply]]) -> None:
        self._path = state_dir / wire.SOCKET_NAME
        self._answers = {name: (answer, inspect.signature(answer)) for name, answer in answers.items()}
        self._seats = threading.Semaphore(MOST_CLIENTS)
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        try:
            self._path.unlink(missing_ok=True)
            with wire.address_in(state_dir) as address:
                self._listener.bind(address)
            os.chmod(self._path, 0o660)  # before listen(), so nobody else ever gets in: it can open the gate
            self._listener.listen(MOST_CLIENTS)
        except OSError:
            self._listener.close()
            raise
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._accept, name="control", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._listener.shutdown(socket.SHUT_RDWR)  # wakes accept()
        self._thread.join()
        self._listener.close()
        with contextlib.suppress(OSError):
            self._path.unlink()

    def _accept(self) -> None:
        while not self._closed.is_set():
            try:
                channel, _ = self._listener.accept()
            except OSError:
                self._closed.wait(0.1)  # out of descriptors, or closing
                continue
            channel.settimeout(PATIENCE_S)
            if self._seats.acquire(blocking=False):
                threading.Thread(target=self._serve, args=(channel,), name="client", daemon=True).start()
            else:
                with channel, contextlib.suppress(OSError):
                    wire.send(channel, {"error": f"The service is busy with {MOST_CLIENTS} clients. Try again."})

    def _serve(self, channel: socket.socket) -> None:
        try:
            with contextlib.suppress(OSError), channel, channel.makefile("rb") as stream:
                try:
                    while (request := wire.receive(stream, LONGEST_REQUEST)) is not None:
                        wire.send(channel, *self._answer(request))
                except wire.Garbled as error:
                    wire.send(channel, {"error": str(error)})
        finally:
            self._seats.release()

    def _answer(self, request: wire.Message) -> Reply:
        name = str(request.pop("ask", None))
        if self._closed.is_set():
            return Reply({"error": "The service is stopping."})
        if name not in self._answers:
            return Reply({"error": f'"ask" must be one of {", ".join(self._answers)}.'})
        answer, signature = self._answers[name]
        try:
            signature.bind(**request)
        except TypeError as error:
            return Reply({"error": f"{name}: {error}."})
        try:
            return answer(**request)
        except LpedgeError as error:
            return Reply({"error": str(error)})
        except Exception:
            log.exception("The request %s failed", name)
            return Reply({"error": f"{name} failed inside the service; the journal has the cause."})
