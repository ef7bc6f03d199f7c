"""Photographs a subject again: from another angle and distance, through a poorer lens and sensor."""

from math import cos, radians, sin
from random import choices, gauss, randint, random, uniform

import cv2
import numpy as np

from training.photos import Subject

_NOISE = np.random.default_rng(0).standard_normal((1024, 1024), np.float32)


def photograph(subject: Subject, width: float, reach: tuple[float, float]) -> Subject:
    """The plate about `width` pixels wide, in a picture that reaches that many plate sizes from its centre."""
    source = subject.corners
    scale = width / float(np.hypot(*(source[1] - source[0])))
    offsets = (source - source.mean(axis=0)) * scale
    # A real photo already has a viewpoint and flaws of its own, so it gets less of both.
    strength = 1.0 if subject.rendered else 0.5
    tilt = radians(gauss(0, 3.5) if random() < 0.7 else uniform(-24, 24) * strength)
    shear = -tilt * random() * (random() < 0.5) + gauss(0, 0.05)
    stretch = uniform(0.85, 1.15) if random() < 0.75 else uniform(1, 1 + 0.9 * strength)
    turn = np.array([[cos(tilt), -sin(tilt + shear) * stretch], [sin(tilt), cos(tilt + shear) * stretch]])
    depth = 1 + offsets @ np.array([gauss(0, 0.07), gauss(0, 0.04)]) * strength / width
    corners = offsets @ turn.T / depth[:, None]
    extent = np.ptp(corners, axis=0)
    size = np.ceil(np.minimum(2 * np.array(reach) * extent, extent + 3 * width)).astype(int) + 4
    corners = (corners + size / 2).astype(np.float32)

    image, shrink = subject.image, 1
    if scale < 0.6:
        shrink = 2 if scale > 0.3 else 4
        image = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    warp = cv2.getPerspectiveTransform(np.float32(source / shrink - 0.5), corners - 0.5)
    image = cv2.warpPerspective(image, warp, tuple(size), borderMode=cv2.BORDER_REPLICATE)
    return Subject(
        _degrade(image, width, strength, Subject(image, corners).levels()),
        corners,
        subject.rows,
        subject.rendered,
        subject.trust,
    )


def _smear(length: float) -> np.ndarray:
    """The kernel of a movement of that many pixels, more often sideways than not."""
    angle, reach = gauss(0, 0.2) if random() < 0.5 else uniform(0, np.pi), int(length / 2) + 1
    across, down = np.linspace(-length / 2, length / 2, 24) * [[cos(angle)], [sin(angle)]]
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    np.add.at(kernel, (np.rint(down).astype(int) + reach, np.rint(across).astype(int) + reach), 1 / 24)
    return kernel


def _degrade(image: np.ndarray, width: float, strength: float, levels: tuple[float, float]) -> np.ndarray:
    picture = image.astype(np.float32)
    severe = choices([None, "smear", "noise", "glare"], [74, 9, 7, 10])[0]  # two at once leave nothing to learn from
    if random() < 0.75 * strength:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.3 + random() ** 2 * width / (200 if severe else 75) * strength)
    if severe == "smear" or random() < 0.1:
        share = uniform(0.03, 0.08) if severe == "smear" else uniform(0, 0.03)
        picture = cv2.filter2D(picture, -1, _smear(1 + width * share))
    if random() < 0.25:  # a camera's own sharpening
        amount = uniform(0.3, 1.5)
        picture = cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (0, 0), uniform(0.8, 2)), -amount, 0)
    gain = uniform(1.35, 3.5) if severe == "glare" else uniform(0.7, 1.35) if random() < 0.8 else uniform(0.12, 0.7)
    mean, spread = levels  # a plate washed out or sunk in noise would teach that any blank patch is a plate
    gain = min(max(gain, min(1.2, 8 / (spread + 1))), 200 / max(1, mean - spread))
    top, left = randint(0, 255), randint(0, 255)
    noise = _NOISE[top : top + image.shape[0], left : left + image.shape[1]]
    if noise.shape != image.shape:
        noise = np.resize(_NOISE, image.shape)
    grain = min(35, uniform(0.2, 0.7) * spread * gain) if severe == "noise" else (0.5 + 9 * random() ** 3) * gain**0.5
    picture = cv2.addWeighted(picture, gain, noise, grain, uniform(-10, 30) * min(gain, 1))
    curve = 255 * np.linspace(0, 1, 256) ** (2 ** uniform(-0.6, 0.6))
    image = cv2.LUT(cv2.convertScaleAbs(cv2.max(picture, 0.0)), curve.astype(np.uint8))
    if random() < 0.5:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, randint(20, 92)])[1]
        image = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
    return image
