"""Measures the whole service, in a process of its own, with the real recognizer and a relay board on a pty.

python -m benchmarks.service [latency] [bend] [viewers] [idle] [start] [soak]
"""

import contextlib
import itertools
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import click

from lpedge.camera import Source
from lpedge.camera.playback import Playback
from lpedge.camera.simulated import STOP_LINE, Passage, SimulatedLane, Waypoint, arrives, in_turn
from lpedge.camera.simulated.script import FAR, PAST
from lpedge.errors import LpedgeError
from lpedge.lane import Thresholds
from lpedge.plate_text import comparable
from lpedge.records import Frame, Image
from lpedge.service import machine
from lpedge.service.client import Client
from lpedge.service.config import VisionSettings, load_config
from lpedge.service.latency import Summary
from lpedge.service.pipeline import Step
from lpedge.service.search import make_recognizer
from lpedge.service.service import Service
from lpedge.store import Entry, PlateList
from tests.outputs.broker import Broker
from tests.outputs.cable import LCUS_OFF, LCUS_ON, Cable

FPS = 30
VIEWERS, VIEWS_A_SECOND = 3, 10
LIST_SIZE = 1000
SETTLING_S = 3.0
SOAK_SAMPLES = 50


def plate_number(index: int) -> str:
    letters = "ABCEFHKMNPRTUVWXY"
    pick = [letters[(index * step + step) % len(letters)] for step in (3, 5, 7, 11, 13)]
    return f"{pick[0]}{pick[1]}{index % 89 + 10} {''.join(pick[2:])}"


def traffic(vehicles: int, bend: bool = False) -> SimulatedLane:
    """Listed cars at night. Half brake to the stop line, and half drive through at 22 km/h.

    They come into view 10 m away and head for the gate or, round the `bend`, first drive across the picture.
    """
    start = FAR if bend else 10
    braking = (Waypoint(0, start), Waypoint(3, STOP_LINE, stopped=True), Waypoint(5.5, PAST))
    routes = itertools.cycle([braking, (Waypoint(0, start), Waypoint((start - PAST) / 6, PAST))])
    script = (Passage(plate_number(index), next(routes)) for index in range(vehicles))
    return SimulatedLane(in_turn(script, gap=0.3), fps=FPS)


@dataclass
class Site:
    path: Path
    relay: Cable
    client: Client


@contextlib.contextmanager
def site() -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as name, Cable(Path(name, "relay")) as relay, Broker(Path(name)) as broker:
        path = Path(name, "lpedge.toml")
        path.write_text(
            f'state_dir = "."\n[camera]\nsource = "simulated"\n[mqtt]\nurl = "{broker.url}"\n'
            f'[[serial]]\nport = "{relay.port}"\nprotocol = "lcus"\npulse = 0.1\n'
        )
        PlateList(path.parent).add({Entry(plate_number(index)) for index in range(LIST_SIZE)}, origin="benchmark")
        yield Site(path, relay, Client(path.parent))


@contextlib.contextmanager
def elsewhere() -> Iterator[ProcessPoolExecutor]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def serve(path: Path, source: Source, on_step: Callable[[Step], None], paced: bool = True) -> None:
    Service(load_config(path), source=source, paced=paced, on_step=on_step).run()


@dataclass
class Drive:
    openings: list[tuple[int, float]] = field(default_factory=list)  # the deciding frame's number and exposure
    frames_ms: list[float] = field(default_factory=list)  # from exposure to outcome, for each frame with a plate


def drive(path: Path, vehicles: int, bend: bool = False) -> Drive:
    seen = Drive()

    def watch(step: Step) -> None:
        seen.openings += [(step.frame.number, opening.exposed_at) for opening in step.outcome.openings]
        if step.plates:
            seen.frames_ms.append(1000 * (time.monotonic() - step.frame.exposed_at))

    serve(path, traffic(vehicles, bend).play(), watch)
    return seen


def first_readable(lane: SimulatedLane, index: int, recognize: Callable) -> int:
    """Found afterwards from every frame, so that one which the service dropped or passed over counts against it."""
    passage = lane.script[index]
    for number in itertools.count(int(passage.start * FPS)):
        if any(plate.visible and plate.approaching for plate in lane.truth(number)) and any(
            comparable(plate.text or "") == comparable(passage.text) and plate.confidence >= Thresholds().confidence
            for plate in recognize(lane.frame(number).pixels)
        ):
            return number
        if number > passage.end * FPS:
            raise LpedgeError(f"vehicle {index} had a pulse, but is not readable in any frame")


def view(client: Client, done: threading.Event) -> None:
    while not done.wait(1 / VIEWS_A_SECOND):
        with contextlib.suppress(LpedgeError):
            client.frame()


def latency(vehicles: int, viewers: int = 0, bend: bool = False) -> None:
    done = threading.Event()
    with site() as place, elsewhere() as pool:
        for _ in range(viewers):
            threading.Thread(target=view, args=(place.client, done), daemon=True).start()
        seen = pool.submit(drive, place.path, vehicles, bend).result()
        done.set()
    arrivals = [at for at, data in place.relay.chunks if LCUS_ON in data]
    click.echo(f"{viewers} viewers: {len(arrivals)} pulses for {vehicles} listed vehicles")
    if not arrivals:
        return
    lane, recognize = traffic(vehicles, bend), make_recognizer(VisionSettings()).recognize
    to_byte, from_readable = [], []
    for (number, exposed_at), arrived_at in zip(seen.openings, arrivals, strict=True):
        index = max(index for index, passage in enumerate(lane.script) if passage.start <= number / FPS)
        to_byte.append(1000 * (arrived_at - exposed_at))
        from_readable.append(to_byte[-1] + 1000 * (number - first_readable(lane, index, recognize)) / FPS)
    for name, milliseconds in (
        ("any frame with a plate, to its outcome", seen.frames_ms),
        ("deciding frame to the byte at the far end (p99 <= 10)", to_byte),
        ("first readable frame to that byte (p95 <= 300)", from_readable),
    ):
        click.echo(f"  {name:56}{Summary.of(milliseconds)}")


class EmptyLane:
    """Noisy frames drawn beforehand, so that no decoding or drawing is counted."""

    fps, number = FPS, -1

    def __init__(self, seconds: float) -> None:
        lane = SimulatedLane((), seconds=1)
        self._pictures = [lane.frame(number).pixels for number in range(17)]
        self.length = round(seconds * FPS)

    def advance(self) -> float | None:
        self.number += 1
        return self.number / FPS if self.number < self.length else None

    def picture(self) -> Image:
        return self._pictures[self.number % len(self._pictures)]

    def close(self) -> None:
        pass


def idle_share(path: Path, seconds: float) -> float:
    marks = []

    def watch(step: Step) -> None:
        if step.frame.number >= SETTLING_S * FPS:
            marks[1:] = [(time.process_time(), time.monotonic())]

    serve(path, Playback("empty lane", EmptyLane(SETTLING_S + seconds)), watch)
    (cpu_before, began), (cpu_after, ended) = marks
    return (cpu_after - cpu_before) / (ended - began)


def idle(seconds: float) -> None:
    with site() as place, elsewhere() as pool:
        share = pool.submit(idle_share, place.path, seconds).result()
    click.echo(f"empty lane with sensor noise: {share:.2%} of one core (under 3%)")


def start(runs: int, seconds: float) -> None:
    """The real command, from its launch to READY=1; then its peak memory with traffic; then `lpedge gate off`."""
    to_ready, to_off = [], []
    for run in range(runs):
        with site() as place, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.bind(str(place.path.with_name("notify")))
            systemd.settimeout(60)
            lpedge, options = [sys.executable, "-m", "lpedge"], ["--config", str(place.path)]
            environment = os.environ | {"NOTIFY_SOCKET": systemd.getsockname()}
            began = time.monotonic()
            with subprocess.Popen([*lpedge, "run", *options], env=environment, stderr=subprocess.DEVNULL) as process:
                try:
                    while systemd.recv(1000) != b"READY=1":
                        pass
                    to_ready.append(time.monotonic() - began)
                    if run == 0:
                        time.sleep(seconds)
                        peak_mb = megabytes(process.pid, "VmHWM")
                finally:
                    process.kill()
            began = time.monotonic()
            subprocess.run([*lpedge, "gate", "off", *options], check=True)
            to_off.append(next(at for at, data in place.relay.chunks if at > began and LCUS_OFF in data) - began)
    click.echo(f"ready after {statistics.median(to_ready):.2f} s, at worst {max(to_ready):.2f} s (within 2 s)")
    click.echo(f"peak resident memory, drawing of the lane included: {peak_mb:.1f} MB (under 120)")
    click.echo(
        f"`lpedge gate off` reaches the relay after {statistics.median(to_off):.2f} s, at worst {max(to_off):.2f} s"
    )


class Unpaced(Source):
    name = "simulated"

    def __init__(self, frames: Iterator[Frame]) -> None:
        self._frames = frames

    def read(self, timeout: float) -> Frame | None:
        frame = next(self._frames, None)
        self.ended = frame is None
        return frame

    def close(self) -> None:
        self.ended = True


def megabytes(process: int | str, *fields: str) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return sum(int(status[name].split()[0]) for name in fields) * 1024 / 1e6


def soak_usage(path: Path, frames: int) -> list[tuple[float, int]]:
    """Megabytes and descriptors, with a vehicle every 25 s or so, every fourth of them a stranger.

    Pages of files are left out: the system takes them back as it likes, which would hide a leak.
    """
    plates = ["ZZ9 PZA" if index % 4 == 3 else plate_number(index) for index in range(12)]
    lane = SimulatedLane(in_turn(map(arrives, plates), gap=18), fps=FPS, loop=True)
    samples = []

    def watch(step: Step) -> None:
        if step.frame.number % max(1, frames // SOAK_SAMPLES) == 0:
            samples.append((megabytes("self", "RssAnon", "RssShmem", "VmSwap"), machine.usage().descriptors))

    serve(path, Unpaced(itertools.islice(lane.frames(time.monotonic()), frames)), watch, paced=False)
    return samples


def soak(frames: int) -> None:
    with site() as place, elsewhere() as pool:
        samples = pool.submit(soak_usage, place.path, frames).result()
    # The log's file is open only while it is written, so the least of a few samples is what stays.
    early, late = samples[2:7], samples[-5:]
    before, after = (statistics.median(size for size, _ in part) for part in (early, late))
    leaked = min(count for _, count in late) - min(count for _, count in early)
    click.echo(
        f"{frames} frames, {place.relay.received.count(LCUS_ON)} pulses: {before:.1f} MB of its own at first, "
        f"{after - before:+.1f} MB by the end (under 5); {leaked} descriptors leaked"
    )


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(["latency", "bend", "viewers", "idle", "start", "soak"]))
@click.option("--vehicles", default=100, help="For latency, bend and viewers; each takes 5 s.")
@click.option("--seconds", default=30.0, help="For idle CPU and for peak memory.")
@click.option("--frames", default=500_000, help="For the soak.")
def main(parts: tuple[str, ...], vehicles: int, seconds: float, frames: int) -> None:
    """All at 1280x720 and 30 frames a second. Times are in milliseconds, and targets in brackets."""
    measures = {
        "latency": lambda: latency(vehicles),
        "bend": lambda: latency(vehicles, bend=True),
        "viewers": lambda: latency(vehicles, VIEWERS),
        "idle": lambda: idle(seconds),
        "start": lambda: start(5, seconds),
        "soak": lambda: soak(frames),
    }
    for part in parts or measures:
        measures[part]()


if __name__ == "__main__":
    main()
