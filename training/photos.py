"""The real training photos, and the record that a real or rendered plate is passed around in."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np


@dataclass
class Subject:
    """A picture of a plate, or of something that looks like one."""

    image: np.ndarray
    corners: np.ndarray  # 4 x 2, clockwise from the top left, measured from the first pixel's outer corner
    rows: tuple[str, ...] = ()  # the text where it is known; a real plate's is not parted into rows
    rendered: bool = False
    trust: float = 1.0  # in the corners, from 0 to 1

    def levels(self) -> tuple[float, float]:
        """The mean and the spread of the grey in its middle, where the characters are."""
        size = np.ptp(self.corners, axis=0) * (0.6, 0.4)
        middle = cv2.getRectSubPix(self.image, np.ceil(size).astype(int).tolist(), self.corners.mean(axis=0).tolist())
        mean, spread = cv2.meanStdDev(middle)
        return mean.item(), spread.item()


@dataclass
class Photo:
    name: str
    image: np.ndarray
    boxes: np.ndarray  # n x 4: x, y, width, height
    texts: list[str]  # model-labelled; empty where there is none
    held_out: bool  # from training, to fit the posterior's weights and calibrate confidence

    @property
    def source(self) -> str:
        return self.name.split("/")[0]


def box_corners(box: np.ndarray | tuple[float, ...]) -> np.ndarray:
    x, y, width, height = box
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]], np.float32)


def load_photos(folder: Path) -> list[Photo]:
    photos = []
    for labels in sorted(folder.glob("*/labels.jsonl")):
        for line in map(json.loads, labels.read_text(encoding="utf-8").splitlines()):
            name, plates = f"{labels.parent.name}/{line['image']}", line["plates"] or []
            texts = [plate.get("text") or plate.get("model_text") or "" for plate in plates]
            image = cv2.imread(str(folder / name), cv2.IMREAD_GRAYSCALE)
            boxes = np.array([plate["box"] for plate in plates], np.float32).reshape(-1, 4)
            # Split by text, so that a car photographed twice is on one side only.
            held_out = zlib.crc32((max(texts, default="") or name).encode()) % 10 == 0
            photos.append(Photo(name, image, boxes, texts, held_out))
    if not photos:
        raise SystemExit(f"{folder} holds no labelled set: expected {folder}/<set>/labels.jsonl")
    return photos
