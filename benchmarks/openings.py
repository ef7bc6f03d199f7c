"""Counts who gets in: pixels go through the real service, in `list` mode, to a relay board on a pty.

python -m benchmarks.openings photos DATA    each benchmark photo, zoomed into an approach
python -m benchmarks.openings simulated      passages on the simulated lane, whose typeface training never saw
"""

import logging
import random
import string
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks.photos import BENCHMARK, labels_of
from benchmarks.service import Unpaced, serve
from lpedge.camera.files import read_image
from lpedge.camera.simulated import SimulatedLane, arrives, in_turn, passes
from lpedge.plate_text import comparable
from lpedge.records import Box, Event, Frame, Image
from lpedge.service.pipeline import Step
from lpedge.store import Entry, PlateList
from tests.outputs.cable import LCUS_ON, Cable

FPS = 10
CHARACTERS = string.digits + string.ascii_uppercase
LOOK_ALIKES = dict(zip("0DQ1I2Z5S6G8BEFMNUV", "D00I1Z2S5G6B8FENMVU", strict=True))
PATTERNS = ["LLDD LLL", "L DDD LLL", "LLL DDDD", "DLLLDDD", "LL DDDD L", "DDDD LLL", "LL DDD LL", "LLL DDD"]


def drive(frames: Iterable[Frame], listed: Iterable[str]) -> tuple[list[tuple[int, Event]], int]:
    """Every event, with the number of the frame it came with, and how many pulses reached the relay."""
    events: list[tuple[int, Event]] = []

    def watch(step: Step) -> None:
        events.extend((step.frame.number, event) for event in step.outcome.events)
        if step.outcome.openings:  # frames come faster than life, and pulses that overlapped would count as one
            relay.wait_for(LCUS_ON, sum(event.decision == "granted" for _, event in events))
            time.sleep(0.11)

    with tempfile.TemporaryDirectory() as name, Cable(Path(name, "relay")) as relay:
        path = Path(name, "lpedge.toml")
        path.write_text(
            f'state_dir = "."\n[camera]\nsource = "simulated"\n'
            f'[[serial]]\nport = "{relay.port}"\nprotocol = "lcus"\npulse = 0.1\n'
        )
        PlateList(path.parent).add({Entry(plate) for plate in listed}, origin="benchmark")
        serve(path, Unpaced(iter(frames)), watch, paced=False)
    return events, relay.received.count(LCUS_ON)


def neighbours(text: str) -> set[str]:
    """Every plate one changed, dropped or added character away."""
    cuts = [(text[:at], text[at:]) for at in range(len(text) + 1)]
    edits = {head + new + tail[skip:] for head, tail in cuts for new in ["", *CHARACTERS] for skip in (0, 1)}
    return {comparable(edit) for edit in edits} - {text, ""}


def approach(photo: Image, plate: Box) -> Iterator[Frame]:
    """Two seconds in which the picture grows about the plate from 0.8 to 1.2 times its size, with sensor noise."""
    centre, start = (plate[0] + plate[2] / 2, plate[1] + plate[3] / 2), time.monotonic()
    noise = np.random.default_rng(0).normal(0, 2, (len(photo) + 64, photo.shape[1])).round().astype(np.int8)
    for number, zoom in enumerate(np.geomspace(0.8, 1.2, 2 * FPS).tolist()):
        warp = cv2.getRotationMatrix2D(centre, 0, zoom)
        pixels = cv2.warpAffine(photo, warp, photo.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        grain = noise[3 * number : 3 * number + len(photo)]
        yield Frame(cv2.add(pixels, grain, dtype=cv2.CV_8U), start + number / FPS, number)


@click.group(help=__doc__)
def main() -> None:
    logging.disable()  # each run would warn that the clock is not set


@main.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def photos(data: Path) -> None:
    labels, opened, wrong = labels_of(data, BENCHMARK, "all"), 0, []
    for label in labels:
        photo, (text,), box = read_image(label.image), label.texts, label.plates[0].box
        opened += drive(approach(photo, box), [text])[1] > 0
        events, pulses = drive(approach(photo, box), neighbours(text))
        if pulses:
            read = next(event for _, event in events if event.decision == "granted")
            wrong.append(f"  {label.image.relative_to(data)}: {text} read as {read.plate} at {read.confidence:.2f}")
    click.echo(f"true text listed: {opened} of {len(labels)} open ({opened / len(labels):.1%})")
    click.echo("\n".join([f"its neighbours listed: {len(wrong)} open ({len(wrong) / len(labels):.1%})", *wrong]))


def _vehicles(count: int, rng: random.Random) -> tuple[list[str], list[str]]:
    """The plates that drive up, and the list. Every second plate is a stranger one character from a listed one."""
    pick: dict[str, Callable[[], str]] = {
        "L": lambda: rng.choice(string.ascii_uppercase),
        "D": lambda: rng.choice(string.digits),
        " ": lambda: " ",
    }
    plates = ["".join(pick[symbol]() for symbol in rng.choice(PATTERNS)) for _ in range(count)]
    listed = [comparable(plate) for plate in plates]
    for index in range(1, count, 2):
        text = listed[index]
        at = rng.randrange(len(text))
        other = LOOK_ALIKES.get(text[at]) or rng.choice([c for c in CHARACTERS if comparable(c) != text[at]])
        listed[index] = text[:at] + other + text[at + 1 :]
    return plates, listed


@main.command()
@click.option("--passages", default=2000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def simulated(passages: int, seed: int) -> None:
    rng, counts = random.Random(seed), Counter[str]()
    for batch, first in enumerate(range(0, passages, 50)):
        plates, listed = _vehicles(min(50, passages - first), rng)
        script = [arrives(plate, wait=0.5) if rng.random() < 0.5 else passes(plate, speed=4) for plate in plates]
        script = in_turn(replace(passage, dirt=rng.uniform(0, 0.8)) for passage in script)
        lane = SimulatedLane(script, fps=FPS, night=bool(batch % 2), seed=seed * 1000 + batch)
        events, pulses = drive(lane.frames(time.monotonic()), listed)
        starts = [passage.start * FPS for passage in script]
        told = [(int(np.searchsorted(starts, number, "right")) - 1, event) for number, event in events]
        counts["pulses"] += pulses
        for index, passage in enumerate(script):
            own = [event for vehicle, event in told if vehicle == index]
            grants = sum(event.decision == "granted" for event in own)
            kind = "strangers" if index % 2 else "listed"
            counts.update({kind: 1, f"{kind} admitted": int(grants > 0), "double pulses": int(grants > 1)})
            # Such a vehicle would have got in as someone else, had the list held just that text.
            misread = any(
                event.reason in ("listed", "not_listed") and comparable(event.plate) != comparable(passage.text)
                for event in own
            )
            counts["misread with certainty"] += misread
            if misread or grants != (kind == "listed"):
                said = [(event.plate, event.reason, round(event.confidence, 2)) for event in own]
                click.echo(f"  {kind} {passage.text}, dirt {passage.dirt:.1f}, night {lane.night}: {said}")
    click.echo(", ".join(f"{name}: {count}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
