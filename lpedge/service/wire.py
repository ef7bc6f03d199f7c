"""The control socket's format: each way, one line of JSON, then as many raw bytes as its "bytes" says."""

import contextlib
import json
import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

SOCKET_NAME = "control.sock"

Message = dict[str, Any]


class Garbled(ValueError):
    """What came is not a message."""


@contextlib.contextmanager
def address_in(state_dir: Path) -> Iterator[str]:
    """The socket's address. It goes by way of a descriptor because an address may hold only 107 bytes."""
    folder = os.open(state_dir, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)


def send(channel: socket.socket, message: Message, payload: bytes | memoryview = b"") -> None:
    size = memoryview(payload).nbytes
    channel.sendall(json.dumps({**message, "bytes": size} if size else message, default=float).encode() + b"\n")
    if size:
        channel.sendall(payload)


def receive(stream: BinaryIO, longest: int) -> Message | None:
    """The next line's message, or None if the other end has closed."""
    line = stream.readline(longest)
    if not line:
        return None
    if not line.endswith(b"\n"):
        raise Garbled(f"A message must be one whole line of at most {longest} bytes.")
    try:
        message = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise Garbled(f"A message must be JSON: {error}.") from None
    if not isinstance(message, dict):
        raise Garbled("A message must be a JSON object.")
    return message
