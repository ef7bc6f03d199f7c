"""A test pulse while the service is stopped, as it is when an installer first wires the relay."""

import contextlib
import dataclasses
import queue
import tempfile
import time
from pathlib import Path

from lpedge.outputs import Delivery, Outputs, Report
from lpedge.service.clock import Clock
from lpedge.service.config import Config
from lpedge.service.files import sole_use_of
from lpedge.service.health import Health
from lpedge.service.wire import Message

CONNECT_S = 5.0  # beside any boot_delay


def lone_pulse(config: Config, origin: str, output: str | None) -> list[Message]:
    """Like `Client.pulse`, but opening the outputs itself."""
    reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
    with contextlib.ExitStack() as stack:
        stack.enter_context(sole_use_of(config.state_dir))
        writer = stack.enter_context(contextlib.closing(Health(config, Clock(config.state_dir)))).writer
        # Not the real outbox: run with sudo, this would leave files there that the service could not change.
        no_outbox = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lpedge-")))
        outputs = Outputs(config.serial, config.mqtt, no_outbox, reports.put)
        outputs.start()
        stack.callback(outputs.stop)

        give_up_at = time.monotonic() + CONNECT_S + max((port.boot_delay for port in config.serial), default=0)
        while time.monotonic() < give_up_at and not all(each.connected or each.fault for each in outputs.status()):
            time.sleep(0.02)
        opening, names = outputs.pulse(output, deadline=config.lane.deadline)
        writer.note("manual", f"pulse on {', '.join(names)}", origin=origin, id=opening.id)

        deliveries: list[Delivery] = []
        while len(deliveries) < len(names):
            if isinstance(report := reports.get(), Delivery):
                deliveries.append(report)
                writer.output(opening.id, report.output, report.outcome, report.detail)
        if any(delivery.left_box for delivery in deliveries):
            time.sleep(config.longest_pulse_s)  # stopping would cut it short
    return [dataclasses.asdict(delivery) for delivery in deliveries]
