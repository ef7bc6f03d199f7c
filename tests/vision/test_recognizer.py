import dataclasses
import functools

import cv2
import numpy as np
import pytest

from lpedge import Recognizer
from lpedge.camera.simulated import SimulatedLane, arrives
from lpedge.errors import LpedgeError
from lpedge.vision import network, refine, screen
from lpedge.vision.evaluation import overlap
from lpedge.vision.geometry import Outline

TEXT = "KT19RXA"
METHODS = ["cascade", "negentropy", "mcmc"]


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


@functools.cache  # drawing it is slow under emulation
def scene(night=False, text="KT19 RXA"):
    """The frame in which the plate is nearest to 130 pixels wide, and the plate's box."""
    lane = SimulatedLane([arrives(text)], size=(960, 540), fps=5, night=night)
    plates = [(number, plate) for number in range(lane.length) for plate in lane.truth(number) if plate.visible]
    number, plate = min(plates, key=lambda seen: abs(seen[1].box[2] - 130))
    return lane.frame(number).pixels, plate.box


def close_up(night=False, text="KT19 RXA"):
    frame, (x, y, width, height) = scene(night, text)
    return cv2.getRectSubPix(frame, (260, 130), (x + width / 2, y + height / 2)), width


@pytest.mark.parametrize("night", [False, True])
def test_finds_and_reads_by_day_and_night(recognizer, night):
    frame, box = scene(night)
    (plate,) = recognizer.recognize(frame)
    assert overlap(plate.box, box) > 0.8
    assert (plate.text, plate.colour, len(plate.character_confidences)) == (TEXT, "light", 7)
    assert 0.8 < plate.confidence <= min(plate.character_confidences)
    unread = dataclasses.replace(plate, text=None, confidence=None, character_confidences=())
    assert recognizer.locate(frame) == [unread]


@pytest.mark.parametrize("tilt", [-15, 0, 15])
@pytest.mark.parametrize("width", [48, 70, 100, 180, 300, 500])
def test_needs_no_hint_of_size_or_tilt(recognizer, width, tilt):
    frame, (x, y, own_width, height) = scene()
    centre = (x + own_width / 2, y + height / 2)
    warp = cv2.getRotationMatrix2D(centre, tilt, width / own_width)
    warp[:, 2] += np.subtract((640, 360), centre)
    smooth = cv2.GaussianBlur(frame, (0, 0), 0.35 * own_width / width)
    plate = recognizer.locate(cv2.warpAffine(smooth, warp, (1280, 720), borderMode=cv2.BORDER_REPLICATE))[0]
    left, right = np.array(plate.corners[:2])
    assert np.mean(plate.corners, axis=0) == pytest.approx((640, 360), abs=0.06 * width)
    assert np.hypot(*(right - left)) == pytest.approx(width, rel=0.12)


def test_reads_light_on_dark(recognizer):
    plate = recognizer.recognize(255 - scene()[0])[0]
    assert (plate.text, plate.colour) == (TEXT, "dark")


def test_finds_several_plates_but_no_more_than_the_cap(recognizer):
    texts = ["KT19RXA", "B482HN", "7WPE356"]
    frame = np.hstack([close_up(text=text)[0] for text in texts])
    assert sorted(plate.text for plate in recognizer.recognize(frame)) == sorted(texts)
    wall = np.tile(frame, (4, 1))
    assert len(Recognizer(parameters={"most_plates": 40}).locate(wall)) == 12
    assert 0 < len(Recognizer(parameters={"most_plates": 2}).locate(wall)) <= 2


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("lost", [0.06, 0.12, 0.2, 0.3, 0.4])
def test_a_plate_cut_by_the_edge_is_not_read(recognizer, side, lost):
    frame, width = close_up()
    kept = round(130 + width * (0.5 - lost))
    plates = recognizer.recognize(frame[:, :kept] if side > 0 else frame[:, -kept:])
    assert [plate.text for plate in plates] in ([], [None])


def test_reads_a_crop(recognizer):
    frame, box = scene()
    x, y, width, height = map(round, box)
    reading = recognizer.read(frame[y : y + height, x : x + width])
    assert reading.text == TEXT
    assert reading.confidence > 0.8


@pytest.mark.parametrize("words", ["Exit only", "Plumbing", "No parking"])
def test_lettering_that_is_no_plate_gets_little_confidence(recognizer, words):
    van = np.full((200, 420), 210, np.uint8)
    cv2.putText(van, words, (100, 112), cv2.FONT_HERSHEY_DUPLEX, 1.2, 30, 2, cv2.LINE_AA)
    assert all(plate.confidence < 0.3 for plate in recognizer.recognize(van))
    assert recognizer.read(van[74:126, 90:320]).confidence < 0.3


def test_any_layout_in_memory_gives_the_same_answer(recognizer):
    frame = scene()[0]
    expected = recognizer.recognize(frame)
    padded = np.pad(frame, ((0, 0), (3, 61)))[:, 3:-61]
    padded.flags.writeable = False
    for same in (
        padded,
        np.asfortranarray(frame),
        frame[::-1].copy()[::-1],
        frame.repeat(2, 1)[:, ::2],
        frame[..., None],
    ):
        assert recognizer.recognize(same) == expected
    (in_colour,) = recognizer.recognize(np.dstack([frame] * 4)[:, :, 2::-1])
    assert in_colour == dataclasses.replace(expected[0], colour="white")


def test_the_answer_depends_on_frame_and_seed_alone(recognizer):
    frame = scene()[0]
    first = recognizer.recognize(frame)
    recognizer.recognize(scene(night=True)[0][:301, :555])
    assert recognizer.recognize(frame) == first == Recognizer().recognize(frame)
    assert Recognizer(seed=1).recognize(frame)[0].corners != first[0].corners


@pytest.mark.parametrize("budget", [0, 1, 51, 400])
def test_the_budget_caps_the_iterations_and_a_plate_reports_those_it_had(budget, monkeypatch):
    spent, fit = [], refine.fit_outline
    monkeypatch.setattr(refine, "fit_outline", lambda *arguments: spent.append(arguments[4]) or fit(*arguments))
    (plate,) = Recognizer(budget=budget, parameters={"most_plates": 1}).locate(scene()[0])
    assert budget / 2 <= plate.iterations == sum(spent) <= budget


def test_a_crowded_frame_gets_no_more_work_than_the_cap(monkeypatch):
    patches, run = [], network.run_network
    monkeypatch.setattr(network, "run_network", lambda *arguments: patches.extend(arguments[3]) or run(*arguments))
    signs = np.full((720, 1280), 200, np.uint8)
    for number in range(120):
        cv2.putText(signs, f"Bay {number}", (number % 8 * 160, number // 8 * 48 + 30), 0, 0.9, 30, 2, cv2.LINE_AA)
    for frame in (signs, np.tile(close_up()[0], (5, 5)), np.random.default_rng(0).integers(0, 256, (720, 1280), "u1")):
        patches.clear()
        Recognizer().locate(frame)
        assert 0 < sum(1 if patch.shape[1] == 96 else 15 for patch in patches) <= 96 + 4 * 15


def test_weak_guesses_do_not_use_up_the_work_that_a_later_plate_needs(monkeypatch):
    frame, box = scene()
    weak = [(0.3, Outline.of_box((70 * number, 5, 60, 20))) for number in range(12)]
    batches = iter([weak[:4], weak[4:8], weak[8:], [(0.9, Outline.of_box(box))]])
    monkeypatch.setattr(screen.Screen, "candidates", lambda *_: next(batches, []))
    assert [plate.text for plate in Recognizer().recognize(frame)] == [TEXT]


def test_a_plate_of_the_frame_before_is_found_where_nothing_stands_out():
    frame, box = scene()[0].copy(), scene()[1]
    frame[:40, 300:600] = np.tile(np.uint8([0, 0, 255, 255]), 75)  # railings, which take the one peak allowed
    recognizer = Recognizer(parameters={"peaks": 1})
    assert recognizer.recognize(frame, [(-500, 9000, 1, 1), (20, 400, 5000, 30)]) == []
    assert [plate.text for plate in recognizer.recognize(frame, [box])] == [TEXT]


def test_expecting_a_plate_that_is_found_anyway_changes_nothing(recognizer):
    frame, box = scene()
    assert recognizer.recognize(frame, [box]) == recognizer.recognize(frame)


@pytest.mark.parametrize(("narrowest", "texts"), [(60, [TEXT]), (110, [TEXT]), (160, []), (1000, [])])
def test_plates_narrower_than_the_known_size_are_ignored(narrowest, texts):
    assert [plate.text for plate in Recognizer(parameters={"narrowest": narrowest}).recognize(scene()[0])] == texts


def test_a_second_core_gives_the_same_answer(recognizer):
    frame = np.hstack([close_up(text=text)[0] for text in ("KT19RXA", "B482HN", "7WPE356")])
    helped = Recognizer(second_core=True)
    for blur in (0.1, 2, 2.5, 3):
        blurred = cv2.GaussianBlur(frame, (0, 0), blur)
        assert helped.recognize(blurred) == recognizer.recognize(blurred) != []


def test_every_stage_is_timed_and_can_be_seen():
    recognizer = Recognizer()
    recognizer.profile.keep_pictures = True
    recognizer.recognize(scene()[0])
    stages = {"grey", "pyramid", "gradient", "peaks", "entropy", "screen", "verify", "refine", "read"}
    assert set(recognizer.profile.pictures) == stages == set(recognizer.profile.seconds) - {"colour"}
    assert all(picture.dtype == np.uint8 and picture.any() for picture in recognizer.profile.pictures.values())


@pytest.mark.parametrize("method", METHODS)
def test_a_frame_too_small_for_a_plate_has_none(method):
    recognizer, random = Recognizer(method), np.random.default_rng(0)
    for shape in [(0, 0), (0, 50, 3), (1, 1), (1, 900), (900, 1), (11, 11, 3), (12, 12), (13, 27), (5, 5, 3)]:
        frame = random.integers(0, 256, shape, np.uint8)
        assert recognizer.recognize(frame) == []
        assert recognizer.read(frame).confidence < 0.3


def test_noise_and_flat_frames_of_odd_sizes_have_no_plates(recognizer):
    random = np.random.default_rng(0)
    for shape in [*random.integers(12, 400, (30, 2)).tolist(), (12, 3000), (3000, 12)]:
        assert recognizer.recognize(random.integers(0, 256, shape, np.uint8)) == []
        assert recognizer.recognize(np.broadcast_to(np.uint8(90), shape)) == []


@pytest.mark.parametrize(
    ("frame", "error", "cause"),
    [
        (None, TypeError, "not NoneType"),
        ("car.jpg", TypeError, "not str"),
        (np.zeros((50, 50), np.float32), TypeError, "float32"),
        (np.zeros((50, 50), np.uint16), TypeError, "uint16"),
        (np.zeros(50, np.uint8), ValueError, r"shape \(50,\)"),
        (np.zeros((3, 50, 50), np.uint8), ValueError, r"shape \(3, 50, 50\)"),
    ],
)
def test_a_wrong_array_is_named(recognizer, frame, error, cause):
    for call in (recognizer.locate, recognizer.recognize, recognizer.read):
        with pytest.raises(error, match=cause):
            call(frame)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "yolo"}, "one of cascade"),
        ({"budget": -1}, "budget must be"),
        ({"budget": 1.5}, "budget must be"),
        ({"seed": "a"}, "seed must be"),
        ({"parameters": {"treshold": 0.5}}, "did you mean threshold"),
        ({"parameters": {"peaks": 0}}, "peaks must be"),
    ],
)
def test_a_wrong_setting_is_named(arguments, cause):
    with pytest.raises(LpedgeError, match=cause):
        Recognizer(**arguments)
