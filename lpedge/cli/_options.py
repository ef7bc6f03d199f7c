"""What several commands share."""

import functools
import os
import pwd
import signal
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


def origin() -> str:
    """Who runs this command, for the log and the list's record of changes."""
    try:
        user = os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        user = str(os.getuid())
    return f"cli:{user}"


def unwind_on_signals() -> None:
    """Until the command ends, treat a kill or a lost terminal like Ctrl-C, so that no relay is left on."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        usual = signal.signal(number, signal.default_int_handler)
        click.get_current_context().call_on_close(functools.partial(signal.signal, number, usual))


def config_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --config FILE, and pass the loaded `lpedge.service.config.Config` as `config`."""

    @config_path_option
    @functools.wraps(command)
    def with_config(*arguments: Any, config_path: Path, **options: Any) -> Any:
        from lpedge.service.config import load_config  # here, so that `gate off` does not wait for it

        return command(*arguments, config=load_config(config_path), **options)

    return with_config
