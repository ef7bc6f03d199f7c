"""Pictures and videos as cameras and phones save them. Every refusal is one line: the path, then the cause."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image

from lpedge.errors import LpedgeError
from lpedge.records import Frame, Image

MAX_PIXELS = 64_000_000
MAX_SIDE = 32_000  # OpenCV's warps address pixels with 16 bits
MAX_IMAGE_BYTES = 512 * 2**20

_APPLE_SUFFIXES = frozenset({".heic", ".heif"})  # listed, so that they are refused by name instead of passed over
IMAGE_SUFFIXES = _APPLE_SUFFIXES | frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".gif", ".pgm", ".ppm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".ts", ".mts", ".mpg", ".mpeg", ".3gp", ".wmv", ".flv"}
    | {".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP")
_ORIENTATION, _BITS_PER_SAMPLE = 274, 258  # EXIF and TIFF tags
_TURNS = {  # what each EXIF orientation asks for
    2: PIL.Image.Transpose.FLIP_LEFT_RIGHT,
    3: PIL.Image.Transpose.ROTATE_180,
    4: PIL.Image.Transpose.FLIP_TOP_BOTTOM,
    5: PIL.Image.Transpose.TRANSPOSE,
    6: PIL.Image.Transpose.ROTATE_270,
    7: PIL.Image.Transpose.TRANSVERSE,
    8: PIL.Image.Transpose.ROTATE_90,
}


def read_image(path: str | Path, colour: bool | None = False) -> Image:
    """An upright 8-bit picture: grey, BGR if `colour`, or with None whichever the file is. Transparency is ignored."""
    path = Path(path)
    if _file_size(path) > MAX_IMAGE_BYTES:
        raise LpedgeError(f"{path}: too large: a picture may take up to {MAX_IMAGE_BYTES // 2**20} MB")
    formats = (*_FORMATS, "AVIF") if path.suffix.lower() == ".avif" else _FORMATS
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path, formats=formats) as picture:
            _check_dimensions(path, *picture.size)
            if colour is None:
                colour = PIL.Image.getmodebase(picture.mode) != "L"
            pixels = _decode(path, picture, colour)
    except PIL.Image.DecompressionBombError as error:
        raise LpedgeError(f"{path}: too large: the limit is {MAX_PIXELS // 10**6} megapixels") from error
    except (PIL.UnidentifiedImageError, KeyError) as error:  # KeyError: this Pillow lacks the format
        if path.suffix.lower() in _APPLE_SUFFIXES:
            raise LpedgeError(f"{path}: HEIC pictures cannot be read; export it as JPEG") from error
        raise LpedgeError(f"{path}: not a picture in a known format, or its header is damaged") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, cv2.error) as error:
        raise LpedgeError(f"{path}: the picture is truncated or damaged") from error
    return convert(pixels, colour)


def image_paths(folder: str | Path) -> list[Path]:
    """The pictures directly inside a folder, 2.jpg before 10.jpg. Hidden files are left out."""
    try:
        paths = [path for path in Path(folder).iterdir() if path.suffix.lower() in IMAGE_SUFFIXES]
    except OSError as error:
        raise LpedgeError(f"{folder}: {error.strerror}") from error
    return sorted((path for path in paths if not path.name.startswith(".") and not path.is_dir()), key=natural_order)


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that compares runs of digits as numbers and ignores case."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], path.name


def is_video(path: str | Path) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def video_frames(path: str | Path, colour: bool = False) -> Iterator[Frame]:
    """Every frame, unpaced, with `exposed_at` in seconds from the start. A cut file raises after its last frame."""
    with contextlib.closing(Video(Path(path))) as video:
        while (seconds := video.advance()) is not None:
            yield Frame(video.picture(colour), seconds, video.number)


class Video:
    """A video file, in which frames can be passed over without being converted."""

    def __init__(self, path: Path) -> None:
        _file_size(path)
        silence_opencv()
        self._path = path
        # By descriptor: OpenCV crashes on a name that is not UTF-8, and FFmpeg reads meaning into ":" and "%".
        with path.open("rb") as file:
            self._capture = cv2.VideoCapture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise LpedgeError(f"{path}: not a video in a known format, or it is truncated")
        width, height = (int(self._capture.get(key)) for key in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        _check_dimensions(path, width, height)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = rate if 0 < rate <= 1000 else 25.0
        self.length = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)  # as the header has it; 0 if unknown
        self.number = -1
        self._seconds = -1 / self.fps

    def advance(self) -> float | None:
        """Go to the next frame and give its time in seconds, or None after the last."""
        if not self._capture.grab():
            self._check_complete()
            return None
        self.number += 1
        stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        # Phones vary their frame rate, so stamps count; bare H.264 has none, and joined clips jump.
        plausible = self.number > 0 and 0 < stamp - self._seconds < 10
        self._seconds = stamp if plausible else self._seconds + 1 / self.fps
        return self._seconds

    def picture(self, colour: bool = False) -> Image:
        decoded, pixels = self._capture.retrieve()
        if not decoded:
            raise LpedgeError(f"{self._path}: frame {self.number} is damaged")
        return convert(pixels, colour)

    def close(self) -> None:
        self._capture.release()

    def _check_complete(self) -> None:
        if self.number < 0:
            raise LpedgeError(f"{self._path}: the video holds no frame that can be decoded")
        # Some headers only estimate the length, from a duration that includes the sound.
        reached = max(self.number + 1, self._seconds * self.fps + 1)
        if reached < 0.9 * self.length - 3:
            raise LpedgeError(f"{self._path}: truncated or damaged after frame {self.number + 1} of {self.length}")


def convert(pixels: Any, colour: bool) -> Image:
    """Grey or BGR pixels as whichever is wanted."""
    if (pixels.ndim == 3) != colour:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if colour else cv2.COLOR_BGR2GRAY)
    return np.ascontiguousarray(pixels)


def silence_opencv() -> None:
    """Stop OpenCV and its FFmpeg writing to stderr, unless the user has asked them to."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        logging: Any = getattr(cv2.utils, "logging", cv2)  # it moved after 4.6
        logging.setLogLevel(0)


def _file_size(path: Path) -> int:
    try:
        status = path.stat()
    except OSError as error:
        raise LpedgeError(f"{path}: {error.strerror}") from error
    if not stat.S_ISREG(status.st_mode):
        raise LpedgeError(f"{path}: not a regular file")
    if not os.access(path, os.R_OK):
        raise LpedgeError(f"{path}: Permission denied")
    if status.st_size == 0:
        raise LpedgeError(f"{path}: the file is empty")
    return status.st_size


def _check_dimensions(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise LpedgeError(
            f"{path}: too large at {width}x{height}: the limit is {MAX_PIXELS // 10**6} megapixels, {MAX_SIDE} a side"
        )


def _decode(path: Path, picture: Any, colour: bool) -> Any:
    """Upright 8-bit pixels, grey or BGR."""
    deep_colour = picture.mode in ("RGB", "RGBA") and _has_16_bits(picture)
    if not colour:
        picture.draft("L", None)  # a JPEG's luminance comes without decoding its colours
    with _stderr_muted() if picture.format == "TIFF" else contextlib.nullcontext():
        picture.load()
    if deep_colour:
        # Pillow keeps only the high byte of these, in which 10-bit data is black.
        silence_opencv()
        with _stderr_muted():
            deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
        if deep is None:
            raise ValueError
        return _to_8_bits(deep)  # which OpenCV has turned upright
    if (turn := _TURNS.get(_orientation(picture))) is not None:
        picture = picture.transpose(turn)
    if picture.mode.startswith(("I", "F")):
        return _to_8_bits(np.asarray(picture))
    if picture.mode != (mode := "RGB" if colour else "L"):  # `convert` copies even when there is nothing to do
        picture = picture.convert(mode)
    return cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2BGR) if colour else np.array(picture)


def _has_16_bits(picture: Any) -> bool:
    if picture.format == "TIFF":
        return 16 in picture.tag_v2.get(_BITS_PER_SAMPLE, ())
    return picture.format == "PNG" and ";16" in picture.tile[0][3]


def _orientation(picture: Any) -> int:
    if picture.format == "TIFF":
        return 1  # Pillow turns these as it loads them
    try:
        return picture.getexif().get(_ORIENTATION, 1)
    except (SyntaxError, ValueError):
        return 1  # broken EXIF beside sound pixels


def _to_8_bits(pixels: Any) -> Any:
    """Sensors store 10, 12 or 14 bits in the low end of 16, so the depth is taken from the brightest pixel."""
    pixels = np.nan_to_num(pixels, posinf=0).clip(0)
    if pixels.dtype.kind == "f":
        pixels = np.rint(pixels * 255 if pixels.max() <= 1 else pixels).astype(np.int64)
    bits = max(8, int(pixels.max()).bit_length())
    return (pixels >> (bits + bits % 2 - 8)).astype(np.uint8)


@contextlib.contextmanager
def _stderr_muted() -> Iterator[None]:
    """libtiff and libpng write straight to descriptor 2, and offer Python no switch."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
