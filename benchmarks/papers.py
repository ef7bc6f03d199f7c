"""Measures the two papers' methods, and draws Figure 4 of Cao et al.

python -m benchmarks.papers DATA [--plot docs/images/convergence.png]
"""

import statistics
from collections.abc import Iterator
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks import colour_plates
from benchmarks.photos import BENCHMARK, labels_of
from lpedge import Recognizer
from lpedge.camera.files import read_image
from lpedge.cli._photos import part_option
from lpedge.records import Box, Image
from lpedge.vision import mcmc
from lpedge.vision._kernels.box_chain import ONE_NAT, TRACE_COLUMNS
from lpedge.vision.evaluation import HIT, Score, overlap, table
from lpedge.vision.labels import Label, LabelledPlate, Part
from lpedge.vision.profile import Profile
from lpedge.vision.pyramid import Pyramid

STRIP = (275, 73)
AS_PRINTED = {
    "negentropy": {"salience": 0},
    "mcmc": {
        "colour_weight": 1,
        "texture_weight": 1,
        "gradient_weight": 1,
        "gradient_floor": 0,
        "upright_edges": 0,
        "corner_power": 1,
    },
}
ITERATIONS = 1000


def strip_around(label: Label, stretch: bool, random: np.random.Generator) -> tuple[Image, Box]:
    """A strip with the plate somewhere in it at 4,000 pixels; `stretch` also gives it the prior's ratio, 100x40."""
    x, y, width, height = label.plates[0].box
    across, down = (100 / width, 40 / height) if stretch else [(4000 / (width * height)) ** 0.5] * 2
    filtering = cv2.INTER_AREA if across < 1 else cv2.INTER_LINEAR
    photo = cv2.resize(read_image(label.image), None, fx=across, fy=down, interpolation=filtering)
    place, size = np.array([x * across, y * down]), np.array([width * across, height * down])
    last = np.maximum(np.subtract(photo.shape[::-1], STRIP), 0)
    left, top = (place - random.uniform(0.1, 0.9, 2) * (STRIP - size)).clip(0, last).astype(int)
    return photo[top : top + STRIP[1], left : left + STRIP[0]], (*(place - (left, top)), *size)


def recognizers(method: str) -> Iterator[tuple[str, Recognizer]]:
    yield method, Recognizer(method=method)
    yield f"{method} as printed", Recognizer(method=method, parameters=AS_PRINTED[method])


def on_strips(data: Path, part: Part) -> Iterator[tuple[str, Score]]:
    for folder in ("openalpr-eu", "vietnam-gate"):
        for stretch in (True, False):
            random = np.random.default_rng(0)
            strips = [strip_around(label, stretch, random) for label in labels_of(data, [folder], part)]
            for name, recognizer in recognizers("negentropy"):
                score = Score()
                for strip, box in strips:
                    score.images += 1
                    label = Label(data, (LabelledPlate(box, None),), frozenset())
                    score.add_boxes(label, [plate.box for plate in recognizer.locate(strip)])
                yield f"{folder}, {'100x40' if stretch else 'own ratio'}, {name}", score


def on_scenes(data: Path, part: Part) -> Iterator[tuple[str, Score]]:
    methods = [*recognizers("negentropy"), *recognizers("mcmc")]
    for title, folders in (("benchmark", BENCHMARK), ("vietnam-gate", ["vietnam-gate"])):
        scores = [Score() for _ in methods]
        for label in labels_of(data, folders, part):
            frame = read_image(label.image)
            for (_, recognizer), score in zip(methods, scores, strict=True):
                score.images += 1
                score.add_boxes(label, [plate.box for plate in recognizer.locate(frame)])
        yield from ((f"{title}, {name}", score) for (name, _), score in zip(methods, scores, strict=True))


def colours_named(data: Path, part: Part) -> Iterator[str]:
    random, recognizer = np.random.default_rng(0), Recognizer(method="mcmc")

    def over_photo(label: Label, colour: str) -> tuple[Image, Box]:
        return colour_plates.on_photo(read_image(label.image, colour=True), label.plates[0].box, colour, random)

    colours = colour_plates.COLOURS * 100
    drawn = ((colour, *colour_plates.on_drawn_car(colour, random)) for colour in colours)
    labels = labels_of(data, BENCHMARK, part)
    pasted = ((colour, *over_photo(label, colour)) for colour, label in zip(colours, labels, strict=False))
    for title, scenes in (("on drawn cars", drawn), ("over the benchmark's plates", pasted)):
        outcomes = []
        for colour, scene, box in scenes:
            first = recognizer.locate(scene)[:1]
            outcomes.append((any(p.colour == colour for p in first), any(overlap(p.box, box) >= HIT for p in first)))
        named, hit = np.array(outcomes).T
        yield (
            f"{len(named)} rendered plates {title}: colour right {named.mean():.1%}; "
            f"first box right {hit.mean():.1%}, and of those, colour right {named[hit].mean():.1%}"
        )


def best_so_far(label: Label, settings: mcmc.Settings) -> np.ndarray:
    """The greatest log posterior by each iteration, in the best-ranked region that is centred on the plate."""
    x, y, width, height = label.plates[0].box
    locator, trace = mcmc.Locator(settings), np.full((ITERATIONS, TRACE_COLUMNS), np.iinfo(np.int32).min, np.int32)
    for region in locator.regions(Pyramid().build(read_image(label.image)), None, Profile()):
        on_plate = x < region.centre[0] < x + width and y < region.centre[1] < y + height
        if on_plate and abs(width / region.step - settings.width_mean) < 2 * settings.width_sigma:
            locator.posterior.sample(ITERATIONS, 0, trace)
    return np.maximum.accumulate(trace[:, -1]) / ONE_NAT


def convergence(labels: list[Label]) -> dict[str, np.ndarray]:
    """For 50 photos, each kind of proposal's best log posterior so far, less the best that either reached."""
    kinds = {"data-driven proposals": mcmc.Settings(), "naive proposals": mcmc.Settings(corner_power=0)}
    curves = []
    for index in np.random.default_rng(0).permutation(len(labels)):
        runs = np.array([best_so_far(labels[index], settings) for settings in kinds.values()])
        if runs.max() > np.iinfo(np.int32).min / ONE_NAT:  # some region held the plate
            curves.append(runs - runs.max())
        if len(curves) == 50:
            break
    return dict(zip(kinds, np.swapaxes(curves, 0, 1), strict=True))


def draw(curves: dict[str, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes, iterations = figure.subplots(), np.arange(1, ITERATIONS + 1)
    for name, runs in curves.items():
        axes.plot(iterations, np.median(runs, axis=0), label=name)
        axes.fill_between(iterations, *np.percentile(runs, [25, 75], axis=0), alpha=0.15)
    axes.set(xlabel="iteration", ylabel="best log posterior so far, less the best found", xlim=(0, ITERATIONS))
    axes.set_title(f"Median and quartiles over {len(runs)} photos")
    axes.legend(loc="lower right")
    axes.grid(alpha=0.3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Save the convergence plot here.")
@part_option
def main(data: Path, plot: Path | None, part: Part) -> None:
    cv2.setNumThreads(1)
    print("275x73 strips", table(list(on_strips(data, part))), sep="\n", end="\n\n")
    print("Whole scenes", table(list(on_scenes(data, part))), sep="\n", end="\n\n")
    print(*colours_named(data, part), sep="\n", end="\n\n")
    curves = convergence(labels_of(data, BENCHMARK, part))
    for name, runs in curves.items():
        gaps = ", ".join(f"{0 - statistics.median(runs[:, n - 1]):.1f} after {n}" for n in (100, 400, ITERATIONS))
        print(f"{name}: median nats short of the best found: {gaps}")
    if plot:
        draw(curves, plot)


if __name__ == "__main__":
    main()
