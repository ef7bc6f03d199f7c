"""A lane seen by an infrared camera, drawn from nothing but arithmetic, with the truth known for every frame.

lane = SimulatedLane([arrives("KT19 RXA"), departs("B 482 HN", start=8)], size=(640, 360), fps=10, night=False)
for frame in lane.frames():  # as fast as they are taken; lane.play() is a Source in real time
    lane.truth(frame.number)
"""

from lpedge.camera.simulated.lane import SimulatedLane, TruePlate
from lpedge.camera.simulated.script import (
    DEFAULT_SCRIPT,
    STOP_LINE,
    Passage,
    Waypoint,
    arrives,
    creeps,
    crosses,
    departs,
    in_turn,
    parked,
    passes,
)

__all__ = [
    "DEFAULT_SCRIPT",
    "STOP_LINE",
    "Passage",
    "SimulatedLane",
    "TruePlate",
    "Waypoint",
    "arrives",
    "creeps",
    "crosses",
    "departs",
    "in_turn",
    "parked",
    "passes",
]
