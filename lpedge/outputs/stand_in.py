"""A gate that is not there: the reference controller at the far end of a pseudo-terminal."""

from __future__ import annotations

import contextlib
import os
import select
import threading
import time
import tty
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

from lpedge.outputs.reference_controller import ReferenceController


@dataclass(frozen=True, slots=True)
class Pulse:
    plate: str  # empty for a manual pulse
    seconds: float
    at: float  # on time.monotonic()


class StandInGate:
    """Use as a context manager, and give `port` to SerialSettings(port=..., protocol="lpedge").

    Each pulse is appended to `pulses` and passed to `on_pulse`, on the gate's own thread. `allowed` is the gate's own
    list. `loop` may be set at any time.
    """

    def __init__(self, on_pulse: Callable[[Pulse], None] | None = None, allowed: Iterable[str] = ()) -> None:
        self.pulses: list[Pulse] = []
        self.loop: bool | None = None
        self._on_pulse = on_pulse
        self._controller = ReferenceController(self._pulse, allowed)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="stand-in gate", daemon=True)

    def __enter__(self) -> Self:
        self._far_end, self._near_end = os.openpty()
        tty.setraw(self._near_end)
        os.set_blocking(self._far_end, False)
        self.port = os.ttyname(self._near_end)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._thread.join()
        os.close(self._far_end)
        os.close(self._near_end)

    def _pulse(self, plate: str, milliseconds: int) -> None:
        self.pulses.append(Pulse(plate, milliseconds / 1000, time.monotonic()))
        if self._on_pulse:
            self._on_pulse(self.pulses[-1])

    def _run(self) -> None:
        while not self._closing.is_set():
            data = os.read(self._far_end, 4096) if select.select([self._far_end], [], [], 0.05)[0] else b""
            clock = int(time.monotonic() * 1000)
            answer = self._controller.receive(data, clock)
            if self.loop != self._controller.loop:
                self._controller.loop = self.loop
                answer += self._controller.state(clock)
            with contextlib.suppress(BlockingIOError):  # like a UART, it talks whether or not anyone listens
                os.write(self._far_end, answer)
