"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lpedge.service.document import DEFAULT_PATH

config_path_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path, readable=False),
    default=DEFAULT_PATH,
    show_default=True,
    metavar="FILE",
    help="The configuration.",
)


def config_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --config FILE, and pass the loaded `lpedge.service.config.Config` as `config`."""

    @config_path_option
    @functools.wraps(command)
    def with_config(*arguments: Any, config_path: Path, **options: Any) -> Any:
        from lpedge.service.config import load_config  # here, so that `gate off` does not wait for it

        return command(*arguments, config=load_config(config_path), **options)

    return with_config
