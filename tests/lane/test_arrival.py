"""The right vehicle: in the zone, and arrived."""

import math
import random

import pytest

from lpedge.errors import LpedgeError
from lpedge.lane import APPROACHES, Approach, Zone
from lpedge.store import Entry
from tests.lane.scene import NOON, RESIDENT, STRANGER, Car, Gate, between, drive_up, outside, path, plate_at

RIGHT_HALF = Zone(((0.5, 0), (1, 0), (1, 1), (0.5, 1)))
RATES = pytest.mark.parametrize("fps", [4, 10, 30, 60])


@RATES
def test_a_listed_car_that_drives_up_and_waits_gets_one_pulse(fps):
    gate = Gate(Entry("ab-12 cde", label="Flat 3"), fps=fps).run(8, Car()).finish()
    ((event,), (opening,)) = gate.events, gate.openings
    assert (event.decision, event.reason, event.direction) == ("granted", "listed", "approaching")
    assert (event.plate, event.entry, event.label, event.colour) == (RESIDENT, RESIDENT, "Flat 3", "light")
    assert event.time == pytest.approx(NOON + opening.exposed_at, abs=1e-3)
    assert event.latency_ms == pytest.approx(10)
    assert (opening.id, opening.passage, opening.decided) == (event.id, event.passage, True)
    assert opening.deadline == opening.exposed_at + 2
    assert opening.exposed_at <= 1.5


def test_the_pulse_comes_within_ten_frames_of_a_brisk_approach():
    car = Car(distance=drive_up(far=10, seconds=1.5), jitter=0.005)
    assert all(Gate(RESIDENT, fps=30, seed=seed).run(1, car).opened_at <= 0.301 for seed in range(20))


@pytest.mark.parametrize("seed", range(5))
def test_a_fast_car_seen_in_five_frames_opens(seed):
    car = Car(distance=path((0, 13), (1, 4)), across=1.5, visible=between(0, 1.1))
    assert Gate(RESIDENT, fps=4, seed=seed).run(4, car).opened == [RESIDENT]


def test_a_lorry_turning_across_an_oblique_camera_opens():
    gate = Gate(RESIDENT, fps=4)
    for x, y, width in [(368, 178, 62), (404, 192, 66), (448, 206, 73), (482, 226, 76), (553, 258, 82), (622, 293, 87)]:
        gate.show(plate_at(x, y, width, width / 4))
        gate.show(plate_at(x + 18, y + 8, width + 1, width / 4 + 0.3))
    assert gate.opened == [RESIDENT]


@pytest.mark.parametrize(("fps", "jitter", "seconds"), [(4, 0.03, 1800), (30, 0.03, 200), (10, 0.05, 300)])
def test_a_parked_car_whose_box_jitters_never_opens_and_is_logged_once(fps, jitter, seconds):
    gate = Gate(RESIDENT, fps=fps).run(seconds, Car(distance=6, jitter=jitter)).finish()
    assert (gate.opened, gate.reasons) == ([], ["not_arrived"])
    assert gate.events[0].direction == "standing"


@RATES
def test_no_start_beside_a_parked_car_opens(fps):
    assert not any(
        Gate(RESIDENT, fps=fps, seed=seed).run(30 / fps, Car(distance=6, jitter=0.03)).opened for seed in range(60)
    )


@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda time: (1.15, 1.15) if time % 14 > 7 else (1, 1), id="the box snaps between two fits"),
        pytest.param(lambda time: (1 + 0.04 * math.sin(time), 1 + 0.25 * math.sin(time)), id="glare swells it"),
        pytest.param(lambda time: (min(1, 0.5 + time % 10 / 3), 1), id="a passer-by uncovers it"),
        pytest.param(lambda time: (1 + time / 400,) * 2, id="dusk slowly swells it"),
    ],
)
def test_a_parked_box_that_changes_has_not_driven_up(distort):
    assert Gate(RESIDENT).run(80, Car(distance=6, distort=distort)).opened == []


def test_a_parked_box_that_wanders_with_the_light_never_opens():
    rng, scale = random.Random(3), [0.0]

    def wander(time):
        scale[0] = 0.9 * scale[0] + rng.gauss(0, 0.02 * math.sqrt(1 - 0.9**2))
        return (1 + scale[0],) * 2

    assert Gate(RESIDENT).run(600, Car(distance=6, distort=wander)).opened == []


@pytest.mark.parametrize("camera_down", [False, True])
def test_a_parked_car_found_again_a_little_larger_has_not_arrived(camera_down):
    gate = Gate(RESIDENT).run(10, Car(distance=6))
    if camera_down:
        gate.finish().time = 300
    gate.run(300).run(320, Car(distance=5.3)).finish()
    assert (gate.opened, gate.reasons) == ([], ["not_arrived"])


def test_a_change_of_resolution_is_no_movement_and_keeps_the_zone():
    gate = Gate(RESIDENT, zone=RIGHT_HALF).run(5, Car(distance=6))
    gate.size = (1920, 1080)
    assert gate.run(10, Car(distance=6)).opened == []
    assert gate.run(14, Car(distance=drive_up(10, far=6))).opened == [RESIDENT]


@RATES
@pytest.mark.parametrize("seconds", [1, 6])
def test_a_car_standing_at_start_opens_when_it_creeps_half_a_metre(fps, seconds):
    gate = Gate(RESIDENT, fps=fps).run(24, Car(distance=path((10, 4.5), (10 + seconds, 4))))
    assert gate.reasons == ["not_arrived", "listed"]
    assert gate.opened_at > 10
    assert len({event.passage for event in gate.events}) == 1


@RATES
def test_a_departing_car_is_logged_and_gets_no_pulse(fps):
    gate = Gate(RESIDENT, fps=fps).run(6, Car(distance=drive_up(far=4, near=14), visible=between(0, 3)))
    assert (gate.opened, gate.reasons, gate.events[0].direction) == ([], ["departing"], "departing")


def test_a_visitor_who_has_begun_to_reverse_gets_no_pulse_when_added():
    gate, car = Gate(), Car(distance=path((0, 12), (3, 4), (6, 4), (8, 6)))
    gate.run(7.5, car).entries.append(Entry(RESIDENT))
    assert gate.run(40, car).opened == []


@RATES
@pytest.mark.parametrize("end_distance", [8, 7])
def test_cross_traffic_gets_no_pulse_even_on_a_slanting_road(fps, end_distance):
    car = Car(distance=path((0, 8), (3, end_distance)), across=path((0, -5), (3, 5)), jitter=0.005)
    gate = Gate(RESIDENT, fps=fps).run(6, car)
    assert (gate.opened, gate.reasons) == ([], ["crossing"])


def test_a_plate_sliding_in_over_the_edge_is_not_approaching():
    assert Gate(RESIDENT, fps=30).run(8, Car(distance=5, across=path((0, 2.6), (2, 2.1)))).opened == []


def test_the_next_lane_is_neither_opened_for_nor_logged_nor_pictured():
    gate = Gate(RESIDENT, zone=RIGHT_HALF).run(6, Car(across=-1.5))
    assert not gate.pictured
    assert not gate.lane.occupied
    assert gate.finish().events == []


def test_a_parked_listed_car_lends_nothing_to_a_passing_stranger_and_hides_nobody():
    parked = Car(distance=4.5, across=-1.2)
    gate = Gate(RESIDENT, "KL55MNP").run(14, parked, Car(STRANGER, drive_up(8), visible=between(8, 12)))
    assert gate.opened == []
    assert gate.run(22, parked, Car("KL55MNP", drive_up(16, near=7), visible=between(16, 22))).opened == ["KL55MNP"]


@pytest.mark.parametrize(
    ("approach", "toward"),
    [
        (APPROACHES["rear"], {"distance": drive_up(far=4, near=12)}),
        (APPROACHES["right"], {"distance": 7, "across": path((0, -2.5), (3, 2.5))}),
        (APPROACHES["left"], {"distance": 7, "across": path((0, 2.5), (3, -2.5))}),
        (APPROACHES["down"], {"across": 0.2, "below": 1.0}),
        (APPROACHES["up"], {"distance": drive_up(far=4, near=12), "across": 0.2, "below": 1.0}),
        (Approach(arrow=((0.55, 0.55), (0.8, 0.8))), {}),
    ],
)
def test_each_view_opens_for_its_own_direction_only(approach, toward):
    backward = {name: (lambda t, f=value: f(3 - t)) if callable(value) else value for name, value in toward.items()}
    backward.setdefault("distance", drive_up(far=4, near=12))
    assert Gate(RESIDENT, approach=approach).run(4, Car(**toward)).opened == [RESIDENT]
    assert Gate(RESIDENT, approach=approach).run(4, Car(**backward)).opened == []
    assert Gate(RESIDENT, approach=approach).run(60, Car(distance=6, jitter=0.03)).opened == []


def test_traffic_across_the_arrow_gets_no_pulse():
    car = Car(distance=7, across=path((0, -2.5), (3, 2.5)))
    assert Gate(RESIDENT, approach=APPROACHES["down"]).run(3, car).finish().reasons == ["crossing"]


def test_a_new_direction_of_approach_cancels_earlier_arrivals():
    gate = Gate().run(5, Car())
    gate.configure(approach=APPROACHES["rear"])
    gate.entries.append(Entry(RESIDENT))
    assert gate.run(10, Car()).opened == []


def test_the_lane_says_when_frames_may_be_skipped():
    gate, car = Gate(RESIDENT), Car(visible=outside(5, 99))
    states = [(gate.run(t, car).lane.occupied, gate.lane.needs_reading) for t in (0, 0.1, 5, 8)]
    assert states == [(False, False), (True, True), (True, False), (False, False)]
    assert Gate().run(30, Car()).lane.needs_reading  # a refused car is still read while it waits
    assert not Gate().run(30, Car("EXIT", 6, confidence=0.1)).lane.occupied


@pytest.mark.parametrize(
    ("corners", "cause"),
    [
        (((0, 0), (1, 1)), "corners"),
        (((0, 0), (640, 0), (640, 480)), "not pixels"),
        (((0, 0), (math.nan, 0), (1, 1)), "outside"),
        (((0, 0), (1, 1), (1, 0), (0, 1)), "crosses itself"),
        (((0, 0), (0.5, 0.5), (1, 1)), "no area"),
    ],
)
def test_a_zone_that_cannot_work_is_refused(corners, cause):
    with pytest.raises(LpedgeError, match=cause):
        Zone(corners)


def test_a_concave_zone_leaves_out_its_notch():
    zone = Zone(((0, 0), (1, 0), (1, 1), (0.5, 0.3), (0, 1)))
    assert [zone.holds((x - 5, 78, 10, 4), (100, 100)) for x in (5, 50, 95)] == [True, False, True]


def test_a_stream_that_repeats_each_picture_still_shows_the_approach():
    stuttering = Car(distance=lambda time: drive_up()(time // 0.27 * 0.27))
    assert Gate(RESIDENT, fps=30).run(4, stuttering).opened == [RESIDENT]


def test_a_car_that_drives_up_and_swings_aside_has_arrived_only_once_it_stops():
    gate, car = Gate(), Car(distance=drive_up(near=6), across=path((3, 1.5), (7, -2)))
    gate.run(6, car).entries.append(Entry(RESIDENT))
    assert 7 < gate.run(12, car).opened_at < 10
