"""Drives a link in memory, on a clock of its own."""

import heapq
import itertools

from lpedge.outputs import SerialSettings
from lpedge.outputs.port import make_link
from tests.outputs.helpers import make_opening


class Bench:
    """`far_end(data, now)` gives the answer. `line(data)` gives what arrives of a frame, and after what delay."""

    def __init__(self, protocol, far_end=None, line=None, **settings):
        self.settings = SerialSettings("/dev/gate", protocol, **settings)
        self.now = 100.0
        self.link = make_link(self.settings, self.now)
        self.far_end = far_end or (lambda data, now: b"")
        self.line = line or (lambda data: (data, 0.005))
        self.written = []  # (time, bytes)
        self.deliveries = []
        self._in_transit = []
        self._order = itertools.count()
        self._clear_at = {True: 0.0, False: 0.0}

    @property
    def frames(self):
        return [data for _, data in self.written]

    def open(self, plate="AB12CDE", *, decided=True, lasts=2.0):
        opening = make_opening(plate, decided=decided, now=self.now, lasts=lasts)
        self.link.submit(opening)
        return opening

    def restart(self):
        self.link = make_link(self.settings, self.now)

    def run(self, seconds):
        end = self.now + seconds
        while True:
            while frame := self.link.next_frame(self.now):
                assert frame.deadline is None or self.now < frame.deadline
                self.written.append((self.now, frame.data))
                self.link.sent(frame, self.now)
                self.carry(frame.data, outward=True)
            self.deliveries += self.link.take_deliveries()
            if self.now >= end:
                return self
            self.now = min(end, self.link.wake_at(self.now), *[item[0] for item in self._in_transit[:1]])
            while self._in_transit and self._in_transit[0][0] <= self.now:
                _, _, outward, data = heapq.heappop(self._in_transit)
                if outward:
                    self.carry(self.far_end(data, self.now), outward=False)
                else:
                    self.link.receive(data, self.now)

    def carry(self, data, outward):
        if data:
            data, delay = self.line(data)
            arrival = self._clear_at[outward] = max(self._clear_at[outward], self.now + delay)  # no overtaking
            heapq.heappush(self._in_transit, (arrival, next(self._order), outward, data))

    def outcomes(self):
        return [(delivery.outcome, delivery.left_box) for delivery in self.deliveries]


def unreliable(rng, loss=0.15, longest_delay=3.0):
    """A line that loses, damages, pads and holds up frames."""

    def line(data):
        if rng.random() < loss:
            data = b""
        elif rng.random() < loss:
            damaged = bytearray(data)
            damaged[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            data = bytes(damaged)
        elif rng.random() < loss:
            data = rng.randbytes(8) + data
        return data, rng.uniform(0, longest_delay) if rng.random() < 0.05 else 0.01

    return line
