"""`lpedge evaluate`: score a method on labelled folders."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lpedge.cli._photos import Report, part_option, printable, recognizer_options
from lpedge.errors import LpedgeError

if TYPE_CHECKING:
    from lpedge import Recognizer
    from lpedge.vision.evaluation import Score
    from lpedge.vision.labels import Part


@click.command("evaluate")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")
@part_option
@recognizer_options
def command(recognizer: Recognizer, folders: tuple[Path, ...], as_json: bool, part: Part) -> None:
    """Score a method on labelled photos, in grey.

    Each DIR holds the photos and their labels.jsonl.
    """
    from lpedge.camera.files import read_image
    from lpedge.vision.evaluation import Score, table
    from lpedge.vision.labels import read_labels

    labelled = {folder: read_labels(folder, part) for folder in folders}  # a bad label stops it before any work
    scores = {str(folder): Score() for folder in labelled}
    pooled = Score()
    with Report(sum(map(len, labelled.values()))) as report:
        for score, labels in zip(scores.values(), labelled.values(), strict=True):
            for label in labels:
                try:
                    score.add_photo(recognizer, label, read_image(label.image))
                except LpedgeError as error:
                    report.failure(str(error))
                report.advance()
            pooled.include(score)
        if as_json:
            by_folder = {name: _as_object(score) for name, score in scores.items()}
            report.result(json.dumps({"folders": by_folder, "pooled": _as_object(pooled)}))
            return
        rows = [(printable(name), score) for name, score in scores.items()]
        for line in table([*rows, ("pooled", pooled)] if len(rows) > 1 else rows).split("\n"):
            report.result(line)


def _as_object(score: Score) -> dict[str, object]:
    figures = score.figures()
    return {"images": score.images, **figures, "counts": {name: len(score.samples[name]) for name in figures}}
