"""The small frozen records that camera, vision, lane, outputs and store pass to one another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Image: TypeAlias = NDArray[np.uint8]
else:
    Image = Any  # commands that see no picture start without numpy

Point: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[float, float, float, float]  # x, y, width, height
Decision: TypeAlias = Literal["granted", "denied", "reported"]
Direction: TypeAlias = Literal["approaching", "departing", "crossing", "standing", "unknown"]


@dataclass(frozen=True, slots=True)
class Frame:
    """One grey picture. Its rows may be padded."""

    pixels: Image
    exposed_at: float  # seconds on time.monotonic()
    number: int  # counts every frame the source made, so a gap is a dropped frame


@dataclass(frozen=True, slots=True)
class Reading:
    """The text of one plate: A-Z and 0-9, or empty where nothing could be read."""

    text: str
    confidence: float  # probability that the whole text is right, O and 0 counting as one
    character_confidences: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Plate:
    """A plate in a frame, in that frame's pixels."""

    box: Box
    corners: tuple[Point, Point, Point, Point]  # clockwise from the top left
    score: float  # 0 to 1: how sure it is that this is a plate
    colour: str  # of the background: blue, yellow, white or black; in a grey frame, light or dark
    iterations: int  # that the refiner spent on it
    text: str | None = None  # None where it was not read: by `locate`, or because the frame's edge cuts it
    confidence: float | None = None
    character_confidences: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Event:
    """One decision about one passage. A passage has several only when a refusal is followed by another decision."""

    id: str
    passage: str
    time: float  # of the deciding frame's exposure, in seconds since 1970
    clock_trusted: bool
    plate: str | None  # as read; None for a plate that was seen but never read
    confidence: float
    entry: str | None  # the list entry that matched
    label: str | None  # that entry's label
    decision: Decision
    reason: str
    direction: Direction
    box: Box
    colour: str
    latency_ms: float  # from that exposure to the decision


@dataclass(frozen=True, slots=True)
class Opening:
    """A request that the gate act now. It travels apart from history and is worthless after its deadline."""

    id: str  # of the event it belongs to
    passage: str
    plate: str | None
    decided: bool  # True: open. False: lpedge only reports, and a controller with its own list decides.
    exposed_at: float  # seconds on time.monotonic()
    deadline: float  # likewise
