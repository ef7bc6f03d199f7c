"""What `lpedge plates`, `events` and `web` share."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO, cast

import click

from lpedge.errors import LpedgeError


class ConfigAnywhere(click.Group):
    """Takes `--config FILE` before the subcommand too, and runs `default` when none is named."""

    def __init__(self, *arguments: Any, default: str | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._default = default

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        leading = 2 if args[:1] == ["--config"] else int(bool(args) and args[0].startswith("--config="))
        config, rest = args[:leading], args[leading:]
        if self._default and (not rest or (rest[0].startswith("-") and rest[0] not in ctx.help_option_names)):
            rest = [self._default, *rest]
        return super().parse_args(ctx, [*rest[:1], *config, *rest[1:]] if rest else [])


@contextlib.contextmanager
def exported_to(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears only once it is whole and that other users cannot read."""
    if path is None or str(path) == "-":
        with click.open_file("-", "w", encoding="utf-8") as stdout:
            yield cast(TextIO, stdout)
        return
    special = path.exists() and not path.is_file()
    target = path if special else path.resolve()
    draft = target if special else target.with_name(f".{target.name}.{os.getpid()}")
    try:
        # The byte order mark tells a spreadsheet that the file is UTF-8.
        with open(draft, "w", encoding="utf-8-sig", newline="", opener=_privately) as file:
            yield file
        if not special:
            draft.replace(target)
    except OSError as error:
        raise LpedgeError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if not special:
            draft.unlink(missing_ok=True)


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o640)


def counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
