"""Times the web page through the real `lpedge web`, and what its viewers cost the gate.

python -m benchmarks.web [pages] [viewers]
"""

import contextlib
import http.client
import itertools
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from multiprocessing.synchronize import Event
from pathlib import Path

import click

from benchmarks.plate_list import DATE, EVENT_EVERY, fill_log, make_plates
from benchmarks.service import FPS, Site, plate_number, serve, site
from lpedge.camera.playback import Playback
from lpedge.camera.simulated import SimulatedLane, passes
from lpedge.records import Image
from lpedge.service import machine
from lpedge.service.latency import Summary
from lpedge.service.pipeline import Step
from lpedge.store import Entry, PlateList, Snapshot
from lpedge.store.log_file import LogFile
from lpedge.web.password import Password
from tests.web.support import free_port

PASSWORD = "a benchmark"
REPEATS = 5
VIEWERS = 3
NICENESS = 10  # of the server, as in its systemd unit
TURN_S = 2.0  # with viewers, then without, and so on, so that both meet the same load
# What an open Aim page asks for, and how often in seconds.
POLLS = {"/aim/live": 0.125, "/gate": 2.0, "/aim/lane": 3.0}


class Browser:
    """Signed in, on one kept connection."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        self._connection.request("POST", "/login", f"password={PASSWORD}", form)
        with self._connection.getresponse() as response:
            response.read()
            self._cookie = {"Cookie": response.headers["Set-Cookie"].partition(";")[0]}

    def get(self, path: str) -> bytes:
        self._connection.request("GET", path, headers=self._cookie)
        with self._connection.getresponse() as response:
            if response.status != 200:
                raise click.ClickException(f"{path}: {response.status}")
            return response.read()


@contextlib.contextmanager
def web_server(place: Site, niceness: int = 0) -> Iterator[tuple[int, int]]:
    """Its port and process."""
    port = free_port()
    with place.path.open("a") as file:
        file.write(f'[web]\nlisten = "127.0.0.1:{port}"\n[access]\ntimezone = "UTC"\n')
    Password(place.path.parent).set(PASSWORD)
    command = ["nice", f"-n{niceness}", sys.executable, "-m", "lpedge", "web", "--config", place.path]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            if not (line := process.stderr.readline()).startswith(b"Serving"):
                raise click.ClickException(line.decode())
            yield port, process.pid
        finally:
            process.terminate()


class Convoy:
    """One listed car after another, drawn beforehand so that drawing does not disturb the timings."""

    fps, number, length = FPS, -1, 0

    def __init__(self, done: Event) -> None:
        lane = SimulatedLane([passes(plate_number(0), speed=6)], fps=FPS, seconds=4)
        self._pictures, self._done = [frame.pixels for frame in lane.frames()], done

    def advance(self) -> float | None:
        self.number += 1
        return None if self._done.is_set() else self.number / FPS

    def picture(self) -> Image:
        return self._pictures[self.number % len(self._pictures)]

    def close(self) -> None:
        pass


def run_gate(path: Path, running: Event, done: Event, results: multiprocessing.Queue) -> None:
    frames = []

    def watch(step: Step) -> None:
        if step.plates:
            frames.append((step.frame.exposed_at, 1000 * (time.monotonic() - step.frame.exposed_at)))
        if step.outcome.openings:
            running.set()

    serve(path, Playback("convoy", Convoy(done)), watch)
    results.put(frames)


@contextlib.contextmanager
def gate(place: Site) -> Iterator[list[tuple[float, float]]]:
    """The service, from its first opening. Afterwards the list has each exposure, and the ms to its outcome."""
    spawn, frames = multiprocessing.get_context("spawn"), []
    running, done, results = spawn.Event(), spawn.Event(), spawn.Queue()
    process = spawn.Process(target=run_gate, args=(place.path, running, done, results), daemon=True)
    process.start()
    try:
        if not running.wait(60):
            raise click.ClickException("the gate did not open within a minute")
        yield frames
    finally:
        done.set()
        frames += results.get(timeout=30)
        process.join()


def fill(state_dir: Path, plates: list[str], events: int) -> None:
    PlateList(state_dir).add(
        (Entry(plate, label=f"Resident {n}") for n, plate in enumerate(plates)), origin="benchmark"
    )
    fill_log(state_dir, plates, events)
    with LogFile(state_dir).open() as connection:
        jpeg = Snapshot(SimulatedLane().frame(130).pixels).jpeg()
        connection.execute("INSERT INTO snapshots VALUES (1, 0, 'pictured', ?)", (jpeg,))


def addresses(plates: list[str], events: int) -> list[str]:
    first, middle = (f"{datetime.fromtimestamp(DATE + EVENT_EVERY * n, UTC):%F}" for n in (0, events // 2))
    timeline = [
        *(f"plate={text}" for text in (plates[0], "12A", "12", "A", "1", "A*", "ZZZ")),
        *(f"show={name}" for name in ("passage", "granted", "denied", "reported", "manual", "fault", "start")),
        f"since={middle}&until={middle}",
        f"since={first}",
        f"until={middle}&show=denied",
        f"since={first}&show=reported",
        f"since={first}&show=fault",
        f"since={first}&plate=A",
        "plate=A&show=denied",
        "plate=A&show=reported",
        "plate=A&show=fault",
        f"after=0+{events // 2}",
    ]
    listed = [f"q={plates[0]}", "q=12A", "q=resident+9999", "q=nobody", "q=zo%C3%AB", "kind=block", "after=YX+allow"]
    return [
        *("/aim", "/aim/live", "/gate", "/health", "/passages", "/passages/snapshot/pictured"),
        *(f"/passages?{query}" for query in timeline),
        *("/plates", "/plates/changes", "/plates/import", f"/plates/entry?was={plates[0]}&kind=allow"),
        *(f"/plates?{query}" for query in listed),
    ]


def pages(entries: int, events: int) -> None:
    plates = make_plates(entries)
    with site() as place:
        fill(place.path.parent, plates, events)
        with web_server(place) as (port, pid), gate(place):
            click.echo(f"{entries:,} plates and {events:,} events, with traffic at the gate; {REPEATS} requests each")
            click.echo(f"{'milliseconds':52}{'rows':>6}{'median':>8}{'worst':>8}{'server CPU':>12}")
            browser, slowest = Browser(port), (0.0, "")
            for path in addresses(plates, events):
                times, cpu_s = [], machine.usage(pid).cpu_s
                for _ in range(REPEATS):
                    began = time.perf_counter()
                    content = browser.get(path)
                    times.append(1000 * (time.perf_counter() - began))
                cpu_ms = 1000 * (machine.usage(pid).cpu_s - cpu_s) / REPEATS
                rows = len(re.findall(rb'<article|class="entry"', content))
                click.echo(f"{path:52}{rows:6}{statistics.median(times):8.0f}{max(times):8.0f}{cpu_ms:12.0f}")
                slowest = max(slowest, (max(times), path))
            click.echo("slowest request: {:.0f} ms (within 200), {}".format(*slowest))
            click.echo(f"the server's memory: {machine.usage(pid).resident_mb:.0f} MB")


def is_watched(moment: float, began: float) -> bool:
    """Without, with, with, without: every part of a car's passage falls equally often on each side."""
    return int((moment - began) / TURN_S) % 4 in (1, 2)


def view(browser: Browser, began: float, ends: float, pictures: list[int]) -> None:
    os.nice(NICENESS)  # of this thread alone: a real viewer is on another machine
    due = dict.fromkeys(POLLS, 0.0)
    while (now := time.monotonic()) < ends:
        path = min(due, key=due.__getitem__)
        if now < due[path] or not is_watched(now, began):
            time.sleep(max(due[path] - now, 0.01))
            continue
        due[path] = now + POLLS[path]
        if b'"picture"' in (content := browser.get(path)):
            pictures.append(len(content))


def viewers(seconds: float) -> None:
    pictures: list[int] = []
    with site() as place, web_server(place, NICENESS) as (port, pid), gate(place) as frames:
        browsers = [Browser(port) for _ in range(VIEWERS)]
        began, cpu_s = time.monotonic(), machine.usage(pid).cpu_s
        threads = [threading.Thread(target=view, args=(one, began, began + seconds, pictures)) for one in browsers]
        for thread in threads:
            thread.start()
            time.sleep(POLLS["/aim/live"] / VIEWERS)  # people do not open their pages in step
        for thread in threads:
            thread.join()
        cpu_s = machine.usage(pid).cpu_s - cpu_s
    timed = [(is_watched(at, began), milliseconds) for at, milliseconds in frames if began <= at < began + seconds]
    alone, watched = (
        Summary.of(ms for _, ms in group) for _, group in itertools.groupby(sorted(timed), lambda t: t[0])
    )
    click.echo("from the exposure of each frame with a plate to its outcome, in milliseconds")
    click.echo(f"  no viewer: {alone}\n  {VIEWERS} viewers: {watched}")
    click.echo(f"  the viewers add {watched.p99 - alone.p99:+.2f} ms to the p99 (at most 1)")
    click.echo(
        f"each got {len(pictures) / VIEWERS / (seconds / 2):.1f} pictures a second, of "
        f"{statistics.mean(pictures) / 1000:.0f} kB; the server took {cpu_s / (seconds / 2):.0%} of a core meanwhile"
    )


@click.command(context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(["pages", "viewers"]))
@click.option("--entries", default=100_000)
@click.option("--events", default=1_000_000)
@click.option("--seconds", default=96.0, help="For viewers: half with them, and half without.")
def main(parts: tuple[str, ...], entries: int, events: int, seconds: float) -> None:
    """The gate runs at 1280x720 and 30 frames a second. Targets are in brackets."""
    measures = {"pages": lambda: pages(entries, events), "viewers": lambda: viewers(seconds)}
    for part in parts or measures:
        measures[part]()


if __name__ == "__main__":
    main()
