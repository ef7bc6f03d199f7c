"""Invents plate typefaces from stroke skeletons, so that the reader meets more glyph shapes than any fonts hold."""

from random import choice, random, uniform

import cv2
import numpy as np

CAP_HEIGHT = 48

# Each character has several skeletons in the unit square. "|" parts the strokes, "~" rounds a corner, and "m" is
# the typeface's waistline.
_RING = ".5,0 1,0~ 1,1~ 0,1~ 0,0~ .5,0"
_BOWL = "0,1 0,0 1,0~ 1,.55~ 0,.55"
SKELETONS = {
    "A": ["0,1 .5,0 1,1|.16,.7 .84,.7", "0,1 .38,0 .62,0 1,1|.12,.72 .88,.72", "0,1 .45,0 .55,0 1,1|.14,.75 .86,.75",
          "0,1 0,0~ 1,0~ 1,1|0,.6 1,.6"],
    "B": ["0,m 0,0 .94,0~ .94,m~ 0,m|0,m 1,m~ 1,1~ 0,1 0,m", "0,m 0,0 1,0~ 1,m~ 0,m|0,m 1,m~ 1,1~ 0,1 0,m",
          "0,0 1,0~ 1,m~ .16,m|.16,m 1,m~ 1,1~ 0,1|.16,0 .16,1"],
    "C": ["1,.22 1,0~ 0,0~ 0,1~ 1,1~ 1,.78", "1,.15 1,0~ 0,0~ 0,1~ 1,1~ 1,.85", "1,0 0,0~ 0,1~ 1,1"],
    "D": ["0,.5 0,0 1,0~ 1,1~ 0,1 0,.5", "0,.5 0,0 1,0~ 1,1~ 0,1 0,.5", "0,0 1,0~ 1,1~ 0,1|.17,0 .17,1"],
    "E": ["1,0 0,0 0,1 1,1|0,m .7,m", "1,0 0,0 0,1 1,1|0,m .9,m"],
    "F": ["1,0 0,0 0,1|0,m .7,m", "1,0 0,0 0,1|0,m .9,m"],
    "G": ["1,.2 1,0~ 0,0~ 0,1~ 1,1~ 1,.54 .55,.54", "1,.16 1,0~ 0,0~ 0,1~ 1,1~ 1,.5 .5,.5",
          ".9,0 0,0~ 0,1~ 1,1 1,.52 .55,.52"],
    "H": ["0,0 0,1|1,0 1,1|0,m 1,m"],
    "I": [".5,0 .5,1", ".5,0 .5,1|.2,0 .8,0|.2,1 .8,1", ".5,0 .5,1|.05,0 .95,0|.05,1 .95,1"],
    "J": ["1,0 1,1~ 0,1~ 0,.72", ".9,0 .9,1~ .05,1", ".3,0 1,0 1,1~ 0,1~ 0,.78"],
    "K": ["0,0 0,1|1,0 0,.62|.36,.42 1,1", "0,0 0,1|1,0 .2,m 1,1|0,m .2,m", "0,0 0,1|.95,0 0,.7|.42,.4 1,1"],
    "L": ["0,0 0,1 1,1"],
    "M": ["0,1 0,0 .5,.55 1,0 1,1", "0,1 0,0 .5,.4 1,0 1,1", "0,1 0,0 .5,.75 1,0 1,1"],
    "N": ["0,1 0,0 1,1 1,0", "0,0 0,1|0,.08 1,.92|1,0 1,1", "0,0 0,1|0,.15 1,.8|1,0 1,1"],
    "O": [_RING],
    "P": [_BOWL, "0,1 0,0 1,0~ 1,m~ 0,m"],
    "Q": [_RING + "|.55,.7 1.05,1.02", _RING + "|.45,.62 1,1", ".45,0 .9,0~ .9,.94~ 0,.94~ 0,0~ .45,0|.5,.7 1,1.02"],
    "R": [_BOWL + "|.5,.55 1,1", "0,1 0,0 1,0~ 1,m~ 0,m|.4,m 1,1", "0,1 0,0 1,0~ 1,m~ 0,m|.3,m 1,m~ 1,1"],
    "S": ["1,.2 1,0~ 0,0~ 0,m~ 1,m~ 1,1~ 0,1~ 0,.8", "1,.2 1,0~ 0,0~ 0,.38~ 1,.6~ 1,1~ 0,1~ 0,.8",
          ".95,.12 .8,0~ 0,0~ 0,.42~ 1,.54~ 1,1~ .2,1~ 0,.86"],
    "T": ["0,0 1,0|.5,0 .5,1"],
    "U": ["0,0 0,1~ 1,1~ 1,0"],
    "V": ["0,0 .5,1 1,0", "0,0 .42,1 .58,1 1,0"],
    "W": ["0,0 .22,1 .5,.3 .78,1 1,0", "0,0 0,1 .5,.5 1,1 1,0", "0,0 .2,1 .5,.05 .8,1 1,0",
          "0,0 .12,1 .5,.45 .88,1 1,0"],
    "X": ["0,0 1,1|1,0 0,1"],
    "Y": ["0,0 .5,.55 1,0|.5,.55 .5,1", "0,0 .5,m 1,0|.5,m .5,1", "0,0 .5,.6 1,0|.5,.6 .5,1",
          "0,0 .52,.62|1,0 .35,1~ .05,1"],
    "Z": ["0,0 1,0 0,1 1,1", "0,0 1,0 1,.08 0,.92 0,1 1,1"],
    "0": [_RING],
    "1": [".5,0 .5,1", ".2,.2 .62,0 .62,1", ".25,.12 .55,0 .55,1|.2,1 .9,1", ".1,.3 .7,0 .7,1", ".3,.06 .55,0 .55,1",
          ".1,.22 .55,0 .55,1|.05,1 1,1", ".2,.2 .5,0 .5,1|.15,1 .85,1", ".25,.16 .55,0 .55,1|.25,1 .85,1"],
    "2": ["0,.22 0,0~ 1,0~ 1,.38~ 0,.95 0,1 1,1", "0,.22 0,0~ 1,0~ 1,.45~ 0,.65~ 0,1 1,1",
          "0,.16 .1,0~ 1,0~ 1,.36~ 0,1 1,1"],
    "3": ["0,.18 0,0~ 1,0~ 1,m~ .4,m|.4,m 1,m~ 1,1~ 0,1~ 0,.8", "0,0 1,0 .4,.4 1,.4~ 1,1~ 0,1~ 0,.8",
          "0,0 .95,0~ .95,m~ .3,m|.3,m 1,m~ 1,1~ 0,1", ".05,0 .95,0 .35,.42 1,.42~ 1,1~ .2,1~ 0,.9"],
    "4": [".75,1 .75,0 0,.7 1,.7", ".55,0 0,.74 1,.74|.75,.42 .75,1", ".78,1 .78,0 .66,0 0,.66 0,.72 1,.72",
          ".1,0 0,.66 1,.66|.76,.1 .76,1", ".45,0 0,.72 0,.8 1,.8|.72,.52 .72,1", ".5,0 0,.76 1,.76|.7,.5 .7,1"],
    "5": [".95,0 .05,0 0,.42 1,.38~ 1,1~ 0,1~ 0,.8", "1,0 0,0 0,.4 1,.4~ 1,1~ 0,1",
          ".92,0 .12,0 .05,.48 .3,.36~ 1,.36~ 1,1~ .1,1~ 0,.84"],
    "6": ["1,.18 1,0~ 0,0~ 0,1~ 1,1~ 1,.43~ 0,.43", ".7,0 0,.55~ 0,1~ 1,1~ 1,.42~ .2,.42",
          ".8,0 0,.08~ 0,1~ 1,1~ 1,.42~ 0,.42", ".95,.1 .95,0~ 0,0~ 0,1~ 1,1~ 1,.46~ 0,.46",
          ".72,0 0,.25~ 0,1~ 1,1~ 1,.45~ 0,.45"],
    "7": ["0,0 1,0 .3,1", "0,.16 0,0 1,0 .35,1", "0,0 1,0 .45,.5~ .38,1"],
    "8": [".5,m .05,m~ .05,0~ .95,0~ .95,m~ .5,m|.5,m 0,m~ 0,1~ 1,1~ 1,m~ .5,m",
          ".5,m 0,.38~ 0,0~ 1,0~ 1,.38~ .5,m|.5,m 0,.58~ 0,1~ 1,1~ 1,.58~ .5,m"],
    "9": ["0,.82 0,1~ 1,1~ 1,0~ 0,0~ 0,.57~ 1,.57", ".3,1 1,.45~ 1,0~ 0,0~ 0,.58~ .8,.58",
          ".2,1 1,.92~ 1,0~ 0,0~ 0,.58~ 1,.58", ".05,.9 .05,1~ 1,1~ 1,0~ 0,0~ 0,.54~ 1,.54",
          ".28,1 1,.75~ 1,0~ 0,0~ 0,.55~ 1,.55"],
}  # fmt: skip
_BEND = np.linspace(0, 1, 7)[:, None]


def invent_typeface(aspect: float, british: bool = False) -> dict[str, np.ndarray]:
    """Glyph masks `aspect` times as wide as high. The `british` kind is squarer, with one bar for I and 1."""
    stroke = min(uniform(0.11, 0.2), aspect * uniform(0.24, 0.33))
    radius, waist, flat_ends = uniform(0.2, 0.5 if british else 0.8) * aspect, uniform(0.44, 0.52), random() < 0.65
    chosen = {character: choice(skeletons) for character, skeletons in SKELETONS.items()}
    if british:
        if random() < 0.6:
            chosen["B"], chosen["D"] = SKELETONS["B"][2], "0,0 1,0~ 1,1~ 0,1|.1,0 .1,1"
        chosen["1"] = chosen["I"] = SKELETONS["I"][0]
    elif aspect >= 0.5 and chosen["1"] == SKELETONS["I"][0]:  # but for the British kind, a wide 1 has a flag
        chosen["1"] = choice(SKELETONS["1"][1:])
    elif aspect < 0.5:  # North American dies often make the 1 a bar, and nearly always give the I its serifs
        chosen["1"] = SKELETONS["1"][0] if random() < 0.2 else chosen["1"]
        if chosen["1"] == chosen["I"] or random() < 0.7:
            chosen["I"] = choice(SKELETONS["I"][1:])
    if random() < 0.05:
        chosen["0"] += "|.85,.15 .15,.85"
    wide = uniform(1, 1.25) if random() < 0.5 else 1
    glyphs = {
        character: _draw(
            skeleton.replace("m", str(waist)),
            aspect * (wide if character in "MW" else 1) * uniform(0.97, 1.03),
            stroke * (0.88 if character in "MW" else 1),
            radius * (uniform(0.9, 1.3) if character in "OQ" else 1),
            flat_ends,
        )
        for character, skeleton in chosen.items()
    }
    return glyphs | {"I": glyphs["1"]} if british else glyphs


def _draw(skeleton: str, aspect: float, stroke: float, radius: float, flat_ends: bool) -> np.ndarray:
    height = 3 * CAP_HEIGHT
    canvas = np.zeros((height, round(aspect * height)), np.uint8)
    for path in skeleton.split("|"):
        knots = path.split()
        unit = np.array([[float(value) for value in knot.rstrip("~").split(",")] for knot in knots])
        points = (unit + np.random.normal(0, 0.008, unit.shape)) * (aspect - stroke, 1 - stroke) + stroke / 2
        rounded = [knot.endswith("~") for knot in knots]
        if flat_ends and knots[0] != knots[-1]:
            # An end on the glyph's boundary runs on past the canvas, which cuts it square.
            for end, inner in ((0, 1), (-1, -2)):
                heading = points[end] - points[inner]
                axis = 1 if abs(heading[1]) > 0.6 * abs(heading[0]) else 0
                if unit[end, axis] in (0, 1) and skeleton.count("|") * (axis == 0) < 2:
                    points[end] += heading / np.hypot(*heading) * stroke / 2
        line = np.round(_round_corners(points, rounded, radius) * height).astype(np.int32)
        cv2.polylines(canvas, [line], False, 255, round(stroke * height))
    return cv2.resize(canvas, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)


def _round_corners(points: np.ndarray, rounded: list[bool], radius: float) -> np.ndarray:
    pieces = []
    for index, corner in enumerate(points):
        if not rounded[index]:
            pieces.append(corner[None])
            continue
        ends = []
        for neighbour in (index - 1, index + 1):
            leg = points[neighbour] - corner
            ends.append(corner + leg * min(radius / np.hypot(*leg), 0.5 if rounded[neighbour] else 1))
        pieces.append((1 - _BEND) ** 2 * ends[0] + 2 * _BEND * (1 - _BEND) * corner + _BEND**2 * ends[1])
    return np.concatenate(pieces)
