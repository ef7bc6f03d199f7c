"""Taking a latency measurement: from the running service, or from a service started for the purpose."""

import contextlib
import math
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, replace

from lpedge.errors import LpedgeError
from lpedge.service.client import Client
from lpedge.service.clock import Clock
from lpedge.service.config import Config
from lpedge.service.drawn import Drawn
from lpedge.service.files import sole_use_of
from lpedge.service.health import Health
from lpedge.service.latency import TO_DECISION, unpack
from lpedge.service.pipeline import Step
from lpedge.service.rehearsal import rehearsal, running
from lpedge.service.service import Service
from lpedge.service.wire import Message

STAND_IN_GAP_S = 0.25  # between probes: longer than the stand-in's pulse and the pause after it
REAL_GAP_S = 3.0  # added to the pulse, for a real gate
CPU_SAMPLE_S = 1.0


@dataclass(frozen=True, slots=True)
class Measurement:
    subject: str
    timings: dict[str, list[float]]  # milliseconds by stage
    before: Message  # the service's status at either end
    after: Message


def of_live_service(config: Config) -> Measurement:
    client = Client(config.state_dir)
    before = client.status()
    time.sleep(CPU_SAMPLE_S)
    return Measurement("the running service's latest frames and vehicles", client.latency(), before, client.status())


def of_trial(config: Config, seconds: float, real_gate: bool, on_second: Callable[[], object]) -> Measurement:
    """Run the service on an empty list, so that no vehicle opens anything, and time probe pulses instead."""
    drawn = Drawn(config)
    with contextlib.ExitStack() as stack:
        trial = stack.enter_context(rehearsal(replace(config, lane=replace(drawn.settings, mode="list"))))
        if real_gate:
            _claim_real_gate(config, stack)
            trial = replace(trial, serial=config.serial)
        gap_s = config.longest_pulse_s + REAL_GAP_S if real_gate else STAND_IN_GAP_S
        probe = _Probe(gap_s, needs_plate=config.camera.kind == "simulated")
        service = Service(trial, on_step=lambda step: probe.consider(service, step))
        with running(service) as run:
            before = service.status()
            ends_at = time.monotonic() + seconds
            while (left := ends_at - time.monotonic()) > 0 and not wait([run], min(left, 1.0)).done:
                on_second()
            after = service.status()
    if not after["camera"]["frames"]:
        raise LpedgeError(f"No frame came from the camera: {after['camera']['fault'] or 'try a longer --seconds'}")
    timings = unpack(service.loop.pipeline.timings.export()) | (
        {TO_DECISION: probe.decisions_ms} if probe.decisions_ms else {}
    )
    gate = "the real gate" if real_gate else "a stand-in gate"
    subject = f"{len(probe.decisions_ms)} probes to {gate}, {probe.with_plate} of them on a frame with a plate"
    return Measurement(subject, timings, before, after)


class _Probe:
    """Treats a searched frame as a deciding one every so often: vehicles alone would give too few timings."""

    def __init__(self, gap_s: float, needs_plate: bool) -> None:
        self.decisions_ms: list[float] = []
        self.with_plate = 0
        self._gap_s = gap_s
        self._needs_plate = needs_plate
        self._due_at = -math.inf

    def consider(self, service: Service, step: Step) -> None:
        now, outputs = time.monotonic(), service.loop.outputs
        if step.plates is None or now < self._due_at or (self._needs_plate and not step.plates) or not outputs:
            return
        if self._due_at == -math.inf:  # the first gap is for the port to come up
            self._due_at = now + STAND_IN_GAP_S + max(port.boot_delay for port in service.config.serial)
            return
        service.loop.pulse("latency", step.frame.exposed_at, probe=True)
        self._due_at = now + self._gap_s
        self.decisions_ms.append(1000 * (now - step.frame.exposed_at))
        self.with_plate += bool(step.plates)


def _claim_real_gate(config: Config, stack: contextlib.ExitStack) -> None:
    """Keep the service from starting meanwhile, and tell the real log why the gate moves."""
    if not config.serial:
        raise LpedgeError("--real-gate needs a [[serial]] table in the configuration.")
    stack.enter_context(sole_use_of(config.state_dir))
    with contextlib.closing(Health(config, Clock(config.state_dir))) as health:
        health.note("manual", "a series of pulses to measure latency", "lpedge latency")
