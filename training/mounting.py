"""Paints a face, weathers it, and mounts it on a real car or in a real street."""

from random import choice, randint, random, uniform

import cv2
import numpy as np

from training.layouts import Face
from training.lettering import blotches, fit, phrase
from training.photos import Photo, Subject, box_corners


def paint(face: Face, paper: float, ink: float) -> np.ndarray:
    coverage = face.ink.astype(np.float32) * (1 / 255)
    if random() < 0.25:  # worn paint
        coverage *= np.clip(1 + 0.25 * blotches(face.width, face.height, randint(6, 40)), 0.4, 1)
    picture = paper + (ink - paper) * coverage
    if random() < 0.5:  # embossing: one flank catches the light, the other shades
        shifted = np.roll(coverage, (randint(1, 2), randint(-1, 1)), (0, 1))
        picture += (coverage - shifted) * uniform(-30, 70)
    if random() < 0.45:  # road film
        picture *= 1 + uniform(0.02, 0.14) * blotches(face.width, face.height, randint(3, 30))
    if random() < 0.3:  # splashes, insects and screw heads
        dirt = np.zeros_like(face.ink)
        for _ in range(randint(1, 9)):
            centre, axes = (randint(0, face.width), randint(0, face.height)), (randint(1, 5), randint(1, 3))
            cv2.ellipse(dirt, centre, axes, uniform(0, 180), 0, 360, randint(70, 235), -1)
        picture += (uniform(min(ink, paper), (ink + paper) / 2) - picture) * (cv2.blur(dirt, (3, 3)) / np.float32(255))
    return picture


class Mounter:
    def __init__(self, photos: list[Photo]) -> None:
        self._photos = photos
        self._cars = [(photo.image, box) for photo in photos for box in photo.boxes if box[2] >= 60]

    def mount(self, face: Face, margin: tuple[int, int], on_car: bool = True, board: bool = True) -> Subject:
        """`margin` pixels of surroundings on each side. Without a `board`, the ink goes straight onto them."""
        x, y = margin
        canvas = self.surroundings(face, margin, on_car and board)
        paper = uniform(130, 250) if random() < 0.8 else uniform(60, 140)
        ink = paper * uniform(0.03, 0.45 if random() < 0.85 else 0.7)
        if face.dark or random() < (0.12 if on_car else 0.45):
            paper, ink = ink, paper
        if random() < 0.25 or not board:  # paintwork, often the plate's own shade
            body = paper * uniform(0.75, 1.15) if random() < 0.6 else uniform(10, 240)
            canvas = body + (canvas - canvas.mean()) * uniform(0.05, 0.5)
        window = canvas[y : y + face.height, x : x + face.width]
        if board:
            _surround(canvas, face, margin, paper)
            shape = _rounded(face.width, face.height, randint(0, 7))
            window += (paint(face, paper, ink) - window) * shape
        else:
            ink = uniform(0, 50) if window.mean() > 120 else uniform(170, 255)
            window += (ink - window) * (face.ink / np.float32(255))
        corners = box_corners((x, y, face.width, face.height))
        _light(canvas, window, y, face.height)
        return Subject(np.clip(canvas, 0, 255).astype(np.uint8), corners, tuple(face.rows), rendered=True)

    def surroundings(self, face: Face, margin: tuple[int, int], on_car: bool) -> np.ndarray:
        width, height = face.width + 2 * margin[0], face.height + 2 * margin[1]
        if on_car and random() < 0.85:
            # Stretch a car of about the right plate shape until the new plate just hides its own.
            shape = face.width / face.height
            image, box = min((choice(self._cars) for _ in range(3)), key=lambda c: abs(c[1][2] / c[1][3] - shape))
            centre, step = box[:2] + box[2:] / 2, box[2:] / (face.width, face.height) * uniform(1.0, 1.25)
        else:
            photo = choice(self._photos)
            image, step = photo.image, np.full(2, uniform(0.3, 0.9))
            for _ in range(20):
                centre = np.random.uniform(0, 1, 2) * image.shape[::-1]
                apart = abs(photo.boxes[:, :2] + photo.boxes[:, 2:] / 2 - centre) * 2 - photo.boxes[:, 2:]
                if (apart > step * (width, height)).any(axis=1).all():
                    break
        step = step * (choice([-1, 1]), 1)
        warp = np.c_[np.diag(step), centre - step * (width / 2, height / 2)]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(image, warp, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return picture * np.float32(uniform(0.6, 1.2))


def _rounded(width: int, height: int, radius: int) -> np.ndarray:
    shape = np.ones((height, width), np.float32)
    for row in range(radius):
        cut = round(radius - (radius**2 - (radius - row - 0.5) ** 2) ** 0.5)
        if cut:
            shape[[row, -1 - row], :cut] = shape[[row, -1 - row], -cut:] = 0
    return shape


def _surround(canvas: np.ndarray, face: Face, margin: tuple[int, int], paper: float) -> None:
    """What lies just outside a plate and must not be taken for its edge: a recess, a holder, a shadow."""

    def around(left: int, top: int, right: int, bottom: int) -> np.ndarray:
        x, y = margin
        return canvas[max(0, y - top) : y + face.height + bottom, max(0, x - left) : x + face.width + right]

    if random() < 0.45:
        side, radius = randint(6, 70), randint(0, 20)
        recess = around(side, randint(3, 22), side + randint(-4, 4), randint(3, 22))
        shade = recess.mean() * uniform(0.2, 0.9) if random() < 0.45 else paper * uniform(0.5, 1.05)
        recess += (recess * uniform(-0.95, -0.7) + shade) * _rounded(*recess.shape[::-1], radius)
        if random() < 0.3:  # the seam of a panel, which is a clearer edge than the plate's own
            seam = _rounded(*recess.shape[::-1], radius)
            recess *= 1 - uniform(0.3, 0.8) * (seam - cv2.erode(seam, None, iterations=randint(1, 3), borderValue=0))
    if random() < 0.45 and not face.framed:
        rim, foot = randint(1, 5), choice([0, 0, randint(3, 8)])
        holder = around(rim, rim, rim, rim + foot)
        holder[:] = uniform(5, 60) if random() < 0.75 else paper * uniform(0.5, 1.15)
        if foot:
            reach = randint(face.width // 6, face.width // 2 - 8)
            strip = holder[-foot - 1 : -1, holder.shape[1] // 2 - reach : holder.shape[1] // 2 + reach]
            strip += (uniform(90, 230) - strip) * (fit(phrase(2), 2 * reach, foot) / np.float32(255))
    else:
        around(randint(0, 2), randint(0, 1), randint(0, 2), randint(1, 4))[:] *= uniform(0.35, 0.95)


def _light(canvas: np.ndarray, plate: np.ndarray, top: int, plate_height: int) -> None:
    height, width = canvas.shape
    kind = random()
    if kind < 0.14:  # infrared night: the plate glows, the car is black, and light spills over the strokes
        glowing = plate * uniform(0.9, 1.7)
        canvas *= uniform(0.02, 0.35)
        plate[:] = glowing
        for _ in range(randint(0, 2)):
            x = choice([0, width]) + randint(-20, 20)
            cv2.circle(canvas, (x, randint(0, height)), randint(5, max(6, width // 8)), 400, -1)
        small = cv2.resize(canvas, (width // 4, height // 4), interpolation=cv2.INTER_AREA)
        canvas += cv2.resize(cv2.GaussianBlur(small, (0, 0), uniform(0.6, 4)), (width, height)) * uniform(0.05, 0.4)
    elif kind < 0.34:  # the boot lid's shadow
        slope = uniform(-0.06, 0.06) if random() < 0.75 else uniform(-1, 1)
        edge = top + plate_height * uniform(0.05, 0.65) + slope * (np.arange(width, dtype=np.float32) - width / 2)
        depth = np.clip((edge - np.arange(height, dtype=np.float32)[:, None]) * uniform(0.1, 0.7), 0, 1)
        canvas *= 1 - uniform(0.2, 0.68) * depth
    elif kind < 0.65:
        canvas *= 1 + uniform(0.04, 0.2) * blotches(width, height, randint(2, 5))
