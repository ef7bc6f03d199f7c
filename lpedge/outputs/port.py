"""One serial output: a thread that owns the port and its pulse timer."""

from __future__ import annotations

import contextlib
import logging
import math
import os
import select
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from lpedge.outputs.device import PORT_ERRORS, Device, Stalled, describe
from lpedge.outputs.reports import Delivery, FaultFlag, Listener, OutputStatus
from lpedge.outputs.settings import MODEM_LINES, SerialSettings
from lpedge.outputs.wire.controller import ControllerLink
from lpedge.outputs.wire.link import Link, Outgoing
from lpedge.outputs.wire.modbus import ModbusLink
from lpedge.outputs.wire.relay import RelayLink
from lpedge.records import Opening

log = logging.getLogger(__name__)

REOPEN_INTERVAL = 0.2
STOP_GRACE = 0.7  # lets a pulse of the usual length finish, and still has the relay off within a second
_MODEM_LINE_POLL = 0.05
_LONGEST_WAIT = 60.0
_STOPPED = "the service is stopping"


def make_link(settings: SerialSettings, now: float) -> Link:
    if settings.protocol == "lpedge":
        return ControllerLink(settings, now)
    return ModbusLink(settings, now) if settings.protocol == "waveshare" else RelayLink(settings, now)


def send_off(ports: Sequence[SerialSettings]) -> list[str]:
    """Send "off" to every port, for use once the service has died. Returns one line per port that failed.

    The ports are served side by side, so a stuck one delays no other. One with no "off" frame is not opened.
    """
    with ThreadPoolExecutor(max(1, len(ports))) as pool:
        return [problem for problem in pool.map(_send_off, ports) if problem]


def _send_off(settings: SerialSettings) -> str | None:
    try:
        if frame := make_link(settings, 0.0).off_frame:
            with contextlib.closing(Device(settings)) as device:
                device.write(frame)
    except PORT_ERRORS as error:
        return describe(settings, error)
    return None


class Port:
    """While the port is down an opening fails at once, so that nothing waits for it to come back."""

    def __init__(self, settings: SerialSettings, listener: Listener) -> None:
        self.settings = settings
        self.name = settings.name
        self.loop: bool | None = None
        self._listener = listener
        self._fault = FaultFlag(settings.name, listener)
        self._link = make_link(settings, time.monotonic())
        self._connected = False
        self._partly_sent = False
        self._stop_by = math.inf
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"port {settings.name}", daemon=True)

        self._lock = threading.Lock()  # guards the next three, and is never held across port I/O
        self._inbox: list[Opening] = []
        self._refusal: str | None = None
        self._doorbell: int | None = None

    def start(self) -> None:
        if self.settings.may_be_renamed:
            log.warning("%s can change its name or swap with another device: use /dev/serial/by-id", self.settings.port)
        self._thread.start()

    def ask_to_stop(self) -> None:
        self._stop_by = time.monotonic() + STOP_GRACE
        self._stopping.set()
        with self._lock:
            self._ring()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout=5)  # the kernel can hold a dead adapter's close for much longer

    def open(self, opening: Opening) -> bool:
        """Whether this output takes the opening. If so, one Delivery follows."""
        if not self._link.accepts(opening):
            return False
        with self._lock:
            refusal = _STOPPED if self._stopping.is_set() else self._refusal
            if not refusal:
                self._inbox.append(opening)
                self._ring()
        if refusal:
            self._listener(Delivery(opening.id, opening.passage, self.name, "failed", left_box=False, detail=refusal))
        return True

    def status(self) -> OutputStatus:
        settings = self.settings
        return OutputStatus(
            self.name, settings.protocol, settings.port, self._connected, self._fault.message, self.loop
        )

    def _ring(self) -> None:
        if self._doorbell is not None:
            os.eventfd_write(self._doorbell, 1)

    def _run(self) -> None:
        doorbell = self._doorbell = os.eventfd(0, os.EFD_CLOEXEC)
        try:
            while True:
                last_try = self._stopping.is_set()
                if self._connect_and_serve(doorbell) or last_try:
                    return
                self._stopping.wait(REOPEN_INTERVAL)
        finally:
            with self._lock:
                self._doorbell = None
            os.close(doorbell)

    def _connect_and_serve(self, doorbell: int) -> bool:
        """Returns True after an orderly stop, False after a fault."""
        with contextlib.ExitStack() as cleanup:  # closes last: openings must fail at once even where closing hangs
            try:
                device = cleanup.enter_context(contextlib.closing(Device(self.settings)))
                self._link = make_link(self.settings, time.monotonic())
                if self.settings.boot_delay:  # a relay left on must not wait for the delay; the link repeats it after
                    device.write(self._link.off_frame)
                self._serve(device, doorbell)
                device.write(self._link.off_frame)
            except Exception as error:  # whatever went wrong, reopening sends "off" and the gate works again
                if not isinstance(error, PORT_ERRORS):
                    log.exception("unexpected error on %s", self.settings.port)
                problem = describe(self.settings, error)
                self._go_down(problem)
                self._fault.update(problem)
                return False
            self._go_down(_STOPPED)
            return True

    def _serve(self, device: Device, doorbell: int) -> None:
        poller = select.poll()
        poller.register(device, select.POLLIN)
        poller.register(doorbell, select.POLLIN)
        while True:
            stopping = self._stopping.is_set()
            self._take_inbox()
            now = time.monotonic()
            frame = self._link.next_frame(now)
            if frame:
                self._transmit(device, frame)
            self._report_deliveries()
            if self._connected:
                self._observe(device)
            if stopping and (now >= self._stop_by or not self._link.busy(now)):
                return

            wake_at = now if frame else min(self._link.wake_at(now), self._stop_by, now + _LONGEST_WAIT)
            if self.settings.loop in MODEM_LINES:
                wake_at = min(wake_at, now + _MODEM_LINE_POLL)
            for descriptor, _ in poller.poll(max(0.0, wake_at - time.monotonic()) * 1000):
                if descriptor == doorbell:
                    os.eventfd_read(doorbell)
                else:
                    self._link.receive(device.read(), time.monotonic())

    def _transmit(self, device: Device, frame: Outgoing) -> None:
        opens = frame.deadline is not None
        self._partly_sent = opens  # an unplugging in mid-write does not say how much left
        try:
            written = device.write(frame.data, frame.deadline)
        except Stalled as stall:
            self._partly_sent = opens and stall.partly_sent
            raise
        self._partly_sent = False
        if not written:
            self._link.unsent()
            return
        self._link.sent(frame, time.monotonic())
        if not self._connected:  # only now is it known to drain
            with self._lock:
                self._connected, self._refusal = True, None

    def _observe(self, device: Device) -> None:
        loop, problem = None, self._link.problem
        if self.settings.loop in MODEM_LINES:
            try:
                loop = device.modem_line(self.settings.loop)
            except PORT_ERRORS:
                problem = problem or f"the loop cannot be read: this port has no {self.settings.loop} line"
        elif self.settings.loop != "none":
            loop = self._link.loop
        self.loop = None if loop is None else loop != self.settings.loop_inverted
        self._fault.update(problem and f"{self.settings.port}: {problem}")

    def _go_down(self, why: str) -> None:
        with self._lock:
            self._connected, self._refusal, self.loop = False, why, None
        self._take_inbox()
        self._link.abandon(why, time.monotonic(), self._partly_sent)
        self._partly_sent = False
        self._report_deliveries()

    def _take_inbox(self) -> None:
        with self._lock:
            openings, self._inbox = self._inbox, []
        for opening in openings:
            self._link.submit(opening)

    def _report_deliveries(self) -> None:
        for delivery in self._link.take_deliveries():
            self._listener(delivery)
