"""Times each stage of lpedge, and the whole of it beside two rival systems, with the accuracy of each.

python -m benchmarks.speed [DATA] [--peers DIR --peers-python PYTHON]

All run on one core and take turns photo by photo, so that each meets the same load. Decoding is left out. The whole
calls are timed in CPU time, which other programs disturb least; the stages in wall time. Without DATA the frames are
drawn, and carry no text label.
"""

import contextlib
import json
import os
import pickle
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np
from tqdm import tqdm

from benchmarks.colour_plates import COLOURS, on_drawn_car
from benchmarks.photos import BENCHMARK, PLATE_FREE, labels_of
from lpedge import Recognizer
from lpedge.camera.files import read_image
from lpedge.cli._photos import part_option, recognizer_options
from lpedge.errors import LpedgeError
from lpedge.records import Image
from lpedge.vision.evaluation import Score, table
from lpedge.vision.labels import Label, LabelledPlate, Part

Answer = dict[str, Any]  # boxes, text, locate_ms and recognize_ms
TIMES = ("locate_ms", "recognize_ms")


class Peers(contextlib.AbstractContextManager):
    """The rivals, in a process of their own because they need another OpenCV. It inherits this one's core."""

    def __init__(self, folder: Path, python: Path) -> None:
        command = [python, "-P", Path(__file__).with_name("peer_worker.py"), folder]
        self._worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def answers(self, frame: Image) -> dict[str, Answer]:
        try:
            pickle.dump((frame.shape, frame.tobytes()), self._worker.stdin)
            self._worker.stdin.flush()
            return json.loads(self._worker.stdout.readline())
        except (BrokenPipeError, ValueError) as error:
            raise click.ClickException("the peers stopped; does --peers-python have their requirements?") from error

    def __exit__(self, *_: object) -> None:
        self._worker.communicate()


def peer_options(command: Callable[..., None]) -> Callable[..., None]:
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    python = click.option("--peers-python", type=click.Path(exists=True, path_type=Path), default=sys.executable)
    return click.option("--peers", type=folder, help="The folder of peers.py.")(python(command))


def own_answer(recognizer: Recognizer, frame: Image) -> Answer:
    started = time.thread_time()
    boxes = [plate.box for plate in recognizer.locate(frame)]
    located = time.thread_time()
    plates = recognizer.recognize(frame)
    times = 1000 * (located - started), 1000 * (time.thread_time() - located)
    return {"boxes": boxes, "text": plates[0].text if plates else None, **dict(zip(TIMES, times, strict=True))}


def frames(data: Path | None, part: Part, plate_free: bool) -> Iterator[tuple[Label, Image]]:
    if data:
        labels = labels_of(data, BENCHMARK + PLATE_FREE * plate_free, part)
        yield from ((label, read_image(label.image)) for label in tqdm(labels, leave=False, disable=None))
        return
    random = np.random.default_rng(0)
    for colour in COLOURS * 25:
        scene, box = on_drawn_car(colour, random)
        yield Label(Path(), (LabelledPlate(box, None),), frozenset()), cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)


def record(score: Score, label: Label, answer: Answer) -> None:
    score.images += 1
    score.add_boxes(label, answer["boxes"])
    score.add_text(label, answer["text"])
    if label.plates:  # a photo with nothing to read would flatter every time
        for name in TIMES:
            score.samples[name].append(answer[name])


def report(scores: dict[str, Score], stages: list[dict[str, float]]) -> None:
    print(f"{'stage of recognize':20}{'median ms':>10}{'95% ms':>10}")
    for name in dict.fromkeys(name for seconds in stages for name in seconds):
        times = [1000 * seconds.get(name, 0) for seconds in stages]
        print(f"{name:20}{statistics.median(times):10.3f}{np.percentile(times, 95):10.3f}")
    print("", table(list(scores.items())), "", sep="\n")
    own = scores.pop("lpedge").figures()
    for name, score in scores.items():
        locate, recognize = (score.figures()[measure] / own[measure] for measure in TIMES)
        print(f"lpedge against the {name}: locate {locate:.1f}x as fast, recognize {recognize:.1f}x")


@click.command(help=__doc__)
@click.argument("data", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@peer_options
@click.option("--plate-free/--no-plate-free", default=True, help="Also count false alarms, which takes twice as long.")
@part_option
@recognizer_options
def main(
    recognizer: Recognizer, data: Path | None, peers: Path | None, peers_python: Path, plate_free: bool, part: Part
) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    scores: dict[str, Score] = defaultdict(Score)
    stages = []
    with Peers(peers, peers_python) if peers else contextlib.nullcontext() as rivals:
        for label, frame in frames(data, part, plate_free):
            answers = rivals.answers(frame) if rivals else {}
            answers["lpedge"] = own_answer(recognizer, frame)
            for name, answer in answers.items():
                record(scores[name], label, answer)
            if label.plates:
                stages.append(dict(recognizer.profile.seconds))
    report(scores, stages)


if __name__ == "__main__":
    try:
        main()
    except LpedgeError as error:
        sys.exit(f"Error: {error}")
