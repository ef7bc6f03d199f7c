import re
from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.lane import APPROACHES
from lpedge.store import Entry
from tests.lane.scene import NEIGHBOUR, RESIDENT, STRANGER, Car, Gate, drive_up, outside, path, plate_at

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
rates, seeds = st.sampled_from([4, 7, 15, 30]), st.integers(0, 10**6)
gaps = st.tuples(st.floats(0, 8), st.floats(0, 4)).map(lambda gap: outside(gap[0], gap[0] + gap[1]))
texts = st.sampled_from([RESIDENT, NEIGHBOUR, STRANGER, "", None])
routes = st.lists(st.floats(2, 15), min_size=2, max_size=5).map(
    lambda stops: path(*((2 * i, s) for i, s in enumerate(stops)))
)
cars = st.builds(Car, texts, routes, st.floats(-2, 2), st.floats(0.01, 1), gaps, jitter=st.floats(0, 0.05))
REASONS = set(re.findall(r"^\| `(\w+)`", (Path(__file__).parents[2] / "docs/lane.md").read_text(), re.MULTILINE))


@quick
@given(st.lists(cars, max_size=4), rates, seeds, st.sampled_from(["list", "any"]), st.sampled_from([None, False, True]))
def test_in_any_traffic_the_rules_hold(traffic, fps, seed, mode, loop):
    gate = Gate(RESIDENT, Entry(STRANGER, "block"), fps=fps, seed=seed, mode=mode, loop="evidence")
    gate.loop = loop
    gate.run(8, *traffic).finish()
    assert set(gate.opened) <= ({RESIDENT} if mode == "list" else {RESIDENT, NEIGHBOUR})
    assert all(count == 1 for count in Counter(opening.passage for opening in gate.openings).values())
    assert [event.id for event in gate.events if event.decision == "granted"] == [o.id for o in gate.openings]
    assert len({event.id for event in gate.events}) == len(gate.events)
    assert set(gate.reasons) <= REASONS
    assert not gate.pictured


@quick
@given(rates, seeds, st.floats(3, 12), st.floats(0, 1.5), st.floats(0, 0.04), gaps)
def test_a_car_that_never_comes_nearer_never_opens(fps, seed, distance, speed, jitter, visible):
    car = Car(distance=lambda time: distance + speed * time, jitter=jitter, visible=visible)
    assert Gate(mode="any", fps=fps, seed=seed).run(10, car).opened == []


@quick
@given(rates, seeds, st.floats(5, 9), st.floats(-1.4, 1.4), st.floats(0, 0.02), st.floats(0, 6), st.floats(0, 1.4))
def test_a_listed_car_that_drives_up_gets_exactly_one_pulse(fps, seed, seconds, across, jitter, hidden_at, hidden_for):
    visible = outside(hidden_at, hidden_at + hidden_for)
    car = Car(distance=drive_up(seconds=seconds), across=across, jitter=jitter, visible=visible)
    assert Gate(RESIDENT, fps=fps, seed=seed).run(11, car).opened == [RESIDENT]


@quick
@given(st.data(), st.sampled_from(list(APPROACHES.values())))
def test_any_boxes_at_all_are_survived(data, approach):
    place, side = st.floats(-100, 1400), st.sampled_from([0, 1, 50, 51, 400])
    boxes = data.draw(st.lists(st.builds(plate_at, place, place, side, side, texts), min_size=1, max_size=4))
    gate = Gate("KL55MNP", approach=approach)
    for frame in data.draw(st.lists(st.lists(st.sampled_from(boxes), max_size=3), max_size=25)):
        gate.show(*frame)
    assert gate.finish().opened == []


def test_memory_is_bounded_on_a_busy_day():
    gate = Gate(mode="any", fps=4)
    for number in range(200):
        gate.run(gate.time + 6, Car(f"K{number * 7919:07}", drive_up(gate.time), across=number % 20 / 10 - 1))
        gate.time += 3
    assert len(gate.openings) == 200
    assert len(gate.lane._tracker.tracks) <= 66
