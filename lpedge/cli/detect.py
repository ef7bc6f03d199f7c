"""`lpedge detect`: find and read the plates in photos and videos."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lpedge.cli._photos import Report, recognizer_options
from lpedge.errors import LpedgeError

if TYPE_CHECKING:
    from lpedge import Plate, Recognizer
    from lpedge.cli._batch import Result

_FOLDER = click.Path(file_okay=False, writable=True, path_type=Path)
_LONGEST_NAME = 200  # bytes, which leaves room for numbers and a stage's name within a file system's 255


@click.command("detect")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each photo or frame.")
@click.option("--annotate", type=_FOLDER, metavar="DIR", help="Save each photo here with its plates drawn on it.")
@click.option("--stages", type=_FOLDER, metavar="DIR", help="Save here a picture of what each stage saw.")
@recognizer_options
def command(
    recognizer: Recognizer, paths: tuple[Path, ...], as_json: bool, annotate: Path | None, stages: Path | None
) -> None:
    """Find and read the plates in photos, videos and folders.

    A file that cannot be read gets one line on stderr, the rest are still processed, and the exit status is 1.
    """
    from lpedge.cli._batch import Batch, Source, sources_in

    outputs = [_made(folder) for folder in (annotate, stages) if folder]
    listed = [entry for path in paths for entry in sources_in(path, outputs)]
    sources = [entry for entry in listed if isinstance(entry, Source)]
    recognizer.profile.keep_pictures = stages is not None
    saver = _Saver(annotate, stages)
    with (
        Report(len(sources)) as report,
        contextlib.closing(Batch(recognizer, bool(annotate)).results(sources)) as results,
    ):
        for entry in listed:
            if isinstance(entry, LpedgeError):
                report.failure(str(entry))
        previous = None
        for result in results:
            if result.error:
                report.failure(result.error)
            else:
                for line in [_as_json(result)] if as_json else _as_text(result):
                    report.result(line)
                saver.save(result)
            report.advance(result.source is not previous, f"frame {result.frame[0]}" if result.frame else "")
            previous = result.source


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LpedgeError(f"{folder}: {error.strerror}") from error
    return folder.resolve()


def _as_json(result: Result) -> str:
    moment = {"frame": result.frame[0], "seconds": round(result.frame[1], 3)} if result.frame else {}
    plates = [dataclasses.asdict(plate) for plate in result.plates]
    return json.dumps({"image": str(result.source.path), **moment, "plates": plates})


def _as_text(result: Result) -> list[str]:
    where = f"{result.source.path}" + (" frame {} ({:.2f} s)".format(*result.frame) if result.frame else "")
    return [f"{where}: {_describe(plate)}" for plate in result.plates] or [f"{where}: no plate"]


def _describe(plate: Plate) -> str:
    text = f"{plate.text} ({plate.confidence or 0:.0%})" if plate.text else "unread"
    x, y, width, height = plate.box
    return f"{text}, {plate.colour}, {width:.0f}x{height:.0f} at {x:.0f},{y:.0f}, score {plate.score:.2f}"


class _Saver:
    """Writes the pictures of each result. It never replaces a file: a name that is taken gets a number."""

    def __init__(self, annotated: Path | None, stages: Path | None) -> None:
        self._annotated = annotated
        self._stages = stages
        self._uses: Counter[Path] = Counter()

    def save(self, result: Result) -> None:
        name = os.fsencode(result.source.name)[:_LONGEST_NAME].decode(errors="ignore") or "photo"
        if result.frame:
            name += f"-{result.frame[0]:06d}"
        if self._annotated and result.annotated:
            self._write(self._annotated / f"{name}.jpg", result.annotated)
        if self._stages:
            for position, (stage, picture) in enumerate(result.stages.items(), 1):
                self._write(self._stages / f"{name}-{position}-{stage}.png", picture)

    def _write(self, wanted: Path, content: bytes) -> None:
        while True:
            self._uses[wanted] += 1
            path = wanted if self._uses[wanted] == 1 else wanted.with_stem(f"{wanted.stem}-{self._uses[wanted]}")
            try:
                with path.open("xb") as file:
                    file.write(content)
                return
            except FileExistsError:
                continue
            except OSError as error:
                raise LpedgeError(f"{path}: {error.strerror}") from error
