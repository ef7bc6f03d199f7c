"""Once per passage, never late, and nobody stranded."""

import pytest

from lpedge.lane import WHOLE_FRAME, Moment, Served
from lpedge.store import Entry
from tests.lane.scene import NEIGHBOUR, NOON, RESIDENT, STRANGER, Car, Gate, between, drive_up, outside, path

SLOW = drive_up(seconds=12)


@pytest.mark.parametrize("fps", [4, 30])
@pytest.mark.parametrize("hidden_for", [0.5, 1.4, 2, 8])
def test_a_track_that_breaks_after_its_pulse_gets_no_second(fps, hidden_for):
    car = Car(distance=drive_up(seconds=16), visible=outside(5, 5 + hidden_for))
    gate = Gate(RESIDENT, fps=fps).run(20, car).finish()
    assert (gate.opened, gate.reasons) == ([RESIDENT], ["listed"])


def test_a_car_hidden_for_minutes_at_the_arm_gets_no_second_pulse_when_it_drives_on():
    car = Car(distance=path((0, 12), (3, 5), (305, 5), (307, 3.5)), visible=outside(8, 300))
    assert Gate(RESIDENT, fps=4).run(310, car).opened == [RESIDENT]


def test_a_camera_outage_in_mid_passage_gives_no_second_pulse():
    gate = Gate(RESIDENT).run(5, Car(distance=SLOW)).finish()
    gate.time = 9
    assert gate.run(14, Car(distance=SLOW)).opened == [RESIDENT]


def test_a_broken_track_misread_by_one_character_gets_no_second_pulse_at_an_exit():
    car = Car(lambda time: RESIDENT if time < 6 else NEIGHBOUR, SLOW, visible=outside(5, 7))
    assert Gate(mode="any").run(13, car).opened == [RESIDENT]


def test_a_plate_that_suddenly_reads_quite_differently_gets_no_second_pulse_at_an_exit():
    assert Gate(mode="any").run(13, Car(lambda time: RESIDENT if time < 6 else "CDE", SLOW)).opened == [RESIDENT]


def test_two_boxes_on_one_plate_and_its_reflection_give_one_pulse():
    assert Gate(RESIDENT).run(6, Car(), Car(width=0.56), Car(below=0.95)).opened == [RESIDENT]


def test_shunting_in_view_is_one_passage():
    assert Gate(RESIDENT).run(12, Car(distance=path((0, 12), (3, 4), (6, 9), (9, 4)))).opened == [RESIDENT]


@pytest.mark.parametrize("fps", [4, 30])
@pytest.mark.parametrize("waits", [0, 5])
@pytest.mark.parametrize("away", [2, 20, 50_000])
def test_the_same_car_returning_is_a_new_passage(fps, waits, away):
    gate = Gate(RESIDENT, fps=fps).run(3 + waits, Car())
    gate.time += away
    gate.run(gate.time + 5, Car(distance=drive_up(gate.time)))
    assert gate.opened == [RESIDENT, RESIDENT]
    assert len({event.id for event in gate.events}) == len({event.passage for event in gate.events}) == 2


def test_a_car_that_backed_out_of_view_and_comes_again_is_a_new_passage():
    car = Car(distance=path((0, 12), (3, 4), (6, 12), (12, 12), (15, 4)), visible=outside(6, 12))
    assert Gate(RESIDENT).run(16, car).opened == [RESIDENT, RESIDENT]


def test_fleet_cars_one_character_apart_each_get_their_pulse():
    first, second = Car(visible=between(0, 3)), Car(NEIGHBOUR, drive_up(3.2), visible=between(3.2, 7))
    assert Gate(RESIDENT, NEIGHBOUR).run(8, first, second).opened == [RESIDENT, NEIGHBOUR]


@pytest.mark.parametrize("fps", [4, 30])
@pytest.mark.parametrize(("text", "confidence"), [(STRANGER, 0.97), (NEIGHBOUR, 0.97), ("X", 0.1)])
@pytest.mark.parametrize("known_before", [True, False])
def test_a_car_driving_past_a_parked_resident_never_hands_it_an_arrival(fps, text, confidence, known_before):
    parked = Car(distance=5.5, across=1.9, visible=outside(7 if known_before else 0, 9.1))
    passing = Car(text, drive_up(6, near=5), 1.3, confidence, between(6, 9.1))
    assert Gate(RESIDENT, fps=fps).run(20, parked, passing).opened == []


def test_plates_that_cross_in_the_picture_keep_their_own_direction():
    leaving = Car(distance=drive_up(far=5, near=11), across=1.2)
    coming = Car(STRANGER, drive_up(far=11, near=5))
    gate = Gate(RESIDENT, fps=4).run(3.1, leaving, coming).finish()
    assert {(event.plate, event.reason) for event in gate.events} == {(STRANGER, "not_listed"), (RESIDENT, "departing")}


@pytest.mark.parametrize("hidden", [(0, 0), (10, 25)])
def test_a_visitor_added_while_waiting_is_granted_in_the_same_passage(hidden):
    gate, car = Gate(), Car(visible=outside(*hidden))
    gate.run(60, car).entries.append(Entry(RESIDENT))
    gate.run(65, car)
    assert gate.reasons == ["not_listed", "listed"]
    assert 60 <= gate.opened_at < 60.2
    assert gate.events[0].passage == gate.events[1].passage


def test_a_visitor_added_after_leaving_gets_nothing():
    gate = Gate().run(5, Car())
    gate.entries.append(Entry(RESIDENT))
    assert gate.run(10).finish().opened == []


def test_a_visitor_added_hours_after_parking_gets_no_pulse_until_it_moves():
    gate, car = Gate(fps=4), Car(distance=path((0, 12), (6, 5), (7300, 5), (7305, 4)))
    for resume_at in range(1000, 7200, 1000):  # a glance now and then stands for the hours between
        gate.run(gate.time + 10, car).time = resume_at
    gate.run(7200, car).entries.append(Entry(RESIDENT))
    assert gate.run(7300, car).reasons == ["not_listed"]
    assert gate.run(7312, car).opened == [RESIDENT]


def test_arrival_lasts_two_minutes():
    for added_at, expected in ((118, [RESIDENT]), (126, [])):
        gate = Gate(fps=4).run(added_at, Car())
        gate.entries.append(Entry(RESIDENT))
        assert gate.run(140, Car()).opened == expected


def test_an_opening_that_never_left_the_box_is_tried_again_but_not_every_frame():
    gate = Gate(RESIDENT, fps=30).run(2, Car())
    while gate.time < 20:
        gate.lane.opening_lost(gate.openings[-1].id)
        gate.run(gate.time + 0.01, Car())
    assert 5 <= len(gate.openings) <= 9
    tried = len(gate.openings)
    assert len(gate.run(40, Car()).openings) == tried + 1  # that one left the box
    assert len({opening.id for opening in gate.openings}) == tried + 1
    assert len({opening.passage for opening in gate.openings}) == 1


def test_a_lost_opening_is_not_replayed_for_a_car_that_has_gone():
    gate = Gate(RESIDENT).run(3, Car())
    gate.lane.opening_lost(gate.openings[0].id)
    assert len(gate.run(10).finish().openings) == 1


def test_stale_frames_open_nothing_and_a_fresh_one_still_can():
    gate = Gate(RESIDENT)
    gate.lag = 2.5
    assert (gate.run(4, Car()).opened, gate.reasons) == ([], ["too_late"])
    gate.lag = 0.01
    assert gate.run(5, Car()).opened == [RESIDENT]


def test_one_frame_given_many_times_is_one_witness():
    gate = Gate(RESIDENT, loop="evidence")
    plate = Car().plate(3, gate.rng, gate.size)
    assert not any(gate.lane.step([plate], Moment(gate.size, 1, 1, NOON, True, True)).openings for _ in range(50))


def test_without_a_zone_it_logs_what_it_would_have_done_and_opens_once_one_is_set():
    gate = Gate(RESIDENT, zone=None).run(5, Car())
    assert gate.opened == []
    assert [(event.decision, event.reason, event.entry) for event in gate.events] == [
        ("denied", "zone_not_set", RESIDENT)
    ]
    gate.configure(zone=WHOLE_FRAME)
    assert gate.run(6, Car()).opened == [RESIDENT]


def test_new_settings_give_no_second_pulse():
    gate = Gate(RESIDENT).run(5, Car(distance=SLOW))
    gate.configure(mode="any")
    assert gate.run(12, Car(distance=SLOW)).opened == [RESIDENT]


def test_report_mode_sends_an_undecided_opening_under_the_same_rules():
    gate = Gate(mode="report").run(6, Car())
    assert [(opening.plate, opening.decided) for opening in gate.openings] == [(RESIDENT, False)]
    assert [(event.decision, event.reason) for event in gate.events] == [("reported", "sent_to_controller")]
    for car in (Car(distance=6), Car(distance=drive_up(far=4, near=12)), Car(confidence=0.6)):
        assert Gate(mode="report").run(10, car).opened == []
    assert Gate(mode="report", zone=None).run(6, Car()).opened == []


@pytest.mark.parametrize("mode", ["list", "any", "report"])
def test_a_block_wins_in_every_mode(mode):
    gate = Gate(RESIDENT, Entry(RESIDENT, "block"), mode=mode).run(6, Car())
    assert (gate.opened, [(event.decision, event.reason) for event in gate.events]) == ([], [("denied", "blocked")])


def test_an_empty_lane_says_nothing():
    assert Gate(mode="any").run(100).finish().events == []


def test_a_plate_that_fades_before_it_is_hidden_is_still_remembered():
    gate = Gate(RESIDENT).run(4, Car(distance=SLOW)).run(6, Car(distance=SLOW, score=0.3)).run(8)
    assert gate.run(12, Car(distance=SLOW)).opened == [RESIDENT]


@pytest.mark.parametrize("loop", [None, True])
def test_a_restart_does_not_end_the_passage_of_a_car_in_view(loop):
    gate = Gate(RESIDENT, loop="evidence")
    gate.loop = loop
    gate.lane.recall([Served(RESIDENT, "passage", "opening", "listed")])
    assert gate.run(8, Car()).finish().events == []
    gate.loop = None
    assert gate.run(10).run(16, Car(distance=drive_up(10))).opened == [RESIDENT]


@pytest.mark.parametrize(("served", "start"), [(STRANGER, 0), (RESIDENT, 3)])
def test_a_pulse_before_a_restart_strands_neither_another_car_nor_the_same_one_returning(served, start):
    gate = Gate(RESIDENT)
    gate.lane.recall([Served(served, "passage", "opening", "listed")])
    assert gate.run(start).run(8, Car(distance=drive_up(start))).opened == [RESIDENT]
