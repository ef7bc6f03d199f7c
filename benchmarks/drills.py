"""Times the nine drills of tests/service/test_drills.py, on the real process with a relay on a pty and mosquitto.

python -m benchmarks.drills [NAME...]

The relay must be off within 1 s of the process dying or the port returning, and the box must have recovered within
10 s of the cause going away. Each drill ends with a car that must get its pulse, and a count of all pulses.
"""

import os
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from lpedge.service.config import load_config
from lpedge.service.service import Service
from tests.outputs.broker import Broker
from tests.outputs.cable import LCUS_OFF, LCUS_ON
from tests.outputs.helpers import wait_until
from tests.service import tags
from tests.service.box import Box, lpedge
from tests.service.tags import FIRST, SECOND, STRANGER
from tests.service.test_drills import scribble_on

OFF_LIMIT_S, RECOVERY_LIMIT_S = 1.0, 10.0
RESTART_S = 1.0  # the unit's RestartSec
OUTAGE_S = 8.0  # long enough for every back-off to reach its longest


class Times(NamedTuple):
    recovery_s: float
    off_s: float | None = None


def until(condition: Callable[[], object], since: float) -> float:
    wait_until(condition, timeout=120)
    return time.monotonic() - since


def until_healthy(box: Box, since: float) -> float:
    return until(lambda: box.client.status()["healthy"], since)


def until_off(box: Box, since: float) -> float:
    def arrivals() -> list[float]:
        return [at for at, data in box.relay.chunks if at > since and LCUS_OFF in data]

    return wait_until(arrivals)[0] - since


def first_car(box: Box) -> None:
    box.tell("arrive", FIRST)
    box.wait_for_pulses(1)


def in_mid_pulse(box: Box) -> None:
    box.configure(serial=[box.port | {"pulse": 2}])
    box.start()
    box.tell("arrive", FIRST)
    box.relay.wait_for(LCUS_ON)


def kill(box: Box) -> Times:
    """With the steps that systemd would take. `make test-systemd` times the real thing."""
    in_mid_pulse(box)
    began = time.monotonic()
    box.process.kill()
    box.process.wait()
    lpedge("gate", "off", "--config", box.path)
    off_s = until_off(box, began)
    time.sleep(RESTART_S)
    box.start()
    return Times(until_healthy(box, began), off_s)


def port_outage(box: Box, begin: Callable[[], None], end: Callable[[], None]) -> Times:
    in_mid_pulse(box)
    begin()
    box.wait_for_problem("output relay")
    time.sleep(OUTAGE_S)
    began = time.monotonic()
    end()
    return Times(until_healthy(box, began), until_off(box, began))


def unplugged(box: Box) -> Times:
    return port_outage(box, box.relay.unplug, box.relay.plug)


def never_drains(box: Box) -> Times:
    return port_outage(box, box.relay.block, box.relay.unblock)


def broker_down(box: Box) -> Times:
    """Recovery is the arrival of the last of 1,001 stored events."""
    broker = box.enter_context(Broker(box.folder, persistent=True))
    listener = broker.subscribe("lpedge/gate1/event", session="keeper")
    broker.stop()
    box.configure(mqtt={"url": broker.url})
    rush = tags.Rush(tags.passages([STRANGER] * 1000, time.monotonic()))
    Service(load_config(box.path), recognizer=tags.TagRecognizer(), source=rush, paced=False).run()
    box.start()
    first_car(box)
    stored = {record.id for record in box.log(at_least=1001)}
    time.sleep(OUTAGE_S)
    began = time.monotonic()
    broker.start()
    recovery_s = until(lambda: len(listener.messages) >= len(stored), began)
    wait_until(lambda: {event["id"] for event in listener.json("event")} == stored)
    return Times(recovery_s)


def camera_hang(box: Box) -> Times:
    box.start()
    first_car(box)
    box.tell("leave")
    box.tell("silence", True)
    box.wait_for_problem("camera")
    time.sleep(OUTAGE_S)
    began = time.monotonic()
    box.tell("silence", False)
    return Times(until_healthy(box, began))


def full_disk(box: Box) -> Times:
    """Recovery includes writing the passage that waited."""
    box.start()
    box.log("start", at_least=1)
    usual = resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    first_car(box)
    box.wait_for_problem("log")
    began = time.monotonic()
    resource.prlimit(box.process.pid, resource.RLIMIT_FSIZE, usual)
    box.log(at_least=1)
    return Times(until_healthy(box, began))


def corrupt_log(box: Box) -> Times:
    """From the damage until the next car is in a new log."""
    box.start()
    box.log("start", at_least=1)
    began = time.monotonic()
    scribble_on(box.state_dir / "events.db")
    first_car(box)
    wait_until(lambda: "log" in box.client.status()["alarms"])
    box.log(at_least=1)
    return Times(until_healthy(box, began))


def corrupt_list(box: Box) -> Times:
    """From the damage until the second copy has taken over, with an alarm."""
    box.start()
    began = time.monotonic()
    scribble_on(box.state_dir / "plates.db")
    wait_until(lambda: "list" in box.client.status()["alarms"])
    times = Times(until_healthy(box, began))
    first_car(box)
    return times


def clock_jump(box: Box) -> Times:
    box.start()
    box.tell("jump", 400 * 86400)
    wait_until(lambda: "clock" in box.client.status()["warnings"])
    first_car(box)
    began = time.monotonic()
    box.tell("synchronise")
    return Times(until(lambda: "clock" not in box.client.status()["warnings"], began))


DRILLS = {
    drill.__name__: drill
    for drill in (
        kill,
        unplugged,
        never_drains,
        broker_down,
        camera_hang,
        full_disk,
        corrupt_log,
        corrupt_list,
        clock_jump,
    )
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(DRILLS)))
def main(names: tuple[str, ...]) -> None:
    click.echo(f"{'drill':14}{'relay off':>10}{'recovery':>10}{'load':>6}")
    missed = False
    for name in names or DRILLS:
        with tempfile.TemporaryDirectory() as folder, Box(Path(folder)) as box:
            times = DRILLS[name](box)
            box.tell("arrive", SECOND)
            box.wait_for_pulses(2)
            box.stop()
        late = (times.off_s or 0) > OFF_LIMIT_S or times.recovery_s > RECOVERY_LIMIT_S
        off = "-" if times.off_s is None else f"{times.off_s:.2f} s"
        click.echo(f"{name:14}{off:>10}{times.recovery_s:8.2f} s{os.getloadavg()[0]:6.1f}{'  TOO SLOW' * late}")
        missed |= late
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
