"""The labelled folders that the benchmarks run on."""

from collections.abc import Iterable
from pathlib import Path

import click

from lpedge.errors import LpedgeError
from lpedge.vision.labels import Label, Part, read_labels

BENCHMARK = ("openalpr-eu", "openalpr-us", "openalpr-br")
PLATE_FREE = ("neg-openalpr",)


def labels_of(data: Path, folders: Iterable[str], part: Part) -> list[Label]:
    try:
        return [label for folder in folders for label in read_labels(data / folder, part)]
    except LpedgeError as error:
        raise click.ClickException(str(error)) from error
