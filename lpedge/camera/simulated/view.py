"""The camera's view of the lane, and the lane with nobody in it."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np

_CAMERA = np.array([-1.3, 1.25, 0.0])  # across, height, ahead: on a post left of the lane
_YAW, _PITCH = math.radians(14), math.radians(6.5)
_FOCAL_LENGTH = 1.3  # in frame widths, which makes a waiting plate about 15% of the frame wide
NEAREST = 0.35  # metres ahead; whatever is in the lane and nearer than this is out of the picture


def bend(ahead: Any) -> Any:
    """How far the lane's middle has moved across. It curves out of the picture, so vehicles come into view."""
    return -0.12 * np.maximum(ahead - 10.0, 0.0) ** 2


class View:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.focal = _FOCAL_LENGTH * width
        right = np.array([math.cos(_YAW), 0, -math.sin(_YAW)])
        forward = np.array([math.sin(_YAW) * math.cos(_PITCH), -math.sin(_PITCH), math.cos(_YAW) * math.cos(_PITCH)])
        lens = np.array([[self.focal, 0, width / 2], [0, self.focal, height / 2], [0, 0, 1]])
        self._matrix = lens @ np.array([right, np.cross(right, forward), forward])

    def project(self, points: Any) -> Any:
        """Points as (across, height, ahead) to pixels, with the picture's top left corner at (0, 0)."""
        seen = (np.asarray(points, float) - _CAMERA) @ self._matrix.T
        return seen[:, :2] / np.maximum(seen[:, 2:], 0.05)

    def fill(self, picture: Any, shade: float, points: Any) -> None:
        """Paint a flat convex shape."""
        points = np.array(points, float)
        points[:, 2] = np.maximum(points[:, 2], NEAREST)
        outline = np.rint((self.project(points) - 0.5) * 4).astype(np.int32)
        cv2.fillConvexPoly(picture, outline, (shade,), cv2.LINE_8, 2)

    def empty_lane(self, night: bool, rng: np.random.Generator) -> Any:
        picture = np.full((self.height, self.width), 205, np.uint8)
        self.fill(picture, 88, [(-40, 0, 16), (60, 0, 1), (60, 0, 60), (-10, 0, 60)])
        self.fill(picture, 88, [(-1.3, 0, 1), (60, 0, 1), (60, 0, 30), (-6, 0, 30)])
        self.fill(picture, 135, [(-8, 0, 26), (30, 0, 26), (30, 2.6, 26), (-8, 2.6, 26)])
        for across in np.arange(-6.0, 24.0, 2.6):
            left, right = across, across + 1.3
            self.fill(picture, 60, [(left, 1.1, 26), (right, 1.1, 26), (right, 2.1, 26), (left, 2.1, 26)])
        for ahead in np.arange(1.0, 19.0, 0.5):
            for shade, left, right in ((112, -1.9, 4.4), (195, -1.62, -1.5), (195, 1.5, 1.62), (160, 4.4, 4.6)):
                ends = [(left, ahead), (right, ahead), (right, ahead + 0.5), (left, ahead + 0.5)]
                self.fill(picture, shade, [(x + bend(z), 0, z) for x, z in ends])
        for ahead in np.arange(20.0, 6.0, -0.45):  # railings, as a real lane has things that look like lettering
            self.fill(picture, 52, [(5.5, 0, ahead), (5.55, 0, ahead), (5.55, 1.3, ahead), (5.5, 1.3, ahead)])
        self.fill(picture, 52, [(5.5, 1.15, 6), (5.5, 1.15, 20), (5.5, 1.2, 20), (5.5, 1.2, 6)])

        size = self.width, self.height
        light = np.ones(size[::-1], np.float32)
        for cells, depth in ((8, 0.05), (60, 0.025), (300, 0.03)):
            light += depth * cv2.resize(rng.standard_normal((cells, cells), np.float32), size)
        if night:  # only the lamp beside the lens, which fades with distance
            light *= np.linspace(0.2, 0.58, self.height, dtype=np.float32)[:, None] ** 2
        return cv2.GaussianBlur((picture * light).clip(0, 255).astype(np.uint8), (3, 3), 0)
