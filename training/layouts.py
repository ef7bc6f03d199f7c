"""The faces of the world's plates: where the characters go, and the bands, seals and slogans around them."""

import string
from dataclasses import dataclass, field
from random import choice, choices, randint, random, uniform

import cv2
import numpy as np

from training.lettering import Typeface, any_word, blotches, character_line, emblem, fit, phrase, pick_typeface


@dataclass
class Face:
    """A flat plate or sign. Positions given to its methods are fractions of its width and height."""

    width: int
    height: int
    rows: list[str] = field(default_factory=list)  # the registration, top row first
    dark: bool = False  # its background must be

    def __post_init__(self) -> None:
        self.ink = np.zeros((self.height, self.width), np.uint8)  # 0 is background, 255 the characters' colour
        self.framed = False

    def _area(self, left: float, top: float, right: float, bottom: float) -> np.ndarray:
        x, y = (max(0, round(edge)) for edge in (left * self.width, top * self.height))
        return self.ink[y : round(bottom * self.height), x : round(right * self.width)]

    def stamp(self, mask: np.ndarray, left: float, top: float, right: float, bottom: float, tone: float = 1) -> None:
        """A negative `tone` takes ink away."""
        area = self._area(left, top, right, bottom)
        if area.size:
            area[:] = cv2.addWeighted(area, 1, fit(mask, area.shape[1], area.shape[0]), tone, 0)

    def fill(self, left: float, top: float, right: float, bottom: float, tone: float) -> None:
        self._area(left, top, right, bottom)[:] = round(255 * tone)

    def write(
        self, text: str, typeface: Typeface, left: float, top: float, right: float, bottom: float, small: bool = False
    ) -> None:
        """One row of the registration, centred, and squeezed if it is too long."""
        if random() < 0.14 and typeface["I"] is not typeface["1"] and not small:
            # A look-alike where the pattern expects something else: a stranger's plate is read by its glyphs.
            at = choice([at for at, character in enumerate(text) if character.isalnum()] or [0])
            text = text[:at] + choice("IIIIII111B8S5Z2G6DQ") + text[at + 1 :]
        line = character_line(text, typeface, small)
        natural = line.shape[1] / line.shape[0] * (bottom - top) * self.height / self.width
        spare = max(0, right - left - natural * uniform(0.92, 1.2))
        shift = uniform(0.35, 0.65) if random() < 0.8 else random()
        self.stamp(line, left + spare * shift, top, right - spare * (1 - shift), bottom)
        self.rows.append("".join(character for character in text if character.isalnum()))

    def caption(self, top: float, bottom: float, reach: float, tone: float = 1, words: int = 0) -> None:
        self.stamp(phrase(words or randint(1, 3)), 0.5 - reach, top, 0.5 + reach, bottom, tone)

    def border(self, chance: float) -> None:
        if random() < chance:
            inset = randint(0, 3)
            corner = (self.width - 1 - inset, self.height - 1 - inset)
            cv2.rectangle(self.ink, (inset, inset), corner, randint(120, 255), choice([1, 1, 2]))

    def band(self, left: float, right: float, top: float = 0, bottom: float = 1) -> None:
        """A country's blue band: stars or a flag above its code. Infrared sees it pale."""
        tone = uniform(0.15, 0.95)
        margin = (right - left) * 0.18
        levels = top + (bottom - top) * np.array([0.14, 0.5, 0.62, 0.88])
        self.fill(left, top, right, bottom, tone)
        self.stamp(emblem(), left + margin, levels[0], right - margin, levels[1], -tone * random())
        code = character_line(registration("L" * randint(1, 3)), pick_typeface("plain"))
        self.stamp(code, left + margin, levels[2], right - margin, levels[3], -tone if tone > 0.3 else 0.7)

    def bolts(self, rows: tuple[float, ...], inset: float) -> None:
        radius, tone = randint(1, 3), randint(60, 255)
        for y in rows:
            for x in (inset, 1 - inset):
                cv2.circle(self.ink, (round(x * self.width), round(y * self.height)), radius, tone, -1, cv2.LINE_AA)


_ALPHABETS = {
    "L": string.ascii_uppercase,
    "D": string.digits,
    "A": string.ascii_uppercase + string.digits,
    "R": "ABEKMHOPCTYX",
}


def registration(pattern: str) -> str:
    return "".join(choice(_ALPHABETS[symbol]) if symbol in _ALPHABETS else symbol for symbol in pattern)


def _usual_or_free(patterns: str, free: float = 0.2, longest: int = 8) -> str:
    """One of the comma-parted patterns, or a vanity text, so that no pattern ever outweighs a clear glyph."""
    if random() > free:
        return registration(choice(patterns.split(",")))
    if random() < 0.25:
        return (any_word().upper()[: longest - 1] + registration("D" * randint(0, 1)))[:longest]
    if random() < 0.4:
        pattern = choice(patterns.split(","))
        return registration("".join("A" if symbol.isalpha() and random() < 0.3 else symbol for symbol in pattern))
    text = registration("A" * randint(3, longest))
    cut = randint(1, len(text) - 1)
    return text[:cut] + choice(["", " ", "-"]) + text[cut:]


def european() -> Face:
    face = Face(choice([200, 200, 200, 180, 160]), 44)
    left = uniform(0.075, 0.1) if random() < 0.8 else 0
    right = uniform(0.91, 0.93) if left and random() < 0.15 else 1
    if left:
        face.band(0, left)
    if right < 1:
        face.band(right, 1)
    text = _usual_or_free(
        "L:LL DDDD,LL:LL DDD,LLL:L DDD,LL:L DDDD,LL-DDD-LL,LL DDDLL,LL*DDDLL,LL-DDDLL,LL:DDDLL,DDDD LLL,DD-LLL-D,"
        "DD-LL-DD,LL-DD-LL,LL DDDDD,LL:DDDDL,LLL:DDDD,LLL DDAA,DLD:DDDD,DLL DDDD,LL DD LLL,L DDD LLL,LLL-DDD,"
        "LLL DDD,D-LLL-DDD,L*DDDDDL,LL*DDDD-LL,LL DDDD LL,DD-L-DDDDD,DD LLL DD,DDDD LL-D,LL DDD DDD,DDD LLL"
    )
    margin = uniform(0.11, 0.19)
    face.write(text, pick_typeface("european"), left + uniform(0.01, 0.04), margin, right - 0.025, 1 - margin)
    face.border(0.65)
    return face


def british() -> Face:
    face = Face(200, 43)
    left = 0.085 if random() < 0.3 else 0
    if left:
        face.band(0, left)
    text = _usual_or_free("LLDD LLL,LLDD LLL,LLDD LLL,LDDD LLL,LLL DDDL,LDD LLL,LLL DDDD", free=0.12)
    face.write(text, pick_typeface("british"), left + uniform(0.02, 0.07), 0.14, uniform(0.93, 0.98), 0.85)
    face.border(0.3)
    if random() < 0.3:
        face.caption(0.89, 0.97, uniform(0.1, 0.3), 0.6)
    return face


def russian() -> Face:
    face, typeface, split = Face(200, 43), pick_typeface("european"), uniform(0.72, 0.77)
    face.write(registration(choice(["RDDDRR", "R DDD RR"])), typeface, 0.04, 0.15, split - 0.015, 0.85, small=True)
    face.write(registration("D" * randint(2, 3)), typeface, split + 0.02, 0.11, 0.97, 0.63)
    face.rows = ["".join(face.rows)]
    face.fill(split - 0.004, 0, split + 0.004, 1, 1)
    face.stamp(character_line("RUS", pick_typeface("plain")), split + 0.03, 0.7, split + 0.13, 0.9)
    face.fill(split + 0.145, 0.76, split + 0.21, 0.9, uniform(0.2, 0.7))
    face.border(1)
    return face


def _scenery(face: Face) -> None:
    """The landscapes, gradients and watermarks printed behind the characters."""
    picture = blotches(face.width, face.height, randint(2, 14))
    if random() < 0.5:
        picture = np.clip(picture * 4 - uniform(0, 4), 0, 1.5) + 0.3 * blotches(face.width, face.height, 30)
    if random() < 0.4:
        skyline = uniform(0.2, 0.85) + 0.08 * blotches(face.width, 1, randint(2, 16))
        below = np.linspace(0, 1, face.height)[:, None] > skyline
        picture = picture * 0.4 + 1.2 * (below if random() < 0.6 else ~below)
    face.ink[:] = np.clip(picture * uniform(10, 75), 0, 140)
    if random() < 0.3:
        reach = uniform(0.1, 0.22)
        face.stamp(emblem(), 0.5 - reach, uniform(0.15, 0.35), 0.5 + reach, uniform(0.7, 0.9), uniform(0.15, 0.45))


def north_american() -> Face:
    face = Face(168, 84)
    if random() < 0.5:
        _scenery(face)
    top = uniform(0.25, 0.37)
    bottom = min(top + uniform(0.42, 0.54), 0.88)
    left, right = uniform(0.03, 0.08), uniform(0.92, 0.97)
    text = _usual_or_free(
        "DLLLDDD,DLLLDDD,DLLLDDD,LLL DDDD,LLL-DDDD,LLL*DDDD,LLL DDD,LLL*DDD,LLL-DDD,DDD LLL,DDD*LLL,DDD-LLL,LLD LDL,"
        "LLD*LDL,LLD:LDL,LLD*LDDD,DDL DLL,DLL DDD,DDDDDLD,LDD-LLL,DLLDDDD,LL DDDDD,DDD DDDD,DDDDDD,LLLL*DDD,LLDDDD,"
        "LLD*LDL,LLD*LDL,DL LDDDD,DDD LLD,LDDDDDD,DDLDDDL,AAA AAA,AAA*AAA,AAAAAAA,:DDDDDL,DDDD:LL",
        longest=7,
    )
    if len(text) < 8 and random() < 0.22:
        left = uniform(0.17, 0.27)
        face.stamp(emblem(), 0.03, uniform(0.15, 0.4), left, uniform(0.65, 0.9), uniform(0.4, 1))
    face.write(text, pick_typeface("narrow"), left, top, right, bottom)
    for edge, inner in ((0.0, top - 0.03), (1.0, bottom + 0.04)):
        low, high = sorted((abs(edge - uniform(0.03, 0.09)), inner))
        striped = random() < 0.2
        if striped:
            face.fill(0, min(edge, inner), 1, max(edge, inner), uniform(0.4, 1))
        if not edge or random() < 0.8:
            low += (high - low) * uniform(0, 0.35) * edge
            high += uniform(-0.05, 0.06) * (not edge)  # script names hang into the characters
            face.caption(low, high, uniform(0.15, 0.32 + 0.1 * edge), -1 if striped else uniform(0.4, 1), 1 + int(edge))
        for x in (0.04, 0.83):
            if random() < (0.25 if edge else 0.6):
                _sticker(face, x, 0.8 if edge else 0.06)
    face.bolts((0.1, 0.9)[: randint(1, 2)], 0.21)
    face.border(0.4)
    if random() < 0.35:
        _dealer_frame(face, top, bottom)
    return face


def californian() -> Face:
    """Seven characters from edge to edge, low on the plate, and most often crowded by a dealer's frame."""
    face = Face(168, 84, dark=random() < 0.2)
    top, bottom, side = uniform(0.33, 0.41), uniform(0.82, 0.89), uniform(0.03, 0.075)
    text = _usual_or_free("DLLLDDD,DLLLDDD,DLLLDDD,DLLLDDD,DLLLDDD,DDDDDLD,DLDDDDD", 0.06, 7)
    face.write(text, pick_typeface("narrow"), side, top, 1 - side, bottom)
    face.caption(uniform(0.07, 0.16), top + uniform(-0.06, 0.03), uniform(0.22, 0.3), uniform(0.4, 1), 1)
    for x in (0.05, 0.81):
        _sticker(face, x, uniform(0.1, 0.16))
    face.bolts((0.1, uniform(0.86, 0.91))[: randint(1, 2)], uniform(0.19, 0.23))  # the lower pair touch characters
    if random() < 0.65:
        _dealer_frame(face, top, bottom)
    else:
        face.caption(0.91, 0.97, uniform(0.15, 0.35), random())
    return face


def _sticker(face: Face, x: float, y: float) -> None:
    tone = random()
    face.fill(x, y, x + 0.13, y + 0.16, tone)
    face.stamp(phrase(), x + 0.01, y + 0.03, x + 0.12, y + 0.13, -1 if tone > 0.5 else 1)


def _dealer_frame(face: Face, top: float, bottom: float) -> None:
    tone = random() if face.dark else choice([1, 1, uniform(0, 0.7)])
    side, above, below = uniform(0.015, 0.05), uniform(0.04, top * 0.65), uniform(bottom + 0.01, 0.92)
    for area in ((0, 0, side, 1), (1 - side, 0, 1, 1), (0, 0, 1, above), (0, below, 1, 1)):
        face.fill(*area, tone)
    face.caption(below + 0.025, 0.99, uniform(0.2, 0.42), -1 if tone > 0.5 else 1)
    if above > 0.11:
        face.caption(0.02, above - 0.02, uniform(0.15, 0.3), -1 if tone > 0.5 else 1)
    face.framed = True


def brazilian() -> Face:
    face = Face(186, 60)
    if random() < 0.7:
        text = registration(choice(["LLL-DDDD", "LLL-DDDD", "LLL DDDD"]))
        face.write(text, pick_typeface("british"), uniform(0.03, 0.07), uniform(0.33, 0.39), uniform(0.93, 0.97), 0.88)
        face.caption(0.12, uniform(0.24, 0.28), uniform(0.16, 0.36), uniform(0.5, 1))
        face.bolts((0.14,), uniform(0.1, 0.25))
    else:  # Mercosur
        face.fill(0, 0, 1, 0.24, uniform(0.3, 0.9))
        face.caption(0.05, 0.19, 0.12, -1, 1)
        face.stamp(emblem(), 0.88, 0.04, 0.97, 0.2, -0.7)
        face.stamp(phrase(), 0.02, 0.76, 0.08, 0.9)
        text = registration(choice(["LLLDLDD", "LL DDD LL", "LLL DDDD"]))
        face.write(text, pick_typeface("european"), 0.09, 0.33, 0.95, 0.88)
    face.border(0.7)
    return face


def asian() -> Face:
    """Indian and Vietnamese plates of one row."""
    face = Face(200, randint(42, 54))
    left = uniform(0.02, 0.06)
    if random() < 0.55:
        text, style = _usual_or_free("LL DD LL DDDD,LLDDLLDDDD,LL DD L DDDD,LL-DD-LL-DDDD,LLDLLDDDD", 0.05), "plain"
        if random() < 0.5:
            left = 0.09
            face.stamp(emblem(), 0.025, 0.25, 0.07, 0.48, 0.6)
            face.stamp(character_line("IND", pick_typeface("plain")), 0.015, 0.55, 0.08, 0.72, 0.8)
    else:
        text, style = registration(choice(["DDL-DDD.DD", "DDL-DDDD", "DDLL-DDD.DD"])), "european"
    margin = uniform(0.13, 0.27)
    face.write(text, pick_typeface(style), left, margin, 0.97, 1 - margin)
    face.border(0.7)
    return face


def elsewhere() -> Face:
    """Plates of middling shape, with or without a line of small print: Australia, the Gulf, Pakistan."""
    face = Face(180, randint(48, 88))
    size = uniform(0.45, 0.7)
    top = (1 - size) * uniform(0.25, 0.75)
    left = uniform(0.12, 0.22) if random() < 0.2 else 0.04
    if left > 0.04:
        face.stamp(emblem(), 0.03, 0.25, left - 0.01, 0.7)
    text = _usual_or_free("LLL-DDD,LL-DDD,DLL*DLL,L DDDDD,LL-DD-LL,LLL DDDD,DDD-LLL,DD-DDD-DD,LLDD LLL", 0.45)
    face.write(text, pick_typeface(choice(["european", "narrow", "plain"])), left, top, 0.96, top + size)
    for low, high in ((0.05, top - 0.04), (top + size + 0.05, 0.95)):
        if high - low > 0.07 and random() < 0.6:
            face.caption(low, min(high, low + 0.17), uniform(0.12, 0.4))
    face.border(0.6)
    return face


def two_rows() -> Face:
    face = Face(140, randint(76, 122))
    kind = choices(["european", "vietnamese", "indian"], [6, 2, 1])[0]
    patterns = {
        "european": "LL/DDDDD,LL:/LL DDD,LLL/L DDD,L:/LL DD,LL*/DDDD,LL/DD-DD,LLL/AADD,D-LLL/DDD,LL/DDDLL,LLDD/LLL,"
        "DDDD/LLL,LL-/DDD-LL,*LL*/DDDDD,LL*/D LLL,DLL/DDDD,LLL/DDD,LL DD/LLL,DD-LL/LL-DD,L*/DDDLL,AAA/AAAA,AA/AAAAA,"
        "LL/DDDD,LL:/L DDDD,LLL:/LL D,DDDD/LL DD,AAAA/AAA",
        "vietnamese": "DD-LD/DDD.DD,DD-LD/DDDD,DDL/DDD.DD,DD-LL/DDD.DD",
        "indian": "LL DD/LL DDDD,LL DD L/DDDD,LLDDL/LDDDD",
    }
    upper, lower = registration(choice(patterns[kind].split(","))).split("/")
    typeface = pick_typeface(choice(["european", "european", "narrow", "british", "plain"]))
    margin, gap, left, lower_left = uniform(0.05, 0.12), uniform(0.025, 0.07), 0.06, uniform(0.03, 0.08)
    if kind == "european" and random() < 0.65:
        band, (top, bottom) = uniform(0.12, 0.2), choice([(0, 0.5), (0, 0.5), (0, 0.5), (0, 1), (0, 1), (0.5, 1)])
        face.band(0, band, top, bottom)
        left, lower_left = left if top else band, lower_left + band * (bottom == 1)
    middle = uniform(0.42, 0.5) if random() < 0.25 else 0.5
    face.write(upper, typeface, left + 0.03, margin, 0.94, middle - gap)
    face.write(lower, typeface, lower_left, middle + gap, uniform(0.92, 0.97), 1 - margin)
    if random() < 0.4:
        face.bolts((choice([0.08, 0.25, 0.5]),), uniform(0.06, 0.2))
    face.border(0.7)
    return face


def korean() -> Face:
    """For finding only: the reader has no Korean letters."""
    typeface = pick_typeface(choice(["plain", "european"]))
    if random() < 0.6:
        face = Face(200, choice([43, 43, 90]))
        margin = 0.14 if face.height < 50 else 0.28
        face.write(registration(choice(["DD# DDDD", "DDD# DDDD", ":DD#DDDD"])), typeface, 0.07, margin, 0.93, 0.86)
    else:
        face = Face(168, 85)
        face.write(registration(choice(["## DD", "DD#"])), typeface, 0.25, 0.08, 0.75, 0.35)
        face.write(registration(choice(["#DDDD", "DDDD"])), typeface, 0.05, 0.42, 0.95, 0.92)
    face.bolts((0.5 if face.height < 50 else 0.2,), 0.04 if face.height < 50 else 0.18)
    face.border(0.5)
    return face


_SHARES = {
    european: 20,
    british: 6,
    russian: 4,
    north_american: 30,
    californian: 11,
    brazilian: 9,
    asian: 5,
    elsewhere: 7,
    two_rows: 14,
}


def any_plate(readable: bool) -> Face:
    if not readable and random() < 0.04:
        return korean()
    return choices(list(_SHARES), list(_SHARES.values()))[0]()
