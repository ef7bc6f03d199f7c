import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpedge.outputs.wire.modbus import Reply, find_reply, request, with_crc
from tests.outputs.bench import Bench, unreliable
from tests.outputs.cable import WaveshareBoard

PULSE = bytes.fromhex("01 05 02 00 00 05 0C 71")
READ = request(1, 1, 0, 1)


def losing(frame, *, nth):
    """A line that loses the nth copy of a frame, whichever way it travels."""
    seen = []

    def line(data):
        seen.append(data)
        return b"" if data == frame and seen.count(frame) == nth else data, 0.005

    return line


@pytest.mark.parametrize(
    ("pulse", "frame"),
    [(0.5, "01 05 02 00 00 05 0C 71"), (0.7, "01 05 02 00 00 07 8D B0"), (1, "01 05 02 00 00 0A 4C 75")],
)
def test_frames_match_the_makers(pulse, frame):
    bench = Bench("waveshare", WaveshareBoard(), pulse=pulse)
    bench.open()
    assert bench.run(2).frames[:2] == [bytes.fromhex("01 05 00 00 00 00 CD CA"), bytes.fromhex(frame)]
    assert bench.outcomes() == [("acknowledged", True)]


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=30), st.binary(max_size=30), st.booleans())
def test_reply_is_found_among_noise(before, after, bit):
    assert find_reply(READ, before + with_crc(bytes([1, 1, 1, bit])) + after) == Reply(bit=bit)
    assert find_reply(PULSE, before + PULSE + after) == Reply()


def test_no_damaged_foreign_or_random_bytes_pass_for_a_reply():
    for asked, reply in ((PULSE, PULSE), (READ, with_crc(b"\x01\x01\x01\x01")), (READ, with_crc(b"\x01\x81\x02"))):
        for bit in range(8 * len(reply)):
            assert find_reply(asked, (int.from_bytes(reply) ^ 1 << bit).to_bytes(len(reply))) is None
    assert find_reply(READ, with_crc(b"\x02\x01\x01\x01")) is None
    rng = random.Random(0)
    for _ in range(3000):
        assert find_reply(READ, bytes(rng.choices(b"\x00\x01\x01\x05\x81\xff", k=rng.randrange(20)))) is None


@pytest.mark.parametrize(("nth", "transmissions"), [(1, 2), (2, 1)], ids=["request lost", "echo lost"])
def test_pulse_is_repeated_only_when_the_board_missed_it(nth, transmissions):
    board = WaveshareBoard()
    bench = Bench("waveshare", board, losing(PULSE, nth=nth)).run(1)
    bench.open()
    assert bench.run(3).outcomes() == [("acknowledged", True)]
    assert (bench.frames.count(PULSE), board.pulses) == (transmissions, [(0, 0.5)])


def test_pulse_too_short_to_read_back_is_not_repeated():
    board = WaveshareBoard()
    bench = Bench("waveshare", board, losing(request(1, 5, 0x200, 1), nth=2), pulse=0.1).run(1)
    bench.open()
    assert bench.run(3).outcomes() == [("failed", True)]
    assert len(board.pulses) == 1


def test_linkage_mode_is_noticed():
    board = WaveshareBoard()
    board.linkage = True
    bench = Bench("waveshare", board)
    bench.open()
    [delivery] = bench.run(3).deliveries
    assert delivery.outcome == "failed" and "linkage" in delivery.detail


def test_error_reply_names_the_setting():
    bench = Bench("waveshare", WaveshareBoard(), channel=9)
    bench.open()
    [delivery] = bench.run(1).deliveries
    assert delivery.outcome == "failed" and "error 2: check channel" in delivery.detail
    assert "channel" in bench.link.problem
    assert "loop_input" in Bench("waveshare", WaveshareBoard(), loop="modbus", loop_input=9).run(1).link.problem


def test_loop_follows_the_input_and_is_unknown_while_the_board_is_silent():
    board = WaveshareBoard()
    bench = Bench("waveshare", board, loop="modbus", loop_input=3)
    assert bench.run(0.3).link.loop is False
    board.inputs[2] = True
    assert bench.run(0.2).link.loop is True
    bench.far_end = lambda data, now: b""
    assert bench.run(1.2).link.loop is None and "does not answer" in bench.link.problem
    bench.far_end = board
    assert bench.run(0.5).link.loop is True and bench.link.problem is None


@pytest.mark.parametrize("loop", ["none", "modbus"])
def test_bad_line_never_pulses_twice(loop):
    rng, board = random.Random(1), WaveshareBoard()
    bench = Bench("waveshare", board, unreliable(rng, longest_delay=0.1), loop=loop)
    for count in range(1, 300):
        before = len(board.pulses)
        bench.open()
        bench.run(3)
        assert len(bench.deliveries) == count
        assert (bench.deliveries[-1].outcome == "acknowledged") <= len(board.pulses) - before <= 1
    assert len(board.pulses) > 200
