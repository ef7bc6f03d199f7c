"""A lane in which a plate is a plain rectangle whose grey level tells its text, and a recognizer for it.

With these, a test of the service does not depend on the networks' weights, and costs next to nothing.
"""

import itertools

import cv2
import numpy as np

from lpedge.camera.source import Source
from lpedge.records import Frame, Plate
from lpedge.vision.profile import Profile

SIZE = WIDTH, HEIGHT = 320, 180
APPROACH_S = 0.5
LEVELS = {"AB12CDE": 245, "KM34NPR": 210, "TU56VWX": 175, "XY78ZZZ": 140}
FIRST, SECOND, THIRD, STRANGER = LEVELS
LISTED = FIRST, SECOND, THIRD
_NOISE = np.random.default_rng(0).integers(0, 4, (HEIGHT + 64, WIDTH), np.uint8)


def picture(number=0, plates=()):
    """`plates` are (text, box)."""
    pixels = _NOISE[number % 64 : number % 64 + HEIGHT] + np.uint8(30)
    for text, (x, y, width, height) in plates:
        pixels[round(y) : round(y + height), round(x) : round(x + width)] = LEVELS[text]
    return pixels


def approaching(seconds, across=0.5):
    """The box of a plate that drives up for APPROACH_S and then stands."""
    share = min(seconds / APPROACH_S, 1.0)
    width = 48 + 32 * share
    return across * WIDTH - width / 2, 70 + 40 * share, width, width / 4


class TagRecognizer:
    def __init__(self):
        self.profile = Profile()
        self.shapes = []  # of the last few pictures it was given

    def recognize(self, frame, expected=()):
        self.expected = list(expected)
        self.profile.start()
        self.shapes = [*self.shapes[-3:], frame.shape]
        plates = []
        for text, level in LEVELS.items():
            mask = cv2.inRange(frame, level - 10, level + 10)
            x, y, width, height = map(float, cv2.boundingRect(mask))
            if width > 8:
                corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
                plates.append(Plate((x, y, width, height), corners, 0.99, "light", 1, text, 0.99, (0.99,) * len(text)))
        self.profile.stage("find tags")
        return plates


def passages(texts, start=0.0):
    """The frames of one arrival after another: half a second of each, then one of the empty lane."""
    numbers = itertools.count()
    for index, text in enumerate(texts):
        began = start + 5 * index
        for seconds in (0, 0.1, 0.2, 0.3, 0.4, 0.5):
            yield Frame(picture(0, [(text, approaching(seconds))]), began + seconds, next(numbers))
        yield Frame(picture(), began + 3, next(numbers))


class Rush(Source):
    """Frames as fast as they are taken, for a service that is not paced."""

    name = "rush"

    def __init__(self, frames):
        self._frames = iter(frames)

    def read(self, timeout):
        frame = next(self._frames, None)
        self.ended = frame is None
        return frame

    def close(self):
        self.ended = True
