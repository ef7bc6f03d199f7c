"""The process that decodes a stream or a USB camera. It is apart so that it can be killed when OpenCV blocks.

It reads its settings as one line of JSON, which keeps passwords out of its arguments, and ends when its input
closes. It writes each current frame as HEADER and grey pixels. Its exit status says why it stopped.
"""

from __future__ import annotations

import enum
import itertools
import json
import os
import struct
import sys
import threading
import time
from typing import Any, BinaryIO

from lpedge.camera.freshness import Freshness
from lpedge.camera.settings import CameraSettings

HEADER = struct.Struct("=dQII")  # arrival on time.monotonic(), frame number, height, width

# TCP loses no part of a picture. A short look at the stream is enough, and all that it reads arrives late.
_FFMPEG_OPTIONS = "rtsp_transport;tcp|allowed_media_types;video|analyzeduration;300000|fpsprobesize;0"
_DECODER_THREADS = 2  # each further one holds back a frame


class Exit(enum.IntEnum):
    NOT_OPENED = 10
    ENDED = 11
    BEHIND = 12


def decode(settings: CameraSettings, output: BinaryIO) -> Exit:
    import cv2  # the parent imports this module for its wire format alone

    cv2.setNumThreads(1)
    capture = _open_usb(cv2, settings) if settings.kind == "usb" else _open_stream(cv2, settings)
    if not capture.isOpened():
        return Exit.NOT_OPENED
    freshness = Freshness()
    colour = grey = None
    for number in itertools.count():
        if not capture.grab():
            break
        arrival = time.monotonic()
        if freshness.is_current(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, arrival):
            decoded, colour = capture.retrieve(colour)
            if not decoded:  # USB cameras send the odd broken JPEG
                continue
            grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY, grey)
            if settings.upside_down:
                cv2.flip(grey, -1, grey)
            output.write(HEADER.pack(arrival, number, *grey.shape))
            output.write(grey.data)
            output.flush()
        elif freshness.behind:
            return Exit.BEHIND
    return Exit.ENDED


def _open_stream(cv2: Any, settings: CameraSettings) -> Any:
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = _FFMPEG_OPTIONS
    threads = [cv2.CAP_PROP_N_THREADS, _DECODER_THREADS] if hasattr(cv2, "CAP_PROP_N_THREADS") else []  # from 4.7
    return cv2.VideoCapture(settings.url, cv2.CAP_FFMPEG, threads)


def _open_usb(cv2: Any, settings: CameraSettings) -> Any:
    capture = cv2.VideoCapture(settings.source, cv2.CAP_V4L2)
    # USB 2 carries 1280x720 at full rate only as JPEG. A camera that lacks any of these keeps its nearest.
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
    capture.set(cv2.CAP_PROP_FPS, settings.fps or 30)
    return capture


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main() -> None:
    settings = CameraSettings(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Libraries print to descriptor 1, so the frames leave by a copy of it.
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)
        os._exit(decode(settings, output))  # at once, as closing a dead stream can block


if __name__ == "__main__":
    main()
