"""What the running service says when asked. All of it runs off the frame loop."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from lpedge.errors import LpedgeError
from lpedge.service import machine
from lpedge.service.control import Reply
from lpedge.service.loop import REQUEST_WAIT_S
from lpedge.service.schema import write_approach, write_zone
from lpedge.service.wire import Message
from lpedge.store import Snapshot

if TYPE_CHECKING:
    from lpedge.service.service import Service

LONGEST_TEXT = 100
STALE_PICTURE_S = 5.0
_NO_TEXT = {"text": None, "confidence": None, "character_confidences": ()}


class Answers:
    """The keyword arguments of each request are those of the method of its name."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def by_name(self) -> dict[str, Callable[..., Reply]]:
        answers = (self.status, self.frame, self.latency, self.pulse, self.reload, self.zone, self.clock, self.erase)
        return {answer.__name__: answer for answer in answers}

    def status(self) -> Reply:
        return Reply(self.state())

    def frame(self, after: Any = None) -> Reply:
        """Raw pixels: encoding them is left to the viewer's process. Both happen between two frames."""
        loop = self._service.loop
        loop.wait_for_gap()
        sight = loop.sight
        if sight is None or sight.serial == after:
            return Reply({})
        plates = [
            dataclasses.asdict(plate) | ({} if loop.pipeline.in_zone(plate, sight.frame) else _NO_TEXT)
            for plate in sight.plates
        ]
        height, width = sight.frame.pixels.shape
        age_s = time.monotonic() - sight.frame.exposed_at
        message = {"serial": sight.serial, "width": width, "height": height, "age_s": age_s, "plates": plates}
        return Reply(message, np.ascontiguousarray(sight.frame.pixels).data)

    def latency(self) -> Reply:
        return Reply({"timings": self._service.loop.pipeline.timings.export()})

    def pulse(self, origin: Any, output: Any = None) -> Reply:
        loop, asked_at, origin = self._service.loop, time.monotonic(), _text("origin", origin)
        settled = loop.call(lambda: loop.pulse(origin, asked_at, None if output is None else _text("output", output)))
        return Reply({"deliveries": [dataclasses.asdict(delivery) for delivery in settled.result(REQUEST_WAIT_S)]})

    def reload(self, origin: Any) -> Reply:
        self._service.reload(_text("origin", origin))
        return Reply({})

    def zone(self, origin: Any, zone: Any = None, approach: Any = None) -> Reply:
        self._service.draw(_text("origin", origin), zone, approach)
        return Reply({})

    def clock(self, origin: Any, time: Any) -> Reply:
        service, origin = self._service, _text("origin", origin)
        if type(time) not in (int, float):
            raise LpedgeError("time must be a number of seconds since 1970.")
        before = service.clock.current
        service.clock.set_by_hand(time)
        step_s = round(service.clock.current.offset - before.offset)
        service.health.note("clock", f"set by hand, a step of {step_s:+} s", origin)
        service.health.set("clock", None, quietly=True)
        return Reply({})

    def erase(self, plate: Any) -> Reply:
        self._service.health.writer.erase(_text("plate", plate))
        if outputs := self._service.loop.outputs:
            outputs.erase_plate(plate)
        return Reply({})

    def publish_snapshot(self) -> None:
        """Answer the broker's request for a picture of the zone. An old picture would mislead, so none is sent."""
        loop = self._service.loop
        sight, outputs, zone = loop.sight, loop.outputs, loop.pipeline.settings.zone
        if sight and outputs and time.monotonic() - sight.frame.exposed_at < STALE_PICTURE_S:
            outputs.publish_snapshot(Snapshot(sight.frame.pixels, zone.corners if zone else None).jpeg())

    def state(self) -> Message:
        """Fit for JSON, and free of plates and passwords, as it is also published."""
        service = self._service
        loop, health, time_of_day = service.loop, service.health, service.clock.current
        settings, outputs, problems = loop.pipeline.settings, loop.outputs, health.problems
        why_not_armed = self._why_not_armed()
        return {
            "summary": "; ".join(
                [f"not armed: {why_not_armed}" if why_not_armed else "armed"]
                + [f"{part}: {text}" for part, text in problems.items()]
            ),
            "healthy": not problems,
            "armed": why_not_armed is None,
            "why_not_armed": why_not_armed,
            "problems": problems,
            "warnings": health.warnings,
            "alarms": health.alarms.copy(),
            "mode": settings.mode,
            "zone": write_zone(settings.zone),
            "approach": write_approach(settings.approach),
            "drawn": service.drawn.keys,
            "camera": self._camera(),
            "outputs": [dataclasses.asdict(status) for status in outputs.status()] if outputs else [],
            "loop": outputs.loop if outputs else None,
            "clock": {"time": time_of_day.now(), "trusted": time_of_day.trusted, "source": time_of_day.source},
            "log_dropped": health.writer.dropped,
            "uptime_s": round(time.monotonic() - service.started_at, 3),
            **health.readings,
            **dataclasses.asdict(machine.usage()),
        }

    def _camera(self) -> Message:
        loop = self._service.loop
        source, sight = loop.source, loop.sight
        return {
            "name": self._service.config.camera.name,
            "live": source.live,
            "from_receipt": source.from_receipt,
            "fault": source.fault,
            "size": sight.frame.pixels.shape[::-1] if sight else None,
            "age_s": round(time.monotonic() - sight.frame.exposed_at, 3) if sight else None,
            **loop.counts,
            **source.details(),
        }

    def _why_not_armed(self) -> str | None:
        config, settings = self._service.config, self._service.loop.pipeline.settings
        if settings.zone is None:
            return "the zone is not set"
        if settings.mode == "report":
            return 'the mode is "report", so lpedge itself opens nothing'
        if not config.serial and (config.mqtt is None or config.mqtt.send_opens is False):
            return "no output is set up to open a gate"
        return None


def _text(name: str, value: Any) -> str:
    if not (isinstance(value, str) and value.isprintable() and 0 < len(value) <= LONGEST_TEXT):
        raise LpedgeError(f"{name} must be one line of 1 to {LONGEST_TEXT} characters.")
    return value
