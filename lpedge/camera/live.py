"""What live cameras share: a thread that keeps only the newest frame, notices trouble, and reconnects."""

from __future__ import annotations

import logging
import threading
import time
import zlib
from abc import abstractmethod
from collections.abc import Callable

from lpedge.camera.source import Source
from lpedge.errors import LpedgeError
from lpedge.records import Frame

MAX_AGE = 1.0  # seconds after which a frame that nobody took is thrown away
FROZEN_AFTER = 10.0  # longer than the gap between a camera's key frames, in which a still lane may repeat exactly
FIRST_RETRY, LAST_RETRY = 0.25, 3.0
CLOSE_WAIT = 3.0

_log = logging.getLogger(__name__)


class CameraFault(LpedgeError):
    """Why a live camera gives no frames. The message is safe to log."""


class FreezeDetector:
    """Sensors are noisy, so a picture that repeats bit for bit is not coming from one."""

    def __init__(self) -> None:
        self._checksum: int | None = None
        self._changed_at = self._checked_at = -float("inf")

    def still_for(self, frame: Frame) -> float:
        """Seconds since the picture was last seen to change."""
        now = frame.exposed_at
        if now - self._checked_at >= FROZEN_AFTER / 20 or now - self._changed_at >= FROZEN_AFTER:
            self._checked_at = now
            checksum = zlib.crc32(frame.pixels[::4].tobytes())
            if checksum != self._checksum:
                self._checksum, self._changed_at = checksum, now
        return now - self._changed_at


class LiveSource(Source):
    """A subclass says how to connect, capture and disconnect. All three run on the source's own thread."""

    live = True

    def __init__(self, name: str) -> None:
        self.name = name
        self._closing = threading.Event()
        self._arrival = threading.Condition()
        self._newest: Frame | None = None
        self._freeze = FreezeDetector()
        self._retry_in = FIRST_RETRY
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    @abstractmethod
    def _connect(self) -> None:
        """Raises CameraFault."""

    @abstractmethod
    def _capture(self) -> Frame:
        """The next frame. Raises CameraFault rather than wait for long."""

    @abstractmethod
    def _disconnect(self) -> None:
        """Undo however much of `_connect` was done."""

    def read(self, timeout: float) -> Frame | None:
        with self._arrival:
            self._arrival.wait_for(lambda: self._has_fresh_frame() or self._closing.is_set(), timeout)
            frame = self._newest if self._has_fresh_frame() else None
            self._newest = None
        return frame

    def close(self) -> None:
        self._closing.set()
        self._publish(None)
        self._thread.join(CLOSE_WAIT)

    def _has_fresh_frame(self) -> bool:
        return self._newest is not None and time.monotonic() - self._newest.exposed_at < MAX_AGE

    def _publish(self, frame: Frame | None) -> None:
        with self._arrival:
            self._newest = None if self._closing.is_set() else frame
            self._arrival.notify_all()

    def _run(self) -> None:
        while not self._closing.is_set():
            self._attempt(self._stream)
            self._attempt(self._disconnect)
            self._closing.wait(self._retry_in)
            self._retry_in = min(2 * self._retry_in, LAST_RETRY)

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except CameraFault as fault:
            self._report(str(fault))
        except Exception as error:  # drivers raise anything, and nothing may end this thread
            _log.debug("camera %s failed", self.name, exc_info=True)
            self._report(f"{type(error).__name__}: {' '.join(str(error).split())}")

    def _stream(self) -> None:
        self._connect()
        connected_at = time.monotonic()
        while not self._closing.is_set():
            frame = self._capture()
            connected_for = frame.exposed_at - connected_at
            if self._freeze.still_for(frame) < FROZEN_AFTER:
                self.fault = None
                self._publish(frame)
            elif connected_for >= FROZEN_AFTER:
                raise CameraFault(f"the picture is frozen: it has not changed for {FROZEN_AFTER:g} s")
            if connected_for > LAST_RETRY:  # a camera that fails after one frame still gets the back-off
                self._retry_in = FIRST_RETRY
            del frame  # or its buffer would be held through the next wait

    def _report(self, cause: str) -> None:
        self._publish(None)  # first, so that whoever has seen the fault gets no frame from before it
        if not self._closing.is_set():
            self.faults += self.fault is None
            self.fault = f"{self.name}: {cause}"
