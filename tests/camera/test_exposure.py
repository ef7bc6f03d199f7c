"""The control against a sensor whose controls lag. Light is the share of white that 1 ms at gain 1 gives."""

import collections
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.camera.exposure import Exposure, ExposureControl, SensorLimits
from lpedge.records import Frame

FPS = 30
PLATE = (60, 50, 40, 10)
NOON, NIGHT = 3.0, 1e-5


class Rig:
    def __init__(self, lag=4, gamma=2.2, black=0, white=255):
        self.limits = SensorLimits(Exposure(0.02, 1.0), Exposure(2.0, 16.0), black, white)
        self.control = ExposureControl(self.limits)
        self.pipeline = collections.deque([self.control.wanted] * lag)
        self.gamma, self.number = gamma, 0
        self.rng = np.random.default_rng(0)

    def run(self, seconds, ambient, lamp=None, headlights=False):
        """Gives the exposure and the plate's true level in each frame. `lamp` is None while the lane is empty."""
        history = []
        for daylight in np.geomspace(*np.broadcast_to(ambient, 2), round(seconds * FPS)):
            light = np.full((90, 160), daylight) * np.linspace(0.5, 1.5, 160)
            paper = 3.5 * daylight + (lamp or 0)
            if lamp is not None:
                light[50:60, 60:100] = paper
                light[52:58, 62:98:3] = paper / 12
            if headlights:
                light += 0.004
                light[35:45, 30:45] = light[35:45, 115:130] = 500
            self.pipeline.append(self.control.wanted)
            used = self.pipeline.popleft()
            level = (light * used.amount) ** (1 / self.gamma) + self.rng.normal(0, 0.008, light.shape)
            pixels = np.rint(self.limits.black + (self.limits.white - self.limits.black) * level.clip(0, 1))
            frame = Frame(pixels.astype(np.uint8), self.number / FPS, self.number)
            self.number += 1
            self.control.see_scene(frame, used)
            # A plate is found only while its characters show.
            paper_level, ink_level = (np.array([1, 1 / 12]) * paper * used.amount) ** (1 / self.gamma)
            found = lamp is not None and min(paper_level, 1) - ink_level > 0.15
            self.control.see_plates(frame, used, [PLATE] if found else [])
            assert used.shutter_ms <= 2 and 1 <= used.gain <= 16
            history.append((used, paper_level))
        return history


def frames_to_settle(history):
    return max((index + 1 for index, (_, level) in enumerate(history) if not 0.6 < level < 0.9), default=0)


def changes(history):
    return sum(a[0] != b[0] for a, b in itertools.pairwise(history))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(lag=st.integers(1, 6), gamma=st.floats(1.6, 2.8), stops=st.floats(-3.5, 4.5), limited=st.booleans())
def test_it_settles_on_a_plate_whatever_the_lag_and_the_tone_curve(lag, gamma, stops, limited):
    rig = Rig(lag, gamma, *((16, 235) if limited else (0, 255)))
    rig.run(0.5, NIGHT)
    history = rig.run(4, NIGHT, lamp=0.13 * 2**stops, headlights=True)
    assert frames_to_settle(history) <= 2 * FPS
    assert changes(history[-FPS:]) == 0


@pytest.mark.parametrize("lamp", [0.02, 0.5, 20])
def test_the_second_vehicle_of_the_night_is_right_from_its_first_frame(lamp):
    rig = Rig()
    rig.run(1, NIGHT)
    assert frames_to_settle(rig.run(4, NIGHT, lamp, headlights=True)) < 3.5 * FPS
    assert changes(rig.run(12, NIGHT)[-5 * FPS :]) == 0
    assert frames_to_settle(rig.run(2, NIGHT, lamp, headlights=True)) == 0


def test_an_empty_dark_lane_does_not_wind_the_gain_up():
    assert Rig().run(5, NIGHT)[-1][0].gain <= 2


def test_plates_arrive_readable_all_through_dusk_and_dawn():
    rig = Rig()
    rig.run(2, NOON)
    steps = np.geomspace(NOON, NIGHT, 10)
    for before, now in itertools.pairwise([*steps, *steps[-2::-1]]):
        rig.run(3, (before, now))
        rig.run(3, now)
        history = rig.run(1, now, lamp=0.2, headlights=now < 0.01)
        assert 0.45 < history[0][1] < 1.0, now
        assert frames_to_settle(history) <= 12, now


def test_headlights_without_a_plate_cost_one_search_and_no_more():
    rig = Rig()
    idle = rig.run(2, NIGHT)[-1][0]
    history = rig.run(10, NIGHT, headlights=True)
    assert changes(history[: 3 * FPS]) >= 4
    assert changes(history[-5 * FPS :]) == 0
    assert history[-1][0].amount == pytest.approx(idle.amount, rel=0.3)


def test_a_box_outside_the_frame_changes_nothing():
    control = Rig().control
    before = control.wanted
    control.see_plates(Frame(np.zeros((90, 160), np.uint8), 0, 0), before, [(-50, -50, 20, 10)])
    assert control.wanted == before and control.plate_level is None
