"""The public face of vision: checks what it is given, and runs the chosen method and the reader."""

import dataclasses
import importlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lpedge.errors import LpedgeError
from lpedge.records import Box, Image, Plate, Reading
from lpedge.vision import stage_pictures
from lpedge.vision.colour import brightness
from lpedge.vision.formats import Formats
from lpedge.vision.geometry import Outline
from lpedge.vision.parameters import check_number, settings_from
from lpedge.vision.profile import Profile
from lpedge.vision.pyramid import NARROWEST_PLATE, SMALLEST_SIDE, Pyramid
from lpedge.vision.read import UNREAD, WINDOW
from lpedge.vision.reread import Readers, first_cut

METHODS = ("cascade", "negentropy", "mcmc")
LARGEST_BUDGET = 1_000_000
_EDGE = 0.05  # of its size: a plate that comes closer than this to the frame's edge may go on beyond it


class Recognizer:
    """Finds and reads plates. The same frame and seed always give the same answer.

    `budget` caps the sampler's iterations per plate, `formats` are presets or patterns that settle O/0 and I/1, and
    `parameters` sets fields of the method's `Settings`. With `second_core`, a thread of its own shares the reading.
    It reuses its buffers, so give each of your threads its own.
    """

    def __init__(
        self,
        method: str = "cascade",
        budget: int | None = None,
        seed: int = 0,
        formats: Iterable[str] = (),
        parameters: Mapping[str, Any] | None = None,
        second_core: bool = False,
    ) -> None:
        if method not in METHODS:
            raise LpedgeError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
        if budget is not None:
            check_number("budget", budget, 0, LARGEST_BUDGET)
            budget = int(budget)
        check_number("seed", seed, 0, 2**63 - 1)
        module = importlib.import_module(f"lpedge.vision.{method}")
        settings = settings_from(module.Settings, method, parameters or {})
        self.method = method
        self.profile = Profile()
        self._locator = module.Locator(settings, budget, int(seed))
        self._readers = Readers(Formats(formats), second_core)
        self._pyramid, self._crop_pyramid = Pyramid(), Pyramid()

    def locate(self, frame: Image) -> list[Plate]:
        """The plates in a uint8 grey or BGR array, best first, without text."""
        return self._locate(frame)[0]

    def recognize(self, frame: Image, expected: Sequence[Box] = ()) -> list[Plate]:
        """As `locate`, with text. A plate cut by the frame's edge is not read.

        `expected` takes the boxes of the frame before. Those places are searched even if nothing there stands out.
        """
        plates, octaves = self._locate(frame, expected)
        whole = {
            index: Outline.of_corners(plate.corners)
            for index, plate in enumerate(plates)
            if _is_whole(plate, frame.shape)
        }
        for index, reading in zip(whole, self._readers.read(octaves, list(whole.values())), strict=True):
            # The reader knows lettering, the verifier its surroundings: a sign must get past both.
            sure = plates[index].score if self.method == "cascade" else 1.0
            plates[index] = dataclasses.replace(
                plates[index],
                text=reading.text,
                confidence=sure * reading.confidence,
                character_confidences=tuple(sure * value for value in reading.character_confidences),
            )
        self.profile.stage("read", lambda: stage_pictures.patches(WINDOW, octaves, [*map(first_cut, whole.values())]))
        return plates

    def read(self, crop: Image) -> Reading:
        """Reads a plate that is already cut out."""
        grey, _ = _checked(crop)
        if min(grey.shape) < SMALLEST_SIDE // 2:
            return UNREAD
        return self._readers.first.read(
            self._crop_pyramid.build(grey), Outline.of_box((0, 0, grey.shape[1], len(grey)))
        )

    def _locate(self, frame: Image, expected: Sequence[Box] = ()) -> tuple[list[Plate], list[Image]]:
        self.profile.start()
        grey, colour = _checked(frame)
        self.profile.stage("grey", lambda: grey.copy())
        if grey.shape[0] < SMALLEST_SIDE or grey.shape[1] < NARROWEST_PLATE:
            return [], []
        octaves = self._pyramid.build(grey)
        self.profile.stage("pyramid", lambda: stage_pictures.side_by_side(octaves))
        return self._locator.locate(octaves, colour, self.profile, expected), octaves


def _checked(frame: object) -> tuple[Image, Image | None]:
    """The frame in grey, and in colour if it has any. Rows may be padded, and are copied only if not contiguous."""
    if not isinstance(frame, np.ndarray):
        raise TypeError(f"a frame is a numpy array of uint8, not {type(frame).__name__}")
    if frame.dtype != np.uint8:
        raise TypeError(f"a frame is an array of uint8, not of {frame.dtype}: scale it to 0-255 and convert it")
    if frame.ndim == 3 and frame.shape[2] == 1:
        frame = frame[:, :, 0]
    if frame.ndim == 2:
        return (frame if frame.strides[1] == 1 else np.ascontiguousarray(frame)), None
    if frame.ndim != 3 or frame.shape[2] != 3:
        raise ValueError(f"a frame is grey (height, width) or BGR (height, width, 3), not of shape {frame.shape}")
    if frame.size == 0:
        return frame[:, :, 0], None
    return brightness(frame), frame


def _is_whole(plate: Plate, shape: tuple[int, ...]) -> bool:
    x, y, width, height = plate.box
    return min(x, shape[1] - x - width) >= _EDGE * width and min(y, shape[0] - y - height) >= _EDGE * height
