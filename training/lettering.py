"""Ink masks: lines of plate characters, words, and the seals and emblems that sit among them."""

import string
from functools import cache
from pathlib import Path
from random import choice, choices, randint, random, randrange, uniform

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.strokes import CAP_HEIGHT, invent_typeface

Typeface = dict[str, np.ndarray]

_GERMAN = ["GL-Nummernschild-Mtl.ttf", "GL-Nummernschild-Eng.ttf"]
_DIN = ["OSP-DIN.ttf", "RG2014C.ttf", "RG2014D.ttf", "routed-gothic.ttf", "RobotoCondensed-Medium.ttf"]
_NARROW = ["RG2014B.ttf", "RG2014C.ttf", "BebasNeue-Regular.otf", "BebasNeue-Bold.otf", "routed-gothic-narrow.ttf"]
_PLAIN = [
    "LiberationSans-Bold.ttf", "LiberationSansNarrow-Bold.ttf", "LiberationSansNarrow-Regular.ttf",
    "LiberationMono-Bold.ttf", "Roboto-Medium.ttf", "RobotoCondensed-Bold.ttf", "B612-Bold.otf", "RG2014E.ttf",
    "OpenSans-CondBold.ttf", "OpenSans-Semibold.ttf", "NanumSquareB.ttf", "URWGothic-Demi.otf",
]  # fmt: skip
_FANCY = [
    "DancingScript-Bold.otf", "Z003-MediumItalic.otf", "LiberationSerif-Bold.ttf", "URWBookman-Demi.otf",
    "C059-BdIta.otf", "P052-Bold.otf", "Roboto-BlackItalic.ttf", "LiberationSans-Regular.ttf",
]  # fmt: skip
_HANGUL = "가나다라마거너더러머버서어저고노도로모보소오조구누두루무부수우주하허호바사아자"
_font_folders = [Path("/usr/share/fonts")]


def add_font_folder(folder: Path) -> None:
    _font_folders.append(folder)


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    for folder in _font_folders:
        for path in folder.rglob(name):
            return ImageFont.truetype(path, size)
    raise SystemExit(f"The font {name} is missing: install the packages in training/debian-packages.txt")


def _trim(mask: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(mask)
    return mask[y : y + height, x : x + width] if width else mask


def _typeset(text: str, font: ImageFont.FreeTypeFont) -> np.ndarray:
    left, top, right, bottom = font.getbbox(text)
    picture = Image.new("L", (int(right - left) + 4, int(bottom - top) + 4))
    ImageDraw.Draw(picture).text((2 - left, 2 - top), text, 255, font)
    return _trim(np.asarray(picture))


@cache
def _font_typeface(name: str, characters: str = string.ascii_uppercase + string.digits) -> Typeface:
    masks = {character: _typeset(character, _font(name, 96)) for character in characters}
    scale = CAP_HEIGHT / np.median([len(mask) for mask in masks.values()])
    return {
        character: cv2.resize(mask, (round(mask.shape[1] * scale), CAP_HEIGHT), interpolation=cv2.INTER_AREA)
        for character, mask in masks.items()
    }


@cache
def _invented(style: str, _number: int) -> Typeface:
    aspect = uniform(0.38, 0.5) if style == "narrow" else uniform(0.5, 0.68)
    return invent_typeface(aspect, british=style == "british")


def pick_typeface(style: str) -> Typeface:
    """`style` is european, british, narrow or plain."""
    if random() < {"european": 0.45, "british": 0.9, "narrow": 0.72, "plain": 0.3}[style]:
        return _invented(style, randrange(250))
    fonts = {"european": _GERMAN * 3 + _DIN, "british": _DIN, "narrow": _NARROW * 2 + _DIN + _GERMAN[1:]}
    return _font_typeface(choice(fonts[style] if style in fonts and random() < 0.88 else _PLAIN))


@cache
def _dictionary() -> list[str]:
    words = Path("/usr/share/dict/american-english").read_text(encoding="utf-8").split()
    return [word for word in words if word.isascii() and word.isalpha() and 2 < len(word) < 11]


def any_word() -> str:
    return choice(_dictionary())


@cache
def _phrase(words: int, _number: int) -> np.ndarray:
    text = " ".join(any_word() for _ in range(words))
    if random() < 0.12:
        text = choice(["www.{}.com", "{} 24", "No {}", "Tel. 0" + str(randrange(10**7, 10**9)), "{} & Co"]).format(text)
    text = choices([text.upper(), text.title(), text.lower()], [5, 4, 1])[0]
    return _typeset(text, _font(choice(_PLAIN + _FANCY + _DIN), 40))


def phrase(words: int = 1) -> np.ndarray:
    """A state's name, a slogan or a line of a sign: lettering that is no registration."""
    return _phrase(words, randrange(1200))


def printed(text: str) -> np.ndarray:
    return _typeset(text, _font(choice(_PLAIN + _FANCY), 40))


def blotches(width: int, height: int, cells: int) -> np.ndarray:
    """Smooth noise around 0 with a spread of about 1, `cells` features across."""
    coarse = np.random.standard_normal((max(2, cells * height // width + 1), cells)).astype(np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


@cache
def _emblem(_number: int) -> np.ndarray:
    shape = np.zeros((48, 48), np.uint8)
    kind = random()
    if kind < 0.08:
        cv2.circle(shape, (24, 24), 20, 255, 4)
    elif kind < 0.17:  # a sticker
        shape[:] = 255
    elif kind < 0.3:
        cv2.circle(shape, (24, 24), 22, 255, -1)
    elif kind < 0.55:
        cv2.fillPoly(shape, [np.array([[2, 2], [46, 2], [46, 30], [24, 47], [2, 30]])], 255)
    else:
        points = randint(5, 14)
        angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
        reach = np.random.uniform(7, 24, points)
        cv2.fillPoly(shape, [np.int32(24 + reach[:, None] * np.c_[np.sin(angles), np.cos(angles)])], 255)
    detail = np.clip(uniform(0.4, 1) + uniform(0, 0.7) * blotches(48, 48, randint(4, 10)), 0, 1)
    if kind < 0.55 and random() < 0.3:
        cv2.line(detail, (24, 10), (24, 38), 0, 6)
        cv2.line(detail, (12, 22), (36, 22), 0, 6)
    return _trim((shape * detail).astype(np.uint8))


def emblem() -> np.ndarray:
    return _emblem(randrange(3000))


def fit(mask: np.ndarray, width: float, height: float) -> np.ndarray:
    size = (max(1, round(width)), max(1, round(height)))
    while mask.shape[0] > 2.2 * size[1] and mask.shape[1] > 2.2 * size[0]:
        mask = cv2.pyrDown(mask)
    return cv2.resize(mask, size)


def _separator(symbol: str, pitch: int) -> np.ndarray:
    width = round(pitch * {" ": uniform(0.25, 0.8), "-": uniform(0.3, 0.6), ".": 0.25}.get(symbol, uniform(0.5, 1.1)))
    cell = np.zeros((CAP_HEIGHT, width), np.uint8)
    if symbol == "-":
        margin, half = randint(0, width // 4), randint(2, 4)
        cell[24 - half : 24 + half, margin : width - margin] = 255
    elif symbol == ".":
        cell[-7:] = 255
    elif symbol == "*":
        margin = randint(2, 15)
        cell[margin:-margin] = fit(emblem(), width, CAP_HEIGHT - 2 * margin) * min(1, uniform(0.45, 1.3))
    elif symbol == ":":  # two seals, or small stacked letters, one above the other
        lettered = random() < 0.4
        for top in (1, 26):
            mark = pick_typeface("plain")[choice(string.ascii_uppercase)] if lettered else emblem() * uniform(0.3, 1)
            cell[top : top + 21] = fit(mark, width, 21)
    return cell


def character_line(text: str, typeface: Typeface, small_letters: bool = False) -> np.ndarray:
    """One row of a plate. In `text`, * is an emblem, : a pair of seals and # a Korean syllable."""
    pitch = typeface["H"].shape[1]
    gap = max(2, round(pitch * uniform(0.1, 0.32)))
    monospaced = random() < 0.6
    cells = []
    for character in text:
        if character == "#":
            glyph = fit(_font_typeface("NanumGothicBold.ttf", _HANGUL)[choice(_HANGUL)], pitch * 1.3, CAP_HEIGHT)
        elif character not in typeface:
            glyph = _separator(character, pitch)
        elif small_letters and character.isalpha():
            glyph = cv2.copyMakeBorder(fit(typeface[character], pitch, 37), 11, 0, 0, 0, cv2.BORDER_CONSTANT)
        else:
            glyph = typeface[character] if monospaced else _trim_sides(typeface[character])
        spare = max(0, pitch - glyph.shape[1]) if monospaced and character.isalnum() else 0
        cells.append(cv2.copyMakeBorder(glyph, 0, 0, (spare + gap) // 2, (spare + gap + 1) // 2, cv2.BORDER_CONSTANT))
    line = cv2.hconcat(cells)
    # Move the waistline, then make the strokes bolder or finer.
    rows = np.interp(np.arange(CAP_HEIGHT), [0, 24 + uniform(-2.5, 2.5), CAP_HEIGHT - 1], [0, 24, CAP_HEIGHT - 1])
    line = cv2.blur(line[np.round(rows).astype(int)], (3, 3))
    return cv2.addWeighted(line, 2.5, line, 0, -uniform(20, 330))


def _trim_sides(mask: np.ndarray) -> np.ndarray:
    x, _, width, _ = cv2.boundingRect(mask)
    return mask[:, x : x + width]
