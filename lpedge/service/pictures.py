"""Saving a picture that a command has made."""

from pathlib import Path

import cv2

from lpedge.errors import LpedgeError
from lpedge.records import Image

SUFFIXES = (".jpg", ".jpeg", ".png")


def check_picture_path(path: Path) -> None:
    """Refuse before the work, not after it."""
    if path.suffix.lower() not in SUFFIXES:
        raise LpedgeError(f"{path}: end the name in {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise LpedgeError(f"{path}: there is no folder {path.parent}")


def save_picture(path: Path, picture: Image) -> None:
    try:
        path.write_bytes(cv2.imencode(path.suffix.lower(), picture)[1].tobytes())
    except OSError as error:
        raise LpedgeError(f"{path}: {error.strerror}") from error
