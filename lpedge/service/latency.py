"""The latest timings of each stage, kept in fixed memory, and their percentiles."""

import base64
import math
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

KEPT = 4096  # timings of each stage

# Spans from the exposure of the deciding frame. Every other name is a stage that frames pass through.
TO_DECISION = "exposure to decision"
TO_SERIAL = "exposure to last serial byte"
TO_ACKNOWLEDGEMENT = "exposure to acknowledgement"
TO_BROKER = "exposure to MQTT"
SPANS = (TO_DECISION, TO_SERIAL, TO_ACKNOWLEDGEMENT, TO_BROKER)
COMPUTED_WIRE_TIME = "wire time (computed)"  # on a pty; it is part of the serial spans


class Timings:
    """Cheap to add to and to export: the sorting is left to whichever process asks."""

    def __init__(self) -> None:
        self._rings: dict[str, array[float]] = {}
        self._counts: dict[str, int] = {}

    def add(self, stage: str, seconds: float) -> None:
        count = self._counts.get(stage, 0)
        self._counts[stage] = count + 1
        if count == 0:
            self._rings[stage] = array("f", [seconds * 1000])
        elif count < KEPT:
            self._rings[stage].append(seconds * 1000)
        else:
            self._rings[stage][count % KEPT] = seconds * 1000

    def export(self) -> dict[str, str]:
        return {stage: base64.b64encode(ring.tobytes()).decode() for stage, ring in list(self._rings.items())}


def unpack(exported: Mapping[str, str]) -> dict[str, list[float]]:
    """Milliseconds by stage, in no particular order."""
    return {stage: array("f", base64.b64decode(packed)).tolist() for stage, packed in exported.items()}


@dataclass(frozen=True, slots=True)
class Summary:
    """Milliseconds. Each percentile is a timing that happened: the nearest rank, rounded up."""

    count: int
    p50: float
    p95: float
    p99: float
    worst: float

    @classmethod
    def of(cls, milliseconds: Iterable[float]) -> "Summary":
        ordered = sorted(milliseconds)
        ranks = (math.ceil(len(ordered) * percent / 100) for percent in (50, 95, 99, 100))
        return cls(len(ordered), *(round(ordered[rank - 1], 3) for rank in ranks))
