"""Charts found and read against blur, noise, exposure, tilt, yaw and plate width, by degrading the benchmark's photos.

python -m benchmarks.degradation DATA [--peers DIR --peers-python PYTHON] [--plot docs/images/degradation.png]

The peers take a quarter of an hour. With --remember their answers are kept, so that a second run takes a minute.
"""

import contextlib
import dataclasses
import shelve
import zlib
from collections import defaultdict
from collections.abc import Callable
from math import cos, radians, sin
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np
from tqdm import tqdm

from benchmarks.photos import BENCHMARK, labels_of
from benchmarks.speed import Peers, peer_options
from lpedge import Recognizer
from lpedge.camera.files import read_image
from lpedge.cli._photos import part_option
from lpedge.records import Box, Image
from lpedge.vision.evaluation import Score
from lpedge.vision.geometry import Outline
from lpedge.vision.labels import LabelledPlate, Part

Scene = tuple[Image, Box]
Curves = dict[tuple[str, float], dict[str, Score]]  # by axis and level, then by system
_GAMMA = 2.2
_DISTANCE = 12  # plate widths from the camera, which sets how much perspective a yaw brings
_LARGEST = np.array([1280, 720])


def blurred(photo: Image, box: Box, percent: float) -> Scene:
    """Sideways, which mixes neighbouring strokes and so is the worst direction."""
    length = percent / 100 * box[2]
    reach = round(length / 2) + 1
    smear = (length / 2 + 0.5 - abs(np.arange(-reach, reach + 1.0))).clip(0, 1)
    return cv2.filter2D(photo, -1, smear[None] / smear.sum()), box


def noisy(photo: np.ndarray, box: Box, sigma: float) -> Scene:
    noise = np.random.default_rng(0).standard_normal(photo.shape, np.float32)
    return (photo + sigma * noise).round().clip(0, 255).astype(np.uint8), box


def exposed(photo: Image, box: Box, stops: float) -> Scene:
    return noisy(photo * np.float32(2 ** (stops / _GAMMA)), box, 1)


def tilted(photo: Image, box: Box, degrees: float) -> Scene:
    angle = radians(degrees) * _side(box)
    return _about_plate(photo, box, [[cos(angle), -sin(angle), 0], [sin(angle), cos(angle), 0], [0, 0, 1]])


def yawed(photo: Image, box: Box, degrees: float) -> Scene:
    angle = radians(degrees) * _side(box)
    return _about_plate(photo, box, [[cos(angle), 0, 0], [0, 1, 0], [sin(angle) / (_DISTANCE * box[2]), 0, 1]])


def resized(photo: Image, box: Box, width: float) -> Scene:
    """Cut to a camera's frame around the plate if it comes out larger."""
    scale = width / box[2]
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    place, size = np.multiply(box[:2], scale), np.multiply(box[2:], scale)
    left, top = (place + (size - _LARGEST) / 2).clip(0, np.maximum(photo.shape[::-1] - _LARGEST, 0)).astype(int)
    return photo[top : top + _LARGEST[1], left : left + _LARGEST[0]], (*(place - (left, top)), *size)


def _side(box: Box) -> int:
    """Left for half of the photos and right for the rest."""
    return 1 if round(box[0]) % 2 else -1


def _about_plate(photo: Image, box: Box, matrix: list[list[float]]) -> Scene:
    outline = Outline.of_box(box)
    shift = np.array([[1, 0, outline.centre.real], [0, 1, outline.centre.imag], [0, 0, 1]])
    warp = shift @ matrix @ np.linalg.inv(shift)
    corners = cv2.perspectiveTransform(np.array([outline.corners]), warp)[0]
    warped = cv2.warpPerspective(photo, warp, photo.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return warped, (*corners.min(axis=0), *np.ptp(corners, axis=0))


class Axis(NamedTuple):
    degrade: Callable[[Image, Box, float], Scene]
    levels: tuple[float, ...]


AXES = {
    "Motion blur, % of the plate's width": Axis(blurred, (2, 4, 6, 8)),
    "Noise, grey levels": Axis(noisy, (8, 16, 32)),
    "Exposure, stops": Axis(exposed, (-6, -3, 0, 2, 4)),
    "Added tilt, degrees": Axis(tilted, (10, 15, 25)),
    "Added yaw, degrees": Axis(yawed, (30, 45, 60)),
    "Plate width, pixels": Axis(resized, (32, 48, 64, 100, 500)),
}


def measure(data: Path, part: Part, peers_say: Callable[[Image], dict]) -> Curves:
    recognizer, curves = Recognizer(), defaultdict(lambda: defaultdict(Score))
    for label in tqdm(labels_of(data, BENCHMARK, part), leave=False, disable=None):
        photo = read_image(label.image)
        for title, axis in AXES.items():
            for level in axis.levels:
                frame, box = axis.degrade(photo, label.plates[0].box, level)
                moved, plates = (
                    dataclasses.replace(label, plates=(LabelledPlate(box, None),)),
                    recognizer.recognize(frame),
                )
                own = {"boxes": [plate.box for plate in plates], "text": plates[0].text if plates else None}
                for name, answer in ({"lpedge": own} | peers_say(frame)).items():
                    curves[title, level][name].add_boxes(moved, answer["boxes"])
                    curves[title, level][name].add_text(moved, answer["text"])
    return curves


def report(curves: Curves) -> None:
    print(f"{'found, read':44}" + "".join(f"{name:>16}" for name in next(iter(curves.values()))))
    for (title, level), scores in curves.items():
        own, *others = figures = [score.figures() for score in scores.values()]
        behind = [name for name in ("found", "read") if any(other[name] > own[name] for other in others)]
        cells = "".join(f"{row['found']:9.1%}{row['read']:7.1%}" for row in figures)
        print(f"{title:38}{level:6}{cells}", *(f"behind in {name}" for name in behind), sep="  ")


def draw(curves: Curves, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 6), layout="constrained")
    for panel, (title, axis) in zip(figure.subplots(2, 3, sharey=True).flat, AXES.items(), strict=True):
        for number, name in enumerate(curves[title, axis.levels[0]]):
            for kind, style in (("found", "--"), ("read", "o-")):
                shares = [100 * curves[title, level][name].figures()[kind] for level in axis.levels]
                panel.plot(axis.levels, shares, style, color=f"C{number}", markersize=4, label=f"{name}, {kind}")
        panel.set(xlabel=title, xscale="log" if axis.degrade is resized else "linear", ylim=(0, 102))
        panel.set_xticks(axis.levels, map(str, axis.levels))
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    figure.supylabel("Photos, %")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@peer_options
@click.option("--remember", type=click.Path(dir_okay=False), help="Keep the peers' answers in this file.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Save the chart here.")
@part_option
def main(
    data: Path, peers: Path | None, peers_python: Path, remember: str | None, plot: Path | None, part: Part
) -> None:
    with contextlib.ExitStack() as stack:
        rivals = stack.enter_context(Peers(peers, peers_python)) if peers else None
        remembered = stack.enter_context(shelve.open(remember)) if remember else {}

        def peers_say(frame: Image) -> dict:
            key = f"{frame.shape} {zlib.crc32(frame.tobytes())}"
            if rivals and key not in remembered:
                remembered[key] = rivals.answers(frame)
            return remembered[key] if rivals else {}

        curves = measure(data, part, peers_say)
    report(curves)
    if plot:
        draw(curves, plot)


if __name__ == "__main__":
    main()
