"""Random, cut and mutated bytes into every serial parser, in pieces of any size.

Each is compared with a plain reading of the same bytes. LPEDGE_FUZZ_EXAMPLES sets how many streams each gets.
"""

import os
import random
import re

from lpedge.outputs.reference_controller import ReferenceController
from lpedge.outputs.wire import text
from lpedge.outputs.wire.checksum import crc16
from lpedge.outputs.wire.modbus import Reply, find_reply, request, with_crc
from tests.outputs.bench import Bench
from tests.outputs.cable import WaveshareBoard

EXAMPLES = int(os.environ.get("LPEDGE_FUZZ_EXAMPLES", "500"))
SESSION = "1234ABCD"


def spoilt(rng, data):
    """Whole, random, cut at either end, or with bytes flipped, dropped, added or repeated."""
    start = rng.randrange(len(data))
    head, tail = data[:start], data[start:]
    return rng.choice(
        [
            data,
            rng.randbytes(rng.randrange(80)),
            head,
            tail,
            head + bytes([tail[0] ^ 1 << rng.randrange(8)]) + tail[1:],
            head + tail[rng.randint(1, 3) :],
            head + rng.randbytes(rng.randint(1, 3)) + tail,
            head + bytes(rng.choices(data, k=rng.randint(1, 3))) + tail[1:],
        ]
    )


def streams(frames, *, text_bodies=False):
    """Each stream whole and in pieces. With `text_bodies`, some frames are spoilt and then given a good checksum."""
    rng = random.Random(0)

    def part():
        frame = rng.choice(frames)
        if text_bodies and rng.random() < 0.3:
            body = spoilt(rng, frame[1:-7])
            return b"$%s*%04X\r\n" % (body, crc16(body))
        return spoilt(rng, frame)

    for _ in range(EXAMPLES):
        stream, size = b"".join(part() for _ in range(rng.randint(1, 4))), rng.choice([1, 3, 7, 20, 4096])
        yield stream, [stream[start : start + size] for start in range(0, len(stream), size)]


def frames_in(stream):
    bodies = [
        line[:-5].decode("latin-1")
        for line in (re.split(rb"[\r\n]", piece)[0] for piece in stream.split(b"$")[1:] if re.search(rb"[\r\n]", piece))
        if line[-5:] == b"*%04X" % crc16(line[:-5])
    ]
    return [body.split(",") for body in bodies if text._BODY.fullmatch(body)]


def in_hand(protocol, far_end=None, **settings):
    """A link that has sent an opening, to which the far end gives no answer."""
    bench = Bench(protocol, far_end, **settings).run(0.1)
    bench.far_end = lambda data, now: b""
    bench.open()
    return bench.run(0)


def hears(bench, pieces):
    for piece in pieces:
        bench.link.receive(piece, bench.now)
    return bench


REQUESTS = [
    text.encode("PING", SESSION),
    text.encode("OPEN", SESSION, 1, 3000, 500, "AB12CDE"),
    text.encode("PLATE", SESSION, 2, 3000, 500, "KNOWN1"),
    text.encode("PLATE", SESSION, 3, 3000, 500, "STRANGER"),
    text.encode("OPEN", SESSION, 4, 999, 500, "TOOLATE"),
    text.encode("OPEN", "FFFFFFFF", 65535, 2**32 - 1, 10000, "W" * 16),
]
ANSWERS = [
    text.encode("STATE", SESSION, 1000, 1),
    text.encode("STATE", text.NO_SESSION, 0, "-"),
    *(text.encode("ACK", SESSION, 1, result) for result in ("OPENED", "DENIED", "LATE", "SESSION")),
    text.encode("ACK", SESSION, 2, "OPENED"),
]


def test_the_decoder_gives_exactly_the_sound_frames():
    for stream, pieces in streams(REQUESTS + ANSWERS, text_bodies=True):
        decoder = text.Decoder()
        assert [frame for piece in pieces for frame in decoder.feed(piece)] == frames_in(stream), stream


def test_the_reference_controller_pulses_only_once_for_a_sound_timely_request():
    opened = 0
    for stream, pieces in streams(REQUESTS, text_bodies=True):
        pulses = []
        controller = ReferenceController(lambda plate, _, pulses=pulses: pulses.append(plate), {"KNOWN1"})
        controller.receive(text.encode("HELLO", SESSION), 1000)
        answers = b"".join(controller.receive(piece, 1000) for piece in pieces)
        expected, last = [], 0
        for kind, session, *fields in frames_in(stream):
            if kind in ("OPEN", "PLATE") and session == SESSION and int(fields[0]) > last:
                last = int(fields[0])
                in_time = (int(fields[1]) - 1000) % 2**32 < 2**31
                if in_time and (kind == "OPEN" or fields[3].replace("O", "0") == "KN0WN1"):
                    expected.append(fields[3])
        assert pulses == expected and len(frames_in(answers)) == answers.count(b"$"), stream
        opened += len(pulses)
    assert opened


def test_a_controller_link_takes_only_its_own_acknowledgement(monkeypatch):
    monkeypatch.setattr("lpedge.outputs.wire.controller._random_session", lambda: SESSION)
    outcomes = {"OPENED": "acknowledged", "DENIED": "refused", "LATE": "expired"}
    seen = set()
    for stream, pieces in streams(ANSWERS, text_bodies=True):
        bench = hears(in_hand("lpedge", lambda data, now: ANSWERS[0]), pieces).run(0)
        first = [frame[3] for frame in frames_in(stream) if frame[:3] == ["ACK", SESSION, "1"]][:1]
        expected = [(outcomes[result], True) for result in first if result != "SESSION"]
        assert bench.outcomes() == expected, stream
        seen.update(first)
    assert len(seen) == 4


def test_modbus_finds_a_reply_only_where_a_whole_one_is():
    asked = request(1, 1, 0, 1)
    replies = {with_crc(bytes([1, 1, 1, value])): Reply(bit=bool(value & 1)) for value in range(256)}
    replies |= {with_crc(bytes([1, 0x81, code])): Reply(error=code) for code in range(256)}
    frames = [with_crc(bytes.fromhex(body)) for body in ("01010100", "01010101", "018102", "02010101", "01020101")]
    for stream, _ in streams([asked, *frames]):
        stretches = (stream[start : start + size] for start in range(len(stream)) for size in (5, 6))
        assert find_reply(asked, stream) == next((replies[one] for one in stretches if one in replies), None), stream


def test_a_modbus_link_takes_only_a_whole_echo_and_never_pulses_again_for_noise():
    pulse, error = request(1, 5, 0x200, 5), with_crc(b"\x01\x85\x02")
    seen = set()
    for stream, pieces in streams([pulse, error, request(1, 5, 0, 0), request(2, 5, 0x200, 5)]):
        bench = hears(in_hand("waveshare", WaveshareBoard()), pieces).run(0.6)
        echoed = pulse in stream and error not in stream[: stream.index(pulse)]
        assert bench.outcomes() == [("acknowledged" if echoed else "failed", True)], stream
        assert bench.frames.count(pulse) == 1, stream
        seen.add(echoed)
    assert len(seen) == 2


def test_a_relay_link_takes_only_a_whole_reply_and_switches_off_whatever_it_hears():
    seen = set()
    for stream, pieces in streams([b"OK\r\n", b"ERROR\r\n"]):
        bench = hears(in_hand("custom", on="01", off="02", reply=b"OK\r\n".hex()), pieces).run(1)
        assert bench.outcomes() == [("acknowledged" if b"OK\r\n" in stream else "failed", True)], stream
        assert bench.frames == [b"\x02", b"\x01", b"\x02"], stream
        seen.update(bench.outcomes())
    assert len(seen) == 2
