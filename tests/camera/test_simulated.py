import itertools
import string

import cv2
import numpy as np
import pytest

from lpedge.camera import CameraSettings, open_source
from lpedge.camera.simulated import (
    DEFAULT_SCRIPT,
    SimulatedLane,
    arrives,
    creeps,
    crosses,
    departs,
    parked,
    passes,
)
from lpedge.camera.simulated.glyphs import glyph
from lpedge.errors import LpedgeError
from tests.camera.waiting import next_frame


def rectified(lane, number, margin=0):
    flat = np.float32([(0, 0), (208, 0), (208, 44), (0, 44)]) + margin - 0.5
    transform = cv2.getPerspectiveTransform(np.float32(lane.truth(number)[0].corners) - 0.5, flat)
    return cv2.warpPerspective(lane.frame(number).pixels, transform, (208 + 2 * margin, 44 + 2 * margin))


def widths(passage):
    lane = SimulatedLane([passage], (640, 360), fps=10)
    return [plate.box[2] for number in range(lane.length) for plate in lane.truth(number) if plate.visible]


def test_no_two_glyphs_are_alike():
    glyphs = {c: glyph(c, 24, 40) / 255 for c in string.ascii_uppercase + string.digits}
    for a, b in itertools.combinations(glyphs, 2):
        assert np.abs(glyphs[a] - glyphs[b]).mean() > 0.04, (a, b)


def test_frames_depend_on_the_seed_and_not_on_the_order_they_are_asked_in():
    numbers = [130, 60, 400, 131, 0]
    first, second, other = (SimulatedLane(size=(320, 180), seed=seed) for seed in (1, 1, 2))
    pictures = {number: first.frame(number).pixels for number in numbers}
    for number in sorted(numbers):
        assert np.array_equal(second.frame(number).pixels, pictures[number])
        assert not np.array_equal(other.frame(number).pixels, pictures[number])


@pytest.mark.parametrize("size", [(1280, 720), (801, 603)])
@pytest.mark.parametrize("night", [False, True])
def test_the_true_outline_is_where_the_plate_is_drawn(size, night):
    lane = SimulatedLane([arrives("AB12 CDE", dirt=0)], size, night=night)
    for number in (55, 100):
        plate = rectified(lane, number, margin=6)[:, 40:-20].mean(axis=1)
        bright = np.flatnonzero(plate[3:-3] > 0.6 * plate.max()) + 3
        assert abs(bright[0] - 7) <= 1 and abs(bright[-1] - 48) <= 1


def test_at_night_the_plate_glows_on_a_black_car_between_burnt_out_lamps():
    lane = SimulatedLane([arrives("AB12 CDE")])
    pixels = lane.frame(100).pixels
    assert np.median(pixels) < 30 and np.median(rectified(lane, 100)) > 150
    assert (pixels >= 250).mean() > 0.005


def test_dirt_stays_put_while_noise_changes():
    clean, dirty = (SimulatedLane([arrives("AB12 CDE", dirt=dirt)], night=False) for dirt in (0, 1))
    far, near = (rectified(clean, number).astype(float) - rectified(dirty, number) for number in (60, 100))
    assert near.std() > 10
    assert np.corrcoef(far.ravel(), near.ravel())[0, 1] > 0.9
    assert (clean.frame(100).pixels.astype(float) - clean.frame(101).pixels).std() == pytest.approx(3 * 2**0.5, rel=0.1)


def test_plates_grow_shrink_or_stay_as_the_script_says():
    for passage in (arrives("A1"), passes("A1"), creeps("A1")):
        seen = widths(passage)
        assert seen == sorted(seen) and seen[-1] > 1.25 * seen[0]
    seen = widths(departs("A1"))
    assert seen == sorted(seen, reverse=True) and seen[0] > 3 * seen[-1]
    assert len(set(widths(parked("A1")))) == 1
    seen = widths(crosses("A1"))
    assert max(seen) < 1.6 * min(seen)


@pytest.mark.parametrize("passage", [arrives("A1"), passes("A1"), departs("A1")])
def test_a_vehicle_starts_and_ends_out_of_sight(passage):
    lane, empty = (SimulatedLane(script, (640, 360), night=False) for script in ([passage], []))
    for number in (0, round(passage.end * 30) - 1):
        assert np.array_equal(lane.frame(number).pixels, empty.frame(number).pixels)


def test_a_vehicle_hides_the_plate_behind_it():
    lane = SimulatedLane([parked("BEHIND", ahead=7, across=1.5), parked("AHEAD", ahead=4)], (640, 360))
    assert [(plate.text, plate.visible) for plate in lane.truth(0)] == [("AHEAD", True), ("BEHIND", False)]


def test_the_default_script_loops():
    assert [passage.text for passage in DEFAULT_SCRIPT] == ["KT19RXA", "B482HNE", "GF57ZPD", "WY6305C"]
    lane = SimulatedLane(size=(320, 180), loop=True)
    assert lane.truth(130) == lane.truth(130 + 5 * lane.length) != []


def test_it_opens_as_a_source():
    with open_source(CameraSettings("simulated", width=320, height=180)) as source:
        assert next_frame(source).pixels.shape == (180, 320)
        assert not source.live and not source.ended


def test_a_plate_that_cannot_be_drawn_is_refused():
    with pytest.raises(LpedgeError, match="A-Z"):
        arrives("ab-12")
