"""How well a plate is pictured, and what the installer should change. No I/O."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from lpedge.records import Image, Plate

Tone = Literal["good", "warn", "bad"]

NARROWEST, NARROW, WIDE = 90, 130, 300  # pixels
TILTED, TOO_TILTED = 5.0, 12.0  # degrees
SOFT, TOO_SOFT = 0.020, 0.027  # an edge's width over the plate's. At the latter it is as wide as a stroke
SHARPEST_PX = 3.0  # even a perfect lens spreads an edge over two or three pixels
BURNT_LEVEL = 250
BURNT, TOO_BURNT = 0.05, 0.30  # of the plate
FAINT, TOO_FAINT = 60, 30  # grey levels between lettering and background
MARGIN_PX = 3


@dataclass(frozen=True, slots=True)
class Verdict:
    name: str
    tone: Tone
    value: str
    advice: str


def judge(pixels: Image, plate: Plate) -> list[Verdict]:
    """Width, tilt, sharpness and clipping."""
    top_left, top_right, bottom_right, bottom_left = np.array(plate.corners)
    across, down = (top_right - top_left + bottom_right - bottom_left) / 2
    width = math.hypot(across, down)
    face = _face(pixels, plate, width)
    return [
        _width(width),
        _tilt(math.degrees(math.atan2(down, across))),
        _sharpness(face, width),
        _clipping(face, plate, pixels),
    ]


def _face(pixels: Image, plate: Plate, width: float) -> Any:
    """The lettering without the rim, upright. Each pixel is one of the frame's own, so nothing is smoothed."""
    height = math.dist(plate.corners[0], plate.corners[3])
    size = max(8, round(0.84 * width)), max(8, round(0.7 * height))
    upright = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) - (0.08, 0.15)) / (0.84, 0.7) * size
    transform = cv2.getPerspectiveTransform(np.array(plate.corners, np.float32), upright.astype(np.float32))
    return cv2.warpPerspective(pixels, transform, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _width(width: float) -> Verdict:
    value, aim = f"{width:.0f} px", f"until it is {NARROW} to {WIDE} px wide at the stop line"
    if round(width) < NARROW:
        return Verdict("Width", "bad" if width < NARROWEST else "warn", value, f"Zoom in or move closer, {aim}.")
    if round(width) > WIDE:
        return Verdict("Width", "warn", value, f"Zoom out or move back, {aim}.")
    return Verdict("Width", "good", value, "A good size.")


def _tilt(degrees: float) -> Verdict:
    value = f"{abs(degrees):.0f}°"
    if abs(degrees) <= TILTED:
        return Verdict("Tilt", "good", value, "Level enough.")
    # A picture turns the opposite way to its camera.
    turn = "clockwise" if degrees > 0 else "anticlockwise"
    advice = f"Turn the camera {value} {turn}, as seen from behind it."
    return Verdict("Tilt", "bad" if abs(degrees) > TOO_TILTED else "warn", value, advice)


def _sharpness(face: Any, width: float) -> Verdict:
    """An edge is as wide as the contrast over its steepest slope. Strokes stand upright, and motion smears across."""
    rows = cv2.blur(face.astype(np.float32), (1, 3))  # along the strokes, to quieten noise
    if (contrast := _contrast(rows)) < TOO_FAINT:
        return Verdict("Sharpness", "warn", "unknown", "Too little contrast to tell. Put the exposure right first.")
    edge = max(1.0, contrast / max(float(np.percentile(np.abs(np.diff(rows)), 97)), 1.0))
    value = f"{edge:.1f} px edges"
    if edge <= max(SHARPEST_PX, SOFT * width):
        return Verdict("Sharpness", "good", value, "Sharp.")
    advice = "Focus on the stop line and clean the lens. If only moving plates blur, shorten the shutter."
    return Verdict("Sharpness", "bad" if edge > TOO_SOFT * width else "warn", value, advice)


def _clipping(face: Any, plate: Plate, pixels: Image) -> Verdict:
    x, y, width, height = plate.box
    rows, columns = pixels.shape
    room = {"left": x, "right": columns - x - width, "up": y, "down": rows - y - height}
    if room[side := min(room, key=room.__getitem__)] < MARGIN_PX:
        return Verdict(
            "Clipping", "bad", "cut off", f"The picture's edge cuts the plate. Point the camera further {side}."
        )
    burnt, contrast = float(np.mean(face >= BURNT_LEVEL)), _contrast(face)
    value = f"{burnt:.0%} burnt out"
    if burnt > BURNT:
        advice = "Shorten the shutter, lower the gain or dim the lamp."
        return Verdict("Clipping", "bad" if burnt > TOO_BURNT else "warn", value, advice)
    if contrast < FAINT:
        advice = "Aim the lamp at the plate, or add light or gain."
        return Verdict("Clipping", "bad" if contrast < TOO_FAINT else "warn", "too faint", advice)
    return Verdict("Clipping", "good", value, "Well exposed.")


def _contrast(face: Any) -> float:
    dark, light = np.percentile(face, (5, 95))
    return float(light - dark)
