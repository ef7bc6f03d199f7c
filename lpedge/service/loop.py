"""The frame loop: camera to pipeline to outputs. It waits for the next frame and for nothing else."""

import functools
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from lpedge.camera import Source
from lpedge.errors import LpedgeError
from lpedge.lane import Outcome
from lpedge.outputs import Command, Delivery, Fault, Outputs, Report
from lpedge.records import Frame, Plate
from lpedge.service.clock import Clock
from lpedge.service.health import Health
from lpedge.service.ledger import Ledger
from lpedge.service.pipeline import Pipeline, Step

T = TypeVar("T")

FRAME_WAIT_S = 0.1  # the longest that a report, a request or a stop waits while no frame comes
REQUEST_WAIT_S = 15.0


class Sight(NamedTuple):
    """The newest frame, and the plates in the last one searched."""

    serial: int
    frame: Frame
    plates: Sequence[Plate]


class Loop:
    """One thread calls `turn`. Others may read the attributes, and change things only through `call`."""

    def __init__(self, source: Source, pipeline: Pipeline, clock: Clock, health: Health) -> None:
        self.source = source
        self.pipeline = pipeline
        self.outputs: Outputs | None = None  # None while a reload replaces them
        self.ledger = Ledger(health.writer, pipeline.timings, pipeline.lane.opening_lost)
        self.sight: Sight | None = None
        self.counts = dict.fromkeys(("frames", "searched", "dropped"), 0)
        self.on_step: Callable[[Step], None] = lambda step: None
        self.on_command: Callable[[Command], None] = lambda command: None
        self._clock = clock
        self._health = health
        # Bounded by its senders: clients and commands are limited in number, and each opening has its few reports.
        self._inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._last_number: int | None = None
        self._camera_fault: str | None = None
        self._last_sent_at = -math.inf
        self._turn_ended = threading.Condition()

    def turn(self) -> None:
        frame = self.source.read(FRAME_WAIT_S)
        if frame:
            self._take(frame)
        self._watch_camera()
        self.attend()
        with self._turn_ended:
            self._turn_ended.notify_all()

    def wait_for_gap(self) -> None:
        """From another thread: wait until a frame has just been dealt with, when work disturbs the gate least."""
        with self._turn_ended:
            self._turn_ended.wait(FRAME_WAIT_S)

    def attend(self) -> None:
        """Deal with reports and requests, and pass finished events on to the broker."""
        for _ in range(self._inbox.qsize()):
            self._inbox.get()()
        self._publish_history(time.monotonic())

    def detach_outputs(self) -> Outputs | None:
        """Hand them every event still held, and use them no more."""
        self._publish_history(math.inf)
        outputs, self.outputs = self.outputs, None
        return outputs

    def report(self, report: Report) -> None:
        """The outputs' listener, for any thread."""
        self._inbox.put(functools.partial(self._act_on, report))

    def call(self, job: Callable[[], T]) -> T:
        """From another thread: have the loop do something between two frames, and wait for the result."""
        result: Future[T] = Future()
        self._inbox.put(functools.partial(_fulfil, result, job))
        try:
            return result.result(REQUEST_WAIT_S)
        except TimeoutError:
            if result.cancel():
                raise LpedgeError("The frame loop did not respond, so nothing was done.") from None
            return result.result()

    def pulse(
        self, origin: str, asked_at: float, output: str | None = None, *, probe: bool = False
    ) -> Future[list[Delivery]]:
        """Open without a vehicle. A `probe` is timed as if a frame exposed at `asked_at` had caused it."""
        if self.outputs is None:
            raise LpedgeError("The outputs are being reloaded. Try again in a moment.")
        opening, names = self.outputs.pulse(output, asked_at=asked_at, deadline=self.pipeline.settings.deadline)
        _let_ports_write()
        self._health.note("manual", f"pulse on {', '.join(names)}", origin, id=opening.id)
        return self.ledger.offered(opening, names, timed=probe)

    def change_source(self, open_next: Callable[[], Source]) -> None:
        self.end_passages()
        self.sight = self._last_number = None
        self.source.close()  # first, as both may be the same camera
        self.source = open_next()

    def end_passages(self) -> None:
        """Log the vehicles in view, as no more frames will show them for now."""
        self._account(self.pipeline.lane.flush(), None)

    def finish_pulses(self, pulse_s: float, should_stop: Callable[[], bool]) -> None:
        """Wait until every opening has been answered and has had its full length."""
        while (self.ledger.awaits_deliveries or time.monotonic() < self._last_sent_at + pulse_s) and not should_stop():
            time.sleep(0.02)
            self.attend()

    def _take(self, frame: Frame) -> None:
        step = self.pipeline.step(frame, self._clock.current, self.outputs.loop if self.outputs else None)
        self._account(step.outcome, frame)
        self.on_step(step)
        plates = self.sight.plates if self.sight else ()
        if step.plates is not None:
            plates = step.plates
            self.counts["searched"] += 1
            self.source.expose_for(frame, [plate.box for plate in plates if self.pipeline.in_zone(plate, frame)])
        self.counts["frames"] += 1
        if self._last_number is not None:
            self.counts["dropped"] += max(0, frame.number - self._last_number - 1)
        self._last_number = frame.number
        self.sight = Sight(self.counts["frames"], frame, plates)

    def _account(self, outcome: Outcome, frame: Frame | None) -> None:
        for opening in outcome.openings:
            if self.outputs:
                names = self.outputs.open(opening)
                _let_ports_write()
            else:
                names = ("all",)
                self.report(Delivery(opening.id, opening.passage, "all", "failed", False, "they are being reloaded"))
            self.ledger.offered(opening, names)
        self.ledger.decided(outcome, frame, self.pipeline.settings.zone, time.monotonic())

    def _publish_history(self, now: float) -> None:
        if self.outputs:
            for event, deliveries in self.ledger.history(now):
                self.outputs.publish_event(event, deliveries)

    def _watch_camera(self) -> None:
        fault = self.source.fault
        if fault != self._camera_fault:
            self._camera_fault = fault
            self._health.set("camera", fault)
            if fault:
                self.end_passages()

    def _act_on(self, report: Report) -> None:
        match report:
            case Delivery():
                self.ledger.delivered(report)
                self._last_sent_at = report.sent_at or self._last_sent_at
            case Fault():
                self._health.set(f"output {report.output}", None if report.recovered else report.message)
            case Command():
                self.on_command(report)


def _let_ports_write() -> None:
    time.sleep(0)  # hands the interpreter to their threads before any bookkeeping


def _fulfil(result: Future[Any], job: Callable[[], Any]) -> None:
    if result.set_running_or_notify_cancel():
        try:
            result.set_result(job())
        except Exception as error:  # it belongs to whoever asked
            result.set_exception(error)
