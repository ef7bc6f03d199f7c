"""Shows what the refiner and the entropy ranking earn on the benchmark photos.

python -m benchmarks.stages DATA
"""

import statistics
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks.photos import BENCHMARK, labels_of
from lpedge import Recognizer
from lpedge.camera.files import read_image
from lpedge.records import Box, Image
from lpedge.vision import cascade
from lpedge.vision.evaluation import Score, overlap, table
from lpedge.vision.geometry import Outline
from lpedge.vision.profile import Profile
from lpedge.vision.pyramid import Pyramid

BUDGETS = (0, 50, 100, 400, 1000)
DISTURBANCE = 0.15


def refiner_alone(photos: list[tuple[Image, Box]]) -> tuple[float, float]:
    """Mean overlap before and after, from true boxes shifted and scaled at random, each way on its own."""
    locator, rng = cascade.Locator(cascade.Settings(), None, 0), np.random.default_rng(0)
    before, after = [], []
    for frame, box in photos:
        octaves, true = Pyramid().build(frame), Outline.of_box(box)
        for right, lower, wider, taller in rng.uniform(-DISTURBANCE, DISTURBANCE, (5, 4)).tolist():
            start = Outline(true.at(right, lower), true.along * (1 + wider), true.down * (1 + taller))
            before.append(overlap(start.box, box))
            after.append(overlap(locator.examine(octaves, start, Profile()).outline.box, box))
    return statistics.fmean(before), statistics.fmean(after)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    cv2.setNumThreads(1)
    photos = [(label, read_image(label.image)) for label in labels_of(data, BENCHMARK, "all")]
    variants = {f"budget {budget}": Recognizer(budget=budget) for budget in BUDGETS}
    for peaks in (cascade.Settings.peaks, 2):
        for name, weight in (("with", 1), ("without", 0)):
            variants[f"{peaks} peaks, {name} entropy"] = Recognizer(
                parameters={"peaks": peaks, "entropy_weight": weight}
            )
    scores = {name: Score() for name in variants}
    for name, recognizer in variants.items():
        for label, frame in photos:
            scores[name].add_photo(recognizer, label, frame)
    click.echo(table(list(scores.items())))
    before, after = refiner_alone([(frame, label.plates[0].box) for label, frame in photos])
    click.echo(
        f"refiner alone, from true boxes disturbed by up to {DISTURBANCE:.0%}: overlap {before:.3f} to {after:.3f}"
    )


if __name__ == "__main__":
    main()
