import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.lane import WHOLE_FRAME, LaneSettings, Zone
from lpedge.records import Frame
from lpedge.service.clock import TimeOfDay
from lpedge.service.latency import KEPT, Summary, Timings, unpack
from lpedge.service.pipeline import GLANCE_S, Pipeline
from lpedge.service.search import search
from lpedge.store import Entry
from tests.service import tags
from tests.service.tags import FIRST, SECOND, STRANGER
from tests.vision.test_recognizer import scene

MIDDLE = Zone(((0.4, 0.4), (0.6, 0.4), (0.6, 0.6), (0.4, 0.6)))


def pipeline():
    def lookup(plate):
        return [Entry(plate)] * (plate in tags.LISTED)

    return Pipeline(tags.TagRecognizer(), LaneSettings(WHOLE_FRAME), lookup, paced=False)


def test_replay_runs_on_the_frames_own_time():
    outcomes = list(pipeline().replay(tags.passages([FIRST, STRANGER, SECOND, FIRST] * 5), start=2e9))
    events = [event for outcome in outcomes for event in outcome.events]
    assert [opening.plate for outcome in outcomes for opening in outcome.openings] == [FIRST, SECOND, FIRST] * 5
    assert [(event.time - 2e9) // 5 for event in events] == list(range(20))


@pytest.mark.parametrize(
    ("text", "fewest", "most"), [(STRANGER, 300, 300), (FIRST, 10 / GLANCE_S * 0.8, 10 / GLANCE_S * 1.2)]
)
def test_a_waiting_car_is_read_in_every_frame_until_it_has_had_its_pulse(text, fewest, most):
    lane, noon = pipeline(), TimeOfDay(2e9, "synchronised")
    frames = (Frame(tags.picture(n, [(text, tags.approaching(n / 30))]), n / 30, n) for n in range(450))
    steps = [lane.step(frame, noon) for frame in frames]
    assert fewest <= sum(step.plates is not None for step in steps[150:]) <= most
    assert sum(len(step.outcome.events) for step in steps) == 1


def test_traffic_far_from_the_zone_does_not_wake_the_search():
    lane, noon = pipeline(), TimeOfDay(2e9, "synchronised")
    lane.configure(LaneSettings(MIDDLE))
    frames = (Frame(tags.picture(n, [(FIRST, (2 * n, 5, 40, 10))]), n / 30, n) for n in range(120))
    assert sum([lane.step(frame, noon).plates is not None for frame in frames][45:]) <= 3


def test_only_the_surroundings_of_the_zone_are_searched():
    recognizer = tags.TagRecognizer()
    [plate] = search(recognizer, tags.picture(0, [(FIRST, (140, 85, 40, 10)), (SECOND, (10, 10, 40, 10))]), MIDDLE)
    assert (plate.box, plate.corners[2]) == ((140, 85, 40, 10), (180, 95))
    assert recognizer.shapes == [(114, 142)]


def test_the_last_frames_plates_are_expected_in_the_next():
    lane, noon = pipeline(), TimeOfDay(2e9, "synchronised")
    lane.configure(LaneSettings(MIDDLE))
    expected = []
    for number, plates in enumerate([[(FIRST, (140, 85, 40, 10))], [], []]):
        lane.step(Frame(tags.picture(number, plates), number / 30, number), noon)
        expected.append(lane.recognizer.expected)
    assert expected == [[], [(51, 52, 40, 10)], []]  # in the pixels of the window that is searched


def test_a_pi_cameras_frames_never_load_opencv(tmp_path):
    """Debian's build takes a hundred megabytes."""
    np.save(tmp_path / "frame.npy", scene()[0])
    script = """if True:
        import sys, numpy, lpedge.camera.picamera, lpedge.cli.run, lpedge.service.service as service
        from lpedge.lane import WHOLE_FRAME, LaneSettings
        from lpedge.records import Frame
        from lpedge.service.config import VisionSettings
        from lpedge.store import Snapshot
        pixels = numpy.load("frame.npy")
        recognizer = service.make_recognizer(VisionSettings(narrowest=100))
        lane = service.Pipeline(recognizer, LaneSettings(WHOLE_FRAME), lambda plate: [])
        list(lane.replay(Frame(pixels, number / 10, number) for number in range(5)))
        Snapshot(pixels, WHOLE_FRAME.corners).jpeg()
        print(recognizer.recognize(pixels)[0].text, "cv2" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "KT19RXA False\n"


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(0, 200), st.integers(0, 140), st.integers(30, 120), st.integers(8, 40))
def test_a_plate_is_found_whole_or_not_at_all_and_always_if_it_is_in_the_zone(x, y, width, height):
    box = x, y, width, height
    found = [plate.box for plate in search(tags.TagRecognizer(), tags.picture(0, [(FIRST, box)]), MIDDLE)]
    assert found == [box] or (found == [] and not MIDDLE.holds(box, tags.SIZE))


def test_timings_keep_only_the_latest():
    timings = Timings()
    for milliseconds in range(KEPT + 100):
        timings.add("stage", milliseconds / 1000)
    assert sorted(unpack(timings.export())["stage"]) == list(range(100, KEPT + 100))


def test_percentiles_are_timings_that_happened():
    assert Summary.of(range(200, 0, -1)) == Summary(200, 100, 190, 198, 200)
    assert Summary.of([3, 1]) == Summary(2, 1, 3, 3, 3)
