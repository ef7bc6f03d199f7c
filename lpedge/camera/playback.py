"""Recordings played as a camera would give them: in real time, and without waiting for a slow reader."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from lpedge.camera.files import IMAGE_SUFFIXES, Video, convert, image_paths, read_image
from lpedge.camera.source import Source
from lpedge.errors import LpedgeError
from lpedge.records import Frame, Image

FOLDER_FPS = 10.0
# A reader further behind than this was held up, or the machine cannot decode in real time: the recording waits.
MAX_LAG = 0.25


class Recording(Protocol):
    fps: float
    length: int  # in frames; 0 if unknown or endless
    number: int  # of the current frame

    def advance(self) -> float | None:
        """Go to the next frame and give its time in seconds, or None after the last."""

    def picture(self) -> Image: ...

    def close(self) -> None: ...


class Playback(Source):
    def __init__(self, name: str, recording: Recording, upside_down: bool = False) -> None:
        self.name = name
        self.started_at: float | None = None  # the recording's second 0, on time.monotonic()
        self._recording = recording
        self._upside_down = upside_down
        self._pending: Frame | None = None

    def read(self, timeout: float) -> Frame | None:
        deadline = time.monotonic() + timeout
        if self._pending is None and not self.ended:
            self._pending = self._prepare()
        frame = self._pending
        if frame is None:
            self.ended = True
            return None
        time.sleep(max(0.0, min(frame.exposed_at, deadline) - time.monotonic()))
        if frame.exposed_at > max(deadline, time.monotonic()):
            return None
        self._pending = None
        return frame

    def close(self) -> None:
        self.ended, self._pending = True, None
        self._recording.close()

    def _prepare(self) -> Frame | None:
        """Decode the next frame ahead of its time, passing over those that a newer one has already replaced."""
        recording, now = self._recording, time.monotonic()
        seconds = recording.advance()
        if seconds is None:
            return None
        if self.started_at is not None:
            self.started_at = max(self.started_at, now - seconds - MAX_LAG)
            while self.started_at + seconds + 1 / recording.fps <= now and recording.number + 1 != recording.length:
                if (seconds := recording.advance()) is None:
                    return None
        pixels = recording.picture()
        if self._upside_down:
            pixels = convert(pixels[::-1, ::-1], colour=False)
        if self.started_at is None:
            self.started_at = time.monotonic() - seconds
        return Frame(pixels, self.started_at + seconds, recording.number)


class _Pictures:
    def __init__(self, paths: Sequence[Path], fps: float) -> None:
        self._paths = paths
        self.fps, self.length, self.number = fps, len(paths), -1

    def advance(self) -> float | None:
        self.number += 1
        return self.number / self.fps if self.number < self.length else None

    def picture(self) -> Image:
        return read_image(self._paths[self.number])

    def close(self) -> None:
        pass


def play_path(path: Path, fps: float | None = None, upside_down: bool = False) -> Playback:
    """Play a video at its own rate, or a folder of pictures as one clip at `fps`."""
    if not path.is_dir() and path.suffix.lower() not in IMAGE_SUFFIXES:
        return Playback(str(path), Video(path), upside_down)
    paths = image_paths(path) if path.is_dir() else [path]
    if not paths:
        raise LpedgeError(f"{path}: the folder holds no pictures")
    return Playback(str(path), _Pictures(paths, fps or FOLDER_FPS), upside_down)
