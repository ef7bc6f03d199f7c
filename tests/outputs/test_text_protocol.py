import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.outputs.reference_controller import ReferenceController
from lpedge.outputs.wire import text
from tests.outputs.bench import Bench, unreliable

requests = st.tuples(
    st.sampled_from(["OPEN", "PLATE"]),
    st.integers(0, 2**32 - 1).map("{:08X}".format),
    st.integers(0, 65535).map(str),
    st.integers(0, 2**32 - 1).map(str),
    st.integers(0, 10000).map(str),
    st.text("AZ09", max_size=16),
).map(list)


class Gate:
    """The reference controller with a clock, a record of its pulses and a reset button."""

    def __init__(self, allowed=(), clock_at_start=0, speed=1.0):
        self.pulses = []  # (plate, time)
        self._allowed, self._offset, self._speed = allowed, clock_at_start - 100_000, speed
        self.reset()

    def reset(self, now=None):
        self.controller = ReferenceController(lambda plate, _: self.pulses.append((plate, self._now)), self._allowed)
        if now is not None:
            self._offset = -now * 1000 * self._speed

    def __call__(self, data, now):
        self._now = now
        return self.controller.receive(data, int(now * 1000 * self._speed + self._offset))


def dropping(kind, count):
    dropped = []

    def line(data):
        if data.startswith(kind) and len(dropped) < count:
            dropped.append(data)
            return b"", 0.0
        return data, 0.005

    return line


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.binary(max_size=100), requests), max_size=4), st.integers(1, 70))
def test_every_frame_survives_any_noise_between_frames_and_any_chunking(parts, size):
    stream = b"".join(noise + text.encode(*fields) for noise, fields in parts)
    decoder = text.Decoder()
    frames = [frame for start in range(0, len(stream), size) for frame in decoder.feed(stream[start : start + size])]
    assert frames == [fields for _, fields in parts]


def test_no_single_bit_error_gives_a_frame():
    frame = text.encode("OPEN", "1234ABCD", 7, 5000, 500, "AB12CDE")[:-2]
    for bit in range(8 * len(frame)):
        assert text.Decoder().feed((int.from_bytes(frame) ^ 1 << bit).to_bytes(len(frame)) + b"\r\n") == []


def test_fuzzed_frames_with_good_checksums_break_neither_side():
    rng, gate = random.Random(2), Gate()
    bench = Bench("lpedge", gate)
    words = ["OPEN", "PLATE", "ACK", "STATE", "PING", "00000000", "1234ABCD", "0", "1", "-", "", "9" * 11, "LATE", "٣"]
    for _ in range(5000):
        body = ",".join(rng.choices(words, k=rng.randrange(7))).encode()
        frame = rng.randbytes(rng.randrange(4)) + b"$%s*%04X\r\n" % (body, text.crc16(body))
        gate(frame, bench.now)
        bench.link.receive(frame, bench.now)
    assert gate.pulses == []
    bench.open()
    assert bench.run(1).outcomes() == [("acknowledged", True)]


def test_endless_noise_is_not_kept():
    decoder = text.Decoder()
    decoder.feed(b"$" + b"A" * 100_000)
    assert len(decoder._unfinished) <= text.LONGEST_FRAME


def test_a_plate_cannot_add_fields_or_frames():
    gate, hostile = Gate(), "A,1*\r\n$OPEN"
    bench = Bench("lpedge", gate)
    bench.open(hostile)
    bench.open(hostile, decided=False)
    assert sorted(bench.run(2).outcomes()) == [("acknowledged", True), ("failed", False)]
    assert [plate for plate, _ in gate.pulses] == [""]


def test_controller_decides_on_a_reported_plate():
    gate = Gate(allowed={"KN0WN1"})
    bench = Bench("lpedge", gate)
    bench.open("STRANGER", decided=False)
    bench.open("KNOWN1", decided=False)
    assert bench.run(1).outcomes() == [("refused", True), ("acknowledged", True)]
    assert [plate for plate, _ in gate.pulses] == ["KNOWN1"]


@pytest.mark.parametrize("kind", [b"$OPEN", b"$ACK"])
def test_retries_open_once(kind):
    gate = Gate()
    bench = Bench("lpedge", gate, dropping(kind, 3))
    bench.open()
    assert bench.run(3).outcomes() == [("acknowledged", True)]
    assert len(gate.pulses) == 1


def test_controller_that_restarts_after_its_pulse_refuses_the_retry():
    gate = Gate()
    bench = Bench("lpedge", gate, dropping(b"$ACK", 1)).run(1)
    bench.open()
    gate.reset(bench.run(0.1).now)
    assert bench.run(3).outcomes() == [("failed", True)]
    assert len(gate.pulses) == 1


def test_controller_that_restarted_unnoticed_still_opens():
    gate = Gate()
    bench = Bench("lpedge", gate).run(0.5)
    gate.reset(bench.now)
    bench.open()
    assert bench.run(3).outcomes() == [("acknowledged", True)]
    assert len(gate.pulses) == 1


def test_no_session_is_offered_twice():
    # A second HELLO would revive the session in a restarted controller, whose clock no longer fits the deadlines.
    frames = Bench("lpedge").run(10).frames
    assert len(set(frames)) == len(frames) > 10


def test_restart_of_lpedge_is_not_taken_for_a_retry():
    gate = Gate()
    bench = Bench("lpedge", gate)
    for _ in range(2):
        bench.open()
        bench.run(1).restart()
    assert len(gate.pulses) == 2


def test_request_held_up_on_the_way_is_refused_by_the_controllers_clock():
    gate = Gate()
    bench = Bench("lpedge", gate, lambda data: (data, 2.01 if data.startswith(b"$OPEN") else 0.005)).run(1)
    bench.open()
    assert bench.run(10).deliveries[0].outcome in ("expired", "failed")
    assert gate.pulses == []


def test_clock_and_sequence_number_may_wrap(monkeypatch):
    monkeypatch.setattr(text, "LAST_SEQUENCE", 2)
    gate = Gate(clock_at_start=text.CLOCK_RANGE - 2500)
    bench = Bench("lpedge", gate)
    for _ in range(6):
        bench.run(1).open()
    assert bench.run(1).outcomes() == [("acknowledged", True)] * 6
    assert sum(frame.startswith(b"$HELLO") for frame in bench.frames) == 4


def test_silent_controller_is_a_fault_and_gets_no_request():
    gate = Gate()
    gate.controller.loop = True
    bench = Bench("lpedge", gate).run(1)
    assert bench.link.loop is True
    bench.far_end = lambda data, now: b""
    bench.run(3.1).open()
    assert bench.link.loop is None and "does not answer" in bench.link.problem
    assert bench.run(3).outcomes() == [("expired", False)]
    bench.far_end = gate
    assert bench.run(1.1).link.problem is None and bench.link.loop is True and gate.pulses == []


@pytest.mark.parametrize("seed", range(6))
def test_noise_delays_and_restarts_never_open_twice_late_or_unasked(seed):
    rng = random.Random(seed)
    gate = Gate(allowed={f"P{n}" for n in range(0, 300, 2)}, speed=rng.uniform(0.985, 1.015))
    bench = Bench("lpedge", gate, unreliable(rng))
    openings = {}
    for number in range(300):
        opening = openings[f"P{number}"] = bench.open(f"P{number}", decided=rng.random() < 0.7)
        bench.run(rng.uniform(0, 0.5))
        if rng.random() < 0.15:
            gate.reset(bench.now)
            bench.carry(gate.controller.state(0), outward=False)
        if rng.random() < 0.05:
            bench.link.abandon("restart", bench.now)
            bench.run(0).restart()
        bench.run(rng.uniform(0, 2))
    deliveries = {delivery.opening: delivery for delivery in bench.run(10).deliveries}

    pulses = dict(gate.pulses)
    assert len(deliveries) == len(bench.deliveries) == 300
    assert 100 < len(pulses) == len(gate.pulses)
    for plate, opening in openings.items():
        delivery = deliveries[opening.id]
        if plate in pulses:
            assert pulses[plate] <= opening.deadline and delivery.left_box and delivery.outcome != "refused"
            assert opening.decided or int(plate[1:]) % 2 == 0
        else:
            assert delivery.outcome != "acknowledged"
