"""The rules against the simulated lane's own geometry, with its true outlines in place of a recognizer's."""

import random

import pytest

from lpedge.camera.simulated import SimulatedLane, arrives, creeps, crosses, departs, in_turn, parked, passes
from tests.lane.scene import RESIDENT, STRANGER, Gate, plate_at

ROUND_THE_BEND = 280  # pixels; left of this a vehicle moves mostly sideways, as cross traffic does


def drive(script, fps, seed=0, jitter=0.01):
    """The gate afterwards, and when each passage's plate was first readable and heading for the gate."""
    lane, gate, rng = SimulatedLane(script, (320, 180), fps), Gate(RESIDENT, fps=fps), random.Random(seed)
    readable_at = {}
    for number in range(lane.length):
        plates = []
        for truth in lane.truth(number):
            x, y, width, height = (4 * side for side in truth.box)
            if truth.visible and width >= 48:
                sides = width * rng.gauss(1, jitter), height * rng.gauss(1, 2 * jitter)
                plates.append(plate_at(x + width * rng.gauss(0.5, jitter / 2), y + height / 2, *sides, truth.text))
                if truth.approaching and x >= ROUND_THE_BEND:
                    readable_at.setdefault(truth.passage, gate.time)
        gate.show(*plates)
    return gate.finish(), readable_at


@pytest.mark.parametrize("fps", [4, 30])
def test_a_morning_at_the_gate(fps):
    visits = [arrives(RESIDENT), arrives(STRANGER), passes(RESIDENT), departs(RESIDENT), arrives(RESIDENT)]
    gate, _ = drive(in_turn(visits), fps)
    assert gate.reasons == ["listed", "not_listed", "listed", "departing", "listed"]


@pytest.mark.parametrize(("passage", "pulses"), [(creeps, 1), (crosses, 0), (parked, 0)])
def test_slow_and_sideways(passage, pulses):
    assert len(drive([passage(RESIDENT)], 15)[0].openings) == pulses


@pytest.mark.parametrize("passage", [arrives, passes])
def test_the_pulse_comes_within_300_ms_of_the_bend(passage):
    for seed in range(5):
        gate, readable_at = drive([passage(RESIDENT)], 30, seed)
        assert gate.opened_at - readable_at[0] <= 0.301
