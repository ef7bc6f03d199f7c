"""The queue and the loop detector."""

import pytest

from lpedge.lane import APPROACHES
from lpedge.store import Entry
from tests.lane.scene import RESIDENT, STRANGER, Car, Gate, between, drive_up, outside, path

BEHIND = Car(distance=drive_up(5, far=14, near=9), across=0.8, visible=between(5, 999))


@pytest.mark.parametrize("fps", [4, 30])
@pytest.mark.parametrize("confidence", [0.97, 0.2])
def test_a_resident_behind_a_refused_van_waits_until_the_van_has_gone(fps, confidence):
    van = Car(STRANGER, path((0, 12), (3, 4), (20, 4), (22, 6)), path((20, 1), (22, 4)), confidence)
    gate = Gate(RESIDENT, fps=fps).run(30, van, BEHIND)
    assert [event.reason for event in gate.events if event.plate == RESIDENT] == ["queued", "listed"]
    assert 20 < gate.opened_at < 25


def test_the_van_holds_for_as_long_as_it_stands_and_through_a_passer_by():
    van = Car(STRANGER, visible=outside(10, 11.8))
    late = Car(distance=drive_up(200, far=14, near=9), across=0.8, visible=between(200, 999))
    assert Gate(RESIDENT, fps=4).run(20, van, BEHIND).opened == []
    assert Gate(RESIDENT, fps=4).run(210, van, late).opened == []


def test_a_van_whose_plate_has_run_into_the_edge_still_holds():
    assert Gate(RESIDENT).run(20, Car(STRANGER, across=1.9), BEHIND).opened == []


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("confidence", [0.97, 0.2])
def test_a_resident_rolling_up_close_behind_a_stranger_does_not_let_it_in(seed, confidence):
    van, resident = (
        Car(STRANGER, drive_up(far=9, near=4), confidence=confidence),
        Car(distance=drive_up(far=14, near=9)),
    )
    assert Gate(RESIDENT, fps=30, seed=seed).run(5, van, resident).opened == []


def test_two_residents_in_a_row_get_a_pulse_each_in_their_order():
    first = Car(STRANGER, path((0, 9), (3, 4), (6, 4), (7, 1.5)))
    gate = Gate(RESIDENT, STRANGER).run(10, first, Car(distance=drive_up(far=14, near=9)))
    assert gate.opened == [STRANGER, RESIDENT]
    assert gate.openings[1].exposed_at > 6


def test_a_stranger_behind_does_not_hold_back_the_resident_ahead():
    gate = Gate(RESIDENT).run(4, Car(distance=drive_up(far=9)), Car(STRANGER, drive_up(far=14, near=9)))
    assert gate.opened == [RESIDENT]
    assert gate.opened_at < 1.5


@pytest.mark.parametrize("mode", ["list", "any"])
@pytest.mark.parametrize(
    "distraction",
    [
        pytest.param(Car("EXIT", 3, -0.8, 0.2, jitter=0.03), id="a sign"),
        pytest.param(Car(STRANGER, 3.5, -1.0), id="a car that was parked at start"),
        pytest.param(Car("C00D", below=0.2, width=0.8, score=0.38), id="its own grille"),
        pytest.param(Car("ISUZU", below=0.1, width=0.9, confidence=0.3), id="its own badge"),
        pytest.param(Car("III", 3, -0.5, 0.3, lambda time: time % 0.7 < 0.2, jitter=0.1), id="a flickering fence"),
    ],
)
def test_a_false_detection_holds_nobody_back(mode, distraction):
    gate = Gate(RESIDENT, mode=mode).run(6, distraction, Car())
    assert gate.opened == [RESIDENT]
    assert gate.opened_at < 2


@pytest.mark.parametrize("width", [0.35, 0.52, 0.8])
def test_lettering_that_reads_well_gives_its_vehicle_no_second_pulse_at_an_exit(width):
    through = path((0, 12), (4, 1.5))
    gate = Gate(mode="any").run(
        8, Car(distance=through, across=0.3), Car("DHL24", through, 0.3, below=0.1, width=width)
    )
    assert len(gate.openings) == 1


def looped(mode, state, *entries):
    gate = Gate(*entries or [RESIDENT], loop=mode)
    gate.loop = state
    return gate


@pytest.mark.parametrize("mode", ["evidence", "condition"])
@pytest.mark.parametrize("state", [True, between(4, 99)])
def test_a_car_standing_on_the_loop_has_arrived(mode, state):
    assert looped(mode, state).run(20, Car(distance=5)).opened == [RESIDENT]


def test_as_evidence_the_loop_is_not_needed_and_unconfigured_it_is_ignored():
    assert looped("evidence", False).run(5, Car()).opened == [RESIDENT]
    assert looped("evidence", None).run(5, Car()).opened == [RESIDENT]
    assert looped("none", True).run(10, Car(distance=5)).opened == []


def test_as_a_condition_nothing_opens_off_the_loop():
    assert looped("condition", False).run(10, Car()).reasons == ["not_on_loop"]
    assert looped("condition", None).run(10, Car()).reasons == ["loop_unknown"]
    assert 6 <= looped("condition", between(6, 99)).run(10, Car()).opened_at < 6.2


def test_a_stranger_on_the_loop_does_not_open_for_a_parked_resident_even_when_its_plate_has_gone():
    parked, stranger = Car(distance=3.5, across=-1), Car(STRANGER, drive_up(5), visible=between(5, 9))
    assert looped("evidence", between(7.5, 999)).run(100, parked, stranger).opened == []


def test_a_vehicle_with_no_plate_on_the_loop_does_not_open_for_a_long_parked_resident():
    assert looped("evidence", between(60, 99)).run(70, Car(distance=5)).opened == []


def test_a_car_leaving_over_the_loop_gets_no_pulse():
    assert looped("evidence", between(0, 2)).run(3, Car(distance=drive_up(far=4, near=9))).opened == []


def test_only_the_foremost_car_is_on_the_loop():
    gate = looped("evidence", True).run(10, Car(STRANGER, 4), Car(distance=9))
    assert gate.opened == []
    gate.entries.append(Entry(STRANGER))
    assert gate.run(20, Car(STRANGER, 4), Car(distance=9)).opened == [STRANGER]


def test_a_larger_plate_that_is_equally_far_away_is_not_ahead():
    assert Gate(RESIDENT).run(3, Car(), Car(STRANGER, across=-2.5, width=0.7)).opened == [RESIDENT]


def test_seen_from_the_side_a_queue_moves_as_one_and_still_holds():
    van, resident = (Car(text, 14, path((0, x), (3, x + 5))) for text, x in ((STRANGER, -1), (RESIDENT, -6)))
    assert Gate(RESIDENT, approach=APPROACHES["right"]).run(6, van, resident).opened == []


@pytest.mark.parametrize("mode", ["none", "condition"])
@pytest.mark.parametrize("seed", range(5))
def test_a_lamp_taken_for_a_plate_neither_holds_its_own_vehicle_nor_is_logged(mode, seed):
    lamp = Car("C", drive_up(far=12.5, near=4.5), 0.3, 0.05, width=1.0, jitter=0.04)
    gate = Gate(RESIDENT, loop=mode, seed=seed)
    gate.loop = between(2, 99)
    assert gate.run(10, lamp, Car()).finish().reasons == ["listed"]
    assert gate.opened_at < 2.2


def test_a_standing_van_holds_even_if_nothing_of_its_plate_can_be_read():
    gate = Gate(RESIDENT).run(20, Car("", confidence=0.0), BEHIND)
    assert (gate.opened, gate.reasons) == ([], ["unread", "queued"])
