"""RTSP and USB cameras, read from a decoder process that is killed and replaced whenever it falls silent."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import json
import os
import select
import socket
import subprocess
import sys
import time
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from lpedge.camera.decoder import HEADER, Exit
from lpedge.camera.live import CameraFault, LiveSource
from lpedge.camera.settings import STREAM_PORTS, CameraSettings
from lpedge.records import Frame

CONNECT_DEADLINE = 2.0
FIRST_FRAME_DEADLINE = 20.0  # starting Python on a small board, then waiting for a key frame
FRAME_DEADLINE = 3.0
_POLL = 0.2  # seconds between looks at whether the source is closing
_PIPE_BYTES = 2**20  # a 1280x720 frame in one piece


class StreamSource(LiveSource):
    from_receipt = True

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._decoder: Any = None
        self._first_number = self._next_number = 0
        super().__init__(settings.name)

    def _connect(self) -> None:
        # A look first names the cause, and spares starting a decoder every few seconds while the camera is away.
        if self._settings.kind == "usb":
            _check_device(self._settings.source)
        else:
            _check_reachable(self._settings.url)
        self._first_number, self._patience = self._next_number, FIRST_FRAME_DEADLINE
        self._decoder = subprocess.Popen(
            [sys.executable, "-P", "-m", "lpedge.camera.decoder"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # FFmpeg quotes the URL, password and all
            bufsize=0,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the service, which then ends the decoder
        )
        with contextlib.suppress(PermissionError):  # a lower limit only costs more reads
            fcntl.fcntl(self._decoder.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._decoder.stdin.write(json.dumps(dataclasses.asdict(self._settings)).encode() + b"\n")
        self._readable = select.poll()
        self._readable.register(self._decoder.stdout, select.POLLIN)

    def _capture(self) -> Frame:
        deadline = time.monotonic() + self._patience
        arrival, number, height, width = HEADER.unpack(self._receive(bytearray(HEADER.size), deadline))
        pixels = self._receive(np.empty(height * width, np.uint8), deadline + FRAME_DEADLINE)
        self._patience, self._next_number = FRAME_DEADLINE, self._first_number + number + 1
        return Frame(pixels.reshape(height, width), arrival, self._first_number + number)

    def _receive(self, buffer: Any, deadline: float) -> Any:
        rest = memoryview(buffer)
        while rest:
            if self._readable.poll(1000 * _POLL):
                if not (count := self._decoder.stdout.readinto(rest)):
                    raise CameraFault(self._why_it_ended())
                rest = rest[count:]
            elif time.monotonic() > deadline or self._closing.is_set():
                raise CameraFault(f"the stream has stalled: no current frame for {self._patience:g} s")
        return buffer

    def _why_it_ended(self) -> str:
        status = self._decoder.wait(FRAME_DEADLINE)
        if status == Exit.NOT_OPENED and self._settings.kind == "usb":
            return "it is not a camera, or another program is using it"
        causes: dict[int, str] = {
            Exit.NOT_OPENED: "the camera refused the stream: check the user name, the password and the path",
            Exit.ENDED: "the stream ended",
            Exit.BEHIND: "frames come later and later: lower the stream's size or frame rate",
        }
        return causes.get(status, f"the decoder stopped with status {status}")

    def _disconnect(self) -> None:
        decoder, self._decoder = self._decoder, None
        if decoder is not None:
            decoder.kill()
            decoder.stdin.close()
            decoder.stdout.close()
            with contextlib.suppress(subprocess.TimeoutExpired):  # stuck in a driver: subprocess reaps it later
                decoder.wait(CONNECT_DEADLINE)


def _check_device(path: str) -> None:
    if not os.path.exists(path):
        raise CameraFault("no such device: is the camera plugged in?")
    if not os.access(path, os.R_OK | os.W_OK):
        raise CameraFault("permission denied: add the user to group video")


def _check_reachable(url: str) -> None:
    address = urlsplit(url)
    try:
        socket.create_connection(
            (address.hostname, address.port or STREAM_PORTS[address.scheme]), CONNECT_DEADLINE
        ).close()
    except OSError as error:
        raise CameraFault(f"cannot connect: {error.strerror or 'no answer'}") from error
