"""Things that are not plates but have a plate's edges: signs, van lettering, badges, fences, grilles and windows."""

from random import choice, choices, randint, random, uniform

import cv2
import numpy as np

from training.layouts import Face, registration
from training.lettering import emblem, phrase, printed
from training.mounting import Mounter
from training.photos import Subject, box_corners


def any_decoy(mounter: Mounter, margin: tuple[int, int]) -> Subject:
    return choices([_sign, _lettering, _lattice, _grille, _panes, _murk], [4, 4, 2, 2, 1.2, 0.6])[0](mounter, margin)


def _text_block(face: Face, lines: int) -> None:
    left, pad = uniform(0.03, 0.12), uniform(0.05, 0.2)
    if random() < 0.25:
        left = uniform(0.2, 0.35)
        face.stamp(emblem(), 0.04, 0.2, left - 0.03, 0.8)
    heights = np.random.uniform(0.6, 1.4, lines)
    edges = pad + (1 - 2 * pad) * np.r_[0, np.cumsum(heights)] / heights.sum()
    for top, bottom in zip(edges, edges[1:] - 0.25 * np.diff(edges) * (lines > 1), strict=False):
        room = (0.95 - left) * face.width / ((bottom - top) * face.height)
        line = phrase(min(3, max(1, round(room / 6))))
        spare = max(0.0, 1 - line.shape[1] / line.shape[0] / room) * (0.95 - left) / 2
        face.stamp(line, left + spare, top, 0.95 - spare, bottom)


def _sign(mounter: Mounter, margin: tuple[int, int]) -> Subject:
    face = Face(randint(150, 260), randint(36, 150))
    _text_block(face, randint(1, 1 + face.height // 32))
    face.border(0.4)
    sign = mounter.mount(face, margin, on_car=False)
    if face.height > 90 and random() < 0.6:  # a finder may settle on a part of a large sign
        part = (margin[0] + uniform(0, 20), margin[1] + uniform(0, face.height - 50), face.width - 20, uniform(36, 70))
        sign.corners = box_corners(part)
    return sign


def _lettering(mounter: Mounter, margin: tuple[int, int]) -> Subject:
    face = Face(randint(160, 300), randint(36, 110))
    if random() < 0.25:  # a model's badge, a price or a telephone number
        face = Face(190, randint(36, 60))
        pattern = choice(["DDDL", "D.D LLL", "LD LLL", "DDD-DDD-DDDD", "0DDDD DDDDDD", "DD.DD.DDDD", "$DD.DD", "DD:DD"])
        face.stamp(printed(registration(pattern)), 0.05, 0.15, 0.95, 0.85)
    else:
        _text_block(face, randint(1, 1 + face.height // 30))
    lettering = mounter.mount(face, margin, on_car=False, board=False)
    lettering.corners = box_corners((margin[0], margin[1], min(face.width, uniform(150, 220)), min(face.height, 70)))
    return lettering


def _lattice(mounter: Mounter, margin: tuple[int, int]) -> Subject:
    face = Face(randint(150, 320), randint(36, 130))
    pitch, slant = uniform(9, 40), choice([0, 0, 0, uniform(-0.8, 0.8)])
    thickness, wobble = max(1, round(pitch * uniform(0.1, 0.6))), choice([0, 0, 0.25]) * pitch
    for lean in {slant, choice([slant, -slant])}:
        for x in np.arange(-face.height, face.width + face.height, pitch):
            foot = x + uniform(-wobble, wobble)
            cv2.line(face.ink, (round(foot + lean * face.height), 0), (round(foot), face.height), 255, thickness)
    if random() < 0.65:  # rails make bars into windows
        rails = randint(12, 60)
        for y in range(randint(0, 8), face.height, rails):
            face.ink[y : y + randint(2, rails // 2)] = choice([0, 0, 255]) if y < rails else face.ink[0, 0]
    lattice = mounter.mount(face, margin, on_car=random() < 0.3, board=random() < 0.6)
    lattice.corners = box_corners((margin[0], margin[1], min(face.width, 190), min(face.height, uniform(40, 100))))
    return lattice


def _grille(mounter: Mounter, margin: tuple[int, int]) -> Subject:
    """Even bars and a badge, framed like a plate and where a plate could be."""
    face = Face(190, randint(40, 90), dark=random() < 0.8)
    bars, thickness, tone = randint(6, 26), randint(1, 5), randint(60, 255)
    for x in np.linspace(0, face.width, bars + 2)[1:-1].round().astype(int).tolist():
        cv2.line(face.ink, (x, 4), (x, face.height - 5), tone, thickness)
    if random() < 0.75:
        centre, radius = (face.width // 2, face.height // 2), round(face.height * uniform(0.2, 0.42))
        cv2.circle(face.ink, centre, radius, 0, -1)
        if random() < 0.5:
            cv2.circle(face.ink, centre, radius, randint(tone, 255), randint(2, 5))
        else:
            face.stamp(emblem(), 0.5 - radius / face.width, 0.2, 0.5 + radius / face.width, 0.8)
    face.border(0.5)
    return mounter.mount(face, margin)


def _panes(mounter: Mounter, margin: tuple[int, int]) -> Subject:
    """Windows, vents and lamps: plain shapes in rows, on a plain wall."""
    width, height = 190 + 2 * margin[0], 60 + 2 * margin[1]
    wall = randint(10, 230)
    picture, shade = np.full((height, width), wall, np.uint8), (wall + randint(30, 226)) % 256
    pitch_x, pitch_y = randint(18, 90), randint(30, 130)
    pane_x, pane_y = round(pitch_x * uniform(0.3, 0.85)), round(pitch_y * uniform(0.3, 0.8))
    for top in range(randint(-pitch_y, 0), height, pitch_y):
        for left in range(randint(0, margin[0]), width - randint(0, margin[0]), pitch_x):
            tone = shade if random() < 0.8 else randint(0, 255)
            cv2.rectangle(picture, (left, top), (left + pane_x, top + pane_y), tone, choice([-1] * 9 + [3]))
    if random() < 0.5:
        picture[randint(height // 2, height) :] = randint(0, 255)
    return Subject(picture, box_corners((*margin, 190, uniform(40, 110))), rendered=True)


def _murk(mounter: Mounter, margin: tuple[int, int]) -> Subject:
    """A dark street whose noise a video encoder has turned into blocks."""
    street = mounter.surroundings(Face(190, 60), margin, on_car=False)[::3, ::3] * uniform(0.02, 0.25)
    noisy = np.clip(street + np.random.normal(12, uniform(2, 8), street.shape), 0, 255).astype(np.uint8)
    blocks = cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, randint(10, 60)])[1], 0)
    return Subject(blocks, box_corners((margin[0] / 3, margin[1] / 3, 63, uniform(14, 34))))
