"""A serial device on a pseudo-terminal that can be unplugged and blocked, and boards to put at its far end."""

import os
import select
import struct
import termios
import threading
import time
import tty

from lpedge.outputs.wire.modbus import with_crc
from tests.outputs.helpers import wait_until

LCUS_ON, LCUS_OFF = bytes.fromhex("A0 01 01 A2"), bytes.fromhex("A0 01 00 A1")


class Cable:
    """A context manager. `port` is a stable name, like one in /dev/serial/by-id; `board(data)` gives the answer."""

    def __init__(self, path, board=None, *, plugged=True):
        self.port = str(path)
        self.board = board
        self.chunks = []  # (time.monotonic(), bytes)
        self._thread = None
        if plugged:
            self.plug()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.unplug()

    @property
    def received(self):
        return b"".join(data for _, data in self.chunks)

    def wait_for(self, data, count=1):
        wait_until(lambda: self.received.count(data) >= count)

    def plug(self):
        self._far_end, self._near_end = os.openpty()
        tty.setraw(self._near_end)
        self._unplugging = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()
        os.symlink(os.ttyname(self._near_end), self.port)

    def unplug(self):
        if self._thread:
            os.unlink(self.port)
            self._unplugging.set()
            self._thread.join()
            self._thread = None
            os.close(self._far_end)
            os.close(self._near_end)

    def block(self):
        """Stop the port draining, as flow control would."""
        termios.tcflow(self._near_end, termios.TCOOFF)

    def unblock(self):
        termios.tcflow(self._near_end, termios.TCOON)

    def _listen(self):
        while True:
            if select.select([self._far_end], [], [], 0.02)[0]:
                data = os.read(self._far_end, 4096)
                self.chunks.append((time.monotonic(), data))
                if self.board:
                    os.write(self._far_end, self.board(data))
            elif self._unplugging.is_set():
                return


class WaveshareBoard:
    """Unit 1 with eight relays and eight inputs."""

    def __init__(self):
        self.pulses = []  # (coil, seconds)
        self.inputs = [False] * 8
        self.linkage = False
        self._on_until = [0.0] * 8

    def __call__(self, data, now=None):
        now = time.monotonic() if now is None else now
        return b"".join(self._answer(data[start : start + 8], now) for start in range(0, len(data), 8))

    def _answer(self, frame, now):
        if len(frame) < 8 or frame != with_crc(frame[:6]) or frame[0] != 1:
            return b""
        function, mode, index, value = struct.unpack(">BBBH", frame[1:6])
        if index >= 8:
            return with_crc(bytes([1, function | 0x80, 2]))
        if function != 5:
            bit = self.inputs[index] if function == 2 else now < self._on_until[index]
            return with_crc(bytes([1, function, 1, bit]))
        assert mode == 2 or (mode, value) == (0, 0), "only a timed pulse or off may be written"
        if not self.linkage:
            self._on_until[index] = now + value / 10
            if value:
                self.pulses.append((index, value / 10))
        return frame
