"""Times frames of every size and layout, the worst frames that could be made, and the `detect` command.

python -m benchmarks.sizes DATA [frames] [worst] [camera] [detect]
"""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks.photos import BENCHMARK, PLATE_FREE, labels_of
from lpedge import Recognizer
from lpedge.camera.files import read_image
from lpedge.records import Image
from lpedge.vision.labels import Label

SIZES = ((320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160))
USUAL = WIDTH, HEIGHT = 1280, 720
ONLY_DECODE = """
import sys, cv2, lpedge.camera.files
cv2.setNumThreads(1)
for path in sys.argv[1:]:
    lpedge.camera.files.read_image(path, colour=None)
"""
LAYOUTS: dict[str, Callable[[Image], Image]] = {
    "grey": lambda frame: frame,
    "padded rows": lambda frame: np.pad(frame, ((0, 0), (0, 64)))[:, :-64],
    "colour": lambda frame: cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR),
}


def milliseconds(call: Callable[[Image], object], frame: Image) -> float:
    """The best of three, so that another program's turn on the core does not count."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        call(frame)
        times.append(time.perf_counter() - started)
    return 1000 * min(times)


def usual_photos(data: Path) -> list[tuple[Label, Image]]:
    photos = ((label, read_image(label.image)) for label in labels_of(data, BENCHMARK, "all"))
    return [(label, photo) for label, photo in photos if photo.shape == (HEIGHT, WIDTH)]


def around_plate(label: Label, photo: Image, width: int, height: int, plate_width: float) -> Image:
    x, y, box_width, box_height = label.plates[0].box
    scale = plate_width / box_width
    warp = [[scale, 0, width / 2 - scale * (x + box_width / 2)], [0, scale, height / 2 - scale * (y + box_height / 2)]]
    return cv2.warpAffine(photo, np.array(warp), (width, height), borderMode=cv2.BORDER_REPLICATE)


def by_size(data: Path) -> None:
    recognizer, photos = Recognizer(), usual_photos(data)[::3]
    click.echo(f"{'median ms of locate, recognize':32}" + "".join(f"{name:>16}" for name in LAYOUTS))
    for width, height in SIZES:
        frames = [around_plate(*photo, width, height, max(80, width / 12)) for photo in photos]
        cells = [
            statistics.median(milliseconds(call, laid_out(frame)) for frame in frames)
            for laid_out in LAYOUTS.values()
            for call in (recognizer.locate, recognizer.recognize)
        ]
        click.echo(f"{f'{width}x{height}':32}" + "".join(f"{cell:8.2f}" for cell in cells))


def hard_frames(data: Path, photos: list[tuple[Label, Image]]) -> Iterator[tuple[str, Image]]:
    random = np.random.default_rng(0)
    rows, columns = np.indices((HEIGHT, WIDTH))
    for grain in (1, 2, 3, 5, 8):
        stones = random.integers(0, 256, (HEIGHT // grain, WIDTH // grain), np.uint8)
        yield "noise" if grain == 1 else "gravel", cv2.resize(stones, USUAL, interpolation=cv2.INTER_CUBIC)
    for pitch in (3, 5, 9, 16):
        yield "a fence", np.uint8(columns // pitch % 2 * 200)
        yield "a fence", np.uint8(columns // pitch % 2 * (rows // (4 * pitch) % 2) * 200)
        yield "a fence", np.uint8((columns + rows) // pitch % 2 * ((columns - rows) // pitch % 2) * 200)
    for across, down in ((3, 2), (5, 4), (10, 9)):
        width, height = WIDTH // across, HEIGHT // down
        for first in range(0, 30, 3):
            tiles = [
                around_plate(*photos[(first + number) % len(photos)], width, height, min(120, 0.7 * width))
                for number in range(across * down)
            ]
            wall = np.block([tiles[row * across : (row + 1) * across] for row in range(down)])
            yield "a wall of plates", cv2.resize(wall, USUAL)
    for label in labels_of(data, PLATE_FREE, "all"):
        yield "plate-free photos", cv2.resize(read_image(label.image), USUAL)
    for _, photo in photos:
        yield "the benchmark's photos", photo


def worst(data: Path) -> None:
    recognizer, photos = Recognizer(), usual_photos(data)
    calls = recognizer.locate, recognizer.recognize
    names, frames = zip(*hard_frames(data, photos), strict=True)
    # The largest of hundreds of times would be the machine's worst moment, so each is the least of three passes.
    least = np.min([[[milliseconds(call, frame) for call in calls] for frame in frames] for _ in range(3)], axis=0)
    medians = np.median(least[-len(photos) :], axis=0)
    longest = {"(the median photo)": medians} | {
        name: least[np.array(names) == name].max(axis=0) for name in dict.fromkeys(names)
    }
    click.echo(f"{'the worst at 1280x720':32}{'locate':>16}{'recognize':>16}")
    for name, times in longest.items():
        click.echo(
            f"{name:32}"
            + "".join(f"{own:8.2f} ms{own / usual:4.1f}x" for own, usual in zip(times, medians, strict=True))
        )


def fixed_camera(data: Path) -> None:
    photos = usual_photos(data)
    halves = [around_plate(*photo, WIDTH // 2, HEIGHT, 140) for photo in photos]
    scenes = [around_plate(*photo, *USUAL, 140) for photo in photos], [*map(np.hstack, pairwise(halves))]
    variants = {
        "defaults": Recognizer(),
        "narrowest = 96": Recognizer(parameters={"narrowest": 96}),
        "a second core": Recognizer(second_core=True),
    }
    medians = [
        np.median([[milliseconds(each.recognize, frame) for each in variants.values()] for frame in frames], axis=0)
        for frames in scenes
    ]
    click.echo(f"{'median ms of recognize':32}{'one plate':>16}{'two plates':>16}")
    for name, one, two in zip(variants, *medians, strict=True):
        click.echo(f"{name:32}{one:16.2f}{two:16.2f}")


def run_python(*arguments: str | Path) -> tuple[float, float]:
    """Seconds on the clock, and of processor time."""
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def detect(data: Path) -> None:
    images, command = (
        [label.image for label in labels_of(data, BENCHMARK, "all")] * 4,
        ("-m", "lpedge", "detect", "--json"),
    )
    click.echo(f"detect, one photo: {statistics.median(run_python(*command, image)[0] for image in images[:9]):.2f} s")
    seconds, busy = run_python(*command, *[data / name / "images" for name in BENCHMARK] * 4)
    _, decoding = run_python("-c", ONLY_DECODE, *images)
    click.echo(
        f"detect, {len(images)} photos: {seconds:.1f} s, on {busy / seconds:.1f} of {len(os.sched_getaffinity(0))} "
        f"cores; decoding alone takes {decoding / busy:.0%} of its processor time"
    )


PARTS = {"frames": by_size, "worst": worst, "camera": fixed_camera, "detect": detect}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(data: Path, parts: tuple[str, ...]) -> None:
    cv2.setNumThreads(1)
    for part in parts or PARTS:
        PARTS[part](data)
        click.echo()


if __name__ == "__main__":
    main()
