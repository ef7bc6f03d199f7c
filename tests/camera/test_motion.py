import numpy as np
import pytest

from lpedge.camera.motion import MotionGate
from lpedge.camera.simulated import SimulatedLane, creeps, passes
from lpedge.records import Frame

SIZE = (640, 360)


@pytest.mark.parametrize("noise", [0, 3, 10])
@pytest.mark.parametrize("night", [False, True])
def test_an_empty_lane_is_searched_about_once_a_second(night, noise):
    gate = MotionGate()
    wanted = [gate.wants(frame) for frame in SimulatedLane([], SIZE, night=night, noise=noise, seconds=12).frames()]
    assert 9 <= sum(wanted[60:]) <= 10


@pytest.mark.parametrize("night", [False, True])
def test_every_frame_of_a_passing_plate_is_searched(night):
    lane, gate = SimulatedLane([passes("AB12 CDE", start=3)], SIZE, night=night), MotionGate()
    in_view = [gate.wants(frame) or not lane.truth(frame.number) for frame in lane.frames()]
    assert all(in_view)


@pytest.mark.parametrize("night", [False, True])
def test_a_car_that_creeps_at_two_centimetres_a_second_wakes_it(night):
    lane = SimulatedLane([creeps("AB12 CDE", stand=3, speed=0.02)], SIZE, fps=10, night=night, seconds=13)
    gate = MotionGate(patrol=float("inf"))
    wanted = [gate.wants(frame) for frame in lane.frames()]
    assert not any(wanted[15:30])
    assert any(wanted[30:50]) and np.mean(wanted[50:]) > 0.5


def test_the_caller_can_keep_it_awake():
    gate = MotionGate()
    frames = list(SimulatedLane([], SIZE, fps=10, seconds=8).frames())
    assert all(gate.wants(frame, keep_awake=True) for frame in frames[:50])
    assert sum(gate.wants(frame) for frame in frames[50:]) < 15


def test_a_change_of_the_whole_picture_or_of_its_size_wakes_it():
    gate = MotionGate(hold=0, patrol=float("inf"))
    pictures = [
        np.full(shape, level, np.uint8) for shape, level in [((90, 160), 50)] * 2 + [((90, 160), 90), ((1, 1), 90)]
    ]
    assert [gate.wants(Frame(pixels, n, n)) for n, pixels in enumerate(pictures)] == [True, False, True, True]
