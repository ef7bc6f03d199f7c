"""What `detect` and `evaluate` share: the recognizer's options, and a report that survives bad files."""

from __future__ import annotations

import contextlib
import functools
import json
import sys
from collections.abc import Callable
from typing import Any

import click

part_option = click.option(
    "--part",
    type=click.Choice(["all", "held-out", "tuning"]),
    default="all",
    show_default=True,
    help="Score only every third photo (held-out), or only the others (tuning).",
)
_OPTIONS = (
    click.option(
        "--method",
        type=click.Choice(["cascade", "negentropy", "mcmc"]),
        default="cascade",
        show_default=True,
        help="How plates are found: lpedge's own way, or one of the two papers'.",
    ),
    click.option("--budget", type=click.IntRange(min=0), help="The most sampler iterations for one plate."),
    click.option("--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same answer."),
    click.option(
        "--format", "formats", multiple=True, help="A plate format to expect: a preset or a pattern. Repeatable."
    ),
    click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A method's parameter. Repeatable."),
)


def recognizer_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that make a Recognizer, and passes the command that `recognizer` in their place."""

    @functools.wraps(command)
    def with_recognizer(
        method: str, budget: int | None, seed: int, formats: tuple[str, ...], assignments: tuple[str, ...], **rest: Any
    ) -> None:
        import cv2  # here, so that --help need not load it

        from lpedge import Recognizer

        cv2.setNumThreads(1)  # photos are shared out among the cores, and times are those of one core
        parameters = dict(map(_parameter, assignments))
        command(Recognizer(method=method, budget=budget, seed=seed, formats=formats, parameters=parameters), **rest)

    for option in reversed(_OPTIONS):
        with_recognizer = option(with_recognizer)
    return with_recognizer


def _parameter(assignment: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in assignment.partition("="))
    if not equals or not name:
        raise click.BadParameter(f"expected NAME=VALUE, not {assignment!r}", param_hint="--set")
    for parse in (int, float, json.loads):
        with contextlib.suppress(ValueError):
            return name, parse(value)
    return name, value


class Report(contextlib.AbstractContextManager["Report"]):
    """Results on stdout and failures on stderr, above a progress bar on a terminal. Any failure makes the status 1."""

    def __init__(self, files: int) -> None:
        self._failed = False
        self._bar = None
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # no thread, as workers are forked
            self._bar = tqdm(total=files, unit="file", leave=False, miniters=0)

    def result(self, line: str) -> None:
        self._write(line, to_stderr=False)

    def failure(self, line: str) -> None:
        self._failed = True
        self._write(line, to_stderr=True)

    def advance(self, files: int = 1, note: str = "") -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(files)

    def __exit__(self, raised: object, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        if self._failed and raised is None:
            raise click.exceptions.Exit(1)

    def _write(self, line: str, to_stderr: bool) -> None:
        if self._bar is not None:
            self._bar.clear()
        click.echo(printable(line), err=to_stderr)


def printable(line: str) -> str:
    """A file's name may hold line breaks, terminal escapes or bytes of no encoding; they are shown as escapes."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)
