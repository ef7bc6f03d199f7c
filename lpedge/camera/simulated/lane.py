"""Frames of the simulated lane, and the truth about them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from lpedge.camera.playback import Playback
from lpedge.camera.simulated import artwork
from lpedge.camera.simulated.artwork import Vehicle
from lpedge.camera.simulated.script import DEFAULT_SCRIPT, STOP_LINE, Passage
from lpedge.camera.simulated.view import NEAREST, View, bend
from lpedge.errors import LpedgeError
from lpedge.records import Box, Frame, Image, Point

_EMPTY_TAIL = 1.0  # seconds of empty lane after the last vehicle
_NOISE_OFFSETS = 2**16
_GLARE_RADIUS = 0.6  # metres
_FACE_CORNERS = np.array([(-0.5, 1), (0.5, 1), (0.5, 0), (-0.5, 0)]) * (artwork.FACE_WIDTH, artwork.FACE_HEIGHT)
# A vehicle's side as (metres behind its face, height).
_FLANK = np.array([(0, 0.2), (0, 0.8), (0.1, 0.93), (4, 0.93), (4, 0.2)])
_CABIN = np.array([(0, 0.9), (0, 1.38), (2.6, 1.38), (3.4, 0.9)])
_WINDOWS = np.array([(0.3, 0.98), (0.3, 1.32), (2.5, 1.32), (3, 0.98)])
_WHEEL = 0.31 * np.array([(math.cos(turn), 1 + math.sin(turn)) for turn in np.linspace(0, 2 * math.pi, 12)])


@dataclass(frozen=True, slots=True)
class TruePlate:
    passage: int  # its place in the script
    text: str
    corners: tuple[Point, ...]  # four, clockwise from the top left
    box: Box
    visible: bool  # all of it is in the frame, and no vehicle stands in front of it
    approaching: bool


class _Pose(NamedTuple):
    ahead: float
    across: float
    passage: int


class SimulatedLane:
    """The same arguments always give the same frames, in whatever order they are asked for.

    `noise` is the sensor's standard deviation in grey levels. The script lasts for `seconds`, by default until the
    lane has been empty for a second; with `loop` it then starts again.
    """

    def __init__(
        self,
        script: Sequence[Passage] = DEFAULT_SCRIPT,
        size: tuple[int, int] = (1280, 720),
        fps: float = 30.0,
        night: bool = True,
        seed: int = 0,
        noise: float = 3.0,
        loop: bool = False,
        seconds: float | None = None,
    ) -> None:
        if min(size) < 16 or fps <= 0 or not 0 <= noise <= 20:
            raise LpedgeError("a simulated lane needs 16 pixels each way, a frame rate above 0 and noise from 0 to 20")
        self.script, self.size, self.fps, self.night, self.loop = tuple(script), size, fps, night, loop
        self._starts = np.array([passage.start for passage in self.script])
        self._ends = np.array([passage.end for passage in self.script])
        self.seconds = float(self._ends.max(initial=0.0)) + _EMPTY_TAIL if seconds is None else seconds
        self.length = max(1, round(self.seconds * fps))  # frames in one run of the script
        self._seed = seed
        self._view = View(*size)
        rng = np.random.default_rng(seed)
        self._background = self._view.empty_lane(night, rng)
        # Unsigned noise on a picture darkened by its mean: one saturating addition a frame.
        self._black_level = round(3 * noise)
        normal = rng.standard_normal(size[0] * size[1] + _NOISE_OFFSETS, np.float32)
        self._noise = np.rint(normal * noise + self._black_level).clip(0, 255).astype(np.uint8)
        self._vehicles: dict[int, Vehicle] = {}
        self._scene = np.empty_like(self._background)
        self._scene_poses: list[_Pose] | None = None

    def frame(self, number: int, origin: float = 0.0) -> Frame:
        """One frame, stamped `origin + number / fps`."""
        poses = self._poses(number)
        if poses != self._scene_poses:
            self._draw(poses)
        offset = (number + self._seed) * 40503 % _NOISE_OFFSETS  # the golden ratio's stride: no two frames alike
        pixels: Any = cv2.add(self._scene, self._noise[offset : offset + self._scene.size].reshape(self._scene.shape))
        return Frame(pixels, origin + number / self.fps, number)

    def frames(self, origin: float = 0.0) -> Iterator[Frame]:
        """Every frame, without waiting for its time."""
        return (self.frame(number, origin) for number in (itertools.count() if self.loop else range(self.length)))

    def play(self) -> Playback:
        """The lane as a Source, in real time. Its frames' numbers suit `truth`."""
        return Playback("simulated", _Run(self))

    def truth(self, number: int) -> list[TruePlate]:
        """The plates that are at least partly inside a frame, nearest first."""
        plates = []
        covered: list[Any] = []
        for pose in reversed(self._poses(number)):
            if pose.ahead < NEAREST:
                covered.append(self._view.project(self._side(_FLANK, pose)))
                continue
            corners = self._on_face(self._vehicle(pose.passage).plate_corners, pose)
            low, high = corners.min(axis=0), corners.max(axis=0)
            if (high > 0).all() and (low < self.size).all():
                hidden = any((low < other.max(axis=0)).all() and (high > other.min(axis=0)).all() for other in covered)
                passage, now = self.script[pose.passage], self._seconds(number)
                plates.append(
                    TruePlate(
                        pose.passage,
                        passage.text,
                        tuple(map(tuple, corners.tolist())),
                        (float(low[0]), float(low[1]), float(high[0] - low[0]), float(high[1] - low[1])),
                        visible=bool((low >= 0).all() and (high <= self.size).all()) and not hidden,
                        approaching=pose.ahead < passage.position(now - 1 / self.fps)[1],
                    )
                )
            covered.append(
                np.vstack([self._on_face(_FACE_CORNERS, pose), self._view.project(self._side(_FLANK, pose))])
            )
        return plates

    def _seconds(self, number: int) -> float:
        return (number % self.length if self.loop else number) / self.fps

    def _poses(self, number: int) -> list[_Pose]:
        """Farthest first, which is the order to paint them in."""
        now = self._seconds(number)
        poses = []
        for index in np.flatnonzero((self._starts <= now) & (now < self._ends)).tolist():
            across, ahead = self.script[index].position(now)
            poses.append(_Pose(ahead, across + float(bend(ahead)), index))
        self._vehicles = {pose.passage: self._vehicle(pose.passage) for pose in poses}
        return sorted(poses, reverse=True)

    def _vehicle(self, index: int) -> Vehicle:
        if index in self._vehicles:
            return self._vehicles[index]
        scale = max(200.0, self._view.focal / STOP_LINE)
        return Vehicle(self.script[index], self.night, scale, np.random.default_rng([self._seed, index + 1]))

    def _on_face(self, points: Any, pose: _Pose) -> Any:
        return self._view.project([(pose.across + across, height, pose.ahead) for across, height in points])

    def _side(self, shape: Any, pose: _Pose) -> Any:
        """A shape on the side that faces the camera. Above the doors it leans inward."""
        inset = np.maximum(shape[:, 1] - 0.8, 0) * 0.42
        ahead = np.maximum(pose.ahead + shape[:, 0], NEAREST)
        return np.column_stack([pose.across - artwork.BODY_HALF_WIDTH + inset, shape[:, 1], ahead])

    def _draw(self, poses: list[_Pose]) -> None:
        self._scene[:] = self._background
        for pose in poses:
            vehicle = self._vehicles[pose.passage]
            for shape, shade in (
                (_CABIN, 0.75 * vehicle.paint),
                (_WINDOWS, vehicle.glass),
                (_FLANK, 0.7 * vehicle.paint),
                (_WHEEL + np.array([0.55, 0]), 12),
                (_WHEEL + np.array([3.2, 0]), 12),
            ):
                if pose.ahead + shape[:, 0].max() > NEAREST:
                    self._view.fill(self._scene, shade, self._side(shape, pose))
            if pose.ahead >= NEAREST:
                self._draw_face(vehicle, pose)
                if vehicle.glare:
                    self._draw_glare(vehicle, pose)
        cv2.subtract(self._scene, (float(self._black_level), 0, 0, 0), self._scene)  # type: ignore[call-overload]
        self._scene_poses = poses

    def _window(self, low: Any, high: Any) -> tuple[Any, Any]:
        """The part of the scene between two corners, and where it starts."""
        start = np.clip(np.floor(low), 0, self.size).astype(int)
        stop = np.clip(np.ceil(high), 0, self.size).astype(int)
        return self._scene[start[1] : stop[1], start[0] : stop[0]], start

    def _draw_face(self, vehicle: Vehicle, pose: _Pose) -> None:
        corners = self._on_face(_FACE_CORNERS, pose)
        window, start = self._window(corners.min(axis=0), corners.max(axis=0))
        if not window.size:
            return
        face = vehicle.face(self._view.focal / pose.ahead)
        rows, columns = face.shape
        # Less a half, as OpenCV puts a pixel's centre at whole numbers.
        flat = np.array([(0, 0), (columns, 0), (columns, rows), (0, rows)], np.float32) - 0.5
        transform = cv2.getPerspectiveTransform(flat, (corners - start - 0.5).astype(np.float32))
        seen = cv2.warpPerspective(face, transform, window.shape[::-1])
        cv2.copyTo(seen, seen, window)

    def _draw_glare(self, vehicle: Vehicle, pose: _Pose) -> None:
        lamps = [(side * artwork.LAMP_ACROSS, artwork.LAMP_HEIGHT) for side in (-1, 1)]
        radius = max(1, round(_GLARE_RADIUS * self._view.focal / max(pose.ahead, STOP_LINE)))
        glare = cv2.resize(_glare(round(vehicle.glare, 1)), (2 * radius, 2 * radius))
        for centre in np.rint(self._on_face(lamps, pose)).astype(int):
            window, start = self._window(centre - radius, centre + radius)
            if window.size:
                left, top = start - (centre - radius)
                cv2.add(window, glare[top : top + window.shape[0], left : left + window.shape[1]], window)


@functools.cache
def _glare(strength: float) -> Any:
    """A lamp's bloom: a burnt-out core and a long skirt that reaches nothing at the picture's edge."""
    distance = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 96)] * 2))
    bloom = 520 * strength / (1 + (distance / 0.17) ** 2) * np.clip(1 - distance**2, 0, 1)
    return bloom.clip(0, 255).astype(np.uint8)


class _Run:
    """One playing of a lane, as a Recording."""

    def __init__(self, lane: SimulatedLane) -> None:
        self._lane = lane
        self.fps, self.length, self.number = lane.fps, 0 if lane.loop else lane.length, -1

    def advance(self) -> float | None:
        self.number += 1
        return self.number / self.fps if self._lane.loop or self.number < self.length else None

    def picture(self) -> Image:
        return self._lane.frame(self.number).pixels

    def close(self) -> None:
        pass
