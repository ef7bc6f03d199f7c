import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.outputs.wire.link import LONGEST_QUEUE, PULSE_GAP
from tests.outputs.bench import Bench
from tests.outputs.cable import LCUS_OFF, LCUS_ON

ANSWERING = {"on": "01", "off": "02", "reply": "AA BB"}


@pytest.mark.parametrize(
    ("protocol", "channel", "on", "off"),
    [
        ("lcus", 2, b"\xa0\x02\x01\xa3", b"\xa0\x02\x00\xa2"),
        ("kmtronic", 8, b"\xff\x08\x01", b"\xff\x08\x00"),
        ("numato", 1, b"relay on 0\r", b"relay off 0\r"),
        ("numato", 11, b"relay on A\r", b"relay off A\r"),
    ],
)
def test_presets_count_channels_from_one(protocol, channel, on, off):
    bench = Bench(protocol, channel=channel)
    bench.open()
    assert bench.run(2).frames[-2:] == [on, off]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(-1, 3), st.booleans()), max_size=12), st.floats(0.1, 3))
def test_each_pulse_is_asked_for_in_time_whole_and_apart(requests, pulse):
    bench = Bench("lcus", pulse=pulse)
    openings = {}
    for wait, lasts, decided in requests:
        opening = bench.run(wait).open(decided=decided, lasts=lasts)
        openings[opening.id] = opening
    bench.run(10)

    assert sorted(delivery.opening for delivery in bench.deliveries) == sorted(openings)
    sent = [delivery for delivery in bench.deliveries if delivery.left_box]
    assert bench.frames == [LCUS_OFF] + [LCUS_ON, LCUS_OFF] * len(sent)
    times = [time for time, _ in bench.written]
    for index, delivery in enumerate(sent):
        off_before, on, off = times[2 * index : 2 * index + 3]
        opening = openings[delivery.opening]
        assert opening.decided and on + delivery.wire_time <= opening.deadline
        assert off - on == pytest.approx(pulse) and on - off_before >= PULSE_GAP - 1e-9


def test_second_vehicle_waits_for_the_first_pulse_or_expires_unsent():
    bench = Bench("lcus", pulse=1.5).run(1)
    for _ in range(3):
        bench.open()
    assert bench.run(5).outcomes() == [("sent", True), ("sent", True), ("expired", False)]


def test_a_flood_is_refused_at_once():
    bench = Bench("lcus")
    for _ in range(LONGEST_QUEUE + 1):
        bench.open()
    assert bench.run(0).outcomes() == [("failed", False)]


def test_nothing_is_sent_during_the_boot_delay():
    bench = Bench("lcus", boot_delay=3)
    bench.open()
    assert bench.run(4).written == [(103.0, LCUS_OFF)]
    assert bench.outcomes() == [("expired", False)]


def test_expected_reply_is_found_in_pieces_among_noise():
    bench = Bench("custom", **ANSWERING).run(1)
    bench.open()
    bench.run(0.01)
    for piece in (b"\x00\xaa", b"\xaa", b"\xbb\x00"):
        bench.link.receive(piece, bench.now)
    assert bench.run(1).outcomes() == [("acknowledged", True)]


def test_missing_reply_fails_without_a_retry_and_still_switches_off():
    bench = Bench("custom", **ANSWERING).run(1)
    bench.link.receive(b"\xaa\xbb", bench.now)  # before the pulse, so it confirms nothing
    bench.open()
    assert bench.run(3).outcomes() == [("failed", True)]
    assert bench.frames == [b"\x02", b"\x01", b"\x02"]
