"""Runs a recognizer over many files, on all cores, in order."""

from __future__ import annotations

import itertools
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from lpedge.camera.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, is_video, natural_order, read_image, video_frames
from lpedge.errors import LpedgeError
from lpedge.records import Image, Plate
from lpedge.vision.drawing import annotate

if TYPE_CHECKING:
    from lpedge import Recognizer

_QUEUED_PER_WORKER = 4  # enough to keep each busy; it bounds memory when the output is read slowly


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    name: str  # for the pictures made from it


@dataclass(frozen=True, slots=True)
class Result:
    """What one photo, or one frame of a video, held. Or why it could not be read."""

    source: Source
    plates: Sequence[Plate] = ()
    frame: tuple[int, float] | None = None  # in a video: its number and its time in seconds
    annotated: bytes | None = None  # JPEG
    stages: dict[str, bytes] = field(default_factory=dict)  # PNG
    error: str | None = None


def sources_in(path: Path, outputs: Sequence[Path]) -> Iterator[Source | LpedgeError]:
    """A file, or the photos and videos in and below a folder, but for hidden ones and the `outputs` folders."""
    if not os.path.isdir(path):
        yield Source(path, path.stem)
        return
    errors: list[OSError] = []
    found = False
    for folder, subfolders, names in os.walk(path, onerror=errors.append):
        subfolders[:] = [sub.name for sub in _visible(folder, subfolders) if sub.resolve() not in outputs]
        for file in _visible(folder, names):
            if file.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
                found = True
                yield Source(file, "_".join((*file.relative_to(path).parts[:-1], file.stem)))
    for error in errors:
        yield LpedgeError(f"{error.filename}: {error.strerror}")
    if not found and not errors:
        yield LpedgeError(f"{path}: the folder holds no photo or video")


def _visible(folder: str, names: list[str]) -> list[Path]:
    return sorted((Path(folder, name) for name in names if not name.startswith(".")), key=natural_order)


class Batch:
    def __init__(self, recognizer: Recognizer, annotating: bool) -> None:
        self._recognizer = recognizer
        self._annotating = annotating

    def results(self, sources: Sequence[Source]) -> Generator[Result, None, None]:
        for videos, run in itertools.groupby(sources, lambda source: is_video(source.path)):
            if videos:  # FFmpeg already decodes on all cores
                for source in run:
                    yield from self._video(source)
            else:
                yield from self._photos(list(run))

    def photo(self, source: Source) -> Result:
        try:
            return self._look(source, read_image(source.path, colour=None))
        except LpedgeError as error:
            return Result(source, error=str(error))

    def _video(self, source: Source) -> Iterator[Result]:
        try:
            for frame in video_frames(source.path, colour=True):
                yield self._look(source, frame.pixels, (frame.number, frame.exposed_at))
        except LpedgeError as error:
            yield Result(source, error=str(error))

    def _photos(self, sources: list[Source]) -> Iterator[Result]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
        workers = min(cores, len(sources) // 2)
        if workers < 2:
            yield from map(self.photo, sources)
            return
        from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor  # slow to load

        # Forked workers inherit the loaded networks, so they start at once.
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (self,))
        queued: deque[Future[Result]] = deque()
        try:
            for source in sources:
                queued.append(pool.submit(_photo_in_worker, source))
                if len(queued) == workers * _QUEUED_PER_WORKER:
                    yield queued.popleft().result()
            while queued:
                yield queued.popleft().result()
        except BrokenExecutor as error:
            raise LpedgeError(
                "a worker was killed, perhaps for want of memory; `taskset` limits their number"
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)

    def _look(self, source: Source, pixels: Image, frame: tuple[int, float] | None = None) -> Result:
        plates = self._recognizer.recognize(_grey_if_colourless(pixels))
        wanted = bool(plates) or frame is None  # most of a video is an empty lane
        annotated = _encode(".jpg", annotate(pixels, plates)) if wanted and self._annotating else None
        stages = {name: _encode(".png", picture) for name, picture in self._recognizer.profile.pictures.items()}
        return Result(source, plates, frame, annotated, stages)


def _grey_if_colourless(pixels: Image) -> Image:
    """An infrared camera's photo can only say that a plate is light, not that it is white."""
    if pixels.ndim == 2:
        return pixels
    sample = pixels[::16, ::16]  # which settles most colour photos at once
    if np.any(sample != sample[..., :1]):
        return pixels
    blue, green, red = cv2.split(pixels)
    return np.asarray(blue, np.uint8) if np.array_equal(blue, green) and np.array_equal(green, red) else pixels


def _encode(suffix: str, picture: Image) -> bytes:
    return cv2.imencode(suffix, picture)[1].tobytes()


_worker_batch: Batch


def _start_worker(batch: Batch) -> None:
    global _worker_batch
    _worker_batch = batch
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A killed command must leave no worker behind."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _photo_in_worker(source: Source) -> Result:
    return _worker_batch.photo(source)
