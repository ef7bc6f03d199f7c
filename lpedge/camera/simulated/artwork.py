"""The flat pictures of one vehicle: its plate, and the front or back that carries it. Sizes are in metres."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from lpedge.camera.simulated.glyphs import ASPECT, glyph
from lpedge.camera.simulated.script import Passage

FACE_WIDTH, FACE_HEIGHT = 2.0, 1.5  # of the picture, whose bottom middle is on the road
BODY_HALF_WIDTH = 0.88
PLATE_WIDTH, PLATE_HEIGHT = 0.52, 0.11
LAMP_ACROSS, LAMP_HEIGHT = 0.64, 0.72


class Vehicle:
    """One vehicle's looks, which stay the same throughout its passage."""

    def __init__(self, passage: Passage, night: bool, pixels_per_metre: float, rng: np.random.Generator) -> None:
        self.paint = rng.uniform(14, 26) if night else rng.uniform(45, 205)
        self.glass = 11.0 if night else rng.uniform(35, 70)
        self.glare = rng.uniform(0.6, 1.0) * (0.35 if passage.rear else 1.0) if night else 0.0
        self._night, self._scale = night, pixels_per_metre
        self._face = np.zeros((round(FACE_HEIGHT * self._scale), round(FACE_WIDTH * self._scale)), np.uint8)
        self._draw_body()
        if passage.rear:
            self._draw_back()
        else:
            self._draw_front(rng)
        self._shade()
        self.plate_corners = self._mount(_plate(passage, night, self._scale, rng), rng.uniform(0.40, 0.47))
        self._levels = {0: self._face}

    def face(self, pixels_per_metre: float) -> Any:
        """The picture at no more than 1.4 times the wanted scale, so that strokes do not alias. 0 is see-through."""
        level = int(np.clip(2 * np.log2(self._scale / pixels_per_metre), 0, 8))
        if level not in self._levels:
            # Halving is OpenCV's fast case, and a linear step of 1.4 loses nothing.
            step = min(level, 2)
            larger = self.face(self._scale / 2 ** ((level - step + 0.5) / 2))
            size = [max(1, round(side / 2 ** (step / 2))) for side in larger.shape[::-1]]
            self._levels[level] = cv2.resize(larger, size, interpolation=cv2.INTER_LINEAR)
        return self._levels[level]

    def _shape(self, shade: float, *points: tuple[float, float]) -> None:
        """Fill a polygon and its mirror image."""
        for side in (1, -1):
            outline = [(FACE_WIDTH / 2 + side * x, FACE_HEIGHT - y) for x, y in points]
            fixed_point = np.rint(np.array(outline) * self._scale * 16).astype(np.int32)
            cv2.fillConvexPoly(self._face, fixed_point, (min(max(shade, 1), 255),), cv2.LINE_8, 4)

    def _panel(self, shade: float, left: float, right: float, low: float, high: float) -> None:
        self._shape(shade, (left, low), (right, low), (right, high), (left, high))

    def _disc(self, shade: float, x: float, y: float, radius: float) -> None:
        turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        self._shape(shade, *zip(x + radius * np.cos(turns), y + radius * np.sin(turns), strict=True))

    def _draw_body(self) -> None:
        paint, edge = self.paint, BODY_HALF_WIDTH
        self._panel(0.12 * paint, 0, 0.8, 0.03, 0.25)
        self._shape(10, (0.64, 0), (0.84, 0), (0.87, 0.05), (0.87, 0.3), (0.61, 0.3), (0.61, 0.05))
        self._shape(paint, (0, 0.9), (0.82, 0.9), (0.63, 1.38), (0.5, 1.44), (0, 1.47))
        self._shape(self.glass, (0, 1.0), (0.72, 0.99), (0.58, 1.35), (0, 1.39))
        self._shape(paint, (0, 0.19), (0.8, 0.19), (edge, 0.28), (edge, 0.78), (0.82, 0.94), (0, 0.97))
        self._shape(1.15 * paint, (0, 0.82), (0.8, 0.83), (0.75, 0.94), (0, 0.97))
        self._shape(0.8 * paint, (0.8, 0.98), (0.97, 0.98), (0.98, 1.08), (0.84, 1.09))
        self._panel(0.6 * paint, 0, edge, 0.565, 0.575)

    def _draw_front(self, rng: np.random.Generator) -> None:
        chrome, dark = (48, 6) if self._night else (rng.uniform(120, 220), 18)
        self._shape(dark, (0, 0.59), (0.36, 0.59), (0.43, 0.8), (0, 0.8))
        if rng.random() < 0.5:
            for y in np.arange(0.615, 0.79, rng.uniform(0.035, 0.06)):
                self._panel(chrome, 0, 0.36 + (y - 0.6) / 3.5, y, y + 0.01)
        else:
            for x in np.arange(0.02, 0.36, rng.uniform(0.035, 0.06)):
                self._panel(chrome, x, x + 0.01, 0.605, 0.785)
        self._disc(chrome, 0, 0.7, 0.06)
        self._disc(dark, 0, 0.7, 0.04)
        self._shape(dark, (0, 0.23), (0.52, 0.23), (0.45, 0.35), (0, 0.35))
        for y in (0.26, 0.3):
            self._panel(chrome / 2, 0, 0.47, y, y + 0.008)
        self._disc(chrome, 0.7, 0.32, 0.045)
        self._shape(130 if self._night else 175, (0.45, 0.66), (0.82, 0.64), (0.85, 0.8), (0.49, 0.79))
        for x in (LAMP_ACROSS - 0.07, LAMP_ACROSS + 0.09):
            self._disc(255 if self._night else 70, x, LAMP_HEIGHT, 0.058)
            self._disc(255 if self._night else 235, x, LAMP_HEIGHT, 0.035)

    def _draw_back(self) -> None:
        self._shape(150 if self._night else 75, (0.48, 0.67), (0.86, 0.63), (0.86, 0.8), (0.52, 0.79))
        self._panel(230 if self._night else 190, 0.56, 0.8, 0.7, 0.73)
        self._panel(0.5 * self.paint, 0.44, 0.45, 0.575, 0.9)
        self._panel(0.3 * self.paint, 0, 0.78, 0.19, 0.3)
        self._panel(120 if self._night else 50, 0.55, 0.74, 0.33, 0.355)
        self._disc(45 if self._night else 215, 0, 0.74, 0.045)

    def _shade(self) -> None:
        """Darken toward the road and the sides, and soften as a lens does, leaving the outline where it is."""
        light = np.outer([235, 255, 250, 215, 170], [190, 245, 255, 245, 190]) / 255
        light_map = cv2.resize(light.astype(np.uint8), self._face.shape[::-1], interpolation=cv2.INTER_LINEAR)
        shaded = cv2.multiply(cv2.GaussianBlur(self._face, (3, 3), 0), light_map, scale=1 / 255)
        cv2.copyTo(np.maximum(shaded, 1), self._face, self._face)

    def _mount(self, plate: Any, height: float) -> Any:
        """Fix the plate on, and give its corners as `across` and height."""
        rows, columns = plate.shape
        top = round((FACE_HEIGHT - height) * self._scale - rows / 2)
        left = (self._face.shape[1] - columns) // 2
        rim = rows // 2
        around = self._face[top - rim : top + rows + rim, left - rim : left + columns + rim]
        holder = rim - max(1, rows // 14)
        around[holder:-holder, holder:-holder] = 8 if self._night else 28
        around[rim:-rim, rim:-rim] = plate
        glow = cv2.blur(around, (rim | 1, rim | 1))
        veil = 0.22 if self._night else 0.03
        around[:] = np.maximum(cv2.addWeighted(cv2.GaussianBlur(around, (3, 3), 0), 1 - veil / 2, glow, veil, 0), 1)
        corners = np.array([(0, 0), (columns, 0), (columns, rows), (0, rows)]) + np.array([left, top])
        return corners / self._face.shape[::-1] * (FACE_WIDTH, -FACE_HEIGHT) + (-FACE_WIDTH / 2, FACE_HEIGHT)


def _plate(passage: Passage, night: bool, scale: float, rng: np.random.Generator) -> Any:
    """A European plate: a dark band at the left, then black characters 75 mm high."""
    width, height = round(PLATE_WIDTH * scale), round(PLATE_HEIGHT * scale)
    ink = np.zeros((height, width), np.uint8)
    band = round(0.042 * scale)
    ink[:, :band] = 170
    cv2.circle(ink, (band // 2, height // 3), round(0.012 * scale), (90,), max(1, round(0.003 * scale)), cv2.LINE_AA)
    cv2.rectangle(ink, (0, 0), (width - 1, height - 1), (150,), 1)

    tall = round(0.075 * scale)
    advances = [0.45 if character == " " else 1.0 for character in passage.plate]
    pitch = min(1.17 * ASPECT * tall, (width - band - 0.02 * scale) / sum(advances))
    wide, top = round(pitch / 1.17), (height - tall) // 2
    x = band + (width - band - pitch * sum(advances) + pitch - wide) / 2
    for character, advance in zip(passage.plate, advances, strict=True):
        if character != " ":
            ink[top : top + tall, round(x) : round(x) + wide] = glyph(character, wide, tall)
        x += pitch * advance

    paper, black = (rng.uniform(185, 235), 22) if night else (rng.uniform(180, 235), rng.uniform(20, 45))
    clean = paper + (black - paper) / 255 * ink.astype(np.float32)
    mud = 55 if night else 95
    return (clean + (mud - clean) * _dirt(width, height, passage.dirt, rng)).astype(np.uint8)


def _dirt(width: int, height: int, amount: float, rng: np.random.Generator) -> Any:
    """How far each pixel is hidden: a film of spray, thicker low down, and splashes about a stroke wide."""
    film = cv2.resize(rng.random((4, 14), np.float32) ** 2, (width, height), interpolation=cv2.INTER_CUBIC)
    cover = 0.5 * amount * film.clip(0, 1) * np.linspace(0.6, 1, height, dtype=np.float32)[:, None]
    splashes = np.zeros_like(cover)
    for _ in range(round(16 * amount)):
        centre = int(rng.integers(width)), int(rng.integers(height))
        axes = [max(1, round(radius * height)) for radius in rng.uniform(0.02, 0.075, 2)]
        cv2.ellipse(splashes, centre, axes, rng.uniform(0, 180), 0, 360, (rng.uniform(0.4, 0.8),), -1)
    return 1 - (1 - cover) * (1 - splashes)
