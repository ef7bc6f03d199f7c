"""`lpedge demo`: a simulated lane, the real service, and a stand-in gate."""

import contextlib
import queue
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

import click

from lpedge.camera.simulated import SimulatedLane, arrives, departs, in_turn, passes
from lpedge.errors import LpedgeError
from lpedge.outputs.stand_in import Pulse
from lpedge.plate_text import comparable
from lpedge.records import Event
from lpedge.service.config import make_config
from lpedge.service.pictures import check_picture_path, save_picture
from lpedge.service.pipeline import Step
from lpedge.service.rehearsal import rehearsal, running
from lpedge.service.service import Service
from lpedge.store import Entry, PlateList
from lpedge.vision.drawing import annotate

RESIDENT, STRANGER, LEAVER, COURIER = SCRIPT = in_turn(
    [arrives("KT19 RXA", wait=0.5), arrives("KT19 RXE", wait=0.5), departs("GF57 ZPD"), passes("WY 6305 C")], gap=0.3
)
LISTED = (
    Entry(RESIDENT.text, label="resident"),
    Entry(LEAVER.text, label="leaver"),
    Entry(COURIER.text, label="courier"),
)
TAIL_S = 2.0  # of empty lane, in which the last passage ends


@click.command("demo")
@click.option(
    "--picture",
    type=click.Path(dir_okay=False, path_type=Path),
    default="lpedge-demo.jpg",
    show_default=True,
    help="Where to save the annotated picture.",
)
@click.option("--day", is_flag=True, help="Daylight instead of an infrared night.")
def command(picture: Path, day: bool) -> None:
    """Watch four cars come to a simulated gate. It needs no camera, relay or configuration."""
    check_picture_path(picture)
    lane = SimulatedLane(SCRIPT, night=not day, seconds=SCRIPT[-1].end + TAIL_S)
    click.echo(
        f"A simulated lane, {lane.seconds:.0f} s in real time. Listed: {', '.join(entry.plate for entry in LISTED)}.\n"
        "A resident arrives, then a stranger one letter away; a listed car leaves; a courier drives through.\n"
    )
    news: queue.SimpleQueue[Step | Pulse] = queue.SimpleQueue()
    with rehearsal(make_config({"camera": {"source": "simulated"}}), news.put) as config:
        PlateList(config.state_dir).add(LISTED, origin="demo")
        service = Service(config, source=lane.play(), on_step=news.put)
        with running(service) as run:
            opened_for, best = _narrate(_until_done(news, run))
    if best:
        save_picture(picture, annotate(best.frame.pixels, best.plates or ()))
        click.echo(f"\nSaved {picture}.")
    expected = [RESIDENT.text, COURIER.text]
    if list(map(comparable, opened_for)) != list(map(comparable, expected)):
        raise LpedgeError(f"The gate should have opened for {expected}, but opened for {opened_for}.")


def _until_done(news: "queue.SimpleQueue[Step | Pulse]", run: Future[None]) -> Iterator[Step | Pulse]:
    while not (run.done() and news.empty()):
        with contextlib.suppress(queue.Empty):
            yield news.get(timeout=0.1)


def _narrate(news: Iterator[Step | Pulse]) -> tuple[list[str], Step | None]:
    """Print each decision and each pulse. Returns the plates opened for, and the frame with the best view of one."""
    exposures: list[float] = []
    pulses: list[Pulse] = []
    told, best = 0, None
    for item in news:
        if isinstance(item, Pulse):
            pulses.append(item)
        else:
            exposures += (opening.exposed_at for opening in item.outcome.openings)
            for event in item.outcome.events:
                click.echo(_describe(event))
            if _clearness(item) > (_clearness(best) if best else 0):
                best = item
        # The gate can hear of an opening before this thread does.
        for pulse, exposed_at in list(zip(pulses, exposures, strict=False))[told:]:
            click.echo(f"{'':12}the gate opens, {1000 * (pulse.at - exposed_at):.1f} ms after the exposure")
            told += 1
    return [pulse.plate for pulse in pulses], best


def _describe(event: Event) -> str:
    reason = event.reason.replace("_", " ")
    return f"{event.plate or 'unread':12}{event.decision:9}{reason:16}decided in {event.latency_ms:.1f} ms"


def _clearness(step: Step) -> float:
    """Highest for a large, surely read plate with enough room around it to show its car."""
    height, width = step.frame.pixels.shape
    best = 0.0
    for plate in step.plates or ():
        x, y, across, down = plate.box
        best = max(best, across * min(x, y, width - x - across, height - y - down) * (plate.confidence or 0) ** 4)
    return best
