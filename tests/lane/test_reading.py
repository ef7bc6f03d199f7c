"""No strangers: what may and may not be concluded from the readings."""

import random

import pytest

from lpedge.lane import Thresholds
from lpedge.store import Entry
from tests.lane.scene import NEIGHBOUR, RESIDENT, Car, Gate, between, drive_up, plate_at


def misreading(true, false, seed, rate=0.1):
    rng = random.Random(seed)
    return lambda time: false if rng.random() < rate else true


@pytest.mark.parametrize("fps", [4, 30])
def test_one_confident_misread_in_ten_neither_admits_a_stranger_nor_strands_a_resident(fps):
    for seed in range(60):
        stranger, resident = Car(misreading(NEIGHBOUR, RESIDENT, seed)), Car(misreading(RESIDENT, NEIGHBOUR, seed))
        assert Gate(RESIDENT, fps=fps, seed=seed).run(24 / fps + 1, stranger).opened == []
        assert Gate(RESIDENT, fps=fps, seed=seed).run(24 / fps + 1, resident).opened == [RESIDENT]


def test_a_stranger_cannot_wait_for_a_lucky_run_of_misreads():
    gate = Gate(RESIDENT, fps=30).run(120, Car(misreading(NEIGHBOUR, RESIDENT, 1, rate=0.25)))
    assert (gate.opened, gate.events[0].reason) == ([], "not_listed")


def test_the_same_middling_misread_in_every_frame_never_becomes_certain():
    rng = random.Random(0)
    gate = Gate(RESIDENT, fps=30).run(60, Car(confidence=lambda time: rng.uniform(0.55, 0.8)))
    assert (gate.opened, gate.reasons) == ([], ["uncertain_read"])
    assert gate.events[0].confidence < 0.8


def test_a_better_read_lifts_a_refusal():
    gate = Gate(RESIDENT).run(15, Car(confidence=lambda time: 0.6 if time < 10 else 0.97))
    assert gate.reasons == ["uncertain_read", "listed"]
    gate = Gate(RESIDENT).run(15, Car(lambda time: NEIGHBOUR if time < 5 else RESIDENT))
    assert gate.reasons == ["not_listed", "listed"]
    assert gate.events[0].passage == gate.events[1].passage


def test_a_worse_read_does_not():
    car = Car(lambda time: NEIGHBOUR if time < 5 else RESIDENT, confidence=lambda time: 0.99 if time < 5 else 0.85)
    assert Gate(RESIDENT).run(20, car).opened == []


def test_a_blocked_plate_is_not_let_out_by_a_later_misread():
    car = Car(lambda time: RESIDENT if time < 5 else NEIGHBOUR)
    assert Gate(Entry(RESIDENT, "block"), mode="any").run(20, car).opened == []


def test_guesses_from_afar_do_not_delay_a_clear_read():
    rng = random.Random(0)
    car = Car(
        lambda time: RESIDENT if time >= 2 else f"A{rng.randrange(999)}", confidence=lambda t: 0.97 if t >= 2 else 0.15
    )
    assert Gate(RESIDENT, fps=30).run(4, car).opened_at < 2.35


@pytest.mark.parametrize(
    "lettering",
    [
        pytest.param(Car("C00D", score=0.38), id="a badge that the detector doubts"),
        pytest.param(Car("C00D", confidence=0.85, weakest=0.51), id="one weak character"),
        pytest.param(Car("PLUMBER", confidence=0.2), id="lettering on a van"),
        pytest.param(Car("IIII111", 6), id="a fence"),
        pytest.param(Car("C00D", visible=between(1, 1.25)), id="a flicker"),
    ],
)
def test_what_is_no_plate_opens_nothing_even_at_an_exit(lettering):
    assert Gate(mode="any").run(12, lettering).opened == []


def test_a_sign_and_a_flicker_leave_no_event():
    assert Gate().run(30, Car("EXIT", 6, -1, 0.1), Car("C00D", visible=between(1, 1.15))).finish().events == []


def test_a_plate_that_is_never_read_is_logged():
    for car, plate, reason in (
        (Car("", confidence=0.0), None, "unread"),
        (Car(confidence=0.3), RESIDENT, "uncertain_read"),
    ):
        gate = Gate(RESIDENT).run(3, car).run(6)
        assert [(event.plate, event.decision, event.reason) for event in gate.events] == [(plate, "denied", reason)]


def test_a_plate_that_touches_the_edge_is_not_read_whatever_text_comes_with_it():
    gate = Gate("B12CDE", loop="evidence")
    gate.loop = True
    for _ in range(60):
        gate.show(plate_at(50, 400, 100, 24, "B12CDE"))
    assert (gate.opened, gate.reasons, gate.events[0].plate) == ([], ["unread"], None)


@pytest.mark.parametrize("read", ["B12CDE", "AB12CD", "AB12CDEF", "AB12CDF"])
def test_part_of_a_plate_or_a_near_miss_does_not_match(read):
    assert Gate(RESIDENT, look_alikes=True).run(5, Car(read)).reasons == ["not_listed"]


def test_o_and_zero_vote_and_match_as_one_but_the_plate_goes_out_as_read():
    gate = Gate("у663уо750").run(3, Car(misreading("Y663Y0750", "Y663YO75O", 0, rate=0.3)))
    assert [(event.plate, event.entry, event.decision) for event in gate.events] == [
        ("Y663Y0750", "Y663YO750", "granted")
    ]


def test_a_dark_two_row_plate_is_treated_like_any_other():
    car = Car(distance=drive_up(far=7, near=3), across=0.5, width=0.2, distort=lambda time: (1, 3.5))
    assert Gate(RESIDENT).run(4, car).opened == [RESIDENT]


def test_a_confidence_that_swings_opens_nothing():
    swinging = Car(confidence=lambda time: 0.5 if round(time * 30) % 3 == 0 else 0.95)
    assert Gate(RESIDENT, fps=30).run(6, swinging).opened == []


@pytest.mark.parametrize(("sharp_width", "opened"), [(1, [RESIDENT]), (5000, [])])
def test_doubt_counts_for_more_on_a_narrow_plate(sharp_width, opened):
    gate = Gate(RESIDENT, thresholds=Thresholds(sharp_width=sharp_width))
    assert gate.run(6, Car(confidence=0.95, weakest=0.95)).opened == opened


@pytest.mark.parametrize(("text", "sharp_width", "opens"), [("9IA4ZA", 1, 1), ("9IA4ZA", 400, 0), ("91A4ZA", 400, 1)])
def test_an_i_is_not_believed_on_a_narrow_plate(text, sharp_width, opens):
    gate = Gate(text, thresholds=Thresholds(sharp_width=sharp_width))
    assert gate.run(6, Car(text, confidence=1.0, weakest=1.0)).opened == [text] * opens
