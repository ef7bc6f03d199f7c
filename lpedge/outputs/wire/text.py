"""Frames of the lpedge protocol: `$KIND,field,...*CRC` and CR LF. docs/serial.md describes the conversation."""

from __future__ import annotations

import re

from lpedge.outputs.wire.checksum import crc16

LONGEST_FRAME = 64
NO_SESSION = "00000000"
CLOCK_RANGE = 2**32  # a controller counts milliseconds in 32 bits
LAST_SEQUENCE = 65535
PLATE = "[A-Z0-9]{0,16}"

_SESSION = "[0-9A-F]{8}"
_BODY = re.compile(
    rf"(HELLO|PING),{_SESSION}"
    rf"|STATE,{_SESSION},\d{{1,10}},[01-]"
    rf"|(OPEN|PLATE),{_SESSION},\d{{1,5}},\d{{1,10}},\d{{1,5}},{PLATE}"
    rf"|ACK,{_SESSION},\d{{1,5}},(OPENED|DENIED|LATE|SESSION)",
    re.ASCII,
)
_FRAME = re.compile(rb"\$([^$*\r\n]*)\*([0-9A-F]{4})[\r\n]")


def encode(*fields: object) -> bytes:
    body = ",".join(map(str, fields))
    if not _BODY.fullmatch(body):
        raise ValueError("not a frame of the lpedge protocol")
    return b"$%s*%04X\r\n" % (body.encode(), crc16(body.encode()))


class Decoder:
    """Finds the well-formed frames in a stream. `$` always starts a frame, so noise costs only the frame it hits."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[list[str]]:
        stream = self._unfinished + data
        frames, end = [], 0
        for match in _FRAME.finditer(stream):
            body, end = match[1].decode("latin-1"), match.end()
            if _BODY.fullmatch(body) and int(match[2], 16) == crc16(match[1]):
                frames.append(body.split(","))
        self._unfinished = stream[end:][-LONGEST_FRAME:]
        return frames
