"""Renders plates in the four colours of Cao et al., on a drawn car or over the plate in a photo."""

import cv2
import numpy as np

from lpedge.camera.simulated.glyphs import glyph
from lpedge.records import Box, Image

# The background's hue in degrees, saturation and value, each from and to; then the grey level of the lettering.
_PAINTS = {
    "blue": ((208, 238), (170, 255), (130, 230), 240),
    "yellow": ((42, 58), (170, 255), (200, 255), 20),
    "white": ((0, 360), (0, 25), (205, 255), 20),
    "black": ((0, 360), (0, 40), (10, 45), 240),
}
COLOURS = tuple(_PAINTS)
_CHARACTERS = list("ABCDEFGHJKLMNPRSTUVWXYZ0123456789")


def plate(colour: str, random: np.random.Generator) -> Image:
    """A BGR plate of 440x140 with seven characters, and more often than not a printed rim."""
    *ranges, ink = _PAINTS[colour]
    paint = _bgr(*(random.uniform(*span) for span in ranges))
    lettering = np.zeros((140, 440), np.uint8)
    for place, character in enumerate(random.choice(_CHARACTERS, 7)):
        left = 16 + 57 * place + 22 * (place > 1)
        lettering[25:115, left : left + 45] = glyph(character, 45, 90)
    bold = int(random.integers(1, 5))
    lettering = cv2.dilate(lettering, np.ones((bold, bold), np.uint8))
    if random.random() < 0.7:
        cv2.rectangle(lettering, (5, 5), (434, 134), 255, 3)
    share = lettering[..., None] / 255
    return (share * ink + (1 - share) * paint).astype(np.uint8)


def on_photo(photo: Image, box: Box, colour: str, random: np.random.Generator) -> tuple[Image, Box]:
    """The photo with a rendered plate over the one in `box`, lit, tilted, blurred and noisy; and its own box."""
    x, y, width, height = box
    face = plate(colour, random) * random.uniform(0.55, 1) * random.uniform(0.94, 1.06, 3)
    size = round(width), round(max(height, width * 140 / 440))
    face = cv2.resize(face.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    left, top = x, y + (height - size[1]) / 2
    warp = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), random.uniform(-3, 3), 1)
    warp[:, 2] += left, top
    blur = random.uniform(0.4, 1)
    face, cover = (
        cv2.GaussianBlur(cv2.warpAffine(layer, warp, photo.shape[1::-1]), (5, 5), blur)
        for layer in (face + random.normal(0, 6, face.shape).astype(np.float32), np.ones_like(face))
    )
    return (face + (1 - cover) * photo).clip(0, 255).astype(np.uint8), (left, top, *size)


def on_drawn_car(colour: str, random: np.random.Generator) -> tuple[Image, Box]:
    """A 640x360 picture of a car of any colour, with a grille, lamps and a plate 80 to 220 pixels wide."""
    scene = np.full((360, 640, 3), random.uniform(60, 170), np.float32)
    body = _bgr(random.uniform(0, 360), random.choice([10, 200]), random.uniform(20, 240))
    scene[30:330, 50:590] = body * np.linspace(1, 0.7, 300)[:, None, None]
    for top in range(70, 150, 14):
        scene[top : top + 7, 200:440] = 25
    for x in (115, 525):
        cv2.ellipse(scene, (x, 110), (48, 28), 0, 0, 360, (225, 230, 230), cv2.FILLED)
    scene += random.normal(0, 3, scene.shape[:2])[..., None]
    width = random.uniform(80, 220)
    box = random.uniform(90, 550 - width), random.uniform(170, 245), width, width * 140 / 440
    return on_photo(scene.clip(0, 255).astype(np.uint8), box, colour, random)


def _bgr(hue: float, saturation: float, value: float) -> Image:
    return cv2.cvtColor(np.array([[[hue / 2, saturation, value]]], np.uint8), cv2.COLOR_HSV2BGR)[0, 0]
